"""Reading parameters. A file is records back to back, which have types but no names.

A record is, little-endian: u32 version; u64 count of LoD levels, each a u64 length and its bytes; u32 version;
i32 length of a protobuf description; the description; the row-major data.
"""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np

from stages.create.frontends.files import beside, lookalike, reading
from stages.create.frontends.paddle.layouts import combined_parameters, usual_parameters
from stages.create.frontends.paddle.program import DamagedError, Program, Variable, dtype_of
from stages.create.frontends.paddle.protobuf import parsed, variable_of
from stages.create.limits import require_memory, require_shape
from stages.errors import PipelineError, quoted
from stages.ir.dtypes import Array

_LONGEST_DESCRIPTION = 1024  # bytes


def read_parameters(path: Path, program: Program, needed: Collection[str], combined: bool | None) -> dict[str, Array]:
    """Those that are `needed`, for the program at `path`. Unless `combined` says, its folder shows their layout."""
    if not (names := [name for name in program.parameters if name in needed]):
        return {}

    def separately() -> dict[str, Array]:
        return {name: _read_file(beside(path, name), program, [name], needed)[name] for name in names}

    file = None if combined is False else combined_parameters(path)
    # Only a glance, by names that may be anything. `beside` sees each before it is opened.
    present = [] if combined else [os.path.isfile(path.parent / name) for name in names]
    if file is None:
        if combined or (combined is None and not any(present)):
            raise PipelineError(
                f"the parameters of {quoted(str(path))} are missing. Keep {quoted(usual_parameters(path))} beside it"
                + ("." if combined else f", or a file for each, such as {quoted(names[0])}.")
            )
        return separately()
    arrays = _read_file(file, program, program.parameters, needed)
    if (
        present
        and all(present)
        and any(arrays[name].tobytes() != each.tobytes() for name, each in separately().items())
    ):
        raise PipelineError(
            f"{quoted(str(path))} has its parameters both in {quoted(file.name)} and in a file each, and they differ. "
            "Choose with --params-combined or --no-params-combined (in Python, params_combined=)."
        )
    return arrays


def _read_file(path: Path, program: Program, names: Sequence[str], needed: Collection[str]) -> dict[str, Array]:
    with reading(path, "the parameters", "Keep a model's files together."), path.open("rb") as file:
        try:
            return read_records(file, program, names, needed)
        except DamagedError as error:
            file.seek(0)
            problem = lookalike(file.read(512)) or f"does not hold the model's parameters: {error}. Export it again"
            raise PipelineError(f"{quoted(str(path))} {problem}.") from None


def read_records(file: BinaryIO, program: Program, names: Sequence[str], needed: Collection[str]) -> dict[str, Array]:
    """The file must hold `names` and nothing else, for only their order says which record is which."""
    end, arrays = file.seek(0, os.SEEK_END), {}
    file.seek(0)
    for name in names:
        owner = f"the parameter {quoted(name)}"
        found = _header(file, end, owner)
        dtype = dtype_of(found.dtype, owner)
        if name in needed and not _fits(found, declared := program.variables.get(name, found)):
            raise DamagedError(f"{owner} is {_spelt(found)} there, and {_spelt(declared)} in the program")
        nbytes = require_shape(found.dims, dtype.itemsize, owner)
        _require_left(file, end, nbytes, owner)
        if name in needed:
            require_memory(nbytes, owner)
            data = np.frombuffer(file.read(nbytes), np.uint8)
            arrays[name] = (data != 0 if dtype == "bool" else data.view(dtype.numpy)).reshape(found.dims)
        else:
            file.seek(nbytes, os.SEEK_CUR)
    if file.tell() != end:
        raise DamagedError(f"it goes on after the program's {len(names)} parameters")
    return arrays


def _header(file: BinaryIO, end: int, owner: str) -> Variable:
    def number(size: int) -> int:
        _require_left(file, end, size, owner)
        return int.from_bytes(file.read(size), "little")

    def require(condition: bool) -> None:
        if not condition:
            raise DamagedError(f"{owner} is not in Paddle's format")

    require(number(4) == 0)
    require((levels := number(8)) <= _LONGEST_DESCRIPTION)
    for _ in range(levels):
        _require_left(file, end, length := number(8), owner)
        file.seek(length, os.SEEK_CUR)
    require(number(4) == 0)
    require(0 < (length := number(4)) <= _LONGEST_DESCRIPTION)
    _require_left(file, end, length, owner)
    return variable_of(parsed("Tensor", file.read(length)))


def _require_left(file: BinaryIO, end: int, count: int, owner: str) -> None:
    if count > end - file.tell():
        raise DamagedError(f"it is cut off at {owner}")


def _fits(found: Variable, declared: Variable) -> bool:
    if found.dtype != declared.dtype or len(found.dims) != len(declared.dims):
        return False
    return all(dim < 0 or dim == size for dim, size in zip(declared.dims, found.dims, strict=True))


def _spelt(variable: Variable) -> str:
    return f"{variable.dtype}[{'x'.join(map(str, variable.dims))}]"
