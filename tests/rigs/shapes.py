"""Small meshes and files, and plain geometric oracles that share no code with the product."""

import struct
from collections import Counter

import numpy as np
from scipy.spatial import ConvexHull, KDTree

SQUARE = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\n"


def ball(count=300, radius=0.3, centre=(0, 0, 0)):
    height, angle = 1 - (2 * np.arange(count) + 1) / count, np.pi * (3 - 5**0.5) * np.arange(count)
    ring = np.sqrt(1 - height**2)
    points = np.column_stack([ring * np.cos(angle), height, ring * np.sin(angle)])
    triangles = ConvexHull(points).simplices.astype(int)
    inward = np.linalg.det(points[triangles]) < 0
    triangles[inward] = triangles[inward, ::-1]
    return (radius * points + centre).round(6), triangles


def obj_text(points, faces):
    lines = ["v {!r} {!r} {!r}".format(*point) for point in np.asarray(points, float).tolist()]
    return "\n".join(lines + ["f " + " ".join(str(i + 1) for i in face) for face in faces]) + "\n"


def pc2_bytes(frames, step=1.0):
    frames = np.asarray(frames, "<f4")
    return struct.pack("<12siiffi", b"POINTCACHE2\0", 1, frames.shape[1], 0, step, len(frames)) + frames.tobytes()


def directed_edges(triangles):
    return Counter((int(t[k]), int(t[(k + 1) % 3])) for t in triangles for k in range(3))


def is_closed(triangles):
    edges = directed_edges(triangles)
    return all(count == 1 and edges[b, a] == 1 for (a, b), count in edges.items())


def volume(points, triangles):
    return np.linalg.det(points[triangles]).sum() / 6


def smallest_angle(points, triangles):
    u, v = (points[np.roll(triangles, shift, axis=1)] - points[triangles] for shift in (1, 2))
    return np.degrees(np.arctan2(np.linalg.norm(np.cross(u, v), axis=2), (u * v).sum(axis=2))).min()


def crossings(points, triangles):
    """How many times an edge passes through a triangle with which its own shares no vertex."""
    corners = points[triangles]
    centres = corners.mean(axis=1)
    radii = np.linalg.norm(corners - centres[:, None], axis=2).max(axis=1)
    near = KDTree(centres).query_ball_point(centres, 2 * radii)
    a, b = np.repeat(np.arange(len(near)), [len(each) for each in near]), np.concatenate(near)
    close = np.linalg.norm(centres[a] - centres[b], axis=1) < radii[a] + radii[b]
    apart = close & ~(triangles[a][:, :, None] == triangles[b][:, None]).any(axis=(1, 2))
    edges, faces = corners[np.r_[a[apart], b[apart]]], corners[np.r_[b[apart], a[apart]]]
    count = 0
    for k in range(3):
        system = np.stack([*(faces[:, 1:] - faces[:, :1]).swapaxes(0, 1), edges[:, k] - edges[:, k - 1]], axis=2)
        sound = np.abs(np.linalg.det(system)) > 1e-14
        u, v, t = np.linalg.solve(system[sound], (edges[:, k] - faces[:, 0])[sound, :, None])[:, :, 0].T
        count += np.count_nonzero((u > 0) & (v > 0) & (u + v < 1) & (t > 0) & (t < 1))
    return count


def joined(*meshes):
    starts = np.cumsum([0] + [len(points) for points, _ in meshes])
    triangles = [triangles + start for (_, triangles), start in zip(meshes, starts, strict=False)]
    return np.vstack([points for points, _ in meshes]), np.vstack(triangles)


def region(body, *names):
    return np.isin(np.array(body.region_names)[body.regions], names)
