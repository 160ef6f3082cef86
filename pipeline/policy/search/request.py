"""What a search is given, and what it must answer."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeAlias

from stages.ir.schedule import Schedule, Space
from stages.ir.target import Target
from stages.ir.task import Task

Times: TypeAlias = Mapping[Schedule, float | None]  # as ratios to the task's incumbent; None for a failure


@dataclass(frozen=True)
class Observed:
    """What has been measured of one task."""

    task: Task
    target: Target
    space: Space
    times: Times


@dataclass(frozen=True)
class Request(Observed):
    """A request for the next schedules of a task."""

    pending: Collection[Schedule] = ()  # in flight
    hints: Sequence[Schedule] = ()  # from the task's relatives in the log, the most promising first
    others: Sequence[Observed] = ()
    count: int = 1
    seed: int = 0  # the run's. `task.seed(seed)` is this task's own fork of it

    def is_open(self, schedule: Schedule) -> bool:
        """Whether it may be proposed."""
        return schedule in self.space and schedule not in self.times and schedule not in self.pending


class Search(Protocol):
    """It runs in any of several workers, so it can keep nothing between calls but a cache."""

    def __call__(self, request: Request, /) -> Iterable[Schedule]:
        """Open schedules, of which the first `request.count` are tried. With none, the task is retired."""
