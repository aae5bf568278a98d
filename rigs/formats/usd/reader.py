"""USD and USDZ: a stage's visible meshes or curves, in the world, with skins, blend shapes and moving points."""

from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path

import numpy as np
from pxr import Tf, UsdGeom, UsdUtils

from rigs.errors import InputError, as_input_error
from rigs.formats.contents.instancing import MeshSize, check_sizes, instance_mesh, instance_points
from rigs.formats.contents.joining import animated_visibility_warning, join_meshes, unique_names
from rigs.formats.contents.look import Look
from rigs.formats.contents.mesh import SourceMesh
from rigs.formats.contents.recording import PointCache, Recording, choose_take
from rigs.formats.contents.timing import FrameRange, whole_frames
from rigs.formats.usd.camera import read_camera  # noqa: F401
from rigs.formats.usd.geometry import read_geometry
from rigs.formats.usd.look import UsdLooks
from rigs.formats.usd.shapes import ScenePrim, drawn, walk
from rigs.formats.usd.skel import Skeletons
from rigs.formats.usd.stage import check_value_clips, frame_rate, open_stage, space_of
from rigs.formats.usd.values import array, at_rest, key_range, time_code
from rigs.limits import check_limit


def read_mesh(path: Path) -> SourceMesh:
    with _as_input_error(path):
        return replace(_Stage(path).mesh, look=cache(partial(_read_look, path, of_curves=False)))


def read_curves(path: Path) -> SourceMesh | None:
    with _as_input_error(path):
        stage = _Stage(path)
        look = cache(partial(_read_look, path, of_curves=True))
        return replace(stage.mesh, look=look) if stage.switch_to_curves() else None


def _read_look(path: Path, *, of_curves: bool) -> Look:
    """The stage is opened again. If a mesh held it open, USD would not see later changes to the file."""
    _listener = UsdUtils.CoalescingDiagnosticDelegate()  # or USD prints its warnings
    with _as_input_error(path):
        stage = _Stage(path)
        if of_curves:
            stage.switch_to_curves()
        return stage.mesh.read_look()


def read_animation(path: Path, take: str | None) -> Recording:
    with _as_input_error(path):
        stage = _Stage(path)
        if not stage.shapes and not stage.skeletons.prims:
            stage.switch_to_curves()
        skeletons = stage.skeletons
        chosen, warnings = choose_take(path, skeletons.takes, take) if take or skeletons.unbound else (None, ())
        if chosen is not None:
            skeletons.bind(chosen)
        recording = replace(stage.recording(), takes=skeletons.takes, warnings=(*stage.warnings, *warnings))
        return recording.guarded(partial(_as_input_error, path))


def _as_input_error(path: Path) -> AbstractContextManager[None]:
    return as_input_error(path, "USD", Tf.ErrorException, RuntimeError)


