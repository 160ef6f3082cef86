"""The window template: pooling and depthwise convolution, with vectors across the channels.

for row, block of channels in the thread's share:
    for tile of `columns` outputs in the row:        # the tiles that touch padding get code of their own
        for strip of `vectors` vectors in the block:
            for tap in the window, if inside the input:    # unrolled along the row, so neighbours share loads
                totals[columns, vectors] = step(totals, tap)
            output[row, tile, strip] = epilogue(totals)
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

from stages.build.cpu import costs
from stages.build.kernel.builder import Kernel, Module
from stages.build.kernel.fused import Homes
from stages.build.kernel.nodes import Local, parts
from stages.build.kernel.problems import Windows, fold_taps
from stages.build.kernel.strips import Strips, even_sizes
from stages.build.template import Template
from stages.ir.dtypes import DType
from stages.ir.operators import window_of
from stages.ir.operators.operator import Slide
from stages.ir.scalar.expr import Computed, IndexValue, below, select
from stages.ir.scalar.index import Index, Position, ceil_div, greatest, least, variable
from stages.ir.sizes import is_open, smaller
from stages.ir.target import Target
from stages.ir.task import Task

_LONGEST_EPILOGUE = 300  # expressions in one tile
_INTEGER_STEP = 3  # instructions, to widen, multiply and add


@dataclass(frozen=True)
class WindowKnobs:
    columns: int
    vectors: int
    block: int  # strips of channels that are swept along a row together


def windows_of(task: Task, target: Target, homes: Homes | None = None) -> Windows | None:
    window = task.anchor and window_of(task.graph, task.anchor)
    return Windows(task, task.anchor, window, target, homes) if task.anchor and window else None


def register_tiles(nest: Windows, target: Target) -> Iterator[tuple[int, int, float]]:
    """Columns and vectors, with the cycles that one row of the output then takes."""
    fused, slide, anchor = nest.fused, nest.slide, nest.anchor
    known = {anchor.output: Local(nest.type.dtype.compute, 1)}
    epilogue = len(parts(fused.value(fused.result, tuple(map(variable, fused.shape)), known)))
    outer_taps = math.prod(nest.window.slides[axis].kernel for axis in nest.outer_axes)
    step = _INTEGER_STEP if anchor.attrs.get("into") == DType.INT32 else 1
    for columns in even_sizes(nest.width, (1, 2, 4, 7, 8, 14)):
        for vectors in (1, 2, 4):
            strips, totals = Strips.of(nest.channels, nest.lanes, vectors), columns * vectors
            too_large = totals > target.instructions.registers // 2 or totals * epilogue > _LONGEST_EPILOGUE
            if strips.vectors < vectors or (too_large and totals > 1):
                break
            inputs = min(columns * slide.kernel, (columns - 1) * slide.stride + slide.span)
            reads = vectors * (inputs + slide.kernel * (len(anchor.inputs) - 1))
            work = max(totals * slide.kernel * step / costs.VECTOR_PORTS, reads, costs.FMA_LATENCY * slide.kernel)
            tile = outer_taps * (work + 4) + totals * epilogue / costs.VECTOR_PORTS
            yield columns, vectors, ceil_div(nest.width, columns) * strips.count * tile


def _space(task: Task, target: Target) -> Iterator[tuple[WindowKnobs, float]]:
    if not (nest := windows_of(task.typical, target)):
        return
    rows = math.prod(nest.row_shape)
    for columns, vectors, cycles in register_tiles(nest, target):
        strips = Strips.of(nest.channels, nest.lanes, vectors).count
        for block in reversed(even_sizes(strips, (1, 4, strips))):
            units = rows * ceil_div(strips, block)
            # Narrow blocks skip through memory, which the hardware's prefetcher follows less well.
            traffic = int(task.nbytes * (1 if block == strips else 1 + 1 / (block * vectors)))
            yield WindowKnobs(columns, vectors, block), costs.simple_kernel(rows * cycles, traffic, units, target)


def _lower(task: Task, target: Target, knobs: WindowKnobs) -> Module:
    module, nest = Module(task), windows_of(task, target)
    assert nest
    blocks = ceil_div(Strips.of(nest.channels, nest.lanes, knobs.vectors).count, knobs.block)
    kernel = module.kernel()
    with kernel.loop(*kernel.share(math.prod(nest.row_shape) * blocks)) as unit:
        row, block = divmod(unit, blocks)
        sweep_row(kernel, nest, knobs, nest.row(kernel, row), block)
    return module


def sweep_row(kernel: Kernel, nest: Windows, knobs: WindowKnobs, row: Position, block: Index) -> None:
    """One block of channels in one row of the output."""
    strips = Strips.of(nest.channels, nest.lanes, knobs.vectors)
    for columns, is_inside in tiles_of(kernel, nest.width, knobs.columns, nest.slide):
        with kernel.loop(block * knobs.block, least((block + 1) * knobs.block, strips.count)) as strip:
            for channels in strips.cases(kernel, strip):
                positions = [nest.position(row, column, channel) for column in columns for channel in channels]
                nest.fused.store_together(kernel, fold_taps(kernel, nest, positions, strips.lanes, is_inside))


def tiles_of(kernel: Kernel, width: int, columns: int, slide: Slide) -> Iterator[tuple[list[Index], bool]]:
    """Opens each loop over a row's tiles in turn. Yields a tile's columns, and whether it surely touches no padding."""
    if not is_open((width, slide.extent, slide.before)):
        tiles = Strips.of(width, 1, columns)
        for start, stop in _segments(tiles, slide):
            with kernel.loop(start, stop) as tile:
                yield tiles.indices(tile), False
        return
    # Tiles cover the stretch that touches no padding, if they fit. All other columns go one by one.
    first = ceil_div(slide.before, slide.stride)
    room = Index.of(smaller((slide.extent + slide.before - slide.span) // slide.stride + 1, width) - first)
    inner = kernel.bind(Index.of(Computed(select(below(room, columns), 0, IndexValue(room)), 0, max(room.hi, 1))))
    with kernel.loop(0, (inner + columns - 1) // columns) as tile:
        left = kernel.bind(first + greatest(least(tile * columns, inner - columns), 0))
        yield [left + column for column in range(columns)], True
    with kernel.loop(0, width - inner) as other:
        yield [kernel.bind(other + least(greatest(other - first + 1, 0), 1) * inner)], False


def _segments(tiles: Strips, slide: Slide) -> list[tuple[int, int]]:
    """The tiles before, within and after the stretch that touches no padding. Their bounds settle the guards."""

    def is_inside(tile: int) -> bool:
        first = tiles.start(tile)
        return (
            slide.source(first, 0).lo >= 0 and slide.source(first + tiles.width - 1, slide.kernel - 1).hi < slide.extent
        )

    start = next((tile for tile in range(tiles.count) if is_inside(tile)), 1)
    stop = next((tile + 1 for tile in reversed(range(tiles.count)) if is_inside(tile)), start)
    return [(a, b) for a, b in ((0, start), (start, stop), (stop, tiles.count)) if a < b]


TEMPLATE = Template("window", WindowKnobs, _space, _lower, for_open_sizes=True)
