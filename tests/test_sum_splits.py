"""Trees that split on sums: their count, their file, their worksheets and their exports."""

import numpy as np
import pandas as pd
import pytest
from counting.given_trees import GivenTrees, Leaf, Looked, Scaled, Split

from socbench import load, save, size, soc

TOWNS, COLOURS = ["Ash", "Elm", "Oak", "Yew", "Fir"], ["red", "green", "blue"]


def table(random, n_rows):
    X = pd.DataFrame(random.normal(size=(n_rows, 5)), columns=["a", "b", "c", "filled", "routed"])
    X[["filled", "routed"]] = X[["filled", "routed"]].mask(random.random((n_rows, 2)) < 0.2)
    return X.assign(town=random.choice(TOWNS, n_rows), colour=random.choice(COLOURS, n_rows))


def drawn_features(random):
    """Those that sums may hold, then a number with gaps, then the two categories' codes."""

    def scaled(column, fill=None):
        return Scaled(column, random.choice([-3.0, -0.7, 0.01, 1.0, 2.3]), random.choice([0, random.normal()]), fill)

    def looked(column, categories, values):
        return Looked(column, dict(zip(categories, map(float, values), strict=True)))

    numbers = [scaled(0), scaled(0), scaled(1), scaled(2), scaled(3, fill=0.25), Scaled(2, 0.0, 1.5)]
    effects = [looked(5, TOWNS, random.normal(size=5)), looked(6, COLOURS, random.normal(size=3))]
    one_hot = [looked(5, TOWNS, row) for row in np.eye(5)[:2]]
    codes = [looked(5, TOWNS, random.permutation(5)), looked(6, COLOURS, range(3))]
    return [*numbers, *effects, *one_hot, Scaled(4), *codes]


SUMMABLE, LOOKUPS, ROUTED, CODES = range(10), range(6, 10), 10, [11, 12]
KINDS = {
    "constant leaves": {},
    "boosted": {"n_trees": 3, "base": [0.5]},
    "linear leaves": {"n_trees": 2, "n_slopes": 3},
    "vector leaves": {"n_trees": 3, "width": 3, "classes": ("x", "y", "z")},
    "linear vector leaves": {"width": 2, "n_slopes": 2},
    "label tree": {"width": 3, "classes": ("x", "y", "z")},
    "only categories": {"n_trees": 2, "summable": LOOKUPS},
}


def drawn_model(random, n_trees=1, width=1, n_slopes=0, summable=SUMMABLE, **options):
    def some(among, most):
        return random.choice(among, random.integers(1, most + 1), replace=False).tolist()

    def tree(depth):
        if depth == 0 or (depth < 4 and random.random() < 0.25):
            slopes = {place: random.normal(size=width) for place in some(SUMMABLE, n_slopes)} if n_slopes else {}
            return Leaf(random.normal(size=width).tolist(), slopes)
        split = Split(random.choice(summable), random.normal(), tree(depth - 1), tree(depth - 1))
        split.empty_left = random.random() < 0.5
        kind = random.choice(["sum", "set", "gap", "plain"], p=[0.6, 0.15, 0.15, 0.1])
        if kind == "sum":
            split.further = {place: random.normal() for place in some(summable, min(len(summable), 6))}
        elif kind == "set":
            split.feature, split.members = random.choice(CODES), some(5, 4)
        elif kind == "gap":
            split.feature = ROUTED
        return split

    return GivenTrees(drawn_features(random), [tree(4) for _ in range(n_trees)], **options)


def assert_same(answers, expected):
    if expected.dtype.kind == "f":
        np.testing.assert_allclose(answers, expected, rtol=1e-9, atol=1e-9)
    else:
        assert list(answers) == list(expected)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("kind", KINDS)
def test_drawn_trees_predict_as_a_naive_walk_within_their_count(kind, seed, tmp_path):
    random = np.random.default_rng([seed, list(KINDS).index(kind)])
    X = table(random, 80)
    model = drawn_model(random, **KINDS[kind]).fit(X)
    expected = model.predict(X)
    save(model, tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert_same(loaded.predict(X), expected)
    # So many rows take the other way through small trees, which tests every split on whole columns.
    assert_same(loaded.predict(pd.concat([X] * 50))[-len(X) :], expected)
    assert (soc(loaded), size(loaded)) == (soc(model), size(model))
    assert soc(model) <= soc(model, fold=False)
