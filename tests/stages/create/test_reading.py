"""Sizes that come from data."""

import itertools
import random

import numpy as np
import pytest

import pipeline
from tests.support.control_models import DURATIONS, assert_as_onnxruntime, compiled_once, floats, ints, parsed

BIG = np.iinfo(np.int64).max


@pytest.mark.parametrize("dims", [{}, {"n": 5}])
def test_a_range_of_predicted_durations_is_compiled_once(dims):
    feeds = [{"x": floats(5, 4), "durations": abs(floats(5, seed=seed)) * seed} for seed in (3, 0, 40, 1)]
    assert_as_onnxruntime(parsed(DURATIONS), *feeds, dims=dims)


@pytest.mark.parametrize("extent", ["7", "n"])
def test_a_slice_takes_any_bounds_and_steps(extent):
    model = parsed(f"""g (float[2, {extent}] x, int64[1] a, int64[1] b, int64[1] c) => (float[?, ?] y, float[?, ?] z)
            <int64[1] axis = {{1}}> {{
        part = Slice(x, a, b, axis, c)
        y = Relu(part)
        z = Slice(x, a, b, axis)
    }}""")
    bounds = (-BIG, -9, -7, -2, 0, 1, 6, 7, 30)
    cases = [*itertools.product(bounds, bounds, (1, 2, -1, -3, 2**40)), (BIG, -BIG, -1), (2, BIG, 1)]
    assert_as_onnxruntime(model, *({"x": floats(2, 7), "a": ints(a), "b": ints(b), "c": ints(c)} for a, b, c in cases))


def test_a_reshape_takes_zero_and_minus_one_from_data():
    model = parsed("g (float[2, 3, 4] x, int64[3] s) => (float[?, ?, ?] y) { r = Reshape(x, s) y = Softmax(r) }")
    shapes = (4, 3, 2), (0, -1, 2), (-1, 0, 0), (1, 1, -1), (24, 1, 1)
    compiled = assert_as_onnxruntime(model, *({"x": floats(2, 3, 4), "s": ints(*each)} for each in shapes))
    assert compiled.outputs["y"].shape == (None, None, None)
    for wrong in (5, 5, 1), (-1, -1, 24), (-2, -12, 1), (2**40, 1, 1):
        with pytest.raises(pipeline.PipelineError, match="Reshape"):
            compiled.run({"x": floats(2, 3, 4), "s": ints(*wrong)})


def test_the_constants_in_a_computed_shape_stay_constants():
    model = parsed("""g (float[1, 3, 1] x, int64[1] n, float[3, 3, 1] w) => (float[1, 3, ?] y)
            <int64[2] head = {1, -1}, int64[3] minus = {-1, -1, -1}, int64[3] ones = {1, 1, 1}> {
        given = Concat<axis = 0>(head, n)
        keeps = Equal(given, minus)
        shape = Where(keeps, ones, given)
        wide = Expand(x, shape)
        y = Conv(wide, w)
    }""")
    feeds = ({"x": floats(1, 3, 1), "n": ints(n), "w": floats(3, 3, 1)} for n in (4, -1, 33))
    assert assert_as_onnxruntime(model, *feeds).outputs["y"].shape == (1, 3, None)


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect"])
def test_padding_from_data(mode):
    model = parsed(f'g (float[5, 9] x, int64[4] p) => (float[?, ?] y) {{ y = Pad<mode = "{mode}">(x, p) }}')
    dice = random.Random(0)
    amounts = [[dice.randint(-1, 2) for _ in range(4)] for _ in range(40)]
    assert_as_onnxruntime(model, *({"x": floats(5, 9), "p": ints(*each)} for each in amounts))


def test_expand_tile_top_k_and_fill():
    model = parsed("""g (float[3, 1] x, int64[3] s, int64[2] r, int64[1] k)
            => (float[?, ?, ?] a, float[?, ?] b, float[?, 1] c, int64[?, 1] d, float[?, ?] e) {
        a = Expand(x, s)
        b = Tile(x, r)
        c, d = TopK<axis = 0>(x, k)
        e = ConstantOfShape(r)
    }""")
    cases = ((2, 1, 6), (2, 3), 2), ((1, 3, 1), (0, 1), 3), ((0, 3, 20), (1, 40), 1)
    assert_as_onnxruntime(
        model, *({"x": floats(3, 1), "s": ints(*s), "r": ints(*r), "k": ints(k)} for s, r, k in cases)
    )


