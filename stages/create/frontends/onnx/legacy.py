"""Converters for what opsets 7 and 8 have and later ones dropped, the experimental operators among it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from stages.create import regions
from stages.create.frontends.blueprint import computed_sizes
from stages.create.frontends.decompositions import compound, statistics
from stages.create.frontends.onnx import control, movement, unrolling
from stages.create.frontends.onnx.op import Converter, OnnxOp
from stages.create.limits import require_nodes
from stages.ir.dtypes import converted
from stages.ir.sizes import same


def _scaled(call: OnnxOp, x: str, name: str, *default: float) -> str:
    return call.emit("mul", x, call.emit.scalar(call.attr(name, *default), x))


def _widened(convert: Callable[[OnnxOp], str]) -> Converter:
    """Of a converter that computes with `_input`."""

    return lambda call: call.emit.cast(convert(call), call.emit.type(call.input()).dtype)


def _input(call: OnnxOp) -> str:
    if not call.emit.type(call.input()).dtype.is_float:
        call.malformed("takes only floats")
    return call.emit.widen(call.input())


def _affine(call: OnnxOp) -> str:
    x = _scaled(call, _input(call), "alpha", 1.0)
    return call.emit("add", x, call.emit.scalar(call.attr("beta", 0.0), x))


def _stretched(op: str) -> Callable[[OnnxOp], str]:
    return lambda call: _scaled(call, call.emit(op, _scaled(call, _input(call), "beta")), "alpha")


def _image_scaler(call: OnnxOp) -> str:
    emit, x = call.emit, _scaled(call, _input(call), "scale", 1.0)
    if not (bias := call.attr("bias", ())):
        return x
    emit.require(same(call.shape()[1], len(bias)), "needs a bias for each channel")
    biases = emit.constant(converted(np.array(bias, np.float64), emit.type(x).dtype))
    return emit("add", x, compound.per_channel(emit, biases, len(call.shape())))


def _crop(call: OnnxOp) -> str:
    (batch, channels, height, width), (left, top, right, bottom) = call.shape(), call.attr("border")
    rows, columns = call.attr("scale", ()) or (height - top - bottom, width - left - right)
    for start, count, extent in (top, rows, height), (left, columns, width):
        for fits in start >= 0, count >= 0, start + count <= extent:
            call.emit.require(fits, "crops more than there is")
    shape = batch, channels, rows, columns
    return call.emit("slice", call.input(), starts=(0, 0, top, left), steps=(1,) * 4, shape=shape)


def _mean_variance_norm(call: OnnxOp) -> str:
    emit, x, across = call.emit, _input(call), call.attr("across_channels", 0)
    mean, variance = statistics.moments(emit, x, tuple(at for at in range(len(call.shape())) if across or at != 1))
    centred = emit("sub", x, mean)
    if not call.attr("normalize_variance", 1):
        return centred
    return emit("div", centred, emit("add", emit("sqrt", variance), emit.scalar(1e-9, x)))


def _batched_scan(call: OnnxOp) -> Sequence[str]:
    """Each item of the batch is scanned by itself, as far as its length says, and the rest of its rows are zeros."""
    emit, count, lengths = call.emit, call.attr("num_scan_inputs"), call.optional(0)
    operands = list(map(call.input, range(1, len(call.operands))))
    if not 0 < count <= len(operands):
        call.malformed(f"has {len(operands)} inputs, and cannot scan {count} of them")
    states, directions = len(operands) - count, call.attr("directions", [0] * count)
    batch, longest = emit.type(operands[-1]).shape[:2]
    for number, x in enumerate(operands):
        wanted = (batch,) if number < states else (batch, longest)
        if not emit.agree(emit.type(x).shape[: len(wanted)], wanted):
            call.malformed("scans inputs of different batches or lengths")
    if lengths and not emit.agree(call.shape(0), (batch,)):
        call.malformed("needs one length for each item of the batch")

    def item(number: str) -> list[str]:
        own, length = [emit("gather", x, number, axis=0) for x in operands], longest
        if lengths:
            (length,) = computed_sizes(emit, emit("gather", lengths, number, axis=0), call.label, "a length")
            emit.require(length <= longest, "was given a length beyond its inputs")
        scanned = [(x, 0, bool(back)) for x, back in zip(own[states:], directions, strict=True)]
        scan = control.scanned_in_a_loop if emit.assumptions else unrolling.scan
        results = scan(call, own[:states], scanned, length)
        return [*results[:states], *(filled(x, longest - length) for x in results[states:])]

    def filled(x: str, rows: int) -> str:
        zeros = (0,) * emit.type(x).rank
        return emit("pad", x, emit.scalar(0, x), before=zeros, after=(rows, *zeros[1:])) if lengths else x

    if not emit.assumptions or batch == 1:
        require_nodes(batch, call.label)
        items = [item(emit.sizes([number], ())) for number in range(batch or call.unsupported("an empty batch"))]
        return [unrolling.stacked(call, column, 0) for column in zip(*items, strict=True)]
    zero, limit = emit.sizes([0], ()), emit.sizes([batch], ())

    def turn(carried: Sequence[str]) -> regions.Turn:
        following = emit("add", carried[0], emit.scalar(1, zero))
        return regions.Turn(emit("less", following, limit), [following], item(carried[0]))

    return regions.loop(emit, emit("less", zero, limit), [zero], turn, lambda: batch)[1:]


CONVERTERS: Mapping[str, Converter] = {
    "Affine": _widened(_affine),
    "Crop": _crop,
    "DynamicSlice": movement.CONVERTERS["Slice"],
    "ImageScaler": _widened(_image_scaler),
    "ParametricSoftplus": _widened(_stretched("softplus")),
    "Scale": _widened(lambda call: _scaled(call, _input(call), "scale", 1.0)),
    "ScaledTanh": _widened(_stretched("tanh")),
}
# Opset 9 gave these names to other operators.
BEFORE_OPSET_9: Mapping[str, Converter] = {
    "MeanVarianceNormalization": _widened(_mean_variance_norm),
    "Scan": _batched_scan,
}
