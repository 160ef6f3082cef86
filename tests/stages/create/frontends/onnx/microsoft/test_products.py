"""ONNX Runtime's products of unsigned by signed bytes saturate on some processors, unless the weights have 7 bits."""

import itertools

import numpy as np
import pytest

import pipeline
from stages.create.frontends import load_graph
from stages.create.partition.tasks import plan_of
from stages.errors import PipelineError, UnsupportedError
from tests.support.microsoft_models import Case, full_range, integers, weights, whole

CALLS = {"b": 2, "s": 9, "p": 3}, {"b": 1, "s": 1, "p": 5}
X, FLOATS, SCALE, ZERO = full_range(("b", "s", 20)), ("b", "s", 20), np.float32(0.0213), np.uint8(119)


def scales(*shape):
    return np.abs(weights(*shape)) / 100 + np.float32(0.001)


def quantised_weights(columns, is_signed, by_column):
    """With their scale and their zero point."""
    shape = (columns,) * by_column
    if is_signed:
        return integers(20, columns, most=63), scales(*shape), np.zeros(shape, np.int8)
    return integers(20, columns, dtype="uint8"), scales(*shape), integers(*shape, dtype="uint8")


FORMS = pytest.mark.parametrize(("is_signed", "by_column"), [(True, True), (False, False), (False, True)])


@FORMS
def test_products_that_give_floats_agree_with_onnxruntime(is_signed, by_column):
    w, scale, zero = quantised_weights(12, is_signed, by_column)
    Case("MatMulIntegerToFloat", X, w, SCALE, scale, ZERO, zero, weights(12)).check(*CALLS)
    Case("DynamicQuantizeMatMul", FLOATS, w, scale, zero, weights(12)).check(*CALLS)


def test_the_scales_of_a_product_may_come_in_either_order():
    w, scale, _ = quantised_weights(12, True, True)
    Case("MatMulIntegerToFloat", X, w, scale, SCALE).check(*CALLS)


def test_both_operands_may_come_with_the_call():
    Case("MatMulIntegerToFloat", X, full_range(("b", 20, "s")), SCALE, SCALE, ZERO, ZERO).check(*CALLS)


@pytest.mark.parametrize(("left", "right"), list(itertools.product(("uint8", "int8"), repeat=2)))
def test_sums_of_extreme_values_are_exact(left, right):
    def extremes(dtype, *shape):
        return np.where(integers(*shape) < 90, *sorted([np.iinfo(dtype).min, np.iinfo(dtype).max], key=abs)[::-1])

    x, w, one = extremes(left, 5, 64), extremes(right, 64, 17), np.float32(1)
    case = Case("MatMulIntegerToFloat", full_range(("s", 64), left), w.astype(right), one, one)
    (y,) = pipeline.compile(case.model).run({"x0": x.astype(left)}).values()
    np.testing.assert_array_equal(y, x @ w)


def test_a_product_of_16_bits_agrees_with_onnxruntime():
    Case("MatMulInteger16", full_range(("b", "s", 20), "int16"), integers(20, 12, dtype="int16", most=3000)).check(
        *CALLS
    )


@FORMS
@pytest.mark.parametrize("result", [(), (np.float32(0.0917), np.uint8(101))])
def test_a_gemm_agrees_with_onnxruntime(is_signed, by_column, result):
    w, scale, zero = quantised_weights(12, is_signed, by_column)
    x, bias = full_range(("s", 20) if by_column else (20, "s")), integers(12, dtype="int32", most=9000)
    flips = {"transA": int(not by_column), "transB": int(is_signed)}
    Case("QGemm", x, SCALE, ZERO, w.T if is_signed else w, scale, zero, bias, *result, alpha=0.7, **flips).check(*CALLS)


def test_a_gemm_may_be_signed_and_have_a_matrix_as_its_bias():
    w, scale, zero = quantised_weights(12, True, False)
    bias, result = whole(("s", 12), -9000, 9000), (np.float32(0.0917), np.int8(-7))
    Case("QGemm", full_range(("s", 20), "int8"), SCALE, np.int8(5), w, scale, zero, bias, *result).check(*CALLS)


@FORMS
def test_attention_agrees_with_onnxruntime(is_signed, by_column):
    w, scale, zero = quantised_weights(36, is_signed, by_column)
    operands = X, w, weights(36), SCALE, scale / 4
    if is_signed:
        past = (2, "b", 3, "p", 4)
        case = Case("QAttention", *operands, None, ZERO, zero, past, outputs=2, num_heads=3, unidirectional=1)
    else:
        mask = whole(("b",), 1, "s") if by_column else whole(("b", "s"), 0, 1)
        case = Case("QAttention", *operands, mask, ZERO, zero, num_heads=3, mask_filter_value=-9.0, scale=0.3)
    case.check(*CALLS)


