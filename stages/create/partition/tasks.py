"""From a graph to its plan: one task for each distinct group, and the steps that call them."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

from stages.create.partition.chains import chain
from stages.create.partition.fusion import fuse
from stages.create.passes import Passes, optimise
from stages.create.passes.unrolling import unroll_recurrences
from stages.host.forks import unforked
from stages.ir.dtypes import Array
from stages.ir.graph import Graph, Node
from stages.ir.target import CudaTarget, Target
from stages.ir.task import Plan, Step, Task


@unforked()
def plan_of(graph: Graph, passes: Passes | None = None, target: Target | None = None) -> Plan:
    """Run the passes, fuse, and find which groups are the same task. Without a target, the plan is for a CPU."""
    graph = unroll_recurrences(graph) if isinstance(target, CudaTarget) else graph
    graph, fences = optimise(graph, passes or Passes())
    tasks: dict[str, Task] = {}
    steps: dict[str, Step] = {}
    views: dict[str, str] = {}

    def add(nodes: Sequence[Node], output: str, cuts: Sequence[str] = ()) -> None:
        task, steps[output] = _Canonical(graph, nodes).of(output, cuts)
        tasks.setdefault(task.key, task)

    # Fusion ends a group at every output.
    fenced = dataclasses.replace(graph, outputs=(*graph.outputs, *fences))
    # On a GPU the parts of a chain stay tasks, so that cuBLAS and cuDNN can compete for each.
    for group in fuse(fenced) if isinstance(target, CudaTarget) else chain(fenced, fuse(fenced)):
        if group.is_view:
            source = group.last.inputs[0]
            views[group.last.output] = views.get(source, source)
        else:
            add(group.nodes, group.last.output, group.cuts)

    # The caller owns each output, so one that shares memory with an input, a constant or another output is copied.
    results: dict[str, None] = {}
    types = dict(graph.types)
    graph = dataclasses.replace(graph, types=types)
    for name in graph.outputs:
        result = views.get(name, name)
        if result not in steps or result in results:
            while result in types:
                result += "'"
            types[result] = types[name]
            if types[name].size:
                add([Node("identity", (name,), result)], result)
        results[result] = None
    return Plan(graph, tasks, tuple(steps.values()), views, tuple(results))


class _Canonical:
    """Renames and orders a group by a walk from its output, so that equal groups come out the same."""

    def __init__(self, graph: Graph, nodes: Sequence[Node]) -> None:
        self.graph, self.producers = graph, {node.output: node for node in nodes}
        self.names: dict[str, str] = {}
        self.inputs: list[str] = []
        self.scalars: dict[tuple[str, bytes], str] = {}
        self.constants: dict[str, Array] = {}
        self.nodes: list[Node] = []

    def of(self, output: str, cuts: Sequence[str]) -> tuple[Task, Step]:
        self._visit(output, "y")
        types = {new: self.graph.types[old] for old, new in self.names.items()}
        inputs = tuple(self.names[name] for name in self.inputs)
        nodes = tuple(Node(node.op, node.inputs, node.output, dict(sorted(node.attrs.items()))) for node in self.nodes)
        parameters = frozenset(self.names[name] for name in self.inputs if name in self.graph.constants)
        graph = Graph("task", inputs, ("y",), nodes, types, self.constants)
        task = Task(graph, parameters, tuple(self.names[name] for name in cuts))
        return task, Step(task.key, tuple(self.inputs), output, tuple(node.origin or node.op for node in self.nodes))

    def _visit(self, name: str, new: str = "") -> str:
        if name in self.names:
            return self.names[name]
        is_constant = name in self.graph.constants
        if node := self.producers.get(name):
            inputs = tuple(map(self._visit, node.inputs))
            new = new or f"t{len(self.nodes)}"
            self.nodes.append(Node(node.op, inputs, new, node.attrs, node.origin))
        elif is_constant and not self.graph.types[name].rank:
            # Only true scalars are embedded. A bias of one element is a weight, and must not change the key.
            constant = self.graph.constants[name]
            new = self.scalars.setdefault((constant.dtype.name, constant.tobytes()), f"c{len(self.scalars)}")
            self.constants[new] = constant
        else:
            new = f"{'w' if is_constant else 'x'}{len(self.inputs)}"
            self.inputs.append(name)
        self.names[name] = new
        return new
