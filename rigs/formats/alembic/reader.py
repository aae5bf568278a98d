"""Alembic: the visible meshes or curves of an archive, in the world."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rigs.errors import InputError, as_input_error, open_input
from rigs.formats.alembic import BASES, UNITS_NOTE, import_alembic
from rigs.formats.alembic.look import AlembicLooks
from rigs.formats.alembic.values import array, at_corners, integers
from rigs.formats.contents.camera import CameraTrack, CameraView, choose_camera
from rigs.formats.contents.instancing import MeshSize, check_sizes
from rigs.formats.contents.joining import animated_visibility_warning, join_meshes
from rigs.formats.contents.look import Look
from rigs.formats.contents.mesh import SourceMesh, Spline, curves_of, rewound
from rigs.formats.contents.recording import PointCache, Recording
from rigs.formats.contents.space import UNITS, Space
from rigs.formats.contents.timing import interpolated, rate_of, standard_rate, whole_frames
from rigs.limits import check_limit
from solver.geometry.measures import mean_by
from solver.geometry.rotations import blend_transforms, transformed


class _Object(NamedTuple):
    node: Any
    schema: Any
    transforms: tuple[Any, ...]  # the schemas above it, the outermost first
    is_hidden_at_times: bool


def read_mesh(path: Path) -> SourceMesh:
    """The archive's meshes on their first frame."""
    with _as_input_error(path):
        return replace(_Archive(path).mesh(), look=cache(partial(_read_look, path, of_curves=False)))


def read_curves(path: Path) -> SourceMesh | None:
    """The archive's curves on their first frame, or None if it has none."""
    with _as_input_error(path):
        archive = _Archive(path)
        look = cache(partial(_read_look, path, of_curves=True))
        return replace(archive.mesh(), look=look) if archive.switch_to_curves() else None


def _read_look(path: Path, *, of_curves: bool) -> Look:
    """The archive is opened again, so that no mesh holds it open."""
    with _as_input_error(path):
        archive = _Archive(path)
        if of_curves:
            archive.switch_to_curves()
        return archive.mesh().read_look()


def read_animation(path: Path, take: str | None) -> Recording:
    with _as_input_error(path):
        if not (archive := _Archive(path)).objects:
            archive.switch_to_curves()
        return Recording(points=archive.cache()).guarded(partial(_as_input_error, path))


def read_camera(path: Path, name: str | None, fps: float) -> CameraTrack:
    with _as_input_error(path):
        return _Archive(path).camera(name, fps)


def _as_input_error(path: Path) -> AbstractContextManager[None]:
    return as_input_error(path, "Alembic", RuntimeError)


