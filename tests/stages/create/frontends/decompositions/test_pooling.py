import itertools

import numpy as np
import pytest

import pipeline
from tests.support.kernels import assert_drawn_schedules_are_right, computed, graph_of, normal

POOLS = [
    ((2, 19, 9, 8), {"kernel": (3, 3), "strides": (2, 2), "pads": (1, 1), "dilations": (1, 1)}),
    ((1, 3, 7, 9), {"kernel": (2, 3), "strides": (2, 3), "pads": (0, 0), "dilations": (1, 1), "ceil_mode": True}),
    ((1, 17, 13), {"kernel": (3,), "strides": (1,), "pads": (1,), "dilations": (2,)}),
    ((1, 2, 4, 5, 5), {"kernel": (2, 2, 2), "strides": (1, 2, 3), "pads": (0, 1, 0), "dilations": (1, 1, 1)}),
]


@pytest.mark.parametrize(("shape", "keywords"), POOLS)
def test_pooling_gradients_follow_the_definition(shape, keywords):
    x = np.round(normal(*shape) * 2)  # with ties
    b = pipeline.NetBuilder()
    dy = normal(*b.max_pool(b.input("x", shape), **keywords).shape)
    of_max, of_average = np.zeros(shape), np.zeros(shape)
    for n, c, *window in np.ndindex(dy.shape):
        origin = np.multiply(window, keywords["strides"]) - keywords["pads"]
        taps = [origin + np.multiply(tap, keywords["dilations"]) for tap in np.ndindex(keywords["kernel"])]
        seen = [(n, c, *at) for at in taps if (at >= 0).all() and (at < shape[2:]).all()]
        of_max[max(seen, key=x.__getitem__)] += dy[n, c, *window]
        for at in seen:
            of_average[at] += dy[n, c, *window] / len(seen)
    for name, expected in (("max_pool_grad", of_max), ("average_pool_grad", of_average)):
        result = computed(lambda b, x, dy, name=name: getattr(b, name)(x, dy, **keywords), x, dy)
        np.testing.assert_allclose(result, expected, rtol=0, atol=1e-5)
    graph = graph_of(lambda b, x, dy: b.max_pool_grad(x, dy, **keywords), shape, dy.shape)
    assert_drawn_schedules_are_right(graph, "window", seed=len(shape), schedules=1)


@pytest.mark.parametrize(("extents", "sizes"), [((7, 10), (3, 5)), ((3, 4), (7, 7)), ((6, 6), (1, 6)), ((5,), (1,))])
def test_adaptive_pools_cover_floor_to_ceiling(extents, sizes):
    x = normal(2, 3, *extents)
    spans = [[slice(i * e // n, -(-(i + 1) * e // n)) for i in range(n)] for e, n in zip(extents, sizes, strict=True)]
    windows = [x[:, :, *each].reshape(2, 3, -1) for each in itertools.product(*spans)]
    for name, fold in (("adaptive_average_pool", np.mean), ("adaptive_max_pool", np.max)):
        expected = np.stack([fold(window, axis=-1) for window in windows], -1).reshape(2, 3, *sizes)
        result = computed(lambda b, x, name=name: getattr(b, name)(x, sizes), x)
        np.testing.assert_allclose(result, expected, rtol=0, atol=1e-6)


def test_the_gradients_of_a_sum_undo_its_broadcasting():
    b, dy = pipeline.NetBuilder(), np.round(normal(2, 3, 4) * 4)
    da, db = b.add_grad(b.input("dy", dy.shape), b.input("a", (3, 1)), b.input("b", dy.shape))
    inputs = {"dy": dy, "a": normal(3, 1), "b": dy}
    results = pipeline.compile(b.build({"da": da, "db": db})).run(inputs)
    np.testing.assert_array_equal(results["da"], dy.sum((0, 2))[:, None])
    np.testing.assert_array_equal(results["db"], dy)
