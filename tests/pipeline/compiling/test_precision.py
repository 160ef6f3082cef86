"""What `compile` takes from a log that has precisions."""

import copy
import dataclasses
import pickle
import re
import shutil
import warnings

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

import pipeline
from pipeline import PipelineError, TuningWarning
from pipeline.compiling.precision import at_least, limit_of
from stages.ir.dots import DOTS
from stages.ir.dtypes import DType
from store import replay
from tests.support import lossy
from tests.support.c_libraries import Library
from tests.support.kernels import normal
from tests.support.lossy import COARSE, FINE, distance, samples_of
from tests.support.small_models import perceptron, perceptron_output

pytestmark = pytest.mark.filterwarnings("ignore:the log .* has no adopted schedule")

X = normal(24, 96)
ROUNDING = 2e-6  # of float32
WEIGHTS = {each.name: numpy_helper.to_array(each) for each in perceptron().graph.initializer}


@pytest.fixture
def compiled(tuned_within_a_limit):
    def call(model=tuned_within_a_limit.model, **keywords):
        return pipeline.compile(model, **{"log": tuned_within_a_limit.log, "threads": 1} | keywords)

    return call


def error_of(model, truth=None, x=X):
    return distance(model.run({"x": x})["y"], perceptron_output(truth or perceptron(), x.astype(np.float64)))


def with_weights(**changes):
    model = perceptron("batch")
    for each in model.graph.initializer:
        each.CopyFrom(numpy_helper.from_array((WEIGHTS | changes)[each.name], each.name))
    return model


def test_without_a_limit_the_model_is_exact_and_the_warning_says_what_the_log_is_for(compiled):
    with pytest.warns(TuningWarning, match=f"Its run with --max-error {COARSE} has tuned only"):
        model = compiled()
    assert model.precision is None and error_of(model) < ROUNDING
    model.prepare(dims={"batch": len(X)})
    assert model.precision is None and error_of(model) < ROUNDING
    with pytest.raises(PipelineError, match="no adopted schedule"):
        compiled(strict=True)


def test_the_limit_of_the_run_gives_its_result_with_its_schedules(compiled, tuned_within_a_limit):
    with warnings.catch_warnings(action="error"):
        model = compiled(max_error=COARSE, strict=True)
    precision, result = model.precision, tuned_within_a_limit.result
    assert isinstance(precision, pipeline.Precision)
    assert (precision.layers, precision.measure, precision.speedup) == ({"int8": 3}, "relative", pytest.approx(2.5))
    assert (result.precisions, result.error) == ({"int8": 3}, pytest.approx(precision.error, abs=1e-6))
    assert model.tuning["adopted"] == len(result.tasks)
    assert error_of(model) == pytest.approx(precision.error, rel=0.3)


def test_each_limit_gets_the_fastest_mix_within_it(compiled, tuned_within_a_limit):
    (trade_off,) = replay(tuned_within_a_limit.log).trade_offs
    front = trade_off.study.front("relative")
    assert len(front) > 1
    for mix in front:
        model = compiled(max_error=at_least(mix.bound))
        assert model.precision.layers == mix.counts
        assert ROUNDING < error_of(model) < 1.5 * mix.bound


@pytest.mark.parametrize("limit", [0, 1e-6])
def test_a_limit_that_allows_nothing_is_exact_and_names_the_least_that_would(compiled, limit):
    with pytest.warns(TuningWarning, match="stays exact.*nothing faster") as caught:
        model = compiled(max_error=limit)
    assert model.precision is None and error_of(model) < ROUNDING
    (least,) = re.findall(r"allow something is (\S+%)", " ".join(str(each.message) for each in caught))
    assert compiled(max_error=least).precision.layers == {"int16": 3}


@pytest.mark.parametrize(("limit", "text"), [(0.01, "1%"), (0.012301, "1.24%"), (1e-7, "0.00001%"), (3, "300%")])
def test_a_limit_is_printed_no_lower_than_it_is(limit, text):
    assert at_least(limit) == text and limit_of(text) >= limit * (1 - 1e-15)


@pytest.mark.parametrize("limit", [-0.1, float("nan"), float("inf"), True, "much", "%", [0.1]])
def test_what_is_no_limit_is_refused(compiled, limit):
    with pytest.raises(PipelineError, match="max_error must be a number"):
        compiled(max_error=limit)


def test_a_limit_needs_a_log(compiled):
    with pytest.raises(PipelineError, match="Pass that run's log"):
        compiled(max_error=COARSE, log=None)


