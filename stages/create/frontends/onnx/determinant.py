"""The converter for Det: Gaussian elimination with partial pivoting, unrolled column by column."""

from __future__ import annotations

from collections.abc import Mapping

from stages.create.frontends.decompositions import arranging
from stages.create.frontends.onnx.op import Converter, OnnxOp

_LARGEST = 32  # each column costs a few kernels


def _det(call: OnnxOp) -> str:
    emit, (*batch, size, width) = call.emit, call.shape()
    if size != width:
        call.malformed("needs square matrices")
    if size > _LARGEST:
        call.unsupported(f"matrices larger than {_LARGEST}x{_LARGEST}")
    dtype, rows, columns = emit.type(call.input()).dtype, len(batch), len(batch) + 1
    matrix = emit.widen(call.input())
    zero, one = emit.scalar(0, matrix), emit.scalar(1, matrix)
    result = arranging.broadcast(emit, one, (*batch, 1, 1))
    for left in range(size, 0, -1):
        sizes = emit("abs", arranging.along(emit, matrix, columns, slice(1)))
        best = emit("argmax", sizes, axes=(rows,), last=False)
        chosen = emit("gather_elements", matrix, arranging.broadcast(emit, best, (*batch, 1, left)), axis=rows)
        pivot, tail = arranging.split(emit, chosen, (1, left - 1), columns)
        is_best = emit("equal", emit.positions(left, 0, 2), best)
        stays, swaps = arranging.split(emit, is_best, (1, left - 1), rows)
        result = emit("mul", result, emit("select", stays, pivot, emit("neg", pivot)))
        others = emit("select", swaps, *arranging.split(emit, matrix, (1, left - 1), rows))
        leading, rest = arranging.split(emit, others, (1, left - 1), columns)
        factors = emit("div", leading, emit("select", emit("equal", pivot, zero), one, pivot))
        matrix = emit("sub", rest, emit("mul", factors, tail))
    return emit.cast(emit.reshape(result, batch), dtype)


CONVERTERS: Mapping[str, Converter] = {"Det": _det}
