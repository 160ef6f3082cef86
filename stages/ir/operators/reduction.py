"""Reductions. Each works over the attribute `axes`, which stay in the shape with size 1."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from stages.ir.dtypes import Array, DType
from stages.ir.graph import Shape, TensorType
from stages.ir.operators.operator import Domain, Emit, Fold, Operator, common_dtype, float_dtype, require
from stages.ir.scalar.expr import IndexValue, maximum, minimum, select

SUM = Fold(lambda dtype: 0, operator.add)
PRODUCT = Fold(lambda dtype: 1, operator.mul)

_NEVER = int(DType.INT64.limits[1])


def number_dtype(x: TensorType) -> DType:
    require(x.dtype is not DType.BOOL, "it needs numbers, not bool; cast it first")
    return x.dtype


def _bool_dtype(x: TensorType) -> DType:
    require(x.dtype is DType.BOOL, "it needs bool; compare or cast it first")
    return x.dtype


def _place_dtype(x: TensorType) -> DType:
    _bool_dtype(x)
    return DType.INT64


def _reduced(x: TensorType, axes: Shape, dtype: DType) -> TensorType:
    return TensorType(tuple(1 if axis in axes else extent for axis, extent in enumerate(x.shape)), dtype)


def _reduction(name: str, evaluate: Callable[..., Any], result: Callable[..., DType], **form: Any) -> Operator:
    return Operator(
        name,
        lambda x, axes: _reduced(x, axes, result(x)),
        lambda x, axes: np.asarray(evaluate(x, axes)),
        permuted=lambda order, axes: {"axes": tuple(sorted(map(order.index, axes)))},
        **form,
    )


def _sum(x: Array, axes: Shape) -> Array:
    return np.asarray(x.sum(axes, dtype=x.dtype, keepdims=True))


def _mean(x: Array, axes: Shape) -> Array:
    return _sum(x, axes) / math.prod(x.shape[axis] for axis in axes)


def _max(x: Array, axes: Shape) -> Array:
    return np.asarray(x.max(axes, keepdims=True, initial=DType.of(x.dtype).limits[0]))


def _min(x: Array, axes: Shape) -> Array:
    return np.asarray(x.min(axes, keepdims=True, initial=DType.of(x.dtype).limits[1]))


def _place_of_true(name: str, absent: int, meaning: Callable[..., Array], combine: Callable[..., Any]) -> Operator:
    """Where along the one axis in `axes` a mask is true, or `absent`."""

    def evaluate(mask: Array, axes: Shape) -> Array:
        places: Array = np.indices(mask.shape, np.int64, sparse=True)[axes[0]]
        return meaning(np.where(mask, places, absent), axes, keepdims=True, initial=absent)

    fold = Fold(lambda dtype: absent, combine, term=lambda found, place: select(found, IndexValue(place), absent))
    return _reduction(name, evaluate, _place_dtype, fold=fold)


def _place_of_extreme(name: str, meaning: Callable[..., Array], extreme: str) -> Operator:
    """Along the one axis in `axes`. NaN beats every number, and of equals the first wins unless `last`."""

    def infer(x: TensorType, axes: Shape, last: bool) -> TensorType:
        require(x.shape[axes[0]] > 0, "an empty axis has no greatest or least element")
        return _reduced(x, axes, DType.INT64)

    def evaluate(x: Array, axes: Shape, last: bool) -> Array:
        place = meaning(np.flip(x, axes) if last else x, axes[0], keepdims=True).astype(np.int64)
        return np.asarray(x.shape[axes[0]] - 1 - place if last else place)

    def expand(emit: Emit, x: str, axes: Shape, last: bool) -> str:
        found = emit("equal", x, emit(extreme, x, axes=axes))
        if emit.type(x).dtype.is_float:
            found = emit("bitwise_or", found, emit("is_nan", x))
        return emit("last_true" if last else "first_true", found, axes=axes)

    return Operator(name, infer, evaluate, expand=expand)


def _log_sum_exp(x: Array, axes: Shape) -> Array:
    return np.asarray(np.logaddexp.reduce(x, axes, keepdims=True))


def _expand_log_sum_exp(emit: Emit, x: str, axes: Shape) -> str:
    dtype = emit.type(x).dtype
    x = emit.cast(x, dtype.compute)
    # Kept finite, because infinity less itself is NaN.
    finite = dtype.compute.largest
    shift = emit("minimum", emit("reduce_max", x, axes=axes), emit.scalar(finite, x))
    shift = emit("maximum", shift, emit.scalar(-finite, x))
    total = emit("reduce_sum", emit("exp", emit("sub", x, shift)), axes=axes)
    return emit.cast(emit("add", emit("log", total), shift), dtype)


OPERATORS = (
    _reduction("reduce_sum", _sum, number_dtype, fold=SUM),
    _reduction("reduce_mean", _mean, float_dtype, fold=Fold(lambda dtype: 0, operator.add, operator.truediv)),
    _reduction(
        "reduce_prod",
        lambda x, axes: x.prod(axes, dtype=x.dtype, keepdims=True),
        number_dtype,
        fold=PRODUCT,
        domains={0: Domain.FACTOR},
    ),
    _reduction("reduce_max", _max, common_dtype, fold=Fold(lambda dtype: dtype.limits[0], maximum)),
    _reduction("reduce_min", _min, common_dtype, fold=Fold(lambda dtype: dtype.limits[1], minimum)),
    _reduction("reduce_all", _min, _bool_dtype, fold=Fold(lambda dtype: True, operator.and_)),
    _reduction("reduce_any", _max, _bool_dtype, fold=Fold(lambda dtype: False, operator.or_)),
    _reduction("reduce_log_sum_exp", _log_sum_exp, float_dtype, expand=_expand_log_sum_exp),
    _place_of_true("first_true", _NEVER, np.min, minimum),
    _place_of_true("last_true", -1, np.max, maximum),
    _place_of_extreme("argmax", np.argmax, "reduce_max"),
    _place_of_extreme("argmin", np.argmin, "reduce_min"),
)
