"""One closed, even surface round a character's overlapping, open pieces.

The pieces are thickened by a cell, which seals cracks and gives a sheet an inside. That solid is contoured and
remeshed, and the surface is then drawn back until it touches the pieces. So it bridges crevices, and cuts off nothing.
"""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage
from scipy.spatial import ConvexHull

from rigs.character.collision_body.binding import bind
from rigs.character.collision_body.limbs import Gaps, limb_gaps, limbs_of
from rigs.character.collision_body.mesh import CollisionMesh
from rigs.character.collision_body.offset import moved_inward
from rigs.character.collision_body.voxels import Grid, distances_on, fill_cavities, grid_around
from rigs.formats.contents.skeleton import Skin
from rigs.geometry.binding import Feet
from rigs.geometry.remesh import PointsAndTriangles, RemeshGoal, remesh
from rigs.geometry.solid import Solid, has_area
from rigs.geometry.surface_nets import fill_ambiguous_faces, surface_net
from solver.collision.surface import Surface
from solver.geometry import measures, topology

_CELLS = 200  # along the character's longest side, at most
_VERTICES = 6000  # that the surface has, roughly, at most
_CELLS_PER_EDGE = 2.0
_THICKENING = 1.0  # cells
_MOST_GROWTH = 0.7  # cells, into the gap of two cells between limbs
_LEAST_AREA = 0.3  # the share of its area that a triangle keeps as the surface is drawn back
_SPECK = 0.01  # share of the area; a smaller piece of the surface is dropped


def union_surface(
    points: np.ndarray, triangles: np.ndarray, regions: np.ndarray, skin: Skin | None, fused: Sequence[np.ndarray]
) -> CollisionMesh:
    """Each mask in `fused` is filled out to its convex hull, as a hand is to a mitten."""
    points_and_hulls, with_hulls = _with_hulls(points, triangles, fused)
    grid = _grid(points, triangles)
    values = np.clip(distances_on(grid, Solid(points_and_hulls, with_hulls)) - _THICKENING, -1.5, 1.5)
    fill_cavities(values)
    gaps = limb_gaps(grid, values < 0, points, triangles, regions, skin) if skin else None
    if gaps:
        values[gaps.carved] = 0.5
        fill_cavities(values)
    outer, faces = _contour(grid, values)
    outer = _drawn_back(outer, faces, _samples(points_and_hulls, with_hulls, grid.cell), grid.cell)

    feet = _feet(outer, faces, points, triangles, regions, grid, gaps)
    wrap, blend = bind((outer, faces), points, triangles, feet, skin)
    return CollisionMesh(outer, faces, triangles[feet.triangle, feet.weights.argmax(axis=1)], wrap=wrap, blend=blend)


def _with_hulls(points: np.ndarray, triangles: np.ndarray, fused: Sequence[np.ndarray]) -> PointsAndTriangles:
    for vertices in (np.flatnonzero(mask) for mask in fused if mask.sum() > 4):
        hull = ConvexHull(own := points[vertices], qhull_options="QJ")
        is_inward = measures.dot(measures.area_vectors(own, hull.simplices), hull.equations[:, :3]) < 0
        faces = np.where(is_inward[:, None], hull.simplices[:, ::-1], hull.simplices)
        points, triangles = np.vstack([points, own]), np.vstack([triangles, len(points) + faces])
    return points, triangles


def _grid(points: np.ndarray, triangles: np.ndarray) -> Grid:
    """The cell comes from the outer area, measured on a coarse grid, since much of the pieces' area is hidden."""
    used = points[np.unique(triangles)]
    finest = float(np.ptp(used, axis=0).max()) / _CELLS
    coarse = grid_around(used, 4 * finest)
    values = distances_on(coarse, Solid(points, triangles)) - 0.5
    fill_cavities(values)
    # On average, a surface cuts one and a half grid edges for each square cell of its area.
    area = sum(np.diff(values < 0, axis=axis).sum() for axis in range(3)) / 1.5 * coarse.cell**2
    return grid_around(used, max(finest, np.sqrt(area / (0.866 * _VERTICES)) / _CELLS_PER_EDGE))


