"""Weights and tables of 2, 4 or 8 bits, quantised in blocks."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from stages.create.blocks import Blocks, bits_of, unpacked
from stages.create.frontends.decompositions import compound, quantisation
from stages.create.frontends.onnx.microsoft.operands import biased, count, integers, only, shaped, taking
from stages.create.frontends.onnx.op import Converter, OnnxOp
from stages.ir.dtypes import DType
from stages.ir.graph import Shape
from stages.ir.operators.blocks import BITS, BLOCK_MULTIPLE
from stages.ir.scalar.index import ceil_div

_INT8 = 4  # the accuracy level that lets activations be rounded
_LONGEST_ROUNDED = 256  # block

# What the 16 codes of bitsandbytes stand for, by `quant_type`: a float with a sign, or a quantile of the normal curve.
_FP4 = np.array([0, 1 / 16, 8, 12, 4, 6, 2, 3]) / 12
_NF4 = (
    *(-1, -0.6961928, -0.52507305, -0.3949175, -0.28444138, -0.18477343, -0.091050036, 0),
    *(0.0795803, 0.1609302, 0.2461123, 0.33791524, 0.44070983, 0.562617, 0.72295684, 1),
)
_LEVELS = {0: (*_FP4, *-_FP4), 1: _NF4}


def _bits(call: OnnxOp) -> int:
    bits = call.attr("bits", 4)
    return int(bits) if bits in BITS else call.unsupported(f"weights of {bits} bits")


def _laid_out(call: OnnxOp, x: str, role: str, shape: Shape) -> str:
    """Older files have these flat."""
    if not call.emit.agree([call.emit.type(x).size], [math.prod(shape)]):
        call.malformed(f"needs the shape {shape} for its {role}, which has {call.emit.type(x).shape}")
    return call.emit.reshape(x, shape)


def _zeros(call: OnnxOp, given: str | None, bits: int, shape: Shape) -> str:
    """Of unsigned codes. Whole numbers are packed like those."""
    if given is None:
        return call.emit.constant(np.array(1 << bits - 1, np.uint8))
    if call.emit.type(given).dtype.is_float:
        return _laid_out(call, given, "zero points", shape)
    packed = _laid_out(call, given, "zero points", (*shape[:-1], ceil_div(shape[-1] * bits, 8)))
    return unpacked(call.emit, packed, bits, shape[-1])


def _matmul(call: OnnxOp) -> str:
    emit, x, bits = call.emit, call.input(), _bits(call)
    length, columns, block = (count(call, name) for name in ("K", "N", "block_size"))
    only(call, weight_prepacked=0)
    if block % BLOCK_MULTIPLE:
        call.unsupported(f"a block_size that is no multiple of {BLOCK_MULTIPLE}")
    *outer, _ = shaped(call, x, "activations", *(None for _ in call.shape()[1:]), length)
    blocks, level = ceil_div(length, block), call.attr("accuracy_level", 0)
    if not emit.type(call.input(1)).size:  # a projection that is left out
        return biased(call, emit("broadcast", emit.scalar(0, x), shape=(*outer, columns)), call.optional(5))
    codes = _laid_out(call, call.input(1), "weights", (columns, blocks, block * bits // 8))
    scales = _laid_out(call, call.input(2), "scales", (columns, blocks))
    zeros = _zeros(call, call.optional(3), bits, (columns, blocks))
    if call.optional(4) is not None:
        x, codes = _in_blocks(call, x, codes, bits, block)
    # Only where ONNX Runtime rounds too, so that no result is less accurate than there.
    is_plain = call.optional(4) is None and emit.type(zeros).dtype.is_integer and block <= _LONGEST_ROUNDED
    rounds = level == _INT8 and is_plain
    return biased(call, emit("block_matmul", x, codes, scales, zeros, bits=bits, rounds=rounds), call.optional(5))


def _in_blocks(call: OnnxOp, x: str, codes: str, bits: int, block: int) -> tuple[str, str]:
    """`g_idx` says which scale each term has. Both operands are put in the order that makes those blocks."""
    emit, groups, type = call.emit, call.value(4).ravel(), call.emit.type(codes)
    length, (columns, blocks, _) = emit.type(x).shape[-1], type.shape
    order = np.argsort(groups[:length], kind="stable")
    if not np.array_equal(groups[order], np.arange(length) // block):
        call.unsupported(f"a g_idx that does not give each scale to {block} terms")
    if np.array_equal(order, np.arange(length)):
        return x, codes
    apart = unpacked(emit, emit.reshape(codes, (columns, type.size // columns)), bits, blocks * block)
    ordered = emit("gather", apart, emit.constant(np.pad(order, (0, blocks * block - length))), axis=1)
    x = emit("gather", x, emit.constant(order), axis=emit.type(x).rank - 1)
    return x, emit.reshape(emit("pack", ordered, bits=bits), type.shape)


def _bitsandbytes(call: OnnxOp) -> str:
    """Blocks run on from one column into the next, and a byte's first code is in its upper half."""
    emit, x, kind = call.emit, call.input(), call.attr("quant_type")
    length, columns, block = (count(call, name) for name in ("K", "N", "block_size"))
    only(call, training_mode=0, transB=1)
    if kind not in _LEVELS:
        call.unsupported(f"the quant_type {kind}")
    shaped(call, x, "activations", *(None for _ in call.shape()[1:]), length)
    size = length * columns
    pairs = unpacked(emit, _laid_out(call, call.input(1), "weights", (ceil_div(size, 2), 1)), 4, 2)
    codes = emit.reshape(compound.sliced(emit, pairs, [slice(None), slice(None, None, -1)]), (size + size % 2,))
    levels = emit.constant(np.array(_LEVELS[kind], np.float32))
    values = emit("gather", levels, emit.cast(compound.sliced(emit, codes, [slice(size)]), DType.INT32), axis=0)
    scales = emit.widen(_laid_out(call, call.input(2), "scales", (ceil_div(size, block),)))
    weights = emit("mul", values, quantisation.spread(emit, scales, (size,), 0, block))
    weights = emit.transpose(emit.reshape(weights, (columns, length)), (1, 0))
    return compound.matmul(emit, x, emit.cast(weights, emit.type(x).dtype))


