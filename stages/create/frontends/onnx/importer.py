"""The walk over an ONNX graph. An operator with no converter is replaced by its function's body."""

from __future__ import annotations

from collections import ChainMap, Counter
from collections.abc import Collection, Iterator, Mapping, MutableMapping, Sequence
from dataclasses import dataclass
from typing import NoReturn

import onnx

from stages.create.blocks import bits_of
from stages.create.builder import GraphBuilder
from stages.create.frontends.blueprint import converting
from stages.create.frontends.onnx import (
    control,
    determinant,
    distributions,
    indexing,
    integer_layers,
    layers,
    legacy,
    microsoft,
    ml,
    movement,
    packed,
    pointwise,
    quantisation,
    ranks,
    recurrent,
    reductions,
    resampling,
    selection,
    sequences,
    serial,
    signals,
)
from stages.create.frontends.onnx.bodies import Body, operator_name, subgraphs
from stages.create.frontends.onnx.idioms import recognised
from stages.create.frontends.onnx.op import Converter, OnnxOp, RankInDoubt, Value
from stages.errors import PipelineError, UnsupportedError, quoted

CONVERTERS: Mapping[str, Converter] = {
    **control.CONVERTERS,
    **determinant.CONVERTERS,
    **indexing.CONVERTERS,
    **integer_layers.CONVERTERS,
    **layers.CONVERTERS,
    **legacy.CONVERTERS,
    **ml.CONVERTERS,
    **recurrent.CONVERTERS,
    **microsoft.CONVERTERS,
    **movement.CONVERTERS,
    **pointwise.CONVERTERS,
    **quantisation.CONVERTERS,
    **distributions.CONVERTERS,
    **reductions.CONVERTERS,
    **resampling.CONVERTERS,
    **selection.CONVERTERS,
    **sequences.CONVERTERS,
    **serial.CONVERTERS,
    **signals.CONVERTERS,
}

OLDEST_OPSET = 7
_WITHOUT_USABLE_BODY = {"SequenceMap"}


def require_supported(body: Body, outputs: Sequence[str]) -> None:
    if body.opsets.get("", 0) > onnx.defs.onnx_opset_version():
        _refuse_opset(body.opsets[""])
    if missing := Counter(_unsupported(body, outputs)):
        listed = ", ".join(f"{quoted(name)[1:-1]} ({count})" for name, count in sorted(missing.items()))
        microsoft.refuse_layouts(missing)
        advice = "\n".join(dict.fromkeys(ml.advice(*body.needed(outputs))))
        raise UnsupportedError(
            f"the model uses operators that are not supported: {listed}.\n"
            f"{advice or 'Export it without them, or cut them off with --outputs (in Python, outputs=).'}"
        )


def _unsupported(body: Body, outputs: Sequence[str]) -> Iterator[str]:
    """Looks into the model's branches, loops and functions. A standard operator answers for its own body."""
    nodes, needed = body.needed(outputs)
    for node in nodes:
        name = operator_name(node)
        if name in CONVERTERS and ml.needs_strings(node, needed):
            yield f"{name} of strings"
        elif name in CONVERTERS:
            _require_opset(body, node)
        elif function := body.function(node):
            lacking = list(_unsupported(function, function.wanted(node, needed)))
            yield from [name] if lacking and function.foreign else lacking
        elif name in _WITHOUT_USABLE_BODY or not getattr(body.schema(node), "has_context_dependent_function", False):
            yield name
        for inner in map(body.nested, subgraphs(node)):
            yield from _unsupported(inner, inner.outputs)


def _require_opset(body: Body, node: onnx.NodeProto) -> None:
    """An older opset does no harm where the operator has not changed since."""
    if (opset := body.opset(node)) < OLDEST_OPSET and operator_name(node) == node.op_type:
        schema = body.schema(node, OLDEST_OPSET)
        if schema is None or schema.since_version > opset:
            _refuse_opset(opset)


def _refuse_opset(opset: int) -> NoReturn:
    raise UnsupportedError(
        f"the model has opset {opset}. Export it with one from {OLDEST_OPSET} to {onnx.defs.onnx_opset_version()}, "
        "or convert it with onnx.version_converter."
    )


