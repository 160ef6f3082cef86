"""Code for one set of shapes, and the cache that holds it for a model which leaves some open."""

from __future__ import annotations

import copy
import functools
import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, TypeAlias

from pipeline.compiling.compiler import Specialisation
from pipeline.serving.dispatch import Dispatch
from stages.create.frontends.blueprint import Blueprint, ValuesNeededError
from stages.errors import PipelineError, quoted
from stages.host.forks import fork_safe, unforked
from stages.ir.dtypes import Array
from stages.ir.graph import Graph, Shape, Signature, TensorType
from stages.ir.shapes import bind_shapes, narrow_shapes
from stages.run.arrays import readable

_Request: TypeAlias = tuple[Mapping[str, Shape], Mapping[str, Array]]  # the inputs' shapes, and the deciding values


class Specialisations(Dispatch[Specialisation]):
    """Keeps those that were prepared, and the `most` others that were used last.

    Only callers who need the same new one wait for each other.
    """

    def __init__(
        self,
        blueprint: Blueprint,
        shapes: Mapping[str, Sequence[int]],
        dims: Mapping[str, int],
        compile: Callable[[Graph], Specialisation],
        most: int,
    ) -> None:
        if not isinstance(most, int) or most < 1:
            raise PipelineError(f"cache_size must be a whole number above 0, not {most!r}.")
        self.blueprint, self._compile, self._most = blueprint, compile, most
        self._declared = {name: each.shape for name, each in blueprint.inputs.items()}
        self._narrowed = narrow_shapes(self._declared, shapes, dims)
        self._shapes, self._dims = dict(shapes), dict(dims)
        self.inputs = {name: Signature(self._narrowed[name], each.dtype) for name, each in blueprint.inputs.items()}
        self.outputs, self.sole = blueprint.outputs, None
        self.is_open = not all(
            shape is not None and all(isinstance(size, int) for size in shape) for shape in self._narrowed.values()
        )

        self._lock = fork_safe(threading.Lock())  # for what follows, and never held while compiling or freeing
        self._ready: OrderedDict[Hashable, Specialisation] = OrderedDict()
        self._prepared: set[Hashable] = set()
        self._requests: dict[Hashable, _Request] = {}  # of those that are ready, or would be but for a `change`
        self._turns: dict[Hashable, threading.Lock] = {}  # of those that are being compiled
        self._deciding: tuple[str, ...] = ()  # inputs whose values have been needed
        self._changed: Mapping[str, Array] = {}  # parameters; replaced, never altered
        self._outdated: list[Specialisation] = []  # kept until the next is made, which takes over their weights

    def held(self) -> list[Specialisation]:
        """The one that was used last comes last."""
        with self._lock:
            return list(self._ready.values() or self._outdated)

    def shapes(self) -> list[dict[str, Shape]]:
        """Of the inputs of each that is `current`. The one that was used last comes last."""
        with self._lock:
            return [dict(self._requests[key][0]) for key in self._by_age()]

    def _by_age(self) -> list[Hashable]:
        return [*(key for key in self._requests if key not in self._ready), *self._ready]

    def current(self) -> list[tuple[Specialisation, Mapping[str, Array]]]:
        """Each with the values that decided its shapes, in the order in which they were first made.

        Those that a `change` has outdated are made again.
        """
        with self._lock:
            known = [(self._ready.get(key), *request) for key, request in self._requests.items()]
        return [(ready or self._cached(shapes, values, for_good=False), values) for ready, shapes, values in known]

    def parameter(self, name: str) -> Array:
        return self._changed.get(name, self.blueprint.parameters[name])

    def change(self, name: str, value: Array) -> None:
        """Calls in flight finish with the old value. `value` must be an array that nobody else holds."""
        with self._lock:
            self._changed, self.sole = {**self._changed, name: value}, None
            self._outdated += self._ready.values()
            self._ready.clear()

    def maker(self) -> Callable[[], Specialisations]:
        """Makes others like these, with the same parameters and shapes. It holds no code, and can be pickled."""
        with self._lock:
            held = [(*self._requests[key], key in self._prepared) for key in self._requests]
            given = self.blueprint, self._shapes, self._dims, copy.copy(self._compile), self._most
            return functools.partial(self._remade, given, (self._changed, self._deciding, self.is_open), held)

    @staticmethod
    def _remade(
        given: tuple[Any, ...], learnt: tuple[Any, ...], held: Sequence[tuple[Any, Any, bool]]
    ) -> Specialisations:
        made = Specialisations(*given)
        made._changed, made._deciding, made.is_open = learnt
        for shapes, values, for_good in held:
            made._find(shapes, values, for_good)
        return made

    def _bound(self, shapes: Mapping[str, Sequence[int]], dims: Mapping[str, int]) -> dict[str, Shape]:
        return bind_shapes(self._declared, {**self._shapes, **shapes}, {**self._dims, **dims})

    def _find(self, shapes: Mapping[str, Shape], arrays: Mapping[str, Array], for_good: bool) -> Specialisation:
        """Raises ValuesNeededError if `arrays` lack an input that decides a shape."""
        while True:
            values = {
                name: readable(name, arrays[name], TensorType(shapes[name], self.inputs[name].dtype)).copy()
                for name in self._deciding
                if name in arrays
            }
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
        key = (*shapes.values(), *((name, value.tobytes()) for name, value in values.items()))
        if for_good:
            with self._lock:
                self._prepared.add(key)
        if found := self._look_up(key):
            return found
        ours = os.getpid(), key  # a forked child inherits turns that nobody will end
        with self._lock:
            turn = self._turns.setdefault(ours, threading.Lock())
        try:
            with turn, unforked():  # a pass that forks must not wait for those who wait for it
                return self._look_up(key) or self._add(key, shapes, values)
        finally:
            with self._lock:
                if self._turns.get(ours) is turn:
                    del self._turns[ours]

    def _look_up(self, key: Hashable) -> Specialisation | None:
        with self._lock:
            if found := self._ready.get(key):
                self._ready.move_to_end(key)
            return found

    def _add(self, key: Hashable, shapes: Mapping[str, Shape], values: Mapping[str, Array]) -> Specialisation:
        changed = self._changed
        made = self._compile(self.blueprint.graph(bind_shapes(self._narrowed, shapes, {}), {**changed, **values}))
        with self._lock:
            if changed is self._changed:
                self._ready[key], self.sole = made, None if self.is_open else made
                dropped, self._outdated = self._outdated, []  # freed on return, outside the lock
                self._requests[key] = shapes, values
                for each in [each for each in self._by_age() if each not in self._prepared][: -self._most]:
                    del self._requests[each]
                    dropped += [self._ready.pop(each)] if each in self._ready else []
        return made
