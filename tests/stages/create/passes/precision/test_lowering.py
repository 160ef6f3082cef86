"""Layers in a lower precision, held to float64."""

import numpy as np
import pytest

import pipeline
from stages.build import build_function
from stages.check.comparison import task_mismatch
from stages.create.partition.tasks import plan_of
from stages.create.passes.precision.layers import digests_of, layers_by_step, layers_of
from stages.create.passes.precision.lowering import Lowering
from stages.create.passes.precision.scales import Observed, Reader, Scales, noises, scales_for
from stages.ir import Target
from stages.ir.reference import Constants, reference
from stages.run.random_inputs import fill_arguments
from tests.support.kernels import graph_of, normal, run_fenced

# The error that each may have on Gaussian data: about twice what its bits allow.
LIMITS = {"int16": 1e-3, "int8": 0.025, "weights16": 5e-4, "weights8": 0.015, "weights4": 0.15}


def channels_last(x):
    return x if x.ndim < 4 else x.transpose(0, 2, 3, 1)


def lowering_for(graph, precision, x):
    """Of all layers, which read `x`."""
    graph = plan_of(graph).graph
    layers = layers_of(graph)
    weights = [Constants(graph)[layer.node.inputs[1]] for layer in layers]
    seen, readers = Observed(layers[0].has_rows), list(map(Reader, weights))
    seen.add(channels_last(x))
    scales = Scales.from_json(scales_for(seen, readers, precision).to_json())
    lowering = Lowering({layer.number: (precision, scales) for layer in layers}, [each.shape for each in weights])
    return lowering, sum(noises(seen, readers, precision, scales)[0])


def result_and_truth(graph, precision, x, calibrating=None):
    lowering, _ = lowering_for(graph, precision, x if calibrating is None else calibrating)
    lowered, _ = lowering(plan_of(graph).graph)
    return pipeline.compile(lowered).run({"x0": x})["y"], reference(graph, {"x0": x})["y"]


def error_of(*arguments, **keywords):
    result, truth = result_and_truth(*arguments, **keywords)
    return np.linalg.norm(result - truth) / np.linalg.norm(truth)


def matmul(x, w):
    return graph_of(lambda b, x: b.add(b.matmul(x, w), normal(w.shape[1])), x.shape)


def conv(x, w, **keywords):
    return graph_of(lambda b, x: b.conv(x, w, normal(len(w)), **keywords), x.shape)


@pytest.mark.parametrize("precision", LIMITS)
def test_a_matmul_has_the_error_that_its_bits_allow_and_that_was_foretold(precision):
    x, w = normal(2, 100, 75) + normal(75), normal(75, 40)
    graph = matmul(x, w)
    assert 0 < error_of(graph, precision, x) < LIMITS[precision]
    result, truth = result_and_truth(graph, precision, x)
    assert np.square(result - truth).sum(-1).mean() == pytest.approx(lowering_for(graph, precision, x)[1], rel=0.35)


@pytest.mark.parametrize("precision", ["int16", "int8", "weights8", "weights16"])
@pytest.mark.parametrize("keywords", [{"pads": 1}, {"strides": 2}])
def test_a_convolution_has_the_error_that_its_bits_allow(precision, keywords):
    x = normal(2, 10, 9, 11) + 1  # with a zero point, which padding must hold
    assert 0 < error_of(conv(x, normal(24, 10, 3, 3), **keywords), precision, x) < LIMITS[precision]


@pytest.mark.parametrize("is_conv", [False, True])
def test_a_channel_of_outliers_costs_little(is_conv):
    """Its weights are as much smaller as it is larger, so with no factors the others would round to nothing."""
    sizes = np.where(np.arange(64) == 5, np.float32(60), 1)
    x, w = normal(1, 12, 12, 64) * sizes, normal(64, 32) / sizes[:, None]
    x = x.transpose(0, 3, 1, 2) if is_conv else x[0]
    assert error_of(conv(x, w.T[..., None, None]) if is_conv else matmul(x, w), "int8", x) < 0.05


@pytest.mark.parametrize(("precision", "size"), [("int8", 0.5), ("int16", 2)])
def test_channels_that_were_idle_in_the_samples_are_not_clipped_when_they_wake(precision, size):
    x = np.abs(normal(1, 64, 12, 12))
    is_idle, sizes = np.arange(64)[:, None, None] % 4 == 0, np.float32([0.01, size, 1])
    calibrating, woken = (x * np.where(is_idle, each, sizes[2]) for each in sizes[:2])
    assert error_of(conv(x, normal(32, 64, 1, 1)), precision, woken, calibrating) < LIMITS[precision]


