"""Which task next. Everything here is a pure function of the replayed state and the trials in flight."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from store.errors import PipelineError
from store.events import Json, Retired
from store.state import RunState, State, TaskState

DEFAULT_MIN_GAIN = 0.0002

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


@dataclass(frozen=True)
class Outlook:
    """What a scheduler is given."""

    tasks: Sequence[LiveTask]  # at least one
    model_ms: float  # of all tasks, the retired ones too
    min_gain: float  # a share of `model_ms`


@dataclass(frozen=True)
class Decision:
    task: str | None  # the key of the one that gets the next batch; None only if all are retired
    retire: Mapping[str, str] = field(default_factory=dict)  # keys, each with the reason


class Scheduler(Protocol):
    """A pure function, so that a replay can make its decisions again."""

    def __call__(self, outlook: Outlook, /) -> Decision: ...


def round_robin(outlook: Outlook) -> Decision:
    """Each in turn. Within a round, those that earlier runs reached least, and then the costliest, come first."""
    return Decision(min(outlook.tasks, key=lambda task: (task.choices, task.trials, -task.model_ms, task.key)).key)


def efficiency_priority(outlook: Outlook) -> Decision:
    """After a first look at each, the one whose next trials promise the most model time for each second spent."""

    def promise(task: LiveTask) -> float:
        state = task.state
        fruitless = task.trials - state.improved_at
        hope = 1 / (1 + (fruitless + task.trials / 4) / _PATIENCE)
        return (
            task.model_ms * hope / max(state.seconds / state.trials if state.trials else _UNKNOWN_TRIAL_SECONDS, 0.01)
        )

    return Decision(max(outlook.tasks, key=lambda task: (task.trials == 0, promise(task), task.key)).key)


POLICIES: Mapping[str, Scheduler] = {"efficiency_priority": efficiency_priority, "round_robin": round_robin}


def decide(
    state: State, run: RunState, scheduler: Scheduler, in_flight: Mapping[str, int], min_gain: float = DEFAULT_MIN_GAIN
) -> Decision:
    """Which task gets the next batch of trials, and which are retired first. It is held to the protocol."""
    tasks = [
        LiveTask(key, state.tasks[key, run.started.target], count, run.choices[key], in_flight.get(key, 0))
        for key, count in run.started.counts.items()
        if not run.excludes(key)
    ]
    live = {task.key: task for task in tasks if task.key not in run.retired}
    if not live:
        return Decision(None)
    decision = scheduler(Outlook(list(live.values()), sum(task.model_ms for task in tasks), min_gain))
    if not (
        isinstance(decision, Decision)
        and isinstance(decision.retire, Mapping)
        and all(key in live and isinstance(reason, str) for key, reason in decision.retire.items())
        and decision.task in ([key for key in live if key not in decision.retire] or [None])
    ):
        raise PipelineError(
            f"the scheduler returned {decision!r}. It must return a Decision with the key of a live task that it "
            "does not retire, or with None if it retires them all."
        )
    return decision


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
