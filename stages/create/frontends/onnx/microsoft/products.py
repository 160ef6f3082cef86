"""Matrix products of quantised operands, and the layers that hold them. The sums are exact, in int32."""

from __future__ import annotations

from collections.abc import Mapping

from stages.create.frontends.decompositions import arranging, compound, integer_products
from stages.create.frontends.onnx import recurrent
from stages.create.frontends.onnx.microsoft.attention import self_attention
from stages.create.frontends.onnx.microsoft.operands import biased, by_tensor, only, quantised, shaped, taking
from stages.create.frontends.onnx.op import Converter, OnnxOp


def _parameter(call: OnnxOp, number: int) -> str:
    """A scale or a zero point, which broadcasts to the product."""
    x = call.input(number)
    return call.emit.reshape(x, ()) if call.emit.type(x).size == 1 else x


def _zero(call: OnnxOp, number: int) -> str | None:
    return call.optional(number) and _parameter(call, number)


def _matmul_integer_to_float(call: OnnxOp) -> str:
    """The optimiser does not know which scale is whose, so either may be the one with a value for each column."""
    emit, a_zero = call.emit, call.optional(4) and by_tensor(call, 4)
    sums = integer_products.sums(emit, call.input(0), a_zero, call.input(1), _zero(call, 5))
    y = integer_products.scaled(emit, sums, _parameter(call, 2), _parameter(call, 3))
    return emit.cast(biased(call, y, call.optional(6)), emit.type(call.input(2)).dtype)


def _dynamic_quantize_matmul(call: OnnxOp) -> str:
    y = integer_products.dynamic(call.emit, call.input(), call.input(1), _parameter(call, 2), _zero(call, 3))
    return call.emit.cast(biased(call, y, call.optional(4)), call.emit.type(call.input()).dtype)


def _gemm(call: OnnxOp) -> str:
    """C is in the units of the sums, so `alpha` scales it too."""
    emit = call.emit
    for number in (0, 3):
        shaped(call, call.input(number), f"input {number}", None, None)
    a, b = (
        compound.flipped(emit, call.input(number)) if call.attr(flip, 0) else call.input(number)
        for number, flip in ((0, "transA"), (3, "transB"))
    )
    sums = integer_products.sums(emit, a, call.optional(2) and by_tensor(call, 2), b, _zero(call, 5))
    if bias := call.optional(6):
        shape = emit.type(sums).shape
        shaped(call, sums := emit("add", sums, bias), "sum with C", *shape)
    scale = compound.scaled_sum(emit, by_tensor(call, 1), call.attr("alpha", 1), None, 0)
    y = integer_products.scaled(emit, sums, scale, _parameter(call, 4))
    return quantised(call, y, 7, 8, like=call.input()) if call.optional(7) or call.optional(8) else y


def _attention(call: OnnxOp) -> list[str]:
    emit, bias = call.emit, call.input(2)
    shaped(call, bias, "bias", *call.shape(1)[-1:])
    only(call, past_present_share_buffer=0)
    input_scale, input_zero = by_tensor(call, 3), call.optional(6) and by_tensor(call, 6)
    weight_scale, weight_zero = _parameter(call, 4), _zero(call, 7)
    for each in filter(None, (weight_scale, weight_zero)):
        shaped(call, each, "weights' scale and zero point", *call.shape(1)[-1:] * bool(emit.type(each).rank))

    def project(columns: slice) -> str:
        def own(x: str) -> str:
            return arranging.along(emit, x, rank - 1, columns) if (rank := emit.type(x).rank) else x

        sums = integer_products.sums(
            emit, call.input(), input_zero, own(call.input(1)), weight_zero and own(weight_zero)
        )
        y = biased(call, integer_products.scaled(emit, sums, input_scale, own(weight_scale)), own(bias))
        return emit.cast(y, emit.type(bias).dtype)

    return self_attention(call, project, call.optional(5), call.optional(8))


def _lstm(call: OnnxOp) -> list[str]:
    """The states stay floats here. A CPU's passes may round them for their products, to far more than 8 bits."""
    emit = call.emit
    directions, _, columns = shaped(call, call.input(1), "weights", None, None, None)
    shaped(call, call.input(2), "recurrence", directions, None, columns)

    def by_column(number: int) -> str:
        x, is_one = call.input(number), len(call.shape(number)) == 1
        shaped(call, x, "scales and zero points", directions, *[columns] * (not is_one))
        x = emit.reshape(x, (directions, 1 if is_one else columns, 1))
        return arranging.broadcast(emit, x, (directions, columns, 1))

    parameters = [*map(by_column, range(8, 12))]
    weights, recurrence = (compound.flipped(emit, call.input(number)) for number in (1, 2))
    call.operands = call.input(), weights, emit("dequantize", recurrence, *parameters[2:]), *call.operands[3:8]
    return recurrent.lstm(call, parameters[:2])


CONVERTERS: Mapping[str, Converter] = {
    "MatMulInteger16": taking(
        2, lambda call: integer_products.sums(call.emit, call.input(0), None, call.input(1), None)
    ),
    "MatMulIntegerToFloat": taking(7, _matmul_integer_to_float),
    "DynamicQuantizeMatMul": taking(5, _dynamic_quantize_matmul),
    "QGemm": taking(9, _gemm),
    "QAttention": taking(9, _attention),
    "DynamicQuantizeLSTM": taking(12, _lstm),
}
