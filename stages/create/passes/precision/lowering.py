"""Rewriting layers in a lower precision. Each becomes `product(integers, integers) * steps + bias`.

A matmul finds a scale for each row as it runs, so nothing is ever clipped. A convolution sums over several pixels,
which must therefore share a scale. That one is fixed, so the task before it can store integers.
bfloat16 has the range of float32, and needs no scales.
"""

from __future__ import annotations

import dataclasses
import functools
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from stages.create.builder import GraphBuilder
from stages.create.passes.precision.layers import Layer, layers_of
from stages.create.passes.precision.scales import LEAST_STEP, ROW_LENGTH, Scales, in_blocks, weight_steps
from stages.create.passes.rewrite import rewrite, unchanged
from stages.host import spill
from stages.ir.dtypes import Array, DType
from stages.ir.graph import MARKS, Graph, Node, Shape
from stages.ir.reference import Constants

_UNDERFLOW = 2.0**-125  # more than any square that is flushed to zero


@dataclass(frozen=True)
class Lowering:
    """By layer, its precision and the scales of its source. Layers with the very same scales share a quantised copy."""

    layers: Mapping[int, tuple[str, Scales]]
    shapes: Sequence[Shape]  # of the weights of all layers

    def __call__(self, graph: Graph) -> tuple[Graph, list[str]]:
        """Raises LookupError if the graph has other layers."""
        layers = layers_of(graph)
        if [graph.types[layer.node.inputs[1]].shape for layer in layers] != list(self.shapes):
            raise LookupError("the model has other layers")
        chosen = {layer.node.output: layer for layer in layers if layer.number in self.layers}
        constants, shared = Constants(graph), dict[Hashable, tuple[str, str | None]]()
        uses = Counter([*graph.outputs, *(name for node in graph.nodes for name in node.inputs)])

        def rule(emit: GraphBuilder, node: Node) -> str:
            if node.op in MARKS:
                shared.clear()  # what a region has made does not outlast it
            if node.op == "add":  # a layer's own bias joins the one that lowering gave it
                x, bias = sorted(node.inputs, key=emit.is_constant)
                if x in chosen and uses[x] == 1 and emit.is_constant(bias) and (own := emit.producers[x]).op == "add":
                    return emit("add", own.inputs[0], emit("add", own.inputs[1], bias))
            if not (layer := chosen.get(node.output)):
                return unchanged(emit, node)
            weights = constants[layer.node.inputs[1]]
            return _Rewrite(emit, Layer(layer.number, node), weights, *self.layers[layer.number], shared).result()

        lowered = rewrite(graph, rule)
        made = {name: array for name, array in lowered.constants.items() if name not in graph.constants}
        return dataclasses.replace(lowered, constants={**lowered.constants, **spill.spilled_if_large(made)}), []


@dataclass(frozen=True)
class Tapping:
    """Gives each of these layers a copy of its source, which can be seen and disturbed between the model's steps."""

    numbers: Collection[int]

    def __call__(self, graph: Graph) -> tuple[Graph, list[str]]:
        tapped = {layer.node.output for layer in layers_of(graph) if layer.number in self.numbers}

        def rule(emit: GraphBuilder, node: Node) -> str:
            if node.output not in tapped:
                return unchanged(emit, node)
            return emit(node.op, emit("identity", node.inputs[0]), node.inputs[1], **node.attrs)

        result = rewrite(graph, rule)
        producers = {node.output: node for node in result.nodes}
        copies = [producers[layer.source] for layer in layers_of(result) if layer.number in self.numbers]
        return result, [name for copy in copies for name in (*copy.inputs, copy.output)]


