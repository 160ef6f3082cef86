"""A plan as the calls of its kernels, with a slot in a table of addresses for each tensor."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import TypeAlias

from stages.ir.dtypes import Array
from stages.ir.function import Function
from stages.ir.graph import Node, TensorType
from stages.ir.routine import (
    MOST_BYTES,
    Action,
    Draw,
    Limit,
    Need,
    Point,
    Read,
    Require,
    Routine,
    Set,
    StateLayout,
    Swap,
)
from stages.ir.scalar.index import LARGEST_SYMBOL
from stages.ir.sizes import Guard, is_open, largest
from stages.ir.task import Mark, Plan, Step
from stages.run.control import ControlLayout, LateOutput
from stages.run.device import ALWAYS, Call, Jump
from stages.run.executable import Steps
from stages.run.instruction import Instruction
from stages.run.memory import lifetimes_of, moments, plan_bins
from stages.run.weights import Prepared, Weights, forms

BuildRoutines: TypeAlias = Callable[[Sequence[Routine], StateLayout], Function]

# These stand among the names of tensors, as do the numbers of blocks.
SIZES, _TABLE = (), ("table",)
_SCRATCH = 0
_BLAME = "Check the inputs that the sizes come from."


class Listing:
    def __init__(self, plan: Plan, functions: Mapping[str, Function], build: BuildRoutines | None = None) -> None:
        self._plan, graph = plan, plan.graph
        self.instructions = tuple(
            Instruction(
                functions[step.task], [plan.views.get(name, name) for name in step.inputs], [step.output], step.origins
            )
            for step in plan.steps
        )
        self._late = {
            name: result
            for name, result in zip(graph.outputs, plan.results, strict=True)
            if graph.is_inner(graph.types[name].shape)
        }
        ends = (*graph.inputs, *((each,) if each in self._late.values() else each for each in plan.results))
        self.slots: dict[Hashable, int] = {name: slot for slot, name in enumerate(ends)}
        # Of the tensors in the arena, once the others are taken out.
        self.lifetimes = {name: life for name, life in lifetimes_of(plan).items() if name not in self.slots}
        self.calls: list[Call | Jump] = []
        self.origins: list[Sequence[str]] = []
        self.control: ControlLayout | None = None
        self.routines: list[Routine] = []
        self._owners, self._ends, self._homes = list[int](), dict[int, int](), dict[str, Hashable]()
        if plan.marks:
            assert build
            self._add_with_control(build)
        else:
            for number in range(len(plan.steps)):
                self._add_step(number)
        named = self.slots | {name: self.slots[home] for name, home in self._homes.items() if home in self.slots}
        self.steps = Steps(self._owners, named, self._ends)

    def outputs(self) -> dict[str, TensorType]:
        """With 0 for each size that is known only after the run."""
        graph, types = self._plan.graph, self._plan.graph.types
        return {
            name: TensorType(
                tuple(0 if graph.is_inner(size) else size for size in types[name].shape), types[name].dtype
            )
            for name in graph.outputs
        }

    def scratch(self) -> tuple[int, int]:
        """That all threads share and that each has, at the end of the arena. With control it is in a block instead."""
        return _scratch(() if self.control else self.instructions)

    def prepare(self, weights: Weights, threads: int) -> tuple[Prepared, dict[int, Array]]:
        """The weights, which stay for as long as the first is held, and each by its slot."""
        prepared = weights.prepare(self._plan.graph, self.instructions, threads)
        return prepared, {self.slots[form]: memory for form, memory in prepared.memory.items()}

    def _slot(self, name: Hashable) -> int:
        return self.slots.setdefault(self._homes.get(name, name) if isinstance(name, str) else name, len(self.slots))

    def _append(self, call: Call | Jump, origins: Sequence[str]) -> int:
        """A call that is no step's is timed with the next step."""
        self.calls.append(call)
        self.origins.append(origins)
        self._owners.append(min(len(self._ends), max(len(self.instructions) - 1, 0)))
        return len(self.calls) - 1

    def _add_step(self, number: int) -> None:
        instruction, constants = self.instructions[number], self._plan.graph.constants
        names, function = (*instruction.inputs, *instruction.outputs), instruction.function
        buffers = [*((name, "") if name in constants else name for name in names), *forms(instruction)]
        used = list(map(self._slot, (*buffers, *[SIZES] * function.is_open)))
        for symbol in function.kernels:
            self._append((function, symbol, used), instruction.origins)
        self._ends[len(self.calls) - 1] = number

    def _add_with_control(self, build: BuildRoutines) -> None:
        plan, graph, homes = self._plan, self._plan.graph, _Homes(self._plan)
        loose = {
            name: life
            for name, life in self.lifetimes.items()
            if name not in homes.of and is_open(life.nbytes) and (name in homes.within or graph.is_inner(life.nbytes))
        }
        homes.of |= {name: homes.blocks + number for name, number in plan_bins(loose)[0].items()}
        blocks = max((each + 1 for each in homes.of.values() if isinstance(each, int)), default=0)
        self._homes, self.lifetimes = (
            homes.of,
            {name: life for name, life in self.lifetimes.items() if name not in homes.of},
        )

        script = _Script(self, plan, homes)
        for is_step, run in itertools.groupby(moments(plan), lambda each: isinstance(each, Step)):
            if is_step:
                numbers = range(len(self._ends), len(self._ends) + len(list(run)))
                script.make_room([self.instructions[number] for number in numbers])
                for number in numbers:
                    self._add_step(number)
            else:
                for mark in run:
                    assert isinstance(mark, Mark)
                    script.add(mark.node)
        late = {name: script.late(graph.types[name], result) for name, result in self._late.items()}
        script.flush()

        state = StateLayout(script.words, max(blocks, homes.blocks))
        slots = tuple(map(self._slot, range(state.blocks)))
        self.control = ControlLayout(state, self._slot(SIZES), self._slot(_TABLE), slots, tuple(script.pending), late)
        function = build(self.routines, state)
        for (number, used), symbol in zip(script.pending.items(), function.kernels, strict=True):
            self.calls[number] = function, symbol, used


