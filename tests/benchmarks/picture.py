"""The README's picture: the top of a log's report.

python -m pipeline run --log resnet18.db
python -m tests.benchmarks.picture resnet18.db [docs/run.png]
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.browser import chromium, opened

WIDTH, BORDER = 1200, 16


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log")
    parser.add_argument("picture", nargs="?", type=Path, default=Path(__file__).parents[2] / "docs" / "run.png")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        file = Path(folder, "report.html")
        command = [sys.executable, "-m", "pipeline", "report", options.log, "-o", file]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        page = opened(browser, file, WIDTH).page
        top = page.locator("main > .pair").bounding_box()
        clip = {"x": 0, "y": 0, "width": WIDTH, "height": int(top["y"] + top["height"]) + BORDER - 1}
        page.screenshot(path=options.picture, clip=clip, full_page=True)
    print(f"{options.picture}: {options.picture.stat().st_size / 1000:.0f} KB")


if __name__ == "__main__":
    main()
