"""An even, single-layered sim mesh for a garment whose own faces would simulate badly."""

from typing import NamedTuple

import numpy as np

from rigs.character.body import Body
from rigs.formats.contents.mesh import SourceMesh
from rigs.garment.doubled import caps, facing_out, flaps, fold_cosines, middle_of_thick, trim
from rigs.garment.sim_mesh import GarmentMesh
from rigs.garment.tucked import meeting_border, tucked
from rigs.geometry.binding import Feet, closest_feet, with_layer_coordinates
from rigs.geometry.remesh import RemeshGoal, remesh
from rigs.geometry.t_junctions import joined_seams
from solver import Surface
from solver.geometry.measures import area_vectors, length, mean_by, neighbour_means
from solver.geometry.topology import border_vertices, compact, components, half_edges, twins, valid_triangles

EDGE = 0.017  # m, on a person
FINEST = 0.6  # of that edge, for a garment that was modelled finer
COARSE, COARSE_SHARE = 3.0, 0.25  # edges, and the share of the area in triangles longer than that
UNEVEN = 3.2  # the 95th percentile of the edges' lengths over the 5th
SLIVER, SLIVER_SHARE = 0.1, 0.01  # a triangle's height over its length, and the share of triangles under that
SEAM = 0.06  # edges between borders that are one seam
SHARP = -0.2  # the cosine between the normals on the two sides of a fold
PLEATED = 4.0  # the length of a pleated garment's deep folds, over the square root of its area
LAYER_RADIUS = 3.0  # edges


class Sheet(NamedTuple):
    """The cloth to simulate, on the vertices of a garment's welded mesh."""

    points: np.ndarray
    triangles: np.ndarray
    whole: np.ndarray  # the triangles before any were left to ride on the others
    same: np.ndarray  # the vertex that each became when seams were joined
    edge: float


class EvenMesh(NamedTuple):
    source: SourceMesh
    feet: Feet  # of the vertices of the garment's file
    attached: np.ndarray  # its vertices that must stay on the skin


def sheet_to_remesh(
    mesh: GarmentMesh, body: Body, weld: float | None, carry_trim: bool, *, stands_in: bool = False
) -> Sheet | None:
    """None if the garment is best simulated as it is: it is even and single, or has pleats that would be blunted."""
    points, edge = mesh.points, EDGE * body.scale
    joined = None if weld == 0 else joined_seams(points, mesh.triangles, weld or SEAM * edge)
    triangles = whole = joined.triangles if joined else mesh.triangles
    if _is_pleated(points, whole, edge):
        return None
    is_uneven, cosines = _is_uneven(points, whole, edge), fold_cosines(points, whole)
    if is_uneven or np.count_nonzero(cosines < 0.3) > 12:
        facing = facing_out(points, whole, body.points, body.triangles)
        points, is_lining = middle_of_thick(points, whole, facing, edge)
        triangles, facing = whole[~is_lining], facing[~is_lining]
        if not (is_cap := caps(points, triangles, body.points, body.triangles, edge)).all():
            triangles, facing = triangles[~is_cap], facing[~is_cap]
        if carry_trim:
            triangles = triangles[~flaps(points, triangles, facing, edge)]
            triangles = triangles[~trim(points, triangles, edge)]
    is_changed = stands_in or joined or len(triangles) < len(whole)
    area = length(area_vectors(points, triangles)).sum()
    if not (is_uneven or is_changed) or area < 8 * edge**2:
        return None
    edge = float(np.clip(np.sqrt(area / len(triangles) * 4 / np.sqrt(3)), FINEST * edge, edge))
    return Sheet(points, triangles, whole, joined.same if joined else np.arange(len(points)), edge)


def even_mesh(mesh: GarmentMesh, sheet: Sheet, wearer: Body | None = None) -> EvenMesh:
    """`wearer` is given if the garment stands in for its skin."""
    layered = with_layer_coordinates(sheet.points, sheet.whole, LAYER_RADIUS * sheet.edge)
    used, numbers = compact(sheet.triangles, len(layered))
    points, triangles = _remeshed(layered[used], numbers[sheet.triangles], sheet.edge)
    attached = np.empty(0, int)
    if wearer and not (is_tucked := tucked(points[:, :3], triangles, wearer, EDGE * wearer.scale)).all():
        meeting = meeting_border(points[:, :3], triangles, mesh.points, wearer, EDGE * wearer.scale)
        kept, numbers = compact(triangles[~is_tucked], len(points))
        attached = np.flatnonzero(np.isin(kept, np.r_[meeting, triangles[is_tucked].ravel()]))
        points, triangles = points[kept], numbers[triangles[~is_tucked]]

    own = np.column_stack([mesh.points, layered[sheet.same, 3:]])
    is_joined = np.append(np.isin(own[:, -1], layered[used, -1]), False)[mesh.sim_index]
    feet = closest_feet(points[:, :3], triangles, mesh.anchor_points)
    feet.triangle[is_joined], feet.weights[is_joined] = closest_feet(points, triangles, own[mesh.sim_index[is_joined]])
    return EvenMesh(_with_attributes(mesh, own, points, triangles, feet), feet, attached)


