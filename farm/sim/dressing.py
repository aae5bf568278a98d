"""The dressing stage: each character's garments fitted together, read from the store or else fitted and stored."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

import numpy as np

from farm.errors import FarmError
from farm.job.where import Where
from farm.plan.dressing import DressingStage, dressings_of
from farm.plan.stages import ClothStage, SimStage
from farm.sim.garment.instance import GarmentInstance
from farm.sim.selection import SELECTED
from farm.sim.storage import commit
from farm.store.records import StageRecord
from farm.store.result_store import Store
from rigs.garment.dressing.fitting import fitted, is_clean
from rigs.garment.dressing.misfits import Misfit, buried, pierced
from rigs.garment.dressing.outfit import WornMesh
from rigs.garment.dressing.skin import RestSkin
from solver import ClothSettings, Passage
from solver.geometry.measures import length

POINTS = "dressed.npy"
FAR = 0.03  # m on a person


class Unwearable(FarmError):
    """A garment cannot be put on its body. It holds what a picture of that needs."""

    def __init__(self, message: str, stage: DressingStage, worn: WornMesh, misfit: Misfit) -> None:
        super().__init__(message)
        self.stage, self.worn, self.misfit = stage, worn, misfit


def dress(
    garments: Sequence[GarmentInstance], sim: ClothStage | SimStage, store: Store, heartbeat: Callable[[], None]
) -> None:
    """Give each garment its dressed shape. A layer that is clean as it was made keeps that shape exactly."""
    by_name = {each.name: each for each in garments}
    for stage in dressings_of(sim):
        if all(each.is_finished for each in stage.garments):
            continue
        outfit = [by_name[each.name] for layer in stage.layers for each in layer.garments]
        own = outfit[-len(stage.garments) :]
        if store.find(stage.kind, stage.key) is None:
            _store(stage, outfit, store, heartbeat)
        if (file := store.folder(stage.kind, stage.key) / POINTS).exists():
            ends = np.cumsum([len(each.mesh.points) for each in own])
            for garment, points in zip(own, np.split(np.load(file), ends[:-1]), strict=True):
                garment.dress(points)


def moved_far(garments: Sequence[GarmentInstance]) -> Iterator[str]:
    """A warning for each garment whose shape the dressing has changed enough to be seen."""
    for garment in garments:
        if (far := length(garment.dressed_points - garment.mesh.points).max()) > FAR * garment.wearer.body.scale:
            yield (
                f"{garment.mesh.source.path}: {garment.name} was moved by up to {1000 * far:.0f} mm to clear the body "
                "and other cloth; if it is now in the wrong layer, set its fabric's `order`"
            )


def _store(
    stage: DressingStage, outfit: Sequence[GarmentInstance], store: Store, heartbeat: Callable[[], None]
) -> None:
    started, worn = time.process_time(), _worn_mesh(stage, outfit)
    with store.draft() as draft:
        if not is_clean(worn):
            if misfit := buried(worn):
                problem = f"{misfit.share:.0%} of it is deep inside, so it is far too small or is misplaced"
                raise _unwearable(stage, outfit, worn, misfit, problem)
            points = fitted(worn, heartbeat)
            misfit = pierced(worn, points)
            if misfit and not outfit[misfit.garment].settings.tailoring.is_from_its_wearer:
                problem = "the body goes right through it, as if it was made for another pose or build"
                raise _unwearable(stage, outfit, worn, misfit, problem)
            np.save(draft / POINTS, points[~worn.is_fixed])
        commit(stage, store, draft, StageRecord(cpu_seconds=time.process_time() - started))


def _worn_mesh(stage: DressingStage, outfit: Sequence[GarmentInstance]) -> WornMesh:
    body, counts = outfit[0].wearer.body, [len(each.mesh.points) for each in outfit]
    garment, starts = np.repeat(np.arange(len(outfit)), counts), np.cumsum([0, *counts[:-1]])
    order = np.concatenate(
        [np.broadcast_to(each.materials.fabric_on(-np.inf).order, len(each.mesh.points)) for each in outfit]
    )
    layer = np.repeat(np.arange(len(stage.layers)), [len(each.garments) for each in stage.layers])[garment]
    ignored = np.flatnonzero(body.in_regions(stage.ignore))
    return WornMesh(
        skin=RestSkin(body.points, body.triangles, ignored),
        gap=ClothSettings.body_offset * body.scale,
        points=np.vstack([each.dressed_points for each in outfit]),
        triangles=np.vstack([each.mesh.triangles + start for each, start in zip(outfit, starts, strict=True)]),
        garment=garment,
        order=order * len(stage.layers) + layer,
        is_fixed=layer < layer.max(),
        through_body=[
            Passage(_mask(outfit, each.where), body.in_regions(each.body)) for each in stage.passages if each.body
        ],
        through_cloth=[
            Passage(_mask(outfit, each.where), _mask(outfit, each.cloth)) for each in stage.passages if each.cloth
        ],
    )


def _mask(outfit: Sequence[GarmentInstance], where: Where | None) -> np.ndarray:
    """A garment that lacks a group or a map is not chosen. The sim reports a `where` that chooses nothing at all."""
    masks = [np.zeros(len(each.mesh.points), bool) for each in outfit]
    for garment, mask in zip(outfit, masks, strict=True):
        with suppress(FarmError):
            mask[:] = garment.is_named_in(where) and garment.selection.weights(where) >= SELECTED
    return np.concatenate(masks)


def _unwearable(
    stage: DressingStage, outfit: Sequence[GarmentInstance], worn: WornMesh, misfit: Misfit, problem: str
) -> Unwearable:
    garment = outfit[misfit.garment]
    remedy = "name the body that it was modelled on in `made_for`, or check its `units` and `move`"
    if garment.settings.tailoring.before:
        remedy = "check that it fits the body in its `made_for`, or model it on this one"
    where = f"{garment.mesh.source.path}: {garment.name} cannot be worn by {garment.wearer.body.source.path.name}"
    return Unwearable(f"{where}: {problem}; {remedy}", stage, worn, misfit)
