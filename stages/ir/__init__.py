"""The vocabulary that the stages share."""

from typing import TYPE_CHECKING

from store.lazy import lazily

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
    from stages.ir.dtypes import DType
    from stages.ir.function import Function
    from stages.ir.graph import Graph, Node, Signature, TensorType
    from stages.ir.messages import Built, Candidate, Failed, Measurement, Passed, Ran
    from stages.ir.offload import Offload, WorkerError, WorkerTimeoutError
    from stages.ir.schedule import Schedule, Space
    from stages.ir.shared import SharedTensors
    from stages.ir.target import Target
    from stages.ir.task import Plan, Task
else:
    __getattr__, __dir__ = lazily(
        __name__,
        {
            "dtypes": ("DType",),
            "function": ("Function",),
            "graph": ("Graph", "Node", "Signature", "TensorType"),
            "messages": ("Built", "Candidate", "Failed", "Measurement", "Passed", "Ran"),
            "offload": ("Offload", "WorkerError", "WorkerTimeoutError"),
            "schedule": ("Schedule", "Space"),
            "shared": ("SharedTensors",),
            "target": ("Target",),
            "task": ("Plan", "Task"),
        },
    )
