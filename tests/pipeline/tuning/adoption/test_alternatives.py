"""A template that loses its trials, in a model in which the default's code is many times slower."""

from types import SimpleNamespace

import numpy as np
import pytest

import pipeline
from pipeline.policy.verification import verify
from pipeline.tuning.adoption import runners_up
from stages.build import space_of
from stages.create.partition.tasks import plan_of
from store.state import Ranked
from tests.support import faults
from tests.support.inline import timed_as, tune

SHAPE = 1, 64, 16, 16


@pytest.mark.parametrize(("alone", "is_taken"), [(1.1, True), (1.4, False)], ids=["near", "far"])
async def test_another_template_that_came_near_alone_is_adopted_if_it_wins_in_the_model(
    log, monkeypatch, never_disturbed, alone, is_taken
):
    builder = pipeline.NetBuilder()
    x, weights = (
        builder.input("x", SHAPE),
        builder.constant(np.random.default_rng(0).standard_normal((64, 64, 3, 3), np.float32)),
    )
    model = builder.build({"y": builder.conv(x, weights)})
    faults.inject(monkeypatch, default=faults.slower_in_the_model, where=lambda task: task.anchor)

    def other_template(request):
        return (each for each in filter(request.is_open, request.space) if each.template != default.template)

    (task,) = (each for each in plan_of(model).tasks.values() if each.anchor)
    default = space_of(task, faults.TARGET).default
    timing = timed_as(lambda candidate, schedule, number: 1.0 if schedule == default else alone)
    result = await tune(
        model, log, trials=2, search=other_template, tasks=task.key, inputs={"x": np.full(SHAPE, faults.MARK)}, **timing
    )
    (tuned,) = (each for each in result.tasks if each.key == task.key)
    assert result.trials == 2
    assert (tuned.schedule, tuned.adopted.template != default.template) == (default, is_taken)
    assert verify(log).difference is None


def test_the_runners_up_are_near_in_time_and_far_in_their_knobs():
    scores = {"a000": 1, "a001": 1.01, "a110": 1.02, "a111": 1.03, "a222": 1.04, "b000": 1.2, "b001": 1.21, "c000": 1.3}
    ranked = [
        Ranked(dict(zip(("template", *"xyz"), name, strict=True)), name, score, None, False)
        for name, score in scores.items()
    ]
    task = SimpleNamespace(top=lambda count: ranked, tried=scores, score=1, schedule=ranked[0].schedule)
    assert [each.digest for each in runners_up(task, 3)] == ["b000", "a111", "a001"]
    assert len(runners_up(task, 9)) == 6
