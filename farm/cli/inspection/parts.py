"""Measures of each object of a character's file: what lies under it, whether it is a sheet, and what carries it."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

import rigs
from rigs.character.collision_body.regions import regions_from_skin
from rigs.character.humanoid.roles import REGIONS, Humanoid
from rigs.formats.loading.meshes import matching
from rigs.geometry.binding import closest_feet
from rigs.geometry.weld import weld
from solver.geometry.measures import area_vectors, cone_volumes, dot, length, unit, vertex_areas, winding_numbers
from solver.geometry.sampling import scattered
from solver.geometry.topology import half_edges, triangle_components, twins

RAYS = 128  # from each part
MOST_PAIRS = 2_000_000  # of a ray and a triangle, that are tested at once
THIN = 0.03  # heights: two skins that are nearer than this are one thick sheet
REACH = 0.15  # heights, within which another part is under this one
SUNK = 0.004  # heights by which a part may be sunk into the one that it covers
TRUNK = ("pelvis", "belly", "chest")
NECK, CROTCH, ANKLE = 0.85, 0.48, 0.1  # heights, on a character whose skeleton does not say
SAME = 1e-4  # heights between the two sides of a cut
MOST_PROBES = 200  # points of other parts that are tested for being inside one


@dataclass(frozen=True, eq=False)
class Part:
    """Lengths are in heights of the character, from its lowest point, and shares are of the part's area."""

    name: str  # as `parts` accepts it
    labels: str  # its name and its materials', which may say what it is
    samples: np.ndarray  # points that are spread evenly over it
    corners: np.ndarray  # (n, 3, 3), of its triangles
    area: float
    pieces: np.ndarray  # the area of each of its connected pieces
    border: float  # the length of its open edges, over the root of its area
    rigid: float  # the share that is in pieces which one joint carries whole
    regions: dict[str, float]  # the share that is on the head, the hands and the feet
    covering: float  # the share that lies over another part
    two_sided: float  # the share that has its own lining just behind it
    hollow: float  # the share that has only its own far side behind it
    empty: float  # the share that faces its own far side, with no other part near the middle, as legs are in a gown
    joined: float  # the share of its border that is also another part's, as where a skin was cut in two
    on_trunk: float  # the share that is on the pelvis, the belly and the chest
    enclosed: float  # the area of other parts that it surrounds, over its own

    def distances_to(self, places: np.ndarray) -> np.ndarray:
        points = self.corners.reshape(-1, 3)
        triangles = np.arange(len(points)).reshape(-1, 3)
        return length(closest_feet(points, triangles, places).of(points, triangles) - places)


