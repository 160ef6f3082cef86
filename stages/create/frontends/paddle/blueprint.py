"""A Paddle model whose dimensions are still open."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path

from stages.create.assumptions import Assumptions
from stages.create.builder import GraphBuilder
from stages.create.frontends.blueprint import declare_inputs, require_tensors
from stages.create.frontends.files import lookalike, read_file, text_of
from stages.create.frontends.paddle.importer import convert, steps_for
from stages.create.frontends.paddle.layouts import find_program, is_json
from stages.create.frontends.paddle.parameters import read_parameters
from stages.create.frontends.paddle.pir import read_json
from stages.create.frontends.paddle.program import DamagedError, Program
from stages.create.frontends.paddle.protobuf import read_protobuf
from stages.errors import PipelineError, UnsupportedError, quoted
from stages.host.spill import spilled_if_large
from stages.ir.dtypes import Array
from stages.ir.graph import Graph, Place, Shape, Signature, TensorType, followed
from stages.ir.metadata import ModelMetadata
from stages.ir.shapes import bind_shapes


def open_paddle(
    path: str | os.PathLike[str], params_combined: bool | None = None, outputs: Sequence[str] | None = None
) -> PaddleBlueprint:
    """`path` is the model's folder, its program, or the prefix of its files."""
    file = find_program(Path(path))
    data = read_file(file, "the model")
    try:
        program = read_json(data) if is_json(file, data) else read_protobuf(data)
        if not program.outputs:
            raise DamagedError("it has no outputs, so it was not saved for inference")
    except DamagedError as error:
        problem = lookalike(data) or f"is not a usable Paddle program: {error}. Export or download it again"
        raise PipelineError(f"{quoted(str(file))} {problem}.") from None
    name = text_of(os.fsencode(file.stem if file.suffix else file.absolute().parent.name))
    return PaddleBlueprint(
        name, program, lambda needed: read_parameters(file, program, needed, params_combined), outputs
    )


class PaddleBlueprint:
    metadata: ModelMetadata | None = None

    def __init__(
        self,
        name: str,
        program: Program,
        read: Callable[[Collection[str]], Mapping[str, Array]],
        outputs: Sequence[str] | None = None,
    ) -> None:
        """`read` gives the parameters among some names. It is called once the operators are known to be supported."""
        self.name, self._program = name, program
        made = [name for each in program.operations for names in each.results.values() for name in names]
        # The tensor for every name that a user may give.
        self._tensors = {name: name for name in (*program.inputs, *program.parameters, *made)} | dict(program.outputs)
        outputs = list(program.outputs) if outputs is None else outputs
        require_tensors(outputs, self._tensors)
        self._steps, self._needed = steps_for(program, [self._tensors[name] for name in outputs])
        self.inputs: Mapping[str, Signature] = {name: self._signature("input", name, name) for name in program.inputs}
        self.outputs: Mapping[str, Signature] = {
            name: self._signature("output", name, self._tensors[name]) for name in outputs
        }
        self.parameters: Mapping[str, Array] = spilled_if_large(read(self._needed))

    def __reduce__(self) -> tuple[Callable[..., PaddleBlueprint], tuple[object, ...]]:
        return _restored, (self.name, self._program, self.parameters, list(self.outputs))

    def _signature(self, role: str, name: str, tensor: str) -> Signature:
        if tensor not in self._program.variables:
            raise UnsupportedError(f"{role} {quoted(name)} is not a dense tensor, and only those are supported.")
        return self._program.variables[tensor].signature(f"{role} {quoted(name)}")

    def graph(
        self, shapes: Mapping[str, Shape], values: Mapping[str, Array], assumptions: Assumptions | None = None
    ) -> Graph:
        if not assumptions:
            shapes = bind_shapes({name: each.shape for name, each in self.inputs.items()}, shapes, {})
        emit = GraphBuilder(self.name, reserved=self._tensors, assumptions=assumptions)
        declare_inputs(emit, {name: TensorType(shapes[name], each.dtype) for name, each in self.inputs.items()}, values)
        for name, array in self.parameters.items():
            emit.constant(values.get(name, array), name)
        made = convert(emit, self._program, self._steps, self._needed)
        tensors = {name: made[tensor] for name, tensor in self._tensors.items() if tensor in made}
        graph = emit.finish((name, tensors[name]) for name in self.outputs)
        places = followed({name: Place(name) for name in tensors}, tensors, emit.producers, graph)
        return dataclasses.replace(graph, places=places)


def _restored(name: str, program: Program, parameters: Mapping[str, Array], outputs: Sequence[str]) -> PaddleBlueprint:
    return PaddleBlueprint(name, program, lambda needed: parameters, outputs)
