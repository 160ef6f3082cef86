"""The `replay` command."""

from __future__ import annotations

import click

from pipeline.cli.options import json_option
from pipeline.cli.output import ms, print_json, print_table, printable
from stages.ir.schedule import Schedule
from store.reader import replay
from store.state import State

SEQ = click.IntRange(0, 2**63 - 1)


@click.command("replay")
@click.argument("log")
@click.option("--until", type=SEQ, metavar="SEQ", help="Stop after this event.")
@json_option
def command(log: str, until: int | None, as_json: bool) -> None:
    """Rebuild the state from LOG's events alone, and list each task's best schedule."""
    state = replay(log, until=until)
    names = {(run.started.model, run.started.target): run.started.name for run in state.runs.values()}
    adoptions = [(name, adoption) for filed, name in names.items() if (adoption := state.adoption(*filed))]
    if as_json:
        tasks = [task.to_json() for task in state.tasks.values()]
        print_json(
            {
                "seq": state.seq,
                "tasks": tasks,
                "adoptions": [{"name": name, **each.to_json()} for name, each in adoptions],
            }
        )
        return
    for target in dict.fromkeys(target for _, target in state.tasks):
        _print_tasks(state, target)
    for name, each in adoptions:
        times = f"default {ms(each.default_ms)} ms, adopted {ms(each.tuned_ms)} ms"
        click.echo(printable(f"{name} on {each.target}: {times}"))
    click.echo(
        f"{state.seq} events, {len(state.runs)} runs, {sum(task.trials for task in state.tasks.values())} trials"
    )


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
