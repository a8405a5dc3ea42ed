"""socbench history, on simulated nights."""

import json
import re
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from damage import damaged
from hypothesis import given
from hypothesis import strategies as st

from socbench import load

pytestmark = pytest.mark.plumbing

SAMPLES = Path(__file__).parent / "samples"
ABOUT = {"scoring": "neg_mean_absolute_error", "folds": "5 shuffled", "model": "Ridge()", "rows": "400 rows"}
USUAL = {"score": -2, "soc": 20, **ABOUT}
TOLERANCES = {"relative": True, "score_tolerance": 0.025, "soc_tolerance": 0.1, "size_tolerance": 0.2}
MEAN = {"mean_of": "its 16 choices"}


def day(number):
    return datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=number)


def night(number, cases, environment="linux", failures=None, **run):
    """Write a run's results. A case is its score, or the fields in which it is not as usual."""
    versions = run.pop("versions", {"scikit-learn": "1.8.0" if number < 200 else "1.9.0"})
    rows = [
        {"case": key, **USUAL, **TOLERANCES, "seconds": 0.1, "versions": versions}
        | (own if isinstance(own, dict) else {"score": own})
        for key, own in cases.items()
    ]
    document = {
        "format_version": 2,
        "commit": f"commit{number // 7}",
        "date": day(number).isoformat(),
        "environment": {"name": environment, "versions": versions},
        "records": {"cases": rows},
        "files": [],
        "failures": failures or {},
    }
    (path := Path(f"{environment.encode().hex()[:40]}-{number}.json")).write_text(json.dumps(document | run))
    return path


def pin(*keys, **figures):
    Path("expected").mkdir(exist_ok=True)
    cases = dict.fromkeys(keys, USUAL | figures)
    Path("expected/baseline.json").write_text(json.dumps({"format_version": 2, "cases": cases}))


def texts(place, selector):
    return [" ".join(text.split()) for text in place.locator(selector).filter(visible=True).all_inner_texts()]


def chart(page, key, column=0):
    """Scroll to a case, which draws it."""
    holder = page.locator(f'section[data-case="{key}"] .chart').nth(column)
    holder.evaluate("holder => holder.scrollIntoView({block: 'center'})")
    holder.locator("svg").wait_for()
    return holder.locator("svg")


def axis(drawn, labels, coordinate, number):
    """Read an axis as a person does: from its labels, and where they stand. Gives a value's pixel."""
    ticks = drawn.locator(labels).evaluate_all(f"all => all.map(t => [t.textContent, +t.getAttribute('{coordinate}')])")
    assert len(ticks) >= 2
    return np.poly1d(np.polyfit([number(text) for text, _ in ticks], [pixel for _, pixel in ticks], 1))


def axes(drawn):
    """The pixel of a night's number in 2026, and that of a value."""

    def first_night(label):
        return datetime.strptime(f"{label[:3]} 2026", "%b %Y").timetuple().tm_yday - 1

    return axis(drawn, ".date", "x", first_night), axis(drawn, ".value", "y", float)


def spots(drawn, selector):
    paths = drawn.locator(selector).evaluate_all("all => all.map(path => path.getAttribute('d'))")
    return np.array(re.findall(r"[ML]([-\d.]+),([-\d.]+)", "".join(paths)), dtype=float).reshape(-1, 2)


def readout(page):
    return " ".join(texts(page, "#readout"))


def test_a_year_with_a_step_a_drift_and_noise(command):
    random = np.random.default_rng(0)
    pin("step", "drift", "noise")

    def scores(n, faulty):
        step, drift = (1.1 if n >= 200 else 1, 1.005 ** max(n - 300, 0)) if faulty else (1, 1)
        return {"step": -2 * step, "drift": -2 * drift, "noise": -2 * random.normal(1, 0.006)}

    command("history", "add", *(night(n, scores(n, False), "steady") for n in range(365)))
    assert command("history", "check") == (0, "The newest run is within the tolerances in: steady.\n", "")
    command("history", "add", *(night(n, scores(n, True)) for n in random.permutation(365).tolist()))
    status, out, _ = command("history", "check")
    step, step_onset, drift, drift_onset = out.splitlines()
    assert status == 1
    assert step.startswith("step in linux: the score fell from -2 to -2.2")
    assert "since 2026-07-20" in step_onset
    assert "Changed that night: scikit-learn 1.8.0 → 1.9.0." in step_onset
    # 1.005 to the fifth is the first power above 1.025.
    assert drift.startswith("drift in linux")
    assert "since 2026-11-02" in drift_onset


