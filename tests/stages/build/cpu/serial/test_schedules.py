import random

import numpy as np
import pytest

from stages.build import build_function, space_of
from stages.create import NetBuilder
from stages.create.partition.tasks import plan_of
from stages.ir import Target
from stages.run.random_inputs import fill_arguments
from tests.support.kernels import assert_drawn_schedules_are_right, run_fenced

FLOATS = ("float32", "float32", "float32", "float64", "float16")
NUMBERS = (*FLOATS, "int8", "int32", "int64", "uint8", "uint32", "uint64")
SIZES = (1, 1, 2, 3, 5, 8, 13, 16, 17, 33)


def drawn_shape(dice, longest):
    shape = [dice.choice(SIZES) for _ in range(dice.randint(1, 3))]
    shape[dice.randrange(len(shape))] = dice.choice((*SIZES, 64, 67, longest))
    return shape


def scan(b, dice):
    name = dice.choice(("cumsum", "cumsum", "cumprod", "cumulative_log_sum_exp"))
    x = b.input("x", drawn_shape(dice, 301), dice.choice(FLOATS if "exp" in name else NUMBERS))
    return getattr(b, name)(x, dice.randrange(len(x.shape)), exclusive=dice.random() < 0.4, reverse=dice.random() < 0.4)


def sort(b, dice):
    x = b.input("x", drawn_shape(dice, 1031), dice.choice((*NUMBERS, "bool")))
    axis = dice.randrange(len(x.shape))
    length = x.shape[axis]
    return b.top_k(x, dice.choice((length, dice.randint(1, length), min(length, 3))), axis, dice.random() < 0.5)[1]


def scatter(b, dice):
    x = b.input("x", drawn_shape(dice, 131), dice.choice((*NUMBERS, "bool")))
    axis, kind = dice.randrange(len(x.shape)), dice.randrange(3)
    combine = dice.choice(("assign", "add", "add", "mul", "max", "min"))
    places = [dice.randint(1, 4) for _ in range(dice.randint(0, 2))]

    def operands(indices, updates):
        return x, b.input("indices", indices, dice.choice(("int32", "int64"))), b.input("updates", updates, x.dtype)

    if kind == 0:
        shape = [dice.randint(1, 9) if each == axis else dice.randint(1, size) for each, size in enumerate(x.shape)]
        return b.scatter_elements(*operands(shape, shape), axis, combine)
    if kind == 1:
        return b.scatter_nd(*operands([*places, axis + 1], [*places, *x.shape[axis + 1 :]]), combine)
    method = dice.choice((b.scatter_add, b.scatter_assign))
    return method(*operands(places, [*x.shape[:axis], *places, *x.shape[axis + 1 :]]), axis)


def substitution(b, dice):
    batch, size = [dice.choice((1, 2, 3, 19)) for _ in range(dice.randint(0, 2))], dice.choice((*SIZES, 41))
    dtype, upper = dice.choice(FLOATS), dice.random() < 0.5
    if dice.random() < 0.5:
        return b.cholesky(b.input("a", (*batch, size, size), dtype), upper)
    a = b.input("a", (*(dice.choice((1, each)) for each in batch), size, size), dtype)
    sides = b.input("b", (*batch[dice.randint(0, 1) :], size, dice.choice((*SIZES, 70))), dtype)
    return b.triangular_solve(a, sides, upper, unit_diagonal=dice.random() < 0.3)


def compaction(b, dice):
    length = dice.choice((1, 63, 64, 65, 128, 1000))
    count = dice.choice((1, length, dice.randint(1, length)))
    return b._apply("true_places", b.input("mask", (length,), "bool"), count=count)


def suppression(b, dice):
    batch, classes, length = dice.randint(1, 2), dice.randint(1, 3), dice.choice((1, 5, 16, 64, 67, 300, 4200))
    operands = b.input("boxes", (batch, length, 4)), b.input("scores", (batch, classes, length))
    limits = [b.input("most", ()) if dice.random() < 0.3 else b.constant(np.float32(dice.choice((0, 0.3, 0.6))))]
    limits += [b.constant(np.float32(dice.choice((0, 1.7))))] * dice.randint(0, 1)
    count = min(dice.choice((1, 40, 300)), length)
    return b._apply("suppress", *operands, *limits, count=count, centred=dice.random() < 0.5)


def drawn_graph(form, seed):
    b, dice = NetBuilder(), random.Random(f"{form.__name__} {seed}")
    y = form(b, dice)
    if y.dtype != "bool" and dice.random() < 0.4:
        y = b.add(y, b.input("bias", y.shape[dice.randrange(len(y.shape)) :], y.dtype))
    return b.build({"y": y})


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("form", [scan, sort, scatter, substitution, compaction, suppression])
def test_drawn_schedules_of_drawn_tasks_match_the_reference(form, seed):
    assert_drawn_schedules_are_right(drawn_graph(form, seed), "serial", seed)


@pytest.mark.parametrize(
    "make",
    [
        lambda b: b.cumsum(b.input("x", (37, 70))),
        lambda b: b.cumsum(b.input("x", (37, 70)), 0),
        lambda b: b.scatter_add(b.input("x", (3, 70)), b.input("at", (50,), "int64"), b.input("updates", (50, 70))),
        lambda b: b.cholesky(b.input("a", (18, 21, 21))),
        lambda b: b.triangular_solve(b.input("a", (3, 21, 21)), b.input("b", (3, 21, 37))),
    ],
)
def test_no_bit_depends_on_the_threads_or_the_schedule(make):
    b = NetBuilder()
    (task,) = plan_of(b.build(make(b))).tasks.values()
    inputs, results = fill_arguments(task.graph, 0), []
    for threads in (1, 2, 5):
        target = Target.parse("cpu", threads=threads)
        schedules = [each for each in space_of(task, target) if dict(each.knobs)["parallel"] == (threads > 1)]
        function = build_function(task, target, random.Random(threads).choice(schedules))
        results.append(run_fenced(function, inputs.values(), threads).copy())
    np.testing.assert_array_equal(results[0], results[1])
    np.testing.assert_array_equal(results[0], results[2])
