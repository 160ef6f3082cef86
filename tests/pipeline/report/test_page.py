"""The report in Chromium. Every test also fails on an error in the console, a dialog or a request."""

import re

import pytest
from msgspec.structs import replace

from pipeline.report.findings import findings_of
from pipeline.report.page import page_of
from stages.host.gpu import TYPICAL_GPUS
from stages.ir.schedule import Schedule
from stages.ir.target import CudaTarget
from store import read_events, replay
from tests.support.browser import CHROMIUM, chromium, opened
from tests.support.made_up_runs import run, stamped

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="there is no chromium on the PATH")

CHARTS = ["latency", "shares", "roofline", "budget", "timeline", "failures", "trials"]
MARKUP = [
    "</script><script>alert(1)</script>",
    "<!--<script>",
    "<img src=x onerror=alert(1)>",
    '<a href="x">a</a><b>b</b><br>',
    "%{x} $x$ ${log} &lt; \\u003c",
]


@pytest.fixture(scope="module")
def browser(tuned):
    """After `tuned`, which cannot start its event loop while Playwright's runs."""
    with chromium() as started:
        yield started


@pytest.fixture
def show(browser, tmp_path):
    tabs = []

    def call(events, log="tuning.db", **options):
        (file := tmp_path / "report.html").write_bytes(page_of(findings_of(events), log))
        tabs.append(opened(browser, file, **options))
        return tabs[-1].page

    yield call
    for tab in tabs:
        tab.page.close()
        assert tab.problems == []


def rows(page, table):
    return page.eval_on_selector_all(f"#{table} tbody tr", "all => all.map(r => [...r.cells].map(c => c.textContent))")


def drawn(page):
    return page.eval_on_selector_all(".chart:not([hidden]):has(.trace, .hm)", "all => all.map(chart => chart.id)")


def hover_text(page, chart, trace, point):
    script = """([id, curveNumber, pointNumber]) => {
        const chart = document.getElementById(id), {yaxis} = chart._fullData[curveNumber];
        Plotly.Fx.unhover(chart);  // or a hover soon after another is put off, and the old text is read
        Plotly.Fx.hover(chart, [{curveNumber, pointNumber}], "x" + yaxis);
    }"""
    page.evaluate(script, [chart, trace, point])
    return page.text_content(f"#{chart} .hovertext")


def packed(text):
    """Hovers are wrapped."""
    return "".join(text.split())


def is_sensible(page):
    fits = page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    return fits and not re.search(r"\b(NaN|undefined|null|false|Infinity)\b|\[object", page.inner_text("body"))


@pytest.mark.slow
def test_a_real_run_shows_the_figures_of_replay_and_works_by_keyboard(show, tuned):
    page, state = show(read_events(tuned.log)), replay(tuned.log)
    before, after, _, trials, _ = page.locator("#figures b").all_text_contents()
    times = [float(each.removesuffix(" ms")) for each in (before, after)]
    assert (times, trials) == (pytest.approx([tuned.result.default_ms, tuned.result.tuned_ms], rel=0.006), "13")
    assert page.inner_text("h1") == f"{tuned.result.model} on {tuned.result.target}"
    assert drawn(page) == [each for each in CHARTS if each != "failures"]
    assert "assumed" in page.inner_text("#roofline-note")
    tasks = {task.defined.name: task for task in state.tasks.values()}
    for _, name, _, trials, default_ms, best_ms, *_ in rows(page, "tasks"):
        expected = [tasks[name].trials, tasks[name].default_ms, tasks[name].best_ms]
        assert [int(trials), float(default_ms), float(best_ms)] == pytest.approx(expected, rel=0.006)

    page.locator("#tasks button").first.focus()
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    second = tasks[rows(page, "tasks")[1][1]]
    assert str(Schedule.from_json(second.schedule)) in page.inner_text("#facts")
    tried = [each for each in read_events(tuned.log) if each.kind == "trial" and each.task == second.defined.task]
    assert [row[2] for row in rows(page, "listed")] == [str(Schedule.from_json(each.schedule)) for each in tried]
    page.keyboard.press("ArrowUp")
    assert second.defined.task not in page.inner_text("#facts")
    page.locator("#shares .trace .point").nth(1).click(force=True)
    page.locator("#facts", has_text=second.defined.task).wait_for()
    assert is_sensible(page)