@given(nights=st.lists(st.sampled_from(["good", "worse", "failed", "absent"]), min_size=1, max_size=8))
def test_since_when_on_any_nights(nights, command):
    Path("history.jsonl").unlink(missing_ok=True)
    pin("a", "other")
    cases = {"good": {"a": -2}, "worse": {"a": -3}, "failed": {}, "absent": {}}
    failures = {"failed": {"a": "broken"}}
    nights = ["good", *nights]
    runs = [night(n, {"other": -2, **cases[state]}, failures=failures.get(state)) for n, state in enumerate(nights)]
    command("history", "add", *runs)
    status, out, _ = command("history", "check")
    # Figures end a failure, and only good figures end a regression.
    endings = {"failed": ("good", "worse"), "worse": ("good",)}.get(nights[-1])
    assert status == (1 if endings else 0)
    if endings:
        last_ending = max(n for n, state in enumerate(nights) if state in endings)
        assert f"since {day(nights.index(nights[-1], last_ending)).isoformat()}" in out


def test_earlier_nights_are_held_to_todays_tolerance(command):
    pin("a")
    loose = {"score": -2.2, "score_tolerance": 0.5}
    runs = [night(n, {"a": case}, commit=str(n) * 40) for n, case in enumerate([-2, loose, -2.2])]
    command("history", "add", *runs)
    assert command("history", "check")[1].splitlines()[1] == (
        "  Outside the tolerance since 2026-01-02T00:00:00+00:00, commit 111111111111."
        " Changed that night: commit 000000000000 → 111111111111."
    )


def plant_a_year(command):
    """Every fifth night. Each fault is in the environment "new" alone, but for that of "grown"."""
    pin("step", "drift", "grown", "broken", "redefined", "steady", size=50)

    def run(n, environment):
        is_new = environment == "new"
        cases = {
            "step": -2.2 if is_new and n >= 200 else -2,
            "drift": -2 - 0.002 * max(n - 300, 0) if is_new else -2,
            "grown": {**MEAN, "size": None if n < 50 else 50 if n < 250 else 150},
            "broken": -2,
            "redefined": {"scoring": "accuracy", "score": 0.9} if n < 150 else -2,
            "steady": {"max_changed": 0.05, "changed": 0.02 if n >= 100 else 0.0},
        }
        if 50 <= n <= 100:
            cases["visitor"] = -2
        if is_new and n >= 355:
            cases["no reader"] = {"soc": None}
        failures = {}
        if is_new and (n == 100 or n >= 350):
            del cases["broken"]
            failures = {"broken": "TypeError: no argument"}
        if is_new and n == 30:
            return night(n, {}, environment, {"the run": "it wrote no results"}, versions={})
        return night(n, cases, environment, failures, **({} if is_new else {"versions": {"scikit-learn": "1.6.0"}}))

    command("history", "add", *(run(n, environment) for n in range(0, 365, 5) for environment in ("new", "old")))
    assert command("history", "page") == (0, "Wrote history.html.\n", "")
    return Path("history.html")


def test_the_page_of_a_year(command, browse):
    """One browser serves all four parts, since starting it takes longer than any of them."""
    path = plant_a_year(command)
    for check in (check_what_comes_first_without_script, check_the_charts, check_the_readout, check_the_controls):
        check(browse(path))
    # Visiting again checks that nothing was raised or asked for in the meantime.
    browse(path)


