"""Showing a run as it goes: a live display on a terminal, and plain lines elsewhere."""

from __future__ import annotations

import time
from collections.abc import AsyncIterator

import anyio
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.padding import Padding
from rich.progress_bar import ProgressBar
from rich.text import Text

from pipeline.cli.output import how_often, log, ms, printable, table
from pipeline.tuning.tuner import Tuner
from store.events import Adoption, Calibration, Event, Mix, Retime, Retired, RunStarted, Trial
from store.state import RunState, State

_TASKS_SHOWN = 8
_REDRAW_SECONDS = 0.5  # drawing runs on the cores that are being timed
_LINE_SECONDS = 5


async def show_progress(tuner: Tuner, live: bool) -> None:
    """Returns when the run has ended."""
    state, events = tuner.state, aiter(tuner)
    while not isinstance(event := await anext(events), RunStarted):  # precisions come first, and take few lines
        _log_event(state, event)
    run = state.runs[event.run]
    if not live:
        _log_event(state, event)
        await _log_lines(tuner, events, run)
        return
    with Live(console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False) as display:
        while not run.finished:
            display.update(_picture(state, run, tuner.seconds), refresh=True)
            with anyio.move_on_after(_REDRAW_SECONDS):
                await tuner.wait()
    for retired in run.retired.values():
        if retired.cause == "failing":
            _log_event(state, retired)


def _model_ms(state: State, run: RunState) -> tuple[float, float]:
    """The sums over the tasks that have been measured, by default and at best."""
    tasks = [(count, state.tasks[key, run.started.target]) for key, count in run.started.weights.items()]
    return sum(count * (task.default_ms or 0) for count, task in tasks), sum(
        count * (task.best_ms or 0) for count, task in tasks
    )


def _picture(state: State, run: RunState, seconds: float) -> RenderableType:
    started, settings = run.started, run.started.settings
    tasks = [
        (count, state.tasks[key, started.target]) for key, count in started.weights.items() if not run.excludes(key)
    ]
    tasks.sort(key=lambda each: -each[0] * (each[1].default_ms or each[1].defined.estimate_ms))
    rows = [
        (task.defined.name, how_often(count), task.trials, ms(task.default_ms), ms(task.best_ms))
        for count, task in tasks
    ]
    bounds = (
        (seconds, settings["budget"]),
        (run.trials, settings["trials"]),
        (run.choices.total(), settings["rounds"] and settings["rounds"] * len(tasks)),
    )
    done = max(used / bound if bound else 1 for used, bound in bounds if bound is not None)
    left = (
        "confirming on the whole model"
        if done >= 1
        else f"{seconds / done - seconds:.0f} s left"
        if done
        else "starting"
    )
    default, best = _model_ms(state, run)
    return Group(
        Text(f"Tuning {printable(started.name)} for {started.target}", style="bold"),
        Padding(ProgressBar(total=1, completed=min(done, 1), width=60)),  # a bare bar does not end its line
        Text(f"{left}, {run.trials} trials; measured tasks: {ms(default)} -> {ms(best)} ms\n"),
        table(["task", ">count", ">trials", ">default ms", ">best ms"], rows[:_TASKS_SHOWN]),
    )


async def _log_lines(tuner: Tuner, events: AsyncIterator[Event], run: RunState) -> None:
    due = time.monotonic() + _LINE_SECONDS
    async for event in events:
        _log_event(tuner.state, event)
        if time.monotonic() >= due and not run.finished:
            due = time.monotonic() + _LINE_SECONDS
            default, best = _model_ms(tuner.state, run)
            log.info(
                "progress", seconds=round(tuner.seconds), trials=run.trials, default_ms=ms(default), best_ms=ms(best)
            )


def _log_event(state: State, event: Event) -> None:
    match event:
        case RunStarted():
            earlier = sum(state.tasks[key, event.target].trials for key in event.counts) - state.runs[event.run].trials
            log.info(
                "tuning",
                model=printable(event.name),
                target=event.target,
                tasks=len(event.counts),
                earlier_trials=earlier,
                scheduler=printable(event.settings["scheduler"]),
                search=printable(event.settings["search"]),
            )
        case Calibration():
            layers = sum(bool(each.noise) for each in event.layers)
            log.info("calibrated", model=printable(event.name), layers=layers, samples=sum(event.counts))
        case Mix():
            log.info("precisions", **event.counts, error=f"{event.error:.3%}", speedup=f"{1 / event.ratio:.2f}")
        case Trial() | Retime() if event.outcome != "ok":
            log.warning(event.outcome, task=event.task[:8], reason=event.reason)
        case Retime() if event.timings[0].won and len(event.timings) > 1:
            name = state.tasks[event.task, event.target].defined.name
            log.info("improved", task=event.task[:8], name=name, score=event.timings[0].score)
        case Retired() if event.cause != "excluded":
            (log.warning if event.cause == "failing" else log.info)("retired", task=event.task[:8], reason=event.reason)
        case Adoption():
            log.info(
                "confirmed",
                adopted=event.adopted,
                changed=event.changed,
                default_ms=ms(event.default_ms),
                tuned_ms=ms(event.tuned_ms),
            )
