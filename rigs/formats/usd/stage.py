"""Open a USD stage, unless it is too large or lacks a layer that could change its geometry or animation."""

import re
from pathlib import Path, PurePosixPath
from typing import Any

from pxr import Ar, Pcp, Sdf, Usd, UsdGeom, UsdShade, UsdUtils

from rigs.errors import InputError, check_readable, listing
from rigs.formats.contents.space import Space, stated_space
from rigs.limits import check_limit

_LOOKS = re.compile(r"looks?(dev)?|lookfile|materials?|mats?|mtlx?|mtls|shading|shaders?|surfacing|textures?")
_NOT_LOOKS = re.compile(r"anim\w*|geo|geom\w*|models?|mesh\w*|rig|skel\w*|caches?|clips?|layout|motion|mocap")
_UNOPENED = Pcp.ErrorInvalidAssetPath, Pcp.ErrorInvalidSublayerPath
_REMEDY = "Copy its layers along"


def open_stage(path: Path) -> tuple[Any, tuple[str, ...]]:
    """The stage, and a warning if it is read without some missing material layers."""
    check_readable(path)
    _listener = UsdUtils.CoalescingDiagnosticDelegate()  # or USD prints its warnings
    if not (layer := Sdf.Layer.FindOrOpen(str(path))):
        raise ValueError("it cannot be opened")
    counter = _PrimCounter(path, layer)  # it holds the layers open, so that they are read once
    counter.count(Sdf.Path.absoluteRootPath)
    stage, skipped = Usd.Stage.Open(layer), []
    for error in stage.GetCompositionErrors():
        named = re.search("@([^@]*)@", str(error)) if isinstance(error, _UNOPENED) else None
        prim, asset = stage.GetPrimAtPath(error.rootSite.path), PurePosixPath(named[1]) if named else None
        if not (_holds_only_looks(prim) or (asset and _is_a_look_layer(asset, prim))):
            raise InputError.at(path, " ".join(str(error).split())[:300].rstrip("."), _REMEDY)
        skipped.append(asset.name if asset else str(error.rootSite.path))
    names = listing(dict.fromkeys(skipped), 4)
    warning = f"{path}: read without {names}, which USD cannot open; they seem to hold only materials"
    return stage, (warning,) if skipped else ()


def space_of(stage: Any) -> tuple[Space, float]:
    """Its space, and the factor that takes its numbers there. A unit that has no name is read as metres."""
    up, metres = UsdGeom.GetStageUpAxis(stage).lower(), UsdGeom.GetStageMetersPerUnit(stage)
    return (named, 1.0) if (named := stated_space(metres, up)) else (Space("m", up), metres)


def frame_rate(stage: Any) -> float:
    fps = stage.GetFramesPerSecond() if stage.HasAuthoredMetadata("framesPerSecond") else None
    return float(fps or (rate if 10 <= (rate := stage.GetTimeCodesPerSecond()) <= 240 else 24))


def check_value_clips(path: Path, prims: list[Any]) -> None:
    """USD would play on without a clip that is missing."""
    for clips in (Usd.ClipsAPI(prim) for prim in prims if prim.HasAuthoredMetadata("clips")):
        for asset in (each for name in clips.GetClips() for each in clips.ComputeClipAssetPaths(name)):
            if not asset.resolvedPath:
                raise InputError.at(path, f"the value clip {asset.path} of {clips.GetPath()} is missing", _REMEDY)


def _holds_only_looks(prim: Any) -> bool:
    """A material, something within one, or a scope that is named for materials and has nothing to draw."""
    if not prim or prim.IsPseudoRoot() or any(each.IsA(UsdGeom.Xformable) for each in _subtree(prim)):
        return False
    if prim.IsA(UsdShade.NodeGraph) or prim.IsA(UsdShade.Shader) or _LOOKS.fullmatch(prim.GetName().lower().strip("_")):
        return True
    return _holds_only_looks(prim.GetParent())


def _is_a_look_layer(asset: PurePosixPath, prim: Any) -> bool:
    """Whether a missing layer has only materials: by its format, or by its name if the prim is not left empty."""
    if asset.suffix.lower() in (".mtlx", ".mdl"):
        return True
    if not (prim and (prim.IsPseudoRoot() or prim.IsA(UsdGeom.Scope) or any(map(UsdGeom.Gprim, _subtree(prim))))):
        return False
    name = asset.stem if asset.is_absolute() else f"{asset.parent.name}/{asset.stem}"
    words = [word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]
    return any(map(_LOOKS.fullmatch, words)) and not any(map(_NOT_LOOKS.fullmatch, words))


def _subtree(prim: Any) -> Any:
    return Usd.PrimRange(prim, Usd.TraverseInstanceProxies(Usd.PrimAllPrimsPredicate))


class _PrimCounter:
    """Counts prims before the stage composes them all: a few references, nested, can stand for billions."""

    def __init__(self, path: Path, layer: Any) -> None:
        context = Ar.GetResolver().CreateDefaultContextForAsset(layer.identifier)
        self._path, self._cache = path, Pcp.Cache(Pcp.LayerStackIdentifier(layer, None, context), "usd")
        self._sizes: dict[tuple[Any, ...], int] = {}  # of subtrees, by the specs that their root is composed of
        self._total = 0

    def count(self, prim: Any) -> None:
        check_limit(self._path, "levels of nesting", prim.pathElementCount)
        if (index := self._cache.ComputePrimIndex(prim)[0]).hasAnyPayloads:
            self._cache.RequestPayloads([prim], [])
            index = self._cache.ComputePrimIndex(prim)[0]
        specs, before = tuple(index.primStack), self._total
        self._total += self._sizes.get(specs, 1)
        check_limit(self._path, "nodes", self._total)
        if specs not in self._sizes and next((spec.active for spec in specs if spec.HasActive()), True):
            for name in index.ComputePrimChildNames()[0]:
                self.count(prim.AppendChild(name))
            self._sizes[specs] = self._total - before
