"""Read a mesh file, and keep the parts of it that are wanted."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np

from rigs import formats
from rigs.errors import InputError, listing
from rigs.formats.contents.mesh import SourceMesh
from rigs.formats.loading.subsets import with_subsets

_MAKEHUMAN_HELPERS = ("helper-*", "joint-*")  # groups beside its `body`, which only fit clothes and place joints


def read_mesh(path: Path, what: str, parts: Sequence[str] = (), subsets: Sequence[str] = ()) -> SourceMesh:
    """Each of `parts` and `subsets` that names less than an object, as `Body#2` does, becomes a group."""
    mesh = with_subsets(formats.reader_for(path, formats.MESH, what)(path).checked(), [*parts, *subsets])
    return _select_parts(mesh, parts) if parts else _default_parts(mesh)


def read_curves(path: Path, parts: Sequence[str] = ()) -> SourceMesh | None:
    """A file's curves, or None if the file is valid but has none."""
    if not formats.can_read(path, formats.CURVES) and formats.can_read(path, formats.MESH):
        return None
    if (curves := formats.reader_for(path, formats.CURVES, "hair")(path)) is None:
        return None
    return _select_parts(curves.checked("the hair"), parts) if parts else curves.checked("the hair")


def _select_parts(mesh: SourceMesh, parts: Sequence[str]) -> SourceMesh:
    """Choosing objects leaves the others' vertices out; choosing groups or materials keeps the count and order."""
    chosen = np.zeros(len(mesh.counts), bool)
    for part in parts:
        groups, materials = matching(part, mesh.groups), matching(part, mesh.materials)
        if not (groups or materials):
            remedy = f"Choose `parts` from {listing({**mesh.groups, **mesh.materials})}"
            raise InputError.at(mesh.path, f"it has no object, group or material called {part!r}", remedy)
        for polygons in (*map(mesh.groups.get, groups), *map(mesh.materials.get, () if groups else materials)):
            chosen[polygons] = True
    objects = {name for name in mesh.objects if name in mesh.groups and chosen[mesh.groups[name]].any()}
    return _with_objects(mesh.with_polygons(chosen), objects)


def matching(pattern: str, names: Collection[str]) -> list[str]:
    """A name that is a path, as USD's and Alembic's are, also matches by each of its components."""
    if pattern in names:
        return [pattern]
    return [name for name in names if any(fnmatchcase(step, pattern) for step in (name, *name.split("/")))]


def rows_of(objects: dict[str, int], kept: Collection[str]) -> np.ndarray:
    """A mask of the vertices of the `kept` objects."""
    return np.repeat([name in kept for name in objects], list(objects.values()))


def _default_parts(mesh: SourceMesh) -> SourceMesh:
    patterns = _MAKEHUMAN_HELPERS if "body" in mesh.groups else ()
    helpers = [name for pattern in patterns for name in matching(pattern, mesh.groups)]
    if not (left_out := [name for name in (*mesh.props, *helpers) if name in mesh.groups]):
        return mesh
    chosen = np.ones(len(mesh.counts), bool)
    for name in left_out:
        chosen[mesh.groups[name]] = False
    why = "which no joint moves" if mesh.props else "which are MakeHuman's helper geometry"
    warning = f"{mesh.path}: left out {listing(map(repr, left_out), 4)}, {why}; set `parts` to choose otherwise"
    mesh = _with_objects(mesh.with_polygons(chosen), set(mesh.objects) - set(mesh.props))
    return replace(mesh, warnings=(*mesh.warnings, warning))


def _with_objects(mesh: SourceMesh, kept: Collection[str]) -> SourceMesh:
    if len(kept) == len(mesh.objects):
        return mesh
    rows = rows_of(dict(mesh.objects), kept)
    return replace(
        mesh,
        points=mesh.points[rows],
        corners=(np.cumsum(rows) - 1)[mesh.corners],
        skin=mesh.skin.select(rows) if mesh.skin and not set(kept) <= set(mesh.props) else None,
        objects={name: count for name, count in mesh.objects.items() if name in kept},
        maps={name: values[rows] for name, values in mesh.maps.items()},
        widths=None if mesh.widths is None else mesh.widths[rows],
        look=mesh.look and mesh.look_after(lambda look: look.with_vertices(rows)),
    )
