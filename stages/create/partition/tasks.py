"""From a graph to its plan: one task for each distinct group, and the steps that call them."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence

from stages.create.partition.chains import chain
from stages.create.partition.concatenations import flatten_concatenations
from stages.create.partition.fusion import fuse
from stages.create.passes import Alteration, Passes, optimise
from stages.create.passes.narrow import widen_block_products
from stages.create.passes.unrolling import unroll_recurrences
from stages.errors import UnsupportedError
from stages.host.forks import unforked
from stages.ir.dtypes import Array
from stages.ir.graph import MARKS, Graph, Node
from stages.ir.operators import OPERATORS
from stages.ir.target import CudaTarget, Target
from stages.ir.task import Mark, Plan, Step, Task

_EDGES = ("if", "else", "end_if", "loop", "end_loop")


@unforked()
def plan_of(
    graph: Graph, passes: Passes | None = None, target: Target | None = None, alteration: Alteration | None = None
) -> Plan:
    """Run the passes, fuse, and find which groups are the same task. Without a target, the plan is for a CPU."""
    is_for_gpu = isinstance(target, CudaTarget)
    if is_for_gpu and (mark := next((node for node in graph.nodes if node.op in MARKS), None)):
        raise UnsupportedError(f"{mark.origin or 'the model'} is not supported on a GPU. Use the target cpu.")
    graph = widen_block_products(unroll_recurrences(graph)) if is_for_gpu else graph
    graph, fences = optimise(graph, passes or Passes(), is_for_gpu, alteration)
    graph = graph if is_for_gpu else flatten_concatenations(graph, {*graph.outputs, *fences, *_crossing(graph)})
    # Fusion ends a group at every output.
    fenced = dataclasses.replace(graph, outputs=(*graph.outputs, *fences, *_crossing(graph)))
    planner = _Planner(graph)
    # On a GPU the parts of a chain stay tasks, so that cuBLAS and cuDNN can compete for each.
    for group in fuse(fenced) if is_for_gpu else chain(fenced, fuse(fenced)):
        if group.is_view:
            planner.add_view(group.last)
        elif OPERATORS[group.last.op].is_control:
            planner.add_control(group.last)
        else:
            planner.add(group.nodes, group.last.output, group.cuts)
    return planner.finish()


def _crossing(graph: Graph) -> Iterator[str]:
    """What control gives, and what is read on the other side of a region's edge."""
    stretch, made = 0, dict[str, int]()
    for node in graph.nodes:
        yield from (name for name in node.inputs if made.get(name, stretch) != stretch)
        if OPERATORS[node.op].is_control:
            yield node.output
        stretch += node.op in _EDGES
        made[node.output] = stretch


class _Planner:
    def __init__(self, graph: Graph) -> None:
        self._types = dict(graph.types)
        self._graph = dataclasses.replace(graph, types=self._types)
        self._tasks, self._steps, self._views = dict[str, Task](), dict[str, Step](), dict[str, str]()
        self._marks: dict[str, tuple[Node, int, dict[int, str]]] = {}
        self._unclaimed: list[set[str]] = [set()]  # the outputs of the steps of each region that is open

    def add(self, nodes: Sequence[Node], output: str, cuts: Sequence[str] = ()) -> None:
        task, self._steps[output] = _Canonical(self._graph, nodes).of(output, cuts)
        self._tasks.setdefault(task.key, task)
        self._unclaimed[-1].add(output)

    def add_view(self, node: Node) -> None:
        self._views[node.output] = self._source(node.inputs[0])

    def _source(self, name: str) -> str:
        return self._views.get(name, name)

    def add_control(self, node: Node) -> None:
        if node.op == "result":
            self._marks[node.inputs[0]][2][node.attrs["index"]] = node.output
            return
        operands = [self._operand(node, number, name) for number, name in enumerate(node.inputs)]
        if node.op in ("else", "end_if", "end_loop"):
            self._unclaimed.pop()
        if node.op in ("if", "else", "loop"):
            self._unclaimed.append(set())
        self._marks[node.output] = dataclasses.replace(node, inputs=tuple(operands)), len(self._steps), {}

    def _operand(self, mark: Node, number: int, name: str) -> str:
        if mark.op in ("read_size", "if") or (mark.op, number) == ("loop", 0):
            source = self._source(name)
            return self._copied(name, mark.origin) if source in self._graph.constants else source
        # A loop overwrites what it is given.
        return self._copied(name, mark.origin) if mark.op == "loop" else self._claimed(name, mark.origin)

    def _claimed(self, name: str, origin: str = "") -> str:
        """A step's output in this region that is the tensor, and that nothing else hands on; or else a copy."""
        if (source := self._source(name)) not in self._unclaimed[-1]:
            return self._copied(name, origin)
        self._unclaimed[-1].remove(source)
        return source

    def _copied(self, name: str, origin: str) -> str:
        copy = self._source(name)
        while copy in self._types:
            copy += "'"
        self._types[copy] = self._types[name]
        if self._types[name].size:
            self.add([Node("identity", (name,), copy, origin=origin)], copy)
            self._unclaimed[-1].remove(copy)
        return copy

    def _result(self, name: str) -> str:
        """The caller owns each output, so one that shares memory with an input, a constant or another is copied.

        So is one whose size is only later found to be right, which could overrun the caller's buffer.
        """
        written, given = (self._types[each].shape for each in (self._source(name), name))
        is_unsure = self._graph.is_inner(written) and not self._graph.is_inner(given)
        return self._copied(name, "") if is_unsure else self._claimed(name)

    def finish(self) -> Plan:
        results, marks = (
            tuple(map(self._result, self._graph.outputs)),
            tuple(Mark(*each) for each in self._marks.values()),
        )
        return Plan(self._graph, self._tasks, tuple(self._steps.values()), self._views, results, marks=marks)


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
            # Each reader was given a `dequantize` of its own, in case they part.
            twins = (each.output for each in self.nodes if node.op == each.op == "dequantize" and each.inputs == inputs)
            if twin := not new and next(twins, None):
                new = twin
            else:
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
