"""Saved models and C libraries of models with branches, loops, sizes from data and random numbers."""

import os
import pickle
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pipeline
from pipeline import PipelineError
from stages.host import system
from tests.support.c_libraries import BAD_ARGUMENT, BAD_DATA, INDEX_OUT_OF_RANGE, OUT_OF_MEMORY
from tests.support.control_models import (
    COUNTED,
    DOUBLING,
    DURATIONS,
    GUARDED_GATHER,
    NOISY,
    assert_same,
    floats,
    ints,
    parsed,
)
from tests.support.onnx_models import onnxruntime_outputs
from tests.support.open_models import compile_open

FILLED = """filled (int64[2] shape, int64 at) => (float[2] y, float[?, ?] ones) <float[2] table = {4, 5}> {
    ones = ConstantOfShape<value = float[1] {1}>(shape)
    picked = Gather(table, at)
    y = Add(table, picked)
}"""


def doubling(n, limit):
    return {"x": abs(floats(n)), "limit": np.array(limit, np.float32)}


def durations(n, most):
    return {"x": floats(n, 4), "durations": np.random.default_rng(n).uniform(0, most, n).astype(np.float32)}


def assert_both_are_right(model, loaded, library, feeds):
    def call(feed):
        expected = onnxruntime_outputs(model, feed)
        assert_same(loaded.run(feed), expected)
        assert_same(library.run_alloc(*feed.values()), expected)

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(call, feeds))


@pytest.mark.parametrize(
    ("text", "dims", "feeds"),
    [
        (GUARDED_GATHER, {}, [{"i": ints(*each)} for each in ((1, 9), (3, 0), (1, 9))]),
        (DOUBLING, {"n": 3}, [doubling(3, limit) for limit in (100, 0, 1e30, 20)]),
        (DURATIONS, {}, [durations(*each) for each in ((3, 2), (40, 30), (1, 1), (5, 0), (7, 900), (40, 3))]),
    ],
    ids=["branch", "loop", "sizes"],
)
def test_both_agree_with_onnx_runtime(shipped, text, dims, feeds):
    loaded, library = shipped(compiled := compile_open(model := parsed(text), dims=dims))
    assert (loaded.inputs, loaded.outputs) == (compiled.inputs, compiled.outputs)
    assert_both_are_right(model, loaded, library, feeds)


def test_open_code_shares_its_memory_with_the_sizes_that_were_prepared_or_run(shipped, tmp_path):
    (compiled := compile_open(model := parsed(DOUBLING))).prepare(dims={"n": 5})
    compiled.run(doubling(9, 50))
    loaded, library = shipped(compiled)
    assert [library.find_variant(n) for n in (5, 9, 2)] == [0, 1, -1]
    feeds = [doubling(n, limit) for limit in (30, 1e9, 0) for n in (5, 9, 2, 700, 1)]
    assert_both_are_right(model, pickle.loads(pickle.dumps(loaded)), library, feeds)
    loaded.save(tmp_path / "again.tuneline")
    assert (tmp_path / "again.tuneline").read_bytes() == (tmp_path / "net.tuneline").read_bytes()


def test_a_loop_whose_output_has_a_known_size_takes_the_callers_buffers_and_stops_on_ctrl_c(shipped, tmp_path):
    loaded, library = shipped(pipeline.compile(parsed(COUNTED)))
    assert "NET_SIZES_FROM_DATA 0" in (tmp_path / "net.h").read_text()
    threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        loaded.run({"count": 2**62, "x": floats(3)})
    count, x = np.array(1500), np.arange(3, dtype=np.float32)
    for (y,) in (library.run(count, x), library.run_sized(count, x), loaded.run({"count": count, "x": x}).values()):
        assert y.tolist() == [1500, 1501, 1502]


@pytest.mark.parametrize("dims", [{}, {"n": 3}])
def test_an_output_whose_size_data_decides_is_described_so_and_needs_the_library_to_allocate(shipped, tmp_path, dims):
    _, library = shipped(compile_open(parsed(DURATIONS), dims=dims))
    (declared,), inputs = library.tensors("output", None), [*durations(3, 2).values()]
    assert (declared.shape[0], declared.rank, declared.elements, declared.bytes) == (-1, 2, 0, 0)
    header, y = (tmp_path / "net.h").read_text(), np.zeros((9, 4), np.float32)
    assert "NET_SIZES_FROM_DATA 1" in header and "], of a size that data decides\n" in header
    refusals = [library.output_shapes([3, 4, 3], inputs)[:2], library.run_sized_into([3, 4, 3], inputs, [y])]
    for status, message in refusals + [library.run_into(inputs, [y])] * bool(dims):
        assert status == BAD_ARGUMENT and '"y"' in message and message.endswith("Call net_run_alloc.")
    assert library.call("run_alloc", library.model, None, 0, None, None)[0] == BAD_ARGUMENT
    assert not y.any()


