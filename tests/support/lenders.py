"""Tasks that are relatives of each other, and logs in which they have something to lend."""

import numpy as np

import pipeline
from pipeline.policy.relatives import family_of, sizes_of
from stages.build import space_of
from stages.ir.schedule import Schedule
from store.events import Retime, TaskDefined, Timing, Trial

WEIGHTS = np.random.default_rng(0).normal(0, 0.1, (96, 80))


def dense(rows, relu=False, dtype=np.float32):
    b = pipeline.NetBuilder("dense")
    y = b.matmul(b.input("x", (rows, 96), np.dtype(dtype).name), b.constant(WEIGHTS.astype(dtype)))
    return b.build({"y": b.relu(y) if relu else y})


def other_prefetch(schedule):
    knobs = dict(schedule.knobs)
    return Schedule.of(schedule.template, **knobs | {"prefetch": not knobs.get("prefetch")})


def victory(task, target):
    """The events in which the default with the other setting of `prefetch` is tried, and then takes over."""
    default = space_of(task, target).default
    won, filed = other_prefetch(default).to_json(), (task.key, target.name)
    described = task.name, task.flops, task.to_json(), target.to_json(), default.to_json(), 1.0, 3
    return [
        TaskDefined(*filed, *described, family_of(task), sizes_of(task)),
        Trial(*filed, won, "ok", 0.1, "code", ratio=0.5, score=0.5),
        Retime(*filed, won, "ok", 0.1, [Timing(won, "code", [1.0], 0.5, True)]),
    ]
