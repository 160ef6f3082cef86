"""A model before its shapes are known, and the values that decide a shape or a branch."""

from __future__ import annotations

import contextlib
import difflib
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Protocol, runtime_checkable

import numpy as np

from stages.create.assumptions import Assumptions
from stages.create.builder import GraphBuilder
from stages.create.reading import USUAL, read_sizes
from stages.create.settling import settled
from stages.create.size_arithmetic import LARGEST_SHAPE, as_constant
from stages.errors import PipelineError, UnsupportedError, quoted
from stages.ir.dtypes import Array
from stages.ir.graph import Graph, Shape, Signature, TensorType
from stages.ir.metadata import ModelMetadata
from stages.ir.shapes import bind_shapes
from stages.ir.sizes import SizeNeededError, collecting, is_open


def known_value(emit: GraphBuilder, tensor: str, reader: str, role: str) -> Array:
    """Of what no one graph can serve every value of, such as an axis."""
    if emit.is_constant(tensor):
        return emit.value(tensor)
    values = emit.open_value(tensor)
    known = emit.decided_value(tensor) if values is None else as_constant(values, emit.type(tensor).dtype)
    if known is not None:
        return known
    names, problem = emit.sources(tensor), f"{reader} uses a value that is known only at run time as {role}"
    if not names or emit.follows_from_sizes(tensor):
        raise SizeNeededError(f"{reader} needs the value of an open size as {role}.")
    if not emit.is_shape_arithmetic(tensor):
        raise UnsupportedError(
            f"{problem}, which is not supported{' on a GPU' * (not emit.assumptions)}.\n"
            f"Export the model with that as a constant{', or use the target cpu' * (not emit.assumptions)}."
        )
    raise _values_needed(problem, names)


def _values_needed(problem: str, names: Sequence[str]) -> ValuesNeededError:
    return ValuesNeededError(
        f"{problem}: it depends on {', '.join(map(quoted, names))}.\n"
        "Run the model, or export it with that as a constant.",
        names,
    )


def is_known(emit: GraphBuilder, tensor: str) -> bool:
    """Whether it is a constant, follows from open sizes, or follows from inputs that the graph is made for."""
    if emit.is_constant(tensor) or emit.open_value(tensor) is not None or emit.decided_value(tensor) is not None:
        return True
    if emit.is_shape_arithmetic(tensor):
        emit.deciding |= dict.fromkeys(emit.sources(tensor))
    return False


def known_sizes(emit: GraphBuilder, tensor: str, reader: str, role: str) -> Shape:
    """As `known_value`, for whole numbers, of which any may be open."""
    values = emit.open_value(tensor) if emit.type(tensor).dtype.is_integer else None
    values = known_value(emit, tensor, reader, role) if values is None else values
    return tuple(each if is_open(each) else int(each) for each in values.flat)


def computed_sizes(
    emit: GraphBuilder, tensor: str, reader: str, role: str, is_signed: bool = False, typical: int = USUAL
) -> Shape:
    """As `known_sizes`, but any may come from data."""
    type = emit.type(tensor)
    is_list = type.dtype.is_integer and not is_open(type.shape) and type.size <= LARGEST_SHAPE
    if emit.assumptions and is_list and not is_known(emit, tensor):
        return read_sizes(emit, tensor, is_signed, typical)
    return known_sizes(emit, tensor, reader, role)


@contextlib.contextmanager
def converting(emit: GraphBuilder, label: str) -> Iterator[None]:
    """Around one of a model's operators. What it requires of open sizes becomes guards, and errors name it."""
    try:
        with collecting() as needed:
            yield
    except SizeNeededError as error:
        if names := [name for name in emit.deciding if name not in emit.decided]:
            raise _values_needed(f"{label} needs the value of a size", names) from None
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
    metadata: ModelMetadata | None

    def graph(
        self, shapes: Mapping[str, Shape], values: Mapping[str, Array], assumptions: Assumptions | None = None
    ) -> Graph:
        """The model for one shape of every input. Any thread may ask, and all graphs share the weights' arrays.

        Shapes and branches follow the inputs in `values`. Raises ValuesNeededError if there is no graph without more
        of them. A parameter in `values` takes that array in place of its own.
        With `assumptions`, shapes may hold open sizes, and the graph may have control.
        """


def sized_graph(
    blueprint: Blueprint, shapes: Mapping[str, Shape], values: Mapping[str, Array], with_control: bool = True
) -> Graph:
    """For one shape of every input. Without control, which a GPU lacks, loops are unrolled and both sides run."""
    if not with_control:
        return blueprint.graph(shapes, values)
    shapes = bind_shapes({name: each.shape for name, each in blueprint.inputs.items()}, shapes, {})
    assumptions = Assumptions(first_inner=sum(map(len, shapes.values())))
    try:
        return settled(blueprint.graph(shapes, values, assumptions), assumptions)
    except SizeNeededError as error:
        raise UnsupportedError(
            f"{str(error).rstrip('.')}, and here data decides that size.\n"
            "Export the model with a fixed size there, or cut it off before with --outputs (in Python, outputs=)."
        ) from None


def declare_inputs(emit: GraphBuilder, types: Mapping[str, TensorType], values: Mapping[str, Array]) -> None:
    """Those in `values` stay inputs, so that nothing but shapes is computed from them when compiling."""
    for name, type in types.items():
        emit.input(name, type)
        if name in values:
            if (shape := np.shape(values[name])) != type.shape:
                raise PipelineError(f"input {quoted(name)} has the shape {type.shape}, and its value has {shape}.")
            emit.decided[name] = np.asarray(values[name], type.dtype.numpy)


def require_tensors(names: Sequence[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            nearest = ", ".join(map(quoted, difflib.get_close_matches(name, known, 8, 0)))
            raise PipelineError(f"the model has no tensor {quoted(name)} to output. The nearest are: {nearest}.")
