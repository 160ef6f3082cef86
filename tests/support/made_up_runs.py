"""Whole runs that never happened, of any size, and logs of them."""

import contextlib
import random
import sqlite3

import msgspec

from stages.ir.target import Target
from stages.ir.task import Task
from store.events import (
    Adopted,
    Adoption,
    Calibration,
    Choice,
    LayerRecord,
    Mix,
    Retime,
    Retired,
    RunFinished,
    RunStarted,
    Sensitivity,
    TaskDefined,
    Timing,
    Trial,
)
from store.format import INSERT, creation_script, to_row

CPU = Target("avx2", "made-up", 4, 32 << 10, 1 << 20)
PEAKS = {"gflops": 200.0, "gbytes_per_second": 20.0, "barrier_ms": 0.001}
REASONS = {
    "wrong": "the largest error is {:.3g}, and the limit is 3e-05",
    "build_failed": "LLVM gave up",
    "crashed": "the worker died of SIGSEGV",
    "timed_out": "it took more than {:.1f} s",
}


def product(rows, depth=256, dtype="float32"):
    """Of 2 * rows * depth**2 operations, on 4 * (2 * rows * depth + depth**2) bytes in float32."""
    shapes = {"x": (rows, depth), "w": (depth, depth)}
    inputs = [{"name": name, "shape": shape, "dtype": dtype, "parameter": False} for name, shape in shapes.items()]
    nodes = [
        {"op": "matmul", "inputs": ["x", "w"], "output": "y", "attrs": {"into": "int32"} if "int" in dtype else {}}
    ]
    return Task.from_json({"inputs": inputs, "constants": [], "nodes": nodes})


def schedule(number):
    knobs = {"rows": number % 14 + 1, "vectors": number // 14 % 4 + 1, "block": number // 56, "depth": 128}
    return {"template": "contraction", **knobs, "panels": 2, "prefetch": True, "stage": False, "unroll": 4}


def run(trials, tasks=3, *, name="net", target=CPU, failing=0.0, peaks=PEAKS, seed=0, dtype="float32"):
    """Its events, the last two of which are the adoption and the end. Each takes 0.1 s."""
    draw, model, on = random.Random(seed), f"model of {tasks}", target.name
    defined = {task.key: task for task in (product(2 + 7 * number**2, dtype=dtype) for number in range(tasks))}
    counts = {key: 1 + place % 3 for place, key in enumerate(defined)}
    settings = {"scheduler": "efficiency_priority", "search": "guided"}
    events = [RunStarted(model, on, name, counts, settings, "0", peaks=peaks)]
    for key, task in defined.items():
        events.append(
            TaskDefined(key, on, task.name, task.flops, task.to_json(), target.to_json(), schedule(0), 1, 10**6)
        )
    default_ms = {key: 0.01 + task.flops / draw.uniform(60e6, 140e6) for key, task in defined.items()}
    best, keys = dict.fromkeys(defined, (1.0, 0)), list(defined)
    for number in range(trials):
        if number % 4 == 0:
            (key,) = draw.choices(keys, default_ms.values()) if number // 4 >= tasks else [keys[number // 4]]
            events.append(Choice(key, on, "efficiency_priority", len(events), {}, 4))
        own, baseline = seed * trials + number + 1, {"default_ms": default_ms[key], "default_digest": "code0"}
        tried, digest, score = schedule(own), f"code{own}", round(0.75 + draw.lognormvariate(-1, 0.8), 4)
        if draw.random() < failing:
            outcome, reason = draw.choice(list(REASONS.items()))
            events.append(Trial(key, on, tried, outcome, 0.1, digest, reason.format(draw.uniform(5, 6))))
            continue
        ms, baseline = score * default_ms[key], baseline | {"disturbed": 0.0}
        events.append(Trial(key, on, tried, "ok", 0.1, digest, None, ms, [ms] * 7, score, score, **baseline))
        if score < 0.98 * best[key][0]:
            events.append(Retime(key, on, tried, "ok", 0.1, [Timing(tried, digest, [ms], score, True)], **baseline))
            best[key] = score, own
    events += [Retired(key, on, "converged", "more trials should gain little") for key in keys[:1]]
    adopted = {key: Adopted(schedule(own), f"code{own}") for key, (_, own) in best.items()}
    before = 1.05 * sum(counts[key] * default_ms[key] for key in keys)
    after = 1.05 * sum(counts[key] * default_ms[key] * best[key][0] for key in keys)
    events.append(Adoption(model, on, True, None, adopted, before, after, []))
    return [*events, RunFinished(model, on, "trials", trials, len(events) / 10)]


def study(mixes, names=("first", "second", "third"), *, place=0, name="net", measure="relative"):
    """For the run at that place among those stamped. A mix is its precisions, its error and its time, where 0 fails."""
    about, noise = ("weights", CPU.name), {"int16": 0.01, "int8": 1.0}
    layers = [LayerRecord(each, [64, 32], 0, noise) for each in names]
    events = [Calibration(*about, name, "exact", "samples", [3, 3, 6], layers, [], 0.1)]
    about += ((f"run {place}", 1),)
    events += [Sensitivity(*about, [number], 0.01 * (number + 1), 0.1) for number in range(len(names))]
    for precisions, error, ms in mixes:
        savings = [{"int8": 0.2, "int16": 0.1}.get(each, 0.0) for each in precisions] if ms else []
        errors = [error] * 6
        events.append(
            Mix(*about, precisions, "", measure, None, errors, errors, float(ms > 0), ms, savings, False, 0.1)
        )
    return events


def within(limit, studied, events):
    """A run that begins with that study."""
    started, mixes = events[0], [(each, number) for number, each in enumerate(studied, 1) if each.kind == "mix"]
    calibration, allowed = mixes[0][0].calibration, [each for each in mixes if each[0].error <= limit and each[0].ms]
    mix = (calibration[0], min(allowed, key=lambda each: each[0].ms)[1]) if allowed else None
    changes = {"calibration": calibration, "measure": mixes[0][0].measure, "mix": mix}
    return [*studied, msgspec.structs.replace(started, settings={"max_error": limit}, **changes), *events[1:]]


def stamped(*runs, pause=1000.0):
    """One after another. With a `pause` below 0 they overlap."""
    events, start = [], 1.8e9
    for place, own in enumerate(runs):
        for number, event in enumerate(own):
            stamp = {"seq": len(events) + 1, "run": f"run {place}", "number": number + 1, "time": start + number / 10}
            events.append(msgspec.structs.replace(event, **stamp))
        start = events[-1].time + pause
    return sorted(events, key=lambda event: event.order)


def write_log(path, *runs, **spacing):
    with contextlib.closing(sqlite3.connect(path)) as connection, connection:
        connection.executescript(f"PRAGMA synchronous = OFF; {creation_script()}")
        connection.executemany(INSERT, map(to_row, stamped(*runs, **spacing)))
    return path
