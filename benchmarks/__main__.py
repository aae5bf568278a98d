import argparse
import platform
import tempfile
from pathlib import Path

from farm.run.thread_limits import one_thread

SECTIONS = (
    "costs",
    "phases",
    "blender",
    "vectors",
    "growth",
    "threads",
    "outfits",
    "body_volume",
    "hair",
    "checks",
    "blame",
    "night",
    "repair",
    "chaos",
    "throughput",
    "scale",
    "cache_writing",
    "formats",
    "bones",
    "film",
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description="Print the benchmarks as Markdown tables.")
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(SECTIONS)}; default: all")
    parser.add_argument("--blender", metavar="PYTHON", help="an interpreter that can import bpy")
    parser.add_argument("--dem-bones", metavar="PYTHON", help="an interpreter that can import py_dem_bones")
    parser.add_argument("--frames", type=int, default=48, help="of each clip, after the preroll; default: 48")
    parser.add_argument("--job", type=Path, action="append", help="for `checks`, `repair`, `cache_writing`: this job")
    parser.add_argument("--minutes", type=float, default=10, help="of sims, for `throughput`; default: 10")
    parser.add_argument("--count", type=int, default=120, help="of planted causes, for `blame`; default: 120")
    parser.add_argument("--seed", type=int, default=1, help="for `blame`; default: 1")
    parser.add_argument("--row", metavar="GLOB", action="append", help="for `costs`: only these rows, as in 'read:*'")
    library = parser.add_argument_group(
        "for `outfits` and `night`; --data and --clip also for `body_volume` and `blame`; --keep for `costs` and `film`"
    )
    library.add_argument("--data", type=Path, metavar="DIR", help="the reference data; default: the demo's assets")
    library.add_argument("--outfit", metavar="GLOB", action="append", help="only these outfits, as in 'slim_*'")
    library.add_argument("--clip", metavar="GLOB", action="append", help="only these clips, by name without .bvh")
    library.add_argument("--keep", type=Path, metavar="DIR", help="leave the job and its results in this folder")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"there is no section {', '.join(unknown)}; choose from {', '.join(SECTIONS)}")

    one_thread()
    from farm.run.warm_up import warm_up

    warm_up(print)
    from benchmarks import (
        against_blender,
        blame,
        body_volume,
        bones,
        cache_writing,
        chaos,
        costs,
        film,
        growth,
        hair,
        night,
        outfits,
        phases,
        repairs,
        round_trip,
        scale,
        threads,
        vectors,
        verdicts,
    )
    from benchmarks.scenes import SCENES, bake, held_job

    print(f"{platform.processor() or platform.machine()}, Python {platform.python_version()}")
    with tempfile.TemporaryDirectory() as folder:
        scenes = [bake(scene, Path(folder) / scene.name, options.frames) for scene in SCENES]
        reports = {
            "costs": lambda: costs.report(options.row or ["*"], options.keep),
            "phases": lambda: phases.report(scenes),
            "blender": lambda: against_blender.report(scenes, options.blender),
            "vectors": vectors.report,
            "growth": lambda: growth.report(options.frames),
            "threads": lambda: threads.report(options.frames),
            "outfits": lambda: outfits.report(
                options.data, options.outfit or ["*"], options.clip or ["*"], options.frames, options.keep
            ),
            "body_volume": lambda: body_volume.report(options.data, options.clip or ["*"], options.frames),
            "hair": lambda: hair.report(options.frames, options.blender),
            "checks": lambda: verdicts.report(options.job or [held_job(scene) for scene in scenes]),
            "blame": lambda: blame.report(options.data, options.clip or ["*"], options.count, options.seed),
            "night": lambda: night.report(
                options.data, options.outfit or ["*"], options.clip or ["*"], options.frames, options.keep
            ),
            "repair": lambda: repairs.report(options.job or [repairs.HARD_JOB]),
            "chaos": chaos.report,
            "throughput": lambda: scale.throughput(options.minutes),
            "scale": scale.growth,
            "film": lambda: film.report(options.frames, options.keep),
            "cache_writing": lambda: cache_writing.report(options.job or [scene / "job.yaml" for scene in scenes]),
            "formats": lambda: round_trip.report(options.blender),
            "bones": lambda: bones.report(options.dem_bones),
        }
        for section in options.sections or SECTIONS:
            print(f"\n{reports[section]()}", flush=True)


if __name__ == "__main__":
    main()
