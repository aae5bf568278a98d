"""Alembic's arrays and geometry parameters, as numpy arrays."""

from typing import Any

import numpy as np

from rigs.formats.contents.mesh import SourceMesh


def array(values: Any, width: int) -> np.ndarray:
    if values is None or not len(values):
        return np.empty((0, width))
    try:
        return np.array(memoryview(values), float).reshape(-1, width)
    except TypeError:  # arrays of colours have no buffer protocol
        return np.array([[value[axis] for axis in range(width)] for value in values], float)


def integers(values: Any) -> np.ndarray:
    return array(values, 1).ravel().astype(int)


def at_corners(parameter: Any, width: int, mesh: SourceMesh) -> tuple[str, np.ndarray] | None:
    """A parameter's interpolation, and its values at the corners. Its length decides, since scopes are often wrong."""
    values = array(parameter.getExpandedValue().getVals(), width)
    faces = np.repeat(np.arange(len(mesh.counts)), mesh.counts)
    by_length = {
        1: ("constant", 0 * faces),
        len(mesh.counts): ("uniform", faces),
        len(mesh.points): ("vertex", mesh.corners),
        len(faces): ("vertex" if mesh.spline else "faceVarying", np.arange(len(faces))),
    }
    if len(values) == len(mesh.points) and str(parameter.getScope()) in ("kVertexScope", "kVaryingScope"):
        by_length[len(values)] = "vertex", mesh.corners
    return (found[0], values[found[1]]) if (found := by_length.get(len(values))) else None
