"""No family fits a wrong model: not on rare categories or classes, skew, gaps or wild cells."""

import numpy as np
import pandas as pd
import pytest
from counting.export_oracle import CountedModule, run_c
from hypothesis import given, settings
from hypothesis import strategies as st
from learners import candidates, fitted, model_of, suiting
from quick_select import undrawn  # noqa: F401
from sklearn.datasets import load_iris
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline

from socbench import TradeoffSearchCV, explain, load, soc, to_c, to_python
from socbench.learners.wild import wild_cells
from socbench.search.catalogue import FAMILIES

# A warning of NumPy's is a fault.
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

MAE, RMSE = "neg_mean_absolute_error", "neg_root_mean_squared_error"


def line(seed, rows=400):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(rows, 3)), columns=list("abc"))
    return X, 100 + X.to_numpy() @ [10, 5, 3] + random.normal(size=rows)


ORDINARY = {
    "normal": lambda random, n: random.normal(size=n),
    "lognormal": lambda random, n: random.lognormal(0, 1.5, n),
    "pareto": lambda random, n: random.pareto(1.5, n),
    "mostly zero": lambda random, n: random.lognormal(3, 1, n) * (random.random(n) < 0.1),
    "few ones": lambda random, n: 1.0 * (np.arange(n) < 3),
    "counts": lambda random, n: 1.0 * random.poisson(0.3, n),
}


@pytest.mark.parametrize("kind", ORDINARY)
@pytest.mark.parametrize("rows", [50, 1000])
def test_a_slip_is_wild_and_a_heavy_tail_is_not(kind, rows):
    columns = [ORDINARY[kind](np.random.default_rng(seed), rows) for seed in range(100)]
    assert sum(wild_cells(x).any() for x in columns) <= 2
    found = [wild_cells(np.append(x, [np.nan, -999999])).nonzero()[0].tolist() == [rows + 1] for x in columns]
    assert sum(found) >= 90


def test_columns_without_a_scale_have_no_wild_cell():
    for x in ([], [np.nan], [5.0] * 9, [0.0] * 99 + [1e9]):
        assert not wild_cells(np.array(x)).any()


@pytest.mark.parametrize("balanced", [False, True])
# A tree that only decides spends no split on a grade whose likeliest class is the usual one.
@pytest.mark.parametrize("name", [name for name in suiting(2) if name != "taught_decision"])
def test_a_small_grade_that_is_half_bad(name, balanced):
    bad = [10, 20, 30, 40, 60, 80]
    y = np.concatenate([np.arange(1000) < n for n in bad] + [np.arange(12) < 6])
    X = np.repeat(np.arange(7.0), [1000] * 6 + [12])[:, None]
    model = fitted(model_of(name, loss="log_loss", categorical=(0,), balanced=balanced), X, y)
    assert y.mean() < model.predict_proba([[6.0]])[0, 1] < (0.5 if name in ("linear", "scorecard") else 0.65)
    assert log_loss(y, model.predict_proba(X)) < log_loss(y, np.full(len(y), y.mean()))


@pytest.mark.parametrize("wild", [{"a": 999999}, {"a": -999999, "b": 1e12}, {"y": 99999}])
def test_the_search_finds_the_line_behind_a_wild_cell(wild, assert_faithful):
    X, y = line(0, 1000)
    table = X.assign(y=y)
    for row, (column, value) in enumerate(wild.items()):
        table.loc[row, column] = value
    X = table[list("abc")]
    search = TradeoffSearchCV(["linear", "tree"], max_drop=0.001 if "y" in wild else 0.02, random_state=0)
    search.fit(X, table["y"])
    at_zero, *stepped = search.predict(pd.DataFrame(np.eye(4, 3, -1), columns=X.columns))
    assert [at_zero, *(stepped - at_zero)] == pytest.approx([100, 10, 5, 3], abs=0.15)
    # Three products, three additions, and a bound on each wild column.
    assert search.best_soc_ == 6 + len(wild.keys() - {"y"})
    assert_faithful(search, X[:20])


@pytest.mark.parametrize("scoring", [MAE, RMSE])
@pytest.mark.parametrize("family", [name for name in [*FAMILIES, "reference"] if name != "forest"])
def test_wild_cells_bend_no_family(family, scoring):
    (X, y), (X_new, y_new) = line(0, 300), line(1)
    # Skewed, which brings in the log link.
    y, y_new = (np.exp(each / 12 - 8) if scoring == MAE else each for each in (y, y_new))

    def best_error():
        each_one = candidates([family], X, y, scoring)
        return min(np.abs(model.predict(X_new.to_numpy()) - y_new).mean() for *_, model, _ in each_one)

    clean = best_error()
    X.loc[0, "a"], X.loc[1, "b"], y[2], y[3] = 999999, -1e15, 99999, -99999
    assert best_error() < 1.35 * clean


