"""The `compile` command."""

from __future__ import annotations

import dataclasses
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

from pipeline.cli.logs import logged_target
from pipeline.cli.options import (
    input_option,
    log_option,
    many_shapes_options,
    max_error_option,
    read_inputs,
    say_if_untuned,
    strict_option,
    user_path,
)
from pipeline.cli.output import complain, counted, printable
from pipeline.compiling.bundling import bundle_of, require_exportable
from pipeline.compiling.compiler import Compiler
from pipeline.compiling.precision import Limit
from pipeline.compiling.specialisation import Specialisations
from pipeline.export.writers import WRITERS
from pipeline.serving.loaded import values_needed
from stages.create.frontends import open_model
from stages.create.frontends.blueprint import ValuesNeededError
from stages.create.passes import Passes
from stages.errors import PipelineError, SizeWarning, quoted
from stages.ir.dtypes import Array
from stages.ir.graph import Shape
from stages.ir.shapes import has_ranges
from stages.ir.target import Target
from store.format import Log, label
from store.reader import replay

Size = TypeVar("Size")


@click.command("compile")
@click.argument("model", type=user_path)
@click.option(
    "-o", "--output", type=lambda value: Path(user_path(value)), required=True, metavar="FILE", help="What to write."
)
@log_option
@strict_option
@max_error_option()
@input_option
@click.option(
    "--seed", type=int, metavar="N", help="Makes the model's random numbers repeat from one loading to the next."
)
@many_shapes_options
def command(
    model: str,
    output: Path,
    log: str | None,
    strict: bool,
    max_error: float | None,
    inputs: Sequence[str],
    seed: int | None,
    target: str,
    threads: int | None,
    shapes: Mapping[str, Sequence[Shape]],
    dims: Mapping[str, Sequence[int]],
    outputs: Sequence[str] | None,
    params_combined: bool | None,
    **passes: Any,
) -> None:
    """Write MODEL as a saved model or a C library.

    FILE.tuneline is a saved model, and FILE.so a C library, which comes with its FILE.h.

    The file takes any size for a dimension that is given none, and one size fixes it. To add code for exactly some
    shapes, repeat a name in --dim or --shape: the first sizes go together, then the second, and so on.
    The target may be one that this machine cannot run, or any that the log names.
    """
    if output.suffix not in WRITERS:
        raise PipelineError(f"{quoted(str(output))} must end in {' or '.join(WRITERS)}, which says what to write.")
    require_exportable(target)
    count, machine = _count([*shapes.items(), *dims.items()]), destination(target, threads, log)
    values, blueprint = read_inputs(inputs), open_model(model, outputs, params_combined)
    fixed = {name: array.shape for name, array in values.items() if name not in shapes} | _fixed(shapes)
    limit = None if max_error is None else Limit(max_error, None, log)
    specialisations = Specialisations(
        blueprint, fixed, _fixed(dims), Compiler(machine, Passes(**passes), log, strict, seed, limit), 1
    )
    _compile(specialisations, [(_nth(shapes, number), _nth(dims, number)) for number in range(count)], values, strict)
    if limit:
        limit.close()
    bundle = bundle_of(specialisations)
    WRITERS[output.suffix](bundle, output)
    say_if_untuned(log)
    if machine.threads == 1 and threads is None:
        complain("the schedules are for one thread. For a larger machine, pass its number with --threads.", "note")
    kinds = ["code for any size"] * bool(bundle.open_images)
    kinds += [counted(len(bundle.variants), "shape")] * bool(bundle.images)
    click.echo(printable(f"wrote {quoted(str(output))} for {bundle.target}, with {' and '.join(kinds)}"))
    if bundle.precision:
        click.echo(printable(f"It is not exact: {bundle.precision}."))


