"""The slow calls, for a host with an event loop. Even their imports happen in a thread, so this module makes few."""

from __future__ import annotations

import importlib
import os
import threading
from typing import TYPE_CHECKING, Any

from stages.ir.abandoning import abandonable
from store.forking import unforked

if TYPE_CHECKING:
    from pipeline.computation import Computation
    from pipeline.export.model import SavedModel
    from stages.create import Model

_importing = threading.Lock()  # threads that enter the same packages by different modules can deadlock


async def compile_async(model: Model, **keywords: Any) -> Computation:
    """As `compile`, with the same keywords."""
    compiled: Computation = await called("pipeline.computation", "compile", model, **keywords)
    return compiled


async def load_async(path: str | os.PathLike[str], *, threads: int | None = None) -> SavedModel:
    """As `load`."""
    loaded: SavedModel = await called("pipeline.export.model", "load", path, threads=threads)
    return loaded


async def called(module: str, name: str, /, *arguments: Any, **keywords: Any) -> Any:
    """Import a function and call it, in a thread. A caller that is cancelled does not wait for that to end."""

    def call() -> Any:
        with unforked(), _importing:
            function = getattr(importlib.import_module(module), name)
        return function(*arguments, **keywords)

    return await abandonable(call)
