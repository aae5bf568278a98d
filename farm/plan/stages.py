"""The stages of a sim, and their inputs. A stage reads only its fields; all that shape its result are in its key."""

import math
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, TypeVar

import rigs
from farm.job.camera import CameraSection
from farm.job.controls import Controls
from farm.job.controls.constraints import Pin
from farm.job.controls.control import Control
from farm.job.fabric import Material
from farm.job.fixes import Fix
from farm.job.grooms import GroomSection
from farm.job.keyframes import Curve
from farm.job.output import OutputSection
from farm.job.section import FileName, parts_in
from farm.job.sim_settings import PlaceSection
from farm.job.tailoring import PatternSection, RenderSection, TessellateSection
from farm.plan.resolve import simulated_part_of
from farm.plan.stage_key import Stage
from farm.store.code_version import code_version
from farm.store.input_file import InputFile
from farm.store.keys import INFERRED, key_of, memoised
from farm.store.plugins import CheckEntryPoint
from rigs.formats import WRITERS
from solver import BodySettings, ClothSettings, Fabric

LAYER_SAMPLES = 4  # for each frame of an inner layer, at least
_Settings = TypeVar("_Settings", BodySettings, ClothSettings)


@dataclass(frozen=True)
class MeshInput:
    file: InputFile
    units: str | None
    up: str | None
    options: tuple[tuple[str, Any], ...] = ()  # more arguments for its loader
    garments_units: str | None = field(default=None, metadata=INFERRED)  # a body's, if its garments show it
    worn: tuple[str, ...] = field(default=(), metadata=INFERRED)  # the parts of a body's file that the job simulates

    @property
    def arguments(self) -> dict[str, Any]:
        return {"path": self.file.path, "units": self.units, "up": self.up, **dict(self.options)}


@dataclass(frozen=True)
class CollisionBodyStage(Stage):
    """The surface that cloth meets on a character, at rest. All of its clips and outfits share it."""

    kind = "collision_body"
    modules = ("farm.sim.collision_body",)

    mesh: MeshInput

    @property
    def inputs(self) -> list[InputFile]:
        return [self.mesh.file]


@dataclass(frozen=True)
class Actor:
    """A character's body, and the clip that animates it."""

    name: str  # empty unless the sim has several characters
    mesh: MeshInput
    animation: InputFile
    playback: rigs.Playback
    place: PlaceSection | None
    is_still: bool = False


@dataclass(frozen=True)
class Start:
    """Where the cloth comes from, if not from its rest shape."""

    previous: str | None = None  # the key of the cloth that it follows on from
    poses: dict[str, InputFile] = field(default_factory=dict)  # by garment
    is_on_first_frame: bool = False  # the poses fit the first frame, and not the rest pose
    hair: dict[str, str] = field(default_factory=dict)  # by groom, the key of the hair that it follows on from
    previous_inputs: str | None = field(default=None, compare=False)  # a digest, in which no code counts


@dataclass(frozen=True)
class GarmentStage(Stage):
    """A garment on its body: as it was modelled, remeshed, sewn, or refitted. All that wear it there share it."""

    kind = "garment"
    modules = ("farm.sim.garment.tailoring",)

    body: MeshInput
    mesh: MeshInput | None = None
    tessellate: TessellateSection | None = None
    pattern: PatternSection | None = None
    before: "GarmentStage | None" = None  # the same garment on the body that it was made for
    fabric: Fabric | None = None  # this and the pins are set if making the garment takes a sim
    pins: tuple[Pin, ...] = ()
    files: dict[str, InputFile] = field(default_factory=dict)
    is_cards: bool = False  # hair cards that are simulated as cloth
    name: str = field(default="", compare=False)

    @property
    def is_from_its_wearer(self) -> bool:
        """It was made for this pose and build, so where the body goes through it, it was tucked in on purpose."""
        return self.mesh is not None and self.mesh.file.digest == self.body.file.digest

    @property
    def steps(self) -> list["GarmentStage"]:
        return [*(self.before.steps if self.before else ()), self]

    @property
    def inputs(self) -> list[InputFile]:
        own = self.body.file, self.mesh.file if self.mesh else None, *self.files.values()
        return [*(self.before.inputs if self.before else ()), *filter(None, own)]


