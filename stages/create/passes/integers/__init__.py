"""Computing a quantised model in integers, on a CPU.

A quantiser writes each layer as dequantise, float operator, quantise. Here the dequantising sinks through whatever can
work on the integers, until it meets the quantising, and the two become one multiplication and one rounding:

    quantize(conv(dequantize(a), dequantize(w)) + bias)  ->  quantize(dequantize(conv(a, w) + offsets, factors), 1)

`operands` finds the integers behind a tensor, `products` multiplies them, and `rounding` rewrites a `quantize`.
`repeats`, `ranges` and `recurrences` serve dynamic quantisation, and `tables` replaces the activations that remain.
"""

from __future__ import annotations

from collections import Counter

from stages.create.builder import GraphBuilder
from stages.create.passes.integers import ranges, recurrences, rounding
from stages.create.passes.integers.operands import MOVES, as_parameter, is_all, made_by, sunk
from stages.create.passes.integers.products import Products
from stages.create.passes.integers.repeats import without_repeats
from stages.create.passes.integers.tables import tables
from stages.create.passes.rewrite import rewrite, unchanged
from stages.ir.dtypes import DType
from stages.ir.graph import MARKS, Graph, Node
from stages.ir.operators import OPERATORS


def integers(graph: Graph) -> Graph:
    if not _has_narrow_integers(graph):
        return graph
    graph = without_repeats(graph)
    uses = Counter([*graph.outputs, *(name for node in graph.nodes for name in node.inputs)])
    products, spans = Products(uses), dict[str, str]()

    def rule(emit: GraphBuilder, node: Node) -> str:
        result = None
        if node.op in MARKS:
            products.leave_region()
            spans.clear()
        elif any(0 in type.shape for type in (graph.types[node.output], *map(emit.type, node.inputs))):
            return unchanged(emit, node)
        elif node.op in ("conv", "matmul") and "into" not in node.attrs:
            result = products.multiplied(emit, node)
        elif node.op == "add":
            result = products.biased(emit, node)
        elif node.op in ranges.ENDS:
            result = ranges.end_of_span(emit, node, spans)
        elif node.op == "recurrence" and spans:
            result = recurrences.quantised(emit, node)
        elif node.op == "quantize":
            result = rounding.rounded(emit, node, uses)
        elif node.op in (*MOVES, "dequantize"):
            result = sunk(emit, node)
        return result or unchanged(emit, node)

    return rewrite(graph, rule)


def integers_between_tasks(graph: Graph) -> Graph:
    """The last of the passes, since the others know a pattern by the tensors that its nodes share."""
    return _beside_readers(tables(graph)) if _has_narrow_integers(graph) else graph


def _has_narrow_integers(graph: Graph) -> bool:
    return any(type.dtype.is_integer and type.dtype.itemsize <= 2 for type in graph.types.values())


def _beside_readers(graph: Graph) -> Graph:
    """Each reader dequantises for itself, so that what lies in memory is narrow.

    Scales and zero points become parameters. So does a weight's scale that multiplies one which is found at run time.
    """
    readers = graph.readers()
    scales = {node.inputs[1] for node in graph.nodes if node.op == "quantize"}
    joined = {node.output for scale in scales for node in readers[scale] if node.op == "mul"}

    def unless(emit: GraphBuilder, name: str, neutral: int | None) -> str:
        return name if is_all(emit, name, neutral) else as_parameter(emit, name)

    def own(emit: GraphBuilder, name: str) -> str:
        node = made_by(emit, name, "dequantize")
        if not node or emit.is_constant(name) or len(readers.get(name, ())) < 2:
            return name
        x = emit.type(node.inputs[0])
        is_wider = x.dtype.itemsize <= 2 and x.shape == emit.type(name).shape
        return emit("dequantize", *node.inputs) if is_wider and emit.type(name).dtype is DType.FLOAT32 else name

    def rule(emit: GraphBuilder, node: Node) -> str:
        if OPERATORS[node.op].is_control:
            return unchanged(emit, node)
        copies = {name: own(emit, name) for name in node.inputs}
        inputs = [copies[name] for name in node.inputs]
        if node.op in ("quantize", "dequantize") and emit.type(inputs[0]).rank and not emit.is_constant(inputs[0]):
            neutrals = (1, None) if node.op == "quantize" else (None, 0)  # which save a division and a subtraction
            inputs[1:] = (unless(emit, *each) for each in zip(inputs[1:], neutrals, strict=True))
        if node.output in joined and not all(map(emit.is_constant, inputs)):
            product = emit("mul", *(as_parameter(emit, name) for name in inputs))
            return emit.reshape(product, graph.types[node.output].shape)
        return emit(node.op, *inputs, **node.attrs)

    return rewrite(graph, rule)
