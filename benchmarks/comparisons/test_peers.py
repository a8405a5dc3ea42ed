"""With `-m peers`: our search against the paper's method and Optuna, and our model tree against Cubist."""

import numpy as np
import pytest
from comparisons.optuna_search import optunas_choice
from comparisons.papers_method import papers_choice
from comparisons.peers import Comparison, Found
from comparisons.practice_tables import TABLES, searched
from sklearn.datasets import make_friedman1
from sklearn.metrics import get_scorer, mean_absolute_error

from socbench import LinearModelTreeRegressor
from socbench.paper.preprocessing import ordinal_encoding
from socbench.reporting.units import Unit
from socbench.search.choice import at_least

pytestmark = pytest.mark.peers


def compare(name, peer, choice_of, soc_record):
    (X, y, X_test, y_test, scoring, folds), search, seconds = searched(name)
    figures, best = choice_of(X, y, scoring, folds), search.results_["score"].max()
    theirs = Found(test=get_scorer(scoring)(figures.pop("model"), X_test, y_test), **figures)
    row = search.results_.loc[search.select(X, y, min_score=min(theirs.score, best)).best_index_]
    ours = Found(row["family"], row["score"], row["soc"], row["size"], search.score(X_test, y_test), seconds)
    soc_record(Comparison(name, peer, Unit.named(scoring), bool(at_least(best, theirs.score)), theirs, ours))
    # The ratios are reported. What must hold is that we are not far behind on accuracy.
    assert best >= theirs.score - 0.05 * abs(theirs.score)


@pytest.mark.parametrize("name", TABLES)
def test_against_the_papers_method(name, soc_record):
    compare(name, "the paper's method", papers_choice, soc_record)


@pytest.mark.parametrize("name", TABLES)
def test_against_optuna(name, soc_record):
    pytest.importorskip("optuna")
    compare(name, "Optuna", optunas_choice, soc_record)


def friedman(columns):
    return lambda: make_friedman1(25_000, columns, noise=1, random_state=0)


@pytest.mark.parametrize("name", ["friedman_10", "friedman_70", *sorted({"concrete", "diamonds"} & TABLES.keys())])
def test_model_tree_against_cubist(name, race):
    cubist = pytest.importorskip("cubist")
    X, y = (TABLES.get(name) or friedman(int(name[-2:])))()
    X, order = (
        ordinal_encoding().fit_transform(X) if name in TABLES else X,
        np.random.default_rng(0).permutation(len(y)),
    )
    (train, test), y = np.split(order, [len(y) * 4 // 5]), np.asarray(y, dtype=float)
    ours, theirs = LinearModelTreeRegressor(4, clip=True), cubist.Cubist(n_rules=16)
    fits = [lambda model=model: model.fit(X[train], y[train]) for model in (ours, theirs)]
    errors = [mean_absolute_error(y[test], fit().predict(X[test])) for fit in fits]
    about = f"{name}, {len(train):,} × {X.shape[1]}; MAE {errors[0]:.4g}, Cubist's {errors[1]:.4g}"
    race("model tree's fit", about, fits[0], ("Cubist", fits[1]))
    assert errors[0] < 1.2 * errors[1]
