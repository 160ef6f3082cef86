"""Ending a run early, in good order."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator

import anyio


class Stopping:
    """Cancels only the parts of a run that have asked for it, so that the rest can put the log in order."""

    def __init__(self) -> None:
        self._is_asked = False
        self._graces: dict[anyio.CancelScope, float] = {}

    def ask(self) -> None:
        self._is_asked = True
        for scope, grace in self._graces.items():
            scope.deadline = min(scope.deadline, anyio.current_time() + grace)

    @contextlib.contextmanager
    def scope(self, *, deadline: float = math.inf, grace: float = 0.0) -> Iterator[None]:
        """It is left at the deadline, or `grace` seconds after a stop was asked for."""
        with anyio.CancelScope(deadline=deadline) as scope:
            self._graces[scope] = grace
            try:
                if self._is_asked:
                    self.ask()
                yield
            finally:
                del self._graces[scope]
