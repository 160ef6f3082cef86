"""Code for one set of shapes, and the cache that holds it for a model which leaves some open."""

from __future__ import annotations

import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy.typing as npt

from pipeline.selection import Selected, require_log, select_schedules
from pipeline.sharing import Packings, thriftiest
from stages.build import build_function, space_of
from stages.build.compiler import build_for_host, shortlist
from stages.build.stretching import stretchable, stretched
from stages.create.model import Blueprint, ValuesNeededError
from stages.create.passes import Passes
from stages.create.shapes import bind_shapes, narrow_shapes
from stages.create.tasks import plan_of
from stages.ir import shelf, system
from stages.ir.constants import Constants
from stages.ir.dtypes import Array
from stages.ir.function import Function
from stages.ir.graph import Graph, Node, Place, Shape, Signature, TensorType, quoted
from stages.ir.places import places_of, tracer
from stages.ir.schedule import Schedule
from stages.ir.target import Target
from stages.ir.task import Plan
from stages.ir.threads import in_threads
from stages.run.arrays import as_tensor, readable, require_inputs
from stages.run.devices import device_of
from stages.run.executable import Arenas
from stages.run.program import Program
from stages.run.staged import program_of
from stages.run.weights import Weights
from store.errors import PipelineError
from store.forking import fork_safe, unforked
from store.format import Log

_Request: TypeAlias = tuple[Mapping[str, Shape], Mapping[str, Array]]  # the inputs' shapes, and the deciding values

_MOST_BUILDERS = 4  # threads. A third of a build is Python, so more would only wait for their turn
_UNTUNED = Selected(Schedule.of(""), "default")  # its schedule is chosen by the thread that builds it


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
        self.weights, self._arenas = Weights(device_of(target)), Arenas(device_of(target))
        self._packings = Packings(target)
        self._last: tuple[str, Mapping[str, Selected]] = "", {}
        self._has_many_shapes = False
        require_log(log, strict)

    def __call__(self, graph: Graph) -> Specialisation:
        plan, target = plan_of(graph, self._passes, self._target), self._target
        key, logged = self._last
        if key != plan.key:  # new weights alone are no reason to read the log, or to warn, again
            logged = {} if self._log is None else select_schedules(plan, target, self._log, self._strict)
        self._has_many_shapes |= key not in ("", plan.key)
        held = self._packings.held(plan)

        def build(key: str) -> _Built:
            built = task = plan.tasks[key]
            if (choice := logged.get(key, _UNTUNED)).kind == "default":
                # Where one shape has followed another, more will come.
                built = (stretchable(task, target) if self._has_many_shapes else None) or task
                choice = replace(choice, schedule=thriftiest(shortlist(built, target), held[key], target))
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
        if self.weights.nbytes - before >= shelf.LEAST_BYTES:
            _tidy(graph)
        return Specialisation(graph, plan, selected, functions, program, target)


def _tidy(graph: Graph) -> None:
    """Give back the memory that serving does not need. It takes some milliseconds, and so is for large models."""
    shelf.put_back(graph.constants.values())
    space_of.cache_clear()
    system.release_heap()
    system.release_code("llvmlite")


