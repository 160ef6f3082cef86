"""Converters for convolution, pooling and matrix products."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from stages.create.frontends.decompositions import compound, pooling
from stages.create.frontends.decompositions.einsum import einsum
from stages.create.frontends.onnx.op import Converter, OnnxOp
from stages.ir.graph import Shape
from stages.ir.operators.sliding import Sliding
from stages.ir.scalar.index import ceil_div
from stages.ir.sizes import Condition, agreed, is_open, larger, same, smaller, surely, SizeNeededError, differs
from stages.ir.scalar.index import ceil_div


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
    if call.attr("kernel_shape", kernel) != kernel:
        call.malformed("has a kernel_shape that is not that of its weights")
    return kernel


def convolution(call: OnnxOp, x: str, weights: str, bias: str | None, weights_input: int = 1) -> str:
    attrs = _geometry(call, _kernel(call, weights_input)) | {"groups": call.attr("group", 1)}
    return compound.conv(call.emit, x, weights, bias, **attrs)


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


def _pooling(call: OnnxOp) -> dict[str, Any]:
    kernel = call.attr("kernel_shape")
    # With automatic padding the output's size does not depend on the rounding.
    ceil_mode = bool(call.attr("ceil_mode", 0)) and call.attr("auto_pad", "NOTSET") in ("", "NOTSET")
    return _geometry(call, kernel) | {"kernel": kernel, "ceil_mode": ceil_mode, "channels_last": False}


def _max_pool(call: OnnxOp) -> list[str]:
    geometry, order = _pooling(call), "F" if call.attr("storage_order", 0) else "C"
    maxima = call.emit("max_pool", call.input(), **geometry)
    if call.output_count < 2:
        return [maxima]
    return [maxima, pooling.max_pool_positions(call.emit, call.input(), maxima, geometry, order)]


def _average_pool(call: OnnxOp) -> str:
    geometry, count_pads = _pooling(call), bool(call.attr("count_include_pad", 0))
    y = call.emit("average_pool", call.input(), count_pads=count_pads, **geometry)
    sliding = Sliding.of(call.shape(), **geometry)
    # Where a last window hangs over the padded input, ONNX's reference counts the overhang and ONNX Runtime does not.
    # PyTorch's models settle it for ONNX Runtime, but they have no dilation.
    windows = zip(sliding.slides, sliding.outputs, strict=True)
    overhangs = ((n - 1) * each.stride + each.span > each.before + each.extent + each.after for each, n in windows)
    if count_pads and max(geometry["dilations"]) > 1 and any(overhangs):
        call.unsupported("dilations with count_include_pad and ceil_mode (runtimes disagree on the last window)")
    return y


def _global_lp_pool(call: OnnxOp) -> str:
    kernel = call.shape()[2:]
    geometry = _geometry(call, kernel) | {"kernel": kernel, "ceil_mode": False, "channels_last": False}
    return pooling.lp_pool(call.emit, call.input(), call.attr("p", 2), geometry)


def _global_pool(op: str) -> Converter:
    return lambda call: call.emit(op, call.input(), axes=tuple(range(2, len(call.shape()))))


def _gemm(call: OnnxOp) -> str:
    emit, flips = call.emit, (call.attr("transA", 0), call.attr("transB", 0))
    operands = (
        compound.flipped(emit, call.input(number)) if flips[number] else call.input(number) for number in (0, 1)
    )
    product = compound.matmul(emit, *operands)
    return compound.scaled_sum(emit, product, call.attr("alpha", 1), call.optional(2), call.attr("beta", 1))


CONVERTERS: Mapping[str, Converter] = {
    "Conv": lambda call: convolution(call, call.input(0), call.input(1), call.optional(2)),
    "ConvTranspose": _conv_transpose,
    "MaxPool": _max_pool,
    "AveragePool": _average_pool,
    "LpPool": lambda call: pooling.lp_pool(call.emit, call.input(), call.attr("p", 2), _pooling(call)),
    "GlobalAveragePool": _global_pool("reduce_mean"),
    "GlobalMaxPool": _global_pool("reduce_max"),
    "GlobalLpPool": _global_lp_pool,
    "Gemm": _gemm,
    "MatMul": lambda call: compound.matmul(call.emit, call.input(0), call.input(1)),
    "Einsum": lambda call: einsum(call.emit, call.attr("equation"), call.inputs),
}
