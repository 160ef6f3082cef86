"""Branches and loops that run as such."""

import os
import signal
import threading

import numpy as np
import pytest

import pipeline
from tests.support.control_models import (
    COUNTED,
    DOUBLING,
    GUARDED_GATHER,
    assert_as_onnxruntime,
    compiled_once,
    floats,
    ints,
    parsed,
)


def test_only_the_side_that_is_taken_runs():
    assert_as_onnxruntime(parsed(GUARDED_GATHER), *({"i": ints(*each)} for each in ((1, 9), (3, 0), (1, 9))))


def test_a_side_that_cannot_take_its_operands_fails_only_if_it_is_taken():
    run = compiled_once(
        parsed("""g (float[6] x, float v) => (float[?, ?] y) <int64[2] a = {2, 3}, int64[2] b = {2, 2}, float z = {0}> {
        c = Greater(v, z)
        y = If(c) <then_branch = t () => (float[?, ?] p) { p = Reshape(x, a) },
                   else_branch = e () => (float[?, ?] q) { q = Reshape(x, b) }>
    }""")
    )
    with pytest.raises(pipeline.PipelineError, match='cannot run: Reshape "q"'):
        run({"x": floats(6), "v": -1.0})
    assert run({"x": floats(6), "v": 1.0})["y"].shape == (2, 3)


def test_what_a_side_needs_of_open_sizes_is_asked_only_of_calls_that_take_it():
    model = parsed("""g (float[n] x, float v) => (float[?, ?] y)
            <int64[2] a = {-1, 3}, int64[2] b = {2, 2}, float z = {0}> {
        c = Greater(v, z)
        y = If(c) <then_branch = t () => (float[?, ?] p) { r = Reshape(x, a) p = Relu(r) },
                   else_branch = e () => (float[?, ?] q) { s = Reshape(x, b) q = Neg(s) }>
    }""")
    feeds = [{"x": floats(n), "v": np.array(v, np.float32)} for n, v in ((9, 1), (4, -1), (300, 1))]
    with pytest.raises(pipeline.PipelineError, match='Reshape "s"'):
        assert_as_onnxruntime(model, *feeds).run({**feeds[0], "v": -1.0})


@pytest.mark.parametrize("dims", [{}, {"n": 3}])
def test_a_loop_that_a_float_ends_and_whose_values_grow(dims):
    feeds = ({"x": abs(floats(3)), "limit": np.array(limit, np.float32)} for limit in (100, 0, 1e30, 20))
    assert_as_onnxruntime(parsed(DOUBLING), *feeds, dims=dims)


def test_a_count_from_data():
    assert_as_onnxruntime(parsed(COUNTED), *({"count": np.array(n), "x": floats(3)} for n in (1500, 0, 1, -4, 2)))


@pytest.mark.parametrize("threads", [1, 2])
def test_a_loop_that_never_ends_stops_on_ctrl_c(threads):
    compiled = pipeline.compile(parsed(COUNTED), threads=threads)
    threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        compiled.run({"count": np.array(2**62), "x": floats(3)})
    assert compiled.run({"count": np.array(2), "x": [0, 1, 2]})["y"].tolist() == [2, 3, 4]


def test_carried_values_may_change_places_or_stay():
    model = parsed("""g (int64 count, float[2] a, float[5] b, float[2] c)
            => (float[?] p, float[?] q, float[2] r, float[?, 2] s) {
        p, q, r, s = Loop(count, "", a, b, c) <body = b (int64 turn, bool goes, float[?] u, float[?] v, float[2] w)
                => (bool more, float[?] u2, float[?] v2, float[2] w2, float[2] row) {
            more = Identity(goes)
            u2 = Identity(v)
            v2 = Neg(u)
            w2 = Identity(w)
            step = Cast<to = 1>(turn)
            row = Mul(w, step)
        }>
    }""")
    feeds = ({"count": np.array(n), "a": floats(2), "b": floats(5), "c": floats(2, seed=1)} for n in (3, 1, 4, 700))
    assert_as_onnxruntime(model, *feeds)


def test_a_counted_loop_keeps_fixed_sizes():
    model = parsed("""g (float[2] x) => (float[?] y, float[?, 2] rows) <int64 count = {1500}> {
        y, rows = Loop(count, "", x) <body = b (int64 turn, bool goes, float[?] kept)
                => (bool more, float[?] longer, float[2] row) {
            more = Identity(goes)
            longer = Concat<axis = 0>(kept, x)
            row = Neg(x)
        }>
    }""")
    compiled = assert_as_onnxruntime(model, {"x": floats(2)})
    assert [each.shape for each in compiled.outputs.values()] == [(3002,), (1500, 2)]


