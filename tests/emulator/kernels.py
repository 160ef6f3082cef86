"""Running generated CUDA kernels on the host, and holding them to the reference."""

import dataclasses
import random

import numpy as np

from stages.build import compiler, space_of
from stages.check.comparison import task_mismatch
from stages.create.partition.tasks import plan_of
from stages.ir import Target
from stages.run.random_inputs import fill_arguments
from tests.emulator.jobs import Job, run_jobs


def function_of(task, target, schedule=None, edit=str):
    """A Function whose code is the text that NVRTC would get, after `edit`."""
    return compiler.assemble(task, target, schedule, lambda source: edit(source).encode())


def add_call(job, function, inputs):
    """Pack and launch on buffers of the job, and return those of the output and the status."""
    (type,), source = function.outputs, function.code.decode()
    output = job.poisoned(type.shape, type.dtype.numpy)
    buffers = [*inputs, output, *(job.poisoned(packing.nbytes) for packing in function.packings)]
    scratch, status = job.poisoned(function.shared_scratch), job.buffer(np.int32(0), writable=True)
    for symbol in (*(packing.symbol for packing in function.packings), *function.kernels):
        launch = function.launches[symbol]
        arguments = [*(buffers[number] for number in launch.buffers), scratch, status]
        job.launch(source, symbol, launch.blocks, launch.threads, launch.shared_bytes, arguments)
    return output, status


def emulate(calls):
    """The output and status of each (function, input arrays, label), from one compilation."""
    jobs = [Job(label) for _, _, label in calls]
    places = [
        add_call(job, function, [job.buffer(array) for array in arrays])
        for job, (function, arrays, _) in zip(jobs, calls, strict=True)
    ]
    return [(got[output], int(got[status])) for got, (output, status) in zip(run_jobs(jobs), places, strict=True)]


def assert_all_right(trials, seed=0, edit=str):
    """Each trial is (task, target, schedule), and the schedule may be None for the default."""
    inputs = {task: fill_arguments(task.graph, seed) for task, _, _ in trials}
    calls = [
        (function_of(task, target, schedule, edit), inputs[task].values(), f"{schedule} on {target}\n{task.graph}")
        for task, target, schedule in trials
    ]
    for (task, target, _), (_, _, label), (result, status) in zip(trials, calls, emulate(calls), strict=True):
        assert status == 0, f"status {status}\n{label}"
        problem = task_mismatch(task.graph, inputs[task], {task.output: result}, target)
        assert problem is None, f"{problem}\n{label}"


def assert_right(task, target="cuda:sm_90", schedule=None, seed=0, edit=str):
    assert_all_right([(task, Target.parse(target) if isinstance(target, str) else target, schedule)], seed, edit)


def drawn_trials(graph, template, seed, schedules=2, *, tf32=False, wanted=lambda schedule: True):
    """For each task of the template, on a drawn GPU. Few multiprocessors bring out large tiles in small tasks."""
    dice = random.Random(f"target {seed}")
    target = Target.parse(f"cuda:{dice.choice(('sm_80', 'sm_86', 'sm_90'))}{'+tf32' * tf32}")
    target = dataclasses.replace(target, multiprocessors=dice.choice((2, target.multiprocessors)))
    trials = []
    for task in plan_of(graph, target=target).tasks.values():
        space = [each for each in space_of(task, target) if each.template == template and wanted(each)]
        trials += [(task, target, schedule) for schedule in dice.sample(space, min(schedules, len(space)))]
    assert trials
    return trials


def assert_drawn_schedules_are_right(graph, template, seed, schedules=2, **keywords):
    assert_all_right(drawn_trials(graph, template, seed, schedules, **keywords), seed)


def run_model(graph, inputs, target="cuda:sm_90"):
    """The outputs of a whole graph's default kernels, with every tensor an allocation of its own."""
    job, target = Job(graph.name), Target.parse(target)
    plan = plan_of(graph, target=target)
    arrays, types = {**plan.graph.constants, **inputs}, plan.graph.types
    functions = {key: function_of(task, target) for key, task in plan.tasks.items()}
    places, statuses = {}, []

    def place(name):
        name = plan.views.get(name, name)
        if name not in places:
            places[name] = job.buffer(arrays[name] if types[name].size else np.empty(0))
        return places[name]

    for step in plan.steps:
        places[step.output], status = add_call(job, functions[step.task], [place(name) for name in step.inputs])
        statuses.append(status)
    (got,) = run_jobs([job])
    assert not any(got[status] for status in statuses)
    return {
        name: got[places[result]].reshape(types[name].shape)
        if types[name].size
        else np.empty(types[name].shape, types[name].dtype.numpy)
        for name, result in zip(plan.graph.outputs, plan.results, strict=True)
    }
