"""What the stand-in does and refuses. test_standin.py runs these in a process that has it for `cupy`."""

import cupy
import ml_dtypes
import numpy as np
import pytest
from cupy import _context, cuda

from stages.build.cuda.nvrtc import cubin

SOURCE = """extern "C" __global__ void __launch_bounds__(64) scale(float* x, float by, int at) {
  x[at + threadIdx.x] *= by;
}"""
X = np.arange(32, dtype=np.float32)


@pytest.fixture(autouse=True)
def healthy():
    yield
    _context.fault = None
    cuda.runtime.deviceSynchronize()


@pytest.fixture
def kernel():
    module = cuda.Module()
    module.load(cubin(SOURCE, "sm_90")[0])
    return module.get_function("scale")


def double(kernel, x, at=0, **keywords):
    kernel((1,), (32,), (x, np.float32(2), np.int32(at)), **keywords)


def test_work_on_another_stream_is_not_seen_until_it_is_waited_for(kernel):
    x, stream = cupy.asarray(X), cuda.Stream(non_blocking=True)
    cuda.Device().synchronize()
    double(kernel, x, stream=stream)
    np.testing.assert_array_equal(x.get(), X)
    cuda.get_current_stream().wait_event(stream.record())
    np.testing.assert_array_equal(x.get(), 2 * X)


def test_the_default_stream_and_a_blocking_one_wait_for_each_other(kernel):
    x = cupy.asarray(X)
    double(kernel, x, stream=cuda.Stream())
    np.testing.assert_array_equal(x.get(), 2 * X)


def test_a_graph_runs_when_launched_and_events_time_it(kernel):
    start, end = cuda.Event(), cuda.Event()
    with cuda.Stream(non_blocking=True) as stream:
        x = cupy.asarray(X)
        stream.begin_capture()
        double(kernel, x)
        graph = stream.end_capture()
        start.record(), graph.launch(), graph.launch(), end.record()
        with pytest.raises(cuda.runtime.CUDARuntimeError, match="NotReady"):
            cuda.get_elapsed_time(start, end)
        np.testing.assert_array_equal(x.get(), 4 * X)
        assert cuda.get_elapsed_time(start, end) > 0
        del x
        graph.launch()
        with pytest.raises(cuda.runtime.CUDARuntimeError, match="freed"):
            stream.synchronize()


@pytest.mark.parametrize("forbidden", [lambda: cuda.alloc(8), lambda: cuda.get_current_stream().synchronize()])
def test_allocating_or_waiting_ruins_a_capture(forbidden):
    with cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        with pytest.raises(cuda.runtime.CUDARuntimeError, match="CaptureUnsupported"):
            forbidden()
        with pytest.raises(cuda.runtime.CUDARuntimeError, match="CaptureInvalidated"):
            stream.end_capture()


def test_a_launch_is_checked(kernel):
    x = cupy.asarray(X)
    with pytest.raises(TypeError, match="sizes"):
        kernel((1,), (32,), (x, 2.0, 0))
    with pytest.raises(cuda.driver.CUDADriverError, match="shared memory"):
        double(kernel, x, shared_mem=49 << 10)
    cuda.driver.funcSetAttribute(kernel.ptr, cuda.driver.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 49 << 10)
    double(kernel, x, shared_mem=49 << 10)


@pytest.mark.parametrize(("offset", "at"), [(0, 1000), (2, 0)], ids=["out of bounds", "misaligned"])
def test_a_fault_poisons_the_context(kernel, offset, at):
    x = cupy.zeros(64, np.float32)
    double(kernel, x.data + offset, at)
    for call in (x.get, lambda: cuda.alloc(8)):
        with pytest.raises(cuda.runtime.CUDARuntimeError, match="IllegalAddress"):
            call()


@pytest.mark.parametrize("dtype", [np.float32, ml_dtypes.bfloat16, np.bool_])
@pytest.mark.parametrize("shape", [(), (0, 3), (4, 8)])
def test_dlpack_shares_memory(dtype, shape):
    host = np.resize(X, shape).astype(dtype)
    x = cupy.asarray(host).T
    y = cupy.from_dlpack(x)
    assert (y.data.ptr, y.dtype) == (x.data.ptr, x.dtype)
    del x
    np.testing.assert_array_equal(y.get(), host.T)
    with pytest.raises(TypeError, match="Implicit conversion"):
        np.asarray(y)


def test_pinned_memory_is_copied_only_in_its_turn():
    host = np.frombuffer(cuda.alloc_pinned_memory(X.nbytes), np.float32, X.size)
    x = cupy.empty(X.shape, X.dtype)
    x.set(host)
    host[:] = X
    np.testing.assert_array_equal(x[4:].get(), X[4:])
