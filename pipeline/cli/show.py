"""The `show` command."""

from __future__ import annotations

import click

from pipeline.cli.output import ms, printable
from stages.build import source_of
from stages.ir.graph import quoted
from stages.ir.schedule import Schedule
from stages.ir.target import Target
from stages.ir.task import Task
from store.errors import LogError, PipelineError
from store.reader import replay


@click.command("show")
@click.argument("log")
@click.argument("task")
@click.option("--assembly", is_flag=True, help="Print assembly in place of LLVM IR or CUDA C.")
def command(log: str, task: str, assembly: bool) -> None:
    """Print a task's subgraph, best schedule and code, from LOG alone. TASK is the start of its key, or its name."""
    found = [each for (key, _), each in replay(log).tasks.items() if key.startswith(task) or each.defined.name == task]
    keys = sorted({each.defined.task for each in found})
    if len(keys) != 1:
        problem = (
            f"{len(keys)} tasks match {quoted(task)}: {', '.join(keys)}" if keys else f"no task matches {quoted(task)}"
        )
        raise PipelineError(f"{problem}. Give a key that `replay` lists.")
    for state in found:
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
            f"{state.trials} trials; default {ms(state.default_ms)} ms, best {ms(state.best_ms)} ms",
            f"schedule {schedule}",
            "",
        ]
        click.echo("\n".join(map(printable, lines)))
        click.echo(source_of(rebuilt, target, schedule, assembly=assembly))
