"""One worker process: the coordinator's side of it, and its main loop."""

from __future__ import annotations

import contextlib
import importlib
import json
import math
import os
import resource
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any

import anyio
import anyio.to_thread

from pipeline.workers import channel
from stages.errors import JobError, PipelineError
from stages.flow.offload import WorkerError, WorkerTimeoutError
from stages.host import system
from stages.host.forks import fork_safe

# A plain interpreter with the parent's import path, so that the user's script is not run again.
_BOOTSTRAP = """
import importlib, json, sys
sys.path[:], main, *arguments = json.loads(sys.argv[1])
importlib.import_module(main).serve(*arguments)
"""
_SINGLE_THREADED = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_POLL_SECONDS = 0.002

# A child forked meanwhile would keep the worker's ends open, and we would hear neither of its start nor of its death.
_starting = fork_safe(threading.RLock())


class WorkerProcess:
    """It runs the function `serve` of the module `main`, with its socket, its parent and the `arguments`."""

    def __init__(self, main: str, *arguments: object) -> None:
        self._parent = os.getpid()
        with _starting:
            self._start(main, arguments)

    def _start(self, main: str, arguments: tuple[object, ...]) -> None:
        self.connection, theirs = socket.socketpair()
        self.connection.setblocking(True)
        self._stderr = open(system.anonymous_file(0), "w+b")  # noqa: SIM115 (closed in `kill`; the disk may be full)
        self._is_ready = False
        path = [os.path.abspath(entry) for entry in sys.path]
        orders = json.dumps([path, main, theirs.fileno(), self._parent, *arguments])
        with theirs:
            try:
                # A session of its own keeps the terminal's Ctrl-C away from it.
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-c", _BOOTSTRAP, orders],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=self._stderr,
                    pass_fds=[theirs.fileno()],
                    env=os.environ | _SINGLE_THREADED,
                    start_new_session=True,
                )
            except OSError as error:
                raise JobError(f"cannot start a worker process: {error}.") from None

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    async def ready(self) -> None:
        if not self._is_ready:
            try:
                await self._wait_for(lambda: channel.receive(self.connection))
            except WorkerError as error:
                if self._process.returncode < 0:
                    raise
                raise JobError(f"cannot start a worker process: {error}. Check the installation.") from None
            self._is_ready = True

    async def call(self, function: Callable[..., Any], arguments: tuple[Any, ...], limit: float | None) -> Any:
        """A call that is cancelled or runs too long kills the process, since nothing else stops native code."""

        def exchange() -> Any:
            channel.send(self.connection, (function, arguments))
            return channel.receive(self.connection)

        await self.ready()
        with anyio.move_on_after(limit):
            result, error = await self._wait_for(exchange)
            if error:
                raise error
            return result
        raise WorkerTimeoutError(f"it did not finish in {limit:.0f} s")

    async def _wait_for(self, blocking: Callable[[], Any]) -> Any:
        try:
            # With the default limiter, a host's busy threads would make the call wait, and so run out of time.
            return await anyio.to_thread.run_sync(blocking, abandon_on_cancel=True, limiter=anyio.CapacityLimiter(1))
        except (EOFError, OSError):
            raise WorkerError(await self._cause_of_death()) from None
        except BaseException:
            await self.end()
            raise

    async def _cause_of_death(self) -> str:
        try:
            await self._ended(within=1)
            self._stderr.seek(0)
            last_words = self._stderr.read().decode(errors="replace").strip().rpartition("\n")[2]
        finally:
            await self.end()
        code = self._process.returncode
        cause = f"was ended by {signal.Signals(-code).name}" if code < 0 else f"exited with status {code}"
        return f"the worker {cause}" + (f": {last_words}" if last_words else "")

    async def _ended(self, within: float) -> None:
        with anyio.move_on_after(within, shield=True):
            while self.is_alive:
                await anyio.sleep(_POLL_SECONDS)

    async def end(self) -> None:
        """As `kill`, but the event loop goes on while the system takes back the process's memory."""
        try:
            self._process.kill()
            await self._ended(within=math.inf)
        finally:
            self.kill()

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()
        if os.getpid() == self._parent:  # a forked child would cut off its parent too
            with contextlib.suppress(OSError):
                self.connection.shutdown(socket.SHUT_RDWR)  # wakes a thread that still waits on it
        self.connection.close()
        self._stderr.close()


def serve(descriptor: int, parent: int, cpus: Sequence[int], threads: int = 0) -> None:
    """`threads` are those of the code under trial, if that runs here on the CPU. Only then is memory confined.

    A GPU's driver, and the libraries of a user's search, may map far more than they use.
    """
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    system.be_first_to_go()
    if cpus:
        system.pin(cpus)
    threading.Thread(target=end_with, args=(parent,), daemon=True).start()
    importlib.import_module(
        "pipeline.tuning.coordinator"
    )  # and with it every stage, which no call's time limit should pay for
    connection = socket.socket(fileno=descriptor)
    try:
        channel.send(connection, "ready")
        while True:
            channel.send(connection, _answer(connection, threads))
    except (EOFError, ConnectionError):
        os._exit(0)


def _answer(connection: socket.socket, threads: int) -> tuple[object, Exception | None]:
    function, arguments = channel.receive(connection)
    try:
        with system.confined_memory(threads) if threads else contextlib.nullcontext():
            return function(*arguments), None
    except PipelineError as error:
        return None, error
    except Exception as error:
        return None, WorkerError(f"{type(error).__name__}: {error}")


def end_with(parent: int) -> None:
    """Polling is the one way that works while the main thread hangs in native code, and after the parent forks."""
    while os.getppid() == parent:
        time.sleep(0.25)
    os._exit(1)
