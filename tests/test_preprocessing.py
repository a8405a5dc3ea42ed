import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_digits
from sklearn.utils.estimator_checks import parametrize_with_checks

from socbench.data.datasets import DATASETS
from socbench.paper.preprocessing import VIFFilter, ordinal_encoding, variance_inflation, within_z_limit
from socbench.paper.protocols import leak_free_protocol


@parametrize_with_checks([VIFFilter()])
def test_vif_filter_follows_scikit_learn_conventions(estimator, check):
    check(estimator)


@given(st.integers(0, 999), st.floats(-1e5, 1e5))
def test_vif_is_the_inverse_correlations_diagonal_wherever_the_columns_lie(seed, shift):
    X = np.random.default_rng(seed).normal(size=(60, 4)).cumsum(axis=1)
    np.testing.assert_allclose(variance_inflation(X + shift), np.linalg.inv(np.corrcoef(X.T)).diagonal(), rtol=1e-6)


def test_vif_filter_drops_one_duplicate_and_the_constant():
    a, b = np.random.default_rng(0).normal(size=(2, 50))
    X = np.column_stack([a, np.full(50, 0.1), b, a])
    assert VIFFilter().fit(X).get_support().tolist() == [True, False, True, False]


def test_constant_column_drops_no_row():
    X, _ = load_digits(return_X_y=True)
    assert within_z_limit(np.column_stack([X[:, X.std(axis=0) == 0], np.full(len(X), 0.1)])).all()


@pytest.mark.parametrize("dtype", [object, "str", "string", "category"])
def test_text_is_encoded_whatever_its_dtype(dtype):
    encoder = ordinal_encoding().fit(pd.DataFrame({"day": pd.Series(["mon", "fri"], dtype=dtype), "x": [1, 3]}))
    new = pd.DataFrame({"day": pd.Series(["mon", "never seen"], dtype=dtype), "x": [np.nan, 5]})
    assert encoder.transform(new).tolist() == [[1, 2], [-1, 5]]


def test_leak_free_training_rows_do_not_depend_on_the_holdout():
    X, y = DATASETS["auto_mpg"].load()
    y = y + np.arange(len(y)) * 1e-9  # makes each target identify its row
    before = leak_free_protocol(X, y, "regression")
    held = y.isin(before.whole.y_test)
    X.loc[held, "weight"] *= 100
    after = leak_free_protocol(X, y.mask(held, 1e6), "regression")
    for first, second in zip([before.whole, *before.folds], [after.whole, *after.folds], strict=True):
        np.testing.assert_array_equal(first.X, second.X)
        np.testing.assert_array_equal(first.y, second.y)
    assert (after.whole.y_test == 1e6).sum() == 100
