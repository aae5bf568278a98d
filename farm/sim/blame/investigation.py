"""Finds the cause of a failure, which is the first experiment that cures it, and whether a verdict is marginal."""

from collections.abc import Sequence
from itertools import chain

from farm.checks.blame.causes import Blame, at_rest, by_coincidence, in_another_character
from farm.checks.blame.remark import Remark
from farm.checks.check import Check, Defect
from farm.checks.verdict import Verdict
from farm.frame import Frame
from farm.sim.blame.experiment import Experiment, Proposal
from farm.sim.blame.experiments import EXPERIMENTS, WORKAROUNDS
from farm.sim.blame.experiments.convergence import converged
from farm.sim.blame.experiments.ease import SHARES, eased
from farm.sim.blame.failure import Failure, at_its_worst
from farm.sim.blame.marginal import disagreement, near_its_limit
from farm.sim.blame.recording import Recording
from farm.sim.blame.rerun import outcome_of
from farm.sim.blame.resimulation import Change, Resimulation
from farm.sim.loading import LoadedSim
from farm.sim.looping import moved
from farm.store.records import FOR_THE_TAILOR, Finding

# s from the checkpoint to the failure. A checkpoint has no history of contacts, so some failures need the earlier one.
LEADS = (1 / 3, 1.0)
CHANCE = "chance"


