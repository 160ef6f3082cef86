"""Recurrences as a few nodes for each step, for a target with no template for their loop. Steps share their tasks."""

from __future__ import annotations

import numpy as np

from stages.create.builder import GraphBuilder
from stages.create.passes.rewrite import rewrite, unchanged
from stages.errors import UnsupportedError
from stages.ir.graph import Graph, Node
from stages.ir.operators import OPERATORS
from stages.ir.operators.cells import GATES, Recurrence, Terms

_MOST_STEPS = 4096


def unroll_recurrences(graph: Graph) -> Graph:
    return rewrite(graph, _unrolled) if any(node.op == "recurrence" for node in graph.nodes) else graph


def _unrolled(emit: GraphBuilder, node: Node) -> str:
    form = OPERATORS[node.op].serial(*map(emit.type, node.inputs), **node.attrs)
    if not isinstance(form, Recurrence):
        return unchanged(emit, node)
    if form.steps > _MOST_STEPS:
        raise UnsupportedError(
            f"{node.origin or node.op} has a sequence of {form.steps} steps, and the limit on a GPU is {_MOST_STEPS}. "
            "Use shorter sequences, or the target cpu."
        )
    return emit("concat", *(_sweep(emit, node, form, number) for number in range(len(form.backwards))), axis=1)


def _sweep(emit: GraphBuilder, node: Node, form: Recurrence, direction: int) -> str:
    x, weights, lengths, vectors, *states = node.inputs
    cell, hidden, gates = form.cell, form.length, GATES[form.cell.kind]

    def apply(op: str, *operands: str | float) -> str:
        return emit(op, *(each if isinstance(each, str) else emit.scalar(each, x) for each in operands))

    def picked(tensor: str, index: int) -> str:
        # A gather and not a slice, whose start would make each step a task of its own.
        row = emit("gather", tensor, emit.constant(np.array([index])), axis=0)
        return emit.reshape(row, emit.type(row).shape[1:])

    def columns(tensor: str, first: int, count: int = 1) -> str:
        *rows, _ = emit.type(tensor).shape
        starts, steps = (*[0] * len(rows), first * hidden), (1,) * (len(rows) + 1)
        return emit("slice", tensor, starts=starts, steps=steps, shape=(*rows, count * hidden))

    zeros = emit("broadcast", emit.scalar(0, x), shape=(form.batch, hidden))
    initial = (picked(each, direction) if emit.type(each).rank else zeros for each in states)
    values = dict(zip(cell.states, initial, strict=True))
    own = [columns(picked(vectors, direction), each) for each in range(cell.vectors if emit.type(vectors).rank else 0)]
    matrices = [columns(picked(weights, direction), each.gates.start, len(each.gates)) for each in cell.phases]
    outputs = [""] * form.steps
    for time in range(form.steps)[:: -1 if form.backwards[direction] else 1]:
        row, is_running = picked(x, time), None
        if emit.type(lengths).rank:
            now = emit.constant(np.array([time], emit.type(lengths).dtype.numpy))
            is_running = emit("less", now, emit.reshape(lengths, (form.batch, 1)))
        for phase, matrix in zip(cell.phases, matrices, strict=True):
            product = emit("matmul", values[phase.factor], matrix)
            inputs = [columns(row, direction * gates + gate) for gate in phase.gates]
            products = [columns(product, number) for number in range(len(phase.gates))]
            values |= phase.compute(Terms(cell, apply, inputs, products, own, values.__getitem__, is_running))
        outputs[time] = values["output"]
    rows = *outputs, *(values[name] for name in cell.states)
    return emit("concat", *(emit.reshape(each, (1, 1, form.batch, hidden)) for each in rows), axis=0)
