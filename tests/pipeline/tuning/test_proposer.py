import random

import pytest

from pipeline.tuning.proposer import TrialHistory, unpacked
from stages.ir.schedule import Schedule
from store import State
from store.events import Twin
from tests.support.history import TARGET, defined, failure, retime, schedule, stamped, trial


@pytest.mark.parametrize("seed", range(5))
def test_it_always_gives_each_schedule_s_time_against_the_present_incumbent(seed):
    draw, state, events = random.Random(seed), State(), []
    for number in range(1, 60):
        odd = {"template": draw.choice("ab"), "number": number, draw.choice("xy"): draw.choice([True, "name", 8])}
        events += draw.choice(
            [
                [trial(number, draw.uniform(0.5, 2))],
                [failure(number)],
                [Twin("a", TARGET, odd, schedule(number - 1), "code", 0.1)],
                [trial(number, 0.9), retime({number: 1 / (number + 1)}, winner=number)],
            ]
        )
    first, *rest = stamped([defined(), *events])
    state.apply(first)
    dossier = TrialHistory(task := state.tasks["a", TARGET])
    for event in rest:
        state.apply(event)
        if draw.random() < 0.5:
            expected = {Schedule.from_json(each.schedule): task.relative(each) for each in task.tried.values()}
            assert unpacked(dossier.packed()) == ({}, {}, expected)
