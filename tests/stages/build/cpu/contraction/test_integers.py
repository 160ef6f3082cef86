"""Products of narrow integers, held to NumPy's sums in int64."""

import dataclasses
import itertools
import math
import random

import numpy as np
import pytest

import pipeline
from stages.build import build_function, source_of, space_of
from stages.build.compiler import build_for_host, default_of
from stages.create.builder import GraphBuilder
from stages.create.partition.tasks import plan_of
from stages.ir import DType, Target, TensorType
from stages.ir.sizes import symbol
from tests.support.kernels import fixed_target, run_fenced
from tests.support.open_models import at_the_edge
from tests.support.products import convolved, task_of

SIGNS = list(itertools.product((np.uint8, np.int8), repeat=2))
OPERANDS = [*SIGNS, (np.uint8, np.int8), (np.int16, np.int16), (np.uint16, np.int8), (np.int8, np.int16)]
TARGETS = [f"cpu:{each}" for each in ("sse4", "avx2", "avx2+vnni", "avx512", "avx512+vnni", "neon", "neon+dot")]


def extreme(rng, shape, dtype, share=0.5):
    """A share of the values are the ends of the range. With a small share, the others are small."""
    lo, hi = np.iinfo(dtype).min, np.iinfo(dtype).max
    others = rng.integers(lo, hi + 1, shape) // (1 if share >= 0.5 else 3)
    return np.where(rng.random(shape) < share, rng.choice([lo, hi], shape), others).astype(dtype)


def product_graph(op, x, w, into="int32", **attrs):
    emit = GraphBuilder("product")
    return emit.finish({"y": emit(op, emit.input("x", TensorType.of(x)), emit.constant(w), into=into, **attrs)})


def drawn_results(dice, name, task, arrays, sizes=(), template="integer_contraction"):
    """Of a schedule of each kind. A target that this processor lacks is run through the plain models."""
    l1, l2 = dice.choice(((2 << 10, 16 << 10), (32 << 10, 1 << 20)))
    target = dataclasses.replace(Target.parse(name, threads=dice.randint(1, 4)), l1_bytes=l1, l2_bytes=l2)
    drawn = space_of(task, target).sample(10_000, dice.randrange(99))
    kinds = {(dict(each.knobs).get("dot"), dict(each.knobs).get("size")): each for each in drawn}
    assert any(each.template == "integer_contraction" for each in drawn)
    for schedule in (each for each in kinds.values() if each.template == template):
        function = (build_for_host if target.is_foreign else build_function)(task, target, schedule)
        edged = [at_the_edge(each, last=True) for each in arrays]
        yield run_fenced(function.at(sizes), edged, target.threads), str(schedule)


@pytest.mark.parametrize(("isa", "extension"), [("avx512", "avx512vnni"), ("avx2", "avxvnni")])
def test_llvm_does_not_split_the_instruction_for_16_bits(isa, extension):
    x, w = np.zeros((197, 768), np.int16), np.ones((768, 768), np.int16)
    (task,) = plan_of(product_graph("matmul", x, w)).tasks.values()
    code = source_of(task, dataclasses.replace(fixed_target(isa), extensions=(extension,)), assembly=True)
    assert ("vpdpwssd" in code, "vpmaddwd" in code) == (True, False)


@pytest.mark.parametrize("into", ["int32", "float32"])
@pytest.mark.parametrize(("left", "right"), SIGNS)
def test_a_product_is_exact_at_the_extremes(left, right, into):
    rng = np.random.default_rng(0)
    x, w = extreme(rng, (13, 70), left), extreme(rng, (70, 37), right)
    result = pipeline.compile(product_graph("matmul", x, w, into)).run({"x": x})["y"]
    np.testing.assert_array_equal(result, x.astype(np.int64) @ w.astype(np.int64))


@pytest.mark.parametrize("seed", range(len(TARGETS) * len(OPERANDS)))
def test_drawn_schedules_of_drawn_matmuls_are_exact(seed):
    dice, rng = random.Random(seed), np.random.default_rng(seed)
    name, (left, right) = TARGETS[seed % len(TARGETS)], OPERANDS[seed % len(OPERANDS)]
    sizes = m, k, n = dice.choice((1, 2, 7, 29)), dice.choice((1, 3, 8, 37, 64, 301)), dice.choice((1, 5, 16, 41, 96))
    rows, inner, columns = (symbol(at, 40) if dice.random() < 0.3 else size for at, size in enumerate(sizes))
    batch, turned = dice.choice(((), (), (2,))), dice.random() < 0.25
    x, w = extreme(rng, (*batch, m, k), left), extreme(rng, (*batch, k, n), right, dice.choice((0.5, 0.03)))

    def make(emit, x, w):
        order = (*range(len(batch)), len(batch) + 1, len(batch))
        return emit("matmul", emit.transpose(x, order) if turned else x, w, into="int32")

    types = (
        TensorType((*batch, *((inner, rows) if turned else (rows, inner))), DType.of(x.dtype)),
        TensorType((*batch, inner, columns), DType.of(w.dtype)),
    )
    task = task_of(make, *types, is_packed=not batch)
    expected = (x.astype(np.int64) @ w.astype(np.int64)).astype(np.int32)
    for result, schedule in drawn_results(dice, name, task, [x.swapaxes(-1, -2) if turned else x, w], sizes):
        np.testing.assert_array_equal(result, expected, schedule)


