import dataclasses

import numpy as np
import pytest

from pipeline import NetBuilder
from pipeline.compiling.compiler import program_of
from pipeline.tuning.adoption.confirmation import confirm, digests_of, disagreement
from stages.build import build_function
from stages.create import rewrite
from stages.create.frontends import load_graph
from stages.create.partition.tasks import plan_of
from stages.run.program import Program
from tests.support import faults
from tests.support.control_models import parsed
from tests.support.faults import MARK, SIZE, TARGET

builder = NetBuilder()
x = builder.input("x", (SIZE,))
PLAN = plan_of(builder.build({"a": builder.relu(x), "b": builder.neg(x)}))


def functions(*makers):
    return {key: make(task, None) for (key, task), make in zip(PLAN.tasks.items(), makers, strict=True)}


def confirmed(defaults, standing, proposed, *alternatives):
    inputs = {"x": np.full(SIZE, MARK, np.float32)}
    return confirm(PLAN, TARGET, defaults, standing, proposed, 0, inputs, alternatives)


SLOW, FAST = functions(faults.slow, faults.slow), functions(faults.sound, faults.sound)


def test_a_kernel_that_loses_in_the_model_is_dropped_and_one_that_wins_is_kept():
    verdict = confirmed(SLOW, SLOW, functions(faults.slower_in_the_model, faults.sound))
    assert (verdict.adopted, verdict.digests) == (True, digests_of(functions(faults.slow, faults.sound)))
    assert verdict.tuned_ms < verdict.default_ms


def test_an_alternative_is_taken_only_where_it_wins_in_the_model(never_disturbed):
    verdict = confirmed(
        SLOW, SLOW, SLOW, functions(faults.slower_in_the_model, faults.slow), functions(faults.slow, faults.sound)
    )
    assert (verdict.adopted, verdict.digests) == (True, digests_of(functions(faults.slow, faults.sound)))


def test_an_alternative_with_other_outputs_is_refused():
    assert confirmed(SLOW, SLOW, SLOW, functions(faults.wrong_in_the_model, faults.slow)).digests == digests_of(SLOW)


def test_the_last_adoption_stays_when_the_new_schedules_are_slower():
    assert confirmed(SLOW, FAST, SLOW).digests == digests_of(FAST)


def test_a_last_adoption_that_has_become_slower_than_the_defaults_is_given_up():
    verdict = confirmed(FAST, SLOW, SLOW)
    assert (verdict.adopted, verdict.digests, verdict.tuned_ms) == (False, digests_of(FAST), verdict.default_ms)
    assert "slower" in verdict.reason


def test_a_faster_model_with_other_outputs_is_refused():
    verdict = confirmed(SLOW, SLOW, functions(faults.wrong_in_the_model, faults.sound))
    assert (verdict.adopted, verdict.digests) == (False, digests_of(SLOW))
    assert "disagrees" in verdict.reason


def tipping_model():
    """The two elements that argmax compares are equal by default, and an ulp apart after `rounds_differently`."""
    builder = NetBuilder()
    smooth = builder.relu(builder.input("x", (SIZE,)))
    return plan_of(builder.build({"smooth": smooth, "class": builder.argmax(smooth, 0)}))


@pytest.mark.parametrize(
    ("first", "second", "problem"),
    [
        (faults.rounds_differently, faults.sound, None),
        (faults.wrong_in_the_model, faults.sound, '"smooth" is wrong'),
        (faults.rounds_differently, faults.picks_the_wrong_index, "should be 1"),
    ],
    ids=["tipped by rounding", "wrong before the step", "wrong at the step"],
)
def test_an_output_behind_a_step_may_differ_only_if_every_kernel_is_right(first, second, problem):
    plan, x = tipping_model(), np.zeros(SIZE, np.float32)
    x[:2] = MARK
    defaults, tuned = (
        Program(plan, {key: make(task, None) for (key, task), make in zip(plan.tasks.items(), makers, strict=True)}, 1)
        for makers in ((faults.sound, faults.sound), (first, second))
    )
    expected = defaults.run({"x": x})
    assert tuned.run({"x": x})["class"] != expected["class"]
    found = disagreement(plan, TARGET, tuned, plan.tasks, {"x": x}, expected)
    assert problem in found if problem else found is None


TIPPED = """tipped (float[4] x) => (float[?] y) <int64 zero = {0}, int64 one = {1}> {
    kept = CumSum(x, zero)
    last = ReduceMax<keepdims = 0>(kept)
    whole = Ceil(last)
    count = Cast<to = 7>(whole)
    frames = Range(zero, count, one)
    y = Cast<to = 1>(frames)
}"""


@pytest.mark.parametrize(("factor", "problem"), [(1 + 2**-22, None), (1.5, "cum")], ids=["by rounding", "by a fault"])
def test_an_outputs_size_may_differ_only_if_every_kernel_is_right(factor, problem):
    plan, inputs = plan_of(load_graph(parsed(TIPPED))), {"x": np.ones(4, np.float32)}

    def scaled(emit, node):
        result = emit(node.op, *node.inputs, **node.attrs)
        return emit("mul", result, emit.constant(np.array(factor, np.float32))) if "cum" in node.op else result

    defaults, tuned = (
        program_of(plan, {key: build_function(change(task), TARGET) for key, task in plan.tasks.items()}, TARGET)
        for change in (lambda task: task, lambda task: dataclasses.replace(task, graph=rewrite(task.graph, scaled)))
    )
    expected = defaults.run(inputs)
    assert len(tuned.run(inputs)["y"]) > len(expected["y"]) == 4
    found = disagreement(plan, TARGET, tuned, plan.tasks, inputs, expected)
    assert problem in found if problem else found is None
