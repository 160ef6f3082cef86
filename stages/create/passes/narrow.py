"""Keeping weights as narrow as the model has them: in half precision, or quantised in blocks or to less than a byte.

Whatever widens a constant would be folded, and leave a copy in float32. So the operator that reads the result is given
the constant itself. Wherever that cannot be done, it is folded after all.
"""

from __future__ import annotations

import numpy as np

from stages.create.blocks import Blocks, bits_of, unpacked
from stages.create.builder import GraphBuilder
from stages.create.passes.rewrite import Rule, rewrite, unchanged
from stages.ir.dtypes import Array, DType
from stages.ir.graph import Graph, Node
from stages.ir.operators import OPERATORS
from stages.ir.operators.blocks import LARGEST_ACTIVATION, LEAST_RANGE
from stages.ir.operators.convolution import Convolution

_LEAST_SHORTENED = 4 << 20  # bytes


def narrow_weights(graph: Graph) -> Graph:
    """For a CPU."""
    if not any(node.op in ("unpack", "dequantize_blocks") or _widens_halves(graph, node) for node in graph.nodes):
        return graph
    rules: dict[str, Rule] = {"matmul": _matmul, "conv": _conv, "gather": _gather}
    return rewrite(graph, lambda emit, node: rules.get(node.op, unchanged)(emit, node))


def shorten_exact_weights(graph: Graph) -> Graph:
    """Quantisers leave a decoder's last product in float32, and it is then most of what each token reads.

    If the model was trained in bfloat16, half of those bits are zero, and no result changes without them. That makes a
    task's key depend on its weights, so it is kept to the large matrices of models that are quantised in blocks.
    """

    def rule(emit: GraphBuilder, node: Node) -> str:
        if node.op != "matmul" or "into" in node.attrs or emit.is_constant(node.inputs[0]):
            return unchanged(emit, node)
        turn = emit.producers.get(weights := node.inputs[1])
        source = turn.inputs[0] if turn and turn.op == "transpose" else weights
        if source not in emit.constants or not _fits_bfloat16(emit.constants[source]):
            return unchanged(emit, node)
        halves = emit.cast(source, DType.BFLOAT16)
        halves = emit("transpose", halves, **turn.attrs) if turn else halves
        return emit("matmul", node.inputs[0], halves, into=DType.FLOAT32.value)

    return rewrite(graph, rule) if any(node.op == "block_matmul" for node in graph.nodes) else graph


def _fits_bfloat16(array: Array) -> bool:
    if array.dtype != np.float32 or array.nbytes < _LEAST_SHORTENED:
        return False
    return not np.bitwise_or.reduce(array.view(np.uint32), axis=None) & 0xFFFF


def _widens_halves(graph: Graph | GraphBuilder, node: Node) -> bool:
    return node.op == "cast" and node.attrs["dtype"] == DType.FLOAT32 and graph.types[node.inputs[0]].dtype.is_half


def _halves(emit: GraphBuilder, name: str) -> str | None:
    """The same constant in half precision, if it was widened from that."""
    node = emit.producers.get(name) if emit.is_constant(name) else None
    if node and node.op in ("reshape", "transpose") and (source := _halves(emit, node.inputs[0])):
        return emit(node.op, source, **node.attrs)
    return node.inputs[0] if node and _widens_halves(emit, node) else None


def _blocks(emit: GraphBuilder, name: str) -> Blocks | None:
    """What a constant was dequantised from."""
    if not (node := emit.producers.get(name) if emit.is_constant(name) else None):
        return None
    if node.op == "dequantize_blocks":
        codes, scales, zeros = node.inputs
        return Blocks(codes, scales, zeros, **node.attrs)
    if node.op == "dequantize":
        return _by_line(emit, *node.inputs)
    if (node.op == "transpose" or _widens_halves(emit, node)) and (source := _blocks(emit, node.inputs[0])):
        return source.transposed(emit, node.attrs["order"]) if node.op == "transpose" else source
    return None


