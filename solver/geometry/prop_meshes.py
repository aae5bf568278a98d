"""The solver's props as closed meshes."""

from functools import cache

import numpy as np

from solver.cues import MeshProp, Prop, during
from solver.geometry.rotations import transformed

_RINGS, _AROUND = 24, 48
_GROUND = 100.0  # m to each side, and down


def mesh_of(prop: Prop | MeshProp, share: float = 1.0) -> tuple[np.ndarray, np.ndarray]:
    """The points and triangles of a prop, posed at a fraction of the frame."""
    if isinstance(prop, MeshProp):
        return during(prop.points, share), prop.triangles
    points, triangles = unposed_mesh(prop)
    return transformed(points, during(prop.poses, share)), triangles


def unposed_mesh(prop: Prop) -> tuple[np.ndarray, np.ndarray]:
    sphere, triangles = _sphere()
    if prop.shape == "plane":
        points = _GROUND * (np.sign(sphere) - [0, 1, 0]) + 1e-3 * (sphere - [0, 1, 0])
    elif prop.shape == "ellipsoid":
        points = sphere * prop.reach
    else:
        points = np.sign(sphere) * prop.reach + max(prop.radius, 1e-4) * sphere
    return points, triangles


@cache
def _sphere() -> tuple[np.ndarray, np.ndarray]:
    """A unit sphere with no vertex on a coordinate plane, so that its octants can be moved apart into a rounded box."""
    ring, step = np.divmod(number := np.arange(_RINGS * _AROUND), _AROUND)
    polar, azimuth = np.pi * (ring + 0.5) / _RINGS, 2 * np.pi * (step + 0.5) / _AROUND
    points = np.column_stack([np.sin(polar) * np.sin(azimuth), np.cos(polar), np.sin(polar) * np.cos(azimuth)])
    a, b = number[:-_AROUND], (number - step + (step + 1) % _AROUND)[:-_AROUND]
    fan = np.column_stack([np.zeros(_AROUND - 2, int), np.arange(1, _AROUND - 1), np.arange(2, _AROUND)])
    sides = np.column_stack([a, a + _AROUND, b]), np.column_stack([b, a + _AROUND, b + _AROUND])
    return points, np.vstack([*sides, fan, len(points) - 1 - fan])
