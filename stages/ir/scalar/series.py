"""Polynomial coefficients and constants, derived on first use from each function's definition in long decimals.

No floating-point library takes part, so every machine derives the same coefficients and generates the same code.
"""

from __future__ import annotations

import decimal
import functools
import math
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import TypeAlias

Real: TypeAlias = Callable[[Decimal], Decimal]

_DIGITS = decimal.Context(prec=60)
_PI_BITS = 1400  # more than it takes to reduce the greatest float64 to one turn


def _odd_series(inverse: int, sign: int) -> Fraction:
    """atan (sign -1) or atanh (sign 1) of `1 / inverse`."""
    one = 1 << _PI_BITS
    terms = range(int(_PI_BITS / math.log2(inverse)) // 2 + 1)
    return Fraction(sum(sign**n * (one // inverse ** (2 * n + 1) // (2 * n + 1)) for n in terms), one)


@functools.cache
def pi() -> Fraction:
    return 16 * _odd_series(5, -1) - 4 * _odd_series(239, -1)


@functools.cache
def ln2() -> Fraction:
    return 2 * _odd_series(3, 1)


def pieces(value: Fraction, *widths: int) -> list[float]:
    """Floats that sum to `value`: one of each number of bits, so that products with them are exact, then the rest."""
    result = []
    for width in widths:
        unit = Fraction(2) ** (math.frexp(value)[1] - width)
        result.append(float(round(value / unit) * unit))
        value -= Fraction(result[-1])
    return [*result, float(value)]


def summed(first: Decimal | int, ratio: Callable[[int], Decimal]) -> Decimal:
    """The series whose term n is `ratio(n)` times the one before."""
    total, term, n = Decimal(0), Decimal(first), 0
    while total + term != total:
        total, n = total + term, n + 1
        term *= ratio(n)
    return total


def scaled_erfc(x: Decimal) -> Decimal:
    """`exp(x * x) * erfc(x)`, for x of 0 or more."""
    root_pi = (Decimal(pi().numerator) / pi().denominator).sqrt()
    if x < 5:
        return (x * x).exp() - summed(2 * x, lambda n: 2 * x * x / (2 * n + 1)) / root_pi
    return 1 / (root_pi * functools.reduce(lambda rest, n: x + n / (2 * rest), range(80, 0, -1), x))


@functools.cache
def fitted(function: Real, lo: float, hi: float, terms: int, weight: Real | None = None) -> tuple[float, ...]:
    """The polynomial nearest to `function` by least squares, lowest power first. Errors count `weight` times.

    The samples crowd towards the ends as Chebyshev's do, which makes the greatest error nearly the least possible.
    """
    with decimal.localcontext(_DIGITS):
        count = 2 * terms + 2
        places = (Decimal(f"{math.sin(math.pi * (n + 0.5) / (2 * count)) ** 2:.6f}") for n in range(count))
        xs = [Decimal(lo) + (Decimal(hi) - Decimal(lo)) * place for place in places]
        weights = [weight(x) if weight else Decimal(1) for x in xs]
        # Each row holds weighted samples, and then the coefficients of the polynomial that they are samples of.
        rows = [
            [each * x**power for each, x in zip(weights, xs, strict=True)] + [Decimal(n == power) for n in range(terms)]
            for power in range(terms)
        ]
        rows.append([-each * function(x) for each, x in zip(weights, xs, strict=True)] + [Decimal(0)] * terms)
        for number, basis in enumerate(rows):
            norm = sum(each * each for each in basis[:count])
            for row in rows[number + 1 :]:
                share = sum((a * b for a, b in zip(row[:count], basis, strict=False)), Decimal(0)) / norm
                row[:] = (a - share * b for a, b in zip(row, basis, strict=True))
        return tuple(map(float, rows[-1][count:]))
