import base64
import json

import DracoPy
import meshopt
import numpy as np
import pytest

from rigs import InputError
from rigs.formats.gltf.reader import read_mesh

POINTS = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 1, 0]], "<f4")
FACES = np.array([[0, 1, 2], [1, 3, 2]], "<u4")
JOINTS = np.tile(np.array([0, 1, 0, 0], "u1"), (4, 1))
WEIGHTS = np.array([[255, 0, 0, 0], [255, 0, 0, 0], [51, 204, 0, 0], [0, 255, 0, 0]], "u1")


def document(data):
    """A skinned square whose accessors have no data yet."""
    return {
        "asset": {"version": "2.0"},
        "nodes": [{"children": [1]}, {}, {"mesh": 0, "skin": 0}],
        "skins": [{"joints": [0, 1]}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0, "JOINTS_0": 1, "WEIGHTS_0": 2}, "indices": 3}]}],
        "accessors": [
            {"count": 4, "componentType": 5126, "type": "VEC3"},
            {"count": 4, "componentType": 5121, "type": "VEC4"},
            {"count": 4, "componentType": 5121, "type": "VEC4", "normalized": True},
            {"count": 6, "componentType": 5125, "type": "SCALAR"},
        ],
        "bufferViews": [],
        "buffers": [{"byteLength": len(data), "uri": "data:;base64," + base64.b64encode(data).decode()}],
    }


def with_draco(spoil=bytes):
    data = DracoPy.encode(POINTS, FACES, preserve_order=True, generic_attributes={7: JOINTS, 5: WEIGHTS})
    position = DracoPy.decode(data).get_attribute_by_type(DracoPy.AttributeType.POSITION)["unique_id"]
    gltf = document(data := spoil(data))
    gltf["bufferViews"].append({"buffer": 0, "byteLength": len(data)})
    stream = {"bufferView": 0, "attributes": {"POSITION": position, "JOINTS_0": 7, "WEIGHTS_0": 5}}
    gltf["meshes"][0]["primitives"][0]["extensions"] = {"KHR_draco_mesh_compression": stream}
    return gltf


def with_meshopt(spoil=bytes):
    """As gltfpack writes it: points are normalised shorts, and the views are of a buffer that has no data."""
    shorts = np.pad(POINTS * 32767, ((0, 0), (0, 1))).astype("<i2")
    arrays = [(shorts, "ATTRIBUTES"), (JOINTS, "ATTRIBUTES"), (WEIGHTS, "ATTRIBUTES"), (FACES.ravel(), "TRIANGLES")]
    streams = [spoil(meshopt.encode_gltf_buffer(*each)) for each in arrays]
    gltf = document(b"".join(streams))
    gltf["buffers"].append({"byteLength": 88})
    gltf["accessors"][0] |= {"componentType": 5122, "normalized": True}
    for at, (array, mode) in enumerate(arrays):
        stride, place = array.nbytes // len(array), {"byteOffset": sum(map(len, streams[:at]))}
        stream = {"buffer": 0, **place, "byteLength": len(streams[at]), "byteStride": stride, "count": len(array)}
        extensions = {"EXT_meshopt_compression": stream | {"mode": mode}}
        gltf["bufferViews"].append(
            {"buffer": 1, "byteLength": array.nbytes, "byteStride": stride, "extensions": extensions}
        )
        gltf["accessors"][at]["bufferView"] = at
    return gltf


@pytest.mark.parametrize("compressed", [with_draco, with_meshopt])
def test_a_compressed_skin_reads_as_it_was(save, compressed):
    mesh = read_mesh(save("a.gltf", json.dumps(compressed())))
    assert np.allclose(mesh.points, POINTS)
    assert np.array_equal(np.sort(mesh.corners.reshape(-1, 3)), np.sort(FACES))
    assert mesh.skin.weights[2] == pytest.approx([0.2, 0.8, 0, 0])
    assert mesh.skin.influences[2, :2].tolist() == [0, 1]


@pytest.mark.parametrize("compressed", [with_draco, with_meshopt])
@pytest.mark.parametrize("spoil", [lambda data: data[: len(data) // 2], lambda data: b"x" * len(data)])
def test_a_broken_stream_is_an_input_error(save, compressed, spoil):
    with pytest.raises(InputError, match=r"a\.gltf: "):
        read_mesh(save("a.gltf", json.dumps(compressed(spoil))))


def test_a_stream_that_claims_far_more_than_the_file_holds_is_not_decoded(save):
    gltf = with_meshopt()
    gltf["bufferViews"][0]["extensions"]["EXT_meshopt_compression"]["count"] = 10**10
    with pytest.raises(InputError, match="the limit is"):
        read_mesh(save("a.gltf", json.dumps(gltf)))
