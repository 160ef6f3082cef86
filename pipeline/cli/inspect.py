"""The `inspect` command."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import click

from pipeline.cli.options import input_option, json_option, model_options, read_inputs, user_path
from pipeline.cli.output import counted, print_json, print_table, printable
from stages.build import space_of
from stages.build.compiler import source_of_all
from stages.create.frontends import graph_for
from stages.create.partition.tasks import plan_of
from stages.create.passes import Passes
from stages.ir.target import Target
from stages.run.arrays import some_inputs


@click.command("inspect")
@click.argument("model", type=user_path)
@click.option("--code", is_flag=True, help="Print only the generated source, for the default schedules.")
@input_option
@model_options
@json_option
def command(
    model: str,
    code: bool,
    inputs: Sequence[str],
    target: str,
    threads: int | None,
    shapes: Mapping[str, Sequence[int]],
    dims: Mapping[str, int],
    outputs: Sequence[str] | None,
    params_combined: bool | None,
    as_json: bool,
    **passes: Any,
) -> None:
    """List the inputs, outputs and tasks of MODEL. A task is a group of fused operators, which is tuned as a unit."""
    if code and as_json:
        raise click.UsageError("--code and --json exclude each other.")
    machine = Target.parse(target, threads)
    given = read_inputs(inputs)
    plan = plan_of(graph_for(model, given, shapes, dims, outputs, params_combined), Passes(**passes), machine)
    some_inputs(plan.graph, {name: given[name] for name in plan.graph.inputs if name in given})
    if code:
        click.echo(source_of_all(plan.tasks.values(), machine))
        return
    spaces = {key: space_of(task, machine) for key, task in plan.tasks.items()}
    if as_json:
        tasks = [
            {"key": key, "name": task.name, "count": plan.counts[key], "flops": task.flops}
            | {"space": len(spaces[key]), "schedule": spaces[key].default.to_json()}
            for key, task in plan.tasks.items()
        ]
        print_json({"model": plan.graph.name, "target": machine.name, "tasks": tasks})
        return
    graph = plan.graph
    click.echo(f"{printable(graph.name)} on {machine.name}, untuned")
    for kind, names in (("input", graph.inputs), ("output", graph.outputs)):
        for name in names:
            click.echo(f"{kind} {printable(name)}: {graph.types[name]}")
    rows = [
        (key[:8], task.name, plan.counts[key], f"{task.flops / 1e6:.1f}", len(spaces[key]), spaces[key].default)
        for key, task in plan.tasks.items()
    ]
    print_table(["key", "task", ">count", ">MFLOP", ">space", "schedule"], rows)
    flops = sum(plan.tasks[step.task].flops for step in plan.steps)
    click.echo(f"{counted(len(plan.tasks), 'task')} in {counted(len(plan.steps), 'step')}, {flops / 1e6:,.1f} MFLOP")
