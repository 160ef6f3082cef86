"""Writing the kernel IR of `stages.build.kernel.nodes`: a template fills a Module with Kernels."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from stages.build.kernel.nodes import (
    THREAD,
    THREADS,
    Assign,
    Barrier,
    Bind,
    Branch,
    Buffer,
    Claim,
    FreeRegisters,
    Grid,
    Local,
    Loop,
    Masked,
    Meet,
    Memory,
    Prefetch,
    Settle,
    Statement,
    Store,
    Together,
    WarpCall,
)
from stages.ir.dtypes import DType
from stages.ir.function import ALIGNMENT
from stages.ir.scalar.expr import Computed, Const, Expr, IndexValue, below
from stages.ir.scalar.index import Index, IndexLike, Var, round_up
from stages.ir.sizes import is_open, larger
from stages.ir.task import Task


class Kernel:
    """Statements that every thread of a team runs. `with` blocks nest them."""

    def __init__(self) -> None:
        self.body: list[Statement] = []
        self.units = 1  # the most threads that `share` can give work to
        self.grid: Grid | None = None
        self.block_bytes = 0
        self.arguments: Mapping[int, Buffer] = {}  # where they lie, if the kernel was written for a part of the task
        self._block = self.body

    @contextmanager
    def _inside(self, block: list[Statement]) -> Iterator[None]:
        outer, self._block = self._block, block
        yield
        self._block = outer

    @contextmanager
    def loop(
        self, start: IndexLike, stop: IndexLike, unroll: bool = False, goes_on: Local | None = None
    ) -> Iterator[Index]:
        """A loop that runs exactly once is no loop, and one that cannot run is dropped."""
        start, stop = Index.of(start), Index.of(stop)
        count = stop - start
        if count.lo == count.hi == 1:
            yield start
            return
        loop = Loop(Var(start.lo, max(start.lo, stop.hi - 1)), start, stop, [], unroll, goes_on)
        if count.hi > 0:
            self._block.append(loop)
        with self._inside(loop.body):
            yield Index.of(loop.var)

    @contextmanager
    def when(self, condition: Expr) -> Iterator[None]:
        """`condition` is a scalar."""
        branch = Branch(condition, [], [])
        self._block.append(branch)
        with self._inside(branch.then):
            yield

    @contextmanager
    def otherwise(self) -> Iterator[None]:
        """Directly after `when`."""
        branch = self._block[-1]
        assert isinstance(branch, Branch)
        with self._inside(branch.otherwise):
            yield

    @contextmanager
    def masked(self, valid: Expr) -> Iterator[None]:
        """If `valid` is a scalar, it is taken to hold."""
        if valid.lanes > 1:
            self._block.append(statement := Masked(valid, []))
        with self._inside(statement.body if valid.lanes > 1 else self._block):
            yield

    def share(self, units: IndexLike, parallel: bool = True, owner: Expr = THREAD) -> tuple[Index, Index]:
        """A thread's part of `range(units)`, as start and stop. Unless `parallel`, the first has it all."""
        most, count = (
            Index.of(units).hi,
            IndexValue(Index.of(units)) if isinstance(units, Index) or is_open(units) else units,
        )
        if parallel:
            self.units = max(self.units, most)
            start, stop = ((THREADS - 1 + thread * count) / THREADS for thread in (owner, owner + 1))
        else:
            start, stop = Const(0, DType.INT64), THREAD.equals(0).cast(DType.INT64) * count
        return self.index(start, most), self.index(stop, most)

    def bind(self, index: Index, opaque: bool = False) -> Index:
        """Compute a scalar index here, once."""
        if index.lo == index.hi:
            return Index.of(index.lo)
        var = Var(index.lo, index.hi)
        self._block.append(Bind(var, index, opaque))
        return Index.of(var)

    def index(self, value: Expr, most: IndexLike) -> Index:
        """Bind an int64 that the caller knows to lie from 0 to `most`."""
        return self.bind(Index.of(Computed(value, 0, Index.of(most).hi)))

    def local(self, value: Expr, lanes: int | None = None) -> Local:
        local = Local(value.dtype, lanes or value.lanes)
        self.assign(local, value)
        return local

    def together(self, values: Sequence[Expr]) -> list[Local]:
        locals = [Local(value.dtype, value.lanes) for value in values]
        self._block.append(Together(locals, values))
        return locals

    def assign(self, local: Local, value: Expr) -> None:
        self._block.append(Assign(local, value))

    def store(self, buffer: Buffer, index: Index, value: Expr) -> None:
        self._block.append(Store(buffer, index, value))

    def prefetch(self, buffer: Buffer, index: Index, level: int) -> None:
        self._block.append(Prefetch(buffer, index, level))

    def free_registers(self) -> None:
        self._block.append(FreeRegisters())

    def settle(self, locals: Sequence[Local]) -> None:
        self._block.append(Settle(locals))

    def claim(self, counters: Buffer, index: Index) -> Local:
        self._block.append(Claim(local := Local(counters.dtype, 1), counters, index))
        return local

    def meet(self, counter: Buffer, arrivals: Expr) -> None:
        self._block.append(Meet(counter, arrivals))

    def launch(self, blocks: int, threads: int) -> tuple[Index, Index]:
        """Run on a GPU's grid. Returns the number of the block, and of the thread in it."""
        self.grid = Grid(blocks, threads, Var(0, blocks - 1), Var(0, threads - 1))
        return Index.of(self.grid.block), Index.of(self.grid.thread)

    def block_memory(self, dtype: DType, size: int) -> Buffer:
        buffer = Buffer(Memory.BLOCK, self.block_bytes, dtype, size)
        self.block_bytes += round_up(size * dtype.itemsize, 16)
        return buffer

    def barrier(self) -> None:
        self._block.append(Barrier())

    def warp_call(self, name: str, result: Local, *arguments: Expr) -> None:
        self._block.append(WarpCall(name, result, arguments))


