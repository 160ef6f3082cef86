"""The create stage."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import anyio.to_thread

from stages.create.model import Model, load_graph
from stages.create.tasks import plan_of
from stages.ir.task import Plan


async def create(
    model: Model, shapes: Mapping[str, Sequence[int]] | None = None, dims: Mapping[str, int] | None = None
) -> Plan:
    """Load a model and split it into tasks, off the event loop."""
    return await anyio.to_thread.run_sync(lambda: plan_of(load_graph(model, shapes, dims)), abandon_on_cancel=True)
