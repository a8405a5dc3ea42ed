"""Trees that split on sums: their count, their file, their worksheets and their exports."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from counting.export_oracle import CountedModule, run_c
from counting.given_trees import GivenTrees, Leaf, Looked, Scaled, Split, arrays_of
from damage import damaged
from databases import answered
from hypothesis import given
from hypothesis import strategies as st

from socbench import UnsupportedModelError, explain, load, save, size, soc, to_c, to_python, to_sql
from socbench.calculation.trees import Trees
from socbench.calculation.values import Values
from socbench.counting import to_json
from socbench.errors import InputError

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

    rows, module = X.to_numpy(object).tolist(), CountedModule(to_python(model))
    answers, counts = zip(*map(module.predict, rows), strict=True)
    assert_same(answers, expected)
    assert max(counts) <= soc(model) == sum(explain(model).operations.values())
    for row in range(3):
        assert sum(entry.operations for entry in explain(loaded, X.iloc[row]).entries) == counts[row]
    if seed < 2:
        assert_same(run_c(to_c(model), rows, np.array(model.classes) if model.classes else None)[0], expected)


@pytest.mark.plumbing
@pytest.mark.usefixtures("packed")
@pytest.mark.parametrize("kind", KINDS)
def test_drawn_trees_when_packed_and_as_sql(kind, connect):
    for seed in range(3):
        random = np.random.default_rng([seed, list(KINDS).index(kind)])
        model = drawn_model(random, **KINDS[kind]).fit(X := table(random, 80))
        rows, expected, classes = X.to_numpy(object).tolist(), model.predict(X), np.array(model.classes or [])
        assert_same(run_c(to_c(model), rows, classes if len(classes) else None)[0], expected)
        whole, _ = run_c(to_c(model, precision="fixed", rows=X), rows, classes if len(classes) else None)
        assert (whole == expected if len(classes) else abs(whole - expected) <= 0.001 * np.ptp(expected)).all()
        in_sql = answered(connect("sqlite"), to_sql(model), X).filter(like="prediction")
        assert_same(in_sql.squeeze(axis=1).to_numpy(expected.dtype), expected)


def stump(features, limit, further):
    return GivenTrees(features, [Split(0, limit, Leaf([1]), Leaf([2]), further)])


NUMBERS = pd.DataFrame(np.random.default_rng(0).normal(size=(2000, 12))).add_prefix("x")


@pytest.mark.parametrize("seed", range(4))
def test_the_count_is_the_dearest_path_that_the_export_takes(seed):
    random = np.random.default_rng(seed)

    def tree(depth):
        if depth == 0 or (depth < 3 and random.random() < 0.3):
            return Leaf([random.normal()])
        # Each level has a column of its own in the lead, so that rows reach every leaf.
        further = dict.fromkeys(range(4, 4 + random.integers(8)), 0.1)
        return Split(depth - 1, 0.0, tree(depth - 1), tree(depth - 1), further)

    model = GivenTrees(list(map(Scaled, range(12))), [tree(4)])
    module = CountedModule(to_python(model.fit(NUMBERS)))
    assert max(module.predict(row)[1] for row in NUMBERS[:400].to_numpy().tolist()) == soc(model)


def test_the_file_and_both_exports_agree_on_the_last_bit_of_a_sum(tmp_path, request):
    random = np.random.default_rng(0)
    towns = Looked(12, dict(zip(TOWNS, random.normal(size=5), strict=True)))
    weights = dict(enumerate(random.normal(size=12), 1))
    X = NUMBERS[:100].assign(town=random.choice(TOWNS, 100))
    model = stump([*map(Scaled, range(12)), towns], 0.3, weights).fit(X)
    # Every row's sum is the limit but for rounding, so only the order of the additions decides.
    X["x0"] = [0.3 - sum(w * model.features[k].of(row) for k, w in weights.items()) for row in X.to_numpy(object)]
    save(model, tmp_path / "model.json")
    loaded, rows, module = load(tmp_path / "model.json"), X.to_numpy(object).tolist(), {}
    answers = loaded.predict(X).tolist()
    exec(to_python(model), module)
    assert 10 < answers.count(1) < 90
    assert loaded.predict(pd.concat([X] * 40))[:100].tolist() == answers
    assert list(map(module["predict"], rows)) == run_c(to_c(model), rows)[0].tolist() == answers
    assert [float(explain(loaded, row).entries[-1].text[-1]) for row in rows[:10]] == answers[:10]
    request.getfixturevalue("packed")
    assert run_c(to_c(model), rows)[0].tolist() == answers


@pytest.mark.parametrize("factor", [2.0, -2.0])
def test_a_row_on_the_limit_keeps_its_side_whatever_the_sign_of_the_first_weight(factor, assert_faithful):
    X = pd.DataFrame([(a, b) for a in range(-3, 4) for b in range(-3, 4)], columns=["a", "b"], dtype=float)
    assert_faithful(stump([Scaled(0, factor, 1), Scaled(1, 4)], 1, {1: 0.5}).fit(X), X)


HOMES = pd.DataFrame({"area": [40.0, 90, 65], "age": [3.0, 50, 20], "town": ["Ash", "Elm", "Ash"]})
BY_TOWN = Looked(2, {"Ash": 0, "Elm": 1})


@pytest.mark.parametrize(
    ("features", "further", "count", "rule"),
    [
        ([Scaled(0, 2, 10), Scaled(1)], {1: -1}, 5, "if area - 0.5 × age ≤ 45:"),
        ([Scaled(0, -2), Scaled(1)], {1: 5}, 5, "if area - 2.5 × age < -50: prediction = 2"),
        ([Scaled(0), Scaled(0, 3)], {1: 1}, 3, "if area ≤ 25:"),
        ([Scaled(0), Scaled(0), Scaled(1)], {1: -1, 2: 4}, 3, "if age ≤ 25:"),
        (
            [BY_TOWN, Scaled(0)],
            {1: 2},
            5,
            "total = area\n    + by town:\n        Ash: 0\n        Elm: 0.5\nif total ≤ 50:",
        ),
        ([BY_TOWN, BY_TOWN], {1: 200}, 3, "if town is Ash:"),
    ],
)
def test_sums_are_folded_and_worded_in_the_columns_own_units(features, further, count, rule, assert_faithful):
    model = stump(features, 100, further).fit(HOMES)
    assert soc(model) == count
    assert rule in str(explain(model))
    assert_faithful(model, HOMES)


@pytest.mark.parametrize("first", [Scaled(0), BY_TOWN])
@pytest.mark.parametrize("limit", [-1, 0])
def test_a_sum_whose_terms_cancel_sends_all_rows_one_way(first, limit, assert_faithful):
    assert_faithful(stump([first, first], limit, {1: -1}).fit(HOMES), HOMES)


def test_a_worksheet_adds_up_a_sum_term_by_term():
    model = stump([Scaled(0), Scaled(1), BY_TOWN], 70, {1: -0.5, 2: 4}).fit(HOMES)
    assert [(entry.text, entry.operations) for entry in explain(model, HOMES.iloc[1]).entries] == [
        ("total = area (90) - 0.5 × age (50) = 65", 2),
        ("total = 65 + 4 for town (Elm) = 69", 2),
        ("total (69) ≤ 70", 2),
        ("prediction = 1", 1),
    ]


def test_a_sum_between_leaves_that_agree_goes_with_its_columns():
    idle = Split(0, 0.0, Leaf([1]), Leaf([1]), {2: 1})
    model = GivenTrees([Scaled(0), Scaled(1), BY_TOWN], [Split(0, 60, idle, Leaf([2]), {1: 1})]).fit(HOMES)
    assert (soc(model), size(model)) == (5, 4)
    assert "Columns used: area, age." in str(explain(model))


@pytest.mark.parametrize("column", ["area", "age"])
def test_an_empty_cell_in_a_sum_is_refused_although_the_tree_routes_gaps(column, tmp_path):
    model = stump([Scaled(0), Scaled(1)], 70, {1: 1}).fit(HOMES)
    save(model, tmp_path / "model.json")
    with pytest.raises(InputError, match=f"{column}.*empty"):
        load(tmp_path / "model.json").predict(HOMES.assign(**{column: math.nan}))


def test_a_weight_that_is_not_finite_is_refused():
    with pytest.raises(UnsupportedModelError, match="sum has a weight"):
        soc(stump([Scaled(0), Scaled(1)], 70, {1: math.inf}).fit(HOMES))


def test_a_learner_predicts_through_nodes_over_its_own_features():
    random = np.random.default_rng(0)
    X, model = table(random, 200), drawn_model(random, n_trees=3, base=[0.0])
    nodes, values, _ = arrays_of(model)
    trees = Trees(np.array([len(model.features)]), nodes, values, np.zeros(3, dtype=int), np.zeros(1))
    own = np.array([[feature.of(row) for feature in model.features] for row in X.to_numpy(object)])
    assert_same(trees.run(Values(own))[:, 0], model.predict(X))


def test_a_tree_deeper_than_pythons_nesting_is_exported(assert_faithful):
    tree = Leaf([0])
    for level in range(1, 150):
        tree = Split(0, 2 - (150 - level) / 40, tree, Leaf([level]), dict.fromkeys(range(1, 9), 0.1))
    model = GivenTrees(list(map(Scaled, range(12))), [tree]).fit(NUMBERS)
    assert_faithful(model, NUMBERS[:30])
    assert "in all 1 tree, 150 leaves, depth up to 149" in str(explain(model))
    assert_same(run_c(to_c(model), NUMBERS[:30].to_numpy().tolist())[0], model.predict(NUMBERS[:30]))


def stored(model):
    return json.loads(to_json(model.fit(HOMES)))


WITH_SUMS = GivenTrees(
    [Scaled(0), Scaled(1), BY_TOWN], [Split(0, 70, Split(2, 0, Leaf([1]), Leaf([2])), Leaf([3]), {1: -0.5, 2: 4})]
)


def test_a_file_without_sums_has_no_field_for_them():
    assert "sum" not in json.dumps(stored(stump([Scaled(0)], 70, {})))
    assert {"sum_index", "sums"} < stored(WITH_SUMS)["steps"][0]["nodes"].keys()


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [
        ("sum_index", None, "sums are missing"),
        ("sums", None, "sums are missing"),
        ("sum_index", [0], "nodes are missing"),
        ("sum_index", [1, -1, -1, -1, -1], "sums are missing"),
        ("sum_index", [0, -2, -1, -1, -1], "sums are missing"),
        ("sum_index", [0, 0, -1, -1, -1], "both a sum and a set"),
        ("slot", [2, 2, 0, 0, 0], "reads no number"),
        ("inputs", [2], "reads no number"),
        ("inputs", [7], "reads no number"),
        ("weights", [[1.0, 2.0]], "weights are missing"),
        ("coded", [0], "table does not match"),
        ("tables", [[[1.0]]], "table does not match"),
        ("bias", [1.0], "sum is wrong"),
        ("squared", True, "sum is wrong"),
        ("dense", True, "sum is wrong"),
    ],
)
def test_a_damaged_sum_is_refused_with_its_cause(field, value, cause, tmp_path):
    document = stored(WITH_SUMS)
    nodes = document["steps"][0]["nodes"]
    (nodes if field in nodes else nodes["sums"])[field] = value
    (tmp_path / "model.json").write_text(json.dumps(document))
    with pytest.raises(InputError, match=cause):
        load(tmp_path / "model.json")


@given(data=st.data())
def test_damaged_nodes_are_refused_or_predict_as_their_export(data, tmp_path):
    document = stored(WITH_SUMS)
    document["steps"][0]["nodes"] = data.draw(damaged(document["steps"][0]["nodes"]))
    (tmp_path / "model.json").write_text(json.dumps(document))
    try:
        loaded = load(tmp_path / "model.json")
    except InputError:
        return
    module = CountedModule(to_python(loaded))
    answers, counts = zip(*map(module.predict, HOMES.to_numpy(object).tolist()), strict=True)
    assert list(answers) == loaded.predict(HOMES).tolist()
    assert max(counts) <= sum(explain(loaded).operations.values())
    assert sum(entry.operations for entry in explain(loaded, HOMES.iloc[0]).entries) == counts[0]
