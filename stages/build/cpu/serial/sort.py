"""The loop nest of sorting: a bitonic network of vectors.

    for row in the thread's rows:                  # or for a vector of rows, one in each lane
        best = sorted(the row's first block)
        for block in the rest of the row:          # only if fewer elements are wanted than there are
            if any(block < last wanted of best): best = lesser half of merge(best, sorted(block))
        output[row] = places of best

An entry is a key and then its place. No two are equal, so the network, which is not stable, gives the stable order.
A block must hold all that is wanted. If that is an open number, the knob is only the least size of a block.
"""

from __future__ import annotations

import operator
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

from stages.build.cpu import costs
from stages.build.cpu.serial.problem import GATHER, Option, Problem, Rows, SerialKnobs
from stages.build.kernel.builder import Kernel, Module
from stages.build.kernel.nodes import Load, Memory, Pick
from stages.build.kernel.problems import fold_lanes
from stages.build.kernel.strips import Strips, shared_grid
from stages.ir.dtypes import DType
from stages.ir.operators.operator import Sort
from stages.ir.scalar.expr import TRUE, Computed, Const, Expr, IndexValue, Primitive, below, call, guarded, select
from stages.ir.scalar.index import Index, IndexLike, Position, ceil_div, lanes, least
from stages.ir.sizes import is_open, larger, surely, typical

_Entry: TypeAlias = tuple[Expr, ...]  # int64 words, the more significant first. A 32-bit key shares one with its place

_PADDING = Const(DType.INT64.limits[1], DType.INT64)  # in every word, it follows all entries


