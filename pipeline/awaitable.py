"""The slow calls, for a host with an event loop. Even their imports happen in a thread, so this module makes none."""

from __future__ import annotations

import importlib
import threading
from typing import TYPE_CHECKING, Any

import anyio.to_thread

from store.forking import unforked

if TYPE_CHECKING:
    from pipeline.computation import Computation
    from stages.create import Model

_importing = threading.Lock()  # threads that enter the same packages by different modules can deadlock


async def compile_async(model: Model, **keywords: Any) -> Computation:
    """As `compile`, with the same keywords."""
    compiled: Computation = await called("pipeline.computation", "compile", model, **keywords)
    return compiled


async def called(module: str, name: str, /, *arguments: Any, **keywords: Any) -> Any:
    """Import a function and call it, in a thread. A caller that is cancelled does not wait for that to end."""

    def call() -> Any:
        with unforked(), _importing:
            function = getattr(importlib.import_module(module), name)
        return function(*arguments, **keywords)

    return await anyio.to_thread.run_sync(call, abandon_on_cancel=True)
