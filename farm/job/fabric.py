"""A garment's `fabric`: a preset, with any of its values changed."""

from functools import cache
from typing import Annotated, Any

from pydantic import Field

from farm.job.document import read_document
from farm.job.keyframes import Animated
from farm.job.section import one_of
from farm.locations import CONFIGS
from solver import Fabric


@cache
def presets() -> dict[str, dict[str, float]]:
    table = read_document(CONFIGS / "fabrics.yaml").data
    return {name: {key: float(value) for key, value in values.items()} for name, values in table.items()}


class FabricSection(Animated):
    short_forms = ({"enum": list(presets())},)

    preset: Annotated[str, one_of(presets())] = "cotton"
    density: float | None = Field(default=None, gt=0)
    stretch: float | None = Field(default=None, gt=0)
    warp: float | None = Field(default=None, gt=0)
    weft: float | None = Field(default=None, gt=0)
    shear: float | None = Field(default=None, gt=0)
    bend: float | None = Field(default=None, ge=0)
    friction: float | None = Field(default=None, ge=0)
    damping: float | None = Field(default=None, ge=0)
    drag: float | None = Field(default=None, ge=0)

    @classmethod
    def spelt_out(cls, value: Any) -> Any:
        return {"preset": value} if isinstance(value, str) else value

    def changed(self, other: "FabricSection") -> "FabricSection":
        """Another preset starts afresh, and another `stretch` stands for `warp` and `weft` again."""
        own = {name: getattr(other, name) for name in other.model_fields_set}
        return (
            other
            if "preset" in own
            else self.model_copy(update=dict.fromkeys(("warp", "weft") * ("stretch" in own)) | own)
        )

    def resolved(self) -> Fabric:
        """Its values may be keyframed."""
        both_ways = {"warp": self.stretch, "weft": self.stretch} if self.stretch else {}
        own = {name: value for name, value in self if value is not None and name not in ("preset", "stretch")}
        return Fabric(**(presets()[self.preset] | both_ways | own))
