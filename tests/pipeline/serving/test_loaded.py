import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pipeline
from pipeline import NetBuilder, PipelineError, Scope, UnsupportedError
from stages.build import cpu
from stages.build.compiler import build_for_host, build_function, space_of
from stages.check.comparison import mismatch, model_tolerance
from stages.create.frontends import load_graph
from stages.ir import DType, Target
from stages.ir.reference import reference
from stages.run.random_inputs import fill_arguments
from tests.support import drawn_models
from tests.support.drawn_graphs import mixed_model
from tests.support.kernels import graph_of, normal
from tests.support.narrow_models import drawn_product
from tests.support.onnx_models import OnnxBuilder
from tests.support.processes import ENVIRONMENT, PATIENCE
from tests.support.recurrent_models import layer
from tests.support.small_models import perceptron, perceptron_output


@pytest.fixture
def path(tmp_path):
    return tmp_path / "net.tuneline"


@pytest.fixture
def reloaded(path):
    def call(model, **keywords):
        model.save(path)
        return pipeline.load(path, **keywords)

    return call


def assert_is_the_perceptron(model, batch=8, source=None):
    x = normal(batch, 96)
    np.testing.assert_allclose(model.run({"x": x})["y"], perceptron_output(source or perceptron(), x), atol=1e-5)


def compile_for_each_shape(model, **keywords):
    """A pass of the caller's own needs fixed sizes."""
    return pipeline.compile(model, passes=[lambda graph: graph], **keywords)


def assert_same(found, expected):
    assert list(found) == list(expected)
    for name, array in expected.items():
        np.testing.assert_array_equal(found[name], array, strict=True)


def test_a_loaded_model_says_and_computes_what_the_compiled_one_did(tuned, reloaded):
    compiled = pipeline.compile(tuned.model, log=tuned.log, threads=1)
    loaded = reloaded(compiled)
    for name in ("inputs", "outputs", "prepared", "target", "tuning"):
        assert getattr(loaded, name) == getattr(compiled, name)
    assert loaded.tuning["adopted"] == 2
    assert_is_the_perceptron(loaded)


@pytest.mark.parametrize("seed", range(5))
def test_drawn_models_give_the_same_bits_after_loading(seed, reloaded):
    graph = mixed_model(seed, steps=6)
    compiled, inputs = pipeline.compile(graph), fill_arguments(graph, seed)
    assert_same(reloaded(compiled).run(inputs), compiled.run(inputs))


