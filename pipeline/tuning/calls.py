"""A whole model in the timing worker: with each set of functions, and with the inputs of one case."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import TypeAlias

from pipeline.compiling.compiler import open_program_of, program_of
from stages.ir.dtypes import Array
from stages.ir.function import Function
from stages.ir.sizes import by_number
from stages.ir.target import Target
from stages.ir.task import Plan
from stages.ir.workload import Case
from stages.run.control import Dice
from stages.run.devices import device_of
from stages.run.executable import Arenas, Executable
from stages.run.open_program import OpenProgram
from stages.run.random_inputs import fill_arguments
from stages.run.weights import Weights

Functions: TypeAlias = Mapping[str, Function]  # by task


class Programs:
    """They share their weights, and every call of any of them draws the same random numbers."""

    def __init__(self, plan: Plan, target: Target, beside: Programs | None = None) -> None:
        self.plan, self.target = plan, target
        self._weights: Weights = beside._weights if beside else Weights(device_of(target))
        self._arenas: Arenas = beside._arenas if beside else Arenas()
        self._made: dict[tuple[str, ...], Executable | OpenProgram] = {}

    def __call__(self, functions: Functions) -> Executable | OpenProgram:
        plan, identity = self.plan, tuple(functions[key].digest for key in self.plan.tasks)
        if identity not in self._made:
            dice = Dice(0, repeats=True)
            self._made[identity] = (
                open_program_of(plan, functions, self.target, self._weights, self._arenas, dice)
                if plan.graph.has_open_inputs
                else program_of(plan, functions, self.target, self._weights, dice=dice)
            )
        return self._made[identity]


class ModelCall:
    """The case's own inputs come first, then those that are `given`, and then seeded ones."""

    def __init__(self, programs: Programs, case: Case, seed: int, given: Mapping[str, Array]) -> None:
        self._programs, self._case, self.share, graph = programs, case, case.share, programs.plan.graph
        known = {**given, **case.given}
        self.inputs = {name: known[name] for name in graph.inputs if name in known}
        if len(self.inputs) < len(graph.inputs):
            self.inputs = fill_arguments(self.plan.graph, seed, self.inputs)
        shapes = ", ".join(str(array.shape) for array in list(self.inputs.values())[:2])
        self.where = f" with the input shapes {shapes}" if graph.has_open_inputs else case.label and f" on {case.label}"
        self._sized: dict[OpenProgram, Executable] = {}

    @cached_property
    def plan(self) -> Plan:
        plan = self._programs.plan
        return plan.given(by_number(self._case.sizes)) if plan.graph.has_open_inputs else plan

    def program(self, functions: Functions) -> Executable:
        if not isinstance(program := self._programs(functions), OpenProgram):
            return program
        if program not in self._sized:
            shapes = [array.shape for array in self.inputs.values()]
            self._sized[program] = program.at(shapes, self._case.sizes[sum(map(len, shapes)) :])
        return self._sized[program]
