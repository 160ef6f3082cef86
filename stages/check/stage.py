"""The check stage."""

from __future__ import annotations

import time

from anyio.abc import ObjectReceiveStream, ObjectSendStream

from stages.check.comparison import has_leeway, mismatch, task_leeway, tolerance
from stages.ir.messages import Failed, Passed, Ran
from stages.ir.offload import Offload, WorkerError, pump
from stages.ir.recent import Recent
from stages.ir.reference import reference
from stages.ir.shared import SharedTensors
from stages.ir.target import Target
from stages.ir.task import Task
from store.errors import JobError, PipelineError

_REFERENCES_KEPT = 128  # each holds a file descriptor
_LEEWAYS_KEPT = 16


async def check(
    inbox: ObjectReceiveStream[Ran | Failed], outbox: ObjectSendStream[Passed | Failed], offload: Offload
) -> None:
    """`offload` should lead to workers that never run code under trial."""
    references: Recent[SharedTensors] = Recent(_REFERENCES_KEPT)
    leeways: Recent[SharedTensors] = Recent(_LEEWAYS_KEPT)

    async def step(message: Ran | Failed) -> Passed | Failed:
        if isinstance(message, Failed):
            return message
        built, measurement = message.built, message.measurement
        candidate, inputs = built.candidate, measurement.inputs
        task, target = candidate.task, candidate.target
        digests, seconds = tuple(function.digest for function in built.functions), built.seconds + measurement.seconds
        try:
            truth = await references.get(inputs.identity, lambda: offload(_reference, task, inputs))
            problem, checking = await offload(_verdict, task, target, measurement.outputs, truth)
            if problem and has_leeway(task.graph, target):
                allowed = await leeways.get(inputs.identity, lambda: offload(_leeway, task, target, inputs))
                problem, checking = await offload(_verdict, task, target, measurement.outputs, truth, allowed)
        except JobError:
            raise
        except (WorkerError, PipelineError) as error:
            return Failed(candidate, "crashed", f"it could not be checked: {error}", digests[0], seconds)
        if problem:
            return Failed(candidate, "wrong", problem, digests[0], seconds + checking)
        return Passed(candidate, digests, (measurement.samples_ms, *measurement.rivals_ms), seconds + checking)

    await pump(inbox, outbox, step, takes=(Ran, Failed))


def _reference(task: Task, inputs: SharedTensors) -> SharedTensors:
    return SharedTensors.holding(reference(task.graph, inputs.arrays()))


def _leeway(task: Task, target: Target, inputs: SharedTensors) -> SharedTensors:
    return SharedTensors.holding(task_leeway(task.graph, inputs.arrays(), target))


def _verdict(
    task: Task, target: Target, outputs: SharedTensors, truth: SharedTensors, allowed: SharedTensors | None = None
) -> tuple[str | None, float]:
    start = time.perf_counter()
    if beside := outputs.breach():
        problem: str | None = f"it wrote outside its {'output' if beside == task.output else beside}"
    else:
        problem = mismatch(
            outputs.arrays(), truth.arrays(), tolerance(task.graph, target), allowed.arrays() if allowed else None
        )
    return problem, time.perf_counter() - start
