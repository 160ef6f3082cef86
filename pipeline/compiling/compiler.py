"""From a graph to a program: plan it, choose and build each task's schedule, and pack the weights.

Each shape's default would pack a weight in the way that suits that shape best, and every way is another copy. So the
shapes of one model are kept to few packings.
"""

from __future__ import annotations

import threading
import weakref
from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from pipeline.compiling.selection import Selected, require_log, select_schedules
from stages.build import build_function, space_of
from stages.build.compiler import build_for_host, packing_of, shortlist
from stages.build.stretching import stretchable, stretched
from stages.create.partition.tasks import plan_of
from stages.create.passes import Passes
from stages.host import spill, system
from stages.host.threads import in_threads
from stages.ir.function import Function
from stages.ir.graph import Graph, Node, Place, TensorType, places_of, tracer
from stages.ir.reference import Constants
from stages.ir.schedule import Schedule
from stages.ir.target import CudaTarget, Target
from stages.ir.task import Plan
from stages.run.devices import device_of
from stages.run.executable import Arenas
from stages.run.program import Program
from stages.run.weights import Weights
from store.format import Log

_WORTH_A_COPY = 0.1  # of a task's estimated time, for the second copy. It doubles with each further one
_MOST_BUILDERS = 4  # threads. A third of a build is Python, so more would only wait for their turn
_OF_THIS_PROCESS = ("weights", "_arenas", "_packings", "_last", "_made")
_UNTUNED = Selected(Schedule.of(""), "default")  # its schedule is chosen by the thread that builds it


def prefer_held_packing(estimates: Mapping[Schedule, float], held: Collection[Hashable], target: Target) -> Schedule:
    """The best schedule whose packing is `held`, unless the first gains enough on it. The best come first."""
    first = next(iter(estimates))
    limit = estimates[first] * (1 + _WORTH_A_COPY * 2 ** (len(held) - 1))
    return next((each for each in estimates if estimates[each] <= limit and packing_of(each, target) in held), first)


class Packings:
    """Those that one model's weights have been given so far."""

    def __init__(self, target: Target) -> None:
        self._target, self._lock = target, threading.Lock()
        self._held: dict[str, frozenset[Hashable]] = {}  # by weight

    def held(self, plan: Plan) -> dict[str, frozenset[Hashable]]:
        """For each task, those of its largest weight."""
        weights = _largest_weights(plan) if self._held else {}
        return {key: self._held.get(weights.get(key, ""), frozenset()) for key in plan.tasks}

    def note(self, plan: Plan, schedules: Mapping[str, Schedule]) -> None:
        for key, weight in _largest_weights(plan).items():
            with self._lock:
                self._held[weight] = self._held.get(weight, frozenset()) | {packing_of(schedules[key], self._target)}


def _largest_weights(plan: Plan) -> dict[str, str]:
    """For each task with a loop of its own, the model's name for the largest constant that its first call reads."""
    constants, weights = Constants.given(plan.graph), {}
    for key, step in {step.task: step for step in reversed(plan.steps)}.items():
        names = [name for name in step.inputs if name in constants]
        if names and plan.tasks[key].anchor:
            weights[key] = constants.largest_source(max(names, key=lambda name: plan.graph.types[name].nbytes))
    return weights


@dataclass(frozen=True, eq=False)
class Specialisation:
    """A model with every shape known, compiled."""

    source: Graph  # as it was read, before any pass
    plan: Plan
    selected: Mapping[str, Selected]  # by task
    functions: Mapping[str, Function]
    program: Program
    target: Target

    @cached_property
    def written(self) -> Mapping[str, TensorType]:
        """The plan's tensors that a run fills."""
        plan = self.plan
        return {name: plan.graph.types[name] for name in (*(step.output for step in plan.steps), *plan.results)}

    @cached_property
    def places(self) -> Mapping[str, Place]:
        """The model's tensors that can be seen in an input or in what is `written`, by the model's own names."""
        graph = self.plan.graph
        traced = tracer({node.output: node for node in graph.nodes}, {*graph.inputs, *self.written})
        places = {name: place and traced(place) for name, place in places_of(graph).items()}
        for name, result in zip(graph.outputs, self.plan.results, strict=True):
            if name not in graph.inputs:
                places[name] = Place(result, (Node("reshape", (result,), name, {"shape": graph.types[name].shape}),))
        return {name: place for name, place in places.items() if place}

    @cached_property
    def constants(self) -> Constants:
        return Constants(self.source)

    @cached_property
    def constant_places(self) -> Mapping[str, Place]:
        """The model's tensors that are among the `constants`."""
        places = places_of(self.source).items()
        return {name: place for name, place in places if place and place.tensor in self.constants}


