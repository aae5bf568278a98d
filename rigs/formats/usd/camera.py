"""A camera of a USD stage."""

from pathlib import Path

import numpy as np
from pxr import Gf, Tf, Usd, UsdGeom

from rigs.errors import as_input_error
from rigs.formats.contents.camera import CameraTrack, CameraView, choose_camera
from rigs.formats.contents.space import Space, stated_space
from rigs.formats.usd.stage import open_stage
from rigs.formats.usd.values import key_range, lineage, matrix, transform_attributes


def read_camera(path: Path, name: str | None, fps: float) -> CameraTrack:
    """On a stage that states no rate, a time code is a frame."""
    with as_input_error(path, "USD", Tf.ErrorException, RuntimeError):
        (stage := open_stage(path)[0]).Reload()  # an earlier run in this process may still hold its layers
        prims = [prim for prim in stage.Traverse(Usd.TraverseInstanceProxies()) if prim.IsA(UsdGeom.Camera)]
        prim = prims[choose_camera(path, [str(each.GetPath()) for each in prims], name)]
        is_timed = stage.HasAuthoredMetadata("timeCodesPerSecond") or stage.HasAuthoredMetadata("framesPerSecond")
        codes = stage.GetTimeCodesPerSecond() / fps if is_timed else 1.0  # in a frame
        moving = [*prim.GetAttributes(), *(each for above in lineage(prim) for each in transform_attributes(above))]
        times = [time for attribute in moving for time in key_range(attribute)] or [0.0]
        if len(set(times)) > 1 and stage.HasAuthoredTimeCodeRange():
            times += [stage.GetStartTimeCode(), stage.GetEndTimeCode()]
        metres, up = UsdGeom.GetStageMetersPerUnit(stage), UsdGeom.GetStageUpAxis(stage).lower()
    scale = 1.0 if (named := stated_space(metres, up)) else metres

    def at(frame: float) -> CameraView:
        lens = UsdGeom.Camera(stage.GetPrimAtPath(prim.GetPath())).GetCamera(frame * codes)  # this keeps the stage open
        is_orthographic = lens.projection == Gf.Camera.Orthographic
        film = [lens.horizontalAperture, lens.verticalAperture]
        offset = [lens.horizontalApertureOffset, lens.verticalApertureOffset]
        with np.errstate(all="ignore"):
            unit = scale * Gf.Camera.APERTURE_UNIT if is_orthographic else np.divide(1, lens.focalLength)
            window, centre = unit * np.array([film, offset])
        return CameraView(scale * matrix(lens.transform)[:3], window, centre, is_orthographic)

    return CameraTrack(at, min(times) / codes, max(times) / codes, named or Space("m", up))
