"""A plugin of pytest that runs the tests in forked processes, and prints each outcome as soon as it is known."""

import pytest
from _pytest.runner import runtestprotocol

from tests.support.isolation import Lost, isolated


def pytest_addoption(parser):
    parser.addoption("--processes", type=int, default=1)
    parser.addoption("--limit", type=float, help="seconds for one test")


def outcome_of(reports):
    """Of a test's setup, call and teardown together, with the reason and what it printed."""
    for report in reports:
        if report.failed:
            crash = getattr(report.longrepr, "reprcrash", None)
            reason = (crash.message if crash else report.longreprtext).partition("\n")[0]
            return "failed", f": {reason}\n{report.longreprtext}\n{report.capstdout}{report.capstderr}"
    skipped = next((report for report in reports if report.skipped), None)
    return ("skipped", f": {skipped.longrepr[2].removeprefix('Skipped: ')}") if skipped else ("passed", "")


@pytest.hookimpl(tryfirst=True)
def pytest_runtestloop(session):
    option = session.config.option
    shares = [session.items[first :: option.processes] for first in range(option.processes)]
    following = {item: after for share in shares for item, after in zip(share, [*share[1:], None], strict=False)}

    def run(item):
        return outcome_of(runtestprotocol(item, log=False, nextitem=following[item]))

    for item, result in isolated(run, shares, lambda result: result[0] == "failed", option.limit):
        outcome, details = ("failed", f": {result.reason}") if isinstance(result, Lost) else result
        session.testsfailed += outcome == "failed"
        print(f"{outcome} {item.nodeid}{details}", flush=True)
    return True
