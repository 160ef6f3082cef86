"""The loop nest of a contraction: an implicit matrix product.

block = one tile of the output, for one of `split` parts of the reduction
shared[0] = the first tiles of both operands                  # padding and prologues happen in this copy
for step in the part, `depth` at a time:
    barrier; registers = the next tiles                       # in flight while the core multiplies
    totals += shared[step % 2].left @ shared[step % 2].right
    shared[(step + 1) % 2] = registers
output = epilogue(totals), or with a split, a second kernel sums the parts first
"""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

from stages.build.cuda import costs
from stages.build.cuda.contraction.product import Product, Side, within
from stages.build.cuda.grid import cells
from stages.build.kernel.builder import Kernel, Module
from stages.build.kernel.nodes import Buffer, Load, Local, Memory, Pick
from stages.ir.dtypes import DType
from stages.ir.scalar.expr import Const, Expr, below, every, guarded
from stages.ir.scalar.index import ZERO, Index, ceil_div, flatten, lanes, least, unflatten
from stages.ir.target import Target

_PADDING_BYTES = 16  # after each line of a tile, so that neighbouring lines start in different banks
_MOST_REGISTERS = 232  # by the estimate, which leaves the compiler room below the limit of 255
_MOST_PARTIAL_BYTES = 64 << 20
_SUM_THREADS = 256


@dataclass(frozen=True)
class Tile:
    """Two stages of one operand's tile in shared memory."""

    side: Side
    lines: int
    depth: int
    k_inner: bool  # whether k is the contiguous axis
    dtype: DType
    convert: Callable[[Expr], Expr]  # to `dtype`

    @property
    def _shape(self) -> tuple[int, int, int]:
        outer, inner = (self.lines, self.depth) if self.k_inner else (self.depth, self.lines)
        return 2, outer, inner + _PADDING_BYTES // self.dtype.itemsize

    @property
    def size(self) -> int:
        return math.prod(self._shape)

    @property
    def accesses(self) -> int:
        return self.lines * self.depth // self.side.width

    def offset(self, stage: Index, line: Index, k: Index) -> Index:
        return flatten((stage, line, k) if self.k_inner else (stage, k, line), self._shape)


@dataclass(frozen=True)
class Shape:
    """What a core asks of the nest."""

    left: Tile
    right: Tile
    threads: int
    registers: int  # of a thread, for totals and fragments
    cycles: float  # that a multiprocessor spends on multiplying one pair of tiles


class Core(Protocol):
    """The part of a block that multiplies, with the totals in its threads' registers."""

    def multiply(self, left: Buffer, right: Buffer, stage: Index) -> None: ...

    def totals(self) -> Iterator[tuple[Index, Index, Expr]]:
        """This thread's vectors, each with its row and its first column in the tile."""


def splits(product: Product, shape: Shape, target: Target) -> Iterator[tuple[int, float]]:
    """The ways to cut up the reduction, each with its cycles. There are none if the shape does not fit the GPU."""
    tiles, itemsize = (shape.left, shape.right), product.dtype.itemsize
    fetches = [ceil_div(tile.accesses, shape.threads) for tile in tiles]
    staged = sum(
        count * (ceil_div(tile.side.width * itemsize, 4) + 2) for count, tile in zip(fetches, tiles, strict=True)
    )
    registers, shared = shape.registers + staged + 32, sum(tile.size * tile.dtype.itemsize for tile in tiles)
    if registers > _MOST_REGISTERS or not (resident := costs.resident_blocks(target, shape.threads, registers, shared)):
        return
    blocks = product.batch * ceil_div(product.m, shape.left.lines) * ceil_div(product.n, shape.right.lines)
    stores = sum(
        count * (1 if tile.k_inner == tile.side.along_k else tile.side.width)
        for count, tile in zip(fetches, tiles, strict=True)
    )
    copying = shape.threads * (8 * sum(fetches) + 2 * stores) / costs.LANES
    step = max(shape.cycles + copying + 20, sum(tile.lines * tile.depth for tile in tiles) * itemsize / costs.L2_RATE)
    steps, outputs = (
        ceil_div(product.k, shape.left.depth),
        product.batch * product.m * product.n * product.dtype.compute.itemsize,
    )
    writing = shape.left.lines * shape.right.lines * itemsize / costs.MEMORY_RATE
    for split in sorted({ceil_div(steps, ceil_div(steps, 2**power)) for power in range(9)}):
        enough = blocks * split > 8 * costs.gpu(target).multiprocessors
        if split > 1 and (enough or steps < 2 * split or outputs * split > _MOST_PARTIAL_BYTES):
            break
        mine = ceil_div(steps, split)
        # Few warps cannot hide each other's waits for shared memory and barriers.
        warps = shape.threads // costs.WARP * min(resident, ceil_div(blocks * split, costs.gpu(target).multiprocessors))
        work = mine * step * (1 + 1.5 / warps) + writing
        cycles = costs.kernel(target, blocks * split, resident, work, (mine + 2) * costs.MEMORY_LATENCY)
        if split > 1:
            summing = ceil_div(outputs, 16 * _SUM_THREADS)
            cycles += costs.streaming_kernel(
                target, summing, _SUM_THREADS, outputs * (split + 1), 6 * split, 1 + split / 8
            )
        yield split, cycles


