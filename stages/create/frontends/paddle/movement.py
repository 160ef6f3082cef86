"""Converters for operators that move or pick elements."""

from __future__ import annotations

import math
from collections.abc import Callable

from stages.create.frontends.decompositions import arranging, compound
from stages.create.frontends.paddle.op import Converter, PaddleOp, constant
from stages.create.limits import require_nodes
from stages.ir.dtypes import DType
from stages.ir.sizes import is_open, larger, same

_PAD_MODES = {"constant": "constant", "reflect": "reflect", "replicate": "edge", "circular": "wrap"}


def _reshape(call: PaddleOp) -> str:
    shape, old = call.ints("ShapeTensor Shape shape"), call.shape()
    # A size of 0 copies the old one, unless the tensor is empty and so has a use for a true 0.
    if 0 in shape and is_open(old) and all(old):
        call.emit.require(math.prod(old) > 0, "was compiled for sizes above 0")
    copied = [old[axis] if extent == 0 and all(old) else extent for axis, extent in enumerate(shape)]
    return compound.reshape(call.emit, call.input(), copied)


def _flatten(call: PaddleOp) -> str:
    shape = call.shape() or (1,)
    first, last = (call.axis(call.integer(name, 1), len(shape)) for name in ("start_axis", "stop_axis"))
    return call.emit.reshape(call.input(), (*shape[:first], math.prod(shape[first : last + 1]), *shape[last + 1 :]))


def _squeeze(call: PaddleOp) -> str:
    """An axis that is listed and longer than 1 stays."""
    shape = call.shape()
    axes = [call.axis(axis, len(shape) or 1) for axis in call.ints("axis axes", ())] or range(len(shape))
    kept = [size for axis, size in enumerate(shape) if axis not in axes or not call.emit.choose(same(size, 1))]
    return call.emit.reshape(call.input(), kept)


def _unsqueeze(call: PaddleOp) -> str:
    """Each axis counts in the result of the ones before it."""
    shape = list(call.shape())
    for axis in call.ints("AxesTensorList AxesTensor axis axes"):
        shape.insert(call.axis(axis, len(shape) + 1), 1)
    return call.emit.reshape(call.input(), shape)


def _concat(call: PaddleOp) -> str:
    emit, parts = call.emit, call.inputs()
    parts = tuple(each for each in parts if emit.type(each).size) or parts  # an empty one may have any rank
    return emit("concat", *parts, axis=call.axis(call.integer("AxisTensor axis", 0), emit.type(parts[0]).rank))


def _stack(call: PaddleOp) -> str:
    emit, parts = call.emit, call.inputs()
    axis, shapes = call.axis(call.integer("axis", 0), emit.type(parts[0]).rank + 1), [emit.type(x).shape for x in parts]
    parts = tuple(emit.reshape(x, (*shape[:axis], 1, *shape[axis:])) for x, shape in zip(parts, shapes, strict=True))
    return emit("concat", *parts, axis=axis)


