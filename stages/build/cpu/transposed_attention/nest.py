"""The transposed attention template: the chain of `attention`, with a query in each lane of a vector.

    for batch in the thread's share: copy its keys and its values
        for strip of `vectors` vectors of queries:                 # the last few vectors go one by one
            scores[key, strip] = epilogue(keys[key] @ queries[strip].T)
            for reduction: total[strip] = fold(element(scores[key, strip]) for key)
            output[strip] = epilogue((values.T @ weights[:, strip]).T)

So no reduction crosses lanes, nothing between the products needs a mask, and threads never wait for each other.
That pays where heads are narrow and the softmax is much of the work. With few queries, most lanes are idle.
Keys at the end whose weights are all 0, as padding's and a causal mask's are, get no exponential and no second product.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from stages.build.cpu import costs
from stages.build.cpu.contraction.operands import ALIASING_BYTES
from stages.build.cpu.contraction.space import step_cycles
from stages.build.cpu.fetching import Epilogue, fetch_runs
from stages.build.cpu.tile import Totals, multiply_add, transposed, zeros
from stages.build.cpu.transposed_attention.chain import SINGLE, Chain, Side, varies
from stages.build.kernel.builder import Module
from stages.build.kernel.fused import Fused
from stages.build.kernel.nodes import Buffer, Load, Local, Memory, loads
from stages.build.kernel.strips import Strips, even_sizes, shared_grid
from stages.ir.dtypes import DType
from stages.ir.graph import Node
from stages.ir.operators.operator import Fold, broadcast_position
from stages.ir.scalar.expr import TRUE, AnyLane, Const, Expr, IndexValue, below, every, fma, select
from stages.ir.scalar.index import ZERO, Index, ceil_div, flatten, greatest, lanes, least, round_up, unflatten, variable
from stages.ir.sizes import is_open, typical
from stages.ir.target import Target
from stages.ir.task import Task

_MOST_ROWS = 8  # of a register tile
PASS = 64  # keys. Each pass sums from zero, which keeps the error of a long sum small, and its weights stay in L1
_MOST_ALONE = 4  # keys side by side for a vector that goes alone
_VANISHING = -104  # the exponential of less rounds to 0 in float32
_OUTPUT_VECTORS = 4  # in one turn of the epilogue

Matrix: TypeAlias = Callable[[Index, Index], Expr]
Copy: TypeAlias = Callable[[Index, Index], Load]
Joining: TypeAlias = Callable[[Index, Index, Side], Expr]  # its element for a key and a vector of queries


@dataclass(frozen=True)
class TransposedKnobs:
    vectors: int
    together: int  # vectors of a reduction's elements that are computed side by side


def tile_rows(extent: int, vectors: int, target: Target) -> int:
    """Of the register tile that covers so many soonest."""
    most = min((target.instructions.registers - 1) // vectors - 1, _MOST_ROWS)
    sizes = range(1, most + 1) if is_open(extent) else even_sizes(extent, range(1, most + 1))

    def cycles(rows: int) -> float:
        return step_cycles(rows, vectors, costs.USUAL) * (1 / rows if is_open(extent) else ceil_div(extent, rows))

    return min(sizes, key=cycles)


def _held(dtype: DType) -> DType:
    """Vectors of bools are slow to shuffle."""
    return SINGLE if dtype is DType.BOOL else dtype


@dataclass(frozen=True)
class _Panel:
    """A row of a strip's queries for each key or each feature."""

    buffer: Buffer
    lanes: int
    vectors: int

    def __call__(self, row: Index, vector: Index) -> Load:
        return Load(self.buffer, (row * self.vectors + vector) * self.lanes + lanes(self.lanes))


@dataclass(frozen=True)
class _Strip:
    """The vectors of a strip that are worked on together."""

    vectors: Sequence[Index]
    joining: Joining
    known: Sequence[dict[str, Expr]]  # for each, what the reductions have given so far


