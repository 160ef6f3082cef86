"""Which task next. Everything here is a pure function of the replayed state and the trials in flight."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from store.events import Json, Retired
from store.state import RunState, State, TaskState

_CHALLENGE = 0.98  # a trial this much faster than the incumbent earns a second look
_FAILURES_IN_A_ROW = 8
_PATIENCE = 8  # fruitless trials after which the hope of a gain has halved
_UNKNOWN_TRIAL_SECONDS = 0.1


@dataclass(frozen=True)
class LiveTask:
    key: str
    state: TaskState
    count: int
    choices: int  # in this run
    in_flight: int

    @property
    def trials(self) -> int:
        return self.state.trials + self.in_flight

    @property
    def model_ms(self) -> float:
        """Its part of the model's time."""
        return self.count * (self.state.best_ms or self.state.defined.estimate_ms)


Policy: TypeAlias = Callable[[Sequence[LiveTask]], LiveTask]


def round_robin(tasks: Sequence[LiveTask]) -> LiveTask:
    """Each in turn. Within a round, those that earlier runs reached least, and then the costliest, come first."""
    return min(tasks, key=lambda task: (task.choices, task.trials, -task.model_ms, task.key))


def efficiency_priority(tasks: Sequence[LiveTask]) -> LiveTask:
    """After a first look at each, the one whose next trials promise the most model time for each second spent."""

    def promise(task: LiveTask) -> float:
        state = task.state
        fruitless = task.trials - state.improved_at
        hope = 1 / (1 + (fruitless + task.trials / 4) / _PATIENCE)
        return (
            task.model_ms * hope / max(state.seconds / state.trials if state.trials else _UNKNOWN_TRIAL_SECONDS, 0.01)
        )

    return max(tasks, key=lambda task: (task.trials == 0, promise(task), task.key))


POLICIES: Mapping[str, Policy] = {"efficiency_priority": efficiency_priority, "round_robin": round_robin}


def live_tasks(state: State, run: RunState, in_flight: Mapping[str, int]) -> list[LiveTask]:
    return [
        LiveTask(key, state.tasks[key, run.started.target], count, run.choices[key], in_flight.get(key, 0))
        for key, count in run.started.counts.items()
        if key not in run.retired
    ]


def choose_task(state: State, run: RunState, policy: Policy, in_flight: Mapping[str, int]) -> str | None:
    """The key of the task that gets the next batch of trials, or None when all are retired."""
    tasks = live_tasks(state, run, in_flight)
    return policy(tasks).key if tasks else None


def challenger(task: TaskState) -> Json | None:
    """The schedule that should be timed afresh against the incumbent, if any."""
    ranked = [(ratio, key) for key, tried in task.promising.items() if (ratio := task.relative(tried))]
    ratio, key = min(ranked, default=(1, ""))
    return task.promising[key].schedule if ratio < _CHALLENGE else None


def failing_tasks(run: RunState) -> list[Retired]:
    """Tasks to retire because more trials would fail too."""
    retired = []
    for key, failure in run.last_failure.items():
        if key not in run.retired and (key in run.broken_defaults or run.failures[key] >= _FAILURES_IN_A_ROW):
            which = "its default schedule" if key in run.broken_defaults else f"{run.failures[key]} trials in a row"
            retired.append(
                Retired(key, failure.target, "failing", f"{which} failed ({failure.outcome}): {failure.reason}")
            )
    return retired
