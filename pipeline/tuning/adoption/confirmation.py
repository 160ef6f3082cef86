"""Whether the whole model is right and faster with the new kernels. It runs in the timing worker."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from pipeline.compiling.compiler import program_of
from pipeline.tuning.adoption.race import Ratio, race, ratio_of
from stages.check.comparison import mismatch, model_tolerance
from stages.check.intervals import after_steps
from stages.check.trace import Trace
from stages.ir.dtypes import Array
from stages.ir.function import Function
from stages.ir.target import Target
from stages.ir.task import Plan
from stages.run.devices import device_of
from stages.run.program import Program
from stages.run.random_inputs import fill_arguments
from stages.run.weights import Weights

Functions: TypeAlias = Mapping[str, Function]  # by task

_SIFTING_SECONDS = 0.8
_CONFIRMING_SECONDS = 1.4


@dataclass(frozen=True)
class Confirmation:
    adopted: bool
    reason: str | None  # why not
    digests: Mapping[str, str]  # of the set that now stands
    default_ms: float | None
    tuned_ms: float | None
    is_disturbed: bool = False


def digests_of(functions: Functions) -> dict[str, str]:
    return {key: function.digest for key, function in functions.items()}


def confirm(
    plan: Plan,
    target: Target,
    defaults: Functions,
    standing: Functions,
    proposed: Functions,
    seed: int,
    given: Mapping[str, Array],
) -> Confirmation:
    """Decide between the run's incumbents, the last adoption and the defaults.

    A kernel can win alone and lose inside the model, so the incumbents are first sifted by their time in the model.
    Having won alone, they get the benefit of the doubt. What remains is timed afresh, because the samples that
    chose it would flatter it.
    """
    inputs, weights = fill_arguments(plan.graph, seed, given), Weights(device_of(target))
    programs: dict[tuple[str, ...], Program] = {}

    def program(functions: Functions) -> Program:
        identity = tuple(functions[key].digest for key in plan.tasks)
        if identity not in programs:
            programs[identity] = program_of(plan, functions, target, weights)
        return programs[identity]

    owners = np.array([step.task for step in plan.steps])
    if program(proposed) is not program(standing):
        new, old = race([program(proposed), program(standing)], inputs, _SIFTING_SECONDS, Program.profile)
        ratios = {key: ratio_of(new.of(owners == key), old.of(owners == key)) for key in plan.tasks}
        proposed = {key: (standing if each.value > 1 + each.error else proposed)[key] for key, each in ratios.items()}

    # A GPU's steps take longer when each is timed, so there a call counts as one step.
    is_queued, field = device_of(target).is_queued, list(dict.fromkeys(map(program, (defaults, standing, proposed))))
    measure = (lambda each, inputs: [each.time(inputs)]) if is_queued else Program.profile
    times = dict(zip(field, race(field, inputs, _CONFIRMING_SECONDS, measure), strict=True))
    expected = program(defaults).run(inputs)

    def changed(functions: Functions, rival: Functions) -> list[str]:
        return [key for key in plan.tasks if functions[key].digest != rival[key].digest]

    def ratio(functions: Functions, rival: Functions) -> Ratio:
        if not (keys := changed(functions, rival)):
            return Ratio(1, 0)
        steps = slice(None) if is_queued else np.isin(owners, keys)
        return ratio_of(times[program(functions)], times[program(rival)], steps)

    def objection(functions: Functions, *rivals: Functions) -> str | None:
        if problem := disagreement(plan, target, program(functions), changed(functions, defaults), inputs, expected):
            return f"the tuned model disagrees with the default one: {problem}"
        worst = max(ratio(functions, rival).value for rival in rivals)
        return f"the whole model was {worst - 1:.1%} slower with the new schedules" if worst > 1 else None

    if objection(standing, defaults):
        standing = defaults
    reason = objection(proposed, standing, defaults)
    stands = standing if reason else proposed
    default_ms, is_disturbed = times[program(defaults)].call_ms, any(each.is_disturbed for each in times.values())
    tuned_ms = default_ms * ratio(stands, defaults).believable
    return Confirmation(
        reason is None, reason, digests_of(stands), round(default_ms, 6), round(tuned_ms, 6), is_disturbed
    )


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

    types = plan.graph.types
    values = dict(zip(tuned.inputs, tuned.readable(inputs), strict=True))
    values |= {step.output: np.empty(types[step.output].shape, types[step.output].dtype.numpy) for step in plan.steps}
    tuned.run_apart(values)
    trace = Trace(plan, target, values)
    for step in plan.steps:
        if step.task in changed and (problem := trace.mismatch(step)):
            return f"in {plan.tasks[step.task].name}, {problem}"
    # What was checked must be what the model gives when its values share an arena.
    apart = zip(actual.items(), plan.results, strict=True)
    return mismatch(
        actual, {name: trace.value(result).reshape(each.shape) for (name, each), result in apart}, tolerance
    )
