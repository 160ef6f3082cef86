"""The end of an import with open sizes: the symbols get their final numbers and typical values."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator

from stages.create.assumptions import Assumptions
from stages.ir.allowed_sizes import allowed_sizes
from stages.ir.graph import Graph
from stages.ir.scalar.index import Symbol
from stages.ir.sizes import Condition, Guard, Truth, same, substituted, symbol, symbols_of


def settled(graph: Graph, assumptions: Assumptions) -> Graph:
    """With only the symbols that were not solved for, and with typical values that the guards allow.

    Each is numbered by its place in a call's sizes: all dimensions of all inputs, the scalars, and the inner sizes.
    """
    guards, scalars, inner = assumptions.guards(), assumptions.scalars, assumptions.inner
    extents = [size for name in graph.inputs for size in graph.types[name].shape]
    places = {each: place for place, size in enumerate((*extents, *scalars.values())) for each in symbols_of(size)}
    if not (places := places | {each: each.number for each in inner}):
        return graph
    # No schedule can be chosen for a task that is empty.
    used = dict.fromkeys(size for type in graph.types.values() if 0 not in type.shape for size in type.shape)
    filled: Iterator[Truth] = (assumptions.known(size) > 0 for size in used)
    wishes = [Guard(each, "with no empty tensor") for each in filled if isinstance(each, Condition)]
    chosen = allowed_sizes([each for each in places if each not in assumptions.solved], [*guards, *wishes])
    renamed = {each: symbol(places[each], value, each.is_signed) for each, value in chosen.items()}

    def final(each: Symbol) -> int:
        return substituted(assumptions.value(each), renamed.__getitem__)

    reasons = {places[each]: reason for each, reason in assumptions.reasons.items() if each not in inner}
    graph = dataclasses.replace(graph, guards=tuple(guards), scalars=scalars, reasons=reasons).given(final)
    checks = (
        Guard(same(symbol(each.number, 0, is_signed=True), final(each)), reason, inner[each].point)
        for each, reason in assumptions.reasons.items()
        if each in inner
    )
    return dataclasses.replace(graph, guards=(*checks, *graph.guards), inner=len(inner))