@pytest.mark.slow
def test_names_with_markup_stay_text_everywhere(show):
    everything = " ".join(MARKUP)
    names = iter(MARKUP)
    changes = {
        "run_started": lambda: {"name": everything, "settings": {"scheduler": everything}},
        "task": lambda: {"name": next(names)},
        "trial": lambda: {"reason": everything, "schedule": {"template": everything, everything: everything}},
        "retired": lambda: {"reason": everything},
        "adoption": lambda: {"adopted": False, "reason": everything},
        "run_finished": lambda: {"stopped": everything},
    }
    own = run(60, len(MARKUP), failing=0.4)
    events = stamped(run(0), [replace(each, target=everything, **changes.get(each.kind, dict)()) for each in own])
    page = show(events, log=f"{everything}\udcff")

    assert page.title().startswith(f"{everything} on {everything}")
    for part in (".source", "#name", "#target", "#model", "#verdict", "#retired", "#reasons", "#listed", "#runs"):
        assert everything in page.text_content(part), part
    listed = [row[1] for row in rows(page, "tasks")]
    assert sorted(listed) == sorted(MARKUP)
    labels = [f"#{place} {name}" for place, name in enumerate(listed, 1)]
    assert page.locator("#task option").all_text_contents() == labels
    for chart in ("shares", "budget"):
        assert page.locator(f"#{chart} .ytick").all_text_contents() == labels
    for place, label in enumerate(labels):
        for chart, trace, point in [("shares", 0, place), ("budget", 1, place), ("roofline", 1, place)]:
            assert packed(label) in packed(hover_text(page, chart, trace, point))
    assert packed(labels[-1]) in packed(hover_text(page, "timeline", 2, 0))
    for chart, trace in [("latency", 3), ("trials", 0), ("trials", 2)]:
        assert packed(everything) in packed(hover_text(page, chart, trace, 0))
    assert (page.locator("img, a").count(), page.locator("script").count()) == (0, 3)
    assert is_sensible(page)


@pytest.mark.slow
def test_every_kind_of_run_gives_a_sensible_page_on_a_narrow_screen(show):
    gpu = CudaTarget.of(TYPICAL_GPUS["sm_90"])
    opening, task, *rest = run(4, 1, name="unknown", peaks={})
    unknown = [replace(each, target="new") for each in (opening, replace(task, target_definition={}), *rest)]
    runs = [
        unknown,
        run(0, 0, name="no tasks"),
        run(0, 2, name="no trials", target=CudaTarget.of(TYPICAL_GPUS["sm_80"]))[:3],
        run(8, 2, name="only failures", target=gpu, failing=1, peaks={})[:-2],
        run(60, 30, name="resumed", failing=0.2),
        run(20, 30, name="resumed", seed=1)[:-2],
    ]
    page = show(stamped(*runs), width=360)
    expected = [
        ("resumed", CHARTS, "The last run is still going, or was killed", "laid end to end"),
        ("only failures", ["budget", "timeline", "failures", "trials"], "Not confirmed.", "8 of 8 trials failed"),
        ("no trials", [], "Not confirmed.", "There were no trials"),
        ("no tasks", [], "Adopted.", "0 tasks"),
        (
            "unknown",
            [each for each in CHARTS if each != "failures"],
            "Adopted.",
            "The roof of this target is not known",
        ),
    ]
    for place, (name, charts, verdict, words) in enumerate(expected):
        page.select_option("#model", index=place)
        assert (page.inner_text("#name"), drawn(page)) == (name, charts)
        assert verdict in page.inner_text("#verdict")
        assert words.lower() in page.inner_text("main").lower()
        assert is_sensible(page), name


@pytest.mark.slow
def test_of_many_trials_few_are_drawn_and_the_best_is_among_them_and_zooming_shows_all(show):
    events = stamped(run(6000, 1))
    scores = [each.score for each in events if each.kind == "trial"]
    page = show(events)

    def points():
        return dict(page.eval_on_selector("#trials", "({data: [{x, y}]}) => x.map((each, at) => [each, y[at]])"))

    overview = points()
    assert len(overview) < len(scores) / 2
    assert min(overview.values()) == min(scores)
    slowest = max(overview, key=overview.get)
    page.locator("#trials .scatterlayer .point").nth(list(overview).index(slowest)).hover(force=True)
    assert f"Trial {slowest:,}" in page.text_content("#trials .hovertext")
    # Plotly times a double click by the clock, and a busy machine may deliver the two clicks seconds apart.
    page.evaluate("Plotly.setPlotConfig({doubleClickDelay: 1e6}); drawTrials()")
    page.evaluate("Plotly.relayout('trials', {'xaxis.range': [100.5, 300.5]}).then(() => {})")
    assert points() == {number: scores[number - 1] for number in range(101, 301)}
    page.locator("#trials .nsewdrag").first.dblclick(force=True)
    page.wait_for_function("() => document.getElementById('trials').data[0].x.length > 200")
    assert points() == overview

    page.click("summary")
    page.select_option("#order", "fastest")
    page.click("#next")
    assert [float(row[1]) for row in rows(page, "listed")] == pytest.approx(sorted(scores)[25:50], abs=6e-4)


@pytest.mark.slow
def test_an_empty_log_says_so_and_the_policy_allows_no_source_but_the_page_itself(show):
    page = show([])
    assert "no runs yet" in page.inner_text("body")
    policy = page.get_attribute("meta[http-equiv=Content-Security-Policy]", "content")
    sources = {name: set(allowed) for name, *allowed in map(str.split, policy.split(";"))}
    assert sources["default-src"] == {"'none'"}
    assert all(each.startswith("'sha256-") for each in sources.pop("script-src"))
    assert set().union(*sources.values()) == {"'none'", "'unsafe-inline'", "data:"}
