import base64
import json

import numpy as np
import pygltflib
import pytest

from rigs import InputError, load_body, read_cache
from rigs.formats.gltf.reader import read_mesh
from rigs.formats.loading import meshes as parts
from tests.rigs import samples

POINTS = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 1, 0]], "<f4")
QUARTER_TURN = [0, 0, 0.5**0.5, 0.5**0.5]


def document():
    """A skinned strip whose attributes are interleaved, with weights as bytes."""
    vertices = np.zeros(4, [("point", "<f4", 3), ("joints", "u1", 4), ("weights", "u1", 4)])
    vertices["point"], vertices["joints"] = POINTS, [0, 1, 0, 0]
    vertices["weights"] = [[255, 0, 0, 0], [255, 0, 0, 0], [51, 204, 0, 0], [0, 255, 0, 0]]
    data = vertices.tobytes() + np.array([3], "<u4").tobytes() + np.array([1, 1, 2], "<f4").tobytes()
    interleaved = {"bufferView": 0, "count": 4}
    return data, {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0, 2]}],
        "nodes": [{"name": "a", "children": [1]}, {"name": "b"}, {"mesh": 0, "skin": 0, "translation": [9, 9, 9]}],
        "skins": [{"joints": [0, 1]}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0, "JOINTS_0": 1, "WEIGHTS_0": 2}, "mode": 5}]}],
        "accessors": [
            interleaved | {"componentType": 5126, "type": "VEC3"},
            interleaved | {"componentType": 5121, "type": "VEC4", "byteOffset": 12},
            interleaved | {"componentType": 5121, "type": "VEC4", "byteOffset": 16, "normalized": True},
        ],
        "bufferViews": [
            {"buffer": 0, "byteLength": 80, "byteStride": 20},
            {"buffer": 0, "byteOffset": 80, "byteLength": 16},
        ],
        "buffers": [
            {"byteLength": 96, "uri": "data:application/octet-stream;base64," + base64.b64encode(data).decode()}
        ],
    }


def test_strides_strips_and_normalised_weights(save):
    mesh = read_mesh(save("a.gltf", json.dumps(document()[1])))
    assert np.allclose(mesh.points, POINTS)  # a skinned mesh ignores its own node's transform
    assert mesh.corners.tolist() == [0, 1, 2, 1, 3, 2]
    assert mesh.skin.weights[2] == pytest.approx([0.2, 0.8, 0, 0])
    assert mesh.skin.skeleton.names == ("a", "b")


def test_an_external_buffer_and_its_absence(save):
    data, gltf = document()
    gltf["buffers"][0]["uri"] = "my%20data.bin"
    path = save("a.gltf", json.dumps(gltf))
    with pytest.raises(InputError, match=r"my%20data\.bin' is missing"):
        read_mesh(path)
    save("my data.bin", data[:50])
    with pytest.raises(InputError, match="ends too soon"):
        read_mesh(path)
    save("my data.bin", data)
    assert np.allclose(read_mesh(path).points, POINTS)


def test_a_sparse_accessor(save):
    _, gltf = document()
    where, values = {"bufferView": 1, "componentType": 5125}, {"bufferView": 1, "byteOffset": 4}
    gltf["accessors"][0]["sparse"] = {"count": 1, "indices": where, "values": values}
    assert np.allclose(read_mesh(save("a.gltf", json.dumps(gltf))).points, [*POINTS[:3], [1, 1, 2]])


def test_joints_place_the_skin_and_rigid_parts_while_props_are_left_out(save):
    _, gltf = document()
    gltf["nodes"][0] |= {"rotation": QUARTER_TURN, "scale": [2, 2, 2]}
    gltf["nodes"][1]["children"] = [3]
    gltf["nodes"] += [
        {"mesh": 0, "matrix": [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 5, 1]},
        {"mesh": 0, "name": "set"},
    ]
    gltf["scenes"][0]["nodes"].append(4)
    mesh = parts.read_mesh(save("a.gltf", json.dumps(gltf)), "a body")
    turned = 2 * POINTS[:, [1, 0, 2]] * [-1, 1, 1]
    assert np.allclose(mesh.points, np.vstack([turned, turned + np.array([0, 0, 10])]))
    assert mesh.corners[6:].tolist() == [4, 5, 6, 5, 7, 6]
    assert 1 in mesh.skin.skeleton.lineage(mesh.skin.influences[4, 0])
    assert "'set'" in mesh.warnings[0]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda gltf: gltf.pop("accessors"),
        lambda gltf: gltf.pop("nodes"),
        lambda gltf: gltf["skins"][0].update(joints=[0]),
        lambda gltf: gltf["nodes"][1].update(children=[1]),
        lambda gltf: gltf["accessors"][0].update(count=10**12),
        lambda gltf: gltf["accessors"][2].update(count=3),
    ],
)
def test_a_broken_document_is_an_input_error(save, spoil):
    _, gltf = document()
    spoil(gltf)
    with pytest.raises(InputError, match=r"a\.gltf: "):
        read_mesh(save("a.gltf", json.dumps(gltf)))


@pytest.mark.parametrize("size", [0, 3, 10, 200, 100_000])
def test_a_truncated_glb(save, demo, size):
    with pytest.raises(InputError, match=r"cut\.glb: .*(empty|cut short)"):
        load_body(save("cut.glb", (demo / "bodies/slim.glb").read_bytes()[:size]))


def test_another_library_reads_what_is_written(demo, slim):
    gltf = pygltflib.GLTF2.load(demo / "bodies/slim.glb")
    view = gltf.bufferViews[gltf.accessors[gltf.meshes[0].primitives[0].attributes.POSITION].bufferView]
    points = np.frombuffer(gltf.binary_blob()[view.byteOffset :][: view.byteLength], "<f4").reshape(-1, 3)
    assert np.allclose(points, slim.source.points, atol=1e-5)
    assert {gltf.nodes[joint].name for joint in gltf.skins[0].joints} == set(slim.skin.skeleton.names)


def test_gpu_instances_are_copies_within_their_node_and_morph_with_it(save):
    gltf = json.loads(samples.gltf())
    scales = {"bufferView": 0, "componentType": 5126, "type": "VEC3", "count": 2, "byteOffset": 12}
    gltf["accessors"].append(scales)  # (1, 0, 0) and (1, 1, 0), so the morph target's offset in Z is flattened
    instancing = {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": 5}}}
    gltf["nodes"][0] = {"mesh": 0, "scale": [2, 2, 2], "extensions": instancing}
    source = read_mesh(path := save("a.gltf", json.dumps(gltf)))
    rest = 2 * np.vstack([samples.CORNERS, samples.CORNERS + np.array([0, 2, 0])])
    np.testing.assert_allclose(source.points, rest)
    assert source.corners.tolist() == [0, 1, 2, 0, 2, 3, 4, 5, 6, 4, 6, 7]
    np.testing.assert_allclose(list(read_cache(path, source))[-1] - rest, np.outer([0, 0, 2, 0] * 2, [0, 0, 1]))

    instancing["EXT_mesh_gpu_instancing"]["attributes"]["SCALE"] = len(gltf["accessors"]) - 1
    source = read_mesh(path := save("a.gltf", json.dumps(gltf)))
    assert source.points[[2, 6]].tolist() == [[2, 0, 0], [2, 6, 0]]
    np.testing.assert_allclose(list(read_cache(path, source))[-1], source.points)
