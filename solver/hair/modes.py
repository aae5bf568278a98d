"""The two ways to take strands through a frame: as rods, or as fast chains."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from solver.collision.primitives import ELLIPSOID, KINDS
from solver.cues import MeshProp, Pair, Prop, during
from solver.geometry.measures import length
from solver.hair.chains import LINK, BodySpheres, ChainColliders, Chains, PropPrimitives, heights_over, step_chains
from solver.hair.collision_proxies import BodyProxy, PropProxy
from solver.hair.contact_forces import NO_CONTACTS
from solver.hair.contacts import ContactSearch, ContactState
from solver.hair.frame_motion import FrameMotion
from solver.hair.hair_interaction import HairInteraction
from solver.hair.other_grooms import OtherGrooms
from solver.hair.rods import WORK, Rods, step_rods
from solver.hair.sag_free import twist_of
from solver.hair.strands import HairStep, Packing, Strands
from solver.kernels.jit import zeros
from solver.kernels.simd import WIDTH
from solver.settings import Fibre, HairSettings

AIR_DENSITY = 1.2  # kg/m³
INTERACTION_INTERVAL = 1 / 72  # s between updates of the hair-hair forces


class HairQuality(NamedTuple):
    travel: float  # m that anything goes in a rod's step, relative to the head
    longest_step: float  # s
    shortest_step: float
    rounds: int
    chain_step: float


QUALITIES = {
    "draft": HairQuality(0.03, 1 / 96, 1 / 480, 2, 1 / 48),
    "normal": HairQuality(0.02, 1 / 144, 1 / 960, 2, 1 / 72),
    "final": HairQuality(0.01, 1 / 288, 1 / 1440, 3, 1 / 144),
}


class RestColliders(NamedTuple):
    """The body and the garments at rest, as points and triangles, wound outward and relative to the roots' mean."""

    body: Pair
    cloth: Sequence[Pair]
    ignored: np.ndarray
    grooms: Sequence[np.ndarray]  # the guides of the other grooms


class RodSolver:
    def __init__(self, packing: Packing, at_rest: Strands, colliders: RestColliders) -> None:
        self._contacts = ContactSearch(packing, at_rest, colliders.body, colliders.cloth, colliders.ignored)
        points = packing.column(at_rest.nodes["position"])
        self._interaction = HairInteraction(points, at_rest)
        self._others = OtherGrooms(points, at_rest, colliders.grooms) if colliders.grooms else None
        self._work = zeros(at_rest.points, WORK)

    def no_contacts(self) -> ContactState | None:
        return self._contacts.no_contacts()

    def advance(
        self,
        frame: FrameMotion,
        strands: Strands,
        contact_state: ContactState | None,
        fibre: Fibre,
        settings: HairSettings,
    ) -> Iterator[float]:
        """Step through a frame, and yield the fraction of it that is done after each step."""
        assert contact_state is not None
        quality = QUALITIES[settings.quality]
        speed = self._contacts.begin_frame(contact_state, strands, frame, settings.offset, fibre.friction)
        longest = np.clip(np.nan_to_num(quality.travel / (speed + 1e-9)), quality.shortest_step, quality.longest_step)
        rods = Rods(twist_of(fibre), float(fibre.damping), quality.rounds, self._work)
        steps = _steps(frame.seconds, longest, fibre, settings)
        interval = max(round(INTERACTION_INTERVAL / steps[0].duration), 1)
        if self._others:
            self._others.begin_frame(frame.grooms, frame.seconds)
        for at, step in enumerate(steps):
            start = at / len(steps)
            if at % interval == 0:
                self._interact(frame, strands, settings, start, interval * step.duration)
            self._contacts.find(contact_state, strands, start, step.share, step.duration)
            step_rods(strands, rods, contact_state.contacts, step)
            yield step.share

    def _interact(
        self, frame: FrameMotion, strands: Strands, settings: HairSettings, start: float, seconds: float
    ) -> None:
        """Set the forces of hair on hair, for so many seconds from this fraction of the frame."""
        rotation = during(frame.rotations, start)
        head = np.array([rotation / length(rotation), [*(frame.drift * (start - 1)), 0]])
        rate = min(settings.hair_friction, 1 / seconds)  # any more would overshoot
        if settings.hair_friction or settings.fullness:
            self._interaction.interact(strands, head, rate, settings.fullness)
        else:
            strands.nodes["push"] = 0
        if self._others:
            self._others.interact(strands, head, start, min(rate, 0.25 / seconds), seconds)


