"""The models behind the named families, each as an ordinary estimator."""

import numpy as np
import pandas as pd
import pytest
from counting.export_oracle import CountedModule, run_c
from counting.pipelines import table
from hypothesis import given, settings
from hypothesis import strategies as st
from learners import MODELS, RELATIVE_WEIGHTS, fitted, fitted_on_raw, lesson_for, model_of
from sklearn.base import clone
from sklearn.utils.estimator_checks import check_estimator

from socbench import explain, soc, to_c, to_python
from socbench.learners.linear.sparse_linear import SparseLinear
from socbench.learners.networks.pruned_network import PrunedNetwork
from socbench.learners.trees.boosting import RefittedBoosting
from socbench.learners.trees.pruned_tree import PrunedTree
from socbench.learners.trees.voting import VotingTrees
from socbench.tables.encoding import TableEncoder

# A warning of NumPy's is a fault.
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

RAW = table(0, rows=300)[0].assign(when=pd.date_range("2020-01-01", periods=300, freq="37h"))


def prepared(name, classes, seed, **options):
    X, signal = table(seed, rows=300)
    y = signal.argsort().argsort() * classes // 300 if classes else np.exp(signal / 3)
    loss = "log_loss" if classes else options.pop("loss", "absolute_error")
    if "forest" in name:
        # Or metering its export would take longer than all the others'.
        options["depth"] = 5
    return model_of(name, loss=loss, categorical=(1, 4, 6), **options), X.assign(when=RAW["when"]), y


@pytest.mark.parametrize("name", MODELS)
@settings(max_examples=settings().max_examples // 6)
@given(data=st.data(), seed=st.integers(0, 99), flag=st.booleans())
@pytest.mark.filterwarnings("ignore::socbench.errors.UnfamiliarCellWarning")
def test_count_worksheet_and_exports_hold(name, data, seed, flag, assert_faithful):
    classes = data.draw(st.sampled_from(MODELS[name][1]))
    choices = [{"log_target": flag}, {"loss": "squared_error"}]
    if classes:
        choices = [{"balanced": flag}]
    if classes == 2:
        choices.append({"threshold": 0.4, "positive": int(flag)})
    model, X, y = prepared(name, classes, seed, **data.draw(st.sampled_from(choices)))
    model = fitted_on_raw(model, X[:200], y[:200])
    assert_faithful(model, X[::10] if name == "reference" else X)
    module = CountedModule(to_python(model))
    # Metering a row of the reference takes as long as hundreds of the others'.
    counts = [module.predict(row)[1] for row in X.to_numpy()[: 2 if name == "reference" else 40]]
    assert max(counts) <= soc(model)
    assert sum(step.operations for step in explain(model, X[:1]).entries) == counts[0]
    assert explain(model).entries


@pytest.mark.parametrize("name", MODELS)
def test_c_export(name):
    classes = MODELS[name][1][-1]
    model, X, y = prepared(name, classes, 0)
    model = fitted_on_raw(model, X := X.drop(columns="when"), y)
    answers, probabilities = run_c(to_c(model), X.to_numpy().tolist(), model.classes_)
    assert (answers == model.predict(X)).all()
    np.testing.assert_allclose(probabilities, model.predict_proba(X), atol=1e-9)


@pytest.mark.parametrize("name", MODELS)
def test_each_point_of_a_path_is_what_fit_gives_and_learns(name):
    classes = MODELS[name][1][0]
    model, X, y = prepared(name, classes, 1)
    X = TableEncoder().fit_transform(X)
    lesson = lesson_for(model, X, y)
    path = list(model.path(X, y, lesson))
    for point in path[:: max(len(path) // 3, 1)]:
        np.testing.assert_allclose(clone(point).fit(X, y, lesson).predict(X), point.predict(X))
    assert max(point.score(X, y) for point in path) > (1 / classes + 0.15 if classes else 0.3)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("columns", ["constant", "huge", "nearly empty"])
def test_awkward_columns(name, columns, assert_faithful):
    random = np.random.default_rng(0)
    x, y = random.normal(size=(60, 2)), np.arange(60) % 2
    X = {"constant": 0 * x, "huge": 1.7e15 + 1e9 * x, "nearly empty": np.where(x > 2, x, np.nan)}[columns]
    assert_faithful(fitted(model_of(name, loss="log_loss"), X, y), X)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "model", [SparseLinear(), PrunedTree(loss="log_loss"), RefittedBoosting(), VotingTrees(), PrunedNetwork(steps=99)]
)
def test_check_estimator(model):
    check_estimator(model, expected_failed_checks=RELATIVE_WEIGHTS)


def test_absolute_error_aims_at_the_median():
    random = np.random.default_rng(0)
    X = random.normal(size=(4000, 1))
    y = X[:, 0] + random.exponential(size=4000)
    at_zero = [SparseLinear(loss=loss).fit(X, y).predict([[0]])[0] for loss in ("absolute_error", "squared_error")]
    assert at_zero == pytest.approx([np.log(2), 1], abs=0.05)


def test_class_weights_move_the_threshold_and_not_the_probability():
    random = np.random.default_rng(0)
    X = random.normal(size=(8000, 1))
    y = random.random(8000) < 1 / (1 + np.exp(3 - X[:, 0]))
    model = SparseLinear(loss="log_loss", balanced=True).fit(X, y)
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), abs=0.005)
    assert model.predict(X).mean() > 0.25


@pytest.mark.parametrize("style", ["logs", "bends"])
def test_a_wide_table_keeps_the_column_that_matters(style):
    X = np.random.default_rng(0).normal(size=(200, 500))
    assert SparseLinear(terms=1, style=style).fit(X, X[:, 437]).score(X, X[:, 437]) > 0.6


def test_a_sample_of_a_large_table_keeps_the_rare_class():
    X, y = np.arange(5000.0)[:, None], np.arange(5000) >= 4990
    assert PrunedTree(loss="log_loss", balanced=True, max_rows=40, depth=1).fit(X, y).predict(X[y]).all()
