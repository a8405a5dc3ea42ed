"""TradeoffSearchCV, as its users call it."""

import json
import pickle
import re
from copy import deepcopy
from dataclasses import dataclass
from types import SimpleNamespace

import joblib
import numpy as np
import pandas as pd
import pytest
from counting.pipelines import table
from hypothesis import given
from hypothesis import strategies as st
from learners import RELATIVE_WEIGHTS
from quick_select import undrawn  # noqa: F401
from sklearn import ensemble
from sklearn.base import clone, is_classifier
from sklearn.datasets import make_classification, make_friedman1
from sklearn.dummy import DummyRegressor
from sklearn.exceptions import FitFailedWarning, NotFittedError
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import get_scorer, log_loss, make_scorer, mean_squared_error
from sklearn.model_selection import GridSearchCV, KFold, ShuffleSplit, TimeSeriesSplit, cross_val_score
from sklearn.neighbors import RadiusNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import NuSVC
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import check_estimator

from socbench import TradeoffSearchCV, size, soc
from socbench.errors import InputError, NoCandidateError
from socbench.learners.base import PathModel
from socbench.learners.trees.boosting import RefittedBoosting
from socbench.learners.trees.pruned_tree import PrunedTree
from socbench.search.catalogue import FAMILIES
from socbench.search.choice import Limits
from socbench.search.scoring import Metric

RAW, SIGNAL = table(0, rows=250)
X, y = make_friedman1(200, 6, noise=0.5, random_state=0)
QUICK = ["linear", "tree"]
COMPARED = ["id", "score", "soc", "size", "status"]


def search(candidates=QUICK, **options):
    return TradeoffSearchCV(candidates, random_state=0, **options)


@pytest.fixture(scope="module")
def default():
    return search(None).fit(RAW, SIGNAL)


def test_default_search_on_a_raw_table(default, assert_faithful):
    results = default.results_
    assert {"constant", "linear", "tree", "model_tree", "mlp", "distilled", "reference"} <= set(results["family"])
    assert set(results["status"]) == {"ok", "dropped"}
    assert results.loc[results["status"] == "dropped", "reason"].str.contains("is better").all()
    within = results[results["score"] >= 1.02 * results["score"].max()]
    assert within.loc[default.best_index_, "soc"] <= max(1.1 * within["soc"].min(), within["soc"].min() + 2)
    assert default.reference_["status"] == "ok"
    assert (default.best_soc_, default.best_size_) == (soc(default), size(default))
    assert default.frontier_["score"].is_monotonic_increasing
    assert default.score(RAW, SIGNAL) == pytest.approx(get_scorer("neg_mean_absolute_error")(default, RAW, SIGNAL))
    assert not hasattr(default, "predict_proba")
    assert not default.timed_out_
    assert_faithful(default, RAW)
    assert "chosen" in [text.get_text() for text in default.plot().get_legend().get_texts()]


def test_an_id_says_in_words_what_the_model_is(default):
    firsts = {
        "linear(terms=1, style='logs')",
        "tree(depth=1, min_leaf=1)",
        "model_tree(depth=1, terms=2)",
        "boosting(trees=1, depth=3)",
        "mlp(weights=7, layers=(32, 16))",
        "distilled(budget=9, terms=6)",
        "distilled(trees=4, most=8, terms=5)",
    }
    assert firsts <= set(default.results_["id"])
    assert default.best_params_.items() <= default.best_estimator_[-1].get_params().items()
    machines = search(["svm"]).fit(RAW, SIGNAL)
    machine = machines.results_.index[machines.results_["id"] == "svm(C=10, gamma=0.29)"][0]
    assert machines.rebuild(machine, RAW, SIGNAL)[-1][-1].regressor_.gamma == 0.29


def test_of_equal_models_the_id_that_promises_least_is_chosen():
    # Whole numbers give no term but the three columns, so the path stands still from there to its tenth.
    columns = np.random.default_rng(0).integers(2, size=(100, 3))
    fitted = search(["linear"], cv=2).fit(columns, columns @ [1.5, 2.5, 4.5] + 0.01 * y[:100])
    assert fitted.results_["soc"].tolist().count(fitted.best_soc_) > 6
    assert fitted.best_params_["terms"] == 3


