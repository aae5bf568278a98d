"""Reports give absolute paths. In a folder that has been moved or copied, they are read as that folder's."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

_PATHS = ("caches", "body", "bones", "stage", "film", "log", "wedge")  # the fields of a sim that hold paths
_IN_A_FOLDER = re.compile(r'"(/[^"]*?)/(?:store/sim/[0-9a-f]{24}/[^/"]+|logs/[^/"]+\.log)"')


def relocated(report: dict[str, Any], root: Path) -> dict[str, Any]:
    """The report as its run would have written it into `root`."""
    if (was := folder_of(report)) is None or was == root:
        return report

    def inside(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: inside(each) for name, each in value.items()}
        is_inside = isinstance(value, str) and value.startswith(f"{was}/")
        return f"{root}{value.removeprefix(str(was))}" if is_inside else value

    def moved(sim: Any) -> Any:
        if not isinstance(sim, dict):  # it is damaged
            return sim
        paths = {name: inside(sim[name]) for name in _PATHS if name in sim}
        if isinstance(version := sim.get("published"), dict) and "folder" in version:
            paths["published"] = version | {"folder": str(carried_along(Path(version["folder"]), was, root))}
        return sim | paths

    job, sims = carried_along(Path(report["job"]), was, root), [*map(moved, report["sims"])]
    here = {"out": str(root)} if "out" in report else {}
    return report | here | {"job": str(job), "sims": sims, "moved_from": str(was)}


def carried_along(path: Path, was: Path, root: Path) -> Path:
    """Where a file outside the folder is now. It has moved too if its old relative path leads to a file."""
    way = os.path.relpath(Path(os.path.realpath(path.parent), path.name), was)
    return along if was != root and (along := Path(os.path.normpath(root / way))).exists() else path


def folder_of(report: Mapping[str, Any]) -> Path | None:
    """The folder that a report was written into. An older report has no `out`, and shows it in its paths."""
    if report.get("out"):
        return Path(report["out"])
    for sim in (each for each in report["sims"] if isinstance(each, dict)):
        if found := _IN_A_FOLDER.search(json.dumps([sim.get("caches"), sim.get("log")])):
            return Path(json.loads(f'"{found[1]}"'))
    return None
