"""The solvers' health on each frame of a sim, and the remarks on steps that were accepted unsettled."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product

from farm.sim.loading import LoadedSim
from farm.store.records import FrameHealth, RemarkRecord, SolverHealth, SolverRecord

_PEAKS = ("contacts", "correction")  # the other measures add up
# Each count that gets a remark, and what that says of the steps.
_REMARKED = {"forced": "were forced through without converging", "unsettled": "ran out of rounds before they settled"}


def health_of(sim: LoadedSim) -> list[SolverHealth]:
    """One entry for each layer of cloth, and one for each groom."""
    motion = sim.motion
    cycle = None if motion.travel is None else motion.animation.frames // 2
    return [
        SolverHealth(solver=name, curves=curves_of(rows, sim.stage.first_frame, cycle))
        for name, rows in _solvers(sim)
        if rows
    ]


def curves_of(rows: Iterable[FrameHealth], first: int, cycle: int | None) -> dict[str, list[int | float]]:
    """Rows as columns. Rows of one frame are merged: the preroll before a cut, and the two cycles of a loop."""
    merged: dict[int, FrameHealth] = {}
    for row in rows:
        number = int(row["frame"])
        if cycle and number >= first:
            number = first + (number - first) % cycle
        before = merged.get(number, dict.fromkeys(row, 0))
        merged[number] = {
            name: max(value, before[name]) if name in _PEAKS else value + before[name] for name, value in row.items()
        } | {"frame": number}
    return {name: [row[name] for row in merged.values()] for name in next(iter(merged.values()))}


def unsettled_remarks(health: Sequence[SolverHealth]) -> Iterator[RemarkRecord]:
    for each, kind in product(health, _REMARKED):
        curves = each.curves
        if not (bad := [at for at, count in enumerate(curves.get(kind, ())) if count]):
            continue
        worst = max(bad, key=curves["correction"].__getitem__)
        first, worst_frame, last = (int(curves["frame"][at]) for at in (bad[0], worst, bad[-1]))
        frames = f"on frame {first}" if first == last else f"between frames {first} and {last}"
        steps = f"{sum(curves[kind]):,} of {sum(curves['steps']):,} steps of the {each.solver}"
        motion = f"a last round moved it by {1000 * curves['correction'][worst]:.1f} mm on frame {worst_frame}"
        yield RemarkRecord(
            kind=kind,
            call="simulation",
            message=f"{steps} {_REMARKED[kind]}, {frames}; {motion}",
            frame=first,
            worst_frame=worst_frame,
            last_frame=last,
            region="body",
            joint=None,
            garment=None,
            value=curves["correction"][worst],
            vertices=[],
        )


def _solvers(sim: LoadedSim) -> Iterator[tuple[str, list[FrameHealth]]]:
    if sim.cloth:
        layers = sim.stage.cloth.layers
        for number, layer in enumerate(layers[:-1], 1):
            record = SolverRecord.find(sim.motion.store, layer.kind, layer.key)
            yield f"cloth in layer {number}", record.health if record else []
        yield f"cloth in layer {len(layers)}" if layers[:-1] else "cloth", sim.cloth.health
    for groom, hair in zip(sim.grooms, sim.hair, strict=False):
        yield f"groom {groom.name}", hair.health