def _lengths(points: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    tails, heads = half_edges(triangles)
    return length(points[tails] - points[heads]).reshape(-1, 3)


def _is_uneven(points: np.ndarray, triangles: np.ndarray, edge: float) -> bool:
    lengths, areas = _lengths(points, triangles), length(area_vectors(points, triangles))
    (short, long), longest = np.quantile(lengths, [0.05, 0.95]), lengths.max(axis=1)
    is_coarse = areas[longest > COARSE * edge].sum() > COARSE_SHARE * areas.sum()
    return bool(is_coarse or long > UNEVEN * short or np.mean(2 * areas < SLIVER * longest**2) > SLIVER_SHARE)


def _is_pleated(points: np.ndarray, triangles: np.ndarray, edge: float) -> bool:
    """Pleats have as many valleys as ridges. The rims of a thick garment are as sharp, but all turn one way."""
    normals, neighbour = area_vectors(points, triangles), twins(triangles)[0]
    lengths, areas = _lengths(points, triangles).ravel(), length(normals)
    is_deep = 2 * areas.repeat(3) > 0.25 * edge * lengths
    is_pleat = (fold_cosines(points, triangles) < -0.7) & is_deep & is_deep[neighbour]
    centres = points[triangles].mean(axis=1).repeat(3, axis=0)
    is_valley = ((centres[neighbour] - centres) * normals.repeat(3, axis=0)).sum(axis=1) > 0
    paired = min(lengths[is_pleat & is_valley].sum(), lengths[is_pleat & ~is_valley].sum())  # each edge counts twice
    return bool(paired > PLEATED * np.sqrt(areas.sum()))


def _remeshed(points: np.ndarray, triangles: np.ndarray, edge: float) -> tuple[np.ndarray, np.ndarray]:
    """Even triangles. Folds and knots that are too small for them are smoothed away, so the file's will ride there."""
    goal, counts, (places, faces) = RemeshGoal(lambda _: edge, None), [0, len(points)], (points, triangles)
    while len(counts) < 16 and abs(counts[-1] - counts[-2]) > 0.02 * counts[-1]:
        points, triangles = remesh(points, triangles, goal, rounds=2)
        counts.append(len(points))
    points, triangles = _without_pinholes(closest_feet(places, faces, points).of(places, faces), triangles, edge)
    points, triangles = remesh(points, triangles, goal, rounds=1)
    for _ in range(8):
        if not (rough := _rough_vertices(points, triangles, edge)).any():
            break
        rate = np.where(np.isin(np.arange(len(points)), border_vertices(triangles)), 0.15, 0.6) * rough
        for _ in range(2):
            points = points + rate[:, None] * (neighbour_means(points, triangles) - points)
        points, triangles = remesh(points, triangles, goal, rounds=1)
    return points, triangles


def _without_pinholes(points: np.ndarray, triangles: np.ndarray, edge: float) -> tuple[np.ndarray, np.ndarray]:
    """Each hole that is smaller than a triangle, such as a buttonhole, becomes one vertex."""
    tails, heads = np.array(half_edges(triangles))[:, twins(triangles)[1] == 1]
    hole = components(len(points), tails, heads)
    is_small = np.bincount(hole[tails], length(points[tails, :3] - points[heads, :3]), len(points)) < 2 * edge
    same = np.where(is_small[hole], hole, np.arange(len(points)))
    triangles = same[triangles][valid_triangles(same[triangles])]
    used, numbers = compact(triangles, len(points))
    return mean_by(same, points, len(points))[used], numbers[triangles]


def _rough_vertices(points: np.ndarray, triangles: np.ndarray, edge: float) -> np.ndarray:
    """A mask of the corners of triangles that are at a sharp fold, or that cross cloth of their own layer."""
    places, centres = points[:, :3], points[triangles].mean(axis=1)
    is_rough: np.ndarray = fold_cosines(places, triangles).reshape(-1, 3).min(axis=1) < SHARP
    pairs = Surface(places, triangles).crossings(places)
    is_rough[pairs[length(centres[pairs[:, 0], 3:] - centres[pairs[:, 1], 3:]) < edge / 2]] = True
    return np.bincount(triangles[is_rough].ravel(), minlength=len(points)) > 0


def _with_attributes(
    mesh: GarmentMesh, own: np.ndarray, points: np.ndarray, triangles: np.ndarray, feet: Feet
) -> SourceMesh:
    """The new mesh with the file's UVs, groups, materials and maps. `own` is the old one with its layer coordinates."""
    source, under = mesh.source, closest_feet(own, mesh.triangles, points[triangles].mean(axis=1)).triangle
    polygons = np.repeat(np.arange(len(source.counts)), source.counts)[mesh.corners[under, 0]]

    def carried(members: np.ndarray) -> np.ndarray:
        """A set that is on no new triangle, such as a button's, goes to those that it rides on."""
        found = np.flatnonzero(np.isin(polygons, members))
        return found if len(found) else np.unique(feet.triangle[source.vertices_of(members)])

    at_vertices = closest_feet(own, mesh.triangles, points)
    return SourceMesh(
        source.path,
        points[:, :3],
        np.full(len(triangles), 3),
        triangles.ravel(),
        None
        if mesh.uvs is None
        else _extended(mesh.points[mesh.triangles[under]], mesh.uvs[under], points[triangles, :3]),
        groups={name: carried(each) for name, each in source.groups.items()},
        materials={name: carried(each) for name, each in source.materials.items()},
        maps={name: at_vertices.of(values, source.corners[mesh.corners]) for name, values in source.maps.items()},
    )


def _extended(corners: np.ndarray, uvs: np.ndarray, places: np.ndarray) -> np.ndarray:
    """UVs at each new triangle's places, all by the map of one old triangle, so that none spans a UV seam."""
    shares = (places - corners[:, :1]) @ np.linalg.pinv(corners[:, 1:] - corners[:, :1])
    return (uvs[:, :1] + shares @ (uvs[:, 1:] - uvs[:, :1])).reshape(-1, 2)
