"""What a model with control does between its tasks, as data of which the build stage makes code.

A routine is a kernel that one thread runs. Its buffers are its `tensors`, then the table of addresses, and then the
call's *state*: int64 words, of which the first are the sizes. A tensor whose size or whose place is not known when a
call begins lies in a *block* of memory. If one is too small, the routine asks its host to grow it, and is run again.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias

from stages.ir.dtypes import DType
from stages.ir.sizes import Condition

MOST_BYTES = 1 << 40  # of one tensor
GROW = 1  # a routine's status. Those above it stand for what is wrong


@dataclass(frozen=True)
class StateLayout:
    """The sizes are followed by the words of `HEAD`, the bytes that each block has, and the bytes that each lacks."""

    HEAD = ("threads", "seed", "call", "draws")

    sizes: int
    blocks: int

    def word(self, name: str) -> int:
        return self.sizes + self.HEAD.index(name)

    def capacity(self, block: int) -> int:
        return self.sizes + len(self.HEAD) + block

    def wanted(self, block: int) -> int:
        return self.capacity(self.blocks + block)

    @property
    def words(self) -> int:
        return self.wanted(self.blocks)


@dataclass(frozen=True)
class Read:
    """An element of a tensor becomes a size. It saturates, to what a signed symbol can be."""

    number: int
    tensor: int
    at: int


@dataclass(frozen=True)
class Set:
    number: int
    value: int


@dataclass(frozen=True)
class Require:
    condition: Condition
    status: int


@dataclass(frozen=True)
class Limit:
    """An amount must be below `most`, even if working it out in 64 bits would overflow."""

    amount: int
    most: int
    status: int


@dataclass(frozen=True)
class Swap:
    """Two blocks change places."""

    blocks: tuple[int, int]
    slots: tuple[int, int]


@dataclass(frozen=True)
class Point:
    """A slot gets an address within another's block."""

    slot: int
    base: int
    offset: int


@dataclass(frozen=True)
class Need:
    block: int
    nbytes: int
    for_each_thread: int = 0


@dataclass(frozen=True)
class Draw:
    tensor: int


Action: TypeAlias = Read | Set | Require | Limit | Swap | Point | Need | Draw


@dataclass(frozen=True)
class Routine:
    """The first check that fails gives its status. Draws are made last, and only if no block has to grow."""

    tensors: tuple[DType, ...]
    actions: tuple[Action, ...]
