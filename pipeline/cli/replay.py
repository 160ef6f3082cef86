"""The `replay` command."""

from __future__ import annotations

from collections.abc import Sequence

import click

from pipeline.cli.options import json_option, policy_option
from pipeline.cli.output import complain, counted, ms, print_json, print_table, printable
from pipeline.verification import Verification, verify
from stages.ir.schedule import Schedule
from store.errors import PipelineError
from store.reader import replay
from store.state import State

SEQ = click.IntRange(0, 2**63 - 1)


@click.command("replay")
@click.argument("log")
@click.option("--until", type=SEQ, metavar="SEQ", help="Stop after this event.")
@click.option(
    "--verify", "verifies", is_flag=True, help="Make the scheduler's decisions again, and fail if one differs."
)
@policy_option("--scheduler", "schedulers", multiple=True, help="For --verify: your own, as module:Name. Repeatable.")
@json_option
def command(log: str, until: int | None, verifies: bool, schedulers: Sequence[str], as_json: bool) -> int:
    """List each task's best schedule in LOG. The model is not needed."""
    if schedulers and not verifies:
        raise PipelineError("--scheduler is only for --verify. Add that, or leave it out.")
    state = replay(log, until=until)
    verification = verify(log, until=until, schedulers=schedulers) if verifies else None
    _print_state(state, verification, as_json)
    if verification and (difference := verification.difference):
        release = state.runs[difference.run].started.release
        complain(printable(f"event {difference.seq} differs: {difference.problem} (the run was of release {release})."))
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
                **({"verification": verification.to_json()} if verification else {}),
            }
        )
        return
    for target in dict.fromkeys(target for _, target in state.tasks):
        _print_tasks(state, target)
    for name, each in adoptions:
        times = f"default {ms(each.default_ms)} ms, adopted {ms(each.tuned_ms)} ms"
        click.echo(printable(f"{name} on {each.target}: {times}"))
    click.echo(
        f"{counted(state.seq, 'event')}, {counted(len(state.runs), 'run')}, "
        f"{counted(sum(task.trials for task in state.tasks.values()), 'trial')}"
    )
    if verification:
        for run in verification.skipped:
            skipped = f"{run.decisions} decisions of {run.scheduler} in the run {run.run}"
            click.echo(printable(f"{skipped} cannot be made again: {run.reason}."))
        click.echo(f"{verification.verified} decisions of the scheduler were made again, and came out the same")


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
