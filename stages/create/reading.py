"""Sizes that a model computes from data. A mark reads each from its tensor, and from there on it is a symbol."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from stages.create import size_arithmetic
from stages.create.builder import GraphBuilder
from stages.create.size_arithmetic import LARGEST_SHAPE, MOVES
from stages.errors import UnsupportedError
from stages.ir.dtypes import Array, DType
from stages.ir.graph import Node, Shape, TensorType
from stages.ir.operators import OPERATORS
from stages.ir.scalar.index import Index
from stages.ir.sizes import Condition, collecting, is_open, size_of, symbols_of

USUAL = 64  # for a size of which nothing is known
_DEEPEST = 24  # nodes, through which the elements of a list of sizes are followed


@dataclass(frozen=True)
class _Unknown:
    tensor: str
    at: int


def require_control(emit: GraphBuilder, need: str) -> None:
    if not emit.assumptions:
        raise UnsupportedError(
            f"{emit.origin or 'the model'} {need}, which is not supported on a GPU. Use the target cpu."
        )


def read_sizes(emit: GraphBuilder, tensor: str, is_signed: bool = False, typical: int = USUAL) -> Shape:
    """The elements of a small tensor of integers. Those that are constants or follow from open sizes stay so.

    Signed ones saturate, and are for expressions that are then `named`. Of the others, the run fails if one is below 0.
    """
    require_control(emit, "takes a size from data")
    sizes = [
        _read(emit, each, typical) if isinstance(each, _Unknown) else each
        for each in _Elements(emit).of(tensor, _DEEPEST).flat
    ]
    if emit.is_shape_arithmetic(tensor):
        emit.deciding |= dict.fromkeys(emit.sources(tensor))
    return tuple(each if is_signed or not is_read(each) else emit.named(each) for each in sizes)


def read_computed(emit: GraphBuilder, scalar: str, typical: int) -> int:
    """A signed number, as the code computes it. So floats round as they do there, even if it follows from sizes."""
    require_control(emit, "takes a size from data")
    if emit.is_constant(scalar):
        return int(emit.value(scalar))
    if emit.is_shape_arithmetic(scalar):
        emit.deciding |= dict.fromkeys(emit.sources(scalar))
    return _read(emit, _Unknown(scalar, 0), typical)


def require_true(emit: GraphBuilder, flag: str, problem: str) -> None:
    """Of a bool of one element. The run fails if it is not."""
    (value,) = read_sizes(emit, emit.cast(flag, DType.INT64), is_signed=True, typical=1)
    emit.require(value > 0, problem)


def is_read(size: int) -> bool:
    """Whether it depends on a number as it was read, which may have any sign."""
    return any(each.is_signed for each in symbols_of(size))


def tidied(emit: GraphBuilder, size: int) -> int:
    """Named, if it depends on a number as it was read."""
    return emit.named(size) if is_read(size) else size


def _read(emit: GraphBuilder, element: _Unknown, typical: int) -> int:
    assert emit.assumptions
    if element not in emit.inner_sizes:
        made = emit.assumptions.new_symbol(typical, is_signed=True)
        emit("read_size", element.tensor, at=element.at, number=made.number)
        emit.inner_sizes[element] = size_of(Index.of(made))
    return emit.assumptions.known(emit.inner_sizes[element])


class _Elements:
    """Models join constants, shapes and data in one list, and do arithmetic on all of it."""

    def __init__(self, emit: GraphBuilder) -> None:
        self._emit, self._found = emit, dict[str, Array]()

    def of(self, name: str, depth: int) -> Array:
        if name not in self._found:
            self._found[name] = self._worked_out(name, depth)
        return self._found[name]

    def _worked_out(self, name: str, depth: int) -> Array:
        emit, type = self._emit, self._emit.type(name)
        if (values := emit.value(name).astype(object) if emit.is_constant(name) else emit.open_value(name)) is not None:
            return values
        own = np.array([_Unknown(name, at) for at in range(type.size)], object).reshape(type.shape)
        node = emit.producers.get(name)
        if not (node and depth) or node.is_open or not all(map(self._is_list, node.inputs)):
            return own
        if node.op in MOVES:
            moved = node.inputs if node.op == "concat" else node.inputs[:1]
            if all(map(emit.is_constant, indices := node.inputs[len(moved) :])):
                operands = *(self.of(each, depth - 1) for each in moved), *map(emit.value, indices)
                return np.asarray(OPERATORS[node.op].evaluate(*operands, **node.attrs), object)
        elif OPERATORS[node.op].scalar:
            rows = np.broadcast(*(self.of(each, depth - 1) for each in node.inputs))
            own.reshape(-1)[:] = [
                self._pointwise(node, row, unknown) for row, unknown in zip(rows, own.flat, strict=True)
            ]
        return own

    def _is_list(self, name: str) -> bool:
        type = self._emit.type(name)
        return not (type.dtype.is_float or is_open(type.shape)) and type.size <= LARGEST_SHAPE

    def _pointwise(self, node: Node, operands: tuple[Any, ...], unknown: _Unknown) -> Any:
        emit, dtype = self._emit, self._emit.type(node.output).dtype
        assert emit.assumptions
        if node.op == "select" and not isinstance(operands[0], _Unknown | Condition):
            return operands[1 if operands[0] else 2]
        if any(isinstance(each, _Unknown) for each in operands):
            return operands[0] if node.op == "cast" and dtype is DType.INT64 else unknown
        with collecting() as needed:
            arrays = [np.array(each, object) for each in operands]
            result = size_arithmetic.folded(node, arrays, TensorType((), dtype), emit.assumptions.settled, bool)
        return unknown if result is None or needed else result.item()
