"""Products of quantised operands, as sums of products of their integers.

    sum((a - za) * (b - zb)) = sum(a * b) - za * sum(b - zb) - zb * sum(a)

`a` becomes unsigned if it has 8 bits, and `b` signed, which is what dot instructions take. For weights the second term
is a constant and joins the bias, and the third is seldom there. All of it wraps in int32, so only the result must fit.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from stages.create.builder import GraphBuilder
from stages.create.passes.integers.operands import (
    Quantised,
    as_parameter,
    dequantised,
    is_all,
    is_moderate,
    made_by,
    narrow,
    varying,
    with_sign,
    zero_of,
)
from stages.ir.dtypes import DType
from stages.ir.graph import Node
from stages.ir.operators.convolution import Convolution
from stages.ir.scalar.index import Index

_LARGEST_SUM = DType.INT32.limits[1]
_SAME_SCALE = 2.0**-22  # relative. A bias's is the product of the operands', rounded in one way or another
_SMALL_WEIGHTS = 1 << 15  # elements. As float32 these stay in the cache, and let a convolution be part of a chain


class Products:
    def __init__(self, uses: Mapping[str, int]) -> None:
        self._uses = uses
        self._bounds: dict[str, float] = {}  # of the sums that have been dequantised
        self._row_sums: dict[tuple[str, int], str] = {}

    def leave_region(self) -> None:
        self._row_sums.clear()

    def multiplied(self, emit: GraphBuilder, node: Node) -> str | None:
        """A `conv` or a `matmul`, unless its operands do not allow it."""
        if node.attrs.get("channels_last") or all(map(emit.is_constant, node.inputs)):
            return None
        left, right = node.inputs
        a, b = narrow(emit, left), narrow(emit, right)
        rank = emit.type(right).rank
        if not b or not varying(emit, b) <= ({-rank} if node.op == "conv" else set(range(-rank, 0)) - {-2}):
            return None
        if any(each and each.scale and _is_huge(emit, each.scale) for each in (a, b)):
            return None
        if a and not (varying(emit, a) if node.op == "conv" else -1 in varying(emit, a)):
            if not (a.scale and b.scale):
                return self._sums(emit, node, a, b)
            if (bound := _bound(emit, node, a, b)) <= _LARGEST_SUM:
                self._bounds[sums := self._sums(emit, node, a, b)] = bound
                scale = emit("mul", _for_result(emit, node, a.scale), _for_result(emit, node, b.scale))
                return emit("dequantize", sums, scale, zero_of(emit, DType.INT32))
        return _with_narrow_weights(emit, node, b)

    def biased(self, emit: GraphBuilder, node: Node) -> str | None:
        """An `add` of a constant to such sums, if it can join what is added to them already."""
        x, bias = sorted(node.inputs, key=emit.is_constant)
        if emit.is_constant(x) or not emit.is_constant(bias) or self._uses.get(x, 1) > 1:
            return None
        if emit.type(x).dtype is DType.INT32:
            return _plus(emit, x, bias) if made_by(emit, x, "add") else None
        sums, whole = dequantised(emit, x), dequantised(emit, bias)
        if not (sums and whole and sums.scale and whole.scale and sums.values in self._bounds):
            return None
        if not (emit.is_constant(sums.scale) and is_all(emit, whole.zero, 0)):
            return None
        bound = self._bounds[sums.values] + float(np.abs(emit.value(whole.values).astype(np.int64)).max())
        if bound > _LARGEST_SUM or not np.allclose(emit.value(whole.scale), emit.value(sums.scale), _SAME_SCALE, 0):
            return None
        self._bounds[total := _plus(emit, sums.values, _wide(emit, whole.values))] = bound
        return emit("dequantize", total, sums.scale, sums.zero)

    def _sums(self, emit: GraphBuilder, node: Node, a: Quantised, b: Quantised) -> str:
        a, b = with_sign(emit, a, emit.type(a.values).dtype.itemsize > 1), with_sign(emit, b, True)
        x, attrs, axes = a.values, dict(node.attrs), _summed_axes(emit, node)
        if attrs.get("groups", 1) > 1:  # a sum for each group would cost as much as the product
            b = _centred_in_16_bits(emit, b)
        if node.op == "conv" and not is_all(emit, a.zero, 0) and set(pads := attrs["pads"]) != {0}:
            half, fill = len(pads) // 2, emit.reshape(a.zero, (1,))
            x = emit("pad", x, fill, before=(0, 0, *pads[:half]), after=(0, 0, *pads[half:]))
            attrs["pads"] = (0,) * len(pads)
        total = emit(node.op, x, b.values, **attrs, into=DType.INT32.value)
        if not is_all(emit, b.zero, 0):
            factor = as_parameter(emit, _for_result(emit, node, _wide(emit, b.zero)))
            total = emit("sub", total, emit("mul", self._sums_of_left(emit, node, a), factor))
        if not is_all(emit, a.zero, 0):
            columns = emit("reduce_sum", _wide(emit, b.values), axes=axes)
            if not is_all(emit, b.zero, 0):
                terms = emit.scalar(_terms(emit, node), columns)
                columns = emit("sub", columns, emit("mul", as_parameter(emit, _wide(emit, b.zero)), terms))
            factor = as_parameter(emit, _for_result(emit, node, emit("neg", _wide(emit, a.zero))))
            total = emit("add", total, emit("mul", _for_result(emit, node, columns), factor))
        return total

    def _sums_of_left(self, emit: GraphBuilder, node: Node, a: Quantised) -> str:
        """Of the elements of `a` that go into each result. The products that read one tensor share its rows' sums."""

        def summed(x: str, axis: int) -> str:
            if (x, axis) not in self._row_sums:
                self._row_sums[x, axis] = emit("reduce_sum", _wide(emit, x), axes=(axis,))
            return self._row_sums[x, axis]

        if node.op == "matmul":
            return summed(a.values, emit.type(a.values).rank - 1)
        _, inputs, *kernel = emit.type(node.inputs[1]).shape
        groups, (batch, _, *extents) = node.attrs["groups"], emit.type(a.values).shape
        if groups == 1:
            pixels = summed(a.values, 1)
        else:
            apart = emit.reshape(a.values, (batch, groups, inputs, *extents))
            pixels = emit.reshape(summed(apart, 2), (batch, groups, *extents))
        # Padding holds the zero point, so that is taken off before the windows are summed, and put back afterwards.
        zero, filters = (
            _wide(emit, emit.reshape(a.zero, (1,))),
            1 if groups == 1 else emit.type(node.inputs[1]).shape[0],
        )
        ones = emit("broadcast", emit.scalar(1, pixels), shape=(filters, 1, *kernel))
        centred = emit("sub", pixels, emit("mul", zero, emit.scalar(inputs, zero)))
        windows = emit("conv", centred, ones, **node.attrs)
        return emit("add", windows, emit("mul", zero, emit.scalar(_terms(emit, node), zero)))


