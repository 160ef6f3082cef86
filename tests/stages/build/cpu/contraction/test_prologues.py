import dataclasses
import random

import numpy as np
import pytest

from stages.build import build_function, space_of
from stages.check.comparison import task_mismatch
from stages.create import NetBuilder
from stages.create.partition.tasks import plan_of
from stages.ir import Target
from stages.run.random_inputs import fill_arguments
from tests.support.kernels import (
    RUNNABLE,
    assert_drawn_schedules_are_right,
    fixed_target,
    graph_of,
    normal,
    only_task,
    run_fenced,
)
from tests.support.onnx_models import OnnxBuilder
from tests.support.open_models import assert_agrees_at, at_the_edge, compile_open


def drawn_task(dice):
    """A product of concatenated pieces, which may be sliced and scaled first."""
    b, dtype = NetBuilder(), dice.choice(("float32", "float32", "float64", "float16"))
    image = dice.randint(1, 3), dice.randint(2, 6), dice.randint(2, 7)
    widths = [dice.choice((18, 32, 58)), *dice.choices((1, 5, 16, 32, 37), k=dice.randint(0, 3))]
    x = b.concat([b.input(f"x{number}", (*image, width), dtype) for number, width in enumerate(widths)], 3)
    x = b.slice(x, np.s_[:, :, :, dice.randint(0, 2) :])
    channels, columns = x.shape[3], dice.choice((7, 24, 70))
    x = b.relu(b.mul(x, b.input("scale", dice.choice(((channels,), (image[0], 1, 1, channels), (*image, 1))), dtype)))
    if dice.random() < 0.5:
        y = b.matmul(x, normal(channels, columns).astype(dtype))
    else:
        weights = normal(columns, channels, 1, 1).astype(dtype)
        y = b.conv(b.transpose(x, (0, 3, 1, 2)), weights, strides=dice.randint(1, 2))
    return next(task for task in plan_of(b.build({"y": y})).tasks.values() if task.anchor)


@pytest.mark.parametrize("seed", range(16))
def test_a_prologue_is_right_in_the_tiles_and_in_a_copy(seed):
    dice = random.Random(seed)
    task, target = drawn_task(dice), Target.parse(dice.choice(RUNNABLE), threads=dice.randint(1, 3))
    target = dataclasses.replace(target, l1_bytes=2 << 10, l2_bytes=16 << 10)  # for several passes
    inputs = {name: at_the_edge(each, dice.random() < 0.5) for name, each in fill_arguments(task.graph, seed).items()}
    for stage in (False, True):
        schedules = [each for each in space_of(task, target) if dict(each.knobs).get("stage") is stage]
        function = build_function(task, target, schedule := dice.choice(schedules))
        result = run_fenced(function, inputs.values(), target.threads)
        assert task_mismatch(task.graph, inputs, {task.output: result}) is None, f"{schedule} on {target}"


@pytest.mark.parametrize(("columns", "is_copied"), [(24, False), (2048, True)])
def test_a_copy_is_made_only_for_many_columns(columns, is_copied):
    task = only_task(lambda b, x: b.matmul(b.relu(x), normal(96, columns)), (3136, 96))
    assert dict(space_of(task, fixed_target()).default.knobs)["stage"] is is_copied


def test_tiles_compute_a_prologue_at_open_sizes():
    b = OnnxBuilder()
    x = b("Conv", b.input("x", ("n", 3, "h", "w")), b.normal(40, 3, 1, 1, spread=1))
    gate = b("Conv", b("GlobalAveragePool", x), b.normal(40, 40, 1, 1, spread=0.2))
    model = b.model(b("Conv", b("Mul", x, gate), b.normal(16, 40, 1, 1, spread=0.2)))
    compiled = compile_open(model, threads=2)
    for shape in ((1, 3, 1, 1), (2, 3, 1, 3), (3, 3, 5, 37)):
        assert_agrees_at(compiled, model, {"x": normal(*shape)})
    (code,) = compiled._specialisations.open_code
    (key,) = (key for key, task in code.plan.tasks.items() if task.name.startswith("mul+conv"))
    assert not dict(compiled.schedules[key].knobs)["stage"]


def test_a_tile_that_ends_before_another_piece_has_nothing_to_fetch_there():
    def make(b, x, y):
        return b.matmul(b.relu(b.slice(b.concat([x, y], 0), np.s_[:2])), normal(32, 8))

    assert_drawn_schedules_are_right(graph_of(make, (2, 32), (3, 32)), "contraction", 0, schedules=12, threads=1)
