"""The exact count: a model, its saved file and its exports agree, and the exports do the counted work."""

import numpy as np
import pytest
from export_oracle import CountedModule, run_c
from hypothesis import given, settings
from hypothesis import strategies as st
from pipelines import MODELS, kernels, networks, one_of, pipelines, seeded
from sklearn.base import is_classifier
from sklearn.neural_network import MLPRegressor
from sklearn.svm import SVR, NuSVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from socbench import LinearModelTreeRegressor, explain, load, paper_soc, save, size, soc, to_c, to_python

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")
ENSEMBLES = ("forest", "boosting", "histogram_boosting", "transformed_target")


def fewer(share):
    return settings(max_examples=max(settings().max_examples // share, 1))


def assert_same(model, X, answers, probabilities=None):
    if not is_classifier(model):
        np.testing.assert_allclose(answers, model.predict(X), rtol=1e-7, atol=1e-8)
        return
    # Where two scores are equal but for rounding, scikit-learn's own answer is an accident.
    clear = np.ones(len(X), dtype=bool)
    if hasattr(model[-1], "estimators_") and hasattr(model, "predict_proba"):
        clear = np.diff(np.sort(model.predict_proba(X))[:, -2:])[:, 0] > 1e-12
        clear |= model[-1].max_depth is None
    assert (np.asarray(answers) == model.predict(X))[clear].all()
    if probabilities is not None:
        np.testing.assert_allclose(probabilities, model.predict_proba(X), rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("kind", MODELS)
@fewer(3)
@given(data=st.data())
def test_file_and_python_export_predict_alike_within_the_count(kind, data, tmp_path):
    model, X = data.draw(pipelines(kind))
    save(model, tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    has_probabilities = hasattr(loaded, "predict_proba")
    assert has_probabilities == hasattr(model, "predict_proba")
    assert_same(model, X, loaded.predict(X), loaded.predict_proba(X) if has_probabilities else None)
    assert (soc(loaded), size(loaded)) == (soc(model), size(model))
    assert soc(model) <= soc(model, fold=False) or "KBins" in str(model)

    module, rows = CountedModule(to_python(model)), X.to_numpy().tolist()
    answers, counts = zip(*map(module.predict, rows), strict=True)
    assert_same(model, X, answers, list(map(module.names["predict_proba"], rows)) if has_probabilities else None)
    assert max(counts) <= soc(model)
    # No one row need take the longest path of two trees, or of two columns' bins.
    if kind not in ENSEMBLES and not any(
        word in repr(model.get_params()) for word in ("n_bins=5", "KBinsDiscretizer(enc")
    ):
        assert max(counts) == soc(model)
    assert sum(step.operations for step in explain(model, X.iloc[0]).entries) == counts[0]
    assert sum(explain(model).operations.values()) == soc(model)


@pytest.mark.parametrize("kind", MODELS)
@fewer(7)
@given(data=st.data())
def test_c_export_predicts_alike(kind, data):
    model, X = data.draw(pipelines(kind))
    assert_same(model, X, *run_c(to_c(model), X.to_numpy().tolist(), model.classes_ if is_classifier(model) else None))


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
