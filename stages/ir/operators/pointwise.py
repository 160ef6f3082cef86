"""Operators that compute each element from the elements at the same position, with broadcasting.

Arithmetic, rounding and conversion are here; logic, transcendentals and activations have modules of their own.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from stages.ir.dtypes import Array, DType, converted
from stages.ir.graph import TensorType
from stages.ir.operators.operator import (
    Domain,
    Operator,
    broadcast_shape,
    common_dtype,
    float_dtype,
    numeric_dtype,
    require,
)
from stages.ir.scalar import maths
from stages.ir.scalar.expr import Expr, Primitive, call, maximum, minimum, select

_DIVISOR = {1: Domain.POSITIVE}


def pointwise(
    name: str,
    evaluate: Callable[..., Array],
    scalar: Callable[..., Expr],
    result: Callable[..., DType] = numeric_dtype,
    domains: Mapping[int, Domain] | None = None,
    *,
    abrupt: bool = False,
) -> Operator:
    """An operator with a restricted domain is abrupt at its edge."""

    def infer(*types: TensorType, **attrs: Any) -> TensorType:
        return TensorType(broadcast_shape(*(each.shape for each in types)), result(*types, **attrs))

    return Operator(name, infer, evaluate, scalar=scalar, domains=domains or {}, abrupt=abrupt or bool(domains))


def _divide(a: Array, b: Array) -> Array:
    if a.dtype.kind == "f":
        return a / b
    return np.asarray((a - np.fmod(a, b)) // b)


def _modulo(a: Expr, b: Expr) -> Expr:
    """The remainder with the sign of the divisor."""
    rest = a % b
    moved = select((rest < 0) ^ (b < 0), rest + b, rest)
    return select(rest.equals(0), maths.with_sign(abs(rest), b) if a.dtype.is_float else rest, moved)


def _power(base: Array, exponent: Array) -> Array:
    if base.dtype.kind == "f":
        # Spread out, or NumPy takes a single exponent of 0.5 for a square root, which differs at -0 and -inf.
        return np.power(base.astype(np.float64), exponent + np.zeros(np.shape(base)))
    reciprocal = np.where(np.abs(base) == 1, np.power(base, exponent % 2), 0)
    return np.where(exponent < 0, reciprocal, np.power(base, np.maximum(exponent, 0)))


def _rounding(name: str, evaluate: Callable[[Array], Array], primitive: Primitive) -> Operator:
    return pointwise(
        name,
        lambda x: evaluate(x) if x.dtype.kind == "f" else x,
        lambda x: call(primitive, x) if x.dtype.is_float else x,
        abrupt=True,
    )


# `source` is the operand's dtype, which its widened elements no longer tell.
def _bitcast_dtype(x: TensorType, source: str, dtype: str) -> DType:
    require(x.dtype == source and x.dtype.itemsize == DType(dtype).itemsize, f"its elements are not as wide as {dtype}")
    return DType(dtype)


def _bitcast_array(x: Array, source: str, dtype: str) -> Array:
    return x != 0 if dtype == DType.BOOL else converted(x, DType(source)).view(DType(dtype).numpy)


def _bitcast(x: Expr, source: str, dtype: str) -> Expr:
    return x.cast(DType(dtype)) if DType.BOOL in (source, dtype) else x.cast(DType(source)).bitcast(DType(dtype))


OPERATORS = (
    pointwise("identity", lambda x: x, lambda x: x, common_dtype),
    pointwise(
        "cast",
        lambda x, dtype: converted(x, DType(dtype)),
        lambda x, dtype: x.cast(DType(dtype)),
        lambda x, dtype: DType(dtype),
        abrupt=True,
    ),
    pointwise("bitcast", _bitcast_array, _bitcast, _bitcast_dtype, abrupt=True),
    pointwise("neg", np.negative, operator.neg),
    pointwise("abs", np.abs, abs),
    pointwise("sign", np.sign, lambda x: select(x > 0, 1, select(x < 0, -1, select(x.equals(0), 0, x))), abrupt=True),
    pointwise("reciprocal", lambda x: 1 / x, lambda x: 1 / x, float_dtype, {0: Domain.POSITIVE}),
    _rounding("floor", np.floor, Primitive.FLOOR),
    _rounding("ceil", np.ceil, Primitive.CEIL),
    _rounding("round", np.rint, Primitive.ROUND),
    _rounding("trunc", np.trunc, Primitive.TRUNC),
    pointwise("add", np.add, operator.add),
    pointwise("sub", np.subtract, operator.sub),
    pointwise("mul", np.multiply, operator.mul),
    pointwise("div", _divide, operator.truediv, domains=_DIVISOR),
    pointwise("rem", np.fmod, operator.mod, domains=_DIVISOR),
    pointwise("mod", np.mod, _modulo, domains=_DIVISOR),
    pointwise("pow", _power, maths.power, domains={0: Domain.POSITIVE}),
    pointwise("maximum", np.maximum, maximum),
    pointwise("minimum", np.minimum, minimum),
)
