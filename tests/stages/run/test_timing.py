import ctypes
import dataclasses
import itertools

import numpy as np
import pytest

from pipeline import NetBuilder
from stages.build import build_function
from stages.build.compiler import build_for_host, default_of
from stages.create.builder import GraphBuilder
from stages.ir import DType, TensorType
from stages.run.cpu import CPU
from stages.run.random_inputs import fill_arguments
from stages.run.timing import packed_bytes, packed_copy, rotations
from tests.support.faults import TARGET, only_task


@pytest.mark.parametrize("model_bytes", [0, 8 << 20])
def test_rivals_come_back_to_no_weights_before_a_model_s_worth_has_been_read(model_bytes):
    builder = NetBuilder()
    builder.matmul(builder.input("x", (4, 128)), builder.constant(np.ones((128, 128), np.float32)))
    task = only_task(builder.build())
    function = build_function(task, TARGET)
    size = packed_bytes(function)
    turns = itertools.cycle(rotations(task, TARGET, [function] * 2, [], model_bytes))
    starts = sorted(next(next(turns))[1][0] for _ in range(max(model_bytes, TARGET.l2_bytes) // size - 1))
    assert np.diff(starts).min() >= size > 0


def test_what_steers_a_kernel_is_packed_from_its_weights_in_every_turn():
    emit = GraphBuilder("product")
    operands = emit.input("x", TensorType((4, 128), DType.UINT8)), emit.constant(np.ones((128, 128), np.int8))
    task = only_task(emit.finish({"y": emit("matmul", *operands, into="int32")}))
    target, inputs = dataclasses.replace(TARGET, isa="sse4", extensions=()), [*fill_arguments(task.graph, 0).values()]
    function = build_for_host(task, target, default_of(task, target))
    (place,) = (number for number, each in enumerate(function.packings) if each.steers)
    truth = packed_copy(function, inputs, target, CPU.allocate(packed_bytes(function)))[place].tobytes()
    (rotation,) = rotations(task, target, [function], inputs, 0)
    for _, packed in itertools.islice(rotation, 3):
        assert ctypes.string_at(packed[place], len(truth)) == truth
