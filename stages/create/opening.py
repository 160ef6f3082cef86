"""Importing a model once for all sizes."""

from __future__ import annotations

import dataclasses
import itertools
import random
from collections.abc import Iterator, Mapping, Sequence

from stages.create.assumptions import Assumptions, guess
from stages.create.frontends.blueprint import Blueprint, ValuesNeededError
from stages.create.stretches import stretchable
from stages.errors import PipelineError, quoted
from stages.ir.dtypes import Array
from stages.ir.graph import Graph, Shape, Signature
from stages.ir.scalar.index import Symbol
from stages.ir.sizes import Condition, Guard, SizeNeededError, Truth, substituted, symbol, symbols_of, typical

_MOST_VARIANTS, _MOST_IMPORTS = 4, 24  # for the sides of branches on sizes
_MOST_GUESSES = 3000
_NEAR = (*(1 << power for power in range(15)), *range(3, 13), 24, 48, 96, 224, 384, 576, 640, 768)


def open_graphs(blueprint: Blueprint, inputs: Mapping[str, Signature], parameters: Mapping[str, Array]) -> list[Graph]:
    """One for each way through the model's branches on sizes, the way of typical sizes first.

    Each open dimension of each input starts as a symbol of its own, whatever its name. Raises why if there is none.
    """
    numbers = itertools.count()
    shapes = {name: _symbolic(name, each, numbers) for name, each in inputs.items()}
    scalars: dict[str, int] = {}
    graphs, errors, pending = list[Graph](), list[PipelineError](), [list[bool]()]
    for _ in range(_MOST_IMPORTS):
        if not pending or len(graphs) == _MOST_VARIANTS:
            break
        forced = pending.pop(0)
        assumptions = Assumptions(forced, scalars)
        for name, signature in inputs.items():
            assumptions.stretchable |= stretchable(signature, shapes[name])
        try:
            graphs.append(_settled(blueprint.graph(shapes, parameters, assumptions), assumptions))
        except ValuesNeededError as error:
            if new := [name for name in error.names if name not in scalars and _is_count(inputs[name])]:
                scalars |= {name: symbol(next(numbers), 16) for name in new}
                graphs, pending = [], [[]]
                continue
            errors.append(error)
        except PipelineError as error:
            errors.append(error)
        made = assumptions.choices
        pending += ([*made[:at], not made[at]] for at in range(len(forced), len(made)))
    if not graphs:
        raise errors[0] if errors else SizeNeededError("the model has too many branches on sizes")
    return graphs


def _is_count(signature: Signature) -> bool:
    return not signature.dtype.is_float and signature.shape is not None and set(signature.shape) <= {1}


def _symbolic(name: str, signature: Signature, numbers: Iterator[int]) -> Shape:
    if (shape := signature.shape) is None:
        raise SizeNeededError(f"the input {quoted(name)} has no rank")
    return tuple(
        dim if isinstance(dim, int) else symbol(next(numbers), guess(signature, axis)) for axis, dim in enumerate(shape)
    )


def _settled(graph: Graph, assumptions: Assumptions) -> Graph:
    """With only the symbols that were not solved for, and with typical values that the guards allow.

    Each is numbered by its place in a call's sizes: all dimensions of all inputs, and then the scalars.
    """
    guards, scalars = assumptions.guards(), assumptions.scalars
    extents = [size for name in graph.inputs for size in graph.types[name].shape]
    places = {each: place for place, size in enumerate((*extents, *scalars.values())) for each in symbols_of(size)}
    # No schedule can be chosen for a task that is empty.
    used = dict.fromkeys(size for type in graph.types.values() if 0 not in type.shape for size in type.shape)
    filled: Iterator[Truth] = (assumptions.known(size) > 0 for size in used)
    wishes = [Guard(each, "with no empty tensor") for each in filled if isinstance(each, Condition)]
    chosen = _allowed([each for each in places if each not in assumptions.solved], [*guards, *wishes])
    renamed = {each: symbol(places[each], value) for each, value in chosen.items()}

    def final(each: Symbol) -> int:
        return substituted(assumptions.value(each), renamed.__getitem__)

    reasons = {places[each]: reason for each, reason in assumptions.reasons.items()}
    return dataclasses.replace(graph, guards=tuple(guards), scalars=scalars, reasons=reasons).given(final)


def _allowed(symbols: Sequence[Symbol], guards: Sequence[Guard]) -> dict[Symbol, int]:
    """Values near the guesses. Each guard that fails has its symbols drawn again, from ever further away."""
    values, dice = {each: each.typical for each in symbols}, random.Random(0)
    for attempt in range(_MOST_GUESSES):
        if not (failed := next((each for each in guards if not each.condition.given(values.__getitem__)), None)):
            return values
        size, changed = failed.condition.size, dice.choice(symbols_of(failed.condition.size))
        nearest = sorted(_NEAR, key=lambda near: max(near, changed.typical) / min(near, changed.typical))
        tried = [*nearest[: 2 + attempt], abs(typical(size) - changed.typical), dice.randrange(1, 2 + attempt)]
        fitting = [each for each in tried if failed.condition.given({**values, changed: each}.__getitem__)]
        values[changed] = (
            (fitting[0] if attempt < len(_NEAR) else dice.choice(fitting)) if fitting else dice.choice(tried)
        )
    raise SizeNeededError(f"no sizes were found that it can take ({failed and failed.problem})")
