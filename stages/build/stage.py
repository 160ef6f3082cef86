"""The build stage."""

from __future__ import annotations

import time

from anyio.abc import ObjectReceiveStream, ObjectSendStream

from stages.build.compiler import build_afresh
from stages.errors import JobError, PipelineError
from stages.flow.messages import Built, Candidate, Failed
from stages.flow.offload import Offload, WorkerError, pump
from stages.flow.waiting import AsyncLruCache
from stages.ir.function import Function
from stages.ir.schedule import Schedule
from stages.ir.target import Target
from stages.ir.task import Task

_LIMIT_SECONDS = 120
_FUNCTIONS_KEPT = 1024


class Builder:
    """Builds in workers, and remembers recent functions, since rivals are asked for again and again."""

    def __init__(self, offload: Offload) -> None:
        self.offload = offload
        self._recent: AsyncLruCache[tuple[Function, float]] = AsyncLruCache(_FUNCTIONS_KEPT)

    async def function(self, task: Task, target: Target, schedule: Schedule) -> tuple[Function, float]:
        """Also the seconds that it took."""
        key = task, target, schedule
        is_new = key not in self._recent
        function, seconds = await self._recent.get(key, lambda: self.offload(_timed_build, *key, limit=_LIMIT_SECONDS))
        return function, seconds * is_new

    async def build(self, candidate: Candidate) -> Built | Failed:
        try:
            built = [await self.function(candidate.task, candidate.target, each) for each in candidate.schedules]
        except JobError:
            raise
        except (WorkerError, PipelineError) as error:
            return Failed(candidate, "build_failed", str(error))
        return Built(candidate, tuple(function for function, _ in built), sum(seconds for _, seconds in built))


def _timed_build(task: Task, target: Target, schedule: Schedule) -> tuple[Function, float]:
    start = time.perf_counter()
    return build_afresh(task, target, schedule), time.perf_counter() - start


async def build(
    inbox: ObjectReceiveStream[Candidate], outbox: ObjectSendStream[Built | Failed], builder: Builder
) -> None:
    """As many are built at once as there are workers, so they may overtake each other."""
    await pump(inbox, outbox, builder.build, builder.offload.width, takes=(Candidate,))