def test_a_group_of_far_values_is_still_learnt():
    X, y = line(0, 1000)
    X["c"] = np.arange(1000) < 15
    y += 5000 * X["c"]
    assert wild_cells(y.to_numpy()).sum() == 15
    search = TradeoffSearchCV(["linear"], random_state=0).fit(X, y)
    assert search.predict(X[:15]) == pytest.approx(y[:15], rel=0.02)


@pytest.mark.parametrize("name", suiting(0))
def test_a_log_link_stays_near_the_targets(name, assert_faithful):
    X = np.linspace(0, 10, 200)[:, None]
    model = fitted(model_of(name, loss="absolute_error", log_target=True), X, y := np.exp(2 + 0.5 * X[:, 0]))
    assert model.predict([[100.0], [1e9]]).max() <= 1.5001 * y.max()
    assert_faithful(model, np.array([[5.0], [100.0]]))
    assert CountedModule(to_python(model)).predict([100.0])[1] <= soc(model)


@pytest.mark.parametrize("options", [{}, {"balanced": True}, {"balanced": True, "max_rows": 2500}, {"max_rows": 2500}])
@pytest.mark.parametrize(("name", "classes"), [(name, n) for n in (2, 5) for name in suiting(n)])
def test_probabilities_are_those_of_the_real_rows(name, classes, options, assert_faithful):
    random = np.random.default_rng(0)
    y = random.choice(3, 9000, p=[0.6, 0.38, 0.02]) if classes > 2 else random.choice([0, 2], 9000, p=[0.98, 0.02])
    X = random.normal(size=(9000, 2)) + np.column_stack([y == 1, 1.5 * (y == 2)])
    model = fitted(model_of(name, loss="log_loss", **options), X[:5000], y[:5000])
    assert model.predict_proba(X[5000:])[:, -1].mean() == pytest.approx((y[:5000] == 2).mean(), rel=0.4)
    if options == {"balanced": True}:
        assert (model.predict(X[y == 2]) == 2).mean() > 0.3
        assert_faithful(model, X[:50])


@pytest.mark.parametrize("name", suiting(5))
def test_c_gives_the_real_probabilities_beside_a_balanced_decision(name):
    random = np.random.default_rng(0)
    y = random.choice(3, 300, p=[0.6, 0.3, 0.1])
    X = random.normal(size=(300, 2)) + y[:, None]
    X[:30, 0], X[40, 1] = np.nan, 999999
    model = fitted(model_of(name, loss="log_loss", balanced=True), X, y)
    answers, probabilities = run_c(to_c(model), X.tolist(), model.classes_)
    assert (answers == model.predict(X)).all()
    np.testing.assert_allclose(probabilities, model.predict_proba(X), atol=1e-9)


@pytest.mark.parametrize("balanced", [False, True])
@pytest.mark.parametrize("counts", [[[80, 20], [10, 30]], [[70, 20, 10], [4, 12, 24]]])
def test_one_tree_of_a_forest_gives_its_leafs_shares(counts, balanced):
    y = np.concatenate([np.repeat(np.arange(len(each)), each) for each in counts])
    X = np.repeat([0.0, 1.0], np.sum(counts, axis=1))[:, None]
    model = fitted(model_of("forest", trees=1, balanced=balanced), X, y)
    shares = counts / np.sum(counts, axis=1, keepdims=True)
    np.testing.assert_allclose(model.predict_proba([[0.0], [1.0]]), shares, atol=0.01)


@pytest.mark.parametrize("family", [*FAMILIES, "reference"])
def test_a_column_of_one_or_nothing(family, assert_faithful):
    random = np.random.default_rng(0)
    y = random.random(200) < 0.4
    X = pd.DataFrame({"noise": random.normal(size=200), "ticked": np.where(y, 1, np.nan)})
    models = (each[2:] for each in candidates([family], X, y, "accuracy"))
    model, encoder = max(models, key=lambda each: each[0].score(X.to_numpy(), y))
    model = make_pipeline(encoder, model)
    assert (model.predict(X) == y).all()
    assert_faithful(model, X[:20])
    count = CountedModule(to_python(model)).predict(X.iloc[0].tolist())[1]
    assert sum(step.operations for step in explain(model, X[:1]).entries) == count <= soc(model)


