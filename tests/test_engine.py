"""The engine that grows every tree, against brute force and a walker that takes one row at a time."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import xlogy

from socbench import soc
from socbench.learners.base import Rows
from socbench.learners.compiled.records import Plan
from socbench.learners.target import Target
from socbench.learners.teacher.forests import Forest
from socbench.learners.trees.emitting import ensemble_of
from socbench.learners.trees.engine import Engine, Tree, leaves_of
from socbench.learners.trees.pruned_tree import PrunedTree

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
seeds = st.integers(0, 9999)


def engine_of(X, n_codes=None, style=None, y=None):
    n_codes = np.zeros(X.shape[1], dtype=np.intp) if n_codes is None else np.array(n_codes, dtype=np.intp)
    limits, ones = np.tile([-np.inf, np.inf], (X.shape[1], 1)), np.ones(len(X))
    target = Target("squared_error", ones[None] if y is None else y, ones)
    random = np.random.RandomState(0)
    return Engine(
        Rows(X, n_codes, np.isnan(X).any(axis=0), limits, target, ones, random, 0 * n_codes, 0 * n_codes), style
    )


def few_values(random, rows=80, gaps=0.0):
    """Few enough that every cut is tried, whatever it takes to judge one."""
    X = random.normal(size=(12, 3))[random.integers(12, size=(rows, 3)), np.arange(3)]
    return np.where(random.random(X.shape) < gaps, np.nan, X)


def every_cut(X, fewest):
    for x in X.T:
        for limit in np.unique(x[~np.isnan(x)]):
            for left in (x <= limit, ~(x > limit)):
                if fewest <= left.sum() <= len(x) - fewest:
                    yield left


def squares(y, side):
    return ((y[side] - y[side].mean(axis=0)) ** 2).sum()


def entropy(y, side):
    counts = np.bincount(y[side])
    return -xlogy(counts, counts / side.sum()).sum()


def assert_is_best(left, cuts, error):
    assert 0 < left.sum() < len(left)
    assert error(left) + error(~left) == pytest.approx(min(error(cut) + error(~cut) for cut in cuts), rel=1e-7)


def side_of_the_first_row(model, X):
    answers = model.predict_proba(X) if model.loss == "log_loss" else model.predict(X)[:, None]
    return (answers == answers[0]).all(axis=1)


@given(seeds, st.sampled_from([0, 0.2]), st.sampled_from([1, 15]))
def test_the_best_cut_for_constant_leaves(seed, gaps, fewest):
    random = np.random.default_rng(seed)
    X, y = np.where(random.random((80, 3)) < gaps, np.nan, random.normal(size=(80, 3))), random.normal(size=80)
    model = PrunedTree(depth=1, min_leaf=fewest, tame=False).fit(X, y)
    assert_is_best(side_of_the_first_row(model, X), every_cut(X, fewest), lambda side: squares(y, side))


@given(seeds, st.sampled_from([0, 0.2]), st.sampled_from([2, 3, 6]))
def test_the_best_cut_for_classes(seed, gaps, n_classes):
    random = np.random.default_rng(seed)
    X, y = few_values(random, gaps=gaps), random.integers(n_classes, size=80)
    model = PrunedTree(loss="log_loss", depth=1, min_leaf=4, tame=False).fit(X, y)
    assert_is_best(side_of_the_first_row(model, X), every_cut(X, 4), lambda side: entropy(y, side))


@given(seeds, st.sampled_from([0, 0.2]))
def test_the_best_cut_for_vector_leaves(seed, gaps):
    random = np.random.default_rng(seed)
    X, y = few_values(random, gaps=gaps), random.normal(size=(80, 4))
    grown = engine_of(X).grow(y.T, np.ones(80), Plan(2, 2, 5))
    left = leaves_of(grown) == 1
    assert_is_best(left, every_cut(X, 5), lambda side: squares(y, side))
    np.testing.assert_allclose(grown.mean[1:], [y[left].mean(axis=0), y[~left].mean(axis=0)], atol=1e-12)


@given(seeds)
def test_the_best_cut_for_linear_leaves(seed):
    random = np.random.default_rng(seed)
    X, y = few_values(random), random.normal(size=80)

    def line(side):
        design = np.column_stack([np.ones(side.sum()), X[side]])
        return design @ np.linalg.lstsq(design, y[side], rcond=None)[0]

    engine = engine_of(X, style="plain")
    grown = engine.grow(y[None], np.ones(80), Plan(2, 2, 15, terms=3, judged_terms=3))
    left = (leaves := leaves_of(grown)) == 1
    assert_is_best(left, every_cut(X, 15), lambda side: ((y[side] - line(side)) ** 2).sum())
    [answers] = ensemble_of(engine, [engine.with_lines(grown, leaves, y, np.ones(80), ridge=0.0)]).scores(X)
    np.testing.assert_allclose([*answers[left], *answers[~left]], [*line(left), *line(~left)], atol=1e-6)


@given(seeds, st.booleans())
def test_the_best_set_of_categories(seed, has_classes):
    random = np.random.default_rng(seed)
    codes, y = random.integers(7, size=90), random.integers(2, size=90) if has_classes else random.normal(size=90)
    loss, error = ("log_loss", entropy) if has_classes else ("squared_error", squares)
    model = PrunedTree(loss=loss, depth=1, min_leaf=1, categorical=(0,), tame=False).fit(codes[:, None], y)
    present = np.unique(codes)
    sets = (np.isin(codes, each) for n in range(1, len(present)) for each in combinations(present, n))
    assert_is_best(side_of_the_first_row(model, codes[:, None]), sets, lambda side: error(y, side))


@pytest.mark.parametrize("like", [0, 1, 2], ids=["the low", "the high", "neither"])
def test_gaps_go_where_they_belong(like, assert_faithful):
    x = np.where(np.arange(90) < 20, np.nan, np.linspace(-1, 1, 90))
    y = np.where(np.isnan(x), like, (x > 0.5) * (like < 2))
    model = PrunedTree(depth=1).fit(x[:, None], y)
    np.testing.assert_allclose(model.predict(x[:, None]), y, atol=1e-12)
    assert_faithful(model, np.array([[np.nan], [-1e30], [0.4], [0.6], [1e30]]))


@given(seeds, st.sampled_from([{}, {"by_entropy": True}, {"terms": 2, "judged_terms": 2, "ridge": 1.0}]))
def test_whole_weights_are_repeated_rows(seed, options):
    random = np.random.default_rng(seed)
    X = np.column_stack([few_values(random, 200, gaps=0.1), random.integers(5, size=200)])
    y = random.dirichlet([1, 1, 1], 200).T[: 1 if "terms" in options else 3]
    weight, plan = random.integers(1, 5, size=200), Plan(6, 8, 25, **options)
    trees, origins = [], np.repeat(np.arange(200), weight)
    for rows, own in ((np.arange(200), weight), (origins, np.ones(len(origins)))):
        engine = engine_of(X[rows], [0, 0, 0, 5])
        # The same features for both, since a ridge depends on their scale.
        engine.cells = engine.cells._replace(x=np.nan_to_num(X[rows]))
        trees.append(engine.grow(y[:, rows], own, plan))
    weighted, repeated = trees
    assert len(weighted.left) > 3
    assert leaves_of(weighted)[origins].tolist() == leaves_of(repeated).tolist()
    for field in ("weight", "mean", "errors", "terms"):
        np.testing.assert_allclose(getattr(weighted, field), getattr(repeated, field), atol=1e-9)


@pytest.mark.parametrize(("n_values", "n_answers"), [(255, 255), (256, 255), (3000, 255)])
def test_a_column_has_255_bins_and_one_for_gaps(n_values, n_answers, assert_faithful):
    x = np.append(np.arange(n_values), np.nan)[:, None]
    model = PrunedTree(depth=12, min_leaf=1, tame=False).fit(x, np.nan_to_num(x[:, 0], nan=-50))
    answers = model.predict(x)
    assert (len(set(answers[:-1])), answers[-1]) == (n_answers, pytest.approx(-50))
    assert np.abs(answers - x[:, 0])[:-1].max() < n_values / 255
    assert_faithful(model, x[-300:])


def test_neighbouring_floats_are_told_apart(assert_faithful):
    x = np.repeat([1.0, np.nextafter(1, 2), np.nextafter(np.nextafter(1, 2), 2)], 5)[:, None]
    model = PrunedTree(loss="log_loss", min_leaf=1).fit(x, y := np.repeat([0, 1, 2], 5))
    assert model.predict(x).tolist() == y.tolist()
    assert_faithful(model, x)


def test_the_codes_from_the_255th_on_share_a_bin(assert_faithful):
    codes = np.tile(np.arange(400.0), 3)[:, None]
    y = np.random.default_rng(0).integers(2, size=255)[codes[:, 0].clip(max=254).astype(int)]
    model = PrunedTree(depth=1, categorical=(0,)).fit(codes, y)
    np.testing.assert_allclose(model.predict(codes), y, atol=1e-12)
    assert_faithful(model, codes[:400])


@pytest.mark.parametrize("n_classes", [13, 40, 150])
def test_a_tree_tells_many_classes_apart(n_classes):
    y = np.repeat(np.arange(n_classes), 4)
    assert PrunedTree(loss="log_loss", depth=30, min_leaf=1).fit(y[:, None], y).score(y[:, None], y) == 1


@given(seeds, st.integers(1, 7))
def test_a_depth_costs_at_most_two_operations_a_level(seed, depth):
    random = np.random.default_rng(seed)
    X = np.column_stack([few_values(random, 300, gaps=0.1), random.integers(9, size=300)])
    assert 2 < soc(PrunedTree(depth=depth, categorical=(3,)).fit(X, random.normal(size=300))) <= 2 * depth + 1


def walked(ensemble, X, features):
    """One row and one node at a time."""
    trees, nodes, answers = ensemble.trees, ensemble.trees.nodes, []
    for row in np.hstack([X, features]):
        total = 0.0 if trees.base is None else trees.base
        for node in nodes.roots:
            while nodes.left[node] >= 0:
                value = row[nodes.slot[node]]
                if nodes.sum_index is not None and nodes.sum_index[node] >= 0:
                    value += nodes.sums.weights[nodes.sum_index[node]] @ row[nodes.sums.inputs]
                if nodes.set_index is not None and nodes.set_index[node] >= 0:
                    goes_left = value in nodes.sets[nodes.set_index[node]]
                else:
                    goes_left = nodes.empty_left[node] if np.isnan(value) else value <= nodes.threshold[node]
                node = nodes.left[node] if goes_left else nodes.right[node]
            total = total + trees.values[node]
            if trees.slopes is not None:
                total = total + trees.slopes.weights[node] @ row[trees.slopes.inputs]
        answers.append(total)
    return np.transpose(answers)


def mixed(random, rows):
    X = np.where(random.random((rows, 3)) < [0, 0, 0.2], np.nan, random.normal(size=(rows, 3)))
    return np.column_stack([X, random.integers(6, size=rows), random.integers(300, size=rows)])


@pytest.mark.parametrize("kind", ["sums", "lines"])
@pytest.mark.parametrize("seed", range(3))
def test_the_emitted_nodes_take_each_row_where_the_engine_did(seed, kind):
    X = mixed(np.random.default_rng(seed), 400)
    signal, ones = X[:, 0] - X[:, 1] * (1 + (X[:, 2] > 0)) + X[:, 3] % 2, np.ones(400)
    engine = engine_of(X, [0, 0, 0, 6, 300], "plain", signal[None])
    if kind == "sums":
        shares = np.digitize(signal, [-1, 1]) == np.arange(3)[:, None]
        grown = engine.grow(shares, ones, Plan(30, 40, by_entropy=True, sum_terms=3))
        assert (grown.column[grown.left >= 0] < 0).any()
        tree = Tree(grown, np.arange(len(grown.left), dtype=float)[:, None])
    else:
        grown = engine.grow(signal[None], ones, Plan(8, 12, 12, terms=2, judged_terms=2))
        tree = engine.with_lines(grown, leaves_of(grown), signal, ones, 1.0)
    ensemble, as_numbers = ensemble_of(engine, [tree]), X.copy()
    for column, effects in engine.effects.items():
        as_numbers[:, column] = [effects[int(code)] for code in X[:, column]]
    expected = engine.answers(tree, leaves_of(grown))
    np.testing.assert_allclose(walked(ensemble, X, ensemble.basis.features(as_numbers).T), expected, atol=1e-9)
    np.testing.assert_allclose(ensemble.scores(X), expected, atol=1e-9)


@pytest.mark.parametrize("random_cuts", [False, True])
@pytest.mark.parametrize("n_outputs", [1, 3])
@pytest.mark.parametrize("n_leaves", [1, 9, 128, 129, 400])
def test_the_compiled_walker_agrees_with_the_naive_one(n_leaves, n_outputs, random_cuts):
    random = np.random.default_rng(n_leaves)
    X, engine = mixed(random, 2200), engine_of(trained := mixed(random, 600), [0, 0, 0, 6, 300])
    # A gap where training had none, and cells on the very edges of bins.
    X[::7, 0], X[:200, 1] = np.nan, engine.binning.edges[1, :200]
    plan = Plan(60, n_leaves, random_cuts=random_cuts)
    grown = [engine.grow(random.normal(size=(n_outputs, 600)), np.ones(600), plan._replace(seed=n)) for n in range(2)]
    assert len(grown[0].left) == 2 * n_leaves - 1
    forest = Forest(engine, [Tree(each, each.mean) for each in grown], np.ones(n_outputs))
    np.testing.assert_allclose(forest.scores(trained), 1 + sum(each.mean[leaves_of(each)].T for each in grown))
    np.testing.assert_allclose(forest.scores(X), forest.as_ensemble().scores(X))
    np.testing.assert_allclose(forest.scores(X)[:, ::8], walked(forest.as_ensemble(), X[::8], X[::8, :0]))


def test_thousands_of_splits_on_sets(assert_faithful):
    # From this size on, NumPy reuses a temporary array, whose order in memory then differs.
    random = np.random.default_rng(0)
    codes, y = random.integers(100, size=(6000, 3)).astype(float), random.normal(size=6000)
    model = PrunedTree(depth=25, min_leaf=1, categorical=(0, 1, 2)).fit(codes, y)
    assert model.score(codes, y) > 0.95
    assert_faithful(model, codes[:20])
