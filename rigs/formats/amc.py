"""Acclaim's ASF skeleton and AMC motion. A joint is where a bone starts, and has that bone's name."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from rigs.errors import CUT_SHORT, InputError
from rigs.formats.contents.clip import Clip
from rigs.formats.contents.recording import Recording
from rigs.formats.contents.skeleton import Skeleton
from rigs.formats.files.dependencies import skeleton_of
from rigs.formats.files.text import number, read_text
from rigs.garbage_collection import collection_paused
from rigs.limits import check_limit
from solver.geometry.rotations import from_vector, slerp

DEFAULT_FPS = 120.0  # CMU's; the files seldom say

_Row = tuple[int, list[str]]
_Poses = tuple[np.ndarray, np.ndarray]  # local rotations and offsets


@dataclass
class _Bone:
    direction: np.ndarray = field(default_factory=lambda: np.zeros(3))
    length: float = 0.0
    axis: np.ndarray = field(default_factory=lambda: np.zeros(3))  # the angles of the axes that it turns about
    order: str = "xyz"
    channels: list[str] = field(default_factory=list)


@collection_paused()
def read_animation(path: Path, take: str | None) -> Recording:
    rows, asf = _rows(path), skeleton_of(path)
    sections = _sections(_rows(asf))
    bones = _bones(asf, sections)
    skeleton = _skeleton(asf, bones, sections.get("hierarchy", []))
    units = {words[0].lower(): words[-1].lower() for _, words in sections.get("units", [])}
    axis_unit = unit = 1.0 if units.get("angle") == "rad" else np.pi / 180
    fps = DEFAULT_FPS
    for line, (keyword, *words) in (row for row in rows if row[1][0].startswith(":")):
        unit = {":degrees": np.pi / 180, ":radians": 1.0}.get(keyword.lower(), unit)
        if keyword.lower() == ":samples-per-second" and words:
            fps = float(np.clip(number(path, words[0], line), 0.1, 1e4))
    ordered = [bones[name] for name in skeleton.names]
    motion_rows = [row for row in rows if not row[1][0].startswith(":")]
    numbers, values = _motion(path, motion_rows, {name: bones[name] for name in skeleton.names})
    axes = [_euler(bone.order, [axis_unit * bone.axis["xyz".index(axis)] for axis in bone.order]) for bone in ordered]
    decode, frames = partial(_decode, skeleton, ordered, axes, unit, values), int(numbers[-1] - numbers[0]) + 1
    check_limit(path, "frames", frames)
    if frames > len(numbers):
        decode = partial(_across_gaps, decode, numbers - numbers[0])
    return Recording(clip=Clip(path, skeleton, fps, frames, decode, first=int(numbers[0])))


def is_numbered(path: Path) -> bool:
    """A capture is counted from 1, so only a later start is a shot's number."""
    first = re.search(r"^\s*(\d{1,9})\s*(#.*)?$", read_text(path), re.M)
    return first is not None and int(first[1]) > 1


def _rows(path: Path) -> list[_Row]:
    texts = (row.partition("#")[0] for row in read_text(path).split("\n"))
    rows = enumerate((re.sub(r"[()]|,(?!\d)", " ", text).split() for text in texts), 1)
    return [row for row in rows if row[1]]


def _sections(rows: list[_Row]) -> dict[str, list[_Row]]:
    sections: dict[str, list[_Row]] = {}
    current: list[_Row] = []
    for line, words in rows:
        if words[0].startswith(":"):
            current = sections.setdefault(words[0][1:].lower(), [])
        else:
            current.append((line, words))
    return sections


def _bones(path: Path, sections: dict[str, list[_Row]]) -> dict[str, _Bone]:
    bones = {"root": (bone := _Bone())}
    for line, (keyword, *words) in (*sections.get("root", []), *sections.get("bonedata", [])):
        keyword, lower = keyword.lower(), [word.lower() for word in words]
        if keyword == "begin":
            bone = _Bone()
        elif keyword == "name" and words:
            bones[words[0]] = bone
            check_limit(path, "joints", len(bones), line=line)
        elif keyword == "direction":
            bone.direction = _numbers(path, words, 3, line)
        elif keyword == "length":
            bone.length = _numbers(path, words, 1, line)[0]
        elif keyword in ("axis", "orientation"):
            bone.order = lower.pop() if lower and sorted(lower[-1]) == list("xyz") else bone.order
            bone.axis = _numbers(path, lower, 3, line) if lower else bone.axis
        elif keyword in ("dof", "order"):
            if not all(re.fullmatch(r"[rt][xyz]|l", word) for word in lower):
                raise InputError.at(path, f"cannot read the `{keyword}`", "Use tx to tz, rx to rz, and l", line=line)
            bone.channels = lower
    return bones


