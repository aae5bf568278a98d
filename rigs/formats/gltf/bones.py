"""Write baked bones, their takes and their skinned meshes as binary glTF."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from rigs.formats.contents.baked_bones import BakedBones, SkinnedMesh, continuous_quaternions, scales_of
from rigs.formats.contents.render_objects import RenderObject, RenderObjects, unused_names
from rigs.formats.gltf.document import INDICES, VERTICES, GltfDocument
from rigs.formats.gltf.material_writer import MaterialWriter
from rigs.geometry.weld import triangulate

_UNMOVED = 1e-6  # within which a bone needs no keys for its translation or its scale


def write_gltf_bones(path: Path, baked: BakedBones) -> list[str]:
    """Returns warnings. glTF has no time before 0, so a take that starts on a negative frame is moved to start at 0."""
    document, rest = GltfDocument(), baked.local(baked.rest)
    for name, own, turn in zip(unused_names(baked.bones), rest, continuous_quaternions(rest[None])[0], strict=True):
        document.add("nodes", {"name": name, "translation": own[:3, 3].tolist(), "rotation": turn.tolist()})
    for bone, parent in enumerate(baked.parents[1:].tolist(), 1):
        document.json["nodes"][parent].setdefault("children", []).append(bone)
    inverse_binds = document.accessor(np.linalg.inv(baked.rest).mT)
    document.add("skins", {"name": baked.name, "joints": [*range(len(rest))], "inverseBindMatrices": inverse_binds})
    materials, roots = MaterialWriter(document), [0]
    objects = [each for mesh in baked.meshes for each in _objects(document, materials, mesh)]
    for name, (_, primitives) in zip(unused_names([name for name, _ in objects]), objects, strict=True):
        mesh = document.add("meshes", {"name": name, "primitives": primitives})
        roots.append(document.add("nodes", {"name": name, "mesh": mesh, "skin": 0}))
    document.json["scene"] = document.add("scenes", {"name": baked.name, "nodes": roots})
    _add_takes(document, baked, rest)
    document.save(path)
    return list(materials.warnings)


def _add_takes(document: GltfDocument, baked: BakedBones, rest: np.ndarray) -> None:
    """Every take has the same channels, so that none inherits a pose from the one played before it."""
    local = [baked.local(take.poses) for take in baked.takes]
    is_moved = np.abs(np.concatenate(local) - rest)[..., :3, 3].max(axis=(0, 2)) > _UNMOVED
    is_scaled = np.abs(scales_of(np.concatenate(local)) - 1).max(axis=(0, 2)) > _UNMOVED
    for take, poses in zip(baked.takes, local, strict=True):
        times = document.accessor((max(take.first_frame, 0) + np.arange(len(poses))) / baked.fps)
        tracks = [(bone, "rotation", turns) for bone, turns in enumerate(continuous_quaternions(poses).swapaxes(0, 1))]
        tracks += [(bone, "translation", poses[:, bone, :3, 3]) for bone in np.flatnonzero(is_moved).tolist()]
        tracks += [(bone, "scale", scales_of(poses[:, bone])) for bone in np.flatnonzero(is_scaled).tolist()]
        samplers = [{"input": times, "output": document.accessor(values)} for *_, values in tracks]
        channels = [{"sampler": at, "target": {"node": bone, "path": of}} for at, (bone, of, _) in enumerate(tracks)]
        document.add("animations", {"name": take.name, "samplers": samplers, "channels": channels})


def _objects(
    document: GltfDocument, materials: MaterialWriter, mesh: SkinnedMesh
) -> Iterator[tuple[str, list[dict[str, Any]]]]:
    """Each object's name, and a primitive for each of its materials."""
    source, objects = mesh.source, RenderObjects(mesh.source)
    normals = objects.deformer(source.points)[objects.deformer.index]
    for each in objects.objects:
        vertices = source.corners[each.file_corners]
        triangles = triangulate(source.points, each.counts, vertices)
        uv_sets = [name for name, primvar in each.primvars.items() if primvar.type == "texCoord2f"]
        uv_sets.sort(key=lambda name: name != each.main_uv_set)
        at_corners = {"NORMAL": normals[each.file_corners], **_colours(each)}
        for number, name in enumerate(uv_sets):  # glTF's V runs down
            at_corners[f"TEXCOORD_{number}"] = each.primvars[name].values * [1, -1] + [0, 1]
        material_of = np.full(len(each.counts), -1)
        for number, polygons in enumerate(each.materials.values()):
            material_of[polygons] = number
        primitives = []
        for number in np.unique(material_of):
            corners = triangles[np.repeat(material_of, each.counts - 2) == number].ravel()
            primitives.append(
                _primitive(document, mesh, vertices[corners], {k: v[corners] for k, v in at_corners.items()})
            )
            if number >= 0:
                material = list(each.materials)[number]
                primitives[-1]["material"] = materials.index(material, each.own.is_double_sided, tuple(uv_sets))
        yield (each.own.path or [mesh.name])[-1], primitives


def _colours(source: RenderObject) -> dict[str, np.ndarray]:
    """glTF multiplies a material by the vertex colours, so those that only a viewport would show are left out."""
    name = next((each.colour_primvar for each in source.materials if each.colour_primvar), None)
    primvar = source.primvars.get(name or "") if source.materials else source.primvars.get("displayColor")
    return {"COLOR_0": primvar.values.clip(0, 1)} if primvar and primvar.values.shape[1] >= 3 else {}


def _primitive(
    document: GltfDocument, mesh: SkinnedMesh, vertices: np.ndarray, at_corners: dict[str, np.ndarray]
) -> dict[str, Any]:
    """A vertex is repeated where its corners differ. The vertices keep their order."""
    rows = np.column_stack([vertices, *at_corners.values()])
    _, first, indices = np.unique(rows, axis=0, return_index=True, return_inverse=True)
    own = vertices[first]
    weights = mesh.weights[own].astype("<f4")
    floats = {"POSITION": mesh.source.points[own], "WEIGHTS_0": weights} | {k: v[first] for k, v in at_corners.items()}
    attributes = {name: document.accessor(values, target=VERTICES) for name, values in floats.items()}
    attributes["JOINTS_0"] = document.accessor(np.where(weights > 0, mesh.influences[own], 0), "<u2", VERTICES)
    return {"attributes": attributes, "indices": document.accessor(indices, "<u4", INDICES)}
