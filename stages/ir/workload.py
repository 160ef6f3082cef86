"""The sizes at which open code is timed and checked."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from stages.ir.dtypes import Array
from stages.ir.graph import Graph, Shape
from stages.ir.sizes import by_number, symbols_of


@dataclass(frozen=True, eq=False)
class Case:
    """One call of a model."""

    sizes: Shape  # as `Graph.sizes` lists them
    share: float = 0.0  # of all calls, for which it stands
    given: Mapping[str, Array] = field(default_factory=dict)  # the user's own data for some of the inputs


@dataclass(frozen=True, eq=False)
class Workload:
    """By default it is that of code with fixed sizes."""

    label: str = ""  # what the user asked for, such as `length=4..256`
    timed: tuple[Case, ...] = (Case((), 1.0),)  # their shares sum to 1, so they give the expected time of a call
    watched: tuple[Case, ...] = ()  # others of the user's sizes, at which the whole model must not get slower
    checked: tuple[Case, ...] = ()  # sizes at which code is most likely to be wrong, whether the user has them or not

    def of_task(self, graph: Graph) -> Workload:
        """Cases that differ only in sizes that the task does not depend on are one. The label spells out the rest."""
        attributes = (each for node in graph.nodes for each in node.attrs.values())
        shapes = (type.shape for type in graph.types.values())
        typical = {each.number: each.typical for value in (*shapes, *attributes) for each in symbols_of(value)}
        if not typical:
            return FIXED
        if not self.label:
            return Workload("typical", (Case(tuple(typical.get(at, 0) for at in range(max(typical) + 1)), 1.0),))
        merged: dict[str, Case] = {}
        for case in (*self.timed, *(each for each in self.checked if _can_be_filled(graph, each.sizes))):
            name = ",".join(f"n{number}={case.sizes[number]}" for number in sorted(typical))
            merged[name] = Case(case.sizes, case.share + (merged[name].share if name in merged else 0))
        label = "; ".join(f"{case.share:.1%} {name}" for name, case in merged.items() if case.share)
        return Workload(label, _with_share(merged.values(), True), (), _with_share(merged.values(), False))

    @property
    def tried(self) -> tuple[Case, ...]:
        """Those of a trial."""
        return (*self.timed, *self.checked)


FIXED = Workload()


def _with_share(cases: Iterable[Case], has_one: bool) -> tuple[Case, ...]:
    return tuple(case for case in cases if bool(case.share) == has_one)


def _can_be_filled(graph: Graph, sizes: Shape) -> bool:
    """No index into an empty tensor is valid."""
    types = [graph.types[name].given(by_number(sizes)) for name in graph.inputs]
    return all(type.size for type in types) or not any(type.dtype.is_integer and type.size for type in types)
