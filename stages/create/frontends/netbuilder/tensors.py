"""Inputs, constants and outputs: what all of NetBuilder's families of methods stand on."""

from __future__ import annotations

import numbers
import operator
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias, cast

import numpy as np
import numpy.typing as npt

from stages.create.assumptions import Assumptions, guess
from stages.create.builder import GraphBuilder
from stages.create.stretches import stretchable
from stages.errors import PipelineError, quoted
from stages.ir.dtypes import Array, DType, converted, holds_floats
from stages.ir.graph import Graph, Shape, Signature, TensorType, shape_of, tensor_name
from stages.ir.operators.operator import normal_axis
from stages.ir.shapes import is_name
from stages.ir.sizes import SizeNeededError, is_open, same, symbol


@dataclass(frozen=True)
class Tensor:
    """A value in a model that is being built. An open size in its shape stands for a whole number in further calls."""

    name: str
    shape: Shape
    dtype: DType
    _owner: GraphBuilder = field(repr=False)


Value: TypeAlias = Tensor | Array | float  # arrays and numbers become constants
Sizes: TypeAlias = int | Sequence[int]  # one for every spatial axis, or one each


def whole_numbers(values: Sequence[int], what: str, may_be_open: bool = False) -> Shape:
    try:
        return tuple(each if may_be_open and is_open(each) else operator.index(each) for each in values)
    except TypeError:
        raise PipelineError(f"{what} must be whole numbers, not {values!r}.") from None
    except SizeNeededError:
        raise SizeNeededError(f"{what} cannot depend on an open dimension. Give that dimension a size.") from None


def real_number(value: float, what: str) -> float:
    if not isinstance(value, numbers.Real):
        raise PipelineError(f"{what} must be a number, not {value!r}.")
    return float(value)


def per_axis(sizes: Sizes, count: int, what: str, may_be_open: bool = False) -> Shape:
    return whole_numbers(sizes if isinstance(sizes, Sequence) else _listed(sizes, count), what, may_be_open)


def _listed(sizes: npt.ArrayLike, count: int) -> list[Any]:
    return list(np.ravel(sizes).tolist()) * (1 if np.ndim(sizes) else count)


class Tensors:
    def __init__(self, name: str = "model") -> None:
        self._emit = GraphBuilder(name)
        self._last: Tensor | None = None
        self._dimensions: dict[int, str] = {}  # by their place among those of all inputs
        self._named: dict[str, int] = {}  # the size of each name

    def build(self, outputs: Mapping[str, Tensor] | Sequence[Tensor] | Tensor | None = None) -> Graph:
        """The graph of these outputs, by default the last result. The builder can go on being used."""
        outputs = self._last if outputs is None else outputs
        if not outputs:
            raise PipelineError(f"the model {quoted(self._emit.name)} has no result. Add an operator first.")
        if isinstance(outputs, Mapping):
            return self._graph(zip(map(tensor_name, outputs), self._names(*outputs.values()), strict=True))
        names = self._names(*([outputs] if isinstance(outputs, Tensor) else outputs))
        return self._graph((name, name) for name in dict.fromkeys(names))

    def _graph(self, outputs: Iterable[tuple[str, str]]) -> Graph:
        graph = self._emit.finish(outputs)
        if not (assumptions := self._emit.assumptions):
            return graph
        reasons = {symbol.number: reason for symbol, reason in assumptions.reasons.items()}
        graph = replace(graph, guards=tuple(assumptions.guards()), reasons=reasons, dimensions=dict(self._dimensions))
        return graph.given(assumptions.value)

    def _tensor(self, name: str) -> Tensor:
        type = self._emit.type(name)
        return Tensor(name, type.shape, type.dtype, self._emit)

    def _result(self, name: str) -> Tensor:
        self._last = self._tensor(name)
        return self._last

    def _names(self, *values: Value) -> list[str]:
        """Numbers, and arrays of floats, take the dtype of the first tensor beside them. With none, see `constant`."""
        like = next((value.dtype for value in values if isinstance(value, Tensor)), None)
        names = []
        for value in values:
            if is_open(value) and not isinstance(value, tuple):
                value = self._tensor(self._emit.cast(self._emit.sizes([cast(int, value)], ()), like or DType.INT64))
            if not isinstance(value, Tensor):
                array = _array(value)
                if like and not like.is_float and holds_floats(array):
                    raise PipelineError(f"a floating-point constant meets a tensor of {like}. Cast the tensor first.")
                value = self.constant(value, dtype=like)
            if value._owner is not self._emit:
                raise PipelineError(f"the tensor {quoted(value.name)} belongs to another NetBuilder.")
            names.append(value.name)
        return names

    def _operand(self, value: Value) -> Tensor:
        return self._tensor(self._names(value)[0])

    def _operands(self, *values: Value) -> list[Tensor]:
        return [self._tensor(name) for name in self._names(*values)]

    def _apply(self, op: str, *values: Value, **attrs: Any) -> Tensor:
        return self._result(self._emit(op, *self._names(*values), **attrs))

    def input(self, name: str, shape: Sequence[int | str | None], dtype: npt.DTypeLike = "float32") -> Tensor:
        """A dimension that is a name or None stays open. Those of one name have one size."""
        owner, emit = f"input {quoted(tensor_name(name))}", self._emit
        dims = list(shape) if np.iterable(shape) and not isinstance(shape, str) else []
        if not any(dim is None or isinstance(dim, str) or is_open(dim) for dim in dims):
            return self._tensor(emit.input(name, TensorType(shape_of(shape, owner), DType.of(dtype))))  # type: ignore[arg-type]
        signature = Signature([None if is_open(dim) else dim for dim in dims], DType.of(dtype))
        first, sizes = sum(emit.type(each).rank for each in emit.inputs), list[int]()
        for axis, dim in enumerate(signature.shape or ()):
            is_blank = dim is None or isinstance(dim, str)
            sizes += [symbol(first + axis, guess(signature, axis))] if is_blank else shape_of([cast(int, dim)], owner)
        assumptions = emit.assumptions = emit.assumptions or Assumptions()
        emit.input(name, TensorType(tuple(sizes), signature.dtype))
        assumptions.stretchable |= stretchable(signature, tuple(sizes))
        for number, (dim, size) in enumerate(zip(dims, sizes, strict=True), first):
            if is_name(dim):
                self._dimensions[number], dim = dim, self._named.setdefault(dim, size)
            if is_open(dim):
                assumptions.require(same(size, cast(int, dim)), f"{owner} has a dimension that must match another")
        return self._tensor(name)

    def constant(self, value: npt.ArrayLike, name: str | None = None, dtype: npt.DTypeLike | None = None) -> Tensor:
        """A copy of `value`. An array keeps its dtype, and Python's floats become float32."""
        array = _array(value)
        if dtype is None:
            dtype = np.float32 if array.dtype.kind == "f" and not hasattr(value, "dtype") else array.dtype
        dtype = DType.of(dtype)
        if not dtype.can_hold(array):
            raise PipelineError(f"a constant has values that do not fit {dtype}. Use a wider dtype.")
        name = None if name is None else tensor_name(name)
        return self._tensor(self._emit.constant(np.array(converted(array, dtype)), name))


def _array(value: object) -> Array:
    try:
        array = np.asarray(value)
    except ValueError:
        array = np.empty(0, object)
    if array.dtype.kind in "cmMOSU":
        raise PipelineError(f"expected a tensor, an array or a number, and got {type(value).__name__}.")
    return array


def axis_of(axis: int, x: Tensor) -> int:
    return normal_axis(whole_numbers([axis], "axes")[0], len(x.shape))
