"""Outlines from DXF-AAMA and DXF-ASTM, in which each piece is a block and each layer has a meaning."""

import io
import re
from pathlib import Path
from typing import Any

import ezdxf.path
import ezdxf.recover
import numpy as np

from rigs.errors import InputError, open_input
from rigs.limits import check_limit
from rigs.space import UNITS

CUT_LINE, TURN_POINTS, MIRROR_LINE, GRAIN_LINE, SEW_LINE = "1", "2", "6", "7", "14"
_NEAR = 2e-4  # m
_CORNER = np.radians(30)  # where a piece marks no turn points


def read_outlines(path: Path, units: str | None) -> dict[str, list[np.ndarray]]:
    """Each piece's edges in metres, between its turn points, along its sew line if it has one.

    A piece is turned so that its grain runs along Y, and moved so that the middle of its top is at the origin.
    """
    with open_input(path) as file:
        check_limit(path, "bytes of text", path.stat().st_size)
        try:
            drawing = ezdxf.recover.read(io.BytesIO(b"\n".join(map(bytes.rstrip, file.read().splitlines()))))[0]
            is_english = re.search(r"units:\s*english", _words(drawing.modelspace()), re.I)
            metres = UNITS[units or ("in" if is_english else "mm")]
            pieces = {_name(block): edges for block in drawing.blocks if (edges := _edges(block, metres))}
        except (ezdxf.DXFError, ValueError, LookupError, TypeError, AttributeError, StopIteration) as error:
            raise InputError.at(path, f"it is not DXF, or is cut short ({error})", "Export it again") from None
    if not pieces:
        raise InputError.at(path, "it has no block with an outline on layer 1", "Export it as DXF-AAMA or DXF-ASTM")
    return pieces


def _words(entities: Any) -> str:
    return "\n".join(each.dxf.text for each in entities if each.dxftype() == "TEXT")


def _name(block: Any) -> str:
    return named[1].strip() if (named := re.search(r"piece name:(.+)", _words(block), re.I)) else block.name


def _line(block: Any, layer: str, metres: float) -> np.ndarray:
    """All that is drawn on a layer, end to end, as complex numbers."""
    drawn = (each for each in block if each.dxf.layer == layer and each.dxftype() in ("POLYLINE", "LWPOLYLINE", "LINE"))
    points = metres * np.array(
        [complex(*point.vec2) for each in drawn for point in ezdxf.path.make_path(each).flattening(_NEAR / metres)]
    )
    return points[np.r_[True, np.abs(np.diff(points)) > _NEAR]] if len(points) else points


def _edges(block: Any, metres: float) -> list[np.ndarray]:
    outline, grain, mirror = (_line(block, layer, metres) for layer in (CUT_LINE, GRAIN_LINE, MIRROR_LINE))
    outline = sewn if len(sewn := _line(block, SEW_LINE, metres)) > 3 else outline
    if len(outline) < 3:
        return []
    outline = outline[:-1] if abs(outline[0] - outline[-1]) <= _NEAR else outline
    marks = [each.dxf.location for each in block if each.dxftype() == "POINT" and each.dxf.layer == TURN_POINTS]
    turns = metres * np.array([complex(*mark.vec2) for mark in marks])
    if len(mirror) == 2:
        outline, turns = _unfolded(outline, turns, mirror)
    is_corner = (np.abs(outline[:, None] - turns) < 5 * _NEAR).any(axis=1)
    if is_corner.sum() < 2:
        is_corner = np.abs(np.angle((np.roll(outline, -1) - outline) / (outline - np.roll(outline, 1)))) > _CORNER
    is_corner[0] |= not is_corner.any()
    if len(grain) > 1:
        outline = outline * np.exp(1j * (np.pi / 2 - np.angle(grain[-1] - grain[0])))
    outline -= complex((outline.real.min() + outline.real.max()) / 2, outline.imag.max())
    starts, twice = np.flatnonzero(is_corner), np.tile(np.column_stack([outline.real, outline.imag]), (2, 1))
    return [twice[start : end + 1] for start, end in zip(starts, [*starts[1:], starts[0] + len(outline)], strict=True)]


def _unfolded(outline: np.ndarray, turns: np.ndarray, mirror: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of a half that is cut on the fold."""
    along = (mirror[1] - mirror[0]) / abs(mirror[1] - mirror[0])
    on_fold = np.abs(((outline - mirror[0]) / along).imag) < 5 * _NEAR
    if not (on_fold & np.roll(on_fold, 1)).any():  # it is whole already
        return outline, turns
    shift = -int(np.flatnonzero(on_fold & ~np.roll(on_fold, -1))[0])
    half = np.roll(outline, shift)[: 2 + int(np.roll(on_fold, shift)[1:].argmax())]
    other, more = (mirror[0] + along * ((points - mirror[0]) / along).conj() for points in (half[-2:0:-1], turns))
    return np.r_[half, other], np.r_[turns, more]
