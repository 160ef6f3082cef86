"""Operators that read an image between its pixels.

A resize reads output `o` of an axis at `(o * step + offset) / divisor`, in whole numbers. So no rounding decides
which pixel is nearest, and the position is an index whose bounds and strides the templates can see.
"""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Callable, Collection, Sequence
from typing import Any, TypeAlias

import numpy as np

from stages.ir.dtypes import Array, DType
from stages.ir.graph import Shape, TensorType
from stages.ir.operators.operator import Operand, Operator, float_dtype, per_axis, require
from stages.ir.scalar.expr import (
    Computed,
    Const,
    Expr,
    IndexValue,
    Primitive,
    call,
    fma,
    maximum,
    minimum,
    number,
    select,
)
from stages.ir.scalar.index import Index, Position, clamped
from stages.ir.sizes import is_open, larger, require_each, require_same, smaller

RADII = {"linear": 1, "cubic": 2}  # how far each kernel reaches, in pixels
GRID_CUBIC = -0.75  # the coefficient that every framework samples grids with

# The pixels of one axis that go into an output, each with its weight. A lone pixel has none.
_Taps: TypeAlias = Sequence[tuple[Index, Expr | None]]


def taps(kernel: str, width: float) -> range:
    """Which pixels count, from the one at or before the position. `width` stretches the kernel, to antialias."""
    reach = math.ceil(RADII[kernel] * width)
    return range(1 - reach, reach + 1)


def only_along(axes: Collection[int], extents: Shape, /, **attrs: Any) -> dict[str, Any]:
    """The attributes of an interpolation that does the work of these axes on an input of `extents`, and no more."""
    rank = len(extents)
    idle = {
        "shape": extents,
        "steps": [1] * rank,
        "offsets": [0] * rank,
        "divisors": [1] * rank,
        "widths": [1.0] * rank,
    }
    return attrs | {key: tuple((attrs if axis in axes else idle)[key][axis] for axis in range(rank)) for key in idle}


def _weights(distance: Array, kernel: str, cubic: float) -> Array:
    d = np.abs(distance)
    if kernel == "linear":
        return np.where(d >= 1, 0, 1 - d)
    near, far = (cubic + 2) * d**3 - (cubic + 3) * d**2 + 1, cubic * (d**3 - 5 * d**2 + 8 * d - 4)
    return np.where(d <= 1, near, np.where(d < 2, far, 0))


def _weight(fraction: Expr, tap: int, kernel: str, cubic: float, width: float = 1) -> Expr:
    d = fraction - tap if tap <= 0 else tap - fraction
    if width == 1 and kernel == "linear":
        return 1 - fraction if tap == 0 else fraction
    if width != 1:
        d = minimum(d * (1 / width), RADII[kernel])
    if kernel == "linear":
        return 1 - d
    near, far = fma(fma(d, cubic + 2, -cubic - 3) * d, d, 1), fma(fma(d - 5, d, 8), d, -4) * cubic
    return select(d <= 1, near, far) if width != 1 else near if tap in (0, 1) else far


def _blend(axes: Sequence[_Taps], read: Callable[[Position], Expr], at: Position = ()) -> Expr:
    if len(at) == len(axes):
        return read(at)
    total = None
    for index, weight in axes[len(at)]:
        value = _blend(axes, read, (*at, index))
        total = value if weight is None else value * weight if total is None else fma(value, weight, total)
    assert total
    return total


def _divided(position: Index, divisor: int) -> tuple[Index, Index]:
    """No position lies a whole pixel before the first."""
    whole, rest = divmod(position + divisor, divisor)
    return whole - 1, rest


def _nearest_type(x: TensorType, shape: Shape, **mapping: Any) -> TensorType:
    require_each((len(shape) == x.rank, *(each >= 0 for each in shape)), f"{shape} is not a shape of rank {x.rank}")
    if math.prod(shape):
        require_each(
            (extent >= smaller(count, 1) for extent, count in zip(x.shape, shape, strict=True)),
            "there is nothing to resize",
        )
    return TensorType(shape, x.dtype)


