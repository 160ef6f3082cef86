"""Record the test bed. Each command goes on from where the last one stopped, and exits with 3 once nothing is left.

    python -m tests.benchmarks.testbed.record FOLDER plan MODELS   # choose the points; MODELS as models.py writes it
    python -m tests.benchmarks.testbed.record FOLDER build [0/2]   # 20 s of builds, which may share the machine
    python -m tests.benchmarks.testbed.record FOLDER time          # 50 s of timing, which needs it quiet
    python -m tests.benchmarks.testbed.record FOLDER pack          # FOLDER/log.db -> records.json.xz

Every point is a trial against its task's default, in an ordinary log. The best of many noisy trials is mostly the
luckiest, so the leaders are then timed again, fewer of them each time.
"""

from __future__ import annotations

import json
import lzma
import pickle
import random
import statistics
import sys
import time
from collections import defaultdict
from pathlib import Path

import anyio
import numpy as np

from stages.build import build_function, space_of
from stages.create.frontends import graph_for
from stages.create.partition.tasks import plan_of
from stages.flow.messages import Candidate, Passed
from stages.ir.schedule import Schedule
from stages.ir.target import Target
from stages.ir.task import Task
from stages.record import record
from stages.run.timing import make_inputs, measure
from store.events import Retime, TaskDefined, Trial
from store.reader import read_events
from store.samples import paired_ratio
from store.writer import LogWriter

RECORDS = Path(__file__).with_name("records.json.xz")
MODELS = ("resnet18", "resnet50", "minilm")
# The tasks whose whole spaces are recorded: for each of these, the first whose name ends with it.
WHOLE = {
    "development": (
        "7x7x3x64 /2",
        "3x3x64x64",
        "3x3x64x128 /2",
        "1x1x64x128 /2",
        "1x1x256x64",
        "relu 1x28x28x128 * 1x1x128x512",
        "1x12x32x128",
        "... 1x12x128x128",
        "3x3x1x144",
    ),
    "held-out": (
        "relu 1x28x28x128 * 3x3x128x128",
        "512x1000",
        "relu 1x56x56x64 * 1x1x64x256",
        "relu 1x14x14x256 * 1x1x256x1024",
        " 384x384",
        "3x3x1x576",
    ),
}
NOTHING_LEFT = 3
MODEL_BYTES = 64 << 20  # of weights, which decides how cold each task's are


