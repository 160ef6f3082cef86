"""Which operands of a pointwise operator may turn out to have a size of 1, and broadcast.

Elsewhere, two open sizes that meet are taken to be equal. That keeps one symbol for a batch or a length, on which
fusion depends. So only a dimension of an input is stretched, before any layer has read it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from stages.ir.graph import Shape, Signature
from stages.ir.scalar.index import LARGEST_SYMBOL
from stages.ir.shapes import is_name
from stages.ir.sizes import is_open, larger, smaller


def stretchable(signature: Signature, shape: Shape) -> dict[int, str | None]:
    """The open dimensions of an input that may broadcast, with their names. Ids and masks are meant to match."""
    dims = zip(shape, signature.shape or (), strict=True) if signature.dtype.is_float else ()
    return {size: dim if is_name(dim) else None for size, dim in dims if is_open(size)}


def broadcast_size(a: int, b: int) -> int:
    """The greater, except that 0 wins over 1."""
    return smaller(larger(a, b), smaller(a, b) * LARGEST_SYMBOL)


def stretched_shapes(
    shapes: Sequence[Shape], stretchable: dict[int, str | None], is_raw: Callable[[int], bool]
) -> list[Shape]:
    """For each operand. `stretchable` has the dimensions' names, and gains the sizes that two of them broadcast to.

    Dimensions of one name are meant to be equal, and so is one that meets a computed size, as a mask meets scores.
    """
    results = list(map(list, shapes))
    for axis in range(-max(map(len, shapes)), 0):
        sizes = {at: shape[axis] for at, shape in enumerate(shapes) if len(shape) >= -axis and shape[axis] != 1}
        are_plain = all(size in stretchable or not is_open(size) for size in sizes.values())
        if not are_plain or len({stretchable.get(size) or size for size in sizes.values()}) < 2:
            continue
        loose = [at for at, size in sizes.items() if size in stretchable and is_raw(at)]
        joint, *others = [size for at, size in sizes.items() if at not in loose][:1] or dict.fromkeys(sizes.values())
        for size in others:
            joint = broadcast_size(joint, size)
            stretchable.setdefault(joint, None)
        for at in loose:
            results[at][axis] = joint
    return list(map(tuple, results))
