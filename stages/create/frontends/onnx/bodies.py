"""Lists of nodes: a model's graph, a branch or a loop, and the functions that define operators by others."""

from __future__ import annotations

import dataclasses
import graphlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import onnx

from stages.create.frontends.onnx.files import Source
from stages.errors import PipelineError, UnsupportedError, quoted
from stages.ir.graph import TensorType
from stages.ir.sizes import is_open

Attributes = Mapping[str, onnx.AttributeProto]


@dataclass(frozen=True)
class Body:
    """Nodes, with all that says what they mean."""

    source: Source
    nodes: Sequence[onnx.NodeProto]
    inputs: Sequence[str]
    outputs: Sequence[str]
    opsets: Mapping[str, int]  # by domain
    arguments: Attributes = field(default_factory=dict)  # what the nodes' attribute references refer to
    caller: str = ""  # the label of the node whose function this is
    foreign: bool = False  # ONNX wrote these nodes, so their names mean nothing to the user
    stack: tuple[str, ...] = ()  # the model's own functions that are being inlined

    @staticmethod
    def of_model(source: Source) -> Body:
        opsets = _opsets(source.proto.opset_import)
        newest = {"": onnx.defs.onnx_opset_version()} if opsets else {}  # as in ONNX Runtime, if only others are listed
        return Body(source, (), (), (), newest | opsets).nested(source.proto.graph)

    def nested(self, graph: onnx.GraphProto) -> Body:
        inputs, outputs = [each.name for each in graph.input], [each.name for each in graph.output]
        return dataclasses.replace(self, nodes=graph.node, inputs=inputs, outputs=outputs)

    def label(self, node: onnx.NodeProto) -> str:
        own = f"{node.op_type} {quoted(node.name or next(filter(None, node.output), ''))}"
        return self.caller if self.foreign else f"{own} in {self.caller}" if self.caller else own

    def opset(self, node: onnx.NodeProto) -> int:
        return self.opsets.get(_domain(node.domain), 0)

    def attributes(self, node: onnx.NodeProto) -> Attributes:
        """A reference to an attribute that the caller left out leaves this one out too."""
        return {
            each.name: self.arguments[each.ref_attr_name] if each.ref_attr_name else each
            for each in node.attribute
            if not each.ref_attr_name or each.ref_attr_name in self.arguments
        }

    def needed(self, outputs: Iterable[str]) -> tuple[list[onnx.NodeProto], set[str]]:
        """The nodes and the tensors that these outputs depend on."""
        return _needed(self.nodes, outputs)

    def wanted(self, node: onnx.NodeProto, needed: set[str]) -> list[str]:
        """Those of this function's outputs that are `needed` of the node that calls it."""
        return [formal for formal, name in zip(self.outputs, node.output, strict=False) if name in needed]

    def schema(self, node: onnx.NodeProto, opset: int | None = None) -> onnx.defs.OpSchema | None:
        try:
            return onnx.defs.get_schema(node.op_type, opset or self.opset(node), _domain(node.domain))
        except (onnx.defs.SchemaError, TypeError):  # the latter for an opset beyond 32 bits
            return None

    def function(self, node: onnx.NodeProto, types: Sequence[TensorType | None] | None = None) -> Body | None:
        """What the node stands for. ONNX writes some bodies to suit the inputs, and those need their `types`."""
        return self._own_function(node) or self._schema_function(node, types)

    def _own_function(self, node: onnx.NodeProto) -> Body | None:
        if (function := self.source.functions.get((node.domain, node.op_type, node.overload))) is None:
            return None
        if (name := f"{operator_name(node)}:{node.overload}") in self.stack:
            raise PipelineError(f"{self.label(node)} calls itself. The model is not valid ONNX; export it again.")
        arguments = {each.name: each for each in function.attribute_proto} | dict(self.attributes(node))
        if any(each.HasField("g") for each in arguments.values()):
            raise UnsupportedError(f"{self.label(node)} passes a graph to a function, which is not supported.")
        opsets = {**self.opsets, **_opsets(function.opset_import)}
        signature = function.node, function.input, function.output
        return Body(self.source, *signature, opsets, arguments, self.label(node), stack=(*self.stack, name))

    def _schema_function(self, node: onnx.NodeProto, types: Sequence[TensorType | None] | None) -> Body | None:
        if (schema := self.schema(node)) is None:
            return None
        label, given = self.label(node), self.attributes(node)
        if unknown := given.keys() - schema.attributes.keys():
            raise UnsupportedError(f"{label} uses the attribute {quoted(min(unknown))}, which is not supported.")
        if versions := schema.function_opset_versions:  # type: ignore[attr-defined]
            text = schema.get_function_with_opset_version(self._nearest(node, versions))  # type: ignore[attr-defined]
        elif types is not None and (versions := schema.context_dependent_function_opset_versions):  # type: ignore[attr-defined]
            text = _written_for(schema, self._nearest(node, versions), node, given, types, label)
        else:
            return None
        function = onnx.FunctionProto.FromString(text)
        defaults = {name: each.default_value for name, each in schema.attributes.items() if each.default_value.type}
        opsets = {**self.opsets, **_opsets(function.opset_import)}
        source = dataclasses.replace(self.source, arrays={})  # these tensors are made anew for every graph
        signature = function.node, function.input, function.output
        return Body(source, *signature, opsets, {**defaults, **given}, label, True, self.stack)

    def _nearest(self, node: onnx.NodeProto, versions: Sequence[int]) -> int:
        """All of a schema's bodies mean the same, and each names the opset that it is written in."""
        return max((each for each in versions if each <= self.opset(node)), default=min(versions))


