"""The steps from one product of a chain to the other, as expressions of one score."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

from stages.build.kernel.nodes import Local, parts
from stages.ir.dtypes import DType
from stages.ir.graph import Node, Shape
from stages.ir.operators import OPERATORS
from stages.ir.operators.operator import Fold
from stages.ir.scalar import quick
from stages.ir.scalar.expr import Const, Expr, select
from stages.ir.sizes import is_open
from stages.ir.task import Task

SINGLE = DType.FLOAT32

Side: TypeAlias = tuple[str, Shape]  # a tensor, and the batch axes of the node that reads it


def varies(shape: Shape, axis: int) -> bool:
    return len(shape) >= -axis and shape[axis] != 1


class Chain:
    """What happens to the scores of one of the batch, which are a matrix of queries by keys."""

    def __init__(self, task: Task, first: Node, last: Node) -> None:
        self.task, self.first, self.last, self.types = task, first, last, task.graph.types
        *outer, self.queries, self.keys = self.types[first.output].shape
        self.batch, self.depth, self.width = (
            math.prod(outer),
            self.shape(first.inputs[0])[-1],
            self.shape(last.output)[-1],
        )
        self.nodes: dict[str, Node] = {}  # between the products, those that follow from the scores
        for node in task.graph.between(task.graph.inputs, last.inputs[0]).nodes:
            if any(map(self._follows, node.inputs)):
                self.nodes[node.output] = node
        self.folds = [node for node in self.nodes.values() if OPERATORS[node.op].fold]
        self.scores, self.weights = self._unviewed(task.cuts[0]), self._unviewed(last.inputs[0])

    @staticmethod
    def of(task: Task) -> Chain | None:
        anchors = [part.anchor for part in task.parts[::2] if part.anchor and part.anchor.op == "matmul"]
        if len(task.parts) != 3 or len(anchors) != 2:
            return None
        chain = Chain(task, *anchors)
        folds = [node for node in task.graph.nodes if OPERATORS[node.op].fold]
        if is_open((chain.depth, chain.width)) or math.prod(chain.shape(chain.last.output)[:-2]) != chain.batch:
            return None
        return chain if folds and chain.folds == folds and all(map(chain._keeps_rows, chain.nodes)) else None

    def shape(self, name: str) -> Shape:
        return self.types[name].shape

    def _follows(self, name: str) -> bool:
        return name in self.nodes or name == self.first.output

    def _keeps_rows(self, name: str) -> bool:
        node, shape = self.nodes[name], self.shape(name)
        if shape[-2:] not in ((self.queries, self.keys), (self.queries, 1)) or math.prod(shape[:-2]) != self.batch:
            return False
        operator = OPERATORS[node.op]
        return (
            node.attrs["axes"] == (len(shape) - 1,) if operator.fold else bool(operator.scalar) or node.op == "reshape"
        )

    def _unviewed(self, name: str) -> str:
        return self._unviewed(node.inputs[0]) if (node := self.nodes.get(name)) and node.op == "reshape" else name

    def _is_per_query(self, name: str) -> bool:
        return name in self.nodes and self.shape(name)[-1] == 1

    def _suffices(self, given: str) -> bool:
        """Whether the weights follow from that tensor and the reductions, without the scores."""
        needing = {self.scores}
        for name, node in self.nodes.items():
            if name != given and not self._is_per_query(name) and needing.intersection(node.inputs):
                needing.add(name)
        return self.weights not in needing

    @functools.cached_property
    def sides(self) -> list[Side]:
        """What joins the scores from outside, such as a mask."""
        found = ((name, self.shape(node.output)[:-2]) for node in self.nodes.values() for name in node.inputs)
        return [
            each
            for each in dict.fromkeys(found)
            if not self._follows(each[0]) and each[0] not in self.task.graph.constants
        ]

    def is_packed(self, side: Side) -> bool:
        """Whether it is a weight with a row for each query, which can be transposed once for all calls."""
        type = self.types[side[0]]
        is_weight = side[0] in self.task.parameters and type.dtype.compute is SINGLE
        return is_weight and varies(type.shape, -2) and not is_open((self.queries, *type.shape))

    @functools.cached_property
    def kept(self) -> str:
        """What the scores' place holds after the last reduction. If they can be, those are its elements."""
        name = self.folds[-1].inputs[0]
        return name if self.types[name].dtype is SINGLE and self._suffices(name) else self.scores

    @functools.cached_property
    def guarded(self) -> str | None:
        """The weights before their NaNs are replaced, as PyTorch's exports do for a query with no key to attend to."""
        node, total = self.nodes[self.weights], self.folds[-1]
        test = self.nodes.get(node.inputs[0]) if node.op == "select" else None
        is_summed = total.op == "reduce_sum" and total.inputs[0] == self.kept
        if test and is_summed and (test.op, test.inputs) == ("is_nan", node.inputs[2:]):
            return node.inputs[2] if self.task.graph.constants.get(node.inputs[1]) == 0 else None
        return None

    @functools.cached_property
    def normaliser(self) -> Node | None:
        """The step from a softmax's exponentials, which lie within 0 and 1, to the weights. The output can take it."""
        node, source = self.nodes.get(self.guarded or self.weights), self.nodes.get(self.kept)
        if not node or node.op not in ("mul", "div") or not source or source.op != "decay":
            return None
        return node if node.inputs[0] == self.kept and self._is_per_query(node.inputs[1]) else None

    @functools.cached_property
    def exponent(self) -> str | None:
        """Of a softmax that may have a mask. A key whose exponential is 0 adds nothing to its sum or to the output."""
        is_summed = self.normaliser and self.folds[-1].op == "reduce_sum"
        return self.nodes[self.kept].inputs[0] if is_summed and self.sides else None

    @functools.cached_property
    def peak(self) -> Node | None:
        """The reduction that gives what a softmax subtracts from its scores."""
        node, shifted = self.folds[0], self.normaliser and self.nodes.get(self.nodes[self.kept].inputs[0])
        is_peak = shifted and (shifted.op, node.op, shifted.inputs[0]) == ("sub", "reduce_max", node.inputs[0])
        return node if is_peak else None

    def fold(self, node: Node) -> Fold:
        """A softmax's maximum may overlook a NaN, whose own weight spoils all of its query's output anyway."""
        fold = OPERATORS[node.op].fold
        assert fold
        return replace(fold, combine=lambda a, b: select(a > b, a, b)) if node is self.peak else fold

    def value(self, name: str, known: dict[str, Expr], side: Callable[[Side], Expr]) -> Expr:
        """One element. It is added to `known`, which has those of the scores and of the reductions."""
        if name not in known:
            node, constants, dtype = self.nodes[name], self.task.graph.constants, self.types[name].dtype.compute

            def operand(each: str) -> Expr:
                if each in constants:
                    return Const(constants[each].item(), self.types[each].dtype.compute)
                return self.value(each, known, side) if self._follows(each) else side((each, self.shape(name)[:-2]))

            # The digits of a tiny weight are lost in the output's sum anyway.
            scalar = quick.decay if self.peak and name == self.kept else OPERATORS[node.op].scalar
            operands = [*map(operand, node.inputs)]
            known[name] = scalar(*operands, **node.attrs).cast(dtype) if scalar else operands[0]
        return known[name]

    def per_query(self, fold: Node) -> list[str]:
        """What follows from a reduction once for each query, up to the next."""
        later = itertools.dropwhile(lambda node: node is not fold, self.nodes.values())
        own = itertools.takewhile(lambda node: node is fold or node not in self.folds, later)
        return [node.output for node in own if self._is_per_query(node.output)]

    def size(self) -> int:
        """How many expressions a score takes, from one product to the other."""
        known: dict[str, Expr] = {self.first.output: Local(SINGLE, 1)}
        known |= {name: Local(self.types[name].dtype.compute, 1) for name in filter(self._is_per_query, self.nodes)}
        last = self.kept if self.normaliser else self.weights
        value = self.value(last, known, lambda side: Local(self.types[side[0]].dtype.compute, 1))
        return sum(not isinstance(each, Const) for each in parts(value)) + 2 * len(self.folds)
