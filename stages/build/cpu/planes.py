"""The planes template: a large window over a small image, one strip of channels at a time.

    for image, band of its rows, strip of `vectors` vectors of channels in the thread's share:
        for row in the band:
            fetch that row of the next strip
            the window template's tiles along the row

The window template takes all channels of a row, so it reads each row and the weights from L2 for every row that needs
them. Here they stay in L1. But the processor does not foresee loads that lie a pixel apart.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

from stages.build.cpu import costs, window
from stages.build.cpu.contraction.space import UNHIDDEN_NEAR
from stages.build.cpu.fetching import fetch_runs
from stages.build.kernel.builder import Module
from stages.build.kernel.problems import Windows
from stages.build.kernel.strips import Strips
from stages.build.template import Template
from stages.ir.scalar.index import Index, lanes, least, unflatten
from stages.ir.sizes import is_open
from stages.ir.target import Target
from stages.ir.task import Task

_SKIPPING = 3  # passes over the input from L2, which cost as much as skipping through it
_MOST_PIXELS = 64 * 64  # so that the next strip can wait in L2
_TILES_KEPT = 4


@dataclass(frozen=True)
class PlanesKnobs:
    columns: int
    vectors: int
    bands: int  # of rows. With one, threads divide the channels


def _windows_of(task: Task, target: Target) -> Windows | None:
    """Each channel of a float image of fixed size, with the channels last, gives one of the output."""
    if not (nest := window.windows_of(task, target)) or list(nest.window.slides) != [1, 2]:
        return None
    image = task.graph.types[nest.anchor.inputs[0]]
    extents = tuple(slide.extent for slide in nest.window.slides.values())
    if is_open((*image.shape[1:], *nest.type.shape[1:], *extents)) or not image.dtype.is_float:
        return None
    fits = math.prod(extents) <= _MOST_PIXELS
    return nest if fits and image.shape[1:] == (*extents, nest.channels) else None


def _space(task: Task, target: Target) -> Iterator[tuple[PlanesKnobs, float]]:
    """The window template's estimates leave out the traffic in which the two differ, so these are in proportion."""
    if not (nest := _windows_of(task, target) and _windows_of(task := task.typical, target)):
        return
    (images, height), down, core = nest.row_shape, nest.window.slides[1], costs.core_of(target)
    threads = target.threads
    image, *others = (task.graph.types[name] for name in nest.anchor.inputs)
    weights, row = sum(each.nbytes for each in others), math.prod(image.shape[2:]) * image.dtype.itemsize
    if min(down.kernel, down.extent) <= _SKIPPING or down.span * row + weights <= target.l1_bytes:
        return
    again = images * height * (down.kernel * row + weights) - image.nbytes
    near = UNHIDDEN_NEAR / core.l2_rate / threads
    # Threads that divide the channels divide the weights. But the task before has most likely divided the rows.
    by_rows = weights / core.memory_rate + max(down.span - down.stride, 0) / 2 * row / core.l3_rate
    by_channels = (weights / core.memory_rate + image.nbytes * (1 - 1 / threads) / core.l3_rate) / threads
    for columns, vectors, cycles in sorted(window.register_tiles(nest, target), key=lambda tile: tile[-1])[
        :_TILES_KEPT
    ]:
        strips = Strips.of(nest.channels, nest.lanes, vectors)
        # A cache line that two strips share would be fetched twice, and perhaps by two cores.
        if math.gcd(nest.channels, strips.width) * nest.type.dtype.itemsize % costs.CACHE_LINE:
            continue
        for bands in sorted({1, min(threads // math.gcd(images, threads), height)}):
            total = costs.simple_kernel(images * height * cycles, task.nbytes, images * bands * strips.count, target)
            own = near * _SKIPPING * image.nbytes + (by_channels if images * bands % threads else by_rows)
            yield PlanesKnobs(columns, vectors, bands), total * (total + own) / (total + near * again + by_rows)


def _lower(task: Task, target: Target, knobs: PlanesKnobs) -> Module:
    module, nest = Module(task), _windows_of(task, target)
    assert nest
    (images, height), (down, across) = nest.row_shape, nest.window.slides.values()
    kernel, strips = module.kernel(), Strips.of(nest.channels, nest.lanes, knobs.vectors)
    grid, (source, *weights) = (images, knobs.bands, strips.count), nest.anchor.inputs
    with kernel.loop(*kernel.share(math.prod(grid))) as unit:
        image, band, strip = map(kernel.bind, unflatten(unit, grid))
        following = kernel.bind(strips.start(strip + 1)) + lanes(strips.width)
        for name in weights:
            with kernel.loop(0, down.kernel * across.kernel) as tap:
                position = *divmod(tap, across.kernel), Index.of(0), following
                fetch_runs(kernel, [nest.fused.value(name, position)], target, always=True)
        with kernel.loop(band * height // knobs.bands, (band + 1) * height // knobs.bands) as row:
            with (
                kernel.loop(row * down.stride, least((row + 1) * down.stride, down.extent)) as y,
                kernel.loop(0, across.extent) as x,
            ):
                fetch_runs(kernel, [nest.fused.value(source, (image, y, x, following))], target, always=True)
            window.sweep_row(kernel, nest, window.WindowKnobs(knobs.columns, knobs.vectors, 1), (image, row), strip)
    return module


TEMPLATE = Template("planes", PlanesKnobs, _space, _lower, for_open_sizes=True)
