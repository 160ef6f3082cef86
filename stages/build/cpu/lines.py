"""The lines template: a pool or a depthwise convolution with the convolutions beside it, an image line at a time.

    for image, and the thread's lines of its output:
        for each line that the window needs now and did not need before:
            ring[line % span] = epilogue(convolution(input))     # the contraction's tiles
        middle = epilogue(window(ring))                          # the window template's tiles
        output[line] = epilogue(middle @ weights)

Either convolution may be missing. Only the lines at the border of two threads' shares are computed twice.
`winograd_lines` is the same with Winograd's algorithm along the lines of the first convolution, such as a 7x7 stem.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import TypeVar

from stages.build.cpu import costs, window
from stages.build.cpu.contraction.nest import Nest, Tile
from stages.build.cpu.contraction.problem import ContractionKnobs, Problem, Tiling
from stages.build.cpu.contraction.space import UNHIDDEN_NEAR, register_tiles, tile_cycles, unrolls
from stages.build.cpu.winograd_1d import by_lines
from stages.build.kernel.builder import Kernel, Module
from stages.build.kernel.fused import Home, Homes, arguments_of
from stages.build.kernel.nodes import Memory
from stages.build.kernel.problems import Windows
from stages.build.kernel.strips import Strips, shared_grid
from stages.build.template import Template
from stages.ir.scalar.index import ZERO, Index, Position, ceil_div, flatten, greatest, least
from stages.ir.target import Target
from stages.ir.task import Task

_TILES_KEPT = 4

First = TypeVar("First")


@dataclass(frozen=True)
class LinesKnobs:
    """A register tile for each part, which is 0 x 0 for one that is missing."""

    first_rows: int
    first_vectors: int
    columns: int
    vectors: int
    last_rows: int
    last_vectors: int


@dataclass(frozen=True)
class WinogradLinesKnobs(LinesKnobs):
    """The first convolution is by Winograd's algorithm, so its `first_rows` are tiles."""

    size: int  # outputs of a tile
    taps: int  # of a filter


def _parts(
    task: Task, target: Target, homes: Homes | None = None
) -> tuple[Problem | None, Windows, Problem | None] | None:
    for number, part in enumerate(task.parts):
        if middle := window.windows_of(part, target, homes):
            first, last = (
                Problem.of(task.parts[at], target, homes) if 0 <= at < len(task.parts) else None
                for at in (number - 1, number + 1)
            )
            return first, middle, last
    return None


def _tiles(problem: Problem | None) -> dict[tuple[int, int], float]:
    """Rows and vectors, with the cycles that one line then takes."""
    if not problem:
        return {(0, 0): 0}
    width = problem.form.m[-1]
    return {
        (rows, vectors): ceil_div(width, rows) * tile_cycles(problem, Tiling.of(problem, rows, vectors, problem.inner))
        for rows, vectors in register_tiles(problem, width)[:_TILES_KEPT]
    }


def _space(task: Task, target: Target) -> Iterator[tuple[LinesKnobs, float]]:
    if parts := _parts(task.typical, target):
        for (rows, vectors), others, cycles in _settings(task.typical, target, _tiles(parts[0])):
            yield LinesKnobs(rows, vectors, *others), cycles


def _winograd_space(task: Task, target: Target) -> Iterator[tuple[WinogradLinesKnobs, float]]:
    if (parts := _parts(task, target)) and parts[0] and (firsts := by_lines.settings(parts[0].task, target)):
        for (rows, vectors, size, taps), others, cycles in _settings(task.typical, target, firsts):
            yield WinogradLinesKnobs(rows, vectors, *others, size, taps), cycles


