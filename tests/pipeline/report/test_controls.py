"""Choosing, sorting and moving about in the report, in Chromium."""

import shlex
from urllib.parse import parse_qs, urlsplit

import pytest

from pipeline.report.findings import findings_of
from tests.support.browser import column
from tests.support.made_up_runs import run, stamped

pytestmark = pytest.mark.slow

IS_UNCOVERED = """node => {
    const {left, right, top, bottom} = node.getBoundingClientRect();
    return [[left + 2, top + 2], [right - 2, bottom - 2]].every(at => node.contains(document.elementFromPoint(...at)));
}"""


def view(page):
    menus = page.eval_on_selector_all("select", "all => all.map(menu => menu.selectedOptions[0].text)")
    return menus, [page.text_content(part) for part in ("h1", "#figures", "#tasks", "#facts", "#listed")]


def test_the_choice_is_in_the_address_and_outlasts_leaving_and_reloading(show):
    page = show(stamped(run(20, 3, name="first"), run(20, 4, name="second", seed=1)))
    opening = view(page)
    page.select_option("#model", index=1)
    page.select_option("#task", index=2)
    page.click("#sort-trials")
    chosen, asked = view(page), parse_qs(urlsplit(page.evaluate("location.href")).fragment)
    assert (page.inner_text("#name"), asked["model"], asked["sort"]) == ("first", ["model of 3"], ["-trials"])
    assert asked["task"][0] in page.inner_text("#facts")

    page.goto("about:blank")
    page.go_back()
    assert view(page) == chosen
    page.click("summary")
    page.select_option("#order", "fastest")
    page.goto("about:blank")
    page.go_back()
    assert view(page) == chosen
    page.reload()
    assert view(page) == chosen

    page.evaluate("location.hash = 'model=gone&task=%3Cb%3E%&sort=constructor'")
    page.locator("#name", has_text="second").wait_for()
    assert view(page) == opening
    page.go_back()
    page.locator("#name", has_text="first").wait_for()
    assert view(page) == chosen


def test_sorting_finds_the_task_furthest_below_the_roof_with_its_key_and_command(show):
    events, log = stamped(run(112, 30)), "it's $(my) <log>.db"  # two tasks have no trial
    findings, page = findings_of(events), show(events, log=log)
    counts = {findings.tasks[part.task].key: part.count for part in findings.models[0].parts}
    timed = [task for task in findings.tasks if task.best_ms]
    assert page.eval_on_selector("#tasks", "table => table.scrollHeight <= table.clientHeight + 1")
    assert sorted(column(page, "tasks", "Key")) == sorted(key[:8] for key in counts)

    by_roof = sorted(timed, key=lambda task: task.roof_ms / task.best_ms)
    page.focus("#sort-roof")
    for order, tasks in [("ascending", by_roof), ("descending", by_roof[::-1])]:
        page.keyboard.press("Enter")
        assert page.text_content(f"th[aria-sort={order}]") == "Of roof"
        assert column(page, "tasks", "Key")[:28] == [task.key[:8] for task in tasks]

    roomiest = max(timed, key=lambda task: counts[task.key] * (task.best_ms - task.roof_ms))
    target = ["--target", "cpu:avx2", "--threads", "4"]
    command = ["tuneline", "run", "MODEL", "--log", log, *target, "--task", roomiest.key]
    page.click("#sort-room")
    assert shlex.split(page.inner_text("#first .command")) == command
    page.locator("#tasks td button").nth(5).click()
    assert column(page, "tasks", "Key")[5] in page.inner_text("#tasks [aria-current=true]")
    assert column(page, "tasks", "Key")[5] in page.inner_text("#facts .command")
    page.locator("#room .trace .point").first.click(force=True)
    page.locator("#facts", has_text=roomiest.key).wait_for()
    assert shlex.split(page.inner_text("#facts .command")) == command


@pytest.mark.parametrize("width", [390, 1200])
def test_names_and_the_focus_stay_visible(show, width):
    page = show(stamped(run(120, 30)), width=width, height=500)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.eval_on_selector("#tasks", "table => table.scrollLeft = table.scrollWidth")
    name = page.locator("#tasks td button").last
    name.evaluate("node => scrollBy(0, node.getBoundingClientRect().top - 200)")
    assert name.evaluate(IS_UNCOVERED)
    assert page.locator("#tasks td").last.evaluate(IS_UNCOVERED)

    name.focus()
    for _ in range(page.locator("#tasks button").count() - 1):
        page.keyboard.press("Shift+Tab")
        assert page.evaluate(f"({IS_UNCOVERED})(document.activeElement)"), page.text_content(":focus")
    assert page.text_content(":focus") == "#"
