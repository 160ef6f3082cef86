"""A Paddle program, whichever format it came in. Every tensor is written once."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from stages.create.limits import MOST_RANK
from stages.errors import UnsupportedError
from stages.ir.dtypes import DType
from stages.ir.graph import Signature

Format: TypeAlias = Literal["protobuf", "json"]
Slots: TypeAlias = Mapping[str, tuple[str, ...]]  # the tensors in each. The JSON format numbers its slots "0", "1", ...

DTYPES: Mapping[int, str] = {
    **dict(enumerate(("bool", "int16", "int32", "int64", "float16", "float32", "float64"))),
    **dict(enumerate(("uint8", "int8", "bfloat16", "complex64", "complex128"), 20)),
}


class DamagedError(Exception):
    """What is wrong with a file. Whoever knows the file's name makes a PipelineError of it."""


@dataclass(frozen=True)
class Variable:
    """A tensor as the program declares it."""

    dims: tuple[int, ...]  # below 0 where a size is unknown
    dtype: str

    def signature(self, owner: str) -> Signature:
        if len(self.dims) > MOST_RANK:
            raise UnsupportedError(f"{owner} has {len(self.dims)} dimensions, and the limit is {MOST_RANK}.")
        return Signature(tuple(None if dim < 0 else dim for dim in self.dims), dtype_of(self.dtype, owner))


@dataclass(frozen=True)
class Operation:
    kind: str
    operands: Slots
    results: Slots
    attributes: Mapping[str, object]  # numbers, strings, tuples of them, and None for a type that nothing here reads


@dataclass(frozen=True)
class Program:
    format: Format
    operations: Sequence[Operation]
    variables: Mapping[str, Variable]  # the dense tensors
    inputs: Sequence[str]
    outputs: Mapping[str, str]  # the tensor that each is
    parameters: Sequence[str]  # in the order of a combined file


def dtype_name(code: int) -> str:
    return DTYPES.get(code, f"number {code}")


def dtype_of(name: str, owner: str) -> DType:
    try:
        return DType(name)
    except ValueError:
        raise UnsupportedError(f"{owner} has the dtype {name}. Supported are: {', '.join(DType)}.") from None


def unused(name: str, taken: set[str]) -> str:
    """`name`, or something like it that is not taken. It is taken afterwards."""
    while name in taken:
        name += f"#{len(taken)}"
    taken.add(name)
    return name
