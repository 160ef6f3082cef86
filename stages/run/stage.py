"""The run stage."""

from __future__ import annotations

import functools
import time
from collections.abc import Hashable, Mapping, Sequence

import numpy.typing as npt
from anyio.abc import ObjectReceiveStream, ObjectSendStream

from stages.errors import JobError, PipelineError, UnsupportedError
from stages.flow.messages import Built, Failed, Ran
from stages.flow.offload import Offload, Spread, WorkerError, WorkerTimeoutError, machines_of, pump
from stages.flow.tensors import SharedTensors
from stages.flow.waiting import AsyncLruCache
from stages.ir.dtypes import Array
from stages.ir.sizes import by_number
from stages.ir.task import Plan, Task
from stages.ir.workload import FIXED, Case
from stages.run.arrays import some_inputs
from stages.run.defaults import DEFAULT_REPEAT, DEFAULT_TIMEOUT
from stages.run.timing import MOST_LOOKS, make_inputs, measure, start_device
from store.events import Outcome

GPU_START_SECONDS = 120.0  # for importing CuPy, making a context and loading the vendors' libraries
_LIBRARY_SECONDS = 20.0  # for a library to load its kernels, at their first call
_RETIME_SAMPLES = 16
_SAMPLE_SECONDS = 0.005  # however small the kernel, since one sample is then many calls
_INPUTS_KEPT = 128  # each holds a file descriptor
_SLOWEST_RATE = 5e8  # operations or bytes a second, below which even a large kernel counts as hung


def allowance(task: Task, cases: Sequence[Case] = FIXED.timed) -> float:
    """The seconds that one call in each of these cases may take."""
    sized = (task.given(by_number(case.sizes)) for case in cases)
    return sum(each.flops + each.nbytes for each in sized) / _SLOWEST_RATE


class Runner:
    """Runs built candidates in a worker, each on poisoned memory once and then against its rivals.

    It takes `repeat` samples, or fewer of a clear loser. A trial may last `timeout` seconds, plus an allowance
    for the size of its task. With the `plan` of a model, weights are as cold as they are in that model, and a task with
    open sizes is run at those that the plan is to be tuned for. A sample is then the expected time of a call.
    Each machine of the `offload` times one candidate at a time, with all its rivals.
    """

    def __init__(
        self,
        offload: Offload,
        *,
        repeat: int = DEFAULT_REPEAT,
        seed: int = 0,
        timeout: float = DEFAULT_TIMEOUT,
        plan: Plan | None = None,
    ) -> None:
        if not isinstance(repeat, int) or repeat < 1:
            raise PipelineError(f"repeat must be a whole number above 0, not {repeat!r}.")
        self._offload, self._repeat, self._seed, self._timeout = offload, repeat, seed, timeout
        self._machines, self._spread = machines_of(offload), offload if isinstance(offload, Spread) else None
        tasks = [plan.tasks[step.task] for step in plan.steps] if plan else []
        self._model_bytes = sum(task.graph.types[name].nbytes for task in tasks for name in task.parameters)
        self._workload_of = functools.cache(lambda task: (plan.workload if plan else FIXED).of_task(task))
        self._allowance = functools.cache(lambda task: allowance(task, self._workload_of(task).tried))
        self._inputs: AsyncLruCache[SharedTensors] = AsyncLruCache(_INPUTS_KEPT * self._machines)

    async def measure(self, built: Built, arrays: Mapping[str, npt.ArrayLike] | None = None) -> Ran | Failed:
        """`arrays` are the caller's own for some of the task's inputs. The rest are filled with seeded data."""
        measure_on = functools.partial(self._measure, built, some_inputs(built.candidate.task.graph, arrays or {}))
        if self._spread is None:
            return await measure_on(self._offload, None)
        try:
            return await self._spread.on_one(measure_on)
        except WorkerError as error:
            return Failed(built.candidate, "crashed", str(error), built.functions[0].digest, built.seconds)

    async def _measure(
        self, built: Built, given: Mapping[str, Array], offload: Offload, machine: Hashable
    ) -> Ran | Failed:
        candidate, digest = built.candidate, built.functions[0].digest
        task, repeat = candidate.task, max(self._repeat, _RETIME_SAMPLES * candidate.retime)
        rounds, workload = 5 + repeat * MOST_LOOKS, self._workload_of(task)
        each_round = self._allowance(task) + _SAMPLE_SECONDS * len(workload.timed)
        limit = self._timeout + rounds * len(built.functions) * each_round
        limit += _LIBRARY_SECONDS * any(function.parts for function in built.functions)
        start, on_gpu = time.perf_counter(), built.functions[0].is_for_gpu
        try:
            make = functools.partial(offload, make_inputs, task, task.seed(self._seed), given, workload)
            inputs = await (make() if given else self._inputs.get((machine, task), make))
            if on_gpu:
                await offload(start_device, built.functions, limit=GPU_START_SECONDS)
            arguments = task, candidate.target, built.functions, inputs, repeat, not candidate.retime, self._model_bytes
            measurement = await offload(measure, *arguments, workload, limit=limit)
        except JobError:
            raise
        except UnsupportedError as error:  # a library has no code for the task
            return Failed(candidate, "build_failed", str(error), digest, built.seconds + time.perf_counter() - start)
        except (WorkerError, PipelineError) as error:
            if on_gpu:
                await offload.renew()  # a fault leaves the worker alive, and its context useless
            outcome: Outcome = "timed_out" if isinstance(error, WorkerTimeoutError) else "crashed"
            return Failed(candidate, outcome, str(error), digest, built.seconds + time.perf_counter() - start)
        if not measurement.samples_ms:
            await offload.renew()  # whatever wrote into a guard band may have written further
        return Ran(built, measurement)


async def run(
    inbox: ObjectReceiveStream[Built | Failed], outbox: ObjectSendStream[Ran | Failed], runner: Runner
) -> None:
    async def step(message: Built | Failed) -> Ran | Failed:
        return message if isinstance(message, Failed) else await runner.measure(message)

    await pump(inbox, outbox, step, runner._machines, takes=(Built, Failed))
