"""Holding a parsed model to the limits, before anything walks over its functions and subgraphs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import onnx

from stages.create.limits import require_nesting, require_nodes

FunctionKey: TypeAlias = tuple[str, str, str]  # domain, name and overload


def require_bounded(graph: onnx.GraphProto, functions: Mapping[FunctionKey, onnx.FunctionProto]) -> None:
    """Each function is measured once, for a few that each call the next twice come to billions of operators."""
    measured: dict[FunctionKey, tuple[int, int]] = {}

    def measure(nodes: Sequence[onnx.NodeProto], depth: int) -> tuple[int, int]:
        """How many operators the nodes stand for, and how many levels lie below them."""
        require_nesting(depth)
        count, levels = len(nodes), 0
        require_nodes(count)
        for node in nodes:
            inner = [measure(each.g.node, depth + 1) for each in node.attribute if each.HasField("g")]
            if functions and (key := (node.domain, node.op_type, node.overload)) in functions:
                if key not in measured:
                    measured[key] = 0, 0  # one that calls itself is refused by name when it is inlined
                    measured[key] = measure(functions[key].node, depth + 1)
                inner.append(measured[key])
            for operators, below in inner:
                count, levels = count + operators, max(levels, below + 1)
        require_nodes(count)
        require_nesting(depth + levels)
        return count, levels

    measure(graph.node, 0)
