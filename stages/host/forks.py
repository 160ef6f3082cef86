"""Keeping `fork` out of work that the child could not finish.

Only the forking thread lives on in the child. Whatever another thread held then, in LLVM, SQLite or the import
system, would stay held for ever. So a fork waits for such work to end.
"""

from __future__ import annotations

import concurrent.futures.thread  # noqa: F401 (for its fork hook: see the end)
import contextlib
import contextvars
import logging  # noqa: F401 (likewise)
import os
import threading
import time
import weakref
from collections.abc import Iterator
from typing import Any, TypeVar

AnyLock = TypeVar("AnyLock")

_PATIENCE = 60.0  # seconds, after which the work is taken to be waiting for the thread that forks
_MOMENT = 0.005


class _Gate:
    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.inside: set[object] = set()
        self.halted: set[object] = set()  # by a fork of their own, as in a user's pass
        self.forking: int | None = None  # the thread
        self.taken: list[Any] = []


_gate = _Gate()
_locks: weakref.WeakSet[Any] = weakref.WeakSet()
_ticket: contextvars.ContextVar[object | None] = contextvars.ContextVar("ticket", default=None)


@contextlib.contextmanager
def unforked() -> Iterator[None]:
    """Other threads' forks wait for the block to end. Threads that it waits for must run in copies of its context."""
    gate, ticket = _gate, object()
    if _ticket.get() in gate.inside:
        yield
        return
    token = _ticket.set(ticket)
    try:
        with gate.changed:
            gate.changed.wait_for(lambda: gate.forking in (None, threading.get_ident()))
            gate.inside.add(ticket)
        yield
    finally:
        _ticket.reset(token)
        if gate is _gate:
            with gate.changed:
                gate.inside.discard(ticket)
                gate.changed.notify_all()


def fork_safe(lock: AnyLock) -> AnyLock:
    """Have the lock free in a child. This is for work that is too short and frequent for `unforked`."""
    with _gate.changed:
        _locks.add(lock)
    return lock


def _before() -> None:
    with _gate.changed:
        _gate.halted.add(_ticket.get())
        _gate.changed.notify_all()
        _gate.changed.wait_for(lambda: _gate.forking is None)
        _gate.forking, deadline = threading.get_ident(), time.monotonic() + _PATIENCE
        _gate.changed.wait_for(lambda: _gate.inside <= _gate.halted, _PATIENCE)
        locks = list(_locks)
    # All or none, since the holder of one may be waiting for another.
    while not all(map(_take, locks)) and time.monotonic() < deadline:
        _release()
        time.sleep(_MOMENT)


def _take(lock: Any) -> bool:
    if is_taken := bool(lock.acquire(timeout=10 * _MOMENT)):
        _gate.taken.append(lock)
    return is_taken


def _release() -> None:
    while _gate.taken:
        _gate.taken.pop().release()


def _in_parent() -> None:
    with _gate.changed:
        _gate.halted.discard(_ticket.get())
        if _gate.forking == threading.get_ident():  # not if Ctrl-C ended the wait for another fork
            _release()
            _gate.forking = None
            _gate.changed.notify_all()


def _in_child() -> None:
    global _gate
    _release()
    _gate = _Gate()


# The last hook to be registered runs first. Those of `logging` and of executors take locks that the work may need.
os.register_at_fork(before=_before, after_in_parent=_in_parent, after_in_child=_in_child)
