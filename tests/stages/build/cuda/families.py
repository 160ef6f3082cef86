"""What the CUDA templates are tried on: drawn tasks of each family, and two small networks."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from stages.create import NetBuilder
from tests.emulator.kernels import drawn_trials
from tests.stages.build.cpu.serial.test_schedules import drawn_graph, scan, scatter, sort, substitution
from tests.stages.ir.operators.test_convolution_gradients import drawn_convolution
from tests.support.drawn_models import HALVES, convolution_model, map_model, matmul_model, rows_model, window_model
from tests.support.kernels import graph_of


@dataclass(frozen=True)
class Family:
    template: str
    draw: Callable  # a graph from a seed
    seeds: int
    tf32: bool = False

    def trials(self, seed, schedules=1):
        return drawn_trials(self.draw(seed), self.template, seed, schedules, tf32=self.tf32)


def gradient_model(seed, dtypes=("float32",)):
    """Of a convolution that is not depthwise, for its data or its filter."""
    x, w, dy, keywords = next(each for n in range(99) if (each := drawn_convolution(f"{seed} {n}"))[1][1] > 1)
    dtype = dtypes[seed // 2 % len(dtypes)]
    if seed % 2:
        return graph_of(lambda b, x, dy: b.conv_backward_filter(x, dy, w[2:], **keywords), x, dy, dtype=dtype)
    return graph_of(lambda b, dy, w: b.relu(b.conv_backward_data(dy, w, x, **keywords)), dy, w, dtype=dtype)


def _of(model, *dtypes):
    return functools.partial(model, dtypes=dtypes)


FAMILIES = {
    "map": Family("map", map_model, 20),
    "half map": Family("map", _of(map_model, *HALVES), 6),
    "rows": Family("rows", rows_model, 20),
    "half rows": Family("rows", _of(rows_model, *HALVES), 6),
    "window": Family("window", window_model, 10),
    "half window": Family("window", _of(window_model, *HALVES), 4),
    **{
        form.__name__: Family("serial", functools.partial(drawn_graph, form), 4)
        for form in (scan, sort, scatter, substitution)
    },
    "matmul": Family("contraction", matmul_model, 8),
    "integer matmul": Family("contraction", _of(matmul_model, "int32", "int64"), 2),
    "convolution": Family("contraction", convolution_model, 8),
    "gradient": Family("contraction", gradient_model, 4),
    "float16 matmul": Family("tensor_cores", _of(matmul_model, "float16"), 6),
    "bfloat16 matmul": Family("tensor_cores", _of(matmul_model, "bfloat16"), 4),
    "half convolution": Family("tensor_cores", _of(convolution_model, *HALVES), 6),
    "half gradient": Family("tensor_cores", _of(gradient_model, *HALVES), 4),
    "tf32 matmul": Family("tensor_cores", _of(matmul_model, "float32"), 4, tf32=True),
    "tf32 convolution": Family("tensor_cores", _of(convolution_model, "float32"), 4, tf32=True),
}


def _weights(b, dtype):
    numbers = np.random.default_rng(0)
    return lambda *shape, terms=1: b.constant(numbers.normal(0, terms**-0.5, shape), dtype=dtype)


def cnn(dtype="float32"):
    """A strided stem, a pool, a residual block with a depthwise convolution, and a classifier."""
    b = NetBuilder("cnn")
    weights = _weights(b, dtype)
    x = b.input("image", (2, 3, 20, 20), dtype)
    x = b.max_pool(
        b.relu(b.conv(x, weights(16, 3, 3, 3, terms=27), weights(16), strides=2, pads=1)), 3, strides=2, pads=1
    )
    y = b.relu(b.conv(x, weights(24, 16, 3, 3, terms=144), weights(24), pads=1))
    y = b.relu6(b.conv(y, weights(24, 1, 3, 3, terms=9), groups=24, pads=1))
    x = b.relu(b.add(b.conv(y, weights(16, 24, 1, 1, terms=24)), x))
    logits = b.add(b.matmul(b.reduce_mean(x, (2, 3)), weights(16, 10, terms=16)), weights(10))
    return b.build({"probabilities": b.softmax(logits)})


def transformer_block(dtype="float32", tokens=19, width=32, heads=2):
    """An embedding, then attention and a perceptron, each after a layer norm and with a residual."""
    b = NetBuilder("transformer")
    weights = _weights(b, dtype)

    def linear(x, outputs):
        return b.add(b.matmul(x, weights(x.shape[-1], outputs, terms=x.shape[-1])), weights(outputs, terms=16))

    x = b.add(b.gather(weights(50, width), b.input("tokens", (1, tokens), "int64"), 0), weights(tokens, width))
    normal = b.layer_norm(x, weights(width), weights(width))
    q, k, v = (b.transpose(b.reshape(linear(normal, width), (1, tokens, heads, -1)), (0, 2, 1, 3)) for _ in "qkv")
    x = b.add(x, linear(b.reshape(b.transpose(b.attention(q, k, v), (0, 2, 1, 3)), x.shape), width))
    hidden = b.gelu(linear(b.layer_norm(x, weights(width), weights(width)), 4 * width))
    return b.build({"y": b.add(x, linear(hidden, width))})
