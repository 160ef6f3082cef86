"""The attention template: a product, reductions along its rows, and a second product, with no scores in memory.

    pack the keys and the values
    for batch, block of queries in the thread's share:       # a block is `block` strips of `rows` queries
        scores[block] = epilogue(queries[block] @ keys)      # the contraction's tiles
        weights[block] = softmax(scores[block])              # the rows template's passes, a few rows at a time
        output[block] = epilogue(weights[block] @ values)

A block holds whole rows, so the middle part may be any that the rows template serves, however a model spells it.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from stages.build.cpu import costs
from stages.build.cpu.contraction.nest import Nest, Tile
from stages.build.cpu.contraction.problem import ContractionKnobs, Problem, Tiling
from stages.build.cpu.contraction.space import UNHIDDEN_NEAR, depths, step_cycles, tile_cycles, unrolls
from stages.build.cpu.rows import Passes
from stages.build.kernel.builder import Kernel, Module
from stages.build.kernel.fused import Home, Homes, arguments_of
from stages.build.kernel.nodes import Memory
from stages.build.kernel.problems import Rows
from stages.build.kernel.strips import Strips, even_sizes, shared_grid
from stages.build.template import Template
from stages.ir.scalar.index import Index, Position, ceil_div, flatten, least, round_up, unflatten
from stages.ir.sizes import is_open
from stages.ir.target import Target
from stages.ir.task import Task

_STRIPS = (4, 6, 8, 10, 12)  # sizes that several register tiles divide
_MOST_VECTORS = 6
_TOGETHER = 4  # rows, or vectors of them, in the passes
_ROW = 25  # cycles in a pass to fold one row's lanes


@dataclass(frozen=True)
class AttentionKnobs:
    rows: int  # of a strip; each product's register tile has the most rows that divide it and fit
    block: int
    key_vectors: int
    value_vectors: int


def _parts(task: Task, target: Target, homes: Homes | None = None) -> tuple[Problem, Rows, Problem] | None:
    if len(task.parts) != 3 or not (middle := task.parts[1]).anchor or "axes" not in middle.anchor.attrs:
        return None
    first, last = (Problem.of(part, target, homes) for part in task.parts[::2])
    if not first or not last or (first.batch, first.m) != (last.batch, last.m):
        return None
    return first, Rows(middle, middle.anchor, target, homes), last


def _divisor(rows: int, most: int) -> int:
    return next(size for size in range(min(rows, most), 0, -1) if rows % size == 0)


def _product(problem: Problem, knobs: AttentionKnobs, vectors: int) -> ContractionKnobs:
    """`problem` has typical sizes."""
    rows = _divisor(knobs.rows, (problem.target.instructions.registers - 1) // vectors - 1)
    depth, tiles = depths(problem, vectors)[0], knobs.block * knobs.rows // rows
    return ContractionKnobs(rows, vectors, depth, tiles, 1, unrolls(depth, rows * vectors)[0], False, False)


def _space(task: Task, target: Target) -> Iterator[tuple[AttentionKnobs, float]]:
    if not (general := _parts(task, target)) or not (parts := _parts(task.typical, target)):
        return
    if task.is_open and any(len(each.form.m) > 1 for each in general[::2]):
        return
    first, middle, last = parts
    length, itemsize = first.form.n, first.dtype.itemsize
    kept = middle.worth_keeping()
    sizes = [middle.size(root, [x for x in kept if kept[x] < number]) for number, root in enumerate(middle.passes)]
    row = sum(_ROW + ceil_div(length, first.lanes) * size / costs.VECTOR_PORTS for size in sizes)
    packed = (first.k * length + last.k * last.form.n) * itemsize  # for one of the batch
    edges = costs.simple_kernel(0, (task.nbytes + first.batch * packed) // 2, first.batch * first.m, target)
    for rows in _STRIPS if is_open(general[0].m) else sorted({min(size, first.m) for size in _STRIPS}):
        strips = ceil_div(first.m, rows)
        for block in even_sizes(strips, (1, 2, 4, 8)):
            for vectors in itertools.product(_vectors(first, rows), _vectors(last, rows)):
                knobs = AttentionKnobs(rows, block, *vectors)
                strip = rows * row + sum(map(_strip_cycles, (first, last), (knobs, knobs), vectors))
                live = 2 * block * rows * length * itemsize
                moved = (packed + 2 * live * (live > target.l1_bytes / 2)) / block
                strip += UNHIDDEN_NEAR * costs.refetching(moved, packed + 2 * live, target)
                yield knobs, ceil_div(first.batch * strips, target.threads) * strip + edges + 2 * costs.BARRIER


def _vectors(problem: Problem, rows: int) -> list[int]:
    """The two best widths of a register tile."""
    needed, registers = ceil_div(problem.form.n, problem.lanes), problem.target.instructions.registers

    def cycles(vectors: int) -> float:
        tile = _divisor(rows, (registers - 1) // vectors - 1)
        return ceil_div(needed, vectors) * step_cycles(tile, vectors, costs.USUAL) / tile

    return sorted(even_sizes(needed, range(1, _MOST_VECTORS + 1)), key=cycles)[:2]


def _strip_cycles(problem: Problem, knobs: AttentionKnobs, vectors: int) -> float:
    tile = _product(problem, knobs, vectors)
    return knobs.rows // tile.rows * tile_cycles(problem, Tiling.of(problem, tile.rows, vectors, tile.depth))


def _lower(task: Task, target: Target, knobs: AttentionKnobs) -> Module:
    module, kernel, sized = Module(task), Kernel(), _parts(task, target)
    usual = _parts(task.typical, target)
    assert sized and usual
    batches, queries = sized[0].batch, sized[0].m
    strips = Strips.of(queries, 1, knobs.rows)
    with shared_grid(kernel, batches, strips.count) as (row, start, stop):
        with kernel.loop(0, (stop - start + knobs.block - 1) // knobs.block) as block:
            # Tracing these through so deep a nest would take a third of LLVM's time.
            batch, first = (kernel.bind(each, opaque=True) for each in (row, start + block * knobs.block))
            count = kernel.bind(least(knobs.block, stop - first))
            top = kernel.bind(strips.start(first) + (0 if task.is_open else batch * queries))
            links = {name: _block_home(module, name, knobs, top, sized[0].lanes) for name in task.cuts}
            parts = _parts(task, target, arguments_of(task) | links)
            assert parts
            writer = _Block(module, kernel, knobs, strips, batch, first, count)
            writer.multiply(parts[0], _product(usual[0], knobs, knobs.key_vectors))
            writer.reduce(parts[1])
            writer.multiply(parts[2], _product(usual[2], knobs, knobs.value_vectors))
    module.kernels.append(kernel)
    return module


def _block_home(module: Module, name: str, knobs: AttentionKnobs, top: Index, lanes: int) -> Home:
    """For a block's rows of a tensor, from number `top` on. With open sizes, that counts within one of the batch."""
    type, is_flat = module.task.graph.types[name], not module.task.is_open
    length = type.shape[-1]
    pitch = costs.skewed(
        round_up(length, knobs.key_vectors * lanes) if is_open(length) else length, type.dtype.itemsize
    )

    def index(position: Position) -> Index:
        return ((flatten(position[:-1], type.shape[:-1]) if is_flat else position[-2]) - top) * pitch + position[-1]

    return Home(module.scratch(Memory.PRIVATE, type.dtype, knobs.block * knobs.rows * pitch, is_padded=True), index)


