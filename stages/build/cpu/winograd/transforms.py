"""Winograd's F(n, 3) along one axis: n outputs of a 3-tap filter from n + 2 products.

The products stand for the points 0, each root with both signs, and infinity, in that order.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence

import numpy as np

from stages.ir.expr import Expr, fma

# Exact in binary, and with powers near 1. That rounds several times less than the customary 1 and 2.
_ROOTS = {2: (1.0,), 4: (0.625, 1.5)}
SIZES = tuple(_ROOTS)


def _combination(weights: Sequence[float], values: Sequence[Expr]) -> Expr:
    """A weight of 1 goes first, where it costs nothing."""
    (weight, value), *others = sorted(zip(weights, values, strict=True), key=lambda term: term[0] != 1)
    first = value if weight == 1 else value * weight
    return functools.reduce(lambda total, term: fma(term[1], term[0], total), others, first)


def _vanishing(roots: Sequence[float]) -> list[float]:
    """The coefficients, lowest first, of the product of `y - root**2`."""
    return [float(each) for each in np.polynomial.polynomial.polyfromroots(np.square(roots))]


def transform_inputs(values: Sequence[Expr]) -> list[Expr]:
    roots = _ROOTS[len(values) - 2]
    result = [_combination(_vanishing(roots), values[::2])]
    for root in roots:
        others = _vanishing([each for each in roots if each != root])
        even, odd = _combination(others, values[2::2]), _combination(others, values[1:-1:2])
        result += fma(odd, root, even), fma(odd, -root, even)
    return [*result, _combination(_vanishing(roots), values[1::2])]


def transform_weights(taps: Sequence[Expr], size: int) -> list[Expr]:
    points = [0.0, *(sign * root for root in _ROOTS[size] for sign in (1, -1))]
    scales = [math.prod(point - other for other in points if other != point) for point in points]
    finite = (
        _combination([point**power / scale for power in range(3)], taps)
        for point, scale in zip(points, scales, strict=True)
    )
    return [*finite, taps[2]]


def transform_products(products: Sequence[Expr]) -> list[Expr]:
    size = len(products) - 2
    pairs = list(zip(products[1:-1:2], products[2:-1:2], strict=True))
    sums, differences = [a + b for a, b in pairs], [a - b for a, b in pairs]
    result = []
    for power in range(size):
        ends = [products[0]] if power == 0 else [products[-1]] if power == size - 1 else []
        weights = [*(1.0 for _ in ends), *(root**power for root in _ROOTS[size])]
        result.append(_combination(weights, [*ends, *(differences if power % 2 else sums)]))
    return result
