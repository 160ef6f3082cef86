import pytest

from pipeline import PipelineError
from pipeline.policy.search import SEARCHES, Request, answer, propose
from stages.build import space_of
from stages.ir.schedule import Schedule, Space
from tests.support.faults import only_task, relu_model
from tests.support.kernels import fixed_target

TARGET, TASK = fixed_target("avx2"), only_task(relu_model())
SPACE = Space({Schedule.of("test", number=number): 1.0 + number for number in range(30)})
FIRST, SECOND, THIRD, *_ = SPACE


def order_of(name, seed=0):
    times = {}
    while batch := answer(SEARCHES[name], Request(TASK, TARGET, SPACE, times, count=4, seed=seed)):
        times |= dict.fromkeys(batch, 1.0)
    return list(times)


@pytest.mark.parametrize("name", SEARCHES)
def test_every_search_goes_through_the_whole_space_and_then_proposes_nothing(name):
    assert sorted(order_of(name), key=SPACE.estimates.get) == list(SPACE)


def test_grid_follows_the_ranking_and_random_the_seed():
    assert order_of("grid") == list(SPACE)
    assert order_of("random", 1) == order_of("random", 1) != order_of("random", 2)


@pytest.mark.parametrize("name", SEARCHES)
def test_pending_schedules_are_not_proposed_and_unknown_ones_are_ignored(name):
    unknown = Schedule.of("gone", size=3)
    last, *pending = space_of(TASK, TARGET)
    assert propose(SEARCHES[name], TASK, TARGET, {unknown: 0.1}, [*pending, unknown], 4, 0, [unknown]) == [last]


@pytest.mark.parametrize("proposals", [None, [FIRST], [SECOND], [THIRD, THIRD], [Schedule.of("gone")], [{"number": 5}]])
def test_a_search_that_breaks_the_protocol_is_an_error(proposals):
    with pytest.raises(PipelineError, match="the search"):
        answer(lambda request: proposals, Request(TASK, TARGET, SPACE, {FIRST: 1.0}, [SECOND], count=4))


def test_a_sample_of_a_space_is_distinct_uniform_and_at_most_all_of_it():
    assert sorted(SPACE.sample(99), key=SPACE.estimates.get) == list(SPACE)
    drawn = [each for seed in range(600) for each in SPACE.sample(5, seed)]
    assert all(60 < drawn.count(each) < 140 for each in SPACE)