def test_regions_within_regions():
    model = parsed("""g (int64 count, float[n] x) => (float[?] y)
            <int64 two = {2}, int64 zero = {0}, int64[1] first = {0}> {
        shifted = Sigmoid(x)
        y = Loop(count, "", x) <body = outer (int64 i, bool goes, float[?] kept) => (bool more, float[?] next) {
            more = Identity(goes)
            rest = Mod(i, two)
            is_even = Equal(rest, zero)
            next = If(is_even) <
                then_branch = t () => (float[?] grown) {
                    grown = Loop(i, "", kept) <body = inner (int64 j, bool on, float[?] now)
                            => (bool again, float[?] wider) {
                        again = Identity(on)
                        stop = Unsqueeze(j, first)
                        part = Slice(shifted, first, stop)
                        wider = Concat<axis = 0>(now, part)
                    }>
                },
                else_branch = e () => (float[?] soft) { soft = Softmax(kept) }>
        }>
    }""")
    assert_as_onnxruntime(
        model, *({"count": np.array(c), "x": floats(n)} for c, n in ((7, 3), (0, 2), (12, 20), (5, 1)))
    )


@pytest.mark.parametrize("direction", [0, 1])
def test_a_scan_over_an_open_length(direction):
    model = parsed(f"""g (float[2] start, float[2, n] x) => (float[2] last, float[2, n] all) {{
        last, all = Scan(start, x) <num_scan_inputs = 1, scan_input_axes = [1], scan_output_axes = [1],
                scan_input_directions = [{direction}], scan_output_directions = [{direction}],
                body = b (float[2] total, float[2] row) => (float[2] next, float[2] out) {{
            sum = Add(total, row)
            next = Tanh(sum)
            out = Identity(next)
        }}>
    }}""")
    compiled = assert_as_onnxruntime(model, *({"start": floats(2), "x": floats(2, n)} for n in (5, 1, 2000)))
    assert compiled.run({"start": [1, 2], "x": floats(2, 0)})["all"].shape == (2, 0)


def test_rows_that_change_their_shape_are_an_error():
    run = compiled_once(
        parsed("""g (int64 count, float[9] x) => (float[?, ?] rows) <int64[1] first = {0}> {
        rows = Loop(count, "") <body = b (int64 turn, bool goes) => (bool more, float[?] row) {
            more = Identity(goes)
            start = Unsqueeze(turn, first)
            stop = Add(start, start)
            row = Slice(x, start, stop)
        }>
    }""")
    )
    assert run({"count": 1, "x": floats(9)})["rows"].shape == (1, 0)
    with pytest.raises(pipeline.PipelineError, match="differ from turn to turn"):
        run({"count": 3, "x": floats(9)})


def test_many_threads_run_one_model_at_once():
    run, results = compiled_once(parsed(DOUBLING)).model.run, {}

    def work(number):
        feed = {"x": np.ones(number + 1, np.float32), "limit": 4.0**number * 100}
        results[number] = {run(feed)["all"].tobytes() for _ in range(50)}, run(feed)["last"].sum()

    workers = [threading.Thread(target=work, args=(number,)) for number in range(6)]
    for each in workers:
        each.start()
    for each in workers:
        each.join()
    assert all(len(seen) == 1 and 1 <= total / (4.0**at * 100) < 2 for at, (seen, total) in results.items())
    assert len(results) == 6


@pytest.mark.parametrize(("axis", "is_new"), [(0, 0), (1, 0), (1, 1), (-1, 1)])
def test_a_loop_appends_to_a_sequence(axis, is_new):
    model = parsed(f"""g (int64 count, int64 at, float[2, n] x) => (float all, int64 length, float[2, n] one) {{
        first = SequenceConstruct(x)
        items, last = Loop(count, "", first, x) <body = b (int64 turn, bool goes, seq(float[2, n]) old, float[2, n] now)
                => (bool more, seq(float[2, n]) new, float[2, n] next) {{
            more = Identity(goes)
            next = Cos(now)
            new = SequenceInsert(old, next)
        }}>
        all = ConcatFromSequence<axis = {axis}, new_axis = {is_new}>(items)
        length = SequenceLength(items)
        one = SequenceAt(items, at)
    }}""")
    model.graph.output[0].type.tensor_type.ClearField("shape")
    cases = (3, 1, 4), (0, 0, 1), (1200, -2, 3)
    assert_as_onnxruntime(model, *({"count": np.array(c), "at": np.array(at), "x": floats(2, n)} for c, at, n in cases))


def test_more_branches_on_sizes_than_there_may_be_graphs_are_still_compiled_once():
    ifs = "".join(
        f"""two{at} = Constant<value_int = {2**at}>() shifted{at} = Div(size, two{at}) bit{at} = Mod(shifted{at}, two)
        is{at} = Greater(bit{at}, zero)
        x{at + 1} = If(is{at}) <then_branch = t () => (float[n] p) {{ p = Neg(x{at}) }},
                                else_branch = e () => (float[n] q) {{ q = Cos(x{at}) }}>"""
        for at in range(3)
    )
    head = "g (float[n] x0) => (float[n] x3) <int64 two = {2}, int64 zero = {0}>"
    assert_as_onnxruntime(parsed(f"{head} {{ size = Size(x0) {ifs} }}"), *({"x0": floats(n)} for n in range(9)))
