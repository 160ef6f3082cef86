"""Made-up spaces whose true times are known, and which the estimates know nothing or little of."""

import itertools
import math
import random

import pytest

from pipeline import NetBuilder
from pipeline.policy.search import SEARCHES, Observed, Request, answer
from stages.ir.schedule import Schedule, Space
from tests.support.faults import only_task
from tests.support.kernels import fixed_target

TARGET = fixed_target("avx2")


def matmul(rows):
    builder = NetBuilder()
    builder.matmul(builder.input("a", (rows, 64)), builder.input("b", (64, 64)))
    return only_task(builder.build())


def tiled(rows, depth, order):
    return Schedule.of("tiled", rows=rows, depth=depth, order=order)


TASK, SIZES = matmul(64), [2**n for n in range(8)]
SPACE = Space({tiled(*knobs): 1.0 for knobs in itertools.product(SIZES, SIZES, ("mn", "nm", "split"))})
BEST = tiled(32, 8, "split")


def bowl(schedule):
    knobs = dict(schedule.knobs)
    return 1 + 0.05 * (
        abs(math.log2(knobs["rows"] / 32)) + abs(math.log2(knobs["depth"] / 8)) + (knobs["order"] != "split")
    )


def ask(space=SPACE, times=(), count=4, **more):
    return answer(SEARCHES["guided"], Request(TASK, TARGET, space, dict(times), count=count, **more))


def tried(time, batches, space=SPACE, **more):
    times = {}
    for _ in range(batches):
        times |= {each: time(each) for each in ask(space, times, **more)}
    return list(times)


@pytest.mark.parametrize("seed", range(3))
def test_it_finds_the_best_of_192_in_32_trials_with_no_help_from_the_estimates(seed):
    assert BEST in tried(bowl, 8, seed=seed)


def test_with_nothing_measured_it_follows_the_estimates():
    space = Space({each: bowl(each) ** 10 for each in sorted(SPACE, key=bowl)})
    assert ask(space)[0] == BEST
    assert max(map(bowl, ask(space))) < 1.11


def test_it_leaves_a_region_that_fails():
    late = tried(lambda each: bowl(each) if dict(each.knobs)["order"] == "split" else None, 8)[16:]
    assert sum(dict(each.knobs)["order"] == "split" for each in late) >= 13


def test_each_plausible_template_gets_an_early_trial_of_its_best_schedule():
    best, worse, hopeless = Schedule.of("other", size=1), Schedule.of("other", size=2), Schedule.of("third")
    proposed = tried(lambda each: 1.0, 2, Space({**SPACE.estimates, best: 1.4, worse: 1.45, hopeless: 3}))
    assert (proposed[0], worse in proposed, hopeless in proposed) == (best, False, False)


def test_the_first_hint_comes_first():
    assert ask(hints=[BEST, tiled(1, 1, "nm")])[0] == BEST
    assert BEST not in ask(times={BEST: 1.0}, hints=[BEST])


def test_a_like_task_s_times_lead_it_to_the_best_at_once_but_not_another_instruction_set_s():
    times = {each: bowl(each) for each in SPACE.sample(60)}
    like, foreign = (Observed(matmul(80), target, SPACE, times) for target in (TARGET, fixed_target("neon")))
    assert min(map(bowl, ask(others=[like]))) < 1.06
    assert ask(others=[foreign]) == ask()


def test_its_own_times_overrule_a_like_task_s():
    misleading = Observed(matmul(80), TARGET, SPACE, {each: 1 / bowl(each) for each in SPACE.sample(60)})
    assert BEST in tried(bowl, 12, others=[misleading])


def test_the_seed_decides_the_proposals():
    assert tried(bowl, 3, seed=1) == tried(bowl, 3, seed=1)
    assert len({tuple(tried(bowl, 3, seed=seed)) for seed in range(4)}) > 1


@pytest.mark.parametrize("seed", range(20))
def test_any_space_and_any_times_give_a_full_batch_of_open_schedules(seed):
    draw = random.Random(seed)
    values = {"a": [0, 1, 3, 4096], "b": [False, True], "c": ["x", "y"], "d": [-1, 7]}
    names = {"none": "", "few": "bc", "many": "abcd"}
    schedules = [
        Schedule.of(template, **dict(zip(names[template], each, strict=True)))
        for template in draw.sample(list(names), draw.randint(1, 3))
        for each in itertools.product(*(values[name] for name in names[template]))
    ]
    space = Space(dict(zip(schedules, sorted(draw.choice([0, 1e-6, 1, 1e4]) for _ in schedules), strict=True)))

    def times():
        some = [*space.sample(draw.randint(0, len(space)), draw.random()), Schedule.of("gone")]
        return {each: draw.choice([None, 1e-3, 1.0, 1.0, 1e3]) for each in some}

    own, others = times(), [Observed(matmul(rows), TARGET, space, times()) for rows in (64, 65, 900)]
    assert len(ask(space, own, others=others)) == min(4, len(space) + 1 - len(own))
