"""What each kind of stage stores in its result's `record.json`. The report has findings and remarks as they are."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, computed_field
from yaml import safe_dump

from farm.store.result_store import Store
from farm.store.severity import severity_of

Department = Literal["animation", "tailoring", "rigging", "simulation", "unknown"]
FOR_THE_TAILOR = ("unpinned", "tight")  # the kinds of cause that no setting of a sim mends

# A solver's `frame` and `milliseconds` of CPU time, and for cloth the fields of `ClothHealth`.
FrameHealth = dict[str, int | float]


class _Model(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class CauseRecord(_Model):
    """A fault of the input or of the settings, as the cause of a finding."""

    kind: str
    call: Department
    message: str
    frame: int | None
    worst_frame: int | None
    last_frame: int | None
    region: str
    joint: str | None
    garment: str | None
    value: float | None


class RemarkRecord(CauseRecord):
    vertices: list[int]


class Ease(_Model):
    """By how much a garment is to be made larger, and where."""

    share: float  # of its rest lengths, both round the body and along it
    girths: dict[str, float | None]  # m round it as it is, where that can be measured, by a tailor's name for the place

    @property
    def in_words(self) -> str:
        *others, last = (
            f"{100 * self.share * girth:.2g} cm more round the {place}" if girth else f"more round the {place}"
            for place, girth in self.girths.items()
        )
        return f"{', '.join(others)}{' and ' * bool(others)}{last} ({100 * self.share:.0f} %, in length too)"


class Advice(_Model):
    """What to do about a finding."""

    message: str
    yaml: str | None = None  # to merge into the job file
    ease: Ease | None = None  # if the last alteration in `yaml` is to ease the garment

    @classmethod
    def with_yaml(cls, message: str, job: dict[str, Any], ease: Ease | None = None) -> Self:
        """`job` has the keys to merge into the job file."""
        text = safe_dump(
            job, sort_keys=False, default_flow_style=None if "garments" in job else False, allow_unicode=True
        )
        return cls(message=message, yaml=text, ease=ease)


class Repair(_Model):
    """A change of the sim's settings that cured a finding in an experiment."""

    name: str
    changes: dict[str, Any]


class Finding(_Model):
    """One kind of failure in one garment or groom."""

    kind: str
    frame: int
    worst_frame: int
    last_frame: int
    garment: str
    region: str
    value: float | None  # None if it is not finite
    limit: float
    part_of: str | None  # the kind of the finding that it is a symptom of
    call: Department
    cause: CauseRecord | None
    vertices: list[int]  # by their numbers in the garment's file
    obstacle: str | None = None  # the collider or the other character that a poke-through is in, by its key in the job
    pixels: int | None = None  # the most that the shot's camera sees of it on any frame; None without a camera
    evidence: list[str] = []  # a sentence for each experiment that was run
    advice: Advice | None = None
    repair: Repair | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def severity(self) -> float:
        return severity_of(self.kind, self.value, self.limit)


class SolverHealth(_Model):
    solver: str  # in words
    curves: dict[str, list[int | float]]  # each key of `FrameHealth`, on every frame


class StageRecord(_Model):
    cpu_seconds: float

    @classmethod
    def find(cls, store: Store, kind: str, key: str) -> Self | None:
        record = store.find(kind, key)
        return None if record is None else cls.model_validate(record)


class BodyRecord(StageRecord):
    vertices: int
    preroll_frames: int
    frames: int


class SolverRecord(StageRecord):
    """Of a cloth or hair stage."""

    vertices: dict[str, int]  # by garment or groom, in the order of the stored points
    health: list[FrameHealth] = []


class FilmRecord(StageRecord):
    file: str
    sim_keys: list[str]


class CheckpointRecord(StageRecord):
    frames: int  # since the checkpoint before
    health: list[FrameHealth] = []  # of those frames


class FitError(_Model):
    """How far a mesh that is skinned to bones is from its sim, in metres."""

    rms: float
    worst: float


class BonesRecord(StageRecord):
    written: dict[str, str]  # file names, by format
    joints: int
    errors: dict[str, dict[str, FitError]]  # by take and mesh
    warnings: list[str]


class RootMotion(_Model):
    start: list[float]  # on the ground under the body, on the first frame
    travel: list[float] | None  # in each cycle of a loop


class SimRecord(StageRecord):
    frames: int
    findings: list[Finding]
    marginal: str | None = None  # how perturbed reruns disagree with its verdict
    remarks: list[RemarkRecord]
    health: list[SolverHealth] = []
    reused_stages: list[str]
    warnings: list[str]
    inputs: list[str]  # the paths that it was made from, which its warnings name
    caches: dict[str, dict[str, str]]  # file names, by garment and format
    body: dict[str, str]  # the file names of the body's cache, by format
    root: RootMotion
    spaces: dict[str, dict[str, str]]  # the units and up axis of each cache
    resumed_at: int | None
    host: str
    collision_body_keys: list[str] = []
    body_key: str
    garment_keys: list[str]
    dressing_keys: list[str] = []
    cloth_keys: list[str]
    hair_keys: list[str]
    blame_seconds: float = 0.0  # of `cpu_seconds`, that the experiments took
