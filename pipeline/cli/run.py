"""The `run` command."""

from __future__ import annotations

import math
import shlex
import signal
import sys
from collections.abc import Sequence
from typing import Any

import anyio
import click

from pipeline.cli.options import (
    duration,
    input_option,
    json_option,
    max_error_option,
    model_options,
    policy_option,
    read_inputs,
    samples_option,
    user_path,
)
from pipeline.cli.output import counted, how_often, ms, print_json, print_table, printable
from pipeline.cli.progress import show_progress
from pipeline.policy import DEFAULT_MIN_GAIN, DEFAULT_SCHEDULER, DEFAULT_SEARCH
from pipeline.policy.scheduler import POLICIES
from pipeline.policy.search import SEARCHES
from pipeline.tuning.result import TuningResult
from pipeline.tuning.tuner import DEFAULT_LOG, Tuner
from pipeline.workers import DEFAULT_WORKERS
from stages.run.defaults import DEFAULT_REPEAT, DEFAULT_TIMEOUT

_TASKS_LISTED = 12
_AGREEMENT = 1.2  # between the sum of the tasks' times and the model's
_STOPPED = {
    "budget": "the time was up",
    "trials": "the trials were done",
    "rounds": "the rounds were done",
    "exhausted": "it ended early, since the search has no schedules left to try",
    "converged": "it ended early, since the scheduler expects no task to gain more (see --min-gain)",
    "interrupted": "it was interrupted",
}


@click.command("run")
@click.argument("model", type=user_path, default="resnet18")
@click.option(
    "--log",
    type=user_path,
    default=DEFAULT_LOG,
    show_default=True,
    metavar="FILE",
    help="The log to write, or to resume.",
)
@click.option(
    "--budget",
    type=duration,
    metavar="TIME",
    help="Stop after this time, such as 90, 90s, 5m or 1h. By default 60s, or 2m with --max-error, "
    "unless --trials or --rounds is given.",
)
@click.option("--trials", type=int, metavar="N", help="Stop after so many new trials. 0 only confirms and adopts.")
@click.option("--rounds", type=int, metavar="N", help="Stop after so many rounds.")
@policy_option(
    "--scheduler",
    default=DEFAULT_SCHEDULER,
    show_default=True,
    help=f"Which task to tune next: {', '.join(POLICIES)} or module:Name.",
)
@policy_option(
    "--search",
    default=DEFAULT_SEARCH,
    show_default=True,
    help=f"Which schedules to try: {', '.join(SEARCHES)} or module:Name.",
)
@click.option(
    "--task", "tasks", multiple=True, metavar="TASK", help="Tune only the task with this key or name. Repeatable."
)
@click.option(
    "--min-gain",
    type=float,
    default=DEFAULT_MIN_GAIN,
    show_default=True,
    metavar="SHARE",
    help="Stop tuning a task that promises to save less than this share of the model's time.",
)
@click.option(
    "--no-transfer",
    "transfer",
    is_flag=True,
    flag_value=False,
    default=True,
    help="Do not let the search learn from other tasks.",
)
@click.option(
    "--repeat", type=int, default=DEFAULT_REPEAT, show_default=True, metavar="N", help="Timing samples in a trial."
)
@click.option(
    "--seed", type=int, default=0, show_default=True, metavar="N", help="Seeds the search and the trials' data."
)
@click.option(
    "--timeout",
    type=duration,
    metavar="TIME",
    default=DEFAULT_TIMEOUT,
    show_default=True,
    help="The time limit of one trial.",
)
@click.option(
    "--workers",
    default=DEFAULT_WORKERS,
    show_default=True,
    metavar="WHERE",
    help="local for this machine, or ray:ADDRESS for the nodes of a Ray cluster.",
)
@max_error_option(
    "Also search lower precisions, for the fastest whose mean error on --samples is within this, such as 0.01 or 1%."
)
@input_option
@samples_option
@model_options
@json_option
def command(model: str, inputs: Sequence[str], as_json: bool, **settings: Any) -> int:
    """Tune MODEL, or go on tuning it. MODEL is an ONNX or Paddle model, or by default the built-in resnet18."""
    tuner = Tuner(model, inputs=read_inputs(inputs), **settings)
    caught, has_started = anyio.run(_tune, tuner)
    if not has_started:
        return 128 + caught
    result = tuner.result
    if as_json:
        print_json(result.to_json())
    else:
        _summarise(result, printable(settings["log"]), settings["max_error"])
    return 128 + caught if caught else 0 if result.default_ms is not None else 1