class Specialisations:
    """Keeps those that were prepared, and the `most` others that were used last.

    Only callers who need the same new one wait for each other.
    """

    def __init__(
        self,
        blueprint: Blueprint,
        shapes: Mapping[str, Sequence[int]],
        dims: Mapping[str, int],
        compile: Callable[[Graph], Specialisation],
        most: int,
    ) -> None:
        if not isinstance(most, int) or most < 1:
            raise PipelineError(f"cache_size must be a whole number above 0, not {most!r}.")
        self.blueprint, self._compile, self._most = blueprint, compile, most
        self._declared = {name: each.shape for name, each in blueprint.inputs.items()}
        self._narrowed = narrow_shapes(self._declared, shapes, dims)
        self._shapes, self._dims = dict(shapes), dict(dims)
        self.inputs = {name: Signature(self._narrowed[name], each.dtype) for name, each in blueprint.inputs.items()}
        #: Whether there can be more than one.
        self.is_open = not all(
            shape is not None and all(isinstance(size, int) for size in shape) for shape in self._narrowed.values()
        )
        #: The one of a model that is not open, while it is up to date.
        self.sole: Specialisation | None = None

        self._lock = fork_safe(threading.Lock())  # for what follows, and never held while compiling or freeing
        self._ready: OrderedDict[Hashable, Specialisation] = OrderedDict()
        self._prepared: set[Hashable] = set()
        self._requests: dict[Hashable, _Request] = {}  # of those that are ready, or would be but for a `change`
        self._turns: dict[Hashable, threading.Lock] = {}  # of those that are being compiled
        self._deciding: tuple[str, ...] = ()  # inputs whose values have been needed
        self._changed: Mapping[str, Array] = {}  # parameters; replaced, never altered
        self._outdated: list[Specialisation] = []  # kept until the next is made, which takes over their weights

    def held(self) -> list[Specialisation]:
        """The one that was used last comes last."""
        with self._lock:
            return list(self._ready.values() or self._outdated)

    def shapes(self) -> list[dict[str, Shape]]:
        """Of the inputs of each that is `current`. The one that was used last comes last."""
        with self._lock:
            return [dict(self._requests[key][0]) for key in self._by_age()]

    def _by_age(self) -> list[Hashable]:
        return [*(key for key in self._requests if key not in self._ready), *self._ready]

    def current(self) -> list[tuple[Specialisation, Mapping[str, Array]]]:
        """Each with the values that decided its shapes, in the order in which they were first made.

        Those that a `change` has outdated are made again.
        """
        with self._lock:
            known = [(self._ready.get(key), *request) for key, request in self._requests.items()]
        return [(ready or self._cached(shapes, values, for_good=False), values) for ready, shapes, values in known]

    def parameter(self, name: str) -> Array:
        return self._changed.get(name, self.blueprint.parameters[name])

    def change(self, name: str, value: Array) -> None:
        """Calls in flight finish with the old value. `value` must be an array that nobody else holds."""
        with self._lock:
            self._changed, self.sole = {**self._changed, name: value}, None
            self._outdated += self._ready.values()
            self._ready.clear()

    def for_sizes(
        self, shapes: Mapping[str, Sequence[int]], dims: Mapping[str, int], values: Mapping[str, npt.ArrayLike]
    ) -> Specialisation:
        """It is kept for good. Raises ValuesNeededError if `values` lack an input that decides a shape."""
        arrays = {name: as_tensor(name, value, "numbers") for name, value in values.items()}
        shapes = {**self._shapes, **{name: array.shape for name, array in arrays.items()}, **shapes}
        return self._find(bind_shapes(self._declared, shapes, {**self._dims, **dims}), arrays, for_good=True)

    def for_inputs(self, inputs: Mapping[str, npt.ArrayLike]) -> tuple[Specialisation, Mapping[str, npt.ArrayLike]]:
        """Also those of the inputs that its program takes."""
        if sole := self.sole:
            return sole, inputs
        try:
            # Only a program that takes every input is filed under shapes alone, and it checks the rest itself.
            if known := self._look_up(tuple([inputs[name].shape for name in self.inputs])):  # type: ignore[union-attr]
                return known, inputs
        except (LookupError, AttributeError, TypeError):
            pass
        require_inputs(inputs, self.inputs)
        arrays = {name: as_tensor(name, inputs[name], each.dtype) for name, each in self.inputs.items()}
        found = self._find({name: array.shape for name, array in arrays.items()}, arrays)
        return found, {name: arrays[name] for name in found.program.inputs}

    def _find(self, shapes: Mapping[str, Shape], arrays: Mapping[str, Array], for_good: bool = False) -> Specialisation:
        while True:
            values = {
                name: readable(name, arrays[name], TensorType(shapes[name], self.inputs[name].dtype)).copy()
                for name in self._deciding
                if name in arrays
            }
            try:
                return self._cached(shapes, values, for_good)
            except ValuesNeededError as error:
                with self._lock:
                    self.is_open, self._deciding = True, tuple(sorted({*self._deciding, *error.names}))
                if lacking := [name for name in error.names if name not in arrays]:
                    listed = ", ".join(map(quoted, lacking))
                    raise ValuesNeededError(f"the value of {listed} decides a shape. Pass values=.", lacking) from None
                if values.keys() >= set(error.names):
                    raise

    def _cached(self, shapes: Mapping[str, Shape], values: Mapping[str, Array], for_good: bool) -> Specialisation:
        key = (*shapes.values(), *((name, value.tobytes()) for name, value in values.items()))
        if for_good:
            with self._lock:
                self._prepared.add(key)
        if found := self._look_up(key):
            return found
        ours = os.getpid(), key  # a forked child inherits turns that nobody will end
        with self._lock:
            turn = self._turns.setdefault(ours, threading.Lock())
        try:
            with turn, unforked():  # a pass that forks must not wait for those who wait for it
                return self._look_up(key) or self._add(key, shapes, values)
        finally:
            with self._lock:
                if self._turns.get(ours) is turn:
                    del self._turns[ours]

    def _look_up(self, key: Hashable) -> Specialisation | None:
        with self._lock:
            if found := self._ready.get(key):
                self._ready.move_to_end(key)
            return found

    def _add(self, key: Hashable, shapes: Mapping[str, Shape], values: Mapping[str, Array]) -> Specialisation:
        changed = self._changed
        made = self._compile(self.blueprint.graph(bind_shapes(self._narrowed, shapes, {}), {**changed, **values}))
        with self._lock:
            if changed is self._changed:
                self._ready[key], self.sole = made, None if self.is_open else made
                dropped, self._outdated = self._outdated, []  # freed on return, outside the lock
                self._requests[key] = shapes, values
                for each in [each for each in self._by_age() if each not in self._prepared][: -self._most]:
                    del self._requests[each]
                    dropped += [self._ready.pop(each)] if each in self._ready else []
        return made
