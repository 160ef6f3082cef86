from collections import Counter

import pytest

from pipeline import PipelineError
from pipeline.policy.scheduler import POLICIES, Decision, challenger, decide, failing_tasks
from store.events import Choice, Retime, Retired
from tests.support.history import TARGET, defined, failure, retime, schedule, started, state_after, trial


def decision(policy, events, in_flight=None, min_gain=0.0):
    state = state_after(*events)
    return decide(state, state.runs["run"], POLICIES.get(policy, policy), in_flight or {}, min_gain)


def choose(policy, events, in_flight=None):
    return decision(policy, events, in_flight).task


def fruitless(task, count, ms=1.0):
    return [trial(number, task=task, default_ms=ms) for number in range(count)]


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
def test_efficiency_priority_favours_model_time_and_starves_none(count, ms):
    chosen = choices("efficiency_priority", 60, {"a": 1, "b": count}, {"a": 1.0, "b": ms})
    assert chosen[0] == "b"
    assert Counter(chosen)["b"] > 2 * Counter(chosen)["a"] > 2


def test_efficiency_priority_looks_at_even_a_tiny_task_before_long():
    assert choices("efficiency_priority", 5, {"a": 1, "b": 1}, {"a": 1e-4, "b": 9.0}) == "bbbba"


@pytest.mark.parametrize("pace", [0.1, 1, 10])
@pytest.mark.parametrize("far", "ab")
def test_efficiency_priority_favours_the_task_further_from_its_bound_on_a_machine_of_any_speed(far, pace):
    tasks = [defined(key, 0.5 if key == far else 1.0) for key in "ab"]
    assert (
        choose("efficiency_priority", [started(a=1, b=1), *tasks, *fruitless("a", 4, pace), *fruitless("b", 4, pace)])
        == far
    )


def test_efficiency_priority_retires_what_promises_less_than_min_gain_and_at_last_all():
    events = [
        started(a=1, b=100, c=1),
        defined("a"),
        defined("b"),
        defined("c"),
        *fruitless("a", 8),
        *fruitless("b", 8),
    ]
    first = decision("efficiency_priority", events, min_gain=0.01)
    assert (first.task, list(first.retire)) == ("b", ["a"])  # and not c, which is untried
    assert "under 1% of the model's time" in first.retire["a"]
    last = decision("efficiency_priority", [*events, *fruitless("b", 200), *fruitless("c", 1)], min_gain=0.01)
    assert (last.task, list(last.retire)) == (None, ["a", "b", "c"])
    assert not decision("efficiency_priority", [*events, *fruitless("b", 2000)], min_gain=0).retire
    assert not decision("round_robin", events, min_gain=0.5).retire


def test_a_task_that_still_gains_is_not_retired():
    events = [started(a=1), defined("a"), *fruitless("a", 60)]
    assert decision("efficiency_priority", events, min_gain=0.008).retire
    assert not decision("efficiency_priority", [*events, retime({59: 0.9}, 59)], min_gain=0.008).retire


@pytest.mark.parametrize(
    "returned",
    [
        "a",
        Decision("gone"),
        Decision(None),
        Decision("a", {"a": ""}),
        Decision("a", {"gone": ""}),
        Decision("a", ["b"]),
    ],
)
def test_a_scheduler_that_breaks_the_protocol_is_an_error(returned):
    with pytest.raises(PipelineError, match="the scheduler returned"):
        decision(lambda outlook: returned, [started(a=1, b=1), defined("a"), defined("b")])


def test_efficiency_priority_favours_cheap_trials_and_recent_gains():
    opening = [started(a=1, b=1), defined("a"), defined("b")]
    assert choose("efficiency_priority", [*opening, trial(0, seconds=0.1), trial(0, task="b", seconds=5)]) == "a"
    tried = [trial(n, task=key, default_ms=1.0) for key in "ab" for n in range(20)]
    assert choose("efficiency_priority", [*opening, *tried, retime({1: 0.9}, 1)]) == "a"


@pytest.mark.parametrize("policy", POLICIES)
def test_trials_in_flight_count_as_made(policy):
    events = [started(a=1, b=1), defined("a", 1.5), defined("b")]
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
        ([failure(0), failure(1, outcome="crashed")], ["its default schedule failed (wrong): it is broken"]),
        ([failure(0, outcome="crashed"), retime({0: 1.0}, winner=0)], []),
        (
            [failure(0, outcome="crashed"), Retime("a", TARGET, schedule(0), "timed_out", 9.0, [], "it hung")],
            ["its default schedule failed (timed_out): it hung"],
        ),
        ([failure(0), Retired("a", TARGET, "failing", "")], []),
    ],
)
def test_a_task_is_retired_once_when_its_default_or_many_trials_in_a_row_fail(events, reasons):
    run = state_after(started(), defined(), *events).runs["run"]
    assert [each.reason for each in failing_tasks(run)] == reasons


def test_a_task_is_not_retired_on_its_estimate_while_its_first_trials_are_in_flight():
    state = state_after(started(a=1, b=1), defined("a", estimate_ms=1e-6), defined("b", estimate_ms=10.0))
    assert not decide(state, state.runs["run"], POLICIES["efficiency_priority"], {"a": 4}).retire
