"""The `infer` command."""

from __future__ import annotations

import functools
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import click
import numpy as np

from pipeline.cli.inputs import blaming_made_up, load_saved
from pipeline.cli.options import (
    input_option,
    log_option,
    max_error_option,
    model_options,
    read_inputs,
    say_if_untuned,
    strict_option,
    user_path,
)
from pipeline.cli.output import complain, printable
from pipeline.cli.streams import largest_shapes, saved_call, without_ranges
from pipeline.compiling.computation import compile
from pipeline.compiling.coverage import is_tuned_only_open
from pipeline.export.container import is_saved
from pipeline.export.files import replacing
from stages.check.comparison import mismatch, model_tolerance
from stages.check.error import relative_error
from stages.check.intervals import has_steps
from stages.create.demand import Demand
from stages.create.frontends import graph_for, open_model
from stages.create.passes import Passes
from stages.errors import PipelineError
from stages.ir.dtypes import Array
from stages.ir.graph import TensorType
from stages.ir.reference import reference
from stages.ir.shapes import Dims, Shapes, has_ranges
from stages.ir.steering import steering_inputs
from stages.ir.target import Target
from stages.run.arrays import require_names
from stages.run.random_inputs import fill_arguments


@click.command("infer")
@click.argument("model", type=user_path)
@input_option
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False),
    callback=lambda context, option, value: None if value is None else Path(user_path(value)),
    metavar="FILE.npz",
    help="Write the outputs here.",
)
@log_option
@strict_option
@max_error_option()
@click.option(
    "--check", is_flag=True, help="Print every kernel's inputs and output, and compare them with NumPy in float64."
)
@click.option("--seed", type=int, metavar="N", help="Seeds the model's random operators, so that a run repeats.")
@model_options
def command(
    model: str,
    inputs: Sequence[str],
    output: Path | None,
    check: bool,
    seed: int | None,
    shapes: Shapes,
    dims: Dims,
    outputs: Sequence[str] | None,
    params_combined: bool | None,
    log: str | None,
    strict: bool,
    max_error: float | None,
    target: str,
    threads: int | None,
    **passes: Any,
) -> int:
    """Run MODEL once. It may be a saved model. With no --input at all, it runs on seeded random data."""
    if output and output.suffix == ".npy":
        raise PipelineError("the outputs are written as an archive, under their names. Name a file that ends in .npz.")
    given = read_inputs(inputs)
    if is_saved(model):
        saved = load_saved(model, threads, seed)
        arrays = saved_call(saved, shapes, dims, given)
        require_names(given, saved.inputs, "input", every=bool(given))
        with blaming_made_up([] if given else list(arrays)):
            results = saved.run(arrays)
        _report(results, output, is_random=bool(arrays) and not given)
        return 0
    blueprint = open_model(model, outputs, params_combined)
    sized = functools.partial(graph_for, blueprint, with_control=not target.startswith("cuda"))
    if (is_ranged := has_ranges(shapes, dims)) and not given:
        graph = sized({}, largest_shapes(Demand(blueprint, shapes, dims, {}, None)))
    else:
        graph = sized(given, *without_ranges(shapes, dims))
    taken = {name: given[name] for name in graph.inputs if name in given}
    require_names(taken, graph.inputs, "input", every=bool(given))
    arrays = fill_arguments(graph, 0, taken)
    machine = Target.parse(target, threads)
    settings = {
        "log": log,
        "strict": strict,
        "target": target,
        "threads": threads,
        "seed": seed,
        "max_error": max_error,
        **passes,
    }
    if is_ranged or is_tuned_only_open(
        log, blueprint, shapes, dims, graph, Passes(**passes), machine, max_error is not None
    ):
        compiled, arrays = compile(blueprint, shapes=shapes, dims=dims, **settings), given | arrays
    else:
        compiled = compile(graph, **settings)
    with blaming_made_up([] if given else steering_inputs(graph)):
        results = compiled.run(arrays, check=check)
    _report(results, output, is_random=bool(graph.inputs) and not given)
    say_if_untuned(log)
    if precision := compiled.precision:
        complain(f"the model is not exact: {precision}.", "note")
    if check and precision and not graph.has_control:
        click.echo(f"The outputs' relative error is {relative_error(results, reference(graph, arrays)):.3%}.")
    elif check and not graph.has_control:  # the reference has none, so the steps were all that could be checked
        limit = model_tolerance(graph, machine)
        if not (problem := mismatch(results, reference(graph, arrays), limit)):
            click.echo(f"The outputs agree with the reference, within {limit:.2g} of the largest value.")
        elif has_steps(graph):
            complain(
                f"the model rounds or compares what it computes, and float64 decides otherwise: {problem}.", "note"
            )
        else:
            complain(
                f"the check failed: {problem}.\nEach instruction is right, so the model may magnify its rounding "
                "errors, as a variance from the mean of squares does. See whether another engine is any nearer."
            )
            return 1
    return 0


def _report(results: Mapping[str, Array], output: Path | None, is_random: bool) -> None:
    if output:
        _save(output, results)
    if is_random:
        complain("no --input was given, so the inputs are seeded random data.", "note")
    for name, array in results.items():
        values = np.array2string(array.ravel(), threshold=8, max_line_width=1000, separator=", ")
        click.echo(f"{printable(name)}: {TensorType.of(array)} {values}")


def _save(path: Path, arrays: Mapping[str, Array]) -> None:
    """As `numpy.savez` does, but under any names, and replacing the file only when it is whole."""
    with replacing(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
