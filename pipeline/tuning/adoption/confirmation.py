"""Whether the whole model is right and faster with the new kernels. It runs in the timing worker."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from pipeline.compiling.compiler import program_of
from stages.check.comparison import mismatch, model_tolerance
from stages.check.intervals import after_steps
from stages.check.trace import Trace
from stages.flow.messages import paired_ratio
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
_PRECISION = 0.007  # of a ratio, at which timing ends sooner
_PATIENCE = 4  # times those seconds, for a model too slow to have the wanted rounds within them
_FEWEST_ROUNDS, _WANTED_ROUNDS, _MOST_ROUNDS = 3, 12, 60
_TURN_MS = 20
_MOST_CALLS = 4  # in a turn


@dataclass(frozen=True)
class Confirmation:
    adopted: bool
    reason: str | None  # why not
    digests: Mapping[str, str]  # of the set that now stands
    default_ms: float | None
    tuned_ms: float | None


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

    if program(proposed) is not program(standing):
        profiles = _alternate([program(proposed), program(standing)], inputs, _SIFTING_SECONDS, Program.profile)
        owners = np.array([step.task for step in plan.steps])

        def loses(key: str) -> bool:
            ours, theirs = (each[:, owners == key].sum(axis=1) for each in profiles)
            return float(np.median(ours / theirs)) > 1 + _uncertainty(ours, theirs)

        proposed = {key: (standing if loses(key) else proposed)[key] for key in plan.tasks}

    field = list(dict.fromkeys(map(program, (defaults, standing, proposed))))
    times = dict(zip(field, map(list, _alternate(field, inputs, _CONFIRMING_SECONDS, Program.time)), strict=True))
    expected = program(defaults).run(inputs)

    def objection(functions: Functions, *rivals: Functions) -> str | None:
        changed = {key for key in plan.tasks if functions[key].digest != defaults[key].digest}
        if problem := disagreement(plan, target, program(functions), changed, inputs, expected):
            return f"the tuned model disagrees with the default one: {problem}"
        ratio = max(paired_ratio(times[program(functions)], times[program(rival)]) for rival in rivals)
        return f"the whole model was {ratio - 1:.1%} slower with the new schedules" if ratio > 1 else None

    if objection(standing, defaults):
        standing = defaults
    reason = objection(proposed, standing, defaults)
    stands = standing if reason else proposed
    default_ms = float(statistics.median(times[program(defaults)]))
    tuned_ms = default_ms * float(paired_ratio(times[program(stands)], times[program(defaults)]))
    return Confirmation(reason is None, reason, digests_of(stands), round(default_ms, 6), round(tuned_ms, 6))


def _alternate(
    programs: Sequence[Program], inputs: Mapping[str, Array], seconds: float, measure: Callable[..., object]
) -> list[Array]:
    """For each program, the ms that `measure` gives in each round. A quiet machine needs less than `seconds`.

    A small model is called several times in a row, as its users will call it: its weights then stay in the cache.
    """
    for program in programs:
        program.run(inputs)
    calls = int(np.clip(_TURN_MS / max(1e-6, *(program.time(inputs) for program in programs)), 1, _MOST_CALLS))

    def turn(program: Program) -> Array:
        times = np.array([measure(program, inputs) for _ in range(calls + (calls > 1))])
        return np.asarray(np.maximum(np.median(times[-calls:], axis=0), 1e-6))

    rounds: list[list[Array]] = []
    start = time.perf_counter()
    while not _is_enough(np.array(rounds), (time.perf_counter() - start) / seconds):
        rounds.append([turn(program) for program in programs])
    return list(np.array(rounds).swapaxes(0, 1))


def _is_enough(rounds: Array, time_used: float) -> bool:
    if len(rounds) < _WANTED_ROUNDS:
        return len(rounds) >= _FEWEST_ROUNDS and time_used >= _PATIENCE
    first, *others = rounds.reshape(*rounds.shape[:2], -1).sum(axis=2).T
    is_precise = all(_uncertainty(each, first) <= _PRECISION for each in others)
    return is_precise or time_used >= 1 or len(rounds) >= _MOST_ROUNDS


def _uncertainty(ours: Array, theirs: Array) -> float:
    """The standard error of their paired ratio, from the quartiles, which a few disturbed rounds do not move."""
    low, high = np.percentile(np.log(ours / theirs), [25, 75])
    return float(0.93 * (high - low) / len(ours) ** 0.5)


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
