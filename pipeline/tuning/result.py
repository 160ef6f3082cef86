"""What a run gives back."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from pipeline.tuning.precision.search import Found
from stages.build import build_function
from stages.ir.function import Function
from stages.ir.graph import Graph
from stages.ir.schedule import Schedule
from stages.ir.target import Target
from stages.ir.task import Plan, Task
from store.state import RunState, State


@dataclass(frozen=True)
class TaskResult:
    key: str
    name: str
    count: int
    trials: int  # in all runs
    default_ms: float | None  # for one call; None if it was never measured
    best_ms: float | None
    schedule: Schedule  # the incumbent
    adopted: Schedule | None  # what `compile` uses; None if the run was not confirmed
    retired: str | None  # why
    _task: Task = field(repr=False)
    _target: Target = field(repr=False)
    calls: float = 0  # in the mean call of the model. Without branches and loops, that is `count`

    @property
    def subgraph(self) -> Graph:
        return self._task.graph

    @property
    def function(self) -> Function:
        """The machine code of `schedule`. An Instruction runs it."""
        return build_function(self._task, self._target, self.schedule)

    def to_json(self) -> dict[str, Any]:
        plain = ("key", "name", "count", "calls", "trials", "default_ms", "best_ms", "retired")
        schedules = {"schedule": self.schedule.to_json(), "adopted": self.adopted and self.adopted.to_json()}
        return {name: getattr(self, name) for name in plain} | schedules


@dataclass(frozen=True)
class TuningResult:
    model: str
    target: str
    trials: int  # of this run
    outcomes: dict[str, int]
    seconds: float
    stopped: str  # budget, trials, rounds, exhausted, converged or interrupted
    adopted: bool
    reason: str | None  # why not
    default_ms: float | None  # of the whole model; None without a confirmation
    tuned_ms: float | None
    tasks: tuple[TaskResult, ...] = field(repr=False)
    changed: int = 0  # tasks for which `compile` now takes other code than before the run
    busy: bool = False  # other work on the machine kept disturbing the timings
    sizes: str = ""  # the ranges or samples that it was for. Times are then those of the mean call
    # Of a run with `max_error`. The other times are then those of the model in the precisions that were found.
    error: float | None = None  # the mean over the confirming samples; 0 if the model stays exact
    exact_ms: float | None = None  # of the exact model, untuned
    precisions: dict[str, int] = field(default_factory=dict)  # how many layers have each
    why_exact: str | None = None

    @staticmethod
    def of(plan: Plan, target: Target, state: State, run: RunState, found: Found | None = None) -> TuningResult:
        assert run.finished
        adoption = next((each for each in state.adoptions.values() if each.run == run.started.run), None)
        weights = run.started.weights

        def of_task(key: str) -> TaskResult:
            known, task = state.tasks[key, target.name], plan.tasks[key]
            adopted = Schedule.from_json(adoption.schedules[key].schedule) if adoption else None
            retired = run.retired[key].reason if key in run.retired else None
            times, schedule = (known.default_ms, known.best_ms), Schedule.from_json(known.schedule)
            about = key, task.name, plan.counts[key], known.trials
            return TaskResult(*about, *times, schedule, adopted, retired, task, target, weights[key])

        mix, default_ms = found.mix if found else None, adoption.default_ms if adoption else None
        return TuningResult(
            model=plan.graph.name,
            target=target.name,
            trials=run.trials,
            outcomes=dict(run.outcomes),
            seconds=run.finished.seconds,
            stopped=run.finished.stopped,
            adopted=adoption.adopted if adoption else False,
            reason=adoption.reason if adoption else "the run was stopped before the whole-model confirmation",
            default_ms=default_ms,
            tuned_ms=adoption.tuned_ms if adoption else None,
            tasks=tuple(map(of_task, plan.tasks)),
            changed=(adoption and adoption.changed) or 0,
            busy=run.was_busy or bool(adoption and adoption.disturbed),
            sizes=run.started.sizes,
            error=round(mix.error, 6) if mix else 0.0 if found else None,
            exact_ms=round((default_ms or mix.ms) / mix.ratio, 6) if mix else default_ms,
            precisions=mix.counts if mix else {},
            why_exact=found.reason if found else None,
        )

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "tasks": [task.to_json() for task in self.tasks]}
