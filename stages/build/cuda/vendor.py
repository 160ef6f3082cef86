"""cuBLAS and cuDNN as schedules of a task.

    each operand = its prologue            # a map kernel; once, at compile time, if it reads only one parameter
    product = library(operands)
    output = epilogue(product)             # a map kernel

A map that would only reshape is left out.
"""

from __future__ import annotations

import dataclasses
import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from stages.host.gpu import is_installed
from stages.ir.function import WORKSPACE_ALIGNMENT, Conv, Function, Gemm, Matrices, Operand, Packing, Part
from stages.ir.graph import Graph, Node, Shape, TensorType
from stages.ir.operators import OPERATORS, is_map
from stages.ir.operators.convolution import Convolution
from stages.ir.operators.operator import Slide
from stages.ir.scalar.index import round_up
from stages.ir.schedule import Schedule
from stages.ir.target import CudaTarget, Target
from stages.ir.task import Task

_FORMS: dict[str, Any] = {"conv": "forward", "conv_backward_data": "data", "conv_backward_filter": "filter"}
_LEAST_WORKSPACE = 4 << 20
_MOST_WORKSPACE = {"cublas": 32 << 20, "cudnn": 256 << 20}
_LARGEST = 2**31 - 1  # elements of a tensor, since the libraries count in 32 bits


@dataclass(frozen=True)
class Split:
    """A task's graph with one node that a library can compute, on operands in the layouts that it needs."""

    graph: Graph
    node: Node
    problem: Gemm | Conv
    task: Task

    def source(self, name: str) -> str:
        """The tensor that has the same bytes, before any reshaping."""
        node = next((node for node in self.graph.nodes if node.output == name), None)
        return self.source(node.inputs[0]) if node and node.op == "reshape" else name

    def map_to(self, name: str) -> Task | None:
        """What computes a tensor from the task's inputs and the library's result, unless it is one of those."""
        given = (*self.graph.inputs, self.node.output)
        if self.source(name) in given:
            return None
        graph = self.graph.between(given, name)
        return Task(graph, self.task.parameters.intersection(graph.inputs))

    @property
    def maps(self) -> list[Task]:
        return list(dict.fromkeys(filter(None, map(self.map_to, (*self.node.inputs, self.task.output)))))


