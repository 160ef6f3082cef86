"""Small ONNX models whose sizes and branches depend on data, written as text."""

import warnings
from unittest import mock

import numpy as np
import onnx

import pipeline
from pipeline.compiling.compiler import Compiler
from tests.support.onnx_models import onnxruntime_outputs


def parsed(text, opset=18):
    return onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": {opset}]>\n{text}')


def compiled_once(model, **keywords):
    """A function that runs it, and fails if that compiles anything."""
    with warnings.catch_warnings(action="error"):
        compiled = pipeline.compile(model, **keywords)

    def run(inputs):
        with mock.patch.object(Compiler, "_compile", side_effect=AssertionError("a call compiled")):
            return compiled.run(inputs)

    run.model = compiled
    return run


def assert_same(actual, expected, tolerance=1e-5):
    assert list(actual) == list(expected)
    for name, truth in expected.items():
        assert (actual[name].dtype, actual[name].shape) == (truth.dtype, truth.shape), name
        np.testing.assert_allclose(actual[name], truth, rtol=tolerance, atol=tolerance, err_msg=name)


def assert_as_onnxruntime(model, *feeds, **keywords):
    """One compile serves all feeds. Returns the compiled model."""
    run = compiled_once(model, **keywords)
    for feed in feeds:
        assert_same(run(feed), onnxruntime_outputs(model, feed))
    return run.model


def floats(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def ints(*values):
    return np.array(values, np.int64)


GUARDED_GATHER = """guarded (int64[2] i) => (float[?] y) <float[4] table = {1, 2, 3, 4}, int64 four = {4}> {
    top = ReduceMax<keepdims = 0>(i)
    fits = Less(top, four)
    y = If(fits) <
        then_branch = a () => (float[?] picked) { picked = Gather(table, i) },
        else_branch = b () => (float[?] other) { other = Neg(table) }>
}"""

# It doubles x until the sum passes a limit, and keeps every sum and every x.
DOUBLING = """doubling (float[n] x, float limit) => (float[?] last, float[?] all, float[?] sums) <bool yes = {1}> {
    last, all, sums = Loop("", yes, x, x) <body = b (int64 turn, bool goes, float[?] now, float[?] kept)
            => (bool more, float[?] twice, float[?] longer, float sum) {
        twice = Add(now, now)
        longer = Concat<axis = 0>(kept, twice)
        sum = ReduceSum<keepdims = 0>(twice)
        more = Less(sum, limit)
    }>
}"""

COUNTED = """counted (int64 count, float[3] x) => (float[3] y) <bool yes = {1}, float one = {1}> {
    y = Loop(count, yes, x) <body = b (int64 turn, bool goes, float[3] now) => (bool more, float[3] next) {
        more = Identity(goes)
        next = Add(now, one)
    }>
}"""

# Each of x's rows is repeated as often as its predicted duration says.
DURATIONS = """durations (float[n, 4] x, float[n] durations) => (float[?, 4] y)
        <int64 zero = {0}, int64 one = {1}, int64[1] last = {1}, int64[1] first = {0}> {
    whole = Ceil(durations)
    counts = Cast<to = 7>(whole)
    total = ReduceSum<keepdims = 0>(counts)
    frames = Range(zero, total, one)
    ends = CumSum(counts, zero)
    starts = Sub(ends, counts)
    column = Unsqueeze(frames, last)
    before = Less(column, ends)
    after = GreaterOrEqual(column, starts)
    inside = And(before, after)
    path = Cast<to = 1>(inside)
    spread = MatMul(path, x)
    y = Tanh(spread)
}"""

NOISY = """noisy (float[n] x) => (float[n] y, float[n] z) {
    noise = RandomNormalLike(x)
    y = Add(x, noise)
    z = RandomNormalLike(x)
}"""

# No sizes suit both sides.
TWO_WIDTHS = """two_widths (float[2, n] x, float[m, 3] w) => (float[2, 3] y) <float z = {0}> {
    sum = ReduceSum<keepdims = 0>(x)
    is_plain = Greater(sum, z)
    y = If(is_plain) <then_branch = t () => (float[2, 3] p) { p = MatMul(x, w) },
                      else_branch = e () => (float[2, 3] q) { d = Concat<axis = 1>(x, x) q = MatMul(d, w) }>
}"""


def two_widths(width):
    """A call that takes the second side if the width is negative."""
    return {"x": np.sign(width, dtype=np.float32) * abs(floats(2, abs(width))), "w": floats(max(width, -2 * width), 3)}
