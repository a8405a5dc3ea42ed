"""What plugins may add to the suite, and the errors for what they may not."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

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
    steps = {"scaled": StandardScaler(), "unreadable": PolynomialFeatures()}
    lineup.add_estimators(
        "mine", "regression", {key: (make_pipeline(each, Ridge()), {}) for key, each in steps.items()}
    )
    pairs = Study(lineup, "servo", "paper").pairs
    assert (pairs["linear"].best["count"], pairs["scaled"].best["count"]) == (7, 8)
    assert not pairs["unreadable"].is_counted
