"""Sharing work that mostly runs outside the GIL, such as LLVM's, between a few threads."""

from __future__ import annotations

import contextlib
import threading
from collections import deque
from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

Item = TypeVar("Item", bound=Hashable)
Result = TypeVar("Result")


def in_threads(function: Callable[[Item], Result], items: Iterable[Item], threads: int) -> dict[Item, Result]:
    """The caller is one of the threads, and does it all if no other can start. The first error ends the work.

    An executor would refuse once the main thread has ended, and a server's other threads may outlive that.
    """
    pending, results, errors = deque(items), dict[Item, Result](), list[BaseException]()

    def work() -> None:
        try:
            for item in iter(lambda: _next(pending), None):
                results[item] = function(item)
        except BaseException as error:
            pending.clear()
            errors.append(error)

    helpers = []
    with contextlib.suppress(RuntimeError):
        for _ in range(min(threads, len(pending)) - 1):
            (helper := threading.Thread(target=work, name="tuneline-build")).start()
            helpers.append(helper)
    work()
    for helper in helpers:
        helper.join()
    if errors:
        raise errors[0]
    return results


def _next(pending: deque[Item]) -> Item | None:
    try:
        return pending.popleft()
    except IndexError:
        return None
