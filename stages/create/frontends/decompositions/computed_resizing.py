"""Resizing by scales and regions that the model computes as it runs, one axis at a time.

Each output's place is worked out in float32, in ONNX Runtime's order of operations, so the same pixel is nearest.
"""

from __future__ import annotations

import functools
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from stages.create.builder import GraphBuilder
from stages.create.frontends.decompositions import arranging, compound
from stages.create.frontends.decompositions.resizing import Method, as_blendable, from_blended, require_known
from stages.create.reading import read_computed
from stages.ir.dtypes import DType
from stages.ir.operators.resampling import RADII
from stages.ir.sizes import is_open, smaller, typical

_MOST_WRITTEN_OUT = 8  # taps


@dataclass(frozen=True)
class Span:
    """What becomes of one axis. Its tensors are scalars of float32."""

    count: int
    scale: str
    region: tuple[str, str] | None = None


def number(emit: GraphBuilder, size: float) -> str:
    """A size or a constant, as a scalar of float32."""
    if isinstance(size, float):
        return emit.constant(np.array(size, np.float32))
    return emit.cast(emit.sizes([size], ()), DType.FLOAT32)


class _Floats:
    """Applies an operator to tensors of float32 and to numbers."""

    def __init__(self, emit: GraphBuilder) -> None:
        self.emit = emit

    def __call__(self, op: str, *operands: str | float) -> str:
        return self.emit(op, *(each if isinstance(each, str) else number(self.emit, each) for each in operands))


def scaled(emit: GraphBuilder, extent: int, scale: str, rounds: bool = False) -> Span:
    """The count is the extent times the scale, rounded down unless it `rounds`."""
    f = _Floats(emit)
    product = f("mul", extent, scale)
    is_valid = emit("bitwise_and", f("greater", scale, 0), emit("is_finite", scale))
    count = emit.cast(f("select", is_valid, f("add", product, 0.5) if rounds else product, -1), DType.INT64)
    usual = typical(extent) * (np.clip(np.nan_to_num(emit.value(scale)), 0, 64) if emit.is_constant(scale) else 1)
    size = read_computed(emit, count, max(int(usual), 1))
    emit.require(size >= 0, "needs scales that are finite and above 0")
    return Span(emit.named(size), scale)


def sized(emit: GraphBuilder, extent: int, count: int) -> Span:
    return Span(count, _Floats(emit)("div", count, extent))


def _places(f: _Floats, extent: int, span: Span, coordinates: str) -> str:
    """Where each output lies in the input."""
    count, scale = span.count, span.scale
    outputs = f.emit.cast(f.emit.positions(count), DType.FLOAT32)
    centres, stays = f("div", f("add", outputs, 0.5), scale), f("equal", scale, 1)

    def unless_alone(places: str, alone: str | float) -> str:
        return f("select", f("greater", count, 1), places, alone)

    match coordinates:
        case "asymmetric":
            places = f("div", outputs, scale)
        case "tf_half_pixel_for_nn":
            places = centres
        case "half_pixel":
            places = f("sub", centres, 0.5)
        case "pytorch_half_pixel":
            places = unless_alone(f("sub", centres, 0.5), 0)
        case "half_pixel_symmetric":
            offset = f("mul", f("mul", extent, 0.5), f("sub", 1, f("div", count, f("mul", scale, extent))))
            centres = f("div", *(f.emit.cast(each, DType.FLOAT64) for each in (f("add", outputs, 0.5), scale)))
            wide = f("add", f.emit.cast(offset, DType.FLOAT64), centres)
            places = f.emit.cast(f("sub", wide, f.emit.scalar(0.5, wide)), DType.FLOAT32)
        case _ if span.region:
            start, stop = span.region
            steps = f("div", f("mul", f("mul", outputs, f("sub", stop, start)), extent - 1), count - 1)
            middle = f("mul", f("mul", f("add", start, stop), 0.5), extent - 1)
            places = unless_alone(f("add", f("mul", start, extent - 1), steps), middle)
            stays = f("bitwise_and", stays, f("bitwise_and", f("equal", start, 0), f("equal", stop, 1)))
        case _:
            alone = 0.0 if coordinates == "align_corners" else f("mul", extent - 1, 0.5)
            places = unless_alone(f("div", f("mul", outputs, extent - 1), count - 1), alone)
    return f("select", stays, outputs, places)


def _pixels(f: _Floats, pixels: str, extent: int) -> str:
    """As indices. They are clamped as integers, which holds for NaN too."""
    emit, indices = f.emit, f.emit.cast(pixels, DType.INT64)
    return compound.clip(emit, indices, emit.scalar(0, indices), emit.scalar(extent - 1, indices))


