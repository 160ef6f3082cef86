"""Operators that compute each element from the elements at the same position, with broadcasting."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from stages.ir import maths
from stages.ir.dtypes import Array, DType, converted
from stages.ir.expr import Expr, Primitive, call, maximum, minimum, select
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


def _pointwise(
    name: str,
    evaluate: Callable[..., Array],
    scalar: Callable[..., Expr],
    result: Callable[..., DType] = numeric_dtype,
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


def _modulo(a: Expr, b: Expr) -> Expr:
    """The remainder with the sign of the divisor."""
    rest = a % b
    moved = select((rest < 0) ^ (b < 0), rest + b, rest)
    return select(rest.equals(0), maths.with_sign(abs(rest), b) if a.dtype.is_float else rest, moved)


def _sign(x: Expr) -> Expr:
    return select(x > 0, 1, select(x < 0, -1, abs(x)))


def _rounding(name: str, evaluate: Callable[[Array], Array], primitive: Primitive) -> Operator:
    return _pointwise(
        name,
        lambda x: evaluate(x) if x.dtype.kind == "f" else x,
        lambda x: call(primitive, x) if x.dtype.is_float else x,
    )


def _bool_dtype(*types: TensorType) -> DType:
    common_dtype(*types)
    return DType.BOOL


def _bits_dtype(*types: TensorType) -> DType:
    require(not common_dtype(*types).is_float, "its operands must be integers or bool; cast them first")
    return types[0].dtype


def _selected_dtype(condition: TensorType, *branches: TensorType) -> DType:
    require(condition.dtype is DType.BOOL, "its condition must be bool; compare or cast it first")
    return common_dtype(*branches)


def _is_inf(x: Expr) -> Expr:
    return abs(x).equals(math.inf) if x.dtype.is_float else x.differs(x)


OPERATORS = (
    _pointwise("identity", lambda x: x, lambda x: x, common_dtype),
    _pointwise(
        "cast",
        lambda x, dtype: converted(x, DType(dtype)),
        lambda x, dtype: x.cast(DType(dtype)),
        lambda x, dtype: DType(dtype),
    ),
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
    _pointwise("rem", np.fmod, operator.mod, positive=1),
    _pointwise("mod", np.mod, _modulo, positive=1),
    _pointwise("reciprocal", lambda x: 1 / x, lambda x: 1 / x, float_dtype, positive=0),
    _pointwise("sign", np.sign, _sign),
    _rounding("floor", np.floor, Primitive.FLOOR),
    _rounding("ceil", np.ceil, Primitive.CEIL),
    _rounding("round", np.rint, Primitive.ROUND),
    _rounding("trunc", np.trunc, Primitive.TRUNC),
    _pointwise("is_nan", np.isnan, lambda x: x.differs(x), _bool_dtype),
    _pointwise("is_inf", np.isinf, _is_inf, _bool_dtype),
    _pointwise("equal", np.equal, Expr.equals, _bool_dtype),
    _pointwise("not_equal", np.not_equal, Expr.differs, _bool_dtype),
    _pointwise("less", np.less, operator.lt, _bool_dtype),
    _pointwise("less_equal", np.less_equal, operator.le, _bool_dtype),
    _pointwise("greater", np.greater, operator.gt, _bool_dtype),
    _pointwise("greater_equal", np.greater_equal, operator.ge, _bool_dtype),
    _pointwise("select", np.where, select, _selected_dtype),
    _pointwise("bitwise_and", np.bitwise_and, operator.and_, _bits_dtype),
    _pointwise("bitwise_or", np.bitwise_or, operator.or_, _bits_dtype),
    _pointwise("bitwise_xor", np.bitwise_xor, operator.xor, _bits_dtype),
    _pointwise("bitwise_not", np.invert, operator.invert, _bits_dtype),
)
