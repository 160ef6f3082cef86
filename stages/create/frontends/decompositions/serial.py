"""Sorting, scatters and triangular systems in the forms that front ends offer, which are several nodes of a graph."""

from __future__ import annotations

from stages.create.builder import GraphBuilder
from stages.ir.dtypes import DType


def top_k(emit: GraphBuilder, x: str, count: int, axis: int, descending: bool) -> tuple[str, str]:
    """The values, and their places."""
    places = emit("argsort", x, axis=axis, count=count, descending=descending)
    return emit("gather_elements", x, places, axis=axis), places


def scatter(emit: GraphBuilder, op: str, x: str, indices: str, updates: str, axis: int, combine: str) -> str:
    """As the operators, and `combine` may be "mean": of the old value and its updates, for integers rounded down."""
    if combine != "mean":
        return emit(op, x, indices, updates, axis=axis, combine=combine)
    dtype = emit.type(x).dtype

    def total(old: str, new: str) -> str:
        return emit(op, old, indices, new, axis=axis, combine="add")

    def floor_div(a: str, b: str) -> str:
        return emit("div", emit("sub", a, emit("mod", a, b)), b)

    total(x, updates)  # for its shape rule, which then speaks of the user's operands
    wide = DType.FLOAT64 if dtype.is_float else DType.UINT64 if dtype is DType.UINT64 else DType.INT64
    operands = [emit.cast(each, wide) for each in (x, updates)]
    count = total(*(emit("broadcast", emit.scalar(1, each), shape=emit.type(each).shape) for each in operands))
    if dtype.is_float:
        return emit.cast(emit("div", total(*operands), count), dtype)
    if dtype.itemsize < 8:
        return emit.cast(floor_div(total(*operands), count), dtype)
    # The sum may not fit 64 bits, so it is a long division of two 32-bit digits.
    bits = emit.scalar(1 << 32, count)
    high, low = total(*(floor_div(each, bits) for each in operands)), total(*(emit("mod", x, bits) for x in operands))
    rest = emit("add", emit("mul", emit("mod", high, count), bits), low)
    return emit("add", emit("mul", floor_div(high, count), bits), emit("div", rest, count))
