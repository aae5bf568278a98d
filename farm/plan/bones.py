"""The stage that fits a character's cloth and hair with bones, and the sims that are its takes."""

from dataclasses import dataclass
from fnmatch import fnmatchcase

from farm.job.reader import JobFile
from farm.job.section import suggest
from farm.plan.sim_specs import specs_of
from farm.plan.stage_key import Stage
from farm.plan.stages import SimStage
from farm.store.input_file import InputFile


@dataclass(frozen=True)
class BonesStage(Stage):
    kind = "bones"
    modules = ("farm.sim.bones", "rigs.formats.fbx.export_in_blender")

    name: str
    count: int
    scale: bool
    formats: tuple[str, ...]
    takes: tuple[tuple[str, SimStage], ...]  # each with its name
    blender: str | None  # its version, if it writes one of the formats

    @property
    def inputs(self) -> list[InputFile]:
        return [file for _, sim in self.takes for file in sim.inputs]


def takes_of(source: JobFile, name: str) -> dict[str, str]:
    """The name of the take of each sim of an entry of `bones`, by the sim's id. Raises JobError."""
    section, place = source.job.bones[name], ("bones", name)
    who = section.character or name
    own = {id_: spec for id_, spec in specs_of(source).items() if [each.character for each in spec.parts] == [who]}
    chosen = [id_ for id_, spec in own.items() if spec.place[0] != "crowds" and not spec.wedge and not section.sims]
    for at, pattern in enumerate(section.sims):
        if not (matched := [id_ for id_ in own if id_ == pattern or fnmatchcase(id_, pattern)]):
            raise source.document.error((*place, "sims", at), f"matches no sim of {who} alone; {suggest(pattern, own)}")
        chosen += matched
    if not chosen:
        raise source.document.error(place, f"has no takes; cast {who} in a shot or in `stability`, or list `sims`")
    names = {id_: own[id_].names for id_ in chosen}
    short = {
        id_: steps[0] if own[id_].place[0] == "shots" else steps[-1].rpartition("#")[2] for id_, steps in names.items()
    }
    taken = list(short.values())
    return {id_: take if taken.count(take) == 1 else "_".join(names[id_]) for id_, take in short.items()}
