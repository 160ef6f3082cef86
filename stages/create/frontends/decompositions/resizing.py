"""Resizing, from the many conventions for where an output pixel lies to the one that the operators take."""

from __future__ import annotations

import bisect
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from stages.create.builder import GraphBuilder
from stages.create.frontends.decompositions.arranging import broadcast, check
from stages.errors import PipelineError
from stages.ir.dtypes import DType
from stages.ir.operators.resampling import RADII, only_along, taps
from stages.ir.scalar.index import Index
from stages.ir.sizes import SizeNeededError, is_open, larger, size_of, smaller, surely, without_common_factors

_HALF = Fraction(1, 2)
_FINEST = 1 << 29  # parts of a pixel, so that a remainder fits 32 bits
_LONGEST_SCALED = 1 << 16
_MOST_TAPS = 8  # for one output of one node. Beyond that, a pass for each axis is less work.


@dataclass(frozen=True)
class Axis:
    extent: int
    count: int  # of outputs
    scale: Fraction
    region: tuple[Fraction, Fraction] = (Fraction(0), Fraction(1))  # what "tf_crop_and_resize" keeps
    is_stretched: bool = False  # to a count whose ratio to the extent is open, and that takes the place of `scale`


@dataclass(frozen=True)
class Method:
    """The choices of ONNX's Resize."""

    mode: str = "nearest"
    coordinates: str = "half_pixel"
    rounding: str = "round_prefer_floor"
    antialias: bool = False
    cubic: float = -0.75
    exclude_outside: bool = False
    outside: float = 0  # the value where a region leaves the image


def simplest(value: float) -> Fraction:
    """The ratio that a float32 was rounded from: 3/5 for 0.6, so that output 3 reads pixel 5 and not pixel 4."""
    if not math.isfinite(value):
        raise PipelineError(f"a resize needs finite scales and regions, not {value}.")
    exact = Fraction(float(value))
    guess = exact.limit_denominator(4096)
    return guess if np.float32(float(guess)) == np.float32(value) else exact


def sized(extent: int, count: int) -> Axis:
    ratio = tuple(map(size_of, without_common_factors(Index.of(count), Index.of(extent))))
    if is_open(ratio):
        return Axis(extent, count, Fraction(1), is_stretched=True)
    return Axis(extent, count, Fraction(*ratio) if extent and count else Fraction(1))