@pytest.mark.parametrize("seed", range(len(TARGETS) * len(OPERANDS)))
def test_drawn_schedules_of_drawn_convolutions_are_exact(seed):
    dice, rng = random.Random(seed), np.random.default_rng(seed)
    name, (left, right) = TARGETS[seed % len(TARGETS)], OPERANDS[seed % len(OPERANDS)]
    groups, channels, filters = dice.choice((1, 1, 3)), dice.choice((2, 3, 4, 10, 32)), dice.choice((3, 16, 40))
    kernel = dice.choice(((1, 1), (3, 3), (3, 3), (2, 5), (1, 67)))
    strides, dilations = (dice.choices((1, 1, 2), k=2) for _ in range(2))
    sizes = [(size - 1) * step + dice.randint(1, 12) for size, step in zip(kernel, dilations, strict=True)]
    pads, fill = dice.choices((0, 1, 2), k=4), dice.choice((None, 77))
    x = extreme(rng, (dice.randint(1, 2), groups * channels, *sizes), left)
    w = extreme(rng, (groups * filters, channels, *kernel), right, dice.choice((0.5, 0.03)))
    is_last, is_given_last = dice.random() < 0.75, dice.random() < 0.7
    image = [symbol(at, size + 9) if dice.random() < 0.3 else size for at, size in enumerate(sizes)]

    def make(emit, x, w):
        if fill:
            before, after = ((0, *each, 0) if is_given_last else (0, 0, *each) for each in (pads[:2], pads[2:]))
            x = emit("pad", x, emit.scalar(fill, x), before=before, after=after)
        if is_last != is_given_last:
            x = emit.transpose(x, (0, 2, 3, 1) if is_last else (0, 3, 1, 2))
        geometry = {"strides": tuple(strides), "dilations": tuple(dilations), "pads": (0,) * 4 if fill else tuple(pads)}
        return emit("conv", x, w, groups=groups, channels_last=is_last, into="int32", **geometry)

    given = [x.transpose(0, 2, 3, 1) if is_given_last else x, w.transpose(2, 3, 1, 0) if is_last else w]
    shape = (len(x), *image, x.shape[1]) if is_given_last else (*x.shape[:2], *image)
    task = task_of(make, TensorType(shape, DType.of(x.dtype)), TensorType.of(given[1]))
    padded = np.pad(x, [(0, 0), (0, 0), pads[::2], pads[1::2]], constant_values=fill or 0)
    expected = convolved(padded, w, strides, dilations, groups).astype(np.int32)
    for result, schedule in drawn_results(dice, name, task, given, sizes):
        np.testing.assert_array_equal(result, expected.transpose(0, 2, 3, 1) if is_last else expected, schedule)


def winograd_results(seed, x, w, pads=(0, 0, 0, 0), fill=None, is_open=False):
    """Of both sizes of tile, with what they must be. The arrays have their channels last."""

    def make(emit, x, w):
        if fill:
            x = emit("pad", x, emit.scalar(fill, x), before=(0, *pads[:2], 0), after=(0, *pads[2:], 0))
        geometry = {"strides": (1, 1), "dilations": (1, 1), "pads": (0,) * 4 if fill else pads}
        return emit("conv", x, w, groups=1, channels_last=True, into="int32", **geometry)

    shape = (len(x), symbol(0, 20), symbol(1, 20), x.shape[-1]) if is_open else x.shape
    task = task_of(make, TensorType(shape, DType.of(x.dtype)), TensorType.of(w))
    padded = np.pad(x, [(0, 0), pads[::2], pads[1::2], (0, 0)], constant_values=fill or 0)
    expected = convolved(padded.transpose(0, 3, 1, 2), w.transpose(3, 2, 0, 1), (1, 1), (1, 1), 1).transpose(0, 2, 3, 1)
    found = drawn_results(random.Random(seed), TARGETS[seed % len(TARGETS)], task, [x, w], x.shape[1:3], "winograd")
    return [(result, expected, schedule) for result, schedule in found]


def assert_both_are_exact(results):
    assert len(results) == 2
    for each in results:
        np.testing.assert_array_equal(*each)


