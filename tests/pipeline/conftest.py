import shutil
from dataclasses import dataclass
from pathlib import Path

import anyio
import numpy as np
import pytest

import pipeline
from tests.support import lossy
from tests.support.small_models import perceptron, saved


@dataclass(frozen=True)
class Tuned:
    model: Path
    log: Path
    result: pipeline.TuningResult


@pytest.fixture(scope="session")
def tuned(tmp_path_factory):
    """The perceptron after a short run on one thread. Tests only read these files."""
    folder = tmp_path_factory.mktemp("tuned")
    model, log = saved(perceptron(), folder / "small.onnx"), folder / "tuning.db"
    return Tuned(model, log, anyio.run(lambda: pipeline.tune(model, log=log, threads=1, trials=13, timeout=60)))


@pytest.fixture(scope="session")
def tuned_for_a_range(tmp_path_factory):
    """As `tuned`, for batches of 2 to 90."""
    folder = tmp_path_factory.mktemp("ranged")
    model, log = saved(perceptron("batch"), folder / "open.onnx"), folder / "tuning.db"
    settings = {"dims": {"batch": range(2, 91)}, "threads": 1, "trials": 6, "timeout": 60}
    return Tuned(model, log, anyio.run(lambda: pipeline.tune(model, log=log, **settings)))


@pytest.fixture(autouse=True)
def one_builder(request, monkeypatch):
    """Starting its workers is most of a short run. Their own tests, and commands in subprocesses, have them all."""
    if not request.path.is_relative_to(Path(__file__).with_name("workers")):
        monkeypatch.setattr("pipeline.workers.local._MOST_BUILDERS", 1)


@pytest.fixture
def log(tmp_path):
    return tmp_path / "tuning.db"


@pytest.fixture
def copied_log(tuned, log):
    shutil.copy(tuned.log, log)
    return log


@pytest.fixture(scope="session")
def tuned_within_a_limit(tmp_path_factory):
    """The perceptron for any batch, with the limit `COARSE`. It has its samples in a folder beside it."""
    folder = tmp_path_factory.mktemp("lossy")
    model, log = saved(perceptron("batch"), folder / "open.onnx"), folder / "tuning.db"
    (folder / "samples").mkdir()
    for number, sample in enumerate(lossy.samples_of()):
        np.savez(folder / "samples" / f"{number}.npz", **sample)
    return Tuned(model, log, lossy.tune(model, log, lossy.samples_of(), trials=2))
