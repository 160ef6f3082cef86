"""One pass over a log: the store's own fold, and beside it what the fold forgets, which is when things happened."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import numpy.typing as npt

from store.events import Choice, Event, Retime, Retired, RunStarted, TaskDefined, Trial, Twin
from store.state import State, TaskState

FAILURES = ("wrong", "build_failed", "crashed", "timed_out")  # any other outcome is shown, and blames nothing
_REASON_CHARACTERS = 400

Filed: TypeAlias = tuple[str, str, str]  # a key, a target and a workload. Times for two workloads are never mixed


def shortened(reason: str | None) -> str:
    reason = reason or ""
    return reason if len(reason) <= _REASON_CHARACTERS else f"{reason[:_REASON_CHARACTERS]}…"


@dataclass
class Trials:
    """Of one task, in their order. There may be very many, so they lie in columns, and knobs are named only once."""

    scores: list[float | None] = field(default_factory=list)
    forms: list[tuple[str, ...]] = field(default_factory=list)  # a template, and the names of its knobs
    schedules: list[tuple[Any, ...]] = field(default_factory=list)  # the number of a form, and the values
    untimed: dict[int, tuple[str, str]] = field(default_factory=dict)  # by the trial's number: outcome and reason

    def add(self, trial: Trial) -> None:
        knobs = dict(trial.schedule)
        form = str(knobs.pop("template", "")), *knobs
        if form not in self.forms:
            self.forms.append(form)
        if trial.outcome != "ok":
            self.untimed[len(self.scores)] = trial.outcome, shortened(trial.reason)
        self.scores.append(trial.score)
        self.schedules.append((self.forms.index(form), *knobs.values()))


class Takeover(NamedTuple):
    """A task's score changed."""

    trials: int
    score: float


class Step(NamedTuple):
    """The scores that a run began with, or one that it changed."""

    run: str
    time: float | None  # None at its beginning
    scores: dict[str, float]


@dataclass
class TaskTrack:
    trials: Trials = field(default_factory=Trials)
    takeovers: list[Takeover] = field(default_factory=list)


@dataclass
class ModelTrack:
    """Of the runs for one model on one target. Its tasks may have had more trials in the runs of other models."""

    runs: list[str] = field(default_factory=list)
    work: defaultdict[str, list[tuple[float, float]]] = field(default_factory=lambda: defaultdict(list))  # time, cost
    untimed: list[Trial | Retime] = field(default_factory=list)
    default_ms: dict[str, float] = field(default_factory=dict)  # as its own runs last saw them
    steps: list[Step] = field(default_factory=list)
    retirements: list[Retired] = field(default_factory=list)
    retired: dict[str, Retired] = field(default_factory=dict)  # and not chosen by a later run


@dataclass
class Tracks:
    state: State = field(default_factory=State)
    tasks: defaultdict[Filed, TaskTrack] = field(default_factory=lambda: defaultdict(TaskTrack))
    models: defaultdict[Filed, ModelTrack] = field(default_factory=lambda: defaultdict(ModelTrack))
    ends: dict[str, float] = field(default_factory=dict)  # the time of each run's last event

    def span(self, name: str) -> tuple[float, float]:
        """When a run began and how long it took. Only one that finished says how long it took to load its model."""
        run, end = self.state.runs[name], self.ends[name]
        seconds = run.finished.seconds if run.finished else end - run.started.time
        return end - seconds, seconds


def filed(task: TaskState) -> Filed:
    return task.defined.task, task.defined.target, task.defined.workload


def follow(events: Iterable[Event]) -> Tracks:
    """The events come in the order in which they are folded."""
    tracks = Tracks()
    for event in events:
        tracks.state.apply(event)
        took_over = isinstance(event, Trial | Retime) and _note_for_task(tracks, event)
        if run := tracks.state.runs.get(event.run):
            model = tracks.models[run.started.model, run.started.target, run.started.workload]
            if event.run not in tracks.ends:
                model.runs.append(event.run)
            tracks.ends[event.run] = event.time
            _note_for_model(model, event)
            # Only its definition tells which workload a task with open sizes has in this run.
            begins = isinstance(event, TaskDefined if run.started.workload else RunStarted)
            if isinstance(event, Trial | Retime) or (begins and isinstance(event, RunStarted | TaskDefined)):
                _note_times(model, tracks.state, event, took_over)
    return tracks


def _note_for_task(tracks: Tracks, event: Trial | Retime) -> bool:
    """Returns whether the task's score changed."""
    state = tracks.state.task_of(event.run, event.task, event.target)
    assert state
    track = tracks.tasks[filed(state)]
    if isinstance(event, Trial):
        track.trials.add(event)
    if took_over := state.score != (track.takeovers[-1].score if track.takeovers else 1):
        track.takeovers.append(Takeover(state.trials, state.score))
    return took_over


def _note_times(
    model: ModelTrack, state: State, event: RunStarted | TaskDefined | Trial | Retime, took_over: bool
) -> None:
    keys = event.counts if isinstance(event, RunStarted) else [event.task]
    tasks = {key: task for key in keys if (task := state.task_of(event.run, key, event.target))}
    model.default_ms |= {key: ms for key, task in tasks.items() if (ms := task.default_ms)}
    if took_over or isinstance(event, RunStarted | TaskDefined):
        scores = {key: task.score for key, task in tasks.items()}
        model.steps.append(Step(event.run, event.time if took_over else None, scores))


def _note_for_model(model: ModelTrack, event: Event) -> None:
    if isinstance(event, Trial | Retime | Twin):
        model.work[event.task].append((event.time, event.seconds))
        if not isinstance(event, Twin) and event.outcome != "ok":
            model.untimed.append(event)
    elif isinstance(event, Choice):
        model.retired.pop(event.task, None)
    elif isinstance(event, Retired):
        model.retirements.append(event)
        if event.cause != "excluded" or event.task not in model.retired:  # `--task` does not undo an earlier verdict
            model.retired[event.task] = event


def tuning_time(spans: Sequence[tuple[float, float]], times: npt.ArrayLike) -> npt.NDArray[np.float64]:
    """For each of these moments, how long the runs had tuned by then. Pauses drop out, and runs side by side add up."""
    begins, seconds = np.array(spans).T
    edges = np.unique([*begins, *(begins + seconds)])
    spent = np.clip(edges[:, None] - begins, 0, seconds).sum(axis=1)
    return np.asarray(np.interp(np.asarray(times, np.float64), edges, spent))
