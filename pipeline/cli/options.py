"""Flags that several commands share, and their values."""

from __future__ import annotations

import functools
import os
import re
import shlex
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar, cast

import click

from pipeline.cli.inputs import read_arrays
from pipeline.cli.output import complain
from pipeline.cli.streams import read_samples
from pipeline.compiling.precision import limit_of
from pipeline.export.container import is_saved
from pipeline.serving.loaded import load
from pipeline.tuning.settings import TIMES, seconds_in
from stages.create.frontends import open_model
from stages.create.passes import PASSES
from stages.errors import PipelineError, quoted
from stages.ir.dtypes import Array
from stages.ir.graph import Shape
from stages.ir.shapes import spelt_size

Command = TypeVar("Command", bound=Callable[..., Any])


_SIZE = r"\d{1,18}(?:\.\.\d{1,18})?"
_SIZES = rf"{_SIZE}(?:(?:\s*[,xX\N{{MULTIPLICATION SIGN}}]\s*|\s+){_SIZE})*"
_SHAPE = rf"{_SIZES}|\[\s*(?:{_SIZES}\s*,?\s*)?\]|\(\s*(?:{_SIZES}\s*,?\s*)?\)"


def duration(value: str) -> float:
    if (seconds := seconds_in(value)) is None:
        raise click.BadParameter(f"{quoted(value)} is not a time such as {TIMES}.")
    return seconds


def _size(text: str) -> int | range:
    first, _, last = text.partition("..")
    if last and int(last) < int(first):
        raise click.BadParameter(f"the range {text} is empty. Put the smallest size first.")
    return range(int(first), int(last) + 1) if last else int(first)


def user_path(value: str) -> str:
    """A shell leaves `~` alone after an equals sign and in quotes. A file that has that very name wins."""
    return value if os.path.lexists(value) else os.path.expanduser(value)


def _assignments(
    pattern: str, example: str, parse: Callable[[str], Any], *, repeats: bool, nameless: bool = False
) -> Callable[..., dict[str, Any]]:
    def callback(context: click.Context, option: click.Parameter, values: Sequence[str]) -> dict[str, Any]:
        parsed: dict[str, Any] = {}
        for value in values:
            name, _, text = map(str.strip, value.rpartition("="))
            if not (name or nameless) or not re.fullmatch(pattern, text, re.ASCII):
                raise click.BadParameter(f"{quoted(value)} is not of the form {example}.")
            if repeats:
                parsed.setdefault(name, []).append(parse(text))
            elif parsed.setdefault(name, parse(text)) != parse(text):
                raise click.BadParameter(f"{quoted(name) if name else 'it'} is given twice, with different sizes.")
        return parsed

    return callback


def _sole_input(flag: str, value: str) -> str:
    """The input that a flag with no name is for."""
    context = click.get_current_context()
    model, given = context.params["model"], context.params
    is_loaded = is_saved(model) and context.command.name in ("infer", "bench")
    names = list((load(model) if is_loaded else open_model(model, given["outputs"], given["params_combined"])).inputs)
    if len(names) != 1:
        raise PipelineError(
            f"say which input {flag} is for: {flag} {shlex.quote(f'NAME={value}')}. "
            f"The model has: {', '.join(map(quoted, names)) or 'none'}."
        )
    return names[0]


def _with_named_shapes(command: Command) -> Command:
    @functools.wraps(command)
    def named(*, shapes: dict[str, Shape | list[Shape]], **others: Any) -> Any:
        if (shape := shapes.pop("", None)) is not None:
            name = _sole_input("--shape", spelt_size(shape[0] if isinstance(shape, list) else shape) or "[]")
            if shapes.setdefault(name, shape) != shape:
                raise PipelineError(f"the shape of {quoted(name)} is given twice, with different sizes. Keep one.")
        return command(shapes=shapes, **others)

    return cast(Command, named)


def model_options(command: Command) -> Command:
    """Gives the command `target`, `threads`, `shapes`, `dims`, `outputs` and the passes, as `compile` takes them."""
    return _model_options(command, repeats=False)


def many_shapes_options(command: Command) -> Command:
    """As `model_options`, but each name in `shapes` and `dims` has a list of all that it was given."""
    return _model_options(command, repeats=True)


