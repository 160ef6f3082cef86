"""Functions of float32 that are as accurate as the formulas by which models spell them, and no more.

Each takes one power of two, in about half the steps of `maths.exp`. Rounding its exponent costs as much as rounding the
argument once more would, so a tiny result has fewer digits than `maths` gives it.
"""

from __future__ import annotations

import math
from decimal import Decimal

from stages.ir.dtypes import DType
from stages.ir.scalar import series
from stages.ir.scalar.expr import Const, Expr, Hastened, Instruction, Primitive, call, fma, maximum, minimum
from stages.ir.scalar.maths import polynomial

_MANTISSA, _BIAS = 23, 127
_LOG2_E = math.log2(math.e)


def _growth(x: Decimal) -> Decimal:
    return (2**x - 1) / x


def _growth_weight(x: Decimal) -> Decimal:
    return x / 2**x


def _two_to_the(x: Expr) -> Expr:
    """For x below 128. It is 0 below the normal range."""
    bounded = maximum(x, -_BIAS)
    whole = call(Primitive.FLOOR, bounded)
    fraction = Hastened(bounded - whole, Instruction.FRACTION, x)
    factor = polynomial(fraction, (1, *series.fitted(_growth, 0, 1, 5, _growth_weight)))
    # Adding this leaves the biased exponent in the low bits of the mantissa.
    biased = (whole + Const(1.5 * 2.0**_MANTISSA + _BIAS, x.dtype)).bitcast(DType.INT32)
    return Hastened(factor * (biased << _MANTISSA).bitcast(x.dtype), Instruction.SCALE, factor, x)


def decay(x: Expr) -> Expr:
    """`exp(x)`, for x of 0 or less."""
    return _two_to_the(x * _LOG2_E)


def silu(x: Expr) -> Expr:
    divisor = 1 + _two_to_the(minimum(x * -_LOG2_E, _BIAS))  # whose reciprocal is then 0
    return x * Hastened(1 / divisor, Instruction.RECIPROCAL, divisor)


def _tail(x: Decimal) -> Decimal:
    """The chance that a standard normal value exceeds x."""
    return series.scaled_erfc(x / Decimal(2).sqrt()) * (-x * x / 2).exp() / 2


def _tail_exponent(x: Decimal) -> Decimal:
    return _tail(x).ln() / Decimal(2).ln()


def _tail_weight(x: Decimal) -> Decimal:
    return _tail(x) + Decimal("1e-3")


def gelu(x: Expr) -> Expr:
    """Its error is an epsilon times |x|, as that of the formula with `erf` is. Small results keep four digits too."""
    # The tail is below an epsilon at the end of the fit, which falls on until it comes out as 0 at this bound.
    size = minimum(abs(x), 13)
    tail = _two_to_the(polynomial(size, series.fitted(_tail_exponent, 0, 5.5, 9, _tail_weight)))
    return fma(-size, tail, maximum(x, 0))
