"""Building a model in code."""

from stages.create.netbuilder.convolutions import Convolutions
from stages.create.netbuilder.movement import Movement
from stages.create.netbuilder.pointwise import Pointwise
from stages.create.netbuilder.pools import Pools
from stages.create.netbuilder.reductions import Reductions
from stages.create.netbuilder.tensors import Tensor

__all__ = ["NetBuilder", "Tensor"]


class NetBuilder(
    Convolutions,
    Pools,
    Movement,
    Pointwise,
    Reductions,
):
    """Makes a graph by method calls. Images are `(batch, channel, *spatial)`, and arithmetic broadcasts as in NumPy."""
