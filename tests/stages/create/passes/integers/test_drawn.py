"""Drawn quantised networks. Scales are powers of two and values are small, so each must equal its meaning exactly."""

import random

import numpy as np
import pytest

import pipeline
from stages.create import NetBuilder
from stages.ir import DType
from stages.ir.reference import reference
from tests.support.kernels import RUNNABLE


class Drawing:
    def __init__(self, seed):
        self.dice, self.rng, self.b = random.Random(seed), np.random.default_rng(seed), NetBuilder()

    def whole(self, dtype, *shape):
        low, high = DType(dtype).limits
        return self.rng.integers(low, high + 1, shape).astype(dtype)

    def parameters(self, count, exponent):
        """For a tensor, or for each of `count` places along an axis."""
        dtype, shape = self.dice.choice(["uint8", "int8"]), self.dice.choice([(), (), (count,)])
        zero = self.dice.choice([0, sum(DType(dtype).limits) // 2 + 1, self.whole(dtype, *shape)])
        scale = 2.0 ** (exponent + self.rng.integers(0, 2, shape))
        return np.asarray(scale, np.float32), np.broadcast_to(zero, shape).astype(dtype)

    def rounded(self, x):
        axis = self.dice.randrange(4)
        scale, zero = self.parameters(x.shape[axis] if self.dice.random() < 0.3 else 1, -3)
        return self.b.dequantize(self.b.quantize(x, scale, zero, axis=axis), scale, zero, axis=axis)

    def weights(self, *shape, axis, exponent=-10):
        scale, zero = self.parameters(shape[axis], exponent)
        return self.b.dequantize(self.whole(zero.dtype.name, *shape), scale, zero, axis=axis)

    def conv(self, x):
        dice, channels = self.dice, x.shape[1]
        groups = dice.choice([1, 1, channels, 2 - channels % 2])
        filters, kernel = groups * dice.choice([1, 1, 2] if groups > 2 else [1, 8, 17]), dice.choice([1, 2, 3])
        w = self.weights(filters, channels // groups, kernel, kernel, axis=0)
        bias = dice.choice([None, self.weights(filters, axis=0, exponent=-6)])
        pads = [dice.randint(kernel - 1, 2) if at < 2 else dice.randint(0, 1) for at in range(4)]
        return self.b.conv(x, w, bias, pads=pads, strides=dice.randint(1, 2), groups=groups)

    def step(self, x):
        b, dice = self.b, self.dice
        order, axis = dice.sample(range(4), 4), dice.randrange(4)
        return dice.choice(
            [
                lambda: self.conv(x),
                lambda: self.conv(x),
                lambda: b.clip(self.conv(x), dice.choice([0, -1.5]), 6),
                lambda: b.matmul(x, self.weights(x.shape[3], dice.choice([3, 16]), axis=1)),
                lambda: b.mul(b.matmul(x, b.transpose(self.rounded(x), (0, 1, 3, 2))), 1 / 64),
                lambda: b.relu(b.sub(x, self.rounded(b.mul(x, -0.5)))),
                lambda: b.mul(x, self.rounded(b.hard_sigmoid(x, 0.25, 0.5))),
                lambda: b.add(x, self.weights(x.shape[3], axis=0, exponent=-5)),
                lambda: b.max_pool(x, 2, pads=1, strides=2),
                lambda: b.concat([x, self.rounded(b.neg(x))], axis),
                lambda: b.transpose(x, order),
                lambda: b.reshape(x, [x.shape[each] for each in order]),
                lambda: b.pad(x, [(0, 0), (0, 1), (1, 0), (2, 1)], dice.choice([0, 0, 1])),
                lambda: b.gather(x, self.rng.integers(0, x.shape[axis], 3), axis=axis),
            ]
        )()


@pytest.mark.parametrize("seed", range(10))
def test_a_drawn_network_equals_its_meaning(seed):
    d = Drawing(seed)
    shape = (d.dice.randint(1, 2), d.dice.choice([3, 8, 20]), 5, 6)
    x, outputs = d.rounded(d.b.input("x", shape)), {}
    for number in range(5):
        x = d.rounded(d.step(x))
        if number == 4 or d.dice.random() < 0.2:
            outputs[f"y{number}"] = x
    graph, inputs = d.b.build(outputs), {"x": d.whole("int8", *shape).astype(np.float32) / 16}
    options = {"target": d.dice.choice(RUNNABLE), "prerun": d.dice.random() < 0.85}
    results = pipeline.compile(graph, **options).run(inputs)
    for name, truth in reference(graph, inputs).items():
        np.testing.assert_array_equal(results[name], truth, f"{options}\n{graph}")