@dataclass(frozen=True)
class GarmentInput:
    name: str
    tailoring: GarmentStage
    fabric: Fabric
    digested_fabric: Fabric  # the same, as digests read it
    materials: tuple[Material, ...]
    constraints: tuple[Control, ...]  # and alterations
    bends_from: InputFile | None
    files: dict[str, InputFile]  # that its settings name
    wearer: int  # an index into the sim's characters
    layer: int  # inner ones are simulated first
    finished: InputFile | None  # a cache that it follows, under the other garments
    external_cache: InputFile | None  # a cache from another program, to be checked in place of a sim
    limits: dict[str, float | Curve] = field(default_factory=dict)  # of the checks, where the job sets them
    render: RenderSection | None = None
    render_mesh: InputFile | None = None
    presets: tuple[dict[str, float], ...] = ()  # the values of each material's preset, if it names one

    @property
    def inputs(self) -> list[InputFile]:
        own = self.external_cache, self.finished, self.bends_from, self.render_mesh, *self.files.values()
        return [*self.tailoring.inputs, *filter(None, own)]


@dataclass(frozen=True)
class GroomInput:
    name: str
    section: GroomSection
    files: dict[str, InputFile]  # that it names
    wearer: int
    external_cache: InputFile | None = None
    limits: dict[str, float | Curve] = field(default_factory=dict)
    makes_ribbons: bool = False  # even of guides that come from cards
    idle_keys: tuple[str, ...] = ()  # keys that the job gives, but that only another mode reads

    @property
    def inputs(self) -> list[InputFile]:
        return [*self.files.values(), *filter(None, [self.external_cache])]


@dataclass(frozen=True, kw_only=True)
class BodyStage(Stage):
    """Retarget, preroll, skin and body volume. Outfits of as many layers on this body and clip share it."""

    kind = "body"
    modules = ("farm.sim.body",)

    actors: tuple[Actor, ...]
    fps: float
    preroll: rigs.Preroll = field(default_factory=rigs.Preroll)
    leads_in: bool  # the preroll blends from the rest pose; if not, only the cloth settles
    frames: int | None  # that the animation must have
    max_frames: int | None
    settings: BodySettings = field(default_factory=BodySettings)
    default_lengths: tuple[str, ...] = field(default=(), metadata=INFERRED)  # of those, that the job leaves out
    layers: int = field(default=1, metadata=INFERRED)  # of cloth that a default gap makes room for
    despike: bool = False
    loop: bool
    handles: tuple[int, int] = (0, 0)  # frames before and after the shot's, which are cached but not checked
    cuts: tuple[int, ...]
    numbered_from: int | None  # the shot's first frame, where cuts or keyframes go by it

    @property
    def inputs(self) -> list[InputFile]:
        return [file for actor in self.actors for file in (actor.mesh.file, actor.animation)]

    @property
    def animation(self) -> InputFile:
        return self.actors[0].animation

    def settings_for(self, body: rigs.Body) -> BodySettings:
        return _sized(self.settings, self.default_lengths, self.layers * body.scale)

    def _key_of(self, value: Any) -> Any:
        if value is self.actors:  # an actor is one sim's own, but its fields are shared, and so are hashed once
            return [[memoised(key_of, each) for each in vars(actor).values()] for actor in value]
        return memoised(key_of, value)


@dataclass(frozen=True, kw_only=True)
class _ClothInputs(Stage):
    """What the solver is given."""

    body: BodyStage
    garments: tuple[GarmentInput, ...]
    settings: ClothSettings = field(default_factory=ClothSettings)
    default_lengths: tuple[str, ...] = field(default=(), metadata=INFERRED)  # of those, that the job leaves out
    ignore: tuple[str, ...] = ()  # regions of the body
    controls: Controls
    files: dict[str, InputFile]  # that those name
    start: Start
    first_frame: int
    threads: int = field(default=1, compare=False)  # any number gives the same bytes

    @property
    def inputs(self) -> list[InputFile]:
        own = [file for garment in self.garments for file in garment.inputs]
        return [*self.body.inputs, *own, *self.files.values(), *self.start.poses.values()]

    def settings_for(self, body: rigs.Body) -> ClothSettings:
        return _sized(self.settings, self.default_lengths, body.scale)


@dataclass(frozen=True, kw_only=True)
class ClothStage(_ClothInputs):
    """The solver's frames. Where they are stored, a new fix, limit or format needs no new sim."""

    kind = "cloth"
    modules = ("farm.sim.cloth",)

    subframes: int
    is_partial: bool = False  # only the inner layers of an outfit

    @cached_property
    def under(self) -> "ClothStage | None":
        """The layers under its outermost, recorded between frames too."""
        outermost = max((garment.layer for garment in self.garments), default=0)
        if all(garment.finished or garment.layer == outermost for garment in self.garments):
            return None
        inner = tuple(garment for garment in self.garments if garment.layer < outermost)
        subframes = self.subframes * math.ceil(LAYER_SAMPLES / self.subframes)
        return replace(self, garments=inner, subframes=subframes, is_partial=True)

    @property
    def layers(self) -> list["ClothStage"]:
        """From the innermost to itself."""
        return [*(self.under.layers if self.under else ()), self]


