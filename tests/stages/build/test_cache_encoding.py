import dataclasses
import random

import pytest

from stages.build import build_function
from stages.build.cache import decode_function, encode_function
from stages.errors import PipelineError
from stages.ir.dtypes import DType
from stages.ir.function import Conv, Function, Gemm, Launch, Matrices, Operand, Part
from tests.support.faults import TARGET, only_task
from tests.support.kernels import graph_of, normal


@pytest.fixture(scope="module")
def function():
    return build_function(only_task(graph_of(lambda b, x: b.matmul(x, normal(5, 7)), (3, 5))), TARGET)


def test_a_function_comes_back_equal(function):
    assert function.packings and function.unread
    assert decode_function(memoryview(encode_function(function))) == function


def test_a_function_made_of_launches_and_library_calls_comes_back_equal(function):
    inner = dataclasses.replace(function, launches={"kernel": Launch(3, 128, 1024, (0, 2))})
    gemm = Gemm(1, 2, 3, 4, Matrices(True, 0), Matrices(False, 12), DType.FLOAT16, False, 64)
    conv = Conv("data", (1, 2, 3), (4, 2, 1), (1, 4, 3), (0,), (0,), (1,), (1,), True, DType.FLOAT32, True, 0)
    parts = {
        type(callee).__name__: Part(callee, (Operand(1), Operand(None, 256)), (2, 0)) for callee in (inner, gemm, conv)
    }
    whole = dataclasses.replace(function, parts=parts)
    assert decode_function(encode_function(whole)) == whole


def test_cut_or_altered_bytes_give_a_function_or_a_pipeline_error(function):
    data, draw = encode_function(dataclasses.replace(function, code=b"", runtime=b"")), random.Random(0)
    for length in range(len(data)):
        with pytest.raises(PipelineError, match="damaged"):
            decode_function(data[:length])
        try:
            assert isinstance(decode_function(data[:length] + draw.randbytes(1) + data[length + 1 :]), Function)
        except PipelineError as error:
            assert "damaged" in str(error)
