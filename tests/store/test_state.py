import contextlib
import json
import sqlite3

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from store import fold
from store.events import Retime, Timing, Trial
from store.format import INSERT, creation_script, to_row
from tests.support.history import (
    TARGET,
    adoption,
    defined,
    failure,
    retime,
    schedule,
    stamped,
    started,
    state_after,
    trial,
)

WIN = retime({1: 0.8, 0: 1.0}, winner=1)


def task_after(*events):
    return state_after(started(), defined(), *events).tasks["a", TARGET]


def test_the_first_incumbent_is_the_default():
    task = task_after()
    assert (task.schedule, task.score, task.best_ms, task.trials) == (schedule(0), 1, None, 0)


def test_a_fast_trial_alone_does_not_take_over():
    task = task_after(trial(1, 0.5))
    assert task.schedule == schedule(0)
    assert [each.schedule for each in task.promising.values()] == [schedule(1)]


def test_a_schedule_takes_over_by_winning_when_timed_again():
    task = task_after(trial(1, 0.5, default_ms=2.0), WIN)
    assert (task.schedule, task.best_ms, task.trials, task.promising) == (schedule(1), 1.6, 1, {})


def test_the_best_stays_when_later_rounds_are_worse_or_fail():
    task = task_after(WIN, trial(2, 1.5), failure(3), retime({4: 0.9, 1: 0.8, 0: 1.0}, winner=1))
    assert (task.schedule, task.score) == (schedule(1), 0.8)


def test_an_old_lucky_score_does_not_outlive_a_direct_defeat():
    assert task_after(retime({1: 0.1}, 1), retime({2: 0.7, 1: 0.8, 0: 1.0}, winner=2)).schedule == schedule(2)


def test_an_incumbent_that_fails_when_timed_again_gives_way_to_the_default():
    lost = Retime("a", TARGET, schedule(1), "wrong", 0.1, [Timing(schedule(1), "new", [], None, False)], reason="no")
    assert task_after(WIN, lost).schedule == schedule(0)


@pytest.mark.parametrize("place", range(4))
def test_code_that_was_wrong_in_any_run_is_neither_incumbent_nor_challenger(place):
    events = [trial(1, 0.5), retime({2: 0.9, 0: 1.0}, winner=2), WIN]
    events.insert(place, failure(1))
    assert task_after(*events).schedule == schedule(2)
    assert not task_after(*(each for each in events if each is not WIN)).promising


@pytest.mark.parametrize("numbers", [(1, 2), (2, 1)])
def test_ties_go_by_digest(numbers):
    assert task_after(*(retime({n: 0.5}, n) for n in numbers)).schedule == schedule(1)


def test_the_default_time_is_the_lowest_seen():
    assert task_after(*(trial(n, default_ms=ms) for n, ms in enumerate([3.0, 2.0, None, 4.0]))).default_ms == 2


def test_each_target_has_its_own_results():
    state = state_after(defined(), defined(target="other"), WIN)
    assert [task.schedule for task in state.tasks.values()] == [schedule(1), schedule(0)]


def test_a_later_confirmation_replaces_an_adoption_even_with_a_worse_figure():
    state = state_after(
        adoption(1, 0.5), adoption(2, 0.7, replaces=[("run", 1)]), adoption(3, 0.9, replaces=[("run", 2)])
    )
    assert state.adoption("model", TARGET).schedules["a"].schedule == schedule(3)


def test_the_best_of_unrelated_adoptions_stands_and_only_for_its_model_and_target():
    state = state_after(adoption(1, 0.7), adoption(2, 0.5), adoption(3, None), adoption(4, 0.1, model="other"))
    assert state.adoption("model", TARGET).schedules["a"].schedule == schedule(2)
    assert state.adoption("model", "other") is None


def beside(default_digest, event):
    """The same measurement, by a release that has this code for the default."""
    return msgspec.structs.replace(event, default_digest=default_digest)


OLD_WIN = beside("old", retime({1: 0.5, 0: 1.0}, winner=1, default_ms=2.0))