def check_what_comes_first_without_script(visited):
    page = visited.context.browser.new_page(java_script_enabled=False)
    page.goto(visited.url)
    assert texts(page, "#verdict") == ["3 cases regressed. The newest run failed in: new. 1 case to pin."]
    assert texts(page, "h2") == ["Regressed", "Failing", "Not pinned", "Cases", "Failures", "Version changes"]
    assert texts(page, "#regressed h3") == ["grown", "step", "drift"]
    assert texts(page, "#regressed strong") == ["mean size +200.0%", "MAE +10.0%", "MAE +6.0%"]
    grown, step, drift = texts(page, "#regressed li")
    assert "mean size of its 16 choices rose from 50 to 150" in grown
    assert "■ new ■ old since 2026-09-08, commit35" in grown
    assert "■ new since 2026-07-20, commit28 Changed that night: scikit-learn 1.8.0 → 1.9.0, commit commit27" in step
    assert "since 2026-11-27" in drift
    assert texts(page, "#failing li")[0].startswith("TypeError: no argument. ■ new since 2026-12-17")
    assert texts(page, "#unpinned li") == ["it has no baseline. ■ new since 2026-12-22, commit50, its first run"]
    keys = ["grown", "step", "drift", "broken", "no reader", "redefined", "steady", "the run", "visitor"]
    assert texts(page, ".case h3") == keys
    assert "Its last figures are of 2026-04-11" in texts(page, ".case")[-1]
    assert texts(page, "#upgrades td") == ["2026-07-20", "new", "scikit-learn 1.8.0 → 1.9.0"]
    assert texts(page, "#controls") == []
    page.click("#failing a")
    assert texts(page, ":target h3") == ["broken"]


def check_the_charts(page):
    step = chart(page, "step")
    x, y = axes(step)
    assert texts(page, '[data-case="step"] figcaption')[:2] == [
        "MAE baseline 2, limit 2.05",
        "count baseline 20, limit 22",
    ]
    nights = [n for n in range(0, 365, 5) if n != 30]
    planted = [(x(n), y(2.2 if n >= 200 else 2)) for n in nights]
    np.testing.assert_allclose(spots(step, "g:nth-of-type(1) .line"), planted, atol=0.1)
    np.testing.assert_allclose(spots(step, "g:nth-of-type(2) .line")[:, 1], y(2), atol=0.1)
    top, height = (float(step.locator(".band").get_attribute(name)) for name in ("y", "height"))
    levels = [float(step.locator(name).get_attribute("y1")) for name in (".limit", ".baseline")]
    assert [top, top + height] == pytest.approx(levels) == [y(2.05), y(2)]
    assert len(set(step.locator("g").evaluate_all("all => all.map(g => getComputedStyle(g).color)"))) == 2

    for key, marks, nights in (
        ("step", ".upgrade", [200]),
        ("step", ".failed", [30]),
        ("broken", ".failed", [30, 100, 350, 355, 360]),
        ("visitor", ".failed", []),
        ("redefined", "g:nth-of-type(2) .line", range(150, 365, 5)),
    ):
        assert spots(chart(page, key), marks)[:, 0] == pytest.approx(x(list(nights)), abs=0.1)

    assert texts(page, '[data-case="no reader"] figcaption') == ["MAE", "seconds to fit"]
    assert texts(page, '[data-case="grown"] figcaption')[1:3] == [
        "mean count of its 16 choices baseline 20, limit 22",
        "mean size of its 16 choices baseline 50, limit 60",
    ]
    assert texts(page, '[data-case="steady"] figcaption')[2].endswith("(%) baseline 0, limit 5")
    changed = chart(page, "steady", 2)
    assert spots(changed, ".line")[[0, -1], 1] == pytest.approx(axes(changed)[1]([0, 2]), abs=0.1)
    size = chart(page, "grown", 2)
    x, y = axes(size)
    planted = [(x(n), y(50 if n < 250 else 150)) for n in range(50, 365, 5)]
    np.testing.assert_allclose(spots(size, "g:nth-of-type(2) .line"), planted, atol=0.1)


def check_the_readout(page):
    step = chart(page, "step")
    x, y = axes(step)
    at_the_step = {"x": x(200), "y": y(2.2)}
    expected = (
        "2026-07-20 00:00 UTC in new Changed: scikit-learn 1.8.0 → 1.9.0 commit commit28 scikit-learn 1.9.0"
        " MAE count seconds ■ new 2.2 20 0.1 ■ old 2 20 0.1"
    )
    step.hover(position=at_the_step)
    assert readout(page) == expected
    assert page.evaluate("document.documentElement.scrollWidth") <= 400
    page.mouse.move(0, 0)
    assert readout(page) == ""
    step.click(position=at_the_step)
    held = page.locator("#readout").bounding_box()
    page.mouse.move(held["x"] + 10, held["y"] + 10, steps=5)
    assert readout(page) == expected
    for key, start in (
        ("ArrowLeft", "2026-07-15 00:00 UTC in new commit commit27 scikit-learn 1.8.0"),
        ("ArrowDown", "2026-07-15 00:00 UTC in old commit commit27 scikit-learn 1.6.0"),
        ("Home", "2026-01-01"),
        ("ArrowRight", "2026-01-06"),
        ("Tab", "2026-12-27 00:00 UTC in new"),
    ):
        page.keyboard.press(key)
        assert readout(page).startswith(start)
    page.keyboard.press("Escape")
    assert readout(page) == ""

    for key, marks, words in (
        ("broken", ".failed", "2026-04-11 00:00 UTC in new Failed: TypeError: no argument"),
        ("redefined", ".redefined", "scoring accuracy, folds 5 shuffled commit commit0 scikit-learn 1.8.0 score"),
    ):
        drawn = chart(page, key)
        drawn.hover(position=dict(zip("xy", spots(drawn, marks)[1], strict=True)))
        assert words in readout(page)

    phone = page.context.browser.new_page(has_touch=True, viewport=page.viewport_size)
    phone.goto(f"{page.url}#case-step")
    assert 0 < phone.locator(":target").bounding_box()["y"] < 200
    chart(phone, "step").tap(position=at_the_step)
    assert readout(phone) == expected
    phone.tap("#filter")
    assert readout(phone) == ""


