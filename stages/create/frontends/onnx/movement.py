"""Converters for constants, shapes, and operators that move elements."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Mapping

import numpy as np

from stages.create.builder import GraphBuilder
from stages.create.frontends.blueprint import is_known
from stages.create.frontends.decompositions import arranging, compound
from stages.create.frontends.onnx.op import Converter, OnnxOp
from stages.create.limits import require_nodes
from stages.create.reading import is_read, tidied
from stages.ir.graph import Shape
from stages.ir.scalar.index import ceil_div
from stages.ir.sizes import indicator, is_open, larger, same, smaller

_CONSTANT_FORMS = {"value_float": np.float32, "value_floats": np.float32, "value_int": np.int64, "value_ints": np.int64}


def _constant(call: OnnxOp) -> str:
    for name, dtype in {"value": None, **_CONSTANT_FORMS}.items():
        if (value := call.attr(name, None)) is not None:
            return call.emit.constant(np.asarray(value, dtype))
    return call.unsupported("a string value")


def _shape(call: OnnxOp) -> str:
    return call.emit.sizes(call.shape()[call.attr("start", 0) : call.attr("end", None)])


def _reshape(call: OnnxOp) -> str:
    shape, old, keeps_zero = call.ints("shape", 1, is_signed=True), call.shape(), call.attr("allowzero", 0)
    if any(map(is_read, shape)):
        return call.emit.reshape(call.input(), _read_shape(call, shape, () if keeps_zero else old))
    if not keeps_zero:
        # An open size that turns out to be 0 stands for the old one too.
        for axis, extent in enumerate(shape):
            if is_open(extent) and old[axis : axis + 1] != (extent,) and axis < len(old):
                call.emit.require(extent >= smaller(old[axis], 1), "was compiled for sizes above 0")
        shape = [old[axis] if extent == 0 else extent for axis, extent in enumerate(shape)]
    return compound.reshape(call.emit, call.input(), shape)


def _read_shape(call: OnnxOp, given: Shape, old: Shape) -> list[int]:
    """Any size that comes from data may be the 0 that stands for the `old` one, or the -1 for whatever is left."""
    emit, sizes = call.emit, list[int]()
    for size, before in zip(given, itertools.chain(old, itertools.repeat(0)), strict=False):
        emit.require(size >= -1, "was given a size below -1")
        sizes.append(tidied(emit, abs(size) + before * indicator(same(size, 0))))
    emit.require(sum(indicator(size < 0) for size in given) <= 1, "was given -1 for more than one size")
    left = emit.named(emit.type(call.input()).size // larger(math.prod(sizes), 1))
    return [tidied(emit, size + (left - 1) * indicator(each < 0)) for size, each in zip(sizes, given, strict=True)]


def _squeeze(call: OnnxOp) -> str:
    shape, given = call.shape(), call.ints("axes", 1, None)
    axes = (
        [axis for axis, extent in enumerate(shape) if call.chooses_rank(same(extent, 1))]
        if given is None
        else list(map(call.axis, given))
    )
    for axis in axes if is_open(shape) else ():
        call.emit.require(same(shape[axis], 1), f"needs a size of 1 along axis {axis}")
    return call.emit.reshape(call.input(), [extent for axis, extent in enumerate(shape) if axis not in axes])


def _unsqueeze(call: OnnxOp) -> str:
    shape, axes = list(call.shape()), call.ints("axes", 1)
    for axis in sorted(call.axis(axis, len(shape) + len(axes)) for axis in axes):
        shape.insert(axis, 1)
    return call.emit.reshape(call.input(), shape)


def _transpose(call: OnnxOp) -> str:
    return call.emit.transpose(call.input(), call.attr("perm", range(len(call.shape()))[::-1]))


def _slice(call: OnnxOp) -> str:
    axes, shape = call.ints("axes", 3, None), call.shape()
    starts, ends = call.ints("starts", 1, is_signed=True, typical=0), call.ints("ends", 2, is_signed=True)
    steps = call.ints("steps", 4, (1,) * len(starts), is_signed=True, typical=1)
    axes = range(len(starts)) if axes is None else axes
    slices = [slice(None)] * len(shape)
    for axis, start, end, step in zip(map(call.axis, axes), starts, ends, steps, strict=True):
        # Unlike Python, ONNX starts at the first element when it steps backwards from before it.
        if call.emit.is_inner((start, end, step, shape[axis])):
            start = larger(compound.from_front(start, shape[axis]), 0)
        elif step < 0 and call.emit.counts_from_end(start):
            start = -call.emit.smaller(-start - shape[axis], 0)
        slices[axis] = slice(start, end, step)
    return compound.sliced(call.emit, call.input(), slices)


def _pad(call: OnnxOp) -> str:
    emit, rank = call.emit, len(call.shape())
    axes, pads = call.ints("axes", 3, range(rank)), call.ints("pads", 1, is_signed=True, typical=1)
    before, after = [0] * rank, [0] * rank
    for axis, lead, trail in zip(map(call.axis, axes), pads[: len(axes)], pads[len(axes) :], strict=True):
        before[axis], after[axis] = lead, trail
    given = call.optional(2)
    fill = emit.scalar(call.attr("value", 0), call.input()) if given is None else emit.reshape(given, ())
    return arranging.pad(emit, call.input(), fill, tuple(before), tuple(after), call.attr("mode", "constant"))


def _center_crop_pad(call: OnnxOp) -> str:
    emit, shape = call.emit, call.shape()
    sizes = dict(zip(map(call.axis, call.attr("axes", range(len(shape)))), call.ints("shape", 1), strict=True))
    growth = [sizes.get(axis, extent) - extent for axis, extent in enumerate(shape)]
    before = tuple(larger(amount, 0) // 2 - larger(-amount, 0) // 2 for amount in growth)
    after = tuple(amount - lead for amount, lead in zip(growth, before, strict=True))
    return emit("pad", call.input(), emit.scalar(0, call.input()), before=before, after=after)


def _in_blocks(move: Callable[[GraphBuilder, str, int, bool], str]) -> Converter:
    def convert(call: OnnxOp) -> str:
        if (mode := call.attr("mode", "DCR")) not in ("DCR", "CRD"):
            call.unsupported(f"the mode {mode}")
        return move(call.emit, call.input(), call.attr("blocksize"), mode == "CRD")

    return convert


def _expand(call: OnnxOp) -> str:
    emit, shape = call.emit, call.emit.joint([call.ints("shape", 1), call.shape()])
    return arranging.broadcast(emit, emit.stretched(call.input(), shape), shape)


def _constant_of_shape(call: OnnxOp) -> str:
    value = call.attr("value", np.zeros((), np.float32)).reshape(())
    return arranging.broadcast(call.emit, call.emit.constant(value), call.ints("shape", 0))


def _range(call: OnnxOp) -> str:
    call.attr("stash_type", None)  # float64 is at least as precise as any that it can ask for
    if call.emit.assumptions and not all(is_known(call.emit, each) for each in call.inputs):
        return arranging.range_from_data(call.emit, *call.inputs)
    if any(map(call.emit.follows_from_sizes, call.inputs)):
        return call.emit.cast(arranging.range_between(call.emit, *call.inputs), call.emit.type(call.input()).dtype)
    values = arranging.arange(*(call.value(number).item() for number in range(3)))
    return call.emit.constant(values.astype(call.value(0).dtype))


def _split(call: OnnxOp) -> list[str]:
    axis, count = call.axis(call.attr("axis", 0)), call.attr("num_outputs", call.output_count)
    extent = call.shape()[axis]
    size = ceil_div(extent, count)
    require_nodes(count, call.label)
    edges = [call.emit.smaller(number * size, extent) for number in range(count)]
    even = [stop - start for start, stop in itertools.pairwise([*edges, extent])]
    return arranging.split(call.emit, call.input(), call.ints("split", 1, even), axis)


CONVERTERS: Mapping[str, Converter] = {
    "Constant": _constant,
    "Shape": _shape,
    "Size": lambda call: call.emit.sizes([math.prod(call.shape())], ()),
    "ConstantOfShape": _constant_of_shape,
    "Range": _range,
    "Expand": _expand,
    "Tile": lambda call: arranging.tile(call.emit, call.input(), call.ints("repeats", 1)),
    "Split": _split,
    "Reshape": _reshape,
    "Flatten": lambda call: compound.flatten(call.emit, call.input(), call.attr("axis", 1)),
    "Squeeze": _squeeze,
    "Unsqueeze": _unsqueeze,
    "Transpose": _transpose,
    "Concat": lambda call: call.emit("concat", *call.inputs, axis=call.axis(call.attr("axis"))),
    "Slice": _slice,
    "Pad": _pad,
    "CenterCropPad": _center_crop_pad,
    "DepthToSpace": _in_blocks(arranging.depth_to_space),
    "SpaceToDepth": _in_blocks(arranging.space_to_depth),
}
