"""Scales are powers of two here. So float arithmetic is exact, and results must equal the model's meaning, ties too."""

import itertools

import numpy as np
import pytest

import pipeline
from stages.create import NetBuilder
from stages.create.partition.tasks import plan_of
from stages.ir import DType, Target
from stages.ir.reference import reference
from tests.support.kernels import RUNNABLE
from tests.support.onnx_models import OnnxBuilder

SIGNS = list(itertools.product(["uint8", "int8"], repeat=2))


def drawn(dtype, *shape, seed=0):
    """Of the whole range, and often at its ends."""
    random, (low, high) = np.random.default_rng([seed, *shape]), DType(dtype).limits
    return np.clip(random.integers(1.2 * low - 0.2 * high, 1.2 * high - 0.2 * low, shape), low, high).astype(dtype)


def powers(count, exponent):
    return (2.0 ** (exponent + np.arange(count) % 3)).astype(np.float32)


def middle(dtype, offset=0):
    return np.array(sum(DType(dtype).limits) // 2 + 1 + offset, dtype)


def checked(b, y):
    """The plan, once the results are known to be right."""
    graph = b.build({"y": y})
    inputs = {name: drawn(graph.types[name].dtype, *graph.types[name].shape, seed=1) for name in graph.inputs}
    result, truth = pipeline.compile(graph).run(inputs)["y"], reference(graph, inputs)["y"]
    assert len(np.unique(truth)) > 4
    np.testing.assert_array_equal(result, truth.astype(result.dtype))
    return plan_of(graph)


def products(plan):
    nodes = (node for node in plan.graph.nodes if node.op in ("conv", "matmul"))
    return [(*(plan.graph.types[name].dtype for name in node.inputs), node.attrs.get("into")) for node in nodes]


def operators(plan):
    return [node.op for node in plan.graph.nodes]


def layer(b, x, zero, kernel=3, weights="int8", weight_zero=0, groups=1, seed=0, exponent=-4, **geometry):
    """A convolution that keeps the channels, with a bias as quantisers write it."""
    channels = x.shape[1]
    w, scales = drawn(weights, channels, channels // groups, kernel, kernel, seed=seed), powers(channels, -7)
    w = b.dequantize(w, scales, middle(weights) + np.zeros(channels, weights) + weight_zero, axis=0)
    bias = b.dequantize(drawn("int8", channels).astype(np.int32) * 50, scales * np.float32(2.0**exponent), axis=0)
    return b.conv(b.dequantize(x, 2.0**exponent, zero), w, bias, pads=kernel // 2, groups=groups, **geometry)


@pytest.mark.parametrize(("activations", "weights"), SIGNS)
@pytest.mark.parametrize("groups", [1, 2, 8])
def test_a_convolution_is_exact_with_zero_points_on_both_sides(activations, weights, groups):
    b = NetBuilder()
    x = b.input("x", (2, 8, 7, 6), activations)
    y = layer(b, x, middle(activations, -9), 3, weights, np.arange(8, dtype=weights), groups, strides=(2, 1))
    plan = checked(b, b.quantize(y, 1.0, middle(activations, 3)))
    assert (DType.UINT8, DType.INT8 if groups == 1 else DType.INT16, "int32") in products(plan)


@pytest.mark.parametrize(("left", "right"), SIGNS)
def test_two_activations_are_multiplied_as_integers(left, right):
    b = NetBuilder()
    x = b.dequantize(b.input("x", (2, 3, 5, 9), left), 0.5, middle(left, 7))
    keys = b.dequantize(b.input("keys", (3, 6, 9), right), 0.25, middle(right, -5))
    assert products(checked(b, b.matmul(x, b.transpose(keys, (0, 2, 1))))) == [(DType.UINT8, DType.INT8, "int32")]


def test_scales_may_vary_by_row_and_by_column_but_not_along_the_sum():
    for axes, into in [((0, 1), "int32"), ((1, 1), "float32"), ((0, 0), None)]:
        b = NetBuilder()
        x = b.dequantize(b.input("x", (6, 6), "uint8"), powers(6, -2), drawn("uint8", 6), axis=axes[0])
        w = b.dequantize(drawn("int8", 6, 6), powers(6, -3), drawn("int8", 6), axis=axes[1])
        assert products(checked(b, b.matmul(x, w)))[0][2] == into


def test_symmetric_unsigned_weights_need_no_sums_of_rows():
    b = NetBuilder()
    plan = checked(b, layer(b, b.input("x", (1, 8, 5, 5), "uint8"), 3, weights="uint8"))
    assert "reduce_sum" not in operators(plan)


def test_the_sums_of_rows_are_shared_and_leave_a_square_product_its_epilogue():
    b = NetBuilder()
    x = b.dequantize(b.input("x", (5, 8), "uint8"), 0.5, 3)
    first, second = (b.matmul(x, b.dequantize(drawn("uint8", 8, 8, seed=seed), 0.5, 100)) for seed in range(2))
    plan = checked(b, b.add(first, second))
    assert operators(plan).count("reduce_sum") == 1
    assert "int32[5x8]" not in {str(plan.graph.types[step.output]) for step in plan.steps}


@pytest.mark.parametrize("dtype", ["uint16", "int16"])
def test_sixteen_bits_are_summed_as_integers_only_where_that_cannot_overflow(dtype):
    for terms, into in [(2, "int32"), (600, "float32")]:
        b, w = NetBuilder(), np.full((terms, 8), -128, np.int8)
        w[0] = np.arange(8)
        x = b.dequantize(b.input("x", (3, terms), dtype), 1.0, np.array(DType(dtype).limits[0], dtype))
        graph = b.build({"y": b.matmul(x, b.dequantize(w, 1.0))})
        assert products(plan_of(graph))[0][2] == into
        y = pipeline.compile(graph).run({"x": np.full((3, terms), DType(dtype).limits[1], dtype)})["y"]
        np.testing.assert_allclose(y[0], 65535 * w.sum(0, np.int64), rtol=1e-5 if terms > 2 else 0)


def test_a_bias_that_would_overflow_the_sums_is_added_as_a_float():
    b = NetBuilder()
    sums = b.matmul(b.dequantize(b.input("x", (1, 4), "uint8"), 1.0), b.dequantize(np.full((4, 2), 127, np.int8), 1.0))
    graph = b.build({"y": b.add(sums, b.dequantize(np.array([2**31 - 1, 5], np.int32), 1.0))})
    y = pipeline.compile(graph).run({"x": np.full((1, 4), 255, np.uint8)})["y"]
    np.testing.assert_allclose(y[0], np.array([2**31 - 1, 5]) + 4 * 127 * 255, rtol=1e-7)


def residual_network(b, dtype, blocks=3):
    x, zero, exponent = b.input("x", (1, 8, 6, 6), dtype), middle(dtype, 1), -4
    for block in range(blocks):
        inner_zero, outer_zero = middle(dtype, -20 - block), middle(dtype, 10 + block)
        inner = b.quantize(b.clip(layer(b, x, zero, seed=block, exponent=exponent), 0, 40), 0.5, inner_zero)
        branch = b.quantize(layer(b, inner, inner_zero, 1, seed=block, exponent=-1), 2.0, outer_zero)
        total = b.add(b.dequantize(branch, 2.0, outer_zero), b.dequantize(x, 2.0**exponent, zero))
        exponent, zero = block % 2, middle(dtype, -30 - block)
        x = b.quantize(b.relu(total), 2.0**exponent, zero)
    return b.dequantize(x, 0.25, zero)


@pytest.mark.parametrize("dtype", ["uint8", "int8"])
def test_a_block_is_two_tasks_with_unsigned_bytes_between_them_and_no_division(dtype):
    b = NetBuilder()
    plan = checked(b, residual_network(b, dtype, blocks=4))
    layers = [step for step in plan.steps if plan.tasks[step.task].anchor]
    assert len(layers) == 8 and len(plan.steps) <= 11  # the rest bring the ends into their layouts
    assert {plan.graph.types[step.output].dtype for step in layers[:-1]} == {DType.UINT8}
    assert [step.task for step in layers[2:4]] == [step.task for step in layers[4:6]]
    for task in (plan.tasks[step.task].graph for step in layers[2:]):
        assert all(task.constants[node.inputs[1]] == 1 for node in task.nodes if node.op == "quantize")
        assert "flip_sign_bit" not in [node.op for node in task.nodes]


def test_of_two_branches_that_are_added_one_is_stored_as_bytes():
    b = NetBuilder()
    x = b.input("x", (1, 8, 4, 4), "uint8")
    branches = [layer(b, x, 0, 1, seed=seed) for seed in range(2)]
    branches = [b.quantize(each, 0.5, 100) for each in branches]
    plan = checked(b, b.quantize(b.add(*(b.dequantize(each, 0.5, 100) for each in branches)), 1.0, 120))
    assert {plan.graph.types[step.output].dtype for step in plan.steps} == {DType.UINT8}


@pytest.mark.parametrize("dtype", ["uint8", "int8"])
def test_pools_pads_and_concatenations_stay_in_bytes(dtype):
    b, zero = NetBuilder(), middle(dtype, -7)
    x = b.dequantize(b.quantize(layer(b, b.input("x", (1, 8, 6, 6), dtype), zero), 1.0, zero), 1.0, zero)
    greatest = b.quantize(b.max_pool(b.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)]), 3, strides=2), 1.0, zero)
    mean = b.quantize(b.average_pool(x, 2, strides=2), 0.5, zero)
    both = b.quantize(b.concat([b.dequantize(greatest, 1.0, zero), b.dequantize(mean, 0.5, zero)], 1), 1.0, zero)
    plan = checked(b, b.quantize(b.reduce_sum(b.dequantize(both, 1.0, zero), (2, 3)), 8.0, zero))
    assert {plan.graph.types[step.output].dtype.itemsize for step in plan.steps} == {1}


