"""Depthwise convolutions of narrow integers, held to NumPy's sums in int64."""

import random

import numpy as np
import pytest

from stages.build import build_function, space_of
from stages.build.compiler import build_for_host, default_of
from stages.create.builder import GraphBuilder
from stages.ir import Target, TensorType
from stages.ir.sizes import symbol
from stages.ir.task import Task
from tests.support.kernels import fixed_target, run_fenced
from tests.support.open_models import at_the_edge

TARGETS = [f"cpu:{each}" for each in ("sse4", "avx2", "avx2+vnni", "avx512", "avx512+vnni", "neon", "neon+dot")]
OPERANDS = [("uint8", "int8"), ("int8", "int8"), ("uint8", "uint8"), ("uint16", "int8"), ("int16", "int16")]


def extreme(rng, shape, dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    values = np.where(rng.random(shape) < 0.5, rng.choice([low, high], shape), rng.integers(low, high + 1, shape))
    return values.astype(dtype)


def task_of(x, w, pads=(1, 1, 1, 1), strides=(1, 1), dilations=(1, 1), fill=None, result=None):
    emit = GraphBuilder("depthwise")
    image, weights = emit.input("x", x), emit.input("w", w)
    if fill is not None:
        image = emit("pad", image, emit.scalar(fill, image), before=(0, *pads[:2], 0), after=(0, *pads[2:], 0))
    geometry = {"pads": pads if fill is None else (0,) * 4, "strides": strides, "dilations": dilations}
    y = emit("conv", image, weights, **geometry, groups=x.shape[-1], channels_last=True, into="int32")
    if result:
        steps = emit("dequantize", y, emit.constant(np.array(2.0**-8, np.float32)), emit.scalar(0, y))
        y = emit("quantize", steps, emit.scalar(1, steps), emit.constant(np.array(5, result)), precision="float32")
    return Task(emit.finish({"y": y}), frozenset("w"))


def convolved(x, w, pads, strides, dilations, fill, result):
    x = np.pad(x.astype(np.int64), [(0, 0), pads[::2], pads[1::2], (0, 0)], constant_values=fill or 0)
    spans = [(size - 1) * step + 1 for size, step in zip(w.shape, dilations, strict=False)]
    windows = np.lib.stride_tricks.sliding_window_view(x, spans, (1, 2))
    windows = windows[:, :: strides[0], :: strides[1], :, :: dilations[0], :: dilations[1]]
    sums = np.einsum("nyxcij,ijc->nyxc", windows, w[:, :, 0].astype(np.int64)).astype(np.int32)
    return np.clip(np.rint(sums / 256) + 5, np.iinfo(result).min, np.iinfo(result).max) if result else sums


@pytest.mark.parametrize("seed", range(35))
def test_drawn_schedules_are_exact(seed):
    """A target that this processor lacks is run through the plain models of its instructions."""
    dice, rng = random.Random(seed), np.random.default_rng(seed)
    target, (left, right) = Target.parse(TARGETS[seed % 7], threads=dice.randint(1, 4)), OPERANDS[seed % 5]
    x = extreme(rng, (dice.randint(1, 2), dice.randint(5, 9), dice.randint(5, 9), dice.choice([16, 37, 64, 90])), left)
    w = extreme(rng, (dice.choice([1, 2, 3, 3, 5]), dice.choice([1, 3, 3, 5]), 1, x.shape[-1]), right)
    case = {
        "pads": tuple(dice.randint(0, 2) for _ in range(4)),
        "strides": (dice.randint(1, 3), dice.randint(1, 3)),
        "dilations": tuple(dice.randint(1, 2) if size < 5 else 1 for size in w.shape[:2]),
        "fill": dice.choice([None, 77]),
        "result": dice.choice([None, "uint8", "int8"]),
    }
    shape = (*(symbol(at, 20) if dice.random() < 0.3 else x.shape[at] for at in range(3)), x.shape[-1])
    task = task_of(TensorType(shape, TensorType.of(x).dtype), TensorType.of(w), **case)
    schedule = dice.choice([each for each in space_of(task, target) if each.template == "depthwise"])
    function = (build_for_host if target.is_foreign else build_function)(task, target, schedule).at(x.shape[:3])
    for last in (False, True):
        y = run_fenced(function, [at_the_edge(each, last) for each in (x, w)], target.threads)
        np.testing.assert_array_equal(y, convolved(x, w, **case), str(schedule))


@pytest.mark.parametrize("isa", ["avx2", "avx512"])
def test_it_is_the_default_of_a_mobile_layer(isa):
    x, w = TensorType.of(np.empty((1, 28, 28, 192), np.uint8)), TensorType.of(np.empty((3, 3, 1, 192), np.int8))
    assert default_of(task_of(x, w, result="uint8"), fixed_target(isa)).template == "depthwise"
