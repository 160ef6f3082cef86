import pytest

from pipeline.report.findings import findings_of
from pipeline.report.page import page_of
from tests.support.browser import CHROMIUM, chromium, opened


@pytest.fixture(scope="module")
def browser(tuned):
    """After `tuned`, which cannot start its event loop while Playwright's runs."""
    if not CHROMIUM:
        pytest.skip("there is no chromium on the PATH")
    with chromium() as started:
        yield started


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report. The test fails on an error in the console, a dialog or a request."""
    tabs = []

    def call(events, log="tuning.db", **options):
        (file := tmp_path / "report.html").write_bytes(page_of(findings_of(events), log))
        tabs.append(opened(browser, file, **options))
        return tabs[-1].page

    yield call
    for tab in tabs:
        tab.page.close()
        assert tab.problems == []
