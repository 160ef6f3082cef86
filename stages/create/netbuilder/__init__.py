"""Building a model in code."""

from stages.create.netbuilder.layers import Layers
from stages.create.netbuilder.movement import Movement
from stages.create.netbuilder.pointwise import Pointwise
from stages.create.netbuilder.reductions import Reductions
from stages.create.netbuilder.tensors import Tensor

__all__ = ["NetBuilder", "Tensor"]


class NetBuilder(
    Layers,
    Movement,
    Pointwise,
    Reductions,
):
    """Makes a graph by method calls. Images are `(batch, channel, *spatial)`, and arithmetic broadcasts as in NumPy."""
