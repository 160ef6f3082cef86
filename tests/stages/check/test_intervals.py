import numpy as np
import pytest

import pipeline
from stages.check.comparison import mismatch, task_intervals, task_mismatch, tolerance
from stages.ir.reference import reference
from stages.run.random_inputs import fill_arguments
from tests.support.kernels import graph_of

SIZE = (300, 400)
# Each has elements that float32 and float64 put on different sides of a step.
STEPS = {
    "floor": (lambda b, x: b.floor(b.mul(x, 3001)), [SIZE]),
    "cast": (lambda b, x: b.cast(b.mul(b.exp(x), 100), "int32"), [SIZE]),
    "parity": (lambda b, x: b.bitwise_and(b.cast(b.mul(x, 3001), "int32"), 1), [SIZE]),
    "comparison": (lambda b, x: b.greater(b.add(b.mul(x, 1e-5), 1), 1), [SIZE]),
    "equality": (lambda b, x: b.equal(b.exp(b.mul(x, 1e-4)), 1), [SIZE]),
    "remainder": (lambda b, x: b.mod(b.mul(x, 3001), 1), [SIZE]),
    "quantised product": (lambda b, x, y: b.quantize(b.matmul(x, y), 0.004, dtype="int16"), [(500, 300), (300, 500)]),
    "product of steps": (lambda b, x, y: b.matmul(b.round(b.mul(x, 301)), y), [SIZE, (400, 9)]),
    "sum of steps": (lambda b, x: b.reduce_sum(b.cast(b.mul(x, 3001), "int32"), [1]), [SIZE]),
    "ranking": (lambda b, x: b.argmax(b.add(b.mul(x, 1e-5), 1), 1), [(500, 4)]),
}


@pytest.mark.parametrize("name", STEPS)
def test_a_right_kernel_passes_at_a_step_and_a_fault_beside_it_does_not(name):
    make, shapes = STEPS[name]
    graph = graph_of(make, *shapes)
    inputs = fill_arguments(graph, 0)
    outputs, expected = pipeline.compile(graph).run(inputs), reference(graph, inputs)
    allowed = task_intervals(graph, inputs)
    assert mismatch(outputs, expected, tolerance(graph))
    assert mismatch(outputs, expected, tolerance(graph), allowed) is None

    low, _, high = allowed["y"]
    assert (low == high).mean() > 0.9 or name == "product of steps"
    y, at = outputs["y"], np.unravel_index(np.argmax(low == high), low.shape)
    y[at] = not y[at] if y.dtype == bool else y[at] + 1
    assert "wrong in 1 of" in mismatch(outputs, expected, tolerance(graph), allowed)


@pytest.mark.parametrize(
    ("right", "faulty"),
    [
        (lambda b, x: b.greater(b.relu(b.sin(x)), 0), lambda b, x: b.greater_equal(b.relu(b.sin(x)), 0)),
        (lambda b, x: b.floor(b.mul(b.round(x), 2)), lambda b, x: b.floor(b.sub(b.mul(b.round(x), 2), 1e-6))),
        (lambda b, x: b.floor(b.exp(x)), lambda b, x: b.floor(b.mul(b.exp(x), 1.0001))),
        (lambda b, x: b.floor(b.exp(x)), lambda b, x: b.mul(x, np.nan)),
    ],
)
def test_the_leeway_hides_no_fault_at_exact_ties_or_of_a_small_size(right, faulty):
    graph = graph_of(right, SIZE)
    inputs = fill_arguments(graph, 0)
    assert task_mismatch(graph, inputs, pipeline.compile(graph_of(faulty, SIZE)).run(inputs))


def test_a_task_with_no_step_has_no_leeway_on_drawn_values():
    graph = graph_of(lambda b, x, y: b.matmul(x, y), (5, 7), (7, 9))
    inputs = fill_arguments(graph, 0)
    y = reference(graph, inputs)["y"]
    assert task_mismatch(graph, inputs, {"y": np.float32(y + 1.5 * tolerance(graph) * np.abs(y).max())})


async def test_tuning_calls_no_kernel_with_a_step_wrong(tmp_path):
    graph = graph_of(lambda b, x: b.cast(b.mul(x, 3001), "int32"), SIZE)
    async with pipeline.Tuner(graph, log=tmp_path / "tuning.db", trials=2) as tuner:
        outcomes = [event.outcome async for event in tuner if event.kind == "trial"]
    assert set(outcomes) == {"ok"}
