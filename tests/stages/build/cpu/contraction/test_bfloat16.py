"""Products of bfloat16 by its dot instruction, held to NumPy's sums in float64."""

import dataclasses
import random

import numpy as np
import pytest

from stages.build import build_function, space_of
from stages.build.compiler import build_for_host, default_of
from stages.ir import DType, Target, TensorType
from stages.ir.sizes import symbol
from tests.support.kernels import run_fenced
from tests.support.open_models import at_the_edge
from tests.support.products import convolved, task_of

HALF, TEMPLATE = DType.BFLOAT16, "bfloat16_contraction"
TARGET = Target("avx512", "znver4", 2, 32 << 10, 1 << 20, extensions=("avx512bf16",))


def whole(rng, *shape):
    """Numbers whose sums float32 holds exactly, in any order."""
    return rng.integers(-63, 64, shape).astype(HALF.numpy)


def drawn_results(dice, task, arrays, sizes=(), count=2):
    """A processor that lacks the instruction runs its plain model."""
    l1, l2 = dice.choice(((2 << 10, 16 << 10), (32 << 10, 1 << 20)))
    target = dataclasses.replace(TARGET, threads=dice.randint(1, 4), l1_bytes=l1, l2_bytes=l2)
    space = [each for each in space_of(task, target) if each.template == TEMPLATE]
    for schedule in dice.choices(space, k=count):
        function = (build_for_host if target.is_foreign else build_function)(task, target, schedule)
        edged = [at_the_edge(each, last=True) for each in arrays]
        yield run_fenced(function.at(sizes), edged, target.threads), str(schedule)


def templates(task, target=TARGET):
    return {each.template for each in space_of(task, target)}


@pytest.mark.parametrize("seed", range(12))
def test_drawn_matmuls_are_exact_and_an_infinity_stays_in_its_row(seed):
    dice, rng = random.Random(seed), np.random.default_rng(seed)
    sizes = m, k, n = dice.choice((2, 7, 29)), dice.choice((1, 3, 8, 37, 64, 301)), dice.choice((1, 5, 16, 41, 96))
    rows, inner, columns = (symbol(at, 40) if dice.random() < 0.3 else size for at, size in enumerate(sizes))
    batch, turned, given = dice.choice(((), (), (2,))), seed % 4 == 0, (HALF, HALF, DType.FLOAT32)[seed % 3]
    x, w = whole(rng, *batch, m, k).astype(given.numpy), whole(rng, *batch, k, n)
    x[..., 1, 0] = np.inf  # just after the end of the first row

    def make(emit, x, w):
        order = (*range(len(batch)), len(batch) + 1, len(batch))
        return emit("matmul", emit.cast(emit.transpose(x, order) if turned else x, HALF), w, into="float32")

    shape = (*batch, *((inner, rows) if turned else (rows, inner)))
    task = task_of(make, TensorType(shape, given), TensorType((*batch, inner, columns), HALF), is_packed=not batch)
    with np.errstate(invalid="ignore"):
        expected = (x.astype(np.float64)[..., None] * w.astype(np.float64)[..., None, :, :]).sum(-2)
    for result, schedule in drawn_results(dice, task, [x.swapaxes(-1, -2) if turned else x, w], sizes):
        np.testing.assert_array_equal(result, expected, schedule)


