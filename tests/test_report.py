"""report.html, as `select` writes it. Its figures are held against scikit-learn's, from what `predict` prints."""

import io
import re
import shlex
from datetime import UTC, datetime
from hashlib import sha256
from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from quick_select import undrawn  # noqa: F401
from sklearn import metrics

from socbench import load

random = np.random.default_rng(0)
N, HELD = 300, slice(240, None)
# With --time, the holdout is the last fifth.
TABLE = pd.DataFrame(
    {
        "when": np.arange(N) * 3 + 7,
        "weight": random.choice([1, 2, 9], N),
        "age": random.integers(18, 80, N),
        "debt": random.uniform(0, 10, N).round(2),
        "town": random.choice(["<i>Ash</i>", "$x^$", "Oak"], N),
    }
)
IN_ORDER = ("--time", "when", "--drop", "when")
WEIGHTED = (*IN_ORDER, "--weight", "weight")
SIGNAL = TABLE["age"] / 10 - TABLE["debt"] / 2 + 2 * (TABLE["town"] == "Oak")
NOISY = SIGNAL + random.normal(0, 1.5, N)
WEIGHT = TABLE["weight"][HELD]


def report():
    return Path("socbench-out/report.html").read_text(encoding="utf-8")


def texts(tag, html):
    return [unescape(each) for each in re.findall(rf"(?s)<{tag}(?: [^>]*)?>(.*?)</{tag}>", html)]


def entries():
    return dict(zip(texts("dt", report()), texts("dd", report()), strict=True))


def table(title):
    [html] = re.findall(rf"(?s)<h3>{title}.*?</table>", report())
    return pd.DataFrame([texts("td", row) for row in html.split("<tr")[2:]], columns=texts("th", html))


def bars():
    return dict(zip(texts("span", report()), map(float, texts("small", report())), strict=True))


def answers(command, *options):
    out = command("predict", "socbench-out/model.json", "table.csv", *options)[1]
    return pd.read_csv(io.StringIO(out))[HELD]


def test_two_classes_have_weighted_evidence(select, command):
    y = pd.Series(np.where(NOISY > 3, "good", "bad"))
    select(TABLE.assign(y=y), *WEIGHTED, "--positive", "bad", "--families", "linear")
    given, is_bad, shown = answers(command, "--proba"), y[HELD] == "bad", entries()
    risk = given["probability of bad"]
    area = metrics.roc_auc_score(is_bad, risk, sample_weight=WEIGHT)
    assert (shown["AUC"], shown["Gini"]) == (f"{area:.3f}", f"{2 * area - 1:.3f}")
    assert shown["AUC"] != f"{metrics.roc_auc_score(is_bad, risk):.3f}"
    assert shown["Brier score"] == f"{metrics.brier_score_loss(is_bad, risk, sample_weight=WEIGHT):.3f}"
    matrix = metrics.confusion_matrix(y[HELD], given["prediction"], sample_weight=WEIGHT)
    assert table("The confusion")[["bad", "good"]].astype(int).to_numpy().tolist() == matrix.tolist()
    assert "sum of its rows' weights" in unescape(report())
    groups = table("Calibration")
    ends = groups["rows"].astype(int).cumsum().tolist()
    assert ends[-1] == len(risk)
    for rows, (_, group) in zip(np.split(np.argsort(risk.to_numpy()), ends[:-1]), groups.iterrows(), strict=True):
        means = [np.average(each.iloc[rows], weights=WEIGHT.iloc[rows]) for each in (risk, is_bad)]
        assert [group["mean probability"], group["actual share"]] == [f"{each:.1%}" for each in means]


def test_each_of_many_classes_is_held_against_the_rest(select, command):
    y = pd.qcut(NOISY, 3, labels=["a", "b", "c"]).astype(str)
    y[HELD] = y[HELD].replace("b", "a")
    select(TABLE.assign(y=y), *WEIGHTED, "--families", "linear", "--max-drop", 0)
    given, shown = answers(command, "--proba"), table("Each class").set_index("class")
    assert shown.loc["b", ["rows", "AUC", "recall"]].tolist() == ["0", "", ""]
    for name in "ac":
        is_own, share = y[HELD] == name, given[f"probability of {name}"]
        recall = metrics.recall_score(is_own, given["prediction"] == name, sample_weight=WEIGHT)
        assert shown.loc[name, "AUC"] == f"{metrics.roc_auc_score(is_own, share, sample_weight=WEIGHT):.3f}"
        assert shown.loc[name, "mean probability"] == f"{np.average(share, weights=WEIGHT):.1%}"
        assert shown.loc[name, "recall"] == f"{recall:.1%}"


def test_an_amount_has_its_errors_its_effects_and_its_drops(select, command):
    y = SIGNAL + random.normal(0, 0.1, N)
    result = select(TABLE.assign(y=y), *WEIGHTED, "--families", "linear")
    error = metrics.mean_absolute_error(y[HELD], answers(command)["prediction"], sample_weight=WEIGHT)
    assert entries()["MAE"] == f"{error:.4g}"
    assert set(texts("figcaption", report())) == {"age", "debt", "town", "Predicted against actual", "Calibration"}
    assert bars()["Oak"] - bars()["<i>Ash</i>"] == pytest.approx(2, abs=0.1)
    frontier = table("The frontier").set_index("model")
    spans = {model: [*map(int, re.findall(r"\d+", cell))] for model, cell in frontier["chosen at a drop of"].items()}
    drops = [(drop, model) for model, ends in spans.items() if ends for drop in range(ends[0], ends[-1] + 1)]
    assert sorted(dict(drops)) == sorted(drop for drop, _ in drops) == list(range(16))
    assert dict(drops)[2] == result["chosen"]["id"]


