"""Cheaper forms of what exporters spell out in primitives. Each is as accurate as the steps that it replaces."""

from __future__ import annotations

import math

from stages.create.builder import GraphBuilder
from stages.create.passes.rewrite import Rule, rewrite, unchanged
from stages.ir.dtypes import DType
from stages.ir.graph import Graph, Node

_TO_EXPONENT = ("add", "sub", "select", "reshape", "reduce_max", "maximum")  # these pass a rounding error on as it is
_SAME = 2e-7  # relative difference between a constant as exporters round it and its true value
_LEAST_FACTOR = 2.0**-10  # one between this and 1 takes no ordinary value out of range, wherever it is applied


def shortcuts(graph: Graph) -> Graph:
    exponents = _exponents(graph)

    def divide(emit: GraphBuilder, node: Node) -> str:
        divisor = _number(emit, node.inputs[1])
        if node.output in exponents and _LEAST_FACTOR <= abs(divisor) <= 1 / _LEAST_FACTOR:
            return emit("mul", node.inputs[0], emit.scalar(1 / divisor, node.inputs[0]))
        return unchanged(emit, node)

    def add(emit: GraphBuilder, node: Node) -> str:
        """Exports of attention have a mask even where nothing is masked."""
        for scores, mask in (node.inputs, node.inputs[::-1]) if node.output in exponents else ():
            is_zero = emit.is_constant(mask) and not emit.value(mask).any()
            if is_zero and emit.type(scores).shape == graph.types[node.output].shape:
                return scores
        return unchanged(emit, node)

    rules: dict[str, Rule] = {
        "add": add,
        "div": divide,
        "mul": _gated,
        "exp": _decay,
        "select": _nan_guard,
        "matmul": _scale_on_the_right,
    }

    def rule(emit: GraphBuilder, node: Node) -> str:
        is_single = graph.types[node.output].dtype is DType.FLOAT32
        return (rules.get(node.op, unchanged) if is_single else unchanged)(emit, node)

    return rewrite(graph, rule)


def _exponents(graph: Graph) -> set[str]:
    """The tensors that go only into the scores of a softmax."""
    readers, outputs, found = graph.readers(), set(graph.outputs), set[str]()
    for node in reversed(graph.nodes):
        passed_on = (
            reader.op == "exp" or (reader.op in _TO_EXPONENT and reader.output in found)
            for reader in readers[node.output]
        )
        if node.output not in outputs and all(passed_on):
            found.add(node.output)
    softened: set[str] = set()
    for node in reversed(graph.nodes):
        if node.output in found and (node.op == "reduce_max" or node.output in softened) and node.op in _TO_EXPONENT:
            softened.update(found.intersection(node.inputs))
    return softened


def _number(emit: GraphBuilder, name: str) -> float:
    """The value of a constant scalar, and otherwise NaN, which passes no test."""
    return float(emit.value(name)) if not emit.type(name).rank and emit.is_constant(name) else math.nan


def _applied(emit: GraphBuilder, name: str, op: str) -> tuple[str, float]:
    """If a tensor is `op` of another and a number, those two. Otherwise itself and NaN."""
    node = emit.producers.get(name)
    for x, number in [] if not node or node.op != op else (node.inputs, node.inputs[::-1])[: 1 if op == "div" else 2]:
        if not math.isnan(value := _number(emit, number)):
            return x, value
    return name, math.nan


def _gated(emit: GraphBuilder, node: Node) -> str:
    """x times its sigmoid, or the product of x, 0.5 and `1 + erf(x / sqrt(2))`, grouped in any way."""
    for inner, outer in (node.inputs, node.inputs[::-1]):
        product = emit.producers.get(inner)
        if product and product.op == "sigmoid" and product.inputs[0] == outer:
            return emit("quick_silu", outer)
        factors = [outer, *product.inputs] if product and product.op == "mul" else []
        rest = [name for name in factors if _number(emit, name) != 0.5]
        for x, chance in (rest, rest[::-1]) if len(rest) == 2 else ():
            if _is_twice_the_chance(emit, chance, x):
                return emit("erf_gelu", x)
    return unchanged(emit, node)


def _is_twice_the_chance(emit: GraphBuilder, name: str, x: str) -> bool:
    term, one = _applied(emit, name, "add")
    erf = emit.producers.get(term)
    if one != 1 or not erf or erf.op != "erf":
        return False
    scalings = ((*_applied(emit, erf.inputs[0], op), wanted) for op, wanted in (("div", 2**0.5), ("mul", 0.5**0.5)))
    return any(source == x and math.isclose(value, wanted, rel_tol=_SAME) for source, value, wanted in scalings)


def _decay(emit: GraphBuilder, node: Node) -> str:
    """`x - max(x)` is never above 0, so its exponential cannot overflow."""
    shift = emit.producers.get(node.inputs[0])
    if shift and shift.op == "sub":
        greatest = emit.producers.get(_applied(emit, shift.inputs[1], "maximum")[0])
        if greatest and greatest.op == "reduce_max" and greatest.inputs[0] == shift.inputs[0]:
            return emit("decay", shift.output)
    return unchanged(emit, node)


def _nan_guard(emit: GraphBuilder, node: Node) -> str:
    """What replaces NaN goes into the code, where attention can see that it is 0, if it is one number of any rank."""
    test, other, x = emit.producers.get(node.inputs[0]), node.inputs[1], node.inputs[2]
    is_number = emit.is_constant(other) and emit.type(other).size == 1 and emit.type(other).rank <= emit.type(x).rank
    if test and (test.op, test.inputs) == ("is_nan", (x,)) and is_number:
        return emit("select", test.output, emit.scalar(emit.value(other).item(), x), x)
    return unchanged(emit, node)


def _scale_on_the_right(emit: GraphBuilder, node: Node) -> str:
    """The right operand is copied into panels anyway. The left one can be read in place once it has no factor."""
    (lhs, factor), rhs = _applied(emit, node.inputs[0], "mul"), node.inputs[1]
    if _LEAST_FACTOR <= abs(factor) <= 1 and not emit.is_constant(rhs) and "into" not in node.attrs:
        return emit("matmul", lhs, emit("mul", rhs, emit.scalar(factor, rhs)))
    return unchanged(emit, node)
