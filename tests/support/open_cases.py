"""Holding the graphs for open sizes to account with the reference alone, which needs no machine code."""

import numpy as np

from stages.create.opening import open_graphs
from stages.create.partition.tasks import plan_of
from stages.ir.reference import reference
from stages.ir.sizes import by_number, substituted


class OpenReference:
    """What the open code of a blueprint computes, after the passes. Raises why if it cannot stay open."""

    def __init__(self, blueprint, inputs=None):
        self.sources = open_graphs(blueprint, inputs or blueprint.inputs, {})
        self.graphs = [plan_of(graph).graph for graph in self.sources]

    def __call__(self, inputs):
        """None if the guards do not allow these sizes."""
        for graph in self.graphs:
            sizes = [extent for name in graph.inputs for extent in inputs[name].shape]
            values = by_number(sizes := (*sizes, *(int(inputs[name].item()) for name in graph.scalars)))
            if min(sizes, default=0) < 0 or substituted(graph.sizes, values) != sizes:
                continue
            if all(each.condition.given(values) for each in graph.guards):
                sized = graph.given(values)
                with np.errstate(all="ignore"):
                    results = reference(sized, inputs)
                    assert [each.shape for each in results.values()] == [sized.types[name].shape for name in results]
                    return {name: each.astype(sized.types[name].dtype.numpy) for name, each in results.items()}
        return None
