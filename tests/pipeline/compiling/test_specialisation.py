import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pipeline
from pipeline import LogError, PipelineError
from pipeline.compiling import compiler as compiling
from pipeline.compiling.compiler import Compiler
from pipeline.compiling.specialisation import Specialisations
from stages.check.comparison import MODEL_TOLERANCE, mismatch
from stages.create.frontends import graph_for, open_model
from stages.create.passes import Passes
from stages.ir import Target
from stages.run import weights
from tests.support.kernels import normal
from tests.support.onnx_models import OnnxBuilder, onnxruntime_outputs
from tests.support.small_models import one_operator, perceptron, perceptron_output

PATIENCE = 120  # seconds, after which a test gives up rather than hang


class Compilations(list):
    """A pass that notes the first input's shape, and holds the compilations of one size until they are released."""

    def __init__(self, held=None):
        self.held, self.entered, self.release = held, threading.Event(), threading.Event()

    def __call__(self, graph):
        self.append(graph.types[graph.inputs[0]].shape)
        if self[-1] == self.held:
            self.entered.set()
            assert self.release.wait(PATIENCE)
        return graph


def negated(model, size):
    np.testing.assert_array_equal(model.run({"x": normal(size)})["y"], -normal(size))


def reshaper():
    b = OnnxBuilder()
    return b.model(b("Relu", b("Reshape", b.input("x", (2, 6)), b.input("shape", (2,), "int64"))))


@pytest.mark.parametrize("dimension", ["n", None, -1])
def test_a_pass_of_the_user_s_own_sees_each_size_once(dimension):
    model = pipeline.compile(one_operator("Neg", (dimension,)), passes=[compiled := Compilations()])
    assert not compiled
    model.prepare({"x": (7,)})
    for size in (3, 7, 0, 3):
        negated(model, size)
    assert compiled == [(7,), (3,), (0,)]


def test_dimensions_that_compile_bound_stay_bound():
    model = pipeline.compile(one_operator("Neg", ("rows", "columns")), dims={"rows": 2})
    assert model.inputs["x"].shape == (2, "columns")
    model.prepare(dims={"columns": 5})
    assert model.prepared == [{"x": (2, 5)}]
    for call, message in [
        (lambda: model.run({"x": normal(3, 5)}), r"\(2, columns\), which \(3, 5\) does not fit"),
        (lambda: model.prepare(dims={"rows": 3, "columns": 5}), "does not fit"),
        (lambda: model.run({"z": normal(2, 5)}), 'no input "z"'),
        (lambda: model.run([normal(2, 5)]), "a mapping"),
        (lambda: model.prepare((2, 5)), "a mapping"),
        (model.prepare, '"columns" has no size'),
    ]:
        with pytest.raises(PipelineError, match=message):
            call()


def test_an_input_that_decides_a_shape_is_specialised_only_by_a_prepared_value():
    model, x = pipeline.compile(reshaper(), passes=[compiled := Compilations()]), normal(2, 6)
    model.prepare(values={"shape": [3, 4]})
    shape = np.zeros(2, np.int64)
    for shape[:] in ((3, 4), (12, 1), (3, 4)):
        np.testing.assert_array_equal(model.run({"x": x, "shape": shape})["t1"], np.maximum(x, 0).reshape(shape))
    assert len(compiled) == 2
    with pytest.raises(PipelineError, match="do not fill"):
        model.run({"x": x, "shape": [5, 5]})
    model.set("x", x), model.set("shape", [4, 3]), model.execute()
    np.testing.assert_array_equal(model.get("t1"), np.maximum(x, 0).reshape(4, 3))


def test_with_no_run_to_bring_a_value_the_error_shows_the_flag():
    with pytest.raises(PipelineError, match=r"--input shape=FILE.npy"):
        graph_for(reshaper(), {}, with_control=False)
    assert graph_for(reshaper(), {"shape": np.array([3, 4]), "x": normal(2, 6)}, with_control=False).decided == (
        "shape",
    )


def test_the_cache_keeps_what_was_used_last():
    model = pipeline.compile(one_operator("Neg", ("n",)), cache_size=2, passes=[compiled := Compilations()])
    for size in (1, 2, 1, 3, 1, 2):
        negated(model, size)
    assert (compiled, model.prepared) == ([(1,), (2,), (3,), (2,)], [{"x": (1,)}, {"x": (2,)}])
    with pytest.raises(PipelineError, match="cache_size"):
        pipeline.compile(perceptron(), cache_size=0)


