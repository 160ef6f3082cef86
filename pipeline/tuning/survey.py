"""Finding what to tune a model with control for, by running it with the default schedules.

Only a failure depends on the clock, so a resumed run finds the same sizes.
"""

from __future__ import annotations

import contextlib
import random
import time
import uuid
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pipeline.compiling.executions import Executions, executions_of
from pipeline.tuning.calls import Functions, ModelCall, Programs
from pipeline.tuning.settings import Settings
from stages.errors import JobError, PipelineError, SizeWarning, quoted
from stages.flow.offload import Offload, WorkerError, Workers, WorkerTimeoutError, retried
from stages.ir.dtypes import Array
from stages.ir.graph import Graph, Shape
from stages.ir.operators import OPERATORS
from stages.ir.reference import meaning
from stages.ir.sizes import by_number, substituted
from stages.ir.steering import steering_inputs
from stages.ir.target import Target
from stages.ir.task import Plan, Task
from stages.ir.workload import (
    AWKWARD,
    FIXED,
    Case,
    Workload,
    elements_of,
    listed,
    standing_for,
    task_workload,
    typical_sizes,
)
from stages.run.stage import allowance

_FEWEST_CALLS, _MOST_CALLS, _ENOUGH_WORK = 4, 48, 3e11  # operations and bytes, which take some seconds
_STEP_WORK = 1 << 20  # what following a step costs
_MOST_ENDLESS = 3  # samples, if none has ended yet
_LOADING_SECONDS, _GRACE_SECONDS = 10.0, 2.0
_SMALL = range(1, 9)


@dataclass(frozen=True)
class _Run:
    executions: Executions
    seconds: float


async def survey(
    plan: Plan, defaults: Functions, workers: Workers, settings: Settings, given: Mapping[str, Array]
) -> Workload:
    """A case on which the model fails, or does not end, is left out with a warning."""
    asked, seconds = (
        plan.workload,
        settings.timeout + sum(allowance(plan.tasks[step.task].typical) for step in plan.steps),
    )
    samples = random.Random(0).sample(asked.samples, min(len(asked.samples), _MOST_CALLS))
    cases = samples or [*asked.timed, *asked.watched]
    seeded = [name for name in steering_inputs(plan.graph) if any(name not in {**given, **x.given} for x in cases)]
    follower = _Follower(replace(plan, workload=FIXED), defaults, workers, settings, given)
    runs, problems, endless, work = dict[Case, _Run](), list[str](), 0, 0
    for case in cases:
        if (work > _ENOUGH_WORK and len(runs) >= _FEWEST_CALLS) or (endless and not samples):
            break
        where = case.label or ("seeded data" if seeded or not (given or case.given) else "the given inputs")
        try:
            runs[case] = run = await follower.run(case, seconds)
            for key, met in run.executions.items():
                work += met.total() * (plan.tasks[key].flops + plan.tasks[key].nbytes + _STEP_WORK)
        except WorkerTimeoutError:
            problems.append(f"on {where}, the model did not end in {seconds:.0f} s (a longer --timeout gives it more)")
            if (endless := endless + 1) >= _MOST_ENDLESS and not runs:
                break
        except JobError:
            raise
        except (WorkerError, PipelineError) as error:
            problems.append(f"on {where}, the model failed: {str(error).partition('. ')[0].rstrip('.')}")
    await follower.close()
    has_ended = any(case.share for case in runs)
    _warn(problems, has_ended, seeded)
    if not has_ended:
        return replace(asked, samples=(), failure=problems[0])
    bare = {replace(case, given={}): run.executions for case, run in runs.items()}
    amounts, tasks, calls = await retried(workers.general, _summary, plan.tasks, bare, len(plan.graph.sizes))
    timed, watched = standing_for(dict(zip(runs, amounts, strict=True)))
    longest = max(run.seconds for run in runs.values())
    # Seeded data at sizes that were made up could keep the model from ending, so only its tasks are checked at any.
    return Workload(asked.label, timed, watched, tasks=tasks, calls=calls, seconds=longest)


def _warn(problems: Sequence[str], has_ended: bool, seeded: Sequence[str]) -> None:
    lines = []
    if problems:
        more = f", and {len(problems) - 1} more calls gave no result" * (len(problems) > 1)
        sequel = "with the other calls" if has_ended else "at typical sizes, and can adopt nothing"
        lines.append(f"{problems[0]}{more}. Tuning goes on {sequel}.")
    if seeded:
        lines.append(
            f"the model's sizes or branches depend on the values of {', '.join(map(quoted, seeded))}, for which seeded "
            "data stands. Give real inputs with --samples or --input (in Python, samples= or inputs=)."
        )
    for line in lines:
        warnings.warn(line, SizeWarning, stacklevel=1)


