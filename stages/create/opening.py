"""Importing a model once for all sizes."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator, Mapping, Sequence

from stages.create.assumptions import Assumptions, guess
from stages.create.frontends.blueprint import Blueprint, ValuesNeededError
from stages.create.settling import settled
from stages.create.stretches import stretchable
from stages.errors import PipelineError, quoted
from stages.ir.allowed_sizes import NoSizesError
from stages.ir.dtypes import Array
from stages.ir.graph import Graph, Shape, Signature
from stages.ir.sizes import SizeNeededError, symbol

_MOST_VARIANTS, _MOST_IMPORTS = 4, 24  # for the sides of branches on sizes


def open_graphs(blueprint: Blueprint, inputs: Mapping[str, Signature], parameters: Mapping[str, Array]) -> list[Graph]:
    """One for each way through the model's branches on sizes, the way of typical sizes first.

    If there are too many ways, or one is only for empty tensors, a last graph takes the rest, and branches as it runs.

    Each open dimension of each input starts as a symbol of its own, whatever its name. Raises why if there is none.
    """
    numbers = itertools.count()
    shapes = {name: _symbolic(name, each, numbers) for name, each in inputs.items()}
    scalars: dict[str, int] = {}
    graphs, errors, pending = list[Graph](), list[PipelineError](), [list[bool]()]

    def begun(forced: Sequence[bool]) -> Assumptions:
        assumptions = Assumptions(forced, scalars, sum(map(len, shapes.values())) + len(scalars))
        for name, signature in inputs.items():
            assumptions.stretchable |= stretchable(signature, shapes[name])
        return assumptions

    for _ in range(_MOST_IMPORTS):
        if not pending or len(graphs) == _MOST_VARIANTS:
            break
        assumptions = begun(forced := pending.pop(0))
        try:
            graphs.append(settled(blueprint.graph(shapes, parameters, assumptions), assumptions))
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
    if pending or (graphs and any(isinstance(each, NoSizesError) for each in errors)):
        (assumptions := begun(())).forks = False
        with contextlib.suppress(PipelineError):
            graph = settled(blueprint.graph(shapes, parameters, assumptions), assumptions)
            graphs += [graph] * any(node.op == "if" for node in graph.nodes)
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
