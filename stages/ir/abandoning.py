"""Long work in a thread, which its caller may stop waiting for. It then ends itself at its next checkpoint."""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeVar

import anyio.to_thread

Result = TypeVar("Result")

_is_abandoned: ContextVar[threading.Event] = ContextVar("is_abandoned")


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
