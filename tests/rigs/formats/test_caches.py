import struct
import subprocess
import sys

import numpy as np
import pytest
from pxr import Usd, UsdGeom

from rigs import CACHE_FORMATS, InputError, load_garment, open_cache, read_cache
from rigs.formats.usd import samples as usd
from tests.rigs.shapes import obj_text, pc2_bytes

IN_FILE = np.array([[0, 0, 0], [10, 0, 0], [10, 20, 30], [0, 20, 40], [5, 5, 5]], float)


@pytest.fixture
def source(save):
    text = obj_text(IN_FILE, []) + "vt 0 0\nvt 1 0.5\nf 1/1 2/2 3/1 4/2\n"
    return load_garment(save("a.obj", text), units="cm", up="z").source


def write_rising(kind, folder, source):
    path = folder / f"cache{CACHE_FORMATS[kind]}"
    with open_cache(kind, path, source, fps=23.976, first_frame=1001, name="1 jupe é") as cache:
        for frame in range(3):
            cache.write(source.points + np.array([0, frame, 0]))
    return path


def test_pc2_is_in_the_sources_units_and_axes(tmp_path, source):
    path = write_rising("pc2", tmp_path, source)
    data = path.read_bytes()
    assert struct.unpack("<12siiffi", data[:32]) == (b"POINTCACHE2\0", 1, 5, 1001, 1, 3)
    assert np.allclose(np.frombuffer(data[32:], "<f4").reshape(3, 5, 3)[2], IN_FILE + np.array([0, 0, 200]))
    frames = read_cache(path, source)
    assert len(frames) == 3 and np.allclose(list(frames)[2], source.points + np.array([0, 2, 0]))


def test_usd_is_in_the_sources_units_and_axes(tmp_path, source, monkeypatch):
    monkeypatch.setattr(usd, "_UNSAVED_BYTES", 100)
    write_rising("usd", tmp_path, source)
    stage = Usd.Stage.Open(str(write_rising("usd", tmp_path, source)))
    mesh = UsdGeom.Mesh(stage.GetDefaultPrim())
    assert (UsdGeom.GetStageUpAxis(stage), UsdGeom.GetStageMetersPerUnit(stage)) == ("Z", 0.01)
    assert (stage.GetStartTimeCode(), stage.GetEndTimeCode(), stage.GetTimeCodesPerSecond()) == (1001, 1003, 23.976)
    assert list(mesh.GetFaceVertexCountsAttr().Get()) == [4]
    for frame in range(3):
        assert np.allclose(mesh.GetPointsAttr().Get(1001 + frame), IN_FILE + np.array([0, 0, 100 * frame]))
    assert np.allclose(mesh.GetExtentAttr().Get(1003), [[0, 0, 200], [10, 20, 240]])
    assert np.allclose(UsdGeom.PrimvarsAPI(mesh).GetPrimvar("st").Get(), [[0, 0], [1, 0.5]] * 2)


@pytest.mark.parametrize("kind", CACHE_FORMATS)
def test_a_path_that_cannot_be_written_is_an_os_error(tmp_path, source, kind):
    (tmp_path / "file").touch()
    with pytest.raises(OSError):
        write_rising(kind, tmp_path / "file", source)


def test_an_explosion_is_written_and_read_back(tmp_path, source):
    with open_cache("pc2", tmp_path / "a.pc2", source, fps=24) as cache:
        cache.write(source.points * [np.nan, 1e300, 1])
    assert not np.isfinite(*read_cache(tmp_path / "a.pc2", source)).all()


@pytest.mark.parametrize(("step", "expected"), [(0.5, [0, 2, 4]), (2, np.arange(9) / 2)])
def test_samples_are_read_at_whole_frames(save, source, step, expected):
    frames = read_cache(save("a.pc2", pc2_bytes([IN_FILE + 100 * k for k in range(5)], step)), source)
    assert np.allclose([points[0, 0] for points in frames], expected)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "empty"),
        (b"POINTCACHE2\0", "PC2 header"),
        (pc2_bytes([IN_FILE] * 3)[:-4], "gives 3 frames, but it ends in frame 3"),
        (pc2_bytes([IN_FILE[:4]]), r"has 4 vertices, but .*a\.obj has 5"),
        (pc2_bytes(np.empty((0, 5, 3))), "0 frames"),
    ],
    ids=["empty", "no header", "truncated", "mismatched", "no frames"],
)
def test_a_bad_cache(save, source, data, message):
    with pytest.raises(InputError, match=rf"bad\.pc2: .*{message}"):
        read_cache(save("bad.pc2", data), source)


def test_a_cached_shot_imports_nothing_slow(save, slim):
    body, cache = save("a.obj", obj_text(slim.points, slim.triangles)), save("a.pc2", pc2_bytes([slim.points]))
    program = (
        "import sys, rigs; list(rigs.load_animation(sys.argv[2], rigs.load_body(sys.argv[1]), fps=24).poses());"
        "print([name for name in ('scipy', 'pxr', 'numba') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", program, body, cache], text=True).strip() == "[]"
