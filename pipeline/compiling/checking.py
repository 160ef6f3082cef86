"""Running a model one instruction at a time, with each held to the reference."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

import numpy.typing as npt

from pipeline.compiling.code import Specialisation
from stages.check import AccuracyChecker
from stages.check.comparison import model_tolerance, task_mismatch
from stages.check.trace import Look, Trace
from stages.create.passes import primitive
from stages.errors import AccuracyError, PipelineError, quoted
from stages.flow.tensors import SharedTensors
from stages.host.gpu import is_on_gpu, on_host
from stages.ir.dtypes import Array
from stages.ir.graph import Graph, places_of
from stages.ir.operators import OPERATORS
from stages.ir.sizes import by_number
from stages.ir.task import Step
from stages.ir.workload import typical_sizes
from stages.run import Instruction
from stages.run.cpu import CPU

_TURNS_SHOWN = 3  # of an instruction in a loop


def run_checked(code: Specialisation, inputs: Mapping[str, npt.ArrayLike]) -> dict[str, Array]:
    """Prints every instruction's inputs and outputs, and then raises AccuracyError for the first that was wrong.

    If none was, the model's own tensors are held to the graph as it was before the passes, unless `max_error` has
    changed what it computes.
    """
    plan, run = code.plan, _CheckedRun(code, inputs)
    if plan.marks:
        try:
            followed = code.program.follow(inputs, run.visit)
        except PipelineError:
            run.require_right()  # a wrong instruction may be the cause
            raise
    else:
        for number in range(len(plan.steps)):
            run.step(number)
    if unshown := sum(max(turns - _TURNS_SHOWN, 0) for turns in run.turns.values()):
        print(f"Instructions in loops ran {unshown:,} more times, which were checked and not printed.")
    if run.first_not_finite:
        print(f"The first NaN or infinity to be computed is in {run.first_not_finite}.")
    run.require_right()
    if problem := run.changed_by_passes():
        raise AccuracyError(
            f"every instruction is right, but the passes changed what the model computes: {problem}. "
            "Leave out any pass of your own, or compile with default_passes=False."
        )
    print(f"Every instruction {'that ran ' * (len(run.turns) < len(plan.steps))}agrees with the reference.")
    if plan.marks:
        return followed
    outputs = zip(code.program.outputs.items(), plan.results, strict=True)
    device = code.program.device if any(map(is_on_gpu, inputs.values())) else CPU
    return {
        name: device.readable(name, run.value(result).reshape(type.shape), type) for (name, type), result in outputs
    }


class _CheckedRun(Trace):
    def __init__(self, code: Specialisation, inputs: Mapping[str, npt.ArrayLike]) -> None:
        self._code, self._checker = code, AccuracyChecker()
        self._own = places_of(code.source)
        # Of several names for one value, the one that it was made under.
        self._names = {place.tensor: name for name, place in reversed([*code.places.items()])}
        super().__init__(
            code.plan,
            code.target,
            dict(zip(code.program.inputs, map(on_host, code.program.readable(inputs)), strict=True)),
        )
        self.first_not_finite, self.turns, self._wrong = "", Counter[int](), dict[int, str]()
        self._number, self._changed = 0, ""  # the latest step, and what the passes were first found to have changed
        self._parts = defaultdict[int, list[Graph]](list)  # of the source, by the step after which each is compared
        source = primitive(code.source)
        # The model's names for the source's tensors that can be seen. Those of a side or a body have others there.
        whole = {place.tensor: name for name, place in places_of(source).items() if place and not place.moves}
        self._stored = {tensor: name for tensor, name in whole.items() if name in code.places}
        self._stored |= {name: name for name in code.places if name in source.types}
        for number, part in () if code.precision else _parts(code, source, self._stored):
            self._parts[number].append(part)

    def require_right(self) -> None:
        if self._wrong:
            raise AccuracyError(
                f"the check failed for {len(self._wrong)} of {len(self._plan.steps)} instructions. "
                f"The first is {next(iter(self._wrong.values()))}."
            )

    def step(self, number: int) -> None:
        """Of a model without control."""
        self._begin(number)
        self._judge(number, self._run_alone(self._plan.steps[number]))

    def visit(self, number: int, sizes: Array, look: Look) -> None:
        """A step has run within the model. In its first turns it is run alone too, where a stray write shows."""
        self._begin(number)
        step, problem = self._plan.steps[number], self.note(number, sizes, look)
        if self.turns[number] <= _TURNS_SHOWN:
            within = self.values[step.output]
            problem = problem or self._run_alone(step)
            if not problem and self.values[step.output].tobytes() != within.tobytes():
                problem = self._mismatch(step)
            self.values[step.output] = within
        self._judge(number, problem)
        for part in () if self._wrong or self._changed else self._parts[number]:
            for name in (self._code.places[self._stored[each]].tensor for each in part.inputs if each in self._stored):
                if name in self._code.handed and (type := self.type(name)).size:
                    self.values[name] = look(name, type).copy()
            self._changed = self._changed or self._compared(part) or ""

    def changed_by_passes(self) -> str | None:
        if self._plan.marks:
            return self._changed
        return next(filter(None, (self._compared(part) for each in self._parts.values() for part in each)), None)

    def _begin(self, number: int) -> None:
        self.turns[number] += 1
        self._number = number

    def _run_alone(self, step: Step) -> str | None:
        """Into poisoned memory."""
        graph, function = self._plan.tasks[step.task].graph, self._code.functions[step.task]
        function = function.at(self.sizes) if self.sizes else function
        (output,) = graph.outputs
        fenced = SharedTensors.poisoned({output: function.outputs[0]})
        instruction = Instruction(function, graph.inputs, graph.outputs, step.origins).finalise()
        with self._code.program.device.fenced(fenced) as written:
            instruction.run({**self.operands(step), **written}, self._code.program.threads)
        self.values[step.output] = fenced.arrays()[output].copy()
        return fenced.breach() and f"it wrote outside {quoted(self._in_the_model(step.output)[0])}"

    def _mismatch(self, step: Step) -> str | None:
        return self.mismatch(step, lambda array: self._in_the_model(step.output, array))

    def _judge(self, number: int, problem: str | None) -> None:
        step, turn = self._plan.steps[number], self.turns[number]
        title = f"instruction {number + 1} of {len(self._plan.steps)} ({', '.join(dict.fromkeys(step.origins))})"
        title += f", turn {turn}" * (turn > 1)
        name, result = self._in_the_model(step.output)
        if not self.first_not_finite and self._checker.verdict(name, result) in ("NaN", "Inf"):
            self.first_not_finite = f"{quoted(name)}, from {title}"
        problem = problem or self._mismatch(step)
        if turn <= _TURNS_SHOWN or (problem and number not in self._wrong):
            lines = (self._checker(*self._in_the_model(each)) for each in (*step.inputs, step.output))
            print(f"{title}:", *lines, f"WRONG: {problem}" if problem else "right", sep="\n")
        if problem:
            self._wrong.setdefault(number, f"{title}: {problem}")

    def _compared(self, part: Graph) -> str | None:
        """Its output is computed from the stored tensors before it, so that errors do not add up."""
        part, arrays = part.given(by_number(self.sizes)) if self.sizes else part, dict[str, Array]()
        for name in (*part.inputs, *part.outputs):
            if not (place := self._code.places.get(own := self._stored.get(name, ""))):
                arrays[name] = self.value(name)
            elif (
                place.tensor in self.values
                and (seen := self._code.seen(own, self.values[place.tensor], self.sizes)) is not None
            ):
                arrays[name] = seen
            else:
                return None
        (output,), target = part.outputs, self._code.target
        if not (actual := arrays.pop(output)).size or any(
            x.shape != part.types[name].shape for name, x in arrays.items()
        ):
            return None
        return task_mismatch(part, arrays, {output: actual}, target, least=model_tolerance(part, target), in_model=True)

    def _in_the_model(self, tensor: str, array: Array | None = None) -> tuple[str, Array]:
        """The model's name for one of the plan's tensors, and the data in the model's layout."""
        places, source = self._code.places, self._plan.views.get(tensor, tensor)
        array = self.value(tensor) if array is None else array
        if source in self.constants and tensor not in self._own:
            parameters = [name for name in self.constants.sources(source) if name in self._own]
            return f"derived({', '.join(parameters)})" if parameters else tensor, array
        name = tensor if tensor in places else self._names.get(source, tensor)
        place = places.get(name)
        if place is None or place.tensor != source or self._code.first_step(name) > self._number:
            return name, array
        seen = self._code.seen(name, array.reshape(self.type(source).shape), self.sizes)
        return name, array if seen is None else seen


def _parts(code: Specialisation, source: Graph, stored: Mapping[str, str]) -> Iterator[tuple[int, Graph]]:
    """What computes each stored tensor in the source, if no mark is within that. Each has the step that stores it."""
    steps = {step.output: number for number, step in enumerate(code.plan.steps)}
    given = dict.fromkeys(source.inputs, 0)  # each with the step from which on it can be seen
    for tensor in (node.output for node in source.nodes if node.output in stored):
        first = code.first_step(stored[tensor])
        if not code.plan.marks:
            yield 0, source.between(given, tensor)
        elif steps.get(code.places[stored[tensor]].tensor) == first:
            part = source.between({each: None for each in given if given[each] <= first}, tensor)
            is_sized = all(code.first_steps.get(each, 0) <= first for each in typical_sizes(part))
            if is_sized and not any(OPERATORS[node.op].is_control for node in part.nodes):
                yield first, part
        given[tensor] = first
