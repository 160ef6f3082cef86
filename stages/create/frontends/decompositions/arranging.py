"""Compound operations that rearrange elements, shared by the front ends."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Sequence

import numpy as np

from stages.create.builder import GraphBuilder
from stages.create.frontends.blueprint import computed_sizes, known_sizes
from stages.create.frontends.decompositions import compound
from stages.create.limits import require_table
from stages.create.reading import is_read, read_sizes, require_true, tidied
from stages.errors import PipelineError
from stages.ir.dtypes import Array, DType
from stages.ir.graph import Shape
from stages.ir.scalar.index import LARGEST_SYMBOL, ceil_div
from stages.ir.sizes import Condition, differs, is_open, larger, same, smaller, surely


def check(emit: GraphBuilder, op: str, x: str, condition: object, problem: str) -> None:
    if isinstance(condition, Condition):
        emit.require(condition, f"cannot take these sizes: {problem}")
    elif not condition:
        raise emit.refusal(op, problem, x)


def broadcast(emit: GraphBuilder, x: str, shape: Sequence[int]) -> str:
    return x if emit.type(x).shape == tuple(shape) else emit("broadcast", x, shape=tuple(shape))


def along(emit: GraphBuilder, x: str, axis: int, part: slice) -> str:
    """A slice of one axis."""
    return compound.sliced(emit, x, [part if each == axis else slice(None) for each in range(emit.type(x).rank)])


def split(emit: GraphBuilder, x: str, sizes: Sequence[int], axis: int) -> list[str]:
    shape = emit.type(x).shape
    for fits in (bool(sizes), *(size >= 0 for size in sizes), same(sum(sizes), shape[axis])):
        check(emit, "split", x, fits, f"parts of sizes {tuple(sizes)} do not make up axis {axis}")

    def part(start: int, size: int) -> str:
        starts, counts = (
            tuple(own if at == axis else each for at, each in enumerate(rest))
            for own, rest in ((start, [0] * len(shape)), (size, shape))
        )
        return emit("slice", x, starts=starts, steps=(1,) * len(shape), shape=counts)

    return list(map(part, itertools.accumulate(sizes, initial=0), sizes))


def tile(emit: GraphBuilder, x: str, counts: Sequence[int]) -> str:
    shape = emit.type(x).shape
    check(
        emit,
        "tile",
        x,
        len(counts) == len(shape) and not any(surely(count < 0) for count in counts),
        "it needs a count for each axis",
    )
    spread = emit.reshape(x, [size for extent in shape for size in (1, extent)])
    copies = broadcast(emit, spread, [size for pair in zip(counts, shape, strict=True) for size in pair])
    return emit.reshape(copies, [count * extent for count, extent in zip(counts, shape, strict=True)])


def reverse(emit: GraphBuilder, x: str, axes: Collection[int]) -> str:
    return compound.sliced(emit, x, [slice(None, None, -1 if axis in axes else 1) for axis in range(emit.type(x).rank)])


def slice_assign(emit: GraphBuilder, x: str, slices: Sequence[slice], update: str) -> str:
    """`x` after `x[slices] = update`, with one slice for each axis."""
    ranges = [compound.slice_range(emit, *each) for each in zip(emit.type(x).shape, slices, strict=True)]
    update = broadcast(emit, update, [count for _, _, count in ranges])
    if backwards := [axis for axis, (_, step, _) in enumerate(ranges) if step < 0]:
        update = reverse(emit, update, backwards)
    starts = tuple(start + min(step, 0) * (count - 1) if count else 0 for start, step, count in ranges)
    steps = tuple(abs(step) for _, step, _ in ranges)
    return emit("slice_assign", x, update, starts=starts, steps=steps)


def pad(emit: GraphBuilder, x: str, fill: str, before: Shape, after: Shape, mode: str) -> str:
    """Negative amounts crop, and do so first."""
    shape = emit.type(x).shape
    for amount in filter(is_read, (*before, *after)):
        emit.require(abs(amount) < LARGEST_SYMBOL, "was given too much padding")
    if mode == "constant":
        if any(map(is_read, (*before, *after))):
            sides = zip(shape, before, after, strict=True)
            after = tuple(tidied(emit, extent + lead + trail) - extent - lead for extent, lead, trail in sides)
        return emit("pad", x, fill, before=before, after=after)
    check(emit, "pad", x, len(before) == len(after) == len(shape), "it needs two amounts for each axis")
    if not all(
        surely(amount >= 0) if emit.is_inner(amount) else emit.assume(amount >= 0) for amount in (*before, *after)
    ):
        sides = zip(shape, before, after, strict=True)
        kept = [(larger(-lead, 0), extent + smaller(trail, 0)) for extent, lead, trail in sides]
        for start, stop in kept:
            check(emit, "pad", x, start <= stop, "the padding removes more than there is")
        x = compound.sliced(emit, x, list(itertools.starmap(slice, kept)))
    before, after = (tuple(tidied(emit, larger(amount, 0)) for amount in side) for side in (before, after))
    return emit("extend", x, before=before, after=after, mode=mode)


def arange(start: float, stop: float, step: float) -> Array:
    """In int64 if all three are whole numbers, and otherwise in float64."""
    if not step or not all(map(math.isfinite, (start, stop, step))):
        raise PipelineError(f"there is no range from {start} to {stop} in steps of {step}.")
    whole = isinstance(start, int) and isinstance(stop, int) and isinstance(step, int)
    count = ceil_div(int(stop - start), int(step)) if whole else math.ceil((stop - start) / step)
    require_table(count, f"the range from {start} to {stop} in steps of {step}")
    steps: Array = np.arange(max(count, 0), dtype=np.int64 if whole else np.float64)
    return np.asarray(start + steps * step)


def open_range(emit: GraphBuilder, start: int, stop: int, step: int) -> str:
    emit.require(differs(step, 0), "has a step of 0")
    span, stride = (stop - start, step) if emit.assume(step > 0) else (start - stop, -step)
    count = (stride - 1 - emit.smaller(-span, 0)) // stride
    if not is_open((start, step, count)):
        return emit.constant(arange(start, stop, step))
    if not is_open(count) and count <= 1:
        return emit.sizes([start] * count)
    return emit("range", start=start, step=step, count=count)


def range_between(emit: GraphBuilder, *bounds: str) -> str:
    """As `arange`, from tensors that follow from open sizes."""
    reader = emit.origin or "a range"
    if all(emit.type(each).dtype.is_integer for each in bounds):
        return open_range(emit, *(size for each in bounds for size in known_sizes(emit, each, reader, "a bound")))
    start, stop, step = (emit.cast(emit.reshape(each, ()), DType.FLOAT64) for each in bounds)
    steps = emit.cast(emit("ceil", emit("div", emit("sub", stop, start), step)), DType.INT64)
    (count,) = computed_sizes(emit, steps, reader, "its length", is_signed=True)
    places = emit.positions(tidied(emit, -emit.smaller(-count, 0)))
    return emit("add", start, emit("mul", emit.cast(places, DType.FLOAT64), step))


def range_from_data(emit: GraphBuilder, *bounds: str) -> str:
    """As `arange`, in the dtype of its bounds. Only its length has to be a size."""
    dtype = emit.type(bounds[0]).dtype
    start, stop, step = (
        emit.cast(emit.reshape(x, ()), DType.FLOAT64 if dtype.is_float else DType.INT64) for x in bounds
    )
    if dtype.is_integer and [emit.value(x).item() for x in (start, step) if emit.is_constant(x)] == [0, 1]:
        (count,) = read_sizes(emit, stop, is_signed=True)
        return emit.cast(emit.positions(emit.named(larger(count, 0))), dtype)
    span = emit("sub", stop, start)
    if dtype.is_float:
        steps = emit.cast(emit("ceil", emit("div", span, step)), DType.INT64)
    else:
        steps = emit("div", emit("add", span, emit("sub", step, emit("sign", step))), step)
    require_true(emit, emit("not_equal", step, emit.scalar(0, step)), "has a step of 0")
    (count,) = read_sizes(emit, steps, is_signed=True)
    places = emit.cast(emit.positions(tidied(emit, larger(count, 0))), emit.type(step).dtype)
    return emit.cast(emit("add", start, emit("mul", places, step)), dtype)


def one_hot(emit: GraphBuilder, indices: str, depth: int, axis: int, on: str, off: str) -> str:
    """Negative indices count from the end, and one out of range is `off` throughout."""
    shape = emit.type(indices).shape
    check(emit, "one_hot", indices, depth >= 0, "the depth cannot be negative")
    indices = emit.cast(emit.reshape(indices, (*shape[:axis], 1, *shape[axis:])), DType.INT64)
    wrapped = emit("add", indices, emit.scalar(depth, indices))
    indices = emit("select", emit("less", indices, emit.scalar(0, indices)), wrapped, indices)
    return emit("select", emit("equal", indices, emit.positions(depth, axis, len(shape) + 1)), on, off)


def diagonals(emit: GraphBuilder, rows: int, columns: int) -> str:
    """For each element of a matrix, how far it lies above the main diagonal."""
    return emit("sub", emit.positions(columns, 1, 2), emit.positions(rows, 0, 2))


def triangle(emit: GraphBuilder, x: str, diagonal: str, upper: bool) -> str:
    shape = emit.type(x).shape
    check(emit, "triu" if upper else "tril", x, len(shape) > 1, "it needs a matrix, or a batch of them")
    kept = emit("greater_equal" if upper else "less_equal", diagonals(emit, *shape[-2:]), diagonal)
    return emit("select", kept, x, emit.scalar(0, x))


def _regrouped(emit: GraphBuilder, x: str, parts: Sequence[int], order: Sequence[int], shape: Sequence[int]) -> str:
    return emit.reshape(emit.transpose(emit.reshape(x, parts), order), shape)


def depth_to_space(emit: GraphBuilder, x: str, block: int, channel_major: bool) -> str:
    """If `channel_major`, the channels of one block lie side by side in `x`."""
    fits = emit.type(x).rank == 4 and block > 0 and same(emit.type(x).shape[1] % block**2, 0)
    check(emit, "depth_to_space", x, fits, f"it needs images whose channels divide into blocks of {block}x{block}")
    batch, depth, height, width = emit.type(x).shape
    channels = depth // block**2
    shape = (batch, channels, height * block, width * block)
    if channel_major:
        return _regrouped(emit, x, (batch, channels, block, block, height, width), (0, 1, 4, 2, 5, 3), shape)
    return _regrouped(emit, x, (batch, block, block, channels, height, width), (0, 3, 4, 1, 5, 2), shape)


def space_to_depth(emit: GraphBuilder, x: str, block: int, channel_major: bool) -> str:
    fits = (
        emit.type(x).rank == 4
        and block > 0
        and not any(extent % block for extent in emit.type(x).shape[2:] if not is_open(extent))
    )
    check(emit, "space_to_depth", x, fits, f"it needs images that divide into blocks of {block}x{block}")
    batch, channels, height, width = emit.type(x).shape
    rows, columns = height // block, width // block
    order = (0, 1, 3, 5, 2, 4) if channel_major else (0, 3, 5, 1, 2, 4)
    parts = (batch, channels, rows, block, columns, block)
    return _regrouped(emit, x, parts, order, (batch, channels * block**2, rows, columns))
