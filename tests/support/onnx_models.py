"""Small ONNX models, and ONNX Runtime as the judge of what they compute."""

import numpy as np
import onnxruntime
from onnx import helper, numpy_helper

import pipeline
from stages.check.comparison import MODEL_TOLERANCE, mismatch
from stages.create.frontends import load_graph
from stages.ir.reference import reference
from stages.run.random_inputs import fill_arguments


class OnnxBuilder:
    """`builder("Relu", x)` adds a node. Arrays among the inputs become initializers, and None is an omitted input."""

    def __init__(self, opset=17):
        self.opset, self.random = opset, np.random.default_rng(0)
        self.inputs, self.initializers, self.nodes = [], [], []

    def input(self, name, shape, dtype="float32"):
        self.inputs.append(helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape))
        return name

    def _name(self, value):
        if value is None or isinstance(value, str):
            return value or ""
        self.initializers.append(numpy_helper.from_array(np.asarray(value), f"w{len(self.initializers)}"))
        return self.initializers[-1].name

    def __call__(self, op, *inputs, **attributes):
        self.nodes.append(helper.make_node(op, list(map(self._name, inputs)), [f"t{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def model(self, *outputs):
        results = [helper.make_empty_tensor_value_info(name) for name in outputs]
        graph = helper.make_graph(self.nodes, "test", self.inputs, results, self.initializers)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", self.opset)], ir_version=9)

    def normal(self, *shape, spread):
        return self.random.normal(0, spread, shape).astype(np.float32)

    def conv_norm(self, x, inputs, outputs, kernel, stride=1, groups=1):
        weights = self.normal(outputs, inputs // groups, kernel, kernel, spread=(2 * groups / inputs) ** 0.5 / kernel)
        y = self("Conv", x, weights, strides=[stride] * 2, pads=[kernel // 2] * 4, group=groups)
        scale, variance = self.random.uniform(0.5, 1.5, (2, outputs)).astype(np.float32)
        return self("BatchNormalization", y, scale, *self.normal(2, outputs, spread=0.1), variance)

    def classifier(self, x, channels):
        features = self("Flatten", self("GlobalAveragePool", x))
        weights = self.normal(10, channels, spread=channels**-0.5)
        return self.model(self("Gemm", features, weights, self.normal(10, spread=0.1), transB=1))


def resnet(bottleneck=False, batch=1):
    b, channels = OnnxBuilder(), 16
    x = b("Relu", b.conv_norm(b.input("image", (batch, 3, 45, 45)), 3, channels, 7, 2))
    x = b("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for width, stride in ((16, 1), (16, 1), (24, 2)):
        outputs = width * 4 if bottleneck else width
        if bottleneck:
            y = b("Relu", b.conv_norm(b("Relu", b.conv_norm(x, channels, width, 1)), width, width, 3, stride))
        else:
            y = b("Relu", b.conv_norm(x, channels, width, 3, stride))
        y = b.conv_norm(y, width, outputs, 1 if bottleneck else 3)
        shortcut = x if (outputs, stride) == (channels, 1) else b.conv_norm(x, channels, outputs, 1, stride)
        x, channels = b("Relu", b("Add", y, shortcut)), outputs
    return b.classifier(x, channels)


def mobilenet():
    b, channels = OnnxBuilder(), 8

    def relu6(x):
        return b("Clip", x, np.float32(0), np.float32(6))

    x = relu6(b.conv_norm(b.input("image", (1, 3, 32, 32)), 3, channels, 3, 2))
    for outputs, stride in ((8, 1), (12, 2), (12, 1)):
        hidden = channels * 6
        y = relu6(b.conv_norm(relu6(b.conv_norm(x, channels, hidden, 1)), hidden, hidden, 3, stride, hidden))
        y = b.conv_norm(y, hidden, outputs, 1)
        x, channels = b("Add", x, y) if stride == 1 else y, outputs
    return b.classifier(relu6(b.conv_norm(x, channels, 40, 1)), 40)


NETWORKS = {"basic": resnet, "bottleneck": lambda: resnet(bottleneck=True, batch=2), "mobilenet": mobilenet}


def single_node(op, *inputs, opset=17, **attributes):
    """Tuples among the inputs are the shapes of the model's float inputs."""
    b = OnnxBuilder(opset)
    names = [b.input(f"x{number}", each) if isinstance(each, tuple) else each for number, each in enumerate(inputs)]
    return b.model(b(op, *names, **attributes))


def onnxruntime_outputs(model, inputs):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
    return dict(zip((each.name for each in model.graph.output), session.run(None, inputs), strict=True))


def assert_agrees_with_onnxruntime(model, **keywords):
    """Both the compiled model and the reference, which every other test trusts."""
    graph = load_graph(model)
    inputs = fill_arguments(graph, 0)
    expected, outputs = onnxruntime_outputs(model, inputs), pipeline.compile(graph, **keywords).run(inputs)
    assert [(name, each.dtype) for name, each in outputs.items()] == [
        (name, each.dtype) for name, each in expected.items()
    ]
    for results in (outputs, reference(load_graph(model, with_control=False) if graph.has_control else graph, inputs)):
        problem = mismatch(results, expected, MODEL_TOLERANCE)
        assert problem is None, problem