def _is_huge(emit: GraphBuilder, scale: str) -> bool:
    return emit.is_constant(scale) and not is_moderate(emit, scale)


def _wide(emit: GraphBuilder, x: str) -> str:
    return emit.cast(x, DType.INT32)


def _plus(emit: GraphBuilder, sums: str, constant: str) -> str:
    earlier = made_by(emit, sums, "add")
    if earlier and emit.is_constant(earlier.inputs[1]) and _has_product(emit, earlier.inputs[0]):
        return emit("add", earlier.inputs[0], emit("add", earlier.inputs[1], constant))
    return emit("add", sums, constant)


def _has_product(emit: GraphBuilder, sums: str) -> bool:
    corrected = made_by(emit, sums, "sub")
    product = made_by(emit, corrected.inputs[0] if corrected else sums, "conv", "matmul")
    return product is not None and "into" in product.attrs


def _summed_axes(emit: GraphBuilder, node: Node) -> tuple[int, ...]:
    """Of the right operand."""
    rank = emit.type(node.inputs[1]).rank
    return tuple(range(1, rank)) if node.op == "conv" else (rank - 2,)


def _terms(emit: GraphBuilder, node: Node) -> int:
    return math.prod(emit.type(node.inputs[1]).shape[axis] for axis in _summed_axes(emit, node))


def _for_result(emit: GraphBuilder, node: Node, x: str) -> str:
    """An operand's scale or zero point, in the shape in which it broadcasts to the product."""
    if node.op == "matmul":
        return x
    size, rank = emit.type(x).size, emit.type(node.inputs[1]).rank
    return emit.reshape(x, () if size == 1 else (size, *[1] * (rank - 2)))


def _bound(emit: GraphBuilder, node: Node, a: Quantised, b: Quantised) -> float:
    """No sum is larger, whatever the activations. Weights are read only if their dtype does not settle that it fits."""

    def farthest(x: Quantised) -> float:
        low, high = emit.type(x.values).dtype.limits
        zeros = emit.value(x.zero).astype(np.int64) if emit.is_constant(x.zero) else np.array([low, high])
        return float(max(zeros.max() - low, high - zeros.min()))

    bound = Index.of(_terms(emit, node)).hi * farthest(a) * farthest(b)
    if bound <= _LARGEST_SUM or not (emit.is_constant(b.values) and emit.is_constant(b.zero)):
        return bound
    weights = np.abs(emit.value(b.values).astype(np.int32) - emit.value(b.zero))
    return float(weights.sum(_summed_axes(emit, node), np.int64).max()) * farthest(a)


def _centred_in_16_bits(emit: GraphBuilder, b: Quantised) -> Quantised:
    if is_all(emit, b.zero, 0) or emit.type(b.values).dtype.itemsize > 1:
        return b
    values = emit("sub", emit.cast(b.values, DType.INT16), emit.cast(b.zero, DType.INT16))
    return replace(b, values=values, zero=zero_of(emit, DType.INT16))


def _with_narrow_weights(emit: GraphBuilder, node: Node, b: Quantised) -> str | None:
    """Floats times the weights' integers. The scale follows the sum."""
    x, weights = node.inputs
    if not (b.scale and emit.is_constant(weights)):
        return None
    if node.op == "conv":
        conv = Convolution.of(emit.type(x).shape, emit.type(weights).shape, **node.attrs)
        if conv.groups > 1 or conv.suits_winograd or emit.type(weights).size <= _SMALL_WEIGHTS:
            return None
    integers = b if is_all(emit, b.zero, 0) else _centred_in_16_bits(emit, with_sign(emit, b, True))
    if not is_all(emit, integers.zero, 0):
        return None
    sums = emit(node.op, x, integers.values, **node.attrs, into=DType.FLOAT32.value)
    return emit("mul", sums, _for_result(emit, node, b.scale))
