"""What plugins may add to the suite, and the errors for what they may not."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import ExtraTreeRegressor

from socbench.errors import InputError
from socbench.paper.lineup import Lineup
from socbench.paper.protocols import PROTOCOLS
from socbench.paper.study import Study

X = np.random.default_rng(0).normal(size=(60, 3))
Y = X @ [1.0, 2.0, 3.0]


@pytest.mark.parametrize(
    ("estimators", "message"),
    [
        ([Ridge()], "must return a dict"),
        ({"MLP": (Ridge(), {})}, "has already"),
        ({"other": (Ridge(), {})}, "has already"),
        ({"a/b": (Ridge(), {})}, "A name starts"),
        ({"ridge": Ridge()}, r"'ridge' of mine .* \(estimator, grid\)"),
        ({"ridge": (Ridge, {})}, "'ridge' of mine .* instance"),
        ({"ridge": (Ridge(), {"alfa": [1]})}, "'ridge' of mine .* 'alfa'"),
        ({"ridge": (Ridge(), {"alpha": 1})}, "'ridge' of mine .* list"),
    ],
)
def test_a_bad_estimator_is_named(estimators, message):
    with pytest.raises(InputError, match=message):
        Lineup().add_estimators("mine", "regression", estimators)


@pytest.mark.parametrize(
    ("datasets", "message"),
    [
        ({"iris": lambda: (X, Y)}, "has already"),
        ({"d": (X, Y)}, "a function that returns X and y"),
        ({"d": lambda: {"data": X, "target": Y}}, "a function that returns X and y"),
        ({"d": lambda: 1 / 0}, "'d' of mine .* ZeroDivisionError"),
        ({"d": lambda: (X, Y[1:])}, "one target"),
        ({"d": lambda: (np.where(X > 1, np.inf, X), Y)}, "is infinite in row"),
        ({"d": lambda: (pd.DataFrame(X, columns=list("aab")), Y)}, "two columns are named 'a'"),
        ({"d": lambda: (pd.DataFrame(X).assign(e=np.nan), Y)}, "leaves 0 of 60.*'e'"),
        ({"d": lambda: (X, ["a", "b"] * 29 + ["a", "c"])}, "'c' has one row"),
        ({"d": lambda: (X, X)}, "one target"),
        ({"d": lambda: (X, np.where(np.arange(60) == 4, np.nan, Y))}, "first in row 5"),
        ({"d": lambda: (pd.DataFrame({"day": pd.date_range("2026", periods=60)}), Y)}, "'day' into numbers"),
    ],
)
def test_a_bad_data_set_is_named(datasets, message):
    with pytest.raises(InputError, match=message):
        Lineup().add_datasets("mine", datasets)


def test_an_estimator_joins_only_its_own_task():
    lineup = Lineup()
    for task in ("regression", "classification"):
        lineup.add_estimators("mine", task, {"ridge": (Ridge(), {}), "logistic": (LogisticRegression(), {})})
    assert lineup.families("servo")[-2:] == ["constant", "ridge"]
    assert lineup.families("iris")[-2:] == ["constant", "logistic"]
    assert (lineup.plugins("servo", "ridge"), lineup.plugins("servo", "mlp")) == (["mine"], [])


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize(
    "loaded",
    [
        (X.tolist(), Y.tolist()),
        (csr_array(X), Y[:, None]),
        (pd.DataFrame(X, index=range(60, 0, -1)), pd.Series(Y, name=0)),
        (pd.DataFrame(X).astype("Float64"), pd.DataFrame(Y)),
    ],
)
def test_any_form_of_a_table_gives_the_same_results(loaded, protocol):
    lineup = Lineup()
    lineup.add_datasets("mine", {"plain": lambda: (X, Y), "other form": lambda: loaded})
    plain, other = (Study(lineup, name, protocol).pairs["linear"].best for name in ("plain", "other form"))
    assert other["score"] == pytest.approx(plain["score"], abs=1e-12)
    assert other["soc"] == plain["soc"]


def test_every_step_of_a_pipeline_counts():
    lineup = Lineup()
    steps = {"scaled": StandardScaler(), "unreadable": FunctionTransformer(np.cbrt)}
    lineup.add_estimators(
        "mine", "regression", {key: (make_pipeline(each, Ridge()), {}) for key, each in steps.items()}
    )
    pairs = Study(lineup, "servo", "paper").pairs
    assert (pairs["linear"].best["count"], pairs["scaled"].best["count"]) == (7, 8)
    assert not pairs["unreadable"].is_counted


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_table_with_gaps_of_every_type(protocol):
    table = pd.DataFrame({"x": X[:, 0], "n": [1, None, 3] * 20, "t": ["a", "b", None] * 20}).convert_dtypes()
    table = table.assign(mixed=[1, "a"] * 30, lone=[1.0] + [np.nan] * 59)
    lineup = Lineup()
    lineup.add_datasets("mine", {"d": lambda: (table, pd.Series(1.5 * np.sign(X[:, 0]), dtype="category"))})
    pair = Study(lineup, "d", protocol).pairs["dt"]
    assert set(pair.results["status"]) == {"ok"}
    assert pair.best["score"] > 0.9


def test_an_added_estimator_has_its_exact_count_and_its_grid_has_seeds():
    lineup = Lineup()
    steps = {"ridge": [ExtraTreeRegressor(max_depth=3)]}
    added = {"lasso": (Lasso(0.3), {}), "steps": (make_pipeline(Ridge()), steps)}
    lineup.add_estimators("mine", "regression", added)
    first, second = (Study(lineup, "servo", "paper").pairs for _ in range(2))
    assert first["lasso"].best["count"] == first["lasso"].best["soc"] < 7
    assert first["steps"].best["fold_scores"] == second["steps"].best["fold_scores"]
