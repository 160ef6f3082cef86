"""ONNX's own node tests, through `pipeline.backend`.

    python -m tests.support.node_suite [PATTERN] [--target T] [--processes N] [--limit S] [--all | --json] [--pin]

prints each case whose name matches the regular expression and that does not pass, with the reason, and the counts.
With `--pin` it also brings node_suite.txt up to date, which names the cases that must pass.
"""

from __future__ import annotations

import argparse
import copy
import functools
import json
import os
import pickle
import re
import time
import traceback
import warnings
from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx.backend.test.loader import load_model_tests
from packaging.version import Version

import pipeline
from pipeline import backend
from tests.support.isolation import Lost, isolated

OUTCOMES = ("passed", "unsupported", "wrong", "crashed")
FLOAT16_TOLERANCE = 5e-3  # the suite's expectations round after every step
# Cases that onnx corrected, with the first release that has them right.
CORRECTED = {
    "test_maxunpool_export_with_output_shape": "1.24",
    "test_resize_downsample_scales_cubic_align_corners": "1.24",
    "test_resize_downsample_scales_linear_align_corners": "1.24",
}
NEIGHBOURS = 40
DRAWS = 4000  # of each element of a random output
CACHE = Path(__file__).parents[2] / ".pytest_cache" / f"onnx-{onnx.__version__}-numpy-{np.__version__}.pickle"
PINS = Path(__file__).with_suffix(".txt")
HEADING = (
    f"# The node tests that pass, as of onnx {onnx.__version__}. Written by `python -m tests.support.node_suite --pin`."
)


@dataclass(frozen=True)
class Verdict:
    name: str
    outcome: str
    reason: str = ""
    seconds: float = 0.0

    @property
    def is_failure(self):
        return self.outcome in ("wrong", "crashed")


@functools.cache
def all_cases():
    """By name. onnx computes them as it is asked, which takes 20 s, so they are kept beside pytest's own cache."""
    if not CACHE.exists():
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            np.random.seed(0)
            cases = {case.name: case for case in load_model_tests(kind="node")}
        CACHE.parent.mkdir(exist_ok=True)
        (partial := CACHE.with_suffix(f".{os.getpid()}")).write_bytes(pickle.dumps(cases))
        partial.replace(CACHE)
    return pickle.loads(CACHE.read_bytes())


def as_array(value):
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value


def compare(case, actual, expected, by_value):
    assert len(actual) == len(expected), f"{len(actual)} outputs instead of {len(expected)}"
    for ours, theirs in zip(actual, map(np.asarray, expected), strict=True):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), (
            f"{ours.dtype}{ours.shape} instead of {theirs.dtype}{theirs.shape}"
        )
        if not by_value:
            continue
        if "float" not in ours.dtype.name:
            np.testing.assert_array_equal(ours, theirs)
            continue
        # For bfloat16, ONNX's runner allows two units in the last place.
        rtol = max(case.rtol, {"float16": FLOAT16_TOLERANCE, "bfloat16": 2**-6}.get(ours.dtype.name, 0))
        np.testing.assert_allclose(ours.astype(np.float64), theirs.astype(np.float64), rtol=rtol, atol=case.atol)


def draws(case, inputs, target):
    """The outputs for the first input repeated along a new first axis."""
    model = copy.deepcopy(case.model)
    for each in (model.graph.input[0], *model.graph.output):
        each.type.tensor_type.ClearField("shape")
    return backend.run_model(model, [np.repeat(inputs[0][None], DRAWS, 0), *inputs[1:]], target=target)


def assert_frequent(events, probability):
    spread = np.sqrt(probability * (1 - probability) / DRAWS)
    assert (abs(events.mean(0) - probability) <= 5 * spread).all(), "the frequencies are not the probabilities"


def judge_bernoulli(case, inputs, target):
    (drawn,) = draws(case, inputs, target)
    assert np.isin(drawn, (0, 1)).all(), "a value is neither 0 nor 1"
    # ONNX's expansion is `uniform > p`, and that graph means what it says.
    assert_frequent(drawn == 1, 1 - inputs[0] if "expanded" in case.name else inputs[0])


