import numpy as np
import pytest

import pipeline
from pipeline import NetBuilder, PipelineError, UnsupportedError
from tests.support.kernels import computed, graph_of, normal

X = normal(2, 3, 4)
EXACT = X.astype(np.float64)

MEANINGS = {
    "sub": (lambda b, x: b.sub(1, x), 1 - EXACT),
    "clip": (lambda b, x: b.clip(x, high=0.5), np.minimum(EXACT, 0.5)),
    "relu6": (lambda b, x: b.relu6(b.mul(x, 5)), np.clip(EXACT * 5, 0, 6)),
    "sum of all": (lambda b, x: b.reduce_sum(b.abs(x)), np.abs(EXACT).sum()),
    "mean": (lambda b, x: b.reduce_mean(x, (-1, 0), keepdims=True), EXACT.mean((0, 2), keepdims=True)),
    "min": (lambda b, x: b.reduce_min(x, 1), EXACT.min(1)),
    "axes in an array": (lambda b, x: b.reduce_max(x, np.array([0, 2])), EXACT.max((0, 2))),
    "softmax": (lambda b, x: b.softmax(x, 1), np.exp(EXACT) / np.exp(EXACT).sum(1, keepdims=True)),
    "matrix by vector": (lambda b, x: b.matmul(x, X[0, 0]), EXACT @ EXACT[0, 0]),
    "vector by matrix": (lambda b, x: b.matmul(X[0, :, 0], x), EXACT[0, :, 0] @ EXACT),
    "max_pool": (lambda b, x: b.max_pool(x, 2), EXACT.reshape(2, 3, 2, 2).max(-1)),
    "average_pool": (lambda b, x: b.average_pool(x, 2), EXACT.reshape(2, 3, 2, 2).mean(-1)),
    "global_average_pool": (lambda b, x: b.global_average_pool(x), EXACT.mean(2, keepdims=True)),
    "a pool of a list": (lambda b, x: b.global_max_pool(X.tolist()), EXACT.max(2, keepdims=True)),
    "reshape": (lambda b, x: b.reshape(x, (-1, 3)), EXACT.reshape(-1, 3)),
    "flatten": (lambda b, x: b.flatten(x, -1), EXACT.reshape(6, 4)),
    "transpose": (lambda b, x: b.transpose(x), EXACT.T),
    "concat": (lambda b, x: b.concat([x, X[..., :1]], -1), np.concatenate([EXACT, EXACT[..., :1]], -1)),
    "pad": (lambda b, x: b.pad(x, [(0, 1)] * 3, 7), np.pad(EXACT, [(0, 1)] * 3, constant_values=7)),
    "slice": (lambda b, x: b.slice(x, np.s_[1:, ::-2]), EXACT[1:, ::-2]),
    "one slice": (lambda b, x: b.slice(x, np.s_[1:]), EXACT[1:]),
    "gather": (lambda b, x: b.gather(x, [[-1, 0]], 1), EXACT.take([[-1, 0]], 1)),
    "an array as the first operand": (lambda b, x: b.add(b.transpose(X.T), b.softmax(0 * X)), EXACT + 0.25),
}


@pytest.mark.parametrize("name", MEANINGS)
def test_methods_mean_what_they_do_in_numpy(name):
    make, expected = MEANINGS[name]
    np.testing.assert_allclose(computed(make, X), np.asarray(expected, np.float32), 1e-5, 1e-6, strict=True)


def test_a_builder_is_a_model_whose_output_is_the_last_result():
    b = NetBuilder("demo")
    b.relu(b.add(b.input("x", X.shape, "float32"), b.constant(X)))
    (result,) = pipeline.compile(b).run({"x": X}).values()
    np.testing.assert_array_equal(result, np.maximum(X + X, 0))


def test_a_constant_is_a_copy():
    b, array = NetBuilder(), np.ones(3, np.float32)
    graph = b.build({"y": b.neg(b.constant(array))})
    array[:] = 5
    assert pipeline.compile(graph).run({})["y"].tolist() == [-1, -1, -1]


def test_numbers_take_the_dtype_of_the_tensor_beside_them():
    b = NetBuilder()
    assert [b.add(b.input(dtype, (2,), dtype), 1).dtype for dtype in ("int8", "float64")] == ["int8", "float64"]
    assert b.constant([0.5]).dtype == "float32"


