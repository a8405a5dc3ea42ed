"""socbench select, predict, explain and export."""

import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from counting.pipelines import table
from quick_select import few_resamples, undrawn  # noqa: F401

from socbench import load, soc

RAW, SIGNAL = table(0, rows=400)
LOANS = RAW.assign(status=np.where(SIGNAL > 0.5, "bad", "good"))
QUICK = ["--families", "linear", "tree"]


def test_select_then_predict_explain_and_export(select, command):
    result = select(LOANS, "--positive", "BAD", "--threshold", "30%")
    model = load("socbench-out/model.json")
    assert (result["rows"], result["holdout_rows"], result["left_out"]) == (400, 80, {"note": "the same in every row"})
    assert result["columns"] == list(RAW.columns[:-1])
    assert result["chosen"]["soc"] == soc(model) <= result["most_accurate"]["soc"]
    assert result["chosen"]["holdout_score"] > result["constant"]["holdout_score"]
    assert not result["warnings"]

    messy = LOANS.rename(columns=str.upper).iloc[:, ::-1].replace({"red": " RED"})
    messy.to_csv("new.csv", sep=";", decimal=",", index=False)
    answers = pd.read_csv(io.StringIO(command("predict", "socbench-out/model.json", "new.csv", "--proba")[1]))
    assert list(answers["prediction"]) == list(model.predict(LOANS))
    assert list(answers["prediction"] == "bad") == list(answers["probability of bad"] >= 0.3)

    sheet = command("explain", "socbench-out/model.json", "new.csv", "--row", 7)[1]
    assert f"Prediction: {answers['prediction'][6]}" in sheet
    assert "Probability of bad" in sheet
    assert "the threshold is 0.3." in sheet
    module = {}
    exec(command("export", "socbench-out/model.json", "--to", "python")[1], module)
    assert [module["predict"](row) for row in LOANS[result["columns"]].to_numpy()] == list(answers["prediction"])
    assert "int predict(" in command("export", "socbench-out/model.json", "--to", "c")[1]


def test_budgets_and_positive_errors(select):
    result = select(RAW.assign(cost=SIGNAL), "--max-soc", 9, "--max-size", 10, "--max-drop", 0)
    assert 1 < result["chosen"]["soc"] <= 9
    assert result["chosen"]["size"] <= 10
    low, high = result["chosen"]["holdout_interval"]
    assert 0 < low < result["chosen"]["holdout_score"] < high


def test_the_holdout_takes_no_part_in_the_choice(select):
    timed = RAW.assign(day=np.arange(400) // 2, cost=SIGNAL)
    first, saved = select(timed, "--time", "day"), Path("socbench-out/model.json").read_text()
    second = select(timed.assign(cost=np.where(timed["day"] >= 160, -SIGNAL, SIGNAL)), "--time", "day")
    assert (first["frontier"], saved) == (second["frontier"], Path("socbench-out/model.json").read_text())
    assert second["chosen"]["holdout_score"] > 1.5 * first["chosen"]["holdout_score"]
    assert "day" not in first["columns"]


def test_groups_keep_copies_out_of_the_holdout(select):
    units = np.arange(400) // 8
    frame = RAW.iloc[units].assign(unit=units, cost=np.random.default_rng(0).normal(size=50)[units])
    assert not select(frame, "--drop", "unit", "--group", "none")["warnings"]
    assert select(frame, "--group", "unit")["warnings"][-1].startswith("Nothing beats the constant")


def test_a_row_number_is_left_out_and_a_leak_comes_first(command):
    ordered = LOANS.sort_values("status")
    ordered.assign(n=range(400), fee=(ordered["status"] == "bad") * 25).to_csv("t.csv", index=False)
    out = command("select", "t.csv", "--target", "status", *QUICK)[1]
    assert out.startswith("Warning: Column 'fee' alone predicts the target almost perfectly")
    assert "'n' (a row number)" in out


def test_the_saved_model_takes_what_only_the_holdout_had(select, command):
    frame = RAW.assign(day=range(400), cost=SIGNAL)
    frame.loc[340:, "colour"], frame.loc[399, "size"] = "violet", np.nan
    [note] = select(frame, "--time", "day", "--max-drop", 0)["notes"]
    assert "'size' has 1 empty; 'colour' has 60 new, such as 'violet'" in note
    assert len(command("predict", "socbench-out/model.json", "table.csv")[1].splitlines()) == 401


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--target", "stats"], "Did you mean 'status'"),
        (["--positive", "ugly"], "'bad' or 'good'"),
        (["--threshold", "0.3"], "--positive"),
        (["--scoring", "f1"], "--positive"),
        (["--scoring", "r2"], "target of numbers"),
        (["--scoring", "accuracy", "--task", "regression"], "suit"),
        (["--families", "magic"], "'magic'"),
        (["--group", "colour"], "5 groups"),
        (["--time", "colour"], "dates or numbers"),
        (["--max-soc", "0"], "max_soc"),
        (["--out", "table.csv/out"], "Cannot write"),
    ],
)
def test_bad_input_is_one_line_and_status_2(arguments, message, command):
    LOANS.to_csv("table.csv", index=False)
    status, out, err = command("select", "table.csv", "--target", "status", *arguments)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert not Path("socbench-out").exists()


@pytest.mark.parametrize(
    ("scoring", "name"),
    [
        ("f1", "f1_score"),
        ("roc_auc", "roc_auc"),
        ("neg_log_loss", "log_loss"),
        ("average_precision", "average_precision_score"),
    ],
)
def test_other_scores(scoring, name, select, request):
    if scoring != "neg_log_loss":
        request.getfixturevalue("few_resamples")
    result = select(LOANS, "--families", "linear", "--scoring", scoring, "--positive", "bad")
    assert result["scoring"] == name
    assert 0 < result["chosen"]["holdout_score"] < 1
    assert not result["warnings"]


@pytest.mark.parametrize("target", [np.where(SIGNAL > 0, "=1+1", "<img src=x onerror=alert(1)>"), SIGNAL])
@pytest.mark.plumbing
def test_the_report_in_a_browser(target, select, command, browse):
    name = "</title><script>alert(1)</script>$x^$"
    select(RAW.rename(columns={"size": "<b>size</b>"}).assign(**{name: target}))
    page = browse(Path("socbench-out/report.html"))
    assert page.title() == f"A cheap model of {name}"
    assert page.locator("script, b").count() == 0
    are_drawn = page.evaluate("[...document.images].map(image => image.naturalWidth > 500)")
    assert are_drawn == [True]
    assert page.locator("#evidence svg").count() == 2
    text = page.inner_text("body")
    assert all(part in text for part in ("<b>size</b>", "Prediction:", "chosen at a drop of", "the same in every row"))
    assert "\n=" not in command("predict", "socbench-out/model.json", "table.csv")[1]


def test_help_and_predict_load_little(select):
    select(LOANS, "--families", "tree")
    for arguments, heavy in ((["--help"], "numpy"), (["predict", "socbench-out/model.json", "table.csv"], "sklearn")):
        run = subprocess.run(
            [sys.executable, "-X", "importtime", "-m", "socbench", *arguments],
            capture_output=True,
            text=True,
            check=True,
        )
        assert "socbench.cli" in run.stderr
        assert heavy not in run.stderr
