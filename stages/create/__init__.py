"""Create: from a model to a graph, and from a graph to tasks."""

from stages.create.model import Blueprint, Model, ValuesNeededError, load_graph, open_model
from stages.create.netbuilder import NetBuilder, Tensor
from stages.create.passes import Pass, Passes
from stages.create.passes.rewrite import rewrite
from stages.create.stage import create
from stages.create.tasks import plan_of
from stages.ir.graph import Signature

__all__ = [
    "Blueprint",
    "Model",
    "NetBuilder",
    "Pass",
    "Passes",
    "Signature",
    "Tensor",
    "ValuesNeededError",
    "create",
    "load_graph",
    "open_model",
    "plan_of",
    "rewrite",
]
