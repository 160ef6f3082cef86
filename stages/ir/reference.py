"""A graph's NumPy meaning: the truth that trials are checked against, and the constant folder."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping, Sequence

import numpy as np

from stages.errors import PipelineError
from stages.ir.dtypes import Array, DType, converted, holds_floats
from stages.ir.graph import Graph, Node, TensorType
from stages.ir.operators import OPERATORS
from stages.ir.task import digest_of

_COPIES = ("identity", "reshape", "transpose", "slice", "bitcast")  # which must not pay for, or suffer, a conversion
_LARGEST_KEPT = 1 << 16  # bytes


def evaluate_node(node: Node, operands: Sequence[Array]) -> Array:
    """The node's result as generated code gives it: computed in `DType.compute`, and stored in its own dtype."""
    types = [TensorType.of(each) for each in operands]
    if node.op not in _COPIES:
        operands = [converted(each, type.dtype.compute) for each, type in zip(operands, types, strict=True)]
    result = meaning(node, _flushed(node, operands, types))
    return converted(result, OPERATORS[node.op].infer(*types, **node.attrs).dtype)


def _flushed(node: Node, operands: Sequence[Array], types: Sequence[TensorType]) -> Sequence[Array]:
    """Generated code takes denormals for zero. That matters by more than a denormal only to an abrupt operator."""
    keeps = node.op == "bitcast" or (node.op == "cast" and DType(node.attrs["dtype"]).is_float)
    if keeps or not OPERATORS[node.op].abrupt:
        return operands
    return [
        np.where(np.abs(x) < np.finfo(type.dtype.compute.numpy).tiny, np.copysign(0, x), x)
        if type.dtype.is_float
        else x
        for x, type in zip(operands, types, strict=True)
    ]


def meaning(node: Node, operands: Sequence[Array]) -> Array:
    with np.errstate(all="ignore"):
        return np.asarray(OPERATORS[node.op].evaluate(*operands, **node.attrs))


def reference(graph: Graph, inputs: Mapping[str, Array]) -> dict[str, Array]:
    """The graph's outputs, with all floating-point arithmetic done in float64."""
    values = {**graph.constants, **inputs}
    uses = Counter([*graph.outputs, *(name for node in graph.nodes for name in node.inputs)])
    for node in graph.nodes:
        operands, types = [widened(values[name]) for name in node.inputs], [graph.types[name] for name in node.inputs]
        values[node.output] = meaning(node, _flushed(node, operands, types))
        for name in node.inputs:
            uses[name] -= 1
            if not uses[name]:
                del values[name]
    return {name: widened(values[name]) for name in graph.outputs}


def widened(array: Array) -> Array:
    return array.astype(np.float64, copy=False) if holds_floats(array) else array


def folded(node: Node, operands: Sequence[Array]) -> Array:
    """As `evaluate_node`, with an error that names the node."""
    try:
        return evaluate_node(node, operands)
    except PipelineError as error:
        raise PipelineError(f"{node.origin or node.op} cannot be computed: {error}.") from None


def ancestry(name: str, producer: Callable[[str], Node | None]) -> tuple[set[str], list[Node]]:
    """The tensors with no `producer` that a value comes from, and the nodes in between, in an order that can run."""
    roots, nodes = set(), dict[str, Node]()
    pending: list[tuple[str, Node | None]] = [(name, None)]
    while pending:
        name, ready = pending.pop()
        if ready:
            nodes[name] = ready
        elif not (node := producer(name)):
            roots.add(name)
        elif name not in nodes:
            pending += [(name, node), *((each, None) for each in node.inputs)]
    return roots, list(nodes.values())


class Constants(Mapping[str, Array]):
    """A graph's constants and all that follows from them alone, which includes all that is empty.

    A scaled and transposed weight exists only while it is packed, and not at all if another program has packed the
    same fingerprint. Only small values with several readers are kept, or a chain would be computed once a link.
    """

    def __init__(self, graph: Graph, only: Collection[str] | None = None) -> None:
        self._given, self._types = graph.constants, graph.types
        self._nodes: dict[str, Node] = {}
        for node in graph.nodes:
            is_plain = not (node.is_open or OPERATORS[node.op].is_control)
            if self._is_known(node.output) or (is_plain and all(map(self._is_known, node.inputs))):
                self._nodes[node.output] = node
        self._order = {name: number for number, name in enumerate(self._nodes)}
        self._names = dict.fromkeys(name for name in (*self._given, *self._nodes) if only is None or name in only)
        reads = Counter(name for node in graph.nodes for name in node.inputs)
        self._forks = {name for name in self._nodes if reads[name] > 1}
        self._kept: dict[str, Array] = {}

    @staticmethod
    def given(graph: Graph) -> Constants:
        """Only those that the graph lists as constants."""
        return graph.constants if isinstance(graph.constants, Constants) else Constants(graph, graph.constants)

    @property
    def originals(self) -> Iterable[Array]:
        return self._given.values()

    def _is_known(self, name: str) -> bool:
        return name in self._given or name in self._nodes or self._types[name].is_known_empty

    def _ancestry(self, name: str, known: Container[str] = ()) -> tuple[set[str], list[Node]]:
        roots, nodes = ancestry(
            name, lambda each: None if each in known or not self._types[each].size else self._nodes.get(each)
        )
        return roots, sorted(nodes, key=lambda node: self._order[node.output])  # which keeps few values alive at once

    def _root(self, name: str) -> Array:
        type = self._types[name]
        return self._given[name] if name in self._given else np.empty(type.shape, type.dtype.numpy)

    def __getitem__(self, name: str) -> Array:
        if name not in self._names:
            raise KeyError(name)
        roots, nodes = self._ancestry(name, self._kept)
        values = {root: self._kept[root] if root in self._kept else self._root(root) for root in roots}
        last_reader = {each: node for node in nodes for each in node.inputs}
        for node in nodes:
            values[node.output] = folded(node, [values[each] for each in node.inputs])
            if node.output in self._forks and values[node.output].nbytes <= _LARGEST_KEPT:
                self._kept[node.output] = values[node.output].copy()  # a view would keep its base
            for each in {each for each in node.inputs if last_reader[each] is node}:
                del values[each]
        return values[name]

    def sources(self, name: str) -> list[str]:
        """The constants that a value is derived from."""
        return sorted(self._ancestry(name)[0])

    def largest_source(self, name: str) -> str:
        return max(self.sources(name), key=lambda source: self._types[source].nbytes, default=name)

    def fingerprints(self, names: Iterable[str], identify: Callable[[str, Array], str]) -> dict[str, str]:
        """Equal fingerprints give equal values, in any graph. `identify` gives that of a constant as it came."""
        fingerprints: dict[str, str] = {}
        for name in names:
            roots, nodes = self._ancestry(name, fingerprints)
            fingerprints |= {root: identify(root, self._root(root)) for root in roots if root not in fingerprints}
            for node in nodes:
                if node.output not in fingerprints:
                    operands = [fingerprints[each] for each in node.inputs]
                    fingerprints[node.output] = digest_of([node.op, repr(sorted(node.attrs.items())), operands])
        return fingerprints

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)
