"""Monotone effects hold for every possible row, whatever the training rows say."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from learners import model_of
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold

from socbench import TradeoffSearchCV, load
from socbench.counting import calculation_of
from socbench.errors import InputError

PROMISING = ["linear", "scorecard", "tree", "boosting"]


def table(seed, n=300):
    """The target goes up and down with both numbers, which have gaps, a special code and a long tail."""
    random = np.random.default_rng(seed)
    a, b, town = random.normal(size=n), random.lognormal(size=n), random.integers(3, size=n)
    y = random.normal(size=3) @ [a, np.log(b), a * town] + 2 * np.sin(3 * a) + np.cos(2 * b) + random.normal(size=n)
    a[random.random(n) < 0.1], b[random.random(n) < 0.05] = np.nan, -9
    return np.column_stack([a, b, town]), y


def sweeps(X, column, random):
    """For each of some rows, a run of rows that differ only in that column, which ascends to far beyond its range."""
    values = np.sort([*X[~np.isnan(X[:, column]), column][:60], *random.normal(0, 5, 30), -9, -1e9, 1e9])
    bases = np.column_stack([random.permutation(cells)[:25] for cells in X.T])
    rows = np.repeat(bases, len(values), axis=0)
    rows[:, column] = np.tile(values, len(bases))
    return rows, len(values)


@pytest.mark.parametrize("name", PROMISING)
@given(
    seed=st.integers(0, 10**6),
    signs=st.tuples(st.sampled_from([1, -1]), st.sampled_from([1, 0, -1])),
    loss=st.sampled_from(["absolute_error", "squared_error", "log_loss"]),
    is_weighted=st.booleans(),
)
def test_the_saved_model_is_monotone_on_any_row(name, seed, signs, loss, is_weighted):
    (X, y), random = table(seed), np.random.default_rng(seed)
    model = model_of(name, loss=loss, categorical=[2], monotonic=[*signs, 0], rounds=True)
    weight = random.exponential(size=len(y)) if is_weighted else None
    saved = calculation_of(model.fit(X, y > np.median(y) if loss == "log_loss" else y, sample_weight=weight))
    for column, sign in enumerate(signs):
        rows, n = sweeps(X, column, random)
        answers = saved.predict_proba(rows)[:, 1] if loss == "log_loss" else saved.predict(rows)
        assert (sign * np.diff(answers.reshape(-1, n)) >= -1e-12 * np.abs(answers).max()).all()


@pytest.mark.parametrize("name", PROMISING)
def test_a_true_direction_is_still_learnt(name):
    random = np.random.default_rng(0)
    X = random.normal(size=(1000, 2))
    y = 3 * np.tanh(X[:, 0]) - X[:, 1] + random.normal(0, 0.3, len(X))
    free, held = (model_of(name, monotonic=signs).fit(X[:700], y[:700]) for signs in ([], [1, -1]))
    assert held.score(X[700:], y[700:]) > free.score(X[700:], y[700:]) - 0.02


def frame(seed=0):
    X, y = table(seed)
    return pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "town": np.array(["x", "y", "z"])[X[:, 2].astype(int)]}), y


def test_the_default_search_leaves_out_what_cannot_promise_it():
    search = TradeoffSearchCV(monotonic={"a": 1, 1: -1}, cv=KFold(2), random_state=0).fit(*frame())
    assert set(search.results_["family"]) == {"constant", *PROMISING}
    assert search.left_out_ == ["model_tree", "distilled", "mlp", "reference"]


def test_the_direction_is_that_of_the_positive_class():
    a = np.random.default_rng(0).normal(size=(300, 1))
    y = np.where(a[:, 0] > 0, "bad", "good")
    rising = TradeoffSearchCV(["linear"], monotonic={0: 1}, positive="bad", random_state=0).fit(a, y)
    assert rising.best_score_ > 0.95
    assert TradeoffSearchCV(["linear"], monotonic={0: 1}, random_state=0).fit(a, y).best_score_ < 0.6


def test_the_users_own_estimators_are_never_chosen():
    X, y = pd.DataFrame({"a": np.arange(100.0)}), np.arange(100.0)
    search = TradeoffSearchCV(["tree", "mlp", (Ridge(), {})], monotonic={"a": -1}, reference=Ridge(), random_state=0)
    with pytest.warns(UserWarning, match="monotone") as caught:
        search.fit(X, y)
    assert "mlp, Ridge" in str(caught[0].message)
    assert "reference cannot promise" in str(caught[1].message)
    assert np.ptp(search.predict(X)) == 0


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"monotonic": [1, 0, 0]}, "must be a dict"),
        ({"monotonic": {"c": 1}}, "'c', which is no column"),
        ({"monotonic": {"a": 2}}, "must be 1, -1"),
        ({"monotonic": {"town": 1}}, "holds categories"),
        ({"monotonic": {"a": 1}, "candidates": ["mlp"]}, "These do: linear, tree, scorecard, boosting"),
        ({"monotonic": {"a": 1}, "candidates": [(Ridge(), {})]}, "None of"),
        ({"monotonic": {"a": 1}, "task": "classification"}, "two classes"),
    ],
)
def test_what_cannot_be_promised_is_refused(options, cause):
    X, y = frame()
    with pytest.raises(InputError, match=cause):
        TradeoffSearchCV(**options).fit(X, np.arange(len(y)) % 3 if "task" in options else y)


def test_the_command_says_what_holds_and_what_was_left_out(command):
    X, y = frame()
    X.assign(y=y).to_csv("table.csv", index=False)
    status, out, _ = command("select", "table.csv", "--target", "y", "--increasing", "A", "--decreasing", "b")
    assert status == 0
    assert "On any row, 'y' never falls when 'a' rises, and never rises when 'b' rises." in out
    assert "were left out: model_tree, distilled, mlp, reference." in out
    rows = pd.DataFrame({"a": np.linspace(-3, 3, 200), "b": 1.0, "town": "x"})
    assert (np.diff(load("socbench-out/model.json").predict(rows)) >= 0).all()
    for options, cause in [(["--decreasing", "a"], "both"), (["--drop", "a"], "(dropped)")]:
        status, _, err = command("select", "table.csv", "--target", "y", "--increasing", "a", *options)
        assert (status, cause in err) == (2, True)
