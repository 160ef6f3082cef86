"""Attention and MultiHeadAttention. A mask adds a finite value to the scores, so a query always sees some key."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import numpy as np

from stages.create.builder import GraphBuilder
from stages.create.frontends.decompositions import arranging, compound
from stages.create.frontends.onnx.microsoft.operands import biased, count, in_heads, integers, shaped, share, taking
from stages.create.frontends.onnx.microsoft.positions import Rotation
from stages.create.frontends.onnx.op import Converter, OnnxOp
from stages.ir.dtypes import DType
from stages.ir.sizes import same, surely

HEADS_FIRST = (0, 2, 1, 3)  # and back again


def lowest(emit: GraphBuilder, like: str) -> str:
    return emit.scalar(float(np.finfo(emit.type(like).dtype.numpy).min), like)


def scores_of(call: OnnxOp, queries: str, keys: str) -> str:
    """Both are (batch, heads, length, size). From here on, half types are widened."""
    emit, size = call.emit, call.emit.type(queries).shape[3]
    if not emit.type(queries).dtype.is_float:
        call.malformed("needs queries that are floating point")
    products = emit("matmul", emit.widen(queries), compound.flipped(emit, emit.widen(keys)))
    return emit("mul", products, emit.scalar(call.attr("scale", 0.0) or max(int(size), 1) ** -0.5, products))


def require_bias(call: OnnxOp, bias: str, batch: int, heads: int, queries: int, keys: int) -> None:
    """An open size of its first two axes may turn out to be 1, which is left to broadcasting."""
    outer = shaped(call, bias, "attention_bias", None, None, queries, keys)[:2]
    for own, wanted in zip(outer, (batch, heads), strict=True):
        call.emit.require(same((own - 1) * (own - wanted), 0), "has an attention_bias that does not fit its scores")


def _between(call: OnnxOp, mask: str, batch: int, keys: int) -> str:
    """From the ends of the sequences, which their starts may follow, or offsets that say nothing more."""
    emit, (size,) = call.emit, call.emit.type(mask).shape
    forms = (batch, 2 * batch, 3 * batch + 2)
    known = [each for each in forms if surely(same(size, each))] or [batch] * emit.is_inner((size, batch))
    form = known[0] if known else next((each for each in forms[:2] if emit.choose(same(size, each))), forms[2])
    if not emit.agree([size], [form]):
        call.malformed(f"has a mask of {size} numbers for a batch of {batch}")

    def bound(start: int) -> str:
        return emit.reshape(emit("slice", mask, starts=(start,), steps=(1,), shape=(batch,)), (batch, 1, 1, 1))

    places = emit.positions(keys)
    seen = emit("less", places, bound(0))
    return emit("bitwise_and", seen, emit("greater_equal", places, bound(batch))) if form == 2 * batch else seen


def _unpadded(call: OnnxOp, mask: str, batch: int, queries: int, keys: int) -> str:
    """Whether each key counts, in a shape that broadcasts to the scores."""
    emit, shape = call.emit, call.emit.type(mask).shape
    mask = integers(call, mask, "mask")
    if len(shape) == 1:
        return _between(call, mask, batch, keys)
    if shape in ((1, 1), (batch, 1)):  # the same for all keys, which changes nothing
        return emit.constant(np.array(True))
    if len(shape) == 4:  # for the longest sequence that the model takes
        shaped(call, mask, "mask", batch, 1, None, None)
        mask = emit("slice", mask, starts=(0, 0, keys - queries, 0), steps=(1,) * 4, shape=(batch, 1, queries, keys))
    else:
        shaped(call, mask, "mask", batch, *[queries] * (len(shape) == 3), keys)
        mask = emit.reshape(mask, (batch, 1, queries if len(shape) == 3 else 1, keys))
    return emit("greater", mask, emit.scalar(0, mask))


def _masked(call: OnnxOp, scores: str, mask: str | None, past: int) -> str:
    emit, (batch, _, queries, keys) = call.emit, call.emit.type(scores).shape
    fill, is_causal = call.attr("mask_filter_value", -10000.0), bool(call.attr("unidirectional", 0))

    def penalties() -> str:
        y = emit.scalar(0, scores)
        if mask:
            y = emit("select", _unpadded(call, mask, batch, queries, keys), y, emit.scalar(fill, scores))
        if not is_causal:
            return y
        rows = emit.positions(queries, 0, 2)
        last = emit("add", rows, emit.scalar(past, rows))
        if keys != past + queries:  # the last query sees every key, however many are new
            last = emit("select", emit("less", rows, emit.scalar(queries - 1, rows)), last, emit.scalar(keys, rows))
        return emit("select", emit("less_equal", emit.positions(keys), last), y, lowest(emit, scores))

    key = "penalties", mask, fill, is_causal, batch, queries, keys, past, emit.type(scores).dtype
    return emit("add", scores, emit.shared(key, penalties)) if mask or is_causal else scores


def _attend(call: OnnxOp, q: str, k: str, v: str, mask: str | None, bias: str | None, past: int) -> tuple[str, str]:
    """The output and the scores, from operands of (batch, heads, length, size)."""
    emit, (batch, heads, queries, size) = call.emit, call.emit.type(q).shape
    keys = shaped(call, k, "keys", batch, heads, None, size)[2]
    width = heads * shaped(call, v, "values", batch, heads, keys, None)[3]
    scores = scores_of(call, q, k)
    if bias:
        require_bias(call, bias, batch, heads, queries, keys)
        scores = emit("add", scores, emit.widen(bias))
    scores = _masked(call, scores, mask, past)
    y = emit.cast(emit("matmul", emit("softmax", scores, axes=(3,)), emit.widen(v)), emit.type(q).dtype)
    return emit.reshape(emit.transpose(y, HEADS_FIRST), (batch, queries, width)), scores


def _extended(call: OnnxOp, past: str | None, new: str, used: int | None) -> tuple[str, str]:
    """All keys or values so far, and the cache to return. A cache of which only a part is `used` keeps its size."""
    emit, (batch, heads, length, size) = call.emit, call.emit.type(new).shape
    if past is None:
        return new, new
    room = shaped(call, past, "past", batch, heads, None, size)[2]
    if used is None:
        return (whole := emit("concat", past, new, axis=2)), whole
    emit.require(used + length <= room, "has no room in its cache for the new positions")
    starts = arranging.broadcast(emit, emit.sizes([used], ()), (batch,))
    cache = emit("write_at", past, new, starts, axis=2, circular=False)
    return emit("slice", cache, starts=(0,) * 4, steps=(1,) * 4, shape=(batch, heads, used + length, size)), cache


def self_attention(
    call: OnnxOp,
    project: Callable[[slice], str],
    mask: str | None,
    past: str | None,
    bias: str | None = None,
    used: int | None = None,
) -> list[str]:
    """The output and the cache. `project` gives input 0 times some columns of input 1, with their biases."""
    emit, heads = call.emit, count(call, "num_heads")
    batch, length, depth = shaped(call, call.input(), "input", None, None, None)
    _, columns = shaped(call, call.input(1), "weights", depth, None)
    widths = call.attr("qkv_hidden_sizes", ()) or (share(call, columns, 3),) * 3
    if len(widths) != 3 or min(widths) < 1 or not emit.agree([sum(widths)], [columns]):
        call.malformed(f"needs three qkv_hidden_sizes that make up the {columns} columns of its weights")
    parts = (slice(sum(widths[:number]), sum(widths[: number + 1])) for number in range(3))
    q, k, v = (in_heads(call, project(part), "projection", heads) for part in parts)
    size, start = widths[0] // heads, 0
    pasts: list[str | None] = [None, None]
    if past:
        _, *shape = shaped(call, past, "past", 2, batch, heads, None, size)
        pasts = [emit.reshape(each, shape) for each in arranging.split(emit, past, (1, 1), 0)]
        start = shape[2] if used is None else used
    features = call.attr("rotary_embedding_dim", 0) or size
    if call.attr("do_rotary", 0):
        rotation = Rotation.usual(emit, start, length, 2 * share(call, features, 2))
        q, k = rotation(call, q), rotation(call, k)
    q, k, v = (emit.transpose(each, HEADS_FIRST) for each in (q, k, v))
    (k, keys), (v, values) = (_extended(call, old, new, used) for old, new in zip(pasts, (k, v), strict=True))
    y, _ = _attend(call, q, k, v, mask, bias, start)
    if widths[1] != widths[2]:
        return [y]
    return [y, emit("concat", *(emit.reshape(each, (1, *emit.type(each).shape)) for each in (keys, values)), axis=0)]


def _attention(call: OnnxOp) -> list[str]:
    emit, bias = call.emit, call.optional(2)
    if bias:
        shaped(call, bias, "bias", *call.shape(1)[-1:])

    def project(columns: slice) -> str:
        """Three products, so that none of their readers has to pick its columns."""
        product = emit("matmul", call.input(), arranging.along(emit, call.input(1), 1, columns))
        return biased(call, product, bias and arranging.along(emit, bias, 0, columns))

    used = call.whole(6) if call.attr("past_present_share_buffer", 0) and call.optional(4) else None
    if call.optional(6) and used is None:
        call.unsupported("a past_sequence_length with no shared buffer")
    return self_attention(call, project, call.optional(3), call.optional(4), call.optional(5), used)


def _unpacked(call: OnnxOp, number: int, heads: int, parts: int) -> list[str]:
    batch, length, _, _, size = shaped(call, call.input(number), "packed input", None, None, heads, parts, None)
    for other in filter(call.optional, range(number + 1, 3)):
        call.malformed(f"has input {other} beside a packed one that holds it")
    pieces = arranging.split(call.emit, call.input(number), (1,) * parts, 3)
    return [call.emit.reshape(each, (batch, length, heads * size)) for each in pieces]


def _multi_head_attention(call: OnnxOp) -> list[str]:
    emit, heads = call.emit, count(call, "num_heads")
    if len(call.shape()) == 5:
        operands = _unpacked(call, 0, heads, 3)
    else:
        packs = len(call.shape(1)) == 5
        operands = [call.input(), *(_unpacked(call, 1, heads, 2) if packs else map(call.input, (1, 2)))]
    shaped(call, operands[0], "query", None, None, None)
    # Keys and values that are in heads already come from a cache, and have had their biases.
    shapes = [emit.type(each).shape for each in operands]
    widths = [shape[-1] * (heads if len(shape) == 4 else 1) for shape in shapes]
    biases: list[str | None] = [None] * 3
    if bias := call.optional(3):
        shaped(call, bias, "bias", sum(widths))
        biases = [*arranging.split(emit, bias, widths, 0)]
    q, k, v = (
        x if len(shape) == 4 else emit.transpose(in_heads(call, biased(call, x, own), role, heads), HEADS_FIRST)
        for x, shape, own, role in zip(operands, shapes, biases, ("query", "key", "value"), strict=True)
    )
    start, keys, values = 0, k, v
    if call.optional(6) or call.optional(7) or call.optional(8):
        # One length for keys and values lets the two products form a chain.
        shaped(call, v, "value", None, None, shaped(call, k, "key", None, None, None, None)[2], None)
        start = shaped(call, call.input(6), "past_key", None, None, None, None)[2]
        shaped(call, call.input(7), "past_value", None, None, start, None)
        used = call.whole(8) if call.optional(8) else None
        (k, keys), (v, values) = _extended(call, call.input(6), k, used), _extended(call, call.input(7), v, used)
        start = start if used is None else used
    y, scores = _attend(call, q, k, v, call.optional(4), call.optional(5), start)
    return [y, keys, values, *[scores] * (emit.type(y).dtype is DType.FLOAT32)]  # no input tells a half one's dtype


CONVERTERS: Mapping[str, Converter] = {
    "Attention": taking(7, _attention),
    "MultiHeadAttention": taking(9, _multi_head_attention),
}
