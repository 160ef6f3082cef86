"""Following a model's tensors through the passes, which rename them, reshape them and reorder their axes."""

from __future__ import annotations

from collections.abc import Callable, Container, Mapping

from stages.ir.dtypes import Array
from stages.ir.graph import Graph, Node, Place

_MOVES = ("identity", "reshape", "transpose")


def places_of(graph: Graph) -> Mapping[str, Place | None]:
    """For each of the model's own names, where its value is in this graph, if it still is."""
    return graph.places or {name: Place(name) for name in graph.types}


def tracer(producers: Mapping[str, Node], kept: Container[str]) -> Callable[[Place], Place | None]:
    """A function that gives the same value as a view of a tensor that is kept, if it is one. It walks no move twice."""
    walked: dict[str, Place | None] = {}

    def traced(place: Place) -> Place | None:
        name, path = place.tensor, []
        while name not in kept and name not in walked and (node := producers.get(name)) and node.op in _MOVES:
            path.append(node)
            name = node.inputs[0]
        found = Place(name) if name in kept else walked.get(name)
        for node in reversed(path):
            walked[node.output] = found = found and _moved(found, node)
        return found and Place(found.tensor, (*found.moves, *place.moves))

    return traced


def _moved(place: Place, node: Node) -> Place:
    if node.op == "identity":
        return place
    supersedes = node.op == "reshape" and place.moves and place.moves[-1].op == "reshape"
    return Place(place.tensor, (*(place.moves[:-1] if supersedes else place.moves), node))


def followed(
    places: Mapping[str, Place | None], renamed: Mapping[str, str], producers: Mapping[str, Node], graph: Graph
) -> dict[str, Place | None]:
    """`places` in the graph that a builder has finished. `renamed` gives the builder's tensor for each old one."""
    kept = {renamed[name]: name for name in graph.outputs} | {name: name for name in graph.types}
    traced = tracer(producers, kept)

    def follow(place: Place | None) -> Place | None:
        if place is None or place.tensor not in renamed:
            return None
        if kept.get(renamed[place.tensor]) == place.tensor:
            return place
        found = traced(Place(renamed[place.tensor], place.moves))
        return found and Place(kept[found.tensor], found.moves)

    return {name: follow(place) for name, place in places.items()}


def viewed(array: Array, place: Place) -> Array:
    """The model's tensor, given the data of `place.tensor`. It is a copy only where no strides can describe it."""
    for node in place.moves:
        array = array.reshape(node.attrs["shape"]) if node.op == "reshape" else array.transpose(node.attrs["order"])
    return array
