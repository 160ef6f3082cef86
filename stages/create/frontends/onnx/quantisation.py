"""Converters for quantising and dequantising."""

from __future__ import annotations

from collections.abc import Mapping

from stages.create.frontends.decompositions import quantisation
from stages.create.frontends.onnx.op import Converter, OnnxOp
from stages.create.frontends.onnx.pointwise import dtype_attribute
from stages.ir.dtypes import DType


def _quantize(call: OnnxOp) -> str:
    emit, given = call.emit, call.optional(2)
    call.attr("saturate", 1)  # it concerns only 8-bit floats
    dtype = dtype_attribute(call, "output_dtype", DType.UINT8 if given is None else emit.type(given).dtype)
    zero = quantisation.no_offset(emit, dtype) if given is None else given
    if emit.type(zero).dtype is not dtype:
        call.malformed(f"has a zero point that is not {dtype}")
    precision = dtype_attribute(call, "precision", emit.type(call.input(1)).dtype)
    if not precision.is_float:
        call.unsupported("a division of integers")
    scale = emit.cast(call.input(1), precision)
    return quantisation.quantize(emit, call.input(), scale, zero, call.attr("axis", 1), call.attr("block_size", 0))


def _dequantize(call: OnnxOp) -> str:
    emit, x = call.emit, call.input()
    scale = emit.cast(call.input(1), dtype_attribute(call, "output_dtype", emit.type(call.input(1)).dtype))
    zero = call.optional(2) or quantisation.no_offset(emit, emit.type(x).dtype)
    return quantisation.dequantize(emit, x, scale, zero, call.attr("axis", 1), call.attr("block_size", 0))


CONVERTERS: Mapping[str, Converter] = {
    "QuantizeLinear": _quantize,
    "DequantizeLinear": _dequantize,
    "DynamicQuantizeLinear": lambda call: quantisation.dynamic_quantize(call.emit, call.input()),
}
