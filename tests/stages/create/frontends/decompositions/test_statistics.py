import numpy as np
import pytest

import pipeline
from stages.build import space_of
from stages.check.comparison import MODEL_TOLERANCE, mismatch
from stages.create import NetBuilder
from stages.create.frontends import load_graph
from stages.create.partition.tasks import plan_of
from tests.support.kernels import assert_drawn_schedules_are_right, computed, fixed_target, graph_of, normal, only_task
from tests.support.onnx_models import OnnxBuilder, assert_agrees_with_onnxruntime, single_node


def assert_close(actual, expected, tolerance=MODEL_TOLERANCE):
    assert mismatch({"y": actual}, {"y": np.asarray(expected)}, tolerance) is None


@pytest.mark.parametrize(
    ("op", "opset", "inputs", "attributes"),
    [
        *((f"Reduce{name}", 17, [(3, 4, 19)], {"axes": [0, -1]}) for name in ("L1", "L2", "Prod", "SumSquare")),
        ("ReduceLogSumExp", 18, [(3, 4, 19), np.array([1])], {"keepdims": 0}),
        ("ReduceLogSum", 18, [(3, 19)], {}),
        ("ArgMax", 13, [(3, 37, 5)], {"axis": 1, "keepdims": 0}),
        ("ArgMin", 13, [(3, 37)], {"axis": -1}),
        ("Hardmax", 11, [(3, 4, 5)], {}),
        ("LogSoftmax", 11, [(3, 4, 5)], {}),
        ("LayerNormalization", 17, [(2, 5, 37), (5, 37), (5, 37)], {"axis": 1}),
        ("InstanceNormalization", 17, [(2, 3, 5, 7), (3,), (3,)], {}),
        ("GroupNormalization", 21, [(2, 6, 5, 7), (6,), (6,)], {"num_groups": 2}),
        ("LpNormalization", 17, [(3, 19)], {"p": 1, "axis": 0}),
        ("MeanVarianceNormalization", 13, [(2, 3, 5, 7)], {}),
        ("LRN", 13, [(2, 7, 5, 6)], {"size": 5, "alpha": 0.5}),
        ("LRN", 13, [(1, 2, 5, 6)], {"size": 7, "alpha": 0.5, "beta": 0.6}),
        ("SoftmaxCrossEntropyLoss", 13, [(4, 5), np.array([1, -100, 4, 0])], {"ignore_index": -100}),
        ("NegativeLogLikelihoodLoss", 13, [(2, 5, 2), np.array([[1, 2], [4, 0]]), (5,)], {"reduction": "none"}),
        ("CumSum", 14, [(3, 37), np.array(-1)], {"exclusive": 1}),
        ("ScatterElements", 18, [(3, 4), np.array([[1, 1, -1]]), (1, 3)], {"axis": 1, "reduction": "max"}),
        ("ScatterND", 18, [(3, 4, 5), np.array([[1, 2], [1, 2], [0, -1]]), (3, 5)], {"reduction": "mul"}),
    ],
)
def test_operators_agree_with_onnxruntime(op, opset, inputs, attributes):
    assert_agrees_with_onnxruntime(single_node(op, *inputs, opset=opset, **attributes))


def written_out_layer_norm(b, x):
    centred = b("Sub", x, b("ReduceMean", x, axes=[-1]))
    variance = b("ReduceMean", b("Pow", centred, np.float32(2)), axes=[-1])
    y = b("Div", centred, b("Sqrt", b("Add", variance, np.float32(1e-12))))
    return b("Add", b("Mul", y, b.normal(48, spread=1)), b.normal(48, spread=1))


def written_out_rms_norm(b, x):
    root = b("Sqrt", b("Add", b("ReduceMean", b("Pow", x, np.float32(2)), axes=[-1]), np.float32(1e-6)))
    return b("Mul", b.normal(48, spread=1), b("Mul", x, b("Div", np.float32(1), root)))


def written_out_unit_length(b, x):
    norm = b("Clip", b("ReduceL2", x, axes=[-1]), np.float32(1e-12))
    return b("Div", x, b("Expand", norm, b("Shape", x)))


@pytest.mark.parametrize("norm", [written_out_layer_norm, written_out_rms_norm, written_out_unit_length])
def test_a_norm_that_an_exporter_wrote_out_is_one_task_between_two_matmuls(norm):
    b = OnnxBuilder()
    x = b.input("x", (2, 7, 48))
    y = norm(b, b("Add", b("MatMul", x, b.normal(48, 48, spread=0.2)), x))
    model = b.model(b("Add", b("MatMul", y, b.normal(48, 48, spread=0.2)), y))
    assert len(plan_of(load_graph(model)).steps) == 3
    assert_agrees_with_onnxruntime(model)


FUSED = {
    "softmax": lambda b, x, axis: b.softmax(x, axis),
    "log_softmax": lambda b, x, axis: b.log_softmax(x, axis),
    "layer_norm": lambda b, x, axis: b.layer_norm(b.tanh(x), normal(37), normal(37, seed=1), axis),
    "rms_norm": lambda b, x, axis: b.rms_norm(x, normal(37), axis),
    "log_sum_exp": lambda b, x, axis: b.reduce_log_sum_exp(x, axis),
    "argmax": lambda b, x, axis: b.argmax(x, axis),
    "any": lambda b, x, axis: b.reduce_any(b.greater(x, 1.6), axis),
    "prod": lambda b, x, axis: b.reduce_prod(x, axis),
}


