"""Whatever a user calls a model, as a blueprint and as a graph."""

from __future__ import annotations

import os
import shlex
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from stages.create.frontends.blueprint import Blueprint, ValuesNeededError, require_tensors, sized_graph
from stages.create.frontends.builtin import BUILTIN_MODELS
from stages.create.frontends.graphs import GraphBlueprint, cut
from stages.create.frontends.netbuilder import NetBuilder
from stages.create.frontends.paddle import is_paddle, open_paddle
from stages.create.frontends.pytorch import Module, OnnxProgram, export, is_pytorch
from stages.errors import PipelineError
from stages.host.forks import unforked
from stages.ir.dtypes import Array
from stages.ir.graph import Graph, tensor_name
from stages.ir.shapes import Dims, Shapes, bind_shapes, require_mappings

if TYPE_CHECKING:
    from onnx import ModelProto

    from stages.create.frontends.pytorch.blueprint import Traced

Model: TypeAlias = (
    "str | os.PathLike[str] | bytes | ModelProto | Graph | NetBuilder | Blueprint | Module | OnnxProgram | Traced"
)


def output_names(outputs: Sequence[str] | None) -> list[str] | None:
    """As a user gave them, each once."""
    if outputs is None:
        return None
    listed = [outputs] if isinstance(outputs, str) or not np.iterable(outputs) else outputs
    if not (names := list(dict.fromkeys(map(tensor_name, listed)))):
        raise PipelineError(f"outputs must be one or more names of tensors, not {outputs!r}.")
    return names


@unforked()
def open_model(model: Model, outputs: Sequence[str] | None = None, params_combined: bool | None = None) -> Blueprint:
    """What `outputs` do not need is dropped unseen. A file wins over the built-in model of the same name.

    `params_combined` says whether a Paddle model has all its parameters in one file. By default, its folder shows that.
    """
    outputs = output_names(outputs)
    if isinstance(model, str | os.PathLike) and is_paddle(model):
        return open_paddle(model, params_combined, outputs)
    if isinstance(model, str) and model in BUILTIN_MODELS and not os.path.isfile(model):
        model = BUILTIN_MODELS[model]()
    if isinstance(model, NetBuilder):
        require_tensors(outputs or (), model._emit.types)
        return GraphBlueprint(model.build() if outputs is None else model._graph((name, name) for name in outputs))
    if isinstance(model, Graph):
        return GraphBlueprint(model if outputs is None else cut(model, outputs))
    if isinstance(model, Blueprint):
        if outputs not in (None, list(model.outputs)):
            raise PipelineError("the outputs of a blueprint were chosen when it was opened.")
        return model
    if is_pytorch(model):
        model = export(model).traced
    from stages.create.frontends.pytorch.blueprint import Traced, TracedBlueprint  # onnx is slow to import

    if isinstance(model, Traced):
        return TracedBlueprint(model, outputs)
    # What is left is read as ONNX, whose error says what else it is.
    from stages.create.frontends.onnx import OnnxBlueprint, Source

    return OnnxBlueprint(Source.read(model), outputs)


@unforked()
def load_graph(
    model: Model,
    shapes: Shapes | None = None,
    dims: Dims | None = None,
    outputs: Sequence[str] | None = None,
    values: Mapping[str, Array] | None = None,
    with_control: bool = True,
) -> Graph:
    """The graph with all dimensions bound, or the error that names the flag which would bind them."""
    require_mappings(shapes=shapes, dims=dims)
    blueprint, values = open_model(model, outputs), values or {}
    declared = {name: each.shape for name, each in blueprint.inputs.items()}
    shapes = {**{name: np.shape(value) for name, value in values.items()}, **(shapes or {})}
    return sized_graph(blueprint, bind_shapes(declared, shapes, dims or {}), values, with_control)


def graph_for(
    model: Model,
    arrays: Mapping[str, Array],
    shapes: Shapes | None = None,
    dims: Dims | None = None,
    outputs: Sequence[str] | None = None,
    params_combined: bool | None = None,
    with_control: bool = True,
) -> Graph:
    """The graph for these of its inputs. They size open dimensions, and decide what only one value can."""
    blueprint, values = open_model(model, outputs, params_combined), dict[str, Array]()
    require_mappings(shapes=shapes, dims=dims)
    shapes = {**{name: array.shape for name, array in arrays.items()}, **(shapes or {})}
    while True:
        try:
            return load_graph(blueprint, shapes, dims, values=values, with_control=with_control)
        except ValuesNeededError as error:
            if values.keys() >= set(error.names):
                raise
            if not arrays.keys() >= set(error.names):
                cause = str(error).partition("\n")[0]
                flags = " ".join(f"--input {shlex.quote(f'{name}=FILE.npy')}" for name in error.names)
                raise ValuesNeededError(f"{cause}\nPass {flags} (in Python, inputs=).", error.names) from None
            values |= {name: arrays[name] for name in error.names}
