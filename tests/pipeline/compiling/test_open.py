"""Models whose dimensions stay open, as a user meets them."""

import copy
import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pipeline
from pipeline import PipelineError, SizeWarning
from stages.ir.sizes import by_number, substituted, symbol
from stages.run.memory import Lifetime, plan_bins
from tests.support.kernels import normal
from tests.support.onnx_models import OnnxBuilder, onnxruntime_outputs
from tests.support.open_models import assert_agrees_at, compile_open, compiling_nothing, drawn_model
from tests.support.small_models import one_operator, perceptron, perceptron_output


def assert_is_the_perceptron(model, batch):
    x = normal(batch, 96, seed=batch)
    with compiling_nothing():
        np.testing.assert_allclose(model.run({"x": x})["y"], perceptron_output(perceptron(), x), atol=1e-5)


def pair(op, first, second):
    b = OnnxBuilder()
    return b.model(b(op, b.input("x", first), b.input("z", second)))


@pytest.mark.parametrize("dimension", ["batch", None, -1])
def test_any_size_runs_at_once_and_none_is_held(dimension):
    model = compile_open(perceptron(dimension))
    for batch in (3, 0, 1, 1000, 17):
        assert_is_the_perceptron(model, batch)
    assert model.prepared == []


@pytest.mark.slow
def test_three_hundred_requests_of_mixed_sizes_are_neither_compiled_nor_padded():
    source, shapes_of = drawn_model(1)
    model, random = compile_open(source), np.random.default_rng(0)
    for number in range(300):
        sizes = {"n": int(random.integers(1, 9)), "length": int(random.integers(1, 81))}
        inputs = {name: normal(*shape, seed=number) for name, shape in shapes_of(sizes.get).items()}
        assert_agrees_at(model, source, inputs)


def test_a_prepared_size_has_code_of_its_own_and_the_rest_still_run():
    model = compile_open(perceptron("batch"))
    assert_is_the_perceptron(model, 8)
    model.prepare(dims={"batch": 8})
    assert model.prepared == [{"x": (8, 96)}]
    found = [model._dispatch.for_inputs({"x": normal(batch, 96)})[0] for batch in (8, 9)]
    assert [any(task.is_open for task in getattr(each, "_general", each).plan.tasks.values()) for each in found] == [
        0,
        1,
    ]
    assert_is_the_perceptron(model, 8), assert_is_the_perceptron(model, 9)


@pytest.mark.parametrize("use", [lambda model: model.prepare({"x": (5,)}), lambda model: model.run({"x": normal(5)})])
def test_functions_are_for_the_size_that_was_prepared_or_run(use):
    model, y = compile_open(one_operator("Neg", ("n",))), np.empty(5, np.float32)
    with pytest.raises(PipelineError, match="Run or prepare the model"):
        pipeline.Instruction(*model.functions.values(), ["x"], ["y"]).finalise()
    use(model)
    (function,) = model.functions.values()
    pipeline.Instruction(function, ["x"], ["y"]).finalise().run({"x": normal(5), "y": y})
    assert function.inputs[0].shape == (5,) and np.array_equal(y, -normal(5))


def test_threads_with_mixed_sizes_get_their_own_results():
    model, source = compile_open(perceptron("batch"), threads=2), perceptron()

    def work(seed):
        for batch in np.random.default_rng(seed).integers(0, 400, 100).tolist():
            x = normal(batch, 96, seed=seed)
            np.testing.assert_allclose(model.run({"x": x})["y"], perceptron_output(source, x), atol=1e-5)

    with compiling_nothing(), ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))