@pytest.mark.parametrize("seed", range(12))
def test_drawn_convolutions_are_exact_and_a_nan_reaches_only_its_windows(seed):
    dice, rng = random.Random(seed), np.random.default_rng(seed)
    groups = dice.choice((1, 1, 3))
    channels, filters = dice.choice((2, 10, 32) if groups > 1 else (1, 3, 4, 17)), dice.choice((3, 16, 40))
    kernel = dice.choice(((1, 1), (3, 3), (3, 3), (2, 5), (1, 67)))
    strides, dilations = (dice.choices((1, 1, 2), k=2) for _ in range(2))
    sizes = [(size - 1) * step + dice.randint(1, 12) for size, step in zip(kernel, dilations, strict=True)]
    pads, is_last, is_given_last = dice.choices((0, 1, 2), k=4), dice.random() < 0.75, dice.random() < 0.7
    x, w = whole(rng, 2, groups * channels, *sizes), whole(rng, groups * filters, channels, *kernel)
    image = [symbol(at, size + 9) if dice.random() < 0.3 else size for at, size in enumerate(sizes)]
    spoilt = np.zeros(x.shape, bool)
    spoilt[1, 0, 0, 0] = spoilt[1, 0, -1, -1] = True

    def make(emit, x, w):
        if seed % 2:
            before, after = ((0, *each, 0) if is_given_last else (0, 0, *each) for each in (pads[:2], pads[2:]))
            x = emit("pad", x, emit.scalar(0, x), before=before, after=after)
        if is_last != is_given_last:
            x = emit.transpose(x, (0, 2, 3, 1) if is_last else (0, 3, 1, 2))
        geometry = {
            "strides": tuple(strides),
            "dilations": tuple(dilations),
            "pads": (0,) * 4 if seed % 2 else (*pads,),
        }
        return emit("conv", x, w, groups=groups, channels_last=is_last, into="float32", **geometry)

    def sums(x, w):
        return convolved(np.pad(x, [(0, 0), (0, 0), pads[::2], pads[1::2]]), w, strides, dilations, groups)

    expected = np.where(sums(spoilt, np.ones(w.shape)), np.nan, sums(x.astype(np.float32), w.astype(np.float32)))
    x[spoilt] = np.nan
    given = [x.transpose(0, 2, 3, 1) if is_given_last else x, w.transpose(2, 3, 1, 0) if is_last else w]
    shape = (len(x), *image, x.shape[1]) if is_given_last else (*x.shape[:2], *image)
    task = task_of(make, TensorType(shape, HALF), TensorType.of(given[1]))
    for result, schedule in drawn_results(dice, task, given, sizes):
        np.testing.assert_array_equal(result, expected.transpose(0, 2, 3, 1) if is_last else expected, schedule)


def test_a_model_in_bfloat16_rounds_only_its_result():
    rng = np.random.default_rng(0)
    x, w = whole(rng, 13, 70), whole(rng, 70, 37)
    task = task_of(lambda emit, x, w: emit("matmul", x, w), TensorType.of(x), TensorType.of(w))
    expected = (x.astype(np.float32) @ w.astype(np.float32)).astype(HALF.numpy)
    for result, schedule in drawn_results(random.Random(0), task, [x, w]):
        assert result.tobytes() == expected.tobytes(), schedule


def product(left=HALF, right=HALF, prologue="identity"):
    def make(emit, x, w):
        return emit("matmul", emit(prologue, x), w, into="float32")

    return task_of(make, TensorType((64, 256), left), TensorType((256, 128), right))


@pytest.mark.parametrize(
    "task",
    [product(left=DType.FLOAT32), product(right=DType.FLOAT32), product(left=DType.FLOAT16), product(prologue="exp")],
    ids=["left", "right", "float16", "computed"],
)
def test_no_operand_is_rounded_for_the_instruction(task):
    assert templates(task) == {"contraction"}


def test_no_word_reaches_into_the_next_group():
    def make(emit, x, w):
        geometry = {"strides": (1, 1), "dilations": (1, 1), "pads": (0,) * 4}
        return emit("conv", x, w, groups=2, channels_last=True, into="float32", **geometry)

    assert TEMPLATE not in templates(task_of(make, TensorType((1, 5, 5, 6), HALF), TensorType((1, 1, 3, 32), HALF)))


@pytest.mark.parametrize(("processor", "expected"), [("znver4", TEMPLATE), ("sapphirerapids", "contraction")])
def test_the_instruction_is_the_default_only_on_a_core_that_is_known_to_gain(processor, expected):
    task, target = product(), dataclasses.replace(TARGET, processor=processor)
    assert templates(task, target) == {"contraction", TEMPLATE}
    assert default_of(task, target).template == expected
    needs = [each.name for each in build_function(task, target).extensions]
    assert needs == ["avx512bf16"] * (expected == TEMPLATE)
    assert templates(task, dataclasses.replace(target, extensions=())) == {"contraction"}
