"""How attention learns of positions: by rotating queries and keys, or by a bias for each distance."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from stages.create.builder import GraphBuilder
from stages.create.frontends.decompositions import arranging, compound
from stages.create.frontends.onnx.microsoft.operands import (
    biased,
    count,
    in_heads,
    integers,
    only,
    shaped,
    share,
    taking,
)
from stages.create.frontends.onnx.op import Converter, OnnxOp
from stages.create.limits import require_table
from stages.ir.dtypes import DType


@dataclass(frozen=True)
class Rotation:
    """Tables of (batch or 1, length, 1, features). Of each pair of features, the first has its sine negated."""

    cosines: str
    sines: str
    interleaved: bool  # the pairs are neighbours, and otherwise half of the features apart

    @staticmethod
    def at(call: OnnxOp, places: str, cosines: str, sines: str, interleaved: bool) -> Rotation:
        """From caches with a row for each position and a column for each pair. `places` is (batch or 1, length)."""
        emit, (_, pairs) = call.emit, shaped(call, cosines, "cos_cache", None, None)
        shaped(call, sines, "sin_cache", None, pairs)
        outer = emit.type(places).shape

        def table(cache: str, negates: bool) -> str:
            x = emit.widen(emit("gather", cache, places, axis=0))
            x = emit.reshape(x, (*outer, pairs, 1) if interleaved else (*outer, 1, pairs))
            return emit("concat", emit("neg", x) if negates else x, x, axis=3)

        def shared(cache: str, negates: bool) -> str:
            key = "rotation", cache, places, interleaved, negates
            return emit.shared(key, lambda: emit.reshape(table(cache, negates), (*outer, 1, 2 * pairs)))

        return Rotation(shared(cosines, False), shared(sines, True), interleaved)

    @staticmethod
    def usual(emit: GraphBuilder, start: int, length: int, features: int) -> Rotation:
        """GPT-NeoX's, whose wavelengths grow towards 10,000 positions for a radian."""
        require_table(features, emit.origin)
        rates = (10000.0 ** -(np.arange(0, features, 2) / features)).astype(np.float32)

        def table(op: str, sign: int) -> str:
            places = emit.positions(length, 0, 3)
            places = emit.cast(emit("add", places, emit.scalar(start, places)), DType.FLOAT32)
            return emit(op, emit("mul", places, emit.constant(np.concatenate([sign * rates, rates]))))

        key = start, length, features
        cosines = emit.shared(("cosines", key), lambda: table("cos", 1))
        return Rotation(cosines, emit.shared(("sines", key), lambda: table("sin", -1)), interleaved=False)

    def __call__(self, call: OnnxOp, x: str, heads_first: bool = False) -> str:
        """Of (batch, length, heads, size). Features beyond those of the tables stay as they are."""
        emit, type, features = call.emit, call.emit.type(x), call.emit.type(self.sines).shape[-1]
        *outer, size = type.shape
        emit.require(features <= size, f"rotates {features} features of heads that have {size}")

        def part(start: int, stop: int) -> str:
            """Anew for each reader, so that it fuses with it."""
            return emit("slice", x, starts=(0, 0, 0, start), steps=(1,) * 4, shape=(*outer, stop - start))

        def term(x: str, table: str) -> str:
            return emit("mul", emit.widen(x), emit.transpose(table, (0, 2, 1, 3)) if heads_first else table)

        if self.interleaved:
            pairs = emit.reshape(part(0, features), (*outer, features // 2, 2))
            partners = emit.reshape(arranging.reverse(emit, pairs, [4]), (*outer, features))
        else:
            partners = emit("concat", part(features // 2, features), part(0, features // 2), axis=3)
        y = emit.cast(emit("add", term(part(0, features), self.cosines), term(partners, self.sines)), type.dtype)
        return y if features == size else emit("concat", y, part(features, size), axis=3)


def _rotary_embedding(call: OnnxOp) -> str:
    emit, x, shape, places = call.emit, call.input(), call.shape(), call.input(1)
    only(call, scale=1.0)
    call.attr("is_packed_batching", 0)  # it only lets a sequence be longer than the caches
    _, pairs = shaped(call, call.input(2), "cos_cache", None, None)
    heads, features, heads_first = call.attr("num_heads", 0), call.attr("rotary_embedding_dim", 0), len(shape) == 4
    if not heads_first:
        x = in_heads(call, x, "input", count(call, "num_heads") if heads else share(call, shape[-1], 2 * pairs))
    if not emit.agree([features or emit.type(x).shape[3]], [2 * pairs]):
        call.malformed("needs a column in its caches for each pair of the features that it rotates")
    batch, length = shape[0], shape[-2]
    if len(call.shape(1)) == 2:
        shaped(call, places, "position_ids", 1 if call.shape(1)[0] == 1 else batch, length)
    else:
        first = emit.reshape(integers(call, places, "position_ids"), (1, 1))
        places = emit.shared(("places", places, length), lambda: emit("add", first, emit.positions(length)))
    rotation = Rotation.at(call, places, call.input(2), call.input(3), bool(call.attr("interleaved", 0)))
    return emit.reshape(rotation(call, x, heads_first), shape)


def _relative_position_bias(call: OnnxOp) -> str:
    """T5's. The nearer half of the buckets have one distance each, and the others grow geometrically."""
    emit, reach, is_bidirectional = call.emit, count(call, "max_distance"), bool(call.attr("is_bidirectional", 0))
    buckets, heads = shaped(call, call.input(), "bias_table", None, None)
    each_way = buckets // (1 + is_bidirectional)
    if not 0 < (near := each_way // 2) < reach:
        call.malformed(f"cannot divide a max_distance of {reach} among {buckets} buckets")
    require_table(2 * reach + 1, call.label)
    ahead = np.arange(-reach, reach + 1)
    distances = abs(ahead) if is_bidirectional else np.maximum(-ahead, 0)
    growth = np.log(np.maximum(distances, near) / near) / math.log(reach / near)
    far = near + (growth * (each_way - near) + 1e-9).astype(np.int64)  # a whole number must not round down
    chosen = np.minimum(np.where(distances < near, distances, far), each_way - 1)
    chosen += is_bidirectional * each_way * (ahead > 0)
    # The table is stored head by head, whatever its shape says.
    table = emit("gather", emit.reshape(call.input(), (heads, buckets)), emit.constant(chosen), axis=1)
    queries, keys = call.whole(1), call.whole(2)
    offsets = arranging.diagonals(emit, queries, keys)
    offsets = emit("add", offsets, emit.scalar(reach, offsets))
    offsets = compound.clip(emit, offsets, emit.scalar(0, offsets), emit.scalar(2 * reach, offsets))
    return emit.reshape(emit("gather", table, offsets, axis=1), (1, heads, queries, keys))


def _gated_relative_position_bias(call: OnnxOp) -> str:
    emit, heads = call.emit, count(call, "num_heads")
    queries = in_heads(call, biased(call, call.input(), call.input(1)), "query_layer", heads)
    batch, length, _, size = emit.type(queries).shape
    shaped(call, call.input(2), "rel_pos", 1, heads, length, length)
    _, width = shaped(call, call.input(3), "weight", size, None)
    shaped(call, call.input(5), "eco_a", 1, heads, 1, 1)
    terms = biased(call, emit("matmul", emit.transpose(queries, (0, 2, 1, 3)), call.input(3)), call.input(4))
    halves = emit.reshape(emit.widen(terms), (batch, heads, length, 2, share(call, width, 2)))
    gates = emit("sigmoid", compound.reduce(emit, "reduce_sum", halves, [4], keepdims=False))
    update, reset = arranging.split(emit, gates, (1, 1), 3)
    inner = emit("sub", emit("mul", reset, emit.widen(call.input(5))), emit.scalar(1, gates))
    factor = emit("add", emit("mul", update, inner), emit.scalar(2, gates))
    return emit.cast(emit("mul", factor, emit.widen(call.input(2))), emit.type(queries).dtype)


CONVERTERS: Mapping[str, Converter] = {
    "RotaryEmbedding": taking(4, _rotary_embedding),
    "RelativePositionBias": taking(3, _relative_position_bias),
    "GatedRelativePositionBias": taking(6, _gated_relative_position_bias),
}