def test_numbers_with_no_tensor_beside_them_are_float32():
    b = NetBuilder()
    assert b.select(b.input("mask", (2,), "bool"), 1.0, 0.0).dtype == "float32"
    assert b.dequantize(b.input("q", (2,), "uint8"), 0.25).dtype == "float32"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda b, x: b.add(x, normal(5)), r"add cannot take float32\[2x3x4\], float32\[5\]: .* do not broadcast"),
        (lambda b, x: b.add(x, b.cast(x, "int32")), "one dtype; cast them first"),
        (lambda b, x: b.exp(b.cast(x, "int32")), "must be floating point"),
        (lambda b, x: b.add(b.cast(x, "int32"), 0.5), "floating-point constant meets a tensor of int32"),
        (lambda b, x: b.minimum(b.cast(x, "uint8"), 300), "do not fit uint8"),
        (lambda b, x: b.maximum(b.cast(x, "uint8"), -1), "do not fit uint8"),
        (lambda b, x: b.add(x, 1j), "expected a tensor, an array or a number"),
        (lambda b, x: b.add(x, "x0"), "expected a tensor, an array or a number, and got str"),
        (lambda b, x: b.softmax("x0"), "expected a tensor, an array or a number, and got str"),
        (lambda b, x: b.add(x, NetBuilder().input("z", (1,))), "belongs to another NetBuilder"),
        (lambda b, x: b.matmul(x, x), "inner sizes 4 and 3 differ"),
        (lambda b, x: b.conv(x, normal(4, 2, 3)), "expect 2 input channels, and the input has 3"),
        (lambda b, x: b.conv(x, normal(4, 3, 5)), "kernel is larger than the padded input"),
        (lambda b, x: b.conv(x, normal(4, 3, 1), normal(5)), "do not broadcast"),
        (lambda b, x: b.max_pool(x, 2, strides=0), "must be above 0"),
        (lambda b, x: b.reshape(x, (5, -1)), "cannot make the shape"),
        (lambda b, x: b.reshape(x, (2.0, 12)), "must be whole numbers"),
        (lambda b, x: b.flatten(x, 7), "axis 7 is out of range"),
        (lambda b, x: b.softmax(x, 3), "axis 3 is out of range"),
        (lambda b, x: b.transpose(x, (0, 0, 1)), "not an order of its 3 axes"),
        (lambda b, x: b.transpose(x, 1), "axes must be whole numbers"),
        (lambda b, x: b.global_average_pool(b.flatten(x)), "a size above 0 for each spatial axis"),
        (lambda b, x: b.layer_norm(x, epsilon=None), "epsilon must be a number"),
        (lambda b, x: b.gemm(normal(2, 2), normal(2, 2), alpha="2"), "alpha must be a number"),
        (lambda b, x: b.einsum(x, x), "equation first"),
        (lambda b, x: b.einsum("ijk,ijk,ijk", b.cast(x, "float16"), x, x), "one dtype; cast them first"),
        (lambda b, x: b.arange(x), "arange needs numbers"),
        (lambda b, x: b.pad(x, [(1, 1)] * 3, mode=["edge"] * 3), "mode"),
        (lambda b, x: b.conv("x0", normal(4, 3, 1)), "expected a tensor, an array or a number, and got str"),
        (lambda b, x: b.concat(x), "a list of at least one tensor"),
        (lambda b, x: b.concat([]), "at least one tensor"),
        (lambda b, x: b.concat([x, normal(2, 2, 2)]), "must agree on every axis but 0"),
        (lambda b, x: b.pad(x, [1, 1, 1]), "a pair"),
        (lambda b, x: b.slice(x, [0]), "slices"),
        (lambda b, x: b.slice(x, np.s_[0.5:, :]), "must be whole numbers"),
        (lambda b, x: b.gather(x, x), "indices must be integers"),
        (lambda b, x: b.input("x0", (1,)), 'two tensors are named "x0"'),
        (lambda b, x: b.input((1,), "z"), "name must be a string, not tuple"),
        (lambda b, x: b.input("z", (-1, 3)), "none below 0"),
        (lambda b, x: b.build({"x0": b.neg(x)}), "belongs to another tensor"),
        (lambda b, x: b.build(), "has no result"),
    ],
)
def test_a_wrong_call_says_what_is_wrong(make, message):
    with pytest.raises(PipelineError, match=message):
        graph_of(make, X.shape)


def test_an_unsupported_dtype_lists_the_others():
    with pytest.raises(UnsupportedError, match="float32, float64, int8"):
        NetBuilder().input("x", (1,), "complex64")
