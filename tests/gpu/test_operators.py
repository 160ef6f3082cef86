import random
import subprocess
import sys

import pytest

from stages.build import build_function, space_of
from stages.check.comparison import task_mismatch
from stages.create.partition.tasks import plan_of
from stages.host import system
from stages.ir import Target
from stages.run.timing import make_inputs, measure
from tests.stages.build.cuda.families import FAMILIES, cnn, transformer_block
from tests.support.kernels import assert_compiles_to_the_reference

pytestmark = pytest.mark.gpu

_MOST_CONTEXTS = 8  # each takes some hundreds of megabytes of the GPU's memory


@pytest.mark.parametrize("name", FAMILIES)
def test_drawn_schedules_of_drawn_tasks_match_the_reference(name):
    family = FAMILIES[name]
    target, tried = Target.parse("cuda+tf32" if family.tf32 else "cuda"), 0
    for seed in range(family.seeds):
        for task in plan_of(family.draw(seed), target=target).tasks.values():
            space = [each for each in space_of(task, target) if each.template == family.template]
            for schedule in random.Random(seed).sample(space, min(1, len(space))):
                inputs, tried = make_inputs(task, seed, {}), tried + 1
                outputs = measure(task, target, [build_function(task, target, schedule)], inputs, 1, False).outputs
                problem = outputs.breach() or task_mismatch(task.graph, inputs.arrays(), outputs.arrays(), target)
                assert problem is None, f"{problem}\n{schedule}\n{task.graph}"
    assert tried


@pytest.mark.parametrize("network", [cnn, transformer_block])
def test_a_whole_network_matches_the_reference(network):
    assert_compiles_to_the_reference(network(), target="cuda")


def test_no_node_test_of_onnx_is_wrong():
    processes = str(min(system.usable_cores(), _MOST_CONTEXTS))
    command = [sys.executable, "-m", "tests.support.node_suite", "--target", "cuda", "--processes", processes]
    done = subprocess.run(command, capture_output=True, text=True)
    failures = [line for line in done.stdout.splitlines() if not line.startswith("unsupported")]
    assert done.returncode == 0, "\n".join([*failures, done.stderr])
