"""The tailoring stage: a garment's sim mesh on its body, read from the store or else made and stored."""

import json
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import rigs
import solver
from farm.errors import FarmError
from farm.job.default_lengths import sized
from farm.plan.stages import GarmentStage
from farm.sim.collision_body import load_body
from farm.sim.garment.patterns import pattern_of
from farm.sim.selection import SELECTED, Selection
from farm.sim.storage import commit_arrays, stored_arrays
from farm.store.result_store import Store
from rigs.garment.cutting import cut_out
from rigs.garment.dressing.skin import RestSkin
from rigs.garment.even_mesh import EDGE, even_mesh, sheet_to_remesh
from rigs.garment.fronts import shut_fronts
from rigs.garment.refit.transfer import refitted
from rigs.garment.render_mesh import RenderMesh
from rigs.garment.sewing import settled, sewn
from rigs.garment.sim_mesh import as_it_is, sim_mesh_of
from rigs.garment.sunken_border import with_border_drawn_out
from rigs.garment.tessellate import tessellated
from rigs.garment.tucked import stands_in
from rigs.geometry.binding import Feet
from rigs.groom.cloth_strips import strips_of
from rigs.groom.loading import groom_of, read_hair

FALLING, EASING = 36, 10  # frames for a sewn garment to fall into place, and for any other to work free of the skin


class Tailored(NamedTuple):
    mesh: rigs.GarmentMesh
    modelled: rigs.GarmentMesh | None  # its file, where that is not the sim's mesh
    cut: np.ndarray  # the sim's points where they lay on that file, on the body that it was made for
    cards: RenderMesh | None = None  # the hair cards that it drives, if it is simulated for them
    feet: Feet | None = None  # where its file's vertices are on the sim mesh, if that was made with no key in the job
    fronts: solver.Links | None = None  # that hold its fronts shut, with lengths as on a person
    attached: np.ndarray | None = None  # the sim vertices that stay on the skin, if it stands in for deleted skin


def tailored(stage: GarmentStage, store: Store, heartbeat: Callable[[], None]) -> Tailored:
    """A mesh that has just been made is read back from the store, so that reuse changes no bit of it."""
    body = load_body(stage.body, store)
    if stage.mesh and stage.is_cards:
        placed = {key: stage.mesh.arguments[key] for key in ("path", "units", "up", "parts", "move")}
        hair = read_hair(**placed, body=body, as_cards=True)
        grid, follow = strips_of(groom_of(hair, body))
        cards = RenderMesh(hair, follow)
        strips = replace(_mesh_of(stage, grid), warnings=cards.source.warnings)
        return Tailored(strips, None, strips.points, cards)
    modelled = rigs.load_garment(**stage.mesh.arguments, body=body) if stage.mesh else None
    if modelled and not stage.tessellate:
        return _as_modelled(stage, modelled, body, store)
    if modelled and stage.tessellate and not stage.tessellate.edge:
        return Tailored(modelled, None, modelled.points)
    before = tailored(stage.before, store, heartbeat) if stage.before else None
    if store.find(stage.kind, stage.key) is None:
        started = time.process_time()
        arrays = _refitted(stage, before.mesh, body, heartbeat) if before else _made(stage, modelled, body, heartbeat)
        commit_arrays(stage, store, arrays, time.process_time() - started)
    arrays = stored_arrays(stage, store)
    if before:
        return before._replace(mesh=before.mesh.refitted_to(arrays["settled"], arrays.get("flat")), attached=None)
    mesh = _mesh_of(stage, _unpacked(arrays, modelled.source if modelled else None, _error_path(stage)))
    fitted = replace(_moved(mesh, arrays["settled"], mesh.flat), warnings=modelled.warnings if modelled else ())
    return Tailored(fitted, modelled, mesh.points if modelled else arrays["settled"])


def _as_modelled(stage: GarmentStage, modelled: rigs.GarmentMesh, body: rigs.Body, store: Store) -> Tailored:
    """The file's own mesh, or an even one if that would simulate badly."""
    is_stand_in = stands_in(modelled.points, body)
    if stage.is_from_its_wearer and not is_stand_in:
        skin = RestSkin(body.points, body.triangles)
        points = with_border_drawn_out(modelled.points, modelled.triangles, skin, EDGE * body.scale)
        modelled = modelled if points is modelled.points else _moved(modelled, points, modelled.flat)
    if store.find(stage.kind, stage.key) is None:
        started = time.process_time()
        commit_arrays(stage, store, _evened(stage, modelled, body, is_stand_in), time.process_time() - started)
    if not (arrays := stored_arrays(stage, store)):
        return Tailored(modelled, None, modelled.points)
    mesh = replace(as_it_is(_unpacked(arrays, modelled.source, modelled.source.path)), warnings=modelled.warnings)
    feet, columns = Feet(arrays["triangle"], arrays["weights"]), [name for name in arrays if name.startswith("fronts_")]
    links = solver.Links(*(arrays[name] for name in columns)) if columns else None
    return Tailored(mesh, modelled, mesh.points, feet=feet, fronts=links, attached=arrays.get("attached"))


