"""USD and USDZ: a stage's visible meshes or curves, in the world, with skins, blend shapes and moving points."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from pxr import Tf, Usd, UsdGeom, UsdUtils

from rigs.errors import InputError, blaming, check_readable
from rigs.formats.usd_skel import Skeletons, matrix, world_of
from rigs.limits import check_limit
from rigs.mesh import SourceMesh, Spline, at_vertices, curves_of, joined, rewound
from rigs.recording import PointCache, Recording, choose_take
from rigs.space import Space, stated_space

_MAPS = ("color3f[]", "color4f[]", "float[]", "double[]", "half[]")


def read_mesh(path: Path) -> SourceMesh:
    with _blaming(path):
        return _Stage(path).mesh


def read_curves(path: Path) -> SourceMesh | None:
    with _blaming(path):
        stage = _Stage(path)
        return stage.mesh if stage.take_curves() else None


def read_animation(path: Path, take: str | None) -> Recording:
    with _blaming(path):
        stage = _Stage(path)
        if not stage.shapes and not stage.skeletons.prims:
            stage.take_curves()
        skeletons = stage.skeletons
        chosen, warnings = choose_take(path, skeletons.takes, take) if take or skeletons.unbound else (None, ())
        if chosen is not None:
            skeletons.bind(chosen)
        return replace(stage.recording(), takes=skeletons.takes, warnings=warnings).guarded(partial(_blaming, path))


def _blaming(path: Path) -> AbstractContextManager[None]:
    return blaming(path, "USD", Tf.ErrorException, RuntimeError)


class _Stage:
    def __init__(self, path: Path) -> None:
        check_readable(path)
        listener = UsdUtils.CoalescingDiagnosticDelegate()  # or USD prints its warnings
        self._path, self._stage = path, Usd.Stage.Open(str(path))
        stage = self._stage
        if problems := stage.GetCompositionErrors():
            raise InputError.at(path, " ".join(str(problems[0]).split())[:300].rstrip("."), "Copy its layers along")
        del listener
        prims = list(stage.Traverse(Usd.TraverseInstanceProxies()))
        check_limit(path, "nodes", len(prims))
        up, metres = UsdGeom.GetStageUpAxis(stage).lower(), UsdGeom.GetStageMetersPerUnit(stage)
        named = stated_space(metres, up)
        self._scale = 1.0 if named else metres
        self._stated = named or Space("m", up)
        self._prims, self.shapes = prims, _shown(prims, UsdGeom.Mesh)
        self.skeletons = Skeletons(path, stage, prims, self._scale)

    def take_curves(self) -> bool:
        """In place of its meshes. Returns whether it has any."""
        self.shapes = _shown(self._prims, UsdGeom.Curves)
        return bool(self.shapes)

    @cached_property
    def mesh(self) -> SourceMesh:
        objects = []
        for prim in self.shapes:
            mesh = (_read if prim.IsA(UsdGeom.Mesh) else _read_curves)(self._path, prim)
            points = self._placed(prim, mesh.points, None)
            objects.append(
                (str(prim.GetPath()), replace(mesh, points=points, skin=self.skeletons.skin(prim, len(points))))
            )
        return replace(joined(self._path, objects), stated=self._stated)

    def recording(self) -> Recording:
        stage = self._stage
        times = [time for attribute in self._moving() for time in _ends(attribute)] + self.skeletons.times()
        if not times:
            raise InputError.at(
                self._path, "it holds no animation", "Export it with its animation, or use it as a mesh"
            )
        first, last = min(times), max(times)
        if stage.HasAuthoredTimeCodeRange() and stage.GetStartTimeCode() < last and first < stage.GetEndTimeCode():
            first, last = stage.GetStartTimeCode(), stage.GetEndTimeCode()
        is_timed = stage.HasAuthoredMetadata("timeCodesPerSecond") or stage.HasAuthoredMetadata("framesPerSecond")
        fps = stage.GetFramesPerSecond() if stage.HasAuthoredMetadata("framesPerSecond") else None
        fps = fps or (rate if 10 <= (rate := stage.GetTimeCodesPerSecond()) <= 240 else 24.0)
        codes = stage.GetTimeCodesPerSecond() / fps  # in a frame
        first, last = first / codes, last / codes
        check_limit(self._path, "frames", last - first + 1)
        clip = self.skeletons.clip(fps, int(last - first + 1e-3) + 1, lambda frame: (first + frame) * codes)
        clip = clip and replace(clip, stated=self._stated, first=first)
        if not self.shapes:
            return Recording(clip=clip)
        at, space = partial(self._points, codes), self._stated
        cache = PointCache(self.mesh.objects, first, last, at, fps if is_timed else None, space.units, space.up, True)
        return Recording(clip, cache, self.mesh if self.mesh.skin else None)

    def _moving(self) -> Iterator[Any]:
        for prim in (*self.shapes, *self.skeletons.prims):
            yield prim.GetAttribute("points")
            while prim:
                yield from (op.GetAttr() for op in UsdGeom.Xformable(prim).GetOrderedXformOps())
                prim = prim.GetParent()

    def _points(self, codes: float, frame: float) -> np.ndarray:
        time, found = round(frame * codes, 6), []
        for prim, count in zip(self.shapes, self.mesh.objects.values(), strict=True):
            if len(points := _array(prim.GetAttribute("points").Get(time), 3)) != count:
                problem = f"{prim.GetPath()} has {len(points)} vertices on frame {frame:g}, but {count} at rest"
                raise InputError.at(self._path, problem, "Export it with one topology on every frame")
            found.append(self._placed(prim, points, time))
        return np.vstack(found)

    def _placed(self, prim: Any, points: np.ndarray, time: float | None) -> np.ndarray:
        """At rest where there is no time."""
        points, owner = self.skeletons.deformed(prim, points, time)
        world = matrix(world_of(owner, time))
        return self._scale * (points @ world[:3, :3].T + world[:3, 3])


def _shown(prims: list[Any], kind: Any) -> list[Any]:
    """Proxies count only where there is nothing else. Curves may be marked as guides, which hair's often are."""
    shapes = [kind(prim) for prim in prims if prim.IsA(kind) and kind(prim).GetPointsAttr().HasAuthoredValue()]
    shapes = [each for each in shapes if kind is UsdGeom.Curves or each.ComputePurpose() != "guide"]
    shapes = [each for each in shapes if each.ComputeVisibility(Usd.TimeCode.EarliestTime()) != "invisible"] or shapes
    return [each.GetPrim() for each in [each for each in shapes if each.ComputePurpose() != "proxy"] or shapes]


