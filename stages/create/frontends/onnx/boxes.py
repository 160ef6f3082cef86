"""Converters for operators on the boxes of a detector."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np

from stages.create.frontends.decompositions import arranging, compound, selecting
from stages.create.frontends.onnx.op import Converter, OnnxOp
from stages.create.limits import require_table
from stages.create.reading import require_control, require_true
from stages.ir.dtypes import DType
from stages.ir.graph import Shape

_POOLINGS = {"avg": ("add", "reduce_mean"), "max": ("maximum", "reduce_max")}  # of corners, and of samples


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


def _gathered_bins(call: OnnxOp, boxes: str, bins: Shape, ratio: int, aligned: bool, mode: str) -> str:
    """For a GPU, which has no template for them."""
    emit, (_, channels, _, _), (count, _), (height, width) = call.emit, call.shape(), call.shape(1), bins
    pixels, (combine, fold), dtype = emit.transpose(call.input(), (0, 2, 3, 1)), _POOLINGS[mode], emit.type(boxes).dtype
    images, shape = emit.reshape(call.input(2), (count, 1, 1, 1)), (count, height * ratio, width * ratio, 1)
    corners = []
    for (row, down), (column, across) in itertools.product(
        *(_samples(call, boxes, axis, shape[axis - 1], aligned) for axis in (2, 3))
    ):
        where = emit("concat", *(arranging.broadcast(emit, each, shape) for each in (images, row, column)), axis=3)
        values = emit.cast(emit("gather_nd", pixels, where, batch=0), dtype)
        corners.append(emit("mul", values, emit("mul", down, across)))
    samples = emit.reshape(
        functools.reduce(functools.partial(emit, combine), corners), (count, height, ratio, width, ratio, channels)
    )
    pooled = compound.reduce(emit, fold, samples, (2, 4), keepdims=False)
    return emit.cast(emit.transpose(pooled, (0, 3, 1, 2)), emit.type(call.input()).dtype)


def _in_pixels(call: OnnxOp, boxes: str) -> str:
    if len(call.shape()) != 4:
        call.malformed("needs images with a batch, channels, rows and columns")
    boxes = call.emit.cast(boxes, call.emit.type(call.input()).dtype.compute)
    return call.emit("mul", boxes, call.emit.scalar(call.attr("spatial_scale", 1.0), boxes))


def _pooled(call: OnnxOp, op: str, boxes: str, images: str, **attrs: Any) -> str:
    emit = call.emit
    require_control(emit, "reads as many pixels as its boxes decide")
    pixels = emit.transpose(call.input(), (0, 2, 3, 1))
    return emit.transpose(emit(op, pixels, boxes, images, dtype=emit.type(boxes).dtype.value, **attrs), (0, 3, 1, 2))


def _roi_align(call: OnnxOp) -> str:
    bins, ratio = (call.attr("output_height", 1), call.attr("output_width", 1)), max(call.attr("sampling_ratio", 0), 0)
    default = "half_pixel" if call.opset >= 16 else "output_half_pixel"
    aligned = call.attr("coordinate_transformation_mode", default) == "half_pixel"
    if (mode := call.attr("mode", "avg")) not in _POOLINGS:
        call.unsupported(f"the mode {mode}")
    boxes = _in_pixels(call, call.input(1))
    if ratio and not call.emit.assumptions:
        return _gathered_bins(call, boxes, bins, ratio, aligned, mode)
    attrs = {"shape": bins, "ratio": ratio, "half_pixel": aligned, "is_max": mode == "max"}
    return _pooled(call, "roi_align", boxes, call.input(2), **attrs)


def _max_roi_pool(call: OnnxOp) -> str:
    """Corners go to the nearest pixel, and halves away from 0."""
    emit = call.emit
    if call.shape(1)[1:] != (5,):
        call.malformed("needs 5 numbers for each box")
    images, boxes = arranging.split(emit, call.input(1), (1, 4), 1)
    boxes, images = _in_pixels(call, boxes), emit.reshape(emit.cast(images, DType.INT64), call.shape(1)[:1])
    whole = emit("trunc", boxes)
    rest = emit("sub", boxes, whole)
    boxes = emit("add", whole, emit("trunc", emit("add", rest, rest)))
    return _pooled(call, "roi_pool", boxes, images, shape=call.attr("pooled_shape"))


def _number(call: OnnxOp, number: int, dtype: DType) -> str | None:
    """Exporters write an absent input as an empty one too."""
    given = call.optional(number)
    if given is None or not call.emit.type(given).size:
        return None
    return call.emit.cast(call.emit.reshape(given, ()), dtype)


def _non_max_suppression(call: OnnxOp) -> str:
    emit, centred = call.emit, call.attr("center_point_box", 0)
    if centred not in (0, 1):
        call.malformed(f"has a center_point_box of {centred}, which must be 0 or 1")
    boxes, scores = (emit.cast(call.input(number), DType.FLOAT32) for number in (0, 1))
    most = _number(call, 2, DType.INT64) or emit.sizes([0], ())
    overlap, least = _number(call, 3, DType.FLOAT32) or emit.scalar(0, boxes), _number(call, 4, DType.FLOAT32)
    ends = (emit(op, overlap, emit.scalar(end, overlap)) for end, op in enumerate(("greater_equal", "less_equal")))
    fits, problem = emit("bitwise_and", *ends), "needs an iou_threshold from 0 to 1"
    if emit.is_constant(fits):
        emit.require(bool(emit.value(fits)), problem)
    else:
        require_true(emit, fits, problem)
    return selecting.suppressed(emit, boxes, scores, most, (overlap, least) if least else (overlap,), bool(centred))


CONVERTERS: Mapping[str, Converter] = {
    "MaxRoiPool": _max_roi_pool,
    "NonMaxSuppression": _non_max_suppression,
    "RoiAlign": _roi_align,
}