def test_new_code_for_the_default_makes_the_incumbent_a_challenger_and_drops_the_old_time():
    task = task_after(OLD_WIN, beside("new", trial(2, 1.1, default_ms=3.0)))
    assert (task.schedule, task.best_ms) == (schedule(0), 3.0)
    assert [(each.schedule, each.score) for each in task.promising.values()] == [(schedule(1), 0.5)]


def test_a_score_against_the_old_default_does_not_outrank_one_against_the_new():
    task = task_after(OLD_WIN, beside("new", retime({2: 0.9, 0: 1.0}, winner=2, default_ms=1.0)))
    assert (task.schedule, task.best_ms) == (schedule(2), 0.9)
    assert [each.schedule for each in task.top(9)] == [schedule(2), schedule(0)]


def test_the_top_schedules_start_with_the_incumbent_and_leave_out_failures():
    trials = trial(1, 0.6, default_ms=2.0), trial(2, 1.3), failure(3), trial(4, 0.7), trial(5, 0.9)
    task = task_after(*trials, WIN, trial(6, 1.25, against=1, score=0.5))
    ranked = [(each.schedule["number"], each.score, each.ms, each.retimed) for each in task.top(9)]
    assert ranked[:3] == [(1, 0.8, 1.6, True), (4, 0.7, 1.4, False), (5, 0.9, 1.8, False)]
    assert sorted(ranked[3:]) == [(0, 1.0, 2.0, True), (2, 1.3, 2.6, False), (6, 1.0, 2.0, False)]
    assert (task.top(2), task.top(0), task_after().top(3)) == (task.top(9)[:2], [], [])


def test_the_top_schedules_list_equal_code_once_and_none_that_failed_when_timed_again():
    copy = msgspec.structs.replace(trial(2, 0.91), digest="code1")
    lost = Retime("a", TARGET, schedule(3), "crashed", 0.1, [Timing(schedule(3), "code3", [], None, False)])
    assert [each.schedule for each in task_after(trial(1, 0.9), copy, trial(3, 0.5), lost).top(9)] == [schedule(1)]


def test_a_confirmation_after_a_merge_replaces_every_adoption_that_stood():
    state = state_after(adoption(1, 0.5), adoption(2, 0.6))
    standing = [each.identity for each in state.standing("model", TARGET)]
    state.apply(stamped([adoption(3, 0.7, replaces=standing)], "later")[0])
    assert state.adoption("model", TARGET).run == "later"


_tasks, _numbers = st.sampled_from("ab"), st.integers(0, 4)
_scores, _ms = st.sampled_from([0.5, 0.75, 1.0, 1.25]), st.sampled_from([None, 1.0, 2.5])
_measurement = (
    st.builds(trial, _numbers, _scores, _tasks, default_ms=_ms)
    | st.builds(failure, _numbers, _tasks)
    | st.builds(retime, st.dictionaries(_numbers, _scores, min_size=1, max_size=3), _numbers, _tasks, _ms)
)
_measurements = st.lists(st.builds(beside, st.sampled_from([None, "old", "new"]), _measurement), max_size=12)


def listed(state):
    return [state.tasks[key].to_json() for key in sorted(state.tasks)]


@settings(deadline=None)
@given(_measurements, st.randoms())
def test_the_order_of_events_in_a_file_does_not_decide(measurements, random):
    events = stamped([defined("a"), defined("b"), *measurements])
    shuffled = events[:2] + random.sample(events[2:], len(measurements))
    assert listed(fold(shuffled)) == listed(fold(events))


@settings(deadline=None)
@given(_measurements)
def test_the_sql_views_show_what_the_fold_does(measurements):
    events = stamped([defined("a"), defined("b"), *measurements, defined("a", estimate_ms=2.0)])
    with contextlib.closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript(creation_script())
        connection.executemany(INSERT, map(to_row, events))
        connection.row_factory = sqlite3.Row
        tasks = [dict(row) for row in connection.execute("SELECT * FROM tasks ORDER BY key")]
        trials = [dict(row) for row in connection.execute("SELECT * FROM trials ORDER BY seq")]
    for row in tasks + trials:
        row.update({name: json.loads(row[name]) for name in ("schedule", "samples_ms") if row.get(name)})
    assert tasks == listed(fold(events))
    for row, event in zip(trials, [each for each in events if isinstance(each, Trial)], strict=True):
        assert row.items() <= event.to_json().items()
