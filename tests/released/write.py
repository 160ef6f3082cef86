"""Put this release's formats on record, in a new folder.

    python -m tests.released.write N

It needs a machine with AVX2.
"""

import asyncio
import contextlib
import dataclasses
import json
import sqlite3
import subprocess
import sys
import tempfile
import typing
from pathlib import Path

import numpy as np
import onnx

import pipeline
import store
from stages.ir import Built, Failed
from store.events import AnyEvent
from tests.support.c_libraries import STEERED
from tests.support.control_models import parsed
from tests.support.onnx_models import OnnxBuilder
from tests.support.processes import ENVIRONMENT

MODEL = "model.onnx", "--dim", "batch=8"
#: Their answers on the log must stay as they are, and those of the others must keep their fields.
READINGS = {"replay": ("replay", "tuning.db", "--verify", "--json"), "events": ("events", "tuning.db")}
OTHERS = {
    "run": ("run", *MODEL, "--log", "tuning.db", "--trials", "1", "--json"),
    "inspect": ("inspect", *MODEL, "--json"),
    "bench": ("bench", *MODEL, "--blocks", "1", "--profile", "--json"),
    "merge": ("merge", "merged.db", "tuning.db", "--json"),
}

#: From format 2 on there is a second model, with control.
STEERED_MODEL = "steered.onnx", "--dim", "n=3", "--dim", "n=4", "--seed", "5"


def noise_of(path):
    """In a saved model's first two calls."""
    model, inputs = pipeline.load(path), {"x": np.ones(3, np.float32), "turns": 1, "length": 1}
    return [model.run(inputs)["noise"].tolist() for _ in range(2)]


def json_lines(text):
    """One document, or one a line."""
    with contextlib.suppress(ValueError):
        return [json.loads(text)]
    return [json.loads(line) for line in text.splitlines()]


def views_of(log):
    with contextlib.closing(sqlite3.connect(f"{log.as_uri()}?mode=ro", uri=True)) as connection:
        connection.row_factory = sqlite3.Row
        queries = {"trials": "SELECT * FROM trials ORDER BY seq", "tasks": "SELECT * FROM tasks ORDER BY key, target"}
        return {view: [dict(row) for row in connection.execute(query)] for view, query in queries.items()}


def _model():
    """A batch of 1 runs on one thread and one of 8 on a team. Both have packed weights and values in the arena."""
    b = OnnxBuilder()
    image = b("Relu", b.conv_norm(b.input("x", ("batch", 3, 12, 12)), 3, 16, 3))
    return b.classifier(b("MaxPool", image, kernel_shape=[2, 2], strides=[2, 2]), 16)


async def _rare_events(inbox, outbox):
    """Makes one candidate a failure, and one the twin of its rival."""
    changes = [
        lambda built: Failed(built.candidate, "build_failed", "refused, so that the log has a failure"),
        lambda built: dataclasses.replace(built, functions=built.functions[-1:] * 2),
    ]
    async for message in inbox:
        is_plain = isinstance(message, Built) and len(message.functions) == 2 and not message.candidate.retime
        await outbox.send(changes.pop()(message) if changes and is_plain else message)


def _study(log):
    """Of a model that is large enough to gain by integers. Only its events are kept."""
    b, random = pipeline.NetBuilder(), np.random.default_rng(0)
    y = b.input("x", (128, 256))
    for _ in range(3):
        y = b.relu(b.matmul(y, b.constant(random.standard_normal((256, 256), np.float32))))
    samples = [{"x": random.standard_normal((128, 256), np.float32)} for _ in range(10)]
    options = {"target": "cpu:avx2", "threads": 1, "log": log, "repeat": 3, "trials": 2}
    asyncio.run(pipeline.tune(b.build({"y": y}), samples=samples, max_error=0.01, **options))


def _tune(folder):
    """Runs are added until the log has a range, every kind of event, and a schedule that has beaten its default."""
    log, kinds = folder / "tuning.db", {each.__struct_config__.tag for each in typing.get_args(AnyEvent)}
    options = {"dims": {"batch": 8}, "target": "cpu:avx2", "threads": 2, "log": log, "repeat": 3}
    asyncio.run(pipeline.tune(folder / "model.onnx", trials=8, stages={"after_build": _rare_events}, **options))
    asyncio.run(pipeline.tune(folder / "model.onnx", trials=4, **options | {"dims": {"batch": range(1, 17)}}))
    _study(log)
    for _ in range(4):
        asyncio.run(pipeline.tune(folder / "model.onnx", trials=16, scheduler="round_robin", **options))
        lacking = kinds - {event.kind for event in store.read_events(log)}
        if not lacking and any(task.incumbent for task in store.replay(log).tasks.values()):
            return
    raise SystemExit(f"the log lacks an incumbent, or {lacking}. Remove the folder and try again.")


def main(version):
    (folder := Path(__file__).with_name(version)).mkdir()

    def command(*arguments, cwd=folder):
        line = [sys.executable, "-m", "pipeline", *arguments]
        return subprocess.run(line, cwd=cwd, env=ENVIRONMENT, check=True, stdout=subprocess.PIPE, text=True).stdout

    onnx.save(_model(), folder / "model.onnx")
    _tune(folder)
    compiling = "compile", *MODEL, "--dim", "batch=1", "--target", "cpu:avx2", "--threads", "2", "--log", "tuning.db"
    command(*compiling, "-o", "model.tuneline")
    command(*compiling, "-o", "net.so")
    (folder / "net.so").unlink()
    onnx.save(parsed(STEERED), folder / "steered.onnx")
    for file in ("steered.tuneline", "steered.so"):
        command("compile", *STEERED_MODEL, "--target", "cpu:avx2", "--threads", "2", "-o", file)
    (folder / "steered.so").unlink()
    answers = {name: json_lines(command(*arguments)) for name, arguments in READINGS.items()}
    answers["noise"] = noise_of(folder / "steered.tuneline")
    answers["views"] = views_of(folder / "tuning.db")
    with tempfile.TemporaryDirectory() as scratch:
        for name in ("model.onnx", "tuning.db"):
            Path(scratch, name).write_bytes((folder / name).read_bytes())
        answers |= {name: json_lines(command(*arguments, cwd=scratch)) for name, arguments in OTHERS.items()}
    (folder / "answers.json").write_text(json.dumps(answers, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
