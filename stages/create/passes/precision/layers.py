"""A model's layers: its products with weights, numbered in the order in which they run."""

from __future__ import annotations

import hashlib
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from stages.create.size_arithmetic import LARGEST_SHAPE
from stages.ir.dots import offered
from stages.ir.dtypes import Array, DType
from stages.ir.graph import Graph, Node
from stages.ir.operators.convolution import Convolution
from stages.ir.reference import Constants, ancestry
from stages.ir.sizes import by_number, is_open, substituted, to_plain, typical
from stages.ir.target import Target
from stages.ir.task import Plan, digest_of
from stages.ir.workload import Case

_MOST_TERMS = 1 << 16  # of which no sum of bytes can leave int32
_FEW_ROWS = 6  # up to which the time of a product is that of reading its weights
_FEWEST_TERMS, _FEWEST_WEIGHTS, _FEWEST_STREAMED = 8, 1 << 8, 1 << 16


@dataclass(frozen=True)
class Layer:
    """Its left operand has its channels last, and its weights are `(*taps, channels, columns)`."""

    number: int
    node: Node

    @property
    def source(self) -> str:
        return self.node.inputs[0]

    @property
    def has_rows(self) -> bool:
        """Each result then comes from one row of the source, which can have a scale of its own."""
        return self.node.op == "matmul"


def layers_of(graph: Graph) -> list[Layer]:
    """Lowering a layer leaves one product in its place, so the numbers stay."""
    constants = Constants(graph)
    products = (node for node in graph.nodes if node.op in ("conv", "matmul", "block_matmul"))
    weighted = (node for node in products if node.inputs[1] in constants and node.inputs[0] not in constants)
    return [Layer(*each) for each in enumerate(weighted)]


def precisions_for(graph: Graph, layer: Layer, cases: Sequence[Case], target: Target) -> list[str]:
    """Those that could make it faster in the mean of these calls, the finest first."""
    node = layer.node
    x, w = (graph.types[name] for name in node.inputs[:2])
    if node.op == "block_matmul" or "into" in node.attrs or x.dtype is not DType.FLOAT32 or w.size < _FEWEST_WEIGHTS:
        return []
    if layer.has_rows:
        is_plain = w.size == math.prod(w.shape[-2:])
    else:
        is_plain = node.attrs["channels_last"] and node.attrs["groups"] == 1
    if not is_plain or is_open(x.shape[-1]) or not _FEWEST_TERMS <= w.size // w.shape[-1] <= _MOST_TERMS:
        return []
    results = graph.types[node.output].size
    rows = sum(each.share * typical(substituted(results, by_number(each.sizes))) for each in cases) / w.shape[-1]
    if rows <= _FEW_ROWS:
        return ["weights16", "weights8", "weights4"][: (2 + layer.has_rows) * (w.size >= _FEWEST_STREAMED)]
    # Winograd's method has no form for int16, and gains more than that would.
    is_winograd = not layer.has_rows and Convolution.of(x.shape, w.shape, **node.attrs).suits_winograd
    return [each for each in ["int16", "bfloat16", "int8"][is_winograd:] if each not in lacking_precisions(target)]


def lacking_precisions(target: Target) -> set[str]:
    """Those that it has no instruction for. It would compute them rightly, but more slowly than float32."""
    return set() if offered(target, DType.FLOAT32) else {"bfloat16"}


def layers_by_step(plan: Plan) -> list[list[int]]:
    """The numbers of those that each step computes."""
    producers = {node.output: node for node in plan.graph.nodes}
    numbers = {layer.node.output: layer.number for layer in layers_of(plan.graph)}
    stored = {*(step.output for step in plan.steps), *(name for mark in plan.marks for name in mark.results.values())}

    def within(output: str) -> list[Node]:
        return ancestry(output, lambda name: None if name in stored and name != output else producers.get(name))[1]

    return [[numbers[node.output] for node in within(step.output) if node.output in numbers] for step in plan.steps]


def have_same_layers(one: Graph, other: Graph) -> bool:
    """Passes may reorder layers, or a layer's channels, at some sizes and not at others."""

    def weights(graph: Graph) -> Iterator[Array]:
        constants = Constants(graph)
        return (constants[layer.node.inputs[1]] for layer in layers_of(graph))

    return all(np.array_equal(*pair) for pair in itertools.zip_longest(weights(one), weights(other), fillvalue=()))


def digests_of(graph: Graph) -> tuple[str, frozenset[str]]:
    """One of all that decides what it computes, without names; and one of each constant that is no mere shape."""
    numbers, constants = {name: number for number, name in enumerate(graph.inputs)}, dict[str, str]()

    def number_of(name: str) -> int:
        if name not in numbers and name in graph.constants:
            data = np.ascontiguousarray(graph.constants[name]).reshape(-1).view(np.uint8).data
            constants[name] = f"{graph.types[name]} {hashlib.sha256(data).hexdigest()}"
        return numbers.setdefault(name, len(numbers))

    nodes = [
        (
            node.op,
            {key: to_plain(each) for key, each in node.attrs.items()},
            [*map(number_of, (*node.inputs, node.output))],
        )
        for node in graph.nodes
    ]
    inputs = [(to_plain(graph.types[name].shape), graph.types[name].dtype.value) for name in graph.inputs]
    whole = digest_of([inputs, nodes, [*map(number_of, graph.outputs)], list(constants.values())])
    types = graph.types
    return whole, frozenset(
        each for name, each in constants.items() if types[name].dtype.is_float or types[name].size > LARGEST_SHAPE
    )
