"""The check stage."""

from __future__ import annotations

import time
from collections.abc import Awaitable, Callable, Mapping

from anyio.abc import ObjectReceiveStream, ObjectSendStream

from stages.check.comparison import mismatch, needs_intervals, task_intervals, tolerance
from stages.errors import JobError, PipelineError
from stages.flow.messages import Built, Failed, Passed, Ran
from stages.flow.offload import MachineLostError, Offload, WorkerError, machines_of, pump
from stages.flow.tensors import SharedTensors, for_call, of_call
from stages.flow.waiting import AsyncLruCache
from stages.ir.dtypes import Array
from stages.ir.graph import Graph, Shape
from stages.ir.reference import reference
from stages.ir.sizes import by_number
from stages.ir.target import Target
from stages.ir.task import Task

_REFERENCES_KEPT = 128  # each holds a file descriptor
_INTERVALS_KEPT = 16
_MOST_LOSSES = 8  # of machines under one check, which must then be what brings them down


async def check(
    inbox: ObjectReceiveStream[Ran | Failed],
    outbox: ObjectSendStream[Passed | Failed],
    offload: Offload,
    *,
    again: Callable[[Built], Awaitable[Ran | Failed]] | None = None,
) -> None:
    """`offload` should lead to workers that never run code under trial.

    Outputs are compared on the machine that made them. If that has been lost, `again` runs the candidate on another.
    """
    machines = machines_of(offload)
    references: AsyncLruCache[SharedTensors] = AsyncLruCache(_REFERENCES_KEPT * machines)
    intervals: AsyncLruCache[SharedTensors] = AsyncLruCache(_INTERVALS_KEPT * machines)

    async def step(message: Ran | Failed) -> Passed | Failed:
        losses = 0
        while isinstance(message, Ran):
            try:
                return await compare(message)
            except MachineLostError as error:
                if not again:
                    raise
                losses += 1
                message = await again(message.built) if losses < _MOST_LOSSES else _unchecked(message, error)
        return message

    async def compare(message: Ran) -> Passed | Failed:
        built, measurement = message.built, message.measurement
        candidate, inputs = built.candidate, measurement.inputs
        task, target, sizes, outputs = candidate.task, candidate.target, measurement.sizes, measurement.outputs
        digests, seconds = tuple(function.digest for function in built.functions), built.seconds + measurement.seconds
        try:
            truth = await references.get(inputs.identity, lambda: offload(_reference, task, sizes, inputs))
            problem, checking = await offload(_verdict, task, sizes, target, outputs, truth)
            if problem and needs_intervals(task.typical.graph, target):
                allowed = await intervals.get(inputs.identity, lambda: offload(_intervals, task, sizes, target, inputs))
                problem, checking = await offload(_verdict, task, sizes, target, outputs, truth, allowed)
        except JobError:
            raise
        except (WorkerError, PipelineError) as error:
            return _unchecked(message, error)
        if problem:
            return Failed(candidate, "wrong", problem, digests[0], seconds + checking)
        return Passed(candidate, digests, (measurement.samples_ms, *measurement.rivals_ms), seconds + checking)

    await pump(inbox, outbox, step, machines, takes=(Ran, Failed))


def _unchecked(ran: Ran, error: Exception) -> Failed:
    built, reason = ran.built, f"it could not be checked: {error}"
    return Failed(
        built.candidate, "crashed", reason, built.functions[0].digest, built.seconds + ran.measurement.seconds
    )


def _for_each_call(
    task: Task,
    sizes: Mapping[int, Shape],
    inputs: SharedTensors,
    compute: Callable[[Graph, Mapping[str, Array]], Mapping[str, Array]],
) -> SharedTensors:
    arrays, results = inputs.arrays(), dict[str, Array]()
    for number, each in sizes.items():
        results |= for_call(number, compute(task.given(by_number(each)).graph, of_call(number, arrays)))
    return SharedTensors.holding(results)


def _reference(task: Task, sizes: Mapping[int, Shape], inputs: SharedTensors) -> SharedTensors:
    return _for_each_call(task, sizes, inputs, reference)


def _intervals(task: Task, sizes: Mapping[int, Shape], target: Target, inputs: SharedTensors) -> SharedTensors:
    return _for_each_call(task, sizes, inputs, lambda graph, arrays: task_intervals(graph, arrays, target))


def _verdict(
    task: Task,
    sizes: Mapping[int, Shape],
    target: Target,
    outputs: SharedTensors,
    truth: SharedTensors,
    allowed: SharedTensors | None = None,
) -> tuple[str | None, float]:
    start = time.perf_counter()
    beside, _, culprit = (outputs.breach() or "").partition("@")
    problem = f"it wrote outside its {'output' if beside == task.output else beside}" if beside else None
    for number in [each for each in sizes if not beside or each == int(culprit or 0)]:
        sized = task.given(by_number(sizes[number]))
        actual, expected = of_call(number, outputs.arrays()), of_call(number, truth.arrays())
        bounds = of_call(number, allowed.arrays()) if allowed else None
        if problem := problem or mismatch(actual, expected, tolerance(sized.graph, target), bounds):
            problem += f", as {sized.name}" * task.is_open
            break
    return problem, time.perf_counter() - start
