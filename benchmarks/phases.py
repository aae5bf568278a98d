"""Where a sim's time goes."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from benchmarks.scenes import frames_of, simulate
from benchmarks.stopwatch import Place, Stopwatch
from benchmarks.tables import table
from farm.checks.verdict import Verdict
from farm.preview.recorder import Recorder
from farm.sim import pipeline
from farm.sim.loading import LoadedSim
from farm.sim.outputs.caches import Caches
from solver import BodyVolume, Cloth
from solver.cloth.bending import Bending
from solver.cloth.body_contact import BodyContact
from solver.cloth.membrane import Membrane
from solver.cloth.self_collision.self_collision import SelfCollision
from solver.linear import coarse_level
from solver.linear.pcg import ConjugateGradients

CLOTH, REST = "Cloth: the rest", "Playing and storing frames"
PHASES: dict[str, list[Place]] = {
    "Reading and dressing": [(LoadedSim, "__init__")],
    "Setting up the solvers": [(BodyVolume, "__init__"), (Cloth, "__init__")],
    "Body volume": [(BodyVolume, "advance")],
    "Cloth: stretch and bending": [
        (Membrane, "begin_step"),
        (Membrane, "add_to"),
        (Bending, "begin_step"),
    ],
    "Cloth: linear solve": [(ConjugateGradients, "solve"), (coarse_level, "rebuild")],
    "Cloth: against the body": [(BodyContact, name) for name in ("find", "follow", "add_to", "measure", "project")],
    "Cloth: against itself": [(SelfCollision, "springs"), (SelfCollision, "stop_impacts")],
    CLOTH: [(Cloth, "advance")],
    "Checks": [(LoadedSim, "checked_scene"), (Verdict, "__init__"), (Verdict, "watch"), (pipeline, "_record_of")],
    "Previews": [(Recorder, "watch"), (Recorder, "finish")],
    "Caches": [(Caches, "__init__"), (Caches, "write")],
}


def report(scenes: Sequence[Path]) -> str:
    columns = [_measure(scene) for scene in scenes]
    rows: list[list[str | float]] = [[phase, *(column[phase] for column in columns)] for phase in columns[0]]
    return table(["CPU ms a frame", *(scene.name for scene in scenes)], rows)


def _measure(scene: Path) -> dict[str, float]:
    with ExitStack() as stack:
        stopwatches = {phase: stack.enter_context(Stopwatch(places)) for phase, places in PHASES.items()}
        whole = simulate(scene)
    times = {phase: 1000 * each.seconds / frames_of(scene) for phase, each in stopwatches.items()}
    times[CLOTH] -= sum(value for phase, value in times.items() if phase.startswith("Cloth") and phase != CLOTH)
    return times | {REST: whole - sum(times.values()), "All": whole}
