"""Joints, and the skin that they move."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from solver.geometry.rotations import rotate


class Posture(NamedTuple):
    """Each joint's rotation from the rest pose, and its position, in world space. Leading axes are frames."""

    rotations: np.ndarray  # (..., j, 3, 3)
    positions: np.ndarray  # (..., j, 3)


@dataclass(frozen=True, eq=False)
class Skeleton:
    """At rest every joint's axes are the world's, so the identity everywhere is the rest pose."""

    names: tuple[str, ...]
    parents: np.ndarray  # -1 for a root; a parent comes before its children
    joints: np.ndarray  # (j, 3) positions at rest
    axes: np.ndarray | None = None  # (j, 3, 3) that its file gives them at rest, in that file's space; only for writers

    @cached_property
    def offsets(self) -> np.ndarray:
        return self.joints - np.where(self.parents[:, None] < 0, 0, self.joints[self.parents])

    def lineage(self, joint: int) -> list[int]:
        """The joint, its parent, and so on up to the root."""
        line = [joint]
        while self.parents[line[-1]] >= 0:
            line.append(int(self.parents[line[-1]]))
        return line

    def posture(self, local: np.ndarray, offsets: np.ndarray | None = None) -> Posture:
        """Forward kinematics, from each joint's rotation and offset in its parent."""
        rotations = local.copy()
        positions = np.broadcast_to(self.offsets if offsets is None else offsets, local.shape[:-1]).copy()
        for joint, parent in enumerate(self.parents.tolist()):
            if parent >= 0:
                above = rotations[..., parent, :, :]
                rotations[..., joint, :, :] = above @ local[..., joint, :, :]
                positions[..., joint, :] = positions[..., parent, :] + rotate(above, positions[..., joint, :])
        return Posture(rotations, positions)

    def matrices(self, posture: Posture) -> np.ndarray:
        """(..., j, 3, 4) transforms that take points at rest to the posture."""
        shifts = posture.positions - rotate(posture.rotations, self.joints)
        return np.concatenate([posture.rotations, shifts[..., None]], axis=-1)


@dataclass(frozen=True, eq=False)
class Skin:
    skeleton: Skeleton
    influences: np.ndarray  # (n, k) joints
    weights: np.ndarray  # (n, k); each row adds up to 1
    dual_shares: np.ndarray | None = None  # (n,) from 0 for linear skinning to 1 for dual quaternions

    def select(self, vertices: np.ndarray) -> "Skin":
        shares = None if self.dual_shares is None else self.dual_shares[vertices]
        return Skin(self.skeleton, self.influences[vertices], self.weights[vertices], shares)

    def matrix(self) -> Any:
        """The weights as a sparse matrix, with a row for each vertex and a column for each joint."""
        from scipy.sparse import csr_array  # slow to import

        rows, slots = np.nonzero(self.weights)
        shape = len(self.weights), len(self.skeleton.names)
        return csr_array((self.weights[rows, slots], (rows, self.influences[rows, slots])), shape)

    def blended(self, shares: Any) -> "Skin":
        """The skin of new vertices, each a blend of these. `shares` is a sparse matrix whose rows add up to 1."""
        dense = (shares @ self.matrix()).toarray()
        influences = np.argsort(-dense, axis=1, kind="stable")[:, : np.count_nonzero(dense, axis=1).max()]
        dual_shares = None if self.dual_shares is None else shares @ self.dual_shares
        return Skin(self.skeleton, influences, np.take_along_axis(dense, influences, axis=1), dual_shares)
