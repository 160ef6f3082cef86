"""The table of converters, and the walk over a program."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from stages.create.builder import GraphBuilder
from stages.create.frontends.blueprint import converting
from stages.create.frontends.paddle import layers, movement, pointwise, recurrent, reductions, resampling, sources
from stages.create.frontends.paddle.op import Converter, PaddleOp
from stages.create.frontends.paddle.program import Format, Operation, Program, Slots
from stages.errors import PipelineError, UnsupportedError, quoted

_ALL = [
    converter
    for family in (layers, movement, pointwise, recurrent, reductions, resampling, sources)
    for converter in family.CONVERTERS
]
CONVERTERS: Mapping[Format, Mapping[str, Converter]] = {
    "protobuf": {name: each for each in _ALL for name in each.protobuf.split()},
    "json": {name: each for each in _ALL for name in each.json.split()},
}


@dataclass(frozen=True)
class Step:
    """An operation whose slots have the names that its converter uses."""

    operation: Operation
    converter: Converter

    @property
    def results(self) -> list[str]:
        """The tensors that the converter gives, in its order."""
        slots = [slot for slot in self.converter.results.split() if slot not in self.converter.harmless.split()]
        return [name for slot in slots for name in self.operation.results.get(slot, ())]

    @property
    def label(self) -> str:
        return f"{self.operation.kind} {quoted((self.results or _tensors(self.operation.results))[0])}"


def steps_for(program: Program, outputs: Iterable[str]) -> tuple[list[Step], set[str]]:
    """What these tensors need: the steps, and the tensors. One error lists all operators that have no converter."""
    needed, steps, missing = set(outputs), [], Counter[str]()
    wanted = set(needed)  # and not yet made, on the way backwards
    for operation in reversed(program.operations):
        if wanted.isdisjoint(results := _tensors(operation.results)):
            continue
        if converter := CONVERTERS[program.format].get(operation.kind):
            steps.append(Step(operation := _named(operation, converter), converter))
        else:
            missing[operation.kind] += 1
        wanted.difference_update(results)
        wanted.update(operands := _tensors(operation.operands))
        needed.update(operands)
    if missing:
        listed = ", ".join(f"{quoted(name)[1:-1]} ({count})" for name, count in sorted(missing.items()))
        raise UnsupportedError(
            f"the model uses operators that are not supported: {listed}.\n"
            "Export it without them, or cut them off with --outputs (in Python, outputs=)."
        )
    if lacking := wanted.difference(program.inputs, program.parameters):
        raise PipelineError(
            f"the model needs {quoted(min(lacking))}, which nothing makes. It is not valid Paddle; export it again."
        )
    return steps[::-1], needed


def _tensors(slots: Slots) -> list[str]:
    return [name for names in slots.values() for name in names]


def _named(operation: Operation, converter: Converter) -> Operation:
    def named(slots: Slots, names: str) -> Slots:
        by_number = {str(number): name for number, name in enumerate(names.split())}
        return {by_number.get(slot, slot): tensors for slot, tensors in slots.items()}

    operands, harmless = named(operation.operands, converter.operands), converter.harmless.split()
    operands = {slot: tensors for slot, tensors in operands.items() if slot not in harmless}
    attributes = {name: value for name, value in operation.attributes.items() if name not in harmless}
    return Operation(operation.kind, operands, named(operation.results, converter.results), attributes)


def convert(emit: GraphBuilder, program: Program, steps: Sequence[Step], needed: Collection[str]) -> dict[str, str]:
    """Add the steps to a graph that has the inputs and parameters. Returns its tensor for each of the program's."""
    tensors = {name: name for name in emit.types}
    for step in steps:
        emit.origin, before = step.label, len(emit.types)
        made = _apply(emit, program, step, tensors)
        for slot, names in step.operation.results.items():
            if any(name in needed and name not in made for name in names):
                raise UnsupportedError(f"{step.label} uses its result {quoted(slot)}, which is not supported.")
        renamed = emit.rename({tensor: name for name, tensor in reversed(made.items())}, before)
        tensors |= {name: renamed.get(tensor, tensor) for name, tensor in made.items()}
    return tensors


def _apply(emit: GraphBuilder, program: Program, step: Step, tensors: Mapping[str, str]) -> dict[str, str]:
    operands = {slot: tuple(tensors[name] for name in names) for slot, names in step.operation.operands.items()}
    call = PaddleOp(emit, program.format, operands, step.operation.attributes)
    try:
        with converting(emit, call.label):
            made = step.converter.convert(call)
    except (TypeError, ValueError, IndexError, ArithmeticError):
        given = ", ".join(str(emit.type(name)) for names in operands.values() for name in names) or "no operand"
        call.malformed(f"has operands or attributes that do not fit each other: it was given {given}")
    call.require_all_read()
    results = dict(zip(step.results, [made] if isinstance(made, str) else made, strict=False))
    for name, tensor in results.items():
        # Before version 2.5 Paddle had no tensors of rank 0, and gave a vector of one element in their place.
        if not emit.type(tensor).rank and name in program.variables and program.variables[name].dims == (1,):
            results[name] = emit.reshape(tensor, (1,))
    return results
