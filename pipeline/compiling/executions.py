"""Which tasks one call of a model with control runs, how often, and at which sizes."""

from __future__ import annotations

import math
import time
from collections import Counter
from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
import numpy.typing as npt

from stages.ir.dtypes import Array
from stages.ir.graph import Shape
from stages.ir.task import Plan
from stages.ir.workload import listed, typical_sizes
from stages.run.executable import Executable

#: By the key of each task that ran, and then by the sizes, of which those that it does not depend on are 0.
Executions: TypeAlias = dict[str, Counter[Shape]]


def executions_of(
    plan: Plan, program: Executable, inputs: Mapping[str, npt.ArrayLike], seconds: float = math.inf
) -> Executions:
    """Raises TimeoutError at the first step that ends after so many seconds."""
    numbers = {key: np.array(list(typical_sizes(task.graph)), np.intp) for key, task in plan.tasks.items()}
    met, deadline = Counter[tuple[str, Shape]](), time.monotonic() + seconds

    def visit(number: int, sizes: Array, _: object) -> None:
        key = plan.steps[number].task
        met[key, tuple(sizes[numbers[key]].tolist())] += 1
        if time.monotonic() > deadline:
            raise TimeoutError

    program.follow(inputs, visit)
    found: Executions = {}
    for (key, values), count in met.items():
        found.setdefault(key, Counter())[listed(dict(zip(numbers[key].tolist(), values, strict=True)))] = count
    return found
