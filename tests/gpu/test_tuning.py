import asyncio
import json
import subprocess
import sys

import numpy as np
import pytest

import pipeline
import pipeline.tuning.coordinator
from stages.build import Builder, compiler, space_of
from stages.build.cuda.nvrtc import cubin
from stages.host.gpu import is_installed
from store.events import Trial
from tests.support.faults import SIZE, only_task, relu_model
from tests.support.kernels import normal
from tests.support.small_models import perceptron, perceptron_output, saved

pytestmark = pytest.mark.gpu

# A statement that a kernel begins with, the outcome that it earns, and the reason.
FAULTS = [
    ("*(volatile int*)8 = 1;", "crashed", "the GPU failed"),
    (f"((volatile float*)b1)[{SIZE}] = 1;", "wrong", "outside its output"),
    ("if (blockIdx.x == 0 && threadIdx.x == 0) return;", "wrong", "nan"),
    ("((volatile float*)b0)[0] = 7;", "crashed", "wrote to its input"),
]


def trials_of(model, **keywords):
    """With an event loop of its own, so that a GPU's host needs no plugin of pytest."""

    async def tune():
        async with pipeline.Tuner(model, target="cuda", repeat=3, **keywords) as tuner:
            return [event async for event in tuner if isinstance(event, Trial)], tuner.result

    return asyncio.run(tune())


def command(*arguments):
    done = subprocess.run([sys.executable, "-m", "pipeline", *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_model_is_tuned_into_a_log_that_compile_and_the_commands_read(target, tmp_path):
    net, log, x = perceptron(), tmp_path / "tuning.db", normal(8, 96)
    trials, result = trials_of(net, log=log, trials=7, scheduler="round_robin")
    assert [trial.outcome for trial in trials] == ["ok"] * 7 and {trial.target for trial in trials} == {target.name}
    assert all(trial.ms > 0 and len(trial.samples_ms) == len(trial.incumbent_samples_ms) for trial in trials)
    assert sum(trial.schedule == {"template": "cublas"} for trial in trials) == 2 * is_installed("cublas")
    assert 0 < result.tuned_ms <= result.default_ms

    y = pipeline.compile(net, target="cuda", log=log, strict=True).run({"x": x})["y"]
    np.testing.assert_allclose(y, perceptron_output(net, x), atol=2e-5)
    shared = saved(net, tmp_path / "net.onnx"), "--target", "cuda", "--log", log, "--strict"
    assert "The outputs agree" in command("infer", *shared, "--check")
    assert json.loads(command("bench", *shared, "--blocks", 1, "--json"))["engines"]["untuned"]["difference"] < 1e-4
    assert f"on {target.name}" in command("show", log, trials[0].task)


def test_each_fault_costs_one_trial(target, tmp_path, monkeypatch):
    default, faults, given = space_of(only_task(relu_model()), target).default, iter(FAULTS), {}

    class FaultyBuilder(Builder):
        async def function(self, task, target, schedule):
            if schedule not in given:
                given[schedule] = None if schedule == default else next(faults, None)
            first = given[schedule][0] if given[schedule] else ""

            def make_code(source):
                return cubin(source.replace("int* status) {", f"int* status) {{{first}"), target.isa)[0]

            return compiler.assemble(task, target, schedule, make_code), 0.0

    monkeypatch.setattr(pipeline.tuning.coordinator, "Builder", FaultyBuilder)
    trials, result = trials_of(relu_model(), log=tmp_path / "tuning.db", trials=len(FAULTS) + 2)
    assert len(trials) == len(FAULTS) + 2 and result.default_ms
    faults = {json.dumps(schedule.to_json(), sort_keys=True): fault for schedule, fault in given.items()}
    for trial in trials:
        _, outcome, reason = faults[json.dumps(trial.schedule, sort_keys=True)] or ("", "ok", "")
        assert trial.outcome == outcome and reason in (trial.reason or ""), trial
