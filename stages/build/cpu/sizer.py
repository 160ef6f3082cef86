"""The code with which a call of a model with open sizes begins: it checks the guards, and works out further sizes."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence

from stages.build.kernel.builder import Module
from stages.build.kernel.fused import arguments_of
from stages.ir.dtypes import DType
from stages.ir.graph import Graph, Node, TensorType
from stages.ir.routine import MOST_BYTES
from stages.ir.scalar.expr import Checked, Const, Expr, IndexValue, maximum, minimum
from stages.ir.scalar.index import LARGEST_SYMBOL, Atom, Index, Least, Product, Quotient, Ratio, Sum, Symbol
from stages.ir.sizes import Condition
from stages.ir.task import Task


def lower(count: int, conditions: Sequence[Condition], answers: Sequence[int], amounts: Sequence[int]) -> Module:
    """A kernel that writes the `answers`, from `count` sizes.

    Its status is 1 if a size or one of the `amounts` is out of range, or else 2 plus the number of the first condition
    that fails. Until those are known to hold, arithmetic may overflow, so amounts are estimated in floats.
    """
    task = task_of(answers)
    kernel, output = (module := Module(task)).kernel(), arguments_of(task)["y"].buffer
    for number, answer in enumerate(answers):
        kernel.store(output, Index.of(number), IndexValue(Index.of(answer)))
    for number, condition in reversed([*enumerate(conditions)]):
        size = IndexValue(Index.of(condition.size))
        kernel.local(Checked(size, holds(size, condition), 2 + number))
    given = (IndexValue(Index.of(Symbol(number, 0))).bitcast(DType.UINT64) for number in range(count))
    widest = functools.reduce(operator.or_, given, Const(0, DType.UINT64))
    largest = functools.reduce(maximum, [worked_out(each, DType.FLOAT64, _given) for each in (0, *amounts)])
    kernel.local(Checked(widest, (widest <= LARGEST_SYMBOL) & (largest <= MOST_BYTES), 1))
    return module


def task_of(answers: Sequence[int]) -> Task:
    shape = (len(answers),)
    node = Node("sizes", (), "y", {"values": tuple(answers), "shape": shape})
    return Task(Graph("sizer", (), ("y",), (node,), {"y": TensorType(shape, DType.INT64)}, {}), frozenset())


def holds(size: Expr, condition: Condition) -> Expr:
    return {">=": size >= 0, "==": size.equals(0), "!=": size.differs(0)}[condition.relation]


def _given(symbol: Symbol) -> Expr:
    return IndexValue(Index.of(symbol))


def worked_out(size: int | Index, dtype: DType, value: Callable[[Symbol], Expr]) -> Expr:
    """In int64 it is exact unless it overflows. In float64 it never does, and its quotients are not rounded."""

    def of(index: Index) -> Expr:
        terms = (of_atom(atom) * weight for atom, weight in index.terms.items())
        return functools.reduce(operator.add, terms, Const(index.offset, dtype))

    def of_atom(atom: Atom) -> Expr:
        match atom:
            case Sum(index):
                return of(index)
            case Product():
                return functools.reduce(operator.mul, map(of_atom, atom.factors))
            case Quotient(dividend, divisor) | Ratio(dividend, divisor):
                return of(dividend) / maximum(of(Index.of(divisor)), 1)
            case Least(left, right):
                return minimum(of(left), of(right))
        assert isinstance(atom, Symbol)
        return value(atom).cast(dtype)

    return of(Index.of(size))
