"""The nodes of the kernel IR, and walks over them.

    Module    := Kernel... and the Packers of its parameters
    Statement := Loop(var, start, stop, body, goes_on) | Branch(condition, then, otherwise) | Bind(var, index)
               | Assign(local, Expr) | Store(buffer, index, Expr) | Prefetch(buffer, index, level)
               | Together(locals, Exprs) | FreeRegisters | Settle(locals) | Masked(lanes, body)       on a CPU
               | Claim(local, counters, index) | Meet(counter, arrivals)                               on a CPU
               | Barrier | WarpCall(name, locals, arguments)                                           on a GPU
    Expr      := those of the IR | Load(buffer, index) | Local | Pick(Expr, lanes) | THREAD | THREADS
               | Bits(condition) | Dot(instruction, total, left, right) | Repeated(group, times)       on a CPU
               | Packed(vectors)                                                                       on a CPU
               | Exchange(Expr, distance) | Address(buffer, index) | Tf32(Expr)                        on a GPU

Indices count elements. An index that holds a lane number makes the load or store a vector one.
"""

from __future__ import annotations

import enum
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias

from stages.ir.dots import DotInstruction
from stages.ir.dtypes import DType
from stages.ir.scalar.expr import AnyLane, Call, Checked, Computed, Expr, Guarded, IndexValue, LookedUp
from stages.ir.scalar.index import Atom, Index, Var, children


class Memory(enum.Enum):
    ARGUMENT = enum.auto()
    SHARED = enum.auto()  # scratch that one kernel leaves for the next
    PRIVATE = enum.auto()  # scratch of one thread
    BLOCK = enum.auto()  # a GPU's shared memory


@dataclass(frozen=True)
class Buffer:
    memory: Memory
    place: int  # the argument's number, or a byte offset into the scratch
    dtype: DType
    size: int
    is_padded: bool = False  # a masked store may write whole vectors


class Load(Expr):
    def __init__(self, buffer: Buffer, index: Index, ordered: bool = False) -> None:
        super().__init__(buffer.dtype, index.lanes)
        self.buffer, self.index, self.ordered = buffer, index, ordered

    def in_order(self) -> Load:
        """The same, with a hint not to make it before an earlier Settle."""
        return Load(self.buffer, self.index, ordered=True)


class Local(Expr):
    """A variable. It lives from its first assignment to the end of that block."""


class Pick(Expr):
    """Some lanes of a vector. On a CPU, numbers past its last lane go on into a `second` one of the same type."""

    def __init__(self, vector: Expr, picked: Sequence[int], second: Expr | None = None) -> None:
        super().__init__(vector.dtype, len(picked))
        self.vector, self.picked, self.second = vector, picked, second or vector


class Bits(Expr):
    """The lanes of a condition as the bits of an int64, the first lane lowest."""

    def __init__(self, condition: Expr) -> None:
        super().__init__(DType.INT64, 1)
        self.condition = condition


class Dot(Expr):
    """Each lane of `total`, plus the products of its neighbouring `terms` lanes of `left` and of `right`."""

    def __init__(self, instruction: DotInstruction, total: Expr, left: Expr, right: Expr) -> None:
        super().__init__(total.dtype, total.lanes)
        assert (left.dtype, right.dtype) == (instruction.left, instruction.right)
        assert left.lanes == right.lanes == total.lanes * instruction.terms
        self.instruction, self.total, self.left, self.right = instruction, total, left, right


class Repeated(Expr):
    """A few lanes of integers or halves, again and again."""

    def __init__(self, group: Expr, times: int) -> None:
        super().__init__(group.dtype, group.lanes * times)
        self.group, self.times = group, times


class Packed(Expr):
    """Two to four vectors of int32 one after the other, saturated to bytes."""

    def __init__(self, vectors: Sequence[Expr], dtype: DType) -> None:
        super().__init__(dtype, sum(each.lanes for each in vectors))
        self.vectors = tuple(vectors)


class Exchange(Expr):
    """The scalar `value` of the thread in the same warp whose number is this one's xor `distance`."""

    def __init__(self, value: Expr, distance: int) -> None:
        super().__init__(value.dtype, 1)
        self.value, self.distance = value, distance


class Tf32(Expr):
    """A float32 rounded for the tensor cores, as its bits."""

    def __init__(self, value: Expr) -> None:
        super().__init__(DType.UINT32, value.lanes)
        self.value = value


class Address(Expr):
    """Only as an argument of a WarpCall."""

    def __init__(self, buffer: Buffer, index: Index) -> None:
        super().__init__(DType.UINT64, 1)
        self.buffer, self.index = buffer, index


THREAD, THREADS = Expr(DType.INT64, 1), Expr(DType.INT64, 1)


@dataclass(frozen=True)
class Loop:
    var: Var
    start: Index
    stop: Index
    body: list[Statement]
    unroll: bool = False  # a hint
    goes_on: Local | None = None  # on a CPU: the loop ends after a turn that leaves this false


