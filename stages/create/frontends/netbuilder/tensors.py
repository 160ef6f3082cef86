"""Inputs, constants and outputs: what all of NetBuilder's families of methods stand on."""

from __future__ import annotations

import numbers
import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from stages.create.builder import GraphBuilder
from stages.errors import PipelineError, quoted
from stages.ir.dtypes import Array, DType, converted, holds_floats
from stages.ir.graph import Graph, Shape, TensorType, shape_of, tensor_name
from stages.ir.operators.operator import normal_axis


@dataclass(frozen=True)
class Tensor:
    """A value in a model that is being built."""

    name: str
    shape: Shape
    dtype: DType
    _owner: GraphBuilder = field(repr=False)


Value: TypeAlias = Tensor | Array | float  # arrays and numbers become constants
Sizes: TypeAlias = int | Sequence[int]  # one for every spatial axis, or one each


def whole_numbers(values: Sequence[int], what: str) -> Shape:
    try:
        return tuple(map(operator.index, values))
    except TypeError:
        raise PipelineError(f"{what} must be whole numbers, not {values!r}.") from None


def real_number(value: float, what: str) -> float:
    if not isinstance(value, numbers.Real):
        raise PipelineError(f"{what} must be a number, not {value!r}.")
    return float(value)


def per_axis(sizes: Sizes, count: int, what: str) -> Shape:
    return whole_numbers(sizes if isinstance(sizes, Sequence) else _listed(sizes, count), what)


def _listed(sizes: npt.ArrayLike, count: int) -> list[Any]:
    return list(np.ravel(sizes).tolist()) * (1 if np.ndim(sizes) else count)


class Tensors:
    def __init__(self, name: str = "model") -> None:
        self._emit = GraphBuilder(name)
        self._last: Tensor | None = None

    def build(self, outputs: Mapping[str, Tensor] | Sequence[Tensor] | Tensor | None = None) -> Graph:
        """The graph of these outputs, by default the last result. The builder can go on being used."""
        outputs = self._last if outputs is None else outputs
        if not outputs:
            raise PipelineError(f"the model {quoted(self._emit.name)} has no result. Add an operator first.")
        if isinstance(outputs, Mapping):
            return self._emit.finish(zip(map(tensor_name, outputs), self._names(*outputs.values()), strict=True))
        names = self._names(*([outputs] if isinstance(outputs, Tensor) else outputs))
        return self._emit.finish((name, name) for name in dict.fromkeys(names))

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

    def input(self, name: str, shape: Sequence[int], dtype: npt.DTypeLike = "float32") -> Tensor:
        sizes = shape_of(shape, f"input {quoted(tensor_name(name))}")
        return self._tensor(self._emit.input(name, TensorType(sizes, DType.of(dtype))))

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