@pytest.mark.parametrize("positive", ["bad", "worse"])
@pytest.mark.parametrize(("threshold", "is_positive"), [("30%", True), ("45%", False)])
def test_the_constant_obeys_the_threshold(positive, threshold, is_positive, command):
    X = pd.DataFrame({"x": np.random.default_rng(0).normal(size=200).round(3)})
    X.assign(y=np.where(np.arange(200) % 5 < 2, positive, "good")).to_csv("rows.csv", index=False)
    options = ["--positive", positive, "--threshold", threshold, "--families", "tree", "--max-soc", 1, "--out", "out"]
    assert command("select", "rows.csv", "--target", "y", *options)[0] == 0
    assert set(load("out/model.json").predict(X)) == {positive if is_positive else "good"}


@pytest.mark.parametrize("scoring", ["accuracy", "balanced_accuracy"])
@pytest.mark.parametrize("classes", [2, 3])
def test_a_class_that_a_fold_lacks_keeps_a_probability(classes, scoring, hasty):
    X = line(0, 80)[0]
    y = np.where((X["a"] > 0) & (classes > 2), "usual", "common").astype(object)
    y[0] = "rare"
    for name, _, model, _ in candidates(None, X, y, scoring, train=slice(1, None)):
        assert "rare" not in model.predict(X.to_numpy())
        if name != "svm":
            probabilities = model.predict_proba(X.to_numpy())
            assert probabilities.shape == (80, classes)
            assert probabilities[:, 1].min() > 0
            assert probabilities[:, 1].mean() < 0.03


@st.composite
def awkward_tables(draw):
    """The columns, the target, the score, and the rows whose target is as it was measured."""
    random, rows = np.random.default_rng(draw(st.integers(0, 2**32))), draw(st.sampled_from([40, 120, 300]))
    grade = random.choice(6, rows, p=[0.5, 0.3, 0.13, 0.04, 0.02, 0.01])
    X = pd.DataFrame({kind: ORDINARY[kind](random, rows) for kind in ("normal", "lognormal", "pareto", "mostly zero")})
    signal = X.rank(pct=True).to_numpy() @ random.normal(0, 2, 4) + random.normal(0, 2, 6)[grade]
    signal = draw(st.sampled_from([0, 1, 10])) * (signal - signal.mean()) + random.logistic(size=rows)
    X = X.mask(random.random(X.shape) < draw(st.sampled_from([0, 0.05, 0.5])))
    for row in range(draw(st.integers(0, 3))):
        X.iloc[row, random.integers(4)] = random.choice([999999, -999999, 1e15])
    X["grade"], measured = np.array(list("ABCDEF"))[grade], np.ones(rows, dtype=bool)
    scoring = draw(st.sampled_from([MAE, RMSE, "accuracy", "balanced_accuracy"]))
    if scoring not in (MAE, RMSE):
        cuts = draw(st.sampled_from([[0.5], [0.95], [0.5, 0.95]]))
        return X, np.digitize(signal, np.quantile(signal, cuts)), scoring, measured
    y = np.exp(0.7 * signal / signal.std()) if draw(st.booleans()) else signal
    if draw(st.booleans()):
        y[-1], measured[-1] = 999999, False
    return X, y, scoring, measured


@settings(max_examples=settings().max_examples // 5)
@given(awkward_tables())
def test_no_candidate_does_worse_than_the_constant_on_its_own_rows(hasty, table):
    X, y, scoring, measured = table
    for name, place, model, encoder in candidates(None, X, y, scoring):
        cells = encoder.transform(X)
        if scoring in (MAE, RMSE):
            power, centre = (1, np.median) if scoring == MAE else (2, np.mean)
            errors = model.predict(cells) - y, centre(y[measured]) - y
            ours, constant = (np.mean(np.abs(each[measured]) ** power) for each in errors)
        elif name == "svm":
            # It gives no probabilities.
            weight = 1 / np.bincount(y)[y] if scoring == "balanced_accuracy" else np.ones(len(y))
            ours, constant = weight @ (model.predict(cells) != y), weight.sum() - np.bincount(y, weight).max()
        else:
            probabilities, shares = model.predict_proba(cells), np.bincount(y) / len(y)
            own = probabilities[np.arange(len(y)), y]
            ours, constant = -np.log(own).mean(), -np.log(shares[y]).mean()
            assert own.min() > 0.01 / len(y), (name, place)
            assert probabilities.min() > 0
            assert probabilities.mean(axis=0) == pytest.approx(shares, rel=0.35, abs=1 / len(y)), (name, place)
        assert ours <= constant * (1 + 1e-9), (name, place)


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=settings().max_examples // 15)
@given(awkward_tables())
def test_the_choice_is_no_worse_than_trees_alone_allow(hasty, table):
    X, y, scoring, _ = table
    every, trees = (
        TradeoffSearchCV(names, scoring=scoring, cv=3, random_state=0).fit(X, y) for names in (None, ["tree"])
    )
    assert "failed" not in set(every.results_["status"])
    best_tree = trees.results_["score"].max()
    assert every.best_score_ >= (1.02 * best_tree if best_tree < 0 else best_tree - 0.02) - 1e-9


def test_without_far_rows_the_whole_discriminant_is_scikit_learns():
    random = np.random.default_rng(0)
    y = random.choice(3, size=2000, p=[0.5, 0.3, 0.2])
    X = (random.uniform(-2, 2, (2000, 13)) + random.normal(scale=0.5, size=(3, 13))[y]).cumsum(axis=1)
    ours, theirs = model_of("discriminant", terms=13).fit(X, y), LinearDiscriminantAnalysis(solver="lsqr").fit(X, y)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=0.02)


