"""Ranks that data decides."""

import numpy as np
import pytest

import pipeline
from tests.support.control_models import assert_as_onnxruntime, floats, parsed

HEAD = """g (float[n] v, float[n, 4] x) => (float[?, 4] y)
        <float z = {0}, int64[1] flat = {-1}, int64[2] rows = {-1, 4}, int64[1] first = {0}, int64[1] one = {1}> {
    kept = Greater(v, z)
    places = NonZero(kept)
"""
FEEDS = [
    {"v": np.array(v, np.float32), "x": floats(len(v), 4)}
    for v in ([1, -1, 1], [-1, 1, -1], [-1, -1], [1], [1, 1, 1, 1, -1], [1, 1, -1, -1])
]
BODIES = {
    "indices": "i = Squeeze(places) j = Reshape(i, flat) y = Gather(x, j)",
    "other nodes between": """i = Squeeze(places) a = Gather(x, i) w = ReduceMax<keepdims = 0>(v) b = Mul(a, w)
        c = Softmax(b) shape = Shape(c) d = Reshape(a, shape) e = Add(c, d) f = Reshape(e, rows) y = Mul(f, w)""",
    "two at once": """i = Squeeze(places) dropped = Not(kept) others = NonZero(dropped) j = Squeeze(others)
        a = Gather(x, i) b = Gather(x, j) c = Reshape(a, rows) d = Reshape(b, rows) y = Concat<axis = 0>(c, d)""",
    "one after another": """i = Squeeze(places) a = Gather(x, i) b = Reshape(a, rows) c = Mul(b, b)
        d = Squeeze(c) e = Neg(d) y = Reshape(e, rows)""",
    "if": """a = Compress<axis = 0>(x, kept) count = Shape<end = 1>(a) is_one = Equal(count, one)
        b = If(is_one) <then_branch = t () => (float[4] p) { p = Squeeze(a, first) },
                        else_branch = e () => (float[?, 4] q) { q = Identity(a) }>
        c = Neg(b) y = Reshape(c, rows)""",
}


@pytest.mark.parametrize("body", BODIES.values(), ids=BODIES)
def test_a_count_of_one_may_change_ranks_that_agree_again_later(body):
    assert_as_onnxruntime(parsed(f"{HEAD} {body} }}"), *FEEDS)


def test_a_count_that_would_change_the_rank_of_an_output_fails_that_call():
    compiled = assert_as_onnxruntime(parsed(f"{HEAD} i = Squeeze(places) y = Gather(x, i) }}"), FEEDS[0], FEEDS[2])
    with pytest.raises(pipeline.PipelineError, match=r'Squeeze "i" .* another rank'):
        compiled.run(FEEDS[1])


@pytest.mark.parametrize("pool", ["MaxPool<", "AveragePool<", "AveragePool<count_include_pad = 1,"])
def test_a_pool_that_rounds_up_takes_a_count_below_its_kernel(pool):
    model = parsed(
        f"""g (float[n] v, float[n, 4] x) => (float[1, 4, ?] y) <float z = {{0}}, int64[1] first = {{0}}> {{
        kept = Greater(v, z) a = Compress<axis = 0>(x, kept) b = Transpose(a) c = Unsqueeze(b, first)
        y = {pool} kernel_shape = [3], strides = [3], ceil_mode = 1>(c)
    }}""",
        opset=19,
    )
    assert_as_onnxruntime(model, *FEEDS[:2], *FEEDS[3:])
