"""The inputs of `infer` and `bench`: read from .npy and .npz files, or made up for a saved model.

A file's header is held against the data that follows it before anything is allocated.
"""

from __future__ import annotations

import contextlib
import io
import lzma
import math
import shlex
import tokenize
import warnings
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import click
import numpy as np
from click.core import ParameterSource

from pipeline.serving.loaded import SavedModel, load
from stages.create.frontends.files import placeholder, read_file
from stages.create.limits import require_memory, require_shape
from stages.errors import PipelineError, quoted
from stages.ir.dtypes import Array
from stages.ir.graph import Graph, TensorType
from stages.run.arrays import require_names
from stages.run.random_inputs import fill_arguments

_SAVE = "Write it with numpy.save or numpy.savez"
# What NumPy and zipfile raise for a damaged file.
_BAD_HEADER = ValueError, TypeError, LookupError, SyntaxError, RecursionError, tokenize.TokenError
_BAD_ARCHIVE = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    OSError,
    RuntimeError,
    ValueError,
    OverflowError,
)
_APPLICABLE = {"model", "inputs", "output", "threads", "shapes", "dims", "samples", "blocks", "as_json", "seed"}


def read_arrays(path: Path, only: str = "") -> dict[str, Array]:
    """By name, whatever the file's suffix. The one array of a .npy file has the name "".

    Of an archive with several, `only` names the one to read. The others may then be anything.
    """
    data, label = read_file(path, "the input"), quoted(str(path))
    if not data.startswith(b"PK"):
        return {"": _array(data, label)}
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = {each.filename[:-4]: each for each in archive.infolist() if each.filename.endswith(".npy")}
            if only and len(members) > 1:
                require_names([only], members, f"array in {label} named", every=False)
                members = {only: members[only]}
            require_memory(sum(each.file_size for each in members.values()), f"the input {label}")
            arrays = {}
            for name, member in members.items():
                with archive.open(member) as file:  # read no further than it says, for data may inflate without end
                    arrays[name] = _array(file.read(member.file_size), f"{quoted(name)} in {label}")
    except _BAD_ARCHIVE as error:
        raise PipelineError(f"{label} is damaged or cut off ({error}). {_SAVE} again.") from None
    if not arrays:
        raise PipelineError(f"{label} is a zip archive with no arrays in it, perhaps from torch.save. {_SAVE}.")
    return arrays


def _array(data: bytes, label: str) -> Array:
    if not data.startswith(np.lib.format.MAGIC_PREFIX):
        raise PipelineError(f"{label} {placeholder(data) or f'is no NumPy file. {_SAVE}'}.")
    file = io.BytesIO(data)
    try:
        with warnings.catch_warnings(action="ignore"):
            is_first = np.lib.format.read_magic(file) == (1, 0)
            read_header = np.lib.format.read_array_header_1_0 if is_first else np.lib.format.read_array_header_2_0
            shape, is_fortran, dtype = read_header(file)
    except _BAD_HEADER:
        raise PipelineError(f"{label} has a damaged header. {_SAVE} again.") from None
    if dtype.kind not in "biuf":
        raise PipelineError(f"{label} holds no plain arrays of numbers, but {dtype}. {_SAVE}, one array an input.")
    nbytes, present = require_shape(shape, dtype.itemsize, label), len(data) - file.tell()
    if nbytes > present:
        raise PipelineError(
            f"{label} is cut off: it has {present:,} bytes of data, and needs {nbytes:,}. {_SAVE} again."
        )
    array = np.frombuffer(data, dtype, math.prod(shape), file.tell())
    return array.reshape(tuple(map(int, shape)), order="F" if is_fortran else "C")


def load_saved(path: str, threads: int | None, seed: int | None = None) -> SavedModel:
    _refuse_compiler_flags()
    return load(path, threads=threads, seed=seed)


def made_up(
    model: SavedModel, given: Mapping[str, Array], shapes: Mapping[str, Sequence[int]], dims: Mapping[str, int]
) -> dict[str, Array]:
    """Inputs that are not given are made up, for the first saved shapes that fit, or else for the given sizes.

    With no graph to say which integers are valid indices, they are all 0.
    """
    require_names(given, model.inputs, "input", every=False)
    shapes = {**{name: array.shape for name, array in given.items()}, **shapes}
    variant = model._variants.first_fitting(shapes, dims, given)
    types = {name: TensorType(shape, model.inputs[name].dtype) for name, shape in variant.shapes.items()}
    whole = {name: np.zeros(type.shape, type.dtype.numpy) for name, type in types.items() if type.dtype.is_integer}
    graph = Graph("", tuple(types), (), (), types, {})
    return fill_arguments(graph, 0, {**whole, **variant.values, **given})


def input_flags(names: Iterable[str]) -> str:
    return " ".join(f"--input {shlex.quote(f'{name}=FILE.npy')}" for name in names)


@contextlib.contextmanager
def blaming_made_up(names: Sequence[str]) -> Iterator[None]:
    """Around a run, for which the values of these inputs were made up."""
    try:
        yield
    except PipelineError as error:
        if not names or type(error) is not PipelineError:
            raise
        raise PipelineError(
            f"{str(error).partition('. Check the inputs')[0].rstrip('.')}.\n"
            f"The data for {', '.join(map(quoted, names))} was made up, and may not suit the model. "
            f"Pass {input_flags(names)}."
        ) from None


def _refuse_compiler_flags() -> None:
    context = click.get_current_context()
    for option in context.command.params:
        name = str(option.name)
        if name not in _APPLICABLE and context.get_parameter_source(name) is ParameterSource.COMMANDLINE:
            raise PipelineError(
                f"{'/'.join([*option.opts, *option.secondary_opts])} does not apply to a saved model, which is "
                "compiled already. Leave it out, or name the model that this one was made from."
            )
