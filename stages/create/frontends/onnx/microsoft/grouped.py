"""GroupQueryAttention, whose cache may be longer than what it holds, and hold more for one sequence than another.

The heads that share keys become further rows of one product: row `r` is member `r % members` at position
`r // members`. So keys are read once for a group, and a single new token still fills a register tile.
"""

from __future__ import annotations

import math
from collections.abc import Mapping

from stages.create.frontends.decompositions import arranging
from stages.create.frontends.onnx.microsoft.attention import HEADS_FIRST, lowest, require_bias, scores_of
from stages.create.frontends.onnx.microsoft.operands import count, in_heads, integers, only, shaped, taking
from stages.create.frontends.onnx.microsoft.positions import Rotation
from stages.create.frontends.onnx.op import Converter, OnnxOp
from stages.ir.sizes import is_open, larger, same, typical


class _Step:
    """Where the new positions stand in each sequence. All layers share the tensors that follow from that."""

    def __init__(self, call: OnnxOp, batch: int, length: int) -> None:
        self.call, self.emit, self.batch, self.length, self.total = call, call.emit, batch, length, call.whole(6)
        self.emit.require(length <= self.total, "has a total_sequence_length below the number of new positions")
        if not self.emit.agree([math.prod(call.shape(5))], [batch]):
            call.malformed("needs a number in seqlens_k for each sequence of the batch")
        self.key = call.input(5), length, self.total
        self.last = self.emit.shared(("last", self.key), self._last)
        self.starts = self.emit.shared(("starts", self.key), self._starts)

    def _number(self, value: int) -> str:
        return self.emit.sizes([value], ())

    def _last(self) -> str:
        return self.emit.reshape(integers(self.call, self.call.input(5), "seqlens_k"), (self.batch,))

    def _is_prompt(self) -> str:
        """Then all start at 0, and the shorter ones are padded."""
        return self.emit("equal", self._number(self.total), self._number(self.length))

    def _starts(self) -> str:
        """A length that cannot be gives a start below 0, and so fails the run when the cache is written."""
        emit, number, last = self.emit, self._number, self.last
        starts = emit("select", self._is_prompt(), number(0), emit("sub", last, number(self.length - 1)))
        fits = emit("bitwise_and", emit("greater_equal", last, number(0)), emit("less", last, number(self.total)))
        return emit("select", fits, starts, number(-1))

    def places(self, given: str | None) -> str:
        """For the rotation. Of a prompt's position ids, only the very first counts."""
        emit = self.emit

        def make() -> str:
            steps = emit.positions(self.length)
            if given is None:
                return emit("add", emit.reshape(self.starts, (self.batch, 1)), steps)
            shaped(self.call, given, "position_ids", self.batch, self.length)
            ids = integers(self.call, given, "position_ids")
            first = emit("slice", ids, starts=(0, 0), steps=(1, 1), shape=(1, 1))
            return emit("select", self._is_prompt(), emit("add", first, steps), ids)

        return emit.shared(("places", self.key, given), make)

    def cache(self, past: str | None, new: str) -> str:
        """What is valid of the past, the new positions, and zeros."""
        emit, (batch, groups, _, size) = self.emit, self.emit.type(new).shape
        room = self._room(past, groups, size) if past else 0
        emit.require(self.total <= room + self.length, "has a total_sequence_length beyond its past and new positions")
        extent, zero = larger(room, self.total), emit.scalar(0, new)
        if past:
            old = emit("pad", past, zero, before=(0,) * 4, after=(0, 0, extent - room, 0))
        else:
            old = arranging.broadcast(emit, zero, (batch, groups, extent, size))

        def written() -> str:
            ends = emit("add", emit.reshape(self.starts, (batch, 1, 1, 1)), self._number(self.length))
            return emit("less", emit.positions(extent, 0, 2), ends)

        whole = emit("write_at", old, new, self.starts, axis=2, circular=False)
        return emit("select", emit.shared(("written", self.key, extent), written), whole, zero)

    def _room(self, past: str, groups: int, size: int) -> int:
        """Nothing ties the layers' caches to one length, but with one they share their code."""
        emit, room = self.emit, shaped(self.call, past, "past", self.batch, groups, None, size)[2]
        first = emit.type(emit.shared(("past", self.key), lambda: past)).shape[2]
        if is_open(room) and is_open(first) and typical(room) == typical(first) and not emit.is_inner((room, first)):
            emit.assume(same(room, first))
        return emit.type(past).shape[2]

    def seen(self, members: int, is_causal: bool, window: int) -> str:
        """Whether each row sees each key. A window includes the query's own position."""
        emit = self.emit

        def make() -> str:
            last, starts = (emit.reshape(each, (self.batch, 1, 1, 1)) for each in (self.last, self.starts))
            own = emit("add", starts, emit("div", emit.positions(self.length * members, 0, 2), self._number(members)))
            keys = emit.positions(self.total)
            seen = emit("less_equal", keys, emit("minimum", own, last) if is_causal else last)
            if window < 0:
                return seen
            return emit("bitwise_and", seen, emit("greater", keys, emit("sub", own, self._number(window))))

        return emit.shared(("seen", self.key, members, is_causal, window), make)