def check_the_controls(page):
    page.fill("#filter", "ST")
    assert texts(page, "h3") == ["step", "step", "steady"]
    assert texts(page, "h2") == ["Regressed", "Cases", "Version changes"]
    assert texts(page, "#shown") == ["2 of 9 shown"]
    page.fill("#filter", "dy st")
    assert texts(page, "h3") == ["steady"]
    page.fill("#filter", "")
    page.get_by_label("new", exact=True).uncheck()
    assert texts(page, ".finding h3") == ["grown"]
    step = chart(page, "step")
    assert spots(step, ".line")[:, 1] == pytest.approx([axes(step)[1](2)] * 73, abs=0.1)
    page.select_option("#period", "30")
    assert len(spots(chart(page, "step"), ".line")) == 7
    assert "Dec 10" in step.locator(".date").all_text_contents()
    # A link brings back a case that is hidden.
    page.goto(f"{page.url}#case-no%20reader")
    page.locator(":target svg").first.wait_for()
    assert texts(page, ":target h3") == ["no reader"]


def test_users_text_stays_text(command, browse):
    def hostile(name):
        return f"{name}\"'</script><!--<img src=//example.invalid onerror=alert(1)>{{{{7*7}}}}&amp;%41#{'w' * 60}"

    key, environment, cause, commit, version, scoring = map(hostile, "kecovs")
    pin(key, scoring=scoring)
    runs = [
        night(0, {key: {"scoring": scoring}}, environment),
        night(
            1, {key: {"scoring": scoring, "soc": 40}}, environment, {key: cause}, commit=commit, versions={"a": version}
        ),
    ]
    command("history", "add", *runs)
    command("history", "page")
    page = browse(Path("history.html"))
    assert texts(page, "h3") == [key] * 3
    page.click("#regressed a")
    page.locator(":target svg").first.focus()
    for text in (environment, cause, commit, version):
        assert text in readout(page)
        assert text in texts(page, "#failing")[0]
    assert scoring in readout(page)
    assert page.locator("img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 400
    browse(Path("history.html"))
    # Were a script to get in all the same, the page's policy would not let it run.
    page.evaluate("document.body.append(Object.assign(document.createElement('script'), {text: 'window.ran = 1'}))")
    assert page.evaluate("window.ran") is None


def test_the_page_and_its_baseline(command):
    command("history", "add", night(0, {"a": {"scoring": "accuracy", "score": 0.8, "relative": False}}))
    assert command("history", "page")[0] == 0
    assert "This page has no baseline" in Path("history.html").read_text()
    assert "Nothing regressed" not in Path("history.html").read_text()
    for arguments in (["check"], ["page", "--baseline", "expected/baseline.json"]):
        status, _, err = command("history", *arguments)
        assert (status, "There is no baseline at expected/baseline.json" in err) == (2, True)
    for pinned, words in ((0.8, "Nothing regressed."), (0.9, "accuracy −10.0 points")):
        pin("a", scoring="accuracy", score=pinned)
        Path("expected/baseline.json").replace("other.json")
        command("history", "page", "--baseline", "other.json")
        assert words in Path("history.html").read_text()
    for out, name in (("history.jsonl", "history"), ("other.json", "baseline")):
        assert f"overwrite the {name}" in command("history", "page", "--baseline", "other.json", "--out", out)[2]


def test_the_page_loads_no_heavy_library(command):
    command("history", "add", night(0, {"a": -2}))
    program = "import sys; from socbench.cli import main; main(['history', 'page']); print(*sys.modules)"
    words = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert words[0] == "Wrote"
    assert not {"matplotlib", "numpy", "pandas", "sklearn"} & set(words)


def test_adding_twice_changes_nothing(command):
    command("history", "add", night(0, {"a": -2}), night(0, {"a": -2}))
    before = Path("history.jsonl").read_bytes()
    assert command("history", "add", night(0, {"a": -2}))[1].startswith("Added 0 of 1")
    assert Path("history.jsonl").read_bytes() == before
    assert before.count(b"\n") == 1


def test_many_add_at_once_and_one_is_killed_while_writing(command):
    command("history", "add", night(0, {"a": -2}))
    dying = "import os, sys; from socbench.cli import main; os.fsync = lambda _: os._exit(9); main(sys.argv[1:])"
    starts = [["-c", dying], *[["-m", "socbench"]] * 6]
    adding = [
        subprocess.Popen([sys.executable, *start, "history", "add", night(n, {"a": -2})])
        for n, start in enumerate(starts, 1)
    ]
    assert [each.wait() for each in adding] == [9, *[0] * 6]
    dates = sorted(json.loads(line)["date"][8:10] for line in Path("history.jsonl").read_text().splitlines())
    assert dates == ["01", "03", "04", "05", "06", "07", "08"]


def test_table_marks_what_moved(command):
    out = command("history", "table", night(0, {"a": -2, "b": -1}, "old"), night(200, {"a": -2, "b": -1.5}, "new"))[1]
    assert "new: scikit-learn 1.9.0" in out
    assert [line.count("moved") for line in out.splitlines() if line.startswith(("| a", "| b"))] == [0, 1]


def test_sizes_means_and_missing_counts_in_the_check_and_the_table(command):
    pin("grown", "same", "unread", size=50)
    cases = [
        {"grown": {}, "same": {}, "unread": {}},
        {"grown": {"size": 50}, "same": {"size": 50}, "unread": {}},
        {"grown": {"size": 70, "soc": 20, **MEAN}, "same": {"size": 50}, "unread": {"soc": None}},
    ]
    runs = [night(n, own) for n, own in enumerate(cases)]
    command("history", "add", *runs)
    grown, grown_onset, unread, _ = command("history", "check")[1].splitlines()
    assert grown.startswith("grown in linux: the mean size of its 16 choices rose from 50 to 70")
    assert "since 2026-01-03" in grown_onset
    assert unread.startswith("unread in linux: the count was 20")
    lines = command("history", "table", *runs)[1].splitlines()
    header, _, *rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines if line.startswith("|")]
    assert header[-1] == "count and size are means of"
    assert rows == [
        ["grown", "2.000 at 20", "2.000 at 20, size 50", "2.000 at 20, size 70 (moved)", "its 16 choices"],
        ["same", "2.000 at 20", "2.000 at 20, size 50", "2.000 at 20, size 50", ""],
        ["unread", "2.000 at 20", "2.000 at 20", "2.000, no count (moved)", ""],
    ]


