"""How a stage has its heavy work done elsewhere, and what it may ask of workers, wherever they are."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Hashable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar, runtime_checkable

import anyio
from anyio.abc import ObjectReceiveStream, ObjectSendStream

from stages.errors import JobError, PipelineError
from stages.ir.target import Target

T = TypeVar("T")

TRIES = 4
In = TypeVar("In")
Out = TypeVar("Out")


@dataclass(frozen=True)
class Workers:
    """Where the stages' heavy work happens."""

    target: Target  # of the machine that measures, which need not be the caller's
    general: Offload  # builds, checks and searches; never runs code under trial
    timing: Offload  # runs code under trial, with its cores to itself
    take_turns: bool = True  # on the same cores, so that work is best sent in bursts


class StartWorkers(Protocol):
    def __call__(self, *, target: str, threads: int | None) -> AbstractAsyncContextManager[Workers]:
        """Workers that last for the block. The arguments are those that the Tuner was given."""


async def retried(
    offload: Offload, function: Callable[..., T], *arguments: Any, limit: float | None = None, tries: int = TRIES
) -> T:
    """For work that a run cannot do without: if its worker is lost, another does it. A timeout would only recur."""
    for _ in range(tries - 1):
        try:
            return await offload(function, *arguments, limit=limit)
        except WorkerTimeoutError:
            raise
        except WorkerError:
            continue
    return await offload(function, *arguments, limit=limit)


class WorkerError(Exception):
    """The function raised, or its process died."""


class WorkerTimeoutError(WorkerError):
    """The function ran past its limit, and its process was killed."""


class MachineLostError(JobError):
    """A machine failed, and the tensors on it are out of reach. That says nothing about the function."""


class Offload(Protocol):
    @property
    def width(self) -> int:
        """How many calls can run at once."""

    async def __call__(self, function: Callable[..., Out], *arguments: Any, limit: float | None = None) -> Out:
        """`function(*arguments)` in a worker, within `limit` seconds. A PipelineError is raised again as it is."""

    async def renew(self) -> None:
        """Replace the workers, whose memory can no longer be trusted."""


@runtime_checkable
class Spread(Protocol):
    """An Offload whose workers are on several machines, each with shared memory of its own."""

    machines: int

    async def on_one(self, work: Callable[[Offload, Hashable], Awaitable[Out]]) -> Out:
        """Give `work` the workers of one machine, and a name for its memory. If it is lost, start again on another."""


def machines_of(offload: Offload) -> int:
    return offload.machines if isinstance(offload, Spread) else 1


async def pump(
    inbox: ObjectReceiveStream[In],
    outbox: ObjectSendStream[Out],
    step: Callable[[In], Awaitable[Out]],
    width: int = 1,
    takes: tuple[type, ...] = (object,),
) -> None:
    """The shape of every stage: one message out for each message in, and both streams closed at the end.

    A lane takes no message while it holds one, which is the back-pressure. An error comes out as it is, in no group.
    """

    async def lane() -> None:
        async for message in inbox:
            if not isinstance(message, takes):
                wanted = " or ".join(each.__name__ for each in takes)
                raise PipelineError(
                    f"a stage that takes {wanted} was sent {type(message).__name__}. "
                    "The order is Candidate, build, Built, run, Ran, check, Passed, record."
                )
            await outbox.send(await step(message))

    try:
        async with inbox, outbox, anyio.create_task_group() as lanes:
            for _ in range(width):
                lanes.start_soon(lane)
    except ExceptionGroup as group:
        failure = cause_of(group)
    else:
        return
    raise failure


def cause_of(error: Exception) -> Exception:
    """The error itself, out of the task groups' wrapping and without its echoes in the neighbouring stages."""
    while isinstance(error, ExceptionGroup):
        error = (error.split((anyio.BrokenResourceError, anyio.ClosedResourceError))[1] or error).exceptions[0]
    return error
