"""Converters for convolution, pooling and matrix products."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from stages.create.frontends.decompositions import compound, pooling
from stages.create.frontends.decompositions.deformable import deform_conv
from stages.create.frontends.decompositions.einsum import einsum
from stages.create.frontends.onnx.op import Converter, OnnxOp
from stages.errors import PipelineError
from stages.ir.graph import Shape
from stages.ir.operators.operator import Slide
from stages.ir.operators.sliding import Sliding, slides_of, window_count
from stages.ir.scalar.index import ceil_div
from stages.ir.sizes import is_open, larger


def _geometry(call: OnnxOp, kernel: Shape) -> dict[str, Any]:
    extents, rank = call.shape()[2:], len(kernel)
    strides, dilations = call.attr("strides", ()) or (1,) * rank, call.attr("dilations", ()) or (1,) * rank
    pads, auto_pad = call.attr("pads", ()) or (0,) * 2 * rank, call.attr("auto_pad", "NOTSET") or "NOTSET"
    if auto_pad == "VALID":
        pads = (0,) * 2 * rank
    elif auto_pad in ("SAME_UPPER", "SAME_LOWER"):
        totals = [
            larger(0, (ceil_div(extent, stride) - 1) * stride + (size - 1) * dilation + 1 - extent)
            for extent, size, stride, dilation in zip(extents, kernel, strides, dilations, strict=True)
        ]
        less, more = tuple(total // 2 for total in totals), tuple(total - total // 2 for total in totals)
        pads = less + more if auto_pad == "SAME_UPPER" else more + less
    elif auto_pad != "NOTSET":
        call.malformed(f"has the unknown auto_pad {auto_pad!r}")
    return {"strides": strides, "dilations": dilations, "pads": pads}


def _kernel(call: OnnxOp, weights: int = 1) -> Shape:
    kernel = call.shape(weights)[2:]
    if not call.emit.agree(call.attr("kernel_shape", kernel), kernel):
        call.malformed("has a kernel_shape that is not that of its weights")
    return call.shape(weights)[2:]


def convolution(call: OnnxOp, x: str, weights: str, bias: str | None, weights_input: int = 1) -> str:
    attrs = _geometry(call, _kernel(call, weights_input)) | {"groups": call.attr("group", 1)}
    return compound.conv(call.emit, x, weights, bias, **attrs)


def _deform_conv(call: OnnxOp) -> str:
    operands = call.input(0), call.input(1), call.input(2), call.optional(3), call.optional(4)
    groups = call.attr("group", 1), call.attr("offset_group", 1)
    return deform_conv(call.emit, *operands, *groups, **_geometry(call, _kernel(call)))


def _conv_transpose(call: OnnxOp) -> str:
    kernel, extents, auto_pad = _kernel(call), call.shape()[2:], call.attr("auto_pad", "NOTSET")
    geometry, rank = _geometry(call, kernel), len(kernel)
    strides, dilations, pads = geometry["strides"], geometry["dilations"], geometry["pads"]
    spread = compound.spread_extents(extents, kernel, strides, dilations)
    reach = np.array(spread, object) + (call.attr("output_padding", ()) or 0)
    wanted = call.attr("output_shape", ())[-rank:]
    if wanted or auto_pad.startswith("SAME"):
        sizes = np.array(wanted, object) if wanted else np.array(extents, object) * strides
        surplus = np.array([larger(each, 0) for each in reach - sizes], object)
        before = surplus // 2 if auto_pad == "SAME_UPPER" else surplus - surplus // 2
    else:
        sizes, before = reach - pads[:rank] - pads[rank:], np.array(pads[:rank])
    attrs = {"extents": tuple(sizes.tolist()), "before": tuple(before.tolist()), "groups": call.attr("group", 1)}
    operands = call.input(0), call.input(1), call.optional(2)
    return compound.conv(call.emit, *operands, "conv_backward_data", strides=strides, dilations=dilations, **attrs)


def _pool(convert: Callable[[OnnxOp, dict[str, Any]], list[str]]) -> Converter:
    """With the output sizes of ONNX's shape inference and ONNX Runtime, where the specification's text has others.

    Both honour `ceil_mode` with `VALID`. And both divide towards zero, so a kernel that exceeds the padded input by
    less than a stride has one window, and one that does by less than two has none.
    """

    def converter(call: OnnxOp) -> list[str]:
        kernel, ceil_mode = call.attr("kernel_shape"), bool(call.attr("ceil_mode", 0))
        geometry = _geometry(call, kernel) | {"kernel": kernel}
        try:
            slides = slides_of(call.shape()[2:], **geometry)
        except PipelineError as error:
            call.malformed(f"is wrong: {error}")
        for excess in filter(is_open, map(_excess, slides)):
            if not (ceil_mode and call.emit.is_inner(excess)):
                call.emit.require(excess <= 0, "was compiled for inputs that hold its kernel")
        excesses = [0 if is_open(excess) else max(excess, 0) for excess in map(_excess, slides)]
        counts = [window_count(each, ceil_mode or excess > 0) for each, excess in zip(slides, excesses, strict=True)]
        floors = [window_count(each, False) for each in slides]
        # The operator needs a window even where none is kept. Before opset 19, ONNX Runtime takes the excess for pads.
        after = (
            each.after + (excess and excess * (count == 0 or (count > 0 and not ceil_mode and call.opset < 19)))
            for each, count, excess in zip(slides, counts, excesses, strict=True)
        )
        # With automatic padding, a `ceil_mode` that changes nothing makes no other task.
        rounds_up = counts != floors or (ceil_mode and call.attr("auto_pad", "") in ("", "NOTSET"))
        geometry |= {"pads": (*(each.before for each in slides), *after), "ceil_mode": rounds_up}
        results, kept = convert(call, geometry | {"channels_last": False}), [slice(None)] * 2 + [*map(slice, counts)]
        return [y if [*call.emit.type(y).shape[2:]] == counts else compound.sliced(call.emit, y, kept) for y in results]

    return converter


def _excess(slide: Slide) -> int:
    return slide.span - slide.before - slide.extent - slide.after


def _max_pool(call: OnnxOp, geometry: dict[str, Any]) -> list[str]:
    maxima, order = call.emit("max_pool", call.input(), **geometry), "F" if call.attr("storage_order", 0) else "C"
    if call.output_count < 2:
        return [maxima]
    return [maxima, pooling.max_pool_positions(call.emit, call.input(), maxima, geometry, order)]


def _average_pool(call: OnnxOp, geometry: dict[str, Any]) -> list[str]:
    count_pads = bool(call.attr("count_include_pad", 0))
    y = call.emit("average_pool", call.input(), count_pads=count_pads, **geometry)
    sliding = Sliding.of(call.shape(), **geometry)
    # Where a last window hangs over the padded input, ONNX's reference counts the overhang and ONNX Runtime does not.
    # PyTorch's models settle it for ONNX Runtime, but they have no dilation.
    windows = zip(sliding.slides, sliding.outputs, strict=True)
    overhangs = ((n - 1) * each.stride + each.span > each.before + each.extent + each.after for each, n in windows)
    if count_pads and max(geometry["dilations"]) > 1 and any(overhangs):
        call.unsupported("dilations with count_include_pad and ceil_mode (runtimes disagree on the last window)")
    return [y]


def _lp_pool(call: OnnxOp, geometry: dict[str, Any]) -> list[str]:
    return [pooling.lp_pool(call.emit, call.input(), call.attr("p", 2), geometry)]


def _global_lp_pool(call: OnnxOp) -> str:
    if is_open(kernel := call.shape()[2:]):
        emit, p, x = call.emit, call.attr("p", 2), call.emit.widen(call.input())
        total = emit(
            "reduce_sum", emit("pow", emit("abs", x), emit.scalar(p, x)), axes=tuple(range(2, len(call.shape())))
        )
        return emit.cast(emit("pow", total, emit.scalar(1 / p, x)), emit.type(call.input()).dtype)
    geometry = _geometry(call, kernel) | {"kernel": kernel, "ceil_mode": False, "channels_last": False}
    return pooling.lp_pool(call.emit, call.input(), call.attr("p", 2), geometry)


def _global_pool(op: str) -> Converter:
    return lambda call: call.emit(op, call.input(), axes=tuple(range(2, len(call.shape()))))


def gemm(call: OnnxOp) -> str:
    emit, flips = call.emit, (call.attr("transA", 0), call.attr("transB", 0))
    operands = (
        compound.flipped(emit, call.input(number)) if flips[number] else call.input(number) for number in (0, 1)
    )
    product = compound.matmul(emit, *operands)
    return compound.scaled_sum(emit, product, call.attr("alpha", 1), call.optional(2), call.attr("beta", 1))


CONVERTERS: Mapping[str, Converter] = {
    "Conv": lambda call: convolution(call, call.input(0), call.input(1), call.optional(2)),
    "ConvTranspose": _conv_transpose,
    "DeformConv": _deform_conv,
    "MaxPool": _pool(_max_pool),
    "AveragePool": _pool(_average_pool),
    "LpPool": _pool(_lp_pool),
    "GlobalAveragePool": _global_pool("reduce_mean"),
    "GlobalMaxPool": _global_pool("reduce_max"),
    "GlobalLpPool": _global_lp_pool,
    "Gemm": gemm,
    "MatMul": lambda call: compound.matmul(call.emit, call.input(0), call.input(1)),
    "Einsum": lambda call: einsum(call.emit, call.attr("equation"), call.inputs),
}