def test_a_file_with_one_other_weight_is_exact(compiled):
    (w2 := WEIGHTS["w2"].copy())[5, 7] += 1e-3
    with pytest.warns(TuningWarning, match="stays exact.*with these weights"):
        model = compiled(other := with_weights(w2=w2), max_error=COARSE)
    assert model.precision is None and error_of(model, other) < ROUNDING


def test_other_names_are_the_same_model(compiled):
    assert compiled(perceptron("rows", prefix="new_"), max_error=COARSE).precision.layers == {"int8": 3}


@pytest.mark.filterwarnings("ignore:this code is exact")
@pytest.mark.parametrize("changes", [{"w1": 2 * WEIGHTS["w1"]}, {"w0": WEIGHTS["w1"], "w1": WEIGHTS["w0"]}])
def test_setting_weights_makes_all_code_exact_until_they_are_put_back(compiled, changes):
    model, other = compiled(max_error=COARSE), with_weights(**changes)
    model.prepare(dims={"batch": len(X)})
    twin = copy.copy(model)
    for name, value in changes.items():
        model.set(name, value)
    with pytest.warns(TuningWarning, match="this code is exact"):
        assert model.precision is None
    assert error_of(model, other) < ROUNDING and error_of(model, other, X[:7]) < ROUNDING
    assert twin.precision and error_of(twin) > 1e-3
    for name in changes:
        model.set(name, WEIGHTS[name])
    assert error_of(model) > 1e-3 and model.precision == twin.precision


def test_a_pass_that_changes_the_weights_makes_them_other_weights(log):
    def doubling(graph):
        return dataclasses.replace(graph, constants={name: 2 * each for name, each in graph.constants.items()})

    def keeping(graph):
        return graph

    options = {"log": log, "threads": 1, "max_error": COARSE}
    lossy.tune(perceptron(16), samples=samples_of(), passes=[keeping], **options)
    assert pipeline.compile(perceptron(16), passes=[keeping], **options).precision
    with pytest.warns(TuningWarning, match="with these weights"):
        assert pipeline.compile(perceptron(16), passes=[doubling], **options).precision is None


def test_other_threads_are_another_target(compiled):
    with pytest.warns(TuningWarning, match=r"stays exact.*/2t"):
        assert compiled(max_error=COARSE, threads=2).precision is None


def test_a_size_that_is_prepared_or_fixed_has_the_precisions_of_the_open_model(compiled):
    model = compiled(max_error=COARSE)
    expected = model.run({"x": X})["y"]
    model.prepare(dims={"batch": len(X)})
    for each in (model, compiled(max_error=COARSE, dims={"batch": len(X)})):
        assert distance(each.run({"x": X})["y"], expected) < error_of(each) / 10
        assert each.precision.layers == {"int8": 3}
    assert model.run({"x": X[:0]})["y"].shape == (0, 80) and error_of(model, x=X[:1]) < COARSE


def test_a_size_whose_layers_come_in_another_order_does_not_take_each_others_scales(log):
    """An average goes before its layer, and so after the other one, unless it is of one row."""
    b = pipeline.NetBuilder()
    x = b.input("x", ("rows", 32))
    first, second = b.matmul(x, normal(32, 32)), b.matmul(b.tanh(x), normal(32, 32, seed=1))
    graph = b.build({"other": second, "mean": b.reduce_mean(first, 0)})
    options = {"log": log, "threads": 1, "max_error": COARSE}
    lossy.tune(graph, samples=samples_of(16, 32), **options)
    assert pipeline.compile(graph, dims={"rows": 16}, **options).precision
    with pytest.warns(TuningWarning, match="stays exact"):
        assert pipeline.compile(graph, dims={"rows": 1}, **options).precision is None


def test_a_run_for_one_size_serves_that_size_of_the_open_model_and_no_other(log):
    options = {"log": log, "threads": 1, "max_error": COARSE}
    lossy.tune(perceptron("batch"), samples=samples_of(), dims={"batch": 16}, **options)
    model = pipeline.compile(perceptron("batch"), **options)
    assert model.prepared == [{"x": (16, 96)}]
    assert error_of(model, x=X[:16]) > 1e-3 and error_of(model) < ROUNDING
    assert pipeline.compile(perceptron("batch"), log=log, threads=1).prepared == []