@pytest.mark.parametrize("again", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_a_copy_takes_any_size_too(again):
    assert_is_the_perceptron(again(compile_open(perceptron("batch"))), 5)


def test_a_parameter_that_is_set_holds_for_every_size():
    model, x = compile_open(perceptron("batch")), normal(7, 96)
    before = model.run({"x": x})["y"]
    model.set("w2", 2 * model.get("w2"))
    np.testing.assert_allclose(model.run({"x": x})["y"], 2 * before, atol=1e-5)
    with compiling_nothing():
        np.testing.assert_allclose(model.run({"x": x[:3]})["y"], 2 * before[:3], atol=1e-5)


def test_the_scope_and_a_checked_run_follow_the_sizes(capsys):
    model = compile_open(perceptron("batch"))
    for batch in (2, 11):
        expected = perceptron_output(perceptron(), x := normal(batch, 96))
        with compiling_nothing():
            model.set("x", x), model.execute()
            np.testing.assert_allclose(model.get("y"), expected, atol=1e-5)
            np.testing.assert_allclose(model.run({"x": x}, check=True)["y"], expected, atol=1e-5)
        assert model.get("b").shape == (batch, 96)
    assert "shape={11, 80}" in capsys.readouterr().out


def test_one_name_for_unrelated_dimensions_proves_nothing():
    source = pair("MatMul", ("n", 4), (4, "n"))
    assert_agrees_at(compile_open(source), source, {"x": normal(3, 4), "z": normal(4, 9)})


def test_sizes_that_do_not_fit_are_refused_by_name_and_the_model_stays_usable():
    source = pair("MatMul", (3, "k"), ("l", 4))
    model = compile_open(source)
    with pytest.raises(PipelineError, match=r'cannot take the inputs "x" \(3, 5\), "z" \(6, 4\): .*MatMul'):
        model.run({"x": normal(3, 5), "z": normal(6, 4)})
    assert_agrees_at(model, source, {"x": normal(3, 6), "z": normal(6, 4)})


def test_an_image_below_its_window_is_refused():
    b = OnnxBuilder()
    model = compile_open(b.model(b("Conv", b.input("x", (1, 2, "h", "w")), b.normal(4, 2, 5, 5, spread=1))))
    with pytest.raises(PipelineError, match=r'"x" \(1, 2, 2, 9\)'):
        model.run({"x": normal(1, 2, 2, 9)})


@pytest.mark.parametrize(("size", "message"), [(400_000, "memory"), (3_000_000, "larger than 1 TiB")])
def test_sizes_that_need_too_much_memory_are_refused_before_any_kernel(size, message):
    source = pair("Add", ("n", 1), (1, "m"))
    model = compile_open(source)
    with compiling_nothing(), pytest.raises(PipelineError, match=message):
        model.run({"x": np.zeros((size, 1), np.float32), "z": np.zeros((1, size), np.float32)})
    assert_agrees_at(model, source, {"x": normal(2, 1), "z": normal(1, 3)})


def test_what_cannot_stay_open_gets_one_warning_that_names_the_operator():
    source = one_operator("Det", ("n", "n"))
    source.graph.output[0].type.tensor_type.ClearField("shape")
    with warnings.catch_warnings(record=True, action="always") as caught:
        model = pipeline.compile(source)
        for size in (2, 3):
            inputs = {"x": normal(size, size)}
            np.testing.assert_allclose(model.run(inputs)["y"], onnxruntime_outputs(source, inputs)["y"], atol=1e-5)
    (warning,) = caught
    assert (warning.category, warning.filename) == (SizeWarning, __file__) and "Det" in str(warning.message)
    assert model.prepared == [{"x": (2, 2)}, {"x": (3, 3)}]


@pytest.mark.parametrize("seed", range(5))
def test_values_that_are_alive_together_never_overlap_at_any_sizes(seed):
    random, (a, b) = np.random.default_rng(seed), (symbol(0, 8), symbol(1, 64))
    lives = {
        str(first): Lifetime([a, b, a * b, 40, 4 * a + 100][random.integers(5)], first, first + random.integers(6))
        for first in range(40)
    }
    homes, bins = plan_bins(lives)
    assert len(bins) < len(lives) / 2
    for given in map(by_number, random.integers(0, 300, (5, 2)).tolist()):
        for name, life in lives.items():
            assert substituted(life.nbytes, given) <= substituted(bins[homes[name]], given)
            others = (other for other, each in lives.items() if life.first < each.first <= life.last)
            assert homes[name] not in map(homes.get, others)


@pytest.mark.filterwarnings("ignore::pipeline.SizeWarning")
@pytest.mark.parametrize("shape", [(2, 0, 1), (1, 3, 1), (1, "n", 1)])
@pytest.mark.parametrize(
    "use",
    [
        lambda b, k: b("ReduceSum", "x", k),
        lambda b, k: b("Unsqueeze", "x", k),
        lambda b, k: b("CumSum", "x", b("Squeeze", k)),
        lambda b, k: b("Slice", "x", np.int64([0]), np.int64([1]), k),
        lambda b, k: b("Slice", "x", np.int64([0]), np.int64([9]), np.int64([1]), b("Add", k, np.int64([1]))),
        lambda b, k: b("Pad", "x", np.int64([1, 2]), None, k),
        lambda b, k: b("Trilu", "x", b("Squeeze", k)),
    ],
)
def test_a_number_from_an_input_is_never_taken_for_one_axis(use, shape):
    b = OnnxBuilder(18)
    b.input("x", shape)
    source = b.model(use(b, b.input("k", (1,), "int64")))
    model, x = pipeline.compile(source), normal(*(3 if each == "n" else each for each in shape))
    for k in (0, 1, 2):
        inputs = {"x": x, "k": np.int64([k])}
        (actual,), (expected,) = model.run(inputs).values(), onnxruntime_outputs(source, inputs).values()
        assert actual.shape == expected.shape and np.allclose(actual, expected, atol=1e-6)
