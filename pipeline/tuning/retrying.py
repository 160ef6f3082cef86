"""Work that is no trial and that a run cannot do without. If its worker is lost, it is done again in another."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from stages.ir.offload import Offload, WorkerError, WorkerTimeoutError

T = TypeVar("T")

TRIES = 4


async def retried(
    offload: Offload, function: Callable[..., T], *arguments: Any, limit: float | None = None, tries: int = TRIES
) -> T:
    """A call that ran out of time would only do so again."""
    for _ in range(tries - 1):
        try:
            return await offload(function, *arguments, limit=limit)
        except WorkerTimeoutError:
            raise
        except WorkerError:
            continue
    return await offload(function, *arguments, limit=limit)
