"""A graph that is given as the model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from stages.create.assumptions import Assumptions
from stages.create.builder import GraphBuilder
from stages.create.frontends.blueprint import ValuesNeededError, declare_inputs, require_tensors
from stages.errors import quoted
from stages.ir.dtypes import Array
from stages.ir.graph import Graph, Shape, Signature, TensorType, places_of
from stages.ir.metadata import ModelMetadata
from stages.ir.shapes import bind_shapes
from stages.ir.sizes import by_number, is_open, same, substituted


class GraphBlueprint:
    metadata: ModelMetadata | None = None

    def __init__(self, graph: Graph) -> None:
        self._graph, self.name = graph, graph.name
        inputs, names, first = {}, dict[int, str](), 0
        for name in graph.inputs:
            type = graph.types[name]
            dims = {
                at: graph.dimensions.get(at) if is_open(size) else size for at, size in enumerate(type.shape, first)
            }
            inputs[name], first = Signature(tuple(dims.values()), type.dtype), first + type.rank
        for number, dim in reversed([*graph.dimensions.items()]):
            names[graph.sizes[number]] = dim
        self.inputs: Mapping[str, Signature] = inputs
        self.outputs: Mapping[str, Signature] = {
            name: Signature(tuple(names.get(size) if is_open(size) else size for size in type.shape), type.dtype)
            for name in graph.outputs
            for type in [graph.types[name]]
        }
        own = places_of(graph)
        self.parameters: Mapping[str, Array] = {name: each for name, each in graph.constants.items() if name in own}

    def graph(
        self, shapes: Mapping[str, Shape], values: Mapping[str, Array], assumptions: Assumptions | None = None
    ) -> Graph:
        graph = self._graph
        if not assumptions:
            shapes = bind_shapes({name: each.shape for name, each in self.inputs.items()}, shapes, {})
        if not (values or graph.is_open):
            return graph
        if graph.has_control:  # it has been imported for these shapes, and has its own inner sizes
            return replace(graph, constants={name: values.get(name, each) for name, each in graph.constants.items()})
        emit = GraphBuilder(graph.name, reserved=graph.types, assumptions=assumptions)
        declare_inputs(emit, {name: TensorType(shapes[name], each.dtype) for name, each in self.inputs.items()}, values)
        sizes = [*(size for name in graph.inputs for size in shapes[name]), *self._scalars(values, assumptions)]
        given, judge = by_number(sizes), assumptions or Assumptions()
        for number, (wanted, size) in enumerate(zip(substituted(graph.sizes, given), sizes, strict=True)):
            judge.require(same(size, wanted), graph.reasons.get(number, "the inputs' sizes do not agree"))
        for guard in graph.guards:
            judge.require(guard.condition.given(given), guard.problem)
        sized = graph.given(given)
        _add_all(emit, sized, values)
        decided = (*graph.decided, *(name for name in graph.scalars if name in values))
        return replace(emit.finish((name, name) for name in graph.outputs), places=sized.places, decided=decided)

    def _scalars(self, values: Mapping[str, Array], assumptions: Assumptions | None) -> list[int]:
        known = {name: int(values[name].item()) for name in self._graph.scalars if name in values}
        known |= assumptions.scalars if assumptions else {}
        if lacking := [name for name in self._graph.scalars if name not in known]:
            raise ValuesNeededError(f"the value of {', '.join(map(quoted, lacking))} decides a shape.", lacking)
        return [known[name] for name in self._graph.scalars]


def cut(graph: Graph, outputs: Sequence[str]) -> Graph:
    """With other tensors as its outputs."""
    require_tensors(outputs, graph.types)
    emit = GraphBuilder(graph.name)
    declare_inputs(emit, {name: graph.types[name] for name in graph.inputs}, {})
    _add_all(emit, graph, {})
    made = emit.finish((name, name) for name in outputs)
    return replace(graph, outputs=made.outputs, nodes=made.nodes, types=made.types, constants=made.constants, places={})


def _add_all(emit: GraphBuilder, graph: Graph, values: Mapping[str, Array]) -> None:
    for name, array in graph.constants.items():
        emit.constant(values.get(name, array), name)
    for node in graph.nodes:
        emit.add(node)