@dataclass(frozen=True)
class _Block:
    """`count` strips, from number `first` on."""

    module: Module
    kernel: Kernel
    knobs: AttentionKnobs
    strips: Strips
    batch: Index
    first: Index
    count: Index

    def _start(self, size: int, tile: Index) -> Index:
        strip, part = divmod(tile, self.knobs.rows // size)
        return self.kernel.bind(self.strips.start(self.first + strip) + part * size)

    def _tiles(self, size: int) -> Index:
        whole = self.count * (self.knobs.rows // size)
        if self.strips.overlaps:
            return whole
        return self.kernel.bind(
            least(whole, ceil_div(self.strips.extent, size) - self.first * (self.knobs.rows // size))
        )

    def multiply(self, problem: Problem, tile: ContractionKnobs) -> None:
        nest, tiles = Nest(self.module, self.kernel, problem, tile), self._tiles(tile.rows)
        end = self.strips.extent if self.strips.has_tail else None
        with self.kernel.loop(0, nest.tiling.panels.count) as panel:
            nest.sweep(
                self.batch,
                panel,
                0,
                tiles,
                lambda number: Tile(self._start(tile.rows, number), problem.form.m, end=end),
            )

    def reduce(self, rows: Rows) -> None:
        kernel, size, extent = self.kernel, _divisor(self.knobs.rows, _TOGETHER), self.strips.extent
        passes = Passes(self.module, kernel, rows, max(_TOGETHER // size, 1), True, size)
        columns = list(map(Index.of, range(size)))
        if not self.module.task.is_open:
            with kernel.loop(0, self._tiles(size)) as tile:
                first = self.batch * extent + self._start(size, tile)
                passes.write([unflatten(first + each, rows.domain[:-1]) for each in columns], columns)
            return
        outer = tuple(map(kernel.bind, unflatten(self.batch, rows.domain[:-2])))
        with kernel.loop(0, self._tiles(size)) as tile:
            first = self._start(size, tile)
            passes.write([(*outer, least(first + each, extent - 1)) for each in columns], columns)


TEMPLATE = Template(
    "attention", AttentionKnobs, _space, _lower, ("key_vectors", "value_vectors"), for_chains=True, for_open_sizes=True
)
