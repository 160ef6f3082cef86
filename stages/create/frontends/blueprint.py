"""A model before its shapes are known, and the values that decide a shape or a branch."""

from __future__ import annotations

import contextlib
import difflib
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Protocol, runtime_checkable

import numpy as np

from stages.create.assumptions import Assumptions
from stages.create.builder import GraphBuilder
from stages.create.size_arithmetic import as_constant
from stages.errors import PipelineError, UnsupportedError, quoted
from stages.ir.dtypes import Array
from stages.ir.graph import Graph, Shape, Signature, TensorType
from stages.ir.sizes import SizeNeededError, collecting, is_open, surely

_LARGEST_DECIDING_INPUT = 4096  # elements. A larger input is data, and a graph for each of its values would be absurd


def known_value(emit: GraphBuilder, tensor: str, reader: str, role: str) -> Array:
    if emit.is_constant(tensor):
        return emit.value(tensor)
    names, problem = emit.sources(tensor), f"{reader} uses a value that is known only at run time as {role}"
    values = emit.open_value(tensor)
    if values is not None and (constant := as_constant(values, emit.type(tensor).dtype)) is not None:
        return constant
    if not names or emit.follows_from_sizes(tensor):
        raise SizeNeededError(f"{reader} needs the value of an open size as {role}.")
    if not all(surely(emit.type(name).size <= _LARGEST_DECIDING_INPUT) for name in names):
        raise UnsupportedError(f"{problem}, which is not supported.")
    raise ValuesNeededError(
        f"{problem}: it depends on {', '.join(map(quoted, names))}.\n"
        "Run the model, or export it with that as a constant.",
        names,
    )


def known_sizes(emit: GraphBuilder, tensor: str, reader: str, role: str) -> Shape:
    """As `known_value`, for whole numbers, of which any may be open."""
    values = emit.open_value(tensor) if emit.type(tensor).dtype.is_integer else None
    values = known_value(emit, tensor, reader, role) if values is None else values
    return tuple(each if is_open(each) else int(each) for each in values.flat)


@contextlib.contextmanager
def converting(emit: GraphBuilder, label: str) -> Iterator[None]:
    """Around one of a model's operators. What it requires of open sizes becomes guards, and errors name it."""
    try:
        with collecting() as needed:
            yield
    except SizeNeededError as error:
        raise (error if label in str(error) else SizeNeededError(f"{label} needs the value of an open size.")) from None
    for condition, problem in needed:
        emit.require(condition, f"cannot take these sizes: {problem}")


class ValuesNeededError(UnsupportedError):
    """The values of these inputs decide a shape or a branch, so there is no graph without them."""

    def __init__(self, message: str, names: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.names = tuple(names)


@runtime_checkable
class Blueprint(Protocol):
    """A model that is read and checked for support, with its dimensions still open."""

    name: str
    inputs: Mapping[str, Signature]
    outputs: Mapping[str, Signature]
    parameters: Mapping[str, Array]  # the constants that the model brings, by its own names

    def graph(
        self, shapes: Mapping[str, Shape], values: Mapping[str, Array], assumptions: Assumptions | None = None
    ) -> Graph:
        """The model for one shape of every input. Any thread may ask, and all graphs share the weights' arrays.

        Inputs in `values` become constants of the graph. Raises ValuesNeededError if more of them must.
        A parameter in `values` takes that array in place of its own. With `assumptions`, shapes may hold open sizes.
        """


def declare_inputs(emit: GraphBuilder, types: Mapping[str, TensorType], values: Mapping[str, Array]) -> None:
    """Those in `values` become constants, as copies, since the caller will go on using its arrays."""
    for name, type in types.items():
        if name not in values:
            emit.input(name, type)
        elif (shape := np.shape(values[name])) == type.shape:
            emit.constant(np.array(values[name], type.dtype.numpy, order="C"), name)
        else:
            raise PipelineError(f"input {quoted(name)} has the shape {type.shape}, and its value has {shape}.")


def require_tensors(names: Sequence[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            nearest = ", ".join(map(quoted, difflib.get_close_matches(name, known, 8, 0)))
            raise PipelineError(f"the model has no tensor {quoted(name)} to output. The nearest are: {nearest}.")
