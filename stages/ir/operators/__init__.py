"""The table of operators, and what can be read off it for one node of a graph."""

from __future__ import annotations

import math
from collections.abc import Mapping

from stages.ir.graph import Graph, Node
from stages.ir.operators import (
    activations,
    attention,
    blocks,
    boxes,
    control,
    convolution,
    convolution_gradients,
    indexing,
    logic,
    matmul,
    movement,
    normalisation,
    pointwise,
    pooling,
    pooling_gradients,
    quantisation,
    random,
    recurrence,
    reduction,
    resampling,
    selection,
    serial,
    sizes,
    transcendental,
)
from stages.ir.operators.cells import Recurrence
from stages.ir.operators.operator import (
    BlockProduct,
    Compaction,
    Contraction,
    Operator,
    Serial,
    Sort,
    Substitution,
    Suppression,
    Window,
)

OPERATORS: Mapping[str, Operator] = {
    operator.name: operator
    for family in (
        attention,
        convolution_gradients,
        pooling_gradients,
        pointwise,
        logic,
        transcendental,
        activations,
        quantisation,
        blocks,
        random,
        movement,
        indexing,
        resampling,
        reduction,
        serial,
        selection,
        boxes,
        recurrence,
        normalisation,
        pooling,
        convolution,
        matmul,
        sizes,
        control,
    )
    for operator in family.OPERATORS
}


def contraction_of(graph: Graph, node: Node) -> Contraction | None:
    return OPERATORS[node.op].contraction(*(graph.types[name] for name in node.inputs), **node.attrs)


def block_product_of(graph: Graph, node: Node) -> BlockProduct | None:
    return OPERATORS[node.op].block_product(*(graph.types[name] for name in node.inputs), **node.attrs)


def window_of(graph: Graph, node: Node) -> Window | None:
    return OPERATORS[node.op].window(*(graph.types[name] for name in node.inputs), **node.attrs)


def serial_of(graph: Graph, node: Node) -> Serial | None:
    return OPERATORS[node.op].serial(*(graph.types[name] for name in node.inputs), **node.attrs)


def is_map(node: Node) -> bool:
    """Whether each output element is a plain expression, with no loop of its own."""
    operator = OPERATORS[node.op]
    return operator.scalar is not None or operator.element is not None


def reduction_length(graph: Graph, node: Node) -> int:
    """How many terms go into one output element."""
    if contraction := contraction_of(graph, node):
        return math.prod(contraction.k)
    if product := block_product_of(graph, node):
        return product.k
    if window := window_of(graph, node):
        return math.prod(slide.kernel for slide in window.slides.values())
    if form := serial_of(graph, node):
        return 1 if isinstance(form, Sort | Compaction | Suppression) else form.length
    if OPERATORS[node.op].fold:
        return math.prod(graph.types[node.inputs[0]].shape[axis] for axis in node.attrs["axes"])
    return 1


def flops(graph: Graph, node: Node) -> int:
    """Arithmetic operations, counting a multiply-add as two."""
    if OPERATORS[node.op].element:
        return 0
    if form := serial_of(graph, node):
        visited = node.inputs[1 if isinstance(form, Suppression) else -1]
        return _serial_flops(form, graph.types[visited].size, graph.types[node.output].size)
    operations = 1 if is_map(node) else min(len(node.inputs), 2)
    return operations * graph.types[node.output].size * reduction_length(graph, node)


def _serial_flops(form: Serial, operand: int, results: int) -> int:
    match form:
        case Recurrence():
            return form.flops
        case Sort():
            return operand * form.count.bit_length()  # comparisons
        case Substitution():
            return results * form.length // (1 if form.factor else 3)
    return operand
