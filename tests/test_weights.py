"""Row weights, in every fit and every score."""

import numpy as np
import pandas as pd
import pytest
from learners import model_of, suiting
from sklearn.linear_model import Ridge
from sklearn.metrics import get_scorer, mean_absolute_error
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from socbench import TradeoffSearchCV, load
from socbench.errors import InputError, NoCandidateError

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.normal(size=(400, 2)), columns=["a", "b"])
# Nothing tells the two kinds of row apart. The heavy ones are fewer, and their target goes the other way.
IS_HEAVY = RANDOM.random(len(X)) < 0.3
WEIGHT = np.where(IS_HEAVY, 50.0, 1.0)
Y = np.where(IS_HEAVY, 3, -3) * X["a"].to_numpy() + RANDOM.normal(0, 0.3, len(X))
PROBES = pd.DataFrame({"a": [-1.0, 1.0], "b": 0.0})


def search(candidates, **options):
    return TradeoffSearchCV(candidates, **{"cv": KFold(2), "random_state": 0} | options)


@pytest.mark.parametrize(
    ("name", "classes"), [(name, classes) for classes in (0, 2) for name in suiting(classes) if "taught" not in name]
)
def test_every_learner_follows_the_heavy_rows(name, classes):
    model = model_of(name, loss="log_loss" if classes else "absolute_error")
    # Many rows, since a forest's leaves are small enough to hold only light ones.
    probes = np.column_stack([np.tile([-1.0, 1.0], 20), np.repeat(np.linspace(-1.5, 1.5, 20), 2)])
    answers = model.fit(X.to_numpy(), Y > 0 if classes else Y, sample_weight=WEIGHT).predict(probes)
    assert ((answers > 0) == (probes[:, 0] > 0)).mean() > 0.85


@pytest.mark.parametrize("family", ["distilled", "svm"])
@pytest.mark.usefixtures("hasty")
def test_the_teachers_students_and_the_machine_follow_them(family):
    low, high = search([family]).fit(X, Y, sample_weight=WEIGHT).predict(PROBES)
    assert high - low > 3


def test_probabilities_and_constants_are_those_of_the_weighted_rows():
    noise = X[["b"]]
    classes = search(["linear"], scoring="neg_log_loss").fit(noise, IS_HEAVY, sample_weight=WEIGHT)
    assert classes.predict_proba(noise)[:, 1].mean() == pytest.approx(np.average(IS_HEAVY, weights=WEIGHT), abs=0.01)
    amounts = search(["linear"], max_soc=1, task="regression", scoring="neg_mean_absolute_error")
    assert set(amounts.fit(noise, 10.0 * IS_HEAVY, sample_weight=WEIGHT).predict(noise)) == {10}


@pytest.mark.parametrize(
    "scoring",
    ["neg_mean_absolute_error", "neg_root_mean_squared_error", "r2", "accuracy", "balanced_accuracy", "neg_log_loss"],
)
def test_the_score_is_scikit_learns_with_the_weights(scoring):
    y = Y if "error" in scoring or scoring == "r2" else Y > 1
    fitted = search(["tree"], scoring=scoring).fit(X, y, sample_weight=WEIGHT)
    expected = get_scorer(scoring)(fitted.best_estimator_, X, y, sample_weight=WEIGHT)
    assert fitted.score(X, y, sample_weight=WEIGHT) == pytest.approx(expected)


def test_a_pair_gets_the_weights_as_they_are():
    pipeline = make_pipeline(StandardScaler(), Ridge(alpha=500))
    results = search([(pipeline, {"ridge__alpha": [500]})]).fit(X, Y, sample_weight=WEIGHT).results_
    errors = []
    for train, test in KFold(2).split(X):
        predicted = pipeline.fit(X.iloc[train], Y[train], ridge__sample_weight=WEIGHT[train]).predict(X.iloc[test])
        errors.append(-mean_absolute_error(Y[test], predicted, sample_weight=WEIGHT[test]))
    assert results["fold_scores"].iloc[-1] == pytest.approx(errors)


def test_a_pair_that_takes_no_weights_fails_with_that_cause():
    with pytest.raises(NoCandidateError, match="sample_weight"):
        search([(KNeighborsRegressor(), {})]).fit(X, Y, sample_weight=WEIGHT)


def test_only_the_ratios_matter_and_a_weight_of_zero_is_no_row():
    def answers(rows, weight):
        folds = [(np.arange(100), np.arange(100, 200)), (np.arange(100, 200), np.arange(100))]
        return search(["linear", "tree"], cv=folds).fit(X[:rows], Y[:rows], sample_weight=weight).predict(X)

    assert answers(200, WEIGHT[:200] / 4096) == pytest.approx(answers(200, WEIGHT[:200]))
    assert answers(400, (np.arange(400) < 200) * 7.0) == pytest.approx(answers(200, None))


def test_a_later_choice_cannot_forget_the_weights():
    fitted = search(["linear"]).fit(X, Y, sample_weight=WEIGHT)
    with pytest.raises(InputError, match="had sample_weight"):
        fitted.select(X, Y, max_drop=0)
    assert np.diff(fitted.select(X, Y, max_drop=0, sample_weight=WEIGHT).predict(PROBES)) > 3


@pytest.mark.parametrize(
    ("weight", "cause"),
    [(WEIGHT[1:], "each of 400 rows"), (-WEIGHT, "in row 1"), (WEIGHT * np.nan, "nan in row 1"), (0 * WEIGHT, "zero")],
)
def test_bad_weights_are_refused(weight, cause):
    with pytest.raises(InputError, match=cause):
        search(["linear"]).fit(X, Y, sample_weight=weight)


def test_the_command_weighs_the_holdout_and_does_not_offer_the_weights(select):
    table = X.assign(exposure=np.where(np.arange(len(X)) < 10, 0, WEIGHT), y=Y)
    result = select(table, "--weight", "Exposure")
    assert (result["weight"], result["left_out"]) == ("exposure", {"exposure": "the weights"})
    assert result["holdout_rows"] == 390 // 5
    errors = np.abs(load("socbench-out/model.json").predict(X) - Y)
    low, high = result["chosen"]["holdout_interval"]
    assert low < np.average(errors, weights=WEIGHT) < high < errors.mean() / 3


@pytest.mark.parametrize(("cell", "cause"), [("", "row 4 is empty"), ("-1", "row 4 is below 0"), ("heavy", "'heavy'")])
def test_the_command_names_a_bad_weight(command, cell, cause):
    X.assign(w=["1", "2", cell, *["3"] * 397], y=Y).to_csv("table.csv", index=False)
    status, _, err = command("select", "table.csv", "--target", "y", "--weight", "w")
    assert status == 2
    assert cause in err