@pytest.mark.parametrize("share", [0.002, 0.01, 0.03, 0.1])
@pytest.mark.parametrize("n_columns", [1, 50])
def test_the_discriminant_is_not_sure_of_a_rare_group_that_is_half_bad(share, n_columns):
    random = np.random.default_rng(0)
    group = np.where(random.random(6000) < share, 0, random.integers(1, 4, size=6000))
    y = random.random(6000) < np.where(group == 0, 0.5, 0.01)
    X = np.column_stack([np.eye(4)[group], random.normal(size=(6000, n_columns))])
    probabilities = model_of("discriminant", terms=X.shape[1]).fit(X, y).predict_proba(X[group == 0])[:, 1]
    assert y.mean() < probabilities.mean() < 0.7


def test_the_discriminant_keeps_one_of_two_columns_that_agree():
    random = np.random.default_rng(0)
    y, X = np.arange(600) % 3, random.normal(size=(600, 20))
    X[:, 0] += 6 * y
    X[:, 1] = X[:, 0] + random.normal(scale=0.01, size=600)
    assert model_of("discriminant", terms=1).fit(X, y).score(X, y) > 0.98


def test_a_linear_model_misses_three_irises():
    search = TradeoffSearchCV(["linear"], cv=StratifiedKFold(5), random_state=0).fit(*load_iris(return_X_y=True))
    assert search.results_["score"].max() >= 147 / 150 - 1e-9


@pytest.mark.parametrize("seed", range(3))
def test_pruning_spares_a_class_that_is_never_mistaken(seed):
    random = np.random.default_rng(seed)
    y, X = np.arange(1500) % 5, random.normal(size=(1500, 12))
    X[:, :8] += random.normal(size=(5, 8))[y]
    X[y == 4, 8:] += 12
    model = model_of("multinomial", loss="log_loss", weights=10, steps=1000, alpha=0.5).fit(X, y)
    assert (model.predict(X[y == 4]) == 4).mean() > 0.99


def branches(n_rows, n_branches):
    random = np.random.default_rng(0)
    branch, size = random.integers(n_branches, size=n_rows), random.normal(size=n_rows)
    return branch, size, random.normal(size=n_branches)[branch] + size + random.normal(scale=0.1, size=n_rows)


@pytest.mark.parametrize("n_branches", [8, 120])
def test_a_table_of_any_length_is_that_of_least_squares(n_branches):
    branch, size, y = branches(3000, n_branches)
    X = np.column_stack([size, branch, np.arange(3000) % 40])
    model = model_of("linear", terms=2, style="logs", categorical=(1, 2)).fit(X, y)
    columns = np.column_stack([size, np.eye(n_branches)[branch]])
    np.testing.assert_allclose(model.predict(X), columns @ np.linalg.lstsq(columns, y)[0], atol=0.01)


def test_the_search_tells_two_hundred_categories_apart(assert_faithful):
    branch, size, y = branches(4000, 200)
    X = pd.DataFrame({"branch": [f"b{each}" for each in branch], "size": size})
    search = TradeoffSearchCV(["linear", "tree"], cv=3, random_state=0).fit(X, y)
    # The noise alone has an MAE of 0.08.
    assert -search.best_score_ < 0.09
    assert_faithful(search, X[:50])


def test_a_tree_takes_a_weak_number_before_categories_of_noise():
    random = np.random.default_rng(0)
    X = np.column_stack([random.integers(200, size=2000), random.normal(size=2000)])
    y = 0.2 * np.sign(X[:, 1]) + random.normal(size=2000)
    stump = model_of("tree", depth=1, categorical=(0,)).fit(X, y)
    assert np.corrcoef(stump.predict(X), np.sign(X[:, 1]))[0, 1] > 0.8
