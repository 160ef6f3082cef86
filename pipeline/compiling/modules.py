"""Calling a compiled model as the PyTorch module that it came from. This module imports PyTorch."""

from __future__ import annotations

import contextlib
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn

import numpy as np
import torch

from pipeline.compiling.selection import callers_level
from pipeline.compiling.specialisation import Specialisations
from stages.create.frontends.blueprint import Blueprint
from stages.create.frontends.pytorch.blueprint import TracedBlueprint
from stages.create.frontends.pytorch.exporting import Call, Exported, of_call, unwrapped
from stages.create.frontends.pytorch.trees import array_of, built, paths, shape_of, tensor_of
from stages.errors import PipelineError, SizeWarning, UnsupportedError
from stages.host.forks import fork_safe
from stages.ir.dtypes import Array
from stages.ir.graph import Shape

_TRACES_KEPT, _SHAPES_KEPT = 16, 1024


class _NoGradient(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, results: Sequence[Any], *sources: Any) -> tuple[Any, ...]:
        return tuple(results)

    @staticmethod
    def backward(context: Any, *gradients: Any) -> NoReturn:
        raise UnsupportedError(
            "a gradient is needed through a model that Tuneline has compiled, and Tuneline is for inference. "
            "Train with the module itself, or run the compiled one under torch.no_grad()."
        )


def refusing_gradients(results: Sequence[Any], sources: Sequence[Any]) -> Sequence[Any]:
    """The results, such that `backward` fails on reaching one, and does not leave the sources with no gradient."""
    if torch.is_grad_enabled() and (needing := [each for each in sources if getattr(each, "requires_grad", False)]):
        return _NoGradient.apply(results, *needing) if results else results
    return results


@dataclass(frozen=True)
class Trace:
    """One way through a module's Python, compiled."""

    exported: Exported
    code: Specialisations
    _served: set[tuple[Shape, ...]] = field(default_factory=set)

    def refusal(self, call: Call) -> str | None:
        """What it needs, if that is not so."""
        if call.form != self.exported.form:
            listed = ", ".join(
                f"{name} ({each.dtype}, rank {len(each.shape or ())})" for name, each in self.code.inputs.items()
            )
            return f"the tensors {listed}, with the example's other arguments"
        if (shapes := tuple(map(shape_of, call.leaves))) not in self._served:
            if refusal := self.exported.traced.refusal(shapes):
                return refusal
            if len(self._served) >= _SHAPES_KEPT:
                self._served.clear()
            self._served.add(shapes)
        return None

    def outputs(self, call: Call) -> dict[str, Any]:
        code, inputs = self.code.for_inputs(
            dict(zip(self.exported.traced.inputs, map(array_of, call.leaves), strict=True))
        )
        arrays = code.program.run(inputs)
        return dict(zip(arrays, refusing_gradients(list(map(tensor_of, arrays.values())), call.leaves), strict=True))

    def __call__(self, call: Call) -> Any:
        effects = self.exported.effects
        for at in effects.written:
            _require_apart(call, at)
        outputs, mutables = iter(self.outputs(call).values()), list(call.mutables)
        result = built(effects.result, outputs, mutables)
        for number, contents in effects.changed:
            built(contents, outputs, mutables, into=mutables[number])
        for at in effects.written:
            leaf, value = call.leaves[at], next(outputs)
            leaf.copy_(value) if leaf.grad_fn else leaf.detach().copy_(value.detach())
        return result


def _require_apart(call: Call, written: int) -> None:
    """The trace took each input to have memory of its own."""
    names, target = list(paths(call.tree)), array_of(call.leaves[written])
    for at, each in enumerate(call.leaves):
        if at != written and np.shares_memory(target, array_of(each)):
            raise UnsupportedError(
                f"the model writes to {names[written]}, which shares its memory with {names[at]}. Pass a clone of one."
            )


class Calls:
    """A call that the first trace does not serve has the module traced again, with the weights that the first has."""

    def __init__(
        self, first: Trace, model: Any = None, compile: Callable[[Blueprint], Specialisations] | None = None
    ) -> None:
        self._first, self._others, self._compile = first, list[Trace](), compile
        self._module = unwrapped(model) if isinstance(model, torch.nn.Module) else None
        self._modes = {each: each.training for each in self._module.modules()} if self._module is not None else {}
        self._is_cut = list(first.code.outputs) != [
            each.name for each in first.exported.traced.source.proto.graph.output
        ]
        self._changed = first.code.changed
        self._lock = fork_safe(threading.RLock())

    @property
    def exported(self) -> Exported:
        return self._first.exported

    def __call__(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        call = Call.of(self.exported.signature, args, kwargs)
        if not (refusal := self._first.refusal(call)):
            return self._first.outputs(call) if self._is_cut else self._first(call)
        return (self._other(call) or self._traced(call, refusal))(call)

    def _other(self, call: Call) -> Trace | None:
        if self._changed is not (changed := self._first.code.changed):  # a weight has been set
            self._others, self._changed = [], changed
        return next((each for each in self._others if not each.refusal(call)), None)

    def _traced(self, call: Call, refusal: str) -> Trace:
        if self._module is None or self._compile is None or self._is_cut:
            raise PipelineError(f"the model was exported for {refusal}, and this call differs. Export it for that.")
        with self._lock:
            if found := self._other(call):
                return found
            first, own = self._first.code, {*dict(self._module.named_parameters()), *dict(self._module.named_buffers())}
            weights: dict[str, Array] = {
                name: first.parameter(name) for name in own & first.blueprint.parameters.keys()
            }
            with self._as_compiled():
                exported = of_call(self._module, call, weights=weights)
            if not self._others:
                message = f"the module is traced and compiled again, since its first trace holds only for {refusal}."
                warnings.warn(message, SizeWarning, stacklevel=callers_level())
            made = Trace(exported, self._compile(TracedBlueprint(exported.traced)))
            self._others = [made, *self._others][:_TRACES_KEPT]
            return made

    @contextlib.contextmanager
    def _as_compiled(self) -> Iterator[None]:
        """The caller may have gone back to training the module."""
        modes = {each: each.training for each in self._modes}
        for each in modes:
            each.training = self._modes[each]
        try:
            yield
        finally:
            for each, mode in modes.items():
                each.training = mode
