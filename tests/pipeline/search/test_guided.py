import pytest

from pipeline import NetBuilder
from pipeline.search import SEARCHES, propose
from stages.build import space_of
from stages.ir.schedule import Schedule
from stages.ir.target import Target
from tests.faults import only_task, relu_model

TARGET = Target.parse("cpu:avx2", threads=2)


def matmul():
    builder = NetBuilder()
    builder.matmul(builder.input("a", (200, 300)), builder.input("b", (300, 400)))
    return only_task(builder.build())


def search(task, batches, seed=0, time=lambda number: 1 + number % 5 / 10):
    times, proposed = {}, []
    for _ in range(batches):
        proposed += propose(SEARCHES["guided"], task, TARGET, times, [], 4, seed)
        times = {schedule: time(number) for number, schedule in enumerate(proposed)}
    return proposed


@pytest.mark.parametrize("time", [lambda n: 1.0, lambda n: None, lambda n: 1e3 if n % 2 else 1e-3])
def test_proposals_are_legal_and_never_repeat_whatever_was_measured(time):
    task = matmul()
    proposed, space = search(task, 6, time=time), space_of(task, TARGET)
    assert len(set(proposed)) == len(proposed) == min(24, len(space))
    assert all(schedule in space for schedule in proposed)


def test_a_small_space_is_exhausted_and_then_nothing_is_proposed():
    task = only_task(relu_model())
    space = space_of(task, TARGET)
    assert sorted(search(task, len(space)), key=str) == sorted(space, key=str)


def test_pending_schedules_are_not_proposed_and_unknown_ones_are_ignored():
    task, unknown = only_task(relu_model()), Schedule.of("gone", size=3)
    last, *pending = space_of(task, TARGET)
    assert propose(SEARCHES["guided"], task, TARGET, {unknown: 0.1}, [*pending, unknown], 4, 0) == [last]


def test_the_seed_decides_the_proposals():
    task = matmul()
    assert search(task, 4, seed=1) == search(task, 4, seed=1)
    assert len({tuple(search(task, 4, seed)) for seed in range(4)}) > 1
