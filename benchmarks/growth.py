"""Time and memory as one garment is meshed ever more finely, and what a second thread gains."""

import time
import tracemalloc

import numpy as np

import rigs
from benchmarks.scenes import WAISTBAND, animated_body
from benchmarks.tables import table
from farm.demo import cached_demo_assets
from farm.job.fabric import FabricSection
from rigs.geometry.remesh import Goal, remesh
from solver import BodyVolume, Cloth, Garment, Surface
from solver.mesh import area_vectors, norms

SIZES = (5_000, 16_000, 50_000)


def report(frames: int) -> str:
    body, animation = animated_body("slim", "walk", frames)
    poses = [animation.start.points, *(pose.points for pose in animation.poses())]
    cleaned = list(BodyVolume(body.points, body.triangles).clean(poses))
    rows: list[list[str | float]] = []
    smallest = None
    for size in SIZES:
        garment = _skirt(size)
        (alone, bytes_alone), (shared, bytes_shared) = (
            _simulate(garment, body, cleaned, threads) for threads in (1, 2)
        )
        tracemalloc.start()
        _simulate(garment, body, cleaned[:16], 1)
        memory = tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()
        smallest = smallest or (alone, memory)
        same = "yes" if bytes_alone == bytes_shared else "NO"
        rows.append(
            [
                len(garment.points),
                alone,
                alone / smallest[0],
                memory,
                memory / smallest[1],
                f"{alone / shared:.2f}",
                same,
            ]
        )
    return table(["Vertices", "ms a frame", "Growth", "Peak MB", "Growth", "Speed on two threads", "Same bytes"], rows)


def _skirt(vertices: int) -> Garment:
    mesh = rigs.load_garment(cached_demo_assets() / "garments/slim_skirt.obj")
    surface = Surface(mesh.points, mesh.triangles)

    def project(points: np.ndarray, _: np.ndarray) -> np.ndarray:
        triangle, weights = surface.closest(mesh.points, points)
        return np.einsum("pc,pci->pi", weights, mesh.points[mesh.triangles[triangle]])

    edge = np.sqrt(norms(area_vectors(mesh.points, mesh.triangles)).sum() / (0.866 * vertices))
    points, triangles = remesh(mesh.points, mesh.triangles, Goal(lambda _: edge, project), rounds=6)
    pinned = np.flatnonzero(points[:, 1] >= points[:, 1].max() - (WAISTBAND.top or 0))
    return Garment(points=points, triangles=triangles, fabric=FabricSection().resolved(), pinned=pinned)


def _simulate(garment: Garment, body: rigs.Body, poses: list[np.ndarray], threads: int) -> tuple[float, bytes]:
    """Milliseconds a frame on the clock, set-up included, and the last frame."""
    started = time.perf_counter()
    cloth = Cloth([garment], body.points, body.triangles, fps=24, threads=threads)
    cloth.restart(poses[0])
    for points in poses[1:]:
        cloth.advance(points)
    return 1000 * (time.perf_counter() - started) / len(poses), cloth.points[0].tobytes()
