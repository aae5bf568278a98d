"""A file's units and up axis, and how they are guessed where nobody states them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rigs.errors import InputError

UNITS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "dm": 0.1, "in": 0.0254, "ft": 0.3048}
UP_AXES = ("y", "z")

# Longest side, in metres, at which a mesh is believed to be in each unit. The ranges that follow the first
# are those of a person, and do not overlap in the file's numbers.
_BELIEVABLE = {"m": (0.02, 4.5), "cm": (0.9, 4.0), "mm": (0.9, 4.0), "dm": (1.0, 2.5), "in": (1.2, 2.2)}
_GARMENT = dict.fromkeys(("m", "cm", "mm", "dm", "in"), (0.4, 2.0))
_LARGEST = 50.0
_CREDIBLE = 0.05, 12.0  # m: outside these, a body shows that its file's metadata is wrong


@dataclass(frozen=True)
class Space:
    units: str = "m"
    up: str = "y"

    def to_world(self, points: np.ndarray) -> np.ndarray:
        """From the file's numbers to metres with Y up."""
        points = np.asarray(points, np.float64) * UNITS[self.units]
        return points if self.up == "y" else np.ascontiguousarray(points[..., [0, 2, 1]] * [1, 1, -1])

    def to_file(self, points: np.ndarray) -> np.ndarray:
        points = np.asarray(points, np.float64) / UNITS[self.units]
        return points if self.up == "y" else np.ascontiguousarray(points[..., [0, 2, 1]] * [1, -1, 1])

    def __str__(self) -> str:
        return f"units: {self.units}, up: {self.up}"


def stated_space(metres: float, up: str) -> Space | None:
    """Of a file whose unit is so many metres, if that has a name."""
    return next((Space(name, up) for name, size in UNITS.items() if abs(metres / size - 1) < 1e-3), None)


def body_space(
    path: Path, points: np.ndarray, units: str | None, up: str | None, stated: Space | None = None
) -> tuple[Space, list[str]]:
    """The job's space; what it leaves out is the file's, or is guessed from a standing person's size and shape."""
    check_names(path, units, up)
    if stated:
        size = np.ptp(points, axis=0).max()
        is_credible = _CREDIBLE[0] <= size * UNITS[stated.units] <= _CREDIBLE[1] or not _believed(size, _BELIEVABLE)
        units, up = units or (stated.units if is_credible else None), up or stated.up
    width, depth, height = extent = np.ptp(points, axis=0)
    guessed_units = units or _units_by_size(path, extent.max())
    stands_on_z = 20 * depth > height > 2.5 * depth and height > 0.7 * width and abs(points[:, 2].min()) < 0.1 * height
    space = Space(guessed_units, up or ("z" if stands_on_z else "y"))
    _check_size(path, extent.max(), space)
    return space, remarks_on(path, space, units, up, "its size and shape", stated)


def garment_space(
    path: Path,
    points: np.ndarray,
    units: str | None,
    up: str | None,
    body: np.ndarray | None,
    usual: Space,
    stated: Space | None = None,
) -> tuple[Space, list[str]]:
    """The job's space; what it leaves out is the file's or the `usual`, unless another puts the garment on the body."""
    check_names(path, units, up)
    size, usual = np.ptp(points, axis=0).max(), stated or usual
    space = Space(units or usual.units, up or usual.up)
    if body is not None:
        candidates = [Space(u, axis) for u in ([units] if units else UNITS) for axis in ([up] if up else UP_AXES)]
        misfit = {candidate: _misfit(candidate.to_world(points), body) for candidate in candidates}
        best = min(candidates, key=misfit.__getitem__)
        if misfit[best] < 0.2 and misfit[space] > 2 * misfit[best] + 0.05:
            space = best
        if misfit[space] < 0.5:
            return space, remarks_on(path, space, units, up, "how it fits the body", stated)
    if units is None and not 0.02 <= size * UNITS[space.units] <= 8.0:
        space = Space(_believed(size, _GARMENT) or _units_by_size(path, size), space.up)
    _check_size(path, size, space)
    remarks = remarks_on(path, space, units, up, "its size", stated)
    if body is not None:
        remarks.append(f"{path}: the garment is not on the body's rest pose; check its place, `units` and `up`")
    return space, remarks


def _misfit(garment: np.ndarray, body: np.ndarray) -> float:
    """How far a garment typically is from the body, in lengths of the garment."""
    probes, skin = garment[:: len(garment) // 24 + 1], body[:: len(body) // 600 + 1]
    offsets = probes[:, None] - skin
    gaps = np.sqrt(np.einsum("ijk,ijk->ij", offsets, offsets).min(axis=1))
    return float(gaps.mean() / max(np.ptp(probes, axis=0).max(), 1e-12))


def _believed(size: float, ranges: dict[str, tuple[float, float]]) -> str | None:
    return next((units for units, (least, most) in ranges.items() if least <= size * UNITS[units] <= most), None)


def _units_by_size(path: Path, size: float) -> str:
    if units := _believed(size, _BELIEVABLE):
        return units
    raise InputError.at(
        path, f"the mesh is {size:.4g} units long, and its unit cannot be told", f"Set `units` ({', '.join(UNITS)})"
    )


def check_names(path: Path, units: str | None, up: str | None) -> None:
    for key, value, valid in (("units", units, UNITS), ("up", up, UP_AXES)):
        if value is not None and value not in valid:
            raise InputError.at(path, f"`{key}: {value}` is not known", f"Use one of {', '.join(valid)}")


def _check_size(path: Path, size: float, space: Space) -> None:
    metres = size * UNITS[space.units]
    if not 0.005 <= metres <= _LARGEST:
        problem = f"with `units: {space.units}` the mesh is {metres:.4g} m long"
        raise InputError.at(path, problem, f"Set `units` to the file's own ({', '.join(UNITS)})")


def remarks_on(
    path: Path, space: Space, units: str | None, up: str | None, evidence: str, stated: Space | None
) -> list[str]:
    expected = stated or Space()
    if space == Space(units or expected.units, up or expected.up):
        return []
    return [f"{path}: read as `{space}`, guessed from {evidence}; set `units` and `up` to be sure"]
