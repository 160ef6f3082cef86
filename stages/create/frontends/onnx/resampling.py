"""Converters for resizing and sampling images."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import math
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction

import numpy as np

from stages.create.builder import GraphBuilder
from stages.create.frontends.decompositions import arranging, computed_resizing, resizing
from stages.create.frontends.decompositions.computed_resizing import Span
from stages.create.frontends.decompositions.resizing import Axis, Method
from stages.create.frontends.onnx.op import Converter, OnnxOp
from stages.create.size_arithmetic import LARGEST_SHAPE
from stages.ir.dtypes import DType
from stages.ir.sizes import SizeNeededError, is_open

_ASPECT_POLICIES = {"not_larger": "minimum", "not_smaller": "maximum"}
_DEEPEST = 8  # nodes, through which the elements of a list of scales are followed
_OLD_MODES = {"bilinear": "linear", "bicubic": "cubic"}
_WHOLE_FLOATS = 1 << 24  # beyond which float32 lacks some whole numbers


def _given(call: OnnxOp, number: int) -> str | None:
    """Exporters write an absent input as an empty one too."""
    x = call.optional(number)
    return x if x and 0 not in call.shape(number) else None


def _product(extent: int, scale: float) -> Fraction:
    """In float32, as ONNX Runtime has it. ONNX's shape inference does not round it, and then may be a pixel short."""
    exact = extent * Fraction(float(np.float32(scale)))
    return Fraction(float(np.float32(float(exact)))) if abs(exact) < _WHOLE_FLOATS else exact


def _scaled(call: OnnxOp, extent: int, scale: float) -> Axis:
    """The size comes from the scale as it is written: 11 times the float32 of 13/11 is below 13."""
    if is_open(extent):
        return resizing.scaled_in_float32(call.emit, extent, scale)
    return Axis(extent, math.floor(_product(extent, scale)), resizing.simplest(scale))


def _either(call: OnnxOp, floats: Sequence[str | None], exact: Callable[[], str], computed: Callable[[], str]) -> str:
    """In whole numbers if the scales and the region are at hand and the sizes allow it, and else as the model runs."""
    emit = call.emit
    if not emit.assumptions:
        return exact()
    if all(emit.is_constant(each) or emit.decided_value(each) is not None for each in filter(None, floats)):
        if not (is_open(call.shape()) or call.optional(3)):
            return exact()
        undo = emit.checkpoint()
        with contextlib.suppress(SizeNeededError):
            return exact()
        undo()
    return computed()


def _entries(emit: GraphBuilder, x: str, depth: int = _DEEPEST) -> list[float | None]:
    """Those elements of a short list that are constants or sizes. Exporters join them to the computed ones."""
    type, node = emit.type(x), emit.producers.get(x)
    if emit.is_constant(x):
        return list(emit.value(x).ravel().tolist())
    unknown: list[float | None] = [None] * type.size
    if not (node and depth and type.rank <= 1) or any(is_open(emit.type(each).shape) for each in node.inputs):
        return unknown
    if node.op == "sizes":
        return list(node.attrs["values"])
    if any(emit.type(each).size > LARGEST_SHAPE for each in node.inputs):
        return unknown
    if node.op in ("concat", "reshape", "identity") or (node.op == "cast" and type.dtype is DType.FLOAT32):
        return [entry for each in node.inputs for entry in _entries(emit, each, depth - 1)]
    if node.op == "div" and all(emit.type(each) == type for each in node.inputs):  # a new shape over the old one
        pairs = zip(*(_entries(emit, each, depth - 1) for each in node.inputs), strict=True)
        return [1.0 if a is not None and a == b else None for a, b in pairs]
    return unknown


def _scalars(call: OnnxOp, x: str, idle: Sequence[float]) -> list[tuple[str, bool]]:
    """Each element in float32, and whether it is sure to be the one of `idle`, which changes nothing."""
    emit, found = call.emit, []
    vector = emit.cast(emit.reshape(x, (len(idle),)), DType.FLOAT32)
    for at, (entry, same) in enumerate(zip(_entries(emit, x), idle, strict=True)):
        element = emit.reshape(arranging.along(emit, vector, 0, slice(at, at + 1)), ())
        found.append((element if entry is None else computed_resizing.number(emit, entry), entry == same))
    return found


def _scaled_spans(call: OnnxOp, scales: str, extents: Sequence[int]) -> list[Span | None]:
    pairs = zip(extents, _scalars(call, scales, [1] * len(extents)), strict=True)
    return [None if stays else computed_resizing.scaled(call.emit, extent, scale) for extent, (scale, stays) in pairs]


