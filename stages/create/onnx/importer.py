"""The walk over an ONNX graph."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

import onnx

from stages.create.builder import GraphBuilder
from stages.create.onnx import layers, movement, pointwise, reductions
from stages.create.onnx.call import Call, Converter, label
from stages.create.onnx.files import Source, dtype_of
from stages.create.shapes import Declared, bind_shapes
from stages.ir.graph import Graph, TensorType, quoted
from store.errors import PipelineError, UnsupportedError

CONVERTERS: Mapping[str, Converter] = {
    **layers.CONVERTERS,
    **movement.CONVERTERS,
    **pointwise.CONVERTERS,
    **reductions.CONVERTERS,
}

_OLDEST_OPSET = 9
_STANDARD_DOMAINS = ("", "ai.onnx")


def import_onnx(model: object, shapes: Mapping[str, Sequence[int]], dims: Mapping[str, int]) -> Graph:
    source = Source.read(model)
    graph = source.proto.graph
    nodes, needed = _needed(graph)
    _require_supported(nodes)
    opset = _opset(source.proto)

    initializers = {tensor.name: tensor for tensor in graph.initializer}
    inputs = [each for each in graph.input if each.name not in initializers]
    bound = bind_shapes({each.name: _declared(each) for each in inputs}, shapes, dims)
    emit = GraphBuilder(source.name, reserved=needed)
    for each in inputs:
        dtype = dtype_of(each.type.tensor_type.elem_type, f"input {quoted(each.name)}")
        emit.input(each.name, TensorType(bound[each.name], dtype))
    for name, tensor in initializers.items():
        if name in needed:
            emit.constant(source.array(tensor), name)

    tensors = {name: name for name in emit.types}  # the graph's tensor for each of the model's

    def find(name: str, reader: str) -> str:
        if name not in tensors:
            raise PipelineError(
                f"{reader} needs {quoted(name)}, which nothing before it makes. The model is not valid ONNX; "
                "export it again."
            )
        return tensors[name]

    for node in nodes:
        operands = [find(name, label(node)) if name else None for name in node.input]
        tensors |= _convert(node, Call(node, operands, opset, emit, source), needed)
    names = dict.fromkeys(each.name for each in graph.output)
    return emit.finish((name, find(name, "an output")) for name in names)


def _needed(graph: onnx.GraphProto) -> tuple[list[onnx.NodeProto], set[str]]:
    """The nodes and the tensors that the outputs depend on."""
    needed = {each.name for each in graph.output}
    nodes = []
    for node in reversed(graph.node):
        if needed.intersection(node.output):
            needed.update(name for name in node.input if name)
            nodes.append(node)
    return nodes[::-1], needed


def _require_supported(nodes: Sequence[onnx.NodeProto]) -> None:
    names = (node.op_type if node.domain in _STANDARD_DOMAINS else f"{node.domain}.{node.op_type}" for node in nodes)
    if missing := Counter(name for name in names if name not in CONVERTERS):
        listed = ", ".join(f"{quoted(name)[1:-1]} ({count})" for name, count in sorted(missing.items()))
        raise UnsupportedError(
            f"the model uses operators that are not supported: {listed}.\n"
            "Export it without them; docs/operators.md lists those that are."
        )


def _opset(model: onnx.ModelProto) -> int:
    opset = max((each.version for each in model.opset_import if each.domain in _STANDARD_DOMAINS), default=0)
    newest = onnx.defs.onnx_opset_version()
    if not _OLDEST_OPSET <= opset <= newest:
        raise UnsupportedError(
            f"the model has opset {opset}. Export it with one from {_OLDEST_OPSET} to {newest}, "
            "or convert it with onnx.version_converter."
        )
    return opset


def _declared(value: onnx.ValueInfoProto) -> Declared:
    if not value.type.HasField("tensor_type"):
        raise UnsupportedError(f"input {quoted(value.name)} is not a tensor, and only tensors are supported.")
    if not value.type.tensor_type.HasField("shape"):
        return None
    return [
        dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else dim.dim_param or None
        for dim in value.type.tensor_type.shape.dim
    ]


def _convert(node: onnx.NodeProto, call: Call, needed: set[str]) -> dict[str, str]:
    results: list[str] = []

    def first_result() -> str:
        made = CONVERTERS[node.op_type](call)
        results.extend([made] if isinstance(made, str) else made)
        return results[0]

    call.emit.origin = call.label
    try:
        results[0] = call.emit.define(node.output[0], first_result)
    except (TypeError, ValueError, IndexError, ZeroDivisionError) as error:
        call.malformed(f"has inputs or attributes that do not fit each other ({error})")
    if call.unread:
        call.unsupported(f"the attribute {quoted(min(call.unread))}")
    if wanted := needed.intersection(node.output[len(results) :]):
        call.unsupported(f"the optional output {quoted(min(wanted))}")
    return dict(zip(node.output, results, strict=False))