def _ends(attribute: Any) -> list[float]:
    times = attribute.GetTimeSamples() if attribute else []
    return [times[0], times[-1]] if times else []


def _array(value: Any, width: int = 0, dtype: type = float) -> np.ndarray:
    values: np.ndarray = np.array([] if value is None else value, dtype)
    return values.reshape(-1, width) if width else values


def _at_rest(attribute: Any) -> Any:
    return attribute.Get(Usd.TimeCode.EarliestTime())


def _read_curves(path: Path, prim: Any) -> SourceMesh:
    """In their own space. NURBS are taken for the B-splines that they usually are."""
    schema, spline = UsdGeom.Curves(prim), Spline("bspline", "pinned")
    if prim.IsA(UsdGeom.BasisCurves):
        kind, basis, wrap = (prim.GetAttribute(name).Get() for name in ("type", "basis", "wrap"))
        spline = Spline(basis if kind == "cubic" else "linear", wrap)
    points, counts = _array(_at_rest(schema.GetPointsAttr()), 3), _at_rest(schema.GetCurveVertexCountsAttr())
    curves = curves_of(path, points, _array(counts, 0, int), spline, _array(_at_rest(schema.GetWidthsAttr())))
    return curves.checked(str(prim.GetPath()))


def _read(path: Path, prim: Any) -> SourceMesh:
    """In its own space."""
    schema = UsdGeom.Mesh(prim)
    points = _array(_at_rest(schema.GetPointsAttr()), 3)
    counts, corners = (
        _array(_at_rest(each), 0, int) for each in (schema.GetFaceVertexCountsAttr(), schema.GetFaceVertexIndicesAttr())
    )
    mesh = SourceMesh(path, points, counts, corners)
    mesh.checked(str(prim.GetPath()))
    uvs: dict[str, np.ndarray] = {}
    maps: dict[str, np.ndarray] = {}
    for primvar in UsdGeom.PrimvarsAPI(prim).GetPrimvarsWithAuthoredValues():
        kind, name = str(primvar.GetTypeName()), primvar.GetPrimvarName()
        is_uv = kind.startswith("texCoord2") or (kind == "float2[]" and name in ("st", "uv", "UVMap"))
        if (
            (is_uv or kind in _MAPS)
            and not name.startswith("skel:")
            and (values := _at_corners(primvar, mesh)) is not None
        ):
            (uvs if is_uv else maps)[name] = values if is_uv else at_vertices(values, corners, len(points))
    subsets = [
        subset for subset in UsdGeom.Subset.GetAllGeomSubsets(schema) if subset.GetElementTypeAttr().Get() == "face"
    ]
    sets = [(prim, np.arange(len(counts)))]
    sets += [
        (each.GetPrim(), np.intersect1d(_array(_at_rest(each.GetIndicesAttr()), 0, int), sets[0][1]))
        for each in subsets
    ]
    order = rewound(counts) if schema.GetOrientationAttr().Get() == "leftHanded" else slice(None)
    chosen = uvs.get("st", next(iter(uvs.values()), None))
    groups = {owner.GetName(): polygons for owner, polygons in sets[1:]}
    mesh = replace(mesh, corners=corners[order], uvs=None if chosen is None else chosen[order])
    return replace(mesh, groups=groups, materials=_materials(sets), maps=maps).checked()


def _materials(sets: list[tuple[Any, np.ndarray]]) -> dict[str, np.ndarray]:
    """The whole mesh comes first, and then its subsets, which override it."""
    names = np.full(len(sets[0][1]), "", object)
    for owner, polygons in sets:
        if (binding := owner.GetRelationship("material:binding")) and (targets := binding.GetTargets()):
            names[polygons] = targets[0].name
    return {name: np.flatnonzero(names == name) for name in dict.fromkeys(names) if name}


def _at_corners(primvar: Any, mesh: SourceMesh) -> np.ndarray | None:
    values = _array(primvar.ComputeFlattened(Usd.TimeCode.EarliestTime()))
    index = {
        "faceVarying": np.arange(len(mesh.corners)),
        "uniform": np.repeat(np.arange(len(mesh.counts)), mesh.counts),
        "vertex": mesh.corners,
        "varying": mesh.corners,
    }.get(primvar.GetInterpolation(), np.zeros(len(mesh.corners), int))
    return values.reshape(len(values), -1)[index] if len(values) > index.max(initial=0) else None