class ChainSolver:
    def __init__(self, packing: Packing, at_rest: Strands, colliders: RestColliders) -> None:
        self._packing, self._links = packing, zeros(at_rest.points, LINK)
        self._spheres = BodyProxy(colliders.body, colliders.ignored, [points for points, _ in colliders.cloth])
        self._ellipsoids: dict[str, PropProxy] = {}
        self._heights = zeros((packing.rows, WIDTH))
        heights_over(at_rest, self._spheres.posed(colliders.body[0]), self._heights)
        ranks = packing.column(self._heights).mean(axis=1).argsort().argsort() / max(packing.shape[0] - 1, 1)
        self._layers = packing.lanes(np.broadcast_to(ranks[:, None], packing.shape)).astype(np.float32)
        self._no_props = self._props((), self._layers, 0.0)
        self._cloth = (
            ContactSearch(packing, at_rest, None, colliders.cloth, colliders.ignored) if colliders.cloth else None
        )

    def no_contacts(self) -> ContactState | None:
        return self._cloth.no_contacts() if self._cloth else None

    def advance(
        self,
        frame: FrameMotion,
        strands: Strands,
        contact_state: ContactState | None,
        fibre: Fibre,
        settings: HairSettings,
    ) -> Iterator[float]:
        """Step through a frame, and yield the fraction of it that is done after each step."""
        chains = Chains(math.cos(math.radians(settings.bend_limit)), float(fibre.damping), self._links)
        layered = self._layers * settings.layering + settings.offset
        first, last = (self._spheres.posed(skin, cloth) for skin, *cloth in zip(frame.body, *frame.cloth, strict=True))
        end, clearances, near = first, np.minimum(self._heights, layered), np.empty(len(first), np.int32)
        props = self._props(frame.props, layered, fibre.friction) if frame.props else self._no_props
        poses, props = (props.start, props.end), props._replace(end=props.start)
        steps = _steps(frame.seconds, QUALITIES[settings.quality].chain_step, fibre, settings)
        if self._cloth and contact_state:
            self._cloth.begin_frame(contact_state, strands, frame, settings.offset, fibre.friction)
        for at, step in enumerate(steps):
            start, end = end, during((first, last), step.share)
            body = BodySpheres(start, end, end.T.copy(), float(fibre.friction), clearances, near)
            if frame.props:
                props = props._replace(start=props.end, end=during(poses, step.share))
            if self._cloth and contact_state:
                self._cloth.find(contact_state, strands, at / len(steps), step.share, step.duration)
            cloth = contact_state.contacts if contact_state else NO_CONTACTS
            step_chains(strands, chains, ChainColliders(body, props, cloth), step)
            yield step.share

    def _props(self, props: Sequence[Prop | MeshProp], layered: np.ndarray, friction: float) -> PropPrimitives:
        """The table of primitives for the whole frame."""
        primitives = [(prop, *primitive) for prop in props for primitive in self._primitives_of(prop)]
        count, pose = len(primitives), (len(primitives), 4, 4)
        clearances = zeros((count, *layered.shape))
        table = PropPrimitives(
            zeros(count, np.int32), zeros((count, 4)), zeros(pose), zeros(pose), zeros(count), clearances
        )
        for at, (prop, kind, size, poses) in enumerate(primitives):
            table.kinds[at], table.sizes[at], (table.start[at, :, :3], table.end[at, :, :3]) = kind, size, poses
            table.friction[at] = friction if prop.friction is None else prop.friction
            collides = True if prop.touches is None else self._packing.lanes(prop.touches.reshape(self._packing.shape))
            table.clearances[at] = np.where(collides, layered, -1e9)
        return table

    def _primitives_of(self, prop: Prop | MeshProp) -> list[tuple[int, np.ndarray, np.ndarray]]:
        """The kind, the size, and the poses at the frame's start and end, of each primitive that stands for a prop."""
        if isinstance(prop, Prop):
            return [(KINDS[prop.shape], np.array([*prop.reach, prop.radius]), np.array(prop.poses).mT)]
        if prop.name not in self._ellipsoids:
            self._ellipsoids[prop.name] = PropProxy(prop.rest, prop.triangles)
        own = self._ellipsoids[prop.name]
        poses = np.stack([own.poses(prop.points[end]) for end in (0, -1)], axis=1)
        return [(ELLIPSOID, size, ends) for size, ends in zip(own.sizes, poses, strict=True)]


MODES: dict[str, type[RodSolver | ChainSolver]] = {"rods": RodSolver, "fast": ChainSolver}


def _steps(seconds: float, longest: float, fibre: Fibre, settings: HairSettings) -> list[HairStep]:
    count = max(math.ceil(seconds / longest - 1e-3), settings.substeps)
    air = fibre.drag * 2 * AIR_DENSITY / (math.pi * fibre.density * fibre.diameter)  # across a cylinder
    return [HairStep(float(seconds / count), at / count, float(air)) for at in range(1, count + 1)]
