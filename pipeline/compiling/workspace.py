"""A Computation's own Scope: its tensors under the model's names, in the model's layout."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import numpy.typing as npt

from pipeline.compiling.code import Compiled, Specialisation
from pipeline.compiling.specialisation import Specialisations
from pipeline.serving.workspace import Workspace
from stages.check.trace import Look, Trace
from stages.errors import PipelineError, nearest_first, quoted
from stages.ir.dtypes import Array
from stages.ir.graph import Shape, TensorType, places_of, viewed
from stages.run.arrays import readable
from stages.run.device import Device
from stages.run.devices import zeros
from stages.run.scope import Scope, UnknownTensorError, is_read_only

_OUTPUT = "\0"  # before an output's name, for the array that a model with control returns


class GraphWorkspace(Workspace[Specialisation]):
    """Each instruction writes memory of its own here, so no value is overwritten. The scope holds views of it."""

    def __init__(self, specialisations: Specialisations, device: Device) -> None:
        super().__init__(specialisations, device)
        self._specialisations, self._parameters = specialisations, specialisations.blueprint.parameters
        self._memory: dict[str, Array] = {}  # by the plan's names
        self._shown: Specialisation | None = None
        self._sizes: dict[str, Shape] = {}  # of a model with control: those at which to see each of its stored tensors
        for name in self._parameters:
            self._scope.attach(name, _read_only(specialisations.parameter(name)))

    def scope(self) -> Scope:
        if not self._unset():
            self._show()
        return self._scope

    def tensor(self, name: str) -> Array:
        if name in self._parameters or (name in self._inputs and name in self._scope):
            return self._scope[name]
        if unset := self._unset():
            if name not in (names := tensor_names(self._specialisations)) and self._specialisations.held():
                raise self._miss(name, self._specialisations.held()[-1])
            raise UnknownTensorError(
                f"{quoted(name)} has no data until the inputs give the model its shapes. "
                f"Set {', '.join(map(quoted, unset))} first. The tensors so far are: {nearest_first(name, names)}."
            )
        shown = self._show()
        if place := shown.constant_places.get(name):
            return _read_only(viewed(shown.constants[place.tensor], place))
        if name not in self._scope:
            raise self._miss(name, shown)
        return self._scope[name]

    def set(self, name: str, data: npt.ArrayLike) -> None:
        if name in self._parameters:
            value = _read_only(readable(name, data, TensorType.of(self._parameters[name])).copy())
            self._specialisations.change(name, value)
            self._scope.attach(name, value)
        elif name in self._inputs:
            super().set(name, data)
        elif not is_read_only(self.tensor(name)):
            self._scope.set(name, data)
        else:
            raise PipelineError(f"{quoted(name)} is computed when the model is compiled. Set what it comes from.")

    def execute(self) -> None:
        shown = self._show(afresh=True)
        if shown.plan.marks:
            self._follow(shown)
        else:
            shown.program.run_apart(self._memory)
        self._attach(shown)  # again, for the views that had to be copies

    def _follow(self, shown: Specialisation) -> None:
        """Such a model moves its values about, so the last of each is copied."""
        plan, sizes = shown.plan, dict[str, Shape]()
        inputs = {name: self._memory[name] for name in shown.program.inputs}
        trace = Trace(plan, shown.target, dict(inputs))

        def visit(number: int, now: Array, look: Look) -> None:
            trace.note(number, now, look)
            sizes[plan.steps[number].output] = trace.sizes

        outputs = shown.program.follow(inputs, visit)
        self._sizes = {
            name: trace.sizes if trace.type(name).shape == value.shape else sizes.get(name, trace.sizes)
            for name, value in trace.values.items()
        }
        old, self._memory = self._memory, inputs
        for name, value in (trace.values | {_OUTPUT + name: each for name, each in outputs.items()}).items():
            if name not in inputs:
                is_same = name in old and TensorType.of(old[name]) == TensorType.of(value)
                self._memory[name] = old[name] if is_same else value
                np.copyto(self._memory[name], value)

    def _show(self, afresh: bool = False) -> Specialisation:
        """Lay the scope out for the inputs that it holds. A tensor that keeps its type keeps its memory."""
        found, inputs = self._code()
        if afresh or found is not self._shown:
            old = {name: each for name, each in self._memory.items() if self._is_result(name)}
            self._memory, self._sizes = dict(zip(found.program.inputs, found.program.readable(inputs), strict=True)), {}
            for name, type in _held(found).items():
                is_same = name in old and (TensorType.of(old[name]) == type or found is self._shown)
                self._memory[name] = old[name] if is_same else zeros(type, self._device)
            for name in self._shown.places if self._shown else ():
                if self._is_result(name):
                    self._scope.discard(name)
            self._shown = found
            self._attach(found)
        return found

    def _is_result(self, name: str) -> bool:
        return name not in self._inputs and name not in self._parameters

    def _attach(self, shown: Specialisation) -> None:
        for name, place in shown.places.items():
            if not self._is_result(name):
                continue
            if not shown.plan.marks:
                self._scope.attach(name, viewed(self._memory[place.tensor], place))
            elif (view := self._last_value(shown, name)) is None:
                self._scope.discard(name)
            else:
                self._scope.attach(name, view)

    def _last_value(self, shown: Specialisation, name: str) -> Array | None:
        graph, tensor = shown.plan.graph, shown.places[name].tensor
        if name in graph.outputs:
            return self._memory[_OUTPUT + name]
        if tensor not in self._memory or shown.first_step(name) >= len(shown.plan.steps):
            return None
        return shown.seen(name, self._memory[tensor], self._sizes.get(tensor, (0,) * (len(graph.sizes) + graph.inner)))

    def _miss(self, name: str, shown: Compiled) -> UnknownTensorError:
        if name in shown.places:
            return UnknownTensorError(
                f"{quoted(name)} has no value, since no step of the last `execute` has stored or read it. "
                "Execute the model on inputs that lead there."
            )
        if name in places_of(shown.source):
            wanted = ", ".join(map(quoted, (*shown.source.outputs, name)))
            return UnknownTensorError(
                f"{quoted(name)} was fused or optimised away, and is never stored. "
                f"To keep it, compile with outputs=[{wanted}]."
            )
        names = nearest_first(name, tensor_names(self._specialisations))
        return UnknownTensorError(f"the model has no tensor {quoted(name)}. It has: {names}.")


def _held(code: Specialisation) -> Mapping[str, TensorType]:
    """What a scope has before a run. A size from data is 0."""
    if not code.plan.marks:
        return code.written
    graph, outputs = code.plan.graph, {_OUTPUT + name: type for name, type in code.program.outputs.items()}
    return outputs | {
        name: TensorType(tuple(0 if graph.is_inner(size) else size for size in type.shape), type.dtype)
        for name, type in code.written.items()
    }


def tensor_names(specialisations: Specialisations) -> list[str]:
    """The inputs, the parameters, what the latest specialisation stores, and the outputs."""
    blueprint, inner = specialisations.blueprint, []
    for latest in specialisations.held()[-1:]:
        inner = [name for name in places_of(latest.source) if name in latest.places or name in latest.constant_places]
    return list(dict.fromkeys([*blueprint.inputs, *blueprint.parameters, *inner, *blueprint.outputs]))


def _read_only(array: Array) -> Array:
    view = np.asarray(array).view()
    view.flags.writeable = False
    return view
