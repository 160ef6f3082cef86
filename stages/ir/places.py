"""Following a model's tensors through the passes, which rename them, reshape them and reorder their axes."""

from __future__ import annotations

from collections.abc import Container, Mapping

from stages.ir.dtypes import Array
from stages.ir.graph import Graph, Node, Place

_MOVES = ("identity", "reshape", "transpose")


def places_of(graph: Graph) -> Mapping[str, Place | None]:
    """For each of the model's own names, where its value is in this graph, if it still is."""
    return graph.places or {name: Place(name) for name in graph.types}


def traced(place: Place, producers: Mapping[str, Node], kept: Container[str]) -> Place | None:
    """The same value as a view of a tensor that is kept, if it is one."""
    while place.tensor not in kept:
        node = producers.get(place.tensor)
        if node is None or node.op not in _MOVES:
            return None
        place = Place(node.inputs[0], place.moves if node.op == "identity" else (node, *place.moves))
    return place


def followed(
    places: Mapping[str, Place | None], renamed: Mapping[str, str], producers: Mapping[str, Node], graph: Graph
) -> dict[str, Place | None]:
    """`places` in the graph that a builder has finished. `renamed` gives the builder's tensor for each old one."""
    kept = {renamed[name]: name for name in graph.outputs} | {name: name for name in graph.types}

    def follow(place: Place | None) -> Place | None:
        if place is None or place.tensor not in renamed:
            return None
        found = traced(Place(renamed[place.tensor], place.moves), producers, kept)
        return found and Place(kept[found.tensor], found.moves)

    return {name: follow(place) for name, place in places.items()}


def viewed(array: Array, place: Place) -> Array:
    """The model's tensor, given the data of `place.tensor`. It is a copy only where no strides can describe it."""
    for node in place.moves:
        array = array.reshape(node.attrs["shape"]) if node.op == "reshape" else array.transpose(node.attrs["order"])
    return array
