"""Whether the whole model is right and faster with the new kernels. It runs in the timing worker."""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pipeline.tuning.adoption.race import Ratio, Times, mean_ratio, race, ratio_of
from pipeline.tuning.calls import Functions, ModelCall, Programs
from stages.check.comparison import mismatch, model_tolerance
from stages.check.intervals import after_steps
from stages.check.trace import Look, Trace
from stages.errors import AccuracyError, PipelineError
from stages.ir.dtypes import Array
from stages.ir.graph import Graph, Shape
from stages.ir.steering import DECISIONS
from stages.ir.target import Target
from stages.ir.task import Plan
from stages.run.devices import device_of
from stages.run.executable import Executable

_SIFTING_SECONDS = 0.4  # for each rival
_CONFIRMING_SECONDS = 1.4
_MOST_CHECKS = 64  # of one step in a loop, at the same sizes
_CLEAR_WIN = 0.99
_MOST_LOSS = 0.03  # against the defaults, at any one of many sizes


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


def _raced(call: ModelCall, sets: Sequence[Functions], seconds: float, by_steps: bool = True) -> list[Times]:
    """Equal sets are timed once."""
    field = list(dict.fromkeys(map(call.program, sets)))
    measure = Executable.profile if by_steps else (lambda each, inputs: [each.time(inputs)])
    times = dict(zip(field, race(field, call.inputs, seconds, measure), strict=True))
    return [times[call.program(each)] for each in sets]


def confirm(
    plan: Plan,
    target: Target,
    defaults: Functions,
    standing: Functions,
    proposed: Functions,
    seed: int,
    given: Mapping[str, Array],
    alternatives: Sequence[Functions] = (),
) -> Confirmation:
    """Decide between the run's incumbents, the last adoption and the defaults.

    A kernel can win alone and lose inside the model, so the incumbents are first sifted by their time in the model.
    Having won alone, they get the benefit of the doubt. Some tasks have alternatives, which lost alone and must win
    clearly. What remains is timed afresh, because the samples that chose it would flatter it. With open sizes, times
    are those expected of a call, and no size may lose much.
    """
    programs, workload = Programs(plan, target), plan.workload
    timed, watched, checked = (
        [ModelCall(programs, case, seed, given) for case in cases]
        for cases in (workload.timed, workload.watched, workload.checked)
    )
    calls, owners = [*timed, *watched], np.array([step.task for step in plan.steps])
    haste = max(len(calls) / 2, 1)  # so that many sizes take about twice as long as one
    # What stands may have been adopted for other sizes.
    rivals = [standing, *({**proposed, **each} for each in alternatives), *[defaults] * (len(calls) > 1)]
    if any(digests_of(proposed) != digests_of(each) for each in rivals):
        proposed = _sifted(calls, owners, [proposed, *rivals], _SIFTING_SECONDS * len(rivals) / haste)

    # A GPU's steps take longer when each is timed, so there a call counts as one step.
    is_queued, sets = device_of(target).is_queued, (defaults, standing, proposed)
    is_contest = len({*map(programs, sets)}) > 1
    raced = {
        each: _raced(each, sets, _CONFIRMING_SECONDS / haste, not is_queued)
        for each in (calls if is_contest else timed)
    }
    expected = {each: each.program(defaults).run(each.inputs) for each in calls}
    for call in checked:
        with contextlib.suppress(PipelineError):  # sizes that were made up may give indices that are out of range
            expected[call] = call.program(defaults).run(call.inputs)

    def times(call: ModelCall, functions: Functions) -> Times:
        return next(each for each, its in zip(raced[call], sets, strict=True) if its is functions)

    def changed(functions: Functions, rival: Functions) -> list[str]:
        return [key for key in plan.tasks if functions[key].digest != rival[key].digest]

    def ratio_at(call: ModelCall, functions: Functions, rival: Functions) -> Ratio:
        if not (keys := changed(functions, rival)):
            return Ratio(1, 0)
        return ratio_of(times(call, functions), times(call, rival), slice(None) if is_queued else np.isin(owners, keys))

    def ratio(functions: Functions, rival: Functions) -> Ratio:
        if not changed(functions, rival):
            return Ratio(1, 0)
        weights = [each.share * times(each, rival).call_ms for each in timed]
        return mean_ratio([ratio_at(each, functions, rival) for each in timed], weights)

    def objection(functions: Functions, *rivals: Functions) -> str | None:
        new = changed(functions, defaults)
        for call, outputs in expected.items():
            if problem := disagreement(call.plan, target, call.program(functions), new, call.inputs, outputs):
                return f"the tuned model disagrees with the default one{call.where}: {problem}"
        if (worst := max(ratio(functions, rival).value for rival in rivals)) > 1:
            return f"the whole model was {worst - 1:.1%} slower with the new schedules"
        for call in calls:
            if (loss := ratio_at(call, functions, defaults).value - 1) > _MOST_LOSS:
                return f"the whole model was {loss:.1%} slower with the new schedules,{call.where}"
        return None

    kept = defaults if objection(standing, defaults) else standing
    reason = objection(proposed, kept, defaults)
    stands = kept if reason else proposed
    default_ms = sum(each.share * times(each, defaults).call_ms for each in timed)
    tuned_ms = default_ms * ratio(stands, defaults).believable
    is_disturbed = any(each.is_disturbed for call in timed for each in raced[call])
    return Confirmation(
        reason is None, reason, digests_of(stands), round(default_ms, 6), round(tuned_ms, 6), is_disturbed
    )


