"""The transposed attention template's space, and its estimates."""

from __future__ import annotations

from collections.abc import Iterator

from stages.build.cpu import costs
from stages.build.cpu.contraction.space import UNHIDDEN_NEAR, step_cycles
from stages.build.cpu.transposed_attention.chain import SINGLE, Chain, varies
from stages.build.cpu.transposed_attention.nest import PASS, TransposedKnobs, tile_rows
from stages.ir.scalar.index import ceil_div, round_up
from stages.ir.sizes import is_open, typical
from stages.ir.target import Target
from stages.ir.task import Task

_MOST_VECTORS = 4
_TOTAL = 4.0  # cycles to start and finish one accumulator
_COPY, _TURN = 2.0, 5.0  # cycles to copy a vector, and to transpose it
_OPEN_KEYS = 0.88  # they cost the other templates masks and tails, which their estimates for a typical size leave out
_DECODER = 2.0  # with a past, most calls have one query, whatever is typical of the sizes


def space(task: Task, target: Target) -> Iterator[tuple[TransposedKnobs, float]]:
    if not (chain := Chain.of(task)):
        return
    batch, queries, keys = typical((chain.batch, chain.queries, chain.keys))
    width, itemsize, size = target.lanes(SINGLE), SINGLE.itemsize, chain.size()
    count, operands = ceil_div(queries, width), keys * (chain.depth + chain.width)
    masks = [keys for side in chain.sides if varies(chain.shape(side[0]), -2) and not chain.is_packed(side)]
    turned = sum(round_up(each, width) for each in (chain.depth, chain.width, *masks))
    copies, core = ceil_div(batch, target.threads), costs.core_of(target)
    # All but a thread's first of the batch have been fetched ahead.
    edges = costs.simple_kernel(0, task.nbytes // 2 // max(copies, 1), batch * count, target)
    edges += copies * (operands / width * _COPY + costs.streaming(operands * itemsize, target))

    def cycles(vectors: int, knobs: TransposedKnobs) -> float:
        """Of a strip."""
        total = keys * vectors * size / costs.VECTOR_PORTS * (1 + 1 / knobs.together) + vectors * turned * _TURN
        for extent, terms, passes in ((chain.keys, chain.depth, 1), (chain.width, keys, max(ceil_div(keys, PASS), 1))):
            rows = tile_rows(extent, vectors, target)
            tile = terms * step_cycles(rows, vectors, core) + passes * rows * vectors * _TOTAL
            line = vectors * width * itemsize
            if terms / passes * (line + costs.CACHE_LINE) > target.l1_bytes * 3 / 4:  # each tile fetches its panel
                tile += UNHIDDEN_NEAR * terms * line / core.l2_rate
            total += ceil_div(typical(extent), rows) * tile
        moved = (operands + keys * vectors * width * (2 * len(chain.folds) + 1)) * itemsize
        return total + UNHIDDEN_NEAR * costs.refetching(moved, (operands + keys * vectors * width) * itemsize, target)

    factor = _OPEN_KEYS if is_open(chain.keys) else 1.0
    if is_open(chain.queries) and chain.queries != chain.keys:
        factor = _DECODER
    most = _MOST_VECTORS if is_open(chain.queries) else min(_MOST_VECTORS, count)
    for vectors in range(1, most + 1):
        for together in sorted({round_up(each, vectors) for each in (3, 6)}):
            knobs = TransposedKnobs(vectors, together)
            # An open number of queries leaves any remainder.
            rest = min((vectors - 1) / 2, count) if is_open(chain.queries) else count % vectors
            each = (count - rest) * cycles(vectors, knobs) / vectors + rest * cycles(1, knobs)
            share = costs.largest_share(max(batch * ceil_div(count, vectors), 1), target.threads)
            yield knobs, factor * share * batch * each + edges