class _Follower:
    """Each case has a time limit of its own, and the worker keeps the model from one to the next."""

    def __init__(
        self, plan: Plan, functions: Functions, workers: Workers, settings: Settings, given: Mapping[str, Array]
    ) -> None:
        self._model, self._token = (plan, workers.target, functions), uuid.uuid4().hex
        self._timing: Offload = workers.timing
        self._seed, self._given = settings.seed, given

    async def run(self, case: Case, seconds: float) -> _Run:
        arguments, limit = (_followed, self._token, case, self._seed, self._given, seconds), seconds + _GRACE_SECONDS
        run = await self._timing(*arguments, None, limit=limit)
        run = run or await self._timing(*arguments, self._model, limit=limit + _LOADING_SECONDS)
        if not isinstance(run, _Run):
            raise WorkerTimeoutError
        return run

    async def close(self) -> None:
        with contextlib.suppress(WorkerError):
            await self._timing(_forget)


_held: dict[str, tuple[Programs, Functions]] = {}  # in a worker, by token


def _forget() -> None:
    _held.clear()


def _followed(
    token: str,
    case: Case,
    seed: int,
    given: Mapping[str, Array],
    seconds: float,
    model: tuple[Plan, Target, Functions] | None,
) -> _Run | bool:
    """False if this worker does not have the model, and True if the time ran out."""
    if model:
        _held.clear()
        _held[token] = Programs(*model[:2]), model[2]
    if not (held := _held.get(token)):
        return False
    programs, functions = held
    call = ModelCall(programs, case, seed, given)
    program, start = call.program(functions), time.perf_counter()
    try:
        return _Run(executions_of(programs.plan, program, call.inputs, seconds), time.perf_counter() - start)
    except TimeoutError:
        return True


def _summary(
    tasks: Mapping[str, Task], runs: Mapping[Case, Executions], first_inner: int
) -> tuple[list[int], dict[str, Workload], dict[str, float]]:
    """The work of each case, and each task's workload and calls. One with an empty result counts for nothing."""
    amounts, workloads, calls = dict.fromkeys(runs, 0), dict[str, Workload](), dict[str, float]()
    total = sum(case.share for case in runs)
    for key, task in tasks.items():
        graph, weights = task.graph, dict[Shape, float]()
        elements = elements_of(graph, {sizes for each in runs.values() for sizes in each.get(key, ())})
        fixed = 0 if task.is_open else sum(type.size for type in graph.types.values())
        for case, executions in runs.items():
            for sizes, count in executions.get(key, Counter()).items():
                amounts[case] += count * (elements[sizes] + fixed)
                if substituted(graph.types[task.output].size, by_number(sizes)):
                    weights[sizes] = weights.get(sizes, 0) + count * case.share / total
        calls[key] = round(sum(weights.values()), 6)
        if not (task.is_open and calls[key]):
            workloads[key] = FIXED.of_task(task)
            continue
        timed, _ = standing_for({Case(sizes, weight): elements[sizes] for sizes, weight in weights.items()})
        least = min(weights, key=lambda sizes: (elements[sizes], sizes))
        workloads[key] = task_workload(graph, timed, map(Case, (least, *small_sizes(task, least, first_inner))))
    return list(amounts.values()), workloads, calls


def small_sizes(task: Task, met: Shape, first_inner: int) -> Iterator[Shape]:
    """The smallest above 0 that the task allows, odd ones that differ, and those with no inner size above 0."""
    known = {number: met[number] for number in typical_sizes(task.graph)}
    order = sorted(known, key=known.__getitem__)

    def capped(outer: int, inner: int) -> dict[int, int]:
        return {number: min(size, outer if number < first_inner else inner) for number, size in known.items()}

    odd = {
        at: min(known[at] | 1, AWKWARD + 2 * (turn % 4)) if known[at] > 1 else known[at]
        for turn, at in enumerate(order)
    }
    for candidates in (
        [capped(size, inner) for size in _SMALL for inner in dict.fromkeys((1, size))],
        [odd, capped(AWKWARD, AWKWARD), capped(AWKWARD, 3)],
        [capped(AWKWARD, 0)],
    ):
        if sizes := next((each for each in map(listed, candidates) if _is_valid(task, each, met)), None):
            yield sizes


def _is_valid(task: Task, sizes: Shape, met: Shape) -> bool:
    """The model's marks tie its inner sizes together, and a task does not know how. So its operators are asked."""
    graph, real = task.given(by_number(sizes)).graph, task.given(by_number(met)).graph
    if any(new < 0 <= old for new, old in zip(_numbers(graph), _numbers(real), strict=True)):
        return False
    try:
        for node in graph.nodes:
            types, result = [graph.types[name] for name in node.inputs], graph.types[node.output]
            operands = [
                graph.constants.get(x, np.zeros(y.shape, y.dtype.compute.numpy))
                for x, y in zip(node.inputs, types, strict=True)
            ]
            if (
                OPERATORS[node.op].infer(*types, **node.attrs) != result
                or meaning(node, operands).shape != result.shape
            ):
                return False
    except (PipelineError, ValueError, LookupError, ArithmeticError):
        return False
    return True


def _numbers(graph: Graph) -> list[int]:
    values = *(type.shape for type in graph.types.values()), *(x for node in graph.nodes for x in node.attrs.values())
    return [each for value in values for each in (value if isinstance(value, tuple) else [value]) if type(each) is int]
