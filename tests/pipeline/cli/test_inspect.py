import os

import llvmlite.binding as llvm
import pytest

from tests.support.small_models import perceptron, saved


def test_the_tasks_are_listed_and_no_file_is_written(cli, tuned):
    out = cli("inspect", tuned.model).out
    assert all(task.key[:8] in out and task.name in out for task in tuned.result.tasks)
    assert "2 tasks in 3 steps" in out
    assert not os.listdir()


@pytest.mark.parametrize("flags", [("--dim", "batch=8"), ("--shape", "x=8x96")])
def test_either_flag_sizes_an_open_dimension(cli, tuned, flags):
    tasks = cli("inspect", saved(perceptron("batch"), "open.onnx"), *flags, "--json").json["tasks"]
    assert [(task["key"], task["count"]) for task in tasks] == [(task.key, task.count) for task in tuned.result.tasks]


@pytest.mark.parametrize("target", ["cpu", "cpu:avx2", "cpu:neon"])
def test_code_prints_only_source_and_for_any_processor(cli, tuned, target):
    module = llvm.parse_assembly(cli("inspect", tuned.model, "--code", "--target", target).out)
    assert {f"task_{task.key}_0" for task in tuned.result.tasks} <= {function.name for function in module.functions}


def test_code_and_json_exclude_each_other(refusal, tuned):
    assert "exclude" in refusal("inspect", tuned.model, "--code", "--json")
