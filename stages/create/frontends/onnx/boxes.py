"""Converters for operators on the boxes of a detector."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Mapping

import numpy as np

from stages.create.frontends.decompositions import arranging, compound
from stages.create.frontends.onnx.op import Converter, OnnxOp
from stages.create.limits import require_table
from stages.ir.dtypes import DType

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


CONVERTERS: Mapping[str, Converter] = {"RoiAlign": _roi_align}