@pytest.mark.parametrize("has_segments", [False, True])
def test_embeddings_agree_with_onnxruntime(has_segments):
    def some(values):
        return [each if has_segments or number != 2 else None for number, each in enumerate(values)]

    tables = some(integers(*shape, dtype="uint8") for shape in ((30, 20), (16, 20), (2, 20), (20,), (1, 20)))
    tables[4], ids = tables[4][0], whole(("b", "s"), 0, 29)
    segments, mask = (whole(("b", "s"), 0, 1) if has_segments else None for _ in range(2))
    parameters = *some(scales(5)), *some(integers(5, dtype="uint8"))
    Case("QEmbedLayerNormalization", ids, segments, *tables, mask, *parameters, outputs=2, epsilon=1e-5).check(*CALLS)


def quantised_input(x):
    (scale,) = np.float32([(max(x.max(), 0) - min(x.min(), 0))]) / 255
    zero = np.rint(-min(x.min(), 0) / scale)
    return (np.clip(np.rint(x / scale) + zero, 0, 255) - zero) * scale


@pytest.mark.parametrize(
    ("direction", "by_column", "activations"),
    [
        ("reverse", False, ["Sigmoid", "Tanh", "Tanh"]),
        ("bidirectional", True, ["Sigmoid", "Tanh", "Tanh"] * 2),
        ("bidirectional", False, ["Sigmoid", "Tanh", "Tanh", "Sigmoid", "Softsign", "Tanh"]),
    ],
)
def test_an_lstm_is_the_float_one_of_its_quantised_input_and_weights(direction, by_column, activations):
    count = len(activations) // 3
    w, r = (integers(count, rows, 24, dtype="uint8") for rows in (20, 6))
    scale = scales(2, count, *[24] * by_column) / 2
    zero = np.full(scale.shape, 120, np.uint8) + np.uint8([0, 9]).reshape(2, *[1] * (scale.ndim - 1))
    restored = [
        ((each - zero[number].reshape(count, 1, -1).astype(np.float32)) * scale[number].reshape(count, 1, -1))
        for number, each in enumerate((w, r))
    ]
    x, others = ("s", "b", 20), (weights(count, 48), None, (count, "b", 6), (count, "b", 6), weights(count, 18))
    shared = {"outputs": 3, "hidden_size": 6, "direction": direction, "activations": activations}
    plain = Case("LSTM", x, *(each.swapaxes(1, 2) for each in restored), *others, domain="", **shared)
    case = Case("DynamicQuantizeLSTM", x, w, r, *others, scale[0], zero[0], scale[1], zero[1], **shared)
    case.check(*CALLS, truth=lambda x, *states: plain.by_onnxruntime(quantised_input(x), *states))

    inputs = case.inputs(**CALLS[0])
    exact = plain.by_onnxruntime(*inputs.values())[0]
    ours, theirs = (
        np.linalg.norm(each - exact) / np.linalg.norm(exact)
        for each in (
            next(iter(pipeline.compile(case.model).run(inputs).values())),
            case.by_onnxruntime(*inputs.values())[0],
        )
    )
    assert ours < theirs < 0.03


W = integers(20, 12)


@pytest.mark.parametrize(
    "case",
    [
        Case("MatMulInteger16", full_range((5, 20), "int16"), integers(20, 12, dtype="int16")),
        Case("QGemm", full_range((20, 5)), SCALE, ZERO, *quantised_weights(12, False, True), transA=1),
        Case("DynamicQuantizeMatMul", (5, 20), *quantised_weights(12, False, False)),
    ],
)
def test_the_operands_of_a_product_stay_narrow(case):
    (product,) = (node for node in plan_of(load_graph(case.model)).graph.nodes if node.op == "matmul")
    assert product.attrs["into"] == "int32"


@pytest.mark.parametrize(
    ("case", "error", "words"),
    [
        (Case("MatMulInteger16", (2, 20), W), PipelineError, "takes only integers"),
        (Case("DynamicQuantizeMatMul", (2, 20), W, scales(3, 2, 12)), PipelineError, "scales must broadcast"),
        (Case("QGemm", X, SCALE, ZERO, W, SCALE, np.int8(0)), PipelineError, "needs 2 axes in its input 0"),
        (Case("QAttention", X, W, weights(12), SCALE, scales(4), num_heads=2), PipelineError, "scale and zero point"),
        (
            Case("QAttention", X, W, weights(12), SCALE, SCALE, num_heads=2, past_present_share_buffer=1),
            UnsupportedError,
            "past_present_share_buffer",
        ),
    ],
)
def test_what_is_malformed_or_not_honoured_is_refused(case, error, words):
    with pytest.raises(error, match=words):
        pipeline.compile(case.model)
