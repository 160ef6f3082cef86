"""Chains of any number of operators, as ONNX and through NetBuilder, with their results in NumPy."""

import itertools

import numpy as np

import pipeline
from tests.onnx_models import OnnxBuilder

X, ROW = np.split(np.random.default_rng(0).random((5, 6), np.float32), [4])
TURN = np.roll(np.eye(6, dtype=np.float32), 1, 0)

# For each link: NumPy's function, NetBuilder's method, ONNX's operator, and the operands after the first.
NEG = np.negative, "neg", "Neg"
TANH = np.tanh, "tanh", "Tanh"
ADD = np.add, "add", "Add", ROW
MATMUL = np.matmul, "matmul", "MatMul", TURN
SOFTMAX = lambda x: np.exp(x) / np.exp(x).sum(-1, keepdims=True), "softmax", "Softmax"
TRANSPOSE = np.transpose, "transpose", "Transpose"


def reshape(*shape):
    return np.reshape, "reshape", "Reshape", shape


KINDS = {
    "pointwise": [ADD, TANH, NEG],
    "mixed": [MATMUL, ADD, TANH, SOFTMAX, TRANSPOSE, reshape(4, 6), NEG],
    "moves": [TRANSPOSE, reshape(4, 6)],
    "reshapes": [reshape(2, 12), reshape(24), reshape(3, 8)],
}


def _links(kind, length):
    return itertools.islice(itertools.cycle(KINDS[kind]), length)


def expected(kind, length):
    x = X
    for function, _, _, *operands in _links(kind, length):
        x = function(x, *operands)
    return x


def through_onnx(kind, length):
    b = OnnxBuilder()
    x = b.input("x", X.shape)
    for _, _, operator, *operands in _links(kind, length):
        x = b(operator, x, *operands)
    return b.model(x).SerializeToString()


def through_netbuilder(kind, length):
    b = pipeline.NetBuilder()
    x = b.input("x", X.shape)
    for _, method, _, *operands in _links(kind, length):
        x = getattr(b, method)(x, *operands)
    return b


THROUGH = {"onnx": through_onnx, "netbuilder": through_netbuilder}