def _evenly(call: PaddleOp, count: int, axis: int) -> list[str]:
    require_nodes(count, call.label)
    return arranging.split(call.emit, call.input(), [call.shape()[axis] // count] * count, axis)


def _split(call: PaddleOp) -> list[str]:
    axis, count = call.axis(call.integer("AxisTensor axis", 0)), call.integer("num", 0)
    if not (sizes := call.ints("SectionsTensorList sections", ())):
        return _evenly(call, count, axis)
    rest = call.shape()[axis] - sum(size for size in sizes if size != -1)
    return arranging.split(call.emit, call.input(), [rest if size == -1 else size for size in sizes], axis)


def _unstack(call: PaddleOp) -> list[str]:
    axis = call.axis(call.integer("axis", 0))
    return [compound.without_axes(call.emit, each, [axis]) for each in _evenly(call, call.shape()[axis], axis)]


def _slices(call: PaddleOp, steps: str) -> list[slice]:
    shape, axes = call.shape("Input"), call.ints("axes")
    starts, ends = call.ints("StartsTensor StartsTensorList starts"), call.ints("EndsTensor EndsTensorList ends")
    slices = [slice(None)] * len(shape)
    for axis, start, end, step in zip(axes, starts, ends, call.ints(steps, (1,) * len(axes)), strict=True):
        # Stepping backwards, Paddle 2 takes an end of -1 for the place before the first element.
        has_no_end = call.format == "protobuf" and step < 0 and call.emit.assume(same(end, -1))
        slices[call.axis(axis, len(shape))] = slice(start, None if has_no_end else end, step)
    return slices


def _slice(call: PaddleOp) -> str:
    slices, dropped = _slices(call, "StridesTensor StridesTensorList strides"), call.ints("decrease_axis", ())
    for axis in dropped:
        # The index -1 is written as the range from -1 to one past it.
        if (slices[axis].start, slices[axis].stop) == (-1, 0):
            slices[axis] = slice(-1, None)
    return compound.without_axes(call.emit, compound.sliced(call.emit, call.input("Input"), slices), dropped)


def _set_value(call: PaddleOp) -> str:
    emit, x, slices = call.emit, call.input("Input"), _slices(call, "StepsTensorList steps")
    dtype, shape = call.dtype("dtype", emit.type(x).dtype), call.ints("shape", ())
    values, update = call.numbers("values", ()), call.optional("ValueTensor")
    if call.ints("none_axes", ()):
        call.unsupported("None among its indices")
    update = update or emit.reshape(constant(emit, values, dtype), shape if len(values) > 1 else ())
    dropped, sizes = call.ints("decrease_axes", ()), emit.type(compound.sliced(emit, x, slices)).shape
    kept = [size for axis, size in enumerate(sizes) if axis not in dropped]
    if emit.type(update).size != math.prod(sizes):
        update = arranging.broadcast(emit, update, (1,) * (emit.type(update).rank - len(kept)) + tuple(kept))
    return arranging.slice_assign(emit, x, slices, emit.reshape(update, sizes))


def _roll(call: PaddleOp) -> str:
    emit, x, axes, shifts = call.emit, call.input(), call.ints("axis", ()), call.ints("ShiftsTensor shifts")
    x = x if axes else emit.reshape(x, (emit.type(x).size,))
    for axis, shift in zip(map(call.axis, axes or [0]), shifts, strict=True):
        extent = emit.type(x).shape[axis]
        cut = (abs(shift) * larger(extent, 1) - shift) % larger(extent, 1)
        parts = arranging.split(emit, x, (cut, extent - cut), axis)[::-1]
        x = emit("concat", *parts, axis=axis)
    return emit.reshape(x, call.shape())


def _tile(call: PaddleOp) -> str:
    counts = call.ints("RepeatTimes repeat_times_tensor ExpandTimes expand_times_tensor expand_times repeat_times")
    missing = len(counts) - len(call.shape())
    x = call.emit.reshape(call.input(), (1,) * missing + call.shape())
    return arranging.tile(call.emit, x, (1,) * -missing + counts)


def _expand(call: PaddleOp) -> str:
    shape = call.ints("Shape expand_shapes_tensor shape")
    old = (1,) * (len(shape) - len(call.shape())) + call.shape()
    sizes = [kept if size == -1 else size for size, kept in zip(shape, old, strict=True)]
    return arranging.broadcast(call.emit, call.input(), sizes)


def _expand_as(call: PaddleOp) -> str:
    stated = call.ints("target_shape", ())
    return arranging.broadcast(call.emit, call.input(), call.shape("Y") if call.optional("Y") else stated)


def _padded(call: PaddleOp, x: str, amounts: tuple[int, ...]) -> str:
    """`amounts` are a pair for each axis."""
    fill = call.scalar("value pad_value", call.emit.type(x).dtype, 0)
    return arranging.pad(call.emit, x, fill, amounts[::2], amounts[1::2], call.choice("mode", _PAD_MODES, "constant"))


def _pad_image(call: PaddleOp) -> str:
    """Its pairs start at the last axis."""
    amounts = call.ints("Paddings paddings")
    pairs = list(zip(amounts[::2], amounts[1::2], strict=True))[::-1]
    return call.channels_first("X", lambda x: _padded(call, x, (0, 0, 0, 0, *(n for pair in pairs for n in pair))))


def _gather(call: PaddleOp) -> str:
    indices, shape = call.input("Index"), call.shape("Index")
    indices = call.emit.reshape(indices, shape[:1]) if shape[1:] == (1,) else indices
    return call.emit("gather", call.input(), indices, axis=call.axis(call.integer("Axis dim axis", 0)))


def _triangle(lower: bool) -> Callable[[PaddleOp], str]:
    def convert(call: PaddleOp) -> str:
        diagonal = constant(call.emit, call.integer("diagonal", 0), DType.INT64)
        return arranging.triangle(call.emit, call.input(), diagonal, upper=not call.flag("lower", lower))

    return convert


def _pixel_shuffle(call: PaddleOp) -> str:
    block = call.integer("upscale_factor", 1)
    return call.channels_first("X", lambda x: arranging.depth_to_space(call.emit, x, block, channel_major=True))


def _shuffle_channels(call: PaddleOp) -> str:
    emit, groups = call.emit, call.integer("groups group", 1)

    def shuffled(x: str) -> str:
        batch, channels, *image = shape = emit.type(x).shape
        grouped = emit.reshape(x, (batch, groups, channels // groups, math.prod(image)))
        return emit.reshape(emit.transpose(grouped, (0, 2, 1, 3)), shape)

    return call.channels_first("X", shuffled)


CONVERTERS = (
    Converter(
        "assign share_data", "assign assign_out share_data", PaddleOp.input, "X Overwritten", harmless="Overwritten"
    ),
    Converter("reshape reshape2", "reshape", _reshape, "X shape"),
    Converter("flatten_contiguous_range", "flatten", _flatten),
    Converter("flatten flatten2", "", lambda c: compound.flatten(c.emit, c.input(), c.integer("axis", 1))),
    Converter("squeeze squeeze2", "squeeze", _squeeze, "X axis"),
    Converter("unsqueeze unsqueeze2", "unsqueeze", _unsqueeze, "X axis"),
    Converter(
        "transpose transpose2",
        "transpose",
        lambda c: c.emit.transpose(c.input(), list(map(c.axis, c.ints("perm axis")))),
        harmless="data_format",
    ),
    Converter("concat", "concat", _concat, "X axis"),
    Converter("stack", "stack", _stack, results="Y"),
    Converter("split", "split", _split, "X sections axis"),
    Converter("", "split_with_num", _split, "X axis"),
    Converter("unstack unbind", "unstack unbind", _unstack, results="Y Out", harmless="num"),
    Converter(
        "slice strided_slice", "slice strided_slice", _slice, "Input starts ends strides", harmless="infer_flags"
    ),
    Converter("set_value", "set_value", _set_value, "Input starts ends steps"),
    Converter("", "set_value_with_tensor", _set_value, "Input ValueTensor starts ends steps"),
    Converter("flip", "flip", lambda c: arranging.reverse(c.emit, c.input(), set(map(c.axis, c.ints("axis"))))),
    Converter("roll", "roll", _roll, "X shifts"),
    Converter("tile expand", "tile", _tile, "X repeat_times"),
    Converter("expand_v2", "expand", _expand, "X shape"),
    Converter("expand_as_v2", "expand_as", _expand_as, "X Y"),
    Converter("pad", "pad", lambda c: _padded(c, c.input(), c.ints("paddings")), "X pad_value"),
    Converter("pad3d", "pad3d", _pad_image, "X paddings"),
    Converter("gather index_select", "gather index_select", _gather, "X Index axis", harmless="overwrite"),
    Converter("gather_nd", "gather_nd", lambda c: c.emit("gather_nd", c.input(), c.input("Index"), batch=0), "X Index"),
    Converter("tril_triu", "triu", _triangle(lower=False)),
    Converter("", "tril", _triangle(lower=True)),
    Converter("pixel_shuffle", "pixel_shuffle", _pixel_shuffle),
    Converter("shuffle_channel channel_shuffle", "channel_shuffle", _shuffle_channels),
)
