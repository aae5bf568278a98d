"""Join the objects of a file into one mesh."""

from collections import Counter
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np

from rigs.errors import InputError, listing
from rigs.formats.contents.look import Look, join_looks
from rigs.formats.contents.mesh import SourceMesh, Spline
from rigs.formats.contents.skeleton import Skin
from rigs.limits import check_limit


def join_meshes(path: Path, objects: Sequence[tuple[str, SourceMesh]]) -> SourceMesh:
    """A file's meshes as one. Consecutive meshes of the same name are one object. All skins share one skeleton."""
    meshes = [mesh for _, mesh in objects]
    if not any(len(mesh.counts) for mesh in meshes):
        raise InputError.at(path, "it holds no mesh with faces", "Export it with its mesh")
    starts = np.cumsum([0, *(len(mesh.points) for mesh in meshes)])
    check_limit(path, "vertices", starts[-1])
    columns = {key: values.shape[1] for mesh in meshes for key, values in mesh.maps.items()}
    influences = max(mesh.skin.weights.shape[1] if mesh.skin else 0 for mesh in meshes)
    check_limit(path, "values in maps or skin weights", starts[-1] * max(sum(columns.values()), influences))
    sizes: dict[str, int] = {}
    groups: dict[str, list[np.ndarray]] = {}
    materials: dict[str, list[np.ndarray]] = {}
    maps: dict[str, np.ndarray] = {}
    polygons = 0
    for (name, mesh), start in zip(objects, starts, strict=False):
        sizes[name] = sizes.get(name, 0) + len(mesh.points)
        for key, members in {name: np.arange(len(mesh.counts)), **mesh.groups}.items():
            groups.setdefault(key, []).append(members + polygons)
        for key, members in mesh.materials.items():
            materials.setdefault(key, []).append(members + polygons)
        for key, values in mesh.maps.items():
            whole = maps.setdefault(key, np.zeros((starts[-1], values.shape[1]), np.float32))
            whole[start : start + len(values), : values.shape[1]] = values[:, : whole.shape[1]]
        polygons += len(mesh.counts)
    uvs = [np.zeros((len(mesh.corners), 2)) if mesh.uvs is None else mesh.uvs for mesh in meshes]
    return SourceMesh(
        path,
        np.vstack([mesh.points for mesh in meshes]),
        np.concatenate([mesh.counts for mesh in meshes]),
        np.concatenate([mesh.corners + start for mesh, start in zip(meshes, starts, strict=False)]),
        np.nan_to_num(np.vstack(uvs)) if any(mesh.uvs is not None for mesh in meshes) else None,
        skin := _joined_skin(meshes),
        objects=sizes,
        props=() if skin is None else tuple(dict.fromkeys(name for name, mesh in objects if mesh.skin is None)),
        groups={name: np.concatenate(each) for name, each in groups.items()},
        materials={name: np.concatenate(each) for name, each in materials.items()},
        maps=maps,
        spline=meshes[0].spline if len({mesh.spline for mesh in meshes}) == 1 else Spline(),
        widths=_joined_widths(meshes),
        look=cache(partial(_joined_look, objects)),
    )


def animated_visibility_warning(path: Path, names: Sequence[str]) -> str:
    """The warning for objects whose visibility is animated: a sim has one topology."""
    return f"{path}: kept {listing(names, 4)} on every frame, though hidden on some; set `parts` to choose otherwise"


def unique_names(names: Sequence[str]) -> list[str]:
    """The names, with a number added to each that repeats an earlier one."""
    seen, numbered = Counter[str](), []
    for name in names:
        seen[name] += 1
        numbered.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return numbered


def _joined_look(objects: Sequence[tuple[str, SourceMesh]]) -> Look:
    looks = [mesh.look() if mesh.look else mesh.plain_look().named([name]) for name, mesh in objects]
    return join_looks([name for name, _ in objects], looks, [len(mesh.corners) for _, mesh in objects])


def _joined_widths(meshes: Sequence[SourceMesh]) -> np.ndarray | None:
    """The widths of all the curves. Those without any take the mean of the others'."""
    if not (given := [mesh.widths for mesh in meshes if mesh.widths is not None and len(mesh.widths)]):
        return None
    mean = np.concatenate(given).mean()
    return np.concatenate([np.full(len(mesh.points), mean) if mesh.widths is None else mesh.widths for mesh in meshes])


def _joined_skin(meshes: Sequence[SourceMesh]) -> Skin | None:
    """The skin weights of all the meshes. An unskinned mesh follows the root joint."""
    if not (skins := [mesh.skin for mesh in meshes if mesh.skin]):
        return None
    width = max(skin.weights.shape[1] for skin in skins)
    influences: list[np.ndarray] = []
    weights: list[np.ndarray] = []
    for mesh in meshes:
        rigid = np.ones((len(mesh.points), 1))
        own = (mesh.skin.influences, mesh.skin.weights) if mesh.skin else (np.zeros_like(rigid, int), rigid)
        for gathered, values in zip((influences, weights), own, strict=True):
            gathered.append(np.pad(values, ((0, 0), (0, width - values.shape[1]))))
    own_shares = [(len(mesh.points), mesh.skin.dual_shares if mesh.skin else None) for mesh in meshes]
    shares = np.concatenate([np.zeros(count) if each is None else each for count, each in own_shares])
    return Skin(skins[0].skeleton, np.vstack(influences), np.vstack(weights), shares if shares.any() else None)
