from collections import Counter

import pytest

from pipeline.scheduler import POLICIES, challenger, decide, failing_tasks
from store.events import Choice, Retired
from tests.history import TARGET, defined, failure, retime, schedule, started, state_after, trial


def choose(policy, events, in_flight=None):
    state = state_after(*events)
    return decide(state, state.runs["run"], POLICIES[policy], in_flight or {}).task


def choices(policy, count, counts, default_ms):
    """The tasks that are chosen in turn, when no trial finds anything."""
    events, chosen = [started(**counts), *(defined(key, ms) for key, ms in default_ms.items())], []
    for number in range(count):
        chosen.append(key := choose(policy, events))
        events += [Choice(key, TARGET, policy, 0, {}, 1), trial(number, task=key, default_ms=default_ms[key])]
    return "".join(chosen)


def test_round_robin_gives_each_task_a_turn_in_each_round_the_costliest_first():
    assert choices("round_robin", 6, {"a": 1, "b": 1, "c": 1}, {"a": 1.0, "b": 9.0, "c": 3.0}) == "bcabca"


@pytest.mark.parametrize(("count", "ms"), [(1, 4.0), (4, 1.0)])
def test_efficiency_priority_looks_at_all_then_favours_model_time_and_starves_none(count, ms):
    chosen = choices("efficiency_priority", 60, {"a": 1, "b": count}, {"a": 1.0, "b": ms})
    assert chosen[:2] == "ba"
    assert Counter(chosen)["b"] > 2 * Counter(chosen)["a"] > 2


def test_efficiency_priority_favours_cheap_trials_and_recent_gains():
    opening = [started(a=1, b=1), defined("a"), defined("b")]
    assert choose("efficiency_priority", [*opening, trial(0, seconds=0.1), trial(0, task="b", seconds=5)]) == "a"
    tried = [trial(n, task=key, default_ms=1.0) for key in "ab" for n in range(20)]
    assert choose("efficiency_priority", [*opening, *tried, retime({1: 0.9}, 1)]) == "a"


@pytest.mark.parametrize("policy", POLICIES)
def test_trials_in_flight_count_as_made(policy):
    events = [started(a=1, b=1), defined("a", 2.0), defined("b")]
    assert (choose(policy, events), choose(policy, events, {"a": 4})) == ("a", "b")


@pytest.mark.parametrize("policy", POLICIES)
def test_a_retired_task_is_never_chosen(policy):
    events = [started(a=1, b=1), defined("a", 9.0), defined("b"), Retired("a", TARGET, "failing", "")]
    assert choose(policy, events) == "b"
    assert choose(policy, [*events, Retired("b", TARGET, "exhausted", "")]) is None


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([trial(1, 0.9), trial(2, 0.8), failure(3)], schedule(2)),
        ([trial(1, 0.995), trial(2, 1.2)], None),
        ([trial(1, 0.5), retime({1: 1.1, 0: 1.0}, winner=0)], None),
        ([trial(1, 0.5), trial(2, 0.8), retime({1: 0.5, 0: 1.0}, winner=1)], None),
        ([retime({1: 0.5, 0: 1.0}, winner=1), trial(2, 0.9, against=1, score=0.45)], schedule(2)),
    ],
    ids=["the fastest", "within noise", "already lost", "overtaken", "beats the new incumbent"],
)
def test_the_challenger_is_the_trial_that_most_clearly_beats_the_present_incumbent(events, expected):
    assert challenger(state_after(defined(), *events).tasks["a", TARGET]) == expected


@pytest.mark.parametrize(
    ("events", "reasons"),
    [
        ([failure(n) for n in range(1, 8)], []),
        ([failure(n) for n in range(1, 9)], ["8 trials in a row failed (wrong): it is broken"]),
        ([*(failure(n) for n in range(1, 8)), trial(8), failure(9)], []),
        ([failure(0, outcome="crashed"), failure(1)], ["its default schedule failed (crashed): it is broken"]),
        ([failure(0), Retired("a", TARGET, "failing", "")], []),
    ],
)
def test_a_task_is_retired_once_when_its_default_or_many_trials_in_a_row_fail(events, reasons):
    run = state_after(started(), defined(), *events).runs["run"]
    assert [each.reason for each in failing_tasks(run)] == reasons
