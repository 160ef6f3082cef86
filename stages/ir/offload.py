"""How a stage has its heavy work done elsewhere."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import Any, Protocol, TypeVar

import anyio
from anyio.abc import ObjectReceiveStream, ObjectSendStream

In = TypeVar("In")
Out = TypeVar("Out")


class WorkerError(Exception):
    """The function raised, or its process died."""


class WorkerTimeoutError(WorkerError):
    """The function ran past its limit, and its process was killed."""


class Offload(Protocol):
    @property
    def width(self) -> int:
        """How many calls can run at once."""

    async def __call__(self, function: Callable[..., Out], *arguments: Any, limit: float | None = None) -> Out:
        """`function(*arguments)` in a worker, within `limit` seconds. A PipelineError is raised again as it is."""

    async def renew(self) -> None:
        """Replace the workers, whose memory can no longer be trusted."""


async def pump(
    inbox: ObjectReceiveStream[In], outbox: ObjectSendStream[Out], step: Callable[[In], Awaitable[Out]], width: int = 1
) -> None:
    """The shape of every stage: one message out for each message in, and both streams closed at the end."""

    async def lane() -> None:
        async for message in inbox:
            await outbox.send(await step(message))

    async with inbox, outbox, anyio.create_task_group() as lanes:
        for _ in range(width):
            lanes.start_soon(lane)
