import json
import os
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from stages.ir.schedule import Schedule
from store import LogWriter
from tests.support.made_up_runs import run, write_log
from tests.support.processes import ENVIRONMENT


def findings_in(file):
    text = re.search(r'type="application/json">(.*?)</script>', Path(file).read_text(), re.DOTALL)[1]
    return json.loads(text)


def test_the_report_agrees_with_replay_and_with_the_run(cli, tuned):
    assert cli("report", tuned.log, "-o", "r.html").status == 0
    assert os.listdir() == ["r.html"]
    findings, replayed = findings_in("r.html"), cli("replay", tuned.log, "--json").json
    same = ("key", "name", "flops", "default_ms", "best_ms")
    for ours, theirs in zip(findings["tasks"], replayed["tasks"], strict=True):
        assert [ours[name] for name in same] == [theirs[name] for name in same]
        assert ours["schedule"] == str(Schedule.from_json(theirs["schedule"]))
        assert len(ours["trials"]["scores"]) == theirs["trials"]
    (model,), (adoption,) = findings["models"], replayed["adoptions"]
    assert all(model["standing"][name] == adoption[name] for name in ("adopted", "default_ms", "tuned_ms"))
    assert (model["name"], model["trials"], model["seconds"]) == (adoption["name"], 13, tuned.result.seconds)


async def test_a_log_that_is_being_written_gives_what_is_committed(cli):
    async with LogWriter.open("live.db") as writer:
        await writer.append(run(8)[:-2])
        assert cli("report", "live.db").status == 0
    (model,) = findings_in("report.html")["models"]
    assert (model["trials"], model["standing"], model["runs"][0]["stopped"]) == (8, None, None)


@pytest.mark.parametrize(
    ("log", "output", "message"),
    [
        ("missing.db", "r.html", "does not exist"),
        ("foreign.db", "r.html", "another program's database"),
        ("old.html", "r.html", "not a database"),
        ("foreign.db", "old.html", "another program's database"),
        ("a.db", "./a.db", "is the log itself"),
        ("a.db", "link.html", "is the log itself"),
        ("a.db", "a.db-wal", "must end in .html"),
        ("a.db", "foreign.db", "must end in .html"),
        ("a.db", "nowhere/r.html", "cannot write"),
    ],
)
def test_a_wrong_call_is_refused_and_changes_no_file(refusal, log, output, message):
    os.symlink(write_log("a.db", run(4)), "link.html")
    Path("old.html").write_text("an earlier report")
    with closing(sqlite3.connect("foreign.db")) as connection:
        connection.execute("CREATE TABLE other (x)")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in refusal("report", log, "-o", output)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_no_other_command_imports_plotly():
    script = "import sys, pipeline.cli.commands; sys.exit('plotly' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], env=ENVIRONMENT).returncode == 0
