import contextlib
import json
import os
import pty
import signal
import subprocess

import anyio
import numpy as np
import pytest

import pipeline.tuning.coordinator
from store import LogError, read_events
from tests.support import faults
from tests.support.processes import ENVIRONMENT, PATIENCE, children, eventually, is_running
from tests.support.small_models import one_operator, perceptron, saved


def trials(log):
    with contextlib.suppress(LogError):
        return [event for event in read_events(log) if event.kind == "trial"]
    return []


def test_json_goes_to_stdout_and_plain_lines_to_stderr(cli, tuned, log):
    ended = cli("run", tuned.model, "--trials", 5, "--threads", 1, "--seed", 3, "--json")
    result = ended.json
    assert (result["trials"], result["stopped"], result["target"]) == (5, "trials", tuned.result.target)
    assert 0 < result["tuned_ms"] <= result["default_ms"]
    assert result["seconds"] > 0
    assert isinstance(result["adopted"], bool)
    assert "tuning" in ended.err
    assert "\x1b" not in ended.err
    assert os.listdir() == [log.name]
    assert next(read_events(log)).settings["seed"] == 3


@pytest.mark.slow
def test_the_summary_says_when_the_space_ran_out_and_given_arrays_size_the_inputs(cli):
    np.save("x.npy", np.ones((4, 64), np.float32))
    model = saved(one_operator("Relu", ("batch", 64)), "a b#?%模型.ONNX")
    ended = cli("run", model, "--input", "x=x.npy", "--log", "a b#?%.db")
    assert ended.status == 0
    for text in ("relu 4x64", "ended early", "default ", " ms, tuned ", "a b#?%.db"):
        assert text in ended.out


@pytest.mark.slow
def test_a_model_that_cannot_be_run_is_a_failed_job(cli, monkeypatch):
    faults.inject(monkeypatch, default=faults.segfaults)
    ended = cli("run", saved(one_operator("Relu"), "relu.onnx"), "--threads", 1, "--trials", 1)
    assert ended.status == 1
    assert "1 crashed" in ended.out
    assert "could not be run" in ended.out
    assert "retired" in ended.err


@pytest.mark.slow
def test_a_terminal_shows_live_progress(start, tuned):
    ours, theirs = pty.openpty()
    environment = ENVIRONMENT | {"TERM": "xterm", "COLUMNS": "80"}
    process = start("run", tuned.model, "--budget", 3600, stdin=subprocess.DEVNULL, stderr=theirs, env=environment)
    os.close(theirs)
    screen = b""
    with open(ours, "rb", buffering=0) as terminal, contextlib.suppress(OSError):
        while b"best ms" not in screen:
            screen += terminal.read(4096)
        process.send_signal(signal.SIGINT)
        while chunk := terminal.read(4096):
            screen += chunk
    assert process.wait(PATIENCE) == 130
    for text in (b"Tuning small", b" s left", b" trials; measured tasks: ", b"matmul"):
        assert text in screen
    assert screen.rindex(b"\x1b[?25h") > screen.rindex(b"\x1b[?25l"), "the cursor is shown again"


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_keeps_what_was_measured_and_prints_the_summary(start, tuned, log, number):
    process = start("run", tuned.model, "--budget", 3600)
    measured, workers = eventually(lambda: trials(log)), children(process.pid)
    process.send_signal(number)
    out, err = process.communicate(timeout=PATIENCE)
    assert process.returncode == 128 + number
    assert trials(log)[: len(measured)] == measured
    assert f"{len(trials(log))} trial" in out
    assert "interrupted" in out
    assert "Traceback" not in err
    assert os.listdir(log.parent) == [log.name]
    assert not any(map(is_running, workers))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_while_modules_are_still_loading_ends_quietly(start, tuned, number):
    process = start("run", tuned.model, env=ENVIRONMENT | {"PYTHONPROFILEIMPORTTIME": "1"})
    next(line for line in process.stderr if "numpy" in line)
    process.send_signal(number)
    err = process.stderr.read()
    assert process.wait(PATIENCE) == 128 + number
    assert "Traceback" not in err


@pytest.mark.parametrize(("step", "number", "measured"), [("create", signal.SIGTERM, 0), ("adopt", signal.SIGINT, 2)])
def test_a_signal_during_start_up_or_confirmation_prints_the_summary(
    cli, tuned, log, monkeypatch, step, number, measured
):
    original = getattr(pipeline.tuning.coordinator, step)

    async def signalled(*arguments, **keywords):
        signal.raise_signal(number)
        return await original(*arguments, **keywords)

    monkeypatch.setattr(pipeline.tuning.coordinator, step, signalled)
    ended = cli("run", tuned.model, "--trials", 2, "--json")
    result = json.loads(ended.out)
    assert (ended.status, result["stopped"], result["adopted"]) == (128 + number, "interrupted", False)
    assert result["trials"] == len(trials(log)) == measured


@pytest.mark.slow
def test_a_killed_run_is_resumed_by_the_same_command(start, cli, tuned, log):
    process = start("run", tuned.model, "--budget", 3600)
    eventually(lambda: trials(log))
    process.kill()
    process.wait(PATIENCE)
    before = trials(log)
    assert cli("run", tuned.model, "--trials", 4, "--json").json["trials"] == 4
    assert trials(log)[:-4] == before
    assert len({(trial.task, str(trial.schedule)) for trial in trials(log)}) == len(before) + 4
    assert os.listdir() == [log.name]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("missing.onnx", "missing.onnx"),
        ("notes.onnx", "notes.onnx"),
        (".", "folder"),
        ("odd.onnx", "Unknown"),
        ("open.onnx", "--dim batch="),
        ("small.onnx --log notes.onnx", "not a database"),
        ("small.onnx --log missing/tuning.db", "cannot write"),
        ("--bugdet 5", "--budget"),
        ("--budget soon", "--budget"),
        ("--budget 0", "above 0"),
        ("--budget inf", "above 0"),
        ("--trials -1", "at least 0"),
        ("--rounds 0", "at least 1"),
        ("--repeat 0", "repeat"),
        ("--scheduler best", "round_robin"),
        ("--threads 0", "threads"),
        ("--target abacus", "cpu:avx2"),
        ("--shape x", "NAME=1x3x224x224"),
        ("--dim n=1 --dim n=2", "twice"),
    ],
)
def test_a_wrong_call_gets_one_message_and_leaves_no_file(refusal, tmp_path, arguments, message):
    (tmp_path / "notes.onnx").write_text("some notes\n" * 20)
    for name, model in {"odd": one_operator("Unknown"), "open": perceptron("batch"), "small": perceptron()}.items():
        saved(model, f"{name}.onnx")
    assert message in refusal("run", *arguments.split())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_second_signal_does_not_wait_for_the_model_to_load_and_leaves_no_file(cli, monkeypatch, number):
    async def loads_for_long(*arguments, **keywords):
        signal.raise_signal(number)
        signal.raise_signal(number)
        await anyio.sleep(PATIENCE)
        pytest.fail("it waited")

    monkeypatch.setattr("pipeline.tuning.coordinator.create", loads_for_long)
    ended = cli("run")
    assert (ended.status, ended.out, os.listdir()) == (128 + number, "", [])


@pytest.mark.slow
def test_progress_that_nobody_reads_ends_the_run_as_a_closed_pipe_does(start, tuned, tmp_path):
    reading, writing = os.pipe()
    os.close(reading)
    process = start("run", tuned.model, stderr=writing)
    os.close(writing)
    assert (process.wait(PATIENCE), os.listdir(tmp_path)) == (128 + signal.SIGPIPE, ["tuning.db"])
