"""The report in Chromium."""

import re
from collections import Counter

import pytest
from msgspec.structs import replace

from stages.host.gpu import TYPICAL_GPUS
from stages.ir.schedule import Schedule
from stages.ir.target import CudaTarget
from store import read_events, replay
from tests.support.browser import column, rows
from tests.support.made_up_runs import PEAKS, run, stamped, study, within

CHARTS = ["latency", "shares", "roofline", "budget", "timeline", "failures", "trials"]
MARKUP = [
    "</script><script>alert(1)</script>",
    "<!--<script>",
    "<img src=x onerror=alert(1)>",
    '<a href="x">a</a><b>b</b><br>',
    "%{x} $x$ ${log} &lt; \\u003c",
]


def drawn(page):
    charts = ".chart:not([hidden], #room):has(.trace, .hm)"  # whether a task has room depends on the machine
    return page.eval_on_selector_all(charts, "all => all.map(chart => chart.id)")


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
    columns = (column(page, "tasks", title) for title in ("Task", "Trials", "Default ms", "Best ms"))
    for name, trials, default_ms, best_ms in zip(*columns, strict=True):
        expected = [tasks[name].trials, tasks[name].default_ms, tasks[name].best_ms]
        assert [int(trials), float(default_ms), float(best_ms)] == pytest.approx(expected, rel=0.006)

    page.locator("#tasks td button").first.focus()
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
        ("no tasks", [], "Nothing changed.", "0 tasks"),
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


@pytest.mark.slow
def test_whether_to_tune_longer_is_one_sentence_on_the_first_screen(show):
    page = show(stamped(run(8, 30, name="other"), run(40, 20)), width=390, height=664)
    sentence = "Tune longer? Yes: the run reached its limit of trials, and 10 of 20 tasks have had no trial."
    assert page.inner_text("#advice") == sentence
    box = page.locator("#advice").bounding_box()
    assert box["y"] + box["height"] < 664
    assert "may gain more" not in page.inner_text("main")


@pytest.mark.slow
def test_the_latency_line_is_lifted_over_what_another_model_gained(show):
    page = show(stamped(run(12, 2), run(200, 3, name="other", seed=1), run(0, 2)))
    *_, before, gap, after, _ = page.eval_on_selector("#latency", "({data}) => data[0].y")
    assert (gap, after < before) == (None, True)
    assert packed("other models' runs") in packed(hover_text(page, "latency", 4, 0))
    assert "other models' runs" in page.inner_text("#latency-note")


@pytest.mark.slow
def test_times_of_the_tasks_and_of_the_model_that_disagree_are_explained(show):
    *events, adoption, end = run(40)
    assert "differ" not in show(stamped([*events, adoption, end])).inner_text("#latency-note")
    slow = replace(adoption, default_ms=2 * adoption.default_ms, tuned_ms=2 * adoption.tuned_ms)
    assert "trust tuneline bench" in show(stamped([*events, slow, end])).inner_text("#latency-note")


@pytest.mark.slow
def test_an_outcome_with_no_words_of_its_own_is_shown_and_is_no_failure(show):
    outcomes = {"wrong": "declined", "crashed": "put_off", "timed_out": "constructor"}
    events = [
        replace(each, outcome=outcomes.get(each.outcome, each.outcome)) if each.kind == "trial" else each
        for each in run(24, 1, failing=0.6)
    ]
    counts = Counter(each.outcome for each in events if each.kind == "trial")
    page = show(stamped(events))
    assert f"{counts['build_failed']} failed" in page.inner_text("#figures")
    assert f"{counts['declined']} declined, {counts['put_off']} put off" in page.inner_text("#failures-note")
    words = {"Build failed", "Constructor", "Declined", "Put off"}
    assert set(column(page, "reasons", "Kind")) == words
    assert {each.partition(":")[0] for each in column(page, "listed", "Outcome")} == words | {"Right"}
    assert page.eval_on_selector("#trials", "({data}) => data[2].x.length") == counts["build_failed"]
    assert is_sensible(page)


@pytest.mark.slow
def test_integer_products_are_drawn_under_their_own_roof(show):
    page = show(stamped(run(12, dtype="int8", peaks=PEAKS | {"int8_gops": 800.0, "int16_gops": 400.0})))
    traces = page.evaluate("document.getElementById('roofline').data.map(trace => [trace.name, trace.y.at(-1)])")
    assert [each for each in traces if "oof" in each[0]] == [["Measured roof", 200], ["Roof for int8", 800]]
    assert "For products in int8 it is 800." in page.inner_text("#roofline-note") and is_sensible(page)