@pytest.mark.parametrize("seed", range(len(TARGETS)))
def test_winograd_is_exact(seed):
    dice, rng, (left, right) = random.Random(seed), np.random.default_rng(seed), SIGNS[seed % len(SIGNS)]
    channels, filters = dice.choice((16, 22, 150)), dice.choice((16, 19, 48))
    x, w = extreme(rng, (2, dice.randint(3, 14), 9, channels), left), extreme(rng, (3, 3, channels, filters), right)
    pads = tuple(dice.choices((0, 1, 2), k=4))
    assert_both_are_exact(winograd_results(seed, x, w, pads, (None, 77)[seed % 2], is_open=seed % 3 == 0))


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_no_pattern_overflows_the_transforms_of_winograd(dtype):
    """A transform is largest for some product of a pattern of signs down and one across."""

    def patterns(size):
        signs = np.array(list(itertools.product((1, -1), repeat=size)))
        squares = np.einsum("ai,bj->abij", signs, signs[: len(signs) // 2]).reshape(-1, size, size)
        return np.where(squares > 0, np.iinfo(dtype).max, np.iinfo(dtype).min).astype(dtype)

    x, w = patterns(6)[..., None].repeat(16, -1), patterns(3).transpose(1, 2, 0)[:, :, None].repeat(16, 2)
    assert_both_are_exact(winograd_results(0, x, w))


def test_winograd_serves_only_sums_that_it_can_hold():
    def results(channels):
        x, w = np.full((1, 6, 6, channels), 255, np.uint8), np.full((3, 3, channels, 16), -128, np.int8)
        return winograd_results(1, x, w)

    assert_both_are_exact(results(1826))
    assert not results(1828)


def test_no_pair_of_weights_saturates():
    """Every pair, beside the activations that strain it most. Neighbours are alike, so some whole lines are safe."""
    w = np.array(list(itertools.product(range(-128, 128), repeat=2)), np.int8).T
    w, x = np.concatenate([w, w]), np.array(list(itertools.product((0, 255), repeat=4)), np.uint8)
    task = task_of(lambda emit, x, w: emit("matmul", x, w, into="int32"), TensorType.of(x), TensorType.of(w))
    target = fixed_target("sse4")
    schedule = next(each for each in space_of(task, target) if dict(each.knobs)["dot"] == "pmaddubsw")
    result = run_fenced(build_for_host(task, target, schedule), [x, np.ascontiguousarray(w)], target.threads)
    np.testing.assert_array_equal(result, x.astype(np.int64) @ w.astype(np.int64))


@pytest.mark.parametrize("name", ["cpu:sse4", "cpu:avx2", "cpu:avx512"])
def test_steps_are_joined_only_as_far_as_16_bits_hold_them(name):
    """Each step has one sign, and its pairs sum to about 64 or 128. So some steps just fit, alone or in twos."""
    rng = np.random.default_rng(0)
    pairs = rng.choice([0, 63, 64, 65, 128, 129], 400, p=[0.1, 0.2, 0.3, 0.2, 0.1, 0.1]) * rng.choice([1, -1], 400)
    w = np.stack([pairs // 2, pairs - pairs // 2] * 2, 1).reshape(-1, 1).repeat(32, 1).astype(np.int8)
    x = np.concatenate([np.full((4, len(w)), 255, np.uint8), extreme(rng, (8, len(w)), np.uint8)])
    task = task_of(lambda emit, x, w: emit("matmul", x, w, into="int32"), TensorType.of(x), TensorType.of(w))
    target = fixed_target(name.removeprefix("cpu:"))
    schedule = next(
        each for each in space_of(task, target) if {"rows": 4, "dot": "pmaddubsw"}.items() <= set(each.knobs)
    )
    assert "x i16>" in next(line for line in source_of(task, target, schedule).splitlines() if "= add <" in line)
    function = (build_for_host if target.is_foreign else build_function)(task, target, schedule)
    np.testing.assert_array_equal(run_fenced(function, [x, w], 2), x.astype(np.int64) @ w.astype(np.int64))


@pytest.mark.parametrize(("dtype", "into"), [("int8", "int32"), ("int8", "float32"), ("bfloat16", "float32")])
@pytest.mark.parametrize("isa", ["avx2", "neon"])
def test_packed_weights_stay_narrow(dtype, into, isa):
    x, w = TensorType((50, 256), DType("uint8" if into == "int32" else into)), TensorType((256, 384), DType(dtype))
    task, target = task_of(lambda emit, x, w: emit("matmul", x, w, into=into), x, w), fixed_target(isa)
    packings = build_function(task, target, default_of(task, target)).packings
    assert sum(each.nbytes for each in packings) <= math.ceil(w.nbytes * 1.1)


def test_a_single_row_fetches_the_weights_whose_steps_it_takes_out_of_order():
    x, w = np.zeros((1, 512), np.uint8), np.zeros((512, 512), np.int8)
    (task,) = plan_of(product_graph("matmul", x, w)).tasks.values()
    knobs = [dict(each.knobs) for each in space_of(task, fixed_target("avx2"))]
    assert {each["prefetch"] for each in knobs if each.get("dot") == "pmaddubsw"} == {True}
