"""The commands, on models with control."""

import numpy as np
import onnx
import pytest

from tests.support import control_models as models
from tests.support.control_models import floats, ints, parsed

RESHAPE = "reshape (float[3, 5] x, int64[2] shape) => (float[?, ?] y) { z = Reshape(x, shape)\n y = Relu(z) }"


def written(text, **inputs):
    onnx.save(parsed(text), "m.onnx")
    np.savez("in.npz", **inputs)
    return "m.onnx"


def test_inspect_outlines_branches_loops_and_inner_sizes(cli):
    outline = cli("inspect", written(models.GUARDED_GATHER), "--json").json["control"]
    assert [line.split(",")[0] for line in outline if line.startswith(("if", "e"))] == ["if", "else", "end if"]
    assert "\nloop, for Loop" in cli("inspect", written(models.DOUBLING), "--dim", "n=1..9").out
    assert "is read from data, for Range" in cli("inspect", written(models.DURATIONS), "--dim", "n=3").out


def test_infer_checks_a_loop_and_repeats_noise_for_a_seed(cli):
    ended = cli("infer", written(models.COUNTED, count=np.int64(5), x=ints(1, 2, 3)), "--input", "in.npz", "--check")
    assert (ended.status, "y: float32[3] [6., 7., 8.]" in ended.out) == (0, True)
    model = written(models.NOISY, x=floats(4))
    first, again, other = (cli("infer", model, "--input", "in.npz", "--seed", seed).out for seed in (1, 1, 2))
    assert first == again != other


def test_infer_takes_sums_and_indices_over_a_size_from_data(cli):
    text = """g (float[5, 2] x, int64[1, 2] at) => (float[2, 2] y, float[1] one) <float z = {0}, int64[1] last = {1}> {
        top = ReduceMax<keepdims = 0>(x, last) kept = Greater(top, z) rows = Compress<axis = 0>(x, kept)
        columns = Transpose(rows) y = MatMul(columns, rows) one = GatherND(rows, at)
    }"""
    model = written(text, x=np.float32([[1, 2], [-1, -1], [3, 4], [0, 0], [0, 0]]), at=ints(1, 0)[None])
    assert "[10., 14., 14., 20.]" in cli("infer", model, "--input", "in.npz").out
    assert cli("infer", model).status == 0


@pytest.mark.parametrize("command", ["infer", "bench"])
def test_made_up_data_that_the_model_refuses_asks_for_the_input(cli, command):
    ended = cli(command, written(RESHAPE))
    assert (ended.status, "Pass --input shape=FILE.npy." in ended.err) == (2, True)


@pytest.mark.slow
def test_a_profile_counts_the_turns_of_a_loop_and_leaves_out_what_did_not_run(cli):
    flags = "--input", "in.npz", "--blocks", 1, "--profile", "--against", "onnxruntime", "--threads", 1, "--json"
    found = cli("bench", written(models.DOUBLING, x=np.ones(1, np.float32), limit=np.float32(1000)), *flags).json
    assert found["engines"]["onnxruntime"]["difference"] == 0
    assert [task["count"] for task in found["profile"]["tasks"] if "concat" in task["name"]] == [10]
    found = cli("bench", written(models.GUARDED_GATHER, i=ints(1, 9)), *flags).json
    assert not [task for task in found["profile"]["tasks"] if "gather" in task["name"]]
    assert sum(task["share"] for task in found["profile"]["tasks"]) == pytest.approx(1)


@pytest.mark.slow
def test_a_random_model_is_timed_beside_a_peer_and_not_compared(cli):
    ended = cli("bench", written(models.NOISY), "--dim", "n=2..4", "--blocks", 1, "--against", "onnxruntime", "--json")
    engines = ended.json["engines"]
    assert (ended.json["random"], engines["tuneline"]["difference"]) == (True, 0)
    assert (engines["onnxruntime"]["difference"], engines["onnxruntime"]["ms"] > 0) == (None, True)
    assert "cannot be compared" in ended.err
