"""The limits on a model. They lie far above real ones, so that a damaged file is refused before it costs much.

`GraphBuilder` holds every graph to them. A parser calls the checks itself wherever it loops, recurses or allocates by
a number that it has read. Each takes a phrase for what is being measured, such as `the tensor "w"`.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from stages.errors import PipelineError, UnsupportedError
from stages.host.system import require_memory
from stages.ir.sizes import is_open

__all__ = [
    "MOST_COMPUTED_BYTES",
    "MOST_NESTING",
    "MOST_NODES",
    "MOST_RANK",
    "MOST_TENSOR_BYTES",
    "require_computable",
    "require_memory",
    "require_nesting",
    "require_nodes",
    "require_shape",
    "require_table",
]

MOST_NODES = 200_000  # with functions inlined and loops unrolled
MOST_RANK = 32  # half of NumPy's, since windows and tiling double a rank
MOST_NESTING = 24  # of branches, loops and functions within each other; protobuf parses about 30
MOST_TENSOR_BYTES = 1 << 40
MOST_COMPUTED_BYTES = 2 << 30  # of constants that are made out of sizes, such as a range or a mask
_GROWTH = 16  # of weights on their way, as from int8 through several steps in float32


def require_nodes(count: int, owner: str = "the model") -> None:
    if count > MOST_NODES:
        raise UnsupportedError(
            f"{owner} comes to more than {MOST_NODES:,} operators, which is the limit. Export it in parts."
        )


def require_nesting(depth: int, owner: str = "the model") -> None:
    if depth > MOST_NESTING:
        raise UnsupportedError(
            f"{owner} is nested more than {MOST_NESTING} levels deep, which is the limit. Export it flattened."
        )


def require_shape(shape: Sequence[int], itemsize: int, owner: str) -> int:
    """Returns the tensor's size in bytes."""
    if len(shape) > MOST_RANK:
        raise UnsupportedError(f"{owner} has {len(shape)} dimensions, and the limit is {MOST_RANK}. Merge some.")
    shape = [extent for extent in shape if not is_open(extent)]  # those are held to the limit in each call
    if min(shape, default=0) < 0:
        raise PipelineError(f"{owner} has the shape {tuple(shape)}, with a size below 0. Export the model again.")
    nbytes = math.prod(shape) * itemsize
    # The other sizes of an empty tensor still become strides and loop bounds.
    if (nbytes or math.prod(filter(None, shape)) * itemsize) > MOST_TENSOR_BYTES:
        raise UnsupportedError(
            f"{owner} has the shape {tuple(shape)}, and the limit for a tensor is {MOST_TENSOR_BYTES >> 40} TiB. "
            "Use smaller shapes."
        )
    return nbytes


def require_computable(nbytes: int, owner: str, weights: int = 0) -> None:
    """Of constants that compiling computes. They may be larger in proportion to the bytes of the model's `weights`."""
    if nbytes > (most := MOST_COMPUTED_BYTES + _GROWTH * weights):
        raise UnsupportedError(
            f"{owner} needs {nbytes / 2**30:,.1f} GiB of constants to be computed when compiling, and the limit is "
            f"{most / 2**30:,.1f}. Use smaller shapes, or make that tensor an input."
        )
    require_memory(nbytes, owner)


def require_table(elements: int, owner: str) -> None:
    """Before an importer has NumPy make so many positions or coefficients."""
    require_computable(8 * elements, owner)
