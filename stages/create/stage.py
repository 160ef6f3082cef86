"""The create stage."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence

import numpy as np
from anyio.abc import ObjectReceiveStream, ObjectSendStream

from stages.create.frontends import Model, graph_for
from stages.create.limits import require_memory
from stages.create.partition.tasks import plan_of
from stages.create.passes import Pass, Passes
from stages.flow.offload import pump
from stages.host.threads import abandonable
from stages.ir.dtypes import Array
from stages.ir.shapes import require_mappings
from stages.ir.target import Target
from stages.ir.task import Plan


async def create(
    inbox: ObjectReceiveStream[Model],
    outbox: ObjectSendStream[Plan],
    *,
    target: Target | None = None,
    shapes: Mapping[str, Sequence[int]] | None = None,
    dims: Mapping[str, int] | None = None,
    inputs: Mapping[str, Array] | None = None,
    outputs: Sequence[str] | None = None,
    params_combined: bool | None = None,
    decompose: bool = True,
    default_passes: bool = True,
    passes: Sequence[str | Pass] = (),
    prerun: bool = True,
    direct: bool = False,
) -> None:
    """Load each model and split it into tasks, in a thread. The keywords mean what they do to `Tuner`."""

    def planned(model: Model) -> Plan:
        chosen = Passes(decompose, default_passes, passes, prerun, direct)
        require_mappings(inputs=inputs)
        arrays = {name: np.asarray(value) for name, value in (inputs or {}).items()}
        graph = graph_for(model, arrays, shapes, dims, outputs, params_combined)
        plan = plan_of(graph, chosen, target)
        for task in plan.tasks.values():  # trials keep a task's tensors on the host, for any target
            types = (task.graph.types[name] for name in (*task.graph.inputs, task.output))
            require_memory(sum(type.nbytes for type in types), f"the task {task.name}")
        return plan

    await pump(inbox, outbox, functools.partial(abandonable, planned))
