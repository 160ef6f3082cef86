"""The three transforms along one axis: rounded ones for floats, and exact ones for 8-bit integers."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence

import numpy as np

from stages.ir.dtypes import DType
from stages.ir.scalar.expr import Const, Expr, IndexValue, fma, select
from stages.ir.scalar.index import Index

SIZES = (2, 4)
# Exact in binary, and with powers near 1. That rounds several times less than the customary 1 and 2.
_ROOTS = {4: (1.0,), 6: (0.625, 1.5), 8: (0.5625, 1.0, 1.75)}  # by the number of points
POINTS = tuple(_ROOTS)
# As numerators and denominators. No three are equal modulo 2, so no scale has more than one factor of 2.
_FRACTIONS = {2: ((0, 1), (1, 1), (-1, 1), (1, 0)), 4: ((0, 1), (1, 1), (-1, 1), (2, 1), (-1, 2), (1, 0))}
EXACT_SUMS = 1 << 29  # below which the integer transforms are exact


def _combination(weights: Sequence[float], values: Sequence[Expr]) -> Expr:
    """A weight of 1 goes first, where it costs nothing."""
    (weight, value), *others = sorted(zip(weights, values, strict=True), key=lambda term: term[0] != 1)
    first = value if weight == 1 else value * weight
    return functools.reduce(lambda total, term: fma(term[1], term[0], total), others, first)


def _vanishing(roots: Sequence[float]) -> list[float]:
    """The coefficients, lowest first, of the product of `y - root**2`."""
    return [float(each) for each in np.polynomial.polynomial.polyfromroots(np.square(roots))]


def polynomial(coefficients: Sequence[Expr], x: Expr | float) -> Expr:
    """Horner's rule. The lowest coefficient is first."""
    return functools.reduce(lambda total, each: fma(total, x, each), reversed(coefficients))


class Rounded:
    """The points are 0, each root with both signs, and infinity, in that order."""

    def __init__(self, size: int, taps: int = 3) -> None:
        self.size, self.roots = size, _ROOTS[size + taps - 1]
        self.finite = points = [0.0, *(sign * root for root in self.roots for sign in (1, -1))]
        self.scales = [math.prod(point - other for other in points if other != point) for point in points]

    def inputs(self, values: Sequence[Expr]) -> list[Expr]:
        result = [_combination(_vanishing(self.roots), values[::2])]
        for root in self.roots:
            others = _vanishing([each for each in self.roots if each != root])
            even, odd = _combination(others, values[2::2]), _combination(others, values[1:-1:2])
            result += fma(odd, root, even), fma(odd, -root, even)
        return [*result, _combination(_vanishing(self.roots), values[1::2])]

    def weights(self, taps: Sequence[Expr]) -> list[Expr]:
        finite = (
            _combination([point**power / scale for power in range(len(taps))], taps)
            for point, scale in zip(self.finite, self.scales, strict=True)
        )
        return [*finite, taps[-1]]

    def products(self, products: Sequence[Expr]) -> list[Expr]:
        pairs = list(zip(products[1:-1:2], products[2:-1:2], strict=True))
        sums, differences = [a + b for a, b in pairs], [a - b for a, b in pairs]
        result = []
        for power in range(self.size):
            ends = [products[0]] if power == 0 else [products[-1]] if power == self.size - 1 else []
            weights = [*(1.0 for _ in ends), *(root**power for root in self.roots)]
            result.append(_combination(weights, [*ends, *(differences if power % 2 else sums)]))
        return result

    def scaled(self, product: Expr, point: Index) -> Expr:
        """The weights have taken the scales."""
        return product

    def total(self, transformed: Expr) -> Expr:
        return transformed


class Unscaled(Rounded):
    """The products take the scales. So in place of `weights`, a filter is just evaluated as a polynomial."""

    def products(self, products: Sequence[Expr]) -> list[Expr]:
        *finite, last = products
        return super().products([*(each * (1 / scale) for each, scale in zip(finite, self.scales, strict=True)), last])


class Exact:
    """Transformed bytes fit in 16 bits, and their products are summed modulo 2**32.

    There an odd number has an inverse, so a product can be divided by its point's scale, but for one factor of 2 for
    each axis. The result is 4 times the sum, which must therefore be below EXACT_SUMS.
    """

    def __init__(self, size: int) -> None:
        self.size, self.points = size, _FRACTIONS[size]
        others = [[each for each in self.points if each != point] for point in self.points]
        self._vanishing = [functools.reduce(np.convolve, np.array(rest) * (-1, 1)).tolist() for rest in others]
        scales = [math.prod(p * b - q * a for a, b in rest) for (p, q), rest in zip(self.points, others, strict=True)]
        self._factors = [2 * pow(each, -1, 1 << 32) if each % 2 else pow(each // 2, -1, 1 << 32) for each in scales]

    def _powers(self, count: int) -> list[list[int]]:
        return [[p**power * q ** (count - 1 - power) for power in range(count)] for p, q in self.points]

    def inputs(self, values: Sequence[Expr]) -> list[Expr]:
        return [_whole_combination(weights, values) for weights in self._vanishing]

    def weights(self, taps: Sequence[Expr]) -> list[Expr]:
        return [_whole_combination(weights, taps) for weights in self._powers(3)]

    def products(self, products: Sequence[Expr]) -> list[Expr]:
        return [_whole_combination(weights, products) for weights in zip(*self._powers(self.size), strict=True)]

    def scaled(self, product: Expr, point: Index) -> Expr:
        """`point` numbers the pairs of points of both axes."""

        def factor(number: Index) -> Expr:
            *others, last = (Const(each % (1 << 32), DType.UINT32) for each in self._factors)
            found: Expr = last
            for place, each in enumerate(others):
                found = select(IndexValue(number).equals(place), each, found)
            return found

        down, across = map(factor, divmod(point, len(self.points)))
        return product * (down * across).bitcast(DType.INT32)

    def total(self, transformed: Expr) -> Expr:
        return transformed >> 2


def _whole_combination(weights: Sequence[int], values: Sequence[Expr]) -> Expr:
    """Values whose weights have one size are added up first, and multiplied once."""
    terms = sorted(zip(weights, values, strict=True), key=lambda term: -term[0])
    parts = []
    for size in sorted({abs(weight) for weight in weights} - {0}):
        (sign, total), *others = [(weight > 0, value) for weight, value in terms if abs(weight) == size]
        for is_up, value in others:
            total = total + value if is_up == sign else total - value
        parts.append((sign, total if size == 1 else total * size))
    (sign, total), *others = sorted(parts, key=lambda part: not part[0])
    return functools.reduce(lambda a, part: a + part[1] if part[0] else a - part[1], others, total if sign else -total)
