"""A film's props, and its ground."""

from collections.abc import Iterable, Sequence

import numpy as np

from farm.preview.colours import GROUND, PROP
from farm.preview.rasteriser import Camera, MeshLayer, SupersampledBuffer
from farm.sim.outputs.cache_writers import ToWorld
from solver import MeshProp, Prop
from solver.geometry.measures import dot, length, vertex_normals
from solver.geometry.prop_meshes import mesh_of
from solver.geometry.rotations import transformed

REACH, HORIZON, CONTRAST = 24, 2000.0, 0.09  # m as far as a plane has tiles, and as far as it is drawn; of its tiles
SMOOTH = np.cos(np.radians(25))  # a corner whose face is further than this from its vertex's normal is sharp
HANDS = "hand "  # starts the names of the capsules that stand in for hands


class PropLayers:
    def __init__(self) -> None:
        self._chequer, self._tiles = _chequered_plane()
        self._layers: dict[tuple[int, str], tuple[MeshLayer, np.ndarray]] = {}

    def draw(
        self, sims: Sequence[tuple[Iterable[Prop | MeshProp], ToWorld]], camera: Camera, buffer: SupersampledBuffer
    ) -> None:
        """Draw each sim's props into an empty buffer. A prop that several sims share is drawn once.

        Without a plane among them, there is a ground at a height of 0, which hides nothing.
        """
        planes, meshes = {}, {}
        for index, (props, to_world) in enumerate(sims):
            for prop in props:
                if isinstance(prop, Prop) and prop.shape == "plane":
                    place, *ends = to_world(transformed(np.eye(4, 3, -1), prop.poses[-1]))
                    pose = np.column_stack([*(ends - place), place])
                    planes[*pose.round(4).flat] = pose
                elif not prop.name.startswith(HANDS):
                    points, triangles = mesh_of(prop)
                    points = to_world(points)
                    meshes[prop.name, *points[[0, -1]].round(4).flat] = (index, prop.name), points, triangles
        for pose in planes.values() or [np.eye(3, 4)]:
            self._draw_plane(pose, camera, buffer)
        if not planes:
            buffer.depth.fill(-np.inf)
        for name, points, triangles in meshes.values():
            if name not in self._layers:
                self._layers[name] = _with_sharp_edges(points, triangles)
            layer, rows = self._layers[name]
            layer.draw(points[rows], camera, buffer.image, buffer.depth)

    def _draw_plane(self, pose: np.ndarray, camera: Camera, buffer: SupersampledBuffer) -> None:
        """The tiles round the camera, unless that is behind the plane."""
        x, height, z = (camera.centre - pose[:, 3]) @ pose[:, :3]
        if height > 0:
            points = transformed(self._tiles + 2 * np.round([x / 2, 0, z / 2]), pose)
            self._chequer.draw(points, camera, buffer.image, buffer.depth)


def _chequered_plane() -> tuple[MeshLayer, np.ndarray]:
    """A layer and its points. The tiles fade to one colour, and the outermost are stretched to the horizon."""
    cells = np.indices((2 * REACH, 2 * REACH)).reshape(2, -1).T - REACH
    corners = (cells[:, None] + [[0, 0], [0, 1], [1, 1], [1, 0]]).reshape(-1, 2)
    triangles = (4 * np.arange(len(cells))[:, None, None] + [[0, 1, 2], [0, 2, 3]]).reshape(-1, 3)
    fade = np.maximum(1 - np.hypot(*corners.T) / (REACH - 1), 0)
    shades = 1 + CONTRAST * fade * np.repeat(2 * (cells.sum(axis=1) % 2) - 1, 4)
    points = np.insert(np.where(np.abs(corners) == REACH, HORIZON * np.sign(corners), corners), 1, 0, axis=1)
    return MeshLayer(triangles, len(points), np.outer(shades, GROUND)), points


def _with_sharp_edges(points: np.ndarray, triangles: np.ndarray) -> tuple[MeshLayer, np.ndarray]:
    """A layer in which each sharp corner has a vertex of its own, and the point that each of its vertices is."""
    a, b, c = points[triangles.T]
    faces = np.repeat(np.cross(b - a, c - a), 3, axis=0)
    corners = triangles.flatten()
    is_sharp = dot(vertex_normals(points, triangles)[corners], faces) < SMOOTH * length(faces)
    rows = np.r_[np.arange(len(points)), corners[is_sharp]]
    corners[is_sharp] = np.arange(len(points), len(rows))
    return MeshLayer(corners.reshape(-1, 3), len(rows), np.array(PROP)), rows
