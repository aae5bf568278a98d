"""Where a garment that stands in for deleted skin is tucked into its wearer, or meets the rest of the character.

Cloth that is modelled into a boot, under hair or across a neck cannot be drawn out, and a border that slid away from
a wrist or a waist would show that there is nothing under it. So the first is not simulated, and both stay on the skin.
Distances are in `edge`, the edge length of the sim mesh.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from rigs.character.body import Body
from rigs.formats.contents.mesh import SourceMesh
from solver import Surface
from solver.geometry.measures import area_vectors, interpolated, length
from solver.geometry.topology import border_vertices, components, sides, triangle_components

SAME = 1e-5  # m on a person, between a garment's vertex and the same vertex in its wearer's file
TUCKED = 0.5  # edges under the collision body, that some of a tucked patch is; dressing pushes out a shallower one
MEETING = 0.75  # edges from a border to another piece of the character
JOINED = 0.01  # edges from a vertex of the file to another piece, with which it shares a seam
SCRAP = 0.02  # of the area: a smaller piece that the tucked cloth cuts off goes with it


class OnSkin(NamedTuple):
    """For each vertex of a garment's file."""

    vertices: np.ndarray  # its number in the wearer's file
    shares: np.ndarray  # from 0 where the sim carries it, to 1 where it moves as it does in that file


def stands_in(points: np.ndarray, body: Body) -> bool:
    """Whether these are the points of a garment that stands in for the body's skin."""
    places = body.source.points[body.stand_in_vertices]
    return bool(len(places) and KDTree(places).query(points)[0].max() < SAME * body.scale)


def tucked(points: np.ndarray, triangles: np.ndarray, body: Body, edge: float) -> np.ndarray:
    """A mask of the triangles of an even mesh that are not to be simulated."""
    depths, pairs = Surface(body.points, body.triangles).depths(body.points, points)[0], sides(triangles)
    patch = components(len(points), *pairs[(depths[pairs] > 0).all(axis=1)].T)
    is_tucked = np.isin(patch, patch[depths > TUCKED * edge])[triangles].any(axis=1)
    areas, left = length(area_vectors(points, triangles)), triangles[~is_tucked]
    if len(left):
        piece = triangle_components(left)
        is_cut = np.bincount(piece, np.isin(left, triangles[is_tucked]).any(axis=1)) > 0
        is_tucked[~is_tucked] = (is_cut & (np.bincount(piece, areas[~is_tucked]) < SCRAP * areas.sum()))[piece]
    return is_tucked


def meeting_border(points: np.ndarray, triangles: np.ndarray, own: np.ndarray, body: Body, edge: float) -> np.ndarray:
    """The border's vertices that are against another piece of the character. `own` are the points of its file."""
    border = border_vertices(triangles)
    return border[_gaps_to_others(points[border], own, body) < MEETING * edge]


def on_skin(source: SourceMesh, attached: np.ndarray, body: Body, edge: float) -> OnSkin:
    """`attached` is the share of the sim mesh under each of the file's vertices that stays on the skin."""
    points = source.points
    vertices = body.stand_in_vertices[KDTree(body.source.points[body.stand_in_vertices]).query(points)[1]]
    depths = Surface(body.points, body.triangles).depths(body.points, points)[0]
    is_joined = _gaps_to_others(points, source.used_points, body) < JOINED * edge
    return OnSkin(vertices, np.where(is_joined | (depths > TUCKED * edge), 1, attached))


def _gaps_to_others(probes: np.ndarray, own: np.ndarray, body: Body) -> np.ndarray:
    """From each probe to the character's pieces, but for the garment that has the points `own`."""
    places, faces = body.pieces
    is_own = KDTree(own).query(places)[0] < SAME * body.scale
    if not len(probes) or not len(faces := faces[~is_own[faces].all(axis=1)]):
        return np.full(len(probes), np.inf)
    found, weights = Surface(places, faces).closest(places, probes)
    return length(interpolated(weights, places[faces[found]]) - probes)