def _compile(
    model: Specialisations,
    named: Sequence[tuple[Mapping[str, Shape], Mapping[str, int]]],
    values: Mapping[str, Array],
    strict: bool,
) -> None:
    """The named shapes come first, so that weights are packed as suits them best."""
    has_open_shapes = model.is_open
    if has_open_shapes and len(named) == 1:
        if _opened(model):
            model.prepare_tuned()
            return
        if model.why_not_open:
            complain(f"the model's dimensions cannot stay open: {_cause(model.why_not_open)}.", "note")
    exact = [each for each in named if not has_ranges(*each)]
    try:
        for shapes, dims in exact:
            model.for_sizes(shapes, dims, values)
    except ValuesNeededError as error:
        if not (lacking := [name for name in error.names if name not in values]):
            raise
        if not has_open_shapes and _opened(model):
            return
        raise values_needed(lacking) from None
    if has_open_shapes and len(named) > 1:
        try:
            problem = "" if _opened(model) else model.why_not_open
        except PipelineError as error:  # a log for just the named shapes satisfies --strict
            if not strict:
                raise
            problem = str(error)
        if problem:
            complain(f"the file takes only the named shapes. For open sizes, {_cause(problem)}.", "note")
    if values and not model.open_code:
        try:
            for shapes, dims in exact:
                model.for_sizes(shapes, dims, {})
        except PipelineError as error:  # as above, or the values decide a rank or an axis
            cause = "" if isinstance(error, ValuesNeededError) else f" For others, {_cause(str(error))}."
            complain(f"where an input decides a shape, the file takes only the given value.{cause}", "note")


def _opened(model: Specialisations) -> bool:
    with warnings.catch_warnings(action="ignore", category=SizeWarning):  # it speaks of calls that compile
        model.compile_open()
    return bool(model.open_code)


def _cause(message: str) -> str:
    return message.partition("\n")[0].rstrip(".")


def _count(sizes: Sequence[tuple[str, Sequence[object]]]) -> int:
    """How many specialisations the flags ask for."""
    repeated = [(name, len(each)) for name, each in sizes if len(each) > 1]
    if len({count for _, count in repeated}) > 1:
        listed = ", ".join(f"{quoted(name)} has {count}" for name, count in repeated)
        raise PipelineError(f"the sizes do not pair up: {listed}. Give each name one size, or one for every shape.")
    return repeated[0][1] if repeated else 1


def _fixed(sizes: Mapping[str, Sequence[Size]]) -> dict[str, Size]:
    return {name: each[0] for name, each in sizes.items() if len(set(each)) == 1}


def _nth(sizes: Mapping[str, Sequence[Size]], number: int) -> dict[str, Size]:
    return {name: each[number] for name, each in sizes.items() if len(each) > 1}


def destination(text: str, threads: int | None, log: Log | None) -> Target:
    """The machine that a file is compiled for, which need not be this one.

    `text` is as `compile` takes it, or a name that results are filed under, such as `cpu:avx2/znver3/16t`.
    An instruction set that the log has only on another processor means that processor, with its caches and threads.
    """
    if "/" in text:
        return _named(text, threads, log)
    here = Target.parse(text, threads)
    if log is None or text != here.short_name:
        return here
    alike = {name: each for name, each in _logged(log).items() if each.isa == here.isa}
    if not here.is_foreign and any(each.processor == here.processor for each in alike.values()):
        return here
    found = {name: each for name, each in alike.items() if threads in (None, each.threads)}
    if len(found) > 1:
        raise PipelineError(f"the log {label(log)} has several such targets. Pass one of: {', '.join(found)}.")
    return dataclasses.replace(next(iter(found.values()), here), extensions=here.extensions)


def _named(name: str, threads: int | None, log: Log | None) -> Target:
    if log is None:
        raise PipelineError(f"only a log can say what the target {quoted(name)} is. Pass one with --log.")
    logged = _logged(log)
    if name not in logged:
        raise PipelineError(
            f"the log {label(log)} has no target {quoted(name)}. It has: {', '.join(logged) or 'none'}."
        )
    if threads not in (None, logged[name].threads):
        raise PipelineError(f"the target {quoted(name)} says how many threads it has. Leave out --threads.")
    return logged[name]


def _logged(log: Log) -> dict[str, Target]:
    defined = {each.defined.target: each.defined for each in replay(log, kinds=["task"]).tasks.values()}
    return {name: logged_target(defined[name], log) for name in sorted(defined)}
