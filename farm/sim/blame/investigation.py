"""Finds the cause of a failure: the first experiment that cures it."""

from collections.abc import Sequence

from farm.checks.blame.causes import Blame, at_rest, by_coincidence
from farm.checks.blame.remark import Remark
from farm.checks.check import Defect
from farm.sim.blame.experiments import EXPERIMENTS
from farm.sim.blame.failure import Failure
from farm.sim.blame.recording import FailureRecording
from farm.sim.blame.rerun import Change, Outcome, rerun
from farm.sim.loading import LoadedSim

# s from the checkpoint to the failure. A checkpoint has no history of contacts, so some failures need the earlier one.
LEADS = (1 / 3, 1.0)


def investigate(sim: LoadedSim, recording: FailureRecording, defect: Defect, remarks: Sequence[Remark]) -> Blame:
    if blame := at_rest(defect, remarks):
        return blame
    recorded = recording.around(defect.first)
    if reason := _why_not_rerun(sim, defect) or (not recorded and "the sim has too many failures before it"):
        return by_coincidence(defect, remarks, reason)
    evidence = []
    for lead in LEADS:
        failure = Failure(sim, defect, recorded, remarks, lead)
        control, frames = rerun(failure, Change()), f"{failure.frames[0].number} to {failure.frames[-1].number}"
        evidence.append(f"Frames {frames}, run again with nothing changed: {_in_words(control, 'it does not recur')}.")
        if control.fails_on is not None:
            return _first_cure(failure, evidence)
    return Blame("simulation", _chance(failure), evidence)


def _first_cure(failure: Failure, evidence: list[str]) -> Blame:
    for experiment in (each for propose in EXPERIMENTS for each in propose(failure)):
        outcome = rerun(failure, experiment.change)
        evidence.append(f"With {experiment.description}: {_in_words(outcome, 'it is cured')}.")
        if outcome.fails_on is None:
            return Blame(experiment.cause.call, experiment.cause, evidence, experiment.advice)
    return Blame("unknown", None, evidence)


def _why_not_rerun(sim: LoadedSim, defect: Defect) -> str | None:
    stage = sim.stage
    reasons = {
        "it is in another program's cache": stage.only_checks,
        "it is in hair": defect.subject in defect.check.scene.grooms,
        "the cloth is not simulated": not stage.controls.simulate,
        "the sim is a loop": stage.body.loop,
        "the garments are simulated in layers": stage.cloth.under or any(each.finished for each in stage.garments),
    }
    return next((reason for reason, holds in reasons.items() if holds), None)


def _chance(failure: Failure) -> Remark:
    message = "it does not recur when the same frames are run again, so it hangs on the solver's exact state"
    return Remark(kind="chance", call="simulation", message=message, region=failure.region)


def _in_words(outcome: Outcome, if_gone: str) -> str:
    if outcome.fails_on is not None:
        return f"it fails on frame {outcome.fails_on}"
    return f"{if_gone}, and measures {outcome.value:.3g} at most"