def _settings(
    task: Task, target: Target, firsts: Mapping[First, float]
) -> Iterator[tuple[First, tuple[int, int, int, int], float]]:
    """Each of the first part's settings, which have the cycles of a line, with each of the other parts' tiles."""
    parts = _parts(task, target)
    assert parts
    first, middle, last = parts
    types, slide, (images, height) = task.graph.types, middle.window.slides[1], middle.row_shape
    lines = ceil_div(images * height, target.threads)
    sources = lines * min(slide.stride, slide.span) + max(slide.span - slide.stride, 0) * ceil_div(lines, height)
    traffic = costs.simple_kernel(0, task.nbytes, images * height, target)
    if first and first.must_stage:
        traffic += costs.simple_kernel(0, 2 * types[first.lhs].nbytes, target.threads, target)
    for name in task.cuts:
        held = types[name].nbytes / images / types[name].shape[1] * slide.span
        traffic += UNHIDDEN_NEAR * 2 * types[name].nbytes / target.threads * costs.streaming(held, target) / held
    traffic *= costs.USUAL.l3_rate / costs.core_of(target).l3_rate  # as for the contractions that it competes with
    windows = sorted(window.register_tiles(middle, target), key=lambda tile: tile[-1])[:_TILES_KEPT]
    lasts = _tiles(last)
    for before, between, after in itertools.product(firsts, windows, lasts):
        cycles = sources * firsts[before] + lines * (between[2] + lasts[after])
        yield before, (*between[:2], *after), cycles + traffic


def _lower(task: Task, target: Target, knobs: LinesKnobs) -> Module:
    module, kernel, sized = Module(task), Kernel(), _parts(task, target)
    assert sized
    slide, (images, height) = sized[1].window.slides[1], sized[1].row_shape
    spans = {name: slide.span if name == sized[1].anchor.inputs[0] else 1 for name in task.cuts}
    parts = _parts(task, target, arguments_of(task) | {name: _ring(module, name, spans[name]) for name in task.cuts})
    assert parts
    first, middle, last = parts
    with shared_grid(kernel, images, height) as (image, start, stop):
        convolve_first = first and _first_lines(module, kernel, first, knobs, image)
        with kernel.loop(start, stop) as line:
            if convolve_first:
                top, held = slide.source(line, 0), least(line - start, 1) * max(slide.span - slide.stride, 0)
                with kernel.loop(greatest(top + held, 0), least(top + slide.span, slide.extent)) as source:
                    convolve_first(source)
            strips = Strips.of(middle.channels, middle.lanes, knobs.vectors)
            tile = window.WindowKnobs(knobs.columns, knobs.vectors, strips.count)
            window.sweep_row(kernel, middle, tile, (image, line), ZERO)
            if last:
                _convolve(module, kernel, last, knobs.last_rows, knobs.last_vectors, (image, line))
    module.kernels.append(kernel)
    return module


def _ring(module: Module, name: str, lines: int) -> Home:
    """For the latest lines of an image."""
    type = module.task.graph.types[name]
    pitch = costs.skewed(type.shape[2] * type.shape[3], type.dtype.itemsize)
    buffer = module.scratch(Memory.PRIVATE, type.dtype, lines * pitch)
    return Home(buffer, lambda at: at[1] % lines * pitch + flatten(at[2:], type.shape[2:]))


def _first_lines(
    module: Module, kernel: Kernel, problem: Problem, knobs: LinesKnobs, image: Index
) -> Callable[[Index], None]:
    """What writes a line of the image's first convolution, from the top down."""
    if isinstance(knobs, WinogradLinesKnobs):
        return by_lines.lines_of(
            module, kernel, problem, image, (knobs.first_rows, knobs.first_vectors, knobs.size, knobs.taps)
        )
    return lambda line: _convolve(module, kernel, problem, knobs.first_rows, knobs.first_vectors, (image, line))


def _convolve(module: Module, kernel: Kernel, problem: Problem, rows: int, vectors: int, line: Position) -> None:
    """One line of one image of the output."""
    tiles, depth = Strips.of(problem.form.m[-1], 1, rows), problem.inner
    unroll = unrolls(depth, rows * vectors)[0]
    knobs = ContractionKnobs(rows, vectors, depth, tiles.count, 1, unroll, False, False)
    nest = Nest(module, kernel, problem, knobs)
    with kernel.loop(0, nest.tiling.panels.count) as panel:
        end = tiles.extent if tiles.has_tail else None
        nest.sweep(ZERO, panel, 0, tiles.count, lambda tile: Tile(tiles.start(tile), (tiles.extent,), line, end))


TEMPLATE = Template(
    "lines", LinesKnobs, _space, _lower, ("first_vectors", "last_vectors"), for_chains=True, for_open_sizes=True
)
WINOGRAD = Template(
    "winograd_lines",
    WinogradLinesKnobs,
    _winograd_space,
    _lower,
    ("size", "taps", "first_vectors", "last_vectors"),
    for_chains=True,
    for_open_sizes=True,
)