def test_copies_keep_the_precisions_whatever_becomes_of_the_log(compiled, tuned_within_a_limit, log):
    shutil.copy(tuned_within_a_limit.log, log)
    model = compiled(max_error=FINE, log=log)
    model.prepare(dims={"batch": 5})
    data = pickle.dumps(model)
    log.unlink()
    with warnings.catch_warnings(action="error"):
        copies = pickle.loads(data), copy.deepcopy(model)
    for each in copies:
        assert each.precision == model.precision
        for x in (X, X[:5]):
            np.testing.assert_array_equal(each.run({"x": x})["y"], model.run({"x": x})["y"])


def test_a_saved_model_computes_the_same_and_says_that_it_is_not_exact(compiled, tmp_path):
    (model := compiled(max_error=COARSE)).save(tmp_path / "net.tuneline")
    loaded = pipeline.load(tmp_path / "net.tuneline", threads=1)
    assert loaded.precision == model.precision
    np.testing.assert_array_equal(loaded.run({"x": X})["y"], model.run({"x": X})["y"])
    compiled().save(tmp_path / "exact.tuneline")
    assert pipeline.load(tmp_path / "exact.tuneline").precision is None


@pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
def test_a_c_library_computes_the_same_and_its_header_says_that_it_is_not_exact(compiled, tmp_path):
    (model := compiled(max_error=COARSE)).save(tmp_path / "net.so")
    with Library(tmp_path / "net.so") as library:
        np.testing.assert_array_equal(*library.run_alloc(X).values(), model.run({"x": X})["y"])
    assert "not exact" in (header := (tmp_path / "net.h").read_text()) and "3 int8" in header


def test_a_session_takes_the_limit_and_is_exact_for_weights_that_are_fed(tuned_within_a_limit):
    model = perceptron("batch")
    model.graph.input.append(helper.make_tensor_value_info("w2", TensorProto.FLOAT, (96, 80)))
    options = {"log": tuned_within_a_limit.log, "threads": 1, "max_error": "20%"}
    session = pipeline.InferenceSession(model.SerializeToString(), **options)
    assert 1e-3 < distance(*session.run(None, {"x": X}), perceptron_output(model, X)) < COARSE
    with pytest.warns(TuningWarning, match="stays exact"):
        (y,) = session.run(None, {"x": X, "w2": -WEIGHTS["w2"]})
    assert distance(y, -perceptron_output(model, X)) < ROUNDING


@pytest.mark.parametrize("limit", [COARSE, FINE])
def test_a_checked_run_holds_each_instruction_to_its_own_reference(compiled, limit, capsys):
    model = compiled(max_error=limit)
    np.testing.assert_array_equal(model.run({"x": X}, check=True)["y"], model.run({"x": X})["y"])
    assert "Every instruction agrees" in capsys.readouterr().out


def test_tensors_keep_their_names_and_their_meaning(compiled):
    model = compiled(max_error=COARSE)
    model.set("x", X)
    model.execute()
    assert {"x", "w0", "y"} <= set(model.tensor_names)
    np.testing.assert_array_equal(model.tensor("w0"), WEIGHTS["w0"])
    np.testing.assert_array_equal(model.tensor("y"), model.run({"x": X})["y"])
    assert DType.of(model.tensor("b").dtype) is DType.FLOAT32
    assert distance(model.tensor("b"), np.maximum(X @ WEIGHTS["w0"], 0)) < 0.03


def test_other_outputs_are_another_model(compiled):
    with pytest.warns(TuningWarning, match="stays exact"):
        assert compiled(max_error=COARSE, outputs=["y", "b"]).precision is None


def test_bfloat16_is_taken_only_by_a_target_with_its_instruction(tmp_path, monkeypatch):
    """Targets that differ in no more than that share their results. The host is made to count as either."""

    def let_it_have(dots):
        monkeypatch.setattr("stages.create.passes.precision.layers.offered", lambda *_: dots)

    let_it_have([DOTS["vdpbf16ps"]])
    log, model, shares = tmp_path / "tuning.db", perceptron("batch"), lossy.SHARES | {"bfloat16": 0.1}
    lossy.tune(model, log, samples_of(), workers=lossy.with_made_up_times(shares=shares))
    halves = pipeline.compile(model, log=log, threads=1, max_error=COARSE)
    assert "bfloat16" in halves.precision.layers and ROUNDING < error_of(halves) < DType.BFLOAT16.epsilon
    let_it_have([])
    assert "bfloat16" not in pipeline.compile(model, log=log, threads=1, max_error=COARSE).precision.layers
