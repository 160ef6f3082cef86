import numpy as np
import pytest

import pipeline
from stages.check.comparison import task_mismatch
from stages.create.partition.tasks import plan_of
from stages.ir import DType, Task
from stages.run.random_inputs import fill_arguments
from tests.support.kernels import computed, graph_of, only_task

HALVES = [DType.FLOAT16, DType.BFLOAT16]
LONG = 5000  # a sum of so many ones stalls at 2048 in float16, and at 256 in bfloat16

SUMS = {
    "reduce_sum": (lambda b, x: b.reduce_sum(x), [(LONG,)]),
    "matmul": (lambda b, x, y: b.matmul(x, y), [(3, LONG), (LONG, 17)]),
    "conv": (lambda b, x, w: b.conv(x, w), [(1, LONG // 4, 3, 3), (5, LONG // 4, 2, 2)]),
    "einsum": (lambda b, x, y: b.einsum("ij,ij", x, y), [(2, LONG // 2), (2, LONG // 2)]),
    "conv_transpose": (lambda b, x, w: b.conv_transpose(x, w), [(1, LONG, 2), (LONG, 3, 1)]),
    "conv_backward_filter": (lambda b, x, dy: b.conv_backward_filter(x, dy), [(2, 3, LONG // 2), (2, 5, LONG // 2)]),
    "depthwise": (lambda b, x, w: b.conv(x, w, groups=3), [(1, 3, 50, 101), (3, 1, 50, 100)]),
}


@pytest.mark.parametrize("name", SUMS)
@pytest.mark.parametrize("dtype", HALVES)
def test_half_types_accumulate_in_float32(dtype, name):
    make, shapes = SUMS[name]
    result = computed(make, *(np.ones(shape, dtype.numpy) for shape in shapes))
    assert result.dtype == dtype.numpy
    assert (result == np.array(LONG, dtype.numpy)).all()


# The operands, whose every element is 256, and the result fit float16. Something between them does not.
WIDE_ON_THE_WAY = {
    "a sum before a product": (lambda b, x: b.einsum("i,j->j", x, np.full(2, 2.0**-10)), [(512,)], 128),
    "a chain": (lambda b, x: b.einsum("ij,jk,kl", x, x, np.full((2, 9), 2.0**-10)), [(2, 2)], 256),
    "a window's size": (lambda b, x, dy: b.average_pool_grad(x, dy, 256), [(1, 1, 256, 256), (1, 1, 1, 1)], 2**-8),
    "scaled weights": (lambda b, x: b.mul(b.matmul(x, np.full((64, 3), 2.0**-13)), 2**-13), [(2, 64)], 2**-12),
}


@pytest.mark.parametrize("name", WIDE_ON_THE_WAY)
def test_partial_results_may_leave_the_range_of_float16(name):
    make, shapes, expected = WIDE_ON_THE_WAY[name]
    result = computed(make, *(np.full(shape, 256, np.float16) for shape in shapes))
    assert result.dtype == np.float16
    assert (result == expected).all()


@pytest.mark.parametrize("dtype", HALVES)
def test_a_half_type_is_rounded_only_by_a_cast_or_a_store(dtype):
    x, nudge = np.ones(3, dtype.numpy), dtype.epsilon / 4
    assert (computed(lambda b, x: b.sub(b.add(x, nudge), x), x) == nudge).all()
    assert not computed(lambda b, x: b.sub(b.cast(b.add(b.cast(x, "float32"), nudge), dtype), x), x).any()


@pytest.mark.parametrize("dtype", HALVES)
def test_layers_of_half_types_pass_their_trials(dtype):
    def network(b, x, w, v):
        pooled = b.max_pool(b.gelu(b.conv(x, w)), 2)
        return b.softmax(b.matmul(b.reshape(pooled, (6, 4)), v))

    for task in plan_of(graph_of(network, (1, 3, 7, 7), (6, 3, 3, 3), (4, 9), dtype=dtype)).tasks.values():
        inputs = fill_arguments(task.graph, 0)
        assert task_mismatch(task.graph, inputs, pipeline.compile(task.graph).run(inputs)) is None


@pytest.mark.parametrize("dtype", DType)
def test_a_task_of_any_dtype_is_read_back_from_json(dtype):
    task = only_task(lambda b, x: b.equal(x, np.ones((), dtype.numpy)), (3,), dtype=dtype)
    assert Task.from_json(task.to_json()) == task


def test_arrays_convert_to_and_from_bfloat16():
    above_a_tie, bfloat16 = 1 + 2**-8 + 2**-40, DType.BFLOAT16.numpy
    narrow, wide = (pipeline.compile(graph_of(lambda b, x: b.neg(x), (1,), dtype=each)) for each in (bfloat16, "f4"))
    assert narrow.run({"x0": [above_a_tie]})["y"] == -1 - 2**-7
    assert wide.run({"x0": np.array([1.5], bfloat16)})["y"] == -1.5
    with pytest.raises(pipeline.PipelineError, match=r"must be int32\[1\], and is bfloat16\[1\]"):
        pipeline.compile(graph_of(lambda b, x: b.neg(x), (1,), dtype="int32")).run({"x0": np.ones(1, bfloat16)})


def test_elements_past_two_to_the_31_are_reached():
    x = np.zeros((1 << 15 | 1, 1 << 16), np.int8)  # pages that are only read take no memory
    x[0, 7], x[-1, 1], x[-1, -1] = 1, -3, 5
    assert computed(lambda b, x: b.reduce_sum(b.abs(x), [1]), x)[[0, 1, -1]].tolist() == [1, 0, 8]
    assert computed(lambda b, x: b.gather(x, np.array([(1 << 31) + 1, -1]), 0), x.ravel()).tolist() == [-3, 5]
