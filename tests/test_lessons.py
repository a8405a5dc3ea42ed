"""The rows of a lesson, what students learn from them, and the budgets that they keep."""

import numpy as np
import pandas as pd
import pytest
from counting.pipelines import table
from hypothesis import given, settings
from hypothesis import strategies as st
from learners import candidates, fitted, lesson_for, model_of
from sklearn.model_selection import KFold, ShuffleSplit
from sklearn.pipeline import make_pipeline

from socbench import TradeoffSearchCV, size, soc
from socbench.errors import InputError
from socbench.learners.lesson import Lesson, lesson_of
from socbench.learners.teacher.reference import Reference
from socbench.learners.trees.distilled import DistilledTree

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
ONE_SPLIT = ShuffleSplit(1, test_size=0.3, random_state=0)


def amounts(X):
    return np.nan_to_num(X).sum(axis=1)[None]


def two_classes(X):
    share = 0.5 + np.sin(amounts(X)) / 2
    return np.vstack([1 - share, share])


def lesson(X, n_codes=0, teacher=amounts, seed=0):
    return lesson_of(teacher, X, np.zeros(X.shape[1], dtype=np.intp) + n_codes, np.random.RandomState(seed))


@settings(max_examples=settings().max_examples // 3)
@given(st.integers(0, 999), st.sampled_from([amounts, two_classes]))
def test_new_rows_are_of_the_real_ones_kind(seed, teacher):
    random = np.random.default_rng(seed)
    columns = {
        "smooth": random.lognormal(size=120),
        "gaps": np.where(random.random(120) < 0.3, np.nan, random.normal(size=120)),
        "codes": random.choice([0, 1, 2, 5], 120),
        "few": random.choice([-3, 0.5, 2, 40], 120),
        "ticked": random.choice([1, np.nan], 120),
        "flat": 7.0,
        "blank": np.nan,
    }
    real = pd.DataFrame(columns)
    made = lesson(real.to_numpy(), [0, 0, 6, 0, 0, 0, 0], teacher)
    new = pd.DataFrame(made.X, columns=real.columns)
    np.testing.assert_allclose(made.answers, teacher(made.X))
    assert new["smooth"].nunique() > 10 * len(real)
    assert set(real["smooth"]) <= set(new["smooth"])
    pd.testing.assert_frame_equal(new.agg(["min", "max"]), real.astype(float).agg(["min", "max"]))
    assert new.isna().any().tolist() == real.isna().any().tolist()
    np.testing.assert_allclose(new.isna().mean(), real.isna().mean(), atol=0.1)
    for name in ("codes", "few", "ticked", "flat"):
        assert set(new[name].dropna()) == set(real[name].dropna())


@pytest.mark.parametrize("teacher", [amounts, two_classes])
def test_columns_that_agree_go_on_agreeing(teacher):
    a, b, c = np.random.default_rng(0).normal(size=(3, 200))
    real = np.column_stack([a, 32 - 1.8 * a, b, c, b + c])
    X = lesson(real, teacher=teacher).X
    np.testing.assert_allclose(X[:, 1], 32 - 1.8 * X[:, 0], atol=1e-5)
    # The range comes first, so a cell that was held at its end may break a sum.
    inside = ((real.min(axis=0) < X) & (real.max(axis=0) > X)).all(axis=1)
    assert inside.mean() > 0.9
    np.testing.assert_allclose(X[inside, 4], X[inside, 2] + X[inside, 3], atol=1e-5)


@pytest.mark.parametrize("shape", [(1, 1), (1, 4), (2, 3), (3, 3), (50, 1), (4, 250)])
def test_a_lesson_of_very_few_rows_or_columns(shape):
    X = np.random.default_rng(0).normal(size=shape)
    made = lesson(X)
    assert len(made.X) > len(X)
    assert (made.X.min(axis=0).tolist(), made.X.max(axis=0).tolist()) == (X.min(0).tolist(), X.max(0).tolist())
    np.testing.assert_allclose(made.answers, amounts(made.X))


@pytest.mark.parametrize("teacher", [amounts, two_classes])
def test_a_common_value_stays_as_common(teacher):
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 4)) * (random.random((300, 4)) < 0.5)
    np.testing.assert_allclose((lesson(X, teacher=teacher).X == 0).mean(axis=0), (X == 0).mean(axis=0), atol=0.05)