def _scratch(instructions: Sequence[Instruction]) -> tuple[int, int]:
    functions = [each.function for each in instructions]
    return largest(each.shared_scratch for each in functions), largest(each.thread_scratch for each in functions)


class _Homes:
    """The blocks that marks hand on. Each is one value's alone, so whoever makes the value writes it in place.

    Both sides of a branch write the same. A carried value has two, which change places after each turn. A row lies in
    its stack.
    """

    def __init__(self, plan: Plan) -> None:
        self.of: dict[str, Hashable] = {}
        self.blocks = _SCRATCH + 1
        self.swaps: dict[str, list[tuple[int, int]]] = {}  # by the mark that ends the loop
        self.rows: dict[str, tuple[int, int]] = {}  # each one's block, and the number of turns before it
        self.within: set[str] = set()  # what steps write in any region
        opened: list[Mark] = []
        for mark in plan.marks:
            if mark.node.op in ("if", "else", "loop"):
                opened.append(mark)
            elif mark.node.op in ("end_if", "end_loop"):
                (self._join if mark.node.op == "end_if" else self._carry)(opened[-1], mark)
                start = opened.pop() if mark.node.op == "end_loop" else (opened.pop(), opened.pop())[1]
                self.within.update(step.output for step in plan.steps[start.position : mark.position])

    def _new(self, *names: str | None) -> int:
        self.of |= dict.fromkeys(filter(None, names), self.blocks)
        self.blocks += 1
        return self.blocks - 1

    def _join(self, middle: Mark, end: Mark) -> None:
        for index, sides in enumerate(zip(middle.node.inputs, end.node.inputs, strict=True)):
            self._new(*sides, end.results.get(index))

    def _carry(self, start: Mark, end: Mark) -> None:
        initial, ending = start.node.inputs[1:], end.node.inputs[1:]
        self.swaps[end.node.output] = [
            (self._new(first, start.results.get(index), end.results.get(index)), self._new(following))
            for index, (first, following) in enumerate(zip(initial, ending, strict=False))
        ]
        for index, row in enumerate(ending[len(initial) :], len(initial)):
            self.rows[row] = self._new(end.results.get(index)), end.node.attrs["turns"]
            self.of[row] = ("row", row)


