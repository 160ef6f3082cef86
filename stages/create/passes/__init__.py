"""Passes: functions from a graph to a graph with the same inputs and outputs."""

from stages.create.passes.layout import channels_last
from stages.create.passes.scales import fold_scales
from stages.create.passes.simplify import decompose, fold_constants, simplify
from stages.ir.graph import Graph

_PASSES = (decompose, simplify, fold_scales, channels_last, simplify, fold_constants)


def optimise(graph: Graph) -> Graph:
    for each in _PASSES:
        graph = each(graph)
    return graph
