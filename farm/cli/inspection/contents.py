"""What a file holds, and how a job would read it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import rigs
from farm.cli.inspection.classify import DressedParts, dressed_parts, is_a_body
from farm.job.paths import file_and_take
from farm.store.demo_assets import cached_demo_assets
from rigs import formats
from rigs.character.autorig.rigging import with_skeleton
from rigs.character.humanoid.matching import match_clip
from rigs.character.humanoid.roles import ROLES
from rigs.formats.loading.caches import read_recording
from rigs.formats.loading.meshes import read_curves, read_mesh
from rigs.geometry.weld import triangulate
from rigs.groom.loading import groom_of, read_hair

SHOWN_FRAMES = 6  # of an animation, in its picture
MOST_DRAWN = 2000  # frames
SIDES = (("front", 0.0), ("side", np.pi / 2), ("back", np.pi))


class View(NamedTuple):
    label: str
    points: np.ndarray
    triangles: np.ndarray | None
    turn: float = 0.0  # radians about the vertical
    strands: np.ndarray | None = None  # (segments, 2, 3), that are drawn too
    skeleton: rigs.Skeleton | None = None  # that is drawn over it


@dataclass
class Contents:
    facts: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)  # why a job could not use it as a body, garment or clip
    views: list[list[View]] = field(default_factory=list)  # rows of a picture


def body_in(path: Path) -> rigs.Body:
    """A file's body, without the garments and hair that it may hold too."""
    dressed = dressed_parts(read_mesh(path, "a body"))
    dressed = DressedParts() if dressed.is_doubtful else dressed
    return rigs.load_body(path, parts=dressed.body, worn=dressed.worn)


def contents_of(name: Path, body: rigs.Body | None, **reading: Any) -> Contents:
    """`reading` has `units`, `up` and `parts`. Raises InputError if it holds nothing that can be read."""
    (path, take), found, problems = file_and_take(name), Contents(), []
    mesh = None
    if formats.can_read(path, formats.MESH):
        try:
            mesh = read_mesh(path, "a mesh", reading["parts"])
        except rigs.InputError as problem:
            problems.append(problem)
    own, curves = _add_mesh(found, mesh, body, reading) if mesh else None, None
    if formats.can_read(path, formats.CURVES):
        try:
            curves = read_curves(path, reading["parts"])
        except rigs.InputError as problem:
            problems += [problem] * (mesh is None)
    if curves:
        problems.clear()
        _add_curves(found, curves, body or own, reading)
    if formats.can_read(path, formats.ANIMATION) or not (mesh or curves or problems):
        try:
            _add_animation(found, path, rigs.Playback(take=take), body or own, may_retarget=not found.refusals)
        except rigs.InputError as problem:
            problems.append(problem)
    if not found.facts:
        raise rigs.InputError("\n".join(dict.fromkeys(map(str, problems))))
    found.refusals += [str(each) for each in problems if "it holds no " not in str(each)]
    found.warnings = list(dict.fromkeys(found.warnings))
    return found


def _add_mesh(
    found: Contents, mesh: rigs.SourceMesh, body: rigs.Body | None, reading: dict[str, Any]
) -> rigs.Body | None:
    """Add the mesh's facts and views. Returns it loaded as a body, if it is one."""
    kinds = {"triangles": mesh.counts == 3, "quads": mesh.counts == 4, "larger polygons": mesh.counts > 4}
    facts: dict[str, Any] = {"vertices": len(mesh.points), **{kind: int(mask.sum()) for kind, mask in kinds.items()}}
    facts |= {"UVs": mesh.uvs is not None, "objects": list(mesh.objects), "materials": list(mesh.materials)}
    facts |= {"groups": [name for name in mesh.groups if name not in mesh.objects], "maps": list(mesh.maps)}
    found.facts["mesh"] = facts | {"joints": len(mesh.skin.skeleton.names) if mesh.skin else 0}
    dressed = DressedParts() if body or reading["parts"] else dressed_parts(mesh)
    found.warnings += dressed.warnings
    if dressed.is_dressed:
        roles = {"body parts": dressed.body, "garments": dressed.worn, "hair cards": dressed.hair}
        found.facts["as a dressed character"] = {role: list(parts) for role, parts in roles.items() if parts}
        reading = {**reading, "parts": dressed.body}
    loaded: rigs.Body | rigs.GarmentMesh | None = None
    try:
        if body is None and (dressed.is_dressed or (mesh.skin and not reading["parts"]) or is_a_body(mesh)):
            loaded = rigs.load_body(mesh.path, **reading, worn=dressed.worn)
            facts = {"collision vertices": len(loaded.points), "regions": list(loaded.region_names)}
            facts |= {"takes mocap": (takes_mocap := with_skeleton(loaded).is_person)}
            facts |= {"skeleton": "rigged automatically"} if takes_mocap and not loaded.skin else {}
            if loaded.skin and loaded.humanoid:
                facts["joints"] = _roles(loaded.skin.skeleton, loaded.humanoid.joints)
        else:
            loaded = rigs.load_garment(mesh.path, body=body, **reading)
            facts = {"simulated vertices": len(loaded.points)}
        mesh = mesh.in_space(loaded.source.space) if dressed.is_dressed else loaded.source
        size = np.ptp(loaded.points, axis=0).round(3).tolist()
        role = "as a body" if isinstance(loaded, rigs.Body) else "as a garment"
        found.facts[role] = {**vars(mesh.space), "width, height and depth in m": size, **facts}
        found.warnings += loaded.warnings
    except rigs.InputError as problem:
        found.refusals.append(str(problem))
    triangles = mesh.corners[triangulate(mesh.points, mesh.counts, mesh.corners)]
    found.views.append([View(label, mesh.points, triangles, turn) for label, turn in SIDES])
    found.views[-1].append(View("top", rigs.Space(up="z").to_file(mesh.points), triangles))
    if isinstance(loaded, rigs.Body):
        found.views[-1].append(View("collision body", loaded.points, loaded.triangles))
        found.views.append(
            [View(f"collision body, {side}", loaded.points, loaded.triangles, at) for side, at in SIDES[1:]]
        )
        if skin := with_skeleton(loaded).skin:
            shown = ((f"skeleton, {label}", turn) for label, turn in SIDES[:2])
            found.views[-1] += [View(label, mesh.points, triangles, turn, None, skin.skeleton) for label, turn in shown]
        return loaded
    return None


