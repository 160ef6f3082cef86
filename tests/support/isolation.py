"""Calls in forked processes, so that one that fails, hangs or ends its process costs only its own result.

After a kernel's fault, all that a process asks of the GPU fails. A CUDA context does not survive a fork, so the caller
must not have used the GPU.
"""

import faulthandler
import multiprocessing
import sys
from collections import deque
from dataclasses import dataclass
from multiprocessing.connection import wait


@dataclass(frozen=True)
class Lost:
    """In place of the result of a call that did not return."""

    reason: str


def _work(function, items, is_failure, limit, connection):
    for item in items:
        if limit:  # this timer needs no GIL, and prints where the call hangs
            faulthandler.dump_traceback_later(limit, exit=True, file=sys.__stderr__)
        result = function(item)
        if limit:
            faulthandler.cancel_dump_traceback_later()
        connection.send(result)
        if is_failure(result):
            return


def isolated(function, shares, is_failure, limit=None):
    """Each item with its result, as they come. A share of the items has one process, and a new one after a failure."""
    context, workers = multiprocessing.get_context("fork"), {}

    def start(items):
        if items:
            ours, theirs = context.Pipe(duplex=False)
            with theirs:
                process = context.Process(target=_work, args=(function, list(items), is_failure, limit, theirs))
                process.start()
            workers[ours] = process, items

    try:
        for share in shares:
            start(deque(share))
        while workers:
            for connection in wait(list(workers)):
                process, items = workers[connection]
                try:
                    result = connection.recv()
                except EOFError:
                    process.join()
                    or_hung = f", or hung for {limit:g} s" if limit and process.exitcode == 1 else ""
                    result = Lost(f"its process ended with status {process.exitcode}{or_hung}")
                yield items.popleft(), result
                if not items or isinstance(result, Lost) or is_failure(result):
                    process.kill()
                    process.join()
                    connection.close()
                    del workers[connection]
                    start(items)
    finally:
        for process, _ in workers.values():
            process.kill()
