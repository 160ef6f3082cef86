import shutil

import pytest


@pytest.mark.slow
def test_forks_of_a_log_merge_into_one_that_verifies_and_can_be_tuned_further(cli, tuned):
    def run(log, seed):
        return cli("run", tuned.model, "--log", log, "--threads", 1, "--trials", 4, "--seed", seed, "--json").json

    shutil.copy(tuned.log, "fork.db")
    run("fork.db", 1)
    run("other.db", 2)
    assert cli("merge", "all.db", "other.db", tuned.log, "fork.db", "--json").json["added"] > 0
    assert cli("merge", "all.db", "fork.db").out == '0 events added to "all.db"\n'
    run("all.db", 3)
    cli("merge", "other.db", "fork.db", "all.db")
    first, second = (cli("replay", log, "--verify", "--json").json for log in ("all.db", "other.db"))
    assert first["tasks"] == second["tasks"]
    assert sum(task["trials"] for task in first["tasks"]) == 13 + 3 * 4
    assert first["verification"] == second["verification"]
    assert not first["verification"]["skipped"]


def test_a_missing_input_is_refused_before_anything_is_written(refusal, tuned):
    assert "missing.db" in refusal("merge", "all.db", tuned.log, "missing.db")
    assert "IN" in refusal("merge", "all.db")