def _model_options(command: Command, repeats: bool) -> Command:
    shape = _assignments(
        _SHAPE,
        "NAME=1x3x224x224, 1,3,224,224 or '[1, 3, 224, 224]'",
        lambda text: tuple(map(_size, re.findall(_SIZE, text))),
        repeats=repeats,
        nameless=True,
    )
    dim = _assignments(_SIZE, "NAME=128 or NAME=4..256", _size, repeats=repeats)
    options = [
        target_option,
        threads_option,
        click.option(
            "--shape",
            "shapes",
            multiple=True,
            metavar="[NAME=]1x3x224x224",
            callback=shape,
            help="An input's shape. A range, as in 1x3x48x48..1600, leaves that dimension open. Repeatable.",
        ),
        click.option(
            "--dim",
            "dims",
            multiple=True,
            metavar="NAME=N",
            callback=dim,
            help="A named dimension's size, or a range such as 4..256, which leaves it open. Repeatable.",
        ),
        click.option(
            "--outputs",
            multiple=True,
            metavar="NAME",
            callback=lambda context, option, names: names or None,
            help="A tensor to compute, in place of the model's own outputs. Repeatable.",
        ),
        click.option(
            "--params-combined/--no-params-combined",
            default=None,
            help="Whether a Paddle model's parameters are in one file. By default, this is detected.",
        ),
        click.option(
            "--decompose/--no-decompose",
            default=True,
            help="Split composite operators so that they fuse. On by default.",
        ),
        click.option(
            "--default-passes/--no-default-passes",
            default=True,
            help="Simplify the graph and choose its layout. On by default.",
        ),
        click.option(
            "--pass",
            "passes",
            multiple=True,
            type=click.Choice(list(PASSES)),
            metavar="NAME",
            help=f"A further pass: {', '.join(PASSES)}. Repeatable.",
        ),
        click.option(
            "--prerun/--no-prerun", default=True, help="Compute the constant part once, when compiling. On by default."
        ),
        click.option("--direct", is_flag=True, help="Sum every product term by term, never by Winograd's algorithm."),
    ]
    command = _with_named_shapes(command)
    for option in reversed(options):
        command = option(command)
    return command


target_option = click.option(
    "--target",
    default="cpu",
    metavar="NAME",
    help="What the code is for: cpu (this machine; the default), cpu:avx512, cpu:avx2, cpu:sse4, cpu:neon, "
    "cpu:avx512+vnni, cpu:avx512+vnni+bf16, cpu:avx2+vnni, cpu:neon+dot, cuda (this GPU) or cuda:sm_NN.",
)
threads_option = click.option(
    "--threads", type=int, metavar="N", help="Threads for one call. By default, the usable cores."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
log_option = click.option("--log", type=user_path, metavar="FILE", help="Use the schedules in this tuning log.")
strict_option = click.option("--strict", is_flag=True, help="Fail unless every task has an adopted schedule.")


def max_error_option(
    help: str = "Use the fastest precisions in the log that keep within this error, such as 0.01 or 1%.",
) -> Callable[[Command], Command]:
    def limit(text: str) -> float:
        try:
            return limit_of(text)
        except PipelineError:
            raise click.BadParameter(f"{quoted(text)} is not an error such as 0.01 or 1%.") from None

    return click.option("--max-error", type=limit, metavar="ERROR", help=help)


input_option = click.option(
    "--input",
    "inputs",
    multiple=True,
    metavar="[NAME=]FILE.npy",
    help="An input's data, or FILE.npz for all the inputs in it. Repeatable.",
)
samples_option = click.option(
    "--samples",
    metavar="FOLDER",
    callback=lambda context, option, folder: None if folder is None else read_samples(user_path(folder)),
    help="Real inputs, one .npz file a call. They give the sizes of the open dimensions.",
)


def policy_option(*names: str, **settings: Any) -> Callable[[Command], Command]:
    """A flag that takes `module:Name`. The module may be in the working folder, also for the `tuneline` script."""

    def callback(context: click.Context, option: click.Parameter, value: Any) -> Any:
        if ":" in str(value) and os.getcwd() not in sys.path:
            sys.path.append(os.getcwd())
        return value

    return click.option(*names, metavar="NAME", callback=callback, **settings)


def say_if_untuned(log: str | None) -> None:
    if log is None:
        complain("the model is untuned. Tune it with `run`, and pass the log with --log.", "note")


def read_inputs(values: Sequence[str]) -> dict[str, Array]:
    arrays: dict[str, Array] = {}
    for value in values:
        name, path = _name_and_path(value)
        found = read_arrays(Path(path), only=name)
        if name or list(found) in ([""], ["arr_0"]):  # what numpy.savez calls an array that it is given no name for
            found = {name or _sole_input("--input", path): found.popitem()[1]}
        if twice := arrays.keys() & found.keys():
            raise PipelineError(f"the input {quoted(min(twice))} is given twice. Keep one.")
        arrays |= found
    return arrays


def _name_and_path(value: str) -> tuple[str, str]:
    """Either may hold an equals sign, so the path is the longest that exists."""
    whole, signs = ("", user_path(value)), re.finditer(r"\s*=\s*", value)
    splits = [(value[: sign.start()].strip(), user_path(value[sign.end() :])) for sign in signs]
    return next((each for each in [whole, *splits] if os.path.exists(each[1])), splits[0] if splits else whole)
