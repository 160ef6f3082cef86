"""A plan and its functions as one native call, with every intermediate value placed in one arena."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import cast

from stages.host.system import require_memory
from stages.ir.function import Function
from stages.ir.target import thread_count
from stages.ir.task import Plan
from stages.run.control import Dice
from stages.run.cpu import CPU
from stages.run.device import Call, Device
from stages.run.executable import Arenas, Executable, Layout
from stages.run.listing import BuildRoutines, Listing
from stages.run.memory import plan_memory
from stages.run.weights import Weights

LEAST_SHARED_WORK = 1 << 15  # operations and bytes


def has_inner_work(plan: Plan) -> bool:
    """Then there is no telling how much work a call has."""
    graph = plan.graph
    return bool(graph.inner) and any(graph.is_inner(graph.types[step.output].shape) for step in plan.steps)


class Program(Executable):
    """A plan with a function for each of its tasks. Any number of threads may run it at once."""

    def __init__(
        self,
        plan: Plan,
        functions: Mapping[str, Function],
        threads: int,
        weights: Weights | None = None,
        arenas: Arenas | None = None,
        device: Device = CPU,
        build_routines: BuildRoutines | None = None,
        dice: Dice | None = None,
    ) -> None:
        graph, threads, listing = plan.graph, thread_count(threads), Listing(plan, functions, build_routines)
        self.instructions, self.calls, self.routines = listing.instructions, listing.calls, listing.routines
        shared_scratch, thread_scratch = listing.scratch()
        offsets, scratch_offset = plan_memory(listing.lifetimes)
        work = sum(count * (plan.tasks[key].flops + plan.tasks[key].nbytes) for key, count in plan.counts.items())
        layout = Layout(
            inputs={name: graph.types[name] for name in graph.inputs},
            outputs=listing.outputs(),
            slots=len(listing.slots),
            in_arena={listing.slots[name]: offset for name, offset in offsets.items()},
            scratch_offset=scratch_offset,
            shared_scratch=shared_scratch,
            thread_scratch=thread_scratch,
            is_parallel=work >= LEAST_SHARED_WORK or has_inner_work(plan),
            control=listing.control,
        )
        if device is CPU:
            constants = {name for step in plan.steps for name in step.inputs if name in graph.constants}
            held = (*layout.outputs.values(), *(graph.types[name] for name in constants))
            require_memory(layout.arena_bytes(threads) + sum(type.nbytes for type in held), "the model")
        calls = device.calls(cast("Sequence[Call]", self.calls))  # first, so that packing finds its code loaded
        self._prepared, by_slot = listing.prepare(weights or Weights(device), threads)
        super().__init__(layout, calls, by_slot, listing.origins, threads, arenas, device, listing.steps, dice)
