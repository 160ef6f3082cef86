"""Converters for operators that pick or mask elements by position."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from stages.create.frontends.decompositions import arranging, compound
from stages.create.frontends.onnx.files import dtype_of
from stages.create.frontends.onnx.op import Converter, OnnxOp
from stages.create.limits import require_table


def _gather(op: str) -> Converter:
    return lambda call: call.emit(op, call.input(0), call.input(1), axis=call.axis(call.attr("axis", 0)))


def _one_hot(call: OnnxOp) -> str:
    emit, axis = call.emit, call.axis(call.attr("axis", -1), len(call.shape()) + 1)
    off, on = (emit.reshape(each, ()) for each in arranging.split(emit, emit.reshape(call.input(2), (2,)), (1, 1), 0))
    return arranging.one_hot(emit, call.input(), call.whole(1), axis, on, off)


def _trilu(call: OnnxOp) -> str:
    emit, given = call.emit, call.optional(1)
    diagonal = emit.constant(np.zeros((), np.int64)) if given is None else emit.reshape(given, ())
    return arranging.triangle(emit, call.input(), diagonal, bool(call.attr("upper", 1)))


def _eye_like(call: OnnxOp) -> str:
    emit, (rows, columns), code = call.emit, call.shape(), call.attr("dtype", None)
    dtype = emit.type(call.input()).dtype if code is None else dtype_of(code, call.label)
    diagonals = arranging.diagonals(emit, rows, columns)
    return emit.cast(emit("equal", diagonals, emit.scalar(call.attr("k", 0), diagonals)), dtype)


def _reverse_sequence(call: OnnxOp) -> str:
    emit, shape = call.emit, call.shape()
    batch, time = call.axis(call.attr("batch_axis", 1)), call.axis(call.attr("time_axis", 0))
    lengths = emit.reshape(call.input(1), [shape[axis] if axis == batch else 1 for axis in range(len(shape))])
    steps = emit.positions(shape[time], time, len(shape))
    mirrored = emit("sub", lengths, emit("add", steps, emit.scalar(1, steps)))
    sources = emit("select", emit("less", steps, lengths), mirrored, steps)
    return emit("gather_elements", call.input(), arranging.broadcast(emit, sources, shape), axis=time)


def _tensor_scatter(call: OnnxOp) -> str:
    emit, mode = call.emit, call.attr("mode", "linear")
    if mode not in ("linear", "circular"):
        call.unsupported(f"the mode {mode}")
    starts = call.optional(2) or arranging.broadcast(emit, emit.sizes([0], ()), call.shape()[:1])
    axis = call.axis(call.attr("axis", -2))
    return emit("write_at", call.input(0), call.input(1), starts, axis=axis, circular=mode == "circular")


def _col2im(call: OnnxOp) -> str:
    """Each pixel gathers the entries that land on it, filled up to one number with an appended zero, and sums them."""
    emit, (batch, rows, columns) = call.emit, call.shape()
    image, block = (tuple(call.value(number).tolist()) for number in (1, 2))
    rank, pixels, entries = len(image), math.prod(image), math.prod(block) * columns
    pads = np.reshape(call.attr("pads", (0,) * 2 * rank), (2, rank))
    strides, dilations = (np.array(call.attr(name, (1,) * rank)) for name in ("strides", "dilations"))
    counts = (image + pads.sum(0) - dilations * np.subtract(block, 1) - 1) // strides + 1
    if math.prod(counts.tolist()) != columns:
        call.malformed(f"has {columns} blocks, where the image holds {math.prod(counts.tolist())}")
    require_table(2 * rank * entries + pixels * math.prod(block), call.label)
    grid = np.indices((*block, *counts)).reshape(2, rank, entries)
    landing = grid[0].T * dilations + grid[1].T * strides - pads[0]
    sources = np.flatnonzero(((landing >= 0) & (landing < image)).all(1))
    targets = np.ravel_multi_index(tuple(landing[sources].T), image)
    sources, targets = sources[np.argsort(targets, kind="stable")], np.sort(targets)
    turns = np.arange(len(targets)) - np.searchsorted(targets, targets)
    table = np.full((turns.max(initial=0) + 1, pixels), entries, np.int64)
    table[turns, targets] = sources
    x = emit.reshape(call.input(), (batch, rows // math.prod(block), entries))
    x = emit("pad", x, emit.scalar(0, x), before=(0, 0, 0), after=(0, 0, 1))
    landed = emit("gather", x, emit.constant(table.reshape(len(table), *image)), axis=2)
    return compound.reduce(emit, "reduce_sum", landed, [2], keepdims=False)


def _max_unpool(call: OnnxOp) -> str:
    emit, (batch, channels, *extents) = call.emit, call.shape()
    rank, size = len(extents), math.prod(call.shape())
    strides, pads = call.attr("strides", (1,) * rank), np.reshape(call.attr("pads", (0,) * 2 * rank), (2, rank))
    spread = (np.array(extents, object) - 1) * strides + call.attr("kernel_shape") - pads.sum(0)
    shape = call.ints("output_shape", 2, (batch, channels, *spread.tolist()))
    zeros = arranging.broadcast(emit, emit.scalar(0, call.input()), (math.prod(shape),))
    values, places = (emit.reshape(call.input(number), (size,)) for number in (0, 1))
    return emit.reshape(emit("scatter_elements", zeros, places, values, axis=0, combine="assign"), shape)


CONVERTERS: Mapping[str, Converter] = {
    "Gather": _gather("gather"),
    "GatherElements": _gather("gather_elements"),
    "GatherND": lambda call: call.emit("gather_nd", call.input(0), call.input(1), batch=call.attr("batch_dims", 0)),
    "OneHot": _one_hot,
    "Trilu": _trilu,
    "EyeLike": _eye_like,
    "ReverseSequence": _reverse_sequence,
    "TensorScatter": _tensor_scatter,
    "MaxUnpool": _max_unpool,
    "Col2Im": _col2im,
}