def _add_curves(found: Contents, curves: rigs.SourceMesh, body: rigs.Body | None, reading: dict[str, Any]) -> None:
    found.facts["curves"] = {"curves": len(curves.counts), "points": len(curves.points), "groups": list(curves.groups)}
    curves, skin = curves.in_space(curves.stated or rigs.Space()), (np.empty((0, 3)), np.empty((0, 3), int))
    if body:
        try:
            groom = groom_of(read_hair(curves.path, body, **reading), body)
            curves, (guides, points, _), skin = groom.source, groom.guides.shape, (body.points, body.triangles)
            found.facts["as a groom"] = {**vars(curves.space), "guides": guides, "points on each": points}
            found.warnings += curves.warnings
        except rigs.InputError as problem:
            found.refusals.append(str(problem))
    starts = np.setdiff1d(np.arange(len(curves.corners)), np.cumsum(curves.counts) - 1)
    strands = curves.points[curves.corners[starts[:, None] + [0, 1]]]
    found.views += [[View(label, *skin, turn, strands) for label, turn in SIDES]] * bool(len(strands))


def _add_animation(
    found: Contents, path: Path, playback: rigs.Playback, body: rigs.Body | None, *, may_retarget: bool
) -> None:
    recording = read_recording(path, playback.take)
    found.warnings += recording.warnings
    if clip := recording.clip:
        clip, person, _ = match_clip(clip, ())
        facts = {"frames": clip.frames, "first": clip.first, "fps": round(clip.fps, 3), "takes": list(recording.takes)}
        found.facts["skeleton's motion"] = facts | {
            "joints": len(clip.skeleton.names),
            "matched": _roles(clip.skeleton, person.joints),
        }
    if cache := recording.points:
        facts = {"vertices": cache.vertices, "first": float(cache.first), "last": float(cache.last)}
        found.facts["moving points"] = facts | {"fps": round(cache.fps, 3) if cache.fps else "the job's"}
    if cache and body is None and (clip is None or not may_retarget or "as a garment" in found.facts):
        frames = np.unique(np.linspace(cache.first, cache.last, SHOWN_FRAMES).round())
        space = rigs.Space(up=cache.up or "y")
        found.views.append([View(f"{frame:g}", space.to_world(cache.at(frame)), None, 0.5) for frame in frames])
        return
    body = body or rigs.load_body(cached_demo_assets() / "bodies/slim.glb")
    animation = rigs.load_animation(
        path, body, fps=24, preroll=rigs.Preroll(0, 0), max_frames=MOST_DRAWN, playback=playback
    )
    found.warnings += animation.warnings
    wanted = set(np.linspace(0, animation.frames - 1, SHOWN_FRAMES).round().tolist())
    poses = ((frame, pose) for frame, pose in enumerate(animation.poses()) if frame in wanted)
    triangles = body.source.corners[triangulate(body.source.points, body.source.counts, body.source.corners)]
    found.views.append([View(f"{frame / 24:.2f} s", pose.source_points(), triangles, 0.5) for frame, pose in poses])


def _roles(skeleton: rigs.Skeleton, joints: dict[str, int]) -> dict[str, str]:
    return {role: skeleton.names[joints[role]] for role in ROLES if role in joints}