def operator_name(node: onnx.NodeProto) -> str:
    return f"{node.domain}.{node.op_type}" if _domain(node.domain) else node.op_type


def subgraphs(node: onnx.NodeProto) -> list[onnx.GraphProto]:
    return [each.g for each in node.attribute if each.HasField("g")]


def reads(node: onnx.NodeProto) -> set[str]:
    return set(node.input).union(*map(_captured, subgraphs(node)))


def _domain(name: str) -> str:
    return "" if name == "ai.onnx" else name


def _opsets(imports: Iterable[onnx.OperatorSetIdProto]) -> dict[str, int]:
    return {_domain(each.domain): each.version for each in sorted(imports, key=lambda each: each.version)}


def _needed(nodes: Sequence[onnx.NodeProto], outputs: Iterable[str]) -> tuple[list[onnx.NodeProto], set[str]]:
    producers = {name: number for number, node in enumerate(nodes) for name in node.output if name}
    needed, pending = set(), list(outputs)
    before: dict[int, list[int]] = {}  # for each node that is needed, those whose outputs it reads
    while pending:
        needed.add(name := pending.pop())
        if (number := producers.get(name)) is not None and number not in before:
            read = reads(nodes[number])
            before[number] = sorted(producers[each] for each in read if each in producers)
            pending += read
    order = sorted(before)
    # ONNX asks for sorted nodes, but ONNX Runtime does not, and so edited models often have them out of order.
    if any(earlier >= number for number in order for earlier in before[number]):
        try:
            order = list(graphlib.TopologicalSorter({number: before[number] for number in order}).static_order())
        except graphlib.CycleError as error:
            name = quoted(nodes[error.args[1][0]].output[0])
            raise PipelineError(f"{name} depends on itself. The model is not valid ONNX; export it again.") from None
    return [nodes[number] for number in order], needed - {""}


def _captured(graph: onnx.GraphProto) -> set[str]:
    """The tensors of the graphs around it that a subgraph reads."""
    nodes, needed = _needed(graph.node, (each.name for each in graph.output))
    own = [each.name for each in graph.input], [each.name for each in graph.initializer]
    return needed.difference(*own, *(node.output for node in nodes))


def _written_for(
    schema: onnx.defs.OpSchema,
    opset: int,
    node: onnx.NodeProto,
    attributes: Attributes,
    types: Sequence[TensorType | None],
    label: str,
) -> bytes:
    resolved = onnx.helper.make_node(node.op_type, [], node.output, domain=node.domain)
    resolved.input.extend(name if type else "" for name, type in zip(node.input, types, strict=True))
    for name, attribute in attributes.items():
        resolved.attribute.append(attribute)
        resolved.attribute[-1].name = name
    protos = [
        onnx.helper.make_tensor_type_proto(
            onnx.helper.np_dtype_to_tensor_dtype(type.dtype.numpy),
            [str(each) if is_open(each) else each for each in type.shape],
        )
        if type
        else onnx.TypeProto()
        for type in types
    ]
    try:
        text: bytes = schema.get_context_dependent_function_with_opset_version(  # type: ignore[attr-defined]
            opset, resolved.SerializeToString(), [each.SerializeToString() for each in protos]
        )
    except (RuntimeError, ValueError, IndexError, onnx.shape_inference.InferenceError):
        text = b""
    if not onnx.FunctionProto.FromString(text).node:
        raise UnsupportedError(f"{label} has a form that ONNX does not define by other operators.")
    return text
