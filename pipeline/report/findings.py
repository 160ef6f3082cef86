"""All that a report says, as a pure function of a log's events. The page only formats and draws it."""

from __future__ import annotations

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import numpy.typing as npt

from pipeline.report.advice import Advice, Prospect, advise
from pipeline.report.precisions import Precisions, precisions_of
from pipeline.report.roof import Roof, assumed_roof, measured_roof
from pipeline.report.tracks import (
    FAILURES,
    Filed,
    ModelTrack,
    TaskTrack,
    Tracks,
    Trials,
    filed,
    follow,
    shortened,
    tuning_time,
)
from stages.errors import LogError, PipelineError
from stages.ir.schedule import Schedule
from stages.ir.task import Task
from store.events import Adoption, Event, Json, Retime, Retired, Trial
from store.state import RunState, State, TaskState
from store.study import TradeOff

Clock: TypeAlias = Callable[[npt.ArrayLike], npt.NDArray[np.float64]]  # from Unix time to a model's tuning time

_SLICES = 60  # of the tuning time
_BEST_SCHEDULES = 5
_REASONS = 8  # listed for a kind of failure
_FIGURE = re.compile(r"\d[\d.e+-]*")


@dataclass(frozen=True)
class TaskFindings:
    """Of a task on a target, over all the runs of all models, as `replay` has it."""

    key: str
    name: str
    flops: int
    nbytes: int | None  # None if this release cannot read its definition
    integer_bits: int | None  # as `Task.integer_bits`
    space: int
    default_ms: float | None
    best_ms: float | None
    roof_ms: float | None  # the least that the roof allows
    default: str
    schedule: str
    best: list[tuple[str, float, float | None, bool]]  # schedule, score, ms, and whether it was timed again
    takeovers: list[tuple[int, float]]  # after so many trials, this score
    trials: Trials


@dataclass(frozen=True)
class Part:
    """A task's part in one model."""

    task: int  # its place in `Findings.tasks`
    count: float  # in the mean call
    seconds: float  # of work on it in this model's runs
    slices: list[float]  # the same, for equal stretches of the tuning time
    retired_at: list[float]
    retired: tuple[str, str] | None  # cause and reason, unless a later run took it up again
    adopted: str | None


@dataclass(frozen=True)
class Confirmation:
    at: float
    adopted: bool
    reason: str | None
    default_ms: float | None
    tuned_ms: float | None
    changed: int | None
    disturbed: bool


@dataclass(frozen=True)
class Run:
    began: float  # Unix time
    at: float
    seconds: float
    trials: int
    scheduler: str
    search: str
    stopped: str | None  # None if it is still going, or was killed
    confirmation: Confirmation | None


@dataclass(frozen=True)
class Reason:
    """Failures whose reasons differ only in their figures."""

    example: str
    count: int
    tasks: list[int]  # places in `Model.parts`


@dataclass(frozen=True)
class Failures:
    """Of one outcome other than `ok`."""

    outcome: str
    is_failure: bool  # a candidate that was declined, say, has not failed
    trials: int
    retimes: int
    reasons: list[Reason]  # the commonest


@dataclass(frozen=True)
class Model:
    """On one target, and for one range of sizes. Every `at` is in seconds of its own tuning time."""

    key: str
    name: str
    target: str
    options: list[str]  # by which `run` gets this target and these tasks
    roof: Roof | None
    advice: Advice
    trials: int
    seconds: float
    standing: Confirmation | None  # what `compile` takes
    runs: list[Run]
    estimate: list[tuple[float, float]]  # at, and the ms of the tasks that were measured
    breaks: list[int]  # places in `estimate` where a run began with what other models' runs had found
    parts: list[Part]  # the costliest first
    failures: list[Failures]
    precisions: Precisions | None  # of its latest run with a limit on the error


@dataclass(frozen=True)
class Findings:
    models: list[Model]  # the one that was tuned last comes first
    tasks: list[TaskFindings]


def findings_of(events: Iterable[Event]) -> Findings:
    """The events come in the order in which they are folded."""
    tracks = follow(events)
    state = tracks.state
    definitions = {target: task.defined.target_definition for (_, target), task in state.tasks.items()}
    roofs = {
        target: measured_roof(state, target) or assumed_roof(definitions.get(target, {}))
        for _, target, _ in tracks.models
    }
    tasks = [task for key, target in state.tasks for task in state.workloads(key, target)]
    places = {filed(task): place for place, task in enumerate(tasks)}
    latest_first = sorted(tracks.models.items(), key=lambda item: -max(tracks.ends[run] for run in item[1].runs))
    models = [_model(tracks, track, roofs[target], places) for (_, target, _), track in latest_first]
    return Findings(
        [*models, *(_study_alone(each) for each in state.trade_offs if not each.run)],
        [_task(task, tracks.tasks[filed(task)], roofs.get(task.defined.target)) for task in tasks],
    )