class _Script:
    """Writes the routines and the jumps. All that happens between two steps or jumps is one routine."""

    def __init__(self, listing: Listing, plan: Plan, homes: _Homes) -> None:
        self._listing, self._graph, self._homes = listing, plan.graph, homes
        self.words = len(plan.graph.sizes) + plan.graph.inner
        self.pending: dict[int, list[int]] = {}  # the slots of each routine, by the number of its call
        self._guards: defaultdict[int, list[Guard]] = defaultdict(list)
        for guard in plan.graph.guards:
            self._guards[guard.point].append(guard)
        self._point, self._culprit = 0, "the model"
        self._jumps: list[int] = []  # whose targets are still to come
        self._begin()

    def _begin(self) -> None:
        self._actions, self._tensors, self._problems = list[Action](), list[str](), dict[str, None]()

    def _tensor(self, name: str) -> int:
        self._tensors.append(name)
        return len(self._tensors) - 1

    def _status(self, problem: str) -> int:
        self._problems[message := f"{problem.rstrip('.')}. {_BLAME}"] = None
        return list(self._problems).index(message) + 2

    def flush(self) -> None:
        listing = self._listing
        if self._actions:
            listing.routines.append(
                Routine(tuple(self._graph.types[x].dtype for x in self._tensors), tuple(self._actions))
            )
            number = listing._append(Jump(0, 0, 0), (self._culprit, *self._problems))
            self.pending[number] = list(map(listing._slot, (*self._tensors, _TABLE, SIZES)))
        self._begin()

    def _jump(self, flag: Hashable, unless: int, target: int = 0) -> int:
        self.flush()
        return self._listing._append(Jump(self._listing._slot(flag), unless, target), ())

    def _land(self, number: int) -> None:
        """That jump comes here."""
        self.flush()
        calls, jump = self._listing.calls, self._listing.calls[number]
        assert isinstance(jump, Jump)
        calls[number] = jump._replace(target=len(calls))

    def add(self, node: Node) -> None:
        attrs, slot = node.attrs, self._listing._slot
        match node.op:
            case "read_size":
                self._actions.append(Read(attrs["number"], self._tensor(node.inputs[0]), attrs["at"]))
            case "set_sizes":
                for number, value in zip(attrs["numbers"], attrs["values"], strict=True):
                    self._culprit = node.origin or self._culprit
                    status = self._status(f"{self._culprit} comes to a size of {LARGEST_SYMBOL:,} or more")
                    self._actions += Limit(value, LARGEST_SYMBOL, status), Set(number, value)
            case "draw":
                self._actions.append(Draw(self._tensor(node.output)))
            case "if" | "loop":
                self._jumps.append(self._jump(node.inputs[0], True))
            case "else":
                past = self._jump(SIZES, ALWAYS)
                self._land(self._jumps.pop())
                self._jumps.append(past)
            case "end_if":
                self._land(self._jumps.pop())
            case "end_loop":
                self._actions += (Swap((a, b), (slot(a), slot(b))) for a, b in self._homes.swaps[node.output])
                self._jump(node.inputs[0], False, self._jumps[-1] + 1)
                self._land(self._jumps.pop())
        self._point += 1
        self._actions += (Require(each.condition, self._status(each.problem)) for each in self._guards[self._point])

    def make_room(self, instructions: Sequence[Instruction]) -> None:
        """For all that these write."""
        homes, slot, needs = self._homes, self._listing._slot, defaultdict[int, list[int]](list)
        for name in (name for each in instructions for name in each.outputs):
            nbytes = self._graph.types[name].nbytes
            if name in homes.rows:
                block, turns = homes.rows[name]
                needs[block].append(nbytes * (turns + 1))
                self._actions.append(Point(slot(name), slot(block), nbytes * turns))
            elif isinstance(home := homes.of.get(name), int):
                needs[home].append(nbytes)
        scratch = _scratch(instructions)
        for amount in dict.fromkeys(filter(is_open, (*itertools.chain(*needs.values()), *scratch))):
            status = self._status(f"after {self._culprit}, a tensor would be larger than 1 TiB, which is the limit")
            self._actions.append(Limit(amount, MOST_BYTES, status))
        self._actions += (Need(block, largest(each)) for block, each in needs.items())
        self._actions += [Need(_SCRATCH, *scratch)] * any(scratch)
        self.flush()

    def late(self, type: TensorType, result: str) -> LateOutput:
        words = {axis: self.words + axis for axis, size in enumerate(type.shape) if self._graph.is_inner(size)}
        self._actions += (Set(word, type.shape[axis]) for axis, word in words.items())
        self.words += type.rank
        return LateOutput(self._listing._slot(result), words)
