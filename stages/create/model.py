"""Whatever a user calls a model, as a blueprint and as a graph."""

from __future__ import annotations

import difflib
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Protocol, TypeAlias, runtime_checkable

import numpy as np

from stages.create.builder import GraphBuilder
from stages.create.builtin import BUILTIN_MODELS
from stages.create.netbuilder import NetBuilder
from stages.create.shapes import bind_shapes, require_mappings
from stages.ir.dtypes import Array
from stages.ir.graph import Graph, Shape, Signature, TensorType, quoted, tensor_name
from stages.ir.places import places_of
from stages.ir.saved import refuse_saved
from store.errors import PipelineError, UnsupportedError
from store.forking import unforked

if TYPE_CHECKING:
    from onnx import ModelProto

Model: TypeAlias = "str | os.PathLike[str] | bytes | ModelProto | Graph | NetBuilder | Blueprint"


class ValuesNeededError(UnsupportedError):
    """The values of these inputs decide a shape or a branch, so there is no graph without them."""

    def __init__(self, message: str, names: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.names = tuple(names)


@runtime_checkable
class Blueprint(Protocol):
    """A model that is read and checked for support, with its dimensions still open."""

    name: str
    inputs: Mapping[str, Signature]
    outputs: Mapping[str, Signature]
    parameters: Mapping[str, Array]  # the constants that the model brings, by its own names

    def graph(self, shapes: Mapping[str, Shape], values: Mapping[str, Array]) -> Graph:
        """The model for one shape of every input. Any thread may ask, and all graphs share the weights' arrays.

        Inputs in `values` become constants of the graph. Raises ValuesNeededError if more of them must.
        A parameter in `values` takes that array in place of its own.
        """


@unforked()
def open_model(model: Model, outputs: Sequence[str] | None = None, params_combined: bool | None = None) -> Blueprint:
    """What `outputs` do not need is dropped unseen. A file wins over the built-in model of the same name.

    `params_combined` says whether a Paddle model has all its parameters in one file. By default, its folder shows that.
    """
    from stages.create.paddle import is_paddle, open_paddle  # it builds on this module

    if outputs is not None:
        listed = [outputs] if isinstance(outputs, str) or not np.iterable(outputs) else outputs
        if not (outputs := list(dict.fromkeys(map(tensor_name, listed)))):
            raise PipelineError(f"outputs must be one or more names of tensors, not {outputs!r}.")
    refuse_saved(model)
    if isinstance(model, str | os.PathLike) and is_paddle(model):
        return open_paddle(model, params_combined, outputs)
    if isinstance(model, str) and model in BUILTIN_MODELS and not os.path.isfile(model):
        model = BUILTIN_MODELS[model]()
    if isinstance(model, NetBuilder):
        return _Sized(model.build() if outputs is None else _cut(model._emit, outputs))
    if isinstance(model, Graph):
        return _Sized(model if outputs is None else _cut(_reopened(model, {}), outputs))
    if isinstance(model, Blueprint):
        if outputs not in (None, list(model.outputs)):
            raise PipelineError("the outputs of a blueprint were chosen when it was opened.")
        return model
    # What is left is read as ONNX, whose error says what else it is.
    from stages.create.onnx import OnnxBlueprint, Source  # onnx is slow to import

    return OnnxBlueprint(Source.read(model), outputs)


@unforked()
def load_graph(
    model: Model,
    shapes: Mapping[str, Sequence[int]] | None = None,
    dims: Mapping[str, int] | None = None,
    outputs: Sequence[str] | None = None,
    values: Mapping[str, Array] | None = None,
) -> Graph:
    """The graph with all dimensions bound, or the error that names the flag which would bind them."""
    require_mappings(shapes=shapes, dims=dims)
    blueprint, values = open_model(model, outputs), values or {}
    declared = {name: each.shape for name, each in blueprint.inputs.items()}
    shapes = {**{name: np.shape(value) for name, value in values.items()}, **(shapes or {})}
    return blueprint.graph(bind_shapes(declared, shapes, dims or {}), values)


def declare_inputs(emit: GraphBuilder, types: Mapping[str, TensorType], values: Mapping[str, Array]) -> None:
    """Those in `values` become constants, as copies, since the caller will go on using its arrays."""
    for name, type in types.items():
        if name not in values:
            emit.input(name, type)
        elif (shape := np.shape(values[name])) == type.shape:
            emit.constant(np.array(values[name], type.dtype.numpy, order="C"), name)
        else:
            raise PipelineError(f"input {quoted(name)} has the shape {type.shape}, and its value has {shape}.")


def require_tensors(names: Sequence[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            nearest = ", ".join(map(quoted, difflib.get_close_matches(name, known, 8, 0)))
            raise PipelineError(f"the model has no tensor {quoted(name)} to output. The nearest are: {nearest}.")


class _Sized:
    """The blueprint of a graph, which leaves nothing open."""

    def __init__(self, graph: Graph) -> None:
        def signatures(names: Sequence[str]) -> Mapping[str, Signature]:
            return {name: Signature(graph.types[name].shape, graph.types[name].dtype) for name in names}

        self._graph = graph
        self.name, self.inputs, self.outputs = graph.name, signatures(graph.inputs), signatures(graph.outputs)
        own = places_of(graph)
        self.parameters: Mapping[str, Array] = {name: each for name, each in graph.constants.items() if name in own}

    def graph(self, shapes: Mapping[str, Shape], values: Mapping[str, Array]) -> Graph:
        bind_shapes({name: each.shape for name, each in self.inputs.items()}, shapes, {})
        if not values:
            return self._graph
        return replace(_cut(_reopened(self._graph, values), self._graph.outputs), places=self._graph.places)


def _reopened(graph: Graph, values: Mapping[str, Array]) -> GraphBuilder:
    emit = GraphBuilder(graph.name)
    declare_inputs(emit, {name: graph.types[name] for name in graph.inputs}, values)
    for name, array in graph.constants.items():
        emit.constant(values.get(name, array), name)
    for node in graph.nodes:
        emit.add(node)
    return emit


def _cut(emit: GraphBuilder, outputs: Sequence[str]) -> Graph:
    require_tensors(outputs, emit.types)
    return emit.finish((name, name) for name in outputs)
