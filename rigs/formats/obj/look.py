"""The look of an OBJ: its objects, normals or smoothing groups, colours and materials."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from rigs.formats.contents.look import AuthoredNormals, Look, ObjectLook
from rigs.formats.contents.mesh import SourceMesh
from rigs.formats.files.dependencies import material_libraries
from rigs.formats.obj.materials import read_materials
from solver.geometry.measures import sum_by
from solver.geometry.topology import neighbouring_corners

Spans = Mapping[str, np.ndarray]  # the polygons under each name
COLOUR_GAMMA = 2.2  # an OBJ's vertex colours are as displayed, and a look's are linear


def look_of_obj(mesh: SourceMesh, objects: Spans, smoothing: Spans, normals: np.ndarray | None) -> Look:
    materials = read_materials(material_libraries(mesh.path)) if mesh.materials else {}
    look = mesh.plain_look(list(materials.values()))
    (own,) = look.objects
    if (colours := mesh.maps.get("colour")) is not None:
        own = replace(own, primvars={**own.primvars, "displayColor": ("color3f", "vertex")})
        linear = np.maximum(colours[mesh.corners], 0) ** COLOUR_GAMMA
        look = replace(look, objects=(own,), primvars={**look.primvars, "displayColor": linear})
    if normals is None and len(smoothing.keys() - {"off", "0"}) > 1:
        normals = _group_normals(mesh, list(smoothing.values()))
    if normals is not None:
        look = replace(look, normals=AuthoredNormals(normals, mesh.points[mesh.corners]))
    return _divided(look, own, mesh, objects) if objects else look


def _divided(look: Look, own: ObjectLook, mesh: SourceMesh, objects: Spans) -> Look:
    """Objects that share vertices, or whose vertices are mingled, stay subsets of one mesh."""
    object_of = np.full(len(mesh.counts), -1)
    for number, polygons in enumerate(objects.values()):
        object_of[polygons] = number
    used = [mesh.corners[np.repeat(object_of == number, mesh.counts)] for number in range(len(objects))]
    firsts, lasts = np.array([(each.min(), each.max()) for each in used]).T
    if object_of.min() < 0 or (firsts[1:] <= lasts[:-1]).any():
        return look
    sizes = np.diff([0, *firsts[1:], len(mesh.points)]).tolist()
    return replace(
        look,
        objects=tuple(replace(own, vertices=size, path=(name,)) for name, size in zip(objects, sizes, strict=True)),
        object_of=object_of,
        subsets={name: mask for name, mask in look.subsets.items() if name not in objects},
    )


def _group_normals(mesh: SourceMesh, groups: Sequence[np.ndarray]) -> np.ndarray:
    """At each corner, the sum of the normals of those polygons round its vertex that are in its smoothing group."""
    group_of = np.zeros(len(mesh.counts), int)
    for number, polygons in enumerate(groups, 1):
        group_of[polygons] = number
    here, (after, before) = mesh.points[mesh.corners], neighbouring_corners(mesh.counts)
    fans, fan_of = np.unique(np.repeat(group_of, mesh.counts) * len(mesh.points) + mesh.corners, return_inverse=True)
    return sum_by(fan_of, np.cross(here[after] - here, here[before] - here), len(fans))[fan_of]