def integer_convolution(groups):
    b, weights = OnnxBuilder(), (normal(80, 80 // groups, 3, 3) * 30).astype(np.int8)
    x = b.input("x", (1, 80, 19, 9), "uint8")
    return load_graph(b.model(b("ConvInteger", x, weights, np.uint8(7), group=groups, pads=[1] * 4)))


MODELS = {
    "map": lambda: graph_of(lambda b, x: b.exp(x), (300, 301)),
    "transpose": lambda: graph_of(lambda b, x: b.transpose(x, (1, 0)), (200, 211)),
    "rows": lambda: graph_of(lambda b, x: b.softmax(x, 1), (90, 301)),
    "split": lambda: graph_of(lambda b, x: b.reduce_mean(x, 0), (900, 101)),
    "serial": lambda: graph_of(lambda b, x: b.argsort(x), (90, 101)),
    "window": lambda: graph_of(lambda b, x: b.max_pool(x, 3), (2, 16, 33, 33)),
    "contraction": lambda: graph_of(lambda b, x: b.conv(x, normal(70, 17, 3, 3), pads=1), (1, 17, 19, 9)),
    "integer_contraction": lambda: integer_convolution(1),
    "bfloat16_contraction": lambda: graph_of(
        lambda b, x: b.matmul(x, b.cast(b.constant(normal(70, 131)), "bfloat16")), (90, 70), dtype="bfloat16"
    ),
    "depthwise": lambda: integer_convolution(80),
    "span": lambda: graph_of(lambda b, x: b._apply("span", x), (300, 301)),
    "narrow": lambda: drawn_product(1),
    "winograd": lambda: graph_of(lambda b, x: b.conv(x, normal(70, 17, 3, 3), pads=1), (1, 17, 19, 9)),
    "grouped": lambda: graph_of(lambda b, x: b.conv(x, normal(32, 2, 3, 3), groups=16), (1, 32, 15, 15)),
    "wide_grouped": lambda: drawn_models.wide_grouped_model(1),
    "winograd_1d": lambda: drawn_models.winograd_1d_model(1),
    "winograd_small": lambda: drawn_models.winograd_small_model(1),
    "winograd_lines": lambda: drawn_models.stem_model(1),
    "planes": lambda: drawn_models.planes_model(1),
    "bins": lambda: drawn_models.bins_model(0),
    "recurrent": lambda: load_graph(layer("LSTM", 128, 9, 1)),
    "attention": lambda: drawn_models.attention_model(1),
    "transposed_attention": lambda: drawn_models.attention_model(1),
    "parts": lambda: drawn_models.attention_model(1),
    "lines": lambda: drawn_models.lines_model(1),
}


@pytest.mark.parametrize("template", [each.name for each in cpu.BACKEND.templates])
@pytest.mark.usefixtures("small_images_are_chained")
def test_every_template_is_right_with_more_or_fewer_threads_than_it_was_built_for(template, path, monkeypatch):
    used = []

    def build(task, target, schedule):
        if template == "bfloat16_contraction":  # a processor without the instruction runs its plain model
            target = Target("avx512", "znver4", target.threads, 32 << 10, 1 << 20, extensions=("avx512bf16",))
        used.append(next((each for each in space_of(task, target) if each.template == template), schedule))
        return (build_for_host if target.is_foreign else build_function)(task, target, used[-1])

    monkeypatch.setattr("pipeline.compiling.compiler.build_function", build)
    monkeypatch.setattr("stages.run.program.LEAST_SHARED_WORK", 0)
    graph = MODELS[template]()
    pipeline.compile(graph, threads=2).save(path)
    assert template in {each.template for each in used}
    inputs = fill_arguments(graph, 0)
    expected, limit = reference(graph, inputs), model_tolerance(graph, Target.parse())
    for threads in (1, 3, 7):
        assert mismatch(pipeline.load(path, threads=threads).run(inputs), expected, limit) is None


def test_every_dtype_comes_through_with_outputs_that_are_inputs_constants_or_empty(reloaded):
    b, inputs, expected, outputs = NetBuilder(), {}, {}, {}
    for dtype in DType:
        inputs[str(dtype)] = expected[str(dtype)] = np.array([0, 1, 1]).astype(dtype.numpy)
        outputs[str(dtype)] = b.input(str(dtype), (3,), dtype)
    inputs["empty"], expected["nothing"] = np.zeros((0, 4), np.float32), np.zeros((0, 4), np.float32)
    outputs["nothing"] = b.relu(b.input("empty", (0, 4)))
    for name, constant in {
        "few": normal(2, 3),
        "many": normal(1100, 1000),
        "none": normal(0),
        "one": normal(1)[0],
    }.items():
        expected[name], outputs[name] = np.asarray(constant), b.constant(constant)
    assert_same(reloaded(pipeline.compile(b.build(outputs))).run(inputs), expected)


def test_any_name_comes_through(reloaded):
    b, name = NetBuilder(), 'a "b"\n\0\N{SNOWMAN}\udcff'
    loaded = reloaded(pipeline.compile(b.build({name * 2: b.neg(b.input(name, (1,)))})))
    assert loaded.run({name: [2.0]}) == {name * 2: -2}


def test_every_prepared_shape_is_kept_and_another_is_an_error_that_lists_them(reloaded):
    compiled = compile_for_each_shape(perceptron("batch"))
    compiled.prepare(dims={"batch": 1})
    compiled.run({"x": normal(5, 96)})
    loaded = reloaded(compiled)
    assert loaded.prepared == [{"x": (1, 96)}, {"x": (5, 96)}]
    assert (loaded.inputs, loaded.outputs) == (compiled.inputs, compiled.outputs)
    for batch in (5, 1):
        loaded.prepare(dims={"batch": batch})
        assert_is_the_perceptron(loaded, batch)
    listing = r'(?s)no code for "x" \(3, 96\).*"x" \(1, 96\)\n.*"x" \(5, 96\)'
    with pytest.raises(PipelineError, match=listing):
        loaded.run({"x": normal(3, 96)})
    with pytest.raises(PipelineError, match=listing):
        loaded.prepare(dims={"batch": 3})


def test_the_sizes_that_it_was_compiled_with_may_be_given_again(reloaded):
    loaded = reloaded(pipeline.compile(perceptron("batch"), dims={"batch": 8}))
    loaded.prepare(dims={"batch": 8})
    with pytest.raises(PipelineError, match='only for "batch" = 8, not 3'):
        loaded.prepare(dims={"batch": 3})


def test_a_model_with_no_code_yet_is_not_saved(path):
    with pytest.raises(PipelineError, match="none has been prepared"):
        compile_for_each_shape(perceptron("batch")).save(path)
    assert not os.listdir(path.parent)


def test_a_shape_that_the_cache_has_dropped_is_not_saved(reloaded):
    compiled = compile_for_each_shape(perceptron("batch"), cache_size=1)
    for batch in (1, 5):
        compiled.run({"x": normal(batch, 96)})
    assert reloaded(compiled).prepared == [{"x": (5, 96)}]


def test_an_input_that_decides_a_shape_chooses_the_code_by_its_value(reloaded):
    b = OnnxBuilder()
    y = b("Reshape", b("Relu", b.input("x", (2, 6))), b.input("shape", (2,), "int64"))
    compiled, x = pipeline.compile(b.model(y)), normal(2, 6)
    for shape in ([3, 4], [12, 1]):
        compiled.prepare(values={"shape": shape})
    loaded = reloaded(compiled)
    assert loaded.prepared == compiled.prepared == [{"shape": (2,), "x": (2, 6)}] * 2
    for shape, is_prepared in (([4, 3], False), ([12, 1], True), (np.array([3, 4], np.int32), True)):
        np.testing.assert_array_equal(loaded.run({"x": x, "shape": shape})[y], np.maximum(x, 0).reshape(shape))
        assert bool(loaded._variants.for_inputs({"x": x, "shape": np.array(shape)})[0].values) == is_prepared


@pytest.mark.filterwarnings("ignore::pipeline.SizeWarning")
def test_an_input_that_decides_an_axis_takes_only_the_values_that_were_prepared(reloaded):
    b = OnnxBuilder()
    y = b("CumSum", b.input("x", (2, 3, 4)), b.input("axis", (), "int64"))
    compiled, x = pipeline.compile(b.model(y)), normal(2, 3, 4)
    for axis in (2, 0):
        compiled.prepare(values={"axis": axis})
    loaded = reloaded(compiled)
    np.testing.assert_allclose(loaded.run({"x": x, "axis": 0})[y], x.cumsum(0), atol=1e-6)
    with pytest.raises(PipelineError, match=r"(?s)no code for .* = \[1\].*= \[2\].*= \[0\]"):
        loaded.run({"x": x, "axis": 1})


def test_an_input_that_is_folded_away_for_its_value_is_still_listed(reloaded):
    b = OnnxBuilder()
    y = b("Range", np.array(0), b.input("n", (), "int64"), np.array(1))
    compiled = pipeline.compile(b.model(y))
    compiled.prepare(values={"n": 3})
    loaded = reloaded(compiled)
    assert compiled.prepared == loaded.prepared == [{"n": ()}]
    assert loaded.run({"n": 3})[y].tolist() == [0, 1, 2]


def test_a_parameter_that_was_set_is_saved_for_every_shape(reloaded):
    compiled, changed = pipeline.compile(perceptron("batch")), perceptron()
    for batch in (1, 5):
        compiled.prepare(dims={"batch": batch})
    compiled.set("w1", weight := normal(96, 96) / 10)
    changed.graph.initializer[1].raw_data = weight.tobytes()
    assert_is_the_perceptron(compiled, 5, changed)
    assert compiled.prepared == [{"x": (1, 96)}, {"x": (5, 96)}]
    loaded = reloaded(compiled)
    for batch in (1, 5, 3):
        assert_is_the_perceptron(loaded, batch, changed)


@pytest.mark.parametrize(
    "call",
    [
        lambda model: model.run([normal(8, 96)]),
        lambda model: model.run({}),
        lambda model: model.run({"x": normal(8, 96), "z": 0}),
        lambda model: model.run({"x": normal(8, 95)}),
        lambda model: model.run({"x": "text"}),
        lambda model: model.run({"x": normal(8, 96)}, stream=1),
        lambda model: model.execute({"x": normal(8, 96)}),
        lambda model: model.execute({"x": normal(8, 96), "y": np.zeros((8, 80))}),
        lambda model: model.execute({"x": (x := normal(8, 96)), "y": x.ravel()[:640].reshape(8, 80)}),
        lambda model: model.prepare(dims={"batch": 1}),
        lambda model: model.set("x", normal(3)),
    ],
)
def test_a_wrong_call_gets_the_error_that_the_compiled_model_gives(call, reloaded):
    compiled, messages = pipeline.compile(perceptron()), []
    for model in (compiled, reloaded(compiled)):
        with pytest.raises(PipelineError) as raised:
            call(model)
        messages.append(str(raised.value))
    assert messages[0] == messages[1]


def test_an_index_out_of_range_names_the_operator_and_the_model_lives(reloaded):
    b, table = OnnxBuilder(), normal(5, 5)
    found = b("Gather", table, b.input("at", (2,), "int64"), name="lookup")
    loaded = reloaded(pipeline.compile(b.model(b("Neg", found))))
    with pytest.raises(PipelineError, match='Gather "lookup" was given an index that is out of range'):
        loaded.run({"at": [0, 5]})
    np.testing.assert_array_equal(loaded.run({"at": [0, 4]})["t1"], -table[[0, 4]])


@pytest.mark.parametrize("batch", [8, "batch"])
def test_execute_writes_the_callers_buffers_a_scope_or_the_models_own(batch, reloaded):
    compiled, x, y = pipeline.compile(perceptron(batch)), normal(8, 96), np.zeros((8, 80), np.float32)
    expected, loaded, scope = compiled.run({"x": x})["y"], reloaded(compiled), Scope()
    for name, array in {"x": x, "y": y, "other": x}.items():
        scope.set(name, array)
    loaded.execute({"x": x, "y": y})
    loaded.execute(scope)
    loaded.set("x", x.astype(np.float64))
    loaded.execute()
    for found in (y, scope["y"], loaded.get("y"), loaded.tensor("y"), loaded.scope["y"]):
        np.testing.assert_array_equal(found, expected)
    assert loaded.tensor_names == ["x", "y"]


def test_what_needs_the_graph_is_refused(reloaded):
    loaded = reloaded(pipeline.compile(perceptron()))
    for call in (lambda: loaded.run({}, check=True), lambda: loaded.functions, lambda: loaded.schedules):
        with pytest.raises(UnsupportedError, match="only code and weights"):
            call()
    with pytest.raises(PipelineError, match='no input "w0"'):
        loaded.set("w0", normal(96, 96))
    with pytest.raises(PipelineError, match='no input or output "a"'):
        loaded.get("a")


def test_it_has_every_public_member_of_a_computation():
    assert {name for name in dir(pipeline.Computation) if name[0] != "_"} <= set(dir(pipeline.SavedModel))


def test_threads_run_one_loaded_model_at_once(reloaded):
    compiled = pipeline.compile(perceptron("batch"))
    inputs = [{"x": normal(batch, 96, seed=seed)} for seed in range(3) for batch in (1, 5)]
    expected, loaded = [compiled.run(each) for each in inputs], reloaded(compiled)
    with ThreadPoolExecutor(4) as pool:
        for found, wanted in zip(pool.map(loaded.run, inputs * 30), expected * 30, strict=True):
            assert_same(found, wanted)


async def test_a_run_can_be_awaited(reloaded):
    loaded, inputs = reloaded(pipeline.compile(perceptron())), {"x": normal(8, 96)}
    assert_same(await loaded.run_async(inputs), loaded.run(inputs))


FRESH = """
import os, sys
import numpy as np
import pipeline

def threads():
    return len(os.listdir("/proc/self/task"))

x, before = {"x": np.ones((64, 96), np.float32)}, threads()
model, other = (pipeline.load(sys.argv[1], threads=4) for _ in range(2))
y = model.run(x)["y"]
other.run(x)
print(threads() - before)
heavy = "onnx", "ml_dtypes", "anyio", "sqlite3", "stages.create", "stages.build", "stages.ir.operators"
print([name for name in heavy if name in sys.modules])
print(sum(sys.argv[1] in line and " r--s " in line for line in open("/proc/self/maps")))
if not (child := os.fork()):
    os._exit(not np.array_equal(model.run(x)["y"], y))
print(os.waitpid(child, 0)[1])

b = pipeline.NetBuilder()
b.exp(b.input("x", (1 << 16,)))
pipeline.compile(b, threads=4).run({"x": np.zeros(1 << 16)})
print(np.array_equal(model.run(x)["y"], y), threads() - before)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_fresh_process_maps_the_file_imports_no_compiler_forks_and_has_one_pool(path, monkeypatch):
    # As another release's pool would be: other bytes that do the same.
    runtime = cpu.pool.runtime
    monkeypatch.setattr(
        "pipeline.compiling.bundling.pool", type("", (), {"runtime": lambda name: runtime(name) + b"\0"})
    )
    pipeline.compile(perceptron("batch"), threads=1).save(path)
    command = [sys.executable, "-W", "ignore", "-c", FRESH, path]
    environment = ENVIRONMENT | {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=PATIENCE)
    assert done.stdout.splitlines() == ["3", "[]", "2", "0", "True 3"], done.stderr


@pytest.mark.parametrize("threads", [0, 1.5, 1000])
def test_a_wrong_thread_count_is_refused(threads, reloaded):
    with pytest.raises(PipelineError, match="threads must be"):
        reloaded(pipeline.compile(perceptron()), threads=threads)


def test_compile_points_to_load_whatever_the_file_is_called(path):
    pipeline.compile(perceptron()).save(path)
    (other := path.with_suffix(".bin")).write_bytes(path.read_bytes())
    for model in (path, other, other.read_bytes()):
        with pytest.raises(PipelineError, match=r"pipeline\.load"):
            pipeline.compile(model)


def test_a_session_opens_a_saved_model(path):
    pipeline.compile(perceptron()).save(path)
    session, x = pipeline.InferenceSession(path), normal(8, 96)
    assert [(each.name, each.type, each.shape) for each in session.get_inputs()] == [("x", "tensor(float)", [8, 96])]
    np.testing.assert_allclose(session.run(None, {"x": x})[0], perceptron_output(perceptron(), x), atol=1e-5)
    with pytest.raises(PipelineError, match="Leave out log="):
        pipeline.InferenceSession(path, log="tuning.db")
