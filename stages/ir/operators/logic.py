"""Comparisons, selection, and operators on bits. On bool, the bitwise operators are the logical ones."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from stages.ir.dtypes import Array, DType
from stages.ir.graph import TensorType
from stages.ir.operators.operator import Domain, Operator, common_dtype, float_dtype, require
from stages.ir.operators.pointwise import pointwise
from stages.ir.scalar.expr import Expr, Primitive, call, select


def _test(
    name: str, evaluate: Callable[..., Array], scalar: Callable[..., Expr], takes: Callable[..., DType] = common_dtype
) -> Operator:
    def result(*types: TensorType, **attrs: Any) -> DType:
        takes(*types)
        return DType.BOOL

    return pointwise(name, evaluate, scalar, result, abrupt=True)


def _bits_dtype(*types: TensorType) -> DType:
    require(not common_dtype(*types).is_float, "its operands must be integers or bool; cast them first")
    return types[0].dtype


def _integer_dtype(*types: TensorType) -> DType:
    require(common_dtype(*types).is_integer, "its operands must be integers; cast them first")
    return types[0].dtype


def _selected_dtype(condition: TensorType, *branches: TensorType) -> DType:
    require(condition.dtype is DType.BOOL, "its condition must be bool; compare or cast it first")
    return common_dtype(*branches)


def _is_inf(x: Expr) -> Expr:
    return abs(x).equals(math.inf) if x.dtype.is_float else x.differs(x)


def _is_finite(x: Expr) -> Expr:
    return abs(x) < math.inf if x.dtype.is_float else x.equals(x)


def _close_arrays(a: Array, b: Array, rtol: float, atol: float, equal_nan: bool) -> Array:
    return np.asarray(np.isclose(a.astype(np.float64), b.astype(np.float64), rtol, atol, equal_nan))


def _close(a: Expr, b: Expr, rtol: float, atol: float, equal_nan: bool) -> Expr:
    a, b = a.cast(DType.FLOAT64), b.cast(DType.FLOAT64)
    close = (abs(a - b) <= abs(b) * rtol + atol) & _is_finite(b) | a.equals(b)
    return close | a.differs(a) & b.differs(b) if equal_nan else close


def _shifted(x: Expr, count: Expr, shift: Callable[[Expr, Expr], Expr], emptied: Expr | int) -> Expr:
    """A count that is negative, or the width or more, shifts every bit out."""
    last = 8 * x.dtype.itemsize - 1
    return select((count & ~last).equals(0), shift(x, count & last), emptied)


def _shift_right(x: Expr, count: Expr) -> Expr:
    return _shifted(x, count, operator.rshift, x >> 8 * x.dtype.itemsize - 1 if x.dtype.is_signed else 0)


def _count_ones(x: Array) -> Array:
    return np.asarray(np.bitwise_count(x.view(f"u{x.itemsize}"))).astype(x.dtype)


def _count_leading_zeros(x: Array) -> Array:
    bits = x.view(f"u{x.itemsize}")
    return np.asarray(sum((bits >> place == 0).astype(x.dtype) for place in range(8 * x.itemsize)))


_COUNT = {1: Domain.SHIFT}

OPERATORS = (
    _test("is_nan", np.isnan, lambda x: x.differs(x)),
    _test("is_inf", np.isinf, _is_inf),
    _test("is_finite", np.isfinite, _is_finite),
    _test("equal", np.equal, Expr.equals),
    _test("not_equal", np.not_equal, Expr.differs),
    _test("less", np.less, operator.lt),
    _test("less_equal", np.less_equal, operator.le),
    _test("greater", np.greater, operator.gt),
    _test("greater_equal", np.greater_equal, operator.ge),
    _test("isclose", _close_arrays, _close, float_dtype),
    pointwise("select", np.where, select, _selected_dtype),
    pointwise("bitwise_and", np.bitwise_and, operator.and_, _bits_dtype),
    pointwise("bitwise_or", np.bitwise_or, operator.or_, _bits_dtype),
    pointwise("bitwise_xor", np.bitwise_xor, operator.xor, _bits_dtype),
    pointwise("bitwise_not", np.invert, operator.invert, _bits_dtype),
    pointwise("shift_left", np.left_shift, lambda x, n: _shifted(x, n, operator.lshift, 0), _integer_dtype, _COUNT),
    pointwise("shift_right", np.right_shift, _shift_right, _integer_dtype, _COUNT),
    pointwise("popcount", _count_ones, lambda x: call(Primitive.POPCOUNT, x), _integer_dtype),
    pointwise("clz", _count_leading_zeros, lambda x: call(Primitive.LEADING_ZEROS, x), _integer_dtype),
)
