"""Whether to tune longer, from the events of a log to the sentence."""

import pytest
from msgspec.structs import replace

from pipeline.report.findings import findings_of
from store.events import Retired, RunFinished
from tests.support.history import TARGET, adoption, defined, failure, retime, started, trial
from tests.support.made_up_runs import stamped

OPENING = started(a=1, b=1), defined("a"), defined("b")


def trials(task, count, wins=None):
    """`wins` has, by a trial's number, the score with which it takes over."""
    events = []
    for number in range(count):
        events.append(trial(number, task=task, default_ms=10.0))
        if score := (wins or {}).get(number):
            events.append(retime({number: score}, number, task))
    return events


def ended(stopped="budget", tuned_ms=0.9):
    return adoption(1, tuned_ms), RunFinished("model", TARGET, stopped, 0, 1.0)


def retired(task, cause):
    return Retired(task, TARGET, cause, "a reason")


def said(*runs):
    advice = findings_of(stamped(*runs)).models[0].advice
    return f"{advice.answer}: {advice.reason}"


FLAT = [*trials("a", 20, {2: 0.5}), *trials("b", 20)]
FALLING = [*trials("a", 20, {15: 0.6}), *trials("b", 20)]
CASES = {
    "Yes: the time ran out, and the later half of each task's trials still saved 25.0%": [*FALLING, *ended()],
    "Yes: the last run is still going or was killed, and the later": FALLING,
    "Yes: the last run was interrupted, and": [*FALLING, ended("interrupted")[1]],
    "Yes: the last run ended, and": [*FALLING, *ended("for a reason of the future")],
    "Yes: the time ran out, and 1 of 2 tasks has had no trial": [*trials("a", 20), *ended()],
    "Perhaps: the later half of each task's trials still saved 25.0% of the tasks' time, but the whole": [
        *FALLING,
        *ended(tuned_ms=1.0),
    ],
    "Too early to tell: the time ran out, and 50% of": [*trials("a", 20), *trials("b", 4), *ended()],
    "Probably not: the time ran out, but the later half of each task's trials saved nothing": [*FLAT, *ended()],
    "Probably not: the time ran out, but the later half of each unfinished task's trials saved nothing": [
        *FALLING,
        retired("a", "converged"),
        *ended(),
    ],
    "No: every schedule of every task has been tried": [*trials("a", 50, {49: 0.5}), *trials("b", 50), *ended()],
    "No: the scheduler expects no task to gain more (`--min-gain 0`": [
        *FALLING,
        *(retired(key, "converged") for key in "ab"),
        *ended("converged"),
    ],
    "No: of 2 tasks, 1 has none left that this `--search` proposes and 1 keeps failing": [
        *FLAT,
        retired("a", "exhausted"),
        retired("b", "failing"),
        *ended("exhausted"),
    ],
    "No: every task keeps failing": [*(retired(key, "failing") for key in "ab"), *ended("exhausted")],
    "Not yet: 10 of the last 12 trials failed": [*trials("a", 10), *map(failure, range(10, 20)), *trials("b", 4)],
    "Not yet: the whole model could not be run": [
        *FALLING,
        replace(adoption(1, None), adopted=False, default_ms=None),
    ],
}


@pytest.mark.parametrize("start", CASES)
def test_the_sentence_follows_from_the_log(start):
    assert said([*OPENING, *CASES[start]]).startswith(start)


def test_a_score_that_was_corrected_does_not_hide_the_gains_of_other_tasks():
    corrected = [*trials("b", 20, {2: 0.3}), retime({2: 0.9}, 2, "b")]
    assert said([*OPENING, *trials("a", 20, {15: 0.6}), *corrected, *ended()]).startswith("Yes")


def test_declined_trials_are_not_called_failures():
    declined = [failure(number, outcome="declined") for number in range(20, 45)]
    assert said([*OPENING, *FLAT, *declined, *ended()]).startswith("Probably not")


def test_a_tiny_task_with_no_trial_is_no_reason_to_go_on():
    opening = started(a=1, b=1), defined("a"), defined("b", estimate_ms=0.01)
    assert said([*opening, *trials("a", 20), *ended()]).startswith("Probably not")


def test_a_run_on_one_task_says_nothing_of_the_others():
    narrowed = [*OPENING, retired("a", "excluded"), *trials("b", 45)[20:], *ended()]
    assert said([*OPENING, *FALLING, *ended()], narrowed).startswith("Yes")
    converged = [*OPENING, *FALLING, retired("a", "converged"), *ended()]
    assert said(converged, narrowed).startswith("Probably not")