@dataclass
class Walk:
    """One pass over a body, which adds its nodes to the graph."""

    body: Body
    emit: GraphBuilder
    values: MutableMapping[str, Value | None]  # by the body's names. None is an input that the caller left out
    keeps_names: bool = False  # only the outermost graph's names are unique
    wanted: Collection[str] = ()  # what is read after the last node
    rank_branches: int = 2  # how many more of them may lie within each other

    def find(self, name: str, reader: str) -> Value | None:
        if name and name not in self.values:
            raise PipelineError(
                f"{reader} needs {quoted(name)}, which nothing makes. The model is not valid ONNX; export it again."
            )
        return self.values[name] if name else None

    def tensor(self, name: str, reader: str) -> str:
        if not isinstance(value := self.find(name, reader), str):
            raise UnsupportedError(f"{quoted(name)} is not a tensor, and only tensors are supported as {reader}.")
        return value

    def convert(self, nodes: Sequence[onnx.NodeProto], needed: set[str]) -> None:
        pending = list(reversed(nodes))
        while pending:
            label, before = self.body.label(node := pending.pop()), len(self.emit.types)
            operands = [self.find(name, label) for name in node.input]
            self.emit.origin = label
            try:
                results = (self._apply if operator_name(node) in CONVERTERS else self._inline)(node, operands, needed)
            except RankInDoubt as doubt:
                pending = ranks.decided(self, [node, *reversed(pending)], needed, doubt.truth)[::-1]
                continue
            if wanted := needed.intersection(node.output).difference(results):
                raise UnsupportedError(
                    f"{label} uses the optional output {quoted(min(wanted))}, which is not supported."
                )
            self.values.update(self._named(results, before) if self.keeps_names else results)

    def enter(self, graph: onnx.GraphProto, arguments: Sequence[Value | None]) -> list[Value]:
        body = self.body.nested(graph)
        own: dict[str, Value | None] = {
            each.name: packed.value_of(self.emit, each, self.emit.constant(body.source.array(each)))
            for each in graph.initializer
        }
        own.update(zip(body.inputs, arguments, strict=True))
        results = self._within(body, ChainMap(own, self.values), body.outputs)
        self.emit.local_names |= {name: value for name, value in own.items() if isinstance(value, str)}
        return results

    def _within(self, body: Body, values: MutableMapping[str, Value | None], outputs: Sequence[str]) -> list[Value]:
        walk, reader = Walk(body, self.emit, values, wanted=outputs, rank_branches=self.rank_branches), self.emit.origin
        walk.convert(*body.needed(outputs))
        return [walk.tensor(name, reader) if (value := walk.find(name, reader)) is None else value for name in outputs]

    def _apply(self, node: onnx.NodeProto, operands: Sequence[Value | None], needed: set[str]) -> dict[str, Value]:
        call = OnnxOp(node, operands, self)
        name = operator_name(node)
        if name not in packed.READERS and any(isinstance(x, str) and bits_of(self.emit, x) < 8 for x in operands):
            call.unsupported("integers of less than 8 bits")
        convert = legacy.BEFORE_OPSET_9.get(name, CONVERTERS[name]) if call.opset < 9 else CONVERTERS[name]
        try:
            with converting(self.emit, call.label):
                made = convert(call)
        except (TypeError, ValueError, LookupError, ArithmeticError, AttributeError):
            given = ", ".join(map(self._described, operands)) or "no input"
            call.malformed(f"has inputs or attributes that do not fit each other: it was given {given}")
        if call.unread:
            call.unsupported(f"the attribute {quoted(min(call.unread))}")
        results = zip(node.output, [recognised(self.emit, made)] if isinstance(made, str) else made, strict=False)
        return {name: value for name, value in results if name}

    def _described(self, operand: Value | None) -> str:
        return (
            str(self.emit.type(operand)) if isinstance(operand, str) else "nothing" if operand is None else "a sequence"
        )

    def _inline(self, node: onnx.NodeProto, operands: Sequence[Value | None], needed: set[str]) -> dict[str, Value]:
        types = [self.emit.type(each) if isinstance(each, str) else None for each in operands]
        function = self.body.function(node, types)
        assert function is not None
        if len(operands) > len(function.inputs):
            OnnxOp(node, operands, self).malformed(f"has {len(operands)} inputs, and takes {len(function.inputs)}")
        wanted = function.wanted(node, needed)
        if function.foreign:
            made = {name for each in function.nodes for name in each.output}
            wanted = [name for name in wanted if name in made]
            if lacking := sorted(set(_unsupported(function, wanted))):
                OnnxOp(node, operands, self).unsupported(f"a form that ONNX defines by {', '.join(lacking)}")
        values = dict.fromkeys(function.inputs) | dict(zip(function.inputs, operands, strict=False))
        results = dict(zip(wanted, self._within(function, values, wanted), strict=True))
        pairs = zip(node.output, function.outputs, strict=False)
        return {name: results[formal] for name, formal in pairs if name and formal in results}

    def _named(self, results: Mapping[str, Value], since: int) -> dict[str, Value]:
        """The tensors that a node has made take the model's names for them."""
        names = {value: name for name, value in reversed([*results.items()]) if isinstance(value, str)}
        names = self.emit.rename(names, since)
        return {
            name: names.get(value, value) if isinstance(value, str) else tuple(names.get(each, each) for each in value)
            for name, value in results.items()
        }
