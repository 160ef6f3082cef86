"""The events of a log. Tasks, targets and schedules are opaque JSON here; `docs/log.md` describes each field."""

from __future__ import annotations

import statistics
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, TypeAlias

import msgspec

Json: TypeAlias = dict[str, Any]
Outcome: TypeAlias = Literal["ok", "wrong", "build_failed", "crashed", "timed_out", "declined"]
Cause: TypeAlias = Literal["exhausted", "failing", "converged", "excluded"]
Identity: TypeAlias = tuple[str, int]  # a run, and a number in it
Order: TypeAlias = tuple[float, str, int]
Amount: TypeAlias = Annotated[float, msgspec.Meta(ge=0, le=1e100)]  # whose square is still a float
Errors: TypeAlias = Annotated[list[Amount], msgspec.Meta(min_length=1)]  # one for each sample

EXACT = "float32"  # the precision of a layer that is left as it is
RELATIVE = "relative"  # the built-in measure of error
_WORST_SAMPLE = 1.5  # times the limit
_WORTH_AN_ERROR = 0.98  # of the exact model's time


class Event(msgspec.Struct, frozen=True, kw_only=True, gc=False, tag_field="kind"):
    """The log fills in these four as it commits."""

    seq: int = 0  # its place in one file
    run: str = ""
    number: int = 0
    time: float = 0.0

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)

    @property
    def identity(self) -> Identity:
        return self.run, self.number

    @property
    def order(self) -> Order:
        """Which of two events is the later, whatever files they were read from."""
        return self.time, self.run, self.number

    def to_json(self) -> Json:
        return {"seq": self.seq, **msgspec.to_builtins(self)}


class ModelEvent(Event, frozen=True):
    model: str  # a digest of its tasks' keys and counts
    target: str


class TaskEvent(Event, frozen=True):
    task: str
    target: str


class RunStarted(ModelEvent, frozen=True, tag="run_started"):
    name: str
    counts: dict[str, int]
    settings: Json
    release: str
    saw: dict[str, int] = {}  # for each earlier run, the number of the last of its events that this one began with
    peaks: dict[str, float] = {}  # of the machine that times its trials, if they were measured
    format: int = 1  # whose fold its scheduler saw
    shapes: dict[str, list[int]] | None = None  # of the inputs, if the run is for one size
    values: Json = {}  # of the inputs that decided a shape
    sizes: str = ""  # the ranges or samples, if it is for many
    workload: str = ""  # a digest of the sizes that stand for those. Only times with equal ones can be compared
    calls: dict[str, float] = {}  # of each task in the mean call, if the model was run to find that out
    calibration: Identity | None = None  # of the study that it began with, if it has a limit on the error
    measure: str = ""  # of that error
    mix: Identity | None = None  # whose tasks it tunes, if not the exact model's

    @property
    def weights(self) -> Mapping[str, float]:
        """How often each task counts in the model's time."""
        return {key: self.calls.get(key, count) for key, count in self.counts.items()} if self.calls else self.counts


class TaskDefined(TaskEvent, frozen=True, tag="task"):
    name: str
    flops: int
    definition: Json
    target_definition: Json
    default: Json
    estimate_ms: float
    space: int
    family: str = ""  # tasks of one family may be relatives
    sizes: list[int] = []  # by which the nearest of them are found
    workload: str = ""  # the sizes at which this run times a task with open ones, and their shares
    nbytes: int | None = None  # that a call reads and writes. Like `flops`, it is the mean over those sizes


class Choice(TaskEvent, frozen=True, tag="choice"):
    policy: str
    seen: int  # the number of this run's last event that the state held
    in_flight: dict[str, int]
    trials: int


class Trial(TaskEvent, frozen=True, tag="trial"):
    schedule: Json
    outcome: Outcome
    seconds: float
    digest: str | None
    reason: str | None = None
    ms: float | None = None
    samples_ms: list[float] | None = None
    ratio: float | None = None
    score: float | None = None
    default_ms: float | None = None
    default_digest: str | None = None
    incumbent: Json | None = None
    incumbent_digest: str | None = None
    incumbent_samples_ms: list[float] | None = None
    disturbed: float | None = None  # the share of its rounds, which format 1 did not look for


class Twin(TaskEvent, frozen=True, tag="twin"):
    """A schedule that built to the same code as one that has had its trial. It is not run, and is no trial."""

    schedule: Json
    original: Json
    digest: str
    seconds: float


class Timing(msgspec.Struct, frozen=True, gc=False):
    schedule: Json
    digest: str | None
    samples_ms: list[float]
    score: float | None
    won: bool


