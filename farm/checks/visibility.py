"""In how many pixels the shot's camera sees a fault.

The faulty faces of the sim mesh are projected, and rays from places on them tell what share is hidden. A face that is
inside the body or a prop is seen where that surface shows in its place.
"""

from collections import deque
from collections.abc import Iterator

import numpy as np

import solver
from farm.checks.check import Defect
from farm.checks.closed_mesh import ClosedMesh
from farm.checks.scene import CheckedScene
from farm.checks.subject import HairSubject
from farm.frame import Frame
from solver.collision.ray_cast import RayCaster
from solver.geometry.discontinuities import LAG
from solver.geometry.measures import interpolated, length, unit
from solver.geometry.prop_meshes import mesh_of

RAYS = 256
LIFT = 0.005  # m along its ray, within which nothing hides a face: not the face itself, nor the layer that it crosses


class Visibility:
    def __init__(self, scene: CheckedScene) -> None:
        assert scene.delivered.shot is not None
        self._scene, self._shot = scene, scene.delivered.shot
        self._frames: deque[Frame] = deque(maxlen=LAG + 1)  # since a check may lag
        self._weights = np.random.default_rng(0).dirichlet(np.ones(3), RAYS)  # even over a face
        self._solids: dict[str, tuple[ClosedMesh, RayCaster]] = {}
        self._cloth = RayCaster(scene.cloth_at_rest, scene.cloth_triangles) if scene.garments else None

    def watch(self, frame: Frame) -> None:
        self._frames.append(frame)

    def pixels(self, defect: Defect) -> float:
        """On its last bad frame, which is a recent one. A guide is one pixel wide."""
        frame = next((each for each in self._frames if each.number == defect.last), self._frames[0])
        subject, view, resolution = defect.subject, self._shot.view_on(frame), self._shot.resolution
        marked = np.isin(subject.triangles, defect.last_vertices)
        faces = subject.triangles[marked.all(axis=1) if marked.all(axis=1).any() else marked.any(axis=1)]
        if not len(faces):
            return 0.0
        corners = subject.points_on(frame)[faces[np.arange(RAYS) * len(faces) // RAYS]]
        a, b, c = view.on_screen(corners).transpose(1, 0, 2)
        (ux, uy), (vx, vy) = ((b - a) * resolution).T, ((c - a) * resolution).T
        sizes = np.hypot(ux, uy) if isinstance(subject, HairSubject) else np.abs(ux * vy - uy * vx) / 2
        places, solids = interpolated(self._weights, corners), list(self._solids_on(frame))
        is_seen, is_sunk = (np.abs(view.on_screen(places)) < 0.5).all(axis=1), np.zeros(RAYS, bool)
        for mesh, _, points in solids:
            is_sunk |= (inside := mesh.surface.contains(points, places))
            places[inside] = mesh.closest(points, places[inside])[0]
        if defect.kind == "poke_through" and is_sunk.any():  # else it is in the render mesh alone, or at a finger
            is_seen &= is_sunk
        ways = view.toward(places)
        starts = places + unit(ways) * np.minimum(LIFT * self._scene.size, length(ways))[:, None]
        for caster, points in [*(each[1:] for each in solids), (self._cloth, frame.cloth)]:
            if caster:
                is_seen &= np.isinf(caster.cast(points, starts, places + ways).shares)
        return min(float(np.nansum(sizes[is_seen])) * len(faces) / RAYS, float(np.prod(resolution)))

    def _solids_on(self, frame: Frame) -> Iterator[tuple[ClosedMesh, RayCaster, np.ndarray]]:
        props = {prop.name: mesh_of(prop) for prop in (*frame.cues.props, *self._shot.others_on(frame))}
        for name, (points, triangles) in {"": (frame.body, self._scene.body.triangles), **props}.items():
            if name not in self._solids:
                self._solids[name] = ClosedMesh(solver.Surface(points, triangles)), RayCaster(points, triangles)
            yield (*self._solids[name], points)
