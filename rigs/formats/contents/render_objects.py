"""A mesh as the named objects that a writer puts in a file, each with its own share of the look."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rigs.errors import InputError
from rigs.formats.contents.cache_layout import Shading
from rigs.formats.contents.creases import Creases, creases_of
from rigs.formats.contents.look import WIDTHS, Look, ObjectLook, Primvar
from rigs.formats.contents.material import Material
from rigs.formats.contents.mesh import SourceMesh
from rigs.formats.contents.normals import NormalDeformer, Normals
from solver.geometry.measures import dot, unit

_OF_ONE_POSE = ("normals", "tangents", "binormals", "bitangents", "backToFront")  # primvars that motion would outdate


@dataclass(frozen=True, eq=False)
class RenderObject:
    own: ObjectLook
    vertices: slice  # among the whole mesh's
    polygons: np.ndarray  # likewise
    file_corners: np.ndarray  # likewise
    counts: np.ndarray
    corners: np.ndarray  # numbered from its own first vertex
    primvars: dict[str, Primvar]
    materials: dict[Material, np.ndarray]  # its own polygons that have each
    subsets: dict[str, np.ndarray]
    creases: Creases | None
    is_curves: bool

    @cached_property
    def rows(self) -> slice | np.ndarray:
        """Those of the whole mesh's points that it writes. Curves list theirs curve by curve."""
        return self.vertices.start + self.corners if self.is_curves else self.vertices

    @property
    def main_uv_set(self) -> str | None:
        names = [name for name, each in self.primvars.items() if each.type == "texCoord2f"]
        return "st" if "st" in names else next(iter(names), None)

    def among_own(self, polygons: np.ndarray) -> np.ndarray:
        """Those of these polygons of the whole mesh that are its own, by its own numbers."""
        return np.searchsorted(self.polygons, polygons[np.isin(polygons, self.polygons)])

    def per_vertex(self, at_corners: np.ndarray) -> np.ndarray:
        """Values at its corners, as values at its vertices. A vertex that is in no polygon gets zeros."""
        values = np.zeros((self.vertices.stop - self.vertices.start, *at_corners.shape[1:]), at_corners.dtype)
        values[self.corners] = at_corners
        return values

    def elements(self, primvar: Primvar) -> np.ndarray:
        """One of its primvars, with as many rows as its interpolation takes."""
        if primvar.interpolation == "vertex" and not self.is_curves:
            return self.per_vertex(primvar.values)
        if primvar.interpolation == "uniform":
            return primvar.values[np.cumsum(self.counts) - 1]
        return primvar.values[:1] if primvar.interpolation == "constant" else primvar.values


class RenderObjects:
    """One after another, they have the mesh's vertices in its order."""

    def __init__(self, mesh: SourceMesh) -> None:
        self._mesh, self.look = mesh, look_of(mesh)
        if sum(each.vertices for each in self.look.objects) != len(mesh.points):  # it was subdivided or thickened
            self.look = _as_one_object(self.look, len(mesh.points))
        self.objects = list(_objects(mesh, self.look))
        self.materials = list(dict.fromkeys(material for each in self.objects for material in each.materials))
        lines = (*self.look.warnings, *(line for material in self.materials for line in material.warnings))
        self.warnings = tuple(dict.fromkeys(lines))

    @cached_property
    def deformer(self) -> NormalDeformer:
        return NormalDeformer(self._mesh.points, self._mesh.counts, self._mesh.corners, self.look.normals)

    def normals(self, points: np.ndarray) -> list[Normals | None]:
        """Each object's, with the mesh at these points. Curves and subdivision surfaces have none."""
        if not any(self._normal_rows):
            return [None] * len(self.objects)
        values = self.deformer(points)
        return [each and Normals(values.take(each[0], axis=0), each[1]) for each in self._normal_rows]

    def squared(self, shading: Shading | None, points: np.ndarray) -> Shading | None:
        """With unit tangents that are square to the normals."""
        if not shading:
            return None
        index = np.zeros(len(points), int)
        index[self._mesh.corners] = self.deformer.index
        normals = self.deformer(points).take(index, axis=0)
        return shading._replace(tangents=unit(shading.tangents - normals * dot(shading.tangents, normals)[:, None]))

    @cached_property
    def _normal_rows(self) -> list[tuple[np.ndarray, np.ndarray | None] | None]:
        """For each object, which of the deformer's normals it has, and the `indices` of its `Normals`."""

        def rows_of(own: RenderObject) -> tuple[np.ndarray, np.ndarray | None]:
            index = self.deformer.index[own.file_corners]
            if np.array_equal((at_vertices := own.per_vertex(index))[own.corners], index):
                return at_vertices, None
            return np.unique(index, return_inverse=True)

        return [None if each.is_curves or each.own.subdivision != "none" else rows_of(each) for each in self.objects]

    def paths(
        self, root: str, valid_name: Callable[[str], str], *, always_shapes: bool = False
    ) -> list[tuple[str, ...]]:
        """The names from the file's root to each object's shape. It is `root` itself if there is no other name.

        A depth-first walk must meet the objects in order. So a parent that is left and then needed again is repeated.
        With `always_shapes`, no object is a shape itself: each is a transform with a shape under it.
        """
        owns = [each.own for each in self.objects]
        if len(owns) == 1 and owns[0].path in ((), (root,)):
            return [(root, f"{root}Shape") if always_shapes else (root,)]
        parents = {own.path[:depth] for own in owns for depth in range(len(own.path) + bool(own.shape))}
        paths: list[tuple[str, ...]] = [(root,)]
        taken, before = defaultdict[tuple[str, ...], set[str]](set), tuple[str, ...]()
        for own in owns:
            names = own.path or (root,)
            names += (own.shape or f"{names[-1]}Shape",) if always_shapes or own.path in parents else ()
            pairs = enumerate(zip(names[:-1], before[:-1], strict=False))
            shared = next((at for at, (a, b) in pairs if a != b), max(min(len(names), len(before)) - 1, 0))
            path, before = paths[-1][: 1 + shared], names
            for name in names[shared:]:
                taken[path].add(name := unused_name(valid_name(name), taken[path]))
                path = (*path, name)
            paths.append(path)
        return paths[1:]


