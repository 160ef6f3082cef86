"""What a right kernel may give where an operator has steps or poles.

`floor(3 * x)` in float32 is now and then a whole 1 away from the same in float64, and no tolerance allows that without
allowing every fault too. So the task is evaluated again on intervals that hold whatever rounding can make of each
value. They are single points nearly everywhere after a step, and widen only at the elements that lie on it.

Intervals grow without bound through layer after layer, so this is for one task and not for a model.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from stages.ir.dtypes import Array, converted
from stages.ir.graph import Graph, Node
from stages.ir.operators import OPERATORS, block_product_of, contraction_of, window_of
from stages.ir.reference import meaning, widened

_STEPS = {"floor", "ceil", "round", "trunc", "sign", "rem", "mod"}
# These give exactly the rounded result, on every target.
_CORRECTLY_ROUNDED = {"add", "sub", "mul", "div", "reciprocal", "sqrt", "cast", "bitcast", *_STEPS}
_POINTWISE_EPSILONS = 8  # the error of any other pointwise operator
_GATED = {"erf_gelu", "hard_swish", "quick_silu"}  # x times a sum that cancels, so their error is a share of x
_LARGE = 256
_MOST_CORNERS = 3  # operands that are varied one by one


class Interval(NamedTuple):
    low: Array
    likely: Array  # NaN wherever the value may be NaN
    high: Array

    @property
    def is_point(self) -> bool:
        return all(np.array_equal(self.likely, end, equal_nan=True) for end in (self.low, self.high))


def _reading_computed_floats(graph: Graph) -> list[Node]:
    computed = {node.output for node in graph.nodes if graph.types[node.output].dtype.is_float}
    return [node for node in graph.nodes if computed.intersection(node.inputs)]


def after_steps(graph: Graph) -> set[str]:
    """The tensors that depend on a computed float being rounded to a whole number, compared or ranked."""
    nodes = _reading_computed_floats(graph)
    after = {node.output for node in nodes if node.op in _STEPS or not graph.types[node.output].dtype.is_float}
    after |= {node.output for node in nodes if (form := block_product_of(graph, node)) and form.rounds}
    for node in graph.nodes:
        if not after.isdisjoint(node.inputs):
            after.add(node.output)
    return after


def has_steps(graph: Graph) -> bool:
    """Adding a large constant counts too, since that is a way to round."""
    shifts = (name for node in graph.nodes if node.op in ("add", "sub") for name in node.inputs)
    sizes = (np.abs(widened(graph.constants[name])) for name in shifts if name in graph.constants)
    return any(each.dtype.kind == "f" and each.size and each.min() > _LARGE for each in sizes) or bool(
        after_steps(graph)
    )


def is_discontinuous(graph: Graph) -> bool:
    return has_steps(graph) or any(OPERATORS[node.op].abrupt for node in _reading_computed_floats(graph))


def output_intervals(graph: Graph, inputs: Mapping[str, Array], tolerance: float) -> dict[str, Array]:
    """For each output its Interval, stacked. A long sum may be off by `tolerance` times its largest result."""
    known = {name: Interval(*[widened(array)] * 3) for name, array in {**graph.constants, **inputs}.items()}
    with np.errstate(all="ignore"):
        for node in graph.nodes:
            operands = [known[name] for name in node.inputs]
            known[node.output] = _rounded(graph, node, operands, _image(graph, node, operands), tolerance)
    return {name: np.stack(known[name]) for name in graph.outputs}


def _image(graph: Graph, node: Node, operands: Sequence[Interval]) -> Interval:
    """Where the exact results lie, for operands anywhere in their intervals."""
    likely = widened(meaning(node, [each.likely for each in operands]))
    if all(each.is_point for each in operands):
        return Interval(likely, likely, likely)
    if len(operands) == 2 and (contraction_of(graph, node) or window_of(graph, node)):
        radius = _radius_of_products(node, operands)
        return Interval(likely - radius, likely, likely + radius)
    results = [likely, *(widened(meaning(node, probe)) for probe in _probes(graph, node, operands))]
    if likely.dtype.kind == "f":
        likely = np.where(np.isnan(results).any(0), np.nan, likely)
    return Interval(functools.reduce(np.fmin, results), likely, functools.reduce(np.fmax, results))


def _radius_of_products(node: Node, operands: Sequence[Interval]) -> Array:
    """Terms of either sign may move together, so the ends of the operands' intervals do not bound a sum of them."""
    wide = [np.stack(each).astype(np.promote_types(each.low.dtype, np.int64)) for each in operands]
    radii = [np.maximum(high - likely, likely - low) for low, likely, high in wide]
    sizes = [np.abs(each[1]) for each in wide]
    return np.asarray(meaning(node, [radii[0], sizes[1] + radii[1]]) + meaning(node, [sizes[0], radii[1]]))


def _probes(graph: Graph, node: Node, operands: Sequence[Interval]) -> Iterator[Sequence[Array]]:
    """Operands at which the operator takes its extremes. Intervals are so short that it is monotonic in most."""
    ends = [[each.likely] if each.is_point else [each.low, each.high] for each in operands]
    if sum(len(each) > 1 for each in ends) <= _MOST_CORNERS:
        yield from itertools.product(*ends)
    else:
        yield from ([each[side] for each in ends] for side in (0, -1))
    if OPERATORS[node.op].scalar:
        if node.op in ("equal", "not_equal"):
            a, b = operands
            nearest = np.clip(b.likely, a.low, a.high)
            yield nearest, np.clip(nearest, b.low, b.high)
    elif not graph.types[node.output].dtype.is_float:
        # It ranks its elements. Any two differ in some bit of their numbers, so one of these pulls them apart.
        x, others = operands[0], [each.likely for each in operands[1:]]
        numbers = np.arange(x.low.size).reshape(x.low.shape)
        for bit, side in itertools.product(range(x.low.size.bit_length()), (0, 1)):
            yield np.where(numbers >> bit & 1 == side, x.low, x.high), *others


def _rounded(graph: Graph, node: Node, operands: Sequence[Interval], exact: Interval, tolerance: float) -> Interval:
    dtype = graph.types[node.output].dtype.compute
    if not dtype.is_float:
        return exact
    low, likely, high = exact
    if node.op not in _CORRECTLY_ROUNDED:
        passed_on = np.concatenate([[0], *(np.abs(each).ravel() for operand in operands for each in operand)])
        largest = np.abs(likely).max(initial=0, where=np.isfinite(likely))

        def error(end: Array) -> Array:
            """A value that an operand holds too was chosen, as by a maximum, and not computed."""
            scale = np.abs(operands[0].likely if node.op in _GATED else end)
            size = _POINTWISE_EPSILONS * dtype.epsilon * scale if OPERATORS[node.op].scalar else tolerance * largest
            return np.where(np.isin(np.abs(end), passed_on) | np.isinf(end), 0, size)

        low, high = low - error(low), high + error(high)
    return Interval(*(widened(converted(np.asarray(each), dtype)) for each in (low, likely, high)))
