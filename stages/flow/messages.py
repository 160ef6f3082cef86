"""What flows between the stages.

    Candidate -build-> Built -run-> Ran -check-> Passed -record-> an event

Any stage may turn its message into `Failed`, which the later ones pass on. Users' stages make messages too, so each
refuses what the log could not hold.
"""

from __future__ import annotations

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import get_args

from stages.errors import PipelineError
from stages.flow.tensors import SharedTensors
from stages.ir.function import Function
from stages.ir.graph import Shape
from stages.ir.schedule import Schedule
from stages.ir.target import Target
from stages.ir.task import Task
from store.events import Outcome

_FAILURES = [each for each in get_args(Outcome) if each != "ok"]


@dataclass(frozen=True)
class Candidate:
    """A schedule to try. It is timed in alternation with the incumbent, if it is given one."""

    task: Task
    target: Target
    schedule: Schedule
    incumbent: Schedule | None = None
    incumbent_score: float = 1.0
    default: Schedule | None = None
    retime: bool = False  # a second, longer look, against the default too
    default_ms: float | None = None  # the lowest so far in this run, by which a disturbed retime is known

    def __post_init__(self) -> None:
        for name, kind in (("task", Task), ("target", Target), ("schedule", Schedule)):
            if not isinstance(value := getattr(self, name), kind):
                raise PipelineError(f"a candidate's {name} must be a {kind.__name__}, not {type(value).__name__}.")

    @property
    def schedules(self) -> tuple[Schedule, ...]:
        """All that are timed together, the candidate's own first."""
        rivals = (self.incumbent, self.default) if self.retime else (self.incumbent,)
        return tuple(dict.fromkeys([self.schedule, *(rival for rival in rivals if rival)]))


@dataclass(frozen=True)
class Built:
    candidate: Candidate
    functions: tuple[Function, ...]  # one for each of the candidate's schedules
    seconds: float

    def __post_init__(self) -> None:
        _require_one_each(self.candidate, self.functions, "function", Function)
        _settle_seconds(self)


@dataclass(frozen=True)
class Measurement:
    samples_ms: tuple[float, ...]
    rivals_ms: tuple[tuple[float, ...], ...]  # for each rival, a sample beside each of ours
    seconds: float  # elapsed, with set-up and warm-up
    inputs: SharedTensors
    outputs: SharedTensors  # and the scratch, after one call on poisoned memory
    # Of each such call, by its number. An open task has several, whose tensors `of_call` picks out.
    sizes: Mapping[int, Shape] = field(default_factory=lambda: {0: ()})

    @property
    def cost_ms(self) -> float:
        """The time of one call."""
        return statistics.median(self.samples_ms)


@dataclass(frozen=True)
class Ran:
    built: Built
    measurement: Measurement

    @property
    def candidate(self) -> Candidate:
        return self.built.candidate


@dataclass(frozen=True)
class Passed:
    candidate: Candidate
    digests: tuple[str, ...]  # like `samples_ms`, one for each of the candidate's schedules
    samples_ms: tuple[tuple[float, ...], ...]
    seconds: float

    def __post_init__(self) -> None:
        _require_one_each(self.candidate, self.digests, "digest", str)
        _require_one_each(self.candidate, self.samples_ms, "list of samples", object)
        samples = tuple(tuple(map(float, each)) for each in self.samples_ms)
        is_paired = all(0 < len(each) == len(samples[0]) for each in samples)
        if not (is_paired and all(0 < sample < math.inf for each in samples for sample in each)):
            raise PipelineError(f"each schedule needs equally many samples, all finite and above 0, not {samples}.")
        object.__setattr__(self, "samples_ms", samples)
        _settle_seconds(self)


@dataclass(frozen=True)
class Failed:
    """It has no time, so it can never win."""

    candidate: Candidate
    outcome: Outcome
    reason: str
    digest: str | None = None
    seconds: float = 0.0

    def __post_init__(self) -> None:
        if self.outcome not in _FAILURES:
            raise PipelineError(f"the outcome of a failure is one of {', '.join(_FAILURES)}, not {self.outcome!r}.")
        if not isinstance(self.digest, str | None):
            raise PipelineError(f"a digest is text, not {self.digest!r}.")
        object.__setattr__(self, "reason", str(self.reason).encode(errors="backslashreplace").decode())
        _settle_seconds(self)


def _require_one_each(candidate: Candidate, values: Sequence[object], what: str, kind: type) -> None:
    if len(values) != len(candidate.schedules) or not all(isinstance(each, kind) for each in values):
        raise PipelineError(
            f"there must be one {what} for each of the candidate's {len(candidate.schedules)} schedules."
        )


def _settle_seconds(message: Built | Passed | Failed) -> None:
    if not 0 <= message.seconds < math.inf:
        raise PipelineError(f"seconds must be finite and at least 0, not {message.seconds!r}.")
    object.__setattr__(message, "seconds", float(message.seconds))
