"""What an experiment changes, and what follows if that cures the failure."""

from typing import Any, Literal, NamedTuple

import yaml

from farm.checks.blame.remark import Remark
from farm.job.controls.constraints import Alteration
from farm.sim.blame.failure import Failure
from farm.sim.blame.rerun import Change
from farm.store.records import Advice


class Experiment(NamedTuple):
    description: str  # it follows "With"
    change: Change
    cause: Remark
    advice: Advice


def advice_with(message: str, job: dict[str, Any]) -> Advice:
    """`job` has the keys to merge into the job file."""
    return Advice(
        message=message,
        yaml=yaml.safe_dump(
            job, sort_keys=False, default_flow_style=None if "garments" in job else False, allow_unicode=True
        ),
    )


def added_to_garment(
    failure: Failure, key: Literal["constraints", "alterations"], entry: dict[str, Any]
) -> dict[str, Any]:
    """The job's keys that add an entry to one of the garment's lists. A merge replaces a list, so this has it all."""
    garment = failure.garment
    own = (each for each in garment.settings.constraints if isinstance(each, Alteration) == (key == "alterations"))
    entries = [*(each.model_dump(mode="json", exclude_unset=True) for each in own), entry]
    return {"garments": {garment.name.removeprefix(garment.wearer.prefix): {key: entries}}}
