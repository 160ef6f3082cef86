import random

import numpy as np
import pytest

from stages.build import build_function, space_of
from stages.check.comparison import mismatch
from stages.ir import Schedule, Target
from stages.ir.reference import reference
from stages.ir.sizes import by_number
from stages.run.random_inputs import fill_arguments
from tests.support.kernels import assert_drawn_schedules_are_right, fixed_target, graph_of, only_task, run_fenced
from tests.support.onnx_models import OnnxBuilder
from tests.support.open_models import at_the_edge, compile_open

REDUCTIONS = [
    lambda b, x, axes: b.sigmoid(b.reduce_mean(x, axes)),
    lambda b, x, axes: b.sqrt(b.reduce_sum(b.mul(x, x), axes, keepdims=True)),
    lambda b, x, axes: b.reduce_max(x, axes),
    lambda b, x, axes: b.reduce_any(b.greater(x, 2.9), axes),
    lambda b, x, axes: b.reduce_sum(b.cast(b.mul(x, 99.0), "int32"), axes),
]
SHAPES = [((1, 13, 11, 104), (1, 2)), ((301, 3), (0,)), ((11_003,), (0,)), ((83, 1, 37), (0, 2)), ((97, 7, 9), (0,))]


@pytest.mark.parametrize("seed", range(15))
def test_drawn_schedules_match_the_reference(seed):
    shape, axes = SHAPES[seed // 3]
    graph = graph_of(lambda b, x: REDUCTIONS[seed % 5](b, x, axes), shape)
    assert_drawn_schedules_are_right(graph, "split", seed, threads=random.Random(seed).randint(2, 5))


def test_the_result_does_not_depend_on_the_number_of_threads():
    task = only_task(lambda b, x: b.reduce_sum(x, 0), (500, 40))
    function = build_function(task, Target.parse(threads=3), Schedule.of("split", parts=3, vectors=2))
    first, *others = (run_fenced(function, fill_arguments(task.graph, 0).values(), threads) for threads in (1, 2, 5))
    assert all(np.array_equal(first, each) for each in others)


@pytest.mark.parametrize(
    ("shape", "axes"), [((1, "a", "b", 40), [1, 2]), ((999, "a", "b"), [0]), ((3000, "a"), [0, 1])]
)
def test_one_function_serves_all_sizes(shape, axes):
    b = OnnxBuilder()
    compiled = compile_open(b.model(b("ReduceSum", b.input("x", shape), np.int64(axes), keepdims=0)))
    (code,), target = compiled._specialisations.open_code, Target.parse(threads=3)
    (task,) = code.plan.tasks.values()
    function = build_function(task, target, next(x for x in space_of(task, target) if x.template == "split"))
    for given in ({"a": 1, "b": 1}, {"a": 0, "b": 2}, {"a": 7, "b": 5}, {"a": 16, "b": 33}):
        sizes = code.program.at([tuple(given.get(dim, dim) for dim in shape)]).sizes.tolist()
        graph = task.given(by_number(sizes)).graph
        inputs = {name: at_the_edge(each, last=True) for name, each in fill_arguments(graph, 0).items()}
        actual = run_fenced(function.at(sizes), list(inputs.values()), 2)
        assert mismatch({task.output: actual}, reference(graph, inputs), 3e-5) is None, given


def test_it_is_the_default_where_threads_would_read_each_others_lines():
    def default(*shape):
        return space_of(only_task(lambda b, x: b.reduce_mean(x, (1, 2)), shape), fixed_target()).default.template

    assert default(1, 28, 28, 144) == "split"
    assert default(2, 28, 28, 144) == default(1, 3, 3, 144) == "rows"