@dataclass(frozen=True)
class HairStage(Stage):
    """One groom's guides on every frame, over the cloth as its fixes leave it."""

    kind = "hair"
    modules = ("farm.sim.hair", "farm.sim.fixes.stack")

    body: BodyStage
    groom: GroomInput
    cloth: ClothStage  # which has its settings and controls too
    fixes: tuple[Fix, ...]
    fix_files: dict[str, InputFile]
    start: Start
    under: tuple["HairStage", ...] = ()  # the grooms that its rods meet: those that its wearer lists before it

    @property
    def subframes(self) -> int:
        return self.cloth.subframes

    @property
    def inputs(self) -> list[InputFile]:
        under = (file for each in self.under for file in each.groom.inputs)
        return [*self.cloth.inputs, *self.groom.inputs, *self.fix_files.values(), *under]


@dataclass(frozen=True)
class CameraInput:
    """A shot's camera, and the characters that it sees beside those of one sim."""

    section: CameraSection
    file: InputFile
    others: tuple[tuple[str, BodyStage], ...]  # each with its sim's name

    @property
    def inputs(self) -> list[InputFile]:
        return [self.file, *(file for _, body in self.others for file in body.inputs)]


@dataclass(frozen=True, kw_only=True)
class SimStage(_ClothInputs):
    """Cloth, fixes, hair, checks and caches."""

    kind = "sim"
    modules = ("farm.sim.pipeline",)

    grooms: tuple[GroomInput, ...]
    fixes: tuple[Fix, ...]
    fix_files: dict[str, InputFile]
    plugin_checks: tuple[CheckEntryPoint, ...]
    output: OutputSection
    keeps_passing: bool  # whether a sim that passes keeps its caches
    keeps_cloth: bool  # whether the solver's frames are stored too
    is_wedged: bool  # it draws a tile for a mosaic
    camera: CameraInput | None = None
    look_files: tuple[tuple[str, int, int], ...] = ()  # a shot's textures and MTL files: path, size and time modified
    checkpoint_seconds: float = field(default=math.inf, compare=False)

    @cached_property
    def cloth(self) -> ClothStage:
        shared = {each.name: getattr(self, each.name) for each in fields(_ClothInputs)}
        garments = tuple(replace(garment, limits={}) for garment in self.garments)
        # Only a shape or a cache that the solver is given may be of a render mesh.
        if not (self.start.poses or any(each.finished or each.bends_from for each in garments)):
            garments = tuple(replace(garment, render=None, render_mesh=None) for garment in garments)
        shared |= {"garments": garments, "start": replace(self.start, hair={})}
        return ClothStage(**shared, subframes=self.output.subframes)

    @cached_property
    def hair(self) -> list[HairStage]:
        stages: list[HairStage] = []
        for groom in () if self.only_checks else self.grooms:
            stages.append(self._hair_of(groom, stages))
        return stages

    def _hair_of(self, groom: GroomInput, earlier: list[HairStage]) -> HairStage:
        section = simulated_part_of(groom.section)
        files = {str(name): groom.files[name] for name in parts_in(section, FileName)}
        start = Start(self.start.hair.get(groom.name), is_on_first_frame=self.start.is_on_first_frame)
        groom = GroomInput(groom.name, section, files, groom.wearer)
        under = tuple(each for each in earlier if each.groom.wearer == groom.wearer and section.mode == "rods")
        return HairStage(self.body, groom, self.cloth, self.fixes, self.fix_files, start, under)

    @property
    def worn(self) -> list[GarmentInput | GroomInput]:
        return [*self.garments, *self.grooms]

    @property
    def only_checks(self) -> bool:
        return self.worn[0].external_cache is not None

    @property
    def inputs(self) -> list[InputFile]:
        hair, seen = (file for groom in self.grooms for file in groom.inputs), self.camera.inputs if self.camera else ()
        return [*super().inputs, *self.fix_files.values(), *hair, *seen]

    def _code_here(self) -> str:
        formats = {*self.output.caches, *["usd"] * bool(self.grooms)}  # a groom's instances always take USD
        writers = (f"rigs.formats.{WRITERS[name][1]}" for name in sorted(formats & WRITERS.keys()))
        return code_version(*self.modules, *writers, *(check.module for check in self.plugin_checks))


def _sized(settings: _Settings, default_lengths: tuple[str, ...], scale: float) -> _Settings:
    return replace(settings, **{name: scale * getattr(settings, name) for name in default_lengths})
