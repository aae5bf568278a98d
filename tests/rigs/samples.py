"""A small file of each format that the project parses itself, written out by hand."""

import base64
import json
import struct

import numpy as np

from tests.rigs.shapes import SQUARE, pc2_bytes

CORNERS = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]], float)
FRAMES = CORNERS + np.arange(3)[:, None, None] * [0, 0, 0.5]
BVH = """\
HIERARCHY
ROOT Hips
{
  OFFSET 0.0 0.0 0.0
  CHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation
  JOINT Thigh
  {
    OFFSET 1.5 0.0 0.0
    CHANNELS 3 Zrotation Xrotation Yrotation
    End Site
    {
      OFFSET 0.0 -2.5 0.0
    }
  }
}
MOTION
Frames: 2
Frame Time: 0.04
0.0 9.5 0.0 0.0 0.0 0.0 10.5 0.0 0.0
1.5 9.5 0.0 90.0 0.0 0.0 20.5 0.0 0.0
"""
ASF = """\
:units
  angle deg
:root
  order TX TY TZ RX RY RZ
  axis XYZ
:bonedata
  begin
    name thigh
    direction 0 -1 0
    length 4
    axis 0 90 0 XYZ
    dof rx
  end
  begin
    name shin
    direction 0 -1 0
    length 3
    axis 0 0 0 XYZ
  end
:hierarchy
  begin
    root thigh
    thigh shin
  end
"""
AMC = ":DEGREES\n1\nroot 0 7 0 0 0 0\nthigh 0\n2\nroot 1 7 0 0 0 0\nthigh 90\n"
OBJ = SQUARE + "v 2.5 0 0\nvt 0 0\nvt 1 0.5\ng panel\nusemtl silk\nf 1/1 2/2 3/1 4/2\nf -4/1 -1/2 -3/1\n"


def gltf():
    """A skinned square whose joint rises by 2 in a second, while a sparse morph target takes corner 2 out by 1."""
    arrays = [
        (CORNERS, "<f4", 5126, "VEC3"),
        ([0, 1, 2, 0, 2, 3], "<u4", 5125, "SCALAR"),
        (np.zeros((4, 4)), "u1", 5121, "VEC4"),
        ([[255, 0, 0, 0]] * 4, "u1", 5121, "VEC4"),
        ([0, 1], "<f4", 5126, "SCALAR"),
        ([[0, 0, 0], [0, 2, 0]], "<f4", 5126, "VEC3"),
        ([2], "<u4", 5125, "SCALAR"),
        ([[0, 0, 1]], "<f4", 5126, "VEC3"),
    ]
    data, views, accessors = b"", [], []
    for at, (values, dtype, component, shape) in enumerate(arrays):
        views.append(
            {"buffer": 0, "byteOffset": len(data), "byteLength": len(raw := np.array(values, dtype).tobytes())}
        )
        accessors.append({"bufferView": at, "componentType": component, "type": shape, "count": len(values)})
        data += raw
    accessors[3]["normalized"] = True
    sparse = {"count": 1, "indices": {"bufferView": 6, "componentType": 5125}, "values": {"bufferView": 7}}
    accessors.append({"componentType": 5126, "type": "VEC3", "count": 4, "sparse": sparse})
    attributes = {"POSITION": 0, "JOINTS_0": 2, "WEIGHTS_0": 3}
    channels = [(1, "translation"), (0, "weights")]
    return json.dumps(
        {
            "asset": {"version": "2.0"},
            "buffers": [{"byteLength": len(data), "uri": "data:;base64," + base64.b64encode(data).decode()}],
            "bufferViews": views,
            "accessors": accessors,
            "meshes": [{"primitives": [{"attributes": attributes, "indices": 1, "targets": [{"POSITION": 8}]}]}],
            "nodes": [{"mesh": 0, "skin": 0}, {"name": "Root"}],
            "skins": [{"joints": [1]}],
            "animations": [
                {
                    "name": "Rise",
                    "samplers": [{"input": 4, "output": 5}, {"input": 4, "output": 4}],
                    "channels": [
                        {"sampler": at, "target": {"node": node, "path": path}}
                        for at, (node, path) in enumerate(channels)
                    ],
                }
            ],
        }
    )


def glb():
    text = gltf().encode()
    text += b" " * (-len(text) % 4)
    return struct.pack("<4sIII4s", b"glTF", 2, 20 + len(text), len(text), b"JSON") + text


SAMPLES = {
    "mesh.obj": OBJ.encode(),
    "clip.bvh": BVH.encode(),
    "kick.asf": ASF.encode(),
    "kick.amc": AMC.encode(),
    "cache.pc2": pc2_bytes(FRAMES),
    "cache.mdd": struct.pack(">ii3f", 3, 4, 0, 1 / 24, 2 / 24) + FRAMES.astype(">f4").tobytes(),
    "rig.gltf": gltf().encode(),
    "rig.glb": glb(),
}


def write_samples(folder):
    for name, data in SAMPLES.items():
        (folder / name).write_bytes(data)
