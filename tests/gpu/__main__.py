"""Try the CUDA target on this machine's GPU, within 8 minutes and with no network.

    python -m tests.gpu FOLDER [--only STEP ...] [--time 1.0] [--small]

Run it from the project's root. Results go to summary.md and log.txt in FOLDER as they come, and the exit status is 1
if a step failed or ran out of time. A benchmark that misses its goals does not fail, since it tunes only briefly.
"""

import argparse
import os
import signal
import sys
import tempfile
from pathlib import Path

from tests.gpu.steps import Phase, run, succeeded, summary

_MOST_CONTEXTS = 8  # of one step; each takes some hundreds of megabytes of the GPU's memory
_CASE_SECONDS = 25
_TUNING = 0.4  # of the benchmark's full budgets


def python(module, *arguments):
    return [sys.executable, "-m", module, *arguments]


def pytest(path, *arguments, processes=1, limit=_CASE_SECONDS):
    plugin = "-p", "tests.gpu.isolating", f"--processes={processes}", f"--limit={limit}"
    quiet = "-qq", "--tb=short", "--capture=sys", "--disable-warnings", "-p", "no:cacheprovider"
    return python("pytest", path, *plugin, *quiet, *arguments)


def phases(models, scale=1.0, small=False):
    """What is timed has the GPU to itself. `models` is a folder for the seeded ones."""
    processes, size = min(max(len(os.sched_getaffinity(0)) // 2, 1), _MOST_CONTEXTS), ["--small"] * small

    def tests(name, *arguments, limit=_CASE_SECONDS, processes=processes):
        return pytest(f"tests/gpu/test_{name}.py", *arguments, processes=processes, limit=scale * limit)

    def benchmark(section):
        return python("tests.benchmarks.gpu", models, "--only", section, "--time", _TUNING, "--no-goals", *size)

    nodes = "--target", "cuda", "--processes", processes, "--limit", scale * _CASE_SECONDS, "--all"
    operators = {
        "operators": tests("operators", "-k", "not node_test"),
        "libraries": tests("libraries"),
        "nodes": python("tests.support.node_suite", *nodes),
        "export": python("tests.benchmarks.models", models, "--seeded", *size),
    }
    plan = [
        (25, {"machine": python("tests.gpu.machine")}),
        (30, {"running": tests("running", limit=15)}),
        (95, operators),
        (45, {"models": tests("models", limit=90)}),
        (55, {"tuning": tests("tuning", limit=45, processes=1)}),
        (85, {"matmul": benchmark("matmul")}),
        (55, {"convolution": benchmark("convolution")}),
        (85, {"network": benchmark("network")}),
    ]
    return [Phase(scale * seconds, commands) for seconds, commands in plan]


def chosen(plan, names):
    """The other phases stay, empty, and so leave their time to those that follow."""
    names = {*names, "export"} if {"models", "network"} & {*names} else names
    return [
        Phase(each.seconds, {name: each.commands[name] for name in each.commands if name in names}) for each in plan
    ]


def main():
    names = [name for phase in phases("") for name in phase.commands]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=names, default=names, metavar="STEP", help=", ".join(names))
    parser.add_argument("--time", type=float, default=1.0, help="multiply every time limit")
    parser.add_argument("--small", action="store_true", help="shrink the models and the benchmark, for the emulator")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="tuneline-gpu-", ignore_cleanup_errors=True) as scratch:
        models = f"{scratch}/models"
        # A host's own plugins of pytest may be slow to load, or not load at all.
        os.environ.update(PYTEST_DISABLE_PLUGIN_AUTOLOAD="1", HF_HUB_OFFLINE="1")
        os.environ.update(TUNELINE_MODELS=models, XDG_CACHE_HOME=f"{scratch}/cache")
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # some hundred processes import the same modules
        steps = run(chosen(phases(models, options.time, options.small), options.only), options.folder)
    print(f"\n{summary(steps)}", end="")
    return not succeeded(steps)


if __name__ == "__main__":
    raise SystemExit(main())
