from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pipeline
from pipeline import AccuracyChecker, Instruction, NetBuilder, PipelineError, Scope
from stages.ir import DType
from tests.support.kernels import graph_of, normal
from tests.support.small_models import perceptron, perceptron_output

pytestmark = pytest.mark.gpu

NET, X = perceptron(), normal(8, 96)


class Foreign:
    """An array of another library, which has nothing but DLPack."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


class ForeignStream:
    def __init__(self, stream):
        self.__cuda_stream__ = stream.__cuda_stream__


@pytest.fixture(scope="module")
def model():
    return pipeline.compile(NET, target="cuda")


@pytest.fixture(scope="module")
def add():
    (function,) = pipeline.compile(graph_of(NetBuilder.add, (10, 20), (10, 20)), target="cuda").functions.values()
    return Instruction(function, ["x", "y"], ["z"]).finalise()


def assert_right(y, x=X):
    np.testing.assert_allclose(y, perceptron_output(NET, x.astype(np.float64)), atol=2e-5)


def test_host_arrays_give_host_arrays_in_the_first_run_and_in_replays(model):
    inputs = [normal(8, 96, seed=seed) for seed in range(4)]
    for x, y in zip(inputs, [model.run({"x": x})["y"] for x in inputs], strict=True):
        assert type(y) is np.ndarray
        assert_right(y, x)


@pytest.mark.parametrize(
    "given",
    [
        lambda cupy: cupy.asarray(X),
        lambda cupy: Foreign(cupy.asarray(X)),
        lambda cupy: cupy.asarray(X.astype(np.float64)),
        lambda cupy: cupy.asarray(X.T.copy()).T,
        lambda cupy: cupy.asarray(np.append(np.float32(0), X))[1:].reshape(X.shape),
    ],
    ids=["cupy", "dlpack", "float64", "strided", "unaligned"],
)
def test_an_array_on_the_gpu_gives_arrays_on_the_gpu(model, cupy, given):
    y = model.run({"x": given(cupy)})["y"]
    model.run({"x": 0 * X})
    assert isinstance(y, cupy.ndarray)
    assert_right(y.get())


def test_an_array_of_the_wrong_type_is_refused(model, cupy):
    with pytest.raises(PipelineError, match=r"must be float32\[8x96\], and is float32\[96\]"):
        model.run({"x": cupy.asarray(X[0])})


@pytest.mark.parametrize("wrap", [lambda stream: stream, ForeignStream], ids=["cupy", "foreign"])
def test_a_run_comes_after_what_the_callers_stream_holds(model, cupy, wrap):
    stream, x, source = cupy.cuda.Stream(non_blocking=True), cupy.zeros(X.shape, X.dtype), cupy.asarray(X)
    cupy.cuda.Device().synchronize()
    with stream:
        cupy.copyto(x, source)
    assert_right(model.run({"x": x}, stream=wrap(stream))["y"].get())


def test_what_is_no_stream_is_refused(model):
    with pytest.raises(PipelineError, match="__cuda_stream__, not str"):
        model.run({"x": X}, stream="default")


def test_execute_writes_the_callers_buffers_wherever_they_lie(model, cupy):
    x, memory = cupy.asarray(X), cupy.zeros(8 * 80 + 1, np.float32)
    for y in (memory[:-1].reshape(8, 80), memory[1:].reshape(8, 80)):
        for _ in range(3):
            y.fill(0)
            model.execute({"x": Foreign(x), "y": Foreign(y)})
            assert_right(y.get())
    model.execute({"x": x, "y": (y := np.zeros((8, 80), np.float32))})
    assert_right(y)
    with pytest.raises(PipelineError, match='"y" overlaps "x"'):
        model.execute({"x": x, "y": x.reshape(-1)[64:704].reshape(8, 80)})
    with pytest.raises(PipelineError, match="C-contiguous"):
        model.execute({"x": x, "y": cupy.zeros((80, 8), np.float32).T})


def test_threads_run_one_model_at_once(model):
    inputs = [normal(8, 96, seed=seed) for seed in range(12)]
    with ThreadPoolExecutor(3) as threads:
        for x, outputs in zip(inputs, threads.map(lambda x: model.run({"x": x}), inputs), strict=True):
            assert_right(outputs["y"], x)


def test_the_models_scope_is_on_the_gpu_and_is_set_and_read_from_both_sides(cupy):
    model = pipeline.compile(NET, target="cuda")
    for x in (X, cupy.asarray(X)):
        model.tensor("x").fill(0)
        model.set("x", x)
        model.execute()
        assert isinstance(model.tensor("b"), cupy.ndarray)
        assert_right(model.get("y"))
    model.set("w2", cupy.asarray(2 * model.get("w2")))
    assert_right(model.run({"x": X})["y"] / 2)


def test_an_inner_tensor_is_seen_and_set_in_the_models_layout():
    b, x, w = NetBuilder(), normal(1, 4, 5, 6), normal(4, 4, 1, 1)
    inner = b.relu(b.conv(b.input("x", x.shape), w))
    model = pipeline.compile(b.build({"y": b.conv(inner, w)}), target="cuda")
    model.set("x", x)
    model.execute()
    np.testing.assert_allclose(model.get(inner.name), np.einsum("nchw,kcij->nkhw", x, w).clip(0), atol=1e-5)
    model.set(inner.name, x)
    assert np.array_equal(model.get(inner.name), x)


def test_open_shapes_are_specialised_for_arrays_on_the_gpu(cupy):
    model = pipeline.compile(perceptron("batch"), target="cuda")
    for rows in (8, 0, 8):
        assert_right(model.run({"x": cupy.asarray(X[:rows])})["y"].get(), X[:rows])


def test_an_index_out_of_range_names_its_operator_and_the_model_goes_on(cupy):
    b, table = NetBuilder(), normal(5, 4)
    model = pipeline.compile(b.build({"y": b.gather(table, b.input("at", (2,), "int32"))}), target="cuda")
    for _ in range(2):
        with pytest.raises(PipelineError, match=r"gather.* out of range"):
            model.run({"at": [1, 5]})
        assert np.array_equal(model.run({"at": cupy.asarray(np.array([4, 0]))})["y"].get(), table[[4, 0]])
    with pytest.raises(PipelineError, match="do not fit int32"):
        model.run({"at": cupy.asarray(np.array([2**32, 0]))})


def test_a_checked_run_holds_each_instruction_to_the_reference(model, cupy, capsys):
    assert_right(model.run({"x": X}, check=True)["y"])
    assert_right(model.run({"x": cupy.asarray(X)}, check=True)["y"].get())
    assert capsys.readouterr().out.count("Every instruction agrees") == 2


@pytest.mark.parametrize("dtype", DType)
def test_a_scope_copies_across_and_the_checker_reads_the_gpu(cupy, dtype):
    data, gpu, host = np.arange(6).reshape(2, 3).astype(dtype.numpy), Scope("cuda"), Scope()
    gpu.set("t", data)
    host.set("t", Foreign(gpu["t"]))
    assert isinstance(gpu["t"], cupy.ndarray) and np.array_equal(host["t"], data)
    assert np.array_equal(gpu.numpy("t"), data)
    assert AccuracyChecker(gpu)("t") == AccuracyChecker()("t", Foreign(gpu["t"])) == AccuracyChecker(host)("t")
    host.declare("zeros", (), dtype, device="cuda")
    assert AccuracyChecker(host).verdict("zeros") == "Zero"


def test_an_instruction_runs_on_a_scope_and_on_a_stream(add, cupy):
    scope, (x, y) = Scope("cuda"), normal(2, 10, 20)
    scope.attach("y", Foreign(cupy.asarray(y)))
    scope.declare("z", x.shape)
    for scale, stream in enumerate((None, cupy.cuda.Stream(non_blocking=True), None)):
        scope.set("x", scale * x)
        add.run(scope, stream=stream)
        assert np.array_equal(scope.numpy("z"), scale * x + y)
    with pytest.raises(PipelineError, match='"z" must be on the GPU'):
        add.run({"x": x, "y": y, "z": np.empty_like(x)})


def test_a_model_for_the_cpu_takes_arrays_from_the_gpu(cupy):
    assert_right(pipeline.compile(NET).run({"x": cupy.asarray(X)})["y"])
