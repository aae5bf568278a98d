"""The text of an OBJ with its look, for each pose of a mesh."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from rigs.formats.contents.distinct_rows import distinct_rows
from rigs.formats.contents.mesh import SourceMesh
from rigs.formats.contents.render_objects import RenderObject, RenderObjects, unused_names
from rigs.formats.files.textures import add_texture
from rigs.formats.obj.decimals import decimal_records
from rigs.formats.obj.look import COLOUR_GAMMA
from rigs.formats.obj.materials import materials_text


class ObjText:
    def __init__(self, source: SourceMesh, folder: Path, name: str) -> None:
        """The materials are written to the sequence's `folder`, as `name`.mtl, and their textures beside the folder."""
        self._objects = objects = RenderObjects(source)
        self.warnings, self._has_normals = objects.warnings, not source.spline
        names = unused_names([_one_word(each.name) for each in objects.materials])
        self._materials = dict(zip(objects.materials, names, strict=True))
        if self._materials:
            text = materials_text(self._materials, lambda image: f"../{add_texture(folder, image)}")
            (folder / f"{name}.mtl").write_text(text, "utf-8")
        self._start = f"mtllib {name}.mtl\n".encode() * bool(self._materials)
        self._colours = self._vertex_colours(len(source.points))
        words = [str(corner) for corner in (source.corners + 1).tolist()]
        uvs, uv_numbers = self._uvs(len(words))
        if self._has_normals:
            numbers = zip(words, uv_numbers, (objects.deformer.index + 1).tolist(), strict=True)
            words = [f"{vertex}/{uv}/{normal}" for vertex, uv, normal in numbers]
        starts = np.cumsum([0, *source.counts]).tolist()
        lines = [" ".join(["l" if source.spline else "f", *words[a:b]]) for a, b in pairwise(starts)]
        for each, path in zip(objects.objects, unused_names([_name(each) for each in objects.objects]), strict=True):
            for polygon, statement in self._statements(each, path):
                lines[polygon] = f"{statement}\n{lines[polygon]}"
        self._end = uvs + "\n".join([*lines, ""]).encode()

    def of(self, points: np.ndarray) -> list[bytes]:
        vertices = decimal_records("v", points if self._colours is None else np.hstack([points, self._colours]), 6)
        normals = decimal_records("vn", self._objects.deformer(points), 3) if self._has_normals else b""
        return [self._start, vertices, normals, self._end]

    def _vertex_colours(self, count: int) -> np.ndarray | None:
        colours = np.ones((count, 3))
        for each in self._objects.objects:
            if (primvar := each.primvars.get("displayColor")) and primvar.interpolation != "constant":
                colours[each.vertices] = np.maximum(each.per_vertex(primvar.values), 0) ** (1 / COLOUR_GAMMA)
        return None if (colours == 1).all() else colours

    def _uvs(self, corners: int) -> tuple[bytes, list[str]]:
        """The `vt` records of each object's main UV set, and each corner's number among them."""
        mapped = [(each, each.primvars[name]) for each in self._objects.objects if (name := each.main_uv_set)]
        if not (mapped and self._has_normals):
            return b"", [""] * corners
        uvs = np.zeros((corners, 2))
        for each, primvar in mapped:
            uvs[each.file_corners] = primvar.values
        first, index = distinct_rows(uvs, 1e-6)
        return decimal_records("vt", uvs[first], 6), [str(number) for number in (index + 1).tolist()]

    def _statements(self, source: RenderObject, name: str) -> Iterator[tuple[int, str]]:
        """Each statement, with the polygon that it goes before. Of those for one polygon, the last comes first."""
        materials = {self._materials[material]: polygons for material, polygons in source.materials.items()}
        groups = {_one_word(name): polygons for name, polygons in source.subsets.items()}
        for keyword, named, is_used in (
            ("usemtl", materials, self._materials),
            ("g", groups, self._objects.look.subsets),
        ):
            labels = np.full(len(source.counts), "", object)
            for label, polygons in named.items():
                labels[polygons] += f" {label}"
            for at in np.flatnonzero(np.r_[True, labels[1:] != labels[:-1]]) if is_used else ():
                yield source.polygons[at], keyword + (labels[at] or " default")
        if name:
            yield source.polygons[0], f"o {name}"


def _name(source: RenderObject) -> str:
    return _one_word("".join(source.own.path[-1:]))


def _one_word(name: str) -> str:
    return re.sub(r"[\s#\\]", "_", name)
