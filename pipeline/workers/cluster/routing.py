"""Which node does a call, and what happens when that node fails. Nothing here knows of Ray.

Shared memory stays on the node that made it, and the coordinator gets a handle. A call with a handle among its
arguments goes to that node. Any other goes where there is room, and again elsewhere if its node is lost.
"""

from __future__ import annotations

import collections
import contextlib
import functools
import itertools
import weakref
from collections.abc import Awaitable, Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar, cast

import anyio
import anyio.to_thread
from anyio.abc import TaskGroup

from pipeline.workers import channel
from pipeline.workers.cluster import NodeBusyError, NodeGoneError
from pipeline.workers.cluster.agent import Offer, RemoteCall
from stages.errors import JobError, PipelineError
from stages.flow.offload import MachineLostError, Offload, WorkerError, Workers
from stages.flow.tensors import Region
from stages.flow.waiting import Changes
from stages.ir.dtypes import Array

T = TypeVar("T")

#: How long a run waits when no node is up, for one in each state. An agent is silent all through a restart.
_PATIENCE_SECONDS = {"busy": 300.0, "silent": 60.0}
_ASK_AGAIN_SECONDS = 0.5
_MOST_LOSSES = 3  # of one node under one call, which must then be what brings it down
_KEPT = "All that was measured is kept"


@dataclass(eq=False)
class Node:
    """One agent, so a machine with several GPUs is several of these."""

    name: str
    ask: Callable[..., Awaitable[Any]]  # a method of the agent, by its name
    offer: Offer
    state: Literal["up", "busy", "silent", "gone"] = "up"
    life: int = 0  # counts the times that it may have lost its memory
    calls: int = 0
    is_timing: bool = False
    dropped: collections.deque[int] = field(default_factory=collections.deque)  # finalisers add to it, on any thread


class _Result:
    """The regions that one call has made. The node keeps them for as long as this lives."""

    def __init__(self, node: Node, number: int) -> None:
        self.node, self.life, self.number = node, node.life, number
        self.drop = weakref.finalize(self, node.dropped.append, number)


class _Handle(Region):
    def __init__(self, result: _Result, place: int) -> None:
        self.result, self.place = result, place

    def map(self, writable: bool) -> Array:
        raise PipelineError(f"these tensors lie on the node {self.result.node.name}. Read them in a call of a worker.")


