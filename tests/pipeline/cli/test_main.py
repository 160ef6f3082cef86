import os
import signal

import pytest

from tests.support.processes import PATIENCE

COMMANDS = ["run", "replay", "events", "inspect", "show", "infer", "bench"]


def test_no_command_lists_them_all(cli):
    ended = cli()
    assert ended.status == 2
    assert all(command in ended.err for command in COMMANDS)


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help(cli, command):
    ended = cli(command, "--help")
    assert ended.status == 0
    assert f"{command} [OPTIONS]" in ended.out


def test_an_unknown_command_is_refused(refusal):
    assert "train" in refusal("train")


def test_whoever_looks_for_a_tune_command_is_sent_to_run(refusal):
    assert "`run`" in refusal("tune", "net.onnx")


@pytest.mark.parametrize(
    "call",
    ["replay LOG", "events LOG", "events LOG --follow", "show LOG a", "infer MODEL --log LOG", "bench MODEL --log LOG"],
)
def test_outside_tuning_a_missing_log_is_an_error(refusal, tuned, call):
    assert '"LOG" does not exist' in refusal(*(tuned.model if word == "MODEL" else word for word in call.split()))


def test_a_reader_that_has_gone_ends_the_command_quietly(start, tuned):
    reading, writing = os.pipe()
    os.close(reading)
    process = start("events", tuned.log, stdout=writing)
    os.close(writing)
    assert (process.communicate(timeout=PATIENCE)[1], process.returncode) == ("", 128 + signal.SIGPIPE)


def test_output_that_cannot_be_written_is_a_failed_job(start, tuned):
    with open("/dev/full", "w") as full:
        process = start("events", tuned.log, stdout=full)
    _, err = process.communicate(timeout=PATIENCE)
    assert (process.returncode, err) == (1, "error: No space left on device.\n")
