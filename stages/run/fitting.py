"""Fitting a task's drawn scales, biases and bounds to the integers that they meet, as a quantiser would have.

A sum of products of bytes is in the hundreds of thousands. With a scale of order 1, every requantised result would be
clamped, and a bias of order 1 could be left out, so a wrong kernel would pass. The task is therefore evaluated, and
each such input is adjusted where it is first read.
"""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Mapping

import numpy as np

from stages.errors import PipelineError
from stages.ir.dtypes import Array, DType, converted
from stages.ir.graph import Graph, Node
from stages.ir.operators import OPERATORS
from stages.ir.reference import ancestry, meaning, widened

_MULTIPLYING = {"mul": (0, 1), "matmul": (0, 1), "conv": (0, 1), "dequantize": (1,)}  # each with the operands that may
_DIVIDING = {"div": (1,), "quantize": (1,)}
_SHIFTING = {"add": (0, 1), "sub": (0, 1)}
_BOUNDING = {"maximum": 0.1, "minimum": 0.9}  # the share of the values that a bound should lie above
_FITTED = _MULTIPLYING | _DIVIDING | _SHIFTING | dict.fromkeys(_BOUNDING, (0, 1))
_KEEPING_SIZE = ("identity", "cast", "round", "relu", "leaky_relu", *_SHIFTING, *_BOUNDING)
_LINEAR = ("identity", "cast", "mul")
# The size of requantised results, by their bytes. A few of 8 bits are then clamped. If those of 16 filled their range,
# a float sum's own error would exceed a step, and none could be compared exactly.
_WANTED = {1: 42.0, 2: 250.0}


def is_narrow(dtype: DType) -> bool:
    return dtype.is_integer and dtype.itemsize <= 2


def fitted(
    graph: Graph, arrays: Mapping[str, Array], scalable: Collection[str], movable: Collection[str]
) -> dict[str, Array]:
    """`arrays`, of which the `scalable` may have been multiplied, and the `movable` ones among them shifted too."""
    values, wanted, scalable = _Values(graph, arrays), _wanted_sizes(graph), set(scalable)
    quantised = {name for name, type in graph.types.items() if is_narrow(type.dtype)}
    for node in graph.nodes:
        if not quantised.isdisjoint(node.inputs):
            quantised.add(node.output)
        if node.op not in _FITTED or not all(graph.types[name].size for name in node.inputs):
            continue
        if node.output not in quantised and node.output not in wanted:
            continue
        allowed = scalable if node.op in _MULTIPLYING | _DIVIDING else scalable.intersection(movable)
        if not (found := _free_input(values, node, allowed)):
            continue
        number, name = found
        if node.op in _BOUNDING and graph.types[name].size == graph.types[node.output].size:
            continue
        # At sizes that were made up, an index may be out of range. Whoever runs the task finds that out.
        with np.errstate(all="ignore"), contextlib.suppress(PipelineError):
            if np.isfinite(result := _adjusted(values, node, number, name, wanted.get(node.output, 1))).all():
                values.replace(name, converted(np.asarray(result), graph.types[name].dtype))
                scalable.remove(name)
    return values.arrays


class _Values:
    """Of the graph's tensors for the inputs as they are now, each computed when it is first asked for."""

    def __init__(self, graph: Graph, arrays: Mapping[str, Array]) -> None:
        self.graph, self.arrays = graph, dict(arrays)
        self._producers = {node.output: node for node in graph.nodes}
        self._known: dict[str, Array] = {}

    def ancestry(self, name: str) -> tuple[set[str], list[Node]]:
        return ancestry(name, self._producers.get)

    def __getitem__(self, name: str) -> Array:
        if name not in self._producers:
            return widened(self.arrays[name] if name in self.arrays else self.graph.constants[name])
        for node in ancestry(name, lambda each: None if each in self._known else self._producers.get(each))[1]:
            self._known[node.output] = widened(meaning(node, [self[each] for each in node.inputs]))
        return self._known[name]

    def replace(self, name: str, array: Array) -> None:
        self.arrays[name], stale = array, {name}
        for node in self.graph.nodes:
            if not stale.isdisjoint(node.inputs):
                stale.add(node.output)
                self._known.pop(node.output, None)


def _wanted_sizes(graph: Graph) -> dict[str, float]:
    """Of the floats that are on their way to becoming narrow integers with no drawn scale between. Others want 1."""
    wanted: dict[str, float] = {}
    for node in reversed(graph.nodes):
        dtype, (first, *others) = graph.types[node.output].dtype, node.inputs or ("",)
        if node.op in ("cast", "quantize") and is_narrow(dtype) and graph.types[first].dtype.is_float:
            wanted[node.output] = _WANTED[dtype.itemsize]
        if (size := wanted.get(node.output)) is None:
            continue
        if node.op in _KEEPING_SIZE or OPERATORS[node.op].element:
            wanted |= {name: size for name in node.inputs if graph.types[name].dtype.is_float}
        elif node.op in ("mul", *_DIVIDING) and others[0] in graph.constants:
            factor = abs(float(graph.constants[others[0]])) or 1
            wanted[first] = size / factor if node.op == "mul" else size * factor
    return wanted


def _free_input(values: _Values, node: Node, allowed: Collection[str]) -> tuple[int, str] | None:
    """An operand's place, and the smallest input that it is proportional to and no other operand depends on."""
    types, found = values.graph.types, []
    sources = [values.ancestry(name) for name in node.inputs]
    for number in _FITTED[node.op]:
        roots, nodes = sources[number]
        if all(each.op in _LINEAR or OPERATORS[each.op].element for each in nodes):
            others = {root for place, (each, _) in enumerate(sources) if place != number for root in each}
            is_usable = types[node.inputs[number]].dtype.is_float or node.op in _SHIFTING
            found += [(types[name].size, -number, name) for name in roots - others if is_usable and name in allowed]
    return (-min(found)[1], min(found)[2]) if found else None


def _adjusted(values: _Values, node: Node, number: int, name: str, wanted: float) -> Array:
    drawn = values[name].astype(np.float64)
    if node.op in _MULTIPLYING:
        return drawn * (wanted / _size(values[node.output]))
    own, other = (values[node.inputs[each]].astype(np.float64) for each in (number, 1 - number))
    if node.op in _DIVIDING:
        return drawn * (_size(other / own) / wanted)
    if node.op in _BOUNDING:
        return np.asarray(np.quantile(other, _BOUNDING[node.op]) + drawn * other.std() / 16)
    # A bias is half as large as what it is added to, and takes away its mean, as the one that holds a zero point does.
    spread = drawn * (other.std() / 2 / _size(own)) if other.std() else drawn
    is_plain = own.size == drawn.size and np.isclose(_size(own), _size(drawn))
    return np.asarray(spread + is_plain * other.mean() * (1 if node.op == "sub" else -1))


def _size(array: Array) -> np.float64:
    return np.float64(np.sqrt(np.square(array, dtype=np.float64).mean()))
