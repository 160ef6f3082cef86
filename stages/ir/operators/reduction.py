"""Reductions, and the operators that are built from them."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from stages.ir.dtypes import Array, DType
from stages.ir.expr import maximum, minimum
from stages.ir.graph import Shape, TensorType
from stages.ir.operators.operator import Domain, Emit, Fold, Operator, common_dtype, float_dtype, require


def _reduction(
    name: str, evaluate: Callable[..., Array], fold: Fold, result: Callable[..., DType] = common_dtype
) -> Operator:
    def infer(x: TensorType, axes: Shape) -> TensorType:
        return TensorType(tuple(1 if axis in axes else extent for axis, extent in enumerate(x.shape)), result(x))

    def permuted(order: Shape, axes: Shape) -> dict[str, Any]:
        return {"axes": tuple(sorted(map(order.index, axes)))}

    return Operator(name, infer, evaluate, fold=fold, permuted=permuted)


def _summable_dtype(x: TensorType) -> DType:
    require(x.dtype is not DType.BOOL, "bool cannot be summed; cast it first")
    return x.dtype


def _sum(x: Array, axes: Shape) -> Array:
    return np.asarray(x.sum(axes, dtype=x.dtype, keepdims=True))


def _max(x: Array, axes: Shape) -> Array:
    return np.asarray(x.max(axes, keepdims=True, initial=DType.of(x.dtype).limits[0]))


def _min(x: Array, axes: Shape) -> Array:
    return np.asarray(x.min(axes, keepdims=True, initial=DType.of(x.dtype).limits[1]))


def _softmax(x: Array, axes: Shape) -> Array:
    weights = np.exp(x - _max(x, axes))
    return np.asarray(weights / _sum(weights, axes))


def _expand_softmax(emit: Emit, x: str, axes: Shape) -> str:
    weights = emit("exp", emit("sub", x, emit("reduce_max", x, axes=axes)))
    return emit("mul", weights, emit("div", emit.scalar(1, x), emit("reduce_sum", weights, axes=axes)))


def _batch_norm_type(x: TensorType, *statistics: TensorType, epsilon: float) -> TensorType:
    require(x.rank >= 2, "its input needs a batch and a channel axis")
    require(all(each.shape == x.shape[1:2] for each in statistics), "it needs one value of each kind for each channel")
    return TensorType(x.shape, float_dtype(x, *statistics))


def _batch_norm(x: Array, *statistics: Array, epsilon: float) -> Array:
    scale, bias, mean, variance = (each.reshape(each.shape + (1,) * (x.ndim - 2)) for each in statistics)
    return np.asarray((x - mean) / np.sqrt(variance + epsilon) * scale + bias)


def _expand_batch_norm(emit: Emit, x: str, scale: str, bias: str, mean: str, variance: str, epsilon: float) -> str:
    factor = emit("div", scale, emit("sqrt", emit("add", variance, emit.scalar(epsilon, x))))
    shift = emit("sub", bias, emit("mul", mean, factor))
    shape = emit.type(scale).shape + (1,) * (emit.type(x).rank - 2)
    return emit("add", emit("mul", x, emit("reshape", factor, shape=shape)), emit("reshape", shift, shape=shape))


OPERATORS = (
    _reduction("reduce_sum", _sum, Fold(lambda dtype: 0, operator.add), _summable_dtype),
    _reduction(
        "reduce_mean",
        lambda x, axes: _sum(x, axes) / math.prod(x.shape[axis] for axis in axes),
        Fold(lambda dtype: 0, operator.add, operator.truediv),
        float_dtype,
    ),
    _reduction("reduce_max", _max, Fold(lambda dtype: dtype.limits[0], maximum)),
    _reduction("reduce_min", _min, Fold(lambda dtype: dtype.limits[1], minimum)),
    Operator("softmax", lambda x, axes: TensorType(x.shape, float_dtype(x)), _softmax, expand=_expand_softmax),
    Operator("batch_norm", _batch_norm_type, _batch_norm, expand=_expand_batch_norm, domains={4: Domain.POSITIVE}),
)
