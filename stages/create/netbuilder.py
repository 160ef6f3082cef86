"""Building a model in code."""

from __future__ import annotations

import builtins
import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from stages.create import compound
from stages.create.builder import GraphBuilder
from stages.ir.dtypes import Array, DType
from stages.ir.graph import Graph, Shape, TensorType, quoted
from stages.ir.operators.operator import normal_axis
from store.errors import PipelineError


@dataclass(frozen=True)
class Tensor:
    """A value in a model that is being built."""

    name: str
    shape: Shape
    dtype: DType
    _owner: GraphBuilder = field(repr=False)


Value: TypeAlias = Tensor | Array | float  # arrays and numbers become constants
Sizes: TypeAlias = int | Sequence[int]  # one for every spatial axis, or one each


def _whole(values: Sequence[int], what: str) -> Shape:
    try:
        return tuple(map(operator.index, values))
    except TypeError:
        raise PipelineError(f"{what} must be whole numbers, not {values!r}.") from None


def _each(sizes: Sizes, count: int, what: str) -> Shape:
    return _whole(sizes if isinstance(sizes, Sequence) else [sizes] * count, what)


class NetBuilder:
    """Makes a graph by method calls. Images are `(batch, channel, *spatial)`, and arithmetic broadcasts as in NumPy."""

    def __init__(self, name: str = "model") -> None:
        self._emit = GraphBuilder(name)
        self._last: Tensor | None = None

    def build(self, outputs: Mapping[str, Tensor] | Sequence[Tensor] | Tensor | None = None) -> Graph:
        """The graph of these outputs, by default the last result. The builder can go on being used."""
        outputs = self._last if outputs is None else outputs
        if not outputs:
            raise PipelineError(f"the model {quoted(self._emit.name)} has no result. Add an operator first.")
        if isinstance(outputs, Mapping):
            return self._emit.finish(zip(outputs, self._names(*outputs.values()), strict=True))
        names = self._names(*([outputs] if isinstance(outputs, Tensor) else outputs))
        return self._emit.finish((name, name) for name in dict.fromkeys(names))

    def _tensor(self, name: str) -> Tensor:
        type = self._emit.type(name)
        return Tensor(name, type.shape, type.dtype, self._emit)

    def _result(self, name: str) -> Tensor:
        self._last = self._tensor(name)
        return self._last

    def _names(self, *values: Value) -> list[str]:
        """Numbers, and arrays of floats, take the dtype of the first tensor beside them."""
        like = next((value.dtype for value in values if isinstance(value, Tensor)), None)
        names = []
        for value in values:
            if not isinstance(value, Tensor):
                array = _array(value)
                if like and not like.is_float and array.dtype.kind == "f":
                    raise PipelineError(f"a floating-point constant meets a tensor of {like}. Cast the tensor first.")
                value = self.constant(array, dtype=like)
            if value._owner is not self._emit:
                raise PipelineError(f"the tensor {quoted(value.name)} belongs to another NetBuilder.")
            names.append(value.name)
        return names

    def _apply(self, op: str, *values: Value, **attrs: Any) -> Tensor:
        return self._result(self._emit(op, *self._names(*values), **attrs))

    def input(self, name: str, shape: Sequence[int], dtype: npt.DTypeLike = "float32") -> Tensor:
        sizes = _whole(shape, f"the sizes of {quoted(name)}")
        if min(sizes, default=0) < 0:
            raise PipelineError(f"the input {quoted(name)} has the shape {sizes}. Sizes cannot be negative.")
        return self._tensor(self._emit.input(name, TensorType(sizes, DType.of(dtype))))

    def constant(self, value: npt.ArrayLike, name: str | None = None, dtype: npt.DTypeLike | None = None) -> Tensor:
        """A copy of `value`. An array keeps its dtype, and Python's floats become float32."""
        array = _array(value)
        if dtype is None:
            dtype = np.float32 if array.dtype.kind == "f" and not hasattr(value, "dtype") else array.dtype
        return self._tensor(self._emit.constant(array.astype(DType.of(dtype).numpy), name))

    def identity(self, x: Value) -> Tensor:
        return self._apply("identity", x)

    def cast(self, x: Value, dtype: npt.DTypeLike) -> Tensor:
        """Floats become integers by truncation, saturating at the limits. NaN becomes 0."""
        return self._apply("cast", x, dtype=DType.of(dtype).value)

    def neg(self, x: Value) -> Tensor:
        return self._apply("neg", x)

    def abs(self, x: Value) -> Tensor:
        return self._apply("abs", x)

    def sqrt(self, x: Value) -> Tensor:
        return self._apply("sqrt", x)

    def exp(self, x: Value) -> Tensor:
        return self._apply("exp", x)

    def log(self, x: Value) -> Tensor:
        return self._apply("log", x)

    def tanh(self, x: Value) -> Tensor:
        return self._apply("tanh", x)

    def sigmoid(self, x: Value) -> Tensor:
        return self._apply("sigmoid", x)

    def relu(self, x: Value) -> Tensor:
        return self._apply("relu", x)

    def relu6(self, x: Value) -> Tensor:
        return self.clip(x, 0, 6)

    def clip(self, x: Value, low: Value | None = None, high: Value | None = None) -> Tensor:
        (name,) = self._names(x)
        x = self._tensor(name)
        bounds = (None if bound is None else self._names(x, bound)[1] for bound in (low, high))
        return self._result(compound.clip(self._emit, name, *bounds))

    def add(self, a: Value, b: Value) -> Tensor:
        return self._apply("add", a, b)

    def sub(self, a: Value, b: Value) -> Tensor:
        return self._apply("sub", a, b)

    def mul(self, a: Value, b: Value) -> Tensor:
        return self._apply("mul", a, b)

    def div(self, a: Value, b: Value) -> Tensor:
        """Integer division truncates towards zero, and gives 0 for a divisor of 0."""
        return self._apply("div", a, b)

    def pow(self, a: Value, b: Value) -> Tensor:
        return self._apply("pow", a, b)

    def maximum(self, a: Value, b: Value) -> Tensor:
        return self._apply("maximum", a, b)

    def minimum(self, a: Value, b: Value) -> Tensor:
        return self._apply("minimum", a, b)

    def _reduce(self, op: str, x: Value, axes: int | Sequence[int] | None, keepdims: bool) -> Tensor:
        chosen = None if axes is None else _each(axes, 1, "axes")
        return self._result(compound.reduce(self._emit, op, self._names(x)[0], chosen, keepdims))

    def reduce_sum(self, x: Value, axes: int | Sequence[int] | None = None, keepdims: bool = False) -> Tensor:
        return self._reduce("reduce_sum", x, axes, keepdims)

    def reduce_mean(self, x: Value, axes: int | Sequence[int] | None = None, keepdims: bool = False) -> Tensor:
        return self._reduce("reduce_mean", x, axes, keepdims)

    def reduce_max(self, x: Value, axes: int | Sequence[int] | None = None, keepdims: bool = False) -> Tensor:
        return self._reduce("reduce_max", x, axes, keepdims)

    def reduce_min(self, x: Value, axes: int | Sequence[int] | None = None, keepdims: bool = False) -> Tensor:
        return self._reduce("reduce_min", x, axes, keepdims)

    def softmax(self, x: Tensor, axis: int = -1) -> Tensor:
        return self._apply("softmax", x, axes=(_axis(axis, x),))

    def batch_norm(
        self, x: Value, scale: Value, bias: Value, mean: Value, variance: Value, epsilon: float = 1e-5
    ) -> Tensor:
        return self._apply("batch_norm", x, scale, bias, mean, variance, epsilon=float(epsilon))

    def matmul(self, a: Value, b: Value) -> Tensor:
        return self._result(compound.matmul(self._emit, *self._names(a, b)))

    def conv(
        self,
        x: Tensor,
        weights: Value,
        bias: Value | None = None,
        *,
        strides: Sizes = 1,
        pads: Sizes = 0,
        dilations: Sizes = 1,
        groups: int = 1,
    ) -> Tensor:
        """Weights are `(outputs, inputs of a group, *kernel)`. Uneven `pads` list all starts, then all ends."""
        image, filters, *rest = self._names(x, weights, *([] if bias is None else [bias]))
        attrs = _geometry(x, strides, pads, dilations) | {"groups": _whole([groups], "groups")[0]}
        return self._result(compound.conv(self._emit, image, filters, rest[0] if rest else None, **attrs))

    def max_pool(
        self,
        x: Tensor,
        kernel: Sizes,
        *,
        strides: Sizes | None = None,
        pads: Sizes = 0,
        dilations: Sizes = 1,
        ceil_mode: bool = False,
    ) -> Tensor:
        """The strides default to the kernel's size."""
        return self._apply("max_pool", x, **_pooling(x, kernel, strides, pads, dilations, ceil_mode))

    def average_pool(
        self,
        x: Tensor,
        kernel: Sizes,
        *,
        strides: Sizes | None = None,
        pads: Sizes = 0,
        dilations: Sizes = 1,
        ceil_mode: bool = False,
        count_pads: bool = False,
    ) -> Tensor:
        attrs = _pooling(x, kernel, strides, pads, dilations, ceil_mode)
        return self._apply("average_pool", x, count_pads=bool(count_pads), **attrs)

    def global_average_pool(self, x: Tensor) -> Tensor:
        return self.reduce_mean(x, range(2, len(x.shape)), keepdims=True)

    def reshape(self, x: Value, shape: Sequence[int]) -> Tensor:
        return self._result(compound.reshape(self._emit, self._names(x)[0], _whole(shape, "sizes")))

    def flatten(self, x: Value, axis: int = 1) -> Tensor:
        return self._result(compound.flatten(self._emit, self._names(x)[0], axis))

    def transpose(self, x: Tensor, order: Sequence[int] | None = None) -> Tensor:
        """By default the axes are reversed."""
        order = range(len(x.shape))[::-1] if order is None else order
        return self._apply("transpose", x, order=tuple(_axis(axis, x) for axis in order))

    def concat(self, parts: Sequence[Value], axis: int = 0) -> Tensor:
        if not parts:
            raise PipelineError("concat needs at least one tensor.")
        tensors = [self._tensor(name) for name in self._names(*parts)]
        return self._apply("concat", *tensors, axis=_axis(axis, tensors[0]))

    def pad(self, x: Tensor, amounts: Sequence[tuple[int, int]], value: float = 0) -> Tensor:
        """`amounts` has a pair for each axis: before and after."""
        before, after = (_whole([pair[side] for pair in amounts], "pad amounts") for side in (0, 1))
        return self._apply("pad", x, value, before=before, after=after)

    def slice(self, x: Tensor, slices: Sequence[builtins.slice]) -> Tensor:
        """`x[slices]`, as in NumPy. `numpy.s_[1:, ::2]` writes the argument."""
        if len(slices) > len(x.shape) or any(not isinstance(each, slice) or each.step == 0 for each in slices):
            raise PipelineError(f"a tensor of shape {x.shape} takes up to {len(x.shape)} slices, none with step 0.")
        everything = [slice(None)] * (len(x.shape) - len(slices))
        return self._result(compound.sliced(self._emit, self._names(x)[0], [*slices, *everything]))

    def gather(self, x: Value, indices: Value, axis: int = 0) -> Tensor:
        """NumPy's `take`."""
        table, chosen = (self._tensor(self._names(each)[0]) for each in (x, indices))
        return self._apply("gather", table, chosen, axis=_axis(axis, table))


def _array(value: object) -> Array:
    try:
        array = np.asarray(value)
    except ValueError:
        array = np.empty(0, object)
    if array.dtype.kind in "OSU":
        raise PipelineError(f"expected a tensor, an array or a number, and got {type(value).__name__}.")
    return array


def _axis(axis: int, x: Tensor) -> int:
    return normal_axis(_whole([axis], "axes")[0], len(x.shape))


def _geometry(x: Tensor, strides: Sizes, pads: Sizes, dilations: Sizes) -> dict[str, Any]:
    rank = len(x.shape) - 2
    amounts = _each(pads, rank, "pads")
    return {
        "strides": _each(strides, rank, "strides"),
        "dilations": _each(dilations, rank, "dilations"),
        "pads": amounts * 2 if len(amounts) == rank else amounts,
    }


def _pooling(
    x: Tensor, kernel: Sizes, strides: Sizes | None, pads: Sizes, dilations: Sizes, ceil_mode: bool
) -> dict[str, Any]:
    attrs = {"kernel": _each(kernel, len(x.shape) - 2, "kernel"), "ceil_mode": bool(ceil_mode), "channels_last": False}
    return attrs | _geometry(x, kernel if strides is None else strides, pads, dilations)
