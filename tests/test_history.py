"""socbench history, on simulated nights."""

import json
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

SAMPLES = Path(__file__).parent / "samples"
ABOUT = {"scoring": "neg_mean_absolute_error", "folds": "5 shuffled", "model": "Ridge()", "rows": "400 rows"}


def night(number, scores, environment="linux", failures=None):
    versions = {"scikit-learn": "1.8.0" if number < 200 else "1.9.0"}
    tolerances = {"relative": True, "score_tolerance": 0.025, "soc_tolerance": 0.1}
    cases = [
        {"case": key, "score": score, "soc": 20, "seconds": 0.1, "versions": versions, **ABOUT, **tolerances}
        for key, score in scores.items()
    ]
    document = {
        "format_version": 2,
        "commit": f"commit{number // 7}",
        "date": (datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=number)).isoformat(),
        "environment": {"name": environment, "versions": versions},
        "records": {"cases": cases},
        "files": [],
        "failures": failures or {},
    }
    (path := Path(f"{environment}-{number}.json")).write_text(json.dumps(document))
    return path


def pin(*keys):
    Path("expected").mkdir()
    Path("expected/baseline.json").write_text(
        json.dumps({"format_version": 1, "cases": {key: {"score": -2, "soc": 20, **ABOUT} for key in keys}})
    )


def test_a_year_with_a_step_a_drift_and_noise(command, browse):
    random, noisy = np.random.default_rng(0), "noise</h3><script>alert(1)</script>"
    pin("step", "drift", noisy)

    def scores(n, faulty):
        step, drift = (1.1 if n >= 200 else 1, 1.005 ** max(n - 300, 0)) if faulty else (1, 1)
        return {"step": -2 * step, "drift": -2 * drift, noisy: -2 * random.normal(1, 0.006)}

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

    assert command("history", "page")[0] == 0
    page = browse(Path("history.html"))
    assert page.locator("h3").all_text_contents() == ["drift", noisy, "step"]
    assert (page.locator("polyline").count(), page.locator("#marks line").count()) == (3 * 3 * 2, 2)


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
    assert page.locator(".caution").text_content() == "The newest run failed in: linux."
    assert page.locator("td").all_text_contents()[:6] == ["b", "linux", cause, "2", "2026-07-20", "2026-07-22"]
    command("history", "add", night(203, {"a": -2, "b": -2}))
    assert command("history", "check")[0] == 0


def test_a_history_with_lines_of_both_versions(command):
    lines = [(SAMPLES / f"history-{version}.jsonl").read_bytes() for version in (1, 2)]
    Path("history.jsonl").write_bytes(b"".join(lines))
    assert command("history", "add", SAMPLES / "results-1.json", SAMPLES / "results-2.json")[1].startswith("Added 0")
    status, out, _ = command("history", "check", "--baseline", SAMPLES / "baseline-1.json")
    assert status == 1
    assert "test_ridge in linux-x86_64-py3.11 failed: The count is 20, over max_soc=10." in out
    assert command("history", "page")[1].startswith("Wrote")
    assert "2 runs" in Path("history.html").read_text()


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
    for path in SAMPLES.iterdir():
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
