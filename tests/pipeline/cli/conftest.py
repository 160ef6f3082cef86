import json
import os
import signal
import subprocess
import sys
import warnings
from dataclasses import dataclass

import pytest

from pipeline.cli import main
from tests.support.processes import ENVIRONMENT


@dataclass(frozen=True)
class Ended:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out, parse_constant=pytest.fail)


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Calls a command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["tuneline", *map(str, arguments)])
        handler = signal.getsignal(signal.SIGTERM)
        with pytest.raises(SystemExit) as ended, warnings.catch_warnings():
            main()
        signal.signal(signal.SIGTERM, handler)
        return Ended(ended.value.code, *capsys.readouterr())

    return call


@pytest.fixture
def refusal(cli):
    """The one message of a wrong call, which must leave no file."""

    def call(*arguments):
        before, ended = set(os.listdir()), cli(*arguments)
        assert (ended.status, ended.out, set(os.listdir())) == (2, "", before)
        assert [line[:7] for line in ended.err.splitlines() if not line.startswith(" ")] == ["error: "]
        return ended.err

    return call


@pytest.fixture
def start(tmp_path):
    """Starts a command as a process of its own, in an empty folder."""
    started = []

    def call(*arguments, **options):
        defaults = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "env": ENVIRONMENT}
        # A shell's background job inherits an ignored SIGINT, and Python would leave it so.
        handler = signal.signal(signal.SIGINT, signal.default_int_handler)
        command = [sys.executable, "-m", "pipeline", *map(str, arguments)]
        started.append(subprocess.Popen(command, cwd=tmp_path, text=True, **defaults | options))
        signal.signal(signal.SIGINT, handler)
        return started[-1]

    yield call
    for process in started:
        with process:
            process.kill()
