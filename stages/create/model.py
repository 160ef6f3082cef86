"""Whatever a user calls a model, as a graph."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, TypeAlias

from stages.create.builtin import BUILTIN_MODELS
from stages.create.netbuilder import NetBuilder
from stages.create.shapes import bind_shapes
from stages.ir.graph import Graph

if TYPE_CHECKING:
    from onnx import ModelProto

Model: TypeAlias = "str | os.PathLike[str] | bytes | ModelProto | Graph | NetBuilder"


def load_graph(
    model: Model, shapes: Mapping[str, Sequence[int]] | None = None, dims: Mapping[str, int] | None = None
) -> Graph:
    """A file wins over the built-in model of the same name."""
    if isinstance(model, str) and model in BUILTIN_MODELS and not os.path.isfile(model):
        model = BUILTIN_MODELS[model]()
    if isinstance(model, NetBuilder):
        model = model.build()
    if isinstance(model, Graph):
        bind_shapes({name: model.types[name].shape for name in model.inputs}, shapes or {}, dims or {})
        return model
    from stages.create.onnx import import_onnx  # onnx takes over a second to import

    return import_onnx(model, shapes or {}, dims or {})
