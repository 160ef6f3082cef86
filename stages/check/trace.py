"""Checking a model step by step."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from stages.check.comparison import task_mismatch
from stages.errors import quoted
from stages.ir.dtypes import Array
from stages.ir.graph import Shape, TensorType
from stages.ir.reference import Constants
from stages.ir.sizes import by_number
from stages.ir.target import Target
from stages.ir.task import Plan, Step, Task

#: Gives a view of a running model's memory, from the name under which a tensor is stored and its type.
Look: TypeAlias = Callable[[str, TensorType], Array]


class Trace:
    """What the steps of one run read and wrote. Of a step in a loop, it has the latest.

    The reference is given what a step was given, so no step is blamed for an earlier one.
    """

    def __init__(self, plan: Plan, target: Target, values: dict[str, Array]) -> None:
        """`values` are the inputs and the steps' outputs, so far."""
        self._plan, self._target, self.values = plan, target, values
        self.constants = Constants.given(plan.graph)
        self.sizes: Shape = ()  # of a model with control, at the latest step
        self._count, self._written = len(plan.graph.sizes) + plan.graph.inner, {step.output for step in plan.steps}
        self._last_tasks: dict[str, tuple[Shape, Task]] = {}

    def type(self, name: str) -> TensorType:
        return self._plan.graph.types[name].given(by_number(self.sizes))

    def task(self, step: Step) -> Task:
        if self._last_tasks.get(step.task, (None,))[0] != self.sizes:
            self._last_tasks[step.task] = self.sizes, self._plan.tasks[step.task].given(by_number(self.sizes))
        return self._last_tasks[step.task][1]

    def note(self, number: int, sizes: Array, look: Look) -> str | None:
        """Copy what a step has just written, and what marks have given it. Says if another operand was overwritten."""
        plan, step, problem = self._plan, self._plan.steps[number], None
        self.sizes = tuple(sizes[: self._count].tolist())
        for name in (*step.inputs, step.output):
            source = plan.views.get(name, name)
            if source in self.constants or source in plan.graph.inputs:
                continue
            type = self.type(source)
            now = look(source, type) if type.size else np.empty(type.shape, type.dtype.numpy)
            if source == step.output or source not in self._written:
                self.values[source] = now.copy()
            elif type.size and now.tobytes() != self.values[source].tobytes():
                problem = f"its operand {quoted(source)} has been overwritten"
        return problem

    def value(self, name: str) -> Array:
        type, source = self.type(name), self._plan.views.get(name, name)
        if not type.size:
            return np.empty(type.shape, type.dtype.numpy)
        return (self.values[source] if source in self.values else self.constants[source]).reshape(type.shape)

    def operands(self, step: Step) -> dict[str, Array]:
        """By the names that its task has for them."""
        return dict(zip(self._plan.tasks[step.task].graph.inputs, map(self.value, step.inputs), strict=True))

    def mismatch(self, step: Step, shown: Callable[[Array], tuple[str, Array]] | None = None) -> str | None:
        """What is wrong with a step's output, or None."""
        task = self.task(step)
        actual = {task.output: self.value(step.output)}
        if not actual[task.output].size:
            return None
        return task_mismatch(task.graph, self.operands(step), actual, self._target, shown, in_model=True)
