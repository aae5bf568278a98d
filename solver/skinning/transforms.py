"""The bones' transforms that best reproduce moving points, for given skin weights.

Linear blend skinning is `paths = blend @ bones`. `blend` has a row for each vertex, with its weight for each bone times
its rest position (x, y, z, 1). `bones` is (bones, 4, 3 * frames): each transform transposed, the frames side by side.
`paths` is (vertices, 3 * frames).
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from solver.geometry.rotations import nearest_rotations
from solver.kernels.jit import inline, kernel

_OVER_RELAXATION = 1.5
_DAMPING = 1e-9  # m², toward each bone's own rigid fit, which settles what too few vertices leave open
_STIFFNESS = 0.01  # of a bone's whole spread, with which each of its scales is drawn toward 1
BATCH = 64  # frames


def as_paths(frames: np.ndarray) -> np.ndarray:
    """From (frames, vertices, 3)."""
    return np.ascontiguousarray(frames.swapaxes(0, 1), float).reshape(frames.shape[1], 3 * len(frames))


def as_bones(transforms: np.ndarray) -> np.ndarray:
    """From (frames, bones, 3, 4)."""
    return transforms.transpose(1, 3, 0, 2).copy().reshape(transforms.shape[1], 4, 3 * len(transforms))


def as_transforms(bones: np.ndarray) -> np.ndarray:
    return bones.reshape(len(bones), 4, bones.shape[2] // 3, 3).transpose(2, 0, 3, 1).copy()


def blend_matrix(rest: np.ndarray, influences: np.ndarray, weights: np.ndarray, bones: int) -> csr_array:
    values = weights[:, :, None] * np.column_stack([rest, np.ones(len(rest))])[:, None]
    columns, starts = 4 * influences[:, :, None] + np.arange(4), values[0].size * np.arange(len(rest) + 1)
    return csr_array((values.ravel(), columns.ravel(), starts), (len(rest), 4 * bones))


def skinned(blend: csr_array, transforms: np.ndarray) -> np.ndarray:
    """The (vertices, 3) points under (bones, 3, 4) transforms."""
    return blend @ transforms.mT.reshape(-1, 3)


def rigid_fits(blend: csr_array, paths: np.ndarray) -> np.ndarray:
    """The bones that each fit their own vertices best, as if those had no other bone (Kabsch)."""
    sums, moments = blend.sum(axis=0).reshape(-1, 4), as_transforms((blend.T @ paths).reshape(-1, 4, paths.shape[1]))
    centres = sums[:, :3] / (sums[:, 3:] + 1e-30)
    rotations = nearest_rotations(moments[..., :3] - moments[..., 3:] * centres[:, None])
    return _placed(rotations, centres, moments[..., 3] / (sums[:, 3:] + 1e-30))


def recover_transforms(blend: csr_array, frames: np.ndarray) -> np.ndarray:
    """The (frames, bones, 3, 4) rigid transforms that skinned these (frames, vertices, 3) points.

    Linear least squares finds them exactly. Where more than the bones moved the points, they are the best rigid fit.
    """
    gram, sums, found = (blend.T @ blend).toarray(), blend.sum(axis=0).reshape(-1, 4), []
    inverse, centres = np.linalg.inv(gram + _DAMPING * np.eye(len(gram))), sums[:, :3] / (sums[:, 3:] + 1e-30)
    for start in range(0, len(frames), BATCH):
        bones = rigid_fits(blend, paths := as_paths(frames[start : start + BATCH]))
        change = inverse @ (blend.T @ (paths - blend @ bones.reshape(len(gram), -1)))
        affine = as_transforms(bones + change.reshape(bones.shape))
        places = (affine[..., :3] @ centres[..., None])[..., 0] + affine[..., 3]
        improve_transforms(bones := _placed(nearest_rotations(affine[..., :3]), centres, places), blend, paths, 0, 20)
        found.append(as_transforms(bones))
    return np.concatenate(found)


def _placed(rotations: np.ndarray, centres: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The bones with these rotations that take their `centres` to these `places`."""
    return as_bones(np.concatenate([rotations, places[..., None] - rotations @ centres[..., None]], axis=-1))


class _NormalEquations(NamedTuple):
    gram: np.ndarray  # (bones, bones, 4, 4): the blend matrix with itself
    moments: np.ndarray  # (bones, 4, 3 * frames): the blend matrix with the paths
    centres: np.ndarray  # (bones, 3) of each bone's vertices, by their squared weights
    spreads: np.ndarray  # (bones, 3) their second moments about that, along each axis
    compliance: np.ndarray  # (bones, 3, 3) the inverse of their inertia
    scales: np.ndarray  # (3,) scratch


