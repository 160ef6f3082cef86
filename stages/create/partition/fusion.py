"""Dividing a graph into groups that each become one task.

A group has one output, and a node joins it only if all of the node's readers are in it. So no value is computed
in two groups, and groups cannot depend on each other in a cycle.

1. From the outputs backwards, pointwise nodes gather into groups. A group may then take one convolution, matmul or
   pool, of which it becomes the epilogue, or any number of reductions over the same axes.
2. What is left without a loop of its own joins its reader, if that is such a group too, or becomes the prologue
   of a contraction or of a pool that halves its image.

Where a chain of pointwise nodes must be cut, it is cut at a quantised tensor, which is the narrowest.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from stages.ir.dtypes import DType
from stages.ir.graph import Graph, Node, Shape
from stages.ir.operators import OPERATORS, contraction_of, is_map, window_of
from stages.ir.sizes import typical

_MOST_NODES = 32  # bounds the size of a kernel
_MOST_RESHAPES = 4  # between transpositions, each multiplies the size of an index
_POOLS = ("average_pool", "max_pool")


@dataclass(frozen=True)
class _Rows:
    domain: Shape
    axes: Shape
    reduced: Shape


@dataclass(eq=False)
class Group:
    last: Node
    nodes: list[Node] = field(default_factory=list)  # in no particular order
    anchor: Node | None = None
    rows: _Rows | None = None
    cuts: tuple[str, ...] = ()  # between the groups of which a chain was made

    @property
    def is_view(self) -> bool:
        return all(node.op == "reshape" for node in self.nodes)


def fuse(graph: Graph) -> list[Group]:
    """The groups, in an order in which they can run."""
    return _Fusion(graph).groups()


def _is_pointwise(node: Node) -> bool:
    return OPERATORS[node.op].scalar is not None


def _is_reduction(node: Node) -> bool:
    return OPERATORS[node.op].fold is not None


def _is_anchor(node: Node) -> bool:
    return not is_map(node) and not _is_reduction(node)


class _Fusion:
    def __init__(self, graph: Graph) -> None:
        self.graph, self.readers, self.outputs = graph, graph.readers(), set(graph.outputs)
        self.home: dict[str, Group] = {}
        # Chains of pointwise nodes behind an anchor or a reduction, which belong with it rather than with a reader.
        self.behind_anchor: set[str] = set()
        self.behind_rows: dict[str, _Rows] = {}
        self.latest: dict[str, int] = {}  # the place of the last anchor that leads to it, past quantised tensors too
        for place, node in enumerate(graph.nodes):
            if _is_reduction(node):
                self.behind_rows[node.output] = _Rows(
                    self._shape(node.inputs[0]), node.attrs["axes"], self._shape(node.output)
                )
            elif _is_anchor(node) and not OPERATORS[node.op].is_control:
                self.behind_anchor.add(node.output)
                self.latest[node.output] = place
            elif _is_pointwise(node):
                self._extend_chains(node)

    def _shape(self, name: str) -> Shape:
        return self.graph.types[name].shape

    def _is_quantised(self, name: str) -> bool:
        dtype = self.graph.types[name].dtype
        return dtype.is_integer and dtype.itemsize <= 2

    def _widens(self, node: Node) -> bool:
        return node.op == "dequantize" and self._is_quantised(node.inputs[0])

    def _corrects(self, sums: str, node: Node) -> bool:
        """An integer product, whose epilogue then takes the sums, though a square one has the shape of their terms."""
        return self.graph.types[sums].dtype is DType.INT32 and not self.behind_anchor.isdisjoint(node.inputs)

    def _extend_chains(self, node: Node) -> None:
        shape = self._shape(node.output)
        for name in node.inputs:
            alone = len(self.readers[name]) == 1
            if alone and name in self.latest and self._shape(name) == shape:
                self.latest[node.output] = max(self.latest[name], self.latest.get(node.output, 0))
            if self._widens(node) and name == node.inputs[0]:
                continue
            if alone and name in self.behind_anchor and self._shape(name) == shape:
                self.behind_anchor.add(node.output)
            # A row's statistics may have many readers and still stay in their task, as in log-sum-exp.
            rows = self.behind_rows.get(name)
            if self._corrects(name, node):
                continue
            if rows and shape in (rows.reduced, rows.domain) and (alone or self._shape(name) == rows.reduced == shape):
                self.behind_rows.setdefault(node.output, rows)

    def groups(self) -> list[Group]:
        groups = []
        for node in reversed(self.graph.nodes):
            group = self._only_reader(node)
            if not group or not self._joins(node, group):
                groups.append(group := Group(node))
            group.nodes.append(node)
            group.anchor = node if _is_anchor(node) else group.anchor
            group.rows = group.rows or self.behind_rows.get(node.output)
            self.home[node.output] = group
        return [group for group in reversed(groups) if not self._merge_into_reader(group)]

    def _only_reader(self, node: Node) -> Group | None:
        groups = {self.home[reader.output] for reader in self.readers[node.output]}
        return groups.pop() if len(groups) == 1 and node.output not in self.outputs else None

    def _joins(self, node: Node, group: Group) -> bool:
        readers, shape = self.readers[node.output], self._shape(node.output)
        if len(group.nodes) >= _MOST_NODES or not all(_is_pointwise(each) or _is_reduction(each) for each in readers):
            return False
        if any(self._widens(each) and each.inputs[0] == node.output for each in readers):
            only_widens = len(group.nodes) == 1 and group.last.output not in self.outputs
            is_taken = group.rows or self.latest.get(group.last.output, 0) > self.latest.get(node.output, 0)
            if only_widens or (is_taken and node.output in self.latest):
                return False
        if rows := self.behind_rows.get(node.output):
            fits = self._shape(group.last.output) in (rows.domain, rows.reduced)
            fits = fits and not any(self._corrects(node.output, each) for each in readers)
            return not group.anchor and group.rows in (None, rows) and fits
        if node.output in self.behind_anchor and (group.anchor or group.rows):
            return False
        broadcast = any(_is_pointwise(each) and self._shape(each.output) != shape for each in readers)
        return not broadcast and (_is_pointwise(node) or _is_anchor(node))

    def _stays_apart(self, group: Group, reader: Node) -> bool:
        """Bytes cost little to store, and a vector holds so many that only lines of their own fill it."""
        ops = {node.op for node in group.nodes}
        if not self._is_quantised(group.last.output):
            return False
        return bool(ops & {"look_up", "concat"}) or ("quantize" in ops and is_map(reader))

    def _takes_prologue(self, anchor: Node, group: Group) -> bool:
        """Windows that overlap compute one again for each row, and so take only what spares a wide or padded copy."""
        if not (window := window_of(self.graph, anchor)):
            return contraction_of(self.graph, anchor) is not None
        halves = anchor.op in _POOLS and all(each.span == each.stride == 2 for each in window.slides.values())
        is_plain = all(_is_pointwise(node) or node.op == "concat" for node in group.nodes)
        if halves and is_plain and not self._is_quantised(group.last.output):
            return True
        return all(self._widens(node) or (node.op == "pad" and "into" in anchor.attrs) for node in group.nodes)

    def _merge_into_reader(self, group: Group) -> bool:
        name, types = group.last.output, self.graph.types
        if group.anchor or group.rows or group.is_view or name in self.outputs or len(self.readers[name]) != 1:
            return False
        (reader,) = self.readers[name]
        host = self.home[reader.output]
        if self._stays_apart(group, reader):
            return False
        if host.anchor:
            welcome = reader is host.anchor and self._takes_prologue(reader, group)
        else:
            repeats = reader.op not in ("concat", "pad") and typical(types[reader.output].size - types[name].size) > 0
            # A transposition makes its loads scattered, and these would be several for each element.
            scatters = reader.op == "transpose" and any(OPERATORS[node.op].rereads for node in group.nodes)
            welcome = not (host.rows or repeats or scatters or OPERATORS[reader.op].rereads)
        if not welcome or len(host.nodes) + len(group.nodes) > _MOST_NODES:
            return False
        if sum(node.op == "reshape" for node in (*host.nodes, *group.nodes)) > _MOST_RESHAPES:
            return False
        host.nodes += group.nodes
        self.home |= {node.output: host for node in group.nodes}
        return True
