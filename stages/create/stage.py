"""The create stage."""

from __future__ import annotations

import dataclasses
import functools
import warnings
from collections.abc import Mapping, Sequence

import numpy as np
from anyio.abc import ObjectReceiveStream, ObjectSendStream

from stages.create.demand import Demand, Samples
from stages.create.frontends import Model, graph_for, open_model
from stages.create.frontends.blueprint import Blueprint
from stages.create.limits import require_memory
from stages.create.partition.tasks import plan_of
from stages.create.passes import Pass, Passes
from stages.errors import PipelineError, SizeWarning
from stages.flow.offload import pump
from stages.host.threads import abandonable
from stages.ir.dtypes import Array
from stages.ir.graph import Graph
from stages.ir.shapes import Dims, Shapes, bind_shapes, has_ranges, narrow_shapes, require_mappings
from stages.ir.sizes import SizeNeededError, by_number
from stages.ir.steering import is_steered
from stages.ir.target import CudaTarget, Target
from stages.ir.task import Plan, Source
from stages.ir.workload import Case, Workload


async def create(
    inbox: ObjectReceiveStream[Model],
    outbox: ObjectSendStream[Plan],
    *,
    target: Target | None = None,
    shapes: Shapes | None = None,
    dims: Dims | None = None,
    samples: Samples | None = None,
    inputs: Mapping[str, Array] | None = None,
    outputs: Sequence[str] | None = None,
    params_combined: bool | None = None,
    decompose: bool = True,
    default_passes: bool = True,
    passes: Sequence[str | Pass] = (),
    prerun: bool = True,
    direct: bool = False,
    with_source: bool = False,
) -> None:
    """Load each model and split it into tasks, in a thread. The keywords mean what they do to `Tuner`.

    `with_source`, a plan keeps its graph and the samples, from which others in a lower precision can be made.
    """

    def planned(model: Model) -> Plan:
        chosen = Passes(decompose, default_passes, passes, prerun, direct)
        require_mappings(inputs=inputs)
        arrays = {name: np.asarray(value) for name, value in (inputs or {}).items()}
        plan = plan_for(
            open_model(model, outputs, params_combined), arrays, shapes, dims, samples, chosen, target, with_source
        )
        for task in plan.tasks.values():  # trials keep a task's tensors on the host, for any target
            types = [task.graph.types[name] for name in (*task.graph.inputs, task.output)]
            tried = plan.workload.of_task(task).tried
            nbytes = sum(type.given(by_number(case.sizes)).nbytes for type in types for case in tried)
            require_memory(nbytes, f"the task {task.name}")
        return plan

    await pump(inbox, outbox, functools.partial(abandonable, planned))


def plan_for(
    blueprint: Blueprint,
    given: Mapping[str, Array],
    shapes: Shapes | None,
    dims: Dims | None,
    samples: Samples | None,
    passes: Passes,
    target: Target | None,
    with_source: bool = False,
) -> Plan:
    """With ranges or samples, it is the plan that `compile` has for open sizes, and says which to tune for."""
    with_control = not isinstance(target, CudaTarget)
    if samples is None and not has_ranges(shapes, dims):
        return plan_of(graph_of_one_size(blueprint, given, shapes, dims, with_control), passes, target)

    def planned(graph: Graph, workload: Workload) -> Plan:
        """A plan goes to workers, so it holds no more samples than it needs."""
        source = Source(graph, workload.samples) if with_source else None
        workload = dataclasses.replace(workload, samples=workload.samples * is_steered(graph))
        return dataclasses.replace(plan_of(graph, passes, target), workload=workload, source=source)

    demand = Demand(blueprint, shapes, dims, given, samples)
    try:
        if demand.is_open:
            if isinstance(target, CudaTarget):
                raise SizeNeededError("code for CUDA is made for one size at a time")
            if not all(isinstance(each, str) for each in passes.passes):
                raise SizeNeededError("a pass of your own needs fixed sizes")
            return planned(*demand.workload())
    except SizeNeededError as error:
        if not demand.samples:
            raise cannot_stay_open(error) from None
        cause = f"the model's dimensions cannot stay open ({str(error).rstrip('.')})"
        warnings.warn(f"{cause}, so only the samples' commonest shape is tuned.", SizeWarning, stacklevel=1)
    graph = graph_for(blueprint, sample := demand.commonest(), with_control=with_control)
    return planned(graph, Workload(timed=(Case((), 1.0, sample),), samples=demand.like(sample, graph)))


def graph_of_one_size(
    blueprint: Blueprint, given: Mapping[str, Array], shapes: Shapes | None, dims: Dims | None, with_control: bool
) -> Graph:
    """As `graph_for`, where the caller could also have given ranges or samples. So the error for no size says that."""
    declared = {name: each.shape for name, each in blueprint.inputs.items()}
    sized = {**{name: array.shape for name, array in given.items()}, **(shapes or {})}
    narrowed = narrow_shapes(declared, sized, dims or {})
    try:
        bind_shapes(narrowed, {}, {})
    except PipelineError as error:
        raise PipelineError(f"{error}\nFor many sizes, give a range such as 4..256, or --samples FOLDER.") from None
    return graph_for(blueprint, given, shapes, dims, with_control=with_control)


def cannot_stay_open(cause: SizeNeededError) -> PipelineError:
    return PipelineError(
        f"a range of sizes needs dimensions that stay open, and this model's cannot: {str(cause).rstrip('.')}. "
        "Give one size for each, and run once for every size that you need."
    )