def _by_line(emit: GraphBuilder, codes: str, scales: str, zeros: str) -> Blocks | None:
    """A matrix with one scale, or one for each row or column, has blocks that are as long as the other axis."""
    shape = emit.type(codes).shape
    spread = np.broadcast_shapes((1, 1), emit.type(scales).shape, emit.type(zeros).shape)
    if len(shape) != 2 or len(spread) != 2 or 1 not in spread or 0 in shape or bits_of(emit, codes) >= 8:
        return None
    axis = spread.index(1)
    each = (1, shape[1]) if axis == 0 else (shape[0], 1)
    zeros = emit("broadcast", zeros, shape=each) if emit.type(zeros).rank else zeros
    return Blocks(codes, emit("broadcast", scales, shape=each), zeros, axis, shape[axis])


def _op_of(emit: GraphBuilder, name: str) -> str | None:
    return emit.producers[name].op if name in emit.producers else None


def _matmul(emit: GraphBuilder, node: Node) -> str:
    x, weights = node.inputs
    is_integer = "into" in node.attrs or all(_op_of(emit, each) == "dequantize" for each in node.inputs)  # or will be
    blocks = None if is_integer or emit.is_constant(x) else _blocks(emit, weights)
    return blocks.product(emit, x) if blocks and blocks.suit_a_product(emit) else _of_halves(emit, node)


def _conv(emit: GraphBuilder, node: Node) -> str:
    """Winograd's algorithm needs a copy in float32 anyway, and saves more time than halves would."""
    x, weights = (emit.type(name).shape for name in node.inputs)
    return unchanged(emit, node) if Convolution.of(x, weights, **node.attrs).suits_winograd else _of_halves(emit, node)


def _of_halves(emit: GraphBuilder, node: Node) -> str:
    x, weights = node.inputs
    if emit.is_constant(x) or not (halves := _halves(emit, weights)):
        return unchanged(emit, node)
    return emit(node.op, x, halves, **{**node.attrs, "into": DType.FLOAT32.value})


def _gather(emit: GraphBuilder, node: Node) -> str:
    (table, indices), dtype = node.inputs, emit.type(node.inputs[0]).dtype
    if not emit.is_constant(indices):
        if blocks := _blocks(emit, table):
            return emit.cast(blocks.gathered(emit, indices, node.attrs["axis"]), dtype)
        if halves := _halves(emit, table):
            return emit.cast(emit("gather", halves, indices, **node.attrs), dtype)
    return unchanged(emit, node)


def widen_block_products(graph: Graph) -> Graph:
    """For a GPU, which has no template for them."""

    def rule(emit: GraphBuilder, node: Node) -> str:
        if not (form := OPERATORS[node.op].block_product(*map(emit.type, node.inputs), **node.attrs)):
            return unchanged(emit, node)
        x, codes, scales, zeros = node.inputs
        codes = unpacked(emit, emit.reshape(codes, (form.n, emit.type(codes).size // form.n)), form.bits, form.k)
        weights = Blocks(codes, emit.widen(scales), zeros, 1, form.block).dequantized(emit)
        rows = emit.reshape(emit.widen(x), (emit.type(x).size // form.k, form.k))
        product = emit(
            "matmul", _rounded(emit, rows, form.block) if form.rounds else rows, emit.transpose(weights, (1, 0))
        )
        return emit.cast(emit.reshape(product, (*form.m, form.n)), emit.type(x).dtype)

    return rewrite(graph, rule) if any(node.op == "block_matmul" for node in graph.nodes) else graph


def _rounded(emit: GraphBuilder, x: str, block: int) -> str:
    rows, length = shape = emit.type(x).shape
    padded = emit("pad", x, emit.scalar(0, x), before=(0, 0), after=(0, -length % block))
    blocks = emit.reshape(padded, (rows, -(-length // block), block))
    largest, most = emit("reduce_max", emit("abs", blocks), axes=(2,)), emit.scalar(LARGEST_ACTIVATION, x)
    is_tiny = emit("less", largest, emit.scalar(LEAST_RANGE, x))
    steps = emit("round", emit("mul", blocks, emit("select", is_tiny, emit.scalar(0, x), emit("div", most, largest))))
    whole = emit.reshape(emit("mul", steps, emit("div", largest, most)), emit.type(padded).shape)
    return emit("slice", whole, starts=(0, 0), steps=(1, 1), shape=shape)
