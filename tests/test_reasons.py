"""The columns that moved an answer, from `explain` and from `predict --reasons`."""

import io
import subprocess
import sys
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logit
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingRegressor, VotingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, PolynomialFeatures, SplineTransformer
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from socbench import TradeoffSearchCV, explain, save

random = np.random.default_rng(0)
N = 401
X = pd.DataFrame(
    {
        "age": random.integers(18, 80, N).astype(float),
        "income": random.lognormal(3, 0.6, N),
        "=town": random.choice(["Ash", "Elm", "Oak"], N, p=[0.2, 0.5, 0.3]),
    }
)
SIGNAL = np.minimum(X["age"], 50) / 10 - 2 * np.log(X["income"]) + X["=town"].map({"Ash": 1, "Elm": 0, "Oak": -1})
SIGNAL += random.normal(0, 0.3, N)
X.loc[1::10, "income"] = np.nan
TYPICAL = {"age": X["age"].median(), "income": X["income"].median(), "=town": "Elm"}
NUMBERS = X[["age", "income"]].fillna(20)
RISK = np.where(SIGNAL + random.logistic(0, 0.5, N) > -1, "bad", "good")
GRADES = pd.qcut(SIGNAL + random.normal(0, 1, N), 3, labels=["low", "mid", "top"]).astype(str)


def log_odds_of_first(model, rows):
    return logit(model.predict_proba(rows)[:, 0])


# The target, the options, the unit, and how to get the score from the model's own answers.
SEARCHES = {
    "amount": (SIGNAL, {}, "prediction", lambda model, rows: model.predict(rows)),
    "log link": (
        np.exp(SIGNAL),
        {},
        "ln(prediction) before its limit",
        lambda model, rows: np.log(model.predict(rows)),
    ),
    "risk": (RISK, {"positive": "bad"}, "log-odds of bad", log_odds_of_first),
    "balanced": (RISK, {"scoring": "balanced_accuracy"}, "log-odds of good", lambda *both: -log_odds_of_first(*both)),
}


@cache
def searched(name):
    y, options = (GRADES, {}) if name == "grades" else SEARCHES[name][:2]
    return TradeoffSearchCV(["linear"], max_drop=0, cv=2, random_state=0, **options).fit(X, y)


ROWS = st.fixed_dictionaries(
    {
        "age": st.floats(18, 80),
        "income": st.floats(12, 100) | st.just(np.nan),
        "=town": st.sampled_from(["Ash", "Elm", "Oak"]),
    }
)


@pytest.mark.parametrize("name", SEARCHES)
@given(row=ROWS)
def test_contributions_add_up_to_the_distance_from_the_typical_row(name, row):
    model, (*_, unit, score) = searched(name), SEARCHES[name]
    sheet = explain(model, row)
    own, typical, *one_changed = score(model, pd.DataFrame([row, TYPICAL, *(TYPICAL | {k: row[k]} for k in row)]))
    amounts = [amount for _, amount in sheet.reasons]
    assert sum(amounts) == pytest.approx(own - typical, abs=1e-9)
    assert [dict(sheet.reasons).get(k, 0) for k in row] == pytest.approx(np.array(one_changed) - typical, abs=1e-9)
    assert amounts == sorted(amounts, key=abs, reverse=True)
    assert f"Reasons, in {unit}, measured from a typical row" in str(sheet)


@given(row=ROWS)
def test_of_many_classes_they_add_up_to_the_lead_over_the_runner_up(row):
    model = searched("grades")
    own, typical = np.log(model.predict_proba(pd.DataFrame([row, TYPICAL])))
    second, first = np.argsort(own)[-2:]
    sheet, moved = explain(model, row), own - typical
    assert sum(dict(sheet.reasons).values()) == pytest.approx(moved[first] - moved[second], abs=1e-9)
    assert f"log-odds of {model.classes_[first]} against {model.classes_[second]}," in str(sheet)


def test_the_typical_row_has_no_reasons():
    sheet = explain(searched("risk"), TYPICAL)
    assert sheet.reasons == []
    assert str(sheet).endswith("no column moved this answer")


def test_a_pipelines_reasons_are_its_own_terms():
    steps = make_column_transformer(
        ("passthrough", ["age"]), (FunctionTransformer(np.log), ["income"]), (OneHotEncoder(), ["<b>"])
    )
    model = make_pipeline(steps, LinearRegression()).fit(NUMBERS.assign(**{"<b>": X["=town"]}), SIGNAL)
    sheet = explain(model, {"age": 30, "income": 50, "<b>": "Ash"})
    age, income, ash, *_ = model[-1].coef_
    assert sheet.reasons == [
        (name, pytest.approx(term)) for name, term in [("income", income * np.log(50)), ("age", age * 30), ("<b>", ash)]
    ]
    assert "own term in the formula" in str(sheet)
    assert str(sheet).endswith(f"  <b>: {ash:+.4g}")
    assert sheet._repr_html_().endswith(f"&lt;b&gt;: {ash:+.4g}</p></div>")


