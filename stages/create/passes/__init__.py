"""Passes: functions from a graph to a graph with the same inputs and outputs."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from stages.create.passes.counting import mark_direct
from stages.create.passes.halves import wide_activations
from stages.create.passes.integers import integers, integers_between_tasks
from stages.create.passes.layout import channels_last
from stages.create.passes.narrow import narrow_weights, shorten_exact_weights
from stages.create.passes.pooling import pool_first
from stages.create.passes.prerun import fold_constants, fold_empty
from stages.create.passes.rewrite import rewrite, unchanged
from stages.create.passes.scales import fold_scales
from stages.create.passes.shortcuts import shortcuts
from stages.create.passes.shuffles import fold_shuffles
from stages.create.passes.simplify import decompose, simplify
from stages.create.passes.slices import hoist_slices
from stages.errors import PipelineError, quoted
from stages.ir.graph import Graph, places_of
from stages.ir.operators import OPERATORS

Pass: TypeAlias = Callable[[Graph], Graph]
#: Follows the passes, and may change results. It also names tensors that fusion must not cross.
Alteration: TypeAlias = Callable[[Graph], tuple[Graph, list[str]]]

PASSES: Mapping[str, Pass] = {
    each.__name__: each for each in (decompose, simplify, shortcuts, fold_scales, channels_last, fold_constants)
}
_DEFAULTS = (
    simplify,
    narrow_weights,
    shorten_exact_weights,
    integers,
    shortcuts,
    fold_scales,
    hoist_slices,
    fold_shuffles,
    channels_last,
    simplify,
    pool_first,
    integers_between_tasks,
)
_FOR_CPUS = (narrow_weights, shorten_exact_weights, integers, integers_between_tasks)
_REGROUPING = (pool_first,)  # their products have other terms than the model's


@dataclass(frozen=True)
class Passes:
    """What is done to a graph before fusion, in this order. The fields are `compile`'s keywords."""

    decompose: bool = True
    default_passes: bool = True
    passes: Sequence[str | Pass] = ()
    prerun: bool = True
    direct: bool = False

    def __post_init__(self) -> None:
        if isinstance(self.passes, str) or not isinstance(self.passes, Sequence):
            raise PipelineError(f"passes must be a list of names and functions, not {self.passes!r}.")
        for each in self.passes:
            if not (each in PASSES if isinstance(each, str) else callable(each)):
                raise PipelineError(
                    f"there is no pass {quoted(str(each))}. Choose from {', '.join(PASSES)}, "
                    "or give a function from a graph to a graph."
                )
        object.__setattr__(self, "passes", tuple(self.passes))  # a later shape must get the same ones


def optimise(
    graph: Graph, passes: Passes, is_for_gpu: bool = False, alteration: Alteration | None = None
) -> tuple[Graph, list[str]]:
    """A graph of primitive operators, and the tensors that fusion must not cross: those around a kept composite."""
    if passes.default_passes and not is_for_gpu:
        graph = wide_activations(graph)  # first, since a composite's expansion would round its result
    if passes.decompose:
        graph = primitive(graph)
    skipped = (*_FOR_CPUS * is_for_gpu, *_REGROUPING * passes.direct)
    for default in _DEFAULTS if passes.default_passes else ():
        graph = graph if default in skipped else default(graph)
    for further in passes.passes:
        graph = PASSES[further](graph) if isinstance(further, str) else _foreign(further, graph)
    fences = [name for node in graph.nodes if OPERATORS[node.op].expand for name in (*node.inputs, node.output)]
    graph = mark_direct(primitive(graph), passes.direct)
    graph, more = alteration(graph) if alteration else (graph, [])
    graph = (fold_constants if passes.prerun else fold_empty)(graph)
    return graph, [name for name in (*fences, *more) if name in graph.types]


def primitive(graph: Graph) -> Graph:
    while any(OPERATORS[node.op].expand for node in graph.nodes):
        graph = decompose(graph)
    return graph


def _foreign(function: Pass, graph: Graph) -> Graph:
    """Run a caller's pass, and infer every type of its result afresh."""
    label = f"the pass {quoted(getattr(function, '__name__', repr(function)))}"
    result = function(graph)
    if not isinstance(result, Graph):
        raise PipelineError(f"{label} must return a graph, and returned {type(result).__name__}.")
    try:
        result = rewrite(dataclasses.replace(result, places=result.places or places_of(graph)), unchanged)
    except (KeyError, TypeError) as error:
        raise PipelineError(
            f"{label} returned a graph with an unknown tensor, operator or attribute: {error}."
        ) from None
    if (after := _interface(result)) != (before := _interface(graph)):
        raise PipelineError(f"{label} must keep the inputs and outputs, and changed {before} into {after}.")
    return result


def _interface(graph: Graph) -> str:
    ends = graph.inputs, graph.outputs
    return " -> ".join(f"({', '.join(f'{quoted(name)}: {graph.types[name]}' for name in end)})" for end in ends)