def _study_alone(trade_off: TradeOff) -> Model:
    """Of runs that never got as far as their tasks."""
    calibration = trade_off.study.calibration
    key, name = f"{calibration.run}-{trade_off.measure}", f"{calibration.name} (choosing precisions)"
    advice = Advice("Yes", "the precisions have not been chosen")
    return Model(
        key, name, calibration.target, [], None, advice, 0, 0, None, [], [], [], [], [], precisions_of(trade_off)
    )


def _trade_off(state: State, runs: Sequence[str]) -> TradeOff | None:
    latest_first = (state.runs[run].started for run in reversed(runs))
    studied = ((run, state.studies.get(run.calibration)) for run in latest_first if run.calibration)
    return next((TradeOff(study, run.measure, run) for run, study in studied if study), None)


def _task(task: TaskState, track: TaskTrack, roof: Roof | None) -> TaskFindings:
    defined, (nbytes, integer_bits) = task.defined, _measures(task.defined.definition)
    nbytes = defined.nbytes if defined.workload else nbytes
    return TaskFindings(
        key=defined.task,
        name=defined.name,
        flops=defined.flops,
        nbytes=nbytes,
        integer_bits=integer_bits,
        space=defined.space,
        default_ms=task.default_ms,
        best_ms=task.best_ms,
        roof_ms=roof.least_ms(defined.flops, nbytes, integer_bits) if roof and nbytes else None,
        default=_spelt(defined.default),
        schedule=_spelt(task.schedule),
        best=[(_spelt(each.schedule), each.score, each.ms, each.retimed) for each in task.top(_BEST_SCHEDULES)],
        takeovers=[(each.trials, each.score) for each in track.takeovers],
        trials=track.trials,
    )


def _measures(definition: Json) -> tuple[int | None, int | None]:
    try:
        task = Task.from_json(definition)
        return None if task.is_open else task.nbytes, task.integer_bits
    except (PipelineError, LookupError, TypeError, ValueError):
        return None, None


def _spelt(schedule: Json) -> str:
    return str(Schedule.from_json(schedule))


def _model(tracks: Tracks, track: ModelTrack, roof: Roof | None, places: Mapping[Filed, int]) -> Model:
    state, started = tracks.state, tracks.state.runs[track.runs[-1]].started
    target, counts = started.target, started.weights
    tasks = {key: task for key in counts if (task := state.task_of(started.run, key, target))}
    if tasks.keys() != counts.keys():
        raise LogError(f"event {started.seq} names a task that the log does not define. Use another log.")
    spans = [tracks.span(run) for run in track.runs]
    clock, seconds = functools.partial(tuning_time, spans), sum(seconds for _, seconds in spans)
    standing, adoptions = state.adoption(started.model, target), {each.run: each for each in state.adoptions.values()}

    def costliness(key: str) -> tuple[float, float]:
        task = tasks[key]
        return counts[key] * (task.default_ms or 0), counts[key] * task.defined.estimate_ms

    def part(key: str) -> Part:
        times, costs = np.array(track.work[key]).reshape(-1, 2).T
        slices, _ = np.histogram(np.minimum(clock(times), seconds), _SLICES, (0, seconds or 1), weights=costs)
        retired = track.retired.get(key)
        adopted = standing.schedules.get(key) if standing else None
        return Part(
            task=places[filed(tasks[key])],
            count=counts[key],
            seconds=float(costs.sum()),
            slices=slices.round(3).tolist(),
            retired_at=clock([each.time for each in track.retirements if each.task == key]).tolist(),
            retired=(retired.cause, shortened(retired.reason)) if retired else None,
            adopted=_spelt(adopted.schedule) if adopted else None,
        )

    keys = sorted(counts, key=costliness, reverse=True)
    runs = [
        _run(state.runs[run], *span, adoptions.get(run), clock) for run, span in zip(track.runs, spans, strict=True)
    ]
    estimate, breaks = _estimate(tracks, track, counts, clock)
    prospects = [
        _prospect(tasks[key], tracks.tasks[filed(tasks[key])], counts[key], track.retired.get(key))
        for key in keys
        if counts[key]
    ]
    trade_off = _trade_off(state, track.runs)
    limit = f"{trade_off.limit * 100:g}%" if trade_off and trade_off.limit is not None and started.mix else ""
    about = ", ".join(filter(None, [started.sizes, f"within {limit}" * bool(limit)]))
    return Model(
        key=started.model + f"-{started.workload}" * bool(started.workload),
        name=started.name + f" ({about})" * bool(about),
        target=target,
        options=_options(target) + ["--samples", "FOLDER", "--max-error", limit] * bool(limit),
        roof=roof,
        advice=_advice(prospects, runs[-1]),
        trials=sum(run.trials for run in runs),
        seconds=seconds,
        standing=_standing(standing, track, runs, clock),
        runs=runs,
        estimate=estimate,
        breaks=breaks,
        parts=list(map(part, keys)),
        failures=_failures(track.untimed, {key: place for place, key in enumerate(keys)}),
        precisions=precisions_of(trade_off) if trade_off else None,
    )


