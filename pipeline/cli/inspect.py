"""The `inspect` command."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import click

from pipeline.cli.options import input_option, json_option, model_options, read_inputs, samples_option, user_path
from pipeline.cli.output import counted, print_json, print_table, printable
from stages.build import space_of
from stages.build.compiler import source_of_all
from stages.create.demand import Samples
from stages.create.frontends import open_model
from stages.create.passes import Passes
from stages.create.stage import cannot_stay_open, plan_for
from stages.ir.shapes import Dims, Shapes
from stages.ir.sizes import SizeNeededError
from stages.ir.steering import is_steered
from stages.ir.target import Target
from stages.ir.task import Plan
from stages.run.arrays import some_inputs


@click.command("inspect")
@click.argument("model", type=user_path)
@click.option("--code", is_flag=True, help="Print only the generated source, for the default schedules.")
@input_option
@samples_option
@model_options
@json_option
def command(
    model: str,
    code: bool,
    inputs: Sequence[str],
    samples: Samples | None,
    target: str,
    threads: int | None,
    shapes: Shapes,
    dims: Dims,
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
    plan = plan_for(
        open_model(model, outputs, params_combined), given, shapes, dims, samples, Passes(**passes), machine
    )
    if not plan.graph.has_open_inputs:
        some_inputs(plan.graph, {name: given[name] for name in plan.graph.inputs if name in given})
    try:
        if code:
            click.echo(source_of_all(plan.tasks.values(), machine))
            return
        spaces = {key: space_of(task, machine) for key, task in plan.tasks.items()}
    except SizeNeededError as error:
        raise cannot_stay_open(error) from None
    work = {key: task.mean_work(plan.workload)[0] for key, task in plan.tasks.items()}
    if as_json:
        tasks = [
            {"key": key, "name": task.name, "count": plan.counts[key], "flops": work[key]}
            | {"space": len(spaces[key]), "schedule": spaces[key].default.to_json()}
            for key, task in plan.tasks.items()
        ]
        print_json({"model": plan.graph.name, "target": machine.name, "tasks": tasks, "control": list(_outline(plan))})
        return
    graph = plan.graph
    click.echo(f"{printable(graph.name)} on {machine.name}, untuned")
    if plan.workload.label:
        click.echo(f"operations are those of the mean call, over {printable(plan.workload.label)}")
    for kind, names in (("input", graph.inputs), ("output", graph.outputs)):
        for name in names:
            click.echo(f"{kind} {printable(name)}: {graph.types[name]}")
    for line in _outline(plan):
        click.echo(printable(line))
    if is_steered(graph):
        click.echo("each step is counted once, and sizes from data are taken to be typical")
    rows = [
        (key[:8], task.name, plan.counts[key], f"{work[key] / 1e6:.1f}", len(spaces[key]), spaces[key].default)
        for key, task in plan.tasks.items()
    ]
    print_table(["key", "task", ">count", ">MFLOP", ">space", "schedule"], rows)
    flops = sum(work[step.task] for step in plan.steps)
    click.echo(f"{counted(len(plan.tasks), 'task')} in {counted(len(plan.steps), 'step')}, {flops / 1e6:,.1f} MFLOP")


def _outline(plan: Plan) -> Iterator[str]:
    """The branches, loops, inner sizes and draws, with the steps between them."""
    depth, done = 0, 0

    def steps(end: int) -> list[str]:
        return [f"{'  ' * depth}step{f's {done + 1} to' * (end > done + 1)} {end}"] * (end > done)

    for mark in plan.marks:
        node, attrs = mark.node, mark.node.attrs
        yield from steps(mark.position)
        depth, done = depth - (node.op in ("else", "end_if", "end_loop")), mark.position
        if node.op == "set_sizes":
            text = ", ".join(f"n{at} = {size}" for at, size in zip(attrs["numbers"], attrs["values"], strict=True))
        elif node.op == "read_size":
            text = f"n{attrs['number']} is read from data"
        else:
            text = "draw random numbers" if node.op == "draw" else node.op.replace("_", " ")
        if text:
            is_named = node.origin and node.op in ("read_size", "draw", "if", "loop")
            yield "  " * depth + text + f", for {node.origin}" * bool(is_named)
        depth += node.op in ("if", "else", "loop")
    yield from steps(len(plan.steps)) if plan.marks else ()
