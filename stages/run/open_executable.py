"""Loaded kernels for open sizes. Nothing here knows of graphs or of the algebra of sizes: generated code does that."""

from __future__ import annotations

import ctypes
import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stages.errors import PipelineError
from stages.host.system import require_memory
from stages.ir.dtypes import Array, DType
from stages.ir.graph import Shape, TensorType
from stages.run.control import ControlLayout, Dice
from stages.run.cpu import CPU, address
from stages.run.device import Calls, Slots, slots_of
from stages.run.executable import Arena, Arenas, Executable, Layout, Operands, Steps, controller_of

#: What the sizer's answer begins with. The dimensions of all outputs follow, and then the offsets in the arena.
HEAD = ("scratch_offset", "shared_scratch", "thread_scratch", "is_parallel")


class MisfitError(PipelineError):
    """A call's sizes fail a guard. The message says which."""

    def __init__(self, message: str, passed: int = 0) -> None:
        super().__init__(message)
        self.passed = passed  # guards before it


@dataclass(frozen=True)
class OpenLayout:
    """As a Layout, with what depends on sizes left to the *sizer*: a kernel whose buffers are its answer and the sizes.

    A call's sizes are int64s: all dimensions of all inputs, and then the values of the `scalars`. The sizer's status is
    1 if they are too large, and 2 plus the number of the first guard that fails.
    """

    inputs: Mapping[str, tuple[int, DType]]  # each one's rank
    outputs: Mapping[str, tuple[int, DType]]
    scalars: tuple[str, ...]  # inputs of one element
    slots: int
    sizes_slot: int
    in_arena: Mapping[int, int]  # by slot, the place of its offset in the answer
    answers: int
    guards: tuple[str, ...]  # what is wrong if each fails
    control: ControlLayout | None = None


class OpenExecutable:
    """Gives an Executable for each call's sizes, which shares the code and the weights. That compiles nothing."""

    def __init__(
        self,
        layout: OpenLayout,
        sizer: Calls,
        calls: Calls,
        weights: Mapping[int, Array],
        origins: Sequence[Sequence[str]],
        threads: int,
        arenas: Arenas | None = None,
        steps: Steps | None = None,
        dice: Dice | None = None,
    ) -> None:
        self.controller = controller_of(layout.control, calls, origins, threads, dice)
        self.layout, self.weights, self.origins, self.threads = layout, weights, origins, threads
        self._sizer, self._calls, self._arenas, self._steps = (
            sizer,
            calls,
            arenas or Arenas(),
            steps or Steps((), {}, {}),
        )
        self._table = np.zeros(layout.slots, np.uint64)
        self._table[list(weights)] = list(map(address, weights.values()))
        self._in_arena, self._places = (
            np.array(list(each), np.intp) for each in (layout.in_arena, layout.in_arena.values())
        )
        self._ranks = [rank for rank, _ in layout.inputs.values()]
        self._dtypes = [[dtype.numpy for _, dtype in each.values()] for each in (layout.inputs, layout.outputs)]
        ends = itertools.accumulate((rank for rank, _ in layout.outputs.values()), initial=len(HEAD))
        self._extents = list(itertools.starmap(slice, itertools.pairwise(ends)))  # of each output, in the answer
        self._most_bytes = 0  # that a call has been allowed

    def at(self, shapes: Sequence[Shape], scalars: Sequence[int] = ()) -> SizedExecutable:
        """`shapes` are those of all inputs. Raises MisfitError."""
        layout = self.layout
        if list(map(len, shapes)) != self._ranks:
            raise MisfitError("an input has the wrong number of dimensions")
        sizes = np.array([*itertools.chain(*shapes), *scalars, 0], np.int64)
        answer = np.empty(layout.answers, np.int64)
        if failure := self._sizer.run(slots_of([address(answer), address(sizes)]), 0, 1):
            if failure[1] > 1:
                raise MisfitError(layout.guards[failure[1] - 2], failure[1] - 2)
            if min(scalars, default=0) < 0 or max(scalars, default=0) >> 31:
                raise MisfitError("an input that decides a shape is below 0, or too large")
            raise PipelineError(
                "a tensor of the model would be larger than 1 TiB, which is the limit. Use smaller shapes."
            )
        sized = SizedExecutable(self, shapes, sizes, answer)
        _, extents, dtypes = sized._outputs
        needed = sized.arena_bytes + sum(
            [math.prod(each) * dtype.itemsize for each, dtype in zip(extents, dtypes, strict=True)]
        )
        if needed > self._most_bytes:
            require_memory(needed, "the model, with these sizes,")
            self._most_bytes = needed
        return sized


class SizedExecutable(Executable):
    """A stream may bring new sizes with every call. So what a plain call does not need is made on demand."""

    device = CPU
    sizes: Array

    def __init__(self, general: OpenExecutable, shapes: Sequence[Shape], sizes: Array, answer: Array) -> None:
        self.general, self.sizes, self._offsets = general, sizes, answer[general._places].view(np.uint64)
        self.weights, self.origins, self.threads = general.weights, general.origins, general.threads
        self._calls, self._arenas, self._steps, self._tables = general._calls, general._arenas, general._steps, {}
        numbers, self.controller = tuple(answer.tolist()), general.controller
        self._scratch_offset, shared, private, work = self._head = numbers[: len(HEAD)]
        self.arena_bytes = self._scratch_offset + shared + self.threads * private
        self._team = self.threads if work > 0 else 1
        self._inputs = Operands(general.layout.inputs, shapes, general._dtypes[0])
        self._outputs = Operands(
            general.layout.outputs, [numbers[each] for each in general._extents], general._dtypes[1]
        )

    @cached_property
    def inputs(self) -> Mapping[str, TensorType]:  # type: ignore[override]
        return self._inputs.types()

    @cached_property
    def outputs(self) -> Mapping[str, TensorType]:  # type: ignore[override]
        return self._outputs.types()

    @cached_property
    def layout(self) -> Layout:  # type: ignore[override]
        general, (offset, shared, private, work) = self.general.layout, self._head
        in_arena = dict(zip(general.in_arena, self._offsets.tolist(), strict=True))
        return Layout(
            self.inputs, self.outputs, general.slots, in_arena, offset, shared, private, work > 0, general.control
        )

    def _new_table(self, arena: Arena) -> Slots:
        general = self.general
        table = general._table.copy()
        table[general._in_arena] = self._offsets + np.uint64(arena.start)
        table[general.layout.sizes_slot] = address(self.sizes)
        return (ctypes.c_uint64 * len(table)).from_buffer(table.data)
