"""The walk that every pass makes."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable
from typing import TypeAlias

from stages.create.builder import GraphBuilder
from stages.host.threads import end_if_abandoned
from stages.ir.graph import Graph, Node, followed, places_of

# Given a node whose inputs are in the new graph, returns the tensor that stands for its output.
Rule: TypeAlias = Callable[[GraphBuilder, Node], str]


def unchanged(emit: GraphBuilder, node: Node) -> str:
    return emit(node.op, *node.inputs, **node.attrs) if node.output in emit.types else emit.add(node)


def rewrite(graph: Graph, rule: Rule) -> Graph:
    """Tensors keep their names where they still exist, and what is no longer needed is dropped."""
    emit = GraphBuilder(graph.name, reserved=[*graph.types, *graph.places], counted=False)
    renamed = {name: emit.input(name, graph.types[name]) for name in graph.inputs}
    renamed |= {name: emit.constant(array, name) for name, array in graph.constants.items()}
    for node in graph.nodes:
        end_if_abandoned()
        emit.origin = node.origin
        inputs = tuple([renamed[name] for name in node.inputs])
        current = node if inputs == node.inputs else Node(node.op, inputs, node.output, node.attrs, node.origin)
        renamed[node.output] = emit.define(node.output, functools.partial(rule, emit, current))
    result = emit.finish((name, renamed[name]) for name in graph.outputs)
    places = followed(places_of(graph), renamed, emit.producers, result)
    return dataclasses.replace(graph, nodes=result.nodes, types=result.types, constants=result.constants, places=places)
