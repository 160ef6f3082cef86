import numpy as np
import pytest

from stages.build import build_function
from stages.ir import Target
from stages.run import Instruction, Scope
from store.errors import PipelineError
from tests.kernels import normal, only_task

X, W = np.round(normal(2, 9, 9) * 4)


@pytest.fixture(scope="module")
def product():
    task = only_task(lambda b, x: b.matmul(x, W), X.shape)
    return Instruction(build_function(task, Target.parse(threads=2)), ["x", "w"], ["y"]).finalise()


@pytest.mark.parametrize("threads", [None, 1, 3])
def test_an_instruction_reads_and_writes_a_scope_on_any_team(product, threads):
    scope = Scope()
    scope.set("x", X), scope.declare("y", X.shape)
    for weights in (W, -W):
        scope.set("w", weights)
        product.run(scope, threads)
        np.testing.assert_array_equal(scope["y"], X @ weights)


@pytest.mark.parametrize(
    ("outputs", "message"),
    [
        ({}, 'no array was given for the argument "y"'),
        ({"y": X}, 'overlaps "x"'),
        ({"y": np.zeros((9, 9))}, "writable, C-contiguous"),
        ({"y": np.zeros((9, 8), np.float32)}, "writable, C-contiguous"),
        ({"y": np.zeros((9, 9), np.float32, order="F")}, "writable, C-contiguous"),
        ({"y": np.frombuffer(X.tobytes(), np.float32).reshape(9, 9)}, "writable, C-contiguous"),
    ],
)
def test_an_output_that_cannot_be_written_in_place_is_refused(product, outputs, message):
    with pytest.raises(PipelineError, match=message):
        product.run({"x": X, "w": W, **outputs})


@pytest.mark.parametrize("threads", [0, -1, 1.5, 100_000])
def test_a_bad_thread_count_is_refused(product, threads):
    with pytest.raises(PipelineError, match="threads must be a whole number"):
        product.run({"x": X, "w": W, "y": np.zeros_like(X)}, threads)


def test_every_argument_needs_a_name(product):
    with pytest.raises(PipelineError, match="2 inputs and 1 outputs"):
        Instruction(product.function, ["x"], ["y"])