@dataclass(frozen=True)
class Branch:
    condition: Expr
    then: list[Statement]
    otherwise: list[Statement]


@dataclass(frozen=True)
class Masked:
    """In `body`, vectors touch memory only in the lanes in which `valid` holds. The other lanes hold anything."""

    valid: Expr
    body: list[Statement]


@dataclass(frozen=True)
class Bind:
    var: Var
    index: Index
    is_opaque: bool = False  # a hint that how it follows from outer loops is not worth analysing


@dataclass(frozen=True)
class Assign:
    local: Local
    value: Expr


@dataclass(frozen=True)
class Together:
    """New locals, whose values are computed a step of each in turn. One long chain alone waits on its own results."""

    locals: Sequence[Local]
    values: Sequence[Expr]


@dataclass(frozen=True)
class Store:
    buffer: Buffer
    index: Index
    value: Expr


@dataclass(frozen=True)
class Prefetch:
    """A hint, so it may point anywhere."""

    buffer: Buffer
    index: Index
    level: int  # of cache


@dataclass(frozen=True)
class FreeRegisters:
    """A hint that what follows needs all vector registers, so that nothing from before should stay in one."""


@dataclass(frozen=True)
class Settle:
    """A hint to compute these now, which frees the registers of their operands for the loads that follow."""

    locals: Sequence[Local]


@dataclass(frozen=True)
class Claim:
    """Adds 1 to a counter in shared scratch, and gives what it was. No two threads get the same."""

    local: Local
    counters: Buffer
    index: Index


@dataclass(frozen=True)
class Meet:
    """Adds 1 to a counter in shared scratch, and waits until that is `arrivals`. It then sees the others' stores."""

    counter: Buffer
    arrivals: Expr


@dataclass(frozen=True)
class Barrier:
    """For the threads of one block."""


@dataclass(frozen=True)
class WarpCall:
    """A function of the CUDA prelude that a whole warp calls together. Each lane is one argument of it."""

    name: str
    result: Local  # passed by reference, first
    arguments: tuple[Expr, ...]


Statement: TypeAlias = (
    Loop
    | Branch
    | Masked
    | Bind
    | Assign
    | Together
    | Store
    | Prefetch
    | FreeRegisters
    | Settle
    | Claim
    | Meet
    | Barrier
    | WarpCall
)


@dataclass(frozen=True)
class Grid:
    """The threads of a GPU kernel."""

    blocks: int
    threads: int  # of one block
    block: Var
    thread: Var


def statements(block: Sequence[Statement]) -> Iterator[Statement]:
    """All statements of a block, the nested ones too."""
    for statement in block:
        yield statement
        if isinstance(statement, Loop | Masked):
            yield from statements(statement.body)
        elif isinstance(statement, Branch):
            yield from statements([*statement.then, *statement.otherwise])


def parts(root: Expr) -> list[Expr]:
    """Every distinct expression within `root`."""
    found, pending = {root: None}, [root]
    while pending:
        match pending.pop():
            case Call(arguments=below):
                pass
            case Guarded() as expr:
                below = (expr.condition, expr.then, expr.otherwise)
            case Checked() as expr:
                below = (expr.value, expr.ok)
            case AnyLane() | Bits() as expr:
                below = (expr.condition,)
            case Pick() as expr:
                below = (expr.vector, expr.second)
            case Dot() as expr:
                below = (expr.total, expr.left, expr.right)
            case Repeated() as expr:
                below = (expr.group,)
            case LookedUp() as expr:
                below = (expr.first, expr.place)
            case Packed() as expr:
                below = expr.vectors
            case _:
                below = ()
        pending += (child for child in dict.fromkeys(below) if child not in found)
        found.update(dict.fromkeys(below))
    return list(found)


def unwritten(root: Expr, written: Container[Expr]) -> Iterator[Expr]:
    """For a printer: what `root` needs that is not in `written`, arguments first. Each is added before the next comes.

    It is a loop, since a long epilogue is deeper than Python's stack.
    """
    pending = [root]
    while pending:
        expr = pending[-1]
        arguments = expr.arguments if isinstance(expr, Call) else ()
        if missing := [argument for argument in reversed(arguments) if argument not in written]:
            pending += missing
        elif pending.pop() not in written:
            yield expr


@contextmanager
def forgetting(table: dict[Any, Any]) -> Iterator[None]:
    """For a printer: afterwards remove what was added to the table, as it has gone out of scope."""
    size = len(table)
    yield
    while len(table) > size:
        table.popitem()


def loads(root: Expr) -> list[Load]:
    return [part for part in parts(root) if isinstance(part, Load)]


def mentions(root: Expr, var: Atom) -> bool:
    """Whether its value may depend on a variable."""

    def within(atom: Atom) -> bool:
        return (
            atom is var
            or (isinstance(atom, Computed) and mentions(atom.value, var))
            or any(map(within, children(atom)))
        )

    indices = (part.index for part in parts(root) if isinstance(part, Load | IndexValue))
    return any(within(atom) for index in indices for atom in index.terms)
