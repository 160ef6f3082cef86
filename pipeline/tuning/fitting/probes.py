"""The networks that a fit times. Between them they have the products of usual models, with weights as cold."""

from __future__ import annotations

import numpy as np

from stages.create.frontends.builtin import resnet18
from stages.create.frontends.netbuilder import NetBuilder, Tensor
from stages.ir.graph import Graph


def probes() -> list[Graph]:
    return [
        resnet18(),
        _blocks("bottlenecks", ((48, 256, 64), (24, 512, 128), (12, 1024, 256), (6, 2048, 512)), is_depthwise=False),
        _blocks("inverted", ((60, 24, 144), (30, 40, 240), (15, 96, 576), (8, 192, 1152)), is_depthwise=True),
        _perceptrons(((50, 768), (120, 384), (200, 640), (900, 192))),
    ]


def _weights(b: NetBuilder, shape: tuple[int, ...], terms: int) -> Tensor:
    return b.constant(np.random.default_rng(shape).standard_normal(shape, np.float32) * np.float32(terms**-0.5))


def _blocks(name: str, stages: tuple[tuple[int, int, int], ...], is_depthwise: bool) -> Graph:
    """A stage has the side of its image, and the channels between its residual blocks and within them."""
    b, outputs = NetBuilder(name), {}

    def conv(x: Tensor, channels: int, kernel: int = 1, groups: int = 1) -> Tensor:
        shape = (channels, x.shape[1] // groups, kernel, kernel)
        return b.conv(x, _weights(b, shape, shape[1] * kernel**2), pads=kernel // 2, groups=groups)

    for side, outer, inner in stages:
        x = conv(b.input(f"x{side}", (1, 16, side, side)), outer)
        for _ in range(3):
            middle = conv(b.relu(conv(x, inner)), inner, 3, inner if is_depthwise else 1)
            x = b.relu(b.add(conv(b.relu(middle), outer), x))
        outputs[f"y{side}"] = b.global_average_pool(x)
    return b.build(outputs)


def _perceptrons(stages: tuple[tuple[int, int], ...]) -> Graph:
    """A transformer's layers but for attention. A stage has its rows and its width."""
    b, outputs = NetBuilder("perceptrons"), {}

    def dense(x: Tensor, width: int) -> Tensor:
        return b.matmul(x, _weights(b, (x.shape[1], width), x.shape[1]))

    for rows, width in stages:
        x = b.input(f"x{rows}", (rows, width))
        for _ in range(2):
            x = b.add(dense(b.relu(dense(dense(b.layer_norm(x), width), 4 * width)), width), x)
        outputs[f"y{rows}"] = x
    return b.build(outputs)
