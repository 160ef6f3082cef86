"""Operators that compute each element from the elements at the same position, with broadcasting."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from stages.ir import maths
from stages.ir.dtypes import Array, DType
from stages.ir.expr import Expr, maximum, minimum
from stages.ir.graph import TensorType
from stages.ir.operators.operator import Domain, Operator, broadcast_shape, common_dtype, float_dtype, require


def _numeric_dtype(*types: TensorType) -> DType:
    require(common_dtype(*types) is not DType.BOOL, "its operands must be numbers, not bool; cast them first")
    return types[0].dtype


def _pointwise(
    name: str,
    evaluate: Callable[..., Array],
    scalar: Callable[..., Expr],
    result: Callable[..., DType] = _numeric_dtype,
    positive: int | None = None,
) -> Operator:
    def infer(*types: TensorType, **attrs: Any) -> TensorType:
        return TensorType(broadcast_shape(*(each.shape for each in types)), result(*types, **attrs))

    domains = {} if positive is None else {positive: Domain.POSITIVE}
    return Operator(name, infer, evaluate, scalar=scalar, domains=domains)


def _divide(a: Array, b: Array) -> Array:
    if a.dtype.kind == "f":
        return a / b
    return np.asarray((a - np.fmod(a, b)) // b)


def _cast(x: Array, dtype: str) -> Array:
    to = DType(dtype)
    if x.dtype.kind != "f" or not to.is_integer:
        return x.astype(to.numpy)
    lo, hi = (to.numpy.type(limit) for limit in to.limits)
    return np.where(x >= float(hi), hi, np.where(x <= float(lo), lo, np.nan_to_num(x).astype(to.numpy)))


OPERATORS = (
    _pointwise("identity", lambda x: x, lambda x: x, common_dtype),
    _pointwise("cast", _cast, lambda x, dtype: x.cast(DType(dtype)), lambda x, dtype: DType(dtype)),
    _pointwise("neg", np.negative, operator.neg),
    _pointwise("abs", np.abs, abs),
    _pointwise("relu", lambda x: np.maximum(x, 0), lambda x: maximum(x, 0)),
    _pointwise("sqrt", np.sqrt, maths.sqrt, float_dtype, positive=0),
    _pointwise("exp", np.exp, maths.exp, float_dtype),
    _pointwise("log", np.log, maths.log, float_dtype, positive=0),
    _pointwise("tanh", np.tanh, maths.tanh, float_dtype),
    _pointwise("sigmoid", lambda x: 1 / (1 + np.exp(-x)), maths.sigmoid, float_dtype),
    _pointwise("add", np.add, operator.add),
    _pointwise("sub", np.subtract, operator.sub),
    _pointwise("mul", np.multiply, operator.mul),
    _pointwise("div", _divide, operator.truediv, positive=1),
    _pointwise("pow", np.power, maths.power, float_dtype, positive=0),
    _pointwise("maximum", np.maximum, maximum),
    _pointwise("minimum", np.minimum, minimum),
)
