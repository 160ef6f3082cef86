"""Sparse initialisers and constants. Kernels are dense, so they become ordinary ones when a model is read."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator

import numpy as np
import onnx

from stages.create.limits import require_computable, require_shape
from stages.ir.dtypes import Array
from stages.ir.graph import quoted
from store.errors import PipelineError


def densify(model: onnx.ModelProto, decode: Callable[[onnx.TensorProto], Array]) -> None:
    graphs, constants = [model.graph], []
    for node in _nodes(model):
        for attribute in node.attribute:
            if attribute.HasField("g"):
                graphs.append(attribute.g)
            elif node.op_type == "Constant" and attribute.HasField("sparse_tensor"):
                constants.append(attribute)
    pairs = [(each, graph.initializer.add()) for graph in graphs for each in graph.sparse_initializer]
    pairs += [(each.sparse_tensor, each.t) for each in constants]
    values = [decode(sparse.values) for sparse, _ in pairs]
    sizes = (
        require_shape(each.dims, array.itemsize, _owner(each)) for (each, _), array in zip(pairs, values, strict=True)
    )
    require_computable(sum(sizes), "the model, for its sparse tensors,", sum(each.nbytes for each in values))
    for (sparse, dense), array in zip(pairs, values, strict=True):
        indices = decode(sparse.indices) if array.size else np.zeros(0, np.int64)
        dense.CopyFrom(onnx.numpy_helper.from_array(_scattered(sparse, array, indices), sparse.values.name))
    for graph in graphs:
        graph.ClearField("sparse_initializer")
    for attribute in constants:
        attribute.ClearField("sparse_tensor")
        attribute.name, attribute.type = "value", attribute.TENSOR


def _nodes(model: onnx.ModelProto) -> Iterator[onnx.NodeProto]:
    bodies: list[Iterable[onnx.NodeProto]] = [model.graph.node, *(each.node for each in model.functions)]
    for nodes in bodies:
        for node in nodes:
            yield node
            bodies.extend(each.g.node for each in node.attribute if each.HasField("g"))


def _owner(sparse: onnx.SparseTensorProto) -> str:
    return f"the sparse tensor {quoted(sparse.values.name)}"


def _scattered(sparse: onnx.SparseTensorProto, values: Array, indices: Array) -> Array:
    """An index is a place in the flattened tensor, or a row of coordinates."""
    shape = tuple(sparse.dims)
    dense = np.zeros(math.prod(shape), values.dtype)
    try:
        places = np.ravel_multi_index(tuple(indices.T), shape) if indices.ndim == 2 else indices
        if places.dtype.kind != "i" or places.shape != values.shape or (places < 0).any():
            raise ValueError
        dense[places] = values
    except (ValueError, TypeError, IndexError):
        raise PipelineError(
            f"{_owner(sparse)} has indices that do not fit its values or its shape {shape}. Export the model again."
        ) from None
    return dense.reshape(shape)
