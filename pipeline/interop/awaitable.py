"""The slow calls, for a host with an event loop. Even their imports happen in a thread, so this module makes few."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from stages.host.threads import import_and_call

if TYPE_CHECKING:
    from pipeline.compiling.computation import Computation
    from pipeline.serving.loaded import SavedModel
    from stages.create import Model


async def compile_async(model: Model, **keywords: Any) -> Computation:
    """As `compile`, with the same keywords."""
    compiled: Computation = await import_and_call("pipeline.compiling.computation", "compile", model, **keywords)
    return compiled


async def load_async(path: str | os.PathLike[str], *, threads: int | None = None) -> SavedModel:
    """As `load`."""
    loaded: SavedModel = await import_and_call("pipeline.serving.loaded", "load", path, threads=threads)
    return loaded
