import copy

import numpy as np
import pytest

import pipeline
from stages.create.frontends import load_graph, open_model
from stages.create.limits import MOST_NODES
from stages.create.partition.tasks import plan_of
from tests.support.onnx_models import OnnxBuilder
from tests.support.paddle_files import FILES, SUFFIXES, Recording

formats = pytest.mark.parametrize("format", SUFFIXES)


def tiny_run(format):
    inputs, outputs = Recording.of(FILES / format / "tiny").runs[0]
    return inputs, *outputs.values()


@pytest.mark.parametrize(("format", "name"), [("protobuf", "batch_norm_0.tmp_2"), ("json", "batch_norm.20")])
def test_tensors_are_found_by_their_paddle_names(format, name):
    inputs, _, features = tiny_run(format)
    model = pipeline.compile(FILES / format / "tiny", outputs=[name], threads=1)
    normed = model.run(inputs)[name]
    assert normed.min() < 0
    np.testing.assert_allclose(np.maximum(normed, 0), features, atol=1e-5)
    model.set("batch_norm2d_0.b_0", model.get("batch_norm2d_0.b_0") + 1)
    for each, array in inputs.items():
        model.set(each, array)
    model.execute()
    np.testing.assert_allclose(model.scope[name], normed + 1, atol=1e-5)
    with pytest.raises(pipeline.PipelineError, match=f'nearest are: .*"{name}"'):
        open_model(FILES / format / "tiny", [name + "x"])


def test_one_error_counts_all_unsupported_operators_before_parameters_are_read(edited):
    def change(block):
        for op in block.ops:
            op.type = {b"softmax": b"yolo_box", b"matmul_v2": b"while", b"reduce_mean": b"nms"}.get(op.type, op.type)

    inputs, _, features = tiny_run("protobuf")
    path, name = edited("protobuf", "tiny", change), "save_infer_model/scale_1.tmp_0"
    np.testing.assert_allclose(pipeline.compile(path, outputs=[name], threads=1).run(inputs)[name], features, atol=1e-5)
    path.with_suffix(".pdiparams").unlink()
    with pytest.raises(pipeline.UnsupportedError, match=r"nms \(1\), while \(11\), yolo_box \(1\)"):
        open_model(path)


def test_a_variable_that_is_written_twice_gives_each_reader_the_value_of_its_time(edited):
    def change(block):
        """As in Paddle 1, every residual sum overwrites one variable."""
        sums = [op.outputs[0].tensors[0] for op in block.ops if op.type == b"elementwise_add"]
        for slot in (slot for op in block.ops for slot in (*op.inputs, *op.outputs)):
            slot.tensors[:] = [sums[0] if name in sums else name for name in slot.tensors]

    model = pipeline.compile(edited("protobuf", "tiny", change), threads=1)
    Recording.of(FILES / "protobuf" / "tiny").assert_matched_by(model.run)


def test_an_operator_that_works_in_place_counts_although_nothing_reads_its_result(edited):
    def change(ops, name="1.relu_"):
        relu = next(op for op in ops if op["#"] == "1.relu")
        for operand in (operand for op in ops for operand in op.get("I", ()) if operand["%"] == relu["O"][0]["%"]):
            operand["%"] = relu["I"][0]["%"]
        relu["#"] = name
        return relu

    def in_a_branch(ops):
        relu = change(ops)
        ops[ops.index(relu)] = {"#": "1.if", "regions": [{"blocks": [{"ops": [relu]}]}]}

    Recording.of(FILES / "json" / "tiny").assert_matched_by(
        pipeline.compile(edited("json", "tiny", change), threads=1).run
    )
    with pytest.raises(pipeline.UnsupportedError, match=r"if \(1\)"):
        open_model(edited("json", "tiny", in_a_branch))


