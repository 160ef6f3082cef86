"""Converters for resizing and sampling images."""

from __future__ import annotations

import dataclasses
import functools
import itertools
import math
from collections.abc import Mapping
from fractions import Fraction

import numpy as np

from stages.create.frontends.decompositions import arranging, compound, resizing
from stages.create.frontends.decompositions.resizing import Axis, Method
from stages.create.frontends.onnx.op import Converter, OnnxOp
from stages.create.limits import require_table
from stages.ir.dtypes import DType
from stages.ir.sizes import SizeNeededError, is_open

_ASPECT_POLICIES = {"not_larger": min, "not_smaller": max}
_POOLINGS = {"avg": ("add", "reduce_mean"), "max": ("maximum", "reduce_max")}  # of corners, and of samples
_OLD_MODES = {"bilinear": "linear", "bicubic": "cubic"}
_WHOLE_FLOATS = 1 << 24  # beyond which float32 lacks some whole numbers


def _numbers(call: OnnxOp, number: int) -> list[float]:
    """Exporters write an absent input as an empty one too."""
    given = call.optional(number) is not None and all(call.shape(number))
    if given and call.emit.type(call.input(number)).dtype.is_integer:
        return list(call.sizes(number))
    return list(call.value(number).ravel().tolist()) if given else []


def _product(extent: int, scale: float) -> Fraction:
    """In float32, as ONNX Runtime has it. ONNX's shape inference does not round it, and then may be a pixel short."""
    exact = extent * Fraction(float(np.float32(scale)))
    return Fraction(float(np.float32(float(exact)))) if abs(exact) < _WHOLE_FLOATS else exact


def _scaled(call: OnnxOp, extent: int, scale: float) -> Axis:
    """The size comes from the scale as it is written: 11 times the float32 of 13/11 is below 13."""
    if is_open(extent):
        return resizing.scaled_in_float32(call.emit, extent, scale)
    return Axis(extent, math.floor(_product(extent, scale)), resizing.simplest(scale))


def _upsample(call: OnnxOp) -> str:
    """Also Resize of opset 10."""
    emit, x, mode = call.emit, call.input(), call.attr("mode", "nearest")
    axes = [_scaled(call, *pair) for pair in zip(call.shape(), _numbers(call, 1), strict=True)]
    if mode != "nearest":
        return resizing.resize(emit, x, axes, Method(_OLD_MODES.get(mode, mode), "asymmetric"))
    # These opsets do not say how to round. ONNX Runtime rounds up along the axes that shrink.
    shrunk = [axis if axis.scale < 1 else resizing.sized(axis.extent, axis.extent) for axis in axes]
    grown = [axis if axis.scale >= 1 else resizing.sized(axis.count, axis.count) for axis in axes]
    x = resizing.resize(emit, x, shrunk, Method(mode, "asymmetric", "ceil"))
    return resizing.resize(emit, x, grown, Method(mode, "asymmetric", "floor"))


def _given_axes(call: OnnxOp, extents: list[int]) -> list[Axis]:
    scales, sizes, policy = _numbers(call, 2), _numbers(call, 3), call.attr("keep_aspect_ratio_policy", "stretch")
    if bool(scales) == bool(sizes):
        call.malformed("needs either scales or sizes")
    if scales:
        return [_scaled(call, *pair) for pair in zip(extents, scales, strict=True)]
    axes = [
        resizing.sized(extent, int(size) if isinstance(size, float) else size)
        for extent, size in zip(extents, sizes, strict=True)
    ]
    if policy == "stretch":
        return axes
    if policy not in _ASPECT_POLICIES:
        call.unsupported(f"the aspect ratio policy {policy}")
    if any(is_open((axis.extent, axis.count)) for axis in axes):
        raise SizeNeededError(f"{call.label} keeps the aspect ratio of open sizes.")
    scale = _ASPECT_POLICIES[policy](axis.scale for axis in axes)
    return [Axis(extent, math.floor(_product(extent, float(scale)) + Fraction(1, 2)), scale) for extent in extents]


def _resize(call: OnnxOp) -> str:
    if call.opset < 11:
        return _upsample(call)
    method = Method(
        call.attr("mode", "nearest"),
        call.attr("coordinate_transformation_mode", "half_pixel"),
        call.attr("nearest_mode", "round_prefer_floor"),
        bool(call.attr("antialias", 0)),
        call.attr("cubic_coeff_a", -0.75),
        bool(call.attr("exclude_outside", 0)),
        call.attr("extrapolation_value", 0.0),
    )
    shape = call.shape()
    chosen = list(map(call.axis, call.attr("axes", range(len(shape)))))
    given = _given_axes(call, [shape[axis] for axis in chosen])
    if method.coordinates == "tf_crop_and_resize" and (roi := list(map(resizing.simplest, _numbers(call, 1)))):
        regions = zip(roi[: len(given)], roi[len(given) :], strict=True)
        given = [dataclasses.replace(axis, region=region) for axis, region in zip(given, regions, strict=True)]
    axes = {axis: resizing.sized(extent, extent) for axis, extent in enumerate(shape)}
    axes.update(zip(chosen, given, strict=True))
    return resizing.resize(call.emit, call.input(), list(axes.values()), method)


