"""What flows between the stages.

    Candidate -build-> Built -run-> Ran -check-> Passed -record-> an event

Any stage may turn its message into `Failed`, which the later ones pass on.
"""

from __future__ import annotations

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from stages.ir.function import Function
from stages.ir.schedule import Schedule
from stages.ir.shared import SharedTensors
from stages.ir.target import Target
from stages.ir.task import Task
from store.events import Outcome

_MARGIN = 0.99  # a smaller gain is no reason to change
_DEVIATIONS = 2.6  # from an even share of the pairs: 14 of 16, 24 of 32, 34 of 48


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


@dataclass(frozen=True)
class Measurement:
    samples_ms: tuple[float, ...]
    rivals_ms: tuple[tuple[float, ...], ...]  # for each rival, a sample beside each of ours
    seconds: float  # elapsed, with set-up and warm-up
    inputs: SharedTensors
    outputs: SharedTensors  # and the scratch, after one call on poisoned memory

    @property
    def cost_ms(self) -> float:
        """The time of one call."""
        return statistics.median(self.samples_ms)


@dataclass(frozen=True)
class Ran:
    built: Built
    measurement: Measurement


@dataclass(frozen=True)
class Passed:
    candidate: Candidate
    digests: tuple[str, ...]  # like `samples_ms`, one for each of the candidate's schedules
    samples_ms: tuple[tuple[float, ...], ...]
    seconds: float


@dataclass(frozen=True)
class Failed:
    """It has no time, so it can never win."""

    candidate: Candidate
    outcome: Outcome
    reason: str
    digest: str | None = None
    seconds: float = 0.0


def paired_ratio(ours: Sequence[float], theirs: Sequence[float]) -> float:
    """Samples taken side by side met the same noise, so the ratio is taken first and the median second."""
    return statistics.median(a / b for a, b in zip(ours, theirs, strict=True))


def seems_faster(ours: Sequence[float], theirs: Sequence[float]) -> bool:
    return paired_ratio(ours, theirs) < _MARGIN


def is_clearly_faster(ours: Sequence[float], theirs: Sequence[float]) -> bool:
    """It also wins more pairs than equal code would in 99.5% of tries. That holds however noisy the samples are."""
    wins = sum(a < b for a, b in zip(ours, theirs, strict=True))
    return seems_faster(ours, theirs) and wins >= (len(ours) + _DEVIATIONS * len(ours) ** 0.5) / 2
