"""Transcendental functions as expressions, so that they vectorise on every target and need no libm.

Each is a range reduction and a truncated series, with as many terms as the dtype's precision calls for.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from stages.ir.dtypes import DType
from stages.ir.expr import Const, Expr, Primitive, call, fma, maximum, minimum, select


@dataclass(frozen=True)
class _Format:
    bits: DType  # the integer type of the same width
    mantissa: int
    bias: int
    exp_terms: int
    log_terms: int


_FORMATS = {
    DType.FLOAT32: _Format(DType.INT32, mantissa=23, bias=127, exp_terms=7, log_terms=5),
    DType.FLOAT64: _Format(DType.INT64, mantissa=52, bias=1023, exp_terms=13, log_terms=11),
}

# ln 2 in two parts. The first has so few bits that its product with any exponent is exact.
_LN2_HIGH = 355 / 512
_LN2_LOW = -2.1219444005469058e-4


def is_negative(x: Expr) -> Expr:
    """Whether the sign bit is set, as it is in -0."""
    return x.bitcast(_FORMATS[x.dtype].bits) < 0


def with_sign(size: Expr, x: Expr) -> Expr:
    """`size`, negated where the sign bit of `x` is set."""
    bits = _FORMATS[x.dtype].bits
    return (size.bitcast(bits) ^ (x.bitcast(bits) & bits.limits[0])).bitcast(x.dtype)


def polynomial(x: Expr, coefficients: Sequence[float]) -> Expr:
    """`sum(c * x**n for n, c in enumerate(coefficients))`."""
    result: Expr = Const(coefficients[-1], x.dtype)
    for coefficient in reversed(coefficients[:-1]):
        result = fma(result, x, coefficient)
    return result


def _exp_parts(x: Expr) -> tuple[Expr, Expr]:
    """The integer n and the float e with `exp(x) = 2**n * (1 + e)`."""
    form = _FORMATS[x.dtype]
    reach = (form.bias + form.mantissa + 2) * math.log(2)
    x = minimum(maximum(x, -reach), reach)
    # Adding this leaves round(x / ln 2) in the low bits of the mantissa.
    shifter = Const(1.5 * 2.0**form.mantissa, x.dtype)
    shifted = fma(x, 1 / math.log(2), shifter)
    n = shifted - shifter
    r = fma(n, -_LN2_LOW, fma(n, -_LN2_HIGH, x))
    series = polynomial(r, [1 / math.factorial(power) for power in range(2, form.exp_terms + 1)])
    return shifted.bitcast(form.bits) - shifter.bitcast(form.bits), fma(series, r * r, r)


def _power_of_two(n: Expr, dtype: DType) -> Expr:
    form = _FORMATS[dtype]
    return ((n + form.bias) << form.mantissa).bitcast(dtype)


def exp(x: Expr) -> Expr:
    n, e = _exp_parts(x)
    # Two factors, since 2**n alone may be out of range when the result is not.
    half = n >> 1
    first = _power_of_two(half, x.dtype)
    return fma(e, first, first) * _power_of_two(n - half, x.dtype)


def log(x: Expr) -> Expr:
    form = _FORMATS[x.dtype]
    bits = x.bitcast(form.bits)
    # x = 2**n * m, with m between sqrt(1/2) and sqrt(2).
    n = (bits - Const(math.sqrt(0.5), x.dtype).bitcast(form.bits)) >> form.mantissa
    m = (bits - (n << form.mantissa)).bitcast(x.dtype)
    s = (m - 1) / (m + 1)
    log_m = s * polynomial(s * s, [2 / (2 * term + 1) for term in range(form.log_terms)])
    power = n.cast(x.dtype)
    result = fma(power, _LN2_HIGH, fma(power, _LN2_LOW, log_m))
    special = select(x.equals(0), -math.inf, select(x < 0, math.nan, x))
    return select((x > 0) & (x < math.inf), result, special)


def sigmoid(x: Expr) -> Expr:
    return 1 / (1 + exp(-x))


def tanh(x: Expr) -> Expr:
    # Through exp(2|x|) - 1, which keeps its precision near 0. Past 20 the result rounds to 1 in any dtype.
    n, e = _exp_parts(2 * minimum(abs(x), 20))
    scale = _power_of_two(n, x.dtype)
    grown = fma(e, scale, scale - 1)
    result = grown / (grown + 2)
    return select(x < 0, -result, result)


def sqrt(x: Expr) -> Expr:
    return call(Primitive.SQRT, x)


def power(base: Expr, exponent: Expr) -> Expr:
    """C's `pow`. A small constant exponent becomes multiplications."""
    if isinstance(exponent, Const) and float(exponent.value).is_integer() and abs(exponent.value) <= 16:
        result = _repeated_product(base, abs(int(exponent.value)))
        return 1 / result if exponent.value < 0 else result
    # In float64, because the error of the logarithm is multiplied by the size of the result's exponent.
    x, y = base.cast(DType.FLOAT64), exponent.cast(DType.FLOAT64)
    size = select(abs(x).equals(1) | y.equals(0), 1, exp(y * log(abs(x))))
    whole = call(Primitive.ROUND, y).equals(y)
    odd = whole & call(Primitive.ROUND, y * 0.5).differs(y * 0.5)
    signed = select(odd & (x.bitcast(DType.INT64) < 0), -size, size)
    return select(whole | (x >= 0) | x.equals(-math.inf), signed, math.nan).cast(base.dtype)


def _repeated_product(base: Expr, count: int) -> Expr:
    if count < 2:
        return base if count else Const(1, base.dtype)
    half = _repeated_product(base, count // 2)
    return half * half * base if count % 2 else half * half
