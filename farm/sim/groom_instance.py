"""One groom on its wearer, with its shape keys."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial import KDTree

import rigs
from farm.errors import FarmError
from farm.job.default_lengths import sized
from farm.job.keyframes import at
from farm.plan.stages import GroomInput
from farm.sim.body import BodyMotion
from farm.sim.faults import errors_at
from farm.sim.selection import Selection
from farm.store.input_file import InputFile
from rigs.formats.contents.mesh import curves_of
from rigs.groom.growing import grown
from rigs.groom.loading import groom_of, read_hair
from rigs.groom.sampling import without_zero_segments
from rigs.groom.settings import Growth
from rigs.groom.shape_keys import mix_shape_keys, restyled

Weights = tuple[tuple[str | float, float], ...]  # of shape keys by their names, and of the `edit` by its frame


class GroomInstance:
    """Its points are those of its guides, one after another. A `skin` is the points of all the sim's bodies."""

    def __init__(self, settings: GroomInput, motion: BodyMotion) -> None:
        wearer, self._first_frame, self._edit = motion.members[settings.wearer], motion.first_frame, None
        self.settings, self.wearer, self.name = settings, wearer, settings.name
        self.section = sized(settings.section, wearer.body.scale)
        self.names = {self.name, self.name.removeprefix(wearer.prefix)}  # with and without its wearer's
        own, body = self.section, wearer.body
        if own.grow:
            strands = grown(body, Growth(**own.grow.model_dump()))
            space, counts = body.source.space, np.full(*strands.shape[:2])
            source = curves_of(body.source.path, space.to_file(strands.reshape(-1, 3)), counts).in_space(space)
        else:
            source = self._as_modelled(str(own.file))
        source, body = self._scaled(source), wearer.shot_scale.body(body)
        self.groom = groom_of(source, body, points=own.points, root="first" if own.grow else own.root)
        self.shape, self.styled = self.groom.guides.shape, lru_cache(maxsize=4)(self._styled)
        self._keys = {name: self._key(name, str(each.curves)) for name, each in own.shapes.items()}
        if own.edit:
            from rigs.groom.edited_bones import EditedBones  # which other grooms need not load

            file, name = settings.files[own.edit.file], self.name.removeprefix(wearer.prefix)
            self._edit = EditedBones(file.path, file.take, name, self.groom.guides, motion.stage.fps)

    @property
    def is_animated(self) -> bool:
        """Whether its `edit` is its motion, in place of a sim."""
        return self.section.edit is not None and self.section.edit.apply == "motion"

    @property
    def rest(self) -> np.ndarray:
        return self.groom.guides.reshape(-1, 3) + self.wearer.offset

    @property
    def warnings(self) -> Iterator[str]:
        yield from (*self.groom.source.warnings, *(self._edit.warnings if self._edit else ()))
        for key in self.settings.idle_keys:
            yield f"grooms.{self.name}.{key}: does nothing with `mode: {self.section.mode}`"

    @cached_property
    def segments(self) -> np.ndarray:
        """The guides' segments as triangles with no area, so that code for meshes can take them."""
        starts = np.arange(self.shape[0] * self.shape[1]).reshape(self.shape[:2])[:, :-1]
        return starts.reshape(-1, 1) + np.array([0, 1, 1])

    @cached_property
    def file_vertices(self) -> np.ndarray:
        """For each point, the nearest of the file's points that its guide drives."""
        groom, count = self.groom, self.shape[1]
        wanted = 2 * count * np.arange(self.shape[0])[:, None] + np.arange(count)
        return groom.rows[KDTree((2 * count * groom.owners + groom.places)[:, None]).query(wanted.reshape(-1, 1))[1]]

    def selection(self, files: Mapping[str, InputFile]) -> Selection:
        groom = self.groom
        numbers = np.full(len(groom.source.points), -1)
        numbers[groom.rows] = groom.owners * self.shape[1] + groom.places.round()
        modelled = self.wearer.shot_scale.undo(groom.guides.reshape(-1, 3))
        mesh = rigs.GarmentMesh(modelled, self.segments, None, groom.source, numbers, ())
        return Selection(mesh, self.wearer.body, files, groom=groom)

    def path(self, name: str) -> Path:
        return self.settings.files[name].path

    def read(self, name: str, *, as_cards: bool = False) -> rigs.SourceMesh:
        """One of its files, on its wearer as the shot has it."""
        return self._scaled(self._as_modelled(name, as_cards=as_cards))

    def _scaled(self, source: rigs.SourceMesh) -> rigs.SourceMesh:
        scale = self.wearer.shot_scale
        widths = None if source.widths is None else source.widths * scale.factor
        return replace(source, points=scale.apply(source.points), widths=widths)

    def _as_modelled(self, name: str, *, as_cards: bool = False) -> rigs.SourceMesh:
        """Read one of its files, with the groom's units, up axis, scale and move."""
        own = self.section
        placed: dict[str, Any] = {key: getattr(own, key) for key in ("units", "up", "scale", "move")}
        parts = () if as_cards else own.parts
        return read_hair(
            self.path(name), self.wearer.body, as_cards=as_cards or not (own.curves or own.grow), parts=parts, **placed
        )

    def shape_weights(self, frame: float, *, with_after: bool = False) -> Weights:
        shapes, edit = self.section.shapes.items(), self.section.edit
        keys = ((name, at(each.weight, frame)) for name, each in shapes if with_after or each.apply == "target")
        return (*keys, *([(max(frame - self._first_frame, 0), at(edit.weight, frame))] if edit else ()))

    def on_scalp(self, skin: np.ndarray, frame: float) -> np.ndarray:
        """The styled points, moved rigidly with the scalp."""
        return self.groom.on_skin(skin[self.wearer.rows], self.styled(self.shape_weights(frame))).reshape(-1, 3)

    def with_later_shapes(self, points: np.ndarray, skin: np.ndarray, frame: float) -> np.ndarray:
        """The simulated points, with the shape keys that have `apply: after`."""
        if not any(each.apply == "after" and at(each.weight, frame) for each in self.section.shapes.values()):
            return points
        shapes = (self.styled(self.shape_weights(frame, with_after=each)) for each in (False, True))
        turns = self.groom.roots.turns(skin[self.wearer.rows])
        return restyled(points.reshape(self.shape), turns, *shapes).reshape(-1, 3)

    def shown_as(self, frame: float) -> np.ndarray:
        """Its styled points, with all of its shape keys."""
        return self.styled(self.shape_weights(frame, with_after=True))

    def _styled(self, weights: Weights) -> np.ndarray:
        return mix_shape_keys(self.groom.guides, ((self._shape(key), weight) for key, weight in weights))

    def _shape(self, key: str | float) -> np.ndarray:
        if self._edit and not isinstance(key, str):
            return self._edit.guides_on(key, self._first_frame)
        return self._keys[str(key)]

    def _key(self, name: str, file: str) -> np.ndarray:
        with errors_at(f"grooms.{self.name}.shapes.{name}"):
            if len((shape := self.read(file)).points) != len(self.groom.source.points):
                raise FarmError(
                    f"{shape.path}: has {len(shape.points)} points, but the groom has {len(self.groom.source.points)}; "
                    "comb a copy of the groom, and export that"
                )
        return without_zero_segments(self.groom.guides_of(shape.points))