class Retime(TaskEvent, frozen=True, tag="retime"):
    schedule: Json
    outcome: Outcome
    seconds: float
    timings: list[Timing]
    reason: str | None = None
    default_ms: float | None = None
    default_digest: str | None = None
    disturbed: float | None = None
    void: bool = False  # it was too disturbed to count


class Retired(TaskEvent, frozen=True, tag="retired"):
    """For the rest of this run."""

    cause: Cause
    reason: str
    seen: int | None = None  # these two as in a Choice, if it follows from a decision of the scheduler
    in_flight: dict[str, int] = {}


class Adopted(msgspec.Struct, frozen=True):
    schedule: Json
    digest: str


class Adoption(ModelEvent, frozen=True, tag="adoption"):
    """A whole-model confirmation. `schedules` is the set that stands after it, whether or not that is a new one."""

    adopted: bool
    reason: str | None
    schedules: dict[str, Adopted]
    default_ms: float | None
    tuned_ms: float | None
    replaces: list[Identity]  # all that stood; after a merge there may be several
    changed: int | None = None  # tasks whose code is not what stood before
    disturbed: bool = False


class StudyStarted(ModelEvent, frozen=True, tag="study_started"):
    """What a run chooses precisions by. From here to `Mix`, `model` is a digest of the operators and the weights."""

    policy: str
    limit: Amount
    measure: str
    rival_rate: Amount  # the share of the model's time that a second spent on schedules should save
    saw: dict[str, int]  # as in RunStarted, of the events about precisions


class LayerRecord(msgspec.Struct, frozen=True):
    name: str
    shape: list[int]  # of its weights
    source: int = 0  # which of the calibration's scales are those of the tensor that it reads
    # For each precision that it may have, the noise in its results, as a multiple of what a probe adds.
    noise: dict[str, Amount] = {}
    task: str = ""  # that computes it in the exact model, unless that computes other layers too


class Calibration(ModelEvent, frozen=True, tag="calibration"):
    name: str
    plan: str  # the key of the exact model
    samples: str  # a digest of them
    counts: Annotated[list[int], msgspec.Meta(min_length=3)]  # of those that calibrate, that choose and that confirm
    layers: list[LayerRecord]
    scales: list[Json]  # for each source, by precision
    seconds: float


class Sensitivity(ModelEvent, frozen=True, tag="sensitivity"):
    """The model's error when these layers alone have their sources rounded to int8."""

    calibration: Identity
    layers: Annotated[list[int], msgspec.Meta(min_length=1)]
    error: Amount
    seconds: float


class Mix(ModelEvent, frozen=True, tag="mix"):
    """The whole model with a precision for each layer, and with default schedules."""

    calibration: Identity
    precisions: list[str]
    plan: str  # the key under which its schedules are filed
    measure: str
    aim: float | None  # the limit that it was chosen for
    choosing: Errors
    confirming: Errors
    exact_ms: Amount  # these three are 0 or empty if it failed
    ms: Amount
    savings_ms: list[float]  # by layer
    disturbed: bool
    seconds: float

    @property
    def error(self) -> float:
        return statistics.fmean(self.confirming)

    @property
    def bound(self) -> float:
        """Of several mixes, one may be confirmed by luck. So the samples that chose it may still speak against it."""
        return max(bound_of(self.confirming), _mean_bound([*self.choosing, *self.confirming]))

    @property
    def ratio(self) -> float:
        return self.ms / self.exact_ms if self.ms and self.exact_ms else 1.0

    @property
    def is_faster(self) -> bool:
        return self.ratio < _WORTH_AN_ERROR

    @property
    def counts(self) -> dict[str, int]:
        """How many layers have each precision."""
        return dict(Counter(self.precisions).most_common())


def bound_of(errors: Sequence[float]) -> float:
    """The least limit that they keep to."""
    return max(_mean_bound(errors), max(errors) / _WORST_SAMPLE)


def _mean_bound(errors: Sequence[float]) -> float:
    """With room for chance, so that the mean of other samples will keep to it too."""
    count = len(errors)
    chance = (2 + 4 / count) * statistics.stdev(errors) / count**0.5 if count > 1 else 0.0
    return statistics.fmean(errors) + chance


class RunFinished(ModelEvent, frozen=True, tag="run_finished"):
    stopped: str
    trials: int
    seconds: float


AnyEvent: TypeAlias = (RunStarted | TaskDefined | Choice | Trial | Twin | Retime | Retired | Adoption | RunFinished) | (
    StudyStarted | Calibration | Sensitivity | Mix
)
