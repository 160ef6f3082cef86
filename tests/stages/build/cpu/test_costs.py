"""What a kind of core may change, and what it may not."""

import dataclasses

import pytest

from stages.build import source_of, space_of
from stages.build.compiler import default_of
from stages.build.cpu import costs
from stages.create.partition.tasks import plan_of
from tests.support.kernels import fixed_target, graph_of, normal

MODELS = {
    "convolution": (lambda b, x: b.conv(x, normal(512, 512, 3, 3), pads=1), (1, 512, 7, 7)),
    "matmul": (lambda b, x: b.matmul(x, normal(384, 200)), (50, 384)),
    "attention": (lambda b, q, k, v: b.attention(q, k, v), *[(4, 50, 64)] * 3),
}


def task_of(name):
    return max(plan_of(graph_of(*MODELS[name])).tasks.values(), key=lambda task: task.flops)


def on(processor, isa="avx512"):
    return dataclasses.replace(fixed_target(isa, threads=1), processor=processor)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(("processor", "isa"), list(costs.CORES))
def test_a_core_changes_neither_what_a_space_holds_nor_the_code_of_a_schedule(processor, isa, name):
    """So a log stays valid when its processor is given constants of its own."""
    task, known, unknown = task_of(name), on(processor, isa), on("unheard-of", isa)
    assert set(space_of(task, known)) == set(space_of(task, unknown))
    for schedule in {each.template: each for each in space_of(task, known) if each.template != "parts"}.values():
        assert source_of(task, known, schedule) == source_of(task, unknown, schedule)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("value", [1e-3, 1e3])
def test_a_fit_changes_the_code_of_no_schedule(name, value):
    """So what a log has adopted is the same code with any fit, or with none."""
    task, plain = task_of(name), on("unheard-of")
    fitted = dataclasses.replace(plain, fitted=tuple((each, value) for each in costs.RATES + costs.OVERHEADS))
    assert set(space_of(task, fitted)) == set(space_of(task, plain))
    for schedule in {each.template: each for each in space_of(task, plain)}.values():
        assert source_of(task, fitted, schedule) == source_of(task, plain, schedule)


def test_larger_weights_for_fewer_operations_pay_only_where_arithmetic_is_slow_beside_memory():
    task = task_of("convolution")

    def better(processor):
        return next(each.template for each in space_of(task, on(processor)) if each.template != "winograd_small")

    assert (better("znver4"), better("skylake-avx512")) == ("winograd", "contraction")
    assert default_of(task, on("unheard-of")) == default_of(task, on("skylake-avx512"))
