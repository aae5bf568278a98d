"""`output`: what is kept of a sim, and where a shot is published."""

import re
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

import rigs
from farm.job.section import File, OneOrMany, Section, also_takes, fault_at, one_of, suggest

LAYER = "layer"  # in `caches`: overs on the USD stage that the meshes came from
_Handle = Annotated[int, Field(ge=0, le=1000)]
_AT_BOTH_ENDS = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else (value, value))
_FIELDS = ("shot", "character", "version")
LONGEST_FILM_SIDE = 4096  # pixels; few players decode more H.264


class FilmSection(Section):
    short_forms = ({"type": "boolean"},)

    width: int | None = Field(default=None, ge=64, le=LONGEST_FILM_SIDE)  # pixels


def _on_or_off(value: Any) -> Any:
    return {"true": {}, "yes": {}, "on": {}, "false": None, "no": None, "off": None}.get(str(value).lower(), value)


class OutputSection(Section):
    caches: OneOrMany[Annotated[str, one_of((*rigs.CACHE_FORMATS, LAYER))]] = ("usd",)
    body: bool = False
    previews: bool = True
    subframes: int = Field(default=1, ge=1, le=32)
    handles: Annotated[tuple[_Handle, _Handle], _AT_BOTH_ENDS, also_takes({"type": "integer"})] = Field(
        default=(0, 0),
        exclude=True,  # a shot's body stage has them
    )
    units: Annotated[str, one_of(("body", "mesh", *rigs.UNITS))] = "body"
    up: Annotated[str, one_of(("body", "mesh", *rigs.UP_AXES))] = "body"
    publish: File | None = Field(default=None, exclude=True)  # it shapes no result
    film: Annotated[FilmSection | None, BeforeValidator(_on_or_off)] = Field(default=None, exclude=True)  # nor does it

    @field_validator("caches")
    @classmethod
    def _in_any_order(cls, formats: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(sorted(set(formats)))

    @field_validator("publish")
    @classmethod
    def _is_a_template(cls, template: str) -> str:
        names = re.findall(r"(?<!\$)\{([^}]*)\}", template)
        if unknown := [name for name in names if name not in _FIELDS]:
            raise ValueError(f"{{{unknown[0]}}} is not known here; {suggest(unknown[0], _FIELDS)}")
        last_step = re.split(r"[/\\]", template.rstrip("/\\"))[-1]
        if "shot" not in names or names.count("version") != 1 or "{version}" not in last_step:
            raise ValueError("needs {shot}, and {version} once in its last step, as in cfx/{shot}/v{version}")
        return template

    @model_validator(mode="after")
    def _has_a_format(self) -> Self:
        for key in ("body", "publish"):
            if getattr(self, key) and not self.caches:
                raise fault_at(key, "asks for caches, but `caches` lists no format; add one")
        return self