async def _tune(tuner: Tuner) -> tuple[int, bool]:
    """Returns the signal that stopped the run, or 0, and whether the run got past loading the model."""
    caught, has_started, failure = 0, False, None

    async def watch(signals: Any) -> None:
        nonlocal caught
        async for number in signals:
            if caught and not has_started:  # a large model loads for long, and there is nothing to keep yet
                watchers.cancel_scope.cancel()
            caught = caught or number
            tuner.stop()

    with anyio.open_signal_receiver(signal.SIGINT, signal.SIGTERM) as signals:
        async with anyio.create_task_group() as watchers:
            watchers.start_soon(watch, signals)
            try:
                async with tuner:
                    has_started = not watchers.cancel_scope.cancel_called
                    await show_progress(tuner, live=sys.stderr.isatty())
            except Exception as error:
                failure = error  # raised below, where no task group wraps it
            watchers.cancel_scope.cancel()
    if failure:
        raise failure
    return caught, has_started


def _summarise(result: TuningResult, log: str, limit: float | None) -> None:
    tasks = sorted(result.tasks, key=lambda task: -task.calls * (task.default_ms or 0))
    rows = [
        (task.key[:8], task.name, how_often(task.calls), task.trials, ms(task.default_ms), ms(task.best_ms))
        for task in tasks
    ]
    print_table(["key", "task", ">count", ">trials", ">default ms", ">best ms"], rows[:_TASKS_LISTED])
    if len(rows) > _TASKS_LISTED:
        click.echo(f"and {len(rows) - _TASKS_LISTED} more tasks; `replay {shlex.quote(log)}` lists them all")
    failed = ", ".join(f"{count} {outcome}" for outcome, count in result.outcomes.items() if outcome != "ok")
    click.echo(f"\n{printable(result.model)} on {result.target}")
    if result.sizes:
        click.echo(f"Times are those of the mean call, over {printable(result.sizes)}.")
    click.echo(
        f"{counted(result.trials, 'trial')}{f' ({failed})' * bool(failed)} in {result.seconds:.1f} s; "
        f"{_STOPPED[result.stopped]}."
    )
    if result.default_ms and result.tuned_ms:
        speedup = result.default_ms / result.tuned_ms
        whose = "tuned" if result.changed or speedup == 1 else "tuned by earlier runs"
        click.echo(f"default {ms(result.default_ms)} ms, {whose} {ms(result.tuned_ms)} ms ({speedup:.2f}x)")
    if doubt := _doubt(result):
        click.echo(doubt)
    if result.adopted and result.changed:
        click.echo(f"The schedules are adopted in {log}. Use them with --log, or with pipeline.compile(log=...).")
    elif result.adopted:
        rivals = "the defaults" if result.tuned_ms == result.default_ms else "those of earlier runs"
        click.echo(f"Nothing changed: no new schedule beat {rivals} in the model. {log} keeps all that was measured.")
    else:
        click.echo(f"Nothing new was adopted: {result.reason}.")
        click.echo(f"{log} keeps all that was measured. Run again to go on, or add --trials 0 just to confirm.")
    if result.why_exact:
        click.echo(f"\nThe model stays exact: {result.why_exact}.")
    elif result.precisions and result.exact_ms:
        counts = ", ".join(f"{count} {name}" for name, count in result.precisions.items())
        best = f", now {ms(result.tuned_ms)} ms ({result.exact_ms / result.tuned_ms:.2f}x)" if result.tuned_ms else ""
        click.echo(f"\nAll that is for the model with its layers in {counts}, and a mean error of {result.error:.3%}.")
        click.echo(f"exact {ms(result.exact_ms)} ms{best}")
        click.echo(f"Use it with --log {shlex.quote(log)} --max-error {limit}, or with max_error= in Python.")


def _doubt(result: TuningResult) -> str | None:
    """Why figures may disagree, and which to trust."""
    if result.busy:
        return (
            "The machine was busy, so disturbed timings were left out, and gains may be missed or go unstated. "
            "When it is quiet, `bench` or a run with --trials 0 will measure them."
        )
    total = sum(task.calls * (task.default_ms or math.nan) for task in result.tasks if task.calls)
    if result.default_ms and total and abs(math.log(total / result.default_ms)) > math.log(_AGREEMENT):
        return (
            f"The tasks' defaults sum to {ms(total)} ms, since each was timed alone and at its best moment. "
            "Trust the whole model's time."
        )
    return None