def _sifted(calls: Sequence[ModelCall], owners: Array, sets: Sequence[Functions], seconds: float) -> Functions:
    """Of the incumbents, what stands, the alternatives and, with several calls, the defaults.

    `owners` has the task of each step.
    """
    raced, defaults = [_raced(call, sets, seconds) for call in calls], sets[-1]
    chosen, losses = dict(sets[0]), dict[str, Array]()
    for key in chosen:
        own = [[times.of(owners == key) for times in each] for each in raced]
        mean = _mean_ratio(calls, own, 0, 1)
        best = int(mean.value > 1 + mean.error)
        others = (at for at in range(2, len(sets)) if sets[at][key].digest not in {x[key].digest for x in sets[:2]})
        means = {at: _mean_ratio(calls, own, at, best) for at in others}
        bounds = {at: max(mean.value, mean.worst) * (1 + 2 * mean.error) for at, mean in means.items()}
        best = min((at for at in bounds if bounds[at] < _CLEAR_WIN), key=bounds.__getitem__, default=best)
        chosen[key] = sets[best][key]
        if len(calls) > 1 and chosen[key].digest != defaults[key].digest:
            more = [(ratio_of(each[best], each[-1]).value - 1) * each[-1].call_ms for each in own]
            losses[key] = np.array(more) / [each[-1].call_ms for each in raced]
    for key in too_costly(losses, _MOST_LOSS / 2):
        chosen[key] = defaults[key]
    return chosen


def _mean_ratio(calls: Sequence[ModelCall], raced: Sequence[Sequence[Times]], new: int, old: int) -> Ratio:
    weights = [call.share * each[old].call_ms for call, each in zip(calls, raced, strict=True)]
    return mean_ratio([ratio_of(each[new], each[old]) for each in raced], weights)


def too_costly(losses: Mapping[str, Array], limit: float) -> list[str]:
    """The tasks to leave out, so that at no size the rest lose more than the limit. Each has a loss for each size."""
    kept, dropped = dict(losses), []
    while kept and (total := np.sum(list(kept.values()), axis=0)).max() > limit:
        dropped.append(max(kept, key=lambda key: kept[key][total.argmax()]))
        del kept[dropped[-1]]
    return dropped


def disagreement(
    plan: Plan,
    target: Target,
    tuned: Executable,
    changed: Collection[str],
    inputs: Mapping[str, Array],
    expected: Mapping[str, Array],
) -> str | None:
    """What is wrong with the tuned model, in which the tasks `changed` have new code, or None.

    A sum taken in another order may tip an argmax or a quantiser, and all that follows then differs by any amount. So
    an output behind a step may differ, if each new kernel is right for the very values that it met in the model.
    """
    tolerance, actual, stepped = model_tolerance(plan.graph, target), tuned.run(inputs), _tippable(plan.graph)
    if not mismatch(actual, expected, tolerance):
        return None
    if problem := mismatch(actual, {name: each for name, each in expected.items() if name not in stepped}, tolerance):
        return problem
    if plan.marks:
        return _followed(plan, target, tuned, changed, inputs)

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


def _tippable(graph: Graph) -> set[str]:
    """What is behind a step. Once one has decided a size or a branch, all that follows is."""
    stepped = after_steps(graph)
    for number, node in enumerate(graph.nodes):
        if node.op in DECISIONS and node.inputs[0] in stepped:
            return stepped | {each.output for each in graph.nodes[number:]}
    return stepped


def _followed(
    plan: Plan, target: Target, tuned: Executable, changed: Collection[str], inputs: Mapping[str, Array]
) -> str | None:
    """The first step of a model with control that is wrong."""
    trace = Trace(plan, target, dict(zip(tuned.inputs, tuned.readable(inputs), strict=True)))
    checks = Counter[tuple[int, Shape]]()

    def visit(number: int, sizes: Array, look: Look) -> None:
        step, problem = plan.steps[number], trace.note(number, sizes, look)
        checks[alike := (number, trace.values[step.output].shape)] += 1
        if not problem and step.task in changed and checks[alike] <= _MOST_CHECKS:
            problem = trace.mismatch(step)
        if problem:
            raise AccuracyError(f"in {plan.tasks[step.task].name}, {problem}")

    try:
        tuned.follow(inputs, visit)
    except AccuracyError as error:
        return str(error)
    return None