def test_a_border_is_taught_in_the_gap_between_two_classes():
    X = np.random.default_rng(0).normal(size=(400, 2)) + np.repeat([0, 20], 200)[:, None]
    made = lesson(X, teacher=lambda rows: np.array([rows[:, 0] <= 6, rows[:, 0] > 6], dtype=float))
    student = DistilledTree(loss="log_loss", budget=3).fit(X, X[:, 0] > 6, made)
    assert student.predict([[5, 5], [7, 7]]).tolist() == [False, True]


def test_a_regressions_kernel_machine_teaches_but_is_not_counted():
    X, X_new = np.random.default_rng(0).uniform(-1, 1, size=(2, 1000, 3))
    y, y_new = (np.sin(4 * rows).prod(axis=1) for rows in (X, X_new))
    reference = Reference().fit(X, y)
    errors = [np.abs(answers - y_new).mean() for answers in (reference.answers(X_new)[0], reference.predict(X_new))]
    assert errors[0] < errors[1] / 2 < y.std() / 4
    # A kernel takes about 25 operations for each of the rows.
    assert soc(reference) < 20 * len(X)


def test_a_lesson_depends_on_the_seed_alone():
    X = np.random.default_rng(0).normal(size=(30, 3))
    first, again, other = (lesson(X, seed=seed).X.tolist() for seed in (0, 0, 1))
    assert first == again != other


def test_a_student_without_a_lesson_says_so():
    with pytest.raises(InputError, match="needs a lesson"):
        DistilledTree().fit([[0.0], [1.0]], [0.0, 1.0])


def test_a_diagonal_boundary_is_learnt_as_a_sum(assert_faithful):
    X = np.random.default_rng(0).uniform(-1, 1, size=(6000, 5))
    y = X[:, 1] - 2 * X[:, 3] > 0.2
    taught = Lesson(X[:5000], np.array([~y[:5000], y[:5000]], dtype=float))
    # A product, an addition, a comparison, a branch and the leaf.
    summed, plain = (
        DistilledTree(loss="log_loss", budget=5, most=5, sum_terms=n).fit(X[:500], y[:500], taught) for n in (3, 0)
    )
    assert soc(summed) == 5
    assert summed.score(X[5000:], y[5000:]) > 0.98 > 0.93 > plain.score(X[5000:], y[5000:])
    assert_faithful(summed, X[:100])


@pytest.mark.parametrize(("name", "place"), [("taught_lines", {"budget": 33, "most": 33}), ("taught_boosting", {})])
def test_small_leaves_do_not_answer_far_beyond_the_targets(name, place, assert_faithful):
    X = np.random.default_rng(0).normal(size=(300, 3))
    y = 100 + np.sin(3 * X[:, 0]) + X[:, 1] * X[:, 2]
    model = fitted(model_of(name, **place), X, y)
    answers = model.predict(1000 * X)
    assert [answers.min(), answers.max()] == pytest.approx([y.min() - np.ptp(y) / 20, y.max() + np.ptp(y) / 20])
    assert_faithful(model, np.vstack([X[:20], 1000 * X[:20]]))


def test_two_lines_among_16_columns_take_five_operations():
    X = np.random.default_rng(0).normal(size=(3000, 16))
    y = np.where(X[:, 2] > 0, 3 * X[:, 0], -2 * X[:, 1]) + np.random.default_rng(1).normal(0, 0.3, 3000)
    search = TradeoffSearchCV(["linear", "tree", "model_tree", "reference"], cv=ONE_SPLIT, random_state=0).fit(
        X[:2000], y[:2000]
    )
    # A comparison, a branch, and a product, an addition and a read in the leaf.
    assert search.best_soc_ == 5
    # The noise alone gives 0.24.
    assert np.abs(search.predict(X[2000:]) - y[2000:]).mean() < 0.28