def look_of(mesh: SourceMesh) -> Look:
    """A look that cannot be read costs a warning, and not the sim."""
    try:
        return mesh.read_look()
    except InputError as error:
        return replace(mesh.plain_look(), warnings=(f"{error}. Its caches have only its UVs and its materials' names",))


def unused_name(name: str, taken: Collection[str]) -> str:
    numbered = (f"{name}_{number}" if number else name for number in range(len(taken) + 1))
    return next(each for each in numbered if each not in taken)


def unused_names(names: Sequence[str]) -> list[str]:
    found: dict[str, None] = {}
    for name in names:
        found[unused_name(name, found)] = None
    return list(found)


def _as_one_object(look: Look, vertices: int) -> Look:
    """With a subset for each object, if there were several."""
    present = [(at, look.objects[at]) for at in np.unique(look.object_of)]
    own, subsets = replace(present[0][1], vertices=vertices), look.subsets
    if len(present) > 1:
        primvars = {name: (kind, "faceVarying") for _, each in present for name, (kind, _) in each.primvars.items()}
        own = replace(own, path=(), shape=None, primvars=primvars)
        subsets = {**{each.path[-1]: look.object_of == at for at, each in present}, **subsets}
    return replace(look, objects=(own,), object_of=np.zeros_like(look.object_of), subsets=subsets)


def _may_be_mirrored(modelled: np.ndarray, placed: np.ndarray) -> bool:
    """A flat object may be, for all that its points can tell."""
    covariance = (modelled - modelled.mean(axis=0)).T @ placed
    return bool(np.linalg.det(covariance) <= 1e-9 * np.linalg.norm(covariance) ** 3)


def _objects(mesh: SourceMesh, look: Look) -> Iterator[RenderObject]:
    """An object with no polygons left gives its vertices to the one before it, or else to the one after."""
    present, object_at = np.unique(look.object_of), np.repeat(look.object_of, mesh.counts)
    starts = np.cumsum([0, *(each.vertices for each in look.objects)])[present[1:]].tolist()
    for at, start, stop in zip(present, [0, *starts], [*starts, len(mesh.points)], strict=False):
        own, polygons, rows = look.objects[at], np.flatnonzero(look.object_of == at), np.flatnonzero(object_at == at)
        counts, corners, material_of = mesh.counts[polygons], mesh.corners[rows] - start, look.material_of[polygons]
        if look.normals and _may_be_mirrored(look.normals.points[rows], mesh.points[mesh.corners[rows]]):
            own = replace(own, is_double_sided=True)  # the cache has no transform to say that it is inside out
        primvars = {
            name: Primvar(kind, interpolation, look.primvars[name][rows, : WIDTHS[kind]])
            for name, (kind, interpolation) in own.primvars.items()
            if name not in _OF_ONE_POSE
        }
        materials = {
            look.materials[each]: np.flatnonzero(material_of == each) for each in np.unique(material_of) if each >= 0
        }
        subsets = {name: found for name, mask in look.subsets.items() if len(found := np.flatnonzero(mask[polygons]))}
        sharpness = np.empty(0) if look.sharpness is None else look.sharpness[rows]
        creases = creases_of(sharpness, counts, corners) if sharpness.any() else None
        yield RenderObject(
            own,
            slice(start, stop),
            polygons,
            rows,
            counts,
            corners,
            primvars,
            materials,
            subsets,
            creases,
            bool(mesh.spline),
        )
