import sys

import numpy as np
import pytest

from tests.support.small_models import one_operator, saved


@pytest.mark.slow
@pytest.mark.parametrize("peer", ["onnxruntime", "openvino"])
def test_the_tuned_model_is_timed_beside_the_untuned_one_and_a_peer(cli, tuned, peer):
    pytest.importorskip(peer)
    result = cli(
        "bench", tuned.model, "--log", tuned.log, "--threads", 1, "--against", peer, "--blocks", 1, "--json"
    ).json
    assert (result["tuned"], list(result["engines"])) == (True, ["tuneline", "untuned", peer])
    ours = result["engines"]["tuneline"]["ms"]
    for engine in result["engines"].values():
        assert engine["ratio"] == pytest.approx(ours / engine["ms"])
        assert engine["difference"] < 1e-4


def test_with_no_log_it_says_that_the_model_is_untuned(cli, tuned):
    ended = cli("bench", tuned.model, "--blocks", 1)
    assert [line.split()[0] for line in ended.out.splitlines()] == ["engine", "tuneline"]
    assert "untuned" in ended.err


def test_equal_nans_and_infinities_are_no_difference(cli):
    np.save("x.npy", np.array([np.nan, np.inf, 1], np.float32))
    result = cli(
        "bench", saved(one_operator("Relu", (3,)), "m.onnx"), "--input", "x=x.npy", "--blocks", 1, "--json"
    ).json
    assert result["engines"]["tuneline"]["difference"] == 0


def test_an_unknown_or_missing_engine_is_refused(refusal, tuned, monkeypatch):
    monkeypatch.setitem(sys.modules, "openvino", None)
    assert "onnxruntime, openvino" in refusal("bench", tuned.model, "--against", "abacus")
    assert "pip install openvino" in refusal("bench", tuned.model, "--against", "openvino")


@pytest.mark.slow
def test_the_profile_accounts_for_every_task_of_the_model(cli, tuned):
    tasks = {each["key"]: each for each in cli("inspect", tuned.model, "--json").json["tasks"]}
    profile = cli("bench", tuned.model, "--blocks", 1, "--profile", "--json").json["profile"]
    assert {each["key"]: each["count"] for each in profile["tasks"]} == {key: tasks[key]["count"] for key in tasks}
    assert sum(each["share"] for each in profile["tasks"]) == pytest.approx(1)
    for each in profile["tasks"]:
        assert each["gflops"] * each["ms"] * 1e6 == pytest.approx(each["count"] * tasks[each["key"]]["flops"])
    assert profile["between_ms"] == pytest.approx(profile["kernels"] * profile["peaks"]["barrier_ms"])
    assert "of peak" in cli("bench", tuned.model, "--blocks", 1, "--profile").out
