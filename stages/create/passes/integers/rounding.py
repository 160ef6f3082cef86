"""Quantising what was dequantised a moment ago, with no division.

The result's scale is divided into each term's, which is done once. Signed results of 8 bits are made unsigned, and
the change of sign that restores them sinks until a `dequantize` or a product takes it up.
"""

from __future__ import annotations

import functools
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from stages.create.builder import GraphBuilder
from stages.create.passes.integers.operands import (
    VIEWS,
    as_parameter,
    dequantised,
    flipped,
    is_all,
    is_moderate,
    is_ordinary,
    made_by,
)
from stages.ir.dtypes import DType
from stages.ir.graph import Node

_DEEPEST = 6  # operators between a dequantize and a quantize


def rounded(emit: GraphBuilder, node: Node, uses: Mapping[str, int]) -> str | None:
    x, scale, zero = node.inputs
    if emit.is_constant(x) or node.attrs["precision"] != DType.FLOAT32:
        return None
    views: list[Node] = []  # which follow the rounding instead, so that it joins the task that computes `x`
    while emit.type(scale).rank == emit.type(zero).rank == 0 and uses.get(x, 1) <= 1 and made_by(emit, x, *VIEWS):
        views.insert(0, emit.producers[x])
        x = views[0].inputs[0]
    is_flipped, result = emit.type(zero).dtype is DType.INT8, None
    if is_ordinary(emit, scale) and emit.is_constant(zero):
        result = _Rounding(emit, uses, scale, flipped(emit, zero) if is_flipped else zero).of(x)
    if not result:
        # NaN becomes 0 in either dtype, so what may hold one is rounded to the dtype that the model asks for.
        result = emit("quantize", x, scale, zero, **node.attrs)
        result = emit("flip_sign_bit", result) if is_flipped else result
    for view in views:
        result = emit(view.op, result, **view.attrs)
    return emit("flip_sign_bit", result) if is_flipped else result


@dataclass(frozen=True)
class _Rounding:
    emit: GraphBuilder
    uses: Mapping[str, int]
    scale: str
    zero: str

    def of(self, x: str, depth: int = _DEEPEST) -> str | None:
        """`x` quantised, if it is dequantised tensors that are added, multiplied, clamped or concatenated."""
        emit = self.emit
        if (
            (source := dequantised(emit, x))
            and self._same(source.scale, self.scale)
            and self._same(source.zero, self.zero)
        ):
            return source.values
        if (clamp := self._bounded(x, depth)) and self._is_needless(clamp[0], clamp[2]):
            return self.of(clamp[1], depth - 1)
        if (node := self._private(x, depth, "concat")) and not (
            emit.type(self.scale).rank or emit.type(self.zero).rank
        ):
            parts = [self.of(each, depth - 1) for each in node.inputs]
            return emit("concat", *filter(None, parts), **node.attrs) if all(parts) else None
        steps = self._in_steps(x, (), depth)
        return steps and self._quantize(steps, emit.scalar(1, x))

    def _quantize(self, x: str, scale: str) -> str:
        return self.emit("quantize", x, scale, self.zero, precision=DType.FLOAT32.value)

    def _applied(self, op: str, *operands: str) -> str:
        """A constant among them has been divided by this layer's scale."""
        emit = self.emit
        has_axes = any(emit.type(each).rank for each in operands)
        return emit(op, *(as_parameter(emit, each) if has_axes else each for each in operands))

    def _same(self, a: str | None, b: str) -> bool:
        emit = self.emit
        if not (a and emit.is_constant(a) and emit.type(a) == emit.type(b)):
            return False
        return np.array_equal(emit.value(a), emit.value(b))

    def _private(self, x: str, depth: int, *ops: str) -> Node | None:
        return made_by(self.emit, x, *ops) if depth and self.uses.get(x, 1) <= 1 else None

    def _bounded(self, x: str, depth: int) -> tuple[str, str, str] | None:
        """If `x` is the `maximum` or the `minimum` of a tensor and a number: that operator, and those two."""
        emit = self.emit
        if not (node := self._private(x, depth, "relu", "maximum", "minimum")):
            return None
        inner, *bounds = sorted(node.inputs, key=emit.is_constant)
        bound = bounds[0] if bounds else emit.scalar(0, inner)
        if not emit.is_constant(bound) or emit.type(bound).rank or np.isnan(emit.value(bound)):
            return None
        return "minimum" if node.op == "minimum" else "maximum", inner, bound

    def _is_needless(self, op: str, bound: str) -> bool:
        """Quantisers mostly let the dtype's range end where an activation does."""
        limit = self._quantize(bound, self.scale)
        return is_all(self.emit, limit, self.emit.type(limit).dtype.limits[op == "minimum"])

    def _in_steps(self, x: str, factors: tuple[tuple[str, str], ...], depth: int) -> str | None:
        """`x` over the result's scale. `factors` are the constants that multiply or divide it on its way there."""
        emit = self.emit

        def scaled(constant: str) -> str | None:
            product = functools.reduce(lambda y, each: emit(each[0], y, each[1]), factors, constant)
            quotient = emit("div", product, self.scale)
            return quotient if is_moderate(emit, quotient) else None

        if emit.is_constant(x):
            return scaled(x)
        if source := dequantised(emit, x):
            factor = source.scale and scaled(source.scale)
            return factor and emit("dequantize", source.values, factor, source.zero)
        if not factors and (clamp := self._bounded(x, depth)):
            op, inner, bound = clamp
            steps, limit = self._in_steps(inner, (), depth - 1), scaled(bound)
            if not steps or not limit:
                return None
            if is_all(emit, bound, 0):  # a number that the code holds needs no test for NaN
                return emit(op, steps, bound)
            return self._applied(op, steps, limit)
        if node := self._private(x, depth, "add", "sub"):
            a, b = (self._in_steps(each, factors, depth - 1) for each in node.inputs)
            return a and b and self._applied(node.op, a, b)
        if node := self._private(x, depth, "mul", "div"):
            y, factor = sorted(node.inputs, key=emit.is_constant) if node.op == "mul" else node.inputs
            if is_moderate(emit, factor):
                return self._in_steps(y, ((node.op, factor), *factors), depth - 1)
            gate = dequantised(emit, factor) if node.op == "mul" else None
            if gate and gate.scale and is_moderate(emit, gate.scale):
                steps = self._in_steps(y, factors, depth - 1)
                return steps and emit("mul", steps, factor)
        return None
