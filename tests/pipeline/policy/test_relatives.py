import dataclasses

import numpy as np
import pytest

import pipeline
from pipeline.policy.relatives import Relative, borrowed, hints_for, nearest_in, read_relatives, relatives_of
from stages.build import space_of
from stages.ir.schedule import Schedule, Space
from stages.ir.target import CudaTarget, Target
from store import MemoryLog, fold
from tests.support.faults import only_task
from tests.support.history import stamped, write
from tests.support.lenders import dense, victory

TARGET = Target("avx512", "one", 2, 32 << 10, 1 << 20)
TASK = only_task(dense(64))


def on(**changes):
    return dataclasses.replace(TARGET, **changes)


def known(*events):
    return fold(stamped([event for each in events for event in each])).tasks.values()


def test_relatives_come_nearest_first_by_epilogue_threads_processor_and_shape():
    family = [
        (only_task(dense(64, relu=True)), TARGET),
        (TASK, on(threads=4)),
        (TASK, on(processor="other")),
        (only_task(dense(128)), TARGET),
        (TASK, on(isa="avx2")),
        (only_task(dense(1024)), TARGET),
    ]
    found = relatives_of(TASK, TARGET, known(*(victory(*each) for each in reversed(family))))
    assert [(each.key, each.target) for each in found] == [(task.key, target.name) for task, target in family]


def test_nothing_is_lent_by_the_task_itself_another_family_or_device_a_far_shape_or_one_whose_default_is_best():
    b = pipeline.NetBuilder("other")
    b.relu(b.input("x", (64, 96)))
    strangers = [
        victory(TASK, TARGET),
        victory(only_task(b.build()), TARGET),
        victory(only_task(dense(64, dtype=np.float64)), TARGET),
        victory(TASK, CudaTarget.parse("cuda:sm_90")),
        victory(only_task(dense(64 << 10)), TARGET),
        victory(only_task(dense(65)), TARGET)[:-1],
    ]
    assert relatives_of(TASK, TARGET, known(*strangers)) == []


async def test_only_the_nearest_few_are_read_from_a_log_and_they_are_those_of_a_whole_replay():
    log, rows = MemoryLog(), [3, 700, 60, 9, 70, 400, 50, 16, 90, 33, 128, 250]
    events = [victory(only_task(dense(count)), TARGET) for count in rows]
    never_retimed = victory(only_task(dense(63)), TARGET)[:-1]
    await write(log, [event for each in (*events, never_retimed) for event in each])
    read = read_relatives(log, [TASK], TARGET).tasks.values()
    assert sorted(each.defined.definition["inputs"][0]["shape"][0] for each in read) == [33, 50, 60, 70, 90, 128]
    assert relatives_of(TASK, TARGET, read) == relatives_of(TASK, TARGET, known(*events))
    assert {each.trials for each in read_relatives(log, [TASK], TARGET, trials=True).tasks.values()} == {1}


def test_another_instruction_set_gives_a_hint_to_try_and_nothing_to_use_untried():
    relatives = relatives_of(TASK, TARGET, known(victory(TASK, on(isa="avx2"))))
    assert (len(hints_for(TASK, TARGET, relatives)), borrowed(TASK, TARGET, relatives)) == (1, None)


def tiles(rows, block, template="tiles"):
    return Schedule.of(template, rows=rows, block=block)


def lender(default, best, score=0.8, distance=1.0):
    return Relative("key", "target", "name", distance, default, best, score)


SPACE = Space({tiles(rows, block): 1.0 for block in (50, 7, 100) for rows in (6, 4, 12)})


@pytest.mark.parametrize(
    ("default", "best", "expected"),
    [
        (tiles(6, 8), tiles(4, 8), tiles(4, 50)),
        (tiles(6, 33), tiles(6, 9), tiles(6, 7)),
        (tiles(1, 1, "gone"), tiles(14, 90), tiles(12, 100)),
        (tiles(6, 33), tiles(4, 33, "gone"), None),
        (tiles(6, 33), Schedule.of("tiles", rows="many", new=True), tiles(6, 50)),
    ],
    ids=["keeps what the relative kept", "nearest value", "other default", "unknown template", "unknown knobs"],
)
def test_a_relative_s_departure_from_its_default_is_mapped_to_the_nearest_legal_schedule(default, best, expected):
    assert nearest_in(SPACE, lender(default, best)) == expected


def test_a_schedule_says_nothing_against_a_template_that_it_never_met():
    assert nearest_in(Space({tiles(1, 1, "better"): 0.3, **SPACE.estimates}), lender(tiles(6, 8), tiles(4, 8))) is None


@pytest.mark.parametrize("target", [TARGET, on(threads=1), on(isa="avx2")], ids=["same", "threads", "instructions"])
@pytest.mark.parametrize("rows", [1, 61, 300])
def test_hints_are_legal_distinct_and_not_the_default(rows, target):
    task, theirs = only_task(dense(rows)), space_of(TASK, TARGET)
    relatives = [lender(theirs.default, each) for each in (theirs.default, *theirs.sample(12), *theirs.sample(3))]
    hints = [each.schedule for each in hints_for(task, target, relatives)]
    assert hints
    assert len(set(hints)) == len(hints)
    assert set(hints) <= set(list(space_of(task, target))[1:])


def test_with_no_trial_only_a_near_relative_lends_and_only_a_gain_that_covers_the_model_s_doubt():
    space = space_of(TASK, TARGET)
    default = space.default
    doubted = next(each for each, estimate in space.estimates.items() if estimate > 1.2 * space.estimates[default])

    def lends(default=default, **relative):
        return borrowed(TASK, TARGET, [lender(default, doubted, **relative)]) is not None

    assert lends(score=0.5)
    assert not lends(score=0.5, distance=4.0)
    assert not lends(score=0.9)
    assert lends(score=0.9, distance=0.1)
    assert not lends(tiles(1, 1), score=0.5)
