"""A model's code, with the graphs that it was made from."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import cached_property

from pipeline.compiling.selection import Selected
from pipeline.export.bundle import Precision
from stages.ir.dtypes import Array
from stages.ir.function import Function
from stages.ir.graph import Graph, Node, Place, Shape, TensorType, places_of, tracer, viewed
from stages.ir.reference import Constants
from stages.ir.sizes import by_number, symbols_of
from stages.ir.target import Target
from stages.ir.task import Plan
from stages.run.executable import Executable
from stages.run.open_executable import SizedExecutable
from stages.run.open_program import OpenProgram


class Compiled:
    precision: Precision | None = None  # unless it is exact

    def __init__(
        self,
        source: Graph,
        plan: Plan,
        selected: Mapping[str, Selected],
        functions: Mapping[str, Function],
        target: Target,
    ) -> None:
        """`source` is the graph as it was read, before any pass. The mappings are by task."""
        self.source, self.plan, self.selected, self.functions, self.target = source, plan, selected, functions, target
        is_late = any(source.is_inner(source.types[name].shape) for name in source.outputs)
        self.deciding = source.deciding if is_late else ()

    @cached_property
    def written(self) -> Mapping[str, TensorType]:
        """The plan's tensors that a run fills."""
        plan = self.plan
        names = *(step.output for step in plan.steps), *plan.results, *self.handed
        return {name: plan.graph.types[name] for name in names}

    @cached_property
    def handed(self) -> Mapping[str, int]:
        """The results of branches and loops, each with the number of the first step that may read it."""
        return {name: mark.position for mark in self.plan.marks for name in mark.results.values()}

    @cached_property
    def first_steps(self) -> Mapping[str | int, int]:
        """The step from which on a tensor of the plan has a value, or an inner size by its number."""
        found: dict[str | int, int] = {step.output: number for number, step in enumerate(self.plan.steps)}
        for mark in self.plan.marks:
            attrs = mark.node.attrs
            numbers = [attrs["number"]] if mark.node.op == "read_size" else attrs.get("numbers", ())
            found |= dict.fromkeys((*numbers, *mark.results.values()), mark.position)
        return found

    def first_step(self, name: str) -> int:
        """That from which on one of the `places` can be seen."""
        place = self.places[name]
        numbers = (each.number for node in place.moves for each in symbols_of(node.attrs.get("shape")))
        return max([self.first_steps.get(place.tensor, 0), *(self.first_steps.get(each, 0) for each in numbers)])

    def seen(self, name: str, stored: Array, sizes: Shape) -> Array | None:
        """One of the `places`, unless it lies on a way that was not taken and so these sizes do not fit it."""
        place = self.places[name]
        moves = tuple(node.given(by_number(sizes)) for node in place.moves)
        shapes = [node.attrs["shape"] for node in moves if node.op == "reshape"]
        fits = all(min(shape, default=0) >= 0 and math.prod(shape) == stored.size for shape in shapes)
        return viewed(stored, Place(place.tensor, moves)) if fits else None

    @cached_property
    def places(self) -> Mapping[str, Place]:
        """The model's tensors that can be seen in an input or in what is `written`, by the model's own names."""
        graph = self.plan.graph
        traced = tracer({node.output: node for node in graph.nodes}, {*graph.inputs, *self.written})
        places = {name: place and traced(place) for name, place in places_of(graph).items()}
        for name, result in zip(graph.outputs, self.plan.results, strict=True):
            if name not in graph.inputs:
                places[name] = Place(result, (Node("reshape", (result,), name, {"shape": graph.types[name].shape}),))
        return {name: place for name, place in places.items() if place}

    @cached_property
    def constants(self) -> Constants:
        return Constants(self.source)

    @cached_property
    def constant_places(self) -> Mapping[str, Place]:
        """The model's tensors that are among the `constants`."""
        places = places_of(self.source).items()
        return {name: place for name, place in places if place and place.tensor in self.constants}


class Specialisation(Compiled):
    """For one shape of every input."""

    program: Executable


class OpenCode(Compiled):
    """For all sizes that its guards allow."""

    program: OpenProgram

    def at(self, program: SizedExecutable) -> Specialisation:
        return _Sized(self, program)


class _Sized(Specialisation):
    """Open code at one call's sizes. A plain call needs only the program, so the rest is worked out on demand."""

    def __init__(self, general: OpenCode, program: SizedExecutable) -> None:
        self._general, self._sizes = general, program.sizes
        self.program, self.selected, self.target = program, general.selected, general.target
        self.deciding, self.precision = general.deciding, general.precision

    @cached_property
    def source(self) -> Graph:  # type: ignore[override]
        return self._general.source.given(by_number(self._sizes.tolist()))

    @cached_property
    def plan(self) -> Plan:  # type: ignore[override]
        return self._general.plan.given(by_number(self._sizes.tolist()))

    @cached_property
    def functions(self) -> Mapping[str, Function]:  # type: ignore[override]
        return {key: each.at(self._sizes.tolist()) for key, each in self._general.functions.items()}
