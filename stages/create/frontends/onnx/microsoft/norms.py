"""Normalisations, with the sums and the embeddings before them. Half types are summed in float32."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping

import numpy as np

from stages.create.frontends.decompositions import arranging, compound, statistics
from stages.create.frontends.onnx import reductions
from stages.create.frontends.onnx.microsoft.operands import biased, by_tensor, count, shaped, taking
from stages.create.frontends.onnx.op import Converter, OnnxOp
from stages.ir.dtypes import DType


def _mean_square(call: OnnxOp, x: str, axes: tuple[int, ...]) -> str:
    x = call.emit.widen(x)
    return call.emit("reduce_mean", call.emit("mul", x, x), axes=axes)


def simplified_layer_norm(call: OnnxOp) -> list[str]:
    x, stash = reductions.stashed(call)
    square = _mean_square(call, x, reductions.trailing_axes(call))
    inverse = statistics.inverse_deviation(call.emit, square, call.attr("epsilon", 1e-5))
    return [reductions.rms_norm(call), call.emit.cast(inverse, stash)]


def _normalised(call: OnnxOp, op: str, x: str, *affine: str) -> str:
    *outer, width = call.emit.type(x).shape
    for each in affine:
        shaped(call, each, "gamma and beta", width)
    return call.emit(op, x, *affine, axes=(len(outer),), epsilon=call.attr("epsilon", 1e-12))


def _skip_layer_norm(call: OnnxOp, centres: bool) -> list[str]:
    emit, dtype, axes = call.emit, call.emit.type(call.input()).dtype, (call.axis(-1),)
    # The bias goes first, as it did when it was a part of the layer before.
    x = emit("add", biased(call, emit.widen(call.input()), call.optional(3 + centres)), emit.widen(call.input(1)))
    shaped(call, x, "sum", *call.shape())
    if centres:
        y = _normalised(call, "layer_norm", x, call.input(2), *filter(None, [call.optional(3)]))
        mean, variance = statistics.moments(emit, x, axes)
    else:
        y, variance = _normalised(call, "rms_norm", x, call.input(2)), _mean_square(call, x, axes)
        mean = arranging.broadcast(emit, emit.scalar(0, x), emit.type(variance).shape)
    inverse = statistics.inverse_deviation(emit, variance, call.attr("epsilon", 1e-12))
    return [emit.cast(y, dtype), *(emit.cast(each, DType.FLOAT32) for each in (mean, inverse)), emit.cast(x, dtype)]


def _embed_layer_norm(call: OnnxOp, restored: Callable[[str, int], str] = lambda x, number: x) -> list[str]:
    """`restored` gives the floats that a part of the input of some number stands for."""
    emit = call.emit
    batch, length = shaped(call, call.input(), "input_ids", None, None)
    _, width = shaped(call, call.input(2), "word_embedding", None, None)
    places, _ = shaped(call, call.input(3), "position_embedding", None, width)
    terms = [restored(emit("gather", call.input(2), call.input(), axis=0), 2)]
    if call.optional(1) or call.optional(4):
        shaped(call, call.input(1), "segment_ids", batch, length)
        shaped(call, call.input(4), "segment_embedding", None, width)
        terms.append(restored(emit("gather", call.input(4), call.input(1), axis=0), 4))
    if positions := call.optional(8):
        shaped(call, positions, "position_ids", 1 if call.shape(8)[:1] == (1,) else batch, length)
        rows = emit("gather", call.input(3), positions, axis=0)
    else:
        emit.require(length <= places, f"has embeddings for no more than {places} positions")
        rows = emit("slice", call.input(3), starts=(0, 0), steps=(1, 1), shape=(length, width))
    x = functools.reduce(functools.partial(emit, "add"), map(emit.widen, [*terms, restored(rows, 3)]))
    call.attr("mask_index_type", 0)  # it only says whether the lengths are wanted
    if mask := call.optional(7):
        shaped(call, mask, "mask", batch, length)
        ones = emit.cast(emit("equal", mask, emit.scalar(1, mask)), DType.INT32)
        lengths = compound.reduce(emit, "reduce_sum", ones, [1], keepdims=False)
    else:
        lengths = arranging.broadcast(emit, emit.constant(np.zeros((), np.int32)), (batch,))
    y = _normalised(call, "layer_norm", x, *(restored(call.input(number), number) for number in (5, 6)))
    dtype = emit.type(terms[0]).dtype
    return [emit.cast(y, dtype), lengths, emit.cast(x, dtype)]


def _quantised_embed_layer_norm(call: OnnxOp) -> list[str]:
    """Inputs 2 to 6 have their scales from 8 on, and their zero points from 13 on. The tables stay in 8 bits."""
    used = filter(call.optional, range(2, 7))
    parameters = {number: (by_tensor(call, number + 6), by_tensor(call, number + 11)) for number in used}
    call.operands = call.operands[:8]
    return _embed_layer_norm(call, lambda x, number: call.emit("dequantize", x, *parameters[number]))[:2]


def _group_norm(call: OnnxOp, x: str) -> str:
    emit, is_last, activation = call.emit, call.attr("channels_last", 1), call.attr("activation")
    shaped(call, x, "input", None, None, None, None)
    if activation not in (0, 1):
        call.unsupported("an activation other than 0 and 1")
    x = emit.transpose(x, (0, 3, 1, 2)) if is_last else x
    for number in (1, 2):
        shaped(call, call.input(number), "gamma and beta", emit.type(x).shape[1])
    groups, epsilon = count(call, "groups"), call.attr("epsilon", 1e-5)
    y = statistics.group_norm(emit, x, call.input(1), call.input(2), groups=groups, epsilon=epsilon)
    y = emit("silu", y) if activation else y
    return emit.transpose(y, (0, 2, 3, 1)) if is_last else y


def _skip_group_norm(call: OnnxOp) -> list[str]:
    emit, x, skip, is_last = call.emit, call.input(), call.input(3), call.attr("channels_last", 1)
    shape = shaped(call, x, "input", None, None, None, None)
    channels = (1, 1, shape[3]) if is_last else (shape[1], 1, 1)
    if len(call.shape(3)) == 2:
        skip = emit.reshape(skip, (shape[0], *channels))
    if bias := call.optional(4):
        x = emit("add", x, emit.reshape(bias, channels))
    shaped(call, x := emit("add", x, skip), "sum", *shape)
    return [_group_norm(call, x), x]


CONVERTERS: Mapping[str, Converter] = {
    "SkipLayerNormalization": taking(5, lambda call: _skip_layer_norm(call, centres=True)),
    "SkipSimplifiedLayerNormalization": taking(4, lambda call: _skip_layer_norm(call, centres=False)),
    "EmbedLayerNormalization": taking(9, _embed_layer_norm),
    "QEmbedLayerNormalization": taking(18, _quantised_embed_layer_norm),
    "GroupNorm": taking(3, lambda call: _group_norm(call, call.input())),
    "SkipGroupNorm": taking(5, _skip_group_norm),
}