class _Splitter:
    """Adds nodes before and after the anchor."""

    def __init__(self, task: Task, anchor: Node, target: CudaTarget) -> None:
        self.task, self.anchor, self.types = task, anchor, dict(task.graph.types)
        self.constants = dict(task.graph.constants)
        self.before: list[Node] = []
        self.after: list[Node] = []
        dtype, library = self.types[anchor.output].dtype, _library_of(anchor)
        nbytes = sum(self.types[name].nbytes for name in (*anchor.inputs, anchor.output))
        workspace = min(max(_LEAST_WORKSPACE, round_up(8 * nbytes, 1 << 20)), _MOST_WORKSPACE[library])
        self.common: dict[str, Any] = {
            "dtype": dtype,
            "tf32": target.tf32 and dtype.itemsize == 4,
            "workspace": workspace,
        }

    def prologue(self, op: str, *names: str, **attrs: Any) -> str:
        self.before.append(node := Node(op, names, f"operand{len(self.before)}", attrs))
        self.types[node.output] = OPERATORS[op].infer(*(self.types[name] for name in names), **attrs)
        return node.output

    def epilogue(self, given: Shape, op: str, /, **attrs: Any) -> None:
        """The library's result has the shape `given`, and `op` makes the anchor's of it."""
        self.types["product"] = TensorType(given, self.types[self.anchor.output].dtype)
        self.after = [Node(op, ("product",), self.anchor.output, attrs)]

    def split(self, problem: Gemm | Conv, operands: Sequence[str]) -> Split:
        anchor, graph = self.anchor, self.task.graph
        node = Node(anchor.op, tuple(operands), self.after[0].inputs[0] if self.after else anchor.output)
        at = graph.nodes.index(anchor)
        nodes = (*graph.nodes[:at], *self.before, node, *self.after, *graph.nodes[at + 1 :])
        graph = dataclasses.replace(graph, nodes=nodes, types=self.types, constants=self.constants)
        return Split(graph, node, problem, self.task)

    def gemm(self) -> Split:
        *batch, m, n = self.types[self.anchor.output].shape
        (lhs, a), (rhs, b) = (self._matrices(name, tuple(batch)) for name in self.anchor.inputs)
        count, k = math.prod(batch), self.types[self.anchor.inputs[0]].shape[-1]
        if not (b.stride or a.transposed):  # the batch is just more rows
            count, m, a = 1, count * m, Matrices(False, 0)
        return self.split(Gemm(count, m, n, k, a, b, **self.common), (lhs, rhs))

    def _matrices(self, name: str, batch: Shape) -> tuple[str, Matrices]:
        *own, rows, columns = self.types[name].shape
        stride = rows * columns if math.prod(own) > 1 else 0
        if stride and math.prod(own) < math.prod(batch):
            return self.prologue("broadcast", name, shape=(*batch, rows, columns)), Matrices(False, stride)
        node = next((node for node in self.task.graph.nodes if node.output == name), None)
        if node and node.op == "transpose" and node.attrs["order"] == (*range(len(own)), len(own) + 1, len(own)):
            return node.inputs[0], Matrices(True, stride)
        return name, Matrices(False, stride)

    def conv(self) -> Split | None:
        attrs, form = self.anchor.attrs, _FORMS[self.anchor.op]
        roles = {"forward": "xwy", "data": "ywx", "filter": "xyw"}[form]
        names = dict(zip(roles, (*self.anchor.inputs, self.anchor.output), strict=True))
        x, w, y = (self.types[names[role]].shape for role in "xwy")
        rank, last = len(x) - 2, attrs["channels_last"]
        if last:
            x, w, y = (x[0], x[-1], *x[1:-1]), (w[-1], w[-2], *w[:-2]), (y[0], y[-1], *y[1:-1])
        before = attrs["before"] if form == "data" else attrs["pads"][:rank]
        slides = map(Slide, x[2:], w[2:], attrs["strides"], attrs["dilations"], before, before)
        after = tuple(map(_padding_after, slides, y[2:]))
        if rank > 3 or min(*before, *after) < 0:
            return None
        # cuDNN's classic engines pad both ends alike, so what one end has beyond that becomes part of the image.
        padding = tuple(map(min, before, after))
        lead, trail = (tuple(map(operator.sub, each, padding)) for each in (before, after))
        if any((*lead, *trail)):
            x = (*x[:2], *map(sum, zip(x[2:], lead, trail, strict=True)))
            names["x"] = self._widened(
                names["x"], *((0, *each, 0) if last else (0, 0, *each) for each in (lead, trail))
            )
        # cuDNN has no convolution along one axis, so that is an image of one line.
        one, zero = (1,) * (rank == 1), (0,) * (rank == 1)
        x, w, y = ((*sizes[:2], *one, *sizes[2:]) for sizes in (x, w, y))
        geometry = (*zero, *padding), (*zero, *padding), (*one, *attrs["strides"]), (*one, *attrs["dilations"])
        left, right = (self.types[name].shape for name in self.anchor.inputs)
        winograd = form == "forward" and Convolution.of(left, right, **attrs).suits_winograd
        problem = Conv(form, x, w, y, *geometry, channels_last=last, winograd=winograd, **self.common)
        # Channels-last weights end with the filter here, and begin with it there.
        if last and form == "filter":
            *rest, filters = self.types[names["w"]].shape
            self.epilogue((filters, *rest), "transpose", order=(*range(1, rank + 2), 0))
        elif last:
            names["w"] = self.prologue("transpose", names["w"], order=(rank + 1, *range(rank + 1)))
        return self.split(problem, [names[role] for role in roles[:2]])

    def _widened(self, image: str, before: Shape, after: Shape) -> str:
        """The library reads the image with a margin of zeros, or writes it with a margin that is then cut off."""
        type = self.types[image]
        if image == self.anchor.output:
            wide = tuple(map(sum, zip(type.shape, before, after, strict=True)))
            self.epilogue(wide, "slice", starts=before, steps=(1,) * type.rank, shape=type.shape)
            return "product"
        self.constants["zero"], self.types["zero"] = np.zeros((), type.dtype.numpy), TensorType((), type.dtype)
        return self.prologue("pad", image, "zero", before=before, after=after)


