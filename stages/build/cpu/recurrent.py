"""The recurrent template: the loop of an RNN, a GRU or an LSTM over its states.

    pack the weights by panel: some vectors of units, with each unit's gates side by side
    copy the initial states
    for block in the thread's rows of the batch, of one direction:
        for step, phase, panel:                                 # only a GRU may have two phases
            products = state[block] @ weights[panel]            # in register tiles, of fewer rows at the block's end
            next state[block, panel], output = cell(products, x[step, block, panel])

A step writes its states beside those that it reads, so the last panel may overlap the one before it. Every tile adds
in the same order, so a result does not depend on how the threads share the batch.

With few rows the threads form a *team*: each has all the rows and some of the panels, and they meet after every phase.

One row does little with each weight, and waits for the cache. With `alternate`, odd steps read the weights backwards,
and so begin with those that are still nearest.

Weights of 8 bits stay so in their panels. Each thread then rounds its rows of the state to int16 before a phase, and a
dot instruction takes the place of the multiply-add.
"""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Iterator
from dataclasses import dataclass

from stages.build.cpu import costs, tile
from stages.build.kernel.builder import Module
from stages.build.kernel.fused import Fused
from stages.build.kernel.nodes import THREAD, THREADS, Buffer, Load, Local, Memory
from stages.build.kernel.problems import fold_lanes
from stages.build.kernel.strips import Strips, even_sizes, grid_rows, shared_grid
from stages.build.template import Template
from stages.ir.dots import DotInstruction, quickest
from stages.ir.dtypes import DType
from stages.ir.operators import OPERATORS, serial_of
from stages.ir.operators.cells import GATES, Phase, Recurrence, Terms
from stages.ir.operators.recurrence import CODES, LEAST_STATE, largest_step
from stages.ir.scalar.expr import Computed, Const, Expr, IndexValue, below, fma, minimum, select
from stages.ir.scalar.index import ZERO, Index, IndexLike, ceil_div, flatten, lanes, least, unflatten
from stages.ir.sizes import is_open
from stages.ir.target import Target
from stages.ir.task import Task

_BLOCK = 24  # rows for which a panel is fetched once. Every tile's rows divide it
_ROWS = (1, 2, 3, 4, 6, 8)
_WIDEST = 12  # vectors of a tile
_ACTIVATION = 16  # cycles for a vector
_PANEL = 60  # cycles in which a panel's last products and its gates wait for each other
_MEETING = 1200  # cycles for two threads to meet and to fetch each other's states


@dataclass(frozen=True)
class RecurrentKnobs:
    vectors: int  # of units in a panel
    rows: int  # of the highest register tile
    alternate: bool
    parallel: bool
    team: int  # the most rows, of all directions together, for which the threads divide the panels


def _form(task: Task) -> Recurrence | None:
    form = task.anchor and serial_of(task.graph, task.anchor)
    return form if isinstance(form, Recurrence) and not is_open(form.length) else None


def _dot(task: Task, target: Target) -> DotInstruction | None:
    return quickest(target, 16) if task.anchor and task.anchor.op == "quantised_recurrence" else None


def _heights(rows: int) -> list[int]:
    return [rows, *(each for each in (4, 2, 1) if each < rows)]


def _width(line: int, rows: int, target: Target, dot: DotInstruction | None) -> int:
    """The most vectors that divide a panel's line, and fit in the registers."""
    most = min(
        (target.vector_registers - 1 - (dot.spare if dot else 0)) // (rows + 1) if rows > 1 else _WIDEST, _WIDEST
    )
    return next(each for each in range(max(most, 1), 0, -1) if line % each == 0)