@pytest.mark.parametrize("axis", [0, 2])
@pytest.mark.parametrize("name", FUSED)
def test_each_is_one_rows_task_whose_schedules_are_right(name, axis):
    graph = graph_of(lambda b, x: FUSED[name](b, x, axis), (21, 2, 37))
    assert len(plan_of(graph).steps) == 1
    assert_drawn_schedules_are_right(graph, "rows", seed=axis + len(name))


def test_softmax_keeps_its_exponentials_unless_a_row_outgrows_the_cache():
    def keeps(length):
        default = space_of(only_task(lambda b, x: b.softmax(x), (4, length)), fixed_target()).default
        return dict(default.knobs)["keep"]

    assert keeps(512)
    assert not keeps(1 << 26)


def test_layer_norm_keeps_its_digits_beside_a_large_mean():
    x = np.tile(np.array([10001, 9999], np.float32), (2, 16))
    assert_close(computed(lambda b, x: b.layer_norm(x, epsilon=0), x), x - 10000)


def test_half_norms_neither_overflow_nor_lose_their_epsilon():
    x = np.array([[60000, -60000], [0, 0]], np.float16)
    assert computed(lambda b, x: b.rms_norm(x, epsilon=1e-12), x).tolist() == [[1, -1], [0, 0]]
    assert computed(lambda b, x: b.reduce_sum(x), np.ones(4096, np.float16)) == 4096


def test_log_sum_exp_survives_large_and_infinite_entries():
    x = np.array([[1000, 1000], [-np.inf, -np.inf], [np.inf, 0], [np.nan, 0]], np.float32)
    assert_close(computed(lambda b, x: b.reduce_log_sum_exp(x, 1), x), [1000 + np.log(2), -np.inf, np.inf, np.nan])


def test_a_log_probability_near_zero_keeps_its_digits():
    result = computed(lambda b, x: b.log_softmax(x), np.array([0, -30], np.float32))
    assert_close(result[:1], [-np.exp(-30)])


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_argmax_and_argmin_take_nan_and_then_the_first_of_equals(axis):
    x = normal(37, 41).round()
    x[[3, 3, 20], [7, 30, 7]] = np.nan
    np.testing.assert_array_equal(computed(lambda b, x: b.argmax(x, axis), x), x.argmax(axis))
    np.testing.assert_array_equal(computed(lambda b, x: b.argmin(x, axis), x), x.argmin(axis))


def test_argmax_can_take_the_last_of_equals():
    assert computed(lambda b, x: b.argmax(x, 0, last=True), np.array([5, 1, 5, 2], np.uint8)) == 2


@pytest.mark.parametrize("shape", [(), (2, 0)])
@pytest.mark.parametrize(("name", "dtype"), [("prod", "float32"), ("all", "bool"), ("any", "bool")])
def test_a_scalar_and_an_empty_tensor_reduce_as_in_numpy(name, dtype, shape):
    x = np.full(shape, 3).astype(dtype)
    assert computed(lambda b, x: getattr(b, f"reduce_{name}")(x), x) == getattr(np, name)(x)


def test_the_mean_of_integers_is_truncated_and_does_not_wrap():
    x = np.array([[127, 127, 126], [-128, -128, -127]], np.int8)
    assert computed(lambda b, x: b.reduce_mean(x, 1), x).tolist() == [126, -127]


@pytest.mark.parametrize("training", [True, False])
def test_batch_norm_gradients_match_finite_differences(training):
    values = {"x": normal(3, 2, 5), "scale": normal(2), "bias": normal(2, seed=1)}
    values = {name: array.astype(np.float64) for name, array in values.items()}
    grad, fixed = normal(3, 2, 5, seed=1).astype(np.float64), values["x"]

    def loss(x, scale, bias):
        basis = x if training else fixed
        y = (x - basis.mean((0, 2), keepdims=True)) / np.sqrt(basis.var((0, 2), keepdims=True) + 1e-5)
        return (grad * (y * scale[:, None] + bias[:, None])).sum()

    b = NetBuilder()
    x, scale, bias = (b.input(name, array.shape, "float64") for name, array in values.items())
    y, mean, variance = b.batch_norm_training(x, scale, bias)
    gradients = b.batch_norm_grad(grad, x, scale, mean, variance, training=training)
    graph = b.build({"y": y, **{f"d{name}": each for name, each in zip(values, gradients, strict=True)}})
    results = pipeline.compile(graph).run(values)
    assert_close((grad * results["y"]).sum(), loss(**values))
    for name, array in values.items():
        steps = 1e-6 * np.eye(array.size).reshape(-1, *array.shape)
        slopes = [(loss(**values | {name: array + h}) - loss(**values | {name: array - h})) / 2e-6 for h in steps]
        assert_close(results[f"d{name}"].ravel(), slopes)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda b, x: b.layer_norm(x, normal(2, 3, 4)), "must broadcast to the shape of its input"),
        (lambda b, x: b.group_norm(x, 3), "do not divide into 3 groups"),
        (lambda b, x: b.instance_norm(x, normal(3)), "one value for each channel"),
        (lambda b, x: b.reduce_all(x), "needs bool"),
        (lambda b, x: b.lp_norm(x, 3), "p must be 1 or 2"),
        (lambda b, x: b.nll_loss(x, np.zeros(4, int)), "an integer label for each position"),
        (lambda b, x: b.argmax(np.zeros((2, 0)), 1), "an empty axis"),
    ],
)
def test_operands_that_do_not_fit_are_refused(make, message):
    with pytest.raises(pipeline.PipelineError, match=message):
        graph_of(make, (3, 4))
