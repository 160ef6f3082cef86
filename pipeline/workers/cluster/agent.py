"""What runs on a node: its worker processes, and the shared memory that they have made.

Code under trial runs in those processes, so a crash or a hang costs one of them and never the agent. The agent passes
calls on unread, which keeps it off the cores while they time.
"""

from __future__ import annotations

import contextlib
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import anyio

from pipeline.workers import channel
from pipeline.workers.cluster.reservation import Reservation
from pipeline.workers.local import local_workers
from stages.errors import PipelineError
from stages.flow.offload import MachineLostError, WorkerError, Workers, WorkerTimeoutError
from stages.flow.tensors import Region
from stages.host import system
from stages.ir.target import Target

_LAST_BREATH_SECONDS = 0.5


@dataclass(frozen=True)
class Order:
    """What a coordinator wants of an agent."""

    target: str
    threads: int | None
    share: int = 0  # which of the node's agents this is: each GPU has one
    shares: int = 1


@dataclass(frozen=True)
class Offer:
    target: Target
    cores: int  # that the target's threads have between them, which is fewer than they if more were asked for
    builders: int
    take_turns: bool

    @property
    def kind(self) -> tuple[Target, int]:
        """Times can be compared among nodes that agree in this."""
        return replace(self.target, fitted=()), self.cores


@dataclass(frozen=True)
class RemoteCall:
    number: int
    is_timing: bool
    pickled: bytes  # the function and its arguments
    regions: Sequence[tuple[int, int]]  # those in the arguments: the call that made each, and its place in the result
    limit: float | None
    dropped: Sequence[int]  # earlier calls whose regions nobody holds any more


class Agent:
    """`request` is as for `Reservation`. It is None where Ray has given the agent a GPU for life."""

    def __init__(self, order: Order, request: Callable[[], Awaitable[object]] | None) -> None:
        self._order, self._reservation = order, Reservation(request) if request else None
        self._regions: dict[int, list[Region]] = {}
        self._stack = contextlib.AsyncExitStack()  # never closed: Ray ends the agent, and its workers end with it
        self._starting = anyio.Lock()
        self._workers: Workers | None = None

    async def answer(self, method: str, *arguments: object) -> tuple[Any, Exception | None]:
        """An error is returned, since Ray would wrap one that is raised."""
        try:
            return await getattr(self, method)(*arguments), None
        except (PipelineError, WorkerError) as error:
            return None, error

    async def offer(self) -> Offer:
        workers = await self._started()
        cores = min(system.usable_cores(), workers.target.threads)
        return Offer(workers.target, cores, workers.general.width, workers.take_turns)

    async def ready(self) -> Offer:
        """Returns once it could take a call."""
        offer = await self.offer()
        if self._reservation:
            await self._reservation.granted()
        return offer

    async def hold(self) -> None:
        assert self._reservation
        await self._reservation.hold()

    async def call(self, call: RemoteCall) -> tuple[bytes, int]:
        """The pickled result, and how many regions it has."""
        for number in call.dropped:
            self._regions.pop(number, None)
        if any(number not in self._regions for number, _ in call.regions):
            raise MachineLostError("its agent was restarted")
        workers, regions = await self._started(), [self._regions[number][place] for number, place in call.regions]
        pool, follows_up = workers.timing if call.is_timing else workers.general, bool(regions) and not call.is_timing
        try:
            async with self._reservation.use(follows_up) if self._reservation else contextlib.nullcontext():
                result, made = await pool(channel.perform, call.pickled, regions, limit=call.limit)
        except WorkerError as error:
            # On a node that is shutting down the workers may die first, and the code that they ran is not to blame.
            await anyio.sleep(0 if isinstance(error, WorkerTimeoutError) else _LAST_BREATH_SECONDS)
            raise
        if made:
            self._regions[call.number] = made
        return result, len(made)

    async def renew(self, is_timing: bool) -> None:
        workers = await self._started()
        await (workers.timing if is_timing else workers.general).renew()

    async def _started(self) -> Workers:
        """On first use, since Ray restarts an agent that has died without telling its coordinator."""
        order = self._order
        async with self._starting:
            if not self._workers:
                if order.shares > 1 and (cores := system.physical_cores()[order.share :: order.shares]):
                    system.pin(frozenset().union(*cores))
                self._workers = await self._stack.enter_async_context(local_workers(order.threads, target=order.target))
            return self._workers