def lower(product: Product, shape: Shape, split: int, make_core: Callable[[Kernel, Index], Core]) -> Module:
    module = Module(product.task)
    kernel, rows, columns = module.kernel(), shape.left.lines, shape.right.lines
    grid = (split, product.batch, ceil_div(product.m, rows), ceil_div(product.n, columns))
    block, thread = kernel.launch(math.prod(grid), shape.threads)
    part, batch, down, across = map(kernel.bind, unflatten(block, grid))
    steps = ceil_div(ceil_div(product.k, shape.left.depth), split)
    left, right = copiers = [
        _Copier(kernel, product, tile, batch, first, thread, shape.threads)
        for tile, first in ((shape.left, down * rows), (shape.right, across * columns))
    ]
    core = make_core(kernel, thread)

    def put(stage: Index) -> None:
        for copier, values in zip(copiers, registers, strict=True):
            copier.put(values, stage)

    registers = [
        [kernel.local(value, copier.lanes(value)) for value in copier.fetch(part * steps)] for copier in copiers
    ]
    put(ZERO)
    with kernel.loop(0, steps) as step:
        kernel.barrier()
        with kernel.when(has_next := below(step, steps - 1)):
            following = kernel.bind(part * steps + least(step + 1, steps - 1))
            for copier, values in zip(copiers, registers, strict=True):
                for register, value in zip(values, copier.fetch(following), strict=True):
                    kernel.assign(register, value)
        core.multiply(left.memory, right.memory, step % 2)
        with kernel.when(has_next):
            put((step + 1) % 2)

    parts_shape = (split, product.batch, product.m, product.n)
    partial = module.scratch(Memory.SHARED, product.dtype.compute, math.prod(parts_shape) * (split > 1))
    for row, column, vector in core.totals():
        width = math.gcd(vector.lanes, product.n)
        for lane in range(0, vector.lanes, width):
            has_row, m = within(down * rows + row, product.m)
            has_column, n = within(across * columns + column + lane, product.n, width)
            with kernel.when(every(has_row, has_column)):
                total = Pick(vector, range(lane, lane + width))
                if split > 1:
                    kernel.store(partial, flatten((part, batch, m, n), parts_shape), total)
                else:
                    product.finish(kernel, batch, m, n, total)
    if split > 1:
        _sum_parts(module.kernel(), product, partial, parts_shape)
    return module


def _sum_parts(kernel: Kernel, product: Product, partial: Buffer, shape: tuple[int, int, int, int]) -> None:
    """In a fixed order, so that the result does not vary as it would with atomic additions."""
    width = math.gcd(4, product.n)
    grid = (product.batch, product.m, product.n // width)
    batch, m, vector = map(kernel.bind, unflatten(cells(kernel, math.prod(grid), _SUM_THREADS)[0], grid))
    n, total = vector * width + lanes(width), kernel.local(Const(0, partial.dtype), width)
    with kernel.loop(0, shape[0]) as part:
        kernel.assign(total, total + Load(partial, flatten((part, batch, m, n), shape)))
    product.finish(kernel, batch, m, n, total)


class _Copier:
    """Moves one operand's tiles from global to shared memory, by way of this thread's registers."""

    def __init__(
        self, kernel: Kernel, product: Product, tile: Tile, batch: Index, first: Index, thread: Index, threads: int
    ) -> None:
        self.memory = kernel.block_memory(tile.dtype, tile.size)
        self._kernel, self._tile, self._length, self._batch = kernel, tile, product.k, batch
        side = tile.side
        self._widths = line_width, k_width = (1, side.width) if side.along_k else (side.width, 1)
        self._slots = []  # each with its line and its k in the tile, and its lines in the operand
        for turn in range(ceil_div(tile.accesses, threads)):
            slot = (turn * threads + thread) % tile.accesses
            line, k = (
                divmod(slot, tile.depth // k_width) if side.along_k else divmod(slot, tile.lines // line_width)[::-1]
            )
            # Lines past the end repeat the last, and their results are never stored.
            source = kernel.bind(least(first // line_width + line, side.extent // line_width - 1))
            self._slots.append((line * line_width, k * k_width, source * line_width + lanes(line_width)))

    def fetch(self, step: Index) -> list[Expr]:
        tile, values = self._tile, list[Expr]()
        for _, k, lines in self._slots:
            in_range, along = within(step * tile.depth + k, self._length, self._widths[1])
            exists, value = tile.side.element(self._batch, lines, along)
            values.append(guarded(every(in_range, exists), self._in_words(tile.convert(value)), 0))
        return values

    def lanes(self, value: Expr) -> int:
        """Of the register that holds a fetched value, which may be a broadcast."""
        return self._tile.side.width * self._tile.dtype.itemsize // value.dtype.itemsize

    def _in_words(self, value: Expr) -> Expr:
        """Halves that are only copied go two to a register."""
        if not (isinstance(value, Load) and value.dtype.is_half and value.index.lane_stride == 1):
            return value
        words, odd = divmod(value.index - lanes(value.lanes), 2)
        return Load(_as_words(value.buffer), words + lanes(value.lanes // 2)) if odd == ZERO else value

    def put(self, values: list[Local], stage: Index) -> None:
        tile, (line_width, k_width) = self._tile, self._widths
        for (line, k, _), value in zip(self._slots, values, strict=True):
            if value.dtype is tile.dtype:
                self._kernel.store(self.memory, tile.offset(stage, line + lanes(line_width), k + lanes(k_width)), value)
            else:
                self._kernel.store(_as_words(self.memory), tile.offset(stage, line, k) // 2 + lanes(value.lanes), value)


def _as_words(halves: Buffer) -> Buffer:
    return dataclasses.replace(halves, dtype=DType.UINT32, size=halves.size // 2)
