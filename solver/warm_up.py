"""Compiling every kernel ahead of the sims."""

from dataclasses import replace
from functools import cache

import numpy as np

from solver.body.volume import BodyVolume
from solver.cloth.cloth import Cloth
from solver.cloth.self_collision.impact_response import separate
from solver.cloth.self_collision.springs import SPRING
from solver.collision.face_clearance import FaceClearance, Filter, Limits
from solver.collision.surface import Surface
from solver.cues import Cues, Fields, Hold, Links, Prop
from solver.geometry.discontinuities import FRAMES, Displacements, discontinuities_of
from solver.hair.guides import GuideCoordinates, with_lengths
from solver.hair.hair import Hair
from solver.kernels.atomics import spin_while
from solver.kernels.jit import zeros
from solver.settings import Fabric, Garment, HairSettings
from solver.skinning.transforms import as_bones, as_paths, blend_matrix, improve_transforms
from solver.skinning.weights import Weights, improve_weights


@cache
def compile_kernels() -> None:
    """Compile every kernel, or load it from numba's cache, by running a scene small enough to cost nothing.

    Two rings start apart and end overlapping, and the cloth starts crossed, so that every path is taken.
    """
    ring, faces = _ring()
    triangles = np.vstack([faces, faces + len(ring)])
    apart, overlapping = (np.vstack([ring, ring + shift]) for shift in ([0.5, 0, 0], [0.01, 0.02, 0.03]))
    at_rest = (volume := BodyVolume(apart, triangles)).save()
    volume.advance(np.vstack([ring, ring + np.array([0.12, 0.02, 0.01])]))  # linked, so that its crossings last
    volume.restore(at_rest)
    list(volume.clean([apart] * 3))
    Surface(apart, triangles).depths(apart, overlapping)
    fabric = Fabric(density=0.15, warp=100, weft=100, shear=10, bend=1e-6, friction=0.3)
    garment = Garment(points=overlapping * 1.5, triangles=triangles, fabric=fabric, pinned=np.array([0]))
    separate(zeros(0, SPRING), zeros(0), zeros((0, 4)))
    spin_while(zeros(1, np.int64), 0, 1, 1)
    stiff = replace(garment, fabric=replace(fabric, bend=10.0))
    for each, threads in ((garment, 1), (stiff, 2)):
        (cloth := Cloth([each], apart, triangles, fps=120, threads=threads)).advance(apart)
    still, nothing = np.zeros_like(apart), np.zeros(len(apart))
    floor = Prop(name="floor", shape="plane", poses=(np.eye(3, 4), np.eye(3, 4)))
    one, first = np.ones(1), np.zeros(1, int)
    slide, link = Hold(first, [apart[:1]] * 2, one, apart[:1]), Links(first, triangles[-1:], apart[:1], one, one, one)
    cloth.advance(
        apart, Cues(holds=[slide], links=[link], props=[floor], fields=Fields(still, still, nothing, still, nothing))
    )
    (steps := Displacements(len(apart))).add(apart)
    discontinuities_of(steps.last(FRAMES - 1), np.ones(len(apart), bool))
    _hair(apart, triangles, floor)
    _face_clearance(overlapping, triangles)
    _skinning(ring)


def _hair(points: np.ndarray, triangles: np.ndarray, floor: Prop) -> None:
    styled = points[:2, None] + np.linspace(0, 0.1, 3)[:, None]
    for settings in (HairSettings(mode="rods"), HairSettings(mode="fast")):
        hair = Hair(styled, points, triangles, fps=120, settings=settings, cloth=[(points, triangles)], grooms=[styled])
        hair.restart(points, styled, cloth=[points], grooms=[styled])
        hair.styled = styled.copy()
        hair.advance(points, Cues(props=[floor]), cloth=[points], grooms=[styled])
    with_lengths(GuideCoordinates.at(np.arange(2), np.ones(2), 3).on(styled), -np.ones(2))


def _face_clearance(points: np.ndarray, triangles: np.ndarray) -> None:
    cloth, skin, none = Surface(points, triangles), Surface(points, triangles), np.zeros(len(triangles), np.int64)
    clearance = FaceClearance(cloth, np.ones(len(points), bool), np.zeros(1, int), np.eye(3)[:1])
    clearance.moves(points, skin, points, Filter(none, none, none), Limits(1, 0.001, 0.05, 0.001))


def _skinning(points: np.ndarray) -> None:
    skin, paths, bones = Weights.unset(len(points)), as_paths(points[None]), as_bones(np.eye(3, 4)[None, None])
    improve_weights(skin, points, paths, bones, np.ones((len(points), 1), bool))
    improve_transforms(bones, blend_matrix(points, *skin, 1), paths, 0, 1)


def _ring(around: int = 12, across: int = 6) -> tuple[np.ndarray, np.ndarray]:
    i, j = np.divmod(np.arange(around * across), across)
    angle, twist = 2 * np.pi * i / around, 2 * np.pi * j / across
    radius = 0.12 + 0.03 * np.cos(twist)
    a, b, c, d = ((i + di) % around * across + (j + dj) % across for di, dj in ((0, 0), (1, 0), (1, 1), (0, 1)))
    points = np.column_stack([radius * np.cos(angle), radius * np.sin(angle), 0.03 * np.sin(twist)])
    return points, np.vstack([np.column_stack([a, b, c]), np.column_stack([a, c, d])])
