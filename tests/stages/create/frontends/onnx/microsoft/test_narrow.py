import ml_dtypes
import numpy as np
import pytest

import pipeline
from stages.check.comparison import mismatch
from stages.create.frontends import load_graph
from tests.emulator.kernels import run_model
from tests.support.kernels import normal
from tests.support.microsoft_models import Case, MicrosoftBuilder, integers
from tests.support.narrow_models import Weights, packed, sub_byte, weight_bytes
from tests.support.onnx_models import onnxruntime_outputs
from tests.support.open_models import compile_open, compiling_nothing


def assert_close(outputs, expected, tolerance=1e-5):
    (actual,) = outputs.values()
    assert mismatch({"y": actual}, {"y": expected}, tolerance) is None


@pytest.mark.parametrize(
    ("length", "bits", "block", "zeros"),
    [
        (64, 4, 32, None),
        (100, 4, 16, "uint8"),
        (70, 4, 128, "float32"),
        (100, 8, 32, None),
        (300, 8, 256, "uint8"),
        (96, 2, 32, "uint8"),
    ],
)
def test_a_product_agrees_with_onnxruntime_at_any_rows(length, bits, block, zeros):
    weights, bias = Weights.drawn(length, 21, bits, block, zeros), normal(21)
    compiled = compile_open(model := weights.model(None, bias))
    for x in (normal(1, 1, length), normal(2, 13, length)):
        with compiling_nothing():
            outputs = compiled.run({"x": x})
        assert_close(outputs, x @ weights.matrix() + bias)
        assert mismatch(outputs, onnxruntime_outputs(model, {"x": x}), 1e-5) is None


@pytest.mark.parametrize(("bits", "block", "zeros"), [(4, 32, None), (4, 128, "uint8"), (8, 64, "uint8")])
def test_level_4_rounds_each_block_of_activations_to_127_steps(bits, block, zeros):
    weights, x = Weights.drawn(256, 24, bits, block, zeros), normal(1, 5, 256)
    blocks = x.astype(np.float64).reshape(5, -1, block)
    step = np.abs(blocks).max(-1, keepdims=True) / 127
    rounded = (np.rint(blocks / step) * step).reshape(x.shape)
    assert_close(pipeline.compile(weights.model(accuracy_level=4)).run({"x": x}), rounded @ weights.matrix())


@pytest.mark.parametrize(("level", "zeros"), [(1, None), (2, None), (3, None), (4, "float32")])
def test_other_levels_and_fractional_zero_points_are_computed_in_float32(level, zeros):
    weights, x = Weights.drawn(64, 8, zeros=zeros), normal(1, 2, 64)
    assert_close(pipeline.compile(weights.model(accuracy_level=level)).run({"x": x}), x @ weights.matrix())


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_a_model_of_halves_gives_halves(dtype):
    weights, x = Weights.drawn(80, 19, zeros="uint8", dtype=dtype), normal(2, 3, 80).astype(dtype)
    outputs = pipeline.compile(weights.model()).run({"x": x})
    assert [each.dtype for each in outputs.values()] == [dtype]
    assert_close(outputs, x.astype(np.float64) @ weights.matrix(), float(ml_dtypes.finfo(dtype).eps))


@pytest.mark.parametrize(("zeros", "is_shuffled"), [(None, False), ("float32", True), ("uint8", True)])
def test_g_idx_says_which_scale_each_term_has(zeros, is_shuffled):
    weights, groups, x = Weights.drawn(88, 9, zeros=zeros), np.arange(88, dtype=np.int32) // 32, normal(1, 3, 88)
    groups = np.random.default_rng(0).permutation(groups) if is_shuffled else groups
    outputs = pipeline.compile(model := weights.model(groups)).run({"x": x})
    assert_close(outputs, x @ weights.matrix(groups))
    if zeros != "uint8":  # with those, even the plain order changes ONNX Runtime's result
        assert mismatch(outputs, onnxruntime_outputs(model, {"x": x}), 1e-5) is None


