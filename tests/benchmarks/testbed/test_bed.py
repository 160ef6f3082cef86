"""The test bed gives the same figures on any machine, so its cheapest ones can hold the search and the scheduler."""

import statistics

from pipeline.scheduler import efficiency_priority, round_robin
from pipeline.search import SEARCHES
from tests.benchmarks.testbed.bed import Run, load, trials_to_come_near, until


def test_the_search_needs_under_a_third_of_random_search_s_trials_on_the_large_development_tasks():
    records = [each for each in load()[0] if each.role == "development" and len(each.space) > 200]
    guided, random = (
        statistics.median(trials_to_come_near(each, SEARCHES[name], seed)[0] for each in records for seed in range(3))
        for name in ("guided", "random")
    )
    assert guided <= 40
    assert guided < random / 3


def test_a_replay_repeats_exactly_and_efficiency_priority_is_ahead_early():
    def after_20_seconds(policy):
        return until(Run(load()[1]["resnet50"], SEARCHES["guided"], policy, seed=0), seconds=20)[-1]

    assert (ours := after_20_seconds(efficiency_priority)) == after_20_seconds(efficiency_priority)
    assert ours.model_ms < after_20_seconds(round_robin).model_ms
