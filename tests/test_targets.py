"""What a target says of the task and the score, and classes that are too rare for every fold."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from quick_select import few_resamples, undrawn  # noqa: F401
from sklearn.datasets import load_digits, load_iris, load_wine
from sklearn.model_selection import KFold

from socbench import TradeoffSearchCV
from socbench.errors import InputError
from socbench.search.scoring import inferred_task

X = np.random.default_rng(0).normal(size=(200, 3))
SEEDS, ROWS = st.integers(0, 10_000), st.sampled_from([150, 1000, 50_000])
AMOUNTS = {
    "counts": lambda random, n: np.minimum(random.poisson(2, n), 6),
    "falling counts": lambda random, n: np.minimum(random.geometric(0.5, n) - 1, 8),
    "ratings": lambda random, n: random.binomial(9, 0.6, n) + 1,
    "ratings that pile up at the ends": lambda random, n: random.normal(6.5, 2.3, n).round().clip(1, 10),
    "stars": lambda random, n: random.choice([1, 2, 3, 4, 5], n, p=[0.04, 0.06, 0.15, 0.3, 0.45]),
}


@given(st.sampled_from(list(AMOUNTS)), SEEDS, ROWS)
def test_whole_numbers_with_one_peak_are_amounts(kind, seed, n):
    assert inferred_task(AMOUNTS[kind](np.random.default_rng(seed), n)) == "regression"


@given(st.integers(2, 10), SEEDS, ROWS)
def test_even_whole_numbers_are_classes(n_classes, seed, n):
    assert inferred_task(np.random.default_rng(seed).integers(n_classes, size=n)) == "classification"


@pytest.mark.parametrize(
    ("counts", "task"),
    [
        ({0: 90, 1: 50, 2: 20, 4: 2}, "regression"),
        ({0: 90, 1: 50, 2: 20, 3: 5, 25: 1}, "regression"),
        ({0: 8500, 1: 230, 2: 340, 3: 340, 4: 250, 5: 150}, "regression"),
        ({0: 90, 1: 50, 2: 20}, "classification"),
        ({0: 90, 1: 50, 2: 20, 9: 3}, "classification"),
        ({10: 30, 20: 90, 30: 50, 40: 10}, "classification"),
        ({1: 70, 2: 76, 3: 17, 5: 13, 6: 9, 7: 29}, "classification"),
        ({0: 400, 1: 100, 2: 300, 3: 200}, "classification"),
        ({0: 10_000, 1: 11_000, 2: 12_000, 3: 9000}, "classification"),
    ],
)
def test_gaps_and_second_peaks(counts, task):
    assert inferred_task(np.repeat(list(counts), list(counts.values()))) == task


@pytest.mark.parametrize("load", [load_iris, load_digits, load_wine])
def test_well_known_classes(load):
    assert inferred_task(load().target) == "classification"


@pytest.mark.parametrize("usual", [0, 40])
def test_a_target_that_is_mostly_one_value_gets_a_model(usual, command):
    random = np.random.default_rng(0)
    x = random.random(1000)
    target = usual + (random.random(1000) < 0.45 * (x > 0.5)) * random.uniform(50, 150, 1000)
    pd.DataFrame({"x": x, "y": target}).to_csv("t.csv", index=False)
    output = command("select", "t.csv", "--target", "y", "--families", "tree")[1]
    assert "by RMSE" in output
    assert "Chose tree" in output


def with_rare(n_rows, n_others):
    labels = np.where((X[:, 0] > 0) & (n_others > 1), "b", "a").astype(object)
    labels[X[:, 1].argsort()[:n_rows]] = "rare"
    return labels


@pytest.mark.parametrize(
    ("scoring", "n_rows", "n_others", "n_folds"),
    [
        ("neg_log_loss", 4, 2, 5),
        ("neg_log_loss", 1, 2, 4),
        ("accuracy", 1, 2, 5),
        ("roc_auc_ovr", 4, 2, 4),
        ("roc_auc_ovr", 2, 2, 2),
        ("roc_auc", 3, 1, 3),
    ],
)
@pytest.mark.filterwarnings("error::UserWarning")
def test_a_rare_class_leaves_a_model(scoring, n_rows, n_others, n_folds):
    fitted = TradeoffSearchCV(["linear", "tree"], scoring=scoring, random_state=0).fit(X, with_rare(n_rows, n_others))
    assert "failed" not in set(fitted.results_["status"])
    assert fitted.best_score_ > fitted.results_["score"][0]
    assert len(fitted.results_["fold_scores"][0]) == n_folds


@pytest.mark.parametrize(("scoring", "n_others"), [("roc_auc_ovr", 2), ("roc_auc", 1), (None, 1), ("neg_log_loss", 1)])
def test_a_class_that_is_too_rare_is_named(scoring, n_others):
    with pytest.raises(InputError, match=r"class 'rare' has 1 of the 200 rows .* cannot be (scored|trained)"):
        TradeoffSearchCV(["tree"], scoring=scoring, random_state=0).fit(X, with_rare(1, n_others))


def test_leaving_out_a_fold_of_the_users_own_is_said():
    labels = np.isin(np.arange(200), [0, 1, 60, 110])
    with pytest.warns(UserWarning, match="class True has 4 .* Only 3 of the 4 folds"):
        TradeoffSearchCV(["linear"], scoring="roc_auc", cv=KFold(4)).fit(X, labels)


@pytest.mark.parametrize(("scoring", "n_rows", "n_others"), [("roc_auc", 5, 1), ("neg_log_loss", 4, 2)])
@pytest.mark.usefixtures("few_resamples")
def test_a_rare_class_with_a_holdout(scoring, n_rows, n_others, command):
    pd.DataFrame(X).add_prefix("x").assign(y=with_rare(n_rows, n_others)).to_csv("t.csv", index=False)
    output = command("select", "t.csv", "--target", "y", "--families", "linear", "--scoring", scoring, "--json")[1]
    chosen = json.loads(output)["chosen"]
    assert chosen["family"] == "linear"
    assert chosen["holdout_score"] is not None
