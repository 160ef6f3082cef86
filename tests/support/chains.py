"""Chains of any number of operators, as ONNX and through NetBuilder, with their results in NumPy."""

import itertools

import numpy as np

import pipeline
from tests.support.onnx_models import OnnxBuilder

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
    "constants": [],
}


def _chain(kind, length, x, apply):
    """In the kind `constants`, a chain of constants runs beside the other, which reads each of its links."""
    if kind == "constants":
        constant = ROW
        for _ in range(length // 2):
            x = apply(ADD, x, constant := apply(NEG, constant))
        return x
    for link in itertools.islice(itertools.cycle(KINDS[kind]), length):
        x = apply(link, x, *link[3:])
    return x


def expected(kind, length):
    return _chain(kind, length, X, lambda link, *operands: link[0](*operands))


def through_onnx(kind, length):
    b = OnnxBuilder()
    last = _chain(kind, length, b.input("x", X.shape), lambda link, *operands: b(link[2], *operands))
    return b.model(last).SerializeToString()


def through_netbuilder(kind, length):
    b = pipeline.NetBuilder()
    _chain(kind, length, b.input("x", X.shape), lambda link, *operands: getattr(b, link[1])(*operands))
    return b


THROUGH = {"onnx": through_onnx, "netbuilder": through_netbuilder}