@pytest.mark.parametrize(
    ("rows", "options", "is_offered"),
    [
        (200, {}, True),
        (200, {"candidates": None}, False),
        (200, {"scoring": "roc_auc"}, True),
        (200, {"scoring": "neg_log_loss"}, False),
        (200, {"positive": True, "threshold": 0.3}, False),
        (20_001, {}, True),
    ],
)
def test_where_an_svm_is_offered(rows, options, is_offered, monkeypatch):
    for name in FAMILIES.keys() - {"tree", "svm"}:
        monkeypatch.setitem(FAMILIES, name, lambda problem: [])
    column, split = np.linspace(-1, 1, rows)[:, None], (np.arange(0, rows, rows // 50), np.array([1, rows - 2]))
    results = (
        search(**{"candidates": ["tree", "svm"], "cv": [split], "max_soc": 3} | options)
        .fit(column, column[:, 0] > 0)
        .results_
    )
    assert ("svm" in set(results["family"])) == is_offered
    assert set(results["status"]) == {"ok"}


def test_a_path_model_of_ones_own(monkeypatch):
    @dataclass(eq=False, repr=False, kw_only=True)
    class Stumps(PathModel):
        stumps: int = 1

        path_parameter = "stumps"

        def _grow(self, rows):
            return RefittedBoosting(trees=self.stumps, depth=1)._grow(rows)

    monkeypatch.setitem(FAMILIES, "mine", lambda problem: problem.paths(Stumps, 2))
    fitted = search(["mine"], cv=2).fit(X, y)
    assert fitted.results_["id"].tolist() == ["constant()", "mine(stumps=1)", "mine(stumps=2)"]
    assert fitted.best_estimator_[-1].stumps == 2


def test_drop_and_its_paired_interval(default):
    finished = default.results_.query("status == 'ok'")
    best, constant = finished.loc[finished["score"].idxmax()], finished.iloc[0]
    losses = (np.array(best["fold_scores"]) - constant["fold_scores"]) / -best["score"]
    # Student's t for four degrees of freedom; a fold tests a quarter as many rows as it trains on.
    reach = 2.7764 * losses.std(ddof=1) * (1 / 5 + 1 / 4) ** 0.5
    assert list(constant[["drop_low", "drop", "drop_high"]]) == pytest.approx(
        losses.mean() + reach * np.array([-1, 0, 1]), 1e-4
    )


def test_select_chooses_again_without_a_search(default):
    other = pickle.loads(pickle.dumps(default))
    assert other.select(RAW, SIGNAL, max_drop=0.3).best_soc_ < default.best_soc_
    assert other.select(RAW, SIGNAL, max_drop=0, max_soc=9, max_size=12).best_soc_ <= 9
    assert other.best_size_ <= 12
    assert other.select(RAW, SIGNAL, min_score=-1e9).best_soc_ == 1
    with pytest.raises(NoCandidateError, match=r"nearest is \w+\("):
        other.select(RAW, SIGNAL, min_score=0)
    assert other.select(RAW, SIGNAL).best_index_ == default.best_index_
    pd.testing.assert_frame_equal(other.results_[COMPARED], default.results_[COMPARED])


@pytest.fixture(scope="module")
def quick():
    return search().fit(X, y)


def chosen_again(fitted, **options):
    return deepcopy(fitted).set_params(**options).select(X, y)


def test_confidence_is_more_careful(quick):
    plain, careful = (chosen_again(quick, max_drop=0.15, confidence=level) for level in (None, 0.99))
    assert careful.best_soc_ > plain.best_soc_


def test_a_refit_that_breaks_the_budget_gives_way_to_the_next():
    # Only all 16 rows together are enough for a second level.
    pair = (DecisionTreeRegressor(min_samples_leaf=4), {})
    fitted = search([pair], max_drop=0, max_soc=3, cv=[(np.arange(0, 16, 2), np.arange(1, 16, 2))]).fit(
        np.arange(16.0)[:, None], np.arange(16.0)
    )
    assert fitted.results_["soc"].tolist() == [1, 3]
    assert fitted.best_soc_ == fitted.choice(Limits(max_soc=3))["soc"] == 1
    assert fitted.frontier_["over_budget"].tolist() == [False, True]


@pytest.mark.parametrize("budget", [{"max_soc": 6}, {"max_size": 12}, {"max_soc": 20, "max_size": 30}])
def test_a_budget_hides_no_model_and_marks_those_over_it(budget, quick):
    free, limited = deepcopy(quick), search(**budget).fit(X, y)
    assert limited.choice(Limits())["id"] == free.choice(Limits())["id"]
    for fitted in (limited, free.select(X, y, **budget)):
        frontier = fitted.frontier_
        over = (frontier["soc"] > budget.get("max_soc", np.inf)) | (frontier["size"] > budget.get("max_size", np.inf))
        assert frontier["over_budget"][over].all()
        assert not frontier.loc[fitted.best_index_, "over_budget"]
        assert frontier["score"].max() == fitted.results_["score"].max() > fitted.best_score_
    assert "over budget" in [text.get_text() for text in limited.plot().get_legend().get_texts()]
    assert not limited.select(X, y, max_soc=None, max_size=None).results_["over_budget"].any()


def test_the_command_marks_models_over_budget(command):
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv("t.csv", index=False)
    select = ["select", "t.csv", "--target", "y", "--families", *QUICK, "--max-soc", 6]
    assert re.search(r"chosen\n(.*\n)*.*over budget\n", command(*select)[1])
    result = json.loads(command(*select, "--json")[1])
    marks = {row["id"]: row["over_budget"] for row in result["frontier"]}
    assert (marks[result["chosen"]["id"]], marks[result["most_accurate"]["id"]]) == (False, True)


@pytest.mark.parametrize(
    ("estimator", "grid"),
    [
        (
            make_pipeline(StandardScaler(), Ridge()),
            {"ridge__alpha": [0.1, 99], "standardscaler__with_std": [True, False]},
        ),
        (
            make_pipeline(StandardScaler(), ensemble.ExtraTreesRegressor(random_state=0)),
            {"extratreesregressor__n_estimators": [2, 5]},
        ),
        (DecisionTreeRegressor(random_state=0), {"max_depth": [1, 3, 40, None]}),
        (ensemble.RandomForestRegressor(random_state=0), {"n_estimators": [1, 3, 6], "max_depth": [2, 4]}),
        (ensemble.GradientBoostingRegressor(subsample=0.7, random_state=0), {"n_estimators": [9, 3]}),
        (ensemble.GradientBoostingRegressor(n_iter_no_change=1, tol=1, random_state=0), {"n_estimators": [2, 30, 50]}),
        (ensemble.HistGradientBoostingRegressor(max_features=0.5, random_state=0), {"max_iter": [2, 7]}),
    ],
)
def test_pairs_score_as_in_grid_search(estimator, grid):
    plain = (
        GridSearchCV(estimator, grid, scoring={"r2": "r2", "soc": lambda model, *_: soc(model)}, cv=3, refit=False)
        .fit(X, y)
        .cv_results_
    )
    ours = search([(estimator, grid)], scoring="r2", cv=3).fit(X, y).results_[1:]
    assert len(ours) == len(plain["params"])
    for row in ours.itertuples():
        place = plain["params"].index(row.params)
        assert row.score == pytest.approx(plain["mean_test_r2"][place], abs=1e-12)
        assert row.soc == np.median([plain[f"split{fold}_test_soc"][place] for fold in range(3)])


def test_failures_are_rows_unless_all_fail():
    labels = np.arange(200) % 10 == 0
    with pytest.warns(FitFailedWarning, match=r"NuSVC\(nu=0.5\) and 1 more raised .*infeasible") as caught:
        results = search([(NuSVC(), {"nu": [0.5, 0.6]}), "tree"]).fit(X, labels).results_.set_index("id")
    assert len(caught) == 1
    assert results.loc["NuSVC(nu=0.5)", "status"] == "failed"
    assert "infeasible" in results.loc["NuSVC(nu=0.5)", "reason"]
    with pytest.raises(NoCandidateError, match="RadiusNeighborsRegressor has no reader"):
        search([(RadiusNeighborsRegressor(radius=1e9), {})]).fit(X, y)


@pytest.mark.parametrize(
    ("target", "options", "task", "scoring"),
    [
        (y.round(), {}, "regression", "neg_mean_absolute_error"),
        (y // 4, {}, "regression", "neg_mean_absolute_error"),
        (y.argsort().argsort() // 50, {}, "classification", "accuracy"),
        (np.where(y > 18, y, 0), {}, "regression", "neg_root_mean_squared_error"),
        (y > 14, {"scoring": "neg_log_loss"}, "classification", "neg_log_loss"),
        (y // 4 / 2, {}, "regression", "neg_mean_absolute_error"),
        (pd.Series(y // 8).map("class {}".format), {}, "classification", "accuracy"),
        (y // 8, {"scoring": "r2"}, "regression", "r2"),
        (
            y // 8,
            {"scoring": make_scorer(mean_squared_error, greater_is_better=False)},
            "regression",
            "neg_mean_squared_error",
        ),
        (y.argsort() % 3, {"candidates": [(Ridge(), {})]}, "regression", "neg_mean_absolute_error"),
        (y.round(), {"task": "classification"}, "classification", "accuracy"),
        (y > 21, {}, "classification", "balanced_accuracy"),
        (y > 14, {"scoring": "roc_auc"}, "classification", "roc_auc"),
    ],
)
def test_task_and_scoring(target, options, task, scoring):
    fitted = search(**{"candidates": ["tree"], "cv": KFold(2)} | options).fit(X, target)
    assert (fitted.task_, fitted.scoring_, is_classifier(fitted)) == (task, scoring, task == "classification")
    assert fitted.score(X, target) == pytest.approx(get_scorer(scoring)(fitted, X, target))


@given(st.lists(st.tuples(st.sampled_from("abc"), st.floats(0, 1)), min_size=1), st.sampled_from(["f4", "f8"]))
def test_the_log_loss_is_scikit_learns(rows, precision):
    labels, shares = map(np.array, zip(*rows, strict=True))
    probabilities = np.column_stack([shares, (1 - shares) / 2, (1 - shares) / 2]).astype(precision)
    model = SimpleNamespace(classes_=np.array(list("abc")), predict_proba=lambda _: probabilities)
    expected = -log_loss(labels, probabilities, labels=model.classes_)
    assert Metric.of("neg_log_loss").scorer(model, None, labels) == pytest.approx(expected, rel=1e-6, abs=1e-6)


def test_rare_positives_do_not_choose_the_constant():
    columns, labels = make_classification(600, weights=[0.95], class_sep=0.7, random_state=0)
    fitted = search().fit(columns, labels)
    assert fitted.predict(columns)[labels == 1].mean() > 0.5
    assert fitted.predict_proba(columns).shape == (600, 2)


def test_rows_sorted_by_the_target_score_as_shuffled_ones(quick):
    order = np.argsort(y)
    assert search(max_drop=0).fit(X[order], y[order]).best_score_ == pytest.approx(
        chosen_again(quick, max_drop=0).best_score_, rel=0.15
    )


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_groups_stay_together(task):
    groups = np.arange(200) // 4
    copies, noise = X[groups] + 1e-9 * X, np.random.default_rng(0).normal(size=50)[groups]
    target = noise if task == "regression" else noise > 0
    apart, together = (search(["tree"], max_drop=0).fit(copies, target, own).best_score_ for own in (None, groups))
    assert apart > together + 0.2


def test_categories_and_empty_cells_that_one_fold_has():
    frame = pd.DataFrame(
        {"x": np.r_[np.nan, X[1:, 3]], "kind": ["once", *"ab" * 99, None], "town": np.arange(200) ** 2 // 900}
    )
    frame = frame.astype({"town": str})
    fitted = search([*QUICK, "svm"], max_drop=0).fit(frame, y + 9 * (frame["kind"] == "a"))
    assert "failed" not in set(fitted.results_["status"])
    assert np.isfinite(fitted.predict(frame.assign(town="new"))).all()
    with pytest.raises(InputError, match="'kind', row 1: 'new' was not seen"):
        fitted.predict(frame.assign(kind="new"))


def test_it_keeps_no_rows():
    sizes = [
        len(pickle.dumps(search([(Ridge(), {}), "linear"], cv=2).fit(*make_friedman1(rows, random_state=0))))
        for rows in (2000, 8000)
    ]
    assert sizes[1] < 1.2 * sizes[0]


@pytest.mark.parametrize("cv", [3, KFold(2), TimeSeriesSplit(4), ShuffleSplit(1, random_state=0)])
def test_inside_other_tools_with_any_splitter(cv):
    model = make_pipeline(StandardScaler(), clone(search(["linear"], cv=cv)))
    assert cross_val_score(model, X, y, cv=2, scoring="r2").min() > 0.5


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("task", [None, "regression", "classification"])
def test_check_estimator(task, monkeypatch):
    # The checks make hundreds of searches.
    monkeypatch.setitem(FAMILIES, "tree", lambda problem: problem.paths(PrunedTree, 3, min_leaf=1))
    check_estimator(search(["tree"], task=task, cv=2), expected_failed_checks=RELATIVE_WEIGHTS)


def test_results_do_not_depend_on_the_jobs(default):
    two = search(None, n_jobs=2).fit(RAW, SIGNAL)
    pd.testing.assert_frame_equal(two.results_[COMPARED], default.results_[COMPARED], check_exact=True)


def test_a_taught_choice_does_not_depend_on_the_jobs():
    """With two, the refit's teacher is fitted by a worker, beside the folds."""
    one, two = (search(["distilled"], n_jobs=n, cv=2, max_drop=0).fit(RAW, SIGNAL) for n in (1, 2))
    assert one.results_.loc[one.best_index_, "family"] == "distilled"
    np.testing.assert_array_equal(one.predict(RAW), two.predict(RAW))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.plumbing
def test_a_dask_cluster_gives_the_same_results(monkeypatch, time_limit):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setitem(FAMILIES, "taught", lambda problem: problem.paths(PrunedTree, 2, taught=True))
    taught = search([*QUICK, "svm", "taught"], reference=DummyRegressor())
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, processes=False, dashboard_address=None) as cluster,
        distributed.Client(cluster) as client,
        distributed.get_task_stream(client) as tasks,
        joblib.parallel_config(backend="dask"),
    ):
        results = clone(taught).fit(RAW, SIGNAL).results_
        # Its fits occupy both workers, and its refit must not wait for them.
        endless = make_pipeline(FunctionTransformer(lambda X: release.wait() and X), Ridge())
        release = distributed.Event()
        limited = search([(Ridge(), {}), (endless, {})], time_limit=time_limit).fit(X, y)
        release.set()
    assert limited.results_["reason"].iloc[-1] == "the time limit was reached"
    assert len(tasks.data) > 20
    here = taught.fit(RAW, SIGNAL).results_
    pd.testing.assert_frame_equal(results[COMPARED], here[COMPARED], check_exact=True)


def test_time_limit_keeps_what_finished(monkeypatch):
    calls = []

    def scoring(model, X, y):
        calls.append(model)
        return get_scorer("r2")(model, X, y)

    # A clock that runs by the work done, so that the test does not depend on the machine.
    for module in ("estimator", "evaluation", "trials"):
        monkeypatch.setattr(f"socbench.search.{module}.time", lambda: len(calls))
    fitted = search(None, scoring=scoring, time_limit=150).fit(X, y)
    assert 100 < len(calls) <= 150
    assert fitted.timed_out_
    assert fitted.best_score_ > 0.5
    assert "svm" not in set(fitted.results_["family"])
    with pytest.warns(UserWarning, match="Only the constant finished"):
        assert search(None, scoring=scoring, time_limit=1).fit(X, y).best_soc_ == 1


def test_the_command_says_when_the_time_allowed_nothing(command):
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv("t.csv", index=False)
    status, output, errors = command("select", "t.csv", "--target", "y", "--time-limit", 1e-9)
    assert (status, errors) == (0, "socbench: warning: Only the constant finished within time_limit=1e-09.\n")
    assert "The time limit ended the search early" in output


def test_progress_bar(capsys):
    search([(Ridge(), {})]).fit(X, y)
    assert not capsys.readouterr().err
    search([(Ridge(), {})], verbose=1).fit(X, y)
    assert "Searching" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "target", "message"),
    [
        ({"candidates": ["trees"]}, y, "'trees'.*linear, tree"),
        ({"candidates": "tree"}, y, "must be a list"),
        ({"candidates": ["forest"]}, y, "suits this target"),
        ({"candidates": [(LinearRegression(), {}), (LogisticRegression(), {})]}, y, "mix"),
        ({"max_drop": -1}, y, "max_drop"),
        ({"max_soc": 0}, y, "max_soc"),
        ({"confidence": 95}, y, "confidence"),
        ({"time_limit": 0}, y, "time_limit"),
        ({"scoring": "mae"}, y, "no scorer 'mae'"),
        ({"task": "ranking"}, y, "ranking"),
        ({"task": "regression"}, np.array(["a", "b"] * 100), "target of numbers"),
        ({}, np.r_[y[1:], np.nan], "row 200"),
        ({}, np.ones(200, dtype=int), "one class"),
    ],
)
def test_bad_arguments_are_named(options, target, message):
    with pytest.raises(InputError, match=message):
        search(**options).fit(X, target)
    with pytest.raises(NotFittedError):
        search(**options).predict(X)


def test_a_small_table_still_gets_a_large_accurate_model():
    random = np.random.default_rng(0)
    columns = random.normal(size=(800, 6))
    target = np.sin(columns @ random.normal(size=(6, 4)) / 2).sum(axis=1)
    folds = ShuffleSplit(1, test_size=0.2, random_state=0)
    boosting = cross_val_score(
        ensemble.HistGradientBoostingRegressor(), columns, target, cv=folds, scoring="neg_mean_absolute_error"
    )
    # The deep network has a fifth of its error, and the narrow one a third.
    assert search(["mlp"], max_drop=0, cv=folds).fit(columns, target).best_score_ > 0.26 * boosting.mean()
