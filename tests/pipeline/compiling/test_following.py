"""Checked runs, the scope and sessions, of models with control."""

import dataclasses

import numpy as np
import pytest

import pipeline
from pipeline import backend
from pipeline.compiling import compiler
from stages.create import rewrite
from tests.support import control_models as models
from tests.support.control_models import assert_same, floats, ints, parsed
from tests.support.onnx_models import onnxruntime_outputs

SPEECH = {"x": floats(3, 4), "durations": np.array([2, 0, 2.5], np.float32)}
DOUBLING = {"x": np.ones(2, np.float32), "limit": np.array(1000, np.float32)}
CALLS = {
    "then": (models.GUARDED_GATHER, {"i": ints(1, 2)}),
    "else": (models.GUARDED_GATHER, {"i": ints(1, 9)}),
    "growing": (models.DOUBLING, DOUBLING),
    "no turn": (models.COUNTED, {"count": np.array(0, np.int64), "x": floats(3)}),
    "sizes": (models.DURATIONS, SPEECH),
    "empty": (models.DURATIONS, SPEECH | {"durations": np.zeros(3, np.float32)}),
}


@pytest.mark.parametrize(("text", "inputs"), CALLS.values(), ids=CALLS)
def test_every_way_to_run_gives_onnx_runtimes_outputs(text, inputs, capsys):
    proto = parsed(text)
    model, expected = pipeline.compile(proto), onnxruntime_outputs(proto, inputs)
    assert_same(model.run(inputs, check=True), expected)
    assert "agrees with the reference" in capsys.readouterr().out

    for name, array in inputs.items():
        model.set(name, array)
    assert all(model.tensor(name).dtype == each.dtype for name, each in expected.items())
    model.execute()
    assert_same({name: model.get(name) for name in expected}, expected)
    assert set(expected) <= set(model.scope) <= set(model.tensor_names)
    assert model.functions.keys() == model.schedules.keys()

    buffers = {name: np.empty_like(each) for name, each in expected.items()}
    model.execute({name: np.asarray(each) for name, each in inputs.items()} | buffers)
    assert_same(buffers, expected)


def test_sessions_and_the_backend_run_it():
    proto = parsed(models.DOUBLING)
    expected = onnxruntime_outputs(proto, DOUBLING)
    for outputs in (
        pipeline.InferenceSession(proto.SerializeToString()).run(None, DOUBLING),
        backend.run_model(proto, DOUBLING),
    ):
        assert_same(dict(zip(expected, outputs, strict=True)), expected)


def test_inner_tensors_show_their_last_values():
    model = pipeline.compile(parsed(models.DOUBLING), dims={"n": 2})
    for limit, turns in ((1000, 9), (10, 3)):
        model.set("x", DOUBLING["x"])
        model.set("limit", np.array(limit, np.float32))
        model.execute()
        assert model.get("twice").tolist() == [2**turns] * 2
        assert model.get("longer").tolist() == np.repeat(2 ** np.arange(turns + 1), 2).tolist()


def test_a_tensor_on_the_side_that_was_not_taken_has_no_value():
    model = pipeline.compile(parsed(models.GUARDED_GATHER))
    model.set("i", ints(3, 0))
    model.execute()
    assert model.get("picked").tolist() == [4, 1]
    model.set("i", ints(3, 7))
    model.execute()
    assert "picked" not in model.scope
    with pytest.raises(pipeline.PipelineError, match='"picked" has no value'):
        model.get("picked")


def test_a_checked_run_draws_the_noise_of_a_plain_one():
    plain, checked = (pipeline.compile(parsed(models.NOISY), seed=3) for _ in range(2))
    assert_same(checked.run({"x": floats(5)}, check=True), plain.run({"x": floats(5)}), 0)


def capped(graph):
    """Sums stop at 40."""

    def rule(emit, node):
        result = emit(node.op, *node.inputs, **node.attrs)
        is_sum = node.op == "add" and emit.type(result).dtype.is_float
        return emit("minimum", result, emit.constant(np.array(40, np.float32))) if is_sum else result

    return rewrite(graph, rule)


LONG = {"count": np.array(60, np.int64), "x": np.zeros(3, np.float32)}


def test_a_long_loop_prints_a_few_turns_and_checks_all(monkeypatch, capsys):
    pipeline.compile(parsed(models.COUNTED)).run(LONG, check=True)
    printed = capsys.readouterr().out
    assert ("turn 3" in printed, "turn 4" in printed, "checked and not printed" in printed) == (True, False, True)

    build = compiler.build_function
    monkeypatch.setattr(
        compiler,
        "build_function",
        lambda task, target, _: build(dataclasses.replace(task, graph=capped(task.graph)), target),
    )
    with pytest.raises(pipeline.AccuracyError, match=r"turn 41: .*is 40\.0 and should be 41\.0"):
        pipeline.compile(parsed(models.COUNTED)).run(LONG, check=True)


def test_a_pass_that_changes_a_loops_body_is_found_out():
    with pytest.raises(pipeline.AccuracyError, match=r"the passes changed.*is 40\.0 and should be 41\.0"):
        pipeline.compile(parsed(models.COUNTED), passes=[capped]).run(LONG, check=True)


def test_a_session_takes_a_seed_for_a_saved_model_too(tmp_path):
    model, inputs = pipeline.compile(parsed(models.NOISY), seed=3), {"x": floats(5)}
    model.save(tmp_path / "m.tuneline")
    (noise,) = pipeline.InferenceSession(tmp_path / "m.tuneline", seed=3).run(["z"], inputs)
    assert np.array_equal(noise, model.run(inputs)["z"])