def test_the_command_at_the_end_makes_the_same_model(command):
    Path("my data").mkdir()
    TABLE.assign(**{"it's y": NOISY}).to_csv(path := Path("my data/a b.csv"), index=False)
    before = datetime.now(UTC).replace(second=0, microsecond=0)
    command("select", path, "--target", "it's y", "--families", "tree", "--seed", 5)
    shown, model = entries(), Path("socbench-out/model.json")
    assert (shown["File"], shown["Seed"]) == ("a b.csv", "5")
    assert shown["SHA-256 of the file"] == sha256(path.read_bytes()).hexdigest()
    assert f"scikit-learn {sklearn.__version__}" in shown["Versions"]
    assert before <= datetime.strptime(shown["Date"], "%Y-%m-%d %H:%M UTC").replace(tzinfo=UTC) <= datetime.now(UTC)
    model.unlink()
    command(*shlex.split(shown["Command"])[1:])
    assert shown["SHA-256 of model.json"] == sha256(model.read_bytes()).hexdigest()


@pytest.mark.plumbing
def test_a_tree_is_drawn_and_the_first_screen_has_the_verdict(select, browse):
    y = np.select([TABLE["age"] <= 50, TABLE["town"] == "<i>Ash</i>"], [10, 20], 40)
    select(TABLE.assign(y=y), *IN_ORDER, "--families", "tree", "--task", "regression")
    page = browse(Path("socbench-out/report.html"))
    leaves = [" ".join(each.split()) for each in page.locator(".leaf").all_inner_texts()]
    expected = [f"predict {value} {n} rows, mean {value}" for value, n in pd.Series(y[HELD]).value_counts().items()]
    assert sorted(leaves) == sorted(expected)
    root, *others = page.locator(".question").all_inner_texts()
    assert (root, leaves[0].split()[1]) == ("age ≤ 50", "10")
    assert "<i>Ash</i>" in others[0] or "$x^$" in others[0]
    assert page.locator(".tree i").count() == 0
    verdict = page.locator("#verdict").bounding_box()
    assert verdict["y"] + verdict["height"] < 800


def test_any_other_model_has_average_effects(select):
    y = TABLE["age"] / 10 * np.where(TABLE["town"] == "Oak", 3, 1) - TABLE["debt"]
    select(TABLE.assign(y=y), *WEIGHTED, "--families", "boosting", "--max-soc", 60)
    assert "average effect" in report()
    answers = load("socbench-out/model.json").predict(TABLE[HELD].assign(town="Oak"))
    assert bars()["Oak"] == float(f"{np.average(answers, weights=WEIGHT):.3g}")


def test_a_dates_weekdays_and_hours_get_bars_of_their_own(select):
    day = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 200 * 24, N), "h")
    y = day.day_of_week + 5 * (day.hour >= 12) + NOISY / 100
    select(pd.DataFrame({"day": day, "y": y}), "--families", "linear", "--max-drop", 0)
    shown = bars()
    assert shown["Saturday"] - shown["Monday"] == pytest.approx(5, abs=0.2)
    assert [shown[f"{hour}:00"] - shown["0:00"] for hour in range(24)] == pytest.approx([0] * 12 + [5] * 12, abs=0.2)


def test_a_scorecard_is_a_table_whose_points_are_the_reasons(select, command):
    select(TABLE.assign(y=np.where(NOISY > 3, "good", "bad")), *IN_ORDER, "--families", "scorecard", "--max-drop", 0)
    card = table(r"[^<]* is the sum of one line")
    card["column"] = card["column"].replace("", None).ffill()
    given = answers(command, "--reasons", 1)
    assert given["reason 1"].notna().any()
    for name, moved in given[["reason 1", "contribution 1 (points)"]].dropna().to_numpy():
        points = card.loc[card["column"] == name, "points"].astype(int).to_numpy()
        assert moved in points[:, None] - points


ODD_HOLDOUTS = {
    "constant": (np.where(NOISY > 3, "a", "b"), ("--max-soc", 1), "<dt>Gini</dt><dd>0.000<"),
    "constant amount": (NOISY, ("--max-soc", 1), "gives every row the same answer"),
    "one class": (np.where((NOISY > 3) & (TABLE.index < 240), "a", "b"), (), "no ROC curve"),
    "no probabilities": (np.where(SIGNAL > 3, "a", "b"), ("--families", "svm"), "gives no probabilities"),
    "100 classes": ([f"c{n % 100}" for n in range(N)], ("--task", "classification"), "most frequent mistakes"),
}


@pytest.mark.parametrize("name", ODD_HOLDOUTS)
def test_the_evidence_survives(name, select):
    y, options, expected = ODD_HOLDOUTS[name]
    select(TABLE.assign(y=y), *IN_ORDER, *(() if "svm" in options else ("--families", "tree")), *options)
    assert expected in report()
    assert not re.search(r"\b(nan|inf)\b", report())
