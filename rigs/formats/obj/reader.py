"""Wavefront OBJ: vertices and their colours, texture coordinates, polygons, polylines, groups and materials."""

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import chain, pairwise
from pathlib import Path

import numpy as np

from rigs.errors import CUT_SHORT, InputError, as_input_error
from rigs.formats.contents.look import Look
from rigs.formats.contents.mesh import SourceMesh, Spline
from rigs.formats.files.text import number_rows, read_text
from rigs.formats.obj.look import look_of_obj
from rigs.garbage_collection import collection_paused
from rigs.limits import check_limit
from solver.geometry.topology import edge_paths

_KNOWN = {"v", "vt", "vn", "vp", "f", "l", "p", "g", "o", "s", "mtllib", "usemtl"}
_VERTEX = re.compile(r"^[ \t]*v[ \t]+(\S.*)", re.M)
_MAX_GROUP_NAMES = 16


@dataclass
class _Records:
    rows: list[str] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)


def read_mesh(path: Path) -> SourceMesh:
    text = read_text(path)
    records = _records_by_keyword(text)
    vertices, texture, faces = records["v"], records["vt"], records["f"]
    if not vertices.rows or not faces.rows:
        problem = f"there are no {'faces (`f`' if vertices.rows else 'vertices (`v`'} lines) up to here"
        raise InputError.at(path, problem, CUT_SHORT, line=text.rstrip().count("\n") + 1)
    check_limit(path, "vertices", len(vertices.rows))
    points = number_rows(path, vertices.rows, vertices.lines, 3, "a vertex")

    counts = np.array([len(row.split()) for row in faces.rows])
    if counts.min() < 3:
        problem = f"a face needs 3 corners, and this has {counts.min()}"
        raise InputError.at(path, problem, CUT_SHORT, line=faces.lines[counts.argmin()])
    check_limit(path, "corners of a polygon", counts.max(), line=faces.lines[counts.argmax()])
    lines = np.repeat(faces.lines, counts)
    vertex_numbers, uv_numbers = _corner_numbers(path, " ".join(faces.rows).split(), lines)
    corners = _indices(path, vertex_numbers, lines, vertices, "vertex")

    uvs, warnings = _uvs(path, texture, uv_numbers, lines), _skipped(path, records)
    if uv_numbers.any() and not (texture.rows and uv_numbers.all()):
        warnings.append(f"{path}: some faces have no texture coordinates, so their warp runs down the garment")

    unused = len(points) - np.count_nonzero(np.bincount(corners))
    if unused > max(20, 0.05 * len(points)):
        if not text.endswith("\n") and faces.lines[-1] == text.count("\n") + 1:
            problem = f"the file ends in mid-line, with {unused} of its {len(points)} vertices in no face"
            raise InputError.at(path, problem, CUT_SHORT, line=faces.lines[-1])
        warnings.append(f"{path}: {unused} of {len(points)} vertices are in no face; is the file cut short?")
    materials = _spans(records["usemtl"], faces, several=False)
    mesh = SourceMesh(path, points, counts, corners, uvs, warnings=tuple(warnings))
    mesh = replace(mesh, groups=_groups(records, faces), materials=materials, maps=_colours(path, vertices))
    kept = {keyword: records[keyword] for keyword in ("o", "s", "vn", "f")}
    return replace(mesh, look=cache(partial(_look, mesh, kept)))


@collection_paused()
def read_curves(path: Path) -> SourceMesh | None:
    """Lines of two points are joined end to end, as Blender writes them. A loose vertex is a curve of one point."""
    records = _records_by_keyword(read_text(path))
    vertices, free_form = records["v"], records["curv"]
    statements = [(line, row.split()) for line, row in zip(records["l"].lines, records["l"].rows, strict=True)]
    statements += [(line, row.split()[2:]) for line, row in zip(free_form.lines, free_form.rows, strict=True)]
    if not (statements := [each for each in statements if each[1]]):
        return None
    check_limit(path, "vertices", len(vertices.rows))
    points, counts = number_rows(path, vertices.rows, vertices.lines, 3, "a vertex"), [len(w) for _, w in statements]
    lines = np.repeat([line for line, _ in statements], counts)
    numbers = _corner_numbers(path, [word for _, words in statements for word in words], lines)[0]
    corners = _indices(path, numbers, lines, vertices, "vertex", "a line")
    written = np.split(corners, np.cumsum(counts)[:-1])
    curves = [each.tolist() for each in written if len(each) != 2]
    curves += edge_paths([each.tolist() for each in written if len(each) == 2])
    loose = () if records["f"].rows else np.flatnonzero(np.bincount(corners, minlength=len(points)) == 0).tolist()
    curves = sorted([*curves, *([vertex] for vertex in loose)], key=min)
    line_of = np.zeros(len(points), int)
    line_of[corners] = lines
    places = line_of[[each[0] for each in curves]]
    order, starts = np.argsort(places, kind="stable"), _Records(lines=sorted(places.tolist()))
    groups = {name: order[each] for name, each in _groups(records, starts).items()}
    corners = np.fromiter(chain.from_iterable(curves), int)
    return SourceMesh(path, points, np.array([*map(len, curves)]), corners, groups=groups, spline=Spline())


