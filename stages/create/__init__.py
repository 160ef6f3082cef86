"""Create: from a model to a graph, and from a graph to tasks."""

from stages.create.model import Model, load_graph
from stages.create.netbuilder import NetBuilder, Tensor
from stages.create.stage import create
from stages.create.tasks import plan_of

__all__ = ["Model", "NetBuilder", "Tensor", "create", "load_graph", "plan_of"]
