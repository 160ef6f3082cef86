"""Which task next. Everything here is a pure function of the replayed state and the trials in flight."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from pipeline.policy import DEFAULT_MIN_GAIN
from stages.errors import PipelineError
from store.events import Json, Retired
from store.state import RunState, State, TaskState

_CHALLENGE = 0.98  # a trial this much faster than the incumbent earns a second look
_FAILURES_IN_A_ROW = 8
_PATIENCE = 4  # fruitless trials after which the hope of a gain has halved
_AGEING = 0.25  # what any trial counts for, in fruitless ones
_REACHABLE = 0.3  # of the distance to the bound
_LEAST_ROOM = 0.05  # as a share of a task's time, since the bound is itself an estimate
_FIRST_LOOK_ROUNDS = 2
_FIRST_SECONDS = 2.0  # that a task takes to gain its least room
_LEAST_SECONDS = 0.01
_LEAST_MS = 1e-6


@dataclass(frozen=True)
class LiveTask:
    key: str
    state: TaskState
    count: float  # in the mean call
    choices: int  # in this run
    in_flight: int
    pace: float = 1.0  # of this machine: the measured ms for each one of the analytical model's
    trials: int = field(init=False)  # with those in flight
    #: What the processor's rates of arithmetic and of memory allow, by the analytical model.
    bound_ms: float = field(init=False)
    ms: float = field(init=False)  # of one call. Until that is measured, the bound stands for it
    model_ms: float = field(init=False)  # its part of the model's time

    def __post_init__(self) -> None:
        """Worked out once, since a decision asks for them many times over."""
        bound = max(self.pace * self.state.defined.estimate_ms, _LEAST_MS)
        ms = self.state.best_ms or bound
        vars(self).update(trials=self.state.trials + self.in_flight, bound_ms=bound, ms=ms, model_ms=self.count * ms)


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


def expected_gain(task: LiveTask) -> float:
    """The model's ms that further trials of a task should still save.

    What lies between its time and its bound is the room for that. The search starts with its best guesses, so the
    chance of filling the room falls with each trial, and faster with each that has found nothing.
    """
    room = max(1 - task.bound_ms / task.ms, 0) * _REACHABLE + _LEAST_ROOM
    fruitless = task.trials - task.state.improved_at
    return task.model_ms * room / (1 + (fruitless + task.trials * _AGEING) / _PATIENCE)


def first_rate(tasks: int) -> float:
    """The share of a model's time that each second of its first trials should save."""
    return _LEAST_ROOM / (tasks * _FIRST_SECONDS)


def efficiency_priority(outlook: Outlook) -> Decision:
    """The task whose next trials promise the most model time for each second spent."""
    tasks, least = outlook.tasks, outlook.min_gain * outlook.model_ms
    gains = {task.key: expected_gain(task) for task in tasks}
    retire = {
        task.key: f"more trials should gain under {outlook.min_gain * 100:.3g}% of the model's time"
        for task in tasks
        if task.state.trials and gains[task.key] < least
    }
    trials = sum(task.state.trials for task in tasks)
    usual = sum(task.state.seconds for task in tasks) / trials if trials else 0
    # An estimate may be far out, so even the smallest task is looked at before long.
    is_overdue = sum(task.choices for task in tasks) >= _FIRST_LOOK_ROUNDS * len(tasks)

    def promise(task: LiveTask) -> tuple[bool, float, str]:
        seconds = (task.state.seconds + usual) / (task.state.trials + 1)
        # The longer the search has gone on, the more trials the rest of the gain takes.
        rate = gains[task.key] / (task.trials + _PATIENCE) / max(seconds, _LEAST_SECONDS)
        return is_overdue and not task.trials, rate, task.key

    chosen = max((task for task in tasks if task.key not in retire), key=promise, default=None)
    return Decision(chosen.key if chosen else None, retire)


POLICIES: Mapping[str, Scheduler] = {"efficiency_priority": efficiency_priority, "round_robin": round_robin}


def _pace(tasks: Iterable[TaskState]) -> float:
    """From the task a quarter of the way from the most efficient to the least."""
    ratios = sorted(
        ms / task.defined.estimate_ms for task in tasks if (ms := task.best_ms) and task.defined.estimate_ms > 0
    )
    return ratios[len(ratios) // 4] if ratios else 1.0


def decide(
    state: State, run: RunState, scheduler: Scheduler, in_flight: Mapping[str, int], min_gain: float = DEFAULT_MIN_GAIN
) -> Decision:
    """Which task gets the next batch of trials, and which are retired first. It is held to the protocol."""
    counts = {key: count for key, count in run.started.weights.items() if not run.excludes(key)}
    states = {key: state.tasks[key, run.started.target] for key in counts}
    pace = _pace(states.values())
    tasks = [LiveTask(key, states[key], counts[key], run.choices[key], in_flight.get(key, 0), pace) for key in counts]
    live = {task.key: task for task in tasks if task.key not in run.retired}
    if not live:
        return Decision(None)
    decision = scheduler(Outlook(list(live.values()), sum(task.model_ms for task in tasks), min_gain))
    if not (
        isinstance(decision, Decision)
        and isinstance(decision.retire, Mapping)
        and all(key in live and isinstance(reason, str) for key, reason in decision.retire.items())
        and decision.task in ([key for key in live if key not in decision.retire] or (None,))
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