STUMPS = GradientBoostingRegressor(max_depth=1, n_estimators=20)


@pytest.mark.parametrize(
    ("model", "y", "score", "unit"),
    [
        (STUMPS, SIGNAL, lambda m, rows: m.predict(rows), "prediction"),
        (VotingRegressor([("a", STUMPS), ("b", LinearRegression())]), SIGNAL, lambda m, r: m.predict(r), "prediction"),
        (make_pipeline(SplineTransformer(), LinearRegression()), SIGNAL, lambda m, r: m.predict(r), "prediction"),
        (PoissonRegressor(), np.exp(SIGNAL), lambda m, rows: np.log(m.predict(rows)), "ln(prediction)"),
        (LinearSVC(), RISK, lambda m, rows: m.decision_function(rows), "score of good"),
        (DecisionTreeClassifier(max_depth=1), RISK, lambda m, r: m.predict_proba(r)[:, 1], "probability of good"),
    ],
)
def test_other_additive_pipelines_are_measured_from_zero(model, y, score, unit):
    rows = pd.DataFrame({"age": [60.0, 0], "income": [70.0, 0]})
    own, zero = score(model.fit(NUMBERS, y), rows)
    sheet = explain(model, rows[:1])
    assert sum(dict(sheet.reasons).values()) == pytest.approx(own - zero)
    assert f"Reasons, in {unit}," in str(sheet)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("model", "y", "cause"),
    [
        (DecisionTreeRegressor(max_depth=3), SIGNAL, "a tree combines 'age' with 'income'"),
        (MLPRegressor(hidden_layer_sizes=[3], max_iter=5), SIGNAL, "relu combines 'age' with 'income'"),
        (make_pipeline(PolynomialFeatures(), LinearRegression()), SIGNAL, "times combines 'age' with 'income'"),
        (KNeighborsRegressor(), SIGNAL, "combines 'age' with 'income'"),
        (SVC(kernel="linear", C=0.01), GRADES, "neither from one score"),
        (LinearRegression(), NUMBERS, "neither from one score"),
    ],
)
def test_a_model_that_is_not_additive_has_none(model, y, cause, command):
    sheet = explain(model.fit(NUMBERS, y), NUMBERS[:1])
    assert sheet.reasons is None
    assert "Reasons" not in str(sheet)
    status, out, err = predicted(command, model, NUMBERS, 2)
    assert (status, out) == (2, "")
    assert cause in err
    assert "--readable --families linear scorecard" in err


def predicted(command, model, rows, n):
    save(model, "model.json")
    rows.to_csv("rows.csv", index=False)
    return command("predict", "model.json", "rows.csv", "--reasons", n)


@pytest.mark.parametrize(
    ("name", "unit"), [("risk", "log-odds of bad"), ("grades", "log-odds of the prediction against the runner-up")]
)
def test_predict_gives_the_reasons_of_explain(name, unit, command, monkeypatch):
    monkeypatch.setattr("socbench.calculation.effects._BATCH_ROWS", 5)
    model, rows = searched(name), pd.concat([X[:12], pd.DataFrame([TYPICAL])])
    status, out, err = predicted(command, model, rows, 4)
    assert (status, err) == (0, "")
    answers = pd.read_csv(io.StringIO(out))
    pairs = [title for n in range(1, 5) for title in (f"reason {n}", f"contribution {n} ({unit})")]
    assert list(answers) == ["prediction", *(["runner-up"] if name == "grades" else []), *pairs]
    for place, cells in enumerate(answers[pairs].to_numpy()):
        reasons = explain(model, rows[place : place + 1]).reasons
        expected = [cell for column, amount in reasons for cell in (column.replace("=", "'="), amount)]
        assert cells.tolist() == pytest.approx(expected + [np.nan] * (8 - len(expected)), nan_ok=True)
    assert "'=town" in out
    if name == "grades":
        assert answers["runner-up"].tolist() == model.classes_[model.predict_proba(rows).argsort()[:, -2]].tolist()


@pytest.mark.parametrize("n", [0, -1, 10**9])
def test_the_number_of_reasons_is_checked(n, command):
    assert predicted(command, searched("risk"), X, n) == (2, "", "socbench: --reasons must be from 1 to 100.\n")


@pytest.mark.plumbing
def test_reasons_load_nothing_heavy(command):
    predicted(command, LogisticRegression().fit(NUMBERS, RISK), NUMBERS[:3], 1)
    script = """
import sys
from socbench.cli import main
main(["predict", "model.json", "rows.csv", "--reasons", "1"]), main(["explain", "model.json", "rows.csv"])
assert not {"sklearn", "numba", "matplotlib"} & set(sys.modules)
"""
    out = subprocess.run([sys.executable, "-c", script], capture_output=True, encoding="utf-8", check=True).stdout
    assert "reason 1" in out
    assert "Reasons, in" in out
