"""Matrix products of quantised operands, spelt as a quantiser spells them with MatMulInteger."""

from __future__ import annotations

from stages.create.builder import GraphBuilder
from stages.create.frontends.decompositions import compound, quantisation
from stages.ir.dtypes import DType


def sums(emit: GraphBuilder, a: str, a_zero: str | None, b: str, b_zero: str | None) -> str:
    """Exact, in int32."""
    return compound.matmul(emit, compound.centred(emit, a, a_zero), compound.centred(emit, b, b_zero))


def scaled(emit: GraphBuilder, total: str, a_scale: str, b_scale: str) -> str:
    """What the sums stand for, in float32."""
    scale = emit("mul", *(emit.cast(each, DType.FLOAT32) for each in (a_scale, b_scale)))
    y = emit("dequantize", total, scale, quantisation.no_offset(emit, DType.INT32))
    if emit.type(y).rank != emit.type(total).rank or not emit.agree(emit.type(y).shape, emit.type(total).shape):
        raise emit.refusal("matmul", "its scales must broadcast to its product", total, a_scale, b_scale)
    return y


def dynamic(emit: GraphBuilder, x: str, weights: str, scale: str, zero: str | None) -> str:
    """`x` is quantised by its own range."""
    x, x_scale, x_zero = quantisation.dynamic_quantize(emit, x)
    return scaled(emit, sums(emit, x, x_zero, weights, zero), x_scale, scale)