def _upsample(call: OnnxOp) -> str:
    """Also Resize of opset 10. They do not say how to round, and ONNX Runtime rounds up along the axes that shrink."""
    emit, x, mode = call.emit, call.input(), call.attr("mode", "nearest")
    scales = emit.constant(np.array(call.attr("scales"), np.float32)) if call.opset < 9 else call.input(1)
    method = Method(_OLD_MODES.get(mode, mode), "asymmetric", "floor")

    def exact() -> str:
        factors = call.known(scales, "its scales").ravel().tolist()
        axes = [_scaled(call, *pair) for pair in zip(call.shape(), factors, strict=True)]
        if mode != "nearest":
            return resizing.resize(emit, x, axes, method)
        shrunk = [axis if axis.scale < 1 else resizing.sized(axis.extent, axis.extent) for axis in axes]
        grown = [axis if axis.scale >= 1 else resizing.sized(axis.count, axis.count) for axis in axes]
        smaller = resizing.resize(emit, x, shrunk, dataclasses.replace(method, rounding="ceil"))
        return resizing.resize(emit, smaller, grown, method)

    def computed() -> str:
        spans = {axis: span for axis, span in enumerate(_scaled_spans(call, scales, call.shape())) if span}
        return computed_resizing.resize(emit, x, spans, method, shrinking="ceil")

    return _either(call, [scales], exact, computed)


def _given_axes(call: OnnxOp, extents: list[int], policy: str) -> list[Axis]:
    if _given(call, 2):
        return [_scaled(call, *pair) for pair in zip(extents, call.value(2).ravel().tolist(), strict=True)]
    axes = [resizing.sized(*pair) for pair in zip(extents, call.sizes(3), strict=True)]
    if policy == "stretch":
        return axes
    if any(is_open((axis.extent, axis.count)) for axis in axes):
        raise SizeNeededError(f"{call.label} keeps the aspect ratio of open sizes.")
    scale = (min if policy == "not_larger" else max)(axis.scale for axis in axes)
    return [Axis(extent, math.floor(_product(extent, float(scale)) + Fraction(1, 2)), scale) for extent in extents]


def _given_spans(call: OnnxOp, extents: list[int], policy: str) -> list[Span | None]:
    """None for an axis that keeps its size."""
    if scales := _given(call, 2):
        return _scaled_spans(call, scales, extents)
    emit, pairs = call.emit, list(zip(extents, call.sizes(3), strict=True))
    if policy == "stretch":
        return [None if extent == count else computed_resizing.sized(emit, extent, count) for extent, count in pairs]
    ratios = (computed_resizing.sized(emit, *pair).scale for pair in pairs)
    scale = functools.reduce(functools.partial(emit, _ASPECT_POLICIES[policy]), ratios)
    return [computed_resizing.scaled(emit, extent, scale, rounds=True) for extent in extents]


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
    emit, shape, policy = call.emit, call.shape(), call.attr("keep_aspect_ratio_policy", "stretch")
    if bool(_given(call, 2)) == bool(_given(call, 3)):
        call.malformed("needs either scales or sizes")
    if _given(call, 3) and policy not in ("stretch", *_ASPECT_POLICIES):
        call.unsupported(f"the aspect ratio policy {policy}")
    chosen = list(map(call.axis, call.attr("axes", range(len(shape)))))
    extents, count = [shape[axis] for axis in chosen], len(chosen)
    roi = _given(call, 1) if method.coordinates == "tf_crop_and_resize" else None

    def exact() -> str:
        given = _given_axes(call, extents, policy)
        if roi:
            ends = list(map(resizing.simplest, call.value(1).ravel().tolist()))
            regions = zip(ends[:count], ends[count:], strict=True)
            given = [dataclasses.replace(axis, region=region) for axis, region in zip(given, regions, strict=True)]
        axes = {axis: resizing.sized(extent, extent) for axis, extent in enumerate(shape)}
        axes.update(zip(chosen, given, strict=True))
        return resizing.resize(emit, call.input(), list(axes.values()), method)

    def computed() -> str:
        spans = dict(zip(chosen, _given_spans(call, extents, policy), strict=True))
        if roi:
            ends = _scalars(call, roi, [0] * count + [1] * count)
            for axis, (start, is_first), (stop, is_last) in zip(chosen, ends[:count], ends[count:], strict=True):
                if not (is_first and is_last):
                    span = spans[axis] or Span(shape[axis], computed_resizing.number(emit, 1))
                    spans[axis] = dataclasses.replace(span, region=(start, stop))
        changed = {axis: span for axis, span in spans.items() if span}
        return computed_resizing.resize(emit, call.input(), changed, method)

    return _either(call, [roi, _given(call, 2)], exact, computed)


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
