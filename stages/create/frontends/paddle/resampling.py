"""Converters for resizing images."""

from __future__ import annotations

import functools
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from stages.create.frontends.decompositions import resizing
from stages.create.frontends.decompositions.resizing import Axis, Method
from stages.create.frontends.paddle.op import Converter, PaddleOp
from stages.create.limits import require_table

_MODES = {"nearest": "nearest", "linear": "linear", "bilinear": "linear", "trilinear": "linear", "bicubic": "cubic"}


def _axes(call: PaddleOp, extents: tuple[int, ...], keeps_scale: bool) -> list[Axis]:
    """With `keeps_scale`, pixels lie as far apart as the scale says, even where the size was rounded down."""
    stated = [call.integer(name, 0) for name in ("out_d", "out_h", "out_w")][-len(extents) :]
    scales, sizes = call.numbers("Scale scale", ()), call.ints("SizeTensor OutSize", ())
    scales = scales * len(extents) if len(scales) == 1 else scales
    if min(scales, default=0) <= 0 or call.values("SizeTensor"):
        return [resizing.sized(*pair) for pair in zip(extents, sizes or stated, strict=True)]
    pairs = list(zip(extents, scales, strict=True))
    counts = sizes or [int(np.float32(extent) * np.float32(scale)) for extent, scale in pairs]
    return [
        Axis(extent, count, resizing.simplest(scale)) if keeps_scale else resizing.sized(extent, count)
        for (extent, scale), count in zip(pairs, counts, strict=True)
    ]


def _nearest(call: PaddleOp, x: str, axes: list[Axis], corners: bool) -> str:
    """Paddle finds a pixel in float32, which now and then falls just short of it. Such an axis is a gather."""
    emit, exact = call.emit, list(axes)
    for number, axis in enumerate(axes):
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
    if min(axis.count for axis in axes[2:]) < 1:
        call.malformed("has neither a size nor a scale that leaves any pixels")
    if tuple(axis.count for axis in axes) == shape:
        return x
    if mode == "nearest":
        return _nearest(call, x, axes, corners)
    coordinates = "align_corners" if corners else "asymmetric" if is_asymmetric and mode == "linear" else "half_pixel"
    if coordinates == "half_pixel":
        # Paddle gives a single output no extent, so that it lies half a pixel before the first input.
        axes = [Axis(axis.extent, 1, Fraction(1 << 28)) if axis.count == 1 < axis.extent else axis for axis in axes]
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
