"""How stages store their results.

A frame of points is a float64 origin and then float32 offsets, so it is as exact far from the world's origin as near
it. Fresh frames pass through this form too, so that reuse and resuming change no bit of a sim.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from farm.errors import StorageError
from farm.plan.stage_key import Stage
from farm.plan.stages import ClothStage, HairStage
from farm.store.records import SolverRecord, StageRecord
from farm.store.result_store import Store
from solver.geometry.measures import translated

POINTS, ARRAYS = "points.bin", "arrays.npz"
_ORIGIN = 3 * 8  # bytes


def packed(points: np.ndarray, near: np.ndarray) -> bytes:
    """`near` are finite points in the same neighbourhood."""
    origin = near[:: 1 + len(near) // 64].mean(axis=0).round()
    with np.errstate(all="ignore"):  # an explosion overflows
        return origin.astype("<f8").tobytes() + translated(points, -origin, "<f4").tobytes()


def unpacked(data: bytes) -> np.ndarray:
    return translated(np.frombuffer(data, "<f4", offset=_ORIGIN).reshape(-1, 3), np.frombuffer(data, "<f8", 3))


def stored_frames(stage: Stage, store: Store, vertices: int) -> Iterator[bytes]:
    with (store.folder(stage.kind, stage.key) / POINTS).open("rb") as file:
        while data := file.read(_ORIGIN + 3 * 4 * vertices):
            yield data


def solved_frames(stage: ClothStage | HairStage, store: Store) -> Iterator[bytes]:
    """The stored frames of a solver. Each holds all of its subframes."""
    if (record := SolverRecord.find(store, stage.kind, stage.key)) is None:
        raise StorageError(f"{store.folder(stage.kind, stage.key)}: was removed while the job ran; run it again")
    yield from stored_frames(stage, store, stage.subframes * sum(record.vertices.values()))


def commit(stage: Stage, store: Store, draft: Path, record: StageRecord) -> None:
    """Store a draft under its stage's key, unless an input file has changed since that was worked out."""
    stage.confirm_inputs()
    store.commit(stage.kind, stage.key, draft, record.model_dump())


def commit_arrays(stage: Stage, store: Store, arrays: dict[str, np.ndarray], cpu_seconds: float) -> None:
    with store.draft() as draft:
        np.savez(draft / ARRAYS, allow_pickle=False, **arrays)
        commit(stage, store, draft, StageRecord(cpu_seconds=cpu_seconds))


def stored_arrays(stage: Stage, store: Store) -> dict[str, np.ndarray]:
    with np.load(store.folder(stage.kind, stage.key) / ARRAYS) as stored:
        return dict(stored)