def test_changed_answers(command):
    pin("a", answers="first")
    held = {"max_changed": 0.05}
    nights = [{}, {**held, "answers": "first", "changed": 0.0}, {**held, "answers": "second", "changed": 0.167}]
    runs = [night(n, {"a": case}) for n, case in enumerate(nights)]
    command("history", "add", *runs)
    fault, onset = command("history", "check")[1].splitlines()
    assert fault.startswith("a in linux: 16.7% of its answers changed")
    assert "since 2026-01-03" in onset
    assert re.findall(r"[^|]*\(moved\)", command("history", "table", *runs)[1]) == [
        " 2.000 at 20, 16.7% of answers changed (moved)"
    ]
    for answers, words in (("first", "16.7% other answers"), ("", "1 case to pin"), ("second", "Nothing regressed")):
        pin("a", answers=answers)
        command("history", "page")
        assert words in Path("history.html").read_text()


def test_a_failure_in_the_check_the_table_and_the_page(command, browse):
    pin("a", "b")
    cause = "TypeError: <b>no</b> | argument"
    nights = [night(n, {"a": -2, "b": -2}) for n in (198, 199)]
    nights += [night(n, {"a": -2}, failures={"b": cause}) for n in (200, 202)]
    command("history", "add", *nights, night(201, {"a": -2}))
    status, out, _ = command("history", "check")
    failure, onset = out.splitlines()
    assert (status, failure) == (1, f"b in linux failed: {cause}.")
    assert "since 2026-07-20" in onset
    assert "Changed that night: scikit-learn 1.8.0 → 1.9.0." in onset
    out = command("history", "table", nights[-1], nights[0])[1]
    assert "failed: TypeError" in out
    assert "0 of 2 cases moved from the first column. 1 failed." in out

    command("history", "page")
    page = browse(Path("history.html"))
    assert texts(page, "#verdict") == ["The newest run failed in: linux."]
    assert page.locator("td").all_text_contents()[:6] == ["b", "linux", cause, "2", "2026-07-20", "2026-07-22"]
    command("history", "add", night(203, {"a": -2, "b": -2}))
    assert command("history", "check")[0] == 0


