"""docs/counting.md, "Prices" and "How exact it is": a model, its saved file and its exports agree, and the exports do
the counted work. Unfolded, the count is that of the paper's Table 1.
"""

import numpy as np
import pytest
from counting.expected_answers import Expected, saved_and_loaded
from counting.export_oracle import CountedModule, run_c
from counting.pipeline_cases import HAZARDS, cases, with_rows_at_thresholds
from counting.pipelines import MODELS, NOT_INSTALLED, kernels, networks, one_of, seeded
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import is_classifier
from sklearn.neural_network import MLPRegressor
from sklearn.svm import SVR, NuSVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from socbench import (
    LinearModelTreeRegressor,
    explain,
    paper_soc,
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


def with_its_library(kind):
    return pytest.param(kind, marks=pytest.mark.skipif(kind in NOT_INSTALLED, reason=f"needs {kind}"))


def assert_exact(case, path):
    """The saved file and both exports predict as the model does; or the refusal names a cause that was drawn."""
    model = case.model
    if (loaded := saved_and_loaded(case, path)) is None:
        return
    X = with_rows_at_thresholds(case, loaded)
    check, rows = Expected.of(case, X).check, X.astype(object).to_numpy().tolist()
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
