"""The extensions that compress a glTF's data: Draco for a whole primitive, and meshopt for a buffer view."""

from typing import Any

import numpy as np

DRACO = "KHR_draco_mesh_compression"
MESHOPT = ("EXT_meshopt_compression", "KHR_meshopt_compression")


def draco_primitives(document: dict[str, Any]) -> dict[int, dict[str, Any]]:
    """For each accessor whose values are in a Draco stream, the primitive that has the stream."""
    return {
        accessor: primitive
        for mesh in document.get("meshes", [])
        for primitive in mesh["primitives"]
        if (stream := primitive.get("extensions", {}).get(DRACO))
        for accessor in (primitive.get("indices"), *map(primitive["attributes"].get, stream["attributes"]))
    }


def decode_draco(data: bytes, primitive: dict[str, Any]) -> dict[int, np.ndarray]:
    """The (count, width) values of each of a primitive's compressed accessors."""
    import DracoPy  # most files are not compressed

    try:
        mesh = DracoPy.decode(data)
    except DracoPy.FileTypeException as error:
        raise ValueError(f"a Draco stream cannot be decoded: {error}") from None
    streams, numbers = {each["unique_id"]: each["data"] for each in mesh.attributes}, primitive["attributes"]
    values = {numbers[name]: streams[own] for name, own in primitive["extensions"][DRACO]["attributes"].items()}
    return values | {primitive["indices"]: mesh.faces.reshape(-1, 1)}


def decode_meshopt(data: bytes, stream: dict[str, Any]) -> bytes:
    """The bytes of a buffer view, where `stream` is its extension."""
    import meshopt  # most files are not compressed

    size = stream["count"], stream["byteStride"]
    return meshopt.decode_gltf_buffer(data, *size, stream["mode"], stream.get("filter")).tobytes()
