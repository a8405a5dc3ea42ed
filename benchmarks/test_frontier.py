"""Our own search: on the paper's sets, and with `-m peers` against the paper's method, Optuna and Cubist."""

import time
from functools import cache

import numpy as np
import pytest
from comparisons.optuna_search import optunas_choice
from comparisons.papers_method import papers_choice
from comparisons.practice_tables import TABLES, split
from expectations import PRINTED, on
from sklearn.datasets import make_friedman1
from sklearn.metrics import get_scorer, mean_absolute_error
from sklearn.model_selection import KFold, StratifiedKFold

from socbench import LinearModelTreeRegressor, TradeoffSearchCV
from socbench.data.datasets import DATASETS
from socbench.data.fetch import read_fetched
from socbench.errors import MissingDatasetError
from socbench.paper.preprocessing import ordinal_encoding
from socbench.search.choice import at_least


@pytest.mark.parametrize("name", [on(name, name, id=name) for name in DATASETS])
def test_search(name, study, n_jobs, soc_record, hold):
    """On the rows and the folds of the paper's protocol, so that the scores can stand beside the printed ones."""
    prepared = study(name)
    X, y = prepared.data.whole.X, prepared.data.whole.y
    folds = (StratifiedKFold if prepared.metric == "accuracy" else KFold)(5)
    results = TradeoffSearchCV(scoring=prepared.metric, cv=folds, n_jobs=n_jobs, random_state=0).fit(X, y).results_
    soc_record("candidates", results.assign(dataset=name, protocol="search", count=results["soc"]))
    assert not (results["status"] == "failed").any()
    hold(results, prepared.metric, "search", folds="5 in file order", rows=f"{len(y)} rows")


@cache
def searched(name):
    try:
        X, y, _, _, scoring, folds = table = split(name)
    except MissingDatasetError as command:
        pytest.skip(f"run `{command}`")
    started = time.perf_counter()
    search = TradeoffSearchCV(scoring=scoring, cv=folds, n_jobs=2, random_state=0).fit(X, y)
    return table, search, time.perf_counter() - started


@pytest.fixture(scope="module")
def workers():
    """Started beforehand, so that neither side's time includes that."""
    TradeoffSearchCV(n_jobs=2).fit(*DATASETS["iris"].load())


def compare(name, peer, choice_of, soc_record):
    (X, y, X_test, y_test, scoring, folds), search, seconds = searched(name)
    theirs, best = choice_of(X, y, scoring, folds), search.results_["score"].max()
    ours = search.results_.loc[search.select(X, y, min_score=min(theirs["score"], best)).best_index_]
    theirs["test"] = get_scorer(scoring)(theirs.pop("model"), X_test, y_test)
    figures = {**ours[["family", "score", "soc", "size"]], "test": search.score(X_test, y_test), "seconds": seconds}
    about = {"table": name, "peer": peer, "metric": scoring, "reached": bool(at_least(best, theirs["score"]))}
    soc_record("peers", [about | figures | {f"peer_{key}": value for key, value in theirs.items()}])
    # The ratios are reported. What must hold is that we are not far behind on accuracy.
    assert best >= theirs["score"] - 0.05 * abs(theirs["score"])


@pytest.mark.peers
@pytest.mark.parametrize("name", TABLES)
def test_against_the_papers_method(name, workers, soc_record):
    compare(name, "the paper's method", papers_choice, soc_record)


@pytest.mark.peers
@pytest.mark.parametrize("name", TABLES)
def test_against_optuna(name, workers, soc_record):
    pytest.importorskip("optuna")
    compare(name, "Optuna", optunas_choice, soc_record)


@pytest.mark.peers
@pytest.mark.parametrize("name", TABLES)
def test_ablation(name, workers, soc_record):
    (X, y, _, _, scoring, folds), search, _ = searched(name)
    frontier, families = search.frontier_, list(search.results_["family"].unique())
    for family in families[1:]:
        dearer, own = 1.0, frontier[frontier["family"] == family]
        if len(own):
            # A search of its own, because the family's candidates have stopped others early.
            rest = [each for each in families[1:] if each != family]
            others = TradeoffSearchCV(rest, scoring=scoring, cv=folds, n_jobs=2, random_state=0).fit(X, y).frontier_
            needed = [others.loc[at_least(others["score"], score), "soc"].astype(float).min() for score in own["score"]]
            dearer = np.nanmax([1, *(needed / own["soc"].to_numpy(float))])
        soc_record("ablation", [{"table": name, "family": family, "points": len(own), "dearer": dearer}])
    assert frontier["soc"].is_monotonic_increasing


def friedman(columns):
    return lambda: make_friedman1(25_000, columns, noise=1, random_state=0)


@pytest.mark.peers
@pytest.mark.parametrize("name", ["friedman_10", "friedman_70", *{"concrete", "diamonds"} & TABLES.keys()])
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


@pytest.mark.mnist
def test_real_mnist(n_jobs, soc_record):
    try:
        table = read_fetched("mnist")
    except MissingDatasetError as command:
        pytest.skip(f"run `{command}`")
    X, y = table.iloc[:, :-1].to_numpy(), table["digit"].to_numpy()
    search = TradeoffSearchCV(cv=3, n_jobs=n_jobs, random_state=0).fit(X[:60_000], y[:60_000])
    for drop in (0.3, 0.15, 0.05, 0.02, 0):
        row = search.results_.loc[search.select(X[:60_000], y[:60_000], max_drop=drop).best_index_]
        figures = {"count": search.best_soc_, "score": row["score"], "test": search.score(X[60_000:], y[60_000:])}
        soc_record("mnist", [{"source": f"ours, within {drop:.0%}", "model": row["id"], **figures}])
    printed = [each for each in PRINTED if (each.table, each.dataset) == (10, "digits")]
    soc_record(
        "mnist",
        [
            {"source": "printed", "model": p.family.upper(), "count": p.count, "score": p.score, "test": None}
            for p in printed
        ],
    )
    assert figures["test"] > 0.9
