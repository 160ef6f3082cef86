"""The pieces of a line that is concatenated or padded.

Within one piece the bounds decide every test of the position. So code that goes piece by piece has plain loads, where
a vector that might lie anywhere tests its way to its piece, and loads under a mask from each that it could touch.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence

from stages.build.kernel.builder import Kernel
from stages.build.kernel.nodes import parts
from stages.build.kernel.strips import Strips, even_sizes
from stages.ir.scalar.expr import Call, Computed, Const, Expr, IndexValue, Primitive, below
from stages.ir.scalar.index import Index, ceil_div, variable
from stages.ir.sizes import is_open


def seams(element: Callable[[Index], Expr], length: int) -> list[int]:
    """The places in a line at which a new piece begins, in order. An open line counts as one piece."""
    if is_open(length) or length < 2:
        return []
    at, found = variable(length), set[int]()
    for part in parts(element(at)):
        match part:
            case Call(primitive=Primitive.LT, arguments=(IndexValue() as tested, Const() as limit)):
                if tested.index in (at, -at):
                    found.add(int(limit.value if tested.index == at else 1 - limit.value))
    return sorted(each for each in found if 0 < each < length)


def by_cases(kernel: Kernel, index: Index, edges: Sequence[int]) -> Iterator[Index]:
    """Opens a branch for each two neighbouring edges, and yields `index` as known to lie between them."""
    if len(edges) == 2:
        yield kernel.bind(Index.of(Computed(IndexValue(index), edges[0], edges[1] - 1)))
        return
    middle = len(edges) // 2
    with kernel.when(below(index, edges[middle])):
        yield from by_cases(kernel, index, edges[: middle + 1])
    with kernel.otherwise():
        yield from by_cases(kernel, index, edges[middle:])


def strips_of_pieces(kernel: Kernel, edges: Sequence[int], lanes: int, vectors: int = 1) -> Iterator[list[Index]]:
    """Opens a loop over each piece in turn, and yields the vectors of its strip."""
    for start, stop in itertools.pairwise(edges):
        width = min(lanes, 1 << (stop - start).bit_length() - 1)  # any other would need a mask
        strips = Strips.of(stop - start, width, *even_sizes(ceil_div(stop - start, width), [vectors]))
        with kernel.loop(0, strips.count) as strip:
            yield [start + vector for vector in strips.indices(strip)]