@pytest.mark.parametrize(
    ("dtype", "offset", "kept"), [("int8", 0, "int8"), ("uint8", 0, "int8"), ("uint8", 5, "int16")]
)
def test_weights_alone_stay_narrow(dtype, offset, kept):
    b = NetBuilder()
    w = b.dequantize(drawn(dtype, 5, 12), powers(5, -3), np.full(5, middle(dtype, offset)), axis=0)
    plan = checked(b, b.matmul(b.cast(b.input("x", (3, 12), "int8"), "float32"), b.transpose(w, (1, 0))))
    assert products(plan) == [(DType.FLOAT32, DType(kept), "float32")]


@pytest.mark.parametrize("axis", [0, 1])
def test_a_table_is_dequantised_after_its_rows_are_picked(axis):
    b, count = NetBuilder(), (256, 6)[axis]
    table = b.dequantize(drawn("uint8", 256, 6), powers(count, -3), drawn("uint8", count), axis=axis)
    plan = checked(b, b.gather(table, b.input("ids", (2, 5), "uint8"), axis=0))
    assert max(plan.graph.types[name].nbytes for name in plan.graph.constants) == 256 * 6


@pytest.mark.parametrize(("left", "right"), SIGNS)
def test_integer_operators_equal_int64_at_the_extremes(left, right):
    b, x, w = OnnxBuilder(), drawn(left, 5, 70), drawn(right, 70, 19)
    x[0], w[:, 0], w[:, 1] = DType(left).limits[1], *DType(right).limits
    model = b.model(b("MatMulInteger", b.input("x", x.shape, left), w, b.input("zero", (), left), drawn(right, 19)))
    compiled = pipeline.compile(model)
    for zero in DType(left).limits:
        y = compiled.run({"x": x, "zero": np.array(zero, left)})["t0"]
        np.testing.assert_array_equal(y, (x.astype(np.int64) - zero) @ (w.astype(np.int64) - drawn(right, 19)))