def judge_dropout(case, inputs, target):
    (x, ratio, _), (drawn, *masks) = inputs, draws(case, inputs, target)
    np.testing.assert_allclose(drawn, (drawn != 0) * x / (1 - ratio), rtol=case.rtol)
    assert all(np.array_equal(mask, drawn != 0) for mask in masks), "the mask is not that of the output"
    assert_frequent(drawn == 0, ratio)


RANDOM = {"test_bernoulli": judge_bernoulli, "test_training_dropout(?!_zero)": judge_dropout}


def judge(name, target="cpu"):
    case, start = all_cases()[name], time.perf_counter()
    statistics = next((each for pattern, each in RANDOM.items() if re.match(pattern, name)), None)
    try:
        for data in case.data_sets:
            inputs, expected = ([*map(as_array, each)] for each in data)
            actual = backend.run_model(case.model, inputs, target=target)
            try:
                compare(case, actual, expected, by_value=not statistics)
                if statistics:
                    statistics(case, inputs, target)
            except AssertionError as error:
                return Verdict(name, "wrong", " ".join(str(error).split())[:400], time.perf_counter() - start)
        outcome, reason = "passed", ""
    except pipeline.UnsupportedError as error:
        outcome, reason = "unsupported", str(error).splitlines()[0][:160]
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        outcome, reason = "crashed", f"{type(error).__name__}: {error} at {frame.filename}:{frame.lineno}"
    return Verdict(case.name, outcome, reason, time.perf_counter() - start)


def trusted(names, release=onnx.__version__):
    return [name for name in names if Version(release) >= Version(CORRECTED.get(name, "0"))]


def verdicts(pattern, processes, target="cpu", limit=None):
    """Neighbours by name have many kernels in common, so they go to one process, whose cache then has them."""
    names = sorted(name for name in trusted(all_cases()) if re.search(pattern, name))
    shares = [[name for at, name in enumerate(names) if at // NEIGHBOURS % processes == n] for n in range(processes)]
    for name, verdict in isolated(functools.partial(judge, target=target), shares, lambda each: each.is_failure, limit):
        yield Verdict(name, "crashed", verdict.reason) if isinstance(verdict, Lost) else verdict


def departures(outcomes, pins):
    """How the outcomes of all cases, by name, differ from the text of the pins.

    Another release of onnx may lack pinned cases, or have further ones that pass.
    """
    heading, *names = pins.splitlines()
    known = outcomes.keys() & names
    found = [f"{name} is pinned, and now {outcomes[name]}" for name in sorted(known) if outcomes[name] != "passed"]
    if len(known) <= len(names) / 2:
        found.append(f"only {len(known)} of the {len(names)} pinned cases were run")
    if heading == HEADING:
        further = sorted(outcomes.keys() - known)
        found += [f"{name} passes, and is not pinned" for name in further if outcomes[name] == "passed"]
    return found


def pinned(outcomes, pins):
    """The new text of the pins. Cases that were not run, or that this onnx lacks, stay as they are."""
    names = {name for name in (*pins.splitlines()[1:], *outcomes) if outcomes.get(name, "passed") == "passed"}
    return "\n".join([HEADING, *sorted(names), ""])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pattern", nargs="?", default="")
    parser.add_argument("--target", default="cpu")
    parser.add_argument("--processes", type=int, default=1)
    parser.add_argument("--limit", type=float, help="seconds for one case")
    parser.add_argument("--all", action="store_true", help="print the cases that pass too")
    parser.add_argument("--json", action="store_true", help="print a line of JSON for every case instead")
    parser.add_argument("--pin", action="store_true", help=f"write the names of those that pass to {PINS.name}")
    options, outcomes = parser.parse_args(), {}
    for verdict in verdicts(options.pattern, options.processes, options.target, options.limit):
        outcomes[verdict.name] = verdict.outcome
        if options.json:
            print(json.dumps(asdict(verdict)), flush=True)
        elif options.all or verdict.outcome != "passed":
            print(f"{verdict.outcome:12}{verdict.name}: {verdict.reason}".removesuffix(": "), flush=True)
    if options.pin:
        PINS.write_text(pinned(outcomes, PINS.read_text()))
    counts = Counter(outcomes.values())
    if not options.json:
        print(", ".join(f"{counts[outcome]} {outcome}" for outcome in OUTCOMES))
    return bool(counts["wrong"] or counts["crashed"])


if __name__ == "__main__":
    raise SystemExit(main())