class _Archive:
    def __init__(self, path: Path) -> None:
        with open_input(path) as file:
            if not (start := file.read(8)).startswith(b"Ogawa"):
                problem = "it is in the old HDF5 format" if b"HDF" in start else "it does not start as Alembic does"
                raise InputError.at(path, problem, "Export it again, as Ogawa")
        self._path, self._alembic = path, import_alembic(path)[0]
        self._archive = self._alembic.Abc.IArchive(str(path))
        self._info = self._alembic.Abc.GetArchiveInfo(self._archive)
        units = self._info.get("userDescription", "").removeprefix(UNITS_NOTE)
        self._stated = Space(units) if units in UNITS else None
        self._looks = AlembicLooks(self._alembic.AbcGeom)
        self._kinds: tuple[Any, ...] = self._alembic.AbcGeom.IPolyMesh, self._alembic.AbcGeom.ISubD
        self._find_objects()

    def switch_to_curves(self) -> bool:
        """Read the archive's curves in place of its meshes, and return whether it has any."""
        self._kinds = (self._alembic.AbcGeom.ICurves,)
        self._find_objects()
        return bool(self.objects)

    def mesh(self) -> SourceMesh:
        check_sizes(self._path, map(self._size, self.objects))
        objects = [(each.node.getFullName(), self._read(each)) for each in self.objects]
        hidden = [each.node.getFullName() for each in self.objects if each.is_hidden_at_times]
        warnings = (animated_visibility_warning(self._path, hidden),) if hidden else ()
        return replace(join_meshes(self._path, objects), stated=self._stated, warnings=warnings)

    def cache(self) -> PointCache:
        objects = self.mesh().objects
        moving = [self._times(schema) for each in self.objects for schema in (each.schema, *each.transforms)]
        if not (moving := [times for times in moving if len(times) > 1]):
            raise InputError.at(self._path, "it holds no animation", "Export a range of frames, or use it as a mesh")
        stated_fps = self._stated_fps()
        fps = stated_fps or rate_of(max(moving, key=len)) or 24.0
        first, last = whole_frames(fps * min(each[0] for each in moving), fps * max(each[-1] for each in moving))
        check_limit(self._path, "frames", last - first + 1)
        samplers = list(map(self._point_sampler, self.objects, objects.values()))

        def at(frame: float) -> np.ndarray:
            return np.vstack([mover(frame / fps) for mover in samplers])

        units, up = (self._stated.units, self._stated.up) if self._stated else (None, None)
        points = PointCache(objects, first, last, at, fps, units, up, numbered=True, usual_up="y")
        return replace(points, may_be_subframes=not stated_fps)

    def camera(self, name: str | None, fps: float) -> CameraTrack:
        """Alembic's cameras are all perspective. Apertures are in cm, and focal lengths in mm."""
        self._kinds = (self._alembic.AbcGeom.ICamera,)
        self._find_objects()
        own = self.objects[choose_camera(self._path, [each.node.getFullName() for each in self.objects], name)]

        def film(index: int) -> np.ndarray:
            lens = own.schema.getValue(index)
            sizes = lens.getHorizontalAperture() * lens.getLensSqueezeRatio(), lens.getVerticalAperture()
            offsets = lens.getHorizontalFilmOffset(), lens.getVerticalFilmOffset()
            with np.errstate(all="ignore"):
                return 10 * np.array([sizes, offsets]) / lens.getFocalLength()

        film_at, to_world = interpolated(self._times(own.schema), film), self._placer(own)

        def at(frame: float) -> CameraView:
            with _as_input_error(self._path):
                ends, (window, offset) = to_world(np.eye(4, 3), frame / fps), film_at(frame / fps)
            return CameraView(np.vstack([ends[:3] - ends[3], ends[3]]).T, window, offset, False)

        times = [times for schema in (own.schema, *own.transforms) if len(times := self._times(schema)) > 1]
        first, last = min((each[0] for each in times), default=0), max((each[-1] for each in times), default=0)
        return CameraTrack(at, fps * first, fps * last, self._stated)

    def _stated_fps(self) -> float | None:
        """From the archive's metadata, or else from cyclic time sampling, whose cycle is one frame."""
        samplings = map(self._archive.getTimeSampling, range(self._archive.getNumTimeSamplings()))
        kinds = (sampling.getTimeSamplingType() for sampling in samplings)
        cycles = (kind.getTimePerCycle() for kind in kinds if kind.isCyclic())
        return self._info.get("dccFPS") or next((standard_rate(each, 1e-6) for each in cycles if each >= 1e-4), None)

    def _shapes(self, parent: Any, transforms: tuple[Any, ...], depth: int, hides: bool) -> Iterator[_Object]:
        """The shapes under `parent` that are visible at some time. `hides`: it is hidden at other times."""
        check_limit(self._path, "levels of nesting", depth)
        geometry = self._alembic.AbcGeom
        for child in parent.children:
            check_limit(self._path, "nodes", next(self._visits))
            if all(hidden := self._hidden(child)):
                continue
            below, at_times = transforms, hides or any(hidden)
            if geometry.IXform.matches(child.getMetaData()):
                schema = geometry.IXform(parent, child.getName()).getSchema()
                below = (*(transforms if schema.getInheritsXforms() else ()), schema)
            for kind in self._kinds:
                if kind.matches(child.getMetaData()):
                    node = kind(parent, child.getName())
                    yield _Object(node, node.getSchema(), transforms, at_times)
            yield from self._shapes(child, below, depth + 1, at_times)

    def _find_objects(self) -> None:
        self._visits = itertools.count(1)  # instances can make a small file's tree as large as any
        self.objects = list(self._shapes(self._archive.getTop(), (), 0, False))

    def _hidden(self, node: Any) -> list[bool]:
        """Whether the node itself is hidden, at each sample of its visibility."""
        geometry = self._alembic.AbcGeom
        samples = own.getNumSamples() if (own := geometry.GetVisibilityProperty(node)).valid() else 1
        check_limit(self._path, "frames", samples)
        hidden = geometry.ObjectVisibility.kVisibilityHidden
        return [geometry.GetVisibility(node, at) == hidden for at in range(max(samples, 1))]

    def _size(self, each: _Object) -> MeshSize:
        """Instances of one size are counted as copies of one mesh."""
        sample, is_curves = each.schema.getValue(), isinstance(each.node, self._alembic.AbcGeom.ICurves)
        vertices = len(sample.getPositions())
        corners = vertices if is_curves else len(sample.getFaceIndices())
        origin = (vertices, corners) if each.node.isInstanceDescendant() else each.node.getFullName()
        return MeshSize(origin, vertices, corners)

    def _times(self, schema: Any) -> np.ndarray:
        check_limit(self._path, "frames", count := schema.getNumSamples())
        sampling = schema.getTimeSampling()
        return np.array([sampling.getSampleTime(index) for index in range(max(count, 1))])

    def _point_sampler(self, each: _Object, vertices: int) -> Callable[[float], np.ndarray]:
        """A function from a time in seconds to the object's points in the world."""

        def sample(index: int) -> np.ndarray:
            if len(points := array(each.schema.getPositionsProperty().getValue(index), 3)) != vertices:
                problem = f"{each.node.getFullName()} has {len(points)} vertices in sample {index + 1}, not {vertices}"
                raise InputError.at(self._path, problem, "Export it with one topology on every frame")
            return points

        local, to_world = interpolated(self._times(each.schema), sample), self._placer(each)
        return lambda seconds: to_world(local(seconds), seconds)

    def _placer(self, each: _Object) -> Callable[[np.ndarray, float], np.ndarray]:
        """A function from points in the object's own space, and a time in seconds, to the world."""
        above = [
            interpolated(self._times(schema), partial(self._matrix, schema), blend_transforms)
            for schema in each.transforms
        ]

        def at(points: np.ndarray, seconds: float) -> np.ndarray:
            for transform in reversed(above):
                points = transformed(points, transform(seconds)[:3])
            return points

        return at

    def _matrix(self, schema: Any, index: int) -> np.ndarray:
        value = schema.getValue(index).getMatrix()
        return np.array([[value[row][column] for row in range(4)] for column in range(4)])

    def _read_curves(self, each: _Object) -> SourceMesh:
        sample, widths = each.schema.getValue(), each.schema.getWidthsParam()
        basis = next((name for name, own in BASES.items() if own == str(sample.getBasis())), "bspline")
        scale = np.cbrt(abs(np.prod([np.linalg.det(self._matrix(schema, 0)) for schema in each.transforms])))
        points = self._point_sampler(each, len(sample.getPositions()))(-np.inf)
        spline = Spline("linear" if str(sample.getType()) == "kLinear" else basis)
        scaled = scale * array(widths.getExpandedValue().getVals(), 1).ravel() if widths.valid() else None
        curves = curves_of(self._path, points, integers(sample.getCurvesNumVertices()), spline, scaled)
        return replace(curves, look=partial(self._looks.of, each.node, curves)).checked(each.node.getFullName())

    def _read(self, each: _Object) -> SourceMesh:
        sample, schema, geometry = each.schema.getValue(), each.schema, self._alembic.AbcGeom
        if isinstance(each.node, geometry.ICurves):
            return self._read_curves(each)
        counts, corners = integers(sample.getFaceCounts()), integers(sample.getFaceIndices())
        mesh = SourceMesh(self._path, self._point_sampler(each, len(sample.getPositions()))(-np.inf), counts, corners)
        mesh.checked(each.node.getFullName())
        uvs = at_corners(schema.getUVsParam(), 2, mesh) if schema.getUVsParam().valid() else None
        sets = {name: schema.getFaceSet(name).getSchema().getValue() for name in schema.getFaceSetNames()}
        sets = {name: np.intersect1d(integers(own.getFaces()), np.arange(len(counts))) for name, own in sets.items()}
        order, maps = rewound(counts), self._maps(schema, mesh)
        look = partial(self._looks.of, each.node, replace(mesh, materials=sets), order)
        mesh = replace(mesh, corners=corners[order], uvs=uvs[1][order] if uvs else None, look=look)
        holes = schema.getHolesProperty() if isinstance(each.node, geometry.ISubD) else None
        numbers = integers(holes.getValue(0) if holes and holes.valid() else None)
        return replace(mesh, groups=sets, materials=sets, maps=maps).without_holes(numbers).checked()

    def _maps(self, schema: Any, mesh: SourceMesh) -> dict[str, np.ndarray]:
        geometry, maps, extras = self._alembic.AbcGeom, {}, schema.getArbGeomParams()
        kinds = (geometry.IC3fGeomParam, 3), (geometry.IC4fGeomParam, 4), (geometry.IFloatGeomParam, 1)
        for header, (kind, width) in itertools.product(extras.propertyheaders if extras.valid() else (), kinds):
            name = header.getName()
            if kind.matches(header) and (found := at_corners(kind(extras, name), width, mesh)):
                maps[name] = mean_by(mesh.corners, found[1], len(mesh.points))
        return maps