def test_prepared_shapes_are_never_evicted_and_take_no_room_from_the_others():
    model = pipeline.compile(one_operator("Neg", ("n",)), cache_size=1, passes=[compiled := Compilations()])
    negated(model, 1), model.prepare({"x": (1,)}), model.prepare({"x": (2,)})
    for size in (3, 7, 1, 2, 7):
        negated(model, size)
    assert (compiled, model.prepared) == ([(1,), (2,), (3,), (7,)], [{"x": (1,)}, {"x": (2,)}, {"x": (7,)}])


def test_a_compilation_leaves_most_cores_to_calls_in_flight(monkeypatch):
    asked, in_threads = [], compiling.in_threads
    monkeypatch.setattr(compiling, "in_threads", lambda *given: asked.append(given[2]) or in_threads(*given))
    model = pipeline.compile(one_operator("Neg", ("n",)))
    model.prepare({"x": (1,)})
    monkeypatch.setattr(compiling.system, "usable_cores", lambda: 4)
    model.prepare({"x": (2,)})
    in_flight = model._specialisations._compile._arenas.take(0)
    model.prepare({"x": (3,)})
    assert in_flight and asked[2:] == [4, 1]


def test_compiling_holds_up_only_those_who_need_the_same_shape():
    compiled = Compilations(held=(9,))
    model = pipeline.compile(one_operator("Neg", ("n",)), passes=[compiled])
    negated(model, 1)
    with ThreadPoolExecutor(3) as pool:
        waiting = [pool.submit(negated, model, 9) for _ in range(3)]
        assert compiled.entered.wait(PATIENCE)
        negated(model, 1), negated(model, 2)
        compiled.release.set()
    assert [each.result() for each in waiting] == [None] * 3
    assert compiled == [(1,), (9,), (2,)]


def test_a_parameter_set_during_a_compilation_holds_for_the_next_call():
    compiled, x = Compilations(held=(2, 96)), normal(2, 96)
    model = pipeline.compile(perceptron("batch"), passes=[compiled])
    with ThreadPoolExecutor(1) as pool:
        pool.submit(model.run, {"x": x})
        assert compiled.entered.wait(PATIENCE)
        model.set("w2", np.zeros((96, 80)))
        compiled.release.set()
    assert not model.run({"x": x})["y"].any()


def test_threads_with_mixed_shapes_get_right_results_from_a_small_cache():
    source = perceptron("batch")
    model = pipeline.compile(source, cache_size=2, threads=2, passes=[Compilations()])

    def work(seed):
        for batch in np.random.default_rng(seed).choice([1, 3, 40], 12):
            x = normal(int(batch), 96, seed=seed)
            np.testing.assert_allclose(model.run({"x": x})["y"], perceptron_output(source, x), atol=1e-5)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(6)))


def cache_of(model, most):
    compiler = Compiler(Target.parse(threads=1), Passes(), None, False)
    return Specialisations(open_model(model), {}, {}, compiler, most), compiler.weights


@pytest.mark.slow
def test_specialisations_share_weights_whose_packing_is_equal_derived_ones_too(monkeypatch):
    b, packed, pack = OnnxBuilder(), [], weights.pack
    source = b.model(b.conv_norm(b.input("x", ("n", 32, 12, 12)), 32, 16, 3))
    monkeypatch.setattr(weights, "pack", lambda *arguments: packed.append(arguments[1].layout) or pack(*arguments))
    cache, _ = cache_of(source, 8)
    for batch in (1, 2, 3, 4):
        code, inputs = cache.for_inputs({"x": normal(batch, 32, 12, 12)})
        assert mismatch(code.program.run(inputs), onnxruntime_outputs(source, inputs), MODEL_TOLERANCE) is None
    assert len(packed) == len(set(packed)) < 4

    cache.change("w2", np.ones(16, np.float32))
    del packed[:]
    cache.for_inputs(inputs)
    assert not packed


def test_constants_that_depend_on_the_shape_are_not_confused_and_go_with_their_specialisation():
    b = OnnxBuilder()
    length = b("Cast", b("Shape", b.input("x", ("n",))), to=1)
    table = b("Mul", b.normal(5000, spread=1), length)
    source = b.model(b("Add", table, b("ReduceSum", "x")))
    (cache, shared), made, sizes = cache_of(source, 2), [], []
    for size in range(1, 6):
        code, inputs = cache.for_inputs({"x": normal(size)})
        assert mismatch(code.program.run(inputs), onnxruntime_outputs(source, inputs), MODEL_TOLERANCE) is None
        made.append(weakref.ref(code))
        sizes.append(shared.nbytes)
    assert [each() is not None for each in made] == [False, False, False, True, True]
    assert sizes[1:] == [2 * sizes[0]] * 4


def test_the_log_is_opened_at_once(log):
    with pytest.raises(LogError, match="does not exist"):
        pipeline.compile(perceptron("batch"), log=log)
