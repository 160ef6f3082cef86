"""From a graph to a program: plan it, choose and build each task's schedule, and pack the weights.

Each shape's default would pack a weight in the way that suits that shape best, and every way is another copy. So the
shapes of one model are kept to few packings.
"""

from __future__ import annotations

import functools
import threading
import weakref
from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from pipeline.compiling.code import Compiled, OpenCode, Specialisation
from pipeline.compiling.coverage import Coverage
from pipeline.compiling.precision import Limit, Wider, require_cpu
from pipeline.compiling.selection import Selected, require_log, select_schedules
from stages.build import build_function, space_of
from stages.build.compiler import build_for_host, build_routines, build_sizer, packing_of, shortlist
from stages.create.partition.tasks import plan_of
from stages.create.passes import Passes
from stages.host import spill, system
from stages.host.threads import in_threads
from stages.ir.function import Function
from stages.ir.graph import Graph
from stages.ir.reference import Constants
from stages.ir.schedule import Schedule
from stages.ir.sizes import SizeNeededError
from stages.ir.target import CudaTarget, Target
from stages.ir.task import Plan, Task
from stages.run.control import Dice
from stages.run.devices import device_of
from stages.run.executable import Arenas
from stages.run.open_program import OpenProgram
from stages.run.program import Program
from stages.run.weights import Weights
from store.format import Log

Code = TypeVar("Code", bound=Compiled)

_WORTH_A_COPY = 0.1  # of a task's estimated time, for the second copy. It doubles with each further one
_MANY_TASKS = 16  # building these leaves tens of megabytes behind, however small their weights are
_MOST_BUILDERS = 4  # threads. A third of a build is Python, so more would only wait for their turn
_OF_THIS_PROCESS = ("weights", "_arenas", "_packings", "_dice", "_last", "_made")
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

    def __init__(
        self,
        target: Target,
        passes: Passes,
        log: Log | None,
        strict: bool,
        seed: int | None = None,
        limit: Limit | None = None,
    ) -> None:
        if limit:
            require_cpu(target)
        self.limit = limit
        self._target, self._passes, self._log, self.seed = target, passes, log, seed
        self.coverage = Coverage(log, target, passes, strict, limit)
        self._inherited: Mapping[str, Mapping[str, Selected]] = {}  # by plan, from the Compiler that this is a copy of
        self._start()
        require_log(log, strict)

    def _start(self) -> None:
        self.weights, self._arenas = Weights(device_of(self._target)), Arenas(device_of(self._target))
        self._packings, self._dice = Packings(self._target), Dice(self.seed)
        self._last: tuple[str, Mapping[str, Selected]] = "", {}
        self._made: weakref.WeakValueDictionary[str, Compiled] = weakref.WeakValueDictionary()  # by plan

    def __getstate__(self) -> dict[str, Any]:
        """A copy has no memory or code, and keeps the schedules that were chosen, whatever has become of the log."""
        chosen = {each.plan.key: each.selected for alive in self._made.valuerefs() if (each := alive())}
        settings = {name: value for name, value in vars(self).items() if name not in _OF_THIS_PROCESS}
        return settings | {"_inherited": {**self._inherited, **chosen}}

    def __setstate__(self, state: Mapping[str, Any]) -> None:
        vars(self).update(state)
        self._start()

    @property
    def has_control(self) -> bool:
        return not isinstance(self._target, CudaTarget)

    @property
    def keeps_sizes_open(self) -> bool:
        """CUDA's templates need fixed sizes, and so may a caller's own pass."""
        return self.has_control and all(isinstance(each, str) for each in self._passes.passes)

    def __call__(self, graph: Graph, wider: Wider = tuple) -> Specialisation:
        def link(code: Specialisation, functions: Mapping[str, Function]) -> None:
            code.program = program_of(code.plan, functions, self._target, self.weights, self._arenas, self._dice)

        return self._compile(graph, Specialisation, link, wider)

    def open(self, graph: Graph, wider: Wider = tuple) -> OpenCode:
        """Raises SizeNeededError if a task cannot be built for open sizes."""

        def link(code: OpenCode, functions: Mapping[str, Function]) -> None:
            code.program = open_program_of(code.plan, functions, self._target, self.weights, self._arenas, self._dice)

        return self._compile(graph, OpenCode, link, wider)

    def _compile(
        self, graph: Graph, kind: type[Code], link: Callable[[Code, Mapping[str, Function]], None], wider: Wider
    ) -> Code:
        passes, target = self._passes, self._target
        plan, precision = (
            self.limit.plan(graph, passes, target, wider) if self.limit else (plan_of(graph, passes, target), None)
        )
        key, logged = self._last
        if plan.key in self._inherited:
            logged = self._inherited[plan.key]
        elif key != plan.key:  # new weights alone are no reason to read the log, or to warn, again
            logged = {} if self._log is None else select_schedules(plan, target, self._log)
            self.coverage.note(plan, logged)
        held = self._packings.held(plan)

        def build(key: str) -> _Built:
            task = plan.tasks[key]
            try:
                if (choice := logged.get(key, _UNTUNED)).kind == "default":
                    choice = replace(choice, schedule=prefer_held_packing(shortlist(task, target), held[key], target))
                function = build_function(task, target, choice.schedule)
            except SizeNeededError:
                origins = next(step.origins for step in plan.steps if step.task == key)
                culprit = origins[task.graph.nodes.index(task.anchor) if task.anchor else 0]
                raise SizeNeededError(f"{culprit} has no code for open sizes.") from None
            return _Built(
                choice, function, build_for_host(task, target, choice.schedule) if target.is_foreign else function
            )

        longest_first = sorted(plan.tasks, key=lambda key: _effort(plan.tasks[key]), reverse=True)
        # Calls in flight keep most of the cores.
        cores = system.usable_cores() // (_MOST_BUILDERS if self._arenas.in_use else 1)
        built = in_threads(build, longest_first, min(max(cores, 1), _MOST_BUILDERS))
        selected = {key: built[key].selected for key in plan.tasks}
        functions = {key: built[key].function for key in plan.tasks}
        self._last, before = (plan.key, selected), self.weights.nbytes
        self._packings.note(plan, {key: each.schedule for key, each in selected.items()})
        link(
            made := kind(graph, plan, selected, functions, target), {key: each.runnable for key, each in built.items()}
        )
        if self.weights.nbytes - before >= spill.LEAST_BYTES or (not before and len(plan.tasks) >= _MANY_TASKS):
            _tidy(graph, plan)
        made.precision, self._made[plan.key] = precision, made
        return made