MIXES = [
    (["int8"] * 3, 0.04, 0.4),
    (["int16"] * 3, 0.0, 0.7),
    (["int8", "int16", "float32"], 0.012, 0.8),
    (["int8", "int8", "int16"], 0.02, 0.5),
    (["int8", "float32", "int8"], 1e6, 0.0),
]


def traces(page, chart):
    return page.eval_on_selector(f"#{chart}", "({data}) => data.map(({name, x, y}) => [name, x, y])")


@pytest.mark.slow
def test_speed_is_drawn_against_error_and_each_mix_shows_its_layers(show):
    *_, adoption, _ = events = stamped(within(0.03, study(MIXES), run(8)))
    page = show(events)
    before, after = (float(each.removesuffix(" ms")) for each in page.locator("#figures b").all_text_contents()[:2])
    assert (before, after) == pytest.approx((2 * adoption.default_ms, adoption.tuned_ms), rel=0.006)
    assert page.inner_text("#name") == "net (within 3%)"
    assert page.inner_text("#choice").startswith(
        "2.00\N{MULTIPLICATION SIGN} the exact model's speed, with a mean error of 2.00%."
    )
    assert "--samples FOLDER --max-error 3%" in page.inner_text("#first")
    drawn_as = {name: (x, y) for name, x, y in traces(page, "tradeoff")}
    assert [*drawn_as["Chosen"], *drawn_as["Beaten"]] == [[pytest.approx(each)] for each in (2, 2, 1.2, 1.25)]
    assert drawn_as["Limit"][0] == [3, 3]
    assert drawn_as["What a limit gets"][1] == pytest.approx([1, 1 / 0.7, 2, 2.5, 2.5])
    assert column(page, "mixes", "Picked from") == ["0%", "\N{EN DASH}", "2%", "4%", "\N{EN DASH}"]
    assert column(page, "mixes", "Speed-up")[-1] == "Failed"
    assert [[row[1], *row[3:]] for row in rows(page, "layers")] == [
        ["first", "int8", "20%", "1.00%", "1.00%"],
        ["second", "int8", "20%", "2.00%", "2.00%"],
        ["third", "int16", "10%", "0.300%", "3.00%"],
    ]
    assert traces(page, "savings")[2:] == [["int16", [3], [pytest.approx(3)]], ["int16", [3], [10]]]

    page.locator("#mixes button").nth(1).press("Enter")
    page.reload()
    assert column(page, "layers", "Precision") == ["int8", "int16", "float32"]
    page.locator("#tradeoff .scatterlayer .point").last.click(force=True)
    page.locator("#savings-note", has_text="2 int8, 1 int16").wait_for()
    assert is_sensible(page)


@pytest.mark.slow
def test_every_kind_of_study_gives_a_sensible_page_and_its_names_stay_text(show):
    everything = " ".join(MARKUP)
    runs = [
        study(MIXES, MARKUP[:3], name=everything, measure=everything),
        within(0.01, study(MIXES[-1:], place=1), run(4, 1, name="failed")),
        within(0.01, study(MIXES[:1], place=2), run(4, 2, name="exact")),
        run(4, 3, name="plain"),
    ]
    page = show(stamped(*runs), width=360)
    expected = [
        (None, False),
        ("The model stays exact.", True),
        ("The model stays exact.", False),
        ("No run has", True),
    ]
    for place, (choice, has_chart) in enumerate(expected):
        page.select_option("#model", index=place)
        assert (page.is_visible("#precisions"), page.is_visible("#tradeoff")) == (bool(choice), has_chart)
        assert not choice or page.inner_text("#choice").startswith(choice)
        assert page.is_visible("#figures") == (place < 3) and is_sensible(page)
    assert everything in page.text_content("#name") and everything in page.text_content("#tradeoff-note")
    assert column(page, "layers", "Layer") == MARKUP[:3]
    for place, name in enumerate(MARKUP[:3]):
        assert packed(name) in packed(hover_text(page, "savings", 0, place))
    assert (page.locator("img, a").count(), page.locator("script").count()) == (0, 3)
