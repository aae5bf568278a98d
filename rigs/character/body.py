"""A character's body: the file's mesh, its collision body, and the mapping between the two."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from rigs.character.collision_body.build import build_collision_mesh, subdivide_regions
from rigs.character.collision_body.left_out import without_held, without_outlines, without_worn
from rigs.character.collision_body.mesh import CollisionMesh
from rigs.character.collision_body.regions import (
    finger_vertices,
    regions_by_weight,
    regions_from_shape,
    regions_from_skin,
)
from rigs.character.collision_body.settings import CollisionBodySettings
from rigs.character.collision_body.skeleton_regions import creature_regions
from rigs.character.collision_body.stand_ins import inset, stand_in_polygons
from rigs.character.humanoid.matching import match_skin
from rigs.character.humanoid.roles import REGIONS, Humanoid
from rigs.character.scale import scale_of
from rigs.errors import InputError, listing
from rigs.formats.contents.mesh import SourceMesh
from rigs.formats.contents.skeleton import Skin
from rigs.formats.loading.meshes import read_mesh
from rigs.formats.loading.playback import JointMap
from rigs.formats.loading.units import body_space
from rigs.geometry.weld import Welded, weld
from solver.geometry.measures import interpolated, vertex_normals
from solver.geometry.topology import triangle_components

_NEIGHBOURS = 6  # collision vertices that move each vertex which the collision body leaves out
_JOINT_SHARE = 0.25
_DEFAULT_COLLISION = CollisionBodySettings()


@dataclass(frozen=True, eq=False)
class Pose:
    """The animated body on one frame."""

    points: np.ndarray  # of the collision body
    source_points: Callable[[], np.ndarray]  # of the file's own vertices, computed only if asked for


@dataclass(frozen=True, eq=False)
class Body:
    points: np.ndarray  # the collision body at rest: welded, closed and wound outward
    triangles: np.ndarray
    regions: np.ndarray  # for each vertex, an index into `region_names`
    region_names: tuple[str, ...]
    skin: Skin | None  # the collision body's own weights, if the file has a skeleton
    source: SourceMesh
    warnings: tuple[str, ...]
    _welded: Welded
    _collision: CollisionMesh
    _regions: np.ndarray  # indices among the names of all regions, present or not
    humanoid: Humanoid | None = None  # which of its skeleton's joints are which
    # The file's vertices in the garments that stand in for deleted skin. `source` has them, but not their faces.
    stand_in_vertices: np.ndarray = field(default_factory=lambda: np.empty(0, int))

    @property
    def is_person(self) -> bool:
        """Whether it has all the joints that retargeting needs."""
        return self.humanoid is not None and not self.humanoid.missing

    @property
    def vertex_regions(self) -> np.ndarray:
        """The name of each vertex's region."""
        return np.array(self.region_names)[self.regions]

    @property
    def height(self) -> float:
        return float(np.ptp(self.points[:, 1]))

    @cached_property
    def scale(self) -> float:
        """Its size over a person's, by which default lengths are multiplied. It is exactly 1 for any person."""
        joints = len(self.source.skin.skeleton.names) if self.source.skin else 0
        return scale_of(self.points, has_head="head" in self.region_names, joints=joints)

    @property
    def collision_arrays(self) -> dict[str, np.ndarray]:
        """All that is slow to make, for `load_body` to take as `stored`."""
        return {**self._collision.to_arrays(), "regions": self._regions}

    @property
    def is_union(self) -> bool:
        """Whether the collision body is a new surface round the file's pieces, and not made of their own vertices."""
        return self._collision.wrap is not None

    @property
    def is_whole(self) -> bool:
        """Whether the collision body has all of the file's vertices."""
        return not self.is_union and len(self._collision.kept) == len(self._welded.vertices)

    @property
    def pieces(self) -> tuple[np.ndarray, np.ndarray]:
        """The welded points and triangles that the collision body was made from, stand-ins among them."""
        return self.source.points[self._welded.vertices], self._welded.triangles

    def in_regions(self, names: Sequence[str]) -> np.ndarray:
        """A mask of the collision body's vertices."""
        return np.isin(np.array(self.region_names)[self.regions], names)

    def pose_from_source(self, source_points: np.ndarray) -> Pose:
        """The pose in which the file's own vertices are at these points."""
        return Pose(self._collision.follow(source_points[self._welded.vertices]), lambda: source_points)

    def to_source(self, pose: Pose, cleaned_points: np.ndarray) -> np.ndarray:
        """The cleaned body in the file's count and order.

        A vertex that the collision body left out, such as a finger's, is where it was animated, moved as the cleaned
        ones around it were. So the correction is carried onto the full mesh, for rendering.
        """
        own, left_out, around, weights = self._source_mapping
        points = cleaned_points[own]
        if len(left_out):
            moved = np.einsum("vk,vki->vi", weights, (cleaned_points - pose.points)[around])
            if wrap := self._collision.wrap:  # then all are left out
                normals, welded = vertex_normals(cleaned_points, self.triangles), self._welded
                deeper = wrap.into_dents(moved[welded.vertices], cleaned_points - pose.points, normals)
                moved += deeper[welded.numbers] * (welded.numbers >= 0)[:, None]
            points[left_out] = pose.source_points()[left_out] + moved
        return points

    @cached_property
    def _source_mapping(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        from scipy.spatial import KDTree  # slow to import, and needed only for the body's own cache

        numbers = np.full(len(self._welded.vertices) + 1, -1)
        numbers[self._collision.kept] = np.arange(len(self._collision.kept))
        own = numbers[self._welded.numbers]
        left_out = np.flatnonzero(own < 0)
        nearest = np.arange(1, min(_NEIGHBOURS, len(self.points) - 1) + 2)
        places, probes = self.points, self.source.points
        if self._collision.wrap and self.skin and self.source.skin:  # so that a limb is not moved by one beside it
            places, probes = _with_joints(places, self.skin), _with_joints(probes, self.source.skin)
        distances, around = KDTree(places).query(probes[left_out], nearest)
        # Franke and Nielson's weights fall to zero at the first vertex that is not used, so the field has no steps.
        weights = (1 / (distances[:, :-1] + 1e-9) - 1 / (distances[:, -1:] + 2e-9)) ** 2
        return own, left_out, around[:, :-1], weights / weights.sum(axis=1, keepdims=True)


def _with_joints(points: np.ndarray, skin: Skin) -> np.ndarray:
    """(n, 6): each point, and a share of the mean place of the joints that move it."""
    return np.hstack([points, _JOINT_SHARE * interpolated(skin.weights, skin.skeleton.joints[skin.influences])])


def load_body(
    path: str | Path,
    *,
    units: str | None = None,
    up: str | None = None,
    parts: Sequence[str] = (),
    joints: JointMap = (),
    collision: CollisionBodySettings = _DEFAULT_COLLISION,
    garments_units: str | None = None,
    worn: Sequence[str] = (),
    stored: Mapping[str, np.ndarray] | None = None,
) -> Body:
    """Read a body and make its collision body. Where `units` or `up` is not given or stated, it is guessed.

    `garments_units` is the only unit in which its garments fit it. It overrules what the file states, with a warning.
    `worn` names the parts of the file that are simulated as garments or grooms, and so are not the body.
    One that `parts` names too stands in for missing skin: cloth collides with a smaller copy, which is not cached.
    `stored` is the `collision_arrays` of an earlier call with the same arguments, which saves making them again.
    """
    source = without_worn(read_mesh(path := Path(path), "a body", parts, worn), worn, parts)
    space, warnings = body_space(path, source.used_points, units, up, source.stated, garments_units)
    source = source.in_space(space)
    humanoid = None
    if source.skin:
        connected, humanoid, guesses = match_skin(path, source.skin, source.points, joints)
        source = replace(source, skin=connected)
        warnings += guesses
    elif joints:
        raise InputError.at(path, "it has no skeleton for `joints` to name", "Remove that, or export the skin too")
    if not parts:
        source = without_outlines(without_held(source, humanoid) if humanoid else source)
    welded = weld(source.points, source.counts, source.corners)
    if len(welded.triangles) < 2:
        raise InputError.at(path, "it has no surface to collide with", "Export the character's skin")

    skin = source.skin and source.skin.select(welded.vertices)
    names = (*REGIONS, *(tag.name for tag in collision.tags))
    stand_ins = stand_in_polygons(source, worn, parts)
    if stored is None:
        mesh, regions = _collision_body(source, welded, skin, humanoid, collision, names, stand_ins)
    else:
        mesh, regions = CollisionMesh.from_arrays(stored), stored["regions"]
    if not len(mesh.triangles):
        raise InputError.at(path, "its faces do not join into a surface", "Export the character's skin alone")

    if (count := len(np.unique(triangle_components(mesh.triangles)))) > 1:
        warnings.append(f"{path}: the body is in {count} separate pieces, and cloth collides with all of them")

    present, numbers = np.unique(regions, return_inverse=True)
    return Body(
        points=mesh.points,
        triangles=mesh.triangles,
        regions=numbers,
        region_names=tuple(names[region] for region in present),
        skin=skin and mesh.skinned_like(skin),
        source=source.with_polygons(~stand_ins) if stand_ins.any() and not stand_ins.all() else source,
        warnings=(*source.warnings, *warnings),
        _welded=welded,
        _collision=mesh,
        _regions=regions,
        humanoid=humanoid,
        stand_in_vertices=source.vertices_of(np.flatnonzero(stand_ins)),
    )


def _collision_body(
    source: SourceMesh,
    welded: Welded,
    skin: Skin | None,
    humanoid: Humanoid | None,
    settings: CollisionBodySettings,
    names: tuple[str, ...],
    stand_ins: np.ndarray,
) -> tuple[CollisionMesh, np.ndarray]:
    """The mesh as the job's settings ask for it, and each of its vertices' region, as an index into `names`."""
    points = source.points[welded.vertices]
    fingers = finger_vertices(skin, humanoid) if skin and humanoid else None
    if skin and humanoid and not humanoid.missing:
        standard = regions_from_skin(skin, humanoid)
    elif not (standard := regions_from_shape(points, welded.triangles)).any() and skin:
        is_used = np.bincount(skin.influences[skin.weights > 0], minlength=len(skin.skeleton.names)) > 0
        standard, fingers = regions_by_weight(skin, creature_regions(skin.skeleton, is_used)), None
    regions = standard.copy()
    for number, tag in enumerate(settings.tags, len(REGIONS)):
        regions[tag.mask(source)[welded.vertices]] = number
    labels = np.array(names)[regions]
    if absent := [name for name in (*settings.cull, *settings.fuse, *settings.subdivide) if name not in labels]:
        remedy = f"In `collision`, choose from {listing(np.unique(labels))}"
        raise InputError.at(source.path, f"it has no region {absent[0]}", remedy)
    culled, fused = ([labels == name for name in each] for each in (settings.cull, settings.fuse))
    mesh = build_collision_mesh(points, welded.triangles, standard, skin, fingers, culled, fused)
    if stand_ins.any():
        mesh = inset(
            mesh, points, welded.triangles, np.isin(welded.vertices, source.vertices_of(np.flatnonzero(stand_ins)))
        )
    if settings.subdivide:
        mesh = subdivide_regions(mesh, np.isin(labels[mesh.origins], settings.subdivide))
    return mesh, regions[mesh.origins]