def test_an_input_that_decides_a_shape_is_taken_at_run_time(edited):
    def change(ops):
        reshape, data = (next(op for op in ops if op["#"] == name) for name in ("1.reshape", "1.data"))
        data = copy.deepcopy(data)
        data["A"][0]["AT"]["D"], data["O"][0]["%"], data["O"][0]["TT"]["D"][:2] = "to", 999, [{"#": "0.t_i64"}, [3]]
        reshape["I"][1]["%"] = 999
        ops.insert(0, data)

    model = pipeline.compile(edited("json", "tiny", change), threads=1)
    recording = Recording.of(FILES / "json" / "tiny")
    recording.assert_matched_by(lambda inputs: model.run(inputs | {"to": [len(inputs["gain"]), 4, -1]}))


def test_a_program_past_a_limit_is_refused(edited):
    with pytest.raises(pipeline.UnsupportedError, match="limit"):
        open_model(edited("json", "tiny", lambda ops: ops.extend([0] * MOST_NODES)))
    path = edited("json", "tiny")
    path.write_text("[" * 100_000)
    with pytest.raises(pipeline.PipelineError, match="nested too deeply"):
        open_model(path)


def tasks(model, **shapes):
    plan = plan_of(load_graph(model, shapes))
    return {(key, task.name): plan.counts[key] for key, task in plan.tasks.items()}


@formats
def test_a_convolutional_network_has_the_tasks_of_its_onnx_twin(format):
    b = OnnxBuilder()

    def relu6(x):
        return b("Clip", x, np.float32(0), np.float32(6))

    x = b("Relu", b.conv_norm(b.input("image", (1, 3, 16, 16)), 3, 8, 3, 2))
    x = b("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    x = b("Relu", b("Add", b.conv_norm(b("Relu", b.conv_norm(x, 8, 8, 3)), 8, 8, 3), x))
    x = b("Add", x, b.conv_norm(relu6(b.conv_norm(relu6(b.conv_norm(x, 8, 16, 1)), 16, 16, 3, groups=16)), 16, 8, 1))
    x = b("HardSwish", b("Conv", x, b.normal(12, 8, 1, 1, spread=1), b.normal(12, spread=1)))
    twin = b.model(
        b("Gemm", b("Flatten", b("GlobalAveragePool", x)), b.normal(5, 12, spread=1), b.normal(5, spread=1), transB=1)
    )
    assert tasks(FILES / format / "blocks", image=(1, 3, 16, 16)) == tasks(twin)


@formats
def test_a_transformer_has_the_tasks_of_its_onnx_twin(format):
    b = OnnxBuilder(opset=20)

    def linear(x, inputs=8, outputs=8):
        return b("Add", b("MatMul", x, b.normal(inputs, outputs, spread=1)), b.normal(outputs, spread=1))

    def heads(x, order):
        return b("Transpose", b("Reshape", linear(x), [2, 7, 2, 4]), perm=order)

    def add_norm(x, y):
        return b("LayerNormalization", b("Add", x, y), *b.normal(2, 8, spread=1))

    ids = b.input("ids", (2, 7), "int64")
    x = b("Add", b("Gather", b.normal(50, 8, spread=1), ids), b.normal(7, 8, spread=1))
    hidden = b("Cast", b("Unsqueeze", b("Cast", ids, to=9), [1, 2]), to=1)
    mask = b("Mul", b("Sub", hidden, np.float32(1)), np.float32(1e9))
    scores = b("MatMul", b("Mul", heads(x, [0, 2, 1, 3]), np.float32(0.5)), heads(x, [0, 2, 3, 1]))
    mixed = b("MatMul", b("Softmax", b("Add", scores, mask)), heads(x, [0, 2, 1, 3]))
    x = add_norm(x, linear(b("Reshape", b("Transpose", mixed, perm=[0, 2, 1, 3]), [2, 7, 8])))
    twin = b.model(add_norm(x, linear(b("Gelu", linear(x, 8, 16)), 16, 8)))
    ours, theirs = tasks(FILES / format / "encoder", ids=(2, 7)), tasks(twin)
    # ONNX has no operator for "not equal", so the mask, of one number a token, is made in another way.
    assert [len(each.items() - other.items()) for each, other in ((ours, theirs), (theirs, ours))] == [1, 1], (
        ours,
        theirs,
    )
    assert all("cast" in name for _, name in ours.keys() ^ theirs.keys())
