"""The whole-model confirmation with which a run ends. It runs in the timing worker."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from stages.check.comparison import mismatch, model_tolerance
from stages.ir.dtypes import Array
from stages.ir.function import Function
from stages.ir.messages import paired_ratio
from stages.ir.target import Target
from stages.ir.task import Plan
from stages.run.arguments import fill_arguments
from stages.run.devices import device_of
from stages.run.program import Program
from stages.run.staged import program_of
from stages.run.weights import Weights

Functions: TypeAlias = Mapping[str, Function]  # by task

_SIFTING_SECONDS = 1.2
_CONFIRMING_SECONDS = 1.8
_FEWEST_ROUNDS = 3
_MOST_ROUNDS = 100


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
    What remains is timed afresh, because the samples that chose it would flatter it.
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
        steps = {key: [step.task == key for step in plan.steps] for key in plan.tasks}
        gains = {key: paired_ratio(*(each[:, steps[key]].sum(axis=1) for each in profiles)) < 1 for key in plan.tasks}
        proposed = {key: (proposed if gains[key] else standing)[key] for key in plan.tasks}

    field = list(dict.fromkeys(map(program, (defaults, standing, proposed))))
    times = dict(zip(field, map(list, _alternate(field, inputs, _CONFIRMING_SECONDS, Program.time)), strict=True))
    expected = program(defaults).run(inputs)

    def objection(functions: Functions, *rivals: Functions) -> str | None:
        if problem := mismatch(program(functions).run(inputs), expected, model_tolerance(plan.graph, target)):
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
    """For each program, the ms that `measure` gives in each round."""
    for program in programs:
        program.run(inputs)
    rounds: list[list[object]] = []
    deadline = time.perf_counter() + seconds
    while len(rounds) < _FEWEST_ROUNDS or (len(rounds) < _MOST_ROUNDS and time.perf_counter() < deadline):
        rounds.append([measure(program, inputs) for program in programs])
    return list(np.maximum(np.array(rounds), 1e-6).swapaxes(0, 1))
