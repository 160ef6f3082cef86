"""The `compile` command."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import click

from pipeline.cli.options import log_option, model_options, say_if_untuned, strict_option
from pipeline.computation import compile
from pipeline.export.bundling import bundle_of
from pipeline.export.image import Bundle
from pipeline.export.library import write_library
from stages.ir.graph import quoted
from store.errors import PipelineError

# By the suffix of the file that they write.
_WRITERS: Mapping[str, Callable[[Bundle, Path], None]] = {".so": write_library}


@click.command("compile")
@click.argument("model")
@click.option("-o", "--output", type=click.Path(path_type=Path), required=True, metavar="FILE", help="What to write.")
@log_option
@strict_option
@model_options
def command(model: str, output: Path, **settings: Any) -> None:
    """Write MODEL as a saved model (FILE.tuneline), or as a C library (FILE.so, with its FILE.h)."""
    if output.suffix not in _WRITERS:
        raise PipelineError(f"{quoted(str(output))} must end in {' or '.join(_WRITERS)}, which says what to write.")
    compiled = compile(model, **settings)
    compiled.prepare()
    _WRITERS[output.suffix](bundle_of(compiled._specialisations), output)
    say_if_untuned(settings["log"])