def scaled(extent: int, scale: float) -> Axis:
    ratio = simplest(scale)
    return Axis(extent, extent * ratio.numerator // ratio.denominator, ratio)


def scaled_in_float32(emit: GraphBuilder, extent: int, scale: float) -> Axis:
    """Of an open extent. Whole numbers give the same count up to some extent, which is far for the scales in use."""
    ratio, extents = simplest(scale), np.arange(_LONGEST_SCALED + 1)
    differs = np.floor(extents.astype(np.float32) * np.float32(scale)) != extents * ratio.numerator // ratio.denominator
    if differs.any() or ratio.denominator.bit_count() > 1:
        if emit.is_inner(extent):
            raise SizeNeededError(f"{emit.origin} scales a size by a number that float32 rounds.")
        emit.require(extent < (int(differs.argmax()) or _LONGEST_SCALED), "was compiled for smaller sizes")
    return scaled(extent, scale)


def _half_pixel(axis: Axis, output: int) -> Fraction:
    return (output + _HALF) / axis.scale - _HALF


def _cropped(axis: Axis, output: int) -> Fraction:
    start, stop = axis.region
    return (start + (stop - start) * (Fraction(output, axis.count - 1) if axis.count > 1 else _HALF)) * (
        axis.extent - 1
    )


# Where an output lies in the input.
_COORDINATES: Mapping[str, Callable[[Axis, int], Fraction]] = {
    "half_pixel": _half_pixel,
    "half_pixel_symmetric": lambda axis, output: (
        _half_pixel(axis, output) + (axis.extent - axis.count / axis.scale) / 2
    ),
    "pytorch_half_pixel": lambda axis, output: _half_pixel(axis, output) * (axis.count > 1),
    "align_corners": lambda axis, output: _cropped(sized(axis.extent, axis.count), output) * (axis.count > 1),
    "asymmetric": lambda axis, output: output / axis.scale,
    "tf_half_pixel_for_nn": lambda axis, output: (output + _HALF) / axis.scale,
    "tf_crop_and_resize": _cropped,
}

# What to add before a floor division by an even divisor.
_ROUNDINGS: Mapping[str, Callable[[int], int]] = {
    "floor": lambda divisor: 0,
    "ceil": lambda divisor: divisor - 1,
    "round_prefer_floor": lambda divisor: divisor // 2 - 1,
    "round_prefer_ceil": lambda divisor: divisor // 2,
}


@dataclass(frozen=True)
class _Line:
    """`count` outputs from number `first`, of which the `o`th lies at `(o * step + offset) / divisor`."""

    count: int
    step: int = 1
    offset: int = 0
    divisor: int = 1
    width: float = 1.0
    first: int = 0


def _line(axis: Axis, method: Method) -> _Line:
    if axis == sized(axis.extent, axis.extent):
        return _Line(axis.count)
    if is_open((axis.extent, axis.count)):
        return _open_line(axis, method)
    locate, kept = _COORDINATES[method.coordinates], range(axis.count)
    if method.coordinates == "tf_crop_and_resize":
        sign = 1 if locate(axis, 1) >= locate(axis, 0) else -1
        low, high = sorted((Fraction(0), Fraction(sign * (axis.extent - 1))))
        first = bisect.bisect_left(kept, low, key=lambda output: sign * locate(axis, output))
        kept = kept[first : bisect.bisect_right(kept, high, key=lambda output: sign * locate(axis, output))] or range(0)
    start = locate(axis, kept.start)
    slope = locate(axis, kept.start + 1) - start
    divisor = min(math.lcm(start.denominator, slope.denominator), _FINEST)
    step, offset = round(slope * divisor), round(start * divisor)
    if method.mode == "nearest":
        step, offset, divisor = 2 * step, 2 * offset + _ROUNDINGS[method.rounding](2 * divisor), 2 * divisor
        common = math.gcd(step, divisor)
        return _Line(len(kept), step // common, offset // common, divisor // common, first=kept.start)
    width = max(float(1 / axis.scale), 1.0) if method.antialias else 1.0
    return _Line(len(kept), step, offset, divisor, width, kept.start)


def _open_line(axis: Axis, method: Method) -> _Line:
    """`_COORDINATES` in whole numbers, since a Fraction cannot hold an open size."""
    extent, count = axis.extent, axis.count
    up, down = (count, extent) if axis.is_stretched else (axis.scale.numerator, axis.scale.denominator)
    lines = {
        "half_pixel": (2 * down, down - up, 2 * up),
        "half_pixel_symmetric": (2 * down, down - up + extent * up - count * down, 2 * up),
        "pytorch_half_pixel": (2 * down, (down - up) * smaller(count - 1, 1), 2 * up),
        "align_corners": (extent - 1, 0, larger(count - 1, 1)),
        "asymmetric": (down, 0, up),
        "tf_half_pixel_for_nn": (2 * down, down, 2 * up),
    }
    if method.coordinates not in lines or (method.antialias and not surely(up >= down)):
        raise SizeNeededError("it crops, or shrinks with antialiasing")
    rounds_down = method.mode == "nearest" and method.rounding.endswith("floor")
    if axis.is_stretched and method.coordinates == "tf_half_pixel_for_nn" and not rounds_down:
        raise SizeNeededError("it would shift an axis whose size turns out to stay")
    step, offset, divisor = lines[method.coordinates]
    if method.mode == "nearest":
        step, offset, divisor = 2 * step, 2 * offset + _ROUNDINGS[method.rounding](2 * divisor), 2 * divisor
    if is_open((step, offset, divisor)):
        return _Line(count, step, offset, divisor)
    common = math.gcd(step, divisor, 0 if method.mode == "nearest" else offset)
    return _Line(count, step // common, offset // common, divisor // common)


def _mapping(lines: Sequence[_Line]) -> dict[str, Any]:
    fields = {"shape": "count", "steps": "step", "offsets": "offset", "divisors": "divisor"}
    return {key: tuple(getattr(line, field) for line in lines) for key, field in fields.items()}


def as_blendable(emit: GraphBuilder, x: str) -> str:
    dtype = emit.type(x).dtype
    return emit.cast(x, DType.FLOAT32 if dtype.itemsize < 4 else DType.FLOAT64) if dtype.is_integer else x


def from_blended(emit: GraphBuilder, x: str, dtype: DType) -> str:
    return emit.cast(emit("round", x) if dtype.is_integer else x, dtype)


def _interpolated(emit: GraphBuilder, x: str, lines: Sequence[_Line], method: Method) -> str:
    dtype, shape, x = emit.type(x).dtype, emit.type(x).shape, as_blendable(emit, x)
    changed = [axis for axis, line in enumerate(lines) if line != _Line(shape[axis])]
    together = math.prod(len(taps(method.mode, lines[axis].width)) for axis in changed) <= _MOST_TAPS
    attrs = _mapping(lines) | {"widths": tuple(line.width for line in lines)}
    attrs |= {"kernel": method.mode, "cubic": method.cubic, "exclude_outside": method.exclude_outside}
    for axes in [changed] if together else [[axis] for axis in changed]:
        x = emit("interpolate", x, **only_along(axes, emit.type(x).shape, **attrs))
    return from_blended(emit, x, dtype)


def require_known(emit: GraphBuilder, x: str, method: Method) -> None:
    for what, choice, known in (
        ("mode", method.mode, ("nearest", *RADII)),
        ("coordinates", method.coordinates, _COORDINATES),
        ("rounding", method.rounding, _ROUNDINGS),
    ):
        check(emit, "resize", x, str(choice) in known, f"the {what} must be one of {', '.join(known)}, not {choice!r}")


def resize(emit: GraphBuilder, x: str, axes: Sequence[Axis], method: Method) -> str:
    """`axes` has an entry for each axis of `x`."""
    require_known(emit, x, method)
    valid = all(not surely(axis.count < 0) and axis.scale > 0 for axis in axes)
    check(emit, "resize", x, valid, "sizes cannot be negative, and scales must be positive")
    lines, shape = [_line(axis, method) for axis in axes], tuple(axis.count for axis in axes)
    if not all(line.count for line in lines):
        return broadcast(emit, emit.scalar(method.outside, x), shape)
    if lines != list(map(_Line, emit.type(x).shape)):
        nearest = method.mode == "nearest"
        x = emit("resize_nearest", x, **_mapping(lines)) if nearest else _interpolated(emit, x, lines, method)
    if emit.type(x).shape == shape:
        return x
    after = tuple(count - line.first - line.count for count, line in zip(shape, lines, strict=True))
    return emit("pad", x, emit.scalar(method.outside, x), before=tuple(line.first for line in lines), after=after)


def repeat(emit: GraphBuilder, x: str, count: int, axis: int) -> str:
    """Each element `count` times in a row."""
    axes = [sized(extent, extent * (count if each == axis else 1)) for each, extent in enumerate(emit.type(x).shape)]
    check(emit, "repeat", x, count >= 0, "the count cannot be negative")
    return resize(emit, x, axes, Method("nearest", "asymmetric", "floor"))


def grid_sample(emit: GraphBuilder, x: str, grid: str, mode: str, padding: str, corners: bool) -> str:
    """`grid` is `(batch, *output, coordinate)`."""
    rank = emit.type(grid).rank
    check(emit, "grid_sample", grid, rank > 2, "a grid is (batch, *output, coordinate)")
    grid = emit.transpose(grid, (0, rank - 1, *range(1, rank - 1)))
    return emit("grid_sample", x, grid, axis=1, kernel=mode, padding=padding, corners=corners)
