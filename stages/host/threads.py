"""Work in threads: shared between several, or in one that its caller may stop waiting for.

Where part of the work is Python and part is one long native call, such as LLVM's, the threads take turns at the Python
part. Left to the GIL they would lose a switch interval at each system call, and so would every other thread of the
process, once for each of them.
"""

from __future__ import annotations

import contextlib
import importlib
import threading
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextvars import ContextVar, copy_context
from typing import Any, TypeVar

import anyio.to_thread

from stages.host.forks import unforked

Item = TypeVar("Item", bound=Hashable)
Result = TypeVar("Result")

_this_thread = threading.local()
_is_abandoned: ContextVar[threading.Event] = ContextVar("is_abandoned")
_importing = threading.Lock()  # threads that enter the same packages by different modules can deadlock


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


class _Abandoned(BaseException):
    """No `except Exception` takes it for a failure of the work."""


async def abandonable(function: Callable[..., Result], *arguments: Any) -> Result:
    """`function(*arguments)` in a thread. A caller that is cancelled does not wait for it."""
    is_abandoned = threading.Event()

    def call() -> Result:
        _is_abandoned.set(is_abandoned)  # in a copy of the caller's context
        return function(*arguments)

    try:
        return await anyio.to_thread.run_sync(call, abandon_on_cancel=True)
    finally:
        is_abandoned.set()


def end_if_abandoned() -> None:
    """Or the work would keep a core busy for nobody, and the process could not exit until it was done."""
    if (is_abandoned := _is_abandoned.get(None)) and is_abandoned.is_set():
        raise _Abandoned


async def import_and_call(module: str, name: str, /, *arguments: Any, **keywords: Any) -> Any:
    """Import a function and call it, in a thread. A caller that is cancelled does not wait for that to end."""

    def call() -> Any:
        with unforked(), _importing:
            function = getattr(importlib.import_module(module), name)
        return function(*arguments, **keywords)

    return await abandonable(call)
