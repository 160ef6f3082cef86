import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

import pipeline
from tests.support.kernels import normal
from tests.support.narrow_models import packed, sub_byte
from tests.support.onnx_models import OnnxBuilder, assert_agrees_with_onnxruntime

KINDS = [each for each in ("INT4", "UINT4", "INT2", "UINT2") if hasattr(TensorProto, each)]


def codes_of(kind, shape):
    bits = int(kind[-1])
    return np.random.default_rng(0).integers(0, 2**bits, shape) - 2 ** (bits - 1) * kind.startswith("INT")


def added_to_zeros(b, codes, shape):
    return b.model(b("Add", b.input("x", shape), b("Cast", codes, to=TensorProto.FLOAT)))


def result_of(model, shape, **keywords):
    (result,) = pipeline.compile(model, **keywords).run({"x": np.zeros(shape, np.float32)}).values()
    return result


@pytest.mark.parametrize("shape", [(), (7,), (3, 5), (2, 3, 20)])
@pytest.mark.parametrize("kind", KINDS)
def test_constants_of_less_than_a_byte_have_their_values(kind, shape):
    b, codes = OnnxBuilder(21), codes_of(kind, shape)
    model = added_to_zeros(b, sub_byte(b, codes, kind, is_raw=len(shape) % 2), shape)
    for prerun in (True, False):
        np.testing.assert_array_equal(result_of(model, shape, prerun=prerun), codes)


def test_they_may_lie_in_another_file_and_are_set_as_their_bytes(tmp_path):
    b, codes = OnnxBuilder(21), codes_of("INT4", (6, 10))
    model = added_to_zeros(b, name := sub_byte(b, codes), codes.shape)
    onnx.save(model, tmp_path / "net.onnx", save_as_external_data=True, size_threshold=0)
    compiled, inputs = pipeline.compile(tmp_path / "net.onnx"), {"x": np.zeros(codes.shape, np.float32)}
    np.testing.assert_array_equal(*compiled.run(inputs).values(), codes)
    compiled.set(name, packed(codes[::-1], 4))
    np.testing.assert_array_equal(*compiled.run(inputs).values(), codes[::-1])


@pytest.mark.parametrize("has_zeros", [False, True])
@pytest.mark.parametrize("kind", ["INT4", "UINT4"])
def test_quantising_saturates_at_four_bits(kind, has_zeros):
    b, scales = OnnxBuilder(21), np.full(6, 0.125, np.float32)
    zeros = [sub_byte(b, codes_of(kind, (6,)), kind)] * has_zeros
    named = {} if has_zeros else {"output_dtype": getattr(TensorProto, kind)}
    codes = b("QuantizeLinear", b.input("x", (9, 6)), scales, *zeros, **named)
    assert_agrees_with_onnxruntime(b.model(b("DequantizeLinear", codes, scales, *zeros)))


def test_an_operator_that_would_take_them_for_bytes_is_refused():
    b = OnnxBuilder(21)
    like = b("Transpose", sub_byte(b, codes_of("INT4", (2, 2))))
    with pytest.raises(pipeline.UnsupportedError, match=r"CastLike.* uses integers of less than 8 bits"):
        pipeline.compile(added_to_zeros(b, b("CastLike", normal(3), like), (3,)))


def test_an_input_of_them_is_refused():
    b = OnnxBuilder(21)
    b.inputs.append(helper.make_tensor_value_info("x", TensorProto.INT4, (4,)))
    with pytest.raises(pipeline.UnsupportedError, match=r"dtype int4\. That is supported only for the model's weights"):
        pipeline.compile(b.model(b("DequantizeLinear", "x", normal(1))))


def test_too_few_bytes_are_an_error():
    b = OnnxBuilder(21)
    name = sub_byte(b, codes_of("INT4", (4, 4)))
    b.initializers[0].dims[0] = 5
    with pytest.raises(pipeline.PipelineError, match='cannot read the tensor "w0"'):
        pipeline.compile(added_to_zeros(b, name, (5, 4)))
