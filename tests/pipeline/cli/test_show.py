import pytest


@pytest.mark.parametrize("call", [lambda task: task.key[:8], lambda task: task.name], ids=["key", "name"])
def test_a_task_s_subgraph_schedule_and_code_come_from_the_log_alone(cli, tuned, copied_log, call):
    task = tuned.result.tasks[0]
    out = cli("show", copied_log, call(task)).out
    for text in (str(task.subgraph), str(task.schedule), f"define i32 @task_{task.key}"):
        assert text in out


def test_assembly_replaces_the_ir(cli, tuned):
    key = tuned.result.tasks[0].key
    out = cli("show", tuned.log, key, "--assembly").out
    assert f"task_{key}_0:" in out
    assert "define i32" not in out


@pytest.mark.parametrize(("task", "message"), [("nothing", "no task matches"), ("", "2 tasks match")])
def test_the_task_must_be_exactly_one(refusal, tuned, task, message):
    assert message in refusal("show", tuned.log, task)


def test_top_lists_the_best_schedules_in_place_of_the_code(cli, tuned):
    task = tuned.result.tasks[0]
    title, *rows = cli("show", tuned.log, task.key, "--top", 2).out.strip().split("\n\n")[-1].splitlines()
    assert (title.split(), len(rows)) == (["score", "ms", "retimed", "schedule"], 2)
    assert rows[0].endswith(str(task.schedule))


def test_top_has_no_assembly(refusal, tuned):
    assert "Leave out one" in refusal("show", tuned.log, tuned.result.tasks[0].key, "--top", 2, "--assembly")
