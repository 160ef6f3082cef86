"""All the code of one model: that for open sizes, and a cache of that for single shapes."""

from __future__ import annotations

import contextlib
import copy
import functools
import os
import threading
import warnings
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from pipeline.compiling.code import Compiled, OpenCode, Specialisation
from pipeline.compiling.compiler import Compiler
from pipeline.compiling.selection import callers_level
from pipeline.serving.dispatch import Dispatch, Sizings, misfit
from stages.create.frontends.blueprint import Blueprint, ValuesNeededError, sized_graph
from stages.create.opening import open_graphs
from stages.create.size_arithmetic import LARGEST_SHAPE
from stages.errors import PipelineError, SizeWarning, quoted
from stages.host.forks import fork_safe, unforked
from stages.ir.dtypes import Array
from stages.ir.graph import Graph, Shape, Signature, TensorType
from stages.ir.shapes import Dims, Shapes, bind_shapes, narrow_shapes
from stages.ir.sizes import SizeNeededError
from stages.run.arrays import readable
from stages.run.open_executable import MisfitError

_Request: TypeAlias = tuple[Mapping[str, Shape], Mapping[str, Array]]  # the inputs' shapes, and the deciding values


class Specialisations(Dispatch[Specialisation]):
    """Keeps those that were prepared, and the `most` others that were used last.

    Others are needed only for what the code for open sizes cannot serve, or where there is none.

    Only callers who need the same new one wait for each other.
    """

    def __init__(
        self,
        blueprint: Blueprint,
        shapes: Shapes,
        dims: Dims,
        compile: Compiler,
        most: int,
    ) -> None:
        if not isinstance(most, int) or most < 1:
            raise PipelineError(f"cache_size must be a whole number above 0, not {most!r}.")
        self.blueprint, self._compile, self._most, self.seed = blueprint, compile, most, compile.seed
        self._declared = {name: each.shape for name, each in blueprint.inputs.items()}
        self._narrowed = narrow_shapes(self._declared, shapes, dims)
        self._shapes, self._dims = dict(shapes), dict(dims)
        self.inputs = {name: Signature(self._narrowed[name], each.dtype) for name, each in blueprint.inputs.items()}
        self.outputs, self.sole = blueprint.outputs, None
        self.is_open = self._has_open_shapes = any(each.is_open for each in self.inputs.values())

        self._lock = fork_safe(threading.Lock())  # for what follows, and never held while compiling or freeing
        self._ready: OrderedDict[Hashable, Specialisation] = OrderedDict()
        self._prepared: set[Hashable] = set()
        self._requests: dict[Hashable, _Request] = {}  # of those that are ready, or would be but for a `change`
        self._turns: dict[Hashable, threading.Lock] = {}  # of those that are being compiled
        self._deciding: tuple[str, ...] = ()  # inputs whose values have been needed
        self._pinned: tuple[tuple[str, ...], ...] = ()  # others, for whose values code has been prepared
        self._met: dict[Hashable, _Request] = {}  # the latest calls in which a few numbers decided an output's size
        self._changed: Mapping[str, Array] = {}  # parameters; replaced, never altered
        self._outdated: list[Specialisation] = []  # kept until the next is made, which takes over their weights
        self._general = Sizings()
        # The sizes of calls, and then any scalars, in the order in which they first came; and if open code served them.
        self._history: dict[Any, bool] = {}
        self.open_code: Sequence[OpenCode] = ()
        self._opened_for: Mapping[str, Array] = {}  # the parameters that it has
        self._opening = fork_safe(threading.RLock())
        self._has_warned, self.why_not_open = False, ""

    def compile_ahead(self) -> None:
        """Make all the code that can be known to be needed, and decide for good whether the log covers the model."""
        if not self.is_open:
            with contextlib.suppress(ValuesNeededError):
                self.for_sizes({}, {}, {})
        coverage = self._compile.coverage
        with coverage.judged_together():
            self.compile_open()
            self.prepare_tuned()
        coverage.close()
        if self._compile.limit:
            self._compile.limit.close()

    def prepare_tuned(self) -> None:
        """The single sizes that the log has an adoption for."""
        for shapes, values in self._compile.coverage.tuned_sizes(self.blueprint, self.inputs) if self.is_open else ():
            self._pin(shapes, values)
            self._exact(shapes, values, for_good=True)

    def compile_open(self) -> None:
        """Make the code for all sizes, or say why there can be none."""
        if not (self.is_open and self._compile.keeps_sizes_open):
            return
        with self._opening, unforked():
            changed = self._changed
            try:
                with self._compile.coverage.judged_together():
                    wider = functools.partial(self._wider, changed)
                    made = [self._compile.open(each, wider) for each in self._open_graphs(changed)]
                self.open_code = made
            except SizeNeededError as error:
                self.open_code, self.why_not_open = (), str(error)
                self._warn(f"its dimensions cannot stay open: {error}" if self._has_open_shapes else str(error))
            self._general, self._opened_for = Sizings(self.open_code), changed

    def _open_graphs(self, parameters: Mapping[str, Array]) -> list[Graph]:
        """If the model itself is at fault, the compile for a call's sizes will say so."""
        try:
            return open_graphs(self.blueprint, self.inputs, parameters)
        except PipelineError as error:
            raise SizeNeededError(str(error)) from None

    def _wider(self, parameters: Mapping[str, Array], *first: Mapping[str, Signature]) -> Iterator[list[Graph]]:
        """The graphs for those inputs, and then for the model's own, which a run on samples may have left open."""
        declared = self.blueprint.inputs
        for inputs in (*first, *[declared] * (declared != self.inputs)) if self._compile.keeps_sizes_open else ():
            if any(each.is_open for each in inputs.values()):
                with contextlib.suppress(PipelineError):
                    yield open_graphs(self.blueprint, inputs, parameters)

    def _warn(self, cause: str) -> None:
        if not self._has_warned:
            self._has_warned, first = True, cause.partition("\n")[0].rstrip(".")
            what = "size" if self._has_open_shapes else f"value of {', '.join(map(quoted, self._deciding))}"
            message = (
                f"the model is compiled for each new {what}, within the call that brings it, because {first}. "
                f"`prepare` the {what.split()[0]}s ahead."
            )
            warnings.warn(message, SizeWarning, stacklevel=callers_level())

    def _current_general(self) -> Sizings[Specialisation]:
        if self.open_code and not self._general.variants:
            with self._opening:
                if self._opened_for is not self._changed:
                    self.compile_open()
        return self._general

    def held(self) -> list[Compiled]:
        """The code in use, the latest last. Open code is at its latest sizes, and is left out while it only waits."""
        with self._lock:
            exact = [*(self._ready.values() or self._outdated)]
        return [*(self._general.latest.values() or (() if exact else self.open_code[::-1])), *exact]

    def shapes(self) -> list[dict[str, Shape]]:
        """Of the inputs of each that is `current`. The one that was used last comes last.

        Code that only serves the values that were not prepared is left out.
        """
        with self._lock:
            requests = [self._requests[key] for key in self._by_age()]
        return [
            dict(shapes)
            for shapes, values in requests
            if not any(values.keys() < more.keys() and shapes == same for same, more in requests)
        ]

    def _by_age(self) -> list[Hashable]:
        return [*(key for key in self._requests if key not in self._ready), *self._ready]

    def current(self) -> list[tuple[Specialisation, Mapping[str, Array]]]:
        """Each with the values that decided its shapes, in the order in which they were first made.

        Those that a `change` has outdated are made again.
        """
        with self._lock:
            known = [(self._ready.get(key), *request) for key, request in self._requests.items()]
        return [(ready or self._cached(shapes, values, for_good=False), values) for ready, shapes, values in known]

    def current_open(self) -> tuple[Sequence[OpenCode], list[Specialisation]]:
        """The code for open sizes, made again if a `change` has outdated it, and it at the latest calls' sizes."""
        scalars, sizings, found = self._current_general().scalars, Sizings(self.open_code), []
        with self._lock:
            met = [key for key, is_met in self._history_now().items() if is_met]
        for key in met if self.open_code else ():
            shapes = dict(zip(self.inputs, key, strict=False))
            numbers = zip(scalars, key[len(shapes) :], strict=False)
            arrays = {name: np.full(shapes[name], each, self.inputs[name].dtype.numpy) for name, each in numbers}
            if _key(shapes, self._values(shapes, arrays)) not in self._requests:
                with contextlib.suppress(MisfitError):  # a parameter that was set since may have changed the guards
                    found.append(sizings.find(shapes, arrays))
        return self.open_code, found

    def arrivals(self) -> list[tuple[Shape, ...]]:
        """The inputs' shapes in recent calls and in specialisations, in the order in which they first came."""
        with self._lock:
            return list(dict.fromkeys(key[: len(self.inputs)] for key in self._history_now()))

    def _history_now(self) -> dict[Any, bool]:
        history = self._history | dict.fromkeys(list(self._general.recent), True)
        stale = {*[key for key, is_met in history.items() if is_met][: -self._most]}
        return {key: is_met for key, is_met in history.items() if key not in stale}

    @property
    def changed(self) -> Mapping[str, Array]:
        """The parameters that have been set. Each `change` makes a new mapping."""
        return self._changed

    def parameter(self, name: str) -> Array:
        return self._changed.get(name, self.blueprint.parameters[name])

    def change(self, name: str, value: Array) -> None:
        """Calls in flight finish with the old value. `value` must be an array that nobody else holds."""
        with self._lock:
            self._changed, self.sole = {**self._changed, name: value}, None
            self._outdated += self._ready.values()
            self._ready.clear()
            self._history, self._general = self._history_now(), Sizings()

    def maker(self) -> Callable[[], Specialisations]:
        """Makes others like these, with the same parameters and shapes. It holds no code, and can be pickled."""
        with self._lock:
            held = [(*self._requests[key], key in self._prepared) for key in self._requests]
            given = self.blueprint, self._shapes, self._dims, copy.copy(self._compile), self._most
            return functools.partial(
                self._remade, given, (self._changed, self._deciding, self._pinned, self.is_open), held
            )

    @staticmethod
    def _remade(
        given: tuple[Any, ...], learnt: tuple[Any, ...], held: Sequence[tuple[Any, Any, bool]]
    ) -> Specialisations:
        made = Specialisations(*given)
        made._changed, made._deciding, made._pinned, is_open = learnt
        made._has_warned = True
        made.compile_open()
        made.is_open = is_open
        for shapes, values, for_good in held:
            made._cached(shapes, values, for_good)
        return made

    def _bound(self, shapes: Mapping[str, Sequence[int]], dims: Mapping[str, int]) -> dict[str, Shape]:
        return bind_shapes(self._declared, {**self._shapes, **shapes}, {**self._dims, **dims})

    def _find(self, shapes: Mapping[str, Shape], arrays: Mapping[str, Array], for_good: bool) -> Specialisation:
        """Raises ValuesNeededError if `arrays` lack an input that decides a shape."""
        if for_good:
            self._pin(shapes, arrays)
        if for_good or not (general := self._current_general()).variants:
            found = self._exact(shapes, arrays, for_good)
            if self.open_code:
                with self._lock:
                    self._history = self._history_now() | {tuple(shapes.values()): False}
                    self._general.recent.clear()  # so that it is found first
            return found
        if self._requests and _key(shapes, self._values(shapes, arrays)) in self._requests:
            return self._exact(shapes, arrays, for_good)
        try:
            return general.find(shapes, arrays)
        except MisfitError as refusal:
            # The general code takes some things for granted, such as that an open size which meets another is not 1.
            try:
                found = self._exact(shapes, arrays, for_good)
            except PipelineError as error:
                raise misfit(shapes, error) from None
            self._warn(f"the code for open sizes does not serve these ({refusal})")
            return found

    def for_inputs(self, inputs: Mapping[str, npt.ArrayLike]) -> tuple[Specialisation, Mapping[str, npt.ArrayLike]]:
        code, taken = super().for_inputs(inputs)
        if code.deciding:
            with contextlib.suppress(
                LookupError, TypeError, ValueError, RuntimeError
            ):  # the run will say what is wrong
                shapes = {name: type.shape for name, type in code.program.inputs.items()}
                values = {name: np.array(inputs[name], self.inputs[name].dtype.numpy) for name in code.deciding}
                self._met[_key(shapes, values)] = shapes, values
                if len(self._met) > self._most:
                    del self._met[next(iter(self._met))]
        return code, taken

    def pin_met(self) -> None:
        """Prepare the latest values that have decided an output's size, since a C program may count on that size."""
        for shapes, values in list(self._met.values()):
            with contextlib.suppress(PipelineError):
                self._pin(shapes, self._read(shapes, values, values))

    def _pin(self, shapes: Mapping[str, Shape], arrays: Mapping[str, Array]) -> None:
        """Sizes and branches that follow from a few prepared numbers get code for exactly those."""
        if not (offered := self._read(shapes, arrays, [name for name in arrays if arrays[name].size <= LARGEST_SHAPE])):
            return
        try:
            with unforked():
                decided = self._graph(shapes, {**self._changed, **offered}).decided
        except ValuesNeededError:
            return
        with self._lock:
            if decided:
                self.is_open, self.sole, self._pinned = True, None, tuple(dict.fromkeys((*self._pinned, decided)))
                self._prepared.add(key := _key(shapes, values := {name: offered[name] for name in decided}))
                self._requests.setdefault(key, (shapes, values))

    def _values(self, shapes: Mapping[str, Shape], arrays: Mapping[str, Array]) -> dict[str, Array]:
        """Those that the code for this call is made for."""
        for names in self._pinned:
            if (
                arrays.keys() >= {*names}
                and _key(shapes, values := self._read(shapes, arrays, names)) in self._requests
            ):
                return values
        return self._read(shapes, arrays, self._deciding)

    def _read(self, shapes: Mapping[str, Shape], arrays: Mapping[str, Array], names: Iterable[str]) -> dict[str, Array]:
        return {
            name: readable(name, arrays[name], TensorType(shapes[name], self.inputs[name].dtype)).copy()
            for name in names
            if name in arrays
        }

    def _exact(self, shapes: Mapping[str, Shape], arrays: Mapping[str, Array], for_good: bool) -> Specialisation:
        while True:
            values = self._values(shapes, arrays)
            try:
                return self._cached(shapes, values, for_good)
            except ValuesNeededError as error:
                with self._lock:
                    self.is_open, self._deciding = True, tuple(sorted({*self._deciding, *error.names}))
                if lacking := [name for name in error.names if name not in arrays]:
                    listed = ", ".join(map(quoted, lacking))
                    raise ValuesNeededError(f"the value of {listed} decides a shape. Pass values=.", lacking) from None
                if values.keys() >= set(error.names):
                    raise

    def _cached(self, shapes: Mapping[str, Shape], values: Mapping[str, Array], for_good: bool) -> Specialisation:
        key = _key(shapes, values)
        if for_good:
            with self._lock:
                self._prepared.add(key)
        if found := self._ready_for(key):
            return found
        ours = os.getpid(), key  # a forked child inherits turns that nobody will end
        with self._lock:
            turn = self._turns.setdefault(ours, threading.Lock())
        try:
            with turn, unforked():  # a pass that forks must not wait for those who wait for it
                return self._ready_for(key) or self._add(key, shapes, values)
        finally:
            with self._lock:
                if self._turns.get(ours) is turn:
                    del self._turns[ours]

    def _look_up(self, key: Hashable) -> Specialisation | None:
        return None if self._pinned else self._ready_for(key)

    def _ready_for(self, key: Hashable) -> Specialisation | None:
        with self._lock:
            if found := self._ready.get(key):
                self._ready.move_to_end(key)
            return found

    def _graph(self, shapes: Mapping[str, Shape], values: Mapping[str, Array]) -> Graph:
        return sized_graph(self.blueprint, bind_shapes(self._narrowed, shapes, {}), values, self._compile.has_control)

    def _add(self, key: Hashable, shapes: Mapping[str, Shape], values: Mapping[str, Array]) -> Specialisation:
        changed = self._changed
        wider = functools.partial(self._wider, changed, *[self.inputs] * (not self.why_not_open))
        made = self._compile(self._graph(shapes, {**changed, **values}), wider)
        with self._lock:
            if changed is self._changed:
                self._ready[key], self.sole = made, None if self.is_open else made
                dropped, self._outdated = self._outdated, []  # freed on return, outside the lock
                self._requests[key] = shapes, values
                for each in [each for each in self._by_age() if each not in self._prepared][: -self._most]:
                    del self._requests[each]
                    dropped += [self._ready.pop(each)] if each in self._ready else []
        return made


def _key(shapes: Mapping[str, Shape], values: Mapping[str, Array]) -> Hashable:
    return *shapes.values(), *((name, value.tobytes()) for name, value in values.items())
