"""Create: from a model to a graph, and from a graph to tasks."""

from stages.create.frontends import Model
from stages.create.frontends.netbuilder import NetBuilder, Tensor
from stages.create.passes import Pass
from stages.create.passes.rewrite import rewrite
from stages.create.stage import create

__all__ = ["Model", "NetBuilder", "Pass", "Tensor", "create", "rewrite"]
