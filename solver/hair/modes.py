"""The two ways to take strands through a frame: as rods, or as fast chains."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from solver.collision.nearby import tree_of
from solver.collision.solids import ELLIPSOID, KINDS
from solver.cues import MeshProp, Pair, Prop, during
from solver.hair.chains import LINK, Chains, heights_over, step_chains
from solver.hair.contacts import Contacts, Touching
from solver.hair.passing import Passing
from solver.hair.poise import twist_of
from solver.hair.rods import WORK, Rods, step_rods
from solver.hair.stand_ins import StandIns
from solver.hair.strands import Packing, Step, Strands
from solver.hair.volume import Volume
from solver.kernel import indices, zeros
from solver.mesh import norms
from solver.settings import Fibre, HairSettings

AIR_DENSITY = 1.2  # kg/m³
MINGLING = 1 / 72  # s between the times that hair feels other hair


class Quality(NamedTuple):
    travel: float  # m that anything goes in a rod's step, beside the head
    longest_step: float  # s
    shortest_step: float
    rounds: int
    chain_step: float


QUALITIES = {
    "draft": Quality(0.03, 1 / 96, 1 / 480, 2, 1 / 48),
    "normal": Quality(0.02, 1 / 144, 1 / 960, 2, 1 / 72),
    "final": Quality(0.01, 1 / 288, 1 / 1440, 3, 1 / 144),
}


class Figure(NamedTuple):
    """What hair is worn on, at rest and from the middle of its roots. A mesh is its points and its triangles."""

    body: Pair
    cloth: Sequence[Pair]
    ignored: np.ndarray
    parts: np.ndarray


class AsRods:
    def __init__(self, packing: Packing, at_rest: Strands, figure: Figure) -> None:
        self._contacts = Contacts(packing, at_rest, figure.body, figure.cloth, figure.ignored)
        self._volume = Volume(packing.column(at_rest.nodes["position"]), packing, at_rest)
        self._work = zeros(at_rest.points, WORK)

    def untouched(self) -> Touching | None:
        return self._contacts.untouched()

    def through(
        self, passing: Passing, strands: Strands, touching: Touching | None, fibre: Fibre, settings: HairSettings
    ) -> Iterator[float]:
        """Gives the share of the frame that is done after each step."""
        assert touching is not None
        quality = QUALITIES[settings.quality]
        speed = self._contacts.begin_frame(touching, strands, passing, settings.offset, fibre.friction)
        longest = np.clip(np.nan_to_num(quality.travel / (speed + 1e-9)), quality.shortest_step, quality.longest_step)
        rods = Rods(twist_of(fibre), float(fibre.damping), quality.rounds, self._work)
        steps = _steps(passing.seconds, longest, fibre, settings)
        stride = max(round(MINGLING / steps[0].duration), 1)
        if not (is_mingling := bool(settings.hair_friction or settings.fullness)):
            strands.nodes["push"] = 0
        for at, step in enumerate(steps):
            start = at / len(steps)
            if is_mingling and at % stride == 0:
                turn = during(passing.turns, start)
                head = np.array([turn / norms(turn), [*(passing.drift * (start - 1)), 0]])
                rate = min(settings.hair_friction, 1 / (stride * step.duration))  # any more would overshoot
                self._volume.interact(strands, head, rate, settings.fullness)
            self._contacts.find(touching, strands, start, step.share, step.duration)
            step_rods(strands, rods, touching.touches, step)
            yield step.share


class AsChains:
    def __init__(self, packing: Packing, at_rest: Strands, figure: Figure) -> None:
        parts, cloth = figure.parts.copy(), np.vstack([np.empty((0, 3)), *(points for points, _ in figure.cloth)])
        parts[figure.ignored] = -1
        self._packing, self._body = packing, StandIns(*figure.body, parts, cloth)
        self._props: dict[str, StandIns] = {}
        self._links = zeros(at_rest.points, LINK)
        self._heights = zeros((len(self._body.sizes), packing.rows, 8))
        heights_over(at_rest, self._body.sizes, _padded(self._body.poses(figure.body[0])), self._heights)
        points = packing.column(at_rest.nodes["position"])
        ranks = tree_of(figure.body[0]).query(points)[0].mean(axis=1).argsort().argsort() / max(len(points) - 1, 1)
        self._layers = packing.lanes(np.broadcast_to(ranks[:, None], packing.shape)).astype(np.float32)
        self._kept: tuple[tuple[float, float], np.ndarray] | None = None

    def untouched(self) -> Touching | None:
        return None

    def through(
        self, passing: Passing, strands: Strands, touching: Touching | None, fibre: Fibre, settings: HairSettings
    ) -> Iterator[float]:
        """Gives the share of the frame that is done after each step."""
        layered = self._layers * settings.layering + settings.offset
        if not self._kept or self._kept[0] != (settings.offset, settings.layering):
            self._kept = (settings.offset, settings.layering), np.minimum(self._heights, layered)
        count, clearances = len(self._body.sizes), [self._kept[1]]
        kinds, frictions, sizes = [ELLIPSOID] * count, [fibre.friction] * count, [self._body.sizes]
        ends = [np.array([self._body.poses(points) for points in passing.body])]
        for prop in passing.props:
            kind, size, poses = self._solids_of(prop)
            kinds += [kind] * len(size)
            frictions += [fibre.friction if prop.friction is None else prop.friction] * len(size)
            feels = True if prop.touches is None else self._packing.lanes(prop.touches.reshape(self._packing.shape))
            clearances += [np.where(feels, layered, np.float32(-1e9))[None]] * len(size)
            sizes.append(size)
            ends.append(poses)
        first, last = _padded(np.concatenate(ends, axis=1))
        chains = Chains(
            cosine=math.cos(math.radians(settings.bend_limit)),
            damping=float(fibre.damping),
            friction=np.array(frictions, np.float32),
            kinds=indices(kinds),
            sizes=np.vstack(sizes),
            start=first,
            end=first,
            clearances=np.vstack(clearances) if passing.props else clearances[0],
            near=indices(kinds),
            links=self._links,
        )
        for step in _steps(passing.seconds, QUALITIES[settings.quality].chain_step, fibre, settings):
            chains = chains._replace(start=chains.end, end=during((first, last), step.share))
            step_chains(strands, chains, step)
            yield step.share

    def _solids_of(self, prop: Prop | MeshProp) -> tuple[int, np.ndarray, np.ndarray]:
        """Their kind, their sizes, and their poses at the frame's start and end."""
        if isinstance(prop, Prop):
            return (
                KINDS[prop.shape],
                np.array([[*prop.reach, prop.radius]], np.float32),
                np.array(prop.poses).mT[:, None],
            )
        if prop.name not in self._props:
            self._props[prop.name] = StandIns(prop.rest, prop.triangles, np.zeros(len(prop.rest), int), prop.rest[:0])
        own = self._props[prop.name]
        return ELLIPSOID, own.sizes, np.array([own.poses(prop.points[end]) for end in (0, -1)])


MODES: dict[str, type[AsRods | AsChains]] = {"rods": AsRods, "fast": AsChains}


def _steps(seconds: float, longest: float, fibre: Fibre, settings: HairSettings) -> list[Step]:
    count = max(math.ceil(seconds / longest - 1e-3), settings.substeps)
    air = fibre.drag * 2 * AIR_DENSITY / (math.pi * fibre.density * fibre.diameter)  # across a cylinder
    return [Step(float(seconds / count), at / count, float(air)) for at in range(1, count + 1)]


def _padded(poses: np.ndarray) -> np.ndarray:
    rows = np.zeros((*poses.shape[:-1], 4), np.float32)
    rows[..., :3] = poses
    return rows