def _nearest(x: Array, shape: Shape, steps: Shape, offsets: Shape, divisors: Shape) -> Array:
    for axis, (count, step, offset, divisor) in enumerate(zip(shape, steps, offsets, divisors, strict=True)):
        x = np.take(x, (np.arange(count) * step + offset) // divisor, axis, mode="clip")
    return x


def _nearest_element(
    position: Position, x: Operand, shape: Shape, steps: Shape, offsets: Shape, divisors: Shape
) -> Expr:
    axes = zip(position, steps, offsets, divisors, x.type.shape, strict=True)
    return x(
        tuple(clamped(_divided(at * step + offset, divisor)[0], extent) for at, step, offset, divisor, extent in axes)
    )


def _interpolate_type(x: TensorType, shape: Shape, **mapping: Any) -> TensorType:
    return TensorType(_nearest_type(x, shape).shape, float_dtype(x))


def _interpolate(x: Array, kernel: str, cubic: float, exclude_outside: bool, **axes: Any) -> Array:
    dtype = x.dtype
    for axis, count in enumerate(axes["shape"]):
        step, offset, divisor, width = (axes[key][axis] for key in ("steps", "offsets", "divisors", "widths"))
        centres = (np.arange(count) * step + offset) / divisor
        if divisor == width == 1:
            x = np.take(x, centres.astype(np.int64), axis, mode="clip")
            continue
        pixels = np.floor(centres).astype(np.int64)[:, None] + taps(kernel, width)
        weights = _weights((pixels - centres[:, None]) / width, kernel, cubic)
        if exclude_outside:
            weights *= (pixels >= 0) & (pixels < x.shape[axis])
        weights /= weights.sum(1, keepdims=True)
        near = np.take(np.moveaxis(x, axis, -1), pixels, -1, mode="clip")
        x = np.moveaxis((near * weights).sum(-1), -1, axis)
    return x.astype(dtype)


def _interpolate_element(
    position: Position, x: Operand, kernel: str, cubic: float, exclude_outside: bool, **axes: Any
) -> Expr:
    dtype = x.type.dtype.compute

    def along(axis: int, extent: int) -> _Taps:
        step, offset, divisor, width = (axes[key][axis] for key in ("steps", "offsets", "divisors", "widths"))
        whole, rest = _divided(position[axis] * step + offset, divisor)
        if divisor == width == 1:
            return [(clamped(whole, extent), None)]
        # The remainder fits 32 bits, which every vector unit can convert.
        fraction = IndexValue(rest).cast(DType.INT32).cast(dtype) * (
            1 / number(divisor, dtype) if is_open(divisor) else 1 / divisor
        )
        weights = {whole + tap: _weight(fraction, tap, kernel, cubic, width) for tap in taps(kernel, width)}
        if exclude_outside:
            weights = {at: select(_within(IndexValue(at), extent), weight, 0) for at, weight in weights.items()}
        if exclude_outside or width != 1:
            scale = 1 / functools.reduce(operator.add, weights.values())
            weights = {at: weight * scale for at, weight in weights.items()}
        return [(clamped(at, extent), weight) for at, weight in weights.items()]

    return _blend(list(itertools.starmap(along, enumerate(x.type.shape))), x)


def _within(pixel: Expr, extent: int) -> Expr:
    return (pixel >= 0) & (pixel <= extent - 1)


def _resize_permuted(order: Shape, **attrs: Any) -> dict[str, Any]:
    return attrs | per_axis(order, **{key: value for key, value in attrs.items() if isinstance(value, tuple)})


def _sample_type(x: TensorType, grid: TensorType, axis: int, kernel: str, padding: str, corners: bool) -> TensorType:
    problem = "the grid must have the image's rank and batch, and a coordinate for each spatial axis"
    require(grid.rank == x.rank > 2, problem)
    require_same((grid.shape[0], grid.shape[axis]), (x.shape[0], x.rank - 2), problem)
    require(kernel in ("nearest", *RADII), f'the mode must be "nearest", "linear" or "cubic", not "{kernel}"')
    known = padding in ("zeros", "border", "reflection")
    require(known, f'the padding must be "zeros", "border" or "reflection", not "{padding}"')
    shape = (*grid.shape[:axis], x.shape[axis], *grid.shape[axis + 1 :])
    require(x.size >= smaller(math.prod(shape), 1), "there is nothing to sample")
    float_dtype(grid)
    return TensorType(shape, float_dtype(x))


def _sample(x: Array, grid: Array, axis: int, kernel: str, padding: str, corners: bool) -> Array:
    x, grid = np.moveaxis(x, axis, -1), np.moveaxis(grid, axis, 0).astype(np.float64)
    axes = []
    for unit, extent in zip(grid[::-1], x.shape[1:-1], strict=True):
        centre = (unit + 1) / 2 * (extent - 1) if corners else ((unit + 1) * extent - 1) / 2
        if kernel == "nearest":
            axes.append([(np.rint(centre), np.ones_like(centre))])
        else:
            pixels = [np.floor(centre) + tap for tap in taps(kernel, 1)]
            axes.append([(pixel, _weights(pixel - centre, kernel, GRID_CUBIC)) for pixel in pixels])
    total = np.zeros((*grid.shape[1:], x.shape[-1]))
    items: Array = np.indices(grid.shape[1:])[0]
    for choice in itertools.product(*axes):
        at, weight, present = [items], 1.0, np.ones(grid.shape[1:], bool)
        for (pixel, factor), extent in zip(choice, x.shape[1:-1], strict=True):
            if padding == "reflection":
                period = max(2 * (extent - corners), 1)
                pixel = np.minimum(pixel % period, period - (not corners) - pixel % period)
            elif padding == "zeros":
                present &= (pixel >= 0) & (pixel < extent)
            at.append(np.nan_to_num(pixel).clip(0, extent - 1).astype(np.int64))
            weight = weight * factor
        total += np.where(present[..., None], x[tuple(at)], 0) * np.expand_dims(weight, -1)
    return np.moveaxis(total, -1, axis).astype(x.dtype)


def _sample_element(
    position: Position, x: Operand, grid: Operand, axis: int, kernel: str, padding: str, corners: bool
) -> Expr:
    dtype, spatial = x.type.dtype.compute, [each for each in range(1, len(position)) if each != axis]
    present: dict[int, Expr] = {}  # by identity, since all indices into an axis of one pixel are equal

    def index(pixel: Expr, extent: int) -> Index:
        if padding == "reflection":
            period = larger(2 * (extent - corners), 1)
            pixel = pixel - call(Primitive.FLOOR, pixel / period) * period
            pixel = minimum(pixel, period - (not corners) - pixel)
        # Clamped as an integer, which holds for NaN too.
        at = Index.of(Computed(minimum(maximum(pixel.cast(DType.INT64), 0), extent - 1), 0, Index.of(extent).hi - 1))
        if padding == "zeros":
            present[id(at)] = _within(pixel, extent)
        return at

    def along(each: int) -> _Taps:
        extent = x.type.shape[each]
        if each not in spatial:
            return [(position[each], None)]
        unit = grid((*position[:axis], Index.of(spatial[::-1].index(each)), *position[axis + 1 :]))
        centre = (unit + 1) * 0.5 * (extent - 1) if corners else ((unit + 1) * extent - 1) * 0.5
        if kernel == "nearest":
            return [(index(call(Primitive.ROUND, centre), extent), None)]
        whole = call(Primitive.FLOOR, centre)
        fraction = (centre - whole).cast(dtype)
        return [(index(whole + tap, extent), _weight(fraction, tap, kernel, GRID_CUBIC)) for tap in taps(kernel, 1)]

    def read(at: Position) -> Expr:
        conditions = [present[id(each)] for each in at if id(each) in present]
        return select(functools.reduce(operator.and_, conditions), x(at), Const(0, dtype)) if conditions else x(at)

    return _blend([along(each) for each in range(len(position))], read)


OPERATORS = (
    Operator("resize_nearest", _nearest_type, _nearest, element=_nearest_element, permuted=_resize_permuted),
    Operator(
        "interpolate",
        _interpolate_type,
        _interpolate,
        element=_interpolate_element,
        permuted=_resize_permuted,
        rereads=True,
    ),
    # The grid has its coordinates along `axis`, where the image has its channels, and the last axis's comes first.
    Operator(
        "grid_sample",
        _sample_type,
        _sample,
        element=_sample_element,
        permuted=lambda order, axis, **rest: {"axis": order.index(axis), **rest},
        rereads=True,
    ),
)
