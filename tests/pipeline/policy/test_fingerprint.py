import functools
import subprocess
import sys

import numpy as np

from pipeline.policy.fingerprint import fingerprint
from tests.support.processes import ENVIRONMENT


class Top:
    def __init__(self, count):
        self.count = count

    def __call__(self, outputs):
        return outputs[: self.count]


def holding(value):
    return lambda outputs: outputs - value


def using_a_global(limit):
    return eval("lambda outputs: [each > LIMIT for each in outputs]", {"LIMIT": limit})


def functions():
    return [
        lambda y: y.max(),
        lambda y: y.min(),
        lambda y: y + 1,
        lambda y: y + 2,
        lambda y: y - 2,
        lambda y, k=1: y[k],
        lambda y, k=2: y[k],
        *map(holding, (1, 2, np.zeros(3), np.ones(3), {"a": [1]}, {"a": [2]}, np.max, np.min, Top(1), Top(2))),
        *map(Top, (1, 5)),
        *(Top(count).__call__ for count in (1, 5)),
        *map(using_a_global, (0.1, 0.2)),
        *(functools.partial(np.max, axis=axis) for axis in (0, 1)),
    ]


def test_functions_with_other_code_or_data_differ_and_those_made_again_do_not():
    first, again = (list(map(fingerprint, functions())) for _ in range(2))
    assert first == again and len(set(first)) == len(first)


def test_it_is_the_same_in_each_process_and_wherever_the_function_stands():
    script = "from pipeline.policy.fingerprint import *\nprint(fingerprint(lambda y: y in {'a', 'b', 'c', 'd'}))"
    printed = subprocess.check_output([sys.executable, "-c", script], env=ENVIRONMENT, text=True)
    assert printed.strip() == fingerprint(lambda y: y in {"a", "b", "c", "d"})
