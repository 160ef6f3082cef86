"""Computing only the rows that are read, such as the one token that a classifier takes from its last layer.

A slice makes a *cut* in one axis. From the outputs backwards, a node whose readers all want the same cut hands it on to
its operands, if it treats that axis element by element. Where it cannot, the tensor is sliced.
"""

from __future__ import annotations

import math
from collections.abc import Container, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from stages.create.builder import GraphBuilder
from stages.create.passes.rewrite import rewrite, unchanged
from stages.ir.graph import MARKS, Graph, Node, Shape
from stages.ir.operators import OPERATORS
from stages.ir.reference import Constants
from stages.ir.sizes import typical

_PRODUCTS = ("matmul", "block_matmul")
_LARGEST_SHARE = 0.5  # of an axis. A larger cut may save less than slicing the operands costs


@dataclass(frozen=True)
class Cut:
    """`count` of `extent` positions. A reshape may have merged them into `axis`, between `outer` and `inner` others."""

    axis: int
    extent: int
    start: int
    step: int
    count: int
    outer: int = 1
    inner: int = 1

    @property
    def share(self) -> float:
        return typical(self.count) / max(typical(self.extent), 1)

    def applied(self, shape: Shape) -> Shape:
        return _with(shape, self.axis, self.outer * self.count * self.inner)


_Needs: TypeAlias = Mapping[int, Cut]  # of a node's operands, by number. It needs the others whole


def hoist_slices(graph: Graph) -> Graph:
    if not (takers := _takers(graph)):
        return graph
    constants = Constants(graph)
    takers = _worth_moving(graph, constants, takers)
    cuts, needs = _demand(graph, constants, takers)
    parts: dict[tuple[str, Cut], str] = {}

    def part(emit: GraphBuilder, name: str, cut: Cut | None) -> str:
        if cut and (name, cut) not in parts:
            parts[name, cut] = _sliced(emit, name, cut)
        return parts[name, cut] if cut else name

    def rule(emit: GraphBuilder, node: Node) -> str:
        if node.op in MARKS:
            parts.clear()  # what a region has made does not outlast it
        if cut := cuts.get(node.output):
            inputs = [part(emit, name, needs[node.output].get(number)) for number, name in enumerate(node.inputs)]
            parts[node.output, cut] = emit(node.op, *inputs, **_attrs_for(node, cut))
        elif (cut := takers.get(node.output)) and (taken := parts.get((node.inputs[0], cut))):
            return _rest_of_slice(emit, node, taken, cut.axis)
        return unchanged(emit, node)  # which nothing reads, if it was cut

    return rewrite(graph, rule) if cuts else graph


def _takers(graph: Graph) -> dict[str, Cut]:
    """The slices that take a small part of some axis."""
    found: dict[str, Cut] = {}
    for node in (node for node in graph.nodes if node.op == "slice"):
        ranges = (node.attrs[key] for key in ("starts", "steps", "shape"))
        axes = enumerate(zip(graph.types[node.inputs[0]].shape, *ranges, strict=True))
        if small := [cut for axis, each in axes if 0 < (cut := Cut(axis, *each)).share <= _LARGEST_SHARE]:
            found[node.output] = min(small, key=lambda cut: cut.share)
    return found


def _worth_moving(graph: Graph, constants: Container[str], takers: Mapping[str, Cut]) -> dict[str, Cut]:
    """Those whose cut reaches a product. The others cost least where the model has them."""
    (cuts, _), saving, found = _demand(graph, constants, takers), set[str](), dict[str, Cut]()
    for node in graph.nodes:
        if node.output in cuts and (node.op in _PRODUCTS or saving.intersection(node.inputs)):
            saving.add(node.output)
        if node.output in takers and node.inputs[0] in saving:
            found[node.output] = takers[node.output]
    return found


