"""A material and its textures, in the terms of UsdPreviewSurface, which glTF, MTL and FBX all map onto."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

IMAGE_SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".webp", ".avif", ".ktx2", ".dds", ".tga", ".bmp", ".gif", ".psd"),
    *(".exr", ".hdr", ".tif", ".tiff", ".tx", ".tex", ".rat", ".ptx"),
)
UDIM = "<UDIM>"
COLOUR_INPUTS = ("diffuseColor", "emissiveColor", "specularColor")  # whose textures are sRGB


class Image(NamedTuple):
    name: str  # a file's name, which may have `UDIM` in it
    tiles: tuple[tuple[str, Path | bytes], ...]  # each UDIM's number, or "", with its file or its embedded contents


class Texture(NamedTuple):
    """It gives `scale` times the image's `channels`, plus `bias`."""

    image: Image
    channels: str = "rgb"  # or one of r, g, b and a
    uv_set: str = "st"
    scale: tuple[float, ...] = (1, 1, 1, 1)
    bias: tuple[float, ...] = (0, 0, 0, 0)
    wrap: tuple[str, str] = ("repeat", "repeat")  # or clamp, mirror
    uv_scale: tuple[float, ...] = (1, 1)  # UVs, whose V runs up, are scaled, then rotated, then translated
    uv_rotation: float = 0.0  # degrees anticlockwise
    uv_translation: tuple[float, ...] = (0, 0)


class ShadingNetwork(NamedTuple):
    """A USD material as it was authored, with the shaders of every renderer."""

    layer: Any  # an Sdf.Layer, whose one root prim is the material
    images: Mapping[str, Image]  # by the path in that layer of each attribute that names one


@dataclass(frozen=True, eq=False)
class Material:
    name: str
    values: Mapping[str, float | tuple[float, ...]] = field(default_factory=dict)  # by input, as in diffuseColor
    textures: Mapping[str, Texture] = field(default_factory=dict)  # by input; they override `values`
    colour_primvar: str | None = None  # that gives diffuseColor
    network: ShadingNetwork | None = None
    warnings: tuple[str, ...] = ()


def normal_map(image: Image) -> Texture:
    return Texture(image, scale=(2, 2, 2, 1), bias=(-1, -1, -1, 0))


def embedded_image(name: str, contents: bytes) -> Image:
    return Image(name, (("", contents),))


def find_image(model: Path, written: str) -> Image | None:
    """The image that a model's file names. Paths are often of the artist's machine, so it is looked for nearby too."""
    named = PurePosixPath(written.replace("\\", "/"))
    if named.suffix.lower() not in IMAGE_SUFFIXES:  # a published version must not carry off any other kind of file
        return None
    nearby = ("", "textures", "Textures", f"{model.stem}.fbm", "../textures", "../Textures")
    for file in (model.parent / named, *(model.parent / folder / named.name for folder in nearby)):
        if tiles := _tiles(file):
            return Image(named.name, tiles)
    return None


def missing_image_warning(model: Path, written: str) -> str:
    return f"{model}: its texture {written[:200]} is missing, so the caches are without it; copy it beside the file"


def _tiles(file: Path) -> tuple[tuple[str, Path], ...]:
    numbers = [str(number) for number in range(1001, 1101)] if UDIM in file.name else [""]
    files = ((number, file.with_name(file.name.replace(UDIM, number))) for number in numbers)
    return tuple((number, each.resolve()) for number, each in files if os.path.isfile(each))  # noqa: PTH113  # it never raises
