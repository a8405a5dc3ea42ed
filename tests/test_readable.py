"""Models that fit on a page, with numbers that a person can work with."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from learners import fitted, model_of
from sklearn.model_selection import KFold
from sklearn.tree import DecisionTreeRegressor

from socbench import TradeoffSearchCV, explain
from socbench.counting import calculation_of
from socbench.errors import InputError

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.uniform(0, 1, (1500, 3)), columns=["a", "b", "c"])
# Only a large tree can follow this.
WAVES = np.sin(12 * X["a"]) * np.cos(9 * X["b"]) + 2 * X["c"] + RANDOM.normal(0, 0.05, len(X))


def search(candidates, **options):
    return TradeoffSearchCV(candidates, **{"cv": KFold(2), "random_state": 0} | options)


def most_digits(model):
    """Of any number in its rules."""
    rules = str(explain(model)).split("\n\n")[1]
    return max(len(each.replace(".", "").strip("0")) for each in re.findall(r"(?<![\w.])\d[\d.]*", rules))


def n_lines(model):
    return len(str(explain(model)).splitlines())


def test_a_formula_has_the_digits_that_its_noise_leaves():
    y = 0.7445135 * X["a"] - 2.345678 * X["b"] + 3.1415926 + np.random.default_rng(1).normal(0, 0.4, len(X))
    assert most_digits(search(["linear"], readable=True).fit(X, y)) <= 3


def test_an_exact_formula_keeps_its_digits():
    y = 0.7445135 * X["a"] - 12.345678 * X["b"]
    assert search(["linear"], max_drop=0).fit(X, y).predict(X) == pytest.approx(y, abs=1e-4)


@pytest.mark.parametrize("name", ["linear", "tree", "model_tree", "taught_lines"])
@given(seed=st.integers(0, 10**6), unit=st.sampled_from([1e-5, 1, 1e6]), is_class=st.booleans())
def test_rounding_keeps_the_loss_and_is_what_is_saved(name, seed, unit, is_class):
    random = np.random.default_rng(seed)
    rows = random.normal(random.normal(0, 3, 3), 1, (150, 3))
    y = np.abs(rows - rows.mean(axis=0)) @ random.normal(size=3) + rows[:, 0] + random.normal(0, 0.5, len(rows))
    rows[random.random(len(rows)) < 0.1, 1] = np.nan
    town = np.arange(len(rows)) % 4
    rows, y = np.column_stack([rows * unit, town]), y + random.normal(size=4)[town]
    y = y > np.median(y) if is_class else y / unit
    options = {"loss": "log_loss" if is_class else "squared_error"} | ({"budget": 7} if "taught" in name else {})
    exact, short = (
        fitted(model_of(name, rounds=rounds, categorical=[3], **options), rows, y) for rounds in (False, True)
    )

    def loss(model):
        return (
            -np.log(model.predict_proba(rows)[np.arange(len(y)), 1 * y]) if is_class else (model.predict(rows) - y) ** 2
        )

    assert short.is_rounded_
    assert loss(calculation_of(short)).sum() == pytest.approx(loss(short).sum())
    assert loss(short).sum() <= 1.00041 * loss(exact).sum()


def test_the_choice_fits_on_a_page_and_any_search_knows_the_best_that_does():
    free = search(["linear", "tree", "model_tree", "boosting"]).fit(X, WAVES)
    assert n_lines(free) > 60
    assert free.readable_["score"] == free.results_.query("readable")["score"].max() < free.best_score_
    held = search(["linear", "tree", "model_tree", "boosting"], readable=True, max_drop=0).fit(X, WAVES)
    assert n_lines(held) <= 60
    assert "boosting" not in set(held.results_["family"])
    assert held.best_score_ == held.readable_["score"] == free.readable_["score"]
    assert free.select(X, WAVES, max_drop=0, readable=True).predict(X) == pytest.approx(held.predict(X))


def test_the_score_is_that_of_the_rounded_model():
    train, test = np.arange(1000), np.arange(1000, 1500)
    whole = search(["linear"], readable=True, cv=[(train, test)]).fit(X, WAVES)
    again = whole.rebuild(whole.best_index_, X.iloc[train], WAVES[train])
    assert most_digits(again) <= 3
    assert whole.best_score_ == pytest.approx(-np.abs(again.predict(X.iloc[test]) - WAVES[test]).mean(), rel=1e-12)


def test_a_users_own_estimator_is_readable_while_it_fits():
    trees = DecisionTreeRegressor(random_state=0), {"max_depth": [2, 4, 8]}
    assert search([trees], readable=True, max_drop=0).fit(X, X["c"]).best_params_ == {"max_depth": 4}


def test_families_that_are_never_readable_are_refused():
    with pytest.raises(InputError, match=r"is readable\. These do: linear, tree, model_tree, scorecard, distilled"):
        search(["mlp", "boosting"], readable=True).fit(X, WAVES)


def test_the_command_shows_the_price_of_reading(command):
    X.assign(y=WAVES).to_csv("table.csv", index=False)
    select = "select", "table.csv", "--target", "y", "--families", "linear", "model_tree"
    out = command(*select)[1]
    best = re.search(r"rounded numbers\. The best such rules are (.*\)): \d+ operations, with [\d.]+% more", out)[1]
    assert re.search(rf"best readable .* {re.escape(best)}", out)
    assert json.loads(command(*select, "--readable", "--max-drop", "0", "--json")[1])["chosen"]["id"] == best
    assert len(command("explain", "socbench-out/model.json")[1].splitlines()) <= 60


def test_a_short_tree_on_sums_is_not_said_to_be_long(command, hasty):
    kind = np.where(X["a"] + X["b"] > 1.2, "high", np.where(X["c"] > X["b"], "middle", "low"))
    X.assign(y=kind).to_csv("table.csv", index=False)
    out = command("select", "table.csv", "--target", "y", "--families", "distilled", "--max-soc", 9, "--jobs", 1)[1]
    assert len(command("explain", "socbench-out/model.json")[1].splitlines()) <= 60
    assert "The chosen rules are not one page of rounded numbers." in out


def test_a_term_for_empty_cells_is_named_after_its_column():
    is_empty = X["a"] > 0.8
    rules = explain(search(["linear"]).fit(X[["b"]].mask(is_empty), 5.0 * is_empty + X["c"]))
    assert "+ 5 × empty b" in str(rules)


def test_a_small_tree_with_a_category_in_its_leaves_is_readable():
    town = pd.Series(list("xyz") * 500)
    y = np.where(X["a"] > 0.5, town.map({"x": 1.234, "y": -2.345, "z": 0.5}), 3 * X["b"]) + 0.5 * X["c"]
    tree = search(["model_tree"], readable=True, max_drop=0.1).fit(X[["a", "b"]].assign(town=town), y)
    assert "by town" in str(explain(tree))
    assert tree.best_score_ > -0.14
    assert most_digits(tree) <= 4
