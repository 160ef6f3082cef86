"""One build for a matmul of any number of rows within a factor of two, for models that meet many shapes.

Such code reads its number of rows from a constant in its own object file. A copy with that constant replaced is an
ordinary function of the exact task, and costs neither Python nor LLVM anything.
"""

from __future__ import annotations

import dataclasses
import math

from stages.build.kernel.nodes import ROWS_MARK
from stages.ir.function import Function
from stages.ir.graph import Graph, TensorType
from stages.ir.operators import OPERATORS
from stages.ir.target import CudaTarget, Target
from stages.ir.task import Task

_FEWEST_ROWS = 17  # below that, a register tile should have the exact size


def stretchable(task: Task, target: Target) -> Task | None:
    """The task whose code can stand for this one's, if it is a product with weights and a pointwise epilogue."""
    graph, anchor = task.graph, task.anchor
    if isinstance(target, CudaTarget) or not anchor or anchor.op != "matmul":
        return None
    (lhs, rhs), leading = anchor.inputs, graph.types[anchor.output].shape[:-1]
    is_plain = all(node is anchor or OPERATORS[node.op].scalar for node in graph.nodes)
    is_direct = lhs in graph.inputs and not graph.types[lhs].dtype.is_half and graph.types[rhs].rank == 2
    is_alone = rhs in task.parameters and graph.readers()[rhs] == [anchor] and lhs != rhs
    if not (is_plain and is_direct and is_alone) or math.prod(leading) < _FEWEST_ROWS:
        return None
    most, types = 1 << (math.prod(leading) - 1).bit_length(), dict(graph.types)
    for name, type in graph.types.items():
        if name != rhs and math.prod(type.shape[:-1]) > 1:
            if type.shape[:-1] != leading:
                return None
            types[name] = TensorType((most, type.shape[-1]), type.dtype)
        elif name != rhs:
            types[name] = TensorType(type.shape[-1:], type.dtype)
    flat = Graph(graph.name, graph.inputs, graph.outputs, graph.nodes, types, graph.constants)
    return Task(flat, task.parameters, is_stretchable=True)


def stretched(function: Function, task: Task) -> Function:
    """From the function of `stretchable(task)`."""
    types = task.graph.types
    before, after = function.code.split(ROWS_MARK.to_bytes(8, "little"))
    return dataclasses.replace(
        function,
        code=before + math.prod(types[task.output].shape[:-1]).to_bytes(8, "little") + after,
        inputs=tuple(types[name] for name in task.graph.inputs),
        outputs=(types[task.output],),
    )
