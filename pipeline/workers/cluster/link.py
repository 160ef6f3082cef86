"""The gateway, from the coordinator's side. Two threads do the sending and the receiving, off the event loop."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import queue
import threading
from collections.abc import AsyncIterator
from typing import Any

from pipeline.workers import channel
from pipeline.workers.process import WorkerProcess
from stages.errors import JobError
from stages.flow.offload import WorkerError


class Link:
    def __init__(self, gateway: WorkerProcess) -> None:
        self._connection, self._loop = gateway.connection, asyncio.get_running_loop()
        self._numbers = itertools.count()
        self._answers: dict[int, asyncio.Future[tuple[Any, Exception | None]]] = {}
        self._outbox: queue.SimpleQueue[object] = queue.SimpleQueue()
        self._is_lost = False
        for work in (self._send, self._receive):
            threading.Thread(target=work, name="tuneline-ray", daemon=True).start()

    @staticmethod
    @contextlib.asynccontextmanager
    async def open() -> AsyncIterator[Link]:
        gateway = WorkerProcess("pipeline.workers.cluster.gateway")
        try:
            try:
                await gateway.ready()
            except WorkerError as error:
                raise JobError(f"cannot start Ray's driver: {error}.") from None
            with contextlib.closing(Link(gateway)) as link:
                yield link
        finally:
            await gateway.end()

    async def request(self, method: str, *arguments: object) -> Any:
        number, answer = next(self._numbers), self._loop.create_future()
        self._answers[number] = answer
        self._outbox.put((number, method, arguments))
        if self._is_lost:
            self._lose()
        try:
            result, error = await answer
        except BaseException:
            self._outbox.put((next(self._numbers), "cancel", (number,)))
            raise
        finally:
            del self._answers[number]
        if error:
            raise error
        return result

    def close(self) -> None:
        self._outbox.put(None)

    def _send(self) -> None:
        with contextlib.suppress(OSError):
            while message := self._outbox.get():
                channel.send(self._connection, message)
                del message  # which may be a whole model

    def _receive(self) -> None:
        with contextlib.suppress(RuntimeError):  # the loop has closed
            try:
                with contextlib.suppress(EOFError, OSError):
                    while True:
                        self._loop.call_soon_threadsafe(self._settle, *channel.receive(self._connection))
            finally:
                self._loop.call_soon_threadsafe(self._lose)

    def _settle(self, number: int, result: object, error: Exception | None) -> None:
        if (answer := self._answers.get(number)) and not answer.done():
            answer.set_result((result, error))

    def _lose(self) -> None:
        self._is_lost = True
        for number in self._answers:
            problem = "the connection to the Ray cluster was lost, as when its head or this machine's node stops"
            self._settle(
                number, None, JobError(f"{problem}. All that was measured is kept; run the same command again.")
            )