def _nearest(f: _Floats, places: str, rounding: str) -> str:
    if rounding in ("floor", "ceil"):
        return f(rounding, places)
    before = f("floor", places)
    is_nearer = f("greater" if rounding == "round_prefer_floor" else "greater_equal", f("sub", places, before), 0.5)
    return f("select", is_nearer, f("add", before, 1), before)


def _weights(f: _Floats, d: str, method: Method) -> str:
    """Of pixels at the distance `d`."""
    if method.mode == "linear":
        return f("maximum", f("sub", 1, d), 0)
    a = float(method.cubic)
    near = f("add", f("mul", f("mul", f("sub", f("mul", d, a + 2), a + 3), d), d), 1)
    far = f("mul", f("sub", f("mul", f("add", f("mul", f("sub", d, 5), d), 8), d), 4), a)
    return f("select", f("less", d, 1), near, f("select", f("less", d, 2), far, 0))


def _taps(f: _Floats, places: str, extent: int, scale: str, method: Method) -> tuple[str, str]:
    """The indices and the weights of the pixels that go into each output, as `(taps, outputs)`."""
    emit, reach, before = f.emit, RADII[method.mode], f("floor", places)
    if method.antialias:
        # Only an empty output has a filter that is wider than twice the image.
        narrowing = f("minimum", scale, 1)
        widest = f("minimum", f("ceil", f("div", reach, narrowing)), reach * (2 * extent + 1))
        reach = emit.named(
            read_computed(emit, emit.cast(f("select", f("greater", scale, 0), widest, 1), DType.INT64), 4)
        )
    pixels = f("add", before, f("sub", emit.cast(emit.positions(2 * reach, 0, 2), DType.FLOAT32), reach - 1))
    distances = f("abs", f("sub", pixels, places))
    weights = _weights(f, f("mul", distances, narrowing) if method.antialias else distances, method)
    if method.exclude_outside:
        weights = f("select", _is_inside(f, pixels, extent), weights, 0)
    if method.exclude_outside or method.antialias:
        weights = f("div", weights, emit("reduce_sum", weights, axes=(0,)))
    # A pixel that does not count is not read, or a NaN would spread along an axis that turns out to stay.
    return _pixels(f, f("select", f("equal", weights, 0), before, pixels), extent), weights


def _blended(emit: GraphBuilder, x: str, axis: int, indices: str, weights: str) -> str:
    """A known number of taps is written out, so that they are summed as they are read."""
    (taps, count), type = emit.type(indices).shape, emit.type(x)
    weights = emit.reshape(emit.cast(weights, type.dtype), (taps, count, *[1] * (type.rank - 1 - axis)))
    if is_open(taps) or taps > _MOST_WRITTEN_OUT:
        terms = emit("mul", emit("gather", x, indices, axis=axis), weights)
        return compound.reduce(emit, "reduce_sum", terms, [axis], keepdims=False)

    def term(tap: int) -> str:
        at, weight = (arranging.along(emit, each, 0, slice(tap, tap + 1)) for each in (indices, weights))
        return emit(
            "mul", emit("gather", x, emit.reshape(at, (count,)), axis=axis), compound.without_axes(emit, weight, [0])
        )

    return functools.reduce(functools.partial(emit, "add"), map(term, range(taps)))


def _is_inside(f: _Floats, places: str, extent: int) -> str:
    return f("bitwise_and", f("greater_equal", places, 0), f("less_equal", places, extent - 1))


def resize(emit: GraphBuilder, x: str, spans: Mapping[int, Span], method: Method, shrinking: str | None = None) -> str:
    """The axes that `spans` lacks stay. Those that shrink are rounded as `shrinking` says, if it does."""
    require_known(emit, x, method)
    f, type, masks = _Floats(emit), emit.type(x), []
    x = x if method.mode == "nearest" else emit.widen(as_blendable(emit, x))
    for axis, span in sorted(spans.items()):
        extent, behind = type.shape[axis], (1,) * (type.rank - 1 - axis)
        emit.require(span.count >= 0, "was given a size below 0")
        emit.require(extent >= smaller(span.count, 1), "has nothing to resize")
        places = _places(f, extent, span, method.coordinates)
        if span.region:
            masks.append(emit.reshape(_is_inside(f, places, extent), (span.count, *behind)))
        if method.mode == "nearest":
            pixels = _nearest(f, places, method.rounding)
            if shrinking:
                pixels = f("select", f("less", span.scale, 1), _nearest(f, places, shrinking), pixels)
            x = emit("gather", x, _pixels(f, pixels, extent), axis=axis)
        else:
            x = _blended(emit, x, axis, *_taps(f, places, extent, span.scale, method))
    x = x if method.mode == "nearest" else from_blended(emit, x, type.dtype)
    for is_inside in masks:
        x = emit("select", is_inside, x, emit.scalar(method.outside, x))
    return x
