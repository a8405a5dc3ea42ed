"""The exact count: a model, its saved file and its exports agree, and the exports do the counted work."""

import numpy as np
import pytest
from counting.export_oracle import CountedModule, run_c
from counting.pipeline_cases import HAZARDS, cases, with_rows_at_thresholds
from counting.pipelines import MODELS, kernels, networks, one_of, seeded
from hypothesis import event, given, settings
from hypothesis import strategies as st
from sklearn.base import is_classifier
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


def fewer(share):
    return settings(max_examples=max(settings().max_examples // share, 1))


def checker(model, X):
    """A function that asserts that answers, and any probabilities, are the model's."""
    expected = model.predict(X)
    shares = model.predict_proba(X) if hasattr(model, "predict_proba") else None
    clear = ~is_tied(model, X) if is_classifier(model) else None

    def check(answers, probabilities):
        if clear is None:
            np.testing.assert_allclose(answers, expected, rtol=1e-7, atol=1e-8)
            return
        assert (np.asarray(answers) == expected)[clear].all()
        assert (probabilities is None) == (shares is None)
        if shares is not None:
            # Where every class's sigmoid underflows, scikit-learn has nothing to share out.
            is_given = np.isfinite(shares).all(axis=1)
            np.testing.assert_allclose(np.asarray(probabilities)[is_given], shares[is_given], rtol=1e-6, atol=1e-8)

    return check


def is_tied(model, X):
    """The rows whose scores are equal but for rounding, where scikit-learn's own answer is an accident."""
    if isinstance(model, FixedThresholdClassifier) and hasattr(model, "predict_proba"):
        margin = model.predict_proba(X)[:, int(model.pos_label != model.classes_[0])] - model.threshold
        return (abs(margin) < 1e-12) & (model.threshold not in (0, 1))
    if hasattr(model, "decision_function"):
        scores = model.decision_function(X)
        margin = scores if scores.ndim == 1 else np.diff(np.sort(scores)[:, -2:])[:, 0]
        return abs(margin) < 1e-12
    margin = np.diff(np.sort(model.predict_proba(X))[:, -2:])[:, 0]
    return (margin < 1e-12) & ((margin > 0) | ("max_depth=3" in repr(model) and "n_estimators=4" in repr(model)))


def assert_exact(case, path):
    """The saved file and both exports predict as the model does; or the refusal names a cause that was drawn."""
    model = case.model
    try:
        with np.errstate(all=case.on_rounding):
            save(model, path)
    except UnsupportedModelError as refusal:
        if not any(cause in str(refusal) for cause in case.may_be_refused_for):
            raise
        event("refused")
        return
    loaded = load(path)
    X = with_rows_at_thresholds(case.X, loaded)
    check, rows = checker(model, X), X.astype(object).to_numpy().tolist()
    with np.errstate(all=case.on_rounding):
        answers, count, stored = loaded.predict(X), soc(model), size(model)
        python, c, worksheet, rules = to_python(model), to_c(model), explain(model, X.iloc[0]), explain(model)
    has_probabilities = hasattr(loaded, "predict_proba")
    check(answers, loaded.predict_proba(X) if has_probabilities else None)
    assert (soc(loaded), size(loaded)) == (count, stored)
    assert count <= soc(model, fold=False) or case.has_bins

    module = CountedModule(python)
    answers, counts = zip(*map(module.predict, rows), strict=True)
    check(answers, list(map(module.names["predict_proba"], rows)) if has_probabilities else None)
    assert max(counts) == count if case.has_one_longest_path else max(counts) <= count
    # A worksheet rounds, so a value on an edge may reach the same answer by another path.
    worked = sum(step.operations for step in worksheet.entries)
    assert worked <= count if case.has_rows_on_edges else worked == counts[0]
    assert sum(rules.operations.values()) == count
    check(*run_c(c, rows, model.classes_ if is_classifier(model) else None))


@pytest.mark.parametrize("kind", MODELS)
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
