"""The stage that makes a shot's review film."""

from dataclasses import dataclass

from farm.job.output import FilmSection
from farm.plan.stage_key import Stage
from farm.plan.stages import SimStage
from farm.store.input_file import InputFile


@dataclass(frozen=True)
class FilmStage(Stage):
    """It plays the solvers' stored frames through the fixes and the render meshes, and simulates nothing."""

    kind = "film"
    modules = ("farm.sim.film.stage",)

    shot: str
    sims: tuple[SimStage, ...]
    left_out: tuple[str, ...]  # the names of the shot's other sims, which have no stored frames
    section: FilmSection

    @property
    def inputs(self) -> list[InputFile]:
        return [file for sim in self.sims for file in sim.inputs]