@pytest.mark.parametrize(
    ("name", "classes"), [("taught_lines", 0), ("taught_lines", 2), ("taught_tree", 5), ("taught_sums", 5)]
)
def test_each_budget_of_operations_holds(name, classes):
    random = np.random.default_rng(0)
    X = np.column_stack([random.normal(size=(300, 4)), random.integers(5, size=300)])
    signal = X[:, 0] + np.sin(2 * X[:, 1]) + X[:, 2] * X[:, 3] + X[:, 4] % 2
    y = signal.argsort().argsort() * classes // 300 if classes else signal
    model = model_of(name, loss="log_loss" if classes else "squared_error", categorical=(4,))
    model.set_params(budget=25, most=25, numbers=5000)
    budgets, counts = np.transpose([(each.budget, soc(each)) for each in model.path(X, y, lesson_for(model, X, y))])
    # A score is compared with 0 to give the class.
    assert (counts <= budgets + (classes == 2)).all()
    assert counts.max() > 15


@pytest.mark.parametrize("max_size", [None, 400, 60])
@pytest.mark.parametrize("classes", [0, 2, 7])
def test_no_taught_candidate_stores_more_than_it_may(classes, max_size, hasty, monkeypatch):
    # Rows enough to fill the budget.
    monkeypatch.setattr("socbench.learners.lesson._ROWS_FOR_EACH", 10 if max_size else 60)
    X, signal = table(0, rows=500)
    X["shop"] = np.char.mod("shop %d", shop := np.arange(500) % 25)
    signal = signal + shop % 3 + np.random.default_rng(0).normal(size=500)
    y = signal.argsort().argsort() * classes // 500 if classes else np.exp(signal / 2)
    scoring, most = "accuracy" if classes else "neg_mean_absolute_error", max_size or 20_000
    sizes = {
        (name, type(model).__name__, number, place): size(make_pipeline(encoder, model))
        for number, (name, place, model, encoder) in enumerate(
            candidates(["distilled", "mlp"], X, y, scoring, max_size=max_size)
        )
        if getattr(model, "taught", False)
    }
    assert not {key: n for key, n in sizes.items() if n > most}
    assert max(sizes.values()) > most / 5


def test_a_folds_reference_and_lesson_come_from_its_training_rows(hasty, monkeypatch):
    X, fit, seen = np.random.default_rng(0).normal(size=(60, 3)), Reference.fit, []

    def noting_fit(self, X, y):
        seen.append(X)
        return fit(self, X, y)

    def noting_lesson(*arguments):
        seen.append((made := lesson_of(*arguments)).X)
        return made

    monkeypatch.setattr(Reference, "fit", noting_fit)
    monkeypatch.setattr("socbench.search.reference.lesson_of", noting_lesson)
    TradeoffSearchCV(["distilled"], cv=KFold(2), max_soc=1, random_state=0).fit(X, X.sum(axis=1))
    # Each real cell is unlike all others, and so tells its row.
    rows = [np.flatnonzero(np.isin(X, each).any(axis=1)).tolist() for each in seen[:4]]
    assert sorted(rows) == [list(range(30))] * 2 + [list(range(30, 60))] * 2


@pytest.mark.parametrize("has_classes", [False, True])
def test_no_candidate_learns_pure_noise(has_classes, hasty):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(600, 3)), random.normal(size=600)
    scoring, split = "accuracy" if has_classes else "r2", (np.arange(200), np.arange(200, 600))
    search = TradeoffSearchCV(scoring=scoring, cv=[split], max_soc=1, random_state=0)
    results = search.fit(X, y > 0 if has_classes else y).results_
    assert {"reference", "distilled"} <= set(results["family"])
    # Four standard errors on 400 rows: of a share of 0.5, and of a correlation, squared.
    assert results["score"].max() < (0.5 + 4 * 0.025 if has_classes else (4 * 0.05) ** 2)