def _space(task: Task, target: Target) -> Iterator[tuple[RecurrentKnobs, float]]:
    if not (general := _form(task)) or not (form := _form(task.typical)):
        return
    dtype, directions = task.graph.types[task.output].dtype.compute, len(form.backwards)
    needed, units = ceil_div(form.length, target.lanes(dtype)), directions * max(form.batch, 1)
    is_open_batch = is_open(general.batch)
    sharings = [(False, 0), *[(True, 0)] * (target.threads > 1 and (units > 1 or is_open_batch))]
    teams = {
        each if is_open_batch else units for each in (target.threads // 2, _BLOCK) if is_open_batch or units <= each
    }
    sharings += [(True, each) for each in sorted(teams) if target.threads > 1 and needed > 1]
    for vectors, rows, alternate, sharing in itertools.product(
        even_sizes(needed, range(1, _WIDEST // GATES[form.cell.kind] + 1)),
        [each for each in _ROWS if is_open_batch or each <= form.batch],
        (True, False),
        sharings,
    ):
        knobs, cycles = RecurrentKnobs(vectors, rows, alternate, *sharing), 0.0
        # An open batch is often one, or larger than the typical one, which alone would leave the tile to chance.
        for batch, weight in ((max(form.batch, 1), 1.0), (1, is_open_batch), (_BLOCK, is_open_batch / _BLOCK / 4)):
            members = min(target.threads, ceil_div(needed, vectors)) if directions * batch <= knobs.team else 1
            share = ceil_div(
                directions * batch, target.threads if knobs.parallel and directions * batch > knobs.team else 1
            )
            block = min(share, batch, _BLOCK)
            step = share / block * _step(form, dtype, knobs, block, members, target, _dot(task, target))
            cycles += weight * (form.steps * step + costs.HANDOVER * (share < directions * batch or members > 1))
        yield knobs, cycles + costs.streaming(task.nbytes, target) + costs.BARRIER


def _step(
    form: Recurrence,
    dtype: DType,
    knobs: RecurrentKnobs,
    rows: int,
    members: int,
    target: Target,
    dot: DotInstruction | None,
) -> float:
    """Cycles for one step of a block of so many rows, in a team of so many members."""
    panels = Strips.of(form.length, target.lanes(dtype), knobs.vectors)
    count = ceil_div(panels.count, members)
    gates, vectors = GATES[form.cell.kind], count * panels.vectors
    products = 0.0
    for phase in form.cell.phases:
        line, left = len(phase.gates) * panels.vectors, rows
        for height in _heights(knobs.rows):
            (tiles, left), width = divmod(left, height), _width(line, height, target, dot)
            each = max(costs.FMA_LATENCY, max(height * width, height + width) / costs.VECTOR_PORTS) + 0.5
            products += count * tiles * line // width * form.length * each * (dot.cost / dot.terms if dot else 1)
    nbytes = gates * vectors * panels.lanes * form.length * (1 if dot else dtype.itemsize)
    near = target.l1_bytes if nbytes <= target.l1_bytes else knobs.alternate * target.l1_bytes / 2
    fetching = costs.streaming(nbytes, target) * max(1 - near / nbytes, 0)
    cells = rows * vectors * (gates + 1) * _ACTIVATION + len(form.cell.phases) * (
        count * _PANEL + _MEETING * (members - 1) ** 0.5
    )
    return float(max(products, fetching) + min(products, fetching) / 8 + cells)


def _apply(op: str, *operands: Expr | float) -> Expr:
    scalar, dtype = OPERATORS[op].scalar, [each for each in operands if isinstance(each, Expr)][-1].dtype
    assert scalar
    return scalar(*(each if isinstance(each, Expr) else Const(each, dtype) for each in operands))


def _bounded(index: Index, extent: int) -> Index:
    return Index.of(Computed(IndexValue(index), 0, Index.of(extent).hi - 1))


@dataclass(frozen=True)
class _Block:
    """`count` rows of the batch, from number `first` on."""

    direction: Index
    first: Index
    count: Index


@dataclass(frozen=True)
class _Team:
    """Those who work on the same rows. A thread that is alone is member 0 of 1."""

    member: Expr
    members: Expr
    arrivals: Local  # at all its meetings so far


class _Nest:
    def __init__(self, task: Task, target: Target, knobs: RecurrentKnobs, form: Recurrence) -> None:
        assert task.anchor
        self.form, self.target, self.knobs, self.anchor = form, target, knobs, task.anchor
        self.module, self.fused = Module(task), Fused(task)
        self.x, self.weights, *others = self.fused.operands(task.anchor)
        self.lengths, self.vectors, *self.initial = others[-2 - len(form.cell.states) :]
        self.dot = _dot(task, target)
        self.terms = self.dot.terms if self.dot else 1
        self.dtype = self.x.type.dtype.compute
        self.panels = Strips.of(form.length, target.lanes(self.dtype), knobs.vectors)
        self.packed = {phase: self._pack(phase) for phase in form.cell.phases}
        self.setup, self.kernel = self.module.kernel(), self.module.kernel()
        self.counter = self.module.scratch(Memory.SHARED, DType.INT64, int(knobs.team > 0))
        self.rows = min(Index.of(form.batch).hi, _BLOCK)
        self.pitch = costs.skewed(form.length, self.dtype.itemsize)
        self.line = GATES[form.cell.kind] * self.panels.vectors * self.panels.lanes
        self.products = self.module.scratch(
            Memory.PRIVATE, self.dot.total if self.dot else self.dtype, self.rows * self.line
        )
        self.values: dict[str, Buffer] = {}

    def _pack(self, phase: Phase) -> Buffer:
        """As `[direction, panel, k, gate, vector, lane, term]`."""
        panels, hidden, terms = self.panels, self.form.length, self.terms
        outer = len(self.form.backwards), panels.count, hidden // terms, len(phase.gates), panels.vectors
        count, dtype = math.prod(outer), self.weights.type.dtype.compute
        kernel, packed = self.module.rearrangement(self.anchor.inputs[1], dtype, count * panels.lanes * terms)
        with kernel.loop(*kernel.share(count)) as number:
            direction, panel, k, gate, vector = unflatten(number, outer)
            column = (phase.gates.start + gate) * hidden + panels.vector_start(panel, vector) + lanes(panels.lanes)
            for term in range(terms):
                place = (number * panels.lanes + lanes(panels.lanes)) * terms + term
                kernel.store(packed, place, self.weights((direction, k * terms + term, column)))
        return packed

    def _value(self, name: str, side: IndexLike, block: _Block, row: Index, unit: Index) -> Load:
        """States have two sides. What one phase leaves for the next has one."""
        shape = len(self.form.backwards), self.form.batch, 2 if name in self.form.cell.states else 1, self.pitch
        if name not in self.values:
            self.values[name] = self.module.scratch(Memory.SHARED, self.dtype, math.prod(shape))
        return Load(
            self.values[name], flatten((block.direction, block.first + row, side * (shape[2] - 1), unit), shape)
        )

    def _keep(self, place: Load, value: Expr) -> None:
        self.kernel.store(place.buffer, place.index, value)

    def _give(self, block: _Block, time: IndexLike, row: Index, unit: Index, value: Expr) -> None:
        position = Index.of(time), block.direction, block.first + row, unit
        self.fused.store(self.kernel, position, {self.anchor.output: value})

    def write(self) -> Module:
        kernel, form, directions = self.kernel, self.form, len(self.form.backwards)
        self._set_up()
        total, (start, stop) = directions * form.batch, kernel.share(directions * form.batch, self.knobs.parallel)
        nobody, is_team = Const(0, DType.INT64), below(total, self.knobs.team + 1)
        members = kernel.local(select(is_team, minimum(THREADS, self.panels.count), 1))
        team = _Team(select(is_team, THREAD, 0), members, kernel.local(nobody))
        if self.knobs.team:
            ends = (nobody, start), (select(members > THREAD, IndexValue(Index.of(total)), 0), stop)
            start, stop = (
                kernel.bind(Index.of(Computed(select(is_team, ours, IndexValue(own)), 0, Index.of(total).hi)))
                for ours, own in ends
            )
        with grid_rows(kernel, directions, form.batch, start, stop) as (direction, start, stop):
            with kernel.loop(0, (stop - start + self.rows - 1) // self.rows) as number:
                first = kernel.bind(_bounded(start + number * self.rows, form.batch), opaque=True)
                count = kernel.bind(_bounded(least(self.rows, stop - first), self.rows + 1), opaque=True)
                self._sweep(_Block(direction, first, count if self.rows > 1 else Index.of(1)), team)
        return self.module

    def _set_up(self) -> None:
        kernel, form, units = self.setup, self.form, Strips.of(self.form.length, self.panels.lanes, 1)
        if self.knobs.team:
            kernel.store(self.counter, ZERO, Const(0, DType.INT64))
        with shared_grid(kernel, len(form.backwards), form.batch, self.knobs.parallel) as (direction, start, stop):
            with kernel.loop(start, stop) as row, kernel.loop(0, units.count) as strip:
                (unit,), block = units.indices(strip), _Block(direction, _bounded(row, form.batch), Index.of(1))
                for name, given in zip(form.cell.states, self.initial, strict=True):
                    place = self._value(name, 0, block, ZERO, unit)
                    value = given((direction, block.first, unit)) if given.type.rank else Const(0, self.dtype)
                    kernel.store(place.buffer, place.index, value)

    def _sweep(self, block: _Block, team: _Team) -> None:
        kernel, form, units = self.kernel, self.form, Strips.of(self.form.length, self.panels.lanes, 1)
        first, stop = ZERO, Index.of(count := self.panels.count)
        if self.knobs.team:
            first, stop = (
                kernel.bind(Index.of(Computed((team.member + more) * count / team.members, 0, count)))
                for more in (0, 1)
            )
        with kernel.loop(0, form.steps) as step:
            backwards = block.direction if len(form.backwards) > 1 else Index.of(int(form.backwards[0]))
            time, side = self._mirrored(step, form.steps, backwards, form.steps), kernel.bind(step % 2, opaque=True)
            turned = side * int(self.knobs.alternate)
            for phase in form.cell.phases:
                self._prepare(block, phase, side)
                with kernel.loop(first, stop) as number:
                    panel = self._mirrored(number, first + stop, turned, count)
                    self._multiply(block, phase, side, panel, turned)
                    self._finish(block, phase, side, panel, time)
                if self.knobs.team:
                    with kernel.when(team.members > 1):
                        kernel.assign(team.arrivals, team.arrivals + team.members)
                        kernel.meet(self.counter, team.arrivals)
        with (
            kernel.when(team.member.equals(0)),
            kernel.loop(0, block.count) as row,
            kernel.loop(0, units.count) as strip,
        ):
            (unit,) = units.indices(strip)
            for place, name in enumerate(form.cell.states):
                self._give(block, form.steps + place, row, unit, self._value(name, form.steps % 2, block, row, unit))

    def _mirrored(self, index: Index, ends: IndexLike, whether: Index, extent: int) -> Index:
        """Counted from the end if `whether` is 1, in a range whose start and stop add up to `ends`."""
        return self.kernel.bind(_bounded(index + (ends - 1 - 2 * index) * whether, extent), opaque=True)

    def _prepare(self, block: _Block, phase: Phase, side: Index) -> None:
        """Floats are multiplied where they lie."""

    def _left(self, block: _Block, phase: Phase, side: Index, row: Index, k: Index) -> Load:
        return self._value(phase.factor, side, block, row, k)

    def _product(self, total: Expr, block: _Block, row: Index, column: Index) -> Expr:
        return total

    def _multiply(self, block: _Block, phase: Phase, side: Index, panel: Index, turned: Index) -> None:
        kernel, panels, hidden = self.kernel, self.panels, self.form.length // self.terms
        line, lane, length = len(phase.gates) * panels.vectors, lanes(panels.lanes), panels.lanes * self.terms
        shape = len(self.form.backwards), panels.count, hidden, line
        first, stride = kernel.bind(turned * (hidden - 1)), kernel.bind(1 - 2 * turned)
        done, left = Index.of(0), block.count
        for height in _heights(self.knobs.rows):
            (tiles, left), width = divmod(left, height), _width(line, height, self.target, self.dot)
            with kernel.loop(0, tiles) as number, kernel.loop(0, line // width) as part:
                top = kernel.bind(done + number * height, opaque=True)
                rows, vectors = [top + each for each in range(height)], [part * width + each for each in range(width)]
                totals = tile.zeros(kernel, height, width, self.products.dtype, panels.lanes)
                with kernel.loop(0, hidden) as count:
                    k = kernel.bind(first + count * stride)
                    lefts = [self._left(block, phase, side, row, k) for row in rows]
                    places = (flatten((block.direction, panel, k, vector), shape) for vector in vectors)
                    rights = [Load(self.packed[phase], place * length + lanes(length)) for place in places]
                    if height > 1 or self.dot:
                        tile.multiply_add(kernel, totals, lefts, rights, self.dot)
                    else:  # each weight is used once, and needs no register
                        factor = kernel.local(lefts[0])
                        for total, right in zip(totals[0], rights, strict=True):
                            kernel.assign(total, fma(factor, right, total))
                for row, sums in zip(rows, totals, strict=True):
                    for vector, total in zip(vectors, sums, strict=True):
                        kernel.store(self.products, row * self.line + vector * panels.lanes + lane, total)
            done += tiles * height

    def _finish(self, block: _Block, phase: Phase, side: Index, panel: Index, time: Index) -> None:
        kernel, panels, cell, hidden = self.kernel, self.panels, self.form.cell, self.form.length
        with kernel.loop(0, block.count) as row, kernel.loop(0, panels.vectors) as vector:
            at, unit = block.first + row, kernel.bind(panels.vector_start(panel, vector)) + lanes(panels.lanes)
            columns = [gate * hidden + unit for gate in phase.gates]
            places = ((gate * panels.vectors + vector) * panels.lanes for gate in range(len(phase.gates)))
            totals = (Load(self.products, row * self.line + place + lanes(panels.lanes)) for place in places)
            terms = Terms(
                cell,
                _apply,
                inputs=[self.x((time, at, block.direction * GATES[cell.kind] * hidden + column)) for column in columns],
                products=[
                    self._product(total, block, row, column) for total, column in zip(totals, columns, strict=True)
                ],
                vectors=[
                    self.vectors((block.direction, number * hidden + unit))
                    for number in range(cell.vectors if self.vectors.type.rank else 0)
                ],
                value=lambda name: self._value(name, side, block, row, unit),
                is_running=IndexValue(time) < self.lengths((at,)).cast(DType.INT64) if self.lengths.type.rank else None,
            )
            results = phase.compute(terms)
            for name, value in zip(results, kernel.together(list(results.values())), strict=True):
                if name == "output":
                    self._give(block, time, row, unit, value)
                else:
                    self._keep(self._value(name, 1 - side, block, row, unit), value)


class _QuantisedNest(_Nest):
    def __init__(self, task: Task, target: Target, knobs: RecurrentKnobs, form: Recurrence) -> None:
        super().__init__(task, target, knobs, form)
        self.spans, self.zeros = self.fused.operands(self.anchor)[2:4]
        self.rounded_pitch = costs.skewed(form.length, DType.INT16.itemsize)
        self.rounded = self.module.scratch(Memory.PRIVATE, DType.INT16, self.rows * self.rounded_pitch)
        self.steps = self.module.scratch(Memory.PRIVATE, self.dtype, self.rows)
        self.sums = self.module.scratch(Memory.PRIVATE, DType.INT32, self.rows)  # which the zero points multiply

    def _prepare(self, block: _Block, phase: Phase, side: Index) -> None:
        kernel, hidden, width = self.kernel, self.form.length, self.panels.lanes
        units, quantize = Strips.of(hidden, width, 1), OPERATORS["quantize"].scalar
        assert quantize
        with kernel.loop(0, block.count) as row:
            highest = kernel.local(Const(LEAST_STATE, self.dtype), width)
            with kernel.loop(0, units.count) as strip:
                state = self._value(phase.factor, side, block, row, units.indices(strip)[0])
                kernel.assign(highest, _apply("maximum", highest, _apply("abs", state)))
            step = kernel.local(fold_lanes(highest, functools.partial(_apply, "maximum")) / largest_step(hidden))
            factor, total = kernel.local(1 / step), kernel.local(Const(0, DType.INT32))
            for first, count, length in ((0, hidden // width, width), (hidden - hidden % width, 1, hidden % width)):
                if not length:
                    continue
                sums = kernel.local(Const(0, DType.INT32), length)
                with kernel.loop(0, count) as strip:
                    unit = first + strip * length + lanes(length)
                    steps = self._value(phase.factor, side, block, row, unit) * factor
                    whole = kernel.local(quantize(steps, Const(1, self.dtype), Const(0, DType.INT16), self.dtype.value))
                    kernel.store(self.rounded, row * self.rounded_pitch + unit, whole)
                    kernel.assign(sums, sums + whole.cast(DType.INT32))
                kernel.assign(total, total + fold_lanes(sums, operator.add))
            kernel.store(self.steps, row, step / CODES)
            kernel.store(self.sums, row, total)

    def _left(self, block: _Block, phase: Phase, side: Index, row: Index, k: Index) -> Load:
        return Load(self.rounded, row * self.rounded_pitch + k * self.terms + lanes(self.terms))

    def _product(self, total: Expr, block: _Block, row: Index, column: Index) -> Expr:
        centred = total - self.zeros((block.direction, column)).cast(DType.INT32) * Load(self.sums, row)
        return centred.cast(self.dtype) * Load(self.steps, row) * self.spans((block.direction, column))


def _lower(task: Task, target: Target, knobs: RecurrentKnobs) -> Module:
    form = _form(task)
    assert form
    return (_QuantisedNest if _dot(task, target) else _Nest)(task, target, knobs, form).write()


TEMPLATE = Template("recurrent", RecurrentKnobs, _space, _lower, ("vectors",), for_open_sizes=True)