def _demand(
    graph: Graph, constants: Container[str], takers: Mapping[str, Cut]
) -> tuple[dict[str, Cut], dict[str, _Needs]]:
    """The tensors of which only a cut is computed, and what that needs."""
    wanted: dict[str, Cut | None] = dict.fromkeys(graph.outputs)
    cuts, needs = dict[str, Cut](), dict[str, _Needs]()
    for node in reversed(graph.nodes):
        if node.op in MARKS:  # before it, a cut's sizes may be unknown and its guards unchecked
            wanted = dict.fromkeys(wanted)
        cut, asked = wanted.pop(node.output, None), None
        if cut and node.output not in constants and (asked := _handed_on(graph, node, cut)):
            cuts[node.output], needs[node.output] = cut, asked
        elif node.output in takers:
            asked = {0: takers[node.output]}
        for number, name in enumerate(node.inputs):
            own = asked.get(number) if asked else None
            wanted[name] = own if wanted.get(name, own) == own else None
    return cuts, needs


def _handed_on(graph: Graph, node: Node, cut: Cut) -> _Needs | None:
    """None if the node mixes the positions of that axis, or is not known not to."""
    operator, attrs, axis = OPERATORS[node.op], node.attrs, cut.axis
    shape, operands = graph.types[node.output].shape, [graph.types[name].shape for name in node.inputs]
    if node.op == "reshape":
        return _before_reshape(cut, shape, operands[0])
    if node.op == "transpose":
        return {0: replace(cut, axis=attrs["order"][axis])}
    if node.op in _PRODUCTS:
        is_apart = axis < len(shape) - 1
        operands = operands[: 2 if node.op == "matmul" and axis < len(shape) - 2 else 1]
    elif node.op == "slice":
        is_apart = (attrs["starts"][axis], attrs["steps"][axis], shape[axis]) == (0, 1, operands[0][axis])
    elif node.op == "concat":
        is_apart = axis != attrs["axis"]
    else:
        is_apart = bool(operator.scalar or (operator.fold and axis not in attrs["axes"]))
    aligned = {number: axis - len(shape) + len(each) for number, each in enumerate(operands)}
    spanning = {
        number: replace(cut, axis=at) for number, at in aligned.items() if at >= 0 and operands[number][at] != 1
    }
    return spanning if is_apart else None


def _before_reshape(cut: Cut, new: Shape, old: Shape) -> _Needs | None:
    """If one axis of the old shape holds all of the cut's positions."""
    outer, inner = math.prod(new[: cut.axis]) * cut.outer, cut.inner * math.prod(new[cut.axis + 1 :])
    for axis in range(len(old)) if 0 not in old else ():
        before, after = math.prod(old[:axis]), math.prod(old[axis + 1 :])
        if outer // before * before == outer and inner // after * after == inner:
            return {0: replace(cut, axis=axis, outer=outer // before, inner=inner // after)}
    return None


def _attrs_for(node: Node, cut: Cut) -> Mapping[str, Any]:
    return {**node.attrs, "shape": cut.applied(node.attrs["shape"])} if "shape" in node.attrs else node.attrs


def _sliced(emit: GraphBuilder, x: str, cut: Cut) -> str:
    shape, axis = emit.type(x).shape, cut.axis
    if (cut.outer, cut.inner) != (1, 1):
        apart = emit.reshape(x, (*shape[:axis], cut.outer, cut.extent, cut.inner, *shape[axis + 1 :]))
        return emit.reshape(_sliced(emit, apart, replace(cut, axis=axis + 1, outer=1, inner=1)), cut.applied(shape))
    starts, steps = _with((0,) * len(shape), axis, cut.start), _with((1,) * len(shape), axis, cut.step)
    return emit("slice", x, starts=starts, steps=steps, shape=cut.applied(shape))


def _rest_of_slice(emit: GraphBuilder, node: Node, x: str, axis: int) -> str:
    starts, steps = _with(node.attrs["starts"], axis, 0), _with(node.attrs["steps"], axis, 1)
    return emit("slice", x, starts=starts, steps=steps, shape=node.attrs["shape"])


def _with(values: Shape, axis: int, value: int) -> Shape:
    return (*values[:axis], value, *values[axis + 1 :])