@pytest.mark.parametrize("dtype", ["int32", "int64", "float"])
def test_a_range_with_all_bounds_from_data(dtype):
    model = parsed(f"g ({dtype} a, {dtype} b, {dtype} c) => ({dtype}[?] y) {{ y = Range(a, b, c) }}")
    kind, cases = {"float": "float32"}.get(dtype, dtype), itertools.product((-5, 0, 7), (-6, 0, 7, 20), (1, 3, -2))
    feeds = [{name: np.array(value, kind) for name, value in zip("abc", each, strict=True)} for each in cases]
    compiled = assert_as_onnxruntime(model, *feeds)
    with pytest.raises(pipeline.PipelineError, match="step of 0"):
        compiled.run({**feeds[0], "c": np.array(0, kind)})


def test_an_inner_size_may_turn_out_to_be_one_and_broadcast():
    model = parsed("""g (float[6] x, int64[1] a, int64[1] b) => (float[?] y, float[6] z) <int64[1] zero = {0}> {
        p = Slice(x, zero, a)
        q = Slice(x, zero, b)
        y = Add(p, q)
        z = Mul(x, q)
    }""")
    feeds = [{"x": floats(6), "a": ints(a), "b": ints(b)} for a, b in ((6, 6), (1, 6), (4, 1), (1, 1), (0, 1))]
    compiled = assert_as_onnxruntime(model, *feeds)
    with pytest.raises(pipeline.PipelineError, match="do not broadcast"):
        compiled.run({**feeds[0], "a": ints(4)})


@pytest.mark.parametrize("shape", [(2**20, 2**18), (2**30, 2**30), (2**40, 1), (BIG, BIG), (-3, 2)])
def test_an_absurd_size_is_an_error_that_leaves_the_model_usable(shape):
    run = compiled_once(parsed("g (int64[2] s) => (float[?, ?] y) { y = ConstantOfShape(s) }"))
    with pytest.raises(pipeline.PipelineError, match=r'ConstantOfShape "y".*Check the inputs'):
        run({"s": ints(*shape)})
    assert run({"s": ints(2, 3)})["y"].tolist() == [[0] * 3] * 2


def test_an_input_that_decides_an_axis_is_still_computed_on_by_generated_code():
    model = parsed("""g (float[2, 3] x, int64[1] axes) => (float[?] y, int64[1] z) {
        y = ReduceSum<keepdims = 0>(x, axes)
        z = Mul(axes, axes)
    }""")
    with pytest.warns(pipeline.SizeWarning):
        compiled = pipeline.compile(model)
    assert compiled.run({"x": np.ones((2, 3)), "axes": ints(-1)})["y"].tolist() == [3, 3]
    assert compiled.run({"x": np.ones((2, 3)), "axes": ints(-2)})["z"].tolist() == [4]
    (code, _), _ = compiled._specialisations.current()
    assert "mul" in [node.op for task in code.plan.tasks.values() for node in task.graph.nodes]


def test_an_axis_that_a_network_computes_is_refused():
    model = parsed("""g (float[100] x) => (float[?] y) {
        axes = ArgMin(x)
        y = ReduceSum(x, axes)
    }""")
    with pytest.raises(pipeline.UnsupportedError, match="known only at run time"):
        pipeline.compile(model)


def test_prepared_values_get_code_for_their_sizes():
    compiled = pipeline.compile(parsed("g (float[6] x, int64[2] s) => (float[?, ?] y) { y = Reshape(x, s) }"))
    compiled.prepare(values={"s": ints(2, 3)})
    for shape, is_exact in ((2, 3), True), ((3, 2), False):
        code, _ = compiled._dispatch.for_inputs(feed := {"x": floats(6), "s": ints(*shape)})
        assert (compiled.run(feed)["y"].shape, not code.plan.marks) == (shape, is_exact)


def test_an_empty_output_whose_other_sizes_are_absurd_is_an_error():
    run = compiled_once(parsed("g (int64[3] shape, float[1] x) => (float[?, ?, ?] y) { y = Expand(x, shape) }"))
    with pytest.raises(pipeline.PipelineError, match="no array can have the shape"):
        run({"shape": ints(2**31 - 2, 2**31 - 2, 0), "x": floats(1)})
    assert run({"shape": ints(2, 3, 0), "x": floats(1)})["y"].shape == (2, 3, 0)
