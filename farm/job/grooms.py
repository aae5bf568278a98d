"""A groom's keys. A shot may change any of them."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

import rigs
from farm.job.fabric import FabricSection
from farm.job.keyframes import Animated
from farm.job.section import File, OneOrMany, Section, Text, Vector, fault_at, one_of
from farm.job.sim_settings import ChecksSection, merged
from farm.job.where import Share
from rigs.groom.settings import ChildSettings, Growth
from solver import Fibre, HairSettings

_FIBRE, _HAIR, _CHILD, _GROWTH = Fibre(), HairSettings(), ChildSettings(), Growth()
_OF_A_FILE = ("units", "up", "parts", "scale", "move", "root")
_OF_STRANDS = ("curves", "grow", "scale", "root", "points", "shapes", "edit", "children", "tubes", "bones", "instances")
_OF_GUIDES = {"frame", "sag", "offset", "fibre"}
_OF_A_MODE = {
    "rods": {*_OF_GUIDES, "hair_friction", "fullness"},
    "fast": {*_OF_GUIDES, "bend_limit", "layering"},
    "cloth": {"hold", "fabric"},
}

Small = Annotated[float, Field(ge=0, le=0.5)]  # m
Size = Annotated[float, Field(ge=1e-5, le=1)]  # m
Seed = Annotated[int, Field(ge=0)]


class _Counted(Section):
    """A number is short for its first key, and `true` for its defaults."""

    short_forms = ({"type": "number"}, {"const": True})

    @classmethod
    def spelt_out(cls, value: Any) -> Any:
        if isinstance(value, dict) or str(value).lower() == "true":
            return value if isinstance(value, dict) else {}
        return {next(iter(cls.model_fields)): value}


class GrowSection(_Counted):
    scaled_defaults = ("length", "pitch")

    count: int = Field(default=_GROWTH.count, ge=1, le=30_000)
    over: Literal["scalp", "top", "all"] = _GROWTH.over
    length: float = Field(default=_GROWTH.length, ge=0.002, le=5)
    uneven: float = Field(default=_GROWTH.uneven, ge=0, le=0.9)
    fall: Share = _GROWTH.fall
    lean: float = Field(default=_GROWTH.lean, ge=0, le=60)
    curl: Small = _GROWTH.curl
    pitch: float = Field(default=_GROWTH.pitch, ge=0.002, le=1)
    seed: Seed = _GROWTH.seed


class FibreSection(Animated):
    fixed = ("stiffness",)

    diameter: float = Field(default=_FIBRE.diameter, ge=1e-6, le=0.05)
    density: float = Field(default=_FIBRE.density, ge=10, le=30_000)
    youngs_modulus: float = Field(default=_FIBRE.youngs_modulus, ge=1e4, le=1e12)
    shear_modulus: float = Field(default=_FIBRE.shear_modulus, ge=1e4, le=1e12)
    stiffness: Annotated[OneOrMany[Annotated[float, Field(ge=1e-3, le=1e6)]], Field(min_length=1)] = _FIBRE.stiffness
    damping: float = Field(default=_FIBRE.damping, ge=0, le=1)
    drag: float = Field(default=_FIBRE.drag, ge=0, le=10)
    friction: float = Field(default=_FIBRE.friction, ge=0, le=10)


class ShapeSection(Animated):
    short_key = "curves"

    curves: File | None = None
    weight: float = Field(default=0.0, ge=-2, le=2)
    apply: Literal["target", "after"] = "target"


class EditSection(Animated):
    """Chains of bones that an animator has posed."""

    short_key = "file"

    file: File
    apply: Literal["motion", "target"] = "motion"
    weight: Share = 1.0


class CardsSection(Animated):
    short_key = "mesh"
    fixed = ("width", "tip")
    scaled_defaults = ("width",)

    mesh: File | None = None  # or else they are made from the guides
    width: Size = 0.02
    tip: Share = 0.5
    camera: Vector | None = None

    @model_validator(mode="after")
    def _is_made_one_way(self) -> Self:
        for key in sorted(self.model_fields_set & {"width", "tip"}) if self.mesh else ():
            raise fault_at(key, "is for cards that are made from the guides, and these have a `mesh`; keep one")
        return self


class ChildrenSection(_Counted):
    scaled_defaults = ("pitch", "roughness_size", "width")

    count: int = Field(default=_CHILD.count, ge=1, le=1000)
    seed: Seed = _CHILD.seed
    clump: Share = _CHILD.clump
    clump_noise: Small = _CHILD.clump_noise
    curl: Small = _CHILD.curl
    pitch: Size = _CHILD.pitch
    roughness: Small = _CHILD.roughness
    roughness_size: Size = _CHILD.roughness_size
    uneven: float = Field(default=_CHILD.uneven, ge=0, le=0.9)
    width: Size = _CHILD.width


class TubesSection(_Counted):
    scaled_defaults = ("radius",)

    radius: Size = 0.003
    sides: int = Field(default=6, ge=3, le=32)
    tip: Share = 0.3


class BonesSection(_Counted):
    count: int = Field(default=4, ge=1, le=32)  # in a chain
    guides: Annotated[int, Field(ge=1, le=300)] | Annotated[tuple[Seed, ...], Field(min_length=1, max_length=300)] = 12


class InstancesSection(Section):
    over: File
    count: int = Field(default=100, ge=1, le=1_000_000)
    turn: float = Field(default=20.0, ge=0, le=180)  # degrees, either way
    stagger: int = Field(default=8, ge=0)  # frames
    seed: Seed = 0


class GroomSection(Animated):
    fixed = ("scale", "move", "points")
    scaled_defaults = ("offset", "layering")

    curves: File | None = None
    cards: CardsSection | None = None
    grow: GrowSection | None = None
    units: Annotated[str, one_of(rigs.UNITS)] | None = None
    up: Annotated[str, one_of(rigs.UP_AXES)] | None = None
    parts: OneOrMany[Text] = ()
    scale: float = Field(default=1.0, ge=1e-6, le=1e6)
    move: Vector = (0, 0, 0)
    root: Literal["nearest", "first", "last"] = "nearest"
    points: int | None = Field(default=None, ge=2, le=256)

    mode: Literal["rods", "fast", "cloth"] = _HAIR.mode
    frame: Literal["world", "head"] = _HAIR.frame
    fibre: FibreSection = FibreSection()
    sag: Share = _HAIR.sag
    offset: float = Field(default=_HAIR.offset, ge=0, le=0.025)
    hair_friction: float = Field(default=_HAIR.hair_friction, ge=0, le=1000)
    fullness: float = Field(default=_HAIR.fullness, ge=0, le=10)
    bend_limit: float = Field(default=_HAIR.bend_limit, ge=0, le=180)
    layering: float = Field(default=_HAIR.layering, ge=0, le=0.025)
    hold: Share = 0.8
    fabric: FabricSection = FabricSection()
    shapes: dict[Text, ShapeSection] = Field(default_factory=dict)
    edit: EditSection | None = Field(default=None, exclude_if=lambda edit: edit is None)  # so that older digests stand
    checks: ChecksSection = ChecksSection()

    children: ChildrenSection | None = None
    tubes: TubesSection | None = None
    bones: BonesSection | None = None
    instances: InstancesSection | None = None

    @property
    def file(self) -> str | None:
        """The file that its guides come from."""
        return self.curves or (self.cards.mesh if self.cards and not self.grow else None)

    def changed(self, *others: "GroomSection") -> "GroomSection":
        if not others:
            return self
        layers = (each.model_dump(mode="json", exclude_unset=True) for each in (self, *others))
        return GroomSection.model_validate(merged(*layers))

    def faults(self) -> Iterator[tuple[tuple[str, ...], str]]:
        """What is wrong with the groom once every override is merged, each with the keys that lead to it."""
        given = self.model_fields_set
        if not (self.file or self.grow):
            yield ("curves",), "is missing; add it, a file of `cards`, or `grow`"
        if self.curves and self.grow:
            yield ("grow",), "cannot go with `curves`; keep one"
        for key in _OF_A_FILE if self.grow and not (self.cards and self.cards.mesh) else ():
            if key in given:
                yield (key,), "is for hair from a file, and this is grown; take it out"
        for name in (name for name, each in self.shapes.items() if not each.curves):
            yield ("shapes", name), "has no `curves`; name the file of that shape"
        if self.mode == "cloth":
            for key in sorted(given & {*_OF_STRANDS, *self.idle_keys()}):
                yield (key,), "cannot go with `mode: cloth`, which takes only `cards`, `fabric` and `hold`; take it out"
            if self.cards and self.cards.camera:
                yield ("cards", "camera"), "cannot go with `mode: cloth`; keep one"

    def idle_keys(self) -> list[str]:
        """The keys that are given, but that only another mode reads. A shot or a wedge may have changed the mode."""
        return sorted(self.model_fields_set & set().union(*_OF_A_MODE.values()) - _OF_A_MODE[self.mode])
