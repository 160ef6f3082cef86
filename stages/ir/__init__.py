"""The vocabulary that the stages share. The messages of `stages.flow` are public under this name too."""

from typing import TYPE_CHECKING

from stages.host.imports import lazily

__all__ = [
    "Built",
    "Candidate",
    "DType",
    "Failed",
    "Function",
    "Graph",
    "Measurement",
    "Node",
    "Offload",
    "Passed",
    "Plan",
    "Ran",
    "Schedule",
    "SharedTensors",
    "Signature",
    "Space",
    "Target",
    "Task",
    "TensorType",
    "WorkerError",
    "WorkerTimeoutError",
]

if TYPE_CHECKING:
    from stages.flow.messages import Built, Candidate, Failed, Measurement, Passed, Ran
    from stages.flow.offload import Offload, WorkerError, WorkerTimeoutError
    from stages.flow.tensors import SharedTensors
    from stages.ir.dtypes import DType
    from stages.ir.function import Function
    from stages.ir.graph import Graph, Node, Signature, TensorType
    from stages.ir.schedule import Schedule, Space
    from stages.ir.target import Target
    from stages.ir.task import Plan, Task
else:
    __getattr__, __dir__ = lazily(
        __name__,
        {
            "stages.ir.dtypes": ("DType",),
            "stages.ir.function": ("Function",),
            "stages.ir.graph": ("Graph", "Node", "Signature", "TensorType"),
            "stages.flow.messages": ("Built", "Candidate", "Failed", "Measurement", "Passed", "Ran"),
            "stages.flow.offload": ("Offload", "WorkerError", "WorkerTimeoutError"),
            "stages.ir.schedule": ("Schedule", "Space"),
            "stages.flow.tensors": ("SharedTensors",),
            "stages.ir.target": ("Target",),
            "stages.ir.task": ("Plan", "Task"),
        },
    )
