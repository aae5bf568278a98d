"""All that a renderer needs of a mesh beside its points and polygons. No sim depends on it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from rigs.formats.contents.material import Material

WIDTHS = {  # of the types of primvar, by USD's names for them
    **{"float": 1, "int": 1, "bool": 1, "float2": 2, "texCoord2f": 2, "float4": 4, "color4f": 4},
    **dict.fromkeys(("float3", "color3f", "point3f", "vector3f", "normal3f"), 3),
}
_INTERPOLATIONS = ("constant", "uniform", "vertex", "faceVarying")


class Primvar(NamedTuple):
    type: str  # one of `WIDTHS`
    interpolation: str  # one of `_INTERPOLATIONS`
    values: np.ndarray  # (corners, width), whatever the interpolation


class AuthoredNormals(NamedTuple):
    """The file's normals, with the points that they are the normals of, in any one space for each object."""

    normals: np.ndarray  # (corners, 3); zero where the file has none
    points: np.ndarray  # (corners, 3)


class UsdAttribute(NamedTuple):
    """What only USD can hold, and is passed on as it is."""

    name: str
    type: Any
    value: Any


@dataclass(frozen=True)
class ObjectLook:
    vertices: int
    path: tuple[str, ...] = ()  # the names of its ancestors, and its own; empty if the file names no objects
    shape: str | None = None  # the name of its mesh, where the file has that as a child of the object
    primvars: Mapping[str, tuple[str, str]] = field(default_factory=dict)  # the type and interpolation of its own
    subdivision: str = "none"  # or catmullClark, loop, bilinear
    is_double_sided: bool = True
    usd_attributes: tuple[UsdAttribute, ...] = ()


@dataclass(frozen=True, eq=False)
class Look:
    """Its arrays have a row for each polygon, or each corner, of its mesh. A curve counts as a polygon."""

    objects: tuple[ObjectLook, ...]  # in the order of their vertices
    object_of: np.ndarray  # for each polygon
    materials: tuple[Material, ...]
    material_of: np.ndarray  # for each polygon; -1 for none
    primvars: Mapping[str, np.ndarray] = field(default_factory=dict)  # at corners; UV sets too
    subsets: Mapping[str, np.ndarray] = field(default_factory=dict)  # masks of polygons, other than by material
    normals: AuthoredNormals | None = None
    sharpness: np.ndarray | None = None  # (corners, 2): of the crease from each corner to the next, and of its vertex
    warnings: tuple[str, ...] = ()

    def taken(self, polygons: np.ndarray, corners: np.ndarray) -> "Look":
        """The look of a mesh that is made of these of its polygons and corners."""
        return replace(
            self.resampled(polygons, lambda values: values[corners]),
            normals=self.normals and AuthoredNormals(*(each[corners] for each in self.normals)),
            sharpness=None if self.sharpness is None else self.sharpness[corners],
        )

    def resampled(self, polygons: np.ndarray, at_new_corners: Callable[[np.ndarray], np.ndarray]) -> "Look":
        """The look of a new surface, each of whose polygons comes from one of these. It is smooth, with no creases."""
        return replace(
            self,
            object_of=self.object_of[polygons],
            material_of=self.material_of[polygons],
            primvars={name: at_new_corners(values) for name, values in self.primvars.items()},
            subsets={name: mask[polygons] for name, mask in self.subsets.items()},
            normals=None,
            sharpness=None,
        )

    def with_vertices(self, kept: np.ndarray) -> "Look":
        """Without the objects whose vertices a mask leaves out. They must have no polygons left."""
        starts = np.cumsum([0, *(each.vertices for each in self.objects)])
        is_kept = np.append(kept, False)[starts[:-1]]
        objects = tuple(each for each, stays in zip(self.objects, is_kept, strict=True) if stays)
        return replace(self, objects=objects, object_of=(np.cumsum(is_kept) - 1)[self.object_of])

    def double_sided(self) -> "Look":
        return replace(self, objects=tuple(replace(each, is_double_sided=True) for each in self.objects))

    def named(self, path: Sequence[str]) -> "Look":
        return replace(self, objects=tuple(replace(each, path=tuple(path)) for each in self.objects))


def object_look(
    own: ObjectLook,
    polygons: int,
    primvars: Mapping[str, Primvar],
    assignments: Sequence[tuple[Material, np.ndarray | slice]] = (),
    subsets: Mapping[str, np.ndarray] | None = None,
) -> Look:
    """The look of one object. `assignments` give materials to polygons, and a later one overrides an earlier."""
    for name, primvar in primvars.items():
        if primvar.values.shape[1] != WIDTHS[primvar.type] or primvar.interpolation not in _INTERPOLATIONS:
            raise ValueError(f"{name} is not a valid {primvar.type} primvar")
    material_of = np.full(polygons, -1)
    for number, (_, members) in enumerate(assignments):
        material_of[members] = number
    return Look(
        (replace(own, primvars={name: (each.type, each.interpolation) for name, each in primvars.items()}),),
        np.zeros(polygons, int),
        tuple(material for material, _ in assignments),
        material_of,
        {name: each.values for name, each in primvars.items()},
        {name: np.bincount(members, minlength=polygons) > 0 for name, members in (subsets or {}).items()},
    )


def join_looks(names: Sequence[str], looks: Sequence[Look], corners: Sequence[int]) -> Look:
    """The looks of single objects as one. Consecutive ones of the same name are one object."""
    objects: list[ObjectLook] = []
    object_of, material_of = [], []
    numbers = {material: 0 for look in looks for material in look.materials}
    numbers = {material: number for number, material in enumerate(numbers)}
    for at, look in enumerate(looks):
        (own,) = look.objects
        if at and names[at] == names[at - 1]:
            before = objects.pop()
            own = replace(
                before,
                vertices=before.vertices + own.vertices,
                primvars={**own.primvars, **before.primvars},
                is_double_sided=before.is_double_sided or own.is_double_sided,
            )
        object_of.append(np.full(len(look.object_of), len(objects)))
        material_of.append(np.array([*(numbers[each] for each in look.materials), -1])[look.material_of])
        objects.append(own)

    def at_corners(arrays: Sequence[np.ndarray | None], fill: float = 0) -> np.ndarray:
        whole = np.full((sum(corners), max(each.shape[1] for each in arrays if each is not None)), fill, float)
        for values, end in zip(arrays, np.cumsum(corners), strict=True):
            if values is not None:
                whole[end - len(values) : end, : values.shape[1]] = values
        return whole

    primvars = {name: kind for each in objects for name, (kind, _) in each.primvars.items()}
    normals = [look.normals or (None, None) for look in looks]
    return Look(
        tuple(objects),
        np.concatenate(object_of),
        tuple(numbers),
        np.concatenate(material_of),
        {
            name: at_corners([look.primvars.get(name) for look in looks], fill=kind.startswith("color"))
            for name, kind in primvars.items()
        },
        {
            name: np.concatenate([look.subsets.get(name, np.zeros(len(look.object_of), bool)) for look in looks])
            for name in dict.fromkeys(name for look in looks for name in look.subsets)
        },
        AuthoredNormals(*map(at_corners, zip(*normals, strict=True))) if any(look.normals for look in looks) else None,
        at_corners([look.sharpness for look in looks]) if any(look.sharpness is not None for look in looks) else None,
        tuple(line for look in looks for line in look.warnings),
    )
