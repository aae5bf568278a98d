"""The materials of a USD stage: each one's whole shading network, and what its UsdPreviewSurface says."""

from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any

from pxr import Ar, Gf, Sdf, Usd, UsdShade

from rigs.formats.contents.material import (
    COLOUR_INPUTS,
    IMAGE_SUFFIXES,
    Image,
    Material,
    ShadingNetwork,
    Texture,
    embedded_image,
    find_image,
    missing_image_warning,
)
from rigs.formats.usd.values import at_rest, lineage, time_code

NETWORK_ROOT = Sdf.Path("/Material")
_METADATA = ("colorSpace", "connectability", "renderType", "sdrMetadata", "apiSchemas")
_VALID_TYPES = {  # for the inputs of UsdPreviewSurface's shaders, in place of the types that older exporters wrote
    **{(f"inputs:{name}", "float3"): Sdf.ValueTypeNames.Color3f for name in COLOUR_INPUTS},
    **{(f"inputs:{name}", "string"): Sdf.ValueTypeNames.Token for name in ("wrapS", "wrapT", "sourceColorSpace")},
    **{("inputs:normal", kind): Sdf.ValueTypeNames.Normal3f for kind in ("float3", "color3f", "vector3f")},
    ("inputs:varname", "token"): Sdf.ValueTypeNames.String,
    ("inputs:st", "texCoord2f"): Sdf.ValueTypeNames.Float2,
}


class MaterialReader:
    def __init__(self, path: Path) -> None:
        self._path, self._material, self._image = path, cache(self._read), cache(self._read_image)

    def bound_to(self, prim: Any) -> Material | None:
        """Older files bind materials without applying MaterialBindingAPI, which USD no longer honours."""
        binding, stage = UsdShade.MaterialBindingAPI(prim), prim.GetStage()
        bound = [binding.ComputeBoundMaterial(purpose)[0].GetPrim() for purpose in ("full", "preview")]
        direct = (each.GetRelationship("material:binding") for each in lineage(prim))
        older = [stage.GetPrimAtPath(target) for each in direct if each for target in each.GetTargets()]
        candidates = [*bound, *older] if prim.HasAPI(UsdShade.MaterialBindingAPI) else [*older[:1], *bound]
        return next((self._material(each) for each in candidates if each and each.IsA(UsdShade.Material)), None)

    def _read(self, prim: Any) -> Material:
        network, warnings = self._network(prim)
        values: dict[str, Any] = {}
        textures, colours = {}, None
        surface = UsdShade.Material(prim).ComputeSurfaceSource()[0]
        for each in surface.GetInputs() if surface and surface.GetShaderId() == "UsdPreviewSurface" else ():
            name, (value, shader) = each.GetBaseName(), _source_of(each)
            if shader and shader.GetShaderId() == "UsdUVTexture" and (texture := self._texture(shader, value)):
                textures[name] = texture
            elif shader and name == "diffuseColor":
                colours = _source_of(shader.GetInput("varname"))[0]
            elif isinstance(value, float | Gf.Vec3f):
                values[name] = value if isinstance(value, float) else tuple(value)
        return Material(prim.GetName(), values, textures, colours, network, warnings)

    def _texture(self, shader: Any, channels: str) -> Texture | None:
        files = shader.GetInput("file").GetValueProducingAttributes() if shader.GetInput("file") else ()
        if not (files and (image := self._image_named_by(files[0]))):
            return None
        wrap = _given(shader, wrapS="wrapS", wrapT="wrapT")
        texture = Texture(image, channels, **_given(shader, scale="scale", bias="bias"))
        modes = (wrap.get(side, "repeat").replace("useMetadata", "repeat") for side in ("wrapS", "wrapT"))
        texture, uvs = texture._replace(wrap=(next(modes), next(modes))), _source_of(shader.GetInput("st"))[1]
        if uvs and uvs.GetShaderId() == "UsdTransform2d":
            moves = _given(uvs, uv_scale="scale", uv_rotation="rotation", uv_translation="translation")
            texture, uvs = texture._replace(**moves), _source_of(uvs.GetInput("in"))[1]
        return texture._replace(**_given(uvs, uv_set="varname")) if uvs else texture

    def _network(self, material: Any) -> tuple[ShadingNetwork, tuple[str, ...]]:
        """A composed copy. Shaders that it uses from outside itself are brought inside."""
        layer, images, warnings = Sdf.Layer.CreateAnonymous(), {}, []
        places, roots = {material.GetPath(): NETWORK_ROOT}, [material]

        def moved(target: Any) -> Any:
            if not (root := next((each for each in places if target.HasPrefix(each)), None)):
                roots.append(material.GetStage().GetPrimAtPath(root := target.GetPrimPath()))
                places[root] = NETWORK_ROOT.AppendChild(f"{root.name}_{len(places)}")
            return target.ReplacePrefix(root, places[root])

        for root in filter(None, roots):
            for prim in Usd.PrimRange(root, Usd.TraverseInstanceProxies()):
                spec = Sdf.CreatePrimInLayer(layer, moved(prim.GetPath()))
                spec.specifier, spec.typeName = Sdf.SpecifierDef, prim.GetTypeName()
                _copy_metadata(prim, spec)
                for attribute in prim.GetAuthoredAttributes():
                    copy = _copied(attribute, spec)
                    for target in attribute.GetConnections():
                        copy.connectionPathList.explicitItems.append(moved(target))
                    if isinstance(asset := at_rest(attribute), Sdf.AssetPath) and asset.path:
                        copy.default = Sdf.AssetPath(asset.resolvedPath or asset.path)
                        if image := self._image_named_by(attribute):
                            images[str(copy.path)] = image
                        elif PurePosixPath(asset.path).suffix.lower() in IMAGE_SUFFIXES:
                            copy.ClearDefaultValue()
                            warnings.append(missing_image_warning(self._path, asset.path))
        return ShadingNetwork(layer, images), tuple(warnings)

    def _image_named_by(self, attribute: Any) -> Image | None:
        if not isinstance(asset := at_rest(attribute), Sdf.AssetPath):
            return None
        layer = next(each.layer for each in attribute.GetPropertyStack(time_code(None)))
        return self._image(Path(layer.realPath.partition("[")[0] or self._path), asset.resolvedPath or asset.path)

    @staticmethod
    def _read_image(layer: Path, named: str) -> Image | None:
        if not Ar.IsPackageRelativePath(named):
            return find_image(layer, named)
        name = PurePosixPath(Ar.SplitPackageRelativePathInner(named)[1])
        packed = name.suffix.lower() in IMAGE_SUFFIXES and Ar.GetResolver().OpenAsset(Ar.ResolvedPath(named))
        return embedded_image(name.name, bytes(packed.GetBuffer())) if packed else None


