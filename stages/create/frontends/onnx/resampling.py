"""Converters for resizing and sampling images."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Mapping
from fractions import Fraction

import numpy as np

from stages.create.frontends.decompositions import resizing
from stages.create.frontends.decompositions.resizing import Axis, Method
from stages.create.frontends.onnx.op import Converter, OnnxOp
from stages.ir.sizes import SizeNeededError, is_open

_ASPECT_POLICIES = {"not_larger": min, "not_smaller": max}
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


CONVERTERS: Mapping[str, Converter] = {
    "Resize": _resize,
    "Upsample": _upsample,
    "GridSample": _grid_sample,
}