@dataclass(frozen=True)
class Packer:
    kernel: Kernel
    source: int
    packed: Buffer
    steers: bool = False


@dataclass
class Module:
    """All that one schedule of a task builds. The team waits between one kernel and the next."""

    task: Task
    kernels: list[Kernel] = field(default_factory=list)
    packers: list[Packer] = field(default_factory=list)
    scratch_bytes: dict[Memory, int] = field(default_factory=lambda: {Memory.SHARED: 0, Memory.PRIVATE: 0})

    def kernel(self) -> Kernel:
        self.kernels.append(Kernel())
        return self.kernels[-1]

    def skipped_if_empty(self) -> Module:
        """So that templates may count on an output that has elements."""
        if is_open(size := self.task.graph.types[self.task.output].size):
            for kernel in self.kernels:
                kernel.body = [Branch(below(0, size), kernel.body, [])]
        return self

    def scratch(self, memory: Memory, dtype: DType, size: int, is_padded: bool = False) -> Buffer:
        buffer = Buffer(memory, self.scratch_bytes[memory], dtype, size, is_padded)
        self.scratch_bytes[memory] += round_up(larger(size, 0) * dtype.itemsize, ALIGNMENT)
        return buffer

    def rearrangement(self, name: str, dtype: DType, size: int, steers: bool = False) -> tuple[Kernel, Buffer]:
        """A kernel to fill with a copy of a tensor in another order, and the buffer for that copy.

        It runs once, at compile time, if the tensor is a parameter, and before the other kernels if not. See `Packing`
        for `steers`.
        """
        if name not in self.task.parameters or is_open(size):
            return self.kernel(), self.scratch(Memory.SHARED, dtype, size)
        inputs = self.task.graph.inputs
        packed = Buffer(Memory.ARGUMENT, len(inputs) + 1 + len(self.packers), dtype, size)
        self.packers.append(Packer(Kernel(), inputs.index(name), packed, steers))
        return self.packers[-1].kernel, packed
