import numpy as np
import pytest

from stages.build import build_function, space_of
from stages.create.builder import GraphBuilder
from stages.ir import DType, Target, TensorType
from stages.ir.sizes import symbol
from stages.ir.task import Task
from tests.support.kernels import RUNNABLE, normal, run_fenced
from tests.support.open_models import at_the_edge


def cases(size):
    x = normal(size)
    yield from (x, np.abs(x) + 1, -np.abs(x) - 1, np.zeros_like(x), -np.zeros_like(x))
    for place in {0, size // 2, size - 1} if size else ():
        for value in (9, -9, np.inf, -np.inf, np.nan, -np.nan):
            yield np.where(np.arange(size) == place, np.float32(value), x)


@pytest.mark.parametrize("name", RUNNABLE)
@pytest.mark.parametrize("declared", [1, 7, 203, symbol(0, 500)], ids=str)
def test_both_ends_are_those_of_numpy_wherever_they_lie(declared, name):
    emit, target = GraphBuilder("span"), Target.parse(name, threads=3)
    x = emit.input("x", TensorType((declared,), DType.FLOAT32))
    task = Task(emit.finish({"y": emit("span", x)}), frozenset())
    for schedule in space_of(task, target):
        function = build_function(task, target, schedule)
        for size in (0, 1, 64, 203) if task.is_open else (declared,):
            for x in cases(size):
                ends = run_fenced(function.at((size,)), [at_the_edge(x, last=True)], target.threads)
                np.testing.assert_array_equal(ends, [x.min(initial=0), x.max(initial=0)], str(schedule))
