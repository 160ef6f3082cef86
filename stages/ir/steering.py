"""What decides which steps a model runs, and at which sizes."""

from __future__ import annotations

from collections.abc import Sequence

from stages.ir.graph import MARKS, Graph, Node

DECISIONS = ("read_size", "if", "loop", "end_loop")  # the marks that act on the value of their first operand


def is_steered(graph: Graph) -> bool:
    """Whether only a run can tell what work a call is."""
    return any(node.op in MARKS and node.op != "draw" for node in graph.nodes)


def is_random(graph: Graph) -> bool:
    return any(node.op == "draw" for node in graph.nodes)


def steering_inputs(graph: Graph) -> list[str]:
    """Those on whose values a size, a branch or the end of a loop depends."""
    sources: dict[str, Sequence[str]] = {}
    handed, opened = dict[str, list[Sequence[str]]](), list[Node]()  # by a mark, all that its results may be
    for node in graph.nodes:
        if node.op in ("else", "loop"):
            opened.append(node)
        elif node.op in ("end_if", "end_loop"):
            start, skipped = opened.pop(), node.op == "end_loop"
            handed[start.output] = handed[node.output] = [start.inputs[skipped:], node.inputs[skipped:]]
    for node in graph.nodes:
        sources[node.output] = node.inputs
        if node.op == "result":
            sources[node.output] = [name for each in handed[node.inputs[0]] for name in each[node.attrs["index"] :][:1]]
    reached, pending = set[str](), [node.inputs[0] for node in graph.nodes if node.op in DECISIONS]
    while pending:
        if (name := pending.pop()) not in reached:
            reached.add(name)
            pending += sources.get(name, ())
    return [name for name in graph.inputs if name in reached]
