"""What one fold may do to a search: a path that raises, a rival that falls, a wild target."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.tree import DecisionTreeRegressor

from socbench import TradeoffSearchCV
from socbench.learners.trees.pruned_tree import PrunedTree
from socbench.search.choice import Limits
from socbench.search.evaluation import Evaluation
from socbench.search.families import GridFamily, PathFamily
from socbench.search.folds import Fold
from socbench.search.racing import Race

random = np.random.default_rng(0)
X = random.normal(size=(500, 3))
y = 100 + X @ [10, 5, 3] + random.normal(size=500)
# Each fold's test rows hold its number.
FOLDS = [Fold(X[number:60], y[number:60], X[:1], number) for number in range(5)]


def evaluate(entries, scorer, race):
    return Evaluation(entries, scorer, race=race).run(1).table()


@dataclass(eq=False, repr=False, kw_only=True)
class Brittle(PrunedTree):
    fold: Any = None

    def _grow(self, rows):
        for depth, model in super()._grow(rows):
            if depth == 3 and self.fold in (None, 60 - len(rows.X)):
                raise ArithmeticError("broken")
            yield depth, model


@pytest.mark.parametrize("fold", [None, 0, 1, 2, 4])
def test_a_path_that_raises_fails_from_there_on(fold):
    path = PathFamily("path", Brittle(depth=4, fold=fold), {})
    results = evaluate([(path, FOLDS)], lambda model, *_: model.depth, race=Race(np.asarray))
    expected = {1: "", 2: "", 3: "ArithmeticError: broken", 4: "ArithmeticError: broken"}
    if fold is None:
        del expected[3]
    assert dict(zip(results["params"].str["depth"], results["reason"], strict=True)) == expected
    assert set(results.loc[results["reason"] != "", "status"]) == {"failed"}


def raced(scores, **budgets):
    """The statuses of a constant, a cheap rival and a dearer tree, which get these scores fold by fold."""
    models = [DummyRegressor(), Ridge(), DecisionTreeRegressor(max_depth=5)]
    planted = dict(zip(map(type, models), [[-9.0] * 5, *scores], strict=True))
    entries = [(GridFamily(type(each).__name__, each, [{}], each is not models[0]), FOLDS) for each in models]
    race = Race(np.asarray, **budgets)
    return evaluate(entries, lambda model, _, fold: planted[type(model)][fold], race=race)["status"].tolist()[1:]


@pytest.mark.parametrize(
    ("rival", "statuses"),
    [
        ([-1, -1, -1, -1, -1], ["ok", "dropped"]),
        ([-1, -1, -1, -1, -3], ["ok", "dropped"]),
        ([-1, -1, -1, -1, -7], ["ok", "ok"]),
        ([-1, -1, -1, -1, np.nan], ["failed", "ok"]),
        ([-1, -1, -500, -1, -1], ["dropped", "ok"]),
    ],
)
def test_a_dropped_candidate_returns_when_its_rival_falls(rival, statuses):
    assert raced([rival, [-2] * 5]) == statuses


def test_a_lead_within_the_folds_noise_stops_nobody():
    # The rival leads by 0.15 after two folds, which differ by more than that, and then keeps its level.
    assert raced([[-1.7, -2.0, -1.85, -1.85, -1.85], [-2.1, -1.9, -1.6, -1.6, -1.6]]) == ["ok", "ok"]


def test_a_rival_over_budget_stops_nothing_within_it():
    small, wide = DecisionTreeRegressor(max_leaf_nodes=5), DecisionTreeRegressor(max_depth=3)
    entries = [(GridFamily("tree", each, [{}], True), FOLDS) for each in (small, wide)]

    def run(**budget):
        return evaluate(entries, lambda model, *_: model.get_n_leaves(), race=Race(np.asarray, **budget))

    free = run()
    assert free["status"].tolist() == ["dropped", "ok"]
    assert run(max_size=free["size"][0])["status"].tolist() == ["ok", "ok"]


@given(st.lists(st.floats(-2, 0), min_size=5, max_size=5), st.floats(-2, 0))
def test_a_steady_candidate_is_never_lost_to_a_worse_one(rival, steady):
    if raced([rival, [steady] * 5])[1] == "dropped":
        assert np.mean(rival) > steady - 1e-9


ERRORS = ["neg_mean_absolute_error", "neg_mean_squared_error", "neg_root_mean_squared_error"]

# Tested and never trained on, so that only the choice is on trial.
TESTED = np.arange(250, 500).reshape(5, 50)


def searched(target, **options):
    folds = [(np.arange(250), test) for test in TESTED]
    return TradeoffSearchCV(["linear", "tree"], cv=folds, random_state=0, **options).fit(X, target)


@cache
def on_clean_rows(scoring):
    return searched(y, scoring=scoring)


@settings(max_examples=7)
@example("neg_root_mean_squared_error", {0, 1}, -99999, None)
@given(
    st.sampled_from(ERRORS),
    st.sets(st.integers(0, 4), min_size=1, max_size=2),
    st.sampled_from([99999, -99999, 5000]),
    st.sampled_from([None, 0.9]),
)
def test_a_wild_target_does_not_widen_the_allowance(scoring, folds, wild, confidence):
    spoilt = y.copy()
    spoilt[TESTED[list(folds), 0]] = wild
    clean, fitted = on_clean_rows(scoring), searched(spoilt, scoring=scoring, confidence=confidence)
    clean_scores = clean.results_.set_index("id")["score"]
    assert clean_scores[fitted.results_.loc[fitted.best_index_, "id"]] > 1.1 * clean_scores.max()
    assert fitted.results_["drop"][0] > 0.4 * clean.results_["drop"][0]
    assert fitted.best_index_ in fitted.frontier_.index
    assert fitted.best_score_ == pytest.approx(np.mean(fitted.results_.loc[fitted.best_index_, "fold_scores"]))
    assert (fitted.results_["status"] == "dropped").any()


@pytest.mark.parametrize("scoring", ERRORS)
def test_without_a_wild_fold_the_drop_is_a_share_of_the_best_mean(scoring):
    fitted = on_clean_rows(scoring)
    results, best = fitted.results_, fitted.results_["score"].max()
    np.testing.assert_allclose(results["drop"], results["score"] / best - 1, atol=1e-9)
    for drop in (0.02, 0.5, 5):
        assert fitted.choice(Limits(drop))["soc"] == results.loc[results["score"] >= best * (1 + drop), "soc"].min()
