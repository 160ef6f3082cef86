"""What running code needs of the machine that it runs on: memory, calls and timing."""

from __future__ import annotations

import ctypes
from collections.abc import Hashable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias

from stages.ir.dtypes import Array
from stages.ir.graph import TensorType

if TYPE_CHECKING:  # loading a saved model has no use for them
    from stages.flow.tensors import SharedTensors
    from stages.ir.function import Function

Call: TypeAlias = "tuple[Function, str, Sequence[int]]"  # a symbol of a function, and the slot of each of its buffers
Slots: TypeAlias = "ctypes.Array[ctypes.c_uint64]"  # the address in each slot
Failure: TypeAlias = tuple[int, int]  # the number of the first call that failed, and its status


class Jump(NamedTuple):
    """Stands among a CPU's calls. The next is that of the number `target`, `unless` the bool in a slot is that."""

    slot: int
    unless: int  # or ALWAYS
    target: int


ALWAYS = 2


def slots_of(addresses: Sequence[int]) -> Slots:
    return (ctypes.c_uint64 * len(addresses))(*addresses)


@dataclass
class Stopwatch:
    """Times runs of neighbouring calls."""

    laps: Sequence[int]  # for each call, the number of its run; they count up from 0
    ms: list[float] = field(default_factory=list)  # of each run, afterwards


class Calls(Protocol):
    """Loaded kernels, to be called in a row. Threads that call at once need a scratch each."""

    def run(self, slots: Slots, scratch: int, threads: int, watch: Stopwatch | None = None) -> Failure | None:
        """Returns when the work is done. `scratch` is an address."""


class Device(Hashable, Protocol):
    """Its arrays are NumPy's or CuPy's, which agree in all that is asked of them here."""

    name: str
    #: Whether calls go into a queue. Then they are quickest when their addresses stay the same, and one alone is too
    #: short to time.
    is_queued: bool

    def on(self, stream: object) -> AbstractContextManager[object]:
        """Within it, all work is ordered on the caller's stream."""

    def allocate(self, nbytes: int) -> Array:
        """Zero bytes, aligned for any kernel."""

    def address(self, array: Array) -> int: ...

    def holds(self, array: Array) -> bool:
        """Whether kernels can use a dense array where it lies."""

    def readable(self, name: str, value: Any, type: TensorType) -> Array:
        """`value`, from any device, as an array that this one `holds`. It is copied only if it is not that already."""

    def writable(self, name: str, value: object, type: TensorType, others: Mapping[str, Array]) -> Array:
        """A buffer that kernels can write in place."""

    def copy(self, target: Array, source: Array) -> None:
        """Into an array of this device, from one of the same type that it holds or that is dense on the host."""

    def protect(self, array: Array) -> bool:
        """Make a write to memory from `allocate` a fault. Returns whether that can be done."""

    def fenced(self, tensors: SharedTensors) -> AbstractContextManager[dict[str, Array]]:
        """The tensors on this device. After the block they and their guard bands show all that was written."""

    def calls(self, calls: Sequence[Call]) -> Calls: ...
