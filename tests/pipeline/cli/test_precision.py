"""The commands with `--max-error`."""

import json
import shutil
import signal

import numpy as np
import pytest

import pipeline
from pipeline.report.findings import findings_of
from store import read_events, replay
from store.reader import history
from tests.support import lossy
from tests.support.history import rewrite
from tests.support.kernels import normal
from tests.support.lossy import distance, studied
from tests.support.processes import PATIENCE
from tests.support.small_models import perceptron, perceptron_output

X = normal(8, 96)
EXACT_Y = perceptron_output(perceptron(), X)
LIMITED = "--log", "tuning.db", "--threads", 1, "--max-error", "20%"


@pytest.fixture(autouse=True)
def _files(cli, tuned_within_a_limit, tmp_path, monkeypatch):
    shutil.copytree(tuned_within_a_limit.log.parent, tmp_path, dirs_exist_ok=True)
    np.save("x.npy", X)
    monkeypatch.setattr("pipeline.cli.bench._BLOCK_SECONDS", 0.001)
    monkeypatch.setattr("pipeline.cli.bench._PAUSE_SECONDS", 0)
    monkeypatch.setattr("pipeline.workers.local_workers", lossy.with_made_up_times())


def test_run_says_what_it_chose_and_how_to_use_it(cli, tuned_within_a_limit):
    with lossy.brief_timing():
        command = "run", "open.onnx", "--samples", "samples", "--trials", 0, *LIMITED
        text, answer = cli(*command).out, cli(*command, "--json").json
        exact = cli(*command, "--max-error", "0.0001%", "--trials", 1)
    assert "layers in 3 int8" in text and "--log tuning.db --max-error 0.2," in text
    assert (answer["error"], answer["precisions"]) == (tuned_within_a_limit.result.error, {"int8": 3})
    assert answer["exact_ms"] == pytest.approx(2.5 * answer["default_ms"], rel=1e-3)
    assert exact.status == 0 and "The model stays exact: nothing within" in exact.out


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ("run open.onnx --log new.db --max-error 1%", "Pass --samples"),
        ("run open.onnx --log new.db --samples samples --max-error lots", "such as 0.01 or 1%"),
        ("run open.onnx --log new.db --samples samples --max-error 1% --dim batch=3", "samples/0.npz"),
        ("infer open.onnx --input x.npy --max-error 1%", "Pass that run's log"),
        ("bench open.onnx --input x.npy --max-error 1%", "Pass that run's log"),
        ("compile open.onnx -o net.tuneline --max-error 1%", "Pass that run's log"),
    ],
)
def test_a_wrong_call_is_one_message(refusal, arguments, problem):
    assert problem in refusal(*arguments.split())


@pytest.mark.parametrize("sizes", [(), ("--dim", "batch=8")])
def test_infer_is_lossy_only_with_the_limit_and_its_check_states_the_error(cli, sizes):
    command = "infer", "open.onnx", "--input", "x.npy", "-o", "y.npz", "--check", *sizes
    ended = cli(*command, *LIMITED)
    error = distance(np.load("y.npz")["y"], EXACT_Y)
    assert ended.status == 0 and 1e-3 < error < 0.2
    assert "not exact: layers in 3 int8" in ended.err and f"relative error is {error:.2%}"[:-2] in ended.out
    ended = cli(*command, *LIMITED[:-2])
    assert "agree with the reference" in ended.out and distance(np.load("y.npz")["y"], EXACT_Y) < 1e-5


@pytest.mark.parametrize("sizes", [("--samples", "samples"), ("--dim", "batch=8", "--profile")])
def test_bench_says_which_precisions_it_timed(cli, sizes):
    command = "bench", "open.onnx", "--blocks", 1, *sizes
    answer = cli(*command, *LIMITED, "--json").json
    assert answer["precision"]["layers"] == {"int8": 3} and answer["engines"]["untuned"]["difference"] > 1e-3
    assert "tuneline has layers in 3 int8" in cli(*command, *LIMITED).out
    assert cli(*command, *LIMITED[:-2], "--json").json["precision"] is None


