"""docs/counting.md, "Prices" and "How exact it is": a model, its saved file and its exports agree, and the exports do
the counted work. Unfolded, the count is that of the paper's Table 1.
"""

import numpy as np
import pytest
from counting.export_oracle import CountedModule, run_c
from counting.pipeline_cases import HAZARDS, cases, unless_scikit_learn_refuses, with_rows_at_thresholds
from counting.pipelines import MODELS, NOT_INSTALLED, kernels, networks, one_of, seeded
from hypothesis import event, given, settings
from hypothesis import strategies as st
from sklearn.base import is_classifier
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.neural_network import MLPRegressor
from sklearn.svm import SVR, NuSVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from socbench import (
    LinearModelTreeRegressor,
    UnsupportedModelError,
    explain,
    load,
    paper_soc,
    save,
    size,
    soc,
    to_c,
    to_python,
)

pytestmark = pytest.mark.filterwarnings(
    "ignore::UserWarning", "ignore::RuntimeWarning", "ignore::FutureWarning:sklearn"
)
ROUNDING = 1e-12


def fewer(share):
    return settings(max_examples=max(settings().max_examples // share, 1))


def with_its_library(kind):
    return pytest.param(kind, marks=pytest.mark.skipif(kind in NOT_INSTALLED, reason=f"needs {kind}"))


def checker(case, X):
    """A function that asserts that answers, and any probabilities, are the model's."""
    model = case.model
    with unless_scikit_learn_refuses():
        expected = model.predict(X)
    is_settled, tolerance = ~has_equally_near_neighbours(case.pipeline, X), case.tolerance
    if not is_classifier(model):
        close = {"desired": expected[is_settled], "rtol": tolerance, "atol": tolerance / 10}
        return lambda answers, _: np.testing.assert_allclose(np.asarray(answers)[is_settled], **close)
    shares = model.predict_proba(X) if hasattr(model, "predict_proba") else None
    is_clear = is_settled & ~is_tied(case, X, shares)

    def check(answers, probabilities):
        assert (np.asarray(answers) == expected)[is_clear].all()
        assert (probabilities is None) == (shares is None)
        if shares is not None:
            # Where every class's sigmoid underflows, scikit-learn has nothing to share out.
            is_given = np.isfinite(shares).all(axis=1) & is_settled
            given = np.asarray(probabilities)[is_given]
            np.testing.assert_allclose(given, shares[is_given], rtol=10 * tolerance, atol=tolerance / 10)

    return check


def has_equally_near_neighbours(pipeline, X):
    """The rows for which two tie for the last place. scikit-learn's choice then depends on how it searched."""
    if not hasattr(last := pipeline[-1], "kneighbors"):
        return np.zeros(len(X), dtype=bool)
    distances, _ = last.kneighbors(pipeline[:-1].transform(X), last.n_neighbors + 1)
    return np.isclose(*distances.T[-2:], rtol=1e-9, atol=1e-6)


def is_tied(case, X, shares):
    """The rows whose scores are equal but for rounding, where scikit-learn's own answer is an accident."""
    model = case.model
    if isinstance(model, FixedThresholdClassifier) and shares is not None:
        margin = shares[:, int(model.pos_label != model.classes_[0])] - model.threshold
        # A cutoff of 0 or 1 is met exactly, where the probability saturates.
        return (abs(margin) < ROUNDING) & (model.threshold not in (0, 1))
    if hasattr(model, "decision_function") and not hasattr(case.pipeline[-1], "estimators_features_"):
        scores = model.decision_function(X)
        return abs(scores if scores.ndim == 1 else lead(scores)) < ROUNDING
    if shares is None:
        return np.zeros(len(X), dtype=bool)
    if not isinstance(case.pipeline[-1], DecisionTreeClassifier | RandomForestClassifier | ExtraTreesClassifier):
        return lead(shares) < max(ROUNDING, case.tolerance - 1e-7)
    # Shares that are exactly equal go to the first class, unless rounding made them equal.
    is_close, is_equal = lead(shares) < ROUNDING, lead(shares) == 0
    return is_close & (~is_equal | adds_fractions(case.pipeline, X)) if is_equal.any() else is_close


def lead(scores):
    return np.diff(np.sort(scores)[:, -2:])[:, 0]


def adds_fractions(pipeline, X):
    """The rows for which a forest adds up the shares of mixed leaves. Those of pure leaves add up exactly."""
    trees = getattr(pipeline[-1], "estimators_", [])
    if len(trees) < 2:
        return False
    rows = pipeline[:-1].transform(X)
    return np.any([(tree.predict_proba(rows) % 1 != 0).any(axis=1) for tree in trees], axis=0)


def assert_exact(case, path):
    """The saved file and both exports predict as the model does; or the refusal names a cause that was drawn."""
    model = case.model
    try:
        with np.errstate(all=case.on_rounding):
            save(model, path)
    except UnsupportedModelError as refusal:
        with unless_scikit_learn_refuses():
            model.predict(case.X)
        if not any(cause in str(refusal) for cause in case.may_be_refused_for):
            raise
        event("refused")
        return
    loaded = load(path)
    X = with_rows_at_thresholds(case, loaded)
    check, rows = checker(case, X), X.astype(object).to_numpy().tolist()
    with np.errstate(all=case.on_rounding):
        answers, count, stored = loaded.predict(X), soc(model), size(model)
        python, c, worksheet, rules = to_python(model), to_c(loaded), explain(loaded, X.iloc[0]), explain(loaded)
    has_probabilities = hasattr(loaded, "predict_proba")
    check(answers, loaded.predict_proba(X) if has_probabilities else None)
    assert (soc(loaded), size(loaded)) == (count, stored)
    assert count <= soc(model, fold=False)

    module = CountedModule(python)
    answers, counts = zip(*map(module.predict, rows), strict=True)
    check(answers, list(map(module.names["predict_proba"], rows)) if has_probabilities else None)
    worked = sum(step.operations for step in worksheet.entries)
    assert max(*counts, worked) <= count
    # The training rows reach every leaf and bin, but no one row need take the longest path of two trees or columns.
    assert max(counts) == count or not case.has_one_longest_path
    # A worksheet rounds, so a value on a bin's edge may reach the same answer by another path.
    assert worked == counts[0] or case.has_rows_on_edges
    assert sum(rules.operations.values()) == count
    check(*run_c(c, rows, model.classes_ if is_classifier(model) else None))


@pytest.mark.parametrize("kind", [with_its_library(kind) for kind in MODELS])
@fewer(6)
@given(data=st.data())
def test_file_and_exports_predict_alike_within_the_count(kind, data, tmp_path):
    assert_exact(data.draw(cases(kind=st.just(kind))), tmp_path / "model.json")


@pytest.mark.parametrize("hazard", HAZARDS)
@fewer(7)
@given(data=st.data())
def test_awkward_pipelines_predict_alike_or_are_refused_by_name(hazard, data, tmp_path):
    assert_exact(data.draw(cases(**HAZARDS[hazard])), tmp_path / "model.json")


IN_TABLE_1 = {
    "tree": one_of(DecisionTreeClassifier, DecisionTreeRegressor, max_depth=[1, 4, None], **seeded),
    "model_tree": one_of(LinearModelTreeRegressor, max_depth=[0, 2, 4], prune=[False, True], min_samples_leaf=[4]),
    "mlp": one_of(MLPRegressor, **networks | {"activation": ["relu", "logistic", "tanh"]}),
    "svm": one_of(SVR, NuSVR, **kernels),
}


@pytest.mark.parametrize("kind", IN_TABLE_1)
@given(data=st.data(), columns=st.integers(1, 6), seed=st.integers(0, 99))
def test_unfolded_count_equals_table_1(kind, data, columns, seed):
    model, random = data.draw(IN_TABLE_1[kind]), np.random.default_rng(seed)
    X = random.normal(size=(50, columns)) * (np.arange(columns) != 2)
    y = np.sin(3 * X[:, 0]) + random.normal(size=50)
    model.fit(X, y.round().clip(-1, 1) if is_classifier(model) else y)
    assert soc(model, fold=False) == paper_soc(model)
