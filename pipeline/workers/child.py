"""The main loop of a worker process."""

from __future__ import annotations

import contextlib
import importlib
import os
import resource
import socket
import threading
import time
from collections.abc import Sequence

from pipeline.workers import channel
from stages.ir import system
from stages.ir.offload import WorkerError
from store.errors import PipelineError


def serve(descriptor: int, parent: int, cpus: Sequence[int], threads: int = 0) -> None:
    """`threads` are those of the code under trial, if that runs here on the CPU. Only then is memory confined.

    A GPU's driver, and the libraries of a user's search, may map far more than they use.
    """
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    system.be_first_to_go()
    if cpus:
        system.pin(cpus)
    threading.Thread(target=end_with, args=(parent,), daemon=True).start()
    importlib.import_module("pipeline.tuning.run")  # and with it every stage, which no call's time limit should pay for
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