def read_points(path: Path) -> np.ndarray:
    """The vertices alone, of one frame of a cache. Numbers that are not finite pass through."""
    text = read_text(path)
    if rows := _VERTEX.findall(text):
        with suppress(ValueError):
            return np.loadtxt(rows, usecols=range(3), ndmin=2)
    vertices = _records_by_keyword(text)["v"]
    return number_rows(path, vertices.rows, vertices.lines, 3, "a vertex")


def _look(mesh: SourceMesh, records: dict[str, _Records]) -> Look:
    faces, given, normals = records["f"], records["vn"], None
    if given.rows:
        lines, normals = np.repeat(faces.lines, mesh.counts), np.zeros((len(mesh.corners), 3))
        with as_input_error(mesh.path, "OBJ"):
            numbers = np.array([(word + "//").split("/")[2] or 0 for word in " ".join(faces.rows).split()], np.int64)
        table, named = number_rows(mesh.path, given.rows, given.lines, 3, "a normal"), numbers != 0
        normals[named] = table[_indices(mesh.path, numbers[named], lines[named], given, "normal")]
    objects, smoothing = (_spans(records[keyword], faces, several=False) for keyword in "os")
    return look_of_obj(mesh, objects, smoothing, normals)


def _spans(statements: _Records, faces: _Records, *, several: bool) -> dict[str, np.ndarray]:
    """The polygons under each name. A `g` may give `several`, or one with spaces in it."""
    spans: dict[str, list[range]] = defaultdict(list)
    starts = [*np.searchsorted(faces.lines, statements.lines).tolist(), len(faces.lines)]
    for row, (start, end) in zip(statements.rows, pairwise(starts), strict=True):
        for name in dict.fromkeys([row.strip(), *(row.split()[:_MAX_GROUP_NAMES] if several else ())]):
            if name and end > start:
                spans[name].append(range(start, end))
    return {name: np.fromiter(chain.from_iterable(each), int) for name, each in spans.items()}


def _uvs(path: Path, texture: _Records, numbers: np.ndarray, lines: np.ndarray) -> np.ndarray | None:
    """The texture coordinates at each corner; zero at a corner that names none."""
    if not (texture.rows and (mapped := numbers != 0).any()):
        return None
    table = number_rows(path, [f"{row} 0" for row in texture.rows], texture.lines, 2, "a texture coordinate")
    uvs = np.zeros((len(numbers), 2))
    uvs[mapped] = table[_indices(path, numbers[mapped], lines[mapped], texture, "texture coordinate")]
    return uvs


def _groups(records: dict[str, _Records], elements: _Records) -> dict[str, np.ndarray]:
    return _spans(records["o"], elements, several=False) | _spans(records["g"], elements, several=True)


def _colours(path: Path, vertices: _Records) -> dict[str, np.ndarray]:
    if not all(len(row.split()) >= 6 for row in vertices.rows):
        return {}
    colours = number_rows(path, vertices.rows, vertices.lines, 6, "a vertex")[:, 3:]
    return {"colour": colours / (255 if colours.max() > 2 else 1)}


def _records_by_keyword(text: str) -> dict[str, _Records]:
    records: dict[str, _Records] = defaultdict(_Records)
    carried = ""
    for line, row in enumerate(text.split("\n"), 1):
        if "#" in row:
            row = row[: row.index("#")]
        row, carried = carried + row, ""
        if row.endswith("\\") and row.lstrip()[0] in "vflc":
            carried = row[:-1] + " "
        elif words := row.split(None, 1):
            kind = records[words[0]]
            kind.rows.append(words[1] if len(words) > 1 else "")
            kind.lines.append(line)
    return records


def _corner_numbers(path: Path, words: list[str], lines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The vertex and the texture number of each `v`, `v/t`, `v/t/n` or `v//n`; 0 where there is none."""
    try:
        table = np.loadtxt(" ".join(words).replace("//", "/0/").split(), np.int64, delimiter="/", ndmin=2)
    except ValueError:
        table = np.zeros((len(words), 2), np.int64)
        for index, word in enumerate(words):
            vertex, uv, *_ = [*word.split("/"), ""]
            try:
                table[index] = int(vertex), int(uv or 0)
            except (ValueError, OverflowError):
                problem = f"{word[:40]!r} is not a corner of a face or a line"
                raise InputError.at(path, problem, "Fix it, or export it again", line=lines[index]) from None
    return table[:, 0], table[:, 1] if table.shape[1] > 1 else np.zeros(len(words), np.int64)


def _indices(
    path: Path, numbers: np.ndarray, lines: np.ndarray, table: _Records, what: str, user: str = "a face"
) -> np.ndarray:
    """Zero-based indices. A negative number counts back from the face's own line."""
    indices = np.where(numbers < 0, numbers + np.searchsorted(table.lines, lines), numbers - 1)
    wrong = np.flatnonzero((indices < 0) | (indices >= len(table.rows)))
    if len(wrong):
        problem = f"{user} uses {what} {numbers[wrong[0]]}, but they are numbered 1 to {len(table.rows)}"
        raise InputError.at(path, problem, "Export it again", line=lines[wrong[0]])
    return indices


def _skipped(path: Path, records: dict[str, _Records]) -> list[str]:
    unknown = {kind: found.lines for kind, found in records.items() if kind not in _KNOWN}
    if not unknown:
        return []
    count, first = sum(map(len, unknown.values())), min(lines[0] for lines in unknown.values())
    kinds = ", ".join(repr(kind[:20]) for kind in list(unknown)[:4])
    return [f"{path}, line {first}: skipped {count} unknown records, such as {kinds}"]