def test_an_empty_weight_leaves_the_bias():
    b, bias = MicrosoftBuilder(), normal(8)
    empty = np.zeros((0, 1, 16), np.uint8), np.zeros(0, np.float32)
    model = b.model(b.own("MatMulNBits", b.input("x", (3, 32)), *empty, None, None, bias, K=32, N=8, block_size=32))
    assert_close(pipeline.compile(model).run({"x": normal(3, 32)}), np.tile(bias, (3, 1)))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"groups": np.zeros(64, np.int32)}, "g_idx that does not give each scale to 32 terms"),
        ({"bits": 3}, "weights of 3 bits"),
        ({"block_size": 8}, "block_size that is no multiple of 16"),
        ({"weight_prepacked": 1}, "weight_prepacked"),
        ({"N": 9}, r"needs the shape \(9, 2, 16\) for its weights"),
        ({"K": 60}, r"needs the shape \(2, 60\) for its activations"),
    ],
)
def test_what_does_not_fit_is_named(arguments, message):
    with pytest.raises(pipeline.PipelineError, match=message):
        pipeline.compile(Weights.drawn(64, 8).model(rows=(2,), **arguments))


def test_the_weights_stay_narrow_and_are_packed_once():
    weights = Weights.drawn(512, 384)
    compiled = compile_open(weights.model(accuracy_level=4))
    assert weight_bytes(compiled) == weights.blobs.nbytes + weights.scales.nbytes


def test_a_saved_model_gives_the_same(tmp_path):
    compiled, x = compile_open(Weights.drawn(96, 40, zeros="uint8").model(accuracy_level=4)), normal(2, 5, 96)
    compiled.save(tmp_path / "narrow.tuneline")
    assert mismatch(pipeline.load(tmp_path / "narrow.tuneline").run({"x": x}), compiled.run({"x": x}), 0) is None


@pytest.mark.parametrize("level", [0, 4])
def test_a_gpu_gets_a_plain_product_of_the_same(level):
    model, x = Weights.drawn(70, 12, zeros="uint8").model(rows=(2, 3), accuracy_level=level), normal(2, 3, 70)
    assert mismatch(run_model(load_graph(model), {"x": x}), pipeline.compile(model).run({"x": x}), 1e-5) is None


@pytest.mark.parametrize("has_zeros", [False, True])
@pytest.mark.parametrize(
    ("kind", "shape", "axis", "along"),
    [
        (4, (50, 80), 0, 1),
        (8, (9, 3, 40), 0, 2),
        (2, (9, 64), 0, 1),
        ("INT4", (50, 80), 0, 1),
        ("UINT4", (9, 37), 0, -1),
        ("INT4", (40, 9, 6), 1, 0),
        ("INT4", (40, 6), 0, 0),
        ("UINT4", (5, 40), 1, 1),
    ],
)
def test_a_gather_agrees_with_onnxruntime(kind, shape, axis, along, has_zeros):
    b, rng, bits = MicrosoftBuilder(21), np.random.default_rng(0), 4 if isinstance(kind, str) else kind
    by_block = list(shape)
    by_block[along] = -(-shape[along] // 16)
    codes, zeros = (rng.integers(0, 2**bits, each) for each in (shape, by_block))
    codes, zeros = (sub_byte(b, each, kind) if isinstance(kind, str) else packed(each, bits) for each in (codes, zeros))
    operands = codes, b.input("at", ("batch", "length"), "int64"), normal(*by_block), zeros if has_zeros else None
    attributes = {"gather_axis": axis, "quantize_axis": along, "block_size": 16, "bits": bits}
    model = b.model(b.own("GatherBlockQuantized", *operands, **attributes))
    compiled, inputs = compile_open(model), {"at": rng.integers(-shape[axis], shape[axis], (2, 7))}
    inputs["at"][0, :4] = shape[axis], shape[axis] - 1, -shape[axis], -shape[axis] - 1  # beyond the ends are zeros
    assert mismatch(compiled.run(inputs), onnxruntime_outputs(model, inputs), 1e-6) is None


@pytest.mark.parametrize(("length", "columns", "block"), [(64, 20, 64), (37, 11, 16), (3, 5, 32)])
@pytest.mark.parametrize("kind", [0, 1])
def test_the_weights_of_bitsandbytes_agree_with_onnxruntime(kind, length, columns, block):
    size, attributes = length * columns, {"K": length, "N": columns, "block_size": block, "quant_type": kind}
    codes, scales = integers(-(-size // 2), dtype="uint8"), np.abs(normal(-(-size // block)))
    Case("MatMulBnb4", (2, "rows", length), codes, scales, **attributes).check({"rows": 1}, {"rows": 9}, tolerance=2e-6)