def _padding_after(slide: Slide, windows: int) -> int:
    """What gives so many windows: if it can be, as much as before, which needs no copy. Below 0 if nothing does."""
    least = (windows - 1) * slide.stride + slide.span - slide.before - slide.extent
    fitting = range(max(least, 0), least + slide.stride)
    return slide.before if slide.before in fitting else min(fitting, default=-1)


def _library_of(anchor: Node) -> str:
    return "cublas" if anchor.op == "matmul" else "cudnn" if anchor.op in _FORMS else ""


def split_for(task: Task, target: Target, schedule: Schedule | None) -> Split | None:
    """If the schedule is a library's, and serves the task. The library need not be installed."""
    anchor, graph = task.anchor, task.graph
    if not (isinstance(target, CudaTarget) and anchor and _library_of(anchor)):
        return None
    types: list[TensorType] = [graph.types[name] for name in (*anchor.inputs, anchor.output)]
    if schedule != Schedule.of(_library_of(anchor)) or sum(not is_map(node) for node in graph.nodes) > 1:
        return None
    if not all(type.dtype.is_float and 0 < type.size <= _LARGEST for type in types):
        return None
    splitter = _Splitter(task, anchor, target)
    return splitter.gemm() if anchor.op == "matmul" else splitter.conv()


def schedules(task: Task, target: Target) -> list[Schedule]:
    """Those of the libraries that are installed."""
    schedule = Schedule.of(_library_of(task.anchor) if task.anchor else "")
    return [schedule] if split_for(task, target, schedule) and is_installed(schedule.template) else []


def assemble(split: Split, build: Callable[[Task], Function]) -> Function:
    task, inputs = split.task, split.task.graph.inputs
    output = Operand(len(inputs))
    places = {name: Operand(number) for number, name in enumerate(inputs)}
    parts: dict[str, Part] = {}
    packings: list[Packing] = []
    scratch = 0

    def in_scratch(nbytes: int) -> Operand:
        nonlocal scratch
        offset, scratch = scratch, scratch + round_up(nbytes, WORKSPACE_ALIGNMENT)
        return Operand(None, offset)

    def add(symbol: str, map_: Task, written: Operand) -> None:
        function, numbers = build(map_), {node.output: number for number, node in enumerate(task.graph.nodes)}
        assert not (function.packings or function.shared_scratch)
        operands = (*(places[name] for name in map_.graph.inputs), written)
        parts[symbol] = Part(function, operands, tuple(numbers.get(node.output, 0) for node in map_.graph.nodes))

    operands = []
    for symbol, name in zip(("lhs", "rhs"), split.node.inputs, strict=True):
        prologue, nbytes = split.map_to(name), split.graph.types[name].nbytes
        if prologue is None:
            operands.append(places[split.source(name)])
            continue
        if len(prologue.graph.inputs) == 1 and prologue.parameters:
            operands.append(Operand(len(inputs) + 1 + len(packings)))
            packings.append(Packing(symbol, inputs.index(prologue.graph.inputs[0]), nbytes, prologue.key))
        else:
            operands.append(in_scratch(nbytes))
        add(symbol, prologue, operands[-1])

    epilogue = split.map_to(task.output)
    places[split.node.output] = in_scratch(split.graph.types[split.node.output].nbytes) if epilogue else output
    workspace = in_scratch(split.problem.workspace + WORKSPACE_ALIGNMENT)
    parts["library"] = Part(split.problem, (*operands, places[split.node.output], workspace))
    if epilogue:
        add("epilogue", epilogue, output)

    kernels = tuple(symbol for symbol in parts if all(symbol != packing.symbol for packing in packings))
    read = {operand.buffer for symbol in kernels for operand in parts[symbol].operands}
    described = [
        (part.callee.digest if isinstance(part.callee, Function) else part.callee, part.operands)
        for part in parts.values()
    ]
    return Function(
        code=repr(described).encode(),
        kernels=kernels,
        inputs=tuple(task.graph.types[name] for name in inputs),
        outputs=(task.graph.types[task.output],),
        packings=tuple(packings),
        unread=frozenset(packing.source for packing in packings if packing.source not in read),
        shared_scratch=scratch,
        thread_scratch=0,
        runtime=b"",
        parts=parts,
    )
