"""Where the stages' heavy work happens, as the setting `workers` names it."""

from __future__ import annotations

import functools
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager

from pipeline.workers.local import local_workers
from stages.errors import PipelineError
from stages.flow.offload import StartWorkers, Workers
from stages.ir.target import Target, thread_count

__all__ = ["DEFAULT_WORKERS", "StartWorkers", "Workers", "local_workers", "workers_for"]
DEFAULT_WORKERS = "local"


def workers_for(
    workers: str | StartWorkers, target: str, threads: int | None
) -> Callable[[], AbstractAsyncContextManager[Workers]]:
    """It starts nothing, and refuses at once what can be known to be wrong."""
    if callable(workers):
        return functools.partial(workers, target=target, threads=threads)
    if workers == DEFAULT_WORKERS:
        Target.parse(target, threads).require_runnable()
        return functools.partial(local_workers, target=target, threads=threads)
    if isinstance(workers, str) and workers.startswith("ray:"):
        from pipeline.workers.cluster.joining import ray_workers, require_joinable

        address = workers if workers.startswith("ray://") else workers.removeprefix("ray:")
        require_joinable(address)
        thread_count(threads)
        return functools.partial(ray_workers, address, target=target, threads=threads)
    raise PipelineError(f"workers must be local or ray:ADDRESS, such as ray:auto, not {workers!r}.")