def _evened(
    stage: GarmentStage, modelled: rigs.GarmentMesh, body: rigs.Body, is_stand_in: bool
) -> dict[str, np.ndarray]:
    """No arrays, if the garment is best simulated as it is."""
    assert stage.mesh is not None
    weld, carry_trim = (stage.mesh.arguments[key] for key in ("weld", "carry_trim"))
    if not (sheet := sheet_to_remesh(modelled, body, weld, carry_trim, stands_in=is_stand_in)):
        return {}
    even = even_mesh(modelled, sheet, body if is_stand_in else None)
    links = None if weld == 0 else shut_fronts(even.source.points, even.source.corners.reshape(-1, 3), body)
    fronts = {f"fronts_{name}": each for name, each in links._asdict().items()} if links else {}
    return _packed(even.source) | even.feet._asdict() | fronts | ({"attached": even.attached} if is_stand_in else {})


def _made(
    stage: GarmentStage, modelled: rigs.GarmentMesh | None, body: rigs.Body, heartbeat: Callable[[], None]
) -> dict[str, np.ndarray]:
    assert stage.fabric is not None
    if (spec := sized(stage.tessellate, body.scale)) and modelled:
        selection = Selection(modelled, body, stage.files)
        keep, drop = (
            selection.weights(where) >= SELECTED if where else np.zeros(len(modelled.points), bool)
            for where in (spec.keep, spec.drop)
        )
        source = tessellated(modelled, spec.edge, keep, drop)
    else:
        assert stage.pattern is not None
        path = _error_path(stage)
        edge = sized(stage.pattern, body.scale).edge
        cut = cut_out(path, pattern_of(stage.pattern, stage.files, path), edge, body.points)
        source = sewn(path, cut, body, stage.fabric, heartbeat)
    mesh = _mesh_of(stage, source)
    return {**_packed(source), "settled": _settled(stage, mesh, body, heartbeat)}


def _refitted(
    stage: GarmentStage, mesh: rigs.GarmentMesh, body: rigs.Body, heartbeat: Callable[[], None]
) -> dict[str, np.ndarray]:
    """Warp a garment from the body that it was made for to this one. Its flat panels stretch to match."""
    assert stage.before is not None
    points = refitted(mesh.points, mesh.triangles, load_body(stage.before.body), body)
    flat = mesh.flat_for(points)
    arrays = {"settled": _settled(stage, mesh.refitted_to(points, flat), body, heartbeat)}
    return arrays if flat is None else {**arrays, "flat": flat}


def _settled(stage: GarmentStage, mesh: rigs.GarmentMesh, body: rigs.Body, heartbeat: Callable[[], None]) -> np.ndarray:
    """Simulate it on the still body. A modelled garment's shape is its rest shape, so that one gets no gravity."""
    assert stage.fabric is not None
    selection, is_flat = Selection(mesh, body, stage.files), mesh.flat is not None
    first = [pin.at(-np.inf) for pin in stage.pins if is_flat]
    pins = [pin.enabled * pin.strength * selection.weights(pin.where, crisp=True) >= SELECTED for pin in first]
    pinned = np.flatnonzero(np.any(pins, axis=0)) if pins else np.empty(0, int)
    garment = solver.Garment(
        points=mesh.points, triangles=mesh.triangles, fabric=stage.fabric, uvs=mesh.uvs, flat=mesh.flat, pinned=pinned
    )
    points = settled(garment, body, FALLING if is_flat else EASING, heartbeat, weightless=not is_flat)
    if not np.isfinite(points).all():
        raise FarmError(
            f"{mesh.source.path}: exploded as it was fitted to {body.source.path.name}; check that it lies on it"
        )
    return points


def _mesh_of(stage: GarmentStage, source: rigs.SourceMesh) -> rigs.GarmentMesh:
    mesh = sim_mesh_of(source, weld=0, carry_trim=False)
    return replace(mesh, flat=mesh.uvs) if stage.pattern else mesh


def _moved(mesh: rigs.GarmentMesh, points: np.ndarray, flat: np.ndarray | None) -> rigs.GarmentMesh:
    return replace(mesh, points=points, flat=flat, source=replace(mesh.source, points=mesh.to_source(points)))


def _error_path(stage: GarmentStage) -> Path:
    """The file, or else the job's key, that errors in its pattern name."""
    file = stage.pattern and stage.pattern.file
    return stage.files[file].path if file else Path(f"garments.{stage.name}.pattern")


def _packed(mesh: rigs.SourceMesh) -> dict[str, np.ndarray]:
    names = [(kind, name) for kind in ("groups", "materials", "maps") for name in getattr(mesh, kind)]
    arrays = {"points": mesh.points, "corners": mesh.corners, "names": np.array(json.dumps(names))}
    arrays |= {f"named{number}": getattr(mesh, kind)[name] for number, (kind, name) in enumerate(names)}
    return arrays if mesh.uvs is None else arrays | {"uvs": mesh.uvs}


def _unpacked(arrays: dict[str, np.ndarray], like: rigs.SourceMesh | None, path: Path) -> rigs.SourceMesh:
    sets: dict[str, Any] = {"groups": {}, "materials": {}, "maps": {}}
    for number, (kind, name) in enumerate(json.loads(str(arrays["names"]))):
        sets[kind][name] = arrays[f"named{number}"]
    corners = arrays["corners"]
    mesh = rigs.SourceMesh(path, arrays["points"], np.full(len(corners) // 3, 3), corners, arrays.get("uvs"), **sets)
    if not like:
        return mesh
    return replace(
        mesh, path=like.path, space=like.space, look=like.look_after(lambda old: mesh.plain_look(old.materials))
    )