@pytest.mark.parametrize("precision", ["int8", "weights8", "weights4"])
def test_the_mean_result_has_no_bias(precision):
    x = normal(120, 64) + 30
    result, truth = result_and_truth(matmul(x, normal(64, 32)), precision, x)
    assert np.abs((result - truth).mean(0)).max() < (result - truth).std()


@pytest.mark.parametrize("precision", ["int8", "int16"])
def test_rows_of_any_size_keep_their_accuracy_and_a_nan_stays_in_its_row(precision):
    calibrating, w = normal(6, 64), normal(64, 32)
    x = normal(6, 64, seed=1) * np.float32([1, 1e3, 1e9, 30, 1, 0])[:, None]
    x[4, 7] = np.nan
    result, truth = result_and_truth(matmul(x, w), precision, x, calibrating)
    assert np.isnan(result[4]).all()
    errors = np.linalg.norm(result - truth, axis=1) / np.linalg.norm(truth, axis=1)
    assert (errors[:4] < 2 * LIMITS[precision]).all()
    assert np.abs(result[5] - truth[5]).max() < 0.2


@pytest.mark.parametrize("is_conv", [False, True])
def test_no_sum_of_16_bits_overflows(is_conv):
    """All terms have one sign and their largest size, and a convolution's are far beyond the samples'."""
    calibrating, w = normal(1, 4096, 3, 3), np.ones((8, 4096, 1, 1), np.float32)
    x = np.full_like(calibrating, 1000)
    if is_conv:
        result, _ = result_and_truth(conv(x, w), "int16", x, calibrating)
        assert (result > 4096 * np.abs(calibrating).max() / 2).all()
    else:
        x, calibrating = x.reshape(9, -1), calibrating.reshape(9, -1)
        assert error_of(matmul(x, w.reshape(-1, 8)), "int16", x, calibrating) < LIMITS["int16"]


def test_layers_that_read_one_tensor_share_its_integers_and_keep_their_numbers():
    x = normal(20, 64)
    graph = graph_of(lambda b, x: b.concat([b.matmul(x, normal(64, 32, seed=each)) for each in range(3)], 1), x.shape)
    plan = plan_of(graph, alteration=lowering_for(graph, "int8", x)[0])
    assert [node.op for node in plan.graph.nodes].count("quantize") == 1
    assert sorted(filter(None, layers_by_step(plan))) == [[0], [1], [2]]


def test_scales_are_refused_for_other_layers():
    lowering, _ = lowering_for(matmul(x := normal(20, 64), normal(64, 32)), "int8", x)
    with pytest.raises(LookupError):
        plan_of(matmul(x, normal(64, 33)), alteration=lowering)


@pytest.mark.parametrize("precision", ["int8", "int16"])
@pytest.mark.parametrize("activation", ["erf_gelu", "hard_swish"])
def test_right_code_passes_its_trial_where_it_rounds_an_activation(precision, activation):
    def make(b, x):
        return b.conv(b._apply(activation, b.conv(x, normal(64, 64, 1, 1))), normal(64, 64, 1, 1, seed=1))

    x, target = normal(1, 64, 60, 60), Target.parse(threads=1)
    graph = graph_of(make, x.shape)
    for task in plan_of(graph, alteration=lowering_for(graph, precision, x)[0]).tasks.values():
        inputs = fill_arguments(task.graph, 0)
        result = run_fenced(build_function(task, target), inputs.values(), 1)
        assert task_mismatch(task.graph, inputs, {task.output: result}) is None


def test_a_model_is_known_by_its_weights_and_its_wiring():
    def digest(w=None, make=lambda b, x, y: b.sub(x, y)):
        return digests_of(graph_of(lambda b, x: make(b, x, b.matmul(x, normal(8, 8) if w is None else w)), (3, 8)))[0]

    nudged = normal(8, 8)
    nudged[3, 4] = np.nextafter(nudged[3, 4], np.float32(9))
    assert digest() == digest()
    assert len({digest(), digest(nudged), digest(make=lambda b, x, y: b.sub(y, x))}) == 3


def test_rows_of_padding_do_not_spoil_the_scales():
    x, w = normal(90, 64), normal(64, 32)
    calibrating = x * (np.arange(90) < 20)[:, None]
    assert error_of(matmul(x, w), "int8", x, calibrating) < LIMITS["int8"]
