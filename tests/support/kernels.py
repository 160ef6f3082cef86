"""Running generated code, and holding it to the reference."""

import dataclasses
import random

import numpy as np

import pipeline
from stages.build import build_function, space_of
from stages.check.comparison import mismatch, model_tolerance, task_mismatch
from stages.create import NetBuilder
from stages.create.partition.tasks import plan_of
from stages.flow.tensors import SharedTensors
from stages.ir import DType, Target, TensorType
from stages.ir.reference import reference
from stages.run.instruction import call
from stages.run.random_inputs import fill_arguments


def _can_run(name):
    try:
        Target.parse(name).require_runnable()
    except pipeline.PipelineError:
        return False
    return True


RUNNABLE = [name for name in ("cpu:avx512", "cpu:avx2", "cpu:sse4", "cpu:neon") if _can_run(name)]
_EXTENDED = ("cpu:avx512+vnni", "cpu:avx512+vnni+bf16", "cpu:avx2+vnni", "cpu:neon+dot")
RUNNABLE_WITH_DOTS = RUNNABLE + list(filter(_can_run, _EXTENDED))


def fixed_target(isa="avx512", threads=2):
    """For tests of what the cost model chooses. `Target.parse` has the host's caches, whatever it is given."""
    return Target(isa, "generic", threads, 32 << 10, 1 << 20)


def run_fenced(function, arrays, threads):
    """The output of one call. All that the code writes starts as poison and lies between guard bands."""
    sizes = {f"packed{number}": packing.nbytes for number, packing in enumerate(function.packings)}
    sizes["scratch"] = function.scratch(threads)
    types = {"output": function.outputs[0]} | {name: TensorType((size,), DType.UINT8) for name, size in sizes.items()}
    fenced = SharedTensors.poisoned(types)
    *written, scratch = fenced.arrays(writable=True).values()
    symbols = [*(packing.symbol for packing in function.packings), *function.kernels]
    assert call(function, symbols, [*arrays, *written], threads, scratch) == 0
    assert fenced.breach() is None
    return written[0]


def assert_drawn_schedules_are_right(graph, template, seed, schedules=2, targets=RUNNABLE, threads=None):
    """For each task of the template, on a drawn target. Small caches bring out the blocking in small tasks."""
    dice = random.Random(f"target {seed}")
    target = Target.parse(dice.choice(targets), threads=threads or dice.randint(1, 5))
    l1, l2 = dice.choice(((2 << 10, 16 << 10), (32 << 10, 1 << 20)))
    target = dataclasses.replace(target, l1_bytes=l1, l2_bytes=l2)
    tasks = plan_of(graph).tasks.values()
    spaces = {task: [each for each in space_of(task, target) if each.template == template] for task in tasks}
    assert any(spaces.values())
    for task, space in spaces.items():
        inputs = fill_arguments(task.graph, seed)
        for schedule in dice.sample(space, min(schedules, len(space))):
            result = run_fenced(build_function(task, target, schedule), inputs.values(), target.threads)
            problem = task_mismatch(task.graph, inputs, {task.output: result})
            assert problem is None, f"{problem}\n{schedule} on {target}\n{task.graph}"


def assert_compiles_to_the_reference(graph, seed=0, **keywords):
    inputs = fill_arguments(graph, seed)
    outputs = pipeline.compile(graph, **keywords).run(inputs)
    assert {name: TensorType.of(array) for name, array in outputs.items()} == {
        name: graph.types[name] for name in graph.outputs
    }
    problem = mismatch(outputs, reference(graph, inputs), model_tolerance(graph))
    assert problem is None, f"{problem}\n{graph}"


def graph_of(make, *shapes, dtype="float32"):
    """The graph of `make(builder, *inputs)`. Its inputs are x0, x1 and so on, and its output is y."""
    b = NetBuilder()
    return b.build({"y": make(b, *(b.input(f"x{number}", shape, dtype) for number, shape in enumerate(shapes)))})


def only_task(make, *shapes, dtype="float32"):
    (task,) = plan_of(graph_of(make, *shapes, dtype=dtype)).tasks.values()
    return task


def computed(make, *arrays, target="cpu"):
    """`make(builder, *inputs)`, compiled and run on the arrays."""
    b = NetBuilder()
    inputs = {f"x{number}": np.asarray(array) for number, array in enumerate(arrays)}
    graph = b.build({"y": make(b, *(b.input(name, array.shape, array.dtype) for name, array in inputs.items()))})
    return pipeline.compile(graph, target=target).run(inputs)["y"]


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape, np.float32)