@dataclass(frozen=True)
class _Built:
    selected: Selected
    function: Function
    runnable: Function  # on this machine


class Compiler:
    """Compiles the graphs of one model, whose programs then share their weights and their arenas.

    For a foreign target, the programs are of the same kernels in this machine's instructions. They lay out and pack
    what the target's own functions will read.
    """

    def __init__(self, target: Target, passes: Passes, log: Log | None, strict: bool) -> None:
        self._target, self._passes, self._log, self._strict = target, passes, log, strict
        self._inherited: Mapping[str, Mapping[str, Selected]] = {}  # by plan, from the Compiler that this is a copy of
        self._start()
        require_log(log, strict)

    def _start(self) -> None:
        self.weights, self._arenas = Weights(device_of(self._target)), Arenas(device_of(self._target))
        self._packings = Packings(self._target)
        self._last: tuple[str, Mapping[str, Selected]] = "", {}
        self._made: weakref.WeakValueDictionary[str, Specialisation] = weakref.WeakValueDictionary()  # by plan
        self._has_many_shapes = False

    def __getstate__(self) -> dict[str, Any]:
        """A copy has no memory or code, and keeps the schedules that were chosen, whatever has become of the log."""
        chosen = {each.plan.key: each.selected for alive in self._made.valuerefs() if (each := alive())}
        settings = {name: value for name, value in vars(self).items() if name not in _OF_THIS_PROCESS}
        return settings | {"_inherited": {**self._inherited, **chosen}}

    def __setstate__(self, state: Mapping[str, Any]) -> None:
        vars(self).update(state)
        self._start()

    def __call__(self, graph: Graph) -> Specialisation:
        plan, target = plan_of(graph, self._passes, self._target), self._target
        key, logged = self._last
        if plan.key in self._inherited:
            logged = self._inherited[plan.key]
        elif key != plan.key:  # new weights alone are no reason to read the log, or to warn, again
            logged = {} if self._log is None else select_schedules(plan, target, self._log, self._strict)
        self._has_many_shapes |= key not in ("", plan.key)
        held = self._packings.held(plan)

        def build(key: str) -> _Built:
            built = task = plan.tasks[key]
            if (choice := logged.get(key, _UNTUNED)).kind == "default":
                # Where one shape has followed another, more will come.
                built = (stretchable(task, target) if self._has_many_shapes else None) or task
                choice = replace(choice, schedule=prefer_held_packing(shortlist(built, target), held[key], target))
            function = build_function(built, target, choice.schedule)
            runnable = build_for_host(built, target, choice.schedule) if target.is_foreign else function
            if built is not task:
                function, runnable = stretched(function, task), stretched(runnable, task)
            return _Built(choice, function, runnable)

        longest_first = sorted(plan.tasks, key=lambda key: (-len(plan.tasks[key].cuts), -plan.tasks[key].flops))
        # Calls in flight keep most of the cores.
        cores = system.usable_cores() // (_MOST_BUILDERS if self._arenas.in_use else 1)
        built = in_threads(build, longest_first, min(max(cores, 1), _MOST_BUILDERS))
        selected = {key: built[key].selected for key in plan.tasks}
        functions = {key: built[key].function for key in plan.tasks}
        self._last, before = (plan.key, selected), self.weights.nbytes
        self._packings.note(plan, {key: each.schedule for key, each in selected.items()})
        program = program_of(
            plan, {key: each.runnable for key, each in built.items()}, target, self.weights, self._arenas
        )
        if self.weights.nbytes - before >= spill.LEAST_BYTES:
            _tidy(graph)
        made = self._made[plan.key] = Specialisation(graph, plan, selected, functions, program, target)
        return made


def _tidy(graph: Graph) -> None:
    """Give back the memory that serving does not need. It takes some milliseconds, and so is for large models."""
    spill.page_out(graph.constants.values())
    space_of.cache_clear()
    system.release_heap()
    system.release_code("llvmlite")


def program_of(
    plan: Plan,
    functions: Mapping[str, Function],
    target: Target,
    weights: Weights | None = None,
    arenas: Arenas | None = None,
) -> Program:
    if isinstance(target, CudaTarget):
        from stages.run.cuda.program import GraphProgram

        return GraphProgram(plan, functions, weights, arenas)
    return Program(plan, functions, target.threads, weights, arenas)
