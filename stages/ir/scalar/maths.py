"""Exponentials, logarithms and their kin as expressions, so that they vectorise on every target and need no libm.

Each is a range reduction and a polynomial, and is within a few units in the last place for every argument, whether
or not the processor fuses multiply and add. Denormals count as zero, as they do in all arithmetic.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from stages.ir.dtypes import DType
from stages.ir.scalar import series
from stages.ir.scalar.expr import Const, Expr, Primitive, call, fma, maximum, minimum, select


@dataclass(frozen=True)
class _Format:
    bits: DType  # the integer type of the same width
    mantissa: int
    bias: int
    exp_terms: int
    log_terms: int
    erfc_terms: int


_FORMATS = {
    DType.FLOAT32: _Format(DType.INT32, mantissa=23, bias=127, exp_terms=5, log_terms=3, erfc_terms=9),
    DType.FLOAT64: _Format(DType.INT64, mantissa=52, bias=1023, exp_terms=11, log_terms=7, erfc_terms=23),
}
_LN2 = math.log(2)
_LONGEST_PRODUCT = 4  # each multiplication of a power adds a rounding error


def is_negative(x: Expr) -> Expr:
    """Whether the sign bit is set, as it is in -0."""
    return x.bitcast(_FORMATS[x.dtype].bits) < 0


def with_sign(size: Expr, x: Expr) -> Expr:
    """`size`, negated where the sign bit of `x` is set."""
    bits = _FORMATS[x.dtype].bits
    return (size.bitcast(bits) ^ (x.bitcast(bits) & bits.limits[0])).bitcast(x.dtype)


def _leading(x: Expr, count: int) -> Expr:
    """`x` cut to `count` significant bits, so that products of such values are exact."""
    form = _FORMATS[x.dtype]
    return (x.bitcast(form.bits) & (-1 << form.mantissa + 1 - count)).bitcast(x.dtype)


def polynomial(x: Expr, coefficients: Sequence[float]) -> Expr:
    """`sum(c * x**n for n, c in enumerate(coefficients))`."""
    result: Expr = Const(coefficients[-1], x.dtype)
    for coefficient in reversed(coefficients[:-1]):
        result = fma(result, x, coefficient)
    return result


def _paired(x: Expr, coefficients: Sequence[float], plain: int) -> Expr:
    """`polynomial` with about half the latency, for one more product. It takes two terms at a step.

    The lowest `plain` terms are still added one by one, since their rounding decides the error.
    """
    low, high, square = coefficients[:plain], coefficients[plain:], x * x
    *pairs, result = (polynomial(x, high[first : first + 2]) for first in range(0, len(high), 2))
    for pair in reversed(pairs):
        result = fma(result, square, pair)
    for coefficient in reversed(low):
        result = fma(result, x, coefficient)
    return result


def sqrt(x: Expr) -> Expr:
    return call(Primitive.SQRT, x)


def cbrt(x: Expr) -> Expr:
    size = abs(x)
    guess = exp(log(size) * (1 / 3))
    root = fma(size / (guess * guess) - guess, 1 / 3, guess)
    return select((size > 0) & (size < math.inf), with_sign(root, x), x)


def _exp_rest(r: Decimal) -> Decimal:
    return (r.exp() - 1 - r) / (r * r)


def _reduced(x: Expr, tail: Expr | None = None, more: int = 0) -> tuple[Expr, Expr]:
    """For `x + tail = n * log(2) + r`, the biased exponent of `2**(n + more)` and r. The caller has bounded x.

    Only the low bits of that integer count.
    """
    form = _FORMATS[x.dtype]
    # Adding this rounds x / ln 2, and leaves the exponent in the low bits of the mantissa.
    shifter = Const(1.5 * 2.0**form.mantissa + form.bias + more, x.dtype)
    shifted = fma(x if tail is None else x + tail, 1 / _LN2, shifter)
    n = shifted - shifter
    high, low = series.pieces(series.ln2(), form.mantissa - 11)
    r = fma(n, -low, fma(n, -high, x)) if tail is None else fma(n, -high, x) + fma(n, -low, tail)
    return shifted.bitcast(form.bits), r


def _exp_parts(x: Expr, tail: Expr | None = None, more: int = 0) -> tuple[Expr, Expr]:
    """As `_reduced`, but with the e of `exp(x + tail) = 2**n * (1 + e)`."""
    n, r = _reduced(x, tail, more)
    rest = _paired(r, series.fitted(_exp_rest, -0.35, 0.35, _FORMATS[x.dtype].exp_terms), plain=1)
    return n, fma(rest, r * r, r)


def _power_of_two(biased: Expr, dtype: DType) -> Expr:
    """0 for the exponent just below the normal range."""
    return (biased << _FORMATS[dtype].mantissa).bitcast(dtype)


def exp(x: Expr, tail: Expr | None = None, doublings: int = 0) -> Expr:
    """`exp(x + tail) * 2**doublings`, where `tail` holds bits that x has no room for."""
    form = _FORMATS[x.dtype]
    reach = (form.bias + form.mantissa + 3) * _LN2  # past the denormals, so that 0 comes out even where they are kept
    n, e = _exp_parts(minimum(maximum(x, -reach), reach), tail, form.bias)
    # Two factors, each with a bias, since 2**n alone may be out of range when the result is not.
    half = n >> 1
    first = _power_of_two(half + doublings if doublings else half, x.dtype)
    return fma(e, first, first) * _power_of_two(n - half, x.dtype)


def decay(x: Expr) -> Expr:
    """`exp(min(x, 0))`, for which one power of two is enough."""
    n, e = _exp_parts(minimum(maximum(x, -_FORMATS[x.dtype].bias * _LN2), 0))
    scale = _power_of_two(n, x.dtype)
    return fma(e, scale, scale)


def _bounded_expm1(x: Expr) -> Expr:
    n, e = _exp_parts(x)
    scale = _power_of_two(n, x.dtype)
    return fma(e, scale, scale - 1)


def expm1(x: Expr) -> Expr:
    n, e = _exp_parts(minimum(maximum(x, -40), (_FORMATS[x.dtype].bias + 1.25) * _LN2), more=-1)
    half = _power_of_two(n, x.dtype)
    return select(abs(x) < x.dtype.epsilon / 2, x, 2 * fma(e, half, half - 0.5))


def _log_parts(x: Expr) -> tuple[Expr, Expr]:
    """The floats n and f with `x = 2**n * (1 + f)`, and 1 + f between sqrt(1/2) and sqrt(2)."""
    form = _FORMATS[x.dtype]
    bits = x.bitcast(form.bits)
    n = (bits - Const(math.sqrt(0.5), x.dtype).bitcast(form.bits)) >> form.mantissa
    return n.cast(DType.INT32).cast(x.dtype), (bits - (n << form.mantissa)).bitcast(x.dtype) - 1


def _log_rest(square: Decimal) -> Decimal:
    return series.summed(2, lambda n: square * (2 * n + 1) / (2 * n + 3)) / 3


def _log_near_one(f: Expr) -> Expr:
    """`log(1 + f)`, which is `2 * atanh(s)`, arranged so that the exact f carries most of it."""
    s = f / (2 + f)
    rest = polynomial(s * s, series.fitted(_log_rest, 0, 0.03, _FORMATS[f.dtype].log_terms))
    return fma(s, fma(s * s, rest, -f), f)


def _is_ordinary(x: Expr) -> Expr:
    return (x > 0) & (x < math.inf)


def _logarithm(x: Expr, ordinary: Expr) -> Expr:
    return select(_is_ordinary(x), ordinary, select(x.equals(0), -math.inf, select(x < 0, math.nan, x)))


def log(x: Expr) -> Expr:
    n, f = _log_parts(x)
    high, low = series.pieces(series.ln2(), _FORMATS[x.dtype].mantissa - 11)
    return _logarithm(x, fma(n, high, fma(n, low, _log_near_one(f))))


def log2(x: Expr) -> Expr:
    n, f = _log_parts(x)
    return _logarithm(x, fma(_log_near_one(f), 1 / _LN2, n))


def log10(x: Expr) -> Expr:
    return log(x) * math.log10(math.e)


def log1p(x: Expr) -> Expr:
    whole = 1 + x
    lost = select(_is_ordinary(whole), (x - (whole - 1)) / whole, 0)
    return select(x.equals(0), x, log(whole) + lost)


def _even_rest(square: Decimal) -> Decimal:
    r = square.sqrt()
    return (r * (r.exp() + 1) / (r.exp() - 1) - 2) / square


def sigmoid(x: Expr) -> Expr:
    """It divides anyway, so it takes the exponential as the quotient `(even + r) / (even - r)`, which is shorter."""
    form = _FORMATS[x.dtype]
    n, r = _reduced(minimum(maximum(-x, -64), (form.bias + 1) * _LN2))  # where the power of two is infinite
    even = polynomial(r * r, (2, *series.fitted(_even_rest, 0, 0.125, form.exp_terms // 2)))
    return (even - r) / fma(_power_of_two(n, x.dtype), even + r, even - r)


def softplus(x: Expr) -> Expr:
    return maximum(x, 0) + log1p(exp(-abs(x)))


def tanh(x: Expr) -> Expr:
    # Through exp(2|x|) - 1, which keeps its precision near 0. Past 20 the result rounds to 1 in any dtype.
    grown = _bounded_expm1(2 * minimum(abs(x), 20))
    return with_sign(grown / (grown + 2), x)


def sinh(x: Expr) -> Expr:
    grown = _bounded_expm1(minimum(abs(x), 20))
    return with_sign(select(abs(x) < 20, 0.5 * (grown + grown / (grown + 1)), exp(abs(x), doublings=-1)), x)


def cosh(x: Expr) -> Expr:
    half = exp(abs(x), doublings=-1)
    return half + 0.25 / half


def _log_of_sum(size: Expr, less_one: Expr) -> Expr:
    """`log1p(less_one)`, where that is about `2 * size` and may have overflowed on the way."""
    huge = size > 1 / size.dtype.epsilon
    logarithm = log1p(select(huge, size, less_one))
    return select(huge, logarithm + _LN2, logarithm)


def asinh(x: Expr) -> Expr:
    return with_sign(_log_of_sum(abs(x), abs(x) + x * x / (1 + sqrt(fma(x, x, 1)))), x)


def acosh(x: Expr) -> Expr:
    return select(x < 1, math.nan, _log_of_sum(x, (x - 1) + sqrt((x - 1) * (x + 1))))


def atanh(x: Expr) -> Expr:
    return with_sign(0.5 * log1p(2 * abs(x) / (1 - abs(x))), x)


_TAIL_PIVOT = 3  # the size that the normal distribution's tail is expanded around


def _tail_ratio(u: Decimal) -> Decimal:
    size = _TAIL_PIVOT * (1 + u) / (1 - u)
    return series.scaled_erfc(size / Decimal(2).sqrt()) * (size + _TAIL_PIVOT) / 2


def _tail_weight(u: Decimal) -> Decimal:
    return 1 / _tail_ratio(u)


def _normal_tail(x: Expr) -> tuple[Expr, Expr, Expr]:
    """`|x|` bounded, and two factors of the chance that a standard normal value exceeds it. It is 0 at the bound."""
    form = _FORMATS[x.dtype]
    reach = math.sqrt(2 * form.bias * _LN2)
    size = minimum(abs(x), reach)
    inverse, end = 1 / (size + _TAIL_PIVOT), round((reach - _TAIL_PIVOT) / (reach + _TAIL_PIVOT), 3)
    ratio = polynomial(
        (size - _TAIL_PIVOT) * inverse, series.fitted(_tail_ratio, -1, end, form.erfc_terms, _tail_weight)
    )
    # The square in two parts, because exp multiplies the error of its argument by the argument.
    high = _leading(size, form.mantissa // 2)
    half = high * -0.5
    n, e = _exp_parts(high * half, (size - high) * fma(size, -0.5, half))
    return size, ratio * fma(inverse, e, inverse), _power_of_two(n, x.dtype)


def gelu(x: Expr) -> Expr:
    size, ratio, scale = _normal_tail(x)
    return fma(size * ratio, -scale, select(x < 0, -0.0, x))


def _erf_exponent(x: Decimal) -> Decimal:
    return series.scaled_erfc(x).ln() / x - x


def _erf_weight(x: Decimal) -> Decimal:
    erfc = series.scaled_erfc(x) * (-x * x).exp()
    return x * erfc / (1 - erfc) + Decimal("1e-4")


def _erf_rest(square: Decimal) -> Decimal:
    x = square.sqrt()
    return (1 - series.scaled_erfc(x) * (-square).exp()) / x


def erf(x: Expr) -> Expr:
    if x.dtype is DType.FLOAT32:
        # One short formula for the whole range: log(erfc) is nearly a parabola, and matters less as erfc fades.
        size = minimum(abs(x), 4.25)
        exponent = size * polynomial(size, series.fitted(_erf_exponent, 0, 4.25, 9, _erf_weight))
        return with_sign(abs(_bounded_expm1(exponent)), x)
    _, ratio, scale = _normal_tail(x * math.sqrt(2))
    near = x * polynomial(x * x, series.fitted(_erf_rest, 0, 1, 12))
    return select(abs(x) < 1, near, with_sign(fma(-2 * ratio, scale, 1), x))


def power(base: Expr, exponent: Expr) -> Expr:
    """C's `pow`. A small constant exponent becomes multiplications."""
    if not base.dtype.is_float:
        return _integer_power(base, exponent)
    if isinstance(exponent, Const) and exponent.value == 0.5:
        return select(base.equals(-math.inf), math.inf, abs(sqrt(base)))
    if isinstance(exponent, Const) and float(exponent.value).is_integer() and abs(exponent.value) <= _LONGEST_PRODUCT:
        result = _repeated_product(base, abs(int(exponent.value)))
        return 1 / result if exponent.value < 0 else result
    # In twice the precision, because the error of the logarithm is multiplied by the size of the result's exponent.
    x, y = base.cast(DType.FLOAT64), exponent.cast(DType.FLOAT64)
    size = _precise_power(abs(x), y) if base.dtype is DType.FLOAT64 else exp(y * log(abs(x)))
    size = select(abs(x).equals(1) & y.equals(y) | x.equals(1) | y.equals(0), 1, size)
    whole = call(Primitive.ROUND, y).equals(y)
    odd = whole & call(Primitive.ROUND, y * 0.5).differs(y * 0.5)
    signed = select(odd, with_sign(size, x), size)
    return select(whole | (x >= 0) | x.equals(-math.inf), signed, math.nan).cast(base.dtype)


