"""The process that is Ray's driver for one coordinator.

A driver takes over signals and logging, prints, blocks for minutes on a wrong address, and exits when its cluster goes.
None of that may happen to the host. Ray ends a driver's actors with it, however it ends.
"""

from __future__ import annotations

import contextlib
import functools
import importlib
import os
import pickle
import socket
import threading
import urllib.parse
from collections.abc import Mapping
from concurrent.futures import Future
from typing import Any

import ray
from ray import exceptions
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from pipeline.workers import channel
from pipeline.workers.cluster import NodeGoneError
from pipeline.workers.process import end_with
from stages.errors import JobError, PipelineError
from stages.flow.offload import MachineLostError

_CONNECT_SECONDS = 5
_MOST_CALLS = 100_000  # at once in an agent, so that the call which holds its reservation never queues


def serve(descriptor: int, parent: int) -> None:
    threading.Thread(target=end_with, args=(parent,), daemon=True).start()
    with contextlib.suppress(EOFError, ConnectionError):
        _Gateway(socket.socket(fileno=descriptor)).serve()
    os._exit(0)


class _Gateway:
    """A request is its number, the name of a method and the arguments. Each gets one answer, in any order."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection, self._sending = connection, threading.Lock()
        self._actors: list[Any] = []
        self._pending: dict[int, Any] = {}

    def serve(self) -> None:
        channel.send(self._connection, "ready")
        while True:
            number, method, arguments = channel.receive(self._connection)
            try:
                if method == "ask":
                    self._ask(number, *arguments)
                else:
                    self._answer(number, getattr(self, method)(*arguments), None)
            except Exception as error:
                self._answer(number, None, _translated(error))

    def join(self, address: str, runtime_env: Mapping[str, Any] | None) -> list[tuple[str, str, dict[str, float]]]:
        """The identity, host and resources of each living node."""
        try:
            if address != "auto":  # Ray would go on trying for minutes
                place = urllib.parse.urlsplit(address if "://" in address else f"//{address}")
                socket.create_connection((place.hostname, place.port or 0), _CONNECT_SECONDS).close()
            ray.init(address=address, runtime_env=dict(runtime_env) if runtime_env else None, log_to_driver=False)
        except Exception as error:
            raise PipelineError(_gist(error)) from None
        living = (node for node in ray.nodes() if node["Alive"])
        return [(node["NodeID"], node["NodeManagerAddress"], node["Resources"]) for node in living]

    def place(self, node: str, order: bytes, cpus: float, is_for_gpu: bool) -> int:
        """Returns the new agent's number.

        With a GPU it has that and the `cpus` for life, since a CUDA context outlasts a timing. Else it asks for them.
        """
        actor = _actor().options(
            num_cpus=cpus * is_for_gpu,
            num_gpus=int(is_for_gpu),
            scheduling_strategy=NodeAffinitySchedulingStrategy(node, soft=False),
            max_concurrency=_MOST_CALLS,
            max_restarts=-1,
            enable_task_events=False,
        )
        self._actors.append(actor.remote(node, order, 0 if is_for_gpu else cpus))
        return len(self._actors) - 1

    def cancel(self, number: int) -> None:
        if reference := self._pending.get(number):
            ray.cancel(reference, recursive=False)

    def dismiss(self, *agents: int) -> None:
        for agent in agents:
            ray.kill(self._actors[agent])

    def _ask(self, number: int, agent: int, *arguments: object) -> None:
        self._pending[number] = reference = self._actors[agent].answer.remote(*arguments)
        reference.future().add_done_callback(functools.partial(self._pass_on, number))

    def _pass_on(self, number: int, future: Future[tuple[object, Exception | None]]) -> None:
        del self._pending[number]
        error = future.exception()
        with contextlib.suppress(ConnectionError):
            self._answer(number, *((None, _translated(error)) if error else future.result()))

    def _answer(self, number: int, result: object, error: Exception | None) -> None:
        with self._sending:
            channel.send(self._connection, (number, result, error))


def _translated(error: BaseException) -> Exception:
    """The coordinator does not import Ray, and so cannot read its errors."""
    if isinstance(error, PipelineError) and not isinstance(error, exceptions.RayError):
        return error
    if isinstance(error, exceptions.ActorUnavailableError | exceptions.OutOfMemoryError | exceptions.ObjectLostError):
        return MachineLostError("it does not answer")
    if isinstance(error, exceptions.RayActorError | exceptions.ActorUnschedulableError | exceptions.NodeDiedError):
        return NodeGoneError(_gist(error))
    return JobError(f"Ray failed: {_gist(getattr(error, 'cause', error))}. All that was measured is kept.")


def _gist(error: BaseException) -> str:
    return " ".join(str(error).split()).rstrip(".")[:400] or type(error).__name__


@functools.cache
def _actor() -> Any:
    """Ray sends these by value. They use nothing of this module, so a node without Tuneline can say that itself."""

    def holder(actor: Any) -> None:
        actor.answer.remote("hold").future().result()  # `ray.get` would give the cores back while it waits

    class TunelineAgent:
        def __init__(self, node: str, order: bytes, cpus: float) -> None:
            self._order, self._agent = order, None
            here, itself = NodeAffinitySchedulingStrategy(node, soft=False), ray.get_runtime_context().current_actor
            task = ray.remote(holder).options(
                name="tuneline", num_cpus=cpus, scheduling_strategy=here, max_retries=0, enable_task_events=False
            )
            self._request = functools.partial(task.remote, itself) if cpus else None

        async def answer(self, method: str, *arguments: object) -> Any:
            if method == "release":
                try:
                    importlib.import_module("pipeline.workers.cluster.agent")
                    return (importlib.import_module("pipeline.workers.cluster.release").identity(), None), None
                except Exception as error:
                    return (None, f"{type(error).__name__}: {error}"), None
            if not self._agent:
                kind = importlib.import_module("pipeline.workers.cluster.agent").Agent
                self._agent = kind(pickle.loads(self._order), self._request)
            return await self._agent.answer(method, *arguments)

    return ray.remote(TunelineAgent)