def _contour(grid: Grid, values: np.ndarray) -> PointsAndTriangles:
    """An even, manifold mesh of the zero level."""
    fill_ambiguous_faces(values)
    points, triangles = surface_net(values, grid.origin, grid.cell)
    piece = topology.triangle_components(triangles)
    is_solid = np.bincount(piece, measures.cone_volumes(points, triangles)) > 0
    triangles = triangles[(is_solid & (np.bincount(piece) > _SPECK * len(piece)))[piece]]
    # Two sheets that touch at a vertex each get a copy of it.
    twin, _ = topology.twins(triangles)
    fans = topology.components(len(twin), np.arange(len(twin)), twin - twin % 3 + (twin + 1) % 3)
    firsts, corners = np.unique(fans, return_inverse=True)
    points, triangles = points[triangles.ravel()[firsts]], corners.reshape(-1, 3)

    def project(moved: np.ndarray, _: np.ndarray) -> np.ndarray:
        steps = 0.5 * grid.cell * np.eye(3)
        slope = np.column_stack([grid.sample(values, moved + s) - grid.sample(values, moved - s) for s in steps])
        reach = np.clip(grid.sample(values, moved), -0.5, 0.5) / np.maximum(measures.dot(slope, slope), 0.5)
        return moved - grid.cell * reach[:, None] * slope

    return remesh(points, triangles, RemeshGoal(lambda _: _CELLS_PER_EDGE * grid.cell, project), rounds=12)


def _samples(points: np.ndarray, triangles: np.ndarray, spacing: float) -> np.ndarray:
    """The mesh's vertices, and points all over its faces."""
    random, areas = np.random.default_rng(0), measures.length(measures.area_vectors(points, triangles))
    chosen = random.choice(len(triangles), int(2 * areas.sum() / spacing**2), p=areas / areas.sum())
    on_faces = measures.interpolated(random.dirichlet(np.full(3, 0.5), len(chosen)), points[triangles[chosen]])
    return np.vstack([points[np.unique(triangles)], on_faces])


def _drawn_back(points: np.ndarray, triangles: np.ndarray, samples: np.ndarray, cell: float) -> np.ndarray:
    """Move each vertex in by the depth of the shallowest sample under it, short of any fold or crossing."""
    surface, normals = Surface(points, triangles), measures.vertex_normals(points, triangles)
    found, weights = surface.closest(points, samples)
    gaps = measures.length(measures.interpolated(weights, points[triangles[found]]) - samples)
    depths = np.where(surface.contains(points, samples), gaps, -gaps)
    moves, is_under = np.full(len(points), _THICKENING * cell), (weights > 0.15) & (depths > -2 * cell)[:, None]
    np.minimum.at(moves, triangles[found][is_under], np.broadcast_to(depths[:, None], weights.shape)[is_under])
    moves = np.maximum(moves, -_MOST_GROWTH * cell)
    # A thin sheet keeps a cell of its thickness, or its two sides would meet.
    moves[~surface.contains(points, points - 3 * _THICKENING * cell * normals) & (moves > 0)] *= 0.5
    return moved_inward(points, triangles, moves[:, None] * normals, _LEAST_AREA)


def _feet(
    outer: np.ndarray,
    faces: np.ndarray,
    points: np.ndarray,
    triangles: np.ndarray,
    regions: np.ndarray,
    grid: Grid,
    gaps: Gaps | None,
) -> Feet:
    """The closest point of the pieces to each vertex. Beside a gap between limbs, that is on the vertex's own limb."""
    feet = _closest_among(outer, points, triangles, np.ones(len(triangles), bool))
    if gaps and gaps.carved.any():
        under = outer - grid.cell * measures.vertex_normals(outer, faces)
        is_beside = grid.sample(ndimage.maximum_filter(gaps.carved, 7).view(np.int8), outer, order=0) > 0
        own, limbs = grid.sample(gaps.limbs, under, order=0), limbs_of(regions, triangles)
        for limb in np.unique(own[is_beside & (own >= 0)]):
            at = is_beside & (own == limb)
            feet.triangle[at], feet.weights[at] = _closest_among(outer[at], points, triangles, limbs == limb)
    return feet


def _closest_among(probes: np.ndarray, points: np.ndarray, triangles: np.ndarray, among: np.ndarray) -> Feet:
    """`among` is a mask of the triangles to choose from."""
    chosen = np.flatnonzero(among & has_area(points, triangles))
    found, weights = Surface(points, triangles[chosen]).closest(points, probes)
    return Feet(chosen[found], weights / weights.sum(axis=1, keepdims=True))
