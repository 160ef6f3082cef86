import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import pipeline
from pipeline import NetBuilder, PipelineError
from stages.check.comparison import MODEL_TOLERANCE, mismatch
from stages.create.frontends import load_graph
from stages.ir.reference import reference
from stages.run.random_inputs import fill_arguments
from tests.support.drawn_graphs import mixed_model
from tests.support.kernels import normal
from tests.support.onnx_models import OnnxBuilder, onnxruntime_outputs, resnet
from tests.support.small_models import perceptron, perceptron_output

IMAGE = normal(1, 3, 45, 45)


def with_weights(model, weights):
    for each in model.graph.initializer:
        if each.name in weights:
            each.CopyFrom(numpy_helper.from_array(weights[each.name], each.name))
    return model


def every_tensor(model, inputs):
    del model.graph.output[:]
    model.graph.output.extend(onnx.helper.make_empty_tensor_value_info(node.output[0]) for node in model.graph.node)
    weights = {each.name: numpy_helper.to_array(each) for each in model.graph.initializer}
    return inputs | weights | onnxruntime_outputs(model, inputs)


@pytest.mark.slow
def test_every_listed_tensor_has_the_models_name_and_layout_and_the_rest_say_how_to_keep_them():
    model, truth = pipeline.compile(resnet()), every_tensor(resnet(), {"image": IMAGE})
    model.set("image", IMAGE)
    model.execute()
    names = model.tensor_names
    assert {"image", "w0", "t2", "t3", "t28", "t29"} <= set(names) == set(model.scope)
    assert mismatch(model.scope, {name: truth[name] for name in names}, MODEL_TOLERANCE) is None
    assert model.get("t2").flags.c_contiguous
    for name in truth.keys() - names:
        with pytest.raises(PipelineError, match=rf'To keep it, compile with outputs=\["t29", "{name}"\]'):
            model.tensor(name)
    kept = pipeline.compile(resnet(), outputs=["t29", "t0"]).run({"image": IMAGE})
    assert mismatch(kept, {"t0": truth["t0"]}, MODEL_TOLERANCE) is None


@pytest.mark.parametrize("seed", range(6))
def test_no_name_of_a_drawn_model_comes_to_mean_another_value(seed):
    graph = mixed_model(seed)
    model, inputs = pipeline.compile(graph), fill_arguments(graph, seed)
    for name, array in inputs.items():
        model.set(name, array)
    model.execute()
    truth = reference(load_graph(graph, outputs=model.tensor_names), inputs)
    assert mismatch({name: model.get(name) for name in truth}, truth, MODEL_TOLERANCE) is None


def test_names_survive_operators_that_the_passes_remove():
    b, x = OnnxBuilder(), normal(2, 3, 4)
    turned = b("Transpose", b("Identity", b("Dropout", b.input("x", x.shape))), perm=[2, 0, 1])
    onnx_model = b.model(b("Relu", b("Transpose", turned, perm=[1, 2, 0])), b("Neg", b("Exp", normal(3))))
    model = pipeline.compile(onnx_model)
    model.tensor("x")[...] = x
    model.execute()
    truth = every_tensor(onnx_model, {"x": x})
    assert set(model.tensor_names) == set(truth)
    assert mismatch({name: model.get(name) for name in truth}, truth, MODEL_TOLERANCE) is None
    with pytest.raises(PipelineError, match="Set what it comes from"):
        model.set("t5", normal(3))


def test_a_miss_lists_the_names_nearest_first():
    with pytest.raises(PipelineError, match=r'no tensor "w_1". It has: "w1", '):
        pipeline.compile(perceptron()).tensor("w_1")


@pytest.mark.parametrize("batch", [8, "batch"])
@pytest.mark.parametrize(("name", "shape"), [("x", (8, 95)), ("x", (768,)), ("w2", (80, 96))])
def test_data_of_another_size_is_refused(batch, name, shape):
    with pytest.raises(PipelineError, match=f'"{name}".*96'):
        pipeline.compile(perceptron(batch)).set(name, np.zeros(shape, np.float32))


@pytest.mark.parametrize("options", [{}, {"prerun": False}], ids=str)
def test_setting_a_parameter_redoes_what_was_folded_and_packed(options):
    source = resnet()
    model, before = pipeline.compile(source, **options), source.SerializeToString()
    model.set("image", IMAGE)
    logits = model.tensor("t29")
    changed = {name: model.get(name) * factor for name, factor in {"w0": -1, "w4": 3, "w40": 2}.items()}
    for name, array in changed.items():
        model.set(name, array)
        np.testing.assert_array_equal(model.get(name), array)
    expected = onnxruntime_outputs(with_weights(resnet(), changed), {"image": IMAGE})
    changed["w0"].fill(0)
    model.execute()
    for outputs in ({"t29": logits}, model.run({"image": IMAGE})):
        assert mismatch(outputs, expected, MODEL_TOLERANCE) is None
    assert source.SerializeToString() == before


def test_a_scalar_that_the_code_embeds_can_be_set_in_one_model_alone():
    b = NetBuilder()
    graph = b.build({"y": b.mul(b.input("x", (3,)), b.constant(2.0, "factor"))})
    model, other = pipeline.compile(graph), pipeline.compile(graph)
    model.set("factor", 5)
    assert [each.run({"x": [1, 2, 3]})["y"].tolist() for each in (model, other)] == [[5, 10, 15], [2, 4, 6]]


def test_a_constant_node_that_decides_a_shape_can_be_set():
    b = OnnxBuilder()
    shape = b("Constant", value=numpy_helper.from_array(np.array([2, 3])))
    model = pipeline.compile(b.model(b("Reshape", b.input("x", (6,)), shape)))
    model.set(shape, [3, 2])
    assert model.run({"x": normal(6)})["t1"].shape == model.get("t1").shape == model.outputs["t1"].shape == (3, 2)


def test_a_parameter_cannot_be_changed_behind_the_models_back():
    model = pipeline.compile(perceptron())
    assert not model.tensor("w0").flags.writeable
    with pytest.raises(PipelineError, match="the model's `set`"):
        model.scope.set("w0", model.get("w0"))


def test_with_open_shapes_the_inputs_that_are_set_choose_the_specialisation():
    model, w2 = pipeline.compile(perceptron("batch")), normal(96, 80) / 10
    model.set("w2", w2)
    for call in (model.execute, lambda: model.get("y")):
        with pytest.raises(PipelineError, match=r'"x"'):
            call()
    for batch in (2, 3, 2):
        model.set("x", normal(batch, 96))
        model.execute()
        expected = perceptron_output(with_weights(perceptron(), {"w2": w2}), normal(batch, 96))
        np.testing.assert_allclose(model.get("y"), expected, atol=1e-5)
        assert model.scope["b"].shape == (batch, 96)


def test_run_leaves_the_scope_alone():
    model = pipeline.compile(perceptron())
    model.run({"x": normal(8, 96)})
    assert not model.get("x").any()
    assert not model.get("y").any()
