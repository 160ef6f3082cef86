"""Building a model in code."""

from stages.create.netbuilder.activations import Activations
from stages.create.netbuilder.convolutions import Convolutions
from stages.create.netbuilder.distributions import Distributions
from stages.create.netbuilder.functions import Functions
from stages.create.netbuilder.logic import Logic
from stages.create.netbuilder.movement import Movement
from stages.create.netbuilder.pointwise import Pointwise
from stages.create.netbuilder.pools import Pools
from stages.create.netbuilder.quantisation import Quantisation
from stages.create.netbuilder.reductions import Reductions
from stages.create.netbuilder.serial import Serial
from stages.create.netbuilder.tensors import Tensor

__all__ = ["NetBuilder", "Tensor"]


class NetBuilder(
    Convolutions,
    Pools,
    Movement,
    Activations,
    Pointwise,
    Functions,
    Logic,
    Quantisation,
    Distributions,
    Reductions,
    Serial,
):
    """Makes a graph by method calls. Images are `(batch, channel, *spatial)`, and arithmetic broadcasts as in NumPy."""
