"""Models that need no file."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import numpy as np

from stages.create.frontends.netbuilder import NetBuilder, Tensor
from stages.ir.graph import Graph


def resnet18() -> Graph:
    """ResNet-18 for one 224x224 image, with seeded weights that keep the activations of order 1."""
    b, random = NetBuilder("resnet18"), np.random.default_rng(18)

    def normal(*shape: int, spread: float) -> Tensor:
        return b.constant(random.standard_normal(shape, dtype=np.float32) * np.float32(spread))

    def conv(x: Tensor, channels: int, kernel: int, stride: int) -> Tensor:
        weights = normal(channels, x.shape[1], kernel, kernel, spread=(2 / x.shape[1]) ** 0.5 / kernel)
        y = b.conv(x, weights, strides=stride, pads=kernel // 2)
        scale, variance = random.uniform(0.5, 1, channels), random.uniform(0.8, 1.2, channels)
        return b.batch_norm(y, scale, normal(channels, spread=0.1), normal(channels, spread=0.1), variance)

    x = b.input("image", (1, 3, 224, 224))
    x = b.max_pool(b.relu(conv(x, 64, 7, 2)), 3, strides=2, pads=1)
    for channels in (64, 64, 128, 128, 256, 256, 512, 512):
        stride = 1 if channels == x.shape[1] else 2
        shortcut = x if stride == 1 else conv(x, channels, 1, stride)
        x = b.relu(b.add(conv(b.relu(conv(x, channels, 3, stride)), channels, 3, 1), shortcut))
    features = b.flatten(b.global_average_pool(x))
    logits = b.add(b.matmul(features, normal(512, 1000, spread=512**-0.5)), normal(1000, spread=0.1))
    return b.build({"logits": logits})


BUILTIN_MODELS: Mapping[str, Callable[[], Graph]] = {"resnet18": resnet18}
