"""ONNX's own node tests, through `pipeline.backend`.

    python -m tests.node_suite [PATTERN] [--processes N]

prints each case whose name matches the regular expression and that does not pass, with the reason, and the counts.
"""

from __future__ import annotations

import argparse
import re
import time
import traceback
import warnings
from collections import Counter
from dataclasses import dataclass

import numpy as np
import onnx
from onnx.backend.test.loader import load_model_tests

import pipeline
from pipeline import backend
from stages.create import ValuesNeededError, load_graph, open_model

OUTCOMES = ("passed", "unsupported", "wrong", "crashed")
FLOAT16_TOLERANCE = 5e-3  # the suite's expectations round after every step


@dataclass(frozen=True)
class Verdict:
    name: str
    outcome: str
    reason: str = ""
    seconds: float = 0.0


def load_cases(pattern=""):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        np.random.seed(0)
        return [case for case in load_model_tests(kind="node") if re.search(pattern, case.name)]


def as_array(value):
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value


def run(model, inputs):
    blueprint = open_model(model)
    feed, values = dict(zip(blueprint.inputs, map(as_array, inputs), strict=True)), {}
    while True:
        try:
            graph = load_graph(blueprint, {name: np.shape(each) for name, each in feed.items()}, values=values)
            return backend.prepare(graph).run({name: feed[name] for name in graph.inputs})
        except ValuesNeededError as error:
            values |= {name: feed[name] for name in error.names}


def compare(case, actual, expected):
    assert len(actual) == len(expected), f"{len(actual)} outputs instead of {len(expected)}"
    for ours, theirs in zip(actual, map(np.asarray, expected), strict=True):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), (
            f"{ours.dtype}{ours.shape} instead of {theirs.dtype}{theirs.shape}"
        )
        if "float" not in ours.dtype.name:
            np.testing.assert_array_equal(ours, theirs)
            continue
        # For bfloat16, ONNX's runner allows two units in the last place.
        rtol = max(case.rtol, {"float16": FLOAT16_TOLERANCE, "bfloat16": 2**-6}.get(ours.dtype.name, 0))
        np.testing.assert_allclose(ours.astype(np.float64), theirs.astype(np.float64), rtol=rtol, atol=case.atol)


def judge(case):
    start = time.perf_counter()
    try:
        for inputs, expected in case.data_sets:
            actual = run(case.model, inputs)
            try:
                compare(case, actual, list(map(as_array, expected)))
            except AssertionError as error:
                return Verdict(case.name, "wrong", " ".join(str(error).split())[:400], time.perf_counter() - start)
        outcome, reason = "passed", ""
    except pipeline.UnsupportedError as error:
        outcome, reason = "unsupported", str(error).splitlines()[0][:160]
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        outcome, reason = "crashed", f"{type(error).__name__}: {error} at {frame.filename}:{frame.lineno}"
    return Verdict(case.name, outcome, reason, time.perf_counter() - start)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="")
    counts = Counter()
    for verdict in map(judge, load_cases(parser.parse_args().pattern)):
        counts[verdict.outcome] += 1
        if verdict.outcome != "passed":
            print(f"{verdict.outcome:12}{verdict.name}: {verdict.reason}", flush=True)
    print(", ".join(f"{counts[outcome]} {outcome}" for outcome in OUTCOMES))
    return bool(counts["wrong"] or counts["crashed"])


if __name__ == "__main__":
    raise SystemExit(main())
