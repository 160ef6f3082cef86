"""Joining neighbouring groups into chains, which run piece by piece so that what passes between them stays in cache.

    attention:  matmul > reductions along its rows > matmul
    lines:      [convolution with a short sum] > pool or depthwise convolution > [1x1 convolution]

Each link is a tensor that nothing else reads. Whether a chain beats its parts is for its schedules to settle.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Container

from stages.create.partition.fusion import Group
from stages.ir.dtypes import DType
from stages.ir.graph import MARKS, Graph, Node
from stages.ir.operators import OPERATORS, contraction_of, window_of
from stages.ir.operators.operator import Domain
from stages.ir.sizes import typical

# These are not the target's, since a task's key must be the same on every processor.
_WIDE_BYTES = 1 << 20  # a smaller tensor stays in L2 anyway
_SHORTEST_LINE = 24  # pixels, to fill a few register tiles
_LONGEST_SUM = 160  # with more terms, arithmetic hides the traffic
_MOST_WEIGHTS = 128 << 10  # bytes of one part, which are read again for every line or block of rows


def chain(graph: Graph, groups: list[Group]) -> list[Group]:
    """A chain takes the place of its last group."""
    links = _Links(graph, groups)
    replaced: dict[Group, Group | None] = {}
    for group in groups:
        parts = links.attention(group) or links.lines(group)
        members = [member for part in parts for member in part]
        if len(parts) > 1 and replaced.keys().isdisjoint(members):
            nodes = [node for member in members for node in member.nodes]
            whole = Group(members[-1].last, nodes, cuts=tuple(part[-1].last.output for part in parts[:-1]))
            replaced |= dict.fromkeys(members) | {members[-1]: whole}
    result = [kept for group in groups if (kept := replaced.get(group, group))]
    for group in result:
        if group.cuts:
            links.take_moves(group, others=replaced)
    return [group for group in result if group.nodes]


class _Links:
    """Each pattern starts from its middle group. It gives its parts, each as a group and those that move its result."""

    def __init__(self, graph: Graph, groups: list[Group]) -> None:
        self.graph, self.types, self.readers, self.outputs = graph, graph.types, graph.readers(), set(graph.outputs)
        self.home = {node.output: group for group in groups for node in group.nodes}
        marks = itertools.accumulate(int(node.op in MARKS) for node in graph.nodes)
        self.marks_before = {node.output: count for node, count in zip(graph.nodes, marks, strict=True)}

    def _reader(self, group: Group) -> Group | None:
        """The only group that reads this one."""
        found = {self.home[node.output] for node in self.readers[group.last.output]}
        return found.pop() if len(found) == 1 and group.last.output not in self.outputs else None

    def _feeders(self, group: Group) -> list[Group]:
        """Those that only this one reads."""
        sources = dict.fromkeys(self.home.get(name) for node in group.nodes for name in node.inputs)
        return [source for source in sources if source and source is not group and self._reader(source) is group]

    def _is_plain(self, *groups: Group) -> bool:
        """Kernels of a chain report no index that is out of range, and keep its links as they compute them."""
        checks = any(Domain.INDEX in OPERATORS[node.op].domains.values() for group in groups for node in group.nodes)
        ends = (node for group in groups for node in (group.last, group.anchor) if node)
        return not checks and all(self.types[node.output].dtype is DType.FLOAT32 for node in ends)

    def _feeds_directly(self, name: str, anchor: Node | None) -> bool:
        return anchor is not None and self.readers[name] == [anchor] and anchor.inputs[0] == name

    def attention(self, middle: Group) -> list[list[Group]]:
        rows = middle.rows
        if not rows or rows.axes != (len(rows.domain) - 1,) or self.types[middle.last.output].shape != rows.domain:
            return []
        weights = [middle]
        while (reader := self._reader(weights[-1])) and reader.is_view:
            weights.append(reader)
        if not (reader and _is_matmul(reader) and self._feeds_directly(weights[-1].last.output, reader.anchor)):
            return []
        if reader.anchor and self.types[reader.anchor.inputs[1]].shape[-2] != rows.domain[-1]:
            return []  # only a guard says that they are equal, so the product would copy all weights before it starts
        for feeder in self._feeders(middle):
            scores = [feeder]
            while scores[0].is_view and (earlier := self._feeders(scores[0])):
                scores.insert(0, earlier[0])
            shapes = [self.types[group.last.output].shape for group in (scores[0], feeder, weights[-1])]
            fits = shapes[1] == rows.domain and all(shape[-2:] == rows.domain[-2:] for shape in shapes)
            if fits and _is_matmul(scores[0]) and rows.domain[-1] != 1 and self._is_plain(scores[0], middle, reader):
                return [] if self._is_layer(scores[0]) or self._is_layer(reader) else [scores, weights, [reader]]
        return []

    def _is_layer(self, product: Group) -> bool:
        """Large weights cost more to read again than a chain saves, and as a part their product could not be tuned."""
        assert product.anchor
        right = product.anchor.inputs[1]
        return right in self.graph.constants and self.types[right].nbytes > _MOST_WEIGHTS

    def lines(self, middle: Group) -> list[list[Group]]:
        anchor = middle.anchor
        window = anchor and window_of(self.graph, anchor)
        if not (anchor and window and self._is_image(anchor) and self._is_plain(middle)):
            return []
        # The lines that a window spreads out, with gaps between them, are not those that its operand has.
        has_gaps = window.slides[1].extent != self.types[anchor.inputs[0]].shape[1]
        before = [
            feeder
            for feeder in self._feeders(middle)
            if not has_gaps
            and self._feeds_directly(feeder.last.output, anchor)
            and self._is_light(feeder, _LONGEST_SUM)
        ]
        reader = self._reader(middle)
        follows = (
            reader and self._feeds_directly(middle.last.output, reader.anchor) and self._is_light(reader, math.inf)
        )
        after = [reader] if reader and follows and self._is_pointwise(reader) else []
        parts = [*before, middle, *after]
        is_wide = any(typical(self.types[part.last.output].nbytes) >= _WIDE_BYTES for part in parts[:-1])
        return [[part] for part in parts] if is_wide else []

    def take_moves(self, whole: Group, others: Container[Group]) -> None:
        """Stores can move whole vectors for nothing, where the next task's prologue would need a copy."""
        while whole.last.output not in self.outputs and len(readers := self.readers[whole.last.output]) == 1:
            (node,), shape = readers, self.types[whole.last.output].shape
            host, keeps_vectors = self.home[node.output], node.attrs.get("order", (-1,))[-1] == len(shape) - 1
            is_move = (node.op == "transpose" and keeps_vectors) or (
                node.op == "reshape" and whole.last.op == "transpose"
            )
            only_moves = all(each.op in ("transpose", "reshape") for each in host.nodes)
            if not is_move or not (host.anchor or only_moves) or host in others:
                return
            if self.marks_before[node.output] != self.marks_before[whole.last.output]:
                return  # before a mark, its sizes may be unknown and its guards unchecked
            host.nodes.remove(node)
            whole.nodes.append(node)
            whole.last = node

    def _is_image(self, node: Node) -> bool:
        shape = self.types[node.output].shape
        return len(shape) == 4 and node.attrs.get("channels_last") is True and typical(shape[2]) >= _SHORTEST_LINE

    def _is_light(self, group: Group, terms: float) -> bool:
        anchor = group.anchor
        if not (anchor and anchor.op == "conv" and anchor.attrs["groups"] == 1 and self._is_image(anchor)):
            return False
        form, weights = contraction_of(self.graph, anchor), self.types[anchor.inputs[1]]
        return bool(
            form
            and "into" not in anchor.attrs
            and typical(math.prod(form.k)) <= terms
            and typical(weights.nbytes) <= _MOST_WEIGHTS
            and self._is_plain(group)
        )

    def _is_pointwise(self, group: Group) -> bool:
        assert group.anchor
        attrs, kernel = group.anchor.attrs, self.types[group.anchor.inputs[1]].shape[:2]
        return {*kernel, *attrs["strides"]} == {1} and not any(attrs["pads"])


def _is_matmul(group: Group) -> bool:
    return group.anchor is not None and group.anchor.op == "matmul" and "into" not in group.anchor.attrs
