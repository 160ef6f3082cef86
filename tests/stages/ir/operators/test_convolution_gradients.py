import itertools
import random

import numpy as np
import pytest

import pipeline
from tests.support.kernels import assert_drawn_schedules_are_right, computed, graph_of, normal


def drawn_convolution(seed):
    """The shapes of input, weights and output, and the keywords."""
    dice = random.Random(seed)
    rank = dice.choice((1, 2, 2, 2, 3))
    groups, inputs, outputs = dice.choice(((1, 5, 19), (1, 33, 3), (3, 5, 2), (18, 1, 1), (4, 1, 2), (1, 1, 1)))
    kernel, strides = ([dice.randint(1, 4 if rank < 3 else 2) for _ in range(rank)] for _ in range(2))
    dilations, pads = [dice.choice((1, 1, 2, 3)) for _ in range(rank)], [dice.randint(0, 2) for _ in range(2 * rank)]
    spans = [(size - 1) * dilation + 1 for size, dilation in zip(kernel, dilations, strict=True)]
    extents = [span + dice.randint(0, 8) for span in spans]
    counts = [(extents[i] + pads[i] + pads[rank + i] - spans[i]) // strides[i] + 1 for i in range(rank)]
    batch, keywords = dice.randint(1, 2), {"strides": strides, "pads": pads, "dilations": dilations, "groups": groups}
    return (
        (batch, groups * inputs, *extents),
        (groups * outputs, inputs, *kernel),
        (batch, groups * outputs, *counts),
        keywords,
    )


def gradients_by_definition(x, w, dy, strides, pads, dilations, groups):
    x, w, dy = (each.astype(np.float64) for each in (x, w, dy))
    dx, dw = np.zeros_like(x), np.zeros_like(w)
    inputs, outputs = w.shape[1], w.shape[0] // groups
    for window, tap in itertools.product(np.ndindex(dy.shape[2:]), np.ndindex(w.shape[2:])):
        at = np.multiply(window, strides) + np.multiply(tap, dilations) - pads[: len(tap)]
        for group in range(groups) if (at >= 0).all() and (at < x.shape[2:]).all() else ():
            channels, filters = (
                slice(group * inputs, (group + 1) * inputs),
                slice(group * outputs, (group + 1) * outputs),
            )
            dx[:, channels, *at] += dy[:, filters, *window] @ w[filters, :, *tap]
            dw[filters, :, *tap] += dy[:, filters, *window].T @ x[:, channels, *at]
    return dx, dw


@pytest.mark.parametrize("seed", range(16))
def test_both_gradients_follow_the_definition(seed):
    *shapes, keywords = drawn_convolution(seed)
    x, w, dy = (normal(*shape, seed=seed) for shape in shapes)
    dx, dw = gradients_by_definition(x, w, dy, **keywords)
    data = computed(lambda b, dy: b.conv_backward_data(dy, w, x.shape, **keywords), dy)
    weights = computed(lambda b, x, dy: b.conv_backward_filter(x, dy, w.shape[2:], **keywords), x, dy)
    np.testing.assert_allclose(data, dx, rtol=0, atol=1e-5 * abs(dx).max())
    np.testing.assert_allclose(weights, dw, rtol=0, atol=1e-5 * abs(dw).max())


@pytest.mark.parametrize("seed", range(100, 116))
def test_drawn_schedules_of_both_gradients_match_the_reference(seed):
    x, w, dy, keywords = drawn_convolution(seed)
    data = graph_of(lambda b, dy, w: b.relu(b.conv_backward_data(dy, w, x, **keywords)), dy, w)
    assert_drawn_schedules_are_right(data, "window" if w[:2] == (18, 1) else "contraction", seed, schedules=1)
    weights = graph_of(lambda b, x, dy: b.conv_backward_filter(x, dy, w[2:], **keywords), x, dy)
    assert_drawn_schedules_are_right(weights, "contraction", seed, schedules=1)


def test_shapes_are_inferred():
    b = pipeline.NetBuilder()
    x, w = b.input("x", (32, 32, 128, 128)), b.input("w", (64, 32, 3, 3))
    y = b.conv(x, w, pads=1)
    assert b.conv_backward_data(y, w, pads=1).shape == x.shape
    assert b.conv_backward_filter(x, y, pads=1).shape == w.shape
    assert b.conv_transpose(y, w, strides=2, pads=1, output_padding=1).shape == (32, 32, 256, 256)


def test_shapes_that_no_convolution_gives_are_refused():
    b = pipeline.NetBuilder()
    x, w, dy = b.input("x", (1, 2, 9, 9)), b.input("w", (4, 2, 3, 3)), b.input("dy", (1, 4, 4, 4))
    with pytest.raises(pipeline.PipelineError, match=r"this convolution turns \(1, 2, 11, 9\)"):
        b.conv_backward_data(dy, w, (1, 2, 11, 9), strides=2)
    with pytest.raises(pipeline.PipelineError, match="Pass kernel="):
        b.conv_backward_filter(x, dy, strides=2)
    with pytest.raises(pipeline.PipelineError, match="so must its gradient"):
        b.conv_backward_filter(x, dy, 3)
