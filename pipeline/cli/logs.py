"""The commands that need only a log: `replay`, `show`, `events`, `merge` and `report`."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Sequence
from pathlib import Path

import anyio
import click

from pipeline.cli.options import json_option, policy_option, user_path
from pipeline.cli.output import complain, counted, ms, print_json, print_table, printable
from pipeline.compiling.precision import at_least
from pipeline.export.files import replacing
from pipeline.policy.verification import Verification, verify
from pipeline.report.findings import findings_of
from stages.build import source_of
from stages.build.compiler import is_legal
from stages.errors import LogError, PipelineError, UnsupportedError, quoted
from stages.ir.schedule import Schedule
from stages.ir.target import Target
from stages.ir.task import Task
from store import Event, follow_events, read_events
from store.events import RELATIVE, TaskDefined
from store.format import Log, damaged, label
from store.merging import merge
from store.reader import history, replay
from store.state import Ranked, State
from store.study import TradeOff

SEQ = click.IntRange(0, 2**63 - 1)
_KEYS_LISTED = 8
_SUFFIXES = (".html", ".htm")


@click.command("replay")
@click.argument("log", type=user_path)
@click.option("--until", type=SEQ, metavar="SEQ", help="Stop after this event.")
@click.option("--verify", "verifies", is_flag=True, help="Make the runs' decisions again, and fail if one differs.")
@policy_option("--scheduler", "schedulers", multiple=True, help="For --verify: your own, as module:Name. Repeatable.")
@json_option
def replay_command(log: str, until: int | None, verifies: bool, schedulers: Sequence[str], as_json: bool) -> int:
    """List each task's best schedule in LOG, and any precisions that were tried. The model is not needed."""
    if schedulers and not verifies:
        raise PipelineError("--scheduler is only for --verify. Add that, or leave it out.")
    state = replay(log, until=until)
    verification = verify(log, until=until, schedulers=schedulers) if verifies else None
    _print_state(state, verification, as_json)
    if verification and (difference := verification.difference):
        run = state.runs.get(difference.run)  # none if it was killed while it chose precisions
        release = f" (the run was of release {run.started.release})" if run else ""
        complain(printable(f"event {difference.seq} differs: {difference.problem}{release}."))
        return 1
    return 0


def _print_state(state: State, verification: Verification | None, as_json: bool) -> None:
    names = {(run.started.model, run.started.target): run.started.name for run in state.runs.values()}
    adoptions = [(name, adoption) for filed, name in names.items() if (adoption := state.adoption(*filed))]
    if as_json:
        tasks = [task.to_json() for task in state.tasks.values()]
        print_json(
            {
                "seq": state.seq,
                "tasks": tasks,
                "adoptions": [{"name": name, **each.to_json()} for name, each in adoptions],
                "trade_offs": [each.to_json() for each in state.trade_offs],
                **({"verification": verification.to_json()} if verification else {}),
            }
        )
        return
    for target in dict.fromkeys(target for _, target in state.tasks):
        _print_tasks(state, target)
    for trade_off in reversed(state.trade_offs):
        _print_trade_off(trade_off)
    for name, each in adoptions:
        times = f"default {ms(each.default_ms)} ms, adopted {ms(each.tuned_ms)} ms"
        times += " (its last run changed nothing)" * (each.changed == 0)
        about = [f"{name} on {each.target}"]
        if each.run in state.runs:
            started = state.runs[each.run].started
            about += [f"over {started.sizes}"] * bool(started.sizes)
            about += [f"with --max-error {started.settings.get('max_error')}"] * bool(started.mix)
        click.echo(printable(f"{', '.join(about)}: {times}"))
    click.echo(
        f"{counted(state.seq, 'event')}, {counted(len(state.runs), 'run')}, "
        f"{counted(sum(task.trials for task in state.tasks.values()), 'trial')}"
    )
    if verification:
        for run in verification.skipped:
            skipped = f"{run.decisions} decisions of {run.scheduler} in the run {run.run}"
            click.echo(printable(f"{skipped} cannot be made again: {run.reason}."))
        click.echo(f"{verification.verified} decisions were made again, and came out the same")


def _print_tasks(state: State, target: str) -> None:
    tasks = {key: task for (key, each), task in state.tasks.items() if each == target}
    rows = [
        (
            key[:8],
            task.defined.name,
            task.trials,
            ms(task.default_ms),
            ms(task.best_ms),
            Schedule.from_json(task.schedule),
        )
        for key, task in tasks.items()
    ]
    click.echo(printable(target))
    print_table(["key", "task", ">trials", ">default ms", ">best ms", "schedule"], rows)
    click.echo()


def _print_trade_off(trade_off: TradeOff) -> None:
    calibration, front = trade_off.study.calibration, trade_off.study.front(trade_off.measure)
    rows = [
        (
            each.seq,
            *((f"{each.error:.3%}", f"{max(each.confirming):.3%}", f"{1 / each.ratio:.2f}x") if each.ms else "---"),
            at_least(each.bound) if each in front else "-",
            ", ".join(f"{count} {name}" for name, count in each.counts.items())
            + " (chosen)" * (each is trade_off.chosen),
        )
        for each in trade_off.mixes
    ]
    by = "relative error" if trade_off.measure == RELATIVE else trade_off.measure
    about = f"precisions of {calibration.name} on {calibration.target}, by the {by} on {calibration.counts[2]} samples"
    click.echo(printable(about + f", last for a limit of {trade_off.limit}" * (trade_off.limit is not None)))
    print_table([">event", ">mean error", ">worst", ">speed-up", ">picked from", "layers"], rows)
    click.echo()


