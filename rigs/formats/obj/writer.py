"""Write meshes and curves as OBJ text."""

from pathlib import Path

import numpy as np

from rigs.formats.contents.mesh import SourceMesh


def write_mesh(path: Path, points: np.ndarray, triangles: np.ndarray, uvs: np.ndarray | None = None) -> None:
    """Write triangles, with optional (m, 3, 2) texture coordinates."""
    faces = faces_text(np.full(len(triangles), 3), triangles.ravel(), None if uvs is None else uvs.reshape(-1, 2))
    path.write_text(points_text(points, 5) + faces, encoding="ascii", newline="\n")


def write_curves(path: Path, curves: np.ndarray) -> None:
    """Write (curves, points, 3) polylines."""
    lines = _lines_text(np.full(*curves.shape[:2]), np.arange(curves.size // 3))
    path.write_text(points_text(curves.reshape(-1, 3), 5) + lines, encoding="ascii", newline="\n")


def points_text(points: np.ndarray, digits: int = 6) -> str:
    return f"v %.{digits}f %.{digits}f %.{digits}f\n" * len(points) % tuple(points.ravel().tolist())


def elements_text(source: SourceMesh) -> str:
    """The `f` records of a mesh, or the `l` records of curves."""
    if source.spline:
        return _lines_text(source.counts, source.corners)
    return faces_text(source.counts, source.corners, source.uvs)


def _lines_text(counts: np.ndarray, corners: np.ndarray) -> str:
    return faces_text(counts, corners, None).replace("f", "l")


def faces_text(counts: np.ndarray, corners: np.ndarray, uvs: np.ndarray | None) -> str:
    numbers, corner, header = corners + 1, " %d", ""
    if uvs is not None:
        table, index = np.unique(np.ascontiguousarray(uvs.round(5), float).view(complex), return_inverse=True)
        header = "vt %.5f %.5f\n" * len(table) % tuple(table.view(float).tolist())
        numbers, corner = np.column_stack([numbers, index.ravel() + 1]).ravel(), " %d/%d"
    rows = {count: f"f{corner * count}\n" for count in set(counts.tolist())}
    return header + "".join(map(rows.__getitem__, counts.tolist())) % tuple(numbers.tolist())
