"""A plan with open sizes as one native call: its memory plan, and what its sizer has to work out."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

from stages.errors import quoted
from stages.ir.function import Function
from stages.ir.sizes import Condition, Guard, is_open, same, symbol, symbols_of
from stages.ir.task import Plan
from stages.run.control import Dice
from stages.run.cpu import CPU
from stages.run.executable import Arenas
from stages.run.listing import SIZES, BuildRoutines, Listing
from stages.run.memory import plan_bins
from stages.run.open_executable import HEAD, OpenExecutable, OpenLayout
from stages.run.program import LEAST_SHARED_WORK, has_inner_work
from stages.run.weights import Weights

#: Makes the sizer of so many sizes, from the conditions, the answers, and the amounts of bytes that must be in range.
BuildSizer: TypeAlias = Callable[[int, Sequence[Condition], Sequence[int], Sequence[int]], Function]


class OpenProgram(OpenExecutable):
    """A plan with a function for each of its tasks, on a CPU."""

    def __init__(
        self,
        plan: Plan,
        functions: Mapping[str, Function],
        build_sizer: BuildSizer,
        threads: int,
        weights: Weights,
        arenas: Arenas,
        build_routines: BuildRoutines | None = None,
        dice: Dice | None = None,
    ) -> None:
        graph, listing = plan.graph, Listing(plan, functions, build_routines)
        sizes_slot = listing.slots.setdefault(SIZES, len(listing.slots))
        homes, bins = plan_bins(listing.lifetimes)
        offsets = [sum(bins[:number]) for number in range(len(bins) + 1)]
        scratch, outputs = listing.scratch(), listing.outputs().values()
        ends = [type.nbytes for type in (*(graph.types[name] for name in graph.inputs), *outputs)]
        # Each byte of the arena is worked on a few times.
        constants = {name for step in plan.steps for name in step.inputs if name in graph.constants}
        work = sum(graph.types[name].nbytes for name in constants) + 4 * (offsets[-1] + sum(ends))
        work += LEAST_SHARED_WORK * has_inner_work(plan)
        extents = [extent for type in outputs for extent in type.shape]
        answers = [offsets[-1], *scratch, work - LEAST_SHARED_WORK, *extents, *offsets[:-1]]
        guards = [*_of_inputs(plan), *graph.first_guards]
        amounts = [
            each
            for each in dict.fromkeys([*ends, *scratch, *(life.nbytes for life in listing.lifetimes.values())])
            if is_open(each)
        ]
        self.sizing = len(graph.sizes), [each.condition for each in guards], answers, amounts
        self.sizer, self.calls, self.routines = build_sizer(*self.sizing), listing.calls, listing.routines
        layout = OpenLayout(
            inputs={name: (graph.types[name].rank, graph.types[name].dtype) for name in graph.inputs},
            outputs={name: (graph.types[name].rank, graph.types[name].dtype) for name in graph.outputs},
            scalars=tuple(graph.scalars),
            slots=len(listing.slots),
            sizes_slot=sizes_slot,
            in_arena={listing.slots[name]: len(HEAD) + len(extents) + number for name, number in homes.items()},
            answers=len(answers),
            guards=tuple(each.problem for each in guards),
            control=listing.control,
        )
        sizer, calls = CPU.calls([(self.sizer, self.sizer.kernels[0], (0, 1))]), CPU.calls(listing.calls)
        self._prepared, by_slot = listing.prepare(weights, threads)
        super().__init__(layout, sizer, calls, by_slot, listing.origins, threads, arenas, listing.steps, dice)


def _of_inputs(plan: Plan) -> list[Guard]:
    """That each size is what the plan takes it for, unless it is a symbol itself."""
    graph, guards = plan.graph, list[Guard]()
    labels = [f"dimension {axis} of {quoted(name)}" for name in graph.inputs for axis in range(graph.types[name].rank)]
    labels += (f"the value of {quoted(name)}" for name in graph.scalars)
    for number, (size, label) in enumerate(zip(graph.sizes, labels, strict=True)):
        others = symbols_of(size)
        if others and size == symbol(number, others[0].typical):
            continue
        wanted = f"follow from {' and '.join(labels[each.number] for each in others)}" if others else f"be {size}"
        because = f", since {graph.reasons[number]} otherwise" if number in graph.reasons else ""
        guards.append(Guard(same(symbol(number, 0), size), f"{label} must {wanted}{because}"))
    return guards
