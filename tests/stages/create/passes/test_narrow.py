import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto

import pipeline
from stages.build import space_of
from stages.check.comparison import mismatch
from stages.create.frontends import load_graph
from stages.create.partition.tasks import plan_of
from stages.create.passes import narrow
from tests.emulator.kernels import run_model
from tests.support.kernels import fixed_target, normal
from tests.support.microsoft_models import MicrosoftBuilder
from tests.support.narrow_models import Weights, sub_byte, weight_bytes
from tests.support.onnx_models import OnnxBuilder, onnxruntime_outputs
from tests.support.open_models import compile_open


def dequantised(b, kind, shape, axis, block, has_zeros):
    """A block of 0 is one scale for each place on the axis, and an axis of None one for all."""
    rng, by_block = np.random.default_rng(0), list(shape)
    if block:
        by_block[axis] = -(-shape[axis] // block)
    else:
        by_block = [] if axis is None else [shape[axis]]

    def codes(shape):
        drawn = rng.integers(0, 2 ** int(kind[-1]), shape)
        return drawn.astype(kind.lower()) if kind.endswith("8") else sub_byte(b, drawn, kind)

    operands = codes(shape), np.asarray(normal(*by_block) / 64), codes(by_block) if has_zeros else None
    return b("DequantizeLinear", *operands, axis=axis or 0, block_size=block)


def product(kind, axis, block, has_zeros, op="MatMul", length=200, rows="rows"):
    b = OnnxBuilder(21)
    weights = dequantised(b, kind, (length, 192) if op == "MatMul" else (192, length), axis, block, has_zeros)
    x = b.input("x", (rows, length))
    return b.model(b("MatMul", x, weights) if op == "MatMul" else b("Gemm", x, weights, normal(192), transB=1))


def checked(model, inputs, **keywords):
    """Its weights' bytes, once it agrees with ONNX Runtime."""
    compiled = compile_open(model, **keywords)
    assert mismatch(compiled.run(inputs), onnxruntime_outputs(model, inputs), 1e-5) is None
    return weight_bytes(compiled)


@pytest.mark.parametrize(
    ("kind", "axis", "block", "has_zeros", "op"),
    [
        ("INT4", 0, 32, False, "MatMul"),
        ("INT4", 0, 48, True, "MatMul"),
        ("UINT4", 1, 64, True, "Gemm"),
        ("UINT4", 1, 0, False, "MatMul"),
        ("INT4", 0, 0, True, "Gemm"),
        ("INT4", None, 0, True, "MatMul"),
        ("INT8", 0, 32, True, "MatMul"),
        ("UINT8", 1, 1000, True, "Gemm"),
    ],
)
def test_dequantised_weights_of_a_product_stay_narrow(kind, axis, block, has_zeros, op):
    held = checked(product(kind, axis, block, has_zeros, op), {"x": normal(5, 200)})
    assert held < 200 * 192 * int(kind[-1]) / 8 * 1.6


@pytest.mark.parametrize(("axis", "block"), [(1, 32), (0, 10), (0, 0)])
def test_blocks_that_no_kernel_takes_are_right_too(axis, block):
    checked(product("INT4", axis, block, True), {"x": normal(5, 200)})


@pytest.mark.parametrize("keyword", ["prerun", "default_passes"])
def test_they_are_right_without(keyword):
    checked(product("INT4", 0, 32, True, length=75), {"x": normal(5, 75)}, **{keyword: False})


def test_they_pass_the_check_and_are_right_on_a_gpu():
    model, inputs = product("INT4", 0, 32, True, length=40, rows=3), {"x": normal(3, 40)}
    assert mismatch(run_model(load_graph(model), inputs), pipeline.compile(model).run(inputs, check=True), 1e-5) is None


@pytest.mark.parametrize(("axis", "block"), [(1, 32), (0, 32), (0, 0)])
def test_a_table_that_is_also_a_product_s_weights_stays_narrow(axis, block):
    b = OnnxBuilder(21)
    table = dequantised(b, "INT4", (384, 96), axis, block, True)
    rows = b("Gather", table, b.input("at", ("length",), "int64"))
    is_tied = (axis, block) != (0, 32)
    model = b.model(b("MatMul", rows, b("Transpose", table)) if is_tied else rows)
    assert checked(model, {"at": np.array([5, -1, 383, 32])}) < 384 * 96 * 0.7 * (1 + is_tied)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
@pytest.mark.parametrize(
    ("make", "shape", "x"),
    [
        (lambda b, x, w: b("MatMul", x, w), (64, 192), normal(3, 64)),
        (lambda b, x, w: b("Gemm", x, w, transB=1), (192, 64), normal(3, 64)),
        (lambda b, x, w: b("Conv", x, w), (192, 64, 1, 1), normal(1, 64, 3, 3)),
        (lambda b, x, w: b("Gather", w, x), (192, 64), np.array([7, -2])),
    ],
)
def test_halves_that_are_cast_for_their_reader_stay_halves(make, shape, x, dtype):
    b, weights = OnnxBuilder(21), normal(*shape).astype(dtype)
    model = b.model(make(b, b.input("x", x.shape, x.dtype), b("Cast", weights, to=TensorProto.FLOAT)))
    assert checked(model, {"x": x}) == weights.nbytes


def test_halves_leave_a_convolution_its_winograd_schedules():
    b, weights = OnnxBuilder(21), normal(32, 32, 3, 3).astype(np.float16)
    model = b.model(b("Conv", b.input("x", (1, 32, 8, 8)), b("Cast", weights, to=TensorProto.FLOAT)))
    spaces = (space_of(task, fixed_target()) for task in plan_of(load_graph(model)).tasks.values())
    assert "winograd" in {each.template for space in spaces for each in space}


@pytest.mark.parametrize("is_exact", [True, False])
def test_a_last_product_drops_its_low_bits_only_if_all_are_zero(is_exact, monkeypatch):
    monkeypatch.setattr(narrow, "_LEAST_SHORTENED", 0)
    b, head = MicrosoftBuilder(), normal(384, 64).astype(ml_dtypes.bfloat16).astype(np.float32)
    head[-1, -1] *= 1 if is_exact else 1 + 2**-23
    hidden = Weights.drawn(32, 64).node(b, b.input("x", ("rows", 32)))
    held = checked(b.model(b("MatMul", hidden, b("Transpose", head))), {"x": normal(3, 32)})
    assert (held < head.nbytes * 0.6) is is_exact


def test_four_bits_times_quantised_activations_are_an_integer_product():
    b, step = OnnxBuilder(21), np.float32(1 / 32)
    x = b("DequantizeLinear", b("QuantizeLinear", b.input("x", (3, 64)), step, np.uint8(128)), step, np.uint8(128))
    model = b.model(b("MatMul", x, dequantised(b, "INT4", (64, 24), 1, 0, False)))
    checked(model, {"x": normal(3, 64)})
    assert "int32" in {node.attrs.get("into") for node in plan_of(load_graph(model)).graph.nodes}