def _gather(call: OnnxOp) -> str:
    emit, codes, bits, block = call.emit, call.input(), _bits(call), call.attr("block_size", 128)
    axis, along = call.axis(call.attr("gather_axis", 0)), call.axis(call.attr("quantize_axis", 1))
    if bits_of(emit, codes) < 8:
        zeros = call.optional(3) or emit.scalar(0, codes)
    else:
        zeros = _zeros(call, call.optional(3), bits, call.shape(2))
        codes = unpacked(emit, codes, bits, call.shape()[-1] * 8 // bits)
    table = Blocks(codes, call.input(2), zeros, along, block)
    table.dequantized(emit)  # which checks that its parts fit each other
    indices, extent = integers(call, call.input(1), "indices"), emit.type(codes).shape[axis]
    before, after = (emit.scalar(each, indices) for each in (-extent - 1, extent))
    exists = emit(
        "bitwise_and", emit("less", before, indices), emit("less", indices, after)
    )  # any other index gives zeros
    rows = table.gathered(emit, emit("select", exists, indices, emit.scalar(0, indices)), axis)
    exists = emit.reshape(exists, (*call.shape(1), *(1 for _ in call.shape()[axis + 1 :])))
    return emit("select", exists, rows, emit.scalar(0, rows))


CONVERTERS: Mapping[str, Converter] = {
    "MatMulNBits": taking(6, _matmul),
    "MatMulBnb4": taking(3, _bitsandbytes),
    "GatherBlockQuantized": taking(4, _gather),
}
