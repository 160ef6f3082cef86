"""Converters for convolution, pooling and matrix products."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from stages.create import compound
from stages.create.onnx.call import Call, Converter
from stages.ir.graph import Shape
from stages.ir.index import ceil_div


def _geometry(call: Call, kernel: Shape) -> dict[str, Any]:
    extents, rank = call.shape()[2:], len(kernel)
    strides, dilations = call.attr("strides", ()) or (1,) * rank, call.attr("dilations", ()) or (1,) * rank
    pads, auto_pad = call.attr("pads", ()) or (0,) * 2 * rank, call.attr("auto_pad", "NOTSET") or "NOTSET"
    if auto_pad == "VALID":
        pads = (0,) * 2 * rank
    elif auto_pad in ("SAME_UPPER", "SAME_LOWER"):
        totals = [
            max(0, (ceil_div(extent, stride) - 1) * stride + (size - 1) * dilation + 1 - extent)
            for extent, size, stride, dilation in zip(extents, kernel, strides, dilations, strict=True)
        ]
        less, more = tuple(total // 2 for total in totals), tuple(total - total // 2 for total in totals)
        pads = less + more if auto_pad == "SAME_UPPER" else more + less
    elif auto_pad != "NOTSET":
        call.malformed(f"has the unknown auto_pad {auto_pad!r}")
    return {"strides": strides, "dilations": dilations, "pads": pads}


def _conv(call: Call) -> str:
    kernel = call.shape(1)[2:]
    if call.attr("kernel_shape", kernel) != kernel:
        call.malformed("has a kernel_shape that is not that of its weights")
    attrs = _geometry(call, kernel) | {"groups": call.attr("group", 1)}
    return compound.conv(call.emit, call.input(0), call.input(1), call.optional(2), **attrs)


def _pool(call: Call, op: str, **attrs: Any) -> str:
    kernel = call.attr("kernel_shape")
    # With automatic padding the output's size does not depend on the rounding.
    ceil_mode = bool(call.attr("ceil_mode", 0)) and call.attr("auto_pad", "NOTSET") in ("", "NOTSET")
    attrs |= _geometry(call, kernel)
    return call.emit(op, call.input(), kernel=kernel, ceil_mode=ceil_mode, channels_last=False, **attrs)


def _max_pool(call: Call) -> str:
    call.attr("storage_order", 0)  # concerns only the output of indices
    return _pool(call, "max_pool")


def _global_pool(op: str) -> Converter:
    return lambda call: call.emit(op, call.input(), axes=tuple(range(2, len(call.shape()))))


def _floats(call: Call) -> tuple[str, str]:
    if not call.emit.type(call.input()).dtype.is_float:
        call.unsupported("integers")
    return call.input(0), call.input(1)


def _gemm(call: Call) -> str:
    emit = call.emit

    def scaled(x: str, factor: float) -> str:
        return x if factor == 1 else emit("mul", x, emit.scalar(factor, x))

    operands = zip(_floats(call), (call.attr("transA", 0), call.attr("transB", 0)), strict=True)
    product = emit("matmul", *(emit.transpose(x, (1, 0) if flipped else (0, 1)) for x, flipped in operands))
    product, bias, beta = scaled(product, call.attr("alpha", 1)), call.optional(2), call.attr("beta", 1)
    return product if bias is None or beta == 0 else emit("add", product, scaled(bias, beta))


CONVERTERS: Mapping[str, Converter] = {
    "Conv": _conv,
    "MaxPool": _max_pool,
    "AveragePool": lambda call: _pool(call, "average_pool", count_pads=bool(call.attr("count_include_pad", 0))),
    "GlobalAveragePool": _global_pool("reduce_mean"),
    "GlobalMaxPool": _global_pool("reduce_max"),
    "Gemm": _gemm,
    "MatMul": lambda call: compound.matmul(call.emit, *_floats(call)),
}
