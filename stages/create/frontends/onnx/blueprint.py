"""An ONNX model whose dimensions are still open."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

import onnx

from stages.create.assumptions import Assumptions, guess
from stages.create.builder import GraphBuilder
from stages.create.frontends.blueprint import declare_inputs, require_tensors
from stages.create.frontends.onnx.bodies import Body, operator_name
from stages.create.frontends.onnx.files import Source, dtype_of
from stages.create.frontends.onnx.importer import Walk, require_supported
from stages.create.frontends.onnx.packed import value_of
from stages.errors import PipelineError, UnsupportedError, quoted
from stages.ir.dtypes import Array
from stages.ir.graph import Graph, Place, Shape, Signature, TensorType, followed
from stages.ir.metadata import ModelMetadata
from stages.ir.shapes import bind_shapes
from stages.ir.sizes import symbol

_LARGEST_SHAPE = 64  # elements; ONNX's shape inference is spared the values of larger initialisers


class OnnxBlueprint:
    def __init__(self, source: Source, outputs: Sequence[str] | None = None, overridden: Collection[str] = ()) -> None:
        """An input that has an initialiser is a constant, unless it is `overridden`."""
        graph = source.proto.graph
        self._source, self._body = source, Body.of_model(source)
        self._initializers = {each.name: each for each in graph.initializer if each.name not in overridden}
        given = [each for each in graph.input if each.name not in self._initializers]
        self._names = {*self._initializers, *(each.name for each in given)}
        self._names.update(name for node in graph.node for name in node.output if name)
        if outputs is None:
            outputs = list(dict.fromkeys(each.name for each in graph.output))
        else:
            require_tensors(outputs, self._names)
        self._nodes, self._needed = self._body.needed(outputs)
        require_supported(self._body, outputs)

        self.name = source.name
        self.metadata: ModelMetadata | None = _metadata_of(source.proto)
        self.inputs: Mapping[str, Signature] = {
            each.name: signature_of(each, "input") for each in given if each.name in self._needed or _is_plain(each)
        }
        # Some exporters write weights as Constant nodes.
        tensors = self._initializers | {node.output[0]: node.attribute[0].t for node in self._nodes if _is_weight(node)}
        tensors = {name: each for name, each in tensors.items() if name in self._needed}
        source.load(tensors.values())
        self.parameters: Mapping[str, Array] = {name: source.array(each) for name, each in tensors.items()}
        self._weights = tensors
        self._computing = [node for node in self._nodes if not _is_weight(node)]
        self.outputs: Mapping[str, Signature] = self._signatures(outputs)
        self._overridden = frozenset(overridden)

    def __reduce__(self) -> tuple[type[OnnxBlueprint], tuple[object, ...]]:
        return OnnxBlueprint, (self._source, list(self.outputs), self._overridden)

    def overridable(self) -> dict[str, Signature]:
        """The inputs that have initialisers. Before IR version 4 all initialisers had to be listed, and none counts."""
        model = self._source.proto
        listed = [each for each in model.graph.input if each.name in self._initializers and model.ir_version >= 4]
        return {each.name: signature_of(each, "input") for each in listed if _is_plain(each)}

    def graph(
        self, shapes: Mapping[str, Shape], values: Mapping[str, Array], assumptions: Assumptions | None = None
    ) -> Graph:
        return self._graph(shapes, values, self.outputs, assumptions)

    def _graph(
        self,
        shapes: Mapping[str, Shape],
        values: Mapping[str, Array],
        outputs: Collection[str],
        assumptions: Assumptions | None = None,
    ) -> Graph:
        if not assumptions:
            shapes = bind_shapes({name: each.shape for name, each in self.inputs.items()}, shapes, {})
        emit = GraphBuilder(self.name, reserved=self._names, assumptions=assumptions)
        self._declare(emit, {name: TensorType(shapes[name], each.dtype) for name, each in self.inputs.items()}, values)
        walk = Walk(self._body, emit, {name: name for name in emit.types}, keeps_names=True, wanted=outputs)
        for name, array in self.parameters.items():
            walk.values[name] = value_of(emit, self._weights[name], emit.constant(values.get(name, array), name))
        walk.convert(self._computing, self._needed)
        graph = emit.finish((name, walk.tensor(name, "an output")) for name in outputs)
        tensors = {name: value for name, value in walk.values.items() if isinstance(value, str)}
        if graph.has_control:
            tensors |= {name: each for name, each in emit.local_names.items() if name not in self._names}
        places = followed({name: Place(name) for name in tensors}, tensors, emit.producers, graph)
        return dataclasses.replace(graph, places=places)

    def _declare(self, emit: GraphBuilder, types: Mapping[str, TensorType], values: Mapping[str, Array]) -> None:
        declare_inputs(emit, types, values)

    def _signatures(self, names: Sequence[str]) -> dict[str, Signature]:
        """As declared; else as ONNX infers them; else with the dtype that they have in some graph."""
        graph = self._source.proto.graph
        known = _typed([*graph.input, *graph.value_info, *graph.output])
        if not known.keys() >= set(names):
            known = _typed(self._inferred()) | known
        found = {name: signature_of(known[name], "output") for name in names if name in known}
        if missing := [name for name in names if name not in known]:
            types = self._some_graph(missing).types
            found |= {name: Signature(None, types[name].dtype) for name in missing}
        return {name: found[name] for name in names}

    def _some_graph(self, outputs: Sequence[str]) -> Graph:
        """With all open sizes 1, or typical if a window is longer than that, or open if one is a sum of others."""

        def graph(size: Callable[[Signature, int], int]) -> Graph:
            named: dict[object, int] = {}
            shapes = {
                name: tuple(
                    dim if isinstance(dim, int) else named.setdefault(dim or (name, axis), size(each, axis))
                    for axis, dim in enumerate(each.shape or ())
                )
                for name, each in self.inputs.items()
            }
            return self._graph(shapes, {}, outputs, Assumptions(first_inner=sum(map(len, shapes.values()))))

        for size in (lambda signature, axis: 1, guess):
            with contextlib.suppress(PipelineError):
                return graph(size)
        numbers = itertools.count()
        return graph(lambda signature, axis: symbol(next(numbers), guess(signature, axis)))

    def _inferred(self) -> list[onnx.ValueInfoProto]:
        model = self._source.proto
        small = [each for each in self._initializers.values() if math.prod(each.dims) <= _LARGEST_SHAPE]
        inputs = [each for each in model.graph.input if each.name not in self._initializers] + [
            onnx.helper.make_tensor_value_info(name, each.data_type, each.dims)
            for name, each in self._initializers.items()
        ]
        skeleton = onnx.helper.make_model(
            onnx.helper.make_graph(self._nodes, "skeleton", inputs, [], small),
            opset_imports=model.opset_import,
            functions=model.functions,
        )
        try:
            return [*inputs, *onnx.shape_inference.infer_shapes(skeleton).graph.value_info]
        except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError, RuntimeError, ValueError):
            return inputs
        except MemoryError:  # older releases of onnx allocate whatever number of parts a Split claims to have
            return inputs


def signature_of(value: onnx.ValueInfoProto, role: str) -> Signature:
    owner, type = f"{role} {quoted(value.name)}", value.type.tensor_type
    if not value.type.HasField("tensor_type"):
        raise UnsupportedError(f"{owner} is not a tensor, and only tensors are supported.")
    shape = tuple(
        dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else dim.dim_param or None
        for dim in type.shape.dim
    )
    return Signature(shape if type.HasField("shape") else None, dtype_of(type.elem_type, owner))


def _metadata_of(model: onnx.ModelProto) -> ModelMetadata:
    return ModelMetadata(
        model.producer_name,
        model.graph.name,
        model.graph.doc_string,
        model.domain,
        model.doc_string,
        model.model_version if model.HasField("model_version") else 2**63 - 1,  # as ONNX Runtime says "none"
        {each.key: each.value for each in model.metadata_props},
    )


def _is_weight(node: onnx.NodeProto) -> bool:
    if operator_name(node) != "Constant" or len(node.output) != 1:
        return False
    return [(each.name, each.HasField("t")) for each in node.attribute] == [("value", True)]


def _is_plain(value: onnx.ValueInfoProto) -> bool:
    try:
        signature_of(value, "input")
    except UnsupportedError:
        return False
    return True


def _typed(values: Iterable[onnx.ValueInfoProto]) -> dict[str, onnx.ValueInfoProto]:
    return {
        each.name: each
        for each in values
        if each.type.tensor_type.elem_type or each.type.WhichOneof("value") not in (None, "tensor_type")
    }
