"""Running a model one instruction at a time, with each held to the reference."""

from __future__ import annotations

from collections.abc import Mapping

import numpy.typing as npt

from pipeline.compiling.code import Specialisation
from stages.check import AccuracyChecker
from stages.check.comparison import model_tolerance, task_mismatch
from stages.check.trace import Trace
from stages.create.passes import primitive
from stages.errors import AccuracyError, quoted
from stages.flow.tensors import SharedTensors
from stages.host.gpu import is_on_gpu, on_host
from stages.ir.dtypes import Array
from stages.ir.graph import places_of, viewed
from stages.ir.task import Step
from stages.run import Instruction
from stages.run.cpu import CPU


def run_checked(code: Specialisation, inputs: Mapping[str, npt.ArrayLike]) -> dict[str, Array]:
    """Prints every instruction's inputs and outputs, and then raises AccuracyError for the first that was wrong.

    If none was, the model's own tensors are held to the graph as it was before the passes.
    """
    plan, run = code.plan, _CheckedRun(code, inputs)
    wrong: list[str] = []
    for number, step in enumerate(plan.steps, 1):
        title = f"instruction {number} of {len(plan.steps)} ({', '.join(dict.fromkeys(step.origins))})"
        print(f"{title}:")
        if problem := run.step(step, title):
            wrong.append(f"{title}: {problem}")
        print(f"WRONG: {problem}" if problem else "right")
    if run.first_not_finite:
        print(f"The first NaN or infinity to be computed is in {run.first_not_finite}.")
    if wrong:
        raise AccuracyError(
            f"the check failed for {len(wrong)} of {len(plan.steps)} instructions. The first is {wrong[0]}."
        )
    if problem := run.changed_by_passes():
        raise AccuracyError(
            f"every instruction is right, but the passes changed what the model computes: {problem}. "
            "Leave out any pass of your own, or compile with default_passes=False."
        )
    print("Every instruction agrees with the reference.")
    outputs = zip(code.program.outputs.items(), plan.results, strict=True)
    device = code.program.device if any(map(is_on_gpu, inputs.values())) else CPU
    return {
        name: device.readable(name, run.value(result).reshape(type.shape), type) for (name, type), result in outputs
    }


class _CheckedRun(Trace):
    def __init__(self, code: Specialisation, inputs: Mapping[str, npt.ArrayLike]) -> None:
        self._code, self._graph, self._checker = code, code.plan.graph, AccuracyChecker()
        self._own = places_of(code.source)
        # Of several names for one value, the one that it was made under.
        self._names = {place.tensor: name for name, place in reversed([*code.places.items()])}
        super().__init__(
            code.plan,
            code.target,
            dict(zip(code.program.inputs, map(on_host, code.program.readable(inputs)), strict=True)),
        )
        self.first_not_finite = ""

    def step(self, step: Step, title: str) -> str | None:
        """Run one instruction into poisoned memory, and say what is wrong with it."""
        graph, function = self._code.plan.tasks[step.task].graph, self._code.functions[step.task]
        operands = self.operands(step)
        for name, array in zip(step.inputs, operands.values(), strict=True):
            print(self._checker(*self._in_the_model(name, array)))
        (output,) = graph.outputs
        fenced = SharedTensors.poisoned({output: function.outputs[0]})
        instruction = Instruction(function, graph.inputs, graph.outputs, step.origins).finalise()
        with self._code.program.device.fenced(fenced) as written:
            instruction.run({**operands, **written}, self._code.program.threads)
        self.values[step.output] = fenced.arrays()[output].copy()

        name, result = self._in_the_model(step.output, self.values[step.output])
        print(self._checker(name, result))
        if not self.first_not_finite and self._checker.verdict(name, result) in ("NaN", "Inf"):
            self.first_not_finite = f"{quoted(name)}, from {title}"
        if fenced.breach():
            return f"it wrote outside {quoted(name)}"
        return self.mismatch(step, lambda array: self._in_the_model(step.output, array))

    def changed_by_passes(self) -> str | None:
        """Each stored tensor is computed from the stored ones before it, so that errors do not add up."""
        source, target = primitive(self._code.source), self._code.target
        places = {name: place for name, place in self._code.places.items() if name in source.types}

        def stored(name: str) -> Array:
            return viewed(self.value(places[name].tensor), places[name])

        given = dict.fromkeys(source.inputs)
        for name in (node.output for node in source.nodes if node.output in places):
            part = source.between(given, name)
            operands = {each: stored(each) if each in places else self.value(each) for each in part.inputs}
            if source.types[name].size and (
                problem := task_mismatch(
                    part, operands, {name: stored(name)}, target, least=model_tolerance(part, target), in_model=True
                )
            ):
                return problem
            given[name] = None
        return None

    def _in_the_model(self, tensor: str, array: Array) -> tuple[str, Array]:
        """The model's name for one of the plan's tensors, and the data in the model's layout."""
        places, source = self._code.places, self._code.plan.views.get(tensor, tensor)
        if source in self.constants and tensor not in self._own:
            parameters = [name for name in self.constants.sources(source) if name in self._own]
            return f"derived({', '.join(parameters)})" if parameters else tensor, array
        name = tensor if tensor in places else self._names.get(source, tensor)
        place = places.get(name)
        if place is None or place.tensor != source:
            return name, array
        return name, viewed(array.reshape(self._graph.types[source].shape), place)