class Investigation:
    """Pass a sim's frames through both recordings, and ask for `conclusions` after the last."""

    def __init__(self, sim: LoadedSim, verdict: Verdict) -> None:
        self._sim, self._verdict, self._reruns = sim, verdict, Resimulation(sim)
        self.solved = Recording(verdict.checks, verdict.scene.fps)  # of the cloth before its fixes
        self.finished = Recording(verdict.checks, verdict.scene.fps)  # of hair and loops, as the checks see them
        self._cures: list[tuple[Failure, Proposal]] = []

    def conclusions(self) -> tuple[list[Finding], str | None]:
        """The findings, and why the verdict is marginal if it is."""
        self.solved.finish()
        self.finished.finish()
        findings = self._verdict.findings(self._blame)
        return findings, self._marginal_failure(findings) if findings else self._marginal_pass()

    def _marginal_pass(self) -> str | None:
        peaks = self.solved.peaks | self.finished.peaks
        near = [check for check in peaks if peaks[check][0] <= 1]  # one that passed higher was excused
        found = (self._disagreement(check, peaks[check][1]) for check in sorted(near, key=peaks.__getitem__)[::-1])
        return next(filter(None, found), None)

    def _marginal_failure(self, findings: Sequence[Finding]) -> str | None:
        """Every finding must be in doubt, for the sim to pass on another night."""
        reasons = []
        pairs = zip(findings, self._verdict.defects, strict=True)
        for finding, (defect, _) in sorted(pairs, key=lambda pair: -pair[0].severity):
            is_chance = finding.cause is not None and finding.cause.kind == CHANCE
            if finding.kind == "explode" or not (is_chance or finding.severity < near_its_limit(finding.kind)[1]):
                return None
            if is_chance and not finding.part_of:
                reasons.append(f"{finding.kind} of {finding.garment} does not recur when its frames are run again")
            elif reason := self._disagreement(defect.check, defect.worst_frame):
                reasons.append(reason)
            else:
                return None
        return reasons[0]

    def _disagreement(self, check: Check, peak: int) -> str | None:
        if self._why_not_rerun(check) or not (recorded := self._recorded(check, peak)):
            return None
        return disagreement(self._sim, self._reruns, check, recorded, peak)

    def _blame(self, defect: Defect, remarks: Sequence[Remark]) -> Blame:
        if blame := in_another_character(defect) or at_rest(defect, remarks):
            return blame
        if reason := self._why_not_rerun(defect.check):
            return by_coincidence(defect, remarks, reason)
        if not (recorded := self._recorded(defect.check, defect.first)):
            return by_coincidence(defect, remarks, "it began too long before its check failed")
        evidence: list[str] = []
        symptoms = [each for each, leader in self._verdict.defects if leader is defect]
        for lead in LEADS:
            failure = Failure(self._sim, defect, recorded, remarks, lead, symptoms)
            opening = f"Frames {failure.in_words}, run again with nothing changed"
            if failure.repeats_the_sim and evidence:
                evidence.append("So the experiments go from the sim's start.")
            if failure.repeats_the_sim or not self._is_gone(failure, Change(), evidence, opening, "it does not recur"):
                return self._first_cure(failure, remarks, evidence)
        how = "how the loop's two cycles blend" if self._sim.stage.body.loop else "the solver's exact state"
        message = f"it does not recur when the same frames are run again, so it hangs on {how}"
        chance = Remark(kind=CHANCE, call="simulation", message=message, region=failure.region)
        return Blame("simulation", chance, evidence, repair=next((each.repair for each in converged(failure)), None))

    def _first_cure(self, failure: Failure, remarks: Sequence[Remark], evidence: list[str]) -> Blame:
        """What cured an earlier failure at the same place is tried first."""
        earlier = [propose for other, propose in self._cures if failure.is_at_the_place_of(other)]
        untried = (
            (propose, each) for propose in dict.fromkeys(chain(earlier, EXPERIMENTS)) for each in propose(failure)
        )
        if not (found := next((pair for pair in untried if self._cures_it(failure, pair[1], evidence)), None)):
            return Blame("unknown", None, evidence)
        self._cures.append((failure, found[0]))
        cure, repair = found[1], found[1].repair
        if cure.advice.ease:
            cure = self._eased_for_the_worst_pose(failure, remarks, cure, evidence)
        if not repair and cure.cause.kind not in FOR_THE_TAILOR:  # a setting may still get round it
            settings = (each for propose, each in untried if propose in WORKAROUNDS)
            repair = next((each.repair for each in settings if self._cures_it(failure, each, evidence)), None)
        return Blame(cure.cause.call, cure.cause, evidence, cure.advice, repair)

    def _eased_for_the_worst_pose(
        self, failure: Failure, remarks: Sequence[Remark], cure: Experiment, evidence: list[str]
    ) -> Experiment:
        defect = failure.defect
        recorded = self._recorded(defect.check, defect.worst_frame)
        if defect.worst_frame <= failure.frames[-1].number or not recorded:
            return cure
        worst = Failure(self._sim, at_its_worst(defect, recorded), recorded, remarks, LEADS[0])
        larger = eased(worst, [share for share in SHARES if share >= (cure.cause.value or 0)])
        when = f"On frames {worst.in_words}, where it is worst, with"
        return next((each for each in larger if self._cures_it(worst, each, evidence, when)), cure)

    def _cures_it(self, failure: Failure, experiment: Experiment, evidence: list[str], opening: str = "With") -> bool:
        return self._is_gone(failure, experiment.change, evidence, f"{opening} {experiment.description}", "it is cured")

    def _is_gone(self, failure: Failure, change: Change, evidence: list[str], opening: str, if_gone: str) -> bool:
        fails_on, value = outcome_of(failure, self._reruns.frames(failure, change))
        if_gone += "" if value is None else f", and measures {value:.3g} at most"
        result = if_gone if fails_on is None else f"it fails on frame {fails_on}"
        evidence.append(f"{opening}: {result}.")
        return fails_on is None

    def _recorded(self, check: Check, number: int) -> list[Frame]:
        """A loop's frames are in place, and get their travel back, which the air's drag depends on."""
        motion = self._sim.motion
        if motion.travel is not None:
            step = motion.travel / (motion.animation.frames // 2)
            return [moved(frame, step, frame.number - motion.first_frame) for frame in self.finished.around(number)]
        return (self.finished if check.subject in check.scene.grooms else self.solved).around(number)

    def _why_not_rerun(self, check: Check) -> str | None:
        stage = self._sim.stage
        is_cloth = check.subject in check.scene.garments
        reasons = {
            "it is in another program's cache": stage.only_checks,
            "it is not simulated": not stage.controls.simulate,
            "it is in a `finished` cache": is_cloth and stage.garments[check.subject.index].finished,
            "a loop that explodes has no whole cycle": stage.body.loop and check.kind == "explode",
        }
        return next((reason for reason, holds in reasons.items() if holds), None)