class _Nest:
    """Copies and panels have rows to spare, so a tile may reach past their ends. What it computes there is unused."""

    def __init__(self, chain: Chain, target: Target, knobs: TransposedKnobs) -> None:
        self.chain, self.target, self.knobs, self.lanes = chain, target, knobs, target.lanes(SINGLE)
        self.module, self.fused = Module(chain.task), Fused(chain.task)
        self.packed = {side: self._packed(side) for side in chain.sides if chain.is_packed(side)}
        self.kernel = self.module.kernel()
        self.scores, self.peaks, self.outputs = map(self._panel, (chain.keys, 1, chain.width))

    def write(self) -> Module:
        chain, kernel, vectors = self.chain, self.kernel, self.knobs.vectors
        count = ceil_div(chain.queries, self.lanes)
        # Threads share whole strips, since a vector that goes alone adds in another order.
        with shared_grid(kernel, chain.batch, ceil_div(count, vectors)) as (row, start, stop):
            batch = kernel.bind(row, opaque=True)
            first, last = (chain.shape(node.output)[:-2] for node in (chain.first, chain.last))
            keys, queries = (self._matrix((name, first), batch) for name in reversed(chain.first.inputs))
            keys = self._copied(keys, chain.depth, chain.keys)
            values = self._copied(self._matrix((chain.last.inputs[1], last), batch), chain.keys, chain.width)
            sides = {side: self._matrix(side, batch) for side in chain.sides if side not in self.packed}
            packed = {side: place(batch) for side, place in self.packed.items()}
            shared = {
                side: self._copied(matrix, 1, self._length(side))
                for side, matrix in sides.items()
                if not varies(chain.shape(side[0]), -2)
            }
            fetch = self._fetcher(batch)
            with kernel.loop(start, stop) as number:
                top = kernel.bind(number * vectors, opaque=True)
                used = kernel.bind(least(vectors, count - top))
                with kernel.loop(0, used) as vector:
                    panel = self._turned(queries, chain.depth, top, vector)
                    own = {
                        side: self._turned(matrix, self._length(side), top, vector)
                        for side, matrix in sides.items()
                        if side not in shared
                    }

                def joining(key: Index, vector: Index, side: Side) -> Expr:
                    at = key if self._length(side) != 1 else ZERO
                    if side in packed:
                        return packed[side](at, top + vector).cast(chain.types[side[0]].dtype.compute)
                    value = own[side](at, vector) if side in own else shared[side](ZERO, at)
                    return value.cast(chain.types[side[0]].dtype.compute)

                def attend(group: Sequence[Index]) -> None:
                    strip = _Strip(group, joining, [{} for _ in group])
                    self._score(strip, keys, panel, functools.partial(fetch, number) if len(group) == vectors else None)
                    count = self._weigh(strip, values)
                    self._mix(strip, values, count, self._factors(strip, count))

                with kernel.when(below(vectors - 1, used)):
                    attend([*map(Index.of, range(vectors))])
                with kernel.otherwise(), kernel.loop(0, used * (vectors > 1)) as vector:
                    attend([vector])
                with kernel.loop(0, used) as vector:
                    self._finish(batch, top, vector)
        return self.module

    def _packed(self, side: Side) -> Callable[[Index], Copy]:
        """Turns a weight, such as a bias by position. Gives for one of the batch its vectors, by key and number."""
        chain, (name, outer), width = self.chain, side, self.lanes
        shape, length = chain.shape(name), self._length(side)
        extents = (*shape[:-2], ceil_div(chain.queries, width), length)
        kernel, buffer = self.module.rearrangement(name, SINGLE, (math.prod(extents) + _MOST_ROWS) * width)
        with kernel.loop(*kernel.share(math.prod(extents))) as unit:
            *at, vector, key = unflatten(unit, extents)
            query = least(vector * width + lanes(width), chain.queries - 1)
            kernel.store(buffer, unit * width + lanes(width), self.fused.value(name, (*at, query, key)).cast(SINGLE))

        def of_batch(batch: Index) -> Copy:
            at = broadcast_position(unflatten(batch, outer), shape[:-2])
            start = self.kernel.bind(flatten((*at, ZERO, ZERO), extents))
            return lambda key, vector: Load(buffer, (start + vector * length + key) * width + lanes(width))

        return of_batch

    def _fetcher(self, batch: Index) -> Callable[[Index, Index, int], None]:
        """Each tile of a whole strip fetches a few rows of the next of the batch, whose copies would wait for them."""
        chain, kernel = self.chain, self.kernel
        following = kernel.bind(least(batch + 1, chain.batch - 1))
        first, last = (chain.shape(node.output)[:-2] for node in (chain.first, chain.last))
        queries, keys = (self._matrix((name, first), following) for name in chain.first.inputs)
        values = self._matrix((chain.last.inputs[1], last), following)
        outer = tuple(map(kernel.bind, unflatten(following, last)))
        epilogue = Epilogue(self.fused, chain.last.output, self.target)
        strips = max(ceil_div(typical(chain.queries), self.lanes) // self.knobs.vectors, 1)

        def fetch(strip: Index, tile: Index, rows: int) -> None:
            each, turn = ceil_div(rows, strips), strip * ceil_div(chain.keys, rows) + tile
            with kernel.loop(turn * each, least((turn + 1) * each, chain.keys)) as row:
                depth, width, query = lanes(chain.depth), lanes(chain.width), least(row, chain.queries - 1)
                fetch_runs(kernel, (queries(query, depth), keys(depth, row), values(row, width)), self.target)
                epilogue.fetch(kernel, (*outer, query, width))

        return fetch

    def _length(self, side: Side) -> int:
        return self.chain.keys if varies(self.chain.shape(side[0]), -1) else 1

    def _scratch(self, dtype: DType, size: int) -> Buffer:
        return self.module.scratch(Memory.PRIVATE, dtype, size, is_padded=True)

    def _panel(self, rows: int, dtype: DType = SINGLE) -> _Panel:
        size = (rows + max(self.lanes, _MOST_ROWS)) * self.knobs.vectors * self.lanes
        return _Panel(self._scratch(dtype, size), self.lanes, self.knobs.vectors)

    def _matrix(self, side: Side, batch: Index) -> Matrix:
        name, outer = side[0], tuple(map(self.kernel.bind, unflatten(batch, side[1])))

        def element(row: Index, column: Index) -> Expr:
            value = self.fused.value(name, broadcast_position((*outer, row, column), self.chain.shape(name)))
            return value.cast(_held(value.dtype))

        return element

    def _columns(self, extent: int) -> Strips:
        return Strips(extent, self.lanes, self.lanes, overlaps=not is_open(extent) and extent >= self.lanes)

    def _copied(self, matrix: Matrix, rows: int, columns: int) -> Copy:
        """In the order in which it lies, since the products take one element at a time."""

        def is_contiguous(row: Index, column: Index) -> bool:
            return all(load.index.lane_stride in (0, 1) for load in loads(matrix(row, column)))

        down, across = (Strips.of(each, self.lanes, 1) for each in (rows, columns))
        row, column = (each.indices(variable(each.count))[0] for each in (down, across))
        if is_contiguous(row, variable(columns)) and not is_contiguous(variable(rows), column) and rows != 1:
            copy = self._lines(lambda line, at: matrix(at, line), columns, rows)
            return lambda row, column: copy(column, row)
        return self._lines(matrix, rows, columns)

    def _lines(self, matrix: Matrix, count: int, length: int) -> Copy:
        kernel, strips, dtype = self.kernel, self._columns(length), matrix(ZERO, ZERO).dtype
        pitch = round_up(length, self.lanes)
        if is_open(pitch) or pitch * dtype.itemsize % ALIASING_BYTES == 0:
            pitch = costs.skewed(pitch, dtype.itemsize)
        buffer = self._scratch(dtype, (count + _MOST_ROWS) * pitch + _MOST_ROWS)
        with kernel.loop(0, count) as line:
            if strips.overlaps and strips.count <= _MOST_ROWS:
                for (at,) in map(strips.indices, range(strips.count)):
                    kernel.store(buffer, line * pitch + at, matrix(line, at))
            else:
                with kernel.loop(0, strips.count) as strip:
                    for (at,) in strips.cases(kernel, strip):
                        kernel.store(buffer, line * pitch + at, matrix(line, at))
        return lambda line, at: Load(buffer, line * pitch + at)

    def _turned(self, matrix: Matrix, length: int, top: Index, vector: Index) -> _Panel:
        """Fills one vector of a panel from a matrix with a row for each query. The last fills any lanes left over."""
        kernel, strips, panel = self.kernel, self._columns(length), self._panel(length, matrix(ZERO, ZERO).dtype)
        first = (top + vector) * self.lanes
        with kernel.loop(0, strips.count) as strip:
            start, square = kernel.bind(strips.start(strip)), self._scratch(panel.buffer.dtype, self.lanes**2)
            with kernel.loop(0, self.lanes) as lane, kernel.masked(_valid(strips, start)):
                query = least(first + lane, self.chain.queries - 1)
                kernel.store(square, lane * self.lanes + lanes(self.lanes), matrix(query, start + lanes(self.lanes)))
            rows = [kernel.local(Load(square, lane * self.lanes + lanes(self.lanes))) for lane in range(self.lanes)]
            for number, line in enumerate(transposed(kernel, rows)):
                self._put(panel(start + number, vector), line)
        return panel

    def _put(self, place: Load, value: Expr) -> None:
        self.kernel.store(place.buffer, place.index, value)

    def _product(
        self, left: Copy, tile: tuple[Index, int], right: _Panel, group: Sequence[Index], span: tuple[Index, Index]
    ) -> Totals:
        """Both operands have a row for each term. `tile` is the first of some columns on the left, and their count."""
        first, rows = tile
        kernel, unroll = self.kernel, 4 if rows * len(group) <= 16 else 2
        totals = zeros(kernel, rows, len(group), SINGLE, self.lanes)
        for steps in self._steps(*span, unroll):
            for step in steps:
                lefts = [left(step, first + row) for row in range(rows)]
                multiply_add(kernel, totals, lefts, [right(step, vector) for vector in group])
        return totals

    def _steps(self, start: Index, stop: Index, size: int) -> Iterator[list[Index]]:
        """Opens a loop that takes `size` steps at a time, and then one for the rest."""
        whole = (stop - start) // size
        with self.kernel.loop(0, whole) as turn:
            yield [start + turn * size + each for each in range(size)]
        with self.kernel.loop(whole * size, stop - start if size > 1 else whole) as step:
            yield [start + step]

    def _passes(self, keys: Index) -> Iterator[tuple[Index, Index]]:
        """Opens a loop over so many keys in passes. Yields each one's start and stop."""
        depth = PASS if is_open(self.chain.keys) else even_sizes(self.chain.keys, [PASS])[0]
        with self.kernel.loop(0, (keys + depth - 1) // depth) as number:
            is_whole = keys.is_constant and keys.offset % depth == 0
            length = Index.of(depth) if is_whole else self.kernel.bind(greatest(least(depth, keys - number * depth), 0))
            yield number * depth, number * depth + length

    def _score(self, strip: _Strip, keys: Copy, queries: _Panel, fetch: Callable[[Index, int], None] | None) -> None:
        chain, kernel, group = self.chain, self.kernel, strip.vectors
        rows = tile_rows(chain.keys, len(group), self.target)
        fold = chain.fold(chain.peak) if chain.peak and chain.peak.inputs[0] == chain.scores else None
        for vector in group if fold else ():
            self._put(self.peaks(ZERO, vector), Const(-math.inf, SINGLE))
        with kernel.loop(0, ceil_div(chain.keys, rows)) as tile:
            first = kernel.bind(tile * rows)
            if fetch:
                fetch(tile, rows)
            totals = self._product(keys, (first, rows), queries, group, (ZERO, Index.of(chain.depth)))
            for row, line in enumerate(totals):
                for vector, total in zip(group, line, strict=True):
                    side = functools.partial(strip.joining, first + row, vector)
                    kernel.assign(total, chain.value(chain.scores, {chain.first.output: total}, side))
                    self._put(self.scores(first + row, vector), total)
            if fold:
                self._raise_peaks(fold, group, first, totals)

    def _raise_peaks(self, fold: Fold, group: Sequence[Index], first: Index, tile: Totals) -> None:
        """While a tile's scores are in registers, unless it reaches past the last key."""
        kernel, keys = self.kernel, self.chain.keys

        def raise_by(lines: Sequence[Sequence[Expr]]) -> None:
            for vector, *scores in zip(group, *lines, strict=True):
                peak = self.peaks(ZERO, vector)
                self._put(peak, functools.reduce(lambda most, score: fold.combine(score, most), [peak, *scores]))

        with kernel.when(below(first + len(tile) - 1, keys)):
            raise_by(tile)
        with kernel.otherwise(), kernel.loop(first, keys) as key:
            raise_by([[self.scores(key, vector) for vector in group]])

    def _elements(self, strip: _Strip, name: str, held: str, keys: Sequence[Index], stores: bool) -> list[Local]:
        """Of a tensor, by key and then by vector. `held` is the one in the scores' place, which they may take."""
        cells = [(key, vector, own) for key in keys for vector, own in zip(strip.vectors, strip.known, strict=True)]
        values = self.kernel.together(
            [
                self.chain.value(name, own | {held: self.scores(key, at)}, functools.partial(strip.joining, key, at))
                for key, at, own in cells
            ]
        )
        for (key, vector, _), value in zip(cells if stores else (), values, strict=False):
            self._put(self.scores(key, vector), value)
        return values

    def _weigh(self, strip: _Strip, values: Copy) -> Index:
        """Leaves the weights in the scores' place, but for the normaliser. Returns the number of keys that count."""
        chain, count, vectors = self.chain, Index.of(self.chain.keys), len(strip.vectors)
        size = ceil_div(self.knobs.together, vectors) if vectors > 1 else min(self.knobs.together, _MOST_ALONE)
        for node in chain.folds:
            if node is chain.folds[-1] and chain.exponent:
                count = self._counting(strip, chain.exponent, values)
            if node is chain.peak and node.inputs[0] == chain.scores:
                self._note(strip, node, [self.peaks(ZERO, vector) for vector in strip.vectors])
            else:
                self._note(strip, node, self._fold(strip, node, count, size))
        if not chain.normaliser:
            for keys in self._steps(ZERO, count, size):
                self._elements(strip, chain.weights, chain.kept, keys, stores=True)
        return count

    def _counting(self, strip: _Strip, exponent: str, values: Copy) -> Index:
        """The keys up to the last that has a weight, or a value that would turn a weight of 0 into NaN."""
        chain, kernel, features = self.chain, self.kernel, Strips.of(self.chain.width, self.lanes, self.chain.width)
        count, vanishes = kernel.local(IndexValue(Index.of(chain.keys))), kernel.local(TRUE)
        with kernel.loop(0, chain.keys, goes_on=vanishes) as back:
            key = kernel.bind(greatest(chain.keys - 1 - back, 0))
            exponents = self._elements(strip, exponent, chain.scores, [key], stores=False)
            total = functools.reduce(operator.add, [values(key, at) for at in features.indices(0)])
            has_weight = ~every(*(each < _VANISHING for each in exponents))
            kernel.assign(vanishes, ~(AnyLane(has_weight) | AnyLane(~(abs(total) < math.inf))))
            kernel.assign(count, select(vanishes, IndexValue(key), count))
        return kernel.index(count, chain.keys)

    def _fold(self, strip: _Strip, node: Node, count: Index, size: int) -> list[Expr]:
        chain, kernel, vectors = self.chain, self.kernel, strip.vectors
        fold, dtype = chain.fold(node), chain.types[node.output].dtype.compute
        start, stores = Const(fold.start(dtype), dtype), node is chain.folds[-1] and chain.kept != chain.scores
        totals = [kernel.local(start, self.lanes) for _ in vectors]
        for span in self._passes(count):
            partial = [kernel.local(start, self.lanes) for _ in vectors]
            for keys in self._steps(*span, size):
                elements = self._elements(strip, node.inputs[0], chain.scores, keys, stores)
                for number, total in enumerate(partial):
                    terms = map(fold.term, elements[number :: len(vectors)], keys)
                    kernel.assign(total, fold.combine(functools.reduce(fold.combine, terms), total))
            for total, part in zip(totals, partial, strict=True):
                kernel.assign(total, fold.combine(part, total))
        return [fold.finish(total, chain.keys) for total in totals]

    def _note(self, strip: _Strip, node: Node, results: Sequence[Expr]) -> None:
        """A reduction's results, and what follows from them for each query."""
        chain, kernel = self.chain, self.kernel
        for own, vector, result in zip(strip.known, strip.vectors, results, strict=True):
            own[node.output] = kernel.local(result)
            for name in chain.per_query(node)[1:]:
                own[name] = kernel.local(chain.value(name, dict(own), functools.partial(strip.joining, ZERO, vector)))

    def _factors(self, strip: _Strip, count: Index) -> _Panel:
        """What each query's output is multiplied by. If a guard has a NaN to replace, the weights take it after all."""
        chain, kernel, node, factors = self.chain, self.kernel, self.chain.normaliser, self._panel(1)
        for vector, own in zip(strip.vectors, strip.known, strict=True):
            factor: Expr = Const(1, SINGLE)
            if node:
                factor = own[node.inputs[1]] if node.op == "mul" else 1 / own[node.inputs[1]]
            self._put(factors(ZERO, vector), factor)
            if node and chain.guarded:
                with kernel.when(AnyLane(~(abs(factor * own[chain.folds[-1].output]) < math.inf))):
                    self._put(factors(ZERO, vector), Const(1, SINGLE))
                    with kernel.loop(0, count) as key:
                        alone = _Strip([vector], strip.joining, [own])
                        self._elements(alone, chain.weights, chain.kept, [key], stores=True)
        return factors

    def _mix(self, strip: _Strip, values: Copy, count: Index, factors: _Panel) -> None:
        chain, kernel, group = self.chain, self.kernel, strip.vectors
        rows = tile_rows(chain.width, len(group), self.target)
        with kernel.loop(0, round_up(chain.width, rows)) as feature:
            for vector in group:
                self._put(self.outputs(feature, vector), Const(0, SINGLE))
        for span in self._passes(count):
            with kernel.loop(0, ceil_div(chain.width, rows)) as tile:
                first = kernel.bind(tile * rows)
                totals = self._product(values, (first, rows), self.scores, group, span)
                for row, line in enumerate(totals):
                    for vector, total in zip(group, line, strict=True):
                        place = self.outputs(first + row, vector)
                        self._put(place, fma(total, factors(ZERO, vector), place))

    def _finish(self, batch: Index, top: Index, vector: Index) -> None:
        chain, kernel, strips = self.chain, self.kernel, self._columns(self.chain.width)
        pitch, first = round_up(chain.width, self.lanes), (top + vector) * self.lanes
        rows = self._scratch(SINGLE, self.lanes * pitch)
        with kernel.loop(0, strips.count) as strip:
            start = kernel.bind(strips.start(strip))
            square = [kernel.local(self.outputs(start + number, vector)) for number in range(self.lanes)]
            for lane, line in enumerate(transposed(kernel, square)):
                kernel.store(rows, lane * pitch + start + lanes(self.lanes), line)
        outer = tuple(map(kernel.bind, unflatten(batch, chain.shape(chain.last.output)[:-2])))
        strips = Strips.of(chain.width, self.lanes, _OUTPUT_VECTORS)
        with (
            kernel.loop(first, least(first + self.lanes, chain.queries)) as query,
            kernel.loop(0, strips.count) as strip,
        ):
            cells = [
                ((*outer, query, at), {chain.last.output: Load(rows, (query - first) * pitch + at)})
                for at in strips.indices(strip)
            ]
            self.fused.store_together(kernel, cells)


def _valid(strips: Strips, start: Index) -> Expr:
    return strips.valid(start) if strips.has_tail else TRUE


def lower(task: Task, target: Target, knobs: TransposedKnobs) -> Module:
    chain = Chain.of(task)
    assert chain
    return _Nest(chain, target, knobs).write()