def test_a_history_with_lines_of_both_versions(command, browse):
    lines = [(SAMPLES / f"history-{version}.jsonl").read_bytes() for version in (1, 2)]
    Path("history.jsonl").write_bytes(b"".join(lines))
    assert command("history", "add", SAMPLES / "results-1.json", SAMPLES / "results-2.json")[1].startswith("Added 0")
    status, out, _ = command("history", "check", "--baseline", SAMPLES / "baseline-1.json")
    assert status == 1
    assert "test_ridge in linux-x86_64-py3.11 failed: The count is 20, over max_soc=10." in out
    assert command("history", "page")[1].startswith("Wrote")
    assert "2 runs" in Path("history.html").read_text()
    page = browse(Path("history.html"))
    chart(page, "test_models.py::test_classifier").focus()
    for time, seconds in (("15:55", "0.00301"), ("12:32", "0.00294")):
        assert readout(page).startswith(f"2027-01-04 {time} UTC")
        assert readout(page).endswith(f"accuracy (%) count seconds ■ linux-x86_64-py3.11 84 26 {seconds}")
        page.keyboard.press("ArrowLeft")


def test_a_history_with_sizes_and_answers_whose_runs_are_seconds_apart(command, browse):
    command("history", "page", "--history", SAMPLES / "history-2-answers.jsonl")
    page = browse(Path("history.html"))
    drawn = chart(page, "test_models.py::test_tree")
    assert drawn.locator(".date").count() > 0
    drawn.focus()
    assert readout(page).endswith("count size changed (%) seconds ■ linux-x86_64-py3.11 66.6667 3 3 42.7 0.0014")


def test_samples_of_each_format_still_open(command):
    Path("history.jsonl").write_bytes((SAMPLES / "history-1.jsonl").read_bytes())
    assert command("history", "add", SAMPLES / "results-1.json", "--commit", "other")[1].startswith("Added 1")
    assert command("history", "check", "--baseline", SAMPLES / "baseline-1.json")[0] == 0
    for stored in json.loads((SAMPLES / "models-1.json").read_text()):
        Path("model.json").write_text(json.dumps(stored["model"]))
        assert load("model.json").predict(stored["rows"]).tolist() == pytest.approx(stored["predictions"])


@pytest.mark.parametrize(
    "name", ["baseline-1.json", "results-1.json", "history-1.jsonl", "results-2.json", "history-2.jsonl"]
)
@given(data=st.data())
def test_any_damage_gives_a_result_or_a_clear_error(name, data, command):
    for path in SAMPLES.glob("*.json*"):
        Path(path.name).write_bytes(path.read_bytes())
    Path(name).write_text(json.dumps(data.draw(damaged(json.loads(Path(name).read_text())))))
    history = name if name.startswith("history") else "history-1.jsonl"
    before = Path(history).read_text().strip()
    for arguments in (
        ["add", "results-1.json", "results-2.json", "--commit", "other"],
        ["check", "--baseline", "baseline-1.json"],
        ["page"],
    ):
        status, _, err = command("history", *arguments, "--history", history)
        assert status in (0, 1) or (status == 2 and name in err)
    assert Path(history).read_text().startswith(before)


def test_a_newer_format_says_to_upgrade(command):
    Path("history.jsonl").write_text('{"format_version": 3}\n')
    assert "Line 1 of history.jsonl has format version 3" in command("history", "check")[2]