class PartMeasurer:
    def __init__(self, mesh: rigs.SourceMesh, objects: Iterable[np.ndarray], humanoid: Humanoid | None) -> None:
        """`mesh` has Y up, and `objects` has the polygons of each of its surfaces."""
        low, height = mesh.used_points.min(axis=0), np.ptp(mesh.used_points[:, 1])
        self._mesh, self._points = mesh, (mesh.points - low) / height
        surfaces = [_surface(mesh, self._points, each) for each in objects]
        self._triangles, self._polygons = map(np.concatenate, zip(*surfaces, strict=True))
        self._caster = _RayCaster(self._points[self._triangles])
        self._regions, self._is_trunk = _regions(mesh, self._points, humanoid)
        self._centres = KDTree(self._points[self._triangles].mean(axis=1))
        self._areas = np.bincount(self._polygons, length(area_vectors(self._points, self._triangles)), len(mesh.counts))

    def area_of(self, polygons: np.ndarray) -> float:
        return float(self._areas[polygons].sum())

    def part(self, name: str, labels: str, polygons: np.ndarray) -> Part:
        """The polygons must have some area."""
        mesh, points, random = self._mesh, self._points, np.random.default_rng(0)
        own, area = _surface(mesh, points, polygons)[0], self.area_of(polygons)
        is_own = np.isin(self._polygons, polygons)
        samples, normals = scattered(points, own, RAYS, random)
        ray, hit, depth, is_entering = self._caster.hits(samples, -normals)
        far_side, is_behind = np.full(RAYS, np.inf), is_own[hit] & (depth > 1e-5)
        np.minimum.at(far_side, ray[is_behind], depth[is_behind])
        is_lined = far_side < THIN
        is_near = (depth > -SUNK) & (depth < REACH) & (is_lined[ray] | (depth < far_side[ray]))
        covers = np.isin(np.arange(RAYS), ray[~is_own[hit] & is_entering & is_near])
        is_hollow = ~covers & ~is_lined & np.isfinite(far_side)
        across, is_past_lining = np.full(RAYS, np.inf), is_behind & (depth > THIN)
        np.minimum.at(across, ray[is_past_lining], depth[is_past_lining])
        is_open = ~covers & np.isfinite(across)
        middles = samples[is_open] - normals[is_open] * across[is_open, None] / 2
        both_skins = 1 + is_lined.mean()  # a lining's rays go outward
        tails, heads = (each[twins(own)[1] == 1] for each in half_edges(own))
        gaps = KDTree(points[np.unique(self._triangles[~is_own])]).query(points[tails], distance_upper_bound=SAME)[0]
        pieces, shares = triangle_components(own), vertex_areas(points, own) / area
        materials = [each for each, faces in mesh.materials.items() if np.isin(polygons, faces).mean() > 0.5]
        return Part(
            name=name,
            labels=" ".join([labels, *materials]),
            samples=samples,
            corners=points[own],
            area=area,
            pieces=np.bincount(np.unique(pieces, return_inverse=True)[1], length(area_vectors(points, own))),
            border=float(length(points[tails] - points[heads]).sum() / area**0.5),
            rigid=float(shares @ _rigid_vertices(mesh, own, pieces)),
            regions={kind: float(shares @ mask) for kind, mask in self._regions.items()},
            covering=float(min(covers.mean() * both_skins, 1)),
            two_sided=float(is_lined.mean()),
            hollow=float(is_hollow.mean()),
            empty=float(min(is_own[self._centres.query(middles)[1]].sum() * both_skins / RAYS, 1)),
            joined=float(np.isfinite(gaps).sum() / max(len(gaps), 1)),
            on_trunk=float(shares @ self._is_trunk),
            enclosed=_enclosed_area(points, own, self._triangles[~is_own], random) / area,
        )


def separate_parts(mesh: rigs.SourceMesh) -> dict[str, np.ndarray]:
    """The polygons of each object; or of its materials, where those are its own and share no vertices."""
    found: dict[str, np.ndarray] = {}
    for name in (name for name in mesh.objects or mesh.groups if name in mesh.groups):  # an OBJ has only groups
        own = mesh.groups[name]
        inner = {each: faces for each, faces in mesh.materials.items() if np.isin(faces, own).all()}
        is_tiled = sum(map(len, inner.values())) == len(own) and not any(matching(each, mesh.groups) for each in inner)
        found |= inner if len(inner) > 1 and is_tiled and _are_apart(mesh, list(inner.values())) else {name: own}
    return found


def _are_apart(mesh: rigs.SourceMesh, sets: list[np.ndarray]) -> bool:
    """Whether some of these sets of polygons are meshes of their own, and not only colours on one surface."""
    places = [np.unique(mesh.points[mesh.vertices_of(each)], axis=0) for each in sets]
    _, same, counts = np.unique(np.vstack(places), axis=0, return_inverse=True, return_counts=True)
    is_shared = np.split(counts[same.ravel()] > 1, np.cumsum(list(map(len, places)))[:-1])
    return any(not each.any() for each in is_shared)


