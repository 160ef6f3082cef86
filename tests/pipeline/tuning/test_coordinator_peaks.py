import pytest

from pipeline.compiling.profile import Peaks
from pipeline.tuning import coordinator
from stages.flow.offload import WorkerError
from store import read_events
from tests.support import inline
from tests.support.faults import relu_model


async def recorded(log, **bounds):
    await inline.tune(relu_model(), log, **bounds)
    return [event.peaks for event in read_events(log) if event.kind == "run_started"][-1]


@pytest.fixture
def measure_with(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return lambda function: monkeypatch.setattr(coordinator, "measure_peaks", function)


async def test_a_run_records_the_peaks_of_its_machine(log):
    found = await recorded(log, budget=60)
    assert found.keys() == {"gflops", "gbytes_per_second", "barrier_ms", "int8_gops", "int16_gops"}
    assert all(value > 0 for value in found.values())


async def test_brief_runs_measure_nothing_and_runs_that_follow_each_other_measure_once(log, measure_with, monkeypatch):
    monkeypatch.setattr(coordinator, "_FRESH_SECONDS", 1e12)
    figures = iter([Peaks(1, 2, 3), Peaks(4, 5, 6)])
    measure_with(lambda target: next(figures))
    assert await recorded(log, budget=60, trials=1) == {}
    assert [(await recorded(log, budget=60))["gflops"] for _ in range(2)] == [1, 1]


async def test_a_run_goes_on_without_peaks_that_cannot_be_measured(log, measure_with):
    def fail(target):
        raise WorkerError("it was killed")

    measure_with(fail)
    assert await recorded(log, budget=60) == {}
