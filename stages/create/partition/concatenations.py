"""A concatenation that grows, as in a DenseNet, is never made.

Each stage of it has two readers: a layer, and the next stage. Once that reads the pieces instead, the layer is the only
one, and fusion makes the concatenation its prologue.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Container

from stages.ir.graph import Graph

_MOST_PIECES = 64  # bounds the size of a kernel


def flatten_concatenations(graph: Graph, kept: Container[str]) -> Graph:
    """`kept` are made in any case, so reading their pieces would gain nothing."""
    readers, nodes = graph.readers(), {node.output: node for node in graph.nodes}
    for name, stage in nodes.items():
        if stage.op != "concat" or name in kept or len(readers[name]) != 2:
            continue
        following = [nodes[each.output] for each in readers[name] if (each.op, each.attrs) == (stage.op, stage.attrs)]
        if len(following) == 1:
            (reader,) = following
            pieces = tuple(piece for each in reader.inputs for piece in (stage.inputs if each == name else (each,)))
            if len(pieces) <= _MOST_PIECES:
                nodes[reader.output] = dataclasses.replace(reader, inputs=pieces)
    return dataclasses.replace(graph, nodes=tuple(nodes.values()))
