"""Building a model in code."""

from stages.create.frontends.netbuilder.activations import Activations
from stages.create.frontends.netbuilder.convolutions import Convolutions
from stages.create.frontends.netbuilder.distributions import Distributions
from stages.create.frontends.netbuilder.functions import Functions
from stages.create.frontends.netbuilder.logic import Logic
from stages.create.frontends.netbuilder.movement import Movement
from stages.create.frontends.netbuilder.pointwise import Pointwise
from stages.create.frontends.netbuilder.pools import Pools
from stages.create.frontends.netbuilder.quantisation import Quantisation
from stages.create.frontends.netbuilder.reductions import Reductions
from stages.create.frontends.netbuilder.serial import Serial
from stages.create.frontends.netbuilder.tensors import Tensor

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
