"""Ranges and samples in the commands."""

import os
from pathlib import Path

import numpy as np
import pytest

import pipeline
from tests.support.onnx_models import OnnxBuilder
from tests.support.small_models import perceptron, saved

pytestmark = pytest.mark.slow
RANGE = "--dim", "batch=2..90", "--threads", 1


@pytest.fixture
def samples(cli):
    os.mkdir("calls")
    for rows in (3, 20, 41):
        np.savez(f"calls/{rows}.npz", x=np.ones((rows, 96), np.float32))
    return "--samples", "calls"


def test_every_way_to_leave_a_dimension_open_gives_the_tasks_of_compile(cli, samples):
    model = saved(perceptron("batch"), "m.onnx")
    for flags in (("--dim", "batch=1..3"), ("--shape", "5..500x96"), ("--shape", "x=[1..3, 96]"), samples):
        tasks = cli("inspect", model, *flags, "--json").json["tasks"]
        assert [each["key"] for each in tasks] == list(pipeline.compile(model).schedules)
    assert cli("inspect", model, "--dim", "batch=1..3", "--json").json["tasks"][-1]["flops"] == 2 * 2 * 96 * 80


def test_wrong_ranges_and_folders_are_refused(refusal):
    model = saved(perceptron("batch"), "m.onnx")
    os.mkdir("empty")
    assert "smallest size first" in refusal("run", model, "--dim", "batch=9..2")
    assert "4..256" in refusal("run", model, "--dim", "batch=4..")
    assert "no .npz files" in refusal("run", model, "--samples", "empty")
    assert "cannot read the samples" in refusal("bench", model, "--samples", "missing")


@pytest.mark.parametrize("peer", ["onnxruntime", "openvino"])
def test_bench_times_a_stream_beside_a_peer(cli, tuned_for_a_range, samples, peer):
    pytest.importorskip(peer)
    flags, calls = (RANGE, 48) if peer == "onnxruntime" else ((*samples, "--threads", 1), 3)
    logged = tuned_for_a_range.model, "--log", tuned_for_a_range.log, "--strict"
    result = cli("bench", *logged, *flags, "--against", peer, "--blocks", 1, "--json").json
    assert (result["calls"], list(result["engines"])) == (calls, ["tuneline", "untuned", peer])
    assert max(each["difference"] for each in result["engines"].values()) < 1e-4


def test_the_profile_of_a_stream_is_that_of_the_mean_call(cli, tuned_for_a_range):
    flags = tuned_for_a_range.model, "--dim", "batch=1..3", "--json"
    tasks = {each["key"]: each for each in cli("inspect", *flags).json["tasks"]}
    for each in cli("bench", *flags, "--blocks", 1, "--profile").json["profile"]["tasks"]:
        task = tasks.pop(each["key"])
        assert (each["name"], each["count"]) == (task["name"], task["count"])
        assert each["gflops"] * each["ms"] * 1e6 == pytest.approx(task["count"] * task["flops"])
    assert not tasks


def test_the_flags_that_tuned_serve_the_other_commands(cli, tuned_for_a_range, samples):
    log = tuned_for_a_range.log
    flags = tuned_for_a_range.model, *RANGE, "--log", log, "--strict"
    assert "[90x80]" in cli("infer", *flags, "--check").out
    assert "[3x80]" in cli("infer", *flags, "--input", "calls/3.npz").out
    assert "any size" in cli("compile", *flags, "-o", "m.tuneline").out
    assert cli("bench", "m.tuneline", "--dim", "batch=1..5", "--blocks", 1, "--json").json["calls"] == 5
    assert cli("bench", "m.tuneline", *samples, "--blocks", 1, "--json").json["calls"] == 3
    assert "over batch=2..90" in cli("replay", log, "--verify").out
    assert "a mix of sizes" in cli("show", log, tuned_for_a_range.result.tasks[0].key).out
    assert cli("report", log).status == 0


def test_an_input_alone_is_served_by_the_code_that_was_tuned_for_a_range(cli, refusal, tuned_for_a_range, samples):
    flags = tuned_for_a_range.model, "--threads", 1, "--log", tuned_for_a_range.log, "--strict"
    assert "[3x80]" in cli("infer", *flags, "--input", "calls/3.npz").out
    assert cli("bench", *flags, "--input", "calls/3.npz", "--blocks", 1, "--json").json["calls"] == 1
    assert "run over batch=2..90 applies only" in refusal("infer", *flags, "--dim", "batch=3")


def test_infer_takes_the_largest_size_of_a_range_that_fits_and_a_batch_of_one(cli):
    b = OnnxBuilder(18)
    model = saved(b.model(b("Relu", b("Reshape", b.input("x", ("n", "length")), np.array([0, -1, 4])))), "m.onnx")
    assert cli("compile", model, "-o", "m.tuneline").status == 0
    for each in (model, "m.tuneline"):
        assert "[1x5x4]" in cli("infer", each, "--dim", "length=4..22").out


def test_the_error_for_a_dimension_with_no_size_names_ranges(refusal):
    model = saved(perceptron("batch"), "m.onnx")
    for command in ("inspect", "run", "bench"):
        assert "--samples" in refusal(command, model)


def test_hidden_files_are_no_samples_and_a_bad_sample_is_named_by_its_file(cli, refusal, samples):
    model = saved(perceptron("batch"), "m.onnx")
    Path("calls/._3.npz").write_bytes(b"\0\5\x16\7")
    assert "3 samples" in cli("inspect", model, *samples).out
    np.savez("calls/100.npz", x=np.ones(96))
    assert '"calls/100.npz"' in refusal("inspect", model, *samples)


@pytest.mark.parametrize("peer", ["onnxruntime", "openvino"])
def test_a_peer_gets_samples_of_the_models_dtypes_and_their_scalars(cli, peer):
    pytest.importorskip(peer)
    b = OnnxBuilder(18)
    model = saved(b.model(b("Mul", b.input("x", ("n",)), b.input("scale", ()))), "m.onnx")
    os.mkdir("calls")
    for length in (2, 5):
        np.savez(f"calls/{length}.npz", x=np.ones(length, np.float64), scale=np.float32(3))
    engines = cli("bench", model, "--samples", "calls", "--against", peer, "--blocks", 1, "--json").json["engines"]
    assert engines[peer]["difference"] == 0


def test_a_stream_must_fit_in_memory_as_a_whole(cli, refusal, monkeypatch):
    model = saved(perceptron("batch"), "m.onnx")
    assert cli("compile", model, "-o", "m.tuneline").status == 0
    monkeypatch.setattr("stages.host.system.usable_memory", lambda: 8 << 20)
    for each in (model, "m.tuneline"):
        assert "the stream of inputs" in refusal("bench", each, "--dim", "batch=1000..1100")


def test_a_file_with_open_sizes_has_the_code_that_was_tuned_for_single_ones(cli, tuned):
    model = saved(perceptron("batch"), "m.onnx")
    assert cli("compile", model, "--threads", 1, "--log", tuned.log, "-o", "m.tuneline").status == 0
    loaded = pipeline.load("m.tuneline")
    assert loaded.prepared == [{"x": pipeline.compile(tuned.model).inputs["x"].shape}]
    assert loaded.tuning["adopted"] == len(tuned.result.tasks)
    assert loaded.run({"x": np.ones((3, 96), np.float32)})["y"].shape == (3, 80)
