"""Write materials as glTF's metallic-roughness, with their images inside the file."""

import io
import math
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image as Pillow

from rigs.formats.contents.material import Image, Material, Texture
from rigs.formats.gltf.document import GltfDocument

_WRAPS = {"clamp": 33071, "mirror": 33648}
_REPEAT = 10497
_SIGNATURES = {b"\x89PNG": "image/png", b"\xff\xd8\xff": "image/jpeg"}  # the two kinds of image that glTF has
# For each of glTF's textures, the inputs that it holds, with their channels there.
_PACKING = {
    "baseColorTexture": {"diffuseColor": "rgb", "opacity": "a"},
    "metallicRoughnessTexture": {"roughness": "g", "metallic": "b"},
    "normalTexture": {"normal": "rgb"},
    "occlusionTexture": {"occlusion": "r"},
    "emissiveTexture": {"emissiveColor": "rgb"},
}
_DEFAULTS: dict[str, Any] = {
    "diffuseColor": (0.8, 0.8, 0.8),
    "emissiveColor": (0, 0, 0),
    "opacity": 1,
    "roughness": 0.5,
    "metallic": 0,
}


class MaterialWriter:
    def __init__(self, document: GltfDocument) -> None:
        self._document, self.warnings = document, dict[str, None]()
        self.index, self._image = cache(self._add), cache(self._add_image)

    def _add(self, material: Material, is_double_sided: bool, uv_sets: tuple[str, ...]) -> int:
        """`uv_sets` are the mesh's, in the order of its TEXCOORD attributes."""
        textures = {name: each for name, each in material.textures.items() if each.uv_set in uv_sets}
        uses = {slot: use for slot, inputs in _PACKING.items() if (use := self._use(inputs, textures, uv_sets))}
        mapped = {name for slot in uses for name in _PACKING[slot]} & textures.keys()

        def factor(name: str) -> list[float]:
            value: Any = material.values.get(name, _DEFAULTS[name])
            if name in mapped:
                value = [textures[name].scale["rgba".index(channel)] for channel in textures[name].channels]
            elif name == "diffuseColor" and material.colour_primvar:
                value = 1
            return np.broadcast_to(value, np.size(_DEFAULTS[name])).clip(0, 1).astype(float).tolist()

        pbr: dict[str, Any] = {"baseColorFactor": factor("diffuseColor") + factor("opacity")}
        pbr |= {f"{name}Factor": factor(name)[0] for name in ("metallic", "roughness")}
        pbr |= {slot: uses.pop(slot) for slot in ("baseColorTexture", "metallicRoughnessTexture") if slot in uses}
        spec = {"name": material.name, "doubleSided": is_double_sided, "emissiveFactor": factor("emissiveColor")}
        if threshold := material.values.get("opacityThreshold"):
            spec |= {"alphaMode": "MASK", "alphaCutoff": threshold}
        elif "opacity" in mapped or factor("opacity") < [1]:
            spec["alphaMode"] = "BLEND"
        return self._document.add("materials", spec | uses | {"pbrMetallicRoughness": pbr})

    def _use(self, inputs: dict[str, str], textures: dict[str, Texture], uv_sets: Sequence[str]) -> dict[str, Any]:
        """A reference to the texture that holds these inputs; empty if none of them has one."""
        own = {channels: textures[name] for name, channels in inputs.items() if name in textures}
        image = self._image(tuple((each.image, each.channels, to) for to, each in own.items())) if own else None
        if image is None:
            return {}
        first, document = next(iter(own.values())), self._document
        wraps = {f"wrap{axis}": _WRAPS.get(mode, _REPEAT) for axis, mode in zip("ST", first.wrap, strict=True)}
        texture = document.add("textures", {"source": image, "sampler": document.add("samplers", wraps)})
        use: dict[str, Any] = {"index": texture, "texCoord": uv_sets.index(first.uv_set)}
        (width, height), (u, v), angle = first.uv_scale, first.uv_translation, math.radians(first.uv_rotation)
        if (width, height, u, v, angle) != (1, 1, 0, 0, 0):  # glTF's V runs down
            offset = [u - height * math.sin(angle), 1 - v - height * math.cos(angle)]
            use["extensions"] = {
                "KHR_texture_transform": {"scale": [width, height], "rotation": angle, "offset": offset}
            }
            document.json["extensionsUsed"] = ["KHR_texture_transform"]
        return use

    def _add_image(self, sources: tuple[tuple[Image, str, str], ...]) -> int | None:
        """Each source is an image, its channels, and those that they go to. A PNG or a JPEG that fits is kept."""
        first = sources[0][0]
        try:
            data, is_whole = _contents(first), all(each == first and own == to for each, own, to in sources)
            kind = next((kind for start, kind in _SIGNATURES.items() if data.startswith(start)), None)
            is_shared = len(sources) == 1 and sources[0][2] in "gb"  # its other channel would be read too
            if is_shared or not (kind and is_whole):
                data, kind = _packed(sources), "image/png"
        except (OSError, ValueError, Pillow.DecompressionBombError):
            self.warnings[f"the texture {first.name} cannot go into glTF or FBX; save it as one PNG or JPEG"] = None
            return None
        view = self._document.view(data)
        return self._document.add("images", {"name": Path(first.name).stem, "mimeType": kind, "bufferView": view})


def _contents(image: Image) -> bytes:
    """Raises ValueError if it has several UDIM tiles."""
    ((_, contents),) = image.tiles
    return contents.read_bytes() if isinstance(contents, Path) else contents


def _packed(sources: Sequence[tuple[Image, str, str]]) -> bytes:
    """A PNG, whose other channels are white."""
    pictures = [Pillow.open(io.BytesIO(_contents(image))).convert("RGBA") for image, *_ in sources]
    size = max(each.size for each in pictures)
    pixels = np.full((*size[::-1], 4), 255, np.uint8)
    for picture, (_, own, to) in zip(pictures, sources, strict=True):
        taken = np.array(picture.resize(size))[..., [*map("rgba".index, own)]]
        pixels[..., [*map("rgba".index, to)]] = taken[..., : len(to)]
    Pillow.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return file.getvalue()
