"""The dressing stage, and the stages that dress a sim's characters."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TypeGuard

from farm.job.controls.control import Control
from farm.job.controls.handling import PassThrough
from farm.job.fabric import Material
from farm.job.keyframes import at, key_frames
from farm.plan.stage_key import Stage
from farm.plan.stages import ClothStage, GarmentInput, GarmentStage, SimStage
from farm.store.input_file import InputFile


@dataclass(frozen=True)
class DressingInput:
    """What the dressing reads of a garment."""

    name: str
    tailoring: GarmentStage
    order: float
    materials: tuple[Material, ...]  # if any of them gives an order
    files: dict[str, InputFile]  # that those may name
    is_finished: bool


@dataclass(frozen=True)
class DressingStage(Stage):
    """One layer of a character's garments, fitted over the body, the layers under it and one another."""

    kind = "dressing"
    modules = ("farm.sim.dressing",)

    garments: tuple[DressingInput, ...]
    under: "DressingStage | None"
    ignore: tuple[str, ...]  # regions of the body
    passages: tuple[PassThrough, ...]  # that are on throughout the sim
    files: dict[str, InputFile]  # that those may name
    wearer: int = field(compare=False)

    @property
    def layers(self) -> list["DressingStage"]:
        """From the innermost to itself."""
        return [*(self.under.layers if self.under else ()), self]

    @property
    def inputs(self) -> list[InputFile]:
        garments = [garment for layer in self.layers for garment in layer.garments]
        own = (file for each in garments for file in (*each.tailoring.inputs, *each.files.values()))
        return [*own, *self.files.values()]


def dressings_of(sim: ClothStage | SimStage) -> Iterator[DressingStage]:
    """Each wearer's layers, from the innermost. Hair cards, and garments that are only checked, are left out."""
    worn = [each for each in sim.garments if not (each.tailoring.is_cards or each.external_cache)]
    passages = tuple(each for each in sim.controls.pass_through.values() if _is_always_on(each))
    stage, files = None, sim.files if passages else {}
    for wearer, layer in sorted({(each.wearer, each.layer) for each in worn}):
        own = tuple(_input_of(each) for each in worn if (each.wearer, each.layer) == (wearer, layer))
        under = stage if stage and stage.wearer == wearer else None
        yield (stage := DressingStage(own, under, sim.ignore, passages, files, wearer))


def _is_always_on(control: Control) -> TypeGuard[PassThrough]:
    return isinstance(control, PassThrough) and not key_frames(control) and control.enabled


def _input_of(garment: GarmentInput) -> DressingInput:
    materials = garment.materials if any(each.order is not None for each in garment.materials) else ()
    files, order = garment.files if materials else {}, at(garment.fabric, float("-inf")).order
    return DressingInput(garment.name, garment.tailoring, order, materials, files, bool(garment.finished))
