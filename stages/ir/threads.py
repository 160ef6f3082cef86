"""Sharing work between threads, when part of it is Python and part is one long native call, such as LLVM's.

The threads take turns at the Python part. Left to the GIL they would lose a switch interval at each system call, and
so would every other thread of the process, once for each of them.
"""

from __future__ import annotations

import contextlib
import threading
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextvars import copy_context
from typing import TypeVar

from stages.ir.abandoning import end_if_abandoned

Item = TypeVar("Item", bound=Hashable)
Result = TypeVar("Result")

_this_thread = threading.local()


def in_threads(function: Callable[[Item], Result], items: Iterable[Item], threads: int) -> dict[Item, Result]:
    """The first error ends the work. The caller waits, unless no thread can start and it has to do all itself.

    An executor would refuse once the main thread has ended, and a server's other threads may outlive that.
    """
    pending, results, errors, turn = deque(items), dict[Item, Result](), list[BaseException](), threading.Lock()

    def work() -> None:
        with turn:
            _this_thread.turn = turn
            try:
                while pending and not errors:
                    end_if_abandoned()
                    item = pending.popleft()
                    results[item] = function(item)
            except BaseException as error:
                errors.append(error)

    helpers = []
    try:
        with turn, contextlib.suppress(RuntimeError):
            for _ in range(min(threads, len(pending)) if len(pending) > 1 else 0):
                (helper := threading.Thread(target=copy_context().run, args=[work], name="tuneline-build")).start()
                helpers.append(helper)
        for helper in helpers:
            helper.join()
    except BaseException as error:  # Ctrl-C, after which the helpers only finish what they have begun
        errors.append(error)
    if errors:
        raise errors[0]
    return results | {item: function(item) for item in pending}


@contextlib.contextmanager
def out_of_turn() -> Iterator[None]:
    """For the native call: meanwhile the next thread of `in_threads` may run."""
    if (turn := getattr(_this_thread, "turn", None)) is None:
        yield
        return
    turn.release()
    try:
        yield
    finally:
        turn.acquire()
