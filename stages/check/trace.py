"""Checking a model step by step."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from stages.check.comparison import task_mismatch
from stages.ir.dtypes import Array
from stages.ir.reference import Constants
from stages.ir.target import Target
from stages.ir.task import Plan, Step


class Trace:
    """What the steps of one run read and wrote.

    The reference is given what a step was given, so no step is blamed for an earlier one.
    """

    def __init__(self, plan: Plan, target: Target, values: dict[str, Array]) -> None:
        """`values` are the inputs and the steps' outputs, so far."""
        self._plan, self._target, self.values = plan, target, values
        self.constants = Constants.given(plan.graph)

    def value(self, name: str) -> Array:
        type, source = self._plan.graph.types[name], self._plan.views.get(name, name)
        if not type.size:
            return np.empty(type.shape, type.dtype.numpy)
        return (self.values[source] if source in self.values else self.constants[source]).reshape(type.shape)

    def operands(self, step: Step) -> dict[str, Array]:
        """By the names that its task has for them."""
        return dict(zip(self._plan.tasks[step.task].graph.inputs, map(self.value, step.inputs), strict=True))

    def mismatch(self, step: Step, shown: Callable[[Array], tuple[str, Array]] | None = None) -> str | None:
        """What is wrong with a step's output, or None."""
        task = self._plan.tasks[step.task]
        actual = {task.output: self.value(step.output)}
        return task_mismatch(task.graph, self.operands(step), actual, self._target, shown, in_model=True)