@pytest.mark.parametrize("sizes", [(), ("--dim", "batch=8"), ("--dim", "batch=8", "--dim", "batch=2")])
def test_all_code_in_a_compiled_file_has_the_precisions(cli, refusal, sizes):
    assert "not exact: layers in 3 int8" in cli("compile", "open.onnx", "-o", "net.tuneline", *sizes, *LIMITED).out
    assert 1e-3 < distance(pipeline.load("net.tuneline").run({"x": X})["y"], EXACT_Y) < 0.2
    timed = cli("bench", "net.tuneline", "--input", "x.npy", "--blocks", 1, "--json").json
    assert timed["precision"]["layers"] == {"int8": 3}
    assert "--max-error" in refusal("infer", "net.tuneline", "--max-error", "1%")


def test_replay_and_events_show_the_trade_off(cli):
    mixes = [each for each in map(json.loads, cli("events", "tuning.db").out.splitlines()) if each["kind"] == "mix"]
    (trade_off,) = cli("replay", "tuning.db", "--verify", "--json").json["trade_offs"]
    assert (trade_off["max_error"], trade_off["measure"], len(trade_off["layers"])) == (0.2, "relative", 3)
    assert {each["seq"]: (each["error"], each["speedup"]) for each in trade_off["mixes"]} == {
        each["seq"]: pytest.approx((np.mean(each["confirming"]), each["exact_ms"] / each["ms"])) for each in mixes
    }
    assert [each["precisions"] for each in trade_off["mixes"] if each["chosen"]] == [["int8"] * 3]
    speeds = [each["speedup"] for each in trade_off["mixes"]]
    assert [each["pays"] for each in trade_off["mixes"]] == [x > max([1, *speeds[:at]]) for at, x in enumerate(speeds)]
    (line,) = (each for each in cli("replay", "tuning.db").out.splitlines() if "(chosen)" in each)
    assert "2.50x" in line and "3 int8" in line
    (early,) = cli("replay", "tuning.db", "--until", 3, "--json").json["trade_offs"]
    assert (early["max_error"], len(early["mixes"])) == (None, 1)


def test_a_name_in_a_study_cannot_steer_the_terminal(cli):
    rewrite("tuning.db", next(history("tuning.db", kinds=["calibration"])), "name", json.dumps("\x1b[2J[bold]"))
    assert "precisions of \\x1b[2J[bold] on" in cli("replay", "tuning.db").out


def test_the_findings_of_a_real_study_are_those_of_its_result(tuned_within_a_limit):
    (model,) = findings_of(history("tuning.db")).models
    found = model.precisions
    assert found.mixes[found.chosen].error == pytest.approx(tuned_within_a_limit.result.error, abs=1e-6)
    assert [(each.shape, each.savings["int8"]) for each in found.layers] == [
        (shape, pytest.approx(0.2)) for shape in ([96, 96], [96, 96], [96, 80])
    ]
    assert all(0 < each.errors["int16"] < each.errors["int8"] < 0.05 for each in found.layers)


@pytest.mark.slow
def test_ctrl_c_during_the_study_ends_the_run_in_order_and_the_next_goes_on(cli, start):
    command = "run", "open.onnx", "--samples", "samples", *LIMITED, "--log", "new.db", "--timeout", PATIENCE
    process = start(*command)
    assert "calibrated" in process.stderr.readline()
    process.send_signal(signal.SIGINT)
    out, err = process.communicate(timeout=PATIENCE)
    assert process.returncode == 130 and "interrupted" in out and "Traceback" not in err
    with lossy.brief_timing():
        assert cli(*command, "--trials", 1).status == cli("replay", "new.db", "--verify").status == 0
    steps = studied(read_events("new.db"))
    assert len(steps) == len(set(steps)) and len(replay("new.db").studies) == 1
