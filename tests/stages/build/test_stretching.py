import dataclasses
import random

import numpy as np
import pytest

import pipeline
from stages.build import build_function, space_of
from stages.build.stretching import stretchable, stretched
from stages.check.comparison import task_mismatch
from stages.ir import Target
from stages.run.random_inputs import fill_arguments
from tests.support.kernels import RUNNABLE, normal, only_task, run_fenced
from tests.support.onnx_models import OnnxBuilder, onnxruntime_outputs


def layer(*leading, inner=40, outer=50):
    def make(b, x, skip, gate):
        return b.mul(b.add(b.add(b.matmul(x, b.constant(normal(inner, outer))), b.constant(normal(outer))), skip), gate)

    return only_task(make, (*leading, inner), (*leading, outer), (*leading, 1))


@pytest.mark.parametrize("seed", range(8))
def test_one_build_is_right_for_every_number_of_rows_that_it_serves(seed):
    dice = random.Random(seed)
    target = dataclasses.replace(Target.parse(dice.choice(RUNNABLE), dice.randint(1, 5)), l1_bytes=2 << 10)
    most, inner = dice.choice((32, 64, 256)), dice.choice((40, 512))
    tasks = [layer(*rows, inner=inner) for rows in ((most // 2 + 1,), (most - 1, 1), (4, most // 4), (3, most // 4))]
    (common,) = {stretchable(task, target) for task in tasks[::2]} | {stretchable(tasks[-1], target)}
    function = build_function(common, target, dice.choice(list(space_of(common, target))))
    for task in tasks:
        inputs = fill_arguments(task.graph, seed)
        result = run_fenced(stretched(function, task), inputs.values(), target.threads)
        assert task_mismatch(task.graph, inputs, {task.output: result}) is None


@pytest.mark.parametrize(
    ("make", "shapes"),
    [
        (lambda b, x, y: b.matmul(x, y), [(40, 8), (8, 8)]),
        (lambda b, x: b.matmul(b.relu(x), b.constant(normal(8, 8))), [(40, 8)]),
        (lambda b, x, y: b.add(b.matmul(x, b.constant(normal(8, 8))), y), [(2, 20, 8), (20, 8)]),
        (lambda b, x: b.add(b.matmul(x, w := b.constant(normal(20, 20))), w), [(20, 20)]),
        (lambda b, x: b.matmul(x, b.constant(normal(8, 8))), [(16, 8)]),
    ],
    ids=["no weights", "prologue", "some rows broadcast", "weights read by row", "few rows"],
)
def test_a_task_that_is_not_the_same_for_each_row_keeps_its_own_code(make, shapes):
    assert stretchable(only_task(make, *shapes), Target.parse()) is None


def test_later_shapes_of_a_model_share_the_code_of_their_products(monkeypatch):
    b = OnnxBuilder()
    model = b.model(b("Relu", b("MatMul", b.input("x", ("batch", "length", 24)), b.normal(24, 56, spread=0.2))))
    compiled, built = pipeline.compile(model), set()
    monkeypatch.setattr(
        "pipeline.compiling.compiler.build_function",
        lambda task, *rest: built.add(task) or build_function(task, *rest),
    )
    for shape in ((1, 50), (1, 33), (2, 32), (7, 7)):
        inputs = {"x": normal(*shape, 24)}
        (ours,), (theirs,) = compiled.run(inputs).values(), onnxruntime_outputs(model, inputs).values()
        np.testing.assert_allclose(ours, theirs, atol=2e-6)
    assert sorted(task.is_stretchable for task in built) == [False, True]