class SortNest:
    def __init__(self, problem: Problem, sort: Sort) -> None:
        self.problem, self.sort, self.rows = problem, sort, Rows(problem, sort.axis)
        key = sort.key(Const(0, self.rows.x.type.dtype.compute))
        self.words = 1 if key.dtype is DType.INT32 and surely(sort.length < 1 << 32) else 2
        self.lanes = problem.target.lanes(DType.INT64)

    def _strips(self, across: bool) -> Strips:
        return Strips.of(self.rows.lines(across).length, self.lanes, 1)

    def _along(self, across: bool) -> int:
        """How many entries of one row a vector holds: a power of two."""
        length = self.lanes if is_open(self.sort.length) else self.sort.length
        return 1 if across else min(self.lanes, 1 << length.bit_length() - 1)

    def options(self) -> Iterator[Option]:
        target, (length, count) = self.problem.target, typical((self.sort.length, self.sort.count))
        for across in (False, True) if self._strips(True).lanes > 1 else (False,):
            strips, along = self._strips(across), self._along(across)
            units = typical(self.rows.lines(across).count * strips.count)
            smallest = max(along, 1 << (count - 1).bit_length())
            for block in (smallest << more for more in range(3) if not more or smallest << more < 2 * length):
                nbytes = 8 * self.words * block * strips.lanes
                if across and nbytes > target.l2_bytes:
                    break
                levels, blocks = block.bit_length() - 1, ceil_div(length, block)
                stages = levels * (levels + 1) / 2 + (levels + 1) * (blocks > 1)
                stage = block / along * 3 * self.words**2 + costs.streaming(nbytes, target) + 4
                # In a row of random order, the chance that a block holds a wanted element falls with its number.
                merged = min(blocks, 1 + count * strips.lanes * blocks.bit_length() / 2)
                access = GATHER * strips.lanes * along if across == self.rows.contiguous else 1
                cycles = merged * stages * stage + (blocks * block + count) / along * (6 + access)
                if not is_open(self.sort.count):
                    yield Option(units * cycles, units, across, block=block)
                elif block == smallest:
                    yield Option(units * cycles, units, across, block=along)

    def lower(self, module: Module, knobs: SerialKnobs) -> None:
        kernel, lines, strips = module.kernel(), self.rows.lines(knobs.across), self._strips(knobs.across)
        along, count = self._along(knobs.across), self.sort.count
        size = _Size.holding(kernel, count if is_open(count) else knobs.block, along)
        block = size.vectors * along
        blocks = kernel.bind((block - 1 + self.sort.length) // block)
        best = _Block(module, kernel, self.words, size, along, strips.lanes)
        with shared_grid(kernel, lines.count, strips.count, knobs.parallel) as (line, start, stop):
            with (
                kernel.loop(start, stop) as strip,
                kernel.masked(strips.valid(strips.start(strip)) if strips.has_tail else TRUE),
            ):
                row = lines.position(line, strips.indices(strip)[0])
                with kernel.loop(0, best.vectors) as vector:
                    best.store(vector, self._entries(row, vector * along, along))
                best.sort()
                if blocks.hi > 1 and not (is_open(count) and count == self.sort.length):
                    fresh = _Block(module, kernel, self.words, size, along, strips.lanes)
                    with kernel.loop(1, blocks) as number:
                        self._take(kernel, row, kernel.bind(number * block), fresh, best)
                wanted = Strips.of(count, along, 1)
                with kernel.loop(0, wanted.count) as part:
                    for (rank,) in wanted.cases(kernel, part):
                        place = best.at(rank)[-1]
                        place = place & 0xFFFFFFFF if self.words == 1 else place
                        self.problem.store(kernel, self.rows.position(row, rank), place)

    def _entries(self, row: Position, first: Index, width: int) -> _Entry:
        """A vector that would pass the row's end is moved back, and what it then repeats becomes padding.

        An open row may be too short for that, so there the padding is what lies past the end.
        """
        length = self.sort.length
        place = (first if is_open(length) else least(first, length - width)) + lanes(width)
        x = self.rows.x(self.rows.position(row, place))
        key = self.sort.key(guarded(below(place, length), x, 0) if is_open(length) else x).cast(DType.INT64)
        entry = (key << 32 | IndexValue(place),) if self.words == 1 else (key, IndexValue(place))
        is_padding = below(length - 1, place) if is_open(length) else below(place, first)
        return tuple(select(is_padding, _PADDING, word) for word in entry)

    def _take(self, kernel: Kernel, row: Position, first: Index, fresh: _Block, best: _Block) -> None:
        bar = tuple(map(kernel.local, best.at(Index.of(self.sort.count - 1))))
        promising = kernel.local(Const(False, DType.BOOL), fresh.along * fresh.across)
        with kernel.loop(0, fresh.vectors) as vector:
            entry = tuple(map(kernel.local, self._entries(row, first + vector * fresh.along, fresh.along)))
            fresh.store(vector, entry)
            kernel.assign(promising, promising | _precedes(entry, bar))
        with kernel.when(fold_lanes(promising, operator.or_)):
            fresh.sort()
            best.keep_least(fresh)


def _precedes(a: _Entry, b: _Entry) -> Expr:
    return a[0] < b[0] if len(a) == 1 else (a[0] < b[0]) | (a[0].equals(b[0]) & _precedes(a[1:], b[1:]))


def _either(condition: Expr, then: _Entry, otherwise: _Entry) -> _Entry:
    return tuple(select(condition, *words) for words in zip(then, otherwise, strict=True))


@dataclass(frozen=True)
class _Size:
    """Of a block: `2**levels` vectors."""

    levels: Index
    vectors: Index
    most: int  # entries

    @staticmethod
    def holding(kernel: Kernel, entries: int, along: int) -> _Size:
        """The least. A fixed number of entries is a power of two already."""
        needed = ceil_div(entries, along)
        if not is_open(needed):
            return _Size(Index.of(needed.bit_length() - 1), Index.of(needed), entries)
        below_it, most = Index.of(larger(needed - 1, 0)), 2 * larger(needed, 1)
        levels = 64 - call(Primitive.LEADING_ZEROS, IndexValue(below_it))
        vectors = Computed(Const(1, DType.INT64) << levels, 1, Index.of(most).hi)
        return _Size(kernel.bind(Index.of(Computed(levels, 0, 63))), kernel.bind(Index.of(vectors)), most * along)


class _Block:
    """A power of two of entries for each of `across` rows, in the thread's scratch.

    The network's stages are loops over their distances, so the code has one size for all lengths.
    """

    def __init__(self, module: Module, kernel: Kernel, words: int, size: _Size, along: int, across: int) -> None:
        self.kernel, self.along, self.across, self.vectors = kernel, along, across, size.vectors
        self.buffers = [module.scratch(Memory.PRIVATE, DType.INT64, size.most * across, True) for _ in range(words)]
        self.levels = size.levels

    def at(self, rank: Index) -> _Entry:
        return tuple(Load(buffer, rank * self.across + lanes(self.across)) for buffer in self.buffers)

    def load(self, vector: Index) -> _Entry:
        return tuple(map(self.kernel.local, self.at(vector * self.along + lanes(self.along))))

    def store(self, vector: Index, entry: _Entry) -> None:
        width = self.along * self.across
        for buffer, word in zip(self.buffers, entry, strict=True):
            self.kernel.store(buffer, vector * width + lanes(width), word)

    def sort(self) -> None:
        sizes = [2 << level for level in range(self.along.bit_length() - 1)]
        self._within_vectors([mask for size in sizes for mask in (size - 1, *_halvings(size // 2))])
        with self.kernel.loop(0, self.levels) as level:
            self._between_vectors(level, mirrored=True)
            self._finish_merge(level)

    def keep_least(self, other: _Block) -> None:
        """Of two sorted blocks. The lesser of each entry and its mirror image in the other rise and then fall."""
        with self.kernel.loop(0, self.vectors) as vector:
            ours, theirs = self.load(vector), self._partners(other.load(self.vectors - 1 - vector), self.along - 1)
            self.store(vector, _either(_precedes(ours, theirs), ours, theirs))
        self._finish_merge(self.levels)

    def _finish_merge(self, level: IndexLike) -> None:
        """Sort each bitonic run of `2**level` vectors."""
        with self.kernel.loop(0, level) as step:
            self._between_vectors(level - 1 - step, mirrored=False)
        self._within_vectors(_halvings(self.along))

    def _between_vectors(self, level: Index, mirrored: bool) -> None:
        """In each run of `2 * 2**level` vectors, order the first half's entries with the second's."""
        kernel = self.kernel
        distance = kernel.local(Const(1, DType.INT64) << IndexValue(level))
        with kernel.loop(0, self.vectors // 2) as pair:
            first = IndexValue(pair) + (IndexValue(pair) & -distance)
            second = first ^ (2 * distance - 1) if mirrored else first + distance
            low, high = (kernel.bind(Index.of(Computed(each, 0, self.vectors.hi - 1))) for each in (first, second))
            mask = self.along - 1 if mirrored else 0
            a, b = self.load(low), self._partners(self.load(high), mask)
            ordered = _precedes(a, b)
            self.store(low, _either(ordered, a, b))
            self.store(high, self._partners(_either(ordered, b, a), mask))

    def _within_vectors(self, masks: list[int]) -> None:
        """For each mask in turn, order each lane with the one whose number differs in those bits."""
        if not masks:
            return
        with self.kernel.loop(0, self.vectors) as vector:
            entry = self.load(vector)
            for mask in masks:
                partner = self._partners(entry, mask)
                later = (IndexValue(lanes(self.along)) & (1 << mask.bit_length() - 1)).differs(0)
                entry = _either(_precedes(entry, partner) ^ later, entry, partner)
            self.store(vector, entry)

    def _partners(self, entry: _Entry, mask: int) -> _Entry:
        return tuple(Pick(word, [lane ^ mask for lane in range(self.along)]) for word in entry) if mask else entry


def _halvings(size: int) -> list[int]:
    """`size / 2`, `size / 4` and so on to 1."""
    return [size >> level for level in range(1, size.bit_length())]
