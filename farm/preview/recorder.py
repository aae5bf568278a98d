"""Records a sim's frames after the checks have seen them, and writes its preview."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

import rigs
from farm.checks.check import Check, Defect
from farm.checks.order import Ordered
from farm.checks.scene import CheckedScene
from farm.checks.subject import Subject
from farm.frame import Frame
from farm.preview import ABOUT, MESHES, PICTURES, POSTER, SHEET, TILE
from farm.preview.colours import HAIRS
from farm.preview.framing import FailurePlace, Framing
from farm.preview.props import PropSpool
from farm.preview.viewer_cache import CHUNK, CROSSED, PENETRATING, STEP, ViewerCache, ViewerMesh, write_meshes
from farm.store.result_store import FORMAT
from farm.store.severity import severity_of

MOST_MARKED = 2000  # vertices of a finding that the viewer marks


class Recorder:
    def __init__(self, scene: CheckedScene, folder: Path, *, keeps_passing: bool, with_tile: bool) -> None:
        """Without `keeps_passing`, a sim that passes keeps only its stills and its curves."""
        folder.mkdir()
        self._scene, self._folder, self._keeps_passing, self._with_tile = scene, folder, keeps_passing, with_tile
        self._cache = ViewerCache(folder, STEP * scene.size, compressed=keeps_passing)
        self._props, self._first = PropSpool(scene.size), scene.first_frame

    def watch(self, frame: Frame, exploded: bool) -> None:
        """The frame that explodes is kept too, even in the preroll: no cache has it, and it is the one to see.

        So is the handle after the last frame, in which the cloth may yet explode.
        """
        if (frame.number < self._scene.first_frame or frame.hidden) and not exploded:
            return
        self._first = min(self._first, frame.number)
        scene, meshes = self._scene, [subject.points_on(frame) for subject in self._scene.subjects]
        marks = [np.zeros(len(points), np.uint8) for points in meshes]
        for subject in () if exploded else scene.subjects:
            marks[subject.index][subject.marked.get("poke_through", [])] = PENETRATING
            marks[subject.index][subject.marked.get("tangle", [])] |= CROSSED
        self._cache.add(meshes, frame.body, frame.pose.points, np.concatenate(marks))
        if self._cache.frames == 1:
            self._framing = Framing.starting_on(scene, frame.body)
        if not exploded:
            self._framing = self._framing.widened_for(meshes, frame.body, scene.size)
        self._props.add(frame.cues.props, self._cache.origin)

    def close(self) -> None:
        self._props.close()

    def finish(self, checks: Sequence[Check], defects: Ordered) -> None:
        """A passing sim that keeps its motion is not drawn until someone asks to see it."""
        scene, folder, keeps_motion = self._scene, self._folder, self._keeps_passing or bool(defects)
        self._cache.close()
        self._props.write(folder)
        meshes = [ViewerMesh(each.triangles, each.points, each.file_vertices) for each in scene.subjects]
        meshes.append(ViewerMesh(scene.body.triangles, scene.body.points, np.empty(0)))
        write_meshes(folder / MESHES, meshes, compressed=keeps_motion)
        (folder / ABOUT).write_text(json.dumps(self._about(checks, defects, keeps_motion), separators=(",", ":")))
        if worst := max((defect for defect, _ in defects), key=_severity, default=None):
            frames = worst.first - self._first, worst.seen_on - self._first
            self._draw(PICTURES, FailurePlace(*frames, worst.subject.index, worst.vertices))
        elif not keeps_motion:
            self._draw([POSTER, SHEET])
        if self._with_tile:
            self._draw([TILE])
        if keeps_motion:
            self._cache.compress()
        for file in () if keeps_motion else list(folder.glob("*.bin")):
            file.unlink()

    def _draw(self, names: Sequence[str], failure: FailurePlace | None = None) -> None:
        from farm.preview.pictures import Pictures  # Pillow is slow to import

        pictures = Pictures(self._folder, failure)
        for name in names:
            (self._folder / name).write_bytes(pictures.draw(name))

    def _about(self, checks: Sequence[Check], defects: Ordered, keeps_motion: bool) -> dict[str, Any]:
        """What the viewer reads first."""
        scene = self._scene
        return {
            "format": FORMAT,
            "fps": scene.fps,
            "first": self._first,
            "frames": self._cache.frames,
            "chunk": CHUNK if keeps_motion else None,
            "step": self._cache.step,
            "size": scene.size,
            "garments": [
                {"name": each.name, **_counts(each), "give": each.stretch_limits.overall}
                | ({} if each in scene.garments else {"hair": HAIRS[(each.index - len(scene.garments)) % len(HAIRS)]})
                for each in scene.subjects
            ],
            "body": _counts(scene.body),
            "framing": self._framing._asdict(),
            "has_props": self._props.has_props,
            "spots": [_spot(defect) for defect, _ in defects],
            "curves": [self._curve(check) for check in checks],
        }

    def _curve(self, check: Check) -> dict[str, Any]:
        values: list[float | None] = [None] * self._cache.frames
        for number, value in zip(check.numbers, check.values, strict=True):
            if number >= self._first and math.isfinite(value):
                values[number - self._first] = float(f"{value:.4g}")
        limit = check.defect.limit if check.defect else check.lowest_limit
        return {"kind": check.kind, "garment": check.subject.index, "limit": limit, "values": values}


def _severity(defect: Defect) -> float:
    return severity_of(defect.kind, defect.value if math.isfinite(defect.value) else None, defect.limit)


def _spot(defect: Defect) -> dict[str, Any]:
    """`vertices` are those of its first interval of bad frames, which lasts `until` a frame."""

    def marked(vertices: np.ndarray) -> list[int]:
        return list(vertices[:: 1 + len(vertices) // MOST_MARKED].tolist())

    return {
        "kind": defect.kind,
        "garment": defect.subject.index,
        "until": defect.interval_end,
        "vertices": marked(defect.vertices),
        "worst_vertices": None if defect.worst_vertices is None else marked(defect.worst_vertices),
    }


def _counts(mesh: Subject | rigs.Body) -> dict[str, int]:
    return {"vertices": len(mesh.points), "triangles": len(mesh.triangles)}
