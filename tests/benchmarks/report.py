"""How a report copes with a large log: writing it, its size, loading it, and switching task.

python -m tests.benchmarks.report [--trials N] [--tasks N]

The log is made up. By default it has 100,000 trials over 20 tasks, of which a twentieth fail.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support.browser import chromium, opened
from tests.support.made_up_runs import run, write_log

PAINTED = "() => new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
CHOOSE = """place => {
    const select = document.getElementById("task");
    select.selectedIndex = place;
    select.dispatchEvent(new Event("change"));
}"""
ZOOM = "range => { Plotly.relayout('trials', {'xaxis.range': range}) }"


def seconds_until_painted(page, script, argument):
    start = time.perf_counter()
    page.evaluate(script, argument)
    page.evaluate(PAINTED)
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=100_000)
    parser.add_argument("--tasks", type=int, default=20)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        log = write_log(Path(folder, "large.db"), run(options.trials, options.tasks, failing=0.05))
        file, start = Path(folder, "report.html"), time.perf_counter()
        subprocess.run([sys.executable, "-m", "pipeline", "report", log, "-o", file], check=True, capture_output=True)
        print(f"writing: {time.perf_counter() - start:.1f} s for {file.stat().st_size / 1e6:.1f} MB")

        start = time.perf_counter()
        tab = opened(browser, file)
        tab.page.evaluate(PAINTED)
        print(f"loading: {time.perf_counter() - start:.1f} s")
        tab.page.locator("#detail").scroll_into_view_if_needed()
        switches = [seconds_until_painted(tab.page, CHOOSE, place) for place in reversed(range(options.tasks))]
        print(f"switching task: {statistics.median(switches):.2f} s, and {max(switches):.2f} s at worst")
        print(f"zooming: {seconds_until_painted(tab.page, ZOOM, [0, options.trials / options.tasks / 4]):.2f} s")
        sys.exit("\n".join(tab.problems) or None)


if __name__ == "__main__":
    main()
