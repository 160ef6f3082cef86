"""Compound operations that rearrange elements, shared by the front ends."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from stages.create import compound
from stages.create.builder import GraphBuilder
from store.errors import PipelineError


def check(emit: GraphBuilder, op: str, x: str, condition: object, problem: str) -> None:
    """Refuse `x` in the words that a shape rule would use."""
    if not condition:
        raise PipelineError(f"{emit.origin or op} cannot take {emit.type(x)}: {problem}.")


def broadcast(emit: GraphBuilder, x: str, shape: Sequence[int]) -> str:
    return x if emit.type(x).shape == tuple(shape) else emit("broadcast", x, shape=tuple(shape))


def along(emit: GraphBuilder, x: str, axis: int, part: slice) -> str:
    """A slice of one axis."""
    return compound.sliced(emit, x, [part if each == axis else slice(None) for each in range(emit.type(x).rank)])


def split(emit: GraphBuilder, x: str, sizes: Sequence[int], axis: int) -> list[str]:
    fits = min(sizes, default=-1) >= 0 and sum(sizes) == emit.type(x).shape[axis]
    check(emit, "split", x, fits, f"parts of sizes {tuple(sizes)} do not make up axis {axis}")
    bounds = itertools.pairwise([0, *itertools.accumulate(sizes)])
    return [along(emit, x, axis, slice(start, stop)) for start, stop in bounds]


def tile(emit: GraphBuilder, x: str, counts: Sequence[int]) -> str:
    shape = emit.type(x).shape
    check(emit, "tile", x, len(counts) == len(shape) and min(counts, default=0) >= 0, "it needs a count for each axis")
    spread = emit.reshape(x, [size for extent in shape for size in (1, extent)])
    copies = broadcast(emit, spread, [size for pair in zip(counts, shape, strict=True) for size in pair])
    return emit.reshape(copies, [count * extent for count, extent in zip(counts, shape, strict=True)])