def improve_transforms(
    bones: np.ndarray, blend: csr_array, paths: np.ndarray, first: int, sweeps: int, most_scale: float = 1
) -> None:
    """Block Gauss-Seidel over the bones from `first` on, in place.

    With the others held, a bone's best rigid transform is a Procrustes problem (Le and Deng 2012). In place of an SVD,
    each visit takes one Gauss-Newton step from the rotation that the bone has. Before it rotates, a bone may be scaled
    along each of the world's axes, by up to `most_scale` or its inverse.
    """
    count = len(bones)
    gram = np.ascontiguousarray((blend.T @ blend).toarray().reshape(count, 4, count, 4).swapaxes(1, 2))
    own = gram[np.arange(count), np.arange(count)]
    centres = own[:, 3, :3] / (own[:, 3, 3:] + 1e-30)
    covariance = own[:, :3, :3] - centres[:, :, None] * own[:, None, 3, :3]
    spreads = np.abs(np.diagonal(covariance, axis1=1, axis2=2)) + 1e-12
    compliance = np.linalg.inv(1.001 * spreads.sum(axis=1)[:, None, None] * np.eye(3) - covariance)
    equations = _NormalEquations(
        gram, (blend.T @ paths).reshape(bones.shape), centres, spreads, compliance, np.empty(3)
    )
    _sweep(bones, equations, np.empty(bones.shape[1:]), first, sweeps, float(most_scale))


@kernel
def _sweep(
    bones: np.ndarray, equations: _NormalEquations, left: np.ndarray, first: int, sweeps: int, most_scale: float
) -> None:
    """`left` is scratch, for the moments of what the other bones leave to one."""
    count, _, width = bones.shape
    for visit in range(sweeps * (count - first)):
        bone = first + visit % (count - first)
        gram = equations.gram[bone]
        if gram[bone, 3, 3] == 0:
            continue
        for row in range(4):
            for at in range(width):
                left[row, at] = equations.moments[bone, row, at]
        for other in range(count):
            if other != bone and gram[other, 3, 3] != 0:
                m = bones[other]
                for row in range(4):
                    a, b, c, d = gram[other, row, 0], gram[other, row, 1], gram[other, row, 2], gram[other, row, 3]
                    for at in range(width):
                        left[row, at] -= a * m[0, at] + b * m[1, at] + c * m[2, at] + d * m[3, at]
        for start in range(0, width, 3):
            _step(bones[bone, :, start : start + 3], left[:, start : start + 3], equations, bone, most_scale)


@inline
def _step(m: np.ndarray, left: np.ndarray, equations: _NormalEquations, bone: int, most_scale: float) -> None:
    """Improve one bone's (4, 3) transform on one frame. It works about the bone's centre, where the terms separate."""
    centre, spread, h = equations.centres[bone], equations.spreads[bone], equations.compliance[bone]
    size, mass = spread[0] + spread[1] + spread[2], equations.gram[bone, bone, 3, 3]
    for at in range(3):
        place = m[3, at] + m[0, at] * centre[0] + m[1, at] * centre[1] + m[2, at] * centre[2]
        m[3, at] = place + _OVER_RELAXATION * (left[3, at] / mass - place)
    for axis in range(3):
        norm, along = 1 / np.sqrt(m[axis, 0] ** 2 + m[axis, 1] ** 2 + m[axis, 2] ** 2), 0.0
        for at in range(3):
            m[axis, at] *= norm
            left[axis, at] -= centre[axis] * left[3, at]
            along += m[axis, at] * left[axis, at]
        scale = (along + _STIFFNESS * size) / (spread[axis] + _STIFFNESS * size)
        equations.scales[axis] = min(max(scale, 1 / most_scale), most_scale)
    scales = equations.scales
    x = y = z = trace = 0.0  # of the covariance in the bone's own axes: its skew part, and its trace
    for at in range(3):
        a, b, c = scales[0] * left[0, at], scales[1] * left[1, at], scales[2] * left[2, at]
        x += b * m[2, at] - c * m[1, at]
        y += c * m[0, at] - a * m[2, at]
        z += a * m[1, at] - b * m[0, at]
        trace += a * m[0, at] + b * m[1, at] + c * m[2, at]
    step = 0.5 * size / max(trace, size)  # shorter where the points have spread
    p = step * (h[0, 0] * x + h[0, 1] * y + h[0, 2] * z)
    q = step * (h[1, 0] * x + h[1, 1] * y + h[1, 2] * z)
    r = step * (h[2, 0] * x + h[2, 1] * y + h[2, 2] * z)
    gain = 2 / (1 + p * p + q * q + r * r)
    for at in range(3):  # the Cayley transform of (p, q, r), which is exactly a rotation
        a, b, c = m[0, at], m[1, at], m[2, at]
        u, v, w = b * r - c * q, c * p - a * r, a * q - b * p
        m[0, at] = scales[0] * (a + gain * (u + v * r - w * q))
        m[1, at] = scales[1] * (b + gain * (v + w * p - u * r))
        m[2, at] = scales[2] * (c + gain * (w + u * q - v * p))
        m[3, at] -= m[0, at] * centre[0] + m[1, at] * centre[1] + m[2, at] * centre[2]