def _numbers(path: Path, words: list[str], count: int, line: int) -> np.ndarray:
    if len(words) != count:
        raise InputError.at(path, f"this needs {count} numbers, and has {len(words)}", CUT_SHORT, line=line)
    return np.array([number(path, word, line) for word in words])


def _skeleton(path: Path, bones: dict[str, _Bone], hierarchy: list[_Row]) -> Skeleton:
    children: dict[str, list[str]] = {}
    for line, names in (row for row in hierarchy if len(row[1]) > 1):
        if unknown := [name for name in names if name not in bones]:
            raise InputError.at(path, f"there is no bone called {unknown[0][:40]!r}", "Fix the hierarchy", line=line)
        children.setdefault(names[0], []).extend(names[1:])
    names, parents, joints, depths = ["root"], [-1], [np.zeros(3)], [0]
    for at, name in enumerate(names):  # it grows as it goes
        check_limit(path, "levels of nesting", depths[at])
        for child in children.pop(name, []):
            names.append(child)
            parents.append(at)
            depths.append(depths[at] + 1)
            joints.append(joints[at] + bones[name].direction * bones[name].length)
    if len(names) < 2 or len(set(names)) < len(names):
        raise InputError.at(path, "its `:hierarchy` is missing, or gives a bone two parents", CUT_SHORT)
    return Skeleton(tuple(names), np.array(parents), np.array(joints))


def _motion(path: Path, rows: list[_Row], bones: dict[str, _Bone]) -> tuple[np.ndarray, np.ndarray]:
    """The frames' numbers, and a row for each. Numbers that do not rise, as in joined captures, are counted anew.

    A bone that a frame leaves out stays as it was, unless the file ends there.
    """
    numbers: list[int] = []
    starts = dict(zip(bones, np.cumsum([0, *(len(bone.channels) for bone in bones.values())]).tolist(), strict=False))
    frames, given = [np.zeros(sum(len(bone.channels) for bone in bones.values()))], [0]
    for line, (name, *words) in rows:
        if name.isdecimal() and len(name) < 10 and not words:
            check_limit(path, "frames", len(frames), line=line)
            frames.append(frames[-1].copy())
            given.append(0)
            numbers.append(int(name))
        elif name not in bones or len(frames) == 1:
            problem = f"{name[:40]!r} is neither a frame's number nor, after one, a bone of {skeleton_of(path).name}"
            raise InputError.at(path, problem, "Put the ASF that it was recorded with beside it", line=line)
        else:
            values = _numbers(path, words, len(bones[name].channels), line)
            frames[-1][starts[name] : starts[name] + len(values)] = values
            given[-1] += 1
    if not given[-1] or given[-1] < min(given[1:-1], default=0):
        raise InputError.at(path, "it ends before a whole frame", CUT_SHORT, line=rows[-1][0] if rows else 1)
    rises = (np.diff(numbers) > 0).all()
    return np.array(numbers) if rises else numbers[0] + np.arange(len(numbers)), np.array(frames[1:])


def _across_gaps(decode: Callable[[np.ndarray], _Poses], recorded: np.ndarray, frames: np.ndarray) -> _Poses:
    """A frame that the file skips is blended from the recorded ones on either side."""
    before, share = np.divmod(np.interp(frames, recorded, np.arange(len(recorded))), 1)
    rows = before.astype(int)
    (turns, offsets), (next_turns, next_offsets) = decode(rows), decode(np.minimum(rows + 1, len(recorded) - 1))
    return slerp(turns, next_turns, share[:, None]), offsets + share[:, None, None] * (next_offsets - offsets)


def _euler(order: str, angles: list[np.ndarray]) -> np.ndarray:
    """Rotations about fixed axes, applied in the order given."""
    rotation = np.eye(3)
    for axis, angle in zip(order, angles, strict=True):
        rotation = from_vector(np.multiply.outer(angle, np.eye(3)["xyz".index(axis)])) @ rotation
    return rotation


def _decode(
    skeleton: Skeleton, bones: list[_Bone], axes: list[np.ndarray], unit: float, values: np.ndarray, frames: np.ndarray
) -> _Poses:
    rotations, offsets = np.empty((len(frames), len(bones), 3, 3)), np.tile(skeleton.offsets, (len(frames), 1, 1))
    columns = iter(values[frames].T)
    for joint, (bone, own) in enumerate(zip(bones, axes, strict=True)):
        channels = [(channel, next(columns)) for channel in bone.channels]
        turns = [(channel[1], unit * column) for channel, column in channels if channel[0] == "r"]
        rotations[:, joint] = own @ _euler("".join(axis for axis, _ in turns), [angle for _, angle in turns]) @ own.T
        for channel, column in channels:
            if channel[0] == "t":
                offsets[:, joint, "xyz".index(channel[1])] += column
    return rotations, offsets
