"""State as a fold over events. A live run, a resumed run and `replay` all get theirs from `State.apply`."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from store.errors import LogError
from store.events import (
    Adoption,
    Choice,
    Event,
    Identity,
    Json,
    Retime,
    Retired,
    RunFinished,
    RunStarted,
    TaskDefined,
    TaskEvent,
    Timing,
    Trial,
)


def schedule_key(schedule: Json) -> str:
    return json.dumps(schedule, sort_keys=True)


@dataclass(frozen=True, slots=True)
class Tried:
    """What the state keeps of a trial. `ratio` and `score` are None for a failure."""

    schedule: Json
    ratio: float | None
    score: float | None
    against: str | None  # the digest of the code that `ratio` refers to


@dataclass
class TaskState:
    """All that is known of one task on one target."""

    defined: TaskDefined
    trials: int = 0
    seconds: float = 0.0
    default_ms: float | None = None  # the lowest seen, which is the one least disturbed by other work
    tried: dict[str, Tried] = field(default_factory=dict)
    promising: dict[str, Tried] = field(default_factory=dict)  # beat their incumbent once, and were not timed again
    wrong: set[str] = field(default_factory=set)  # the digests of code that failed its check
    incumbent: Timing | None = None  # None while it is the default
    improved_at: int = 0  # the number of trials when a challenger last took over
    _latest: dict[str, tuple[tuple[float, str, int], Timing]] = field(default_factory=dict)

    @property
    def schedule(self) -> Json:
        return self.incumbent.schedule if self.incumbent else self.defined.default

    @property
    def score(self) -> float:
        return (self.incumbent and self.incumbent.score) or 1.0

    @property
    def best_ms(self) -> float | None:
        return None if self.default_ms is None else self.default_ms * self.score

    def relative(self, tried: Tried) -> float | None:
        """A trial's time as a ratio to the present incumbent's."""
        if self.incumbent and tried.against == self.incumbent.digest:
            return tried.ratio
        return None if tried.score is None else tried.score / self.score

    def to_json(self) -> Json:
        defined = self.defined
        return {
            "key": defined.task,
            "target": defined.target,
            "name": defined.name,
            "flops": defined.flops,
            "trials": self.trials,
            "default_ms": self.default_ms,
            "best_ms": self.best_ms,
            "schedule": self.schedule,
        }

    def _measured(self, event: Trial | Retime) -> None:
        self.seconds += event.seconds
        if event.default_ms is not None:
            self.default_ms = min(event.default_ms, self.default_ms or event.default_ms)
        if event.outcome == "wrong" and (digest := (event if isinstance(event, Trial) else event.timings[0]).digest):
            self.wrong.add(digest)
        if isinstance(event, Trial):
            key = schedule_key(event.schedule)
            self.trials += 1
            self.tried[key] = Tried(event.schedule, event.ratio, event.score, event.incumbent_digest)
            if event.ratio is not None and event.ratio < 1 and key not in self._latest:
                self.promising[key] = self.tried[key]
        else:
            self._retimed(event)

    def _retimed(self, event: Retime) -> None:
        """A schedule's score is confirmed if it won the last retiming that it was in. The lowest such is incumbent."""
        for timing in event.timings:
            key = schedule_key(timing.schedule)
            self.promising.pop(key, None)
            if key not in self._latest or self._latest[key][0] < event.order:
                self._latest[key] = event.order, timing
        confirmed = (each for _, each in self._latest.values() if each.won and each.score and each.score < 1)
        self.incumbent = min(confirmed, key=lambda timing: (timing.score, timing.digest), default=None)
        if event.timings and event.timings[0].won:
            self.improved_at = self.trials


@dataclass
class RunState:
    started: RunStarted
    last: int = 0  # the number of its latest event
    outcomes: Counter[str] = field(default_factory=Counter)  # of its trials
    choices: Counter[str] = field(default_factory=Counter)  # by task, like the rest
    failures: Counter[str] = field(default_factory=Counter)  # since the task's last good trial
    last_failure: dict[str, Trial | Retime] = field(default_factory=dict)
    broken_defaults: set[str] = field(default_factory=set)
    retired: dict[str, Retired] = field(default_factory=dict)
    finished: RunFinished | None = None

    @property
    def trials(self) -> int:
        return self.outcomes.total()


@dataclass
class State:
    seq: int = 0
    tasks: dict[tuple[str, str], TaskState] = field(default_factory=dict)  # by key and target
    runs: dict[str, RunState] = field(default_factory=dict)
    adoptions: dict[Identity, Adoption] = field(default_factory=dict)

    def apply(self, event: Event) -> None:
        self.seq = max(self.seq, event.seq)
        if isinstance(event, RunStarted):
            self.runs[event.run] = RunState(event)
        elif isinstance(event, TaskDefined):
            task = self.tasks.setdefault((event.task, event.target), TaskState(event))
            task.defined = max(task.defined, event, key=lambda each: each.order)
        elif isinstance(event, Trial | Retime):
            self._task(event)._measured(event)
        elif isinstance(event, Adoption):
            self.adoptions[event.identity] = event
        # A reader that asks only for some tasks does not see other models' runs start.
        if run := self.runs.get(event.run):
            self._apply_to_run(run, event)

    def _apply_to_run(self, run: RunState, event: Event) -> None:
        run.last = event.number
        match event:
            case Choice():
                run.choices[event.task] += 1
            case Retired():
                run.retired[event.task] = event
            case RunFinished():
                run.finished = event
            case Trial() | Retime():
                if isinstance(event, Trial):
                    run.outcomes[event.outcome] += 1
                    run.failures[event.task] = 0 if event.outcome == "ok" else run.failures[event.task] + 1
                if event.outcome != "ok" and event.task not in run.broken_defaults:
                    run.last_failure[event.task] = event
                    if event.schedule == self._task(event).defined.default:
                        run.broken_defaults.add(event.task)

    def _task(self, event: TaskEvent) -> TaskState:
        if (event.task, event.target) not in self.tasks:
            raise LogError(f"event {event.seq} is about a task that the log does not define. Use another log.")
        return self.tasks[event.task, event.target]

    def adoption(self, model: str, target: str) -> Adoption | None:
        """The best of those that no later confirmation has replaced."""
        filed = [each for each in self.adoptions.values() if (each.model, each.target) == (model, target)]
        replaced = {each.replaces for each in filed}

        def rank(each: Adoption) -> tuple[float, Identity]:
            return each.tuned_ms / each.default_ms if each.tuned_ms and each.default_ms else 1.0, each.identity

        return min((each for each in filed if each.identity not in replaced), key=rank, default=None)


def fold(events: Iterable[Event]) -> State:
    state = State()
    for event in events:
        state.apply(event)
    return state
