"""The generated code of one small task for each template, kept so that a change to it shows in a diff.

    python -m tests.golden.write

writes the files again. Targets and schedules are spelt out, so nothing depends on the host.
Only `parts` follows the cost model, since it has no knobs and gives each part its default schedule.
"""

import dataclasses
import shutil
from pathlib import Path
from unittest import mock

import numpy as np

from stages.build import cpu, cuda, source_of
from stages.create.partition import chains
from stages.create.partition.tasks import plan_of
from stages.host.gpu import TYPICAL_GPUS
from stages.ir import Schedule
from stages.ir.target import CudaTarget
from tests.support.kernels import fixed_target, graph_of, normal

HERE = Path(__file__).parent
BACKENDS = {"cpu": cpu.BACKEND, "cuda": cuda.BACKEND}
TARGETS = {"cpu": fixed_target("avx2"), "cuda": CudaTarget.of(TYPICAL_GPUS["sm_90"])}
_EXTENDED = {"bfloat16_contraction": dataclasses.replace(fixed_target("avx512"), extensions=("avx512bf16",))}

_MAP = graph_of(lambda b, x, y: b.relu(b.add(x, y)), (4, 20), (20,))
_SUM = graph_of(lambda b, x: b.reduce_sum(x, 1), (4, 32))
_SCAN = graph_of(lambda b, x: b.cumsum(x, 0), (4, 8))
_POOL = graph_of(lambda b, x: b.max_pool(x, 2, strides=2), (1, 8, 4, 4))
_CHAIN = graph_of(lambda b, x: b.max_pool(b.conv(x, normal(8, 2, 1, 1)), 2, strides=2), (1, 2, 4, 4))


def _rnn(b, x):
    operands = normal(1, 16, 16), np.int32(0), np.float32(0), np.float32(0)
    return b._apply("recurrence", x, *map(b.constant, operands), direction="forward", kind="RNN", activations=("relu",))


def _bins(b, x, boxes):
    attrs = {"shape": (2, 2), "dtype": "float32", "ratio": 0, "half_pixel": True, "is_max": False}
    return b._apply("roi_align", x, boxes, b.constant(np.zeros(3, np.int64)), **attrs)


def _bytes(b, x):
    return b._apply("matmul", x, b.constant(np.ones((8, 8), np.int8)), into="int32")


def _nibbles(b, x):
    operands = np.ones((8, 1, 8), np.uint8), normal(8, 1), np.uint8(8)
    return b._apply("block_matmul", x, *map(b.constant, operands), bits=4, rounds=True)


def _depthwise(b, x):
    geometry = {"strides": (1, 1), "dilations": (1, 1), "pads": (0,) * 4, "groups": 16, "channels_last": True}
    sums = b._apply("conv", x, b.constant(np.ones((2, 2, 1, 16), np.int8)), into="int32", **geometry)
    return b.quantize(b.dequantize(sums, 0.25), 1.0, 3)


