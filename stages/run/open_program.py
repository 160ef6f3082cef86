"""A plan with open sizes as one native call: its memory plan, and what its sizer has to work out."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from stages.errors import quoted
from stages.ir.function import ALIGNMENT, Function
from stages.ir.scalar.index import round_up
from stages.ir.sizes import Condition, Guard, is_open, largest, same, symbol, symbols_of, typical
from stages.ir.task import Plan
from stages.run.cpu import CPU
from stages.run.executable import Arenas
from stages.run.open_executable import HEAD, OpenExecutable, OpenLayout
from stages.run.program import LEAST_SHARED_WORK, SIZES, Lifetime, Listing
from stages.run.weights import Weights

_FURTHEST = 32  # times a value's size, or a part of it

#: Makes the sizer of so many sizes, from the conditions, the answers, and the amounts of bytes that must be in range.
BuildSizer: TypeAlias = Callable[[int, Sequence[Condition], Sequence[int], Sequence[int]], Function]


@dataclass
class _Bin:
    """A stretch of the arena that holds one value after another, and so is as long as the longest of them."""

    sizes: list[int]
    typical: int
    busy_until: int


def plan_bins(lifetimes: Mapping[str, Lifetime]) -> tuple[dict[str, int], list[int]]:
    """Each value's bin, and the bytes of each bin. No two values that are alive together share one, at any sizes.

    A value takes the free bin that is nearest to its own size when the sizes are typical. One of a fixed size stays
    out of those that are much larger, which others will need.
    """
    bins, homes = list[_Bin](), dict[str, int]()
    for name, life in sorted(lifetimes.items(), key=lambda item: item[1].first):
        usual = max(typical(life.nbytes), 1)
        free = [
            (max(each.typical / usual, usual / each.typical), -each.busy_until, number)
            for number, each in enumerate(bins)
            if each.busy_until < life.first
        ]
        distance, _, homes[name] = min(free, default=(_FURTHEST, 0, 0))
        if distance >= _FURTHEST:
            homes[name] = len(bins)
            bins.append(_Bin([], usual, 0))
        home = bins[homes[name]]
        home.sizes.append(life.nbytes)
        home.typical, home.busy_until = max(home.typical, usual), life.last
    return homes, [round_up(largest(each.sizes), ALIGNMENT) for each in bins]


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
    ) -> None:
        graph, listing = plan.graph, Listing(plan, functions)
        sizes_slot = listing.slots.setdefault(SIZES, len(listing.slots))
        homes, bins = plan_bins(listing.lifetimes)
        offsets = [sum(bins[:number]) for number in range(len(bins) + 1)]
        scratch = [largest(getattr(each, kind) for each in functions.values()) for kind in HEAD[1:3]]
        ends = [graph.types[name].nbytes for name in (*graph.inputs, *graph.outputs)]
        # Each byte of the arena is worked on a few times.
        constants = {name for step in plan.steps for name in step.inputs if name in graph.constants}
        work = sum(graph.types[name].nbytes for name in constants) + 4 * (offsets[-1] + sum(ends))
        extents = [extent for name in graph.outputs for extent in graph.types[name].shape]
        answers = [offsets[-1], *scratch, work - LEAST_SHARED_WORK, *extents, *offsets[:-1]]
        guards = [*_of_inputs(plan), *graph.guards]
        amounts = [
            each
            for each in dict.fromkeys([*ends, *scratch, *(life.nbytes for life in listing.lifetimes.values())])
            if is_open(each)
        ]
        self.sizing = len(graph.sizes), [each.condition for each in guards], answers, amounts
        self.sizer, self.calls = build_sizer(*self.sizing), listing.calls
        layout = OpenLayout(
            inputs={name: (graph.types[name].rank, graph.types[name].dtype) for name in graph.inputs},
            outputs={name: (graph.types[name].rank, graph.types[name].dtype) for name in graph.outputs},
            scalars=tuple(graph.scalars),
            slots=len(listing.slots),
            sizes_slot=sizes_slot,
            in_arena={listing.slots[name]: len(HEAD) + len(extents) + number for name, number in homes.items()},
            answers=len(answers),
            guards=tuple(each.problem for each in guards),
        )
        sizer, calls = CPU.calls([(self.sizer, self.sizer.kernels[0], (0, 1))]), CPU.calls(listing.calls)
        self._prepared, by_slot = listing.prepare(weights, threads)
        super().__init__(layout, sizer, calls, by_slot, listing.origins, threads, arenas, listing.steps)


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
