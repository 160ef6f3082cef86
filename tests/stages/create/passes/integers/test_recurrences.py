import numpy as np
import pytest

import pipeline
from stages.create.frontends import load_graph
from stages.create.partition.tasks import plan_of
from stages.ir import Target
from tests.support.kernels import RUNNABLE, assert_drawn_schedules_are_right
from tests.support.microsoft_models import quantised_lstm


def operators(model, target=None):
    return {node.op for node in plan_of(load_graph(model), target=target and Target.parse(target)).graph.nodes}


@pytest.mark.parametrize("target", [*RUNNABLE, "cpu"])
@pytest.mark.parametrize(
    ("hidden", "dtype", "direction", "by_column"),
    [(64, "int8", "forward", False), (70, "uint8", "bidirectional", True)],
)
def test_an_lstm_with_a_rounded_state_is_the_float_one_to_about_15_bits(hidden, dtype, direction, by_column, target):
    case, plain = quantised_lstm(hidden, dtype, direction, by_column)
    compiled = pipeline.compile(case.model, target=target, threads=2)
    assert "quantised_recurrence" in {node.op for node in compiled._specialisations.open_code[0].plan.graph.nodes}
    for sizes in ({"s": 9, "b": 1}, {"s": 3, "b": 31}):
        inputs = case.inputs(**sizes)
        for ours, exact in zip(compiled.run(inputs).values(), plain.by_onnxruntime(*inputs.values()), strict=True):
            assert np.linalg.norm(ours - exact) < 2**-14 * np.linalg.norm(exact)


def test_sums_do_not_overflow_at_the_extremes():
    case, plain = quantised_lstm(600, steps=1, batch=2, codes=-128)
    x, lengths, h, c = (inputs := case.inputs()).values()
    h[0, 0], h[0, 1] = 0.01, -0.01
    ours = next(iter(pipeline.compile(case.model).run(inputs).values()))
    np.testing.assert_allclose(ours, plain.by_onnxruntime(x, lengths, h, c)[0], atol=1e-5)


def test_a_nan_in_a_state_stays_in_its_row():
    case, _ = quantised_lstm(64, steps=1, batch=3)
    _, _, h, _ = (inputs := case.inputs()).values()
    h[0, 1, 5], h[0, 2] = np.nan, 0
    ours = next(iter(pipeline.compile(case.model).run(inputs).values()))
    assert np.isnan(ours[0, 0]).sum(1).tolist() == [0, 64, 0]


@pytest.mark.parametrize(("hidden", "steps", "batch"), [(66, 40, 7), (1024, 12, 1)])
def test_drawn_schedules_pass_a_trials_check(hidden, steps, batch):
    case, _ = quantised_lstm(hidden, "uint8", steps=steps, batch=batch)
    assert_drawn_schedules_are_right(load_graph(case.model), "recurrent", hidden)


def test_an_odd_width_and_a_gpu_keep_floats():
    assert "recurrence" in operators(quantised_lstm(65, steps=2, batch=1)[0].model)
    assert "quantised_recurrence" not in operators(quantised_lstm(64, steps=2, batch=1)[0].model, "cuda:sm_90")
