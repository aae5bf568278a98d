"""The keys of the job file, with their types and defaults, and their JSON Schema for editors."""

import glob
import json
import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator
from pydantic.json_schema import GenerateJsonSchema

from farm.job.bones import BoneFitSection
from farm.job.camera import CameraSection
from farm.job.collision import CollisionSection
from farm.job.crowds import CrowdSection, OutfitsSection
from farm.job.frames import FrameRange, Rate
from farm.job.garments import GarmentSection, MeshSection, SimOverrides
from farm.job.grooms import GroomSection
from farm.job.hosts import ClusterSection, FarmSection
from farm.job.output import OutputSection
from farm.job.section import File, OneOrMany, Section, Text, fault_at
from farm.job.sim_settings import Joints, SimSettings
from farm.job.wedge import Wedge

SCHEMA_FILE = "job.schema.json"


class CharacterSection(MeshSection):
    body: File
    joints: Joints = Field(default_factory=dict)
    collision: CollisionSection = CollisionSection()
    wears: OneOrMany[Text] = ()


class StabilitySection(SimOverrides):
    characters: Annotated[OneOrMany[Text], Field(min_length=1)] | None = None
    clips: Annotated[OneOrMany[File], Field(min_length=1)]
    max_frames: int | None = Field(default=None, ge=1)
    outfits: OutfitsSection | None = None
    keep: Literal["all", "failures"] = "all"  # which sims keep their caches
    sims: dict[Text, SimOverrides] = Field(default_factory=dict)  # by `character/clip`, or a pattern of that


class StartSection(Section):
    short_key = "shot"

    shot: Text | None = None
    pose: dict[Text, File] = Field(default_factory=dict)  # by garment
    fits: Literal["rest_pose", "first_frame"] = "rest_pose"

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if bool(self.shot) == bool(self.pose) or (self.shot and "fits" in self.model_fields_set):
            raise ValueError("needs a `shot` to follow on from, or else a `pose` for some garments and what it `fits`")
        return self


class RoleSection(SimOverrides):
    animation: File | None = None
    still: bool = False  # in its rest pose, in place of an animation
    check: dict[Text, File] = Field(default={}, min_length=1)
    finished: dict[Text, File] = Field(default_factory=dict)  # caches of inner garments, which are not simulated
    start: StartSection | None = None

    @model_validator(mode="after")
    def _moves_one_way(self) -> Self:
        if not (self.animation or self.still):
            raise fault_at("animation", "is missing; add it, or `still: true`")
        for key in sorted(self.model_fields_set & {"animation", "clip", "joints"}) if self.still else ():
            raise fault_at(key, "cannot go with `still`; keep one")
        return self


def _groups(value: Any) -> Any:
    """One list of names is one group."""
    return [value] if isinstance(value, list) and all(isinstance(each, str) for each in value) else value


class ShotSection(SimOverrides):
    cast: dict[Text, RoleSection] = Field(min_length=1)
    frames: FrameRange = FrameRange()
    camera: CameraSection | None = None
    start: StartSection | None = None
    together: Annotated[bool | tuple[tuple[Text, ...], ...], BeforeValidator(_groups)] = False
    wedge: Wedge = Field(default_factory=dict)

    def groups(self) -> dict[str, tuple[str, ...]]:
        """The characters of each of its sims, by the sim's name."""
        touching = self.together if isinstance(self.together, tuple) else (tuple(self.cast),) * self.together
        groups = (next((group for group in touching if name in group), (name,)) for name in self.cast)
        return {"+".join(group): group for group in groups}


class SequenceSection(SimOverrides):
    shots: OneOrMany[Text] = ()  # names or patterns; by default, those that start with its own name


class Job(SimSettings):
    version: int = 1
    fps: Rate = 24.0
    garments: dict[Text, GarmentSection] = Field(default_factory=dict)
    grooms: dict[Text, GroomSection] = Field(default_factory=dict)
    characters: dict[Text, CharacterSection] = Field(default_factory=dict)
    stability: StabilitySection | None = None
    sequences: dict[Text, SequenceSection] = Field(default_factory=dict)
    shots: dict[Text, ShotSection] = Field(default_factory=dict)
    crowds: dict[Text, CrowdSection] = Field(default_factory=dict)
    bones: dict[Text, BoneFitSection] = Field(default_factory=dict)
    wedge: Wedge = Field(default_factory=dict)
    output: OutputSection = OutputSection()
    farm: FarmSection = FarmSection()
    cluster: ClusterSection | None = None

    def stability_characters(self) -> list[str]:
        """By default every dressed character. An undressed one is only there to have garments made for it."""
        stability = self.stability
        usual = (name for name, each in self.characters.items() if each.wears or (stability and stability.outfits))
        return list((stability and stability.characters) or usual)

    @classmethod
    def more_keys(cls) -> tuple[str]:
        return ("include",)

    @model_validator(mode="before")
    @classmethod
    def _is_merged(cls, value: Any) -> Any:
        if "include" in value:
            raise fault_at("include", "is read before any --set; write it in the job file")
        return value

    @field_validator("version")
    @classmethod
    def _is_readable(cls, version: int) -> int:
        if version != 1:
            raise ValueError(f"this release reads version 1, not {version}; set it to 1, or upgrade drapefarm")
        return version


class SequenceIndex:
    """Finds a shot's sequences. Patterns are filed under the text before their first wildcard, so few are tried."""

    def __init__(self, sequences: Mapping[str, SequenceSection]) -> None:
        self._patterns: dict[str, list[tuple[int, str, str]]] = {}
        for order, (name, sequence) in enumerate(sequences.items()):
            for pattern in sequence.shots or [glob.escape(name) + "*"]:
                self._patterns.setdefault(re.split(r"[*?[]", pattern)[0], []).append((order, name, pattern))

    def of(self, shot: str) -> list[str]:
        """In the job's order."""
        likely = sorted(each for end in range(len(shot) + 1) for each in self._patterns.get(shot[:end], ()))
        return list(dict.fromkeys(name for _, name, pattern in likely if fnmatchcase(shot, pattern)))


class _PlainSchema(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: Any) -> Any:
        """Only a plain value is worth showing."""
        found, default = self.generate_inner(schema["schema"]), schema.get("default")
        return {**found, "default": default} if isinstance(default, str | int | float) else found


def json_schema() -> str:
    schema = Job.model_json_schema(schema_generator=_PlainSchema)
    schema["properties"]["include"] = {"type": ["string", "array"], "items": {"type": "string"}}
    return json.dumps({"$schema": _PlainSchema.schema_dialect, **schema, "title": "Drapefarm job"}, indent=1) + "\n"
