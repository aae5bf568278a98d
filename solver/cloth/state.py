"""All that changes as cloth is simulated."""

from dataclasses import dataclass

import numpy as np

from solver.cloth.freezing import Freezing
from solver.cloth.integrator import Kinematics


@dataclass
class ClothState:
    """Positions are relative to `origin`, which follows the body."""

    origin: np.ndarray
    body: np.ndarray  # in the world, as of the last frame
    pins: np.ndarray  # the pins' targets, in the world, as of the last frame
    motion: Kinematics
    last_step: float  # s; 0 before the first
    planes: dict[str, np.ndarray]  # the vertices' contacts with each obstacle
    face_contacts: dict[str, np.ndarray]
    springs: np.ndarray  # the self-collision springs that carried a force
    pressure: np.ndarray  # N at each vertex, from other cloth
    anchors: np.ndarray  # of friction against other cloth, on each side of each vertex
    crossed: np.ndarray  # the marks that the last search for crossings left on the vertices
    stiffening: np.ndarray  # at each vertex, the bending stiffness added around a crossing, in multiples of its own
    held_angles: np.ndarray  # the angle that shape friction holds at each hinge; empty without it
    freezing: Freezing
    exploded: bool = False

    def carry(self, motion: np.ndarray) -> None:
        """Move the whole state by a (3, 4) rigid transform."""
        rotation, shift = motion[:, :3].T, motion[:, 3]
        self.origin, self.body, self.pins = (each @ rotation + shift for each in (self.origin, self.body, self.pins))
        position, velocity, displacement, acceleration, _ = self.motion
        normals = (contacts["normal"] for contacts in (self.springs, *self.face_contacts.values()))
        for vectors in (position, velocity, displacement, acceleration, self.anchors, *normals):
            vectors[:, :3] = vectors[:, :3] @ rotation