def test_data_that_will_not_do_gets_its_status_and_leaves_both_usable(shipped):
    loaded, library = shipped(pipeline.compile(model := parsed(FILLED)))
    for shape, at, status, text in [
        (ints(1 << 30, 1 << 30), 0, BAD_DATA, "larger than 1 TiB"),
        (ints(-2, 3), 0, BAD_DATA, "ConstantOfShape"),
        (ints(4096, system.usable_memory() // 4 // 4096 + 1), 0, OUT_OF_MEMORY, "the model needs .* memory"),
        (ints(2, 3), 2, INDEX_OUT_OF_RANGE, "Gather.* out of range"),
    ]:
        found, message, _ = library.try_alloc(shape, np.array(at))
        with pytest.raises(PipelineError, match=text) as raised:
            loaded.run({"shape": shape, "at": at})
        assert found == status
        assert message == str(raised.value) or (status == OUT_OF_MEMORY and "more memory" in message)
        assert_both_are_right(model, loaded, library, [{"shape": ints(n, 3), "at": np.array(1)} for n in (5, 0)])


@pytest.mark.parametrize("is_prepared", [True, False])
def test_a_value_that_was_prepared_or_run_is_the_only_variant_and_others_are_served_too(shipped, tmp_path, is_prepared):
    compiled = pipeline.compile(model := parsed(FILLED))
    compiled.prepare(values={"shape": [2, 3]}) if is_prepared else compiled.run({"shape": [2, 3], "at": 0})
    loaded, library = shipped(compiled)
    assert "NET_VARIANTS 1 " in (tmp_path / "net.h").read_text() and library.find_variant(2) == 0
    assert [each.tolist() for each in library.run(None, np.array(1))] == [[9, 10], [[1] * 3] * 2]
    assert_both_are_right(model, loaded, library, [{"shape": ints(n, 3), "at": np.array(0)} for n in (2, 4, 2)])


def test_noise_is_new_at_each_run_unless_load_is_given_a_seed(shipped, tmp_path):
    loaded, library = shipped(compile_open(parsed(NOISY)))
    x, path = np.zeros(4000, np.float32), tmp_path / "net.tuneline"
    runs = [library.run_sized(x), library.run_sized(x)]
    runs += (each.run({"x": x}).values() for each in (loaded, loaded, pipeline.load(path)))
    drawn = np.array([each for outputs in runs for each in outputs])
    np.testing.assert_allclose(drawn @ drawn.T / len(x), np.eye(len(drawn)), atol=0.15)
    assert_same(*(pipeline.load(path, seed=0).run({"x": x}) for _ in range(2)), tolerance=0)
    with pytest.raises(PipelineError, match="seed must be a whole number"):
        pipeline.load(path, seed="1")


def test_a_seed_gives_one_sequence_however_the_model_is_run(shipped, tmp_path):
    (compiled := compile_open(parsed(NOISY), seed=2**64 - 3)).prepare(dims={"n": 4})
    loaded, library = shipped(compiled)
    copy, other = pickle.loads(pickle.dumps(loaded)), pipeline.load(tmp_path / "net.tuneline", seed=0)
    truth_of_other = compile_open(parsed(NOISY), seed=0)
    for n in (4, 9, 4, 30):
        expected = compiled.run(inputs := {"x": floats(n)})
        for found in (loaded.run(inputs), copy.run(inputs), library.run_alloc(inputs["x"])):
            assert_same(found, expected, tolerance=0)
        assert_same(other.run(inputs), truth_of_other.run(inputs), tolerance=0)


@pytest.mark.parametrize("dims", [{}, {"n": 3}])
def test_execute_sizes_the_scope_anew_and_checks_the_callers_buffers(tmp_path, dims):
    compile_open(model := parsed(DURATIONS), dims=dims).save(tmp_path / "net.tuneline")
    loaded = pipeline.load(tmp_path / "net.tuneline")
    for most in (9, 0, 2):
        expected = onnxruntime_outputs(model, feed := durations(3, most))
        for name, array in feed.items():
            loaded.set(name, array)
        loaded.execute()
        loaded.execute(feed | {"y": (y := np.empty_like(expected["y"]))})
        for found in (y, loaded.get("y"), loaded.scope["y"]):
            assert_same({"y": found}, expected)
    with pytest.raises(PipelineError, match='"y"'):
        loaded.execute(durations(3, 9) | {"y": y})
