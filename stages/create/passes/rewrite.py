"""The walk that every pass makes."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import gc
import os
import threading
from collections.abc import Callable, Iterator
from typing import TypeAlias

from stages.create.builder import GraphBuilder
from stages.ir.graph import Graph, Node
from stages.ir.places import followed, places_of

# Given a node whose inputs are in the new graph, returns the tensor that stands for its output.
Rule: TypeAlias = Callable[[GraphBuilder, Node], str]


def unchanged(emit: GraphBuilder, node: Node) -> str:
    return emit(node.op, *node.inputs, **node.attrs) if node.output in emit.types else emit.add(node)


_paused = threading.Event()
os.register_at_fork(after_in_child=lambda: gc.enable() if _paused.is_set() else None)  # the pausing thread is gone


@contextlib.contextmanager
def _without_collection() -> Iterator[None]:
    """A walk makes several objects a node and no cycles. In a long graph they set off scans of the whole heap."""
    if not gc.isenabled():  # by the caller's choice, or for another thread's walk
        yield
        return
    _paused.set()
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
        _paused.clear()


@_without_collection()
def rewrite(graph: Graph, rule: Rule) -> Graph:
    """Tensors keep their names where they still exist, and what is no longer needed is dropped."""
    emit = GraphBuilder(graph.name, reserved=[*graph.types, *graph.places], counted=False)
    renamed = {name: emit.input(name, graph.types[name]) for name in graph.inputs}
    renamed |= {name: emit.constant(array, name) for name, array in graph.constants.items()}
    for node in graph.nodes:
        emit.origin = node.origin
        inputs = tuple([renamed[name] for name in node.inputs])
        current = node if inputs == node.inputs else Node(node.op, inputs, node.output, node.attrs, node.origin)
        renamed[node.output] = emit.define(node.output, functools.partial(rule, emit, current))
    result = emit.finish((name, renamed[name]) for name in graph.outputs)
    return dataclasses.replace(result, places=followed(places_of(graph), renamed, emit.producers, result))
