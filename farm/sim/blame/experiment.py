"""What an experiment changes, and what follows if that cures the failure."""

from collections.abc import Callable, Iterator
from typing import Any, Literal, NamedTuple

from farm.checks.blame.remark import Remark
from farm.job.controls.constraints import Alteration
from farm.sim.blame.failure import Failure
from farm.sim.blame.resimulation import Change
from farm.store.records import Advice, Repair


class Experiment(NamedTuple):
    description: str  # it follows "With"
    change: Change
    cause: Remark
    advice: Advice
    repair: Repair | None = None  # if the change is one of the sim's settings


Proposal = Callable[[Failure], Iterator[Experiment]]  # it yields none where it has nothing to change


def of_settings(
    description: str, change: Change, cause: Remark, advice: str, name: str, settings: dict[str, Any]
) -> Experiment:
    """An experiment on the sim's `settings`, which repair can make under this `name`."""
    repair = Repair(name=name, changes=settings)
    return Experiment(description, change, cause, Advice.with_yaml(advice, settings), repair)


def added_to_garment(
    failure: Failure, key: Literal["constraints", "alterations"], entry: dict[str, Any]
) -> dict[str, Any]:
    """The job's keys that add an entry to one of the garment's lists. A merge replaces a list, so this has it all."""
    garment = failure.garment
    own = (each for each in garment.settings.constraints if isinstance(each, Alteration) == (key == "alterations"))
    entries = [*(each.model_dump(mode="json", exclude_unset=True) for each in own), entry]
    return {"garments": {garment.name.removeprefix(garment.wearer.prefix): {key: entries}}}
