"""Sequences whose lengths are open, or whose items differ."""

import numpy as np
import pytest

import pipeline
from tests.support.control_models import assert_as_onnxruntime, floats, ints, parsed
from tests.support.onnx_models import onnxruntime_outputs


def any_rank(text):
    model = parsed(text)
    model.graph.output[0].type.tensor_type.ClearField("shape")
    return model


@pytest.mark.parametrize("dims", [{}, {"n": 3}])
@pytest.mark.parametrize("keepdims", [0, 1])
@pytest.mark.parametrize("size", ["", ", one"])
def test_a_split_into_single_items_may_drop_the_axis(size, keepdims, dims):
    model = any_rank(f"""g (float[2, n] x) => (float y, int64 length) <int64 one = {{1}}, int64 last = {{-1}}> {{
        parts = SplitToSequence<axis = 1, keepdims = {keepdims}>(x{size})
        y = SequenceAt(parts, last)
        length = SequenceLength(parts)
    }}""")
    assert_as_onnxruntime(model, *({"x": floats(2, n)} for n in ((3,) if dims else (3, 1, 8))), dims=dims)


def test_rows_are_repeated_in_a_loop_as_pytorch_exports_it():
    model = parsed("""g (float[n, 4] x, int64[n] counts) => (float[?, 4] y) <int64[1] width = {4}> {
        length = Shape(counts)
        ones = ConstantOfShape<value = int64[1] {1}>(length)
        rows = SplitToSequence(x, ones)
        each = SplitToSequence(counts, ones)
        none = SequenceEmpty()
        all = Loop(length, "", none) <body = b (int64 turn, bool goes, seq(float[?, 4]) old)
                => (bool more, seq(float[?, 4]) new) {
            more = Identity(goes)
            row = SequenceAt(rows, turn)
            count = SequenceAt(each, turn)
            shape = Concat<axis = 0>(count, width)
            repeated = Expand(row, shape)
            new = SequenceInsert(old, repeated)
        }>
        y = ConcatFromSequence<axis = 0>(all)
    }""")
    counts = (2, 0, 3), (1,), (0, 0), tuple(range(40))
    assert_as_onnxruntime(model, *({"x": floats(len(each), 4), "counts": ints(*each)} for each in counts))


def looping(turn, end):
    return any_rank(f"""g (float[n, 2, 3] x) => (float y) <int64 zero = {{0}}, int64 last = {{-1}}, float z = {{0}}> {{
        count = Shape<end = 1>(x)
        start = Gather(x, zero)
        first = SequenceConstruct(start)
        all = Loop(count, "", first) <body = b (int64 turn, bool goes, seq(float[2, ?]) old)
                => (bool more, seq(float[2, ?]) new) {{
            more = Identity(goes)
            row = Gather(x, turn)
            {turn}
        }}>
        y = {end}
    }}""")


FROM_THE_LAST = "before = SequenceAt(old, last) sum = Add(before, row) new = SequenceInsert(old, sum)"
SOMETIMES = """total = ReduceSum<keepdims = 0>(row) is_kept = Greater(total, z)
    new = If(is_kept) <then_branch = t () => (seq(float[2, ?]) p) { p = SequenceInsert(old, row) },
                       else_branch = e () => (seq(float[2, ?]) q) { q = Identity(old) }>"""
UNEVEN = """top = Gather(row, zero) kept = Greater(top, z) part = Compress<axis = 1>(row, kept)
    new = SequenceInsert(old, part)"""
QUEUE = "longer = SequenceInsert(old, row) new = SequenceErase(longer, zero)"
UNDONE = """total = ReduceSum<keepdims = 0>(row) is_kept = Greater(total, z) longer = SequenceInsert(old, row)
    new = If(is_kept) <then_branch = t () => (seq(float[2, ?]) p) { p = Identity(longer) },
                       else_branch = e () => (seq(float[2, ?]) q) { q = SequenceErase(longer) }>"""
JOINED, STACKED = "ConcatFromSequence<axis = -1>(all)", "ConcatFromSequence<axis = 1, new_axis = 1>(all)"


@pytest.mark.parametrize(
    ("turn", "end"),
    [
        pytest.param(FROM_THE_LAST, STACKED, id="reads it"),
        pytest.param(SOMETIMES, JOINED, id="sometimes"),
        pytest.param(SOMETIMES, "SequenceAt(all, last)", id="sometimes, last"),
        pytest.param(UNEVEN, JOINED, id="uneven"),
        pytest.param(QUEUE, STACKED, id="drops the first"),
        pytest.param(UNDONE, STACKED, id="drops the last"),
    ],
)
def test_a_loop_carries_a_sequence(turn, end):
    assert_as_onnxruntime(looping(turn, end), *({"x": floats(n, 2, 3, seed=n)} for n in (5, 1, 2, 1100)))


def test_one_of_a_loops_uneven_items_needs_code_for_each_count():
    model, feed = looping(UNEVEN, "SequenceAt(all, last)"), {"x": floats(2, 2, 3)}
    with pytest.warns(pipeline.SizeWarning, match="items, which differ"):
        y = pipeline.compile(model).run(feed)["y"]
    np.testing.assert_array_equal(y, onnxruntime_outputs(model, feed)["y"])