def _run(run: RunState, began: float, seconds: float, adoption: Adoption | None, clock: Clock) -> Run:
    scheduler, search = (str(run.started.settings.get(name, "")) for name in ("scheduler", "search"))
    stopped, confirmation = run.finished.stopped if run.finished else None, _confirmation(adoption, clock)
    return Run(began, float(clock(began)), seconds, run.trials, scheduler, search, stopped, confirmation)


def _confirmation(event: Adoption | None, clock: Clock) -> Confirmation | None:
    if event is None:
        return None
    return Confirmation(
        float(clock(event.time)),
        event.adopted,
        event.reason,
        event.default_ms,
        event.tuned_ms,
        event.changed,
        event.disturbed,
    )


def _standing(adoption: Adoption | None, track: ModelTrack, runs: Sequence[Run], clock: Clock) -> Confirmation | None:
    """One that was made for other sizes has no times for these."""
    if adoption is None or adoption.run in track.runs:
        return _confirmation(adoption, clock)
    own = next((run.confirmation for run in reversed(runs) if run.confirmation), None)
    return own and replace(own, adopted=False, reason="compiling uses what a run for other sizes has confirmed")


def _options(target: str) -> list[str]:
    kind, threads = target.partition("/")[0], re.fullmatch(r"cpu:.*/(\d+)t", target)
    return ["--target", kind, *(("--threads", threads[1]) if threads else ())]


def _estimate(
    tracks: Tracks, track: ModelTrack, counts: Mapping[str, float], clock: Clock
) -> tuple[list[tuple[float, float]], list[int]]:
    """Each default has its final time throughout. So the curve moves when a schedule takes over, not with noise."""
    weights = {key: count * track.default_ms[key] for key, count in counts.items() if key in track.default_ms}
    moments = [tracks.span(step.run)[0] if step.time is None else step.time for step in track.steps]
    scores = dict.fromkeys(weights, 1.0)
    points: list[tuple[float, float]] = []
    breaks = []
    for at, step in zip(np.maximum.accumulate(clock(moments)).tolist(), track.steps, strict=True):
        changed = {key: score for key, score in step.scores.items() if key in scores and score != scores[key]}
        scores |= changed
        if changed and step.time is None:
            breaks.append(len(points))
        if changed or (weights and not points):
            points.append((at, sum(weight * scores[key] for key, weight in weights.items())))
    return points, breaks


def _prospect(task: TaskState, track: TaskTrack, count: float, retired: Retired | None) -> Prospect:
    half, closed = task.trials // 2, None
    if retired and retired.cause == "failing":
        closed = "failing"
    elif len(task.tried) >= task.defined.space:
        closed = "exhausted"
    elif retired:
        closed = {"exhausted": "unproposed", "converged": "converged"}.get(retired.cause)
    halfway = next((each.score for each in reversed(track.takeovers) if each.trials <= half), 1.0)
    failed = sum(number >= half and outcome in FAILURES for number, (outcome, _) in track.trials.untimed.items())
    return Prospect(
        ms=count * (task.best_ms or 0),
        estimate_ms=count * task.defined.estimate_ms,
        halfway_ms=count * (task.default_ms or 0) * halfway,
        trials=task.trials,
        failed=failed,
        closed=closed,
    )


def _advice(prospects: Sequence[Prospect], last: Run) -> Advice:
    timed = last.confirmation
    could_run = not timed or timed.default_ms is not None
    gain_vanished = bool(timed and timed.default_ms and timed.tuned_ms and timed.tuned_ms >= timed.default_ms)
    gain_vanished &= not (timed and timed.disturbed)
    return advise(prospects, last.stopped, could_run=could_run, gain_vanished=gain_vanished)


def _failures(events: Sequence[Trial | Retime], places: Mapping[str, int]) -> list[Failures]:
    alike: defaultdict[str, defaultdict[str, list[Trial | Retime]]] = defaultdict(lambda: defaultdict(list))
    for event in events:
        alike[event.outcome][_FIGURE.sub("0", shortened(event.reason))].append(event)
    kinds: Counter[tuple[str, str]] = Counter((event.outcome, event.kind) for event in events)

    def reason(group: Sequence[Trial | Retime]) -> Reason:
        tasks = {places[each.task] for each in group if each.task in places}
        return Reason(shortened(group[0].reason), len(group), sorted(tasks))

    def of_kind(outcome: str) -> Failures:
        commonest = sorted(alike[outcome].values(), key=len, reverse=True)[:_REASONS]
        trials, retimes = kinds[outcome, "trial"], kinds[outcome, "retime"]
        return Failures(outcome, outcome in FAILURES, trials, retimes, list(map(reason, commonest)))

    return [of_kind(outcome) for outcome in dict.fromkeys([*FAILURES, *sorted(alike)])]
