"""One camera in each format: 50 mm on a film back of 36 by 24 mm, 5 m up Z, moving 1 m along X in ten frames."""

import base64
import json

import numpy as np
import pytest

from rigs.errors import InputError
from rigs.formats.alembic import import_alembic
from rigs.formats.loading.camera import load_camera

USD = """#usda 1.0
(
    metersPerUnit = 0.01
    upAxis = "Z"
    timeCodesPerSecond = 48
)
def Xform "rig" {
    double3 xformOp:translate.timeSamples = {2002: (0, -500, 0), 2022: (100, -500, 0)}
    float3 xformOp:scale = (3, 3, 3)
    uniform token[] xformOpOrder = ["xformOp:translate", "xformOp:scale"]
    def Camera "main" {
        float focalLength = 50
        float horizontalAperture = 36
        float verticalAperture = 24
        float xformOp:rotateX = 90
        uniform token[] xformOpOrder = ["xformOp:rotateX"]
    }
}
"""


def usd(folder):
    (path := folder / "camera.usda").write_text(USD)
    return path


def gltf(folder):
    data = np.array([1001 / 24, 1011 / 24, 0, 0, 5, 1, 0, 5], "<f4").tobytes()
    channel = {"sampler": 0, "target": {"node": 0, "path": "translation"}}
    document = {
        "asset": {"version": "2.0"},
        "nodes": [{"name": "rig", "children": [1]}, {"name": "main", "camera": 0}],
        "cameras": [{"type": "perspective", "perspective": {"yfov": 2 * np.arctan(12 / 50), "aspectRatio": 1.5}}],
        "animations": [{"channels": [channel], "samplers": [{"input": 0, "output": 1}]}],
        "buffers": [
            {"byteLength": 32, "uri": "data:application/gltf-buffer;base64," + base64.b64encode(data).decode()}
        ],
        "bufferViews": [{"buffer": 0, "byteLength": 32}],
        "accessors": [
            {"bufferView": 0, "componentType": 5126, "count": 2, "type": "SCALAR"},
            {"bufferView": 0, "byteOffset": 8, "componentType": 5126, "count": 2, "type": "VEC3"},
        ],
    }
    (path := folder / "camera.gltf").write_text(json.dumps(document))
    return path


def abc(folder):
    pytest.importorskip("alembic3d")
    alembic, imath = import_alembic(path := folder / "camera.abc")
    archive, geometry = alembic.Abc.OArchive(str(path)), alembic.AbcGeom
    times = archive.addTimeSampling(alembic.AbcCoreAbstract.TimeSampling(10 / 24, 1001 / 24))
    rig, lens = geometry.OXform(archive.getTop(), "rig", times), geometry.CameraSample()
    for x in (0, 1):
        (sample := geometry.XformSample()).setTranslation(imath.V3d(x, 0, 5))
        rig.getSchema().set(sample)
    lens.setFocalLength(50)
    lens.setHorizontalAperture(3.6)
    lens.setVerticalAperture(2.4)
    geometry.OCamera(rig, "main").getSchema().set(lens)
    return path


@pytest.mark.parametrize("write", [usd, gltf, abc])
def test_a_camera_projects_alike_from_every_format(tmp_path, write):
    camera = load_camera(path := write(tmp_path), fps=24, frames=(1006, 1020), name="main")
    points = np.array([[0.5, 0, 0], [0.5 + 1.8, 1.2, 0], [0, 0, 6]])
    assert camera.resolution == (1920, 1280)
    np.testing.assert_allclose(camera.at(0).on_screen(points), [[0, 0], [0.5, 0.5], [np.nan] * 2], atol=2e-3)
    np.testing.assert_allclose(camera.at(99).pose, [[1, 0, 0, 1], [0, 1, 0, 0], [0, 0, 1, 5]], atol=2e-3)
    elsewhere = load_camera(path, fps=24, frames=(1, 9), resolution=(200, 100)).at(2)
    np.testing.assert_allclose([elsewhere.pose[0, 3], *elsewhere.window], [0.2, 0.72, 0.36], atol=2e-3)


def test_an_orthographic_camera_sees_a_fixed_width(tmp_path):
    (path := tmp_path / "flat.usda").write_text(
        USD.replace("float focalLength = 50", 'token projection = "orthographic"')
    )
    view = load_camera(path, fps=24).at(0)  # an aperture is in tenths of the stage's unit
    np.testing.assert_allclose(view.on_screen(np.array([[0.018, 0.012, z] for z in (0, 4)])), 0.5, atol=1e-5)
    np.testing.assert_allclose(view.toward(np.array([[3.0, 2, 1]])), [[0, 0, 4]], atol=1e-5)


@pytest.mark.parametrize(
    ("text", "name", "problem"),
    [
        (USD + 'def Camera "witness" {}', None, "2 cameras.*`name`.*witness"),
        (USD, "hero", "no cameras called 'hero'.*/rig/main"),
        ("#usda 1.0", None, "it has no camera"),
        (USD.replace("focalLength = 50", "focalLength = 0"), None, "no finite lens"),
    ],
)
def test_a_file_without_one_usable_camera_is_refused(tmp_path, text, name, problem):
    (path := tmp_path / "camera.usda").write_text(text)
    with pytest.raises(InputError, match=problem):
        load_camera(path, fps=24, name=name)