def _effort(task: Task) -> tuple[int, bool, int]:
    """Of building it, which follows its structure more than its sizes."""
    return len(task.cuts), task.anchor is not None, len(task.graph.nodes)


def _tidy(graph: Graph, plan: Plan) -> None:
    """Give back the memory that serving does not need. It takes some milliseconds, and so is for large models."""
    spill.page_out([*graph.constants.values(), *Constants.given(plan.graph).originals])
    space_of.cache_clear()
    system.release_heap()
    system.release_code("llvmlite")


def open_program_of(
    plan: Plan,
    functions: Mapping[str, Function],
    target: Target,
    weights: Weights,
    arenas: Arenas,
    dice: Dice | None = None,
) -> OpenProgram:
    sizer, routines = (functools.partial(each, target=_here(target)) for each in (build_sizer, build_routines))
    return OpenProgram(plan, functions, sizer, target.threads, weights, arenas, routines, dice)


def _here(target: Target) -> Target:
    return Target.parse() if target.is_foreign else target


def program_of(
    plan: Plan,
    functions: Mapping[str, Function],
    target: Target,
    weights: Weights | None = None,
    arenas: Arenas | None = None,
    dice: Dice | None = None,
) -> Program:
    if isinstance(target, CudaTarget):
        from stages.run.cuda.program import GraphProgram

        return GraphProgram(plan, functions, weights, arenas)
    routines = functools.partial(build_routines, target=_here(target))
    return Program(plan, functions, target.threads, weights, arenas, build_routines=routines, dice=dice)
