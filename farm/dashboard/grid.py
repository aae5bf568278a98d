"""Characters against clips, and against shots."""

from typing import NamedTuple

from farm.dashboard.board import Board
from farm.report.results import SimResult


class Grid(NamedTuple):
    title: str
    columns: list[str]
    rows: dict[str, list[SimResult | None]]


def grids(board: Board) -> list[Grid]:
    cells: dict[str, dict[tuple[str, str], SimResult]] = {"Clips": {}, "Shots": {}}
    for sim in board.sims.values():
        character, take, is_clip = parts_of(sim)
        cells["Clips" if is_clip else "Shots"][character, take] = sim
    found = []
    for title, sims in cells.items():
        rows, columns = (sorted({place[axis] for place in sims}) for axis in (0, 1))
        if sims:
            found.append(Grid(title, columns, {row: [sims.get((row, column)) for column in columns] for row in rows}))
    return found


def parts_of(sim: SimResult) -> tuple[str, str, bool]:
    """Its character, its clip or shot, and whether that is a clip."""
    first, _, rest = sim.id.partition("/")
    if first == "stability" and "/" in rest:
        character, _, clip = rest.partition("/")
        return character, clip, True
    shot, _, character = sim.id.rpartition("/")
    return character, shot, False
