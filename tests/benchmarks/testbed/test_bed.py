"""The test bed gives the same figures on any machine, so its cheapest ones can hold the search and the scheduler."""

import statistics

import pytest

from pipeline.policy.scheduler import efficiency_priority
from pipeline.policy.search import SEARCHES
from tests.benchmarks.testbed.bed import Run, load, trials_to_come_near, until


@pytest.mark.slow
def test_the_search_needs_under_a_third_of_random_search_s_trials_on_the_large_development_tasks():
    records = [each for each in load()[0] if each.role == "development" and len(each.space) > 200]
    guided, random = (
        statistics.median(trials_to_come_near(each, SEARCHES[name], 0)[0] for each in records)
        for name in ("guided", "random")
    )
    assert guided <= 40
    assert guided < random / 3


def test_a_replay_repeats_exactly_and_gains_most_of_what_there_is_in_half_a_minute():
    model = load()[1]["resnet18"]
    moments, again = (until(Run(model, SEARCHES["guided"], efficiency_priority, 0), trials=n) for n in (240, 40))
    best = sum(count * each.default_ms * each.best for each, count in model.items())
    assert moments[: len(again)] == again
    assert moments[-1].model_ms < 1.03 * best < 1.1 * best < moments[0].model_ms
