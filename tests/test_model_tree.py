import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

from socbench import LinearModelTreeRegressor, paper_soc

seeds = st.integers(0, 9999)
losses = st.sampled_from(["squared_error", "absolute_error"])


def bumpy(seed, rows=300, columns=3):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, columns))
    return X, np.abs(X[:, 0]) + np.sin(2 * X[:, -1]) + random.normal(scale=0.1, size=rows)


# With the default alpha, reweighting the checks' 15 rows magnifies a processor's rounding to their very tolerance.
@parametrize_with_checks(
    [LinearModelTreeRegressor(), LinearModelTreeRegressor(alpha=0.1, smoothing=15, clip=True, loss="absolute_error")]
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("slopes", [(3.0, 2e-7), (3.0, 2.0)])
def test_recovers_slopes_at_scales_far_apart(slopes):
    X = np.random.default_rng(0).normal(size=(500, 2)) * [1, 1e7]
    model = LinearModelTreeRegressor().fit(X, X @ slopes + 5)
    assert model.get_depth() == 0
    np.testing.assert_allclose(model.tree_.coef[0], slopes, rtol=1e-3)


@pytest.mark.parametrize("constant", [0.1, 0.0, -7e12])
def test_constant_target_gives_that_constant(constant):
    X, _ = bumpy(0)
    model = LinearModelTreeRegressor(prune=False).fit(X, np.full(len(X), constant))
    assert (model.get_depth(), model.get_n_leaves()) == (0, 1)
    assert (model.predict(100 * X) == constant).all()


@given(seeds)
def test_constant_and_duplicated_columns_keep_predictions_bounded(seed):
    X, y = bumpy(seed)
    X = np.column_stack([X, X[:, 0], np.full(len(X), 0.1), X[:, 0] > 0])
    model = LinearModelTreeRegressor(prune=False).fit(X, y)
    new = np.random.default_rng(seed).normal(size=(200, 6))
    assert np.abs(model.predict(new)).max() < 30
    assert not model.tree_.coef[:, 4].any()


@given(seeds, st.booleans(), st.sampled_from([0, 2, 16]), losses)
def test_integer_weights_equal_repeated_rows(seed, prune, max_regressors, loss):
    X, y = bumpy(seed)
    weight = np.random.default_rng(seed).integers(0, 5, len(y))
    model = LinearModelTreeRegressor(prune=prune, smoothing=15, clip=True, max_regressors=max_regressors, loss=loss)
    weighted = clone(model).fit(X, y, sample_weight=weight)
    repeated = clone(model).fit(X.repeat(weight, axis=0), y.repeat(weight))
    np.testing.assert_array_equal(weighted.tree_.threshold, repeated.tree_.threshold)
    np.testing.assert_allclose(weighted.predict(X), repeated.predict(X), atol=1e-5)


def test_weights_that_sum_to_one_still_grow_a_tree():
    X, y = bumpy(0)
    weighted = LinearModelTreeRegressor().fit(X, y, sample_weight=np.full(len(y), 1 / len(y)))
    np.testing.assert_allclose(weighted.predict(X), LinearModelTreeRegressor().fit(X, y).predict(X))


def test_exact_pieces_are_not_shrunk_even_with_few_rows():
    X = np.arange(-15.0, 15).reshape(-1, 1)
    model = LinearModelTreeRegressor().fit(X, np.abs(X[:, 0] + 0.5))
    np.testing.assert_allclose(model.predict([[-20.5], [9.5]]), [20, 10], rtol=1e-6)


def test_is_counted_at_its_fitted_depth():
    X = np.arange(-15.0, 15).reshape(-1, 1).repeat(4, axis=0)
    model = LinearModelTreeRegressor(max_depth=3).fit(X, np.abs(X[:, 0] + 0.5))
    assert (model.get_depth(), model.get_n_leaves(), paper_soc(model)) == (1, 2, 5)


@given(seeds)
def test_split_is_the_best_that_least_squares_can_find(seed):
    X, y = bumpy(seed, rows=80)
    X = X.round(0)

    def error(rows):
        design = np.column_stack([np.ones(rows.sum()), X[rows]])
        return np.sum((y[rows] - design @ np.linalg.lstsq(design, y[rows], rcond=None)[0]) ** 2)

    cuts = [column <= value for column in X.T for value in set(column)]
    best = min(error(left) + error(~left) for left in cuts if 10 <= left.sum() <= 70)
    model = LinearModelTreeRegressor(1, alpha=0, prune=False).fit(X, y)
    assert np.sum((model.predict(X) - y) ** 2) == pytest.approx(best)


def test_pruning_removes_splits_on_noise():
    random = np.random.default_rng(0)
    X = random.normal(size=(1000, 4))
    y = X.sum(axis=1) + random.normal(size=1000)
    assert LinearModelTreeRegressor().fit(X, y).get_depth() == 0
    assert LinearModelTreeRegressor(prune=False).fit(X, y).get_depth() == 5


def test_smoothing_is_m5s_blend_up_the_path():
    X, y = bumpy(0)
    levels = [LinearModelTreeRegressor(depth, prune=False).fit(X, y) for depth in range(3)]
    assert levels[2].get_n_leaves() == 4
    blended = levels[2].predict(X)
    for child, parent in [(2, 1), (1, 0)]:
        leaves = levels[child].apply(X)
        n = np.bincount(leaves)[leaves]
        blended = (n * blended + 15 * levels[parent].predict(X)) / (n + 15)
    np.testing.assert_allclose(LinearModelTreeRegressor(2, prune=False, smoothing=15).fit(X, y).predict(X), blended)


@given(seeds, st.integers(1, 40))
def test_leaves_keep_their_size_and_their_range(seed, least):
    X, y = bumpy(seed)
    model = LinearModelTreeRegressor(min_samples_leaf=least, clip=True, prune=False).fit(X, y)
    leaves, far = model.apply(X), 50 * X
    assert np.unique(leaves, return_counts=True)[1].min() >= least
    for leaf, prediction in zip(model.apply(far)[:20], model.predict(far), strict=False):
        assert y[leaves == leaf].min() <= prediction <= y[leaves == leaf].max()


def test_wide_table_regresses_on_few_columns_and_splits_on_any():
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, 40))
    X[:, 7] = random.integers(0, 2, 3000)
    y = np.where(X[:, 7], 4, 2) * X[:, 30] + X[:, 12]
    tree = LinearModelTreeRegressor(max_regressors=2).fit(X, y).tree_
    assert tree.feature[0] == 7
    assert np.flatnonzero(tree.coef.any(axis=0)).tolist() == [12, 30]


