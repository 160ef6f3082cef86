"""The code with which a call of a model with open sizes begins: it checks the guards, and works out further sizes."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence

from stages.build.kernel.builder import Module
from stages.build.kernel.fused import arguments_of
from stages.ir.dtypes import DType
from stages.ir.graph import Graph, Node, TensorType
from stages.ir.scalar.expr import Checked, Const, Expr, IndexValue, maximum
from stages.ir.scalar.index import LARGEST_SYMBOL, Atom, Index, Least, Product, Quotient, Ratio, Sum, Symbol
from stages.ir.sizes import Condition
from stages.ir.task import Task

MOST_BYTES = 1 << 40  # of any one of the `amounts`


def lower(count: int, conditions: Sequence[Condition], answers: Sequence[int], amounts: Sequence[int]) -> Module:
    """A kernel that writes the `answers`, from `count` sizes.

    Its status is 1 if a size or one of the `amounts` is out of range, or else 2 plus the number of the first condition
    that fails. Until those are known to hold, arithmetic may overflow, so amounts are estimated in floats.
    """
    shape = (len(answers),)
    node = Node("sizes", (), "y", {"values": tuple(answers), "shape": shape})
    task = Task(Graph("sizer", (), ("y",), (node,), {"y": TensorType(shape, DType.INT64)}, {}), frozenset())
    kernel, output = (module := Module(task)).kernel(), arguments_of(task)["y"].buffer
    for number, answer in enumerate(answers):
        kernel.store(output, Index.of(number), IndexValue(Index.of(answer)))
    for number, condition in reversed([*enumerate(conditions)]):
        size = IndexValue(Index.of(condition.size))
        holds = {">=": size >= 0, "==": size.equals(0), "!=": size.differs(0)}[condition.relation]
        kernel.local(Checked(size, holds, 2 + number))
    given = (IndexValue(Index.of(Symbol(number, 0))).bitcast(DType.UINT64) for number in range(count))
    widest = functools.reduce(operator.or_, given, Const(0, DType.UINT64))
    largest = functools.reduce(maximum, [_magnitude(Index.of(each)) for each in (0, *amounts)])
    kernel.local(Checked(widest, (widest <= LARGEST_SYMBOL) & (largest <= MOST_BYTES), 1))
    return module


def _magnitude(index: Index) -> Expr:
    terms = (_of_atom(atom) * weight for atom, weight in index.terms.items())
    return functools.reduce(operator.add, terms, Const(index.offset, DType.FLOAT64))


def _of_atom(atom: Atom) -> Expr:
    match atom:
        case Sum(index):
            return _magnitude(index)
        case Product():
            return functools.reduce(operator.mul, map(_of_atom, atom.factors))
        case Quotient(dividend, divisor) | Ratio(dividend, divisor):
            return _magnitude(dividend) / maximum(_magnitude(Index.of(divisor)), 1)
        case Least(left, right):
            return -maximum(-_magnitude(left), -_magnitude(right))
    return IndexValue(Index.of(atom)).cast(DType.FLOAT64)
