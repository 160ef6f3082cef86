"""The time to replay a large log, and what one adds to `compile`.

python tests/benchmarks/logs.py [MODEL] [--keep FOLDER] [--only replay|compile]

The logs are made up: runs of 20 convolutions and matmuls of many shapes, with 5,000 events a run. Each task has an
incumbent, so a model that is in none of the runs has thousands of relatives to choose from.
"""

import argparse
import contextlib
import multiprocessing
import os
import random
import sqlite3
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import msgspec

import pipeline
import pipeline.compiling.computation
import store
from pipeline.policy.relatives import family_of, sizes_of
from stages.build import space_of
from stages.create.frontends.builtin import resnet18
from stages.create.partition.tasks import plan_of
from stages.ir.target import Target
from stages.ir.task import Task
from store.events import Adopted, Adoption, Choice, Retime, RunFinished, RunStarted, TaskDefined, Timing, Trial
from store.format import INSERT, creation_script, to_row

TASKS, RUN = 20, 5000
PREFIX = "zzzzzzzz"  # of the keys and the name of the first run, which each later one replaces
TARGET = Target.parse()
NAME = TARGET.name


def drawn_task(draw):
    def operand(name, *shape):
        return {"name": name, "shape": shape, "dtype": "float32", "parameter": name == "w"}

    inputs, outputs = (draw.choice([1, 1, 3]) * 2 ** draw.randint(5, 10) for _ in range(2))
    if draw.random() < 0.2:
        operands, op, attrs = [operand("x", draw.randint(1, 512), inputs), operand("w", inputs, outputs)], "matmul", {}
    else:
        side, taps, stride = 7 * 2 ** draw.randint(0, 4), draw.choice([1, 3]), draw.choice([1, 1, 2])
        operands = [operand("x", draw.choice([1, 2, 4]), side, side, inputs), operand("w", taps, taps, inputs, outputs)]
        op, attrs = "conv", {"channels_last": True, "dilations": [1, 1], "groups": 1, "strides": [stride] * 2}
        attrs["pads"] = [taps // 2] * 4
    nodes = [{"op": op, "inputs": ["x", "w"], "output": "y", "attrs": attrs}]
    return Task.from_json({"inputs": operands, "constants": [], "nodes": nodes})


def first_run(keys, schedules, draw):
    """All but the `task` events, which follow the first."""
    yield RunStarted(PREFIX, NAME, "net", dict.fromkeys(keys, 1), {}, "0")
    default, count = schedules[0], TASKS + 1
    for turn in range(RUN):
        key, lap = keys[turn % TASKS], turn // TASKS
        batch = [Choice(key, NAME, "round_robin", count, {key: 3}, 4)]
        for number in range(4 * lap, 4 * lap + 4):
            ratio = round(draw.uniform(0.97, 1.5), 4)
            ours, theirs = ([round(each * draw.uniform(0.9, 1.1), 6) for _ in range(7)] for each in (ratio, 1))
            rival = {"incumbent": default, "incumbent_digest": "d" * 16, "incumbent_samples_ms": theirs}
            timed = {"ms": ours[0], "samples_ms": ours, "ratio": ratio, "score": ratio}
            batch.append(Trial(key, NAME, schedules[number], "ok", 0.1, f"{number:016x}", **timed, **rival))
        if lap % 6 == 0:
            score = 0.95 - lap / 1000
            timings = [Timing(schedules[lap + 1], f"{lap + 1:016x}", ours * 2, score, True)]
            timings.append(Timing(default, "d" * 16, theirs * 2, 1.0, False))
            batch.append(Retime(key, NAME, schedules[lap + 1], "ok", 0.2, timings, None, 1.0, "d" * 16))
        yield from batch[: RUN - 2 - count]
        if (count := count + len(batch)) >= RUN - 2:
            break
    yield Adoption(PREFIX, NAME, True, None, dict.fromkeys(keys, Adopted(default, "d" * 16)), 2.0, 1.8, [])
    yield RunFinished(PREFIX, NAME, "budget", 4000, 600.0)


def write(path, events):
    """Or go on with a log that is shorter."""
    done = store.replay(path, kinds=["run_finished"]).seq if path.exists() else 0
    if done >= events:
        return
    draw, keys = random.Random(done), [f"{PREFIX}{number:08x}" for number in range(TASKS)]
    b = pipeline.NetBuilder("matmul")
    b.matmul(b.input("x", (196, 512)), b.input("w", (512, 512)))
    (task,) = plan_of(b.build()).tasks.values()
    schedules = [each.to_json() for each in space_of(task, TARGET)]

    def rows(events, numbers):
        for event, number in zip(events, numbers, strict=True):
            yield to_row(msgspec.structs.replace(event, seq=number, run=PREFIX, number=number, time=float(number)))

    def defined(key):
        task = drawn_task(draw)
        described = task.name, task.flops, task.to_json(), TARGET.to_json(), schedules[0], 1.0, len(schedules)
        return TaskDefined(key, NAME, *described, family_of(task), sizes_of(task))

    copy = """
        INSERT INTO events SELECT seq + :start, :run, number, time + :start, kind, version,
        replace(key, :prefix, :run), target, replace(body, :prefix, :run) FROM first"""
    with contextlib.closing(sqlite3.connect(path)) as connection, connection:
        connection.executescript(f"PRAGMA synchronous = OFF; {'' if done else creation_script()}")
        connection.executescript(
            "CREATE TEMP TABLE first AS SELECT * FROM events LIMIT 0; CREATE UNIQUE INDEX one ON first (seq)"
        )
        into_first = INSERT.replace("INSERT INTO events", "REPLACE INTO first")
        connection.executemany(into_first, rows(first_run(keys, schedules, draw), [1, *range(TASKS + 2, RUN + 1)]))
        for start in range(done, events, RUN):
            connection.executemany(into_first, rows(map(defined, keys), range(2, TASKS + 2)))
            connection.execute(f"{copy} ORDER BY seq", {"start": start, "run": f"{start:08x}", "prefix": PREFIX})
            connection.commit()


def timed(function, *arguments, **keywords):
    start, cpu = time.perf_counter(), time.process_time()
    result = function(*arguments, **keywords)
    return time.perf_counter() - start, time.process_time() - cpu, result


def compile_once(model, log, cache):
    os.environ["XDG_CACHE_HOME"] = str(cache)
    warnings.simplefilter("ignore", pipeline.TuningWarning)
    *seconds, compiled = timed(pipeline.compile, model or resnet18(), log=log)
    return *seconds, compiled.tuning


def replay_once(log):
    *seconds, state = timed(store.replay, log)
    return *seconds, f"{state.seq:,} events of {len(state.tasks):,} tasks"


def afresh(function, *arguments):
    """In a process that has imported everything and done nothing."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(function, *arguments).result()


def report_replays(small, large):
    replays = [min(afresh(replay_once, small) for _ in range(3)), afresh(replay_once, large)]
    for seconds, cpu, what in replays:
        print(f"replay of {what}: {seconds:.2f} s ({cpu:.2f} s of CPU), {seconds / replays[0][0]:.1f}x", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", help="by default the built-in ResNet-18")
    parser.add_argument("--keep", type=Path, help="a folder in which the logs are kept for the next call")
    parser.add_argument("--only", choices=["replay", "compile"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        small, large = (Path(options.keep or folder, f"{events}.db") for events in (100_000, 1_000_000))
        for log in (small, large):
            afresh(write, log, int(log.stem))
        if options.only != "compile":
            report_replays(small, large)
        for log in (None, large) if options.only != "replay" else ():
            cache = Path(folder, f"cache {bool(log)}")
            cold, *warm = (afresh(compile_once, options.model, log, cache) for _ in range(3))
            what = f"with the large log, {cold[2]}" if log else "with no log"
            print(
                f"compile {what}: {cold[0]:.2f} s, and {min(each[0] for each in warm):.2f} s from the kernel cache",
                flush=True,
            )


if __name__ == "__main__":
    main()