@pytest.mark.parametrize("target", RUNNABLE)
@pytest.mark.parametrize(("dtype", "length"), [("uint8", 1000), ("int8", 257), ("uint8", 9), ("int8", 1)])
def test_an_activation_in_several_steps_is_one_table(dtype, length, target):
    b, zero = NetBuilder(), middle(dtype, -30)
    x = b.dequantize(b.input("x", (length,), dtype), 1 / 16, zero)
    gate = b.dequantize(b.quantize(b.hard_sigmoid(x, 0.25, 0.5), 1 / 64, zero), 1 / 64, zero)
    graph = b.build({"y": b.quantize(b.mul(x, gate), 1 / 8, zero)})
    assert [op for op in operators(plan_of(graph)) if op != "flip_sign_bit"] == ["look_up"]
    inputs = {"x": (np.arange(length) * 37 + 200).astype(dtype)}
    y = pipeline.compile(graph, target=target).run(inputs)["y"]
    np.testing.assert_array_equal(y, reference(graph, inputs)["y"])


@pytest.mark.parametrize("lengths", [(24, 3, 70), (64, 128), (1, 17)])
def test_bytes_are_concatenated_part_by_part(lengths):
    b = NetBuilder()
    parts = [b.input(f"x{number}", (3, 5, length), "uint8") for number, length in enumerate(lengths)]
    checked(b, b.concat(parts, 2))


