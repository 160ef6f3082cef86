"""Converters for quantising and dequantising."""

from __future__ import annotations

from collections.abc import Mapping

from stages.create.blocks import Blocks, bits_of
from stages.create.frontends.decompositions import quantisation
from stages.create.frontends.onnx.op import Converter, OnnxOp
from stages.create.frontends.onnx.packed import PACKED
from stages.create.frontends.onnx.pointwise import dtype_attribute
from stages.ir.dtypes import DType


def _quantize(call: OnnxOp) -> str:
    emit, given = call.emit, call.optional(2)
    call.attr("saturate", 1)  # it concerns only 8-bit floats
    if narrow := PACKED.get(call.attr("output_dtype", 0)):
        bits, dtype = narrow[0], DType.INT8 if narrow[1] else DType.UINT8
    else:
        dtype = dtype_attribute(call, "output_dtype", DType.UINT8 if given is None else emit.type(given).dtype)
        bits = 8 if given is None else bits_of(emit, given)
    zero = quantisation.no_offset(emit, dtype) if given is None else given
    if emit.type(zero).dtype is not dtype:
        call.malformed(f"has a zero point that is not {dtype}")
    precision = dtype_attribute(call, "precision", emit.type(call.input(1)).dtype)
    if not precision.is_float:
        call.unsupported("a division of integers")
    scale = emit.cast(call.input(1), precision)
    codes = quantisation.quantize(emit, call.input(), scale, zero, call.attr("axis", 1), call.attr("block_size", 0))
    if bits >= 8:
        return codes
    lowest = -(1 << bits - 1) * dtype.is_signed
    raised = emit("maximum", codes, emit.scalar(lowest, codes))
    return emit("minimum", raised, emit.scalar(lowest + (1 << bits) - 1, codes))


def _dequantize(call: OnnxOp) -> str:
    emit, x = call.emit, call.input()
    scale = emit.cast(call.input(1), dtype_attribute(call, "output_dtype", emit.type(call.input(1)).dtype))
    zero = call.optional(2) or quantisation.no_offset(emit, emit.type(x).dtype)
    axis, block, type = call.attr("axis", 1), call.attr("block_size", 0), emit.type(x)
    is_weight = all(map(emit.is_constant, (x, scale, zero))) and type.dtype.itemsize == 1
    if block > 0 and is_weight and emit.type(scale).size > 1:
        zero = emit.reshape(zero, ()) if emit.type(zero).size == 1 else zero
        return Blocks(x, scale, zero, call.axis(axis), block).dequantized(emit)
    return quantisation.dequantize(emit, x, scale, zero, axis, block)


CONVERTERS: Mapping[str, Converter] = {
    "QuantizeLinear": _quantize,
    "DequantizeLinear": _dequantize,
    "DynamicQuantizeLinear": lambda call: quantisation.dynamic_quantize(call.emit, call.input()),
}
