import numpy as np
import pytest
from sklearn.datasets import make_friedman1
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.svm import SVC, SVR, NuSVC

from socbench import LinearModelTreeRegressor
from socbench.search.evaluation import evaluate
from socbench.search.families import GridFamily
from socbench.search.folds import Fold
from socbench.search.trials import candidate_id

X, y = make_friedman1(200, 5, random_state=0)


def run(estimator, grid, X, y, scoring, n_jobs=None):
    folds = [Fold.of(X, y, split) for split in KFold(5).split(X)]
    return evaluate([(GridFamily.of("f", estimator, grid), folds)], get_scorer(scoring), n_jobs)


@pytest.mark.parametrize("n_jobs", [None, 2])
@pytest.mark.parametrize(
    ("estimator", "grid"),
    [
        (SVR(), {"C": [1, 10], "kernel": ["rbf", "linear"]}),
        (LinearModelTreeRegressor(3), [{"max_depth": [1, 4], "alpha": [1, 9]}, {"clip": [False, True]}]),
    ],
)
def test_scores_equal_a_plain_grid_search(estimator, grid, n_jobs):
    plain = GridSearchCV(estimator, grid, scoring="r2").fit(X, y).cv_results_
    ours = run(estimator, grid, X, y, "r2", n_jobs).set_index("id")["score"]
    assert len(ours) == len(plain["params"])
    np.testing.assert_allclose(ours[[candidate_id("f", p) for p in plain["params"]]], plain["mean_test_score"])


def test_infeasible_candidate_is_a_row_with_its_reason():
    results = run(NuSVC(), {"nu": [0.5, 0.1]}, X, np.arange(200) % 10 == 0, "accuracy")
    assert results["status"].tolist() == ["failed", "ok"]
    assert "infeasible" in results["reason"][0]


def test_bad_point_does_not_spoil_those_that_share_its_fit():
    results = run(LinearModelTreeRegressor(), {"smoothing": [-1, 0]}, X, y, "r2")
    assert results["status"].tolist() == ["failed", "ok"]


def test_candidate_that_fails_on_one_fold_has_no_score():
    scores = iter([0.9, np.nan, 0.9, 0.9, 0.9])
    [row] = run(SVR(), {}, X, y, lambda *_: next(scores)).to_dict("records")
    assert (row["status"], row["reason"]) == ("failed", "ValueError: the score is nan")
    assert np.isnan(row["score"])


def test_iteration_limit_is_recorded():
    assert run(SVC(), {"max_iter": [2, -1]}, X, y > 14, "accuracy")["converged"].tolist() == [False, True]