def plan(folder, models):
    target, plans = Target.parse(), {}
    for name in (*MODELS, "mobilenetv2"):
        plans[name] = plan_of(graph_for(f"{models}/{name}.onnx", dict(np.load(f"{models}/{name}.npz"))))
    roles = {key: "model" for name in MODELS for key in plans[name].tasks}
    tasks, chosen = {key: task for each in plans.values() for key, task in each.tasks.items()}, {}
    for role, endings in WHOLE.items():
        for ending in endings:
            if key := next((key for key, task in tasks.items() if task.name.endswith(ending)), None):
                roles[key] = role
            else:
                print(f"No task's name ends with {ending!r}, so the {role} tasks lack one.")
    for key, role in roles.items():
        points = list(space_of(tasks[key], target))
        size = 80 if max(each.counts.get(key, 0) for each in plans.values()) >= 3 else 40
        if role == "model" and len(points) > size:
            rest = list(range(ranked := size // 2, len(points)))
            random.Random(len(points)).shuffle(rest)  # so tasks that differ only in their epilogues share points
            points = [points[row] for row in sorted([*range(ranked), *rest[: size - ranked]])]
        chosen[key] = {"role": role, "task": tasks[key].to_json(), "points": [each.to_json() for each in points]}
    counts = {name: dict(plans[name].counts) for name in MODELS}
    (folder / "code").mkdir(parents=True, exist_ok=True)
    (folder / "plan.json").write_text(json.dumps({"models": counts, "tasks": chosen}))


def planned(folder):
    for key, entry in json.loads((folder / "plan.json").read_text())["tasks"].items():
        files = {Schedule.from_json(each): folder / "code" / f"{key}-{n}" for n, each in enumerate(entry["points"])}
        yield Task.from_json(entry["task"]), entry["role"], files


def build(folder, share="0/1"):
    target, end, (mine, shares) = Target.parse(), time.monotonic() + 20, map(int, share.split("/"))
    for task, _, files in planned(folder):
        for schedule, file in list(files.items())[mine::shares]:
            if time.monotonic() > end:
                return 0
            if not file.exists():
                space_of(task, target)
                start, partial = time.process_time(), file.with_suffix(".part")
                function = build_function(task, target, schedule)
                partial.write_bytes(pickle.dumps((function, time.process_time() - start)))
                partial.rename(file)
    return NOTHING_LEFT


def looks_in(log):
    """By key and schedule, each time that it was timed: its samples, the default's, and the event."""
    looks = defaultdict(lambda: defaultdict(list))
    for event in read_events(log):
        if isinstance(event, Trial | Retime):
            trial = isinstance(event, Trial)
            ours = event.samples_ms if trial else event.timings[0].samples_ms
            theirs = event.incumbent_samples_ms if trial else event.timings[-1].samples_ms
            looks[event.task][Schedule.from_json(event.schedule)].append((ours, theirs, event))
    return looks


def due(files, role, looks):
    """The schedules to time next. `looks` grows as they are taken."""
    # In a random order, so that the machine's drift is not mistaken for the effect of a knob.
    yield from (each for each in random.Random(0).sample(list(files), len(files)) if not looks[each])
    widths = (8, 5, 3) if role == "model" else (max(16, len(files) // 12), 20, 12, 8, 6, 6)
    for seen, width in enumerate(widths, 1):
        field = [each for each in list(files)[1:] if len(looks[each]) >= seen]
        field.sort(key=lambda each: statistics.mean(paired_ratio(*look[:2]) for look in looks[each][:seen]))
        yield from (each for each in field[:width] if len(looks[each]) == seen)


async def event_of(passed):
    (send, inbox), (outbox, events) = (anyio.create_memory_object_stream(1) for _ in range(2))
    with send:
        send.send_nowait(passed)
    await record(inbox, outbox)
    with events:
        return events.receive_nowait()


async def take_times(folder, seconds="50"):
    target, end, status = Target.parse(), time.monotonic() + float(seconds), NOTHING_LEFT
    async with LogWriter.open(folder / "log.db") as log:
        known = looks_in(folder / "log.db")
        for task, role, files in planned(folder):
            if not all(file.exists() for file in files.values()):
                status = 0
                continue
            looks, default, inputs = known[task.key], next(iter(files)), None
            rival, events = pickle.loads(files[default].read_bytes())[0], []
            if not looks:
                space = space_of(task, target)
                described = task.name, task.flops, task.to_json(), target.to_json(), default.to_json()
                events.append(TaskDefined(task.key, target.name, *described, space.estimates[default], len(space)))
            for schedule in due(files, role, looks):
                if time.monotonic() > end:
                    break
                (function, building), again = pickle.loads(files[schedule].read_bytes()), bool(looks[schedule])
                inputs = inputs or make_inputs(task, 0, {})
                functions = [function] if schedule == default else [function, rival]
                measured = measure(task, target, functions, inputs, 16 if again else 7, not again, MODEL_BYTES)
                samples, digests = (measured.samples_ms, *measured.rivals_ms), tuple(each.digest for each in functions)
                candidate = Candidate(task, target, schedule, default, 1.0, default, again)
                cost = measured.seconds + building * (not again)
                events.append(await event_of(Passed(candidate, digests, samples, cost)))
                looks[schedule].append((samples[0], samples[-1], events[-1]))
            await log.append(events)
            if time.monotonic() > end:
                return 0
    return status


def pack(folder):
    """Ratios and seconds are in thousandths. A task keeps all that a replay needs, whatever becomes of its template."""
    looks, target, tasks = looks_in(folder / "log.db"), Target.parse(), {}
    for task, role, files in planned(folder):
        seen, space, codes = looks[task.key], space_of(task, target), {}
        if not all(seen[each] for each in files):
            continue
        beside = [statistics.median(theirs) for each in files for _, theirs, _ in seen[each]]
        tasks[task.key] = {
            "role": role,
            "task": task.to_json(),
            "default_ms": round(statistics.median(beside), 5),
            "space": len(space),
            "schedules": [each.to_json() for each in files],
            "estimates": [float(f"{space.estimates[each]:.4g}") for each in files],
            "codes": [codes.setdefault(seen[each][0][2].digest, len(codes)) for each in files],
            "seconds": [[round(1000 * event.seconds) for *_, event in seen[each][:2]] for each in files],
            "ratios": [
                [[round(1000 * a / b) for a, b in zip(*look[:2], strict=True)] for look in seen[each]] for each in files
            ],
        }
    counts = json.loads((folder / "plan.json").read_text())["models"]
    records = {"target": target.to_json(), "models": {name: counts[name] for name in MODELS}, "tasks": tasks}
    RECORDS.write_bytes(lzma.compress(json.dumps(records, separators=(",", ":")).encode()))


if __name__ == "__main__":
    commands = {"plan": plan, "build": build, "time": lambda *given: anyio.run(take_times, *given), "pack": pack}
    sys.exit(commands[sys.argv[2]](Path(sys.argv[1]), *sys.argv[3:]))
