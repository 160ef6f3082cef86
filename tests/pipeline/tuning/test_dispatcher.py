import anyio
import pytest

import pipeline.tuning.coordinator
from pipeline.policy.verification import verify
from stages.build import Builder, build_function, space_of
from stages.run import stage
from store import read_events, replay
from tests.support.faults import TARGET, only_task, product
from tests.support.inline import tune

SPACE = list(space_of(only_task(product()), TARGET))
CODES = 3


@pytest.fixture
def timed(monkeypatch):
    """The digests of the trials that were timed, when all schedules share three codes and the default builds last."""
    codes = list({(each := build_function(only_task(product()), TARGET, s)).digest: each for s in SPACE[:6]}.values())
    digests, measure = [], stage.measure

    class Repetitive(Builder):
        async def function(self, task, target, schedule):
            for _ in range(20 * (schedule == SPACE[0] and not digests)):
                await anyio.lowlevel.checkpoint()
            return codes[SPACE.index(schedule) // 2 % CODES], 0.0

    def counting(task, target, functions, inputs, repeat, may_stop, *rest):
        digests.extend([functions[0].digest] * may_stop)
        return measure(task, target, functions, inputs, repeat, may_stop, *rest)

    monkeypatch.setattr(pipeline.tuning.coordinator, "Builder", Repetitive)
    monkeypatch.setattr(stage, "measure", counting)
    return digests


@pytest.mark.slow
async def test_identical_code_is_timed_once_in_flight_and_across_runs(log, timed):
    first = await tune(product(), log, trials=2, search="grid", scheduler="round_robin")
    second = await tune(product(), log, trials=100, search="grid", scheduler="round_robin")
    trials, twins = ([event for event in read_events(log) if event.kind == kind] for kind in ("trial", "twin"))
    assert (first.trials, second.trials, second.stopped) == (2, CODES - 2, "exhausted")
    assert sorted(timed) == sorted({trial.digest for trial in trials})
    assert SPACE[0].to_json() in [trial.schedule for trial in trials]
    assert sorted(str(each.schedule) for each in trials + twins) == sorted(str(each.to_json()) for each in SPACE)

    originals = {trial.digest: trial for trial in trials}
    assert all(twin.original == originals[twin.digest].schedule for twin in twins)
    assert all(twin.seq > originals[twin.digest].seq for twin in twins)
    (state,) = replay(log).tasks.values()
    assert {(each.digest, each.ratio) for each in state.tried.values()} == {(t.digest, t.ratio) for t in trials}
    looked_again = [event.schedule for event in read_events(log) if event.kind == "retime"]
    assert not any(twin.schedule in looked_again for twin in twins)
    assert verify(log).difference is None
