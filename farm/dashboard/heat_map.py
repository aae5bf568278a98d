"""Where on a garment it fails, across all the sims that wear it."""

import json
import zlib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from farm.dashboard.media import preview_file
from farm.errors import MALFORMED
from farm.preview import ABOUT, MESHES
from farm.preview.viewer_cache import ViewerMesh, read_meshes
from farm.results.sim_result import SimResult
from farm.store.result_store import Store

REACH = 0.03  # m around a bad vertex, for an adult; a report lists only some of a place's vertices


def heat_map(store: Store, garment: str, sims: Sequence[SimResult]) -> dict[str, Any] | None:
    """For each kind and for all, how many sims fail near each vertex. None if no sim has kept the mesh."""
    if (found := _mesh(store, garment, sims)) is None:
        return None
    shown, at, mesh, size = found
    tree, digest = KDTree(mesh.rest), f"mesh of {garment}"
    heats: dict[str, np.ndarray] = {"all": np.zeros(len(mesh.rest), int)}
    for sim in (sim for sim in sims if sim.first_findings and sim.inputs.get(digest) == shown.inputs.get(digest)):
        places = {}
        for finding in sim.first_findings:
            if finding["garment"] == garment:
                near = tree.query_ball_point(mesh.rest[np.isin(mesh.file_vertices, finding["vertices"])], REACH * size)
                places[finding["kind"]] = [vertex for each in near for vertex in each]
        for kind, vertices in (*places.items(), ("all", [vertex for each in places.values() for vertex in each])):
            heats.setdefault(kind, np.zeros(len(mesh.rest), int))[vertices] += 1
    return {"key": shown.key, "garment": at, "heats": {kind: heat.tolist() for kind, heat in heats.items()}}


def _mesh(store: Store, garment: str, sims: Sequence[SimResult]) -> tuple[SimResult, int, ViewerMesh, float] | None:
    for sim in sorted(sims, key=lambda sim: not sim.first_findings):
        if (about := preview_file(store, sim.key, ABOUT)) and (meshes := preview_file(store, sim.key, MESHES)):
            with suppress(*MALFORMED, zlib.error):
                facts = json.loads(about.read_bytes())
                at = [each["name"] for each in facts["garments"]].index(garment)
                return sim, at, read_meshes(meshes, facts)[at], facts["size"]
    return None
