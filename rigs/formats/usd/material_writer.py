"""Write materials to a USD stage: a USD source's as they were authored, and any other as a UsdPreviewSurface."""

from collections.abc import Callable
from typing import Any

from pxr import Sdf, Usd, UsdShade

from rigs.formats.contents.material import COLOUR_INPUTS, Image, Material, Texture
from rigs.formats.usd.authoring import valid_name

_Types = Sdf.ValueTypeNames


def define_material(stage: Usd.Stage, path: Sdf.Path, material: Material, file_of: Callable[[Image], str]) -> Any:
    if not (network := material.network):
        _preview_surface(defined := UsdShade.Material.Define(stage, path), material, file_of)
        return defined
    layer, root = stage.GetRootLayer(), network.layer.rootPrims[0].path
    Sdf.CopySpec(network.layer, root, layer, path)
    for attribute, image in network.images.items():
        layer.GetAttributeAtPath(Sdf.Path(attribute).ReplacePrefix(root, path)).default = Sdf.AssetPath(file_of(image))
    return UsdShade.Material.Get(stage, path)


def _preview_surface(parent: Any, material: Material, file_of: Callable[[Image], str]) -> None:
    surface = _shader(parent, "surface", "UsdPreviewSurface")
    parent.CreateSurfaceOutput().ConnectToSource(surface.CreateOutput("surface", _Types.Token))
    for name, value in material.values.items():
        surface.CreateInput(name, _input_type(name)).Set(value)
    if material.colour_primvar:
        reader = _primvar_reader(parent, material.colour_primvar, _Types.Float3)
        surface.CreateInput("diffuseColor", _Types.Color3f).ConnectToSource(reader)
    shaders: dict[Texture, Any] = {}  # one may give several inputs a channel each
    for name, texture in material.textures.items():
        if not (shader := shaders.get(whole := texture._replace(channels=""))):
            shader = shaders[whole] = _texture(parent, name, texture, file_of(texture.image))
        output = shader.CreateOutput(texture.channels, _Types.Float3 if texture.channels == "rgb" else _Types.Float)
        surface.CreateInput(name, _input_type(name)).ConnectToSource(output)


def _texture(parent: Any, name: str, texture: Texture, file: str) -> Any:
    uvs = _primvar_reader(parent, texture.uv_set, _Types.Float2)
    if (*texture.uv_scale, texture.uv_rotation, *texture.uv_translation) != (1, 1, 0, 0, 0):
        transform = _shader(parent, f"{name}_transform", "UsdTransform2d")
        transform.CreateInput("in", _Types.Float2).ConnectToSource(uvs)
        transform.CreateInput("scale", _Types.Float2).Set(texture.uv_scale)
        transform.CreateInput("rotation", _Types.Float).Set(texture.uv_rotation)
        transform.CreateInput("translation", _Types.Float2).Set(texture.uv_translation)
        uvs = transform.CreateOutput("result", _Types.Float2)
    shader = _shader(parent, f"{name}_texture", "UsdUVTexture")
    shader.CreateInput("st", _Types.Float2).ConnectToSource(uvs)
    shader.CreateInput("file", _Types.Asset).Set(file)
    shader.CreateInput("sourceColorSpace", _Types.Token).Set("sRGB" if name in COLOUR_INPUTS else "raw")
    for side, mode in zip(("wrapS", "wrapT"), texture.wrap, strict=True):
        shader.CreateInput(side, _Types.Token).Set(mode)
    if (*texture.scale, *texture.bias) != (1, 1, 1, 1, 0, 0, 0, 0):
        shader.CreateInput("scale", _Types.Float4).Set(texture.scale)
        shader.CreateInput("bias", _Types.Float4).Set(texture.bias)
    return shader


def _primvar_reader(parent: Any, primvar: str, kind: Any) -> Any:
    reader = _shader(parent, f"{primvar}_reader", f"UsdPrimvarReader_{kind}")
    reader.CreateInput("varname", _Types.String).Set(primvar)
    return reader.CreateOutput("result", kind)


def _shader(parent: Any, name: str, identifier: str) -> Any:
    shader = UsdShade.Shader.Define(parent.GetPrim().GetStage(), parent.GetPath().AppendChild(valid_name(name)))
    shader.CreateIdAttr(identifier)
    return shader


def _input_type(name: str) -> Any:
    return _Types.Color3f if name in COLOUR_INPUTS else _Types.Normal3f if name == "normal" else _Types.Float
