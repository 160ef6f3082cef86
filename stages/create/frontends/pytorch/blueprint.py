"""What PyTorch's exporter makes, as a blueprint that refuses the sizes for which its trace does not hold."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from stages.create.builder import GraphBuilder
from stages.create.frontends.blueprint import converting
from stages.create.frontends.onnx import OnnxBlueprint, Source
from stages.create.frontends.onnx.blueprint import signature_of
from stages.create.frontends.pytorch.guards import axes_of, spelt, truth
from stages.ir.dtypes import Array
from stages.ir.graph import Shape, Signature, TensorType


@dataclass(frozen=True)
class Traced:
    """An ONNX model, and the guards of the trace that it came from. It holds nothing of PyTorch's."""

    source: Source
    inputs: Sequence[str]  # of each leaf
    integers: frozenset[int]  # the leaves that are Python ints
    guards: Sequence[str]

    def signatures(self) -> dict[str, Signature]:
        return {each.name: signature_of(each, "input") for each in self.source.proto.graph.input}

    def refusal(self, shapes: Sequence[Shape]) -> str | None:
        return next((spelt(each, self.inputs) for each in self.guards if not truth(each, shapes)), None)


class TracedBlueprint(OnnxBlueprint):
    def __init__(self, traced: Traced, outputs: Sequence[str] | None = None) -> None:
        self._traced = traced
        super().__init__(traced.source, outputs)

    def __reduce__(self) -> tuple[Any, tuple[object, ...]]:
        return TracedBlueprint, (self._traced, list(self.outputs))

    def _declare(self, emit: GraphBuilder, types: Mapping[str, TensorType], values: Mapping[str, Array]) -> None:
        super()._declare(emit, types, values)
        names, integers = self._traced.inputs, self._traced.integers
        for guard in self._traced.guards:
            if not integers.intersection(leaf for leaf, _ in axes_of(guard)):
                with converting(emit, label := f"the condition {spelt(guard, names)}"):
                    holds = truth(guard, [types[name].shape for name in names])
                emit.require(holds, f"was traced under {label}, which these sizes do not meet")