def test_wide_table_keeps_a_column_that_only_bends_and_drops_the_idle_ones():
    X = np.random.default_rng(0).normal(size=(2000, 60))
    y = X[:, 3] + X[:, 41] ** 2
    tree = LinearModelTreeRegressor().fit(X, y + np.random.default_rng(1).normal(size=2000)).tree_
    used = set(np.flatnonzero(tree.coef.any(axis=0)))
    assert {3, 41} <= used
    assert len(used) < 5


def test_small_difference_of_nearly_equal_columns_is_not_shrunk_away():
    level, signal, noise = np.random.default_rng(0).normal(size=(3, 200))
    X = np.column_stack([level, level + signal / 1000])
    model = LinearModelTreeRegressor(0).fit(X, signal + noise / 10)
    np.testing.assert_allclose(model.tree_.coef[0], [-1000, 1000], rtol=0.05)


def test_absolute_error_follows_most_rows_where_squares_follow_the_outliers():
    random = np.random.default_rng(0)
    X = random.uniform(-1, 1, size=(2000, 2))
    usual = 4 * np.abs(X[:, 0]) + X[:, 1]
    y = usual + 10 * (random.random(2000) < 0.1)
    squared, absolute = (
        np.abs(LinearModelTreeRegressor(1, loss=loss).fit(X, y).predict(X) - usual).mean()
        for loss in ("squared_error", "absolute_error")
    )
    assert absolute < 0.2 < 0.8 < squared


def test_few_leaves_go_where_they_gain_most():
    x = np.arange(16.0).repeat(10)
    y = np.where(x < 8, np.abs(x - 3.5), 100 + np.abs(x - 11.5) / 10)
    model = LinearModelTreeRegressor().fit(x[:, None], y)
    assert model.get_n_leaves() == 4
    tree = model.variant(max_leaf_nodes=3).tree_
    assert tree.threshold[tree.children_left >= 0].tolist() == [7.5, 3.5]


def test_more_bins_than_a_byte_holds_are_capped():
    X, y = bumpy(0, rows=1000)
    capped, most = (LinearModelTreeRegressor(max_bins=n).fit(X, y).predict(X) for n in (5000, 255))
    np.testing.assert_array_equal(capped, most)


@given(seeds, st.integers(1, 12), losses)
def test_leaves_stay_within_their_limit(seed, most, loss):
    model = LinearModelTreeRegressor(max_leaf_nodes=most, prune=False, loss=loss).fit(*bumpy(seed))
    assert most // 3 <= model.get_n_leaves() <= most


def test_column_that_alternates_is_split_on_in_a_long_table():
    X = np.column_stack([np.arange(40_000) % 2, np.random.default_rng(0).normal(size=40_000)])
    y = np.where(X[:, 0], X[:, 1], -X[:, 1])
    np.testing.assert_allclose(LinearModelTreeRegressor(1).fit(X, y).predict(X), y, atol=1e-6)


def test_pickled_model_predicts_without_numba():
    model = LinearModelTreeRegressor().fit(*bumpy(0))
    program = (
        "import pickle, sys; sys.modules['numba'] = None; print(*pickle.load(sys.stdin.buffer).predict([[1, 2, 3]]))"
    )
    done = subprocess.run([sys.executable, "-c", program], input=pickle.dumps(model), capture_output=True, check=True)
    assert float(done.stdout) == model.predict([[1, 2, 3]])[0]


@given(seeds, st.integers(0, 5), st.booleans(), st.booleans(), st.sampled_from([None, 3]))
def test_variant_equals_a_fresh_fit(seed, max_depth, prune, clip, leaves):
    X, y = bumpy(seed)
    params = {"max_depth": max_depth, "prune": prune, "clip": clip, "smoothing": 3, "max_leaf_nodes": leaves}
    variant = LinearModelTreeRegressor().fit(X, y).variant(**params)
    np.testing.assert_array_equal(variant.predict(X), LinearModelTreeRegressor(**params).fit(X, y).predict(X))


@pytest.mark.parametrize("params", [{"max_depth": 6}, {"alpha": 0.1}])
def test_variant_refuses_what_needs_a_fit(params):
    with pytest.raises(ValueError, match="call fit"):
        LinearModelTreeRegressor().fit(*bumpy(0)).variant(**params)


@pytest.mark.parametrize(
    "params",
    [
        {"max_depth": -1},
        {"max_depth": 2.5},
        {"alpha": np.nan},
        {"max_bins": 1},
        {"clip": "no"},
        {"loss": "huber"},
        {"max_leaf_nodes": 0},
    ],
)
def test_bad_parameter_is_named(params):
    with pytest.raises((TypeError, ValueError), match=next(iter(params))):
        LinearModelTreeRegressor(**params).fit(*bumpy(0))
