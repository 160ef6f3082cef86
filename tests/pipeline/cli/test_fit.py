import dataclasses

import numpy as np
import pytest

import pipeline
from pipeline.cli import fit
from pipeline.tuning import fitting
from pipeline.tuning.adoption.race import Ratio
from stages.build import space_of
from stages.build.cpu.costs import OVERHEADS, RATES
from stages.host import fits
from stages.ir import Target
from tests.support.kernels import graph_of, normal, only_task

SLOW_MEMORY = (("memory_rate", 0.01),)


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setattr(fit, "probes", lambda: [graph_of(product, (24, 64))])


def product(b, x):
    return b.matmul(x, normal(64, 48))


def measuring(monkeypatch, ratio, is_disturbed=False):
    found = fitting.Fit(SLOW_MEMORY, {"probe": Ratio(ratio, 0.005)}, is_disturbed)
    monkeypatch.setattr(fitting, "measure", lambda *arguments: found)


def test_a_real_measurement_gives_every_constant(monkeypatch):
    monkeypatch.setattr(fitting, "_SECONDS", 0.01)
    monkeypatch.setattr(fitting, "_SCHEDULES", 3)
    found = fitting.measure(Target.parse(), fit.probes(), print)
    assert sorted(dict(found.constants)) == sorted(RATES + OVERHEADS)
    assert all(1e-3 < value < 1e3 for _, value in found.constants)
    assert len(found.ratios) == 1
    assert not Target.parse().fitted


def test_constants_that_win_decide_later_estimates_until_they_are_forgotten(cli, monkeypatch):
    task, plain, x = only_task(product, (24, 64)), Target.parse(), normal(24, 64, seed=1)
    measuring(monkeypatch, 0.9)
    assert cli("fit", "--json").json == {
        "target": plain.name,
        "kept": True,
        "constants": dict(SLOW_MEMORY),
        "speed_ups": {"probe": 1.111},
    }
    fitted = Target.parse()
    assert fitted == dataclasses.replace(plain, fitted=SLOW_MEMORY) == Target.from_json(fitted.to_json())
    assert fitted.name == plain.name
    old, new = (space_of(task, each).estimates for each in (plain, fitted))
    assert old.keys() == new.keys()
    assert min(new.values()) > 10 * min(old.values())
    (y,) = pipeline.compile(graph_of(product, x.shape)).run({"x0": x}).values()
    np.testing.assert_allclose(y, x.astype(float) @ normal(64, 48), atol=1e-4)
    assert "built-in" in cli("fit", "--forget").out
    assert Target.parse() == plain


def test_a_fit_that_gains_nothing_is_dropped_and_a_disturbed_one_changes_nothing(cli, monkeypatch):
    fitting.keep(Target.parse(), SLOW_MEMORY)
    measuring(monkeypatch, 0.99, is_disturbed=True)
    assert (cli("fit").status, Target.parse().fitted) == (1, SLOW_MEMORY)
    measuring(monkeypatch, 0.99)
    assert "gain nothing" in cli("fit").out
    assert not Target.parse().fitted


@pytest.mark.parametrize("text", [b"", b"\xff{", b"[1]", b'{"read": 0}', b'{"l2_rate": "x"}', b'{"read": 1e999}'])
def test_a_damaged_file_counts_as_none(text):
    target = Target.parse()
    fitting.keep(target, SLOW_MEMORY)
    fits.path_of(target.processor, target.isa).write_bytes(text)
    assert Target.parse() == target


def test_a_gpu_is_refused(refusal):
    assert "cpu target" in refusal("fit", "--target", "cuda:sm_80")
