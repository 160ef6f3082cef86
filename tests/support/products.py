"""For tests of products of narrow operands."""

import numpy as np

from stages.create.builder import GraphBuilder
from stages.ir.task import Task


def task_of(make, *types, is_packed=True):
    emit = GraphBuilder("product")
    names = [emit.input(f"x{number}", type) for number, type in enumerate(types)]
    return Task(emit.finish({"y": make(emit, *names)}), frozenset(names[1:2] * is_packed))


def convolved(x, w, strides, dilations, groups):
    """Channels first, without padding."""
    spans = [(size - 1) * step + 1 for size, step in zip(w.shape[2:], dilations, strict=True)]
    windows = np.lib.stride_tricks.sliding_window_view(x.astype(np.int64), spans, (2, 3))
    windows = windows[:, :, :: strides[0], :: strides[1], :: dilations[0], :: dilations[1]]
    pairs = zip(np.split(windows, groups, 1), np.split(w.astype(np.int64), groups), strict=True)
    return np.concatenate([np.einsum("ncyxij,ocij->noyx", *pair) for pair in pairs], 1)
