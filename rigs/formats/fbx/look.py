"""The look of an FBX's meshes, from what `in_blender.py` has saved."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from rigs.errors import as_input_error
from rigs.formats.contents.look import AuthoredNormals, Look, ObjectLook, Primvar, object_look
from rigs.formats.contents.material import (
    Material,
    Texture,
    embedded_image,
    find_image,
    missing_image_warning,
    normal_map,
)

PREFIX = "look."  # of the names of its arrays


class FbxLooks:
    def __init__(self, path: Path, converted: Path, materials: Mapping[str, Any]) -> None:
        self._path, self._converted, self._specs = path, converted, materials

    def of(self, number: int, metadata: dict[str, Any], arrays: Mapping[str, np.ndarray]) -> Look:
        """Of the mesh with this number, whose other arrays are given."""
        points, corners, primvars = arrays["points"].astype(float), arrays["corners"], {}
        for at, name in enumerate(metadata["uv_sets"]):
            primvars[name if at else "st"] = Primvar("texCoord2f", "faceVarying", self._arrays[f"mesh{number}.uvs{at}"])
        for at, name in enumerate(metadata["colours"]):
            values = self._arrays[f"mesh{number}.colours{at}"]
            colours = Primvar("color4f", "faceVarying", values if len(values) == len(corners) else values[corners])
            primvars[name] = colours
        slots = enumerate(metadata["materials"])
        assignments = [(self._materials[name], arrays["materials"] == at) for at, name in slots if name]
        look = object_look(ObjectLook(len(points)), len(arrays["counts"]), primvars, assignments)
        return replace(look, normals=AuthoredNormals(self._arrays[f"mesh{number}.normals"], points[corners]))

    @cached_property
    def _arrays(self) -> dict[str, np.ndarray]:
        with as_input_error(self._path, "FBX", OSError), np.load(self._converted) as arrays:
            return {name.removeprefix(PREFIX): arrays[name] for name in arrays if name.startswith(PREFIX)}

    @cached_property
    def _materials(self) -> dict[str, Material]:
        return {name: self._material(name, spec) for name, spec in self._specs.items()}

    def _material(self, name: str, spec: dict[str, Any]) -> Material:
        values = {key: tuple(each) if isinstance(each, list) else each for key, each in spec["values"].items()}
        textures, warnings = {}, []
        for key, use in spec["textures"].items():
            packed, file = self._arrays.get(f"image{use['image']}"), PureWindowsPath(use["file"]).name
            if image := find_image(self._path, use["file"]) if packed is None else embedded_image(file, bytes(packed)):
                channels = "rgb" if key.endswith("Color") else "a" if key == "opacity" else "r"
                texture = normal_map(image) if key == "normal" else Texture(image, channels)
                textures[key] = texture._replace(uv_scale=tuple(use["scale"]), uv_translation=tuple(use["translation"]))
            else:
                warnings.append(missing_image_warning(self._path, file))
        return Material(name, values, textures, warnings=tuple(warnings))
