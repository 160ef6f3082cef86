"""The constant part of a graph, computed only when a value is asked for."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping

import numpy as np

from stages.ir.dtypes import Array
from stages.ir.graph import Graph, Node
from stages.ir.reference import evaluate_node
from stages.ir.task import digest_of
from store.errors import PipelineError

_LARGEST_KEPT = 1 << 16  # bytes


class Constants(Mapping[str, Array]):
    """A graph's constants and all that follows from them alone, which includes all that is empty.

    A scaled and transposed weight exists only while it is packed, and not at all if another program has packed the
    same `recipe`. Only small values with several readers are kept, or a chain of them would be computed once a link.
    """

    def __init__(self, graph: Graph, only: Collection[str] | None = None) -> None:
        self._given, self._types = graph.constants, graph.types
        self._nodes: dict[str, Node] = {}
        for node in graph.nodes:
            if self._is_known(node.output) or all(map(self._is_known, node.inputs)):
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

    def _is_known(self, name: str) -> bool:
        return name in self._given or name in self._nodes or not self._types[name].size

    def _ancestry(self, name: str, known: Container[str] = ()) -> tuple[list[str], list[Node]]:
        """The tensors that a value comes from, and the nodes in between, in an order in which they can run."""
        seen, pending = {name}, [name]
        roots, nodes = [], []
        while pending:
            name = pending.pop()
            if name in self._nodes and name not in known and self._types[name].size:
                nodes.append(self._nodes[name])
                pending += (new := set(self._nodes[name].inputs) - seen)
                seen |= new
            else:
                roots.append(name)
        return roots, sorted(nodes, key=lambda node: self._order[node.output])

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
            try:
                values[node.output] = evaluate_node(node, [values[each] for each in node.inputs])
            except PipelineError as error:
                raise PipelineError(f"{node.origin or node.op} cannot be computed: {error}.") from None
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

    def recipes(self, names: Iterable[str], identify: Callable[[str, Array], str]) -> dict[str, str]:
        """Equal recipes give equal values, in any graph. `identify` gives the recipe of a constant as it came."""
        recipes: dict[str, str] = {}
        for name in names:
            roots, nodes = self._ancestry(name, recipes)
            recipes |= {root: identify(root, self._root(root)) for root in roots if root not in recipes}
            for node in nodes:
                if node.output not in recipes:
                    operands = [recipes[each] for each in node.inputs]
                    recipes[node.output] = digest_of([node.op, repr(sorted(node.attrs.items())), operands])
        return recipes

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)
