"""The look of a glTF primitive: its normals, UV sets, colours, own attributes and material."""

import base64
import math
from dataclasses import replace
from functools import cache
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

import numpy as np

from rigs.errors import as_input_error
from rigs.formats.contents.look import AuthoredNormals, Look, ObjectLook, Primvar, object_look
from rigs.formats.contents.material import (
    Image,
    Material,
    Texture,
    embedded_image,
    find_image,
    missing_image_warning,
    normal_map,
)
from rigs.formats.gltf.container import GltfFile

_WRAPS = {33071: "clamp", 33648: "mirror"}
_SUFFIXES = {"image/jpeg": ".jpg", "image/webp": ".webp", "image/avif": ".avif", "image/ktx2": ".ktx2"}
_FLOATS = {1: "float", 2: "float2", 3: "float3", 4: "float4"}


class GltfLooks:
    def __init__(self, file: GltfFile) -> None:
        self._file, self._material, self._image = file, cache(self._read_material), cache(self._read_image)

    def of(self, primitive: dict[str, Any], points: np.ndarray, corners: np.ndarray) -> Look:
        with as_input_error(self._file.path, "glTF 2.0"):
            attributes, index = primitive["attributes"], primitive.get("material")
            own, assignments = ObjectLook(len(points)), []
            if index is not None:
                own = replace(own, is_double_sided=bool(self._file.json["materials"][index].get("doubleSided")))
                assignments = [(self._material(index, "COLOR_0" in attributes), slice(None))]
            look = object_look(own, len(corners) // 3, self._primvars(attributes, corners), assignments)
            if "NORMAL" not in attributes:
                return look
            normals = self._file.accessor(attributes["NORMAL"]).reshape(points.shape)
            return replace(look, normals=AuthoredNormals(normals[corners], points[corners]))

    def _primvars(self, attributes: dict[str, int], corners: np.ndarray) -> dict[str, Primvar]:
        primvars = {}
        for name in sorted(name for name in attributes if name.startswith(("TEXCOORD_", "COLOR_", "_"))):
            values = self._file.accessor(attributes[name])[corners]
            if name.startswith("TEXCOORD_"):  # glTF's V runs down
                primvars[_uv_set(int(name[9:]))] = Primvar("texCoord2f", "faceVarying", values * [1, -1] + [0, 1])
            elif name == "COLOR_0":
                primvars["displayColor"] = Primvar("color3f", "vertex", values[:, :3])
                if (values[:, 3:] < 1).any():
                    primvars["displayOpacity"] = Primvar("float", "vertex", values[:, 3:])
            elif name.startswith("COLOR_"):
                primvars[name] = Primvar("color4f" if values.shape[1] == 4 else "color3f", "vertex", values)
            elif values.shape[1] in _FLOATS:
                primvars[name] = Primvar(_FLOATS[values.shape[1]], "vertex", values)
        return primvars

    def _read_material(self, index: int, has_colours: bool) -> Material:
        spec, warnings = self._file.json["materials"][index], list[str]()
        extensions, pbr = spec.get("extensions", {}), spec.get("pbrMetallicRoughness", {})
        if glossy := extensions.get("KHR_materials_pbrSpecularGlossiness"):
            pbr = {"metallicFactor": 0, "roughnessFactor": 1 - glossy.get("glossinessFactor", 1)}
            pbr |= {f"baseColor{key[7:]}": value for key, value in glossy.items() if key.startswith("diffuse")}
        red, green, blue, alpha = map(float, pbr.get("baseColorFactor", (1, 1, 1, 1)))
        strength = extensions.get("KHR_materials_emissive_strength", {}).get("emissiveStrength", 1)
        glow = [float(strength * spec.get("emissiveFactor", (0, 0, 0))[axis]) for axis in range(3)]
        metallic, roughness = (float(pbr.get(f"{name}Factor", 1)) for name in ("metallic", "roughness"))
        values: dict[str, Any] = {"diffuseColor": (red, green, blue), "emissiveColor": tuple(glow)}
        values |= {"metallic": metallic, "roughness": roughness}
        maps = {
            "diffuseColor": (pbr.get("baseColorTexture"), "rgb", (red, green, blue, alpha)),
            "roughness": (pbr.get("metallicRoughnessTexture"), "g", (1, roughness, metallic, 1)),
            "metallic": (pbr.get("metallicRoughnessTexture"), "b", (1, roughness, metallic, 1)),
            "emissiveColor": (spec.get("emissiveTexture"), "rgb", (*glow, 1)),
            "occlusion": (spec.get("occlusionTexture"), "r", (1, 1, 1, 1)),
            "normal": (spec.get("normalTexture"), "rgb", (1, 1, 1, 1)),
        }
        if (mode := spec.get("alphaMode", "OPAQUE")) != "OPAQUE":
            values["opacity"], maps["opacity"] = alpha, (pbr.get("baseColorTexture"), "a", (red, green, blue, alpha))
            values |= {"opacityThreshold": float(spec.get("alphaCutoff", 0.5))} if mode == "MASK" else {}
        textures = {}
        for name, (use, channels, scale) in maps.items():
            if use and isinstance(image := self._image_of(use), Image):
                texture = normal_map(image) if name == "normal" else Texture(image, channels, scale=scale)
                textures[name] = self._placed(texture, use)
            elif use:
                warnings.append(missing_image_warning(self._file.path, str(image)))
        is_painted = has_colours and "diffuseColor" not in textures and red == green == blue == 1
        name, colours = str(spec.get("name", f"material_{index}")), "displayColor" if is_painted else None
        return Material(name, values, textures, colours, warnings=tuple(warnings))

    def _placed(self, texture: Texture, use: dict[str, Any]) -> Texture:
        """With its wrap modes and KHR_texture_transform, which is restated for a V that runs up."""
        spec, transform = self._file.json["textures"][use["index"]], use.get("extensions", {})
        sampler = self._file.json["samplers"][spec["sampler"]] if "sampler" in spec else {}
        transform = transform.get("KHR_texture_transform", {})
        (width, height), (u, v) = (map(float, transform.get(*each)) for each in (("scale", (1, 1)), ("offset", (0, 0))))
        angle = transform.get("rotation", 0)
        return texture._replace(
            uv_set=_uv_set(transform.get("texCoord", use.get("texCoord", 0))),
            wrap=(_WRAPS.get(sampler.get("wrapS", 0), "repeat"), _WRAPS.get(sampler.get("wrapT", 0), "repeat")),
            uv_scale=(width, height),
            uv_rotation=math.degrees(angle),
            uv_translation=(u + height * math.sin(angle), 1 - v - height * math.cos(angle)),
        )

    def _image_of(self, use: dict[str, Any]) -> Image | str:
        """The image, or the name of its missing file. An extension may give one in a newer format."""
        spec = self._file.json["textures"][use["index"]]
        sources = [each["source"] for each in (spec, *spec.get("extensions", {}).values()) if "source" in each]
        return self._image(sources[0]) if sources else f"number {use['index']}"

    def _read_image(self, index: int) -> Image | str:
        spec = self._file.json["images"][index]
        if not (uri := spec.get("uri", "data:")).startswith("data:"):
            return find_image(self._file.path, unquote(uri)) or unquote(uri)
        header, _, text = uri.partition(",")
        contents = bytes(self._file.view_bytes(spec["bufferView"])) if "bufferView" in spec else base64.b64decode(text)
        suffix = _SUFFIXES.get(spec.get("mimeType", header[5:].partition(";")[0]), ".png")
        return embedded_image(PurePosixPath(spec.get("name") or f"image_{index}").stem + suffix, contents)


def _uv_set(number: int) -> str:
    return f"st{number or ''}"
