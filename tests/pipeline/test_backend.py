import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from onnx import helper

from pipeline import PipelineError, UnsupportedError, backend
from tests.support.node_suite import HEADING, PINS, departures, pinned
from tests.support.onnx_models import single_node

A, B = np.float32([5, 7]), np.float32([1, 2])


@pytest.mark.slow
def test_no_node_test_of_onnx_is_wrong_or_crashes_and_the_pinned_ones_pass():
    command = [sys.executable, "-m", "tests.support.node_suite", "--processes", "2", "--json"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    verdicts = [json.loads(line) for line in done.stdout.splitlines()]
    assert [each for each in verdicts if each["outcome"] not in ("passed", "unsupported")] == []
    assert done.returncode == 0, done.stderr
    found = departures({each["name"]: each["outcome"] for each in verdicts}, PINS.read_text())
    assert not found, "\n".join([*found, "If that is meant, run `python -m tests.support.node_suite --pin`."])


@pytest.mark.parametrize(
    ("heading", "outcomes", "found"),
    [
        (HEADING, {"a": "passed", "b": "passed", "c": "passed", "d": "unsupported"}, []),
        (HEADING, {"a": "passed", "b": "passed", "c": "passed", "d": "passed"}, ["d passes, and is not pinned"]),
        ("# another onnx", {"a": "passed", "b": "passed", "d": "passed", "e": "unsupported"}, []),
        ("# another onnx", {"a": "passed", "b": "unsupported", "d": "passed"}, ["b is pinned, and now unsupported"]),
        ("# another onnx", {"a": "passed"}, ["only 1 of the 3 pinned cases were run"]),
    ],
    ids=["same", "gained", "other cases", "lost", "too few"],
)
def test_node_tests_are_held_to_their_pins_by_name(heading, outcomes, found):
    assert departures(outcomes, f"{heading}\na\nb\nc\n") == found


def test_pinning_keeps_the_node_tests_that_were_not_run():
    assert pinned({"a": "passed", "b": "unsupported"}, "# another onnx\nb\nc\n") == f"{HEADING}\na\nc\n"


@pytest.mark.parametrize("inputs", [[A, B], (A, B), {"x1": B, "x0": A}])
def test_inputs_and_outputs_go_by_position_or_by_name(inputs):
    outputs = backend.prepare(single_node("Sub", (2,), (2,)), threads=1, rtol=1e-3).run(inputs)
    assert outputs[0].tolist() == outputs["t0"].tolist() == [4, 5]


def test_one_array_needs_no_list():
    assert backend.run_model(single_node("Neg", (2,)), A)[0].tolist() == [-5, -7]


def test_a_wrong_number_of_inputs_is_an_error():
    with pytest.raises(PipelineError, match="has 2 inputs, and 1 were given"):
        backend.run_model(single_node("Sub", (2,), (2,)), [A])


def test_a_node_runs_alone():
    (y,) = backend.run_node(helper.make_node("Clip", ["x", "", "high"], ["y"]), [A, np.float32(6)])
    assert y.tolist() == [5, 6]


def test_compatibility_is_told_without_compiling():
    model = single_node("Neg", (2,))
    assert backend.is_compatible(model)
    assert not backend.is_compatible(single_node("Novel", (2,)))
    assert not backend.is_compatible(model, "CUDA:0")
    with pytest.raises(UnsupportedError, match="CUDA"):
        backend.prepare(model, "CUDA")
