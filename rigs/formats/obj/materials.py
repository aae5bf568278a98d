"""MTL, the library of an OBJ's materials: read and written."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from rigs.formats.contents.material import Image, Material, Texture, find_image, missing_image_warning, normal_map
from rigs.formats.files.text import read_text

_VALUES = {"Kd": "diffuseColor", "Ke": "emissiveColor", "d": "opacity", "Pr": "roughness", "Pm": "metallic"}
_MAPS = {f"map_{keyword}": name for keyword, name in _VALUES.items()} | {"map_Bump": "normal"}
_INPUTS = {keyword.lower(): name for keyword, name in (_VALUES | _MAPS).items()} | {"norm": "normal", "bump": "normal"}
_OPTION = re.compile(r"-(\w+)((?:\s+(?:[-+]?[\d.]+(?:e[-+]?\d+)?|on|off)(?=\s))+|\s+\w+(?=\s))\s+")


def read_materials(libraries: Sequence[Path]) -> dict[str, Material]:
    materials = {}
    for path in libraries:
        for block in re.split(r"^[ \t]*newmtl[ \t]+", read_text(path), flags=re.M)[1:]:
            name, *lines = (line.strip() for line in block.split("\n"))
            statements = (words for line in lines if len(words := line.split(None, 1)) == 2)
            materials[name] = _material(path, name, {keyword.lower(): text for keyword, text in statements})
    return materials


def _material(path: Path, name: str, statements: dict[str, str]) -> Material:
    values: dict[str, Any] = {}
    textures, warnings = {}, []
    for keyword, text in statements.items():
        with suppress(ValueError, IndexError):  # such as a spectral colour
            if keyword == "ns":  # a Phong exponent, mapped as Blender maps it
                values.setdefault("roughness", 1 - math.sqrt(min(max(float(text), 0), 1000) / 1000))
            elif keyword in ("kd", "ke"):
                values[_INPUTS[keyword]] = tuple(float((text.split() * 3)[axis]) for axis in range(3))
            elif keyword in ("d", "pr", "pm"):
                values[_INPUTS[keyword]] = float(text)
            elif keyword in _INPUTS:
                options, file = _options(text)
                if image := find_image(path, file):
                    textures[_INPUTS[keyword]] = _texture(image, _INPUTS[keyword], options)
                else:
                    warnings.append(missing_image_warning(path, file))
    if (opacity := textures.get("opacity")) and opacity.image == textures.get("diffuseColor", [None])[0]:
        textures["opacity"] = opacity._replace(channels="a")
    return Material(name, values, textures, warnings=tuple(warnings))


def _options(text: str) -> tuple[dict[str, list[str]], str]:
    """A map's options, and the file's name after them."""
    options = {}
    while match := _OPTION.match(text):
        options[match[1]], text = match[2].split(), text[match.end() :]
    return options, text.strip('"')


def _texture(image: Image, name: str, options: dict[str, list[str]]) -> Texture:
    texture = normal_map(image) if name == "normal" else Texture(image, "rgb" if name.endswith("Color") else "r")
    scale, move = (tuple(map(float, [*options.get(key, ()), rest, rest][:2])) for key, rest in (("s", "1"), ("o", "0")))
    return texture._replace(uv_scale=scale, uv_translation=move)


def materials_text(names: Mapping[Material, str], file_of: Callable[[Image], str]) -> str:
    return "".join(f"{line}\n" for material, name in names.items() for line in _lines(material, name, file_of))


def _lines(material: Material, name: str, file_of: Callable[[Image], str]) -> Iterator[str]:
    yield f"newmtl {name}"
    # MTL reads a whole image, so it cannot take one's green or blue, nor a value that only scales that.
    textures = {name: each for name, each in material.textures.items() if each.channels not in ("g", "b")}
    values = {name: each for name, each in material.values.items() if name in textures or name not in material.textures}
    for keyword, own in _VALUES.items():
        if (value := values.get(own)) is not None:
            yield " ".join([keyword, *(f"{each:g}" for each in (value if isinstance(value, tuple) else [value]))])
    if isinstance(roughness := values.get("roughness"), float):
        yield f"Ns {1000 * (1 - roughness) ** 2:g}"
    for keyword, own in _MAPS.items():
        if texture := textures.get(own):
            is_moved = (*texture.uv_scale, *texture.uv_translation) != (1, 1, 0, 0)
            options = "-s {:g} {:g} 1 -o {:g} {:g} 0 ".format(*texture.uv_scale, *texture.uv_translation) * is_moved
            yield f"{keyword} {options}{file_of(texture.image)}"
