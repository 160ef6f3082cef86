"""Models that tune in a moment."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


def _model(nodes, inputs, outputs, weights=()):
    def infos(shapes):
        return [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in shapes.items()]

    graph = helper.make_graph(nodes, "small", infos(inputs), infos(outputs), list(weights))
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def perceptron(batch=8, prefix="", seed=0):
    """Two tasks, the first of them used twice."""
    random, names = np.random.default_rng(seed), [prefix + name for name in "xabcdy"]
    x, a, b, c, d, y = names
    shapes = {f"{prefix}w0": (96, 96), f"{prefix}w1": (96, 96), f"{prefix}w2": (96, 80)}
    weights = [numpy_helper.from_array(random.normal(0, 0.1, s).astype("f4"), name) for name, s in shapes.items()]
    w0, w1, w2 = shapes
    steps = [("MatMul", [x, w0], a), ("Relu", [a], b), ("MatMul", [b, w1], c), ("Relu", [c], d), ("MatMul", [d, w2], y)]
    nodes = [helper.make_node(op, inputs, [output]) for op, inputs, output in steps]
    return _model(nodes, {x: (batch, 96)}, {y: (batch, 80)}, weights)


def perceptron_output(model, x):
    w0, w1, w2 = map(numpy_helper.to_array, model.graph.initializer)
    return np.maximum(np.maximum(x @ w0, 0) @ w1, 0) @ w2


def classifier():
    """With the input and the output of an exported ResNet, and one cheap task."""
    nodes = [helper.make_node("ReduceMean", ["pixel_values"], ["logits"], axes=[2, 3], keepdims=0)]
    return _model(nodes, {"pixel_values": (1, 3, 224, 224)}, {"logits": (1, 3)})


def one_operator(op, shape=(4, 4)):
    return _model([helper.make_node(op, ["x"], ["y"])], {"x": shape}, {"y": shape})


def branching():
    """Doubles `x` if `rate` is 16, and otherwise counts up to `rate`."""

    def side(name, *nodes):
        return helper.make_graph(nodes, name, [], [helper.make_tensor_value_info(name, TensorProto.FLOAT, None)])

    doubled = side("doubled", helper.make_node("Add", ["x", "x"], ["doubled"]))
    counted = side(
        "counted",
        helper.make_node("Range", ["0", "rate", "1"], ["whole"]),
        helper.make_node("Cast", ["whole"], ["counted"], to=TensorProto.FLOAT),
    )
    nodes = [
        helper.make_node("Equal", ["rate", "16"], ["is_usual"]),
        helper.make_node("If", ["is_usual"], ["y"], then_branch=doubled, else_branch=counted),
    ]
    numbers = [numpy_helper.from_array(np.array(each), str(each)) for each in (0, 1, 16)]
    model = _model(nodes, {"x": ("n",)}, {"y": ("m",)}, numbers)
    model.graph.input.append(helper.make_tensor_value_info("rate", TensorProto.INT64, ()))
    return model


def saved(model, path):
    onnx.save(model, path)
    return path
