"""Converters for resizing images."""

from __future__ import annotations

import functools
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from stages.create.builder import GraphBuilder
from stages.create.frontends.decompositions import resizing
from stages.create.frontends.decompositions.resizing import Axis, Method
from stages.create.frontends.paddle.op import Converter, PaddleOp
from stages.create.limits import require_table
from stages.ir.dtypes import DType
from stages.ir.sizes import is_open, larger, smaller

_MODES = {"nearest": "nearest", "linear": "linear", "bilinear": "linear", "trilinear": "linear", "bicubic": "cubic"}


def _axes(call: PaddleOp, extents: tuple[int, ...], keeps_scale: bool) -> list[Axis]:
    """With `keeps_scale`, pixels lie as far apart as the scale says, even where the size was rounded down."""
    stated = [call.integer(name, 0) for name in ("out_d", "out_h", "out_w")][-len(extents) :]
    scales, sizes = call.numbers("Scale scale", ()), call.ints("SizeTensor OutSize", ())
    scales = scales * len(extents) if len(scales) == 1 else scales
    if min(scales, default=0) <= 0 or call.values("SizeTensor"):
        return [resizing.sized(*pair) for pair in zip(extents, sizes or stated, strict=True)]
    pairs = list(zip(extents, scales, strict=True))
    counts = sizes or [_count(call, *pair) for pair in pairs]
    return [
        Axis(extent, count, resizing.simplest(scale)) if keeps_scale else resizing.sized(extent, count)
        for (extent, scale), count in zip(pairs, counts, strict=True)
    ]


def _count(call: PaddleOp, extent: int, scale: float) -> int:
    if is_open(extent):
        return resizing.scaled_in_float32(call.emit, extent, scale).count
    return int(np.float32(extent) * np.float32(scale))


def _open_places(emit: GraphBuilder, axis: Axis, corners: bool) -> str | None:
    """The pixel for each output, with every step rounded to float32. None if whole numbers find the same."""

    def rounded(op: str, a: str, b: str) -> str:
        return emit.cast(emit.cast(emit(op, a, b), DType.FLOAT32), DType.FLOAT64)

    is_exact = not (corners or axis.is_stretched) and axis.scale.numerator.bit_count() == 1
    if is_exact or axis == resizing.sized(axis.extent, axis.extent):
        return None
    ratio = (axis.extent, axis.count) if axis.is_stretched else (axis.scale.denominator, axis.scale.numerator)
    ratio = (axis.extent - 1, larger(axis.count - 1, 1)) if corners else ratio
    outputs = emit.cast(emit.positions(axis.count), DType.FLOAT64)
    places = rounded("mul", rounded("div", *(emit.scalar(each, outputs) for each in ratio)), outputs)
    found = emit.cast(rounded("add", places, emit.scalar(corners / 2, places)), DType.INT64)
    return emit("minimum", found, emit.scalar(axis.extent - 1, found))


def _nearest(call: PaddleOp, x: str, axes: list[Axis], corners: bool) -> str:
    """Paddle finds a pixel in float32, which now and then falls just short of it. Such an axis is a gather."""
    emit, exact = call.emit, list(axes)
    for number, axis in enumerate(axes):
        if is_open((axis.extent, axis.count)):
            if places := _open_places(emit, axis, corners):
                x, exact[number] = emit("gather", x, places, axis=number), resizing.sized(axis.count, axis.count)
            continue
        require_table(axis.count, call.label)
        step = Fraction(axis.extent - 1, max(axis.count - 1, 1)) if corners else 1 / axis.scale
        outputs = np.arange(axis.count)
        rounded = np.float32(float(step)) * outputs.astype(np.float32) + np.float32(corners / 2)
        found = np.minimum(rounded.astype(np.int64), axis.extent - 1)
        if (found != (2 * outputs * step.numerator + corners * step.denominator) // (2 * step.denominator)).any():
            x, exact[number] = emit("gather", x, emit.constant(found), axis=number), resizing.sized(*[axis.count] * 2)
    method = Method("nearest", *(("align_corners", "round_prefer_ceil") if corners else ("asymmetric", "floor")))
    return resizing.resize(emit, x, exact, method)


def _resize(call: PaddleOp, keeps_scale: bool, x: str) -> str:
    shape, mode = call.emit.type(x).shape, call.choice("interp_method", _MODES, "bilinear")
    corners, is_asymmetric = call.flag("align_corners", True), call.integer("align_mode", 1) == 1
    axes = [*(resizing.sized(extent, extent) for extent in shape[:2]), *_axes(call, shape[2:], keeps_scale)]
    if any(axis.count < 1 for axis in axes[2:] if not is_open(axis.count)):
        call.malformed("has neither a size nor a scale that leaves any pixels")
    if tuple(axis.count for axis in axes) == shape:
        return x
    for axis in axes[2:]:
        call.emit.require(axis.count > 0, "leaves no pixels")
    if is_open(growth := sum(abs(axis.count - axis.extent) for axis in axes)) and any(axis.scale != 1 for axis in axes):
        call.emit.require(growth > 0, "was compiled for sizes that its scale changes")
    if mode == "nearest":
        return _nearest(call, x, axes, corners)
    coordinates = "align_corners" if corners else "asymmetric" if is_asymmetric and mode == "linear" else "half_pixel"
    if coordinates == "half_pixel":
        # Paddle gives a single output no extent, so that it lies half a pixel before the first input.
        for axis in (axis for axis in axes if is_open(axis.count)):
            call.emit.require(axis.count >= smaller(axis.extent, 2), "was compiled for more than one output")
        axes = [Axis(axis.extent, 1, Fraction(1 << 28)) if axis.count == 1 != axis.extent else axis for axis in axes]
    return resizing.resize(call.emit, x, axes, Method(mode, coordinates))


def _interpolation(keeps_scale: bool) -> Callable[[PaddleOp], str]:
    return lambda call: call.channels_first("X", functools.partial(_resize, call, keeps_scale))


_NAMES = " ".join(f"{mode}_interp" for mode in _MODES)

CONVERTERS = (
    Converter(_NAMES, "", _interpolation(keeps_scale=False)),
    Converter(
        _NAMES.replace("interp", "interp_v2"), _NAMES, _interpolation(keeps_scale=True), "X OutSize SizeTensor Scale"
    ),
)