# For each template, a graph with one task that it serves, and the knobs. A dot names another of a template's nests.
CASES = {
    "cpu": {
        "map": (_MAP, {"parallel": True, "vectors": 1}),
        "transpose": (graph_of(lambda b, x: b.transpose(x), (8, 16)), {"block": 1}),
        "rows": (_SUM, {"keep": False, "parallel": False, "vectors": 2}),
        "split": (graph_of(lambda b, x: b.reduce_sum(x, 0), (32, 8)), {"parts": 2, "vectors": 1}),
        "span": (graph_of(lambda b, x: b._apply("span", x), (4, 32)), {"pieces": 2, "vectors": 1}),
        "serial": (_SCAN, {"across": True, "block": 1, "parallel": False, "vectors": 1}),
        "recurrent": (
            graph_of(_rnn, (3, 2, 16)),
            {"alternate": True, "parallel": True, "team": 2, "rows": 2, "vectors": 1},
        ),
        "window": (_POOL, {"block": 1, "columns": 1, "vectors": 1}),
        "contraction": (
            graph_of(lambda b, x: b.relu(b.matmul(x, normal(8, 16))), (4, 8)),
            {"rows": 2, "vectors": 1, "block": 2, "panels": 2, "depth": 8, "unroll": 2}
            | {"prefetch": True, "stage": False},
        ),
        "contraction.prologue": (
            graph_of(lambda b, x, y: b.matmul(b.relu(b.concat([x, y], 1)), normal(40, 8)), (4, 20), (4, 20)),
            {"rows": 2, "vectors": 1, "block": 2, "panels": 1, "depth": 40, "unroll": 2}
            | {"prefetch": False, "stage": False},
        ),
        "integer_contraction": (
            graph_of(_bytes, (2, 8), dtype="uint8"),
            {"rows": 2, "vectors": 1, "block": 1, "panels": 1, "depth": 2, "unroll": 1, "dot": "pmaddubsw"}
            | {"prefetch": False, "stage": False},
        ),
        "bfloat16_contraction": (
            graph_of(lambda b, x: b.matmul(x, b.cast(b.constant(normal(4, 16)), "bfloat16")), (2, 4), dtype="bfloat16"),
            {"rows": 2, "vectors": 1, "block": 1, "panels": 1, "depth": 2, "unroll": 2, "dot": "vdpbf16ps"}
            | {"prefetch": False, "stage": False},
        ),
        "depthwise": (graph_of(_depthwise, (1, 2, 3, 16), dtype="uint8"), {"dot": "pmaddwd", "lanes": 8, "rows": 1}),
        "narrow": (graph_of(_nibbles, (2, 16)), {"rows": 2, "vectors": 1, "block": 1, "ahead": 1024}),
        "winograd": (
            graph_of(lambda b, x: b.conv(x, normal(16, 16, 3, 3)), (1, 16, 4, 4)),
            {"block": 1, "groups": 2, "rows": 1, "size": 2, "vectors": 1},
        ),
        "grouped": (graph_of(lambda b, x: b.conv(x, normal(8, 2, 1, 1), groups=4), (1, 8, 2, 2)), {"columns": 2}),
        "planes": (
            graph_of(lambda b, x: b.max_pool(x, (4, 1), strides=1), (1, 2048, 4, 2)),
            {"bands": 1, "columns": 2, "vectors": 2},
        ),
        "winograd_1d": (
            graph_of(lambda b, x: b.conv(x, normal(16, 48, 3), strides=2), (1, 48, 7)),
            {"band": 1, "block": 1, "groups": 2, "rows": 1, "size": 3, "taps": 2, "vectors": 1},
        ),
        "winograd_small": (
            graph_of(lambda b, x: b.conv(x, normal(16, 48, 1, 3)), (1, 48, 1, 4)),
            {"columns": 1, "groups": 2, "size": 2, "vectors": 1},
        ),
        "wide_grouped": (
            graph_of(lambda b, x: b.conv(x, normal(16, 2, 1, 2), groups=2), (1, 4, 2, 3)),
            {"block": 2, "columns": 2},
        ),
        "bins": (graph_of(_bins, (1, 6, 6, 8), (3, 4)), {"vectors": 1}),
        "attention": (
            graph_of(lambda b, q, k, v: b.attention(q, k, v), (1, 2, 8), (1, 8, 8), (1, 8, 8)),
            {"block": 1, "key_vectors": 1, "rows": 2, "value_vectors": 1},
        ),
        "transposed_attention": (
            graph_of(lambda b, q, k, v: b.attention(q, k, v), (1, 8, 2), (1, 2, 2), (1, 2, 2)),
            {"together": 3, "vectors": 1},
        ),
        "lines": (
            _CHAIN,
            {"columns": 1, "first_rows": 1, "first_vectors": 1, "last_rows": 0, "last_vectors": 0, "vectors": 1},
        ),
        "winograd_lines": (
            graph_of(lambda b, x: b.max_pool(b.conv(x, normal(16, 4, 11, 3)), (2, 1), strides=1), (1, 4, 12, 4)),
            {"columns": 1, "first_rows": 1, "first_vectors": 2, "last_rows": 0, "last_vectors": 0, "vectors": 1}
            | {"size": 2, "taps": 3},
        ),
        "parts": (_CHAIN, {}),
    },
    "cuda": {
        "map": (_MAP, {"lanes": 4, "threads": 128, "vectors": 1}),
        "rows": (_SUM, {"lanes": 1, "team": 32, "threads": 128}),
        "serial": (_SCAN, {"across": True, "block": 1, "parallel": True, "vectors": 1}),
        "window": (_POOL, {"columns": 1, "lanes": 1, "threads": 128}),
        "contraction": (
            graph_of(lambda b, x, w: b.matmul(x, w), (32, 16), (16, 32)),
            {"rows": 4, "columns": 4, "depth": 8, "split": 1, "warps_across": 1, "warps_down": 2},
        ),
        "tensor_cores": (
            graph_of(lambda b, x, w: b.matmul(x, w), (32, 32), (32, 32), dtype="float16"),
            {"rows": 16, "columns": 16, "depth": 32, "split": 1, "warps_across": 2, "warps_down": 2},
        ),
    },
}


def path_of(device, case):
    return HERE / device / f"{case}.{'ll' if device == 'cpu' else 'cu'}"


def text_of(device, case):
    """What `source_of` gives, less the prelude that all CUDA sources begin with, under a line that names the case."""
    template = case.partition(".")[0]
    (graph, knobs), target = CASES[device][case], _EXTENDED.get(template, TARGETS[device])
    with mock.patch.multiple(chains, _WIDE_BYTES=0, _SHORTEST_LINE=1):  # so that a small image is chained
        tasks = plan_of(graph, target=target).tasks.values()
    task, schedule = max(tasks, key=lambda task: task.anchor is not None), Schedule.of(template, **knobs)
    source = source_of(task, target, schedule).removeprefix(BACKENDS[device].source([], target))
    return f"{';' if device == 'cpu' else '//'} {task.name} on {target.name}: {schedule}\n{source.strip()}\n"


def main():
    texts = {path_of(device, name): text_of(device, name) for device, cases in CASES.items() for name in cases}
    for device in CASES:
        shutil.rmtree(HERE / device, ignore_errors=True)
        (HERE / device).mkdir()
    for path, text in texts.items():
        path.write_text(text)


if __name__ == "__main__":
    main()
