"""The circular functions and their inverses as expressions, to the standard of `stages.ir.scalar.maths`."""

from __future__ import annotations

import math
from collections.abc import Callable
from decimal import Decimal

from stages.ir.dtypes import DType
from stages.ir.scalar import series
from stages.ir.scalar.expr import AnyLane, Const, Expr, fma, guarded, select
from stages.ir.scalar.maths import is_negative, polynomial, sqrt, with_sign

_SINE_TERMS = {DType.FLOAT32: 3, DType.FLOAT64: 6}
_ARCTANGENT_TERMS = {DType.FLOAT32: 9, DType.FLOAT64: 21}
_SHORT_BITS = 20  # of the angles that subtracting pieces of pi / 2 reduces precisely
_F64, _U64 = DType.FLOAT64, DType.UINT64


def _periodic(x: Expr, finish: Callable[[Expr, Expr], Expr]) -> Expr:
    """`finish(q, r)`, for a whole q and an r within pi / 4 of 0 with `|x| = q * pi / 2 + r` but for whole turns."""
    size, shifter = abs(x).cast(_F64), Const(1.5 * 2.0**52, _F64)
    shifted = fma(size, 2 / math.pi, shifter)
    r, exact_pieces = size, [53 - _SHORT_BITS] * (2 if x.dtype is _F64 else 1)
    for piece in series.pieces(series.pi() / 2, *exact_pieces):
        r = fma(shifted - shifter, -piece, r)
    near, far = (
        finish(quadrant.cast(_U64 if x.dtype is _F64 else DType.UINT32), rest.cast(x.dtype))
        for quadrant, rest in ((shifted.bitcast(_U64), r), _reduced_exactly(size, x.dtype))
    )
    large = (abs(x) >= 2.0**_SHORT_BITS) & (abs(x) < math.inf)
    return guarded(AnyLane(large), select(large, far, near), near)


def _reduced_exactly(size: Expr, dtype: DType) -> tuple[Expr, Expr]:
    """Payne and Hanek's way: the mantissa times only those 192 bits of 2 / pi that decide the angle within a turn."""
    bits = size.bitcast(_U64)
    mantissa = (bits & (1 << 52) - 1) | 1 << 52
    # Counted from 64 places before the point. Earlier bits add only whole turns.
    first = (bits >> 52) - (1023 + 52 - 62)
    choices = (math.frexp(dtype.largest)[1] + 9) // 64 + 1
    words = [int(2 / series.pi() * (1 << 64 * number)) % (1 << 64) for number in range(choices + 3)]

    def word(offset: int) -> Expr:
        result: Expr = Const(words[offset], _U64)
        for number in range(1, choices):
            result = select(first >= 64 * number, words[number + offset], result)
        return result

    chosen, shift = [word(offset) for offset in range(4)], first & 63
    a, b, c = ((chosen[n] << shift) | (chosen[n + 1] >> 1 >> (63 - shift)) for n in range(3))
    low = mantissa * b + (below := _high_product(mantissa, c))
    # The low word is read as signed, so that it cannot cancel against the high one.
    high = mantissa * a + _high_product(mantissa, b) + (low < below).cast(_U64) + (low >> 63)
    whole, fine = (each.bitcast(DType.INT64).cast(_F64) for each in (high << 2, low))
    return (high + (1 << 61)) >> 62, fma(fine, 2.0**-62, whole) * (math.pi / 2 * 2.0**-64)


def _high_product(a: Expr, b: Expr) -> Expr:
    """The upper 64 bits of the product."""
    (a1, a0), (b1, b0) = ((each >> 32, each & 0xFFFFFFFF) for each in (a, b))
    middle = a1 * b0 + (a0 * b0 >> 32)
    return a1 * b1 + (middle >> 32) + (a0 * b1 + (middle & 0xFFFFFFFF) >> 32)


def _sine_rest(square: Decimal) -> Decimal:
    return series.summed(-1, lambda n: -square / ((2 * n + 2) * (2 * n + 3))) / 6


def _cosine_rest(square: Decimal) -> Decimal:
    return series.summed(-1, lambda n: -square / ((2 * n + 1) * (2 * n + 2))) / 2


def _sine_and_cosine(r: Expr) -> tuple[Expr, Expr]:
    square, terms = r * r, _SINE_TERMS[r.dtype]
    sine = fma(r * square, polynomial(square, series.fitted(_sine_rest, 0, 0.62, terms)), r)
    return sine, fma(square, polynomial(square, series.fitted(_cosine_rest, 0, 0.62, terms + 1)), 1)


def _sine(quadrant: Expr, r: Expr) -> Expr:
    size = select((quadrant & 1).equals(0), *_sine_and_cosine(r))
    return select((quadrant & 2).equals(0), size, -size)


def _tangent(quadrant: Expr, r: Expr) -> Expr:
    (sine, cosine), even = _sine_and_cosine(r), (quadrant & 1).equals(0)
    return select(even, sine, -cosine) / select(even, cosine, sine)


def sin(x: Expr) -> Expr:
    return with_sign(_periodic(x, _sine), x)


def cos(x: Expr) -> Expr:
    return _periodic(x, lambda quadrant, r: _sine(quadrant + 1, r))


def tan(x: Expr) -> Expr:
    return with_sign(_periodic(x, _tangent), x)


def _arctangent_rest(square: Decimal) -> Decimal:
    ratio = series.summed(1 / (1 + square), lambda n: 2 * n * square / ((2 * n + 1) * (1 + square)))
    return (ratio - 1) / square


def _angle(rise: Expr, run: Expr) -> Expr:
    """In the first quadrant. The two must not both be 0 or both be infinite."""
    steep = rise > run
    t = select(steep, run, rise) / select(steep, rise, run)
    rest = polynomial(t * t, series.fitted(_arctangent_rest, 0, 1, _ARCTANGENT_TERMS[t.dtype]))
    angle = fma(t * (t * t), rest, t)
    return select(steep, math.pi / 2 - angle, angle)


def atan(x: Expr) -> Expr:
    return with_sign(_angle(abs(x), Const(1, x.dtype)), x)


def atan2(y: Expr, x: Expr) -> Expr:
    angle = select(abs(y).equals(abs(x)), math.pi / 4, _angle(abs(y), abs(x)))
    angle = select(y.equals(0) & x.equals(0), 0, angle)
    return with_sign(select(is_negative(x), math.pi - angle, angle), y)


def _other_side(x: Expr) -> Expr:
    return sqrt((1 - x) * (1 + x))


def asin(x: Expr) -> Expr:
    return with_sign(_angle(abs(x), _other_side(x)), x)


def acos(x: Expr) -> Expr:
    angle = _angle(_other_side(x), abs(x))
    return select(x < 0, math.pi - angle, angle)