@pytest.mark.parametrize("dtype", ["uint8", "int8", "uint16"])
def test_rounding_and_widening_again_in_one_task_keeps_ties_and_ends(dtype):
    b, zero = NetBuilder(), middle(dtype, 3)
    graph = b.build({"y": b.dequantize(b.quantize(b.input("x", (64,)), 0.5, zero), 2.0, middle(dtype, -4))})
    x = np.float32([*np.arange(-27, 28) / 4, np.nan, np.inf, -np.inf, 1e30, -1e30, 62, -65.75, 2.0**22, -(2.0**23)])
    np.testing.assert_array_equal(pipeline.compile(graph).run({"x": x})["y"], reference(graph, {"x": x})["y"])


def test_a_range_is_found_in_one_pass_for_all_products_that_read_it():
    b, x = NetBuilder(), np.arange(-64, 192, dtype=np.float32).reshape(8, 32) / 4
    given, weights = b.input("x", x.shape), [drawn("int8", 32, 5, seed=seed) for seed in range(2)]
    ys = [b.matmul(b.dequantize(*b.dynamic_quantize(given)), b.dequantize(w, 1.0)) for w in weights]
    graph = b.build({"first": ys[0], "second": ys[1]})
    plan = plan_of(graph)
    assert [op for op in operators(plan) if op in ("span", "reduce_min", "reduce_max")] == ["span"]
    assert operators(plan).count("quantize") == 2  # the tensor and its zero point
    assert products(plan) == [(DType.UINT8, DType.INT8, "int32")] * 2
    for y, w in zip(pipeline.compile(graph).run({"x": x}).values(), weights, strict=True):
        np.testing.assert_array_equal(y, x @ w)


def test_only_equal_quantisers_of_one_tensor_become_one():
    b = NetBuilder()
    x = b.cast(b.input("x", (40,), "int8"), "float32")
    parts = [b.quantize(x, scale, zero) for scale, zero in [(2.0, 9), (4.0, 9), (2.0, 9), (2.0, 100)]]
    assert operators(checked(b, b.concat(parts, 0))).count("quantize") == 3


def test_a_signed_quantiser_still_makes_nan_zero():
    b = NetBuilder()
    graph = b.build({"y": b.dequantize(b.quantize(b.input("x", (4,)), 1.0, np.int8(3)), 1.0, np.int8(3))})
    assert pipeline.compile(graph).run({"x": [np.nan, np.inf, -1e30, 2.5]})["y"].tolist() == [-3, 124, -131, 2]


def test_a_gpu_is_given_no_widening_product():
    b = NetBuilder()
    plan = plan_of(b.build({"y": residual_network(b, "int8")}), target=Target.parse("cuda:sm_90"))
    assert {into for *_, into in products(plan)} == {None}