@click.command("show")
@click.argument("log", type=user_path)
@click.argument("task")
@click.option("--assembly", is_flag=True, help="Print assembly in place of LLVM IR or CUDA C.")
@click.option("--top", type=click.IntRange(1), metavar="K", help="List the K best schedules in place of the code.")
def show_command(log: str, task: str, assembly: bool, top: int | None) -> None:
    """Print a task's subgraph, best schedule and code, from LOG alone. TASK is the start of its key, or its name."""
    if assembly and top:
        raise click.UsageError("--top prints no code. Leave out one of --top and --assembly.")
    defined_tasks = replay(log, kinds=["task"]).tasks.items()
    keys = sorted({key for (key, _), each in defined_tasks if key.startswith(task) or each.defined.name == task})
    if len(keys) != 1:
        listed = ", ".join(keys[:_KEYS_LISTED]) + ", ..." * (len(keys) > _KEYS_LISTED)
        problem = f"{len(keys)} tasks match {quoted(task)}: {listed}" if keys else f"no task matches {quoted(task)}"
        raise PipelineError(f"{problem}. Give a key that `replay` lists.")
    for state in replay(log, keys=keys).tasks.values():
        defined, schedule = state.defined, Schedule.from_json(state.schedule)
        target, rebuilt = logged_target(defined, log), _logged_task(defined, log)
        if not top and not is_legal(rebuilt, target, schedule):
            raise LogError(
                f"the log's schedule {schedule} is damaged, or is one that this installation does not have. "
                "List the others with --top, or tune the task again."
            )
        lines = [
            f"task {defined.task} on {defined.target}: {defined.name}",
            "",
            *str(rebuilt.graph).splitlines(),
            "",
            f"{counted(state.trials, 'trial')}; default {ms(state.default_ms)} ms, best {ms(state.best_ms)} ms",
            *[f"times are for a mix of sizes: {defined.workload}"] * bool(defined.workload),
            f"schedule {schedule}",
            "",
        ]
        click.echo("\n".join(map(printable, lines)))
        if top:
            _print_ranked(state.top(top))
        else:
            click.echo(source_of(rebuilt, target, schedule, assembly=assembly))


def logged_target(defined: TaskDefined, log: Log) -> Target:
    with contextlib.suppress(KeyError):
        target = Target.from_json(defined.target_definition)
        if target.name == defined.target and all(type(size) is int for size in (target.l1_bytes, target.l2_bytes)):
            return target
    raise damaged(log, f"event {defined.seq}", f"it does not define the target {quoted(defined.target)}")


def _logged_task(defined: TaskDefined, log: Log) -> Task:
    """A key is a digest of the definition."""
    try:
        if (task := Task.from_json(defined.definition)).key == defined.task:
            return task
    except UnsupportedError as error:
        raise LogError(f"{error} If no later release wrote the log {label(log)}, it is damaged.") from None
    except (PipelineError, LookupError, TypeError, ValueError, ArithmeticError):
        pass
    raise damaged(log, f"event {defined.seq}", f"it does not define the task {quoted(defined.task)}")


def _print_ranked(ranked: list[Ranked]) -> None:
    rows = [
        (f"{each.score:.3f}", ms(each.ms), "yes" if each.retimed else "no", Schedule.from_json(each.schedule))
        for each in ranked
    ]
    print_table([">score", ">ms", "retimed", "schedule"], rows)
    click.echo()


@click.command("events")
@click.argument("log", type=user_path)
@click.option("--follow", is_flag=True, help="Go on printing for as long as a run is writing.")
def events_command(log: str, follow: bool) -> None:
    """Print LOG's events as JSON lines."""
    if follow:
        anyio.run(_follow, log)
    else:
        for event in read_events(log):
            _print(event)


async def _follow(log: str) -> None:
    async for event in follow_events(log):
        _print(event)


def _print(event: Event) -> None:
    click.echo(json.dumps(event.to_json()))


@click.command("merge")
@click.argument("out", type=user_path)
@click.argument("logs", type=user_path, metavar="IN...", nargs=-1, required=True)
@json_option
def merge_command(out: str, logs: tuple[str, ...], as_json: bool) -> None:
    """Add to the log OUT every event of the logs IN that it lacks. OUT is created if it does not exist."""
    added = merge(out, logs)
    if as_json:
        print_json({"added": added})
    else:
        click.echo(printable(f"{added} event{'s' * (added != 1)} added to {label(out)}"))


@click.command("report")
@click.argument("log", type=user_path)
@click.option(
    "-o",
    "--output",
    type=user_path,
    default="report.html",
    show_default=True,
    metavar="FILE.html",
    help="What to write.",
)
def report_command(log: str, output: str) -> None:
    """Write what happened in LOG as one HTML file, which works offline."""
    from pipeline.report.page import page_of  # no other command needs Plotly

    if os.path.exists(log) and os.path.exists(output) and os.path.samefile(log, output):
        raise PipelineError(f"{quoted(output)} is the log itself. Name another file with -o.")
    if not output.lower().endswith(_SUFFIXES):  # which also keeps a slip from replacing a log or a model
        raise PipelineError(f"{quoted(output)} must end in .html, for a browser to open it. Name another file with -o.")
    page = page_of(findings_of(history(log)), Path(log).name)
    with replacing(Path(output)) as partial:
        partial.write_bytes(page)
    click.echo(printable(f"The report is in {output}. Open it in a browser."))
