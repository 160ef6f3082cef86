import os

import numpy as np
import pytest

from pipeline.cli import infer
from pipeline.compiling import compiler as compiling
from tests.support.faults import SIZE, writes_half
from tests.support.onnx_models import OnnxBuilder
from tests.support.small_models import one_operator, perceptron, perceptron_output, saved

X = np.random.default_rng(0).random((8, 96), np.float32)


@pytest.mark.parametrize("given", ["x=x.npy", "all.npz"])
def test_outputs_are_written_and_checked(cli, tuned, given):
    np.save("x.npy", X)
    np.savez("all.npz", x=X)
    flags = "--log", tuned.log, "--threads", 1, "--strict", "--check"
    ended = cli("infer", saved(perceptron("batch"), "open.onnx"), "--input", given, "--output", "y.npz", *flags)
    assert (ended.status, ended.err) == (0, "")
    assert "agree with the reference" in ended.out
    with np.load("y.npz") as outputs:
        np.testing.assert_allclose(outputs["y"], perceptron_output(perceptron(), X), atol=1e-5)


def test_with_no_log_and_no_input_it_says_so(cli, tuned):
    ended = cli("infer", tuned.model)
    assert ended.out.startswith("y: float32[8x80]")
    assert "untuned" in ended.err
    assert "random data" in ended.err
    assert not os.listdir()


def test_a_log_that_does_not_fit_is_one_warning_or_if_strict_an_error(cli, refusal, tuned):
    call = "infer", tuned.model, "--log", tuned.log, "--threads", 2
    ended = cli(*call)
    assert (ended.status, ended.err.count("warning: ")) == (0, 1)
    assert "no adopted schedule" in refusal(*call, "--strict")


def test_a_failed_check_exits_with_one(cli, tuned, monkeypatch):
    monkeypatch.setattr(infer, "reference", lambda graph, arrays: {"y": np.ones((8, 80))})
    ended = cli("infer", tuned.model, "--check")
    assert ended.status == 1
    assert "the check failed" in ended.err


def test_a_check_prints_each_instruction_and_names_a_broken_one(cli, monkeypatch):
    monkeypatch.setattr(compiling, "build_function", lambda task, target, schedule: writes_half(task, schedule))
    ended = cli("infer", saved(one_operator("Relu", (SIZE,)), "relu.onnx"), "--check", "--output", "y.npz")
    assert (ended.status, os.listdir()) == (1, ["relu.onnx"])
    assert "name=x, dtype=float32, shape={1024}, data=[" in ended.out
    assert 'instruction 1 of 1 (Relu "y"): "y" is wrong in 512' in ended.err


def test_the_options_of_compile_are_flags(cli, tuned):
    flags = "--outputs", "a", "--outputs", "b", "--no-decompose", "--no-default-passes", "--no-prerun"
    ended = cli("infer", tuned.model, *flags, "--pass", "simplify")
    assert [line.partition(":")[0] for line in ended.out.splitlines()] == ["a", "b"]
    assert "2 tasks in 2 steps" in cli("inspect", tuned.model, *flags).out


def test_an_input_that_decides_a_shape_must_be_given(cli, refusal):
    b = OnnxBuilder()
    saved(b.model(b("Reshape", b.input("x", (6,)), b.input("shape", (2,), "int64"))), "reshape.onnx")
    np.savez("all.npz", x=np.zeros(6, np.float32), shape=[3, 2])
    assert "t0: float32[3x2]" in cli("infer", "reshape.onnx", "--input", "all.npz", "--check").out
    assert "--input shape=FILE.npy" in refusal("infer", "reshape.onnx")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--input", "x=missing.npy"], "missing.npy"),
        (["--input", "z=x.npy"], '"z"'),
        (["--input", "x=short.npy"], "96"),
        (["--input", "x=objects.npy"], "no plain arrays"),
        (["--input", "x=x.npy", "--input", "x=x.npy"], "twice"),
        (["--output", "missing/y.npz"], "cannot write"),
        (["--output", ""], "cannot write"),
        (["-o", "y.npy"], "ends in .npz"),
    ],
)
def test_bad_input_gets_one_message(refusal, tuned, flags, message):
    for name, array in {"x": X, "short": X[:, :3], "objects": X.astype(object)}.items():
        np.save(name, array)
    assert message in refusal("infer", tuned.model, *flags)