class _Rewrite:
    def __init__(
        self,
        emit: GraphBuilder,
        layer: Layer,
        weights: Array,
        precision: str,
        scales: Scales,
        shared: dict[Hashable, tuple[str, str | None]],
    ) -> None:
        self.emit, self.layer, self.precision, self.scales, self.shared = emit, layer, precision, scales, shared
        self.shape, self.taps = weights.shape, weights.size // (weights.shape[-2] * weights.shape[-1])
        self.weights = (weights / scales.factors[:, None]).reshape(-1, weights.shape[-1])
        self.mean = np.tile(scales.mean * scales.factors, self.taps)  # of what multiplies each row of those

    def result(self) -> str:
        if self.precision == "weights4":
            return self._with_blocks()
        if self.precision == "bfloat16":
            return self._in_bfloat16()
        return self._with_narrow_weights() if self.precision.startswith("weights") else self._in_integers()

    def _constant(self, values: Array | float, dtype: DType = DType.FLOAT32) -> str:
        """It has an axis, which makes it a parameter: layers that differ only in their numbers are one task."""
        return self.emit.constant(np.atleast_1d(values).astype(dtype.numpy, copy=False))

    def _scaled_source(self) -> str:
        x, factors = self.layer.source, self.scales.factors
        return x if (factors == 1).all() else self.emit("mul", x, self._constant(factors))

    def _product(self, x: str, weights: Array, into: DType, **attrs: object) -> str:
        node = self.layer.node
        packed = self.emit.constant(weights.reshape(self.shape))
        return self.emit(node.op, x, packed, **{**node.attrs, **attrs, "into": into.value})

    def _integers(self, dtype: DType) -> tuple[Array, Array]:
        steps = weight_steps(self.weights, self.precision, self.scales.level, self.layer.has_rows)
        return np.rint(self.weights / steps).astype(dtype.numpy), steps

    def _lost(self, integers: Array, steps: Array) -> Array:
        """What rounding the weights has taken from the result of the mean input."""
        return np.asarray(self.mean @ self.weights - (self.mean @ integers.astype(np.float32)) * steps)

    def _with_narrow_weights(self) -> str:
        emit = self.emit
        if self.precision == "weights16":
            steps = weight_steps(self.weights, self.precision, 0, True)  # so that no weight leaves the range of float16
            narrow = (self.weights / steps).astype(np.float16)
        else:
            narrow, steps = self._integers(DType.INT8)
        sums = self._product(self._scaled_source(), narrow, DType.FLOAT32)
        return emit("add", emit("mul", sums, self._constant(steps)), self._constant(self._lost(narrow, steps)))

    def _in_bfloat16(self) -> str:
        emit, halves = self.emit, self.weights.astype(DType.BFLOAT16.numpy)
        if (key := (self.layer.source, self.scales)) not in self.shared:
            self.shared[key] = emit.cast(self.layer.source, DType.BFLOAT16), None
        sums = self._product(self.shared[key][0], halves, DType.FLOAT32)
        return emit("add", sums, self._constant(self._lost(halves, np.ones((), np.float32))))

    def _with_blocks(self) -> str:
        emit, (blocks, steps) = self.emit, in_blocks(self.weights)
        integers = np.clip(np.rint(blocks / steps), -8, 7)
        kept = (integers * steps).reshape(-1, self.shape[-1])[: len(self.weights)]
        codes = (integers + 8).astype(np.uint8).transpose(2, 0, 1)
        operands = codes[..., ::2] | codes[..., 1::2] << 4, steps[:, 0].T, np.array(8, np.uint8)
        constants = (emit.constant(np.array(each, order="C")) for each in operands)
        sums = emit("block_matmul", self._scaled_source(), *constants, bits=4, rounds=True)
        result = emit("add", sums, self._constant(self.mean @ (self.weights - kept)))
        return emit.reshape(result, (1,) * (len(self.shape) - emit.type(result).rank) + emit.type(result).shape)

    def _in_integers(self) -> str:
        emit, layer, is_byte = self.emit, self.layer, self.precision == "int8"
        if (key := (layer.source, self.scales)) not in self.shared:
            self.shared[key] = self._by_rows() if layer.has_rows else (self._by_tensor(), None)
        (x, row_steps), (integers, steps) = self.shared[key], self._integers(DType.INT8 if is_byte else DType.INT16)
        zero, attrs = self.scales.level * is_byte, {}
        if zero and not layer.has_rows and set(pads := layer.node.attrs["pads"]) != {0}:
            half, attrs = len(pads) // 2, {"pads": (0,) * len(pads)}
            x = emit(
                "pad", x, self._constant(zero, DType.UINT8), before=(0, *pads[:half], 0), after=(0, *pads[half:], 0)
            )
        sums = self._product(x, integers, DType.INT32, **attrs)
        offsets = -zero * integers.sum(0, np.int64)
        if zero and row_steps:
            sums = emit("add", sums, self._constant(offsets, DType.INT32))
        result = emit("mul", emit.cast(sums, DType.FLOAT32), self._constant(steps))
        result = emit("mul", result, row_steps) if row_steps else result
        is_centred = is_byte and row_steps
        bias = self.mean @ self.weights if is_centred else self._lost(integers, steps) + offsets * steps
        return emit("add", result, self._constant(bias))

    def _quantised(self, x: str, step: str) -> str:
        is_byte = self.precision == "int8"
        zero = self._constant(self.scales.level, DType.UINT8) if is_byte else self.emit.constant(np.zeros((), np.int16))
        return self.emit("quantize", x, step, zero, precision=DType.FLOAT32.value)

    def _by_tensor(self) -> str:
        emit, x = self.emit, self.emit("mul", self.layer.source, self._constant(self.scales.factors))
        if self.precision == "int16":
            x = emit(
                "minimum", emit("maximum", x, self._constant(-self.scales.level)), self._constant(self.scales.level)
            )
        return self._quantised(x, emit.scalar(1, x))

    def _by_rows(self) -> tuple[str, str]:
        """The integers, and each row's step. Both tasks scale the source, which is cheaper than storing that."""
        emit, scales, source = self.emit, self.scales, self.layer.source
        reduced: Callable[[str, str], str] = functools.partial(emit, axes=(emit.type(source).rank - 1,))
        if self.precision == "int16":
            lost = emit.scalar(len(scales.factors) * _UNDERFLOW, source)
            length = emit("sqrt", emit("add", reduced("reduce_sum", emit("mul", source, source)), lost))
            steps = emit("mul", length, emit.scalar(1 / ROW_LENGTH, source))
            return self._quantised(source, steps), steps

        def centred(over: float) -> str:
            factors = scales.factors / over
            return emit("sub", emit("mul", source, self._constant(factors)), self._constant(scales.mean * factors))

        reaches = emit("maximum", centred(255 - scales.level), centred(-scales.level))
        steps = emit("maximum", reduced("reduce_max", reaches), emit.scalar(LEAST_STEP, source))
        return self._quantised(centred(1), steps), steps