class _Stage:
    def __init__(self, path: Path) -> None:
        stage, self.warnings = open_stage(path)
        self._path, self._stage, self._all = path, stage, walk(path, stage)
        prims = list(dict.fromkeys(each.prim for each in self._all))
        check_value_clips(path, prims)
        self._stated, self._scale = space_of(stage)
        self.shapes = drawn(self._all, UsdGeom.Mesh)
        self.skeletons = Skeletons(path, stage, prims, self._scale)

    def switch_to_curves(self) -> bool:
        """Read the stage's curves in place of its meshes, and return whether it has any."""
        self.shapes = drawn(self._all, UsdGeom.Curves)
        return bool(self.shapes)

    @cached_property
    def mesh(self) -> SourceMesh:
        check_sizes(self._path, map(_size, self.shapes))
        objects, looks = [], UsdLooks(self._path)
        for shape, name in zip(self.shapes, unique_names([shape.name for shape in self.shapes]), strict=True):
            mesh = read_geometry(self._path, shape.prim, looks)
            points, transforms = self._posed(shape, mesh.points, None)
            skin = None if shape.instances else self.skeletons.skin(shape.prim, len(points))
            objects.append((name, instance_mesh(replace(mesh, points=points, skin=skin), transforms)))
        warnings = self.warnings
        if flickering := [shape.name for shape in self.shapes if len(shape.visible()) > 1]:
            warnings += (animated_visibility_warning(self._path, flickering),)
        return replace(join_meshes(self._path, objects), stated=self._stated, warnings=warnings)

    def recording(self) -> Recording:
        stage = self._stage
        is_timed = stage.HasAuthoredMetadata("timeCodesPerSecond") or stage.HasAuthoredMetadata("framesPerSecond")
        fps = frame_rate(stage)
        codes = stage.GetTimeCodesPerSecond() / fps  # in a frame
        (first, last), reach = self._frames(codes)
        check_limit(self._path, "frames", last - first + 1)
        clip = self.skeletons.clip(fps, int(last - first + 1e-3) + 1, lambda frame: (first + frame) * codes)
        clip = clip and replace(clip, stated=self._stated, first=first, reach=reach)
        if not self.shapes:
            return Recording(clip=clip)
        at, space = partial(self._points, codes), self._stated
        points = PointCache(self.mesh.objects, first, last, at, fps if is_timed else None, space.units, space.up, True)
        return Recording(clip, replace(points, reach=reach), self.mesh if self.mesh.skin else None)

    def _frames(self, codes: float) -> tuple[FrameRange, FrameRange]:
        """The range to play: the stage's, or the keys' if they are outside it; and a range with all moving keys."""
        moving = [*self.shapes, *(each for each in self._all if each.prim in self.skeletons.prims)]
        attributes = {attribute for each in moving for attribute in each.moving_attributes() if attribute}
        if not (ranges := [each for each in (*map(key_range, attributes), *self.skeletons.key_ranges()) if each]):
            remedy = "Export it with its animation, or use it as a mesh"
            raise InputError.at(self._path, "it holds no animation", remedy)
        first, last, stage = min(map(min, ranges)), max(map(max, ranges)), self._stage
        if stage.HasAuthoredTimeCodeRange() and stage.GetStartTimeCode() < last and first < stage.GetEndTimeCode():
            first, last = stage.GetStartTimeCode(), stage.GetEndTimeCode()
        times = [first, last, *(time for each in ranges if each[0] < each[1] for time in each)]
        return whole_frames(first / codes, last / codes), whole_frames(min(times) / codes, max(times) / codes)

    def _points(self, codes: float, frame: float) -> np.ndarray:
        time, found = round(frame * codes, 6), []
        for shape, count in zip(self.shapes, self.mesh.objects.values(), strict=True):
            if len(points := array(shape.prim.GetAttribute("points").Get(time), 3)) != (own := count // shape.copies):
                problem = f"{shape.name} has {len(points)} vertices on frame {frame:g}, but {own} at rest"
                raise InputError.at(self._path, problem, "Export it with one topology on every frame")
            found.append(instance_points(*self._posed(shape, points, time)))
        return np.vstack(found)

    def _posed(self, shape: ScenePrim, points: np.ndarray, time: float | None) -> tuple[np.ndarray, np.ndarray]:
        """A prim's deformed points, and each instance's transform to the world. A time of None means at rest."""
        points, owner = self.skeletons.deformed(shape.prim, points, time)
        return points, self._scale * shape.transforms(owner, time)


def _size(shape: ScenePrim) -> MeshSize:
    """Prims that take their points from one spec are copies of one mesh."""
    points, corners = (shape.prim.GetAttribute(name) for name in ("points", "faceVertexIndices"))
    origin = next(iter(points.GetPropertyStack(time_code(None))), points.GetPath())
    vertices = len(at_rest(points) or ())
    return MeshSize(origin, vertices, len(at_rest(corners) or ()) if corners else vertices, shape.copies)
