import dataclasses

import numpy as np
import pytest

import pipeline
from pipeline import AccuracyChecker, AccuracyError, NetBuilder, PipelineError
from pipeline.compiling import compiler as compiling
from stages.build import build_function
from stages.ir import DType
from tests.support import faults
from tests.support.kernels import graph_of, normal
from tests.support.onnx_models import OnnxBuilder


def network():
    b = OnnxBuilder()
    x = b("Relu", b.conv_norm(b.input("image", (1, 3, 8, 8)), 3, 16, 3))
    return b.model(b("Flatten", b("GlobalAveragePool", b("MaxPool", x, kernel_shape=[1, 1]))))


INPUTS = {"image": normal(1, 3, 8, 8)}


def break_kernel(monkeypatch, op, fault):
    def build(task, target, schedule):
        is_chosen = any(node.op == op for node in task.graph.nodes)
        return fault(task, schedule) if is_chosen else build_function(task, target, schedule)

    monkeypatch.setattr(compiling, "build_function", build)


def test_each_instructions_tensors_are_printed_by_the_models_names_and_in_its_layout(capsys):
    model = pipeline.compile(network())
    np.testing.assert_array_equal(model.run(INPUTS, check=True)["t5"], model.run(INPUTS)["t5"])
    lines = capsys.readouterr().out.splitlines()
    model.set("image", INPUTS["image"]), model.execute()
    checker = AccuracyChecker(model.scope)
    assert lines[0] == 'instruction 1 of 3 (Conv "t0", BatchNormalization "t1", Relu "t2"):'
    assert lines[2].startswith("name=derived(w0, w1, w4), ")
    assert [lines.count(checker(name)) for name in ("image", "t2", "t3")] == [1, 2, 2]
    assert lines[-1] == "Every instruction agrees with the reference."


def test_a_broken_kernel_is_named_and_those_after_it_are_not_blamed(monkeypatch, capsys):
    # It overwrites element 17 of the channels-last result.
    break_kernel(monkeypatch, "max_pool", faults._fault(faults._poke("%y", 17)))
    with pytest.raises(AccuracyError) as caught:
        pipeline.compile(network(), threads=1).run(INPUTS, check=True)
    assert str(caught.value).startswith(
        'the check failed for 1 of 3 instructions. The first is instruction 2 of 3 (MaxPool "t3"): '
        '"t3" is wrong in 1 of 1024 elements; the first, at [0, 1, 0, 1], is 1.0 and should be'
    )
    assert capsys.readouterr().out.count("WRONG") == 1


@pytest.mark.parametrize(
    ("fault", "message"),
    [(faults.writes_half, "wrong in 512 of 1024"), (faults.writes_past_its_output, 'wrote outside "y"')],
)
def test_unwritten_zeros_and_stray_writes_are_found(monkeypatch, fault, message):
    break_kernel(monkeypatch, "relu", fault)
    with pytest.raises(AccuracyError, match=message):
        pipeline.compile(faults.relu_model(), threads=1).run({"x": -np.ones(faults.SIZE)}, check=True)


def test_a_broken_packing_is_found(monkeypatch):
    def unpacked(task, schedule):
        function = faults._fault("")(task, schedule)
        return dataclasses.replace(function, packings=(dataclasses.replace(function.packings[0], symbol="before"),))

    break_kernel(monkeypatch, "conv", unpacked)
    with pytest.raises(AccuracyError, match='Conv "t0"'):
        pipeline.compile(network(), threads=1).run(INPUTS, check=True)


@pytest.mark.parametrize("dtype", DType)
def test_every_dtype_can_be_checked(dtype, capsys):
    x = np.arange(6).reshape(2, 3).astype(dtype.numpy)
    model = pipeline.compile(graph_of(lambda b, x: b.transpose(x), x.shape, dtype=dtype))
    assert model.run({"x0": x}, check=True)["y"].tobytes() == x.T.tobytes()
    assert AccuracyChecker()("y", x.T) in capsys.readouterr().out


@pytest.mark.parametrize("prerun", [True, False])
def test_outputs_that_are_inputs_constants_views_or_empty_come_back_as_from_a_plain_run(prerun):
    b = NetBuilder()
    x, w = b.input("x", (2, 3)), b.constant(normal(3, 2), "w")
    both = b.matmul(x, b.reshape(x, (3, 2)))
    outputs = {"x": x, "w": w, "both": both, "flat": b.reshape(both, (4,)), "turned": b.reshape(b.exp(w), (6,))}
    model = pipeline.compile(b.build(outputs | {"none": b.neg(b.input("empty", (0,)))}), prerun=prerun)
    inputs = {"x": normal(2, 3), "empty": []}
    np.testing.assert_equal(model.run(inputs, check=True), model.run(inputs))


def test_an_index_out_of_range_is_the_callers_error_not_the_kernels():
    b = NetBuilder()
    b.gather(normal(3), b.input("index", (1,), "int64"))
    with pytest.raises(PipelineError, match="out of range") as caught:
        pipeline.compile(b).run({"index": [3]}, check=True)
    assert not isinstance(caught.value, AccuracyError)
