"""From bytes to an ONNX model that is within the limits, before anything walks over its functions and subgraphs.

A large one is parsed a piece at a time, since protobuf holds the GIL for a whole call. Kernels are dense, so sparse
initialisers and constants become ordinary ones.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TypeAlias

import numpy as np
import onnx
from google.protobuf.message import Message

from stages.create.limits import require_computable, require_nesting, require_nodes, require_shape
from stages.errors import PipelineError, quoted
from stages.ir.dtypes import Array

FunctionKey: TypeAlias = tuple[str, str, str]  # domain, name and overload
_PIECE_BYTES = 2 << 20
_VARINT, _DELIMITED = 0, 2  # of the wire types, a model and a graph have only these
_GRAPH = onnx.ModelProto.GRAPH_FIELD_NUMBER << 3 | _DELIMITED


def require_bounded(graph: onnx.GraphProto, functions: Mapping[FunctionKey, onnx.FunctionProto]) -> None:
    """Each function is measured once, for a few that each call the next twice come to billions of operators."""
    measured: dict[FunctionKey, tuple[int, int]] = {}

    def measure(nodes: Sequence[onnx.NodeProto], depth: int) -> tuple[int, int]:
        """How many operators the nodes stand for, and how many levels lie below them."""
        require_nesting(depth)
        count, levels = len(nodes), 0
        require_nodes(count)
        for node in nodes:
            inner = [measure(each.g.node, depth + 1) for each in node.attribute if each.HasField("g")]
            if functions and (key := (node.domain, node.op_type, node.overload)) in functions:
                if key not in measured:
                    measured[key] = 0, 0  # one that calls itself is refused by name when it is inlined
                    measured[key] = measure(functions[key].node, depth + 1)
                inner.append(measured[key])
            for operators, below in inner:
                count, levels = count + operators, max(levels, below + 1)
        require_nodes(count)
        require_nesting(depth + levels)
        return count, levels

    measure(graph.node, 0)


def merge_in_pieces(message: Message, data: bytes | memoryview) -> None:
    """As `MergeFromString`, which gives the same for a run of fields as for its parts one after another."""
    data, merged = memoryview(data), 0
    for tag, start, body, end in _fields(data) if len(data) > _PIECE_BYTES else ():
        if tag == _GRAPH and isinstance(message, onnx.ModelProto):
            message.MergeFromString(bytes(data[merged:start]))
            merge_in_pieces(message.graph, data[body:end])
            merged = end
        elif end - merged >= _PIECE_BYTES:
            message.MergeFromString(bytes(data[merged:end]))
            merged = end
    message.MergeFromString(bytes(data[merged:]))


def _fields(data: memoryview) -> Iterator[tuple[int, int, int, int]]:
    """Each one's tag, its start, and the two ends of its value. Whatever is odd is left for protobuf to judge."""
    start = 0
    while (tag := _varint(data, start)) and tag[0] & 7 in (_VARINT, _DELIMITED) and (size := _varint(data, tag[1])):
        end = size[1] + size[0] * (tag[0] & 7 == _DELIMITED)
        if end > len(data):
            return
        yield tag[0], start, size[1], end
        start = end


def _varint(data: memoryview, start: int) -> tuple[int, int] | None:
    """Its value and its end."""
    value = 0
    for count, byte in enumerate(data[start : start + 10]):
        value |= (byte & 0x7F) << 7 * count
        if byte < 0x80:
            return value, start + count + 1
    return None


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