def _grid_sample(call: OnnxOp) -> str:
    mode, padding = call.attr("mode", "linear"), call.attr("padding_mode", "zeros")
    if not call.emit.type(call.input()).dtype.is_float:
        call.unsupported("an image that is not floating point")
    corners = bool(call.attr("align_corners", 0))
    return resizing.grid_sample(call.emit, call.input(0), call.input(1), _OLD_MODES.get(mode, mode), padding, corners)


def _samples(call: OnnxOp, boxes: str, axis: int, count: int, aligned: bool) -> list[tuple[str, str]]:
    """Along one axis of the image, the pixel before and after each of a box's `count` samples, with its weight."""
    emit, extent, column = call.emit, call.shape()[axis], 3 - axis

    def apply(op: str, x: str, value: float) -> str:
        return emit(op, x, emit.scalar(value, x))

    start, stop = (arranging.along(emit, boxes, 1, slice(each, each + 1)) for each in (column, column + 2))
    size = emit("sub", stop, start)
    start, size = (apply("sub", start, 0.5), size) if aligned else (start, apply("maximum", size, 1))
    require_table(count, call.label)
    places = emit.constant(((np.arange(count) + 0.5) / count).astype(emit.type(boxes).dtype.numpy))
    at = emit("add", start, emit("mul", size, places))
    at = emit.reshape(at, (call.shape(1)[0], *((count, 1) if axis == 2 else (1, count)), 1))
    counts = emit("bitwise_and", apply("greater_equal", at, -1), apply("less_equal", at, extent))
    at = apply("minimum", apply("maximum", at, 0), extent - 1)
    before, beyond = emit.cast(at, DType.INT64), emit("sub", at, emit("floor", at))
    after = apply("minimum", apply("add", before, 1), extent - 1)
    weights = (
        emit("select", counts, each, emit.scalar(0, at)) for each in (emit("sub", emit.scalar(1, at), beyond), beyond)
    )
    return list(zip((before, after), weights, strict=True))


def _roi_align(call: OnnxOp) -> str:
    emit, (_, channels, _, _), (count, _) = call.emit, call.shape(), call.shape(1)
    height, width, ratio = call.attr("output_height", 1), call.attr("output_width", 1), call.attr("sampling_ratio", 0)
    if ratio <= 0:
        call.unsupported("a sampling_ratio of 0, where the boxes decide the number of samples")
    default = "half_pixel" if call.opset >= 16 else "output_half_pixel"
    aligned = call.attr("coordinate_transformation_mode", default) == "half_pixel"
    if (mode := call.attr("mode", "avg")) not in _POOLINGS:
        call.unsupported(f"the mode {mode}")
    combine, fold = _POOLINGS[mode]
    dtype = emit.type(call.input()).dtype
    pixels, boxes = emit.transpose(call.input(), (0, 2, 3, 1)), emit.cast(call.input(1), dtype.compute)
    boxes = emit("mul", boxes, emit.scalar(call.attr("spatial_scale", 1.0), boxes))
    images, shape = emit.reshape(call.input(2), (count, 1, 1, 1)), (count, height * ratio, width * ratio, 1)
    corners = []
    for (row, down), (column, across) in itertools.product(
        *(_samples(call, boxes, axis, shape[axis - 1], aligned) for axis in (2, 3))
    ):
        where = emit("concat", *(arranging.broadcast(emit, each, shape) for each in (images, row, column)), axis=3)
        values = emit.cast(emit("gather_nd", pixels, where, batch=0), dtype.compute)
        corners.append(emit("mul", values, emit("mul", down, across)))
    samples = functools.reduce(functools.partial(emit, combine), corners)
    bins = emit.reshape(samples, (count, height, ratio, width, ratio, channels))
    return emit.cast(emit.transpose(compound.reduce(emit, fold, bins, (2, 4), keepdims=False), (0, 3, 1, 2)), dtype)


CONVERTERS: Mapping[str, Converter] = {
    "Resize": _resize,
    "Upsample": _upsample,
    "GridSample": _grid_sample,
    "RoiAlign": _roi_align,
}