def _surface(mesh: rigs.SourceMesh, points: np.ndarray, polygons: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The welded triangles of some polygons, wound outward on the whole; and the polygon of each."""
    own = mesh.with_polygons(np.isin(np.arange(len(mesh.counts)), polygons))
    welded = weld(points, own.counts, own.corners)
    triangles = welded.vertices[welded.triangles]
    is_inside_out = len(triangles) and cone_volumes(points[welded.vertices], welded.triangles).sum() < 0
    return triangles[:, ::-1] if is_inside_out else triangles, np.sort(polygons).repeat(own.counts)[
        welded.corners[:, 0]
    ]


def _regions(
    mesh: rigs.SourceMesh, points: np.ndarray, humanoid: Humanoid | None
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Masks of the vertices on the head, the hands and the feet; and of those on the trunk."""
    if mesh.skin and humanoid and not humanoid.missing:
        names = np.array(REGIONS)[regions_from_skin(mesh.skin, humanoid)]
        extremities = {kind: np.char.endswith(names, kind) for kind in ("head", "hand", "foot")}
        return extremities, np.isin(names, TRUNK)
    y = points[:, 1]
    return {"head": y > NECK, "hand": np.zeros(len(y), bool), "foot": y < ANKLE}, (y > CROTCH) & (y < NECK)


def _rigid_vertices(mesh: rigs.SourceMesh, triangles: np.ndarray, pieces: np.ndarray) -> np.ndarray:
    """A mask of the vertices of the pieces that one joint carries whole."""
    is_rigid = np.zeros(len(mesh.points), bool)
    if skin := mesh.skin:
        main = skin.influences[np.arange(len(skin.weights)), skin.weights.argmax(axis=1)]
        bends = (np.ptp(main[triangles], axis=1) > 0) | (skin.weights.max(axis=1)[triangles].min(axis=1) < 0.99)
        is_rigid[triangles[~np.isin(pieces, pieces[bends])]] = True
    return is_rigid


def _enclosed_area(points: np.ndarray, own: np.ndarray, others: np.ndarray, random: np.random.Generator) -> float:
    """The area of the `others` around which the generalised winding number of a part is over a half."""
    corners, centres = points[own].reshape(-1, 3), points[others].mean(axis=1)
    near = others[((centres > corners.min(axis=0)) & (centres < corners.max(axis=0))).all(axis=1)]
    if not (area := float(length(area_vectors(points, near)).sum())):
        return 0.0
    probes = scattered(points, near, int(np.clip(MOST_PAIRS // len(own), 16, MOST_PROBES)), random)[0]
    return area * float(np.mean(winding_numbers(points, own, probes) > 0.5))


def short_name(name: str, mesh: rigs.SourceMesh) -> str:
    """The last step of a USD or Alembic path, where that selects no other object."""
    step = name.rsplit("/", 1)[-1]
    return step if matching(step, mesh.groups) == [name] else name


class _RayCaster:
    """Tests a few lines against every triangle, by the signs of their Plücker products with its sides."""

    def __init__(self, corners: np.ndarray) -> None:
        ahead = np.roll(corners, -1, axis=1)
        self._sides = np.concatenate([np.cross(corners, ahead), ahead - corners], axis=2).transpose(1, 2, 0).copy()
        self._first = corners[:, 0]
        self._normals = unit(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))

    def hits(self, starts: np.ndarray, directions: np.ndarray) -> tuple[np.ndarray, ...]:
        """For each hit: the line, the triangle, the signed distance along the line, and whether it meets the front."""
        lines, found = np.hstack([directions, np.cross(starts, directions)]), []
        for batch in np.array_split(np.arange(len(lines)), 1 + len(lines) * len(self._first) // MOST_PAIRS):
            a, b, c = lines[batch] @ self._sides > 0
            line, triangle = np.nonzero((a == b) & (b == c))
            found.append(np.column_stack([batch[line], triangle]))
        line, triangle = np.vstack(found).T
        slopes = dot(directions[line], self._normals[triangle])
        line, triangle, slopes = (each[np.abs(slopes) > 1e-6] for each in (line, triangle, slopes))
        return line, triangle, dot(self._first[triangle] - starts[line], self._normals[triangle]) / slopes, slopes < 0
