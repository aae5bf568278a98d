"""`camera`: what a shot is seen through."""

from typing import Annotated

from pydantic import Field

import rigs
from farm.job.section import File, Section, Text, one_of

_Pixels = Annotated[int, Field(ge=1, le=100_000)]


class CameraSection(Section):
    short_key = "file"

    file: File
    name: Text | None = None  # if the file has several
    resolution: tuple[_Pixels, _Pixels] | None = None
    units: Annotated[str, one_of(rigs.UNITS)] | None = None
    up: Annotated[str, one_of(rigs.UP_AXES)] | None = None
