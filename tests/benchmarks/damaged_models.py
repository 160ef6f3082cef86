"""Damage each of ONNX's node tests, then compile and run it. Prints whatever is neither a result nor a PipelineError.

python -m tests.benchmarks.damaged_models [--seconds 60] [--seed 0] [--plan-only]

Inputs are made initialisers at random, so that damage reaches the values that decide shapes.
"""

import argparse
import itertools
import random
import resource
import signal
import time
import traceback
import warnings
from collections import Counter

import numpy as np
import onnx

import pipeline
from stages.create.frontends import load_graph
from stages.create.partition.tasks import plan_of
from stages.run.random_inputs import fill_arguments
from tests.support.damage import damaged_bytes, damaged_model
from tests.support.node_suite import all_cases, as_array

PATIENCE = 10  # seconds of processor time for one model
LARGEST_RUN = 1 << 22  # bytes of tensors; a valid model may be slow


def seed_model(case, dice):
    model = onnx.ModelProto.FromString(case.model.SerializeToString())
    for each, value in zip(model.graph.input, map(as_array, case.data_sets[0][0]), strict=False):
        if isinstance(value, np.ndarray | np.generic) and value.size < 16 and dice.random() < 0.8:
            model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(value), each.name))
    return model.SerializeToString()


def attempt(data, plan_only):
    try:
        graph = load_graph(data)
        if plan_only or sum(type.nbytes for type in graph.types.values()) > LARGEST_RUN:
            plan_of(graph)
        else:
            pipeline.compile(graph, threads=1).run(fill_arguments(graph, 0))
    except pipeline.PipelineError:
        return "refused"
    return "a model"


def hang(*arguments):
    raise TimeoutError


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--plan-only", action="store_true", help="generate no code, and so try more models")
    options = parser.parse_args()
    cases = [case for name, case in all_cases().items() if "expanded" not in name]
    resource.setrlimit(resource.RLIMIT_AS, (8 << 30, 8 << 30))
    signal.signal(signal.SIGPROF, hang)
    warnings.simplefilter("error")
    outcomes, end = Counter(), time.monotonic() + options.seconds
    for seed in itertools.takewhile(lambda _: time.monotonic() < end, itertools.count(options.seed)):
        dice = random.Random(seed)
        case = dice.choice(cases)
        data = dice.choice((damaged_bytes, damaged_model, damaged_model))(seed_model(case, dice), dice)
        signal.setitimer(signal.ITIMER_PROF, PATIENCE)
        try:
            outcomes[attempt(data, options.plan_only)] += 1
        except Exception as error:
            frame = [each for each in traceback.extract_tb(error.__traceback__) if "stages" in each.filename][-1]
            fault = f"{type(error).__name__} at {frame.filename.rpartition('stages/')[2]}:{frame.lineno}"
            outcomes[fault] += 1
            if outcomes[fault] == 1:
                print(f"--seed {seed}, {case.name}: {fault}: {str(error)[:120]}", flush=True)
    print(dict(outcomes), f"in at most {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MiB")


if __name__ == "__main__":
    main()
