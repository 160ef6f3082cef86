"""The `show` command."""

from __future__ import annotations

import click

from pipeline.cli.output import counted, ms, print_table, printable
from stages.build import source_of
from stages.ir.graph import quoted
from stages.ir.schedule import Schedule
from stages.ir.target import Target
from stages.ir.task import Task
from store.errors import LogError, PipelineError
from store.reader import replay
from store.state import Ranked

_KEYS_LISTED = 8


@click.command("show")
@click.argument("log")
@click.argument("task")
@click.option("--assembly", is_flag=True, help="Print assembly in place of LLVM IR or CUDA C.")
@click.option("--top", type=click.IntRange(1), metavar="K", help="List the K best schedules in place of the code.")
def command(log: str, task: str, assembly: bool, top: int | None) -> None:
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
        try:
            rebuilt, target = Task.from_json(defined.definition), Target.from_json(defined.target_definition)
        except (KeyError, IndexError, TypeError, ValueError) as error:
            raise LogError(
                f"the log's definition of task {defined.task} is damaged ({error!r}). Use another log."
            ) from None
        lines = [
            f"task {defined.task} on {defined.target}: {defined.name}",
            "",
            *str(rebuilt.graph).splitlines(),
            "",
            f"{counted(state.trials, 'trial')}; default {ms(state.default_ms)} ms, best {ms(state.best_ms)} ms",
            f"schedule {schedule}",
            "",
        ]
        click.echo("\n".join(map(printable, lines)))
        if top:
            _print_ranked(state.top(top))
        else:
            click.echo(source_of(rebuilt, target, schedule, assembly=assembly))


def _print_ranked(ranked: list[Ranked]) -> None:
    rows = [
        (f"{each.score:.3f}", ms(each.ms), "yes" if each.retimed else "no", Schedule.from_json(each.schedule))
        for each in ranked
    ]
    print_table([">score", ">ms", "retimed", "schedule"], rows)
    click.echo()
