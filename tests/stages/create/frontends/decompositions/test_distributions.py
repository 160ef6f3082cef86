import math

import numpy as np
import pytest

import pipeline
from stages.create import NetBuilder
from stages.create.frontends import load_graph
from tests.support.kernels import RUNNABLE, computed, graph_of
from tests.support.onnx_models import OnnxBuilder, single_node

COUNT = 100_000
KOLMOGOROV = 1.95 / math.sqrt(COUNT)  # exceeded by one true sample in a thousand


def drawn(make, **options):
    b = NetBuilder()
    return pipeline.compile(b.build({"y": make(b)}), **options).run({})["y"]


def distance(chances):
    return np.abs(np.sort(chances.ravel()) - (np.arange(COUNT) + 0.5) / COUNT).max()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_draws_have_their_distributions(dtype):
    assert distance((drawn(lambda b: b.random_uniform((COUNT,), -2, 6, seed=1, dtype=dtype)) + 2) / 8) < KOLMOGOROV
    z = (drawn(lambda b: b.random_normal((COUNT,), 3, 2, seed=1, dtype=dtype)) - 3) / 2
    assert distance(np.vectorize(math.erfc)(-z / math.sqrt(2)) / 2) < KOLMOGOROV


def test_neighbouring_elements_and_seeds_are_unrelated():
    a, b = (drawn(lambda b, seed=seed: b.random_uniform((COUNT + 1,), seed=seed)) for seed in (0, 1))
    assert np.abs(np.corrcoef([a[1:], a[:-1], b[1:], b[:-1]]) - np.eye(4)).max() < 4 / math.sqrt(COUNT)


@pytest.mark.parametrize("target", RUNNABLE)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("method", "epsilons"), [("random_uniform", 0), ("random_normal", 6)])
def test_generated_code_draws_what_folding_does(method, epsilons, dtype, target):
    def make(b):
        return b.transpose(getattr(b, method)((37, 501), seed=-5, dtype=dtype), (1, 0))

    generated = drawn(make, target=target, threads=3, prerun=False)
    np.testing.assert_allclose(generated, drawn(make), epsilons * np.finfo(dtype).eps)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_rounding_never_reaches_the_upper_bound(dtype):
    values = drawn(lambda b: b.random_uniform((COUNT,), 1, 2, seed=0, dtype=dtype)).astype(float)
    assert values.min() == 1 and 1.99 < values.max() < 2


def test_bernoulli_follows_each_chance():
    chances = np.tile(np.float32([0, 0.1, 0.5, 1]), (COUNT, 1))
    means = computed(lambda b, x: b.bernoulli(x, seed=3, dtype="bool"), chances).mean(0)
    assert (np.abs(means - chances[0]) <= 4 * np.sqrt(chances[0] * (1 - chances[0]) / COUNT)).all()


@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3)])
def test_an_onnx_seed_gives_netbuilders_tensor_at_every_run(shape):
    model = pipeline.compile(single_node("RandomNormalLike", shape, seed=7.0, mean=1.0))
    for _ in range(2):
        (result,) = model.run({"x0": np.zeros(shape)}).values()
        np.testing.assert_array_equal(result, drawn(lambda b: b.random_normal(shape, 1, seed=7)), strict=True)


@pytest.mark.parametrize("op", ["RandomUniformLike", "RandomNormalLike", "Bernoulli"])
def test_a_random_operator_without_a_seed_gives_new_values_but_not_on_a_gpu(op):
    model, chances = single_node(op, (99,)), {"x0": np.full(99, 0.5)}
    compiled = pipeline.compile(model)
    assert not np.array_equal(compiled.run(chances)["t0"], compiled.run(chances)["t0"])
    with pytest.raises(pipeline.UnsupportedError, match="not supported on a GPU"):
        load_graph(model, with_control=False)


def test_multinomial_draws_each_class_with_its_chance():
    chances = np.array([[0.1, 0, 0.9], [0.5, 0.25, 0.25]])
    with np.errstate(divide="ignore"):
        drawn = pipeline.compile(single_node("Multinomial", (2, 3), sample_size=20000)).run({"x0": np.log(chances) + 7})
    assert drawn["t0"].dtype == np.int32
    np.testing.assert_allclose([np.bincount(each) / 20000 for each in drawn["t0"]], chances, atol=0.02)


@pytest.mark.parametrize(("opset", "dtype"), [(9, np.float32), (13, bool)])
def test_dropout_keeps_everything_and_its_mask_says_so(opset, dtype):
    b = OnnxBuilder(opset)
    b("Dropout", b.input("x", (3,)))
    b.nodes[-1].output.append("mask")
    kept, mask = pipeline.compile(b.model(*b.nodes[-1].output)).run({"x": [1, 2, 3]}).values()
    assert kept.tolist() == [1, 2, 3]
    np.testing.assert_array_equal(mask, np.ones(3, dtype), strict=True)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda b: b.random_uniform((3,), 1, 0, seed=0), "finite range"),
        (lambda b: b.random_uniform((3,), seed=0, dtype="int32"), "floating-point dtype"),
        (lambda b: b.random_normal((3,), std=-1, seed=0), "not negative"),
        (lambda b: b.random_normal((3,), seed=None), "whole numbers"),
    ],
)
def test_a_wrong_call_says_what_is_wrong(make, message):
    with pytest.raises(pipeline.PipelineError, match=message):
        graph_of(make)
