"""The host's part in running a model with control: its state, its blocks, and the outputs whose sizes data decides."""

from __future__ import annotations

import ctypes
import itertools
import operator
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from stages.errors import PipelineError, quoted
from stages.host import system
from stages.ir.dtypes import Array
from stages.ir.graph import TensorType
from stages.ir.routine import GROW, StateLayout
from stages.run.cpu import Calls, address
from stages.run.device import Failure, Slots, Stopwatch

SLACK = 64  # after a block: a kernel may read the first element of an empty tensor

#: Is called after each of a program's calls, with its number, the state, and the table of addresses.
Observer: TypeAlias = Callable[[int, Array, Slots], None]


@dataclass(frozen=True)
class LateOutput:
    """It lies in a block when the run ends, and is copied from there."""

    slot: int
    words: Mapping[int, int]  # of the state, for each axis whose size the layout gives as 0


@dataclass(frozen=True)
class ControlLayout:
    """See `stages/ir/routine.py`. The first block is the kernels' scratch."""

    state: StateLayout
    state_slot: int
    table_slot: int
    blocks: tuple[int, ...]  # the slot of each
    # The numbers of the calls that are routines. The first of their origins is what they grow blocks for, and the
    # others are the messages for their statuses.
    routines: tuple[int, ...]
    late: Mapping[str, LateOutput]


class Dice:
    """Where a model's random numbers come from. Without a seed each call asks the system, so forks differ too."""

    def __init__(self, seed: int | None = None, repeats: bool = False) -> None:
        """With a seed, the calls are numbered, unless each `repeats` the first."""
        try:
            self.seed = None if seed is None else (operator.index(seed) + (1 << 63)) % (1 << 64) - (1 << 63)
        except TypeError:
            raise PipelineError(f"seed must be a whole number, not {seed!r}.") from None
        self._calls = itertools.count(step=not repeats)

    def throw(self) -> tuple[int, int]:
        """A seed, and the number of the call."""
        return (int.from_bytes(os.urandom(8), signed=True), 0) if self.seed is None else (self.seed, next(self._calls))


def seen(start: int, type: TensorType) -> Array:
    """The tensor at an address."""
    return type.view(np.frombuffer(memoryview((ctypes.c_char * type.nbytes).from_address(start)), np.uint8))


class _Room:
    """The state and the blocks that one call has to itself. They keep their sizes for the next."""

    def __init__(self, layout: StateLayout) -> None:
        self.state, self.memory = np.zeros(layout.words, np.int64), [np.zeros(SLACK, np.uint8)] * layout.blocks
        self.starts = np.full(layout.blocks, address(self.memory[0]), np.uint64)
        self.lengths = np.zeros(layout.blocks, np.int64)
        self.capacities = self.state[layout.capacity(0) : layout.wanted(0)]
        self.wanted = self.state[layout.wanted(0) :]


class Controller:
    """Any number of threads may use it at once."""

    def __init__(
        self, layout: ControlLayout, calls: Calls, origins: Sequence[Sequence[str]], threads: int, dice: Dice
    ) -> None:
        self.layout, self._calls, self._origins, self._threads, self.dice = layout, calls, origins, threads, dice
        self._blocks, self._idle = np.array(layout.blocks, np.intp), list[_Room]()

    def run(
        self,
        table: Slots,
        sizes: Array | None,
        team: int,
        outputs: dict[str, Array],
        watch: Stopwatch | None = None,
        observer: Observer | None = None,
    ) -> Failure | None:
        """Replaces the late ones among `outputs`. Returns a task's failure, and raises a routine's."""
        layout = self.layout
        try:
            room = self._idle.pop()
        except IndexError:
            room = _Room(layout.state)
        state, slots, head = room.state, np.frombuffer(memoryview(table), np.uint64), layout.state.sizes
        if sizes is not None:
            state[: len(sizes) - 1] = sizes[:-1]
        state[head : head + len(StateLayout.HEAD)] = self._threads, *self.dice.throw(), 0
        room.capacities[:], slots[self._blocks] = room.lengths, room.starts
        table[layout.state_slot], table[layout.table_slot] = address(state), ctypes.addressof(table)

        failure, first = None, 0
        while failure := self._from(first, table, team, watch, observer, state):
            first, status = failure
            if first not in layout.routines:
                break
            if status != GROW:
                raise PipelineError(self._origins[first][status - 1])
            self._grow(room, slots, self._origins[first][0])
        for name, late in layout.late.items() if not failure else ():
            shape = [
                int(state[late.words[at]]) if at in late.words else size for at, size in enumerate(outputs[name].shape)
            ]
            try:
                outputs[name] = output = np.empty(shape, outputs[name].dtype)
            except ValueError:  # an empty one, whose other sizes overflow
                raise PipelineError(
                    f"no array can have the shape {tuple(shape)} of the output {quoted(name)}. "
                    "Check the inputs that its sizes come from."
                ) from None
            ctypes.memmove(address(output), table[late.slot], output.nbytes)
        self._idle.append(room)
        return failure

    def _from(
        self, number: int, table: Slots, team: int, watch: Stopwatch | None, observer: Observer | None, state: Array
    ) -> Failure | None:
        scratch = table[self.layout.blocks[0]]
        if observer is None:
            return self._calls.run(table, scratch, team, watch, number)
        return self._calls.follow(table, scratch, team, number, lambda made: observer(made, state, table))

    def _grow(self, room: _Room, slots: Array, culprit: str) -> None:
        """What a block holds is kept. It gets room to spare, which costs nothing until it is used."""
        capacities, wanted = room.capacities, room.wanted
        lacking = np.flatnonzero(wanted > capacities).tolist()
        try:
            system.require_memory(int(capacities.sum() + wanted[lacking].sum()), f"after {culprit}, the model")
        except PipelineError as error:
            raise PipelineError(
                f"{str(error).partition('. Use')[0]}. Check the inputs that its sizes come from."
            ) from None
        room.starts[:], room.lengths[:] = slots[self._blocks], capacities
        held = {address(each): each for each in room.memory}  # a loop may have swapped them
        room.memory = [held[start] for start in room.starts.tolist()]
        for block in lacking:
            old, nbytes = int(capacities[block]), int(wanted[block])
            grown = system.allocate((nbytes := nbytes + nbytes // (2 if old else 4)) + SLACK)
            grown[:old] = room.memory[block][:old]
            room.memory[block] = grown
            room.starts[block] = slots[self._blocks[block]] = address(grown)
            room.lengths[block] = capacities[block] = nbytes
        wanted[:] = 0