def _precise_power(x: Expr, y: Expr) -> Expr:
    """`exp(y * log(x))` in float64, with the logarithm and the product each held as the sum of two floats."""
    n, f = _log_parts(x)
    # log(1 + f) = 2 atanh(s) + 2 atanh(t), where s is so short that its cube is exact, and t is tiny.
    s, f_high = _leading(f / (2 + f), 17), _leading(f, 26)
    t = (f - 2 * s - s * f_high - s * (f - f_high)) / (2 + f - s * f)
    cubes = 2 * s * s * s
    cubic = _leading(cubes * (1 / 3), 26)
    later = cubes * s * s * polynomial(s * s, [1 / odd for odd in range(5, 27, 2)])
    ln2_high, ln2_low = series.pieces(series.ln2(), 41)
    rest = fma(n, ln2_low, fma(cubes - 3 * cubic, 1 / 3, later) + t * fma(t * t, 2 / 3, 2))
    high = _leading(n * ln2_high + 2 * s + cubic + rest, 26)
    low = n * ln2_high - high + 2 * s + cubic + rest
    y_high = select(y.equals(y), _leading(y, 26), y)
    product = y_high * _logarithm(x, high)
    return exp(product, select(abs(product) < 710, fma(y - y_high, high, y * low), 0))


def _repeated_product(base: Expr, count: int) -> Expr:
    if count < 2:
        return base if count else Const(1, base.dtype)
    half = _repeated_product(base, count // 2)
    square = half * half
    return square * base if count % 2 else square


def _integer_power(base: Expr, exponent: Expr) -> Expr:
    """It wraps. A negative exponent gives the truncated reciprocal, which is 0 but for the bases 1 and -1."""
    if isinstance(exponent, Const) and exponent.value >= 0:
        return _repeated_product(base, int(exponent.value))
    result: Expr = Const(1, base.dtype)
    square = base
    for bit in range(8 * base.dtype.itemsize):
        result, square = select((exponent & 1 << bit).equals(0), result, result * square), square * square
    return select((exponent < 0) & abs(base).differs(1), 0, result)