def _source_of(given: Any) -> tuple[Any, Any]:
    """An input's value and None, or else the name of the output that gives it and that output's shader."""
    if not (sources := given.GetValueProducingAttributes() if given else ()):
        return None, None
    if UsdShade.Output.IsOutput(sources[0]):
        return sources[0].GetBaseName(), UsdShade.Shader(sources[0].GetPrim())
    return at_rest(sources[0]), None


def _given(shader: Any, **inputs: str) -> dict[str, Any]:
    """The values of those of a shader's inputs that have one, under new names."""
    sources = {key: _source_of(shader.GetInput(name)) for key, name in inputs.items()}
    values = {key: value for key, (value, other) in sources.items() if value is not None and not other}
    return {key: value if isinstance(value, str | float) else tuple(value) for key, value in values.items()}


def _copied(attribute: Any, owner: Any) -> Any:
    kind, variability = attribute.GetTypeName(), attribute.GetVariability()
    if str(UsdShade.Shader(attribute.GetPrim()).GetShaderId()).startswith("Usd"):
        kind = _VALID_TYPES.get((attribute.GetName(), str(kind)), kind)
    copy = Sdf.AttributeSpec(owner, attribute.GetName(), kind, variability, attribute.IsCustom())
    _copy_metadata(attribute, copy)
    if (value := at_rest(attribute)) is not None:
        copy.default = value
    return copy


def _copy_metadata(source: Any, spec: Any) -> None:
    for key in filter(source.HasAuthoredMetadata, _METADATA):
        spec.SetInfo(key, source.GetMetadata(key))
