"""Running commands against the clock, and writing down how they end. It needs only the standard library."""

import contextlib
import os
import re
import signal
import subprocess
import tempfile
import time
from collections import Counter
from dataclasses import dataclass

# A command reports a case with a line that begins with one of these, and figures as the rows of a table.
_CASE = re.compile(r"(passed|skipped|unsupported|failed|wrong|crashed) +\S")
_SHOWN = ("skipped ", "failed ", "wrong ", "crashed ", "| ")
_BAD = {"failed", "wrong", "crashed"}
_MOST_SHOWN = 20  # lines of one step in the summary
_LAST_WORDS = 5
_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Phase:
    """Steps that run side by side. They have `seconds`, and what earlier phases left over."""

    seconds: float
    commands: dict[str, list]  # by the step's name


class Step:
    def __init__(self, name, command):
        self.name, self._command = name, command
        self.status, self.seconds, self.lines = "not started", 0.0, []

    def start(self):
        # A pipe would stay open for as long as any process that the command left behind.
        self._output, self._read = tempfile.TemporaryFile(), 0  # noqa: SIM115 (closed in `stop`)
        self._process = subprocess.Popen(
            list(map(str, self._command)),
            stdin=subprocess.DEVNULL,
            stdout=self._output,
            stderr=subprocess.STDOUT,
            env=os.environ | {"PYTHONUNBUFFERED": "1"},
            start_new_session=True,
        )
        self.status, self._started = "running", time.monotonic()

    def advance(self, deadline):
        """The lines that it has printed since the last call."""
        code, self.seconds = self._process.poll(), time.monotonic() - self._started
        is_over = code is not None or time.monotonic() >= deadline
        data = os.pread(self._output.fileno(), os.fstat(self._output.fileno()).st_size - self._read, self._read)
        data = data if is_over else data[: data.rfind(b"\n") + 1]
        self._read += len(data)
        self.lines += (lines := data.decode(errors="replace").splitlines())
        if is_over:
            success = "skipped" if self.counts.keys() == {"skipped"} else "passed"
            self.stop("out of time" if code is None else "failed" if code or self.counts.keys() & _BAD else success)
        return lines

    @property
    def counts(self):
        return Counter(found[1] for found in map(_CASE.match, self.lines) if found)

    def stop(self, status):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        with contextlib.suppress(subprocess.TimeoutExpired):  # a process that is stuck in the driver does not end
            self._process.wait(1)
        self._output.close()
        self.status = status


def succeeded(steps):
    statuses = {step.status for step in steps}
    return statuses - {"skipped"} == {"passed"}


def summary(steps):
    """What stands out of each step, and then a table of all. That comes last, where a terminal shows it."""
    parts, table = [], ["| step | result | seconds | cases |", "| --- | --- | --- | --- |"]
    for step in steps:
        counts = step.counts
        cases = ", ".join(f"{count} {outcome}" for outcome, count in counts.items())
        table.append(f"| {step.name} | {step.status} | {step.seconds:.0f} | {cases} |")
        shown = [line for line in step.lines if line.startswith(_SHOWN)]
        shown.sort(key=lambda line: line.startswith("skipped "))
        if len(shown) > _MOST_SHOWN:
            shown[_MOST_SHOWN:] = [f"and {len(shown) - _MOST_SHOWN} more"]
        if step.status in ("failed", "out of time") and not counts.keys() & _BAD:
            shown += [line for line in step.lines[-_LAST_WORDS:] if line not in shown]
        if shown:
            parts.append("\n".join([f"## {step.name}", "```", *(line[:240] for line in shown), "```"]))
    return "\n\n".join([*parts, "\n".join(table)]) + "\n"


def run(phases, folder):
    """The steps, once all have ended. log.txt and summary.md in the folder are up to date all the while."""
    groups = [[Step(*each) for each in phase.commands.items()] for phase in phases]
    steps, deadline = [step for group in groups for step in group], time.monotonic()

    def write_summary():
        (partial := folder / "summary.part").write_text(summary(steps), "utf-8")
        partial.replace(folder / "summary.md")

    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "log.txt", "w", buffering=1, encoding="utf-8") as log:
        try:
            for phase, group in zip(phases, groups, strict=True):
                deadline += phase.seconds
                for step in group:
                    step.start()
                write_summary()
                while running := [step for step in group if step.status == "running"]:
                    time.sleep(_POLL_SECONDS)
                    for step in running:
                        log.writelines(lines := [f"[{step.name}] {line}\n" for line in step.advance(deadline)])
                        if step.status != "running":
                            print(f"{step.name}: {step.status} after {step.seconds:.0f} s", flush=True)
                        if lines or step.status != "running":
                            write_summary()
        finally:
            for step in steps:
                if step.status == "running":
                    step.stop("interrupted")
            write_summary()
    return steps
