"""Flags that several commands share, and their values."""

from __future__ import annotations

import re
import zipfile
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import click
import numpy as np

from pipeline.cli.output import complain
from stages.create.passes import PASSES
from stages.ir.dtypes import Array
from stages.ir.graph import quoted
from store.errors import PipelineError

Command = TypeVar("Command", bound=Callable[..., Any])


def _assignments(pattern: str, example: str, parse: Callable[[str], Any]) -> Callable[..., dict[str, Any]]:
    def callback(context: click.Context, option: click.Parameter, values: Sequence[str]) -> dict[str, Any]:
        parsed: dict[str, Any] = {}
        for value in values:
            name, _, text = value.rpartition("=")
            if not name or not re.fullmatch(pattern, text.strip(), re.ASCII):
                raise click.BadParameter(f"{quoted(value)} is not of the form {example}.")
            if parsed.setdefault(name, parse(text)) != parse(text):
                raise click.BadParameter(f"{quoted(name)} is given twice, with different sizes.")
        return parsed

    return callback


def model_options(command: Command) -> Command:
    """Gives the command `target`, `threads`, `shapes`, `dims`, `outputs` and the passes, as `compile` takes them."""
    shape = _assignments(
        r"\d{1,18}([x,]\d{1,18})*", "NAME=1x3x224x224", lambda text: tuple(map(int, re.split("[x,]", text)))
    )
    dim = _assignments(r"\d{1,18}", "NAME=128", int)
    options = [
        click.option(
            "--target",
            default="cpu",
            help="cpu (this machine), cpu:avx512, cpu:avx2, cpu:sse4, cpu:neon, cuda (this GPU) or cuda:sm_NN.",
        ),
        click.option("--threads", type=int, metavar="N", help="By default, the cores that this process may use."),
        click.option(
            "--shape", "shapes", multiple=True, metavar="NAME=1x3x224x224", callback=shape, help="An input's shape."
        ),
        click.option("--dim", "dims", multiple=True, metavar="NAME=N", callback=dim, help="A named dimension's size."),
        click.option(
            "--outputs",
            multiple=True,
            metavar="NAME",
            callback=lambda context, option, names: names or None,
            help="A tensor to compute, in place of the model's own outputs.",
        ),
        click.option("--decompose/--no-decompose", default=True, help="Let composite operators fuse with others."),
        click.option("--default-passes/--no-default-passes", default=True, help="Simplify, and choose the layout."),
        click.option("--pass", "passes", multiple=True, type=click.Choice(list(PASSES)), help="A further pass."),
        click.option("--prerun/--no-prerun", default=True, help="Compute the constant part once, when compiling."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
log_option = click.option("--log", metavar="FILE", help="Use the schedules in this tuning log.")
strict_option = click.option("--strict", is_flag=True, help="Fail unless every task has an adopted schedule.")
input_option = click.option(
    "--input", "inputs", multiple=True, metavar="NAME=FILE.npy", help="An input's data; or FILE.npz, for all in it."
)


def say_if_untuned(log: str | None) -> None:
    if log is None:
        complain("the model is untuned. Tune it with `run`, and pass the log with --log.", "note")


def read_inputs(values: Sequence[str]) -> dict[str, Array]:
    arrays: dict[str, Array] = {}
    for value in values:
        name, _, path = ("", "", value) if value.lower().endswith(".npz") or "=" not in value else value.partition("=")
        try:
            loaded = np.load(path, allow_pickle=False)
            found = {name: loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
        except OSError as error:
            raise PipelineError(f"cannot read the input {quoted(path)}: {error.strerror or error}.") from None
        except (ValueError, EOFError, zipfile.BadZipFile):
            raise PipelineError(
                f"{quoted(path)} holds no plain arrays. Write it with numpy.save or numpy.savez."
            ) from None
        if "" in found:
            raise PipelineError(f"say which input {quoted(path)} is for: --input NAME={path}.")
        if twice := arrays.keys() & found.keys():
            raise PipelineError(f"the input {quoted(min(twice))} is given twice. Keep one.")
        arrays |= found
    return arrays
