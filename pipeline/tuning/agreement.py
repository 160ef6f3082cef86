"""Whether a model with new kernels gives the results of the model with the default ones."""

from __future__ import annotations

from collections.abc import Collection, Mapping

import numpy as np

from stages.check.comparison import mismatch, model_tolerance, task_mismatch
from stages.check.leeway import after_steps
from stages.ir.constants import Constants
from stages.ir.dtypes import Array
from stages.ir.target import Target
from stages.ir.task import Plan
from stages.run.program import Program


def disagreement(
    plan: Plan,
    target: Target,
    tuned: Program,
    changed: Collection[str],
    inputs: Mapping[str, Array],
    expected: Mapping[str, Array],
) -> str | None:
    """What is wrong with the tuned model, in which the tasks `changed` have new code, or None.

    A sum taken in another order may tip an argmax or a quantiser, and all that follows then differs by any amount. So
    an output behind a step may differ, if each new kernel is right for the very values that it met in the model.
    """
    tolerance, actual, stepped = model_tolerance(plan.graph, target), tuned.run(inputs), after_steps(plan.graph)
    if not mismatch(actual, expected, tolerance):
        return None
    if problem := mismatch(actual, {name: each for name, each in expected.items() if name not in stepped}, tolerance):
        return problem

    types, constants = plan.graph.types, Constants.given(plan.graph)
    values = dict(zip(tuned.inputs, tuned.readable(inputs), strict=True))
    values |= {step.output: np.empty(types[step.output].shape, types[step.output].dtype.numpy) for step in plan.steps}
    tuned.run_apart(values)

    def value(name: str) -> Array:
        source, type = plan.views.get(name, name), types[name]
        if not type.size:
            return np.empty(type.shape, type.dtype.numpy)
        return (values[source] if source in values else constants[source]).reshape(type.shape)

    for step in (step for step in plan.steps if step.task in changed):
        task = plan.tasks[step.task]
        operands = dict(zip(task.graph.inputs, map(value, step.inputs), strict=True))
        if problem := task_mismatch(task.graph, operands, {task.output: value(step.output)}, target):
            return f"in {task.name}, {problem}"
    # What was checked must be what the model gives when its values share an arena.
    apart = zip(actual.items(), plan.results, strict=True)
    return mismatch(actual, {name: value(result).reshape(each.shape) for (name, each), result in apart}, tolerance)