class Router:
    """`nodes` all have one target. Those that are not up are watched for in `background`."""

    def __init__(self, nodes: Sequence[Node], background: TaskGroup) -> None:
        self.nodes, self._background = nodes, background
        self._changes, self._numbers = Changes(), itertools.count()

    def workers(self) -> Workers:
        """Bursts would leave all nodes but one idle."""
        offer, general, timing = self.nodes[0].offer, _Pool(self, is_timing=False), _Pool(self, is_timing=True)
        return Workers(offer.target, general, timing, offer.take_turns and len(self.nodes) == 1)

    async def anywhere(self, work: Callable[[Node], Awaitable[T]], is_timing: bool) -> T:
        losses = collections.Counter[Node]()
        while True:
            node = await self._choose(is_timing)
            node.is_timing |= is_timing
            try:
                return await work(node)
            except MachineLostError as error:
                losses[node] += not isinstance(error, NodeBusyError)
                if losses[node] == _MOST_LOSSES:
                    raise WorkerError(f"it brought down the node {node.name} {_MOST_LOSSES} times") from None
            finally:
                if is_timing:
                    node.is_timing = False
                    self._changes.announce()

    async def call(
        self, node: Node, is_timing: bool, pickled: bytes, handles: Sequence[_Handle], limit: float | None
    ) -> Any:
        # The agent would refuse an old handle too, but that would count as one more loss of all that it has made since.
        is_stale = any((each.result.node, each.result.life) != (node, node.life) for each in handles)
        if is_stale or node.state in ("silent", "gone"):
            raise MachineLostError(f"the node {node.name} was lost, or does not have the call's tensors")
        regions = [(each.result.number, each.place) for each in handles]
        dropped = [node.dropped.popleft() for _ in range(len(node.dropped))]
        result = _Result(node, next(self._numbers))  # already, for a call may be cancelled once it has made regions
        try:
            data, count = await self.ask(
                node, "call", RemoteCall(result.number, is_timing, pickled, regions, limit, dropped)
            )
        except BaseException:
            node.dropped.extend(dropped)  # which may not have arrived
            result.drop()
            raise
        if not count:
            result.drop.detach()
        return channel.loads(data, [_Handle(result, place) for place in range(count)])

    async def ask(self, node: Node, method: str, *arguments: object) -> Any:
        node.calls += 1
        try:
            return await node.ask(method, *arguments)
        except MachineLostError as error:
            if node.state == "up":
                self._background.start_soon(self._await_return, node)
            self._note(node, error)
            raise
        finally:
            node.calls -= 1

    def _note(self, node: Node, error: MachineLostError) -> None:
        if isinstance(error, NodeGoneError) or node.state == "gone":
            node.state = "gone"
        elif isinstance(error, NodeBusyError):
            node.state = "busy"
        else:
            node.state, node.life = "silent", node.life + 1
        self._changes.announce()

    async def _await_return(self, node: Node) -> None:
        while node.state not in ("up", "gone"):
            try:
                if (await node.ask("offer")).kind != node.offer.kind:
                    raise NodeGoneError("it came back as another machine")
                self._note(node, NodeBusyError())
                await node.ask("ready")
                node.state = "up"
                self._changes.announce()
            except PipelineError as error:
                self._note(node, error if isinstance(error, MachineLostError) else NodeGoneError())
                await anyio.sleep(_ASK_AGAIN_SECONDS)

    async def _choose(self, is_timing: bool) -> Node:
        """Among equals the first, whose workers then find more in their caches."""

        def free() -> list[Node]:
            return [node for node in self.nodes if node.state == "up" and not (is_timing and node.is_timing)]

        while not (nodes := free()):
            await self._await_change(free)
        return min(nodes, key=lambda node: node.calls / node.offer.builders + node.is_timing)

    async def _await_change(self, free: Callable[[], object]) -> None:
        def outlook() -> str:
            return next(
                state for state in ("up", "busy", "silent", "gone") if any(n.state == state for n in self.nodes)
            )

        state, names = outlook(), ", ".join(dict.fromkeys(node.name for node in self.nodes))
        seconds = _PATIENCE_SECONDS.get(state)
        if state != "gone" and await self._changes.until(lambda: free() or outlook() != state, seconds):
            return
        if state == "busy":
            raise JobError(
                f"other work has held cores of every node ({names}) for {seconds:.0f} s, and a timing needs all of "
                f"one node's. {_KEPT}; run the same command again when a node is free."
            )
        raise JobError(f"no node of the Ray cluster is left ({names}). {_KEPT}; run the same command again.")


async def _packed(function: Callable[..., Any], arguments: tuple[Any, ...]) -> tuple[bytes, list[_Handle]]:
    pickled, regions = await anyio.to_thread.run_sync(channel.dumps, (function, arguments), abandon_on_cancel=True)
    if not all(isinstance(region, _Handle) for region in regions):
        raise PipelineError("shared memory of this machine cannot go to a node. Make it in a call of a worker.")
    return pickled, cast(list[_Handle], regions)


class _Pool:
    """The workers of one kind on all nodes."""

    def __init__(self, router: Router, is_timing: bool) -> None:
        self._router, self._is_timing, self.machines = router, is_timing, len(router.nodes)
        self.width = sum(1 if is_timing else node.offer.builders for node in router.nodes)

    async def __call__(self, function: Callable[..., T], *arguments: Any, limit: float | None = None) -> T:
        pickled, handles = await _packed(function, arguments)
        call = functools.partial(
            self._router.call, is_timing=self._is_timing, pickled=pickled, handles=handles, limit=limit
        )
        return cast(
            T, await (call(handles[0].result.node) if handles else self._router.anywhere(call, self._is_timing))
        )

    async def on_one(self, work: Callable[[Offload, Hashable], Awaitable[T]]) -> T:
        def there(node: Node) -> Awaitable[T]:
            return work(_OnNode(self._router, node, self._is_timing), (node, node.life))

        return await self._router.anywhere(there, self._is_timing)

    async def renew(self) -> None:
        for node in self._router.nodes:
            await _OnNode(self._router, node, self._is_timing).renew()


@dataclass(frozen=True)
class _OnNode:
    router: Router
    node: Node
    is_timing: bool
    width = 1

    async def __call__(self, function: Callable[..., T], *arguments: Any, limit: float | None = None) -> T:
        return cast(T, await self.router.call(self.node, self.is_timing, *await _packed(function, arguments), limit))

    async def renew(self) -> None:
        if self.node.state in ("up", "busy"):
            with contextlib.suppress(MachineLostError):
                await self.router.ask(self.node, "renew", self.is_timing)