def _operands(call: OnnxOp, heads: int, groups: int) -> list[str]:
    """Queries, keys and values of (batch, length, heads, size)."""
    if not (call.optional(1) or call.optional(2)):
        packed = in_heads(call, call.input(), "packed query", heads + 2 * groups)
        return arranging.split(call.emit, packed, (heads, groups, groups), 2)
    batch, length, _, size = call.emit.type(q := in_heads(call, call.input(), "query", heads)).shape
    if call.shape(1)[1:2] == (0,) and length != 0:
        call.unsupported("a cache with no new keys")
    for number, role in (1, "key"), (2, "value"):
        shaped(call, call.input(number), role, batch, length, groups * size)
    return [q, *(in_heads(call, call.input(number), "key", groups) for number in (1, 2))]


def _in_rows(call: OnnxOp, x: str, groups: int, members: int, length: int) -> str:
    """From (batch, length or 1, heads or 1, size) to (batch, groups or 1, rows, size)."""
    emit, (batch, own, heads, size) = call.emit, call.emit.type(x).shape
    x = emit.reshape(x, (batch, own, 1, 1, size) if heads == 1 else (batch, own, groups, members, size))
    outer = batch, 1 if heads == 1 else groups
    x = arranging.broadcast(emit, emit.transpose(x, (0, 2, 1, 3, 4)), (*outer, length, members, size))
    return emit.reshape(x, (*outer, length * members, size))


def _weights(call: OnnxOp, scores: str, sink: str | None) -> str:
    """A softmax in which a sink takes its share, and a row that sees no key is 0. All other sums are at least 1."""
    emit = call.emit
    top = emit("maximum", emit("reduce_max", scores, axes=(3,)), lowest(emit, scores))
    top = emit("maximum", top, sink) if sink else top
    weights = emit("exp", emit("sub", scores, top))
    total = emit("reduce_sum", weights, axes=(3,))
    total = emit("add", total, emit("exp", emit("sub", sink, top))) if sink else total
    return emit("mul", weights, emit("div", emit.scalar(1, scores), emit("maximum", total, emit.scalar(1, scores))))


def _group_query_attention(call: OnnxOp) -> list[str]:
    emit, heads, groups = call.emit, count(call, "num_heads"), count(call, "kv_num_heads")
    only(call, k_quant_type="NONE", v_quant_type="NONE", kv_cache_bit_width=0, sliding_window_cache=0)
    call.attr("qk_norm_epsilon", 0), call.attr("qk_output", 0)  # these concern inputs and an output that are refused
    members, spare = divmod(heads, groups)
    if spare:
        call.malformed(f"cannot divide {heads} heads into {groups} groups")
    q, k, v = _operands(call, heads, groups)
    batch, length, _, size = emit.type(q).shape
    step, interleaved = _Step(call, batch, length), call.attr("rotary_interleaved", 0) == 1
    if call.attr("do_rotary", 0) == 1:
        rotation = Rotation.at(call, step.places(call.optional(9)), call.input(7), call.input(8), interleaved)
        q, k = rotation(call, q), rotation(call, k)
    pasts = (call.input(3), call.input(4)) if call.optional(3) or call.optional(4) else (None, None)
    caches = [step.cache(past, emit.transpose(new, HEADS_FIRST)) for past, new in zip(pasts, (k, v), strict=True)]
    valid = batch, groups, step.total, size
    k, v = (emit("slice", each, starts=(0,) * 4, steps=(1,) * 4, shape=valid) for each in caches)

    scores = scores_of(call, _in_rows(call, q, groups, members, length), k)
    if (cap := call.attr("softcap", 0.0)) > 0:
        scores = emit("tanh", emit("mul", scores, emit.scalar(1 / cap, scores)))
        scores = emit("mul", scores, emit.scalar(cap, scores))
    if bias := call.optional(10):
        require_bias(call, bias, batch, heads, length, step.total)
        rows = _in_rows(call, emit.transpose(emit.widen(bias), HEADS_FIRST), groups, members, length)
        scores = emit("add", scores, emit.shared(("bias", bias, groups, members), lambda: rows))
    is_causal, window = bool(call.attr("causal", 1)), call.attr("local_window_size", -1)
    if window >= 0 and not is_causal:
        call.malformed("has a local_window_size, and is not causal")
    scores = emit("select", step.seen(members, is_causal, window), scores, emit.scalar(-math.inf, scores))
    sink = emit.scalar(0, scores) if call.attr("smooth_softmax", 0) == 1 else None
    if sinks := call.optional(11):
        shaped(call, sinks, "head_sink", heads)
        sink = _in_rows(call, emit.reshape(emit.widen(sinks), (1, 1, heads, 1)), groups, members, length)

    y = emit.cast(emit("matmul", _weights(call, scores, sink), emit.widen(v)), emit.type(q).dtype)
    y = emit.transpose(emit.reshape(y, (batch, groups, length, members, size)), (0, 2, 1, 3, 4))
    return [emit.reshape(y, (batch, length, heads * size)), *caches]


CONVERTERS: Mapping[str, Converter] = {"GroupQueryAttention": taking(12, _group_query_attention)}
