import random

import numpy as np
import pytest

from stages.create.demand import Demand
from stages.create.frontends import open_model
from stages.create.passes import Passes
from stages.create.stage import plan_for
from stages.errors import PipelineError, SizeWarning
from stages.ir.target import Target
from tests.support.onnx_models import OnnxBuilder, onnxruntime_outputs
from tests.support.small_models import branching, perceptron


def workload_of(model, shapes=None, dims=None, given=None, samples=None):
    return Demand(open_model(model), shapes, dims, given or {}, samples).workload()[1]


def rows(count):
    return {"x": np.full((count, 96), count, np.float32)}


def blocked(unit):
    """It takes only lengths that are multiples of the unit."""
    b = OnnxBuilder(18)
    return b.model(b("Relu", b("Reshape", b.input("x", ("n", "length")), np.array([0, -1, unit]))))


@pytest.mark.parametrize("seed", range(12))
def test_the_timed_sizes_have_about_the_mean_of_the_range_and_its_ends_are_timed_or_watched(seed):
    dice = random.Random(seed)
    first = dice.choice([0, 1, 4, 100])
    sizes = range(first, first + dice.choice([1, 2, 7, 250, 5000]))
    workload = workload_of(perceptron("batch"), dims={"batch": sizes})
    met = [case.sizes[0] for case in (*workload.timed, *workload.watched)]
    assert (min(met), max(met)) == (sizes[0], sizes[-1])
    assert sum(case.share for case in workload.timed) == pytest.approx(1)
    mean = sum(case.share * case.sizes[0] for case in workload.timed)
    assert mean == pytest.approx(np.mean(sizes), rel=0.05, abs=0.5)
    checked = [case.sizes[0] for case in workload.checked]
    assert 1 in checked
    assert any(size > 1 and size % 2 for size in checked)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("unit", [3, 32])
def test_every_size_is_one_that_the_model_takes(unit):
    model = blocked(unit)
    workload = workload_of(model, shapes={"x": (range(1, 9), range(unit, 40 * unit + 1))})
    for case in (*workload.tried, *workload.watched):
        (y,) = onnxruntime_outputs(model, {"x": np.zeros(case.sizes, np.float32)}).values()
        assert y.size == np.prod(case.sizes) > 0
    assert min(case.sizes[1] for case in workload.checked) == unit


def test_shifted_ranges_go_together_and_a_dimension_with_none_is_warned_of():
    b = OnnxBuilder(18)
    model = b.model(b("Concat", b.input("x", (1, "past")), b.input("z", (1, "total")), axis=1))
    workload = workload_of(model, dims={"total": range(1, 258), "past": range(257)})
    assert {case.sizes[3] - case.sizes[1] for case in (*workload.timed, *workload.watched)} == {1}
    with pytest.warns(SizeWarning, match='dimension 1 of "z" has no size'):
        workload_of(model, dims={"past": range(257)})


def test_a_batch_with_no_size_is_one_unless_an_input_shows_it():
    dims = {"length": range(3, 300, 3)}
    assert {case.sizes[0] for case in workload_of(blocked(3), dims=dims).timed} == {1}
    given = {"x": np.zeros((5, 6), np.float32)}
    assert {case.sizes[0] for case in workload_of(blocked(3), dims=dims, given=given).timed} == {5}


def test_samples_are_weighed_by_how_often_their_sizes_come_and_bring_their_data():
    workload = workload_of(perceptron("batch"), samples=[rows(2)] * 9 + [rows(200)])
    assert [(case.sizes[0], case.share, case.given["x"][0, 0]) for case in workload.timed] == [
        (2, 0.9, 2),
        (200, 0.1, 200),
    ]


def test_the_branch_that_most_calls_take_is_tuned():
    def operators(**keywords):
        graph, _ = Demand(
            open_model(branching()), None, **{"dims": None, "given": {}, "samples": None, **keywords}
        ).workload()
        return {node.op for node in graph.nodes}

    assert "add" in operators(dims={"n": range(1, 99)}, given={"rate": np.array(16)})
    samples = [{"x": np.ones(5, np.float32), "rate": np.array(rate)} for rate in (16, 3, 40)]
    with pytest.warns(SizeWarning, match="67% of 3 samples"):
        assert "cast" in operators(samples=samples)
    with pytest.raises(PipelineError, match="--input rate="):
        operators(dims={"n": range(1, 99)})


def test_samples_that_the_model_refuses_are_left_out_with_a_warning():
    samples = [{"x": np.zeros((1, length), np.float32)} for length in (6, 7)]
    with pytest.warns(SizeWarning, match="left out"):
        assert [case.sizes for case in workload_of(blocked(3), samples=samples).timed] == [(1, 6)]


@pytest.mark.parametrize(
    ("keywords", "problem"),
    [
        ({"dims": {"batch": range(5, 5)}}, "must hold sizes"),
        ({"dims": {"batch": range(-1, 5)}}, "must hold sizes"),
        ({"dims": {"batch": range(9, 1, -1)}}, "must hold sizes"),
        ({"dims": {"rows": range(1, 5)}}, "no named dimension"),
        ({"shapes": {"x": (2, range(1, 97))}}, r"\(2, 1\.\.96\) does not fit"),
        ({"shapes": {"x": (2, 96)}, "dims": {"batch": range(1, 5)}}, r"both 2 and 1\.\.4"),
        ({"samples": []}, "one or more calls"),
        ({"samples": rows(2)}, "one or more calls"),
        ({"samples": [rows(2), {}]}, 'sample 1 lacks the input "x"'),
        ({"samples": [{"z": 1}]}, 'sample 0, the model has no input "z"'),
        ({"samples": [{"x": np.zeros((2, 3))}]}, "sample 0.* does not fit"),
        ({"samples": [{"x": np.zeros((2, 96), complex)}]}, "sample 0.* must be float32"),
    ],
)
def test_bad_ranges_and_samples_are_refused(keywords, problem):
    with pytest.raises(PipelineError, match=problem):
        workload_of(perceptron("batch"), **keywords)


def test_a_range_in_which_the_model_takes_nothing_is_refused():
    with pytest.raises(PipelineError, match=r"takes none of length=33\.\.40"):
        workload_of(blocked(32), dims={"length": range(33, 41)})


def test_for_cuda_a_range_is_refused_and_samples_give_their_commonest_shape():
    blueprint, target = open_model(perceptron("batch")), Target.parse("cuda:sm_80")
    with pytest.raises(PipelineError, match=r"CUDA.*Give one size"):
        plan_for(blueprint, {}, {}, {"batch": range(1, 9)}, None, Passes(), target)
    with pytest.warns(SizeWarning, match="commonest"):
        plan = plan_for(blueprint, {}, {}, {}, [rows(2), rows(5), rows(5)], Passes(), target)
    assert plan.graph.types["x"].shape == (5, 96)
