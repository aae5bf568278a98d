"""Meshes for the solver's tests, and a way to run cloth on them."""

from dataclasses import replace

import numpy as np
from scipy.spatial import Delaunay

from solver import Cloth, ClothSettings, Fabric, Garment

G = 9.81
COTTON = Fabric(density=0.15, warp=2000, weft=2000, shear=100, bend=5e-6, friction=0.35)
JERSEY = Fabric(density=0.19, warp=60, weft=60, shear=30, bend=3e-6, friction=0.35)


def fabric(**values):
    return replace(COTTON, **values)


def grid_triangles(rows, columns, wrap=False):
    """Diagonals alternate, so that the mesh leans neither way."""
    i, j = np.divmod(np.arange((rows - 1) * (columns - 1 + wrap)), columns - 1 + wrap)
    a, b, c, d = ((i + di) * columns + (j + dj) % columns for di, dj in ((0, 0), (0, 1), (1, 1), (1, 0)))
    even = ((i + j) % 2 == 0)[:, None]
    first = np.where(even, np.column_stack([a, b, c]), np.column_stack([a, b, d]))
    return np.vstack([first, np.where(even, np.column_stack([a, c, d]), np.column_stack([b, c, d]))])


def sheet(along, across, edge, corner=(0, 0, 0)):
    """A rectangle with these two sides, in rows that run across it. Returns points, triangles and each point's row."""
    rows, columns = (round(np.linalg.norm(side) / edge) + 1 for side in (along, across))
    row, column = np.divmod(np.arange(rows * columns), columns)
    points = np.outer(row / (rows - 1), along) + np.outer(column / (columns - 1), across) + corner
    return points, grid_triangles(rows, columns), row


def disc(radius, edge, height=0.0):
    rings = np.linspace(0, radius, round(radius / edge / 0.866) + 1)
    turns = [np.arange(count := max(round(2 * np.pi * r / edge), 1)) / count + 0.37 * n for n, r in enumerate(rings)]
    flat = np.concatenate([r * np.exp(2j * np.pi * turn) for r, turn in zip(rings, turns, strict=True)])
    triangles = Delaunay(np.column_stack([flat.imag, flat.real])).simplices
    return np.column_stack([flat.real, np.full(len(flat), height), flat.imag]), triangles


def tube(radii, heights, around):
    """Rings about Y from the bottom up, wound outwards."""
    turn = np.linspace(0, 2 * np.pi, around, endpoint=False)
    x, z = np.outer(radii, np.sin(turn)), np.outer(radii, np.cos(turn))
    points = np.column_stack([x.ravel(), np.repeat(heights, around), z.ravel()])
    return points, grid_triangles(len(radii), around, wrap=True)


def lathe(radii, heights, around=24):
    """A closed solid of revolution. Its ends are cones from the outer rings to the first and last heights."""
    points, triangles = tube(radii, heights[1:-1], around)
    ring, count = np.arange(around), len(points)
    floor = np.column_stack([np.roll(ring, -1), ring, np.full(around, count)])
    crown = np.column_stack([count - around + ring, count - around + np.roll(ring, -1), np.full(around, count + 1)])
    return np.vstack([points, [[0, heights[0], 0], [0, heights[-1], 0]]]), np.vstack([triangles, floor, crown])


def capsule(radius, length, edge=0.015):
    """Along Y, about the origin."""
    arc = np.linspace(0, np.pi / 2, max(round(1.57 * radius / edge), 3) + 1)[1:]
    shaft = np.linspace(-length / 2, length / 2, round(length / edge) + 1)[1:-1]
    cap, rise = radius * np.sin(arc), length / 2 + radius * np.cos(arc)
    radii, heights = np.r_[cap, np.full(len(shaft), radius), cap[::-1]], np.r_[-rise, shaft, rise[::-1]]
    distinct = np.diff(heights, prepend=-np.inf) > 1e-9
    end = length / 2 + radius
    return lathe(radii[distinct], np.r_[-end, heights[distinct], end], max(round(6.28 * radius / edge), 8))


def box(size):
    """Eight vertices, with the top at y = 0."""
    points = (np.array(np.unravel_index(np.arange(8), (2, 2, 2))).T - [0.5, 1, 0.5]) * size
    quads = np.array([[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]])
    return points, np.vstack([quads[:, :3], quads[:, [0, 2, 3]]])


def together(*meshes):
    starts = np.cumsum([0, *(len(points) for points, _ in meshes)])
    return np.vstack([m[0] for m in meshes]), np.vstack([m[1] + s for m, s in zip(meshes, starts, strict=False)])


def bystander():
    """A body that is out of the way, for pins to ride on."""
    points, triangles = capsule(0.03, 0.05)
    return points + np.array([-0.6, 0.6, -0.6]), triangles


def simulate(garments, body=None, *, seconds, fps=24, motion=None, threads=1, **settings):
    """(frames, vertices, 3) from the rest pose on. `motion` gives the body's points at a time."""
    garments, (points, triangles) = [garments] if isinstance(garments, Garment) else garments, body or bystander()
    cloth = Cloth(garments, points, triangles, fps=fps, settings=ClothSettings(**settings), threads=threads)
    frames = [np.vstack(cloth.points)]
    for frame in range(1, round(seconds * fps) + 1):
        frames.append(np.vstack(cloth.advance(motion(frame / fps) if motion else points)))
    return np.array(frames)


def stretch(frames, triangles):
    """Each side's length over that on the first frame."""
    lengths = np.linalg.norm(frames[:, triangles] - frames[:, np.roll(triangles, 1, axis=1)], axis=-1)
    return lengths / np.maximum(lengths[0], 0.005)


def knife_pleats(heights, radius=0.14, pleats=20):
    """A tube whose pleats are 6 mm deep and have six vertices each, with creases at the first and the fifth."""
    turn = (np.arange(pleats)[:, None] + [0, 0.375, 0.75, 1.125, 1.5, 1.25]).ravel() * 2 * np.pi / pleats
    radii, y = np.meshgrid(radius + np.tile([0, 1.5, 3, 4.5, 6, 3], pleats) / 1000, heights)
    points = np.stack([radii * np.sin(turn), y, radii * np.cos(turn)], axis=-1).reshape(-1, 3)
    return points, grid_triangles(len(heights), 6 * pleats, wrap=True)
