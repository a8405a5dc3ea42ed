"""max_changed: the share of answers that differ from the pinned ones."""

# ruff: noqa: F811
import base64
import json

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix
from scratch_runs import XDIST, assert_fails, check, empty, prepare_once, run_pytest  # noqa: F401
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from socbench.errors import InputError
from socbench.plugin.answering import answers_of
from socbench.plugin.validation import Validation

# Two noisy views of one cause: a model of either is as good as the other, and decides otherwise.
PROJECT = """
cause = random.normal(size=1000)
X, y = cause[:, None] + 0.5 * random.normal(size=(1000, 2)), np.where(cause > 0, "accept", "refuse")

@pytest.mark.parametrize("odd", ["../a:b*"])
def test_it(soc_benchmark, odd):
    soc_benchmark(RidgeClassifier(), X[:, :1], y, cv=2, max_changed="5%")
"""
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(400, 3))
AMOUNTS = X @ [3, 2, 1] + RANDOM.normal(size=400)
CLASSES = AMOUNTS > 0


@pytest.fixture
def project(empty, prepare_once):
    empty.write(PROJECT)
    prepare_once("answers", lambda: empty.run("--socbench-update", *XDIST, "1").assert_outcomes(passed=1))
    return empty


def test_a_model_that_keeps_its_score_and_changes_its_decisions_fails(project, check):
    (first,) = project.answers()
    assert project.run().ret == 0
    project.edit("X[:, :1]", "X[:, 1:]")
    assert_fails(project.run(), "*]: *% of its answers changed, over max_changed=5%.")
    assert project.answers() == [first]
    status, out = check(project)
    assert (status, "of its answers changed" in out) == (1, True)
    project.run("--socbench-update")
    (second,) = project.answers()
    assert second != first
    assert "samples" not in project.results.read_text()
    assert check(project)[0] == 0


@pytest.mark.parametrize(("old", "new"), [(', max_changed="5%"', ""), ("def test_it", "def it")])
def test_answers_go_with_their_case(project, old, new):
    project.edit(old, new)
    project.run("--socbench-update")
    assert list(project.baseline.parent.iterdir()) == [project.baseline]


def test_a_failed_update_keeps_the_old_answers(project):
    before = project.answers()
    project.edit('X[:, :1], y, cv=2, max_changed="5%")', 'X[:, 1:], y, cv=2, max_changed="5%"); assert False')
    project.run("--socbench-update")
    assert project.answers() == before


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda project, file: file.unlink(), "is missing"),
        (lambda project, file: file.write_text(file.read_text()[:99]), "is damaged"),
        (lambda project, file: file.write_text(file.read_text().replace("A", "B")), "is damaged"),
        (lambda project, file: project.edit("X[:, :1], y", "2 * X[1:, :1], y[1:]"), "only 0 of the 1000 rows"),
    ],
)
def test_answers_that_cannot_be_compared_fail_until_they_are_pinned_again(project, check, spoil, cause):
    spoil(project, *project.answers())
    assert_fails(project.run(), f"The answers of * cannot be compared: *{cause}*")
    status, out = check(project)
    assert (status, cause in out) == (1, True)
    assert (project.run("--socbench-update").ret, project.run().ret) == (0, 0)


def answers(model, X, y, **options):
    return answers_of(Validation(model, X, y, cv=2, **options))


def share(old, new, tolerance=0.025):
    return new.share_changed(json.loads(json.dumps(old.document())), tolerance)


@pytest.mark.parametrize("form", [np.asarray, csr_matrix, pd.DataFrame])
def test_the_share_is_that_of_the_rows_in_common(form):
    old, new = (RidgeClassifier().fit(X * weights, CLASSES) for weights in ([1, 1, 1], [1, 0, 1]))
    pinned = answers(FrozenEstimator(old), form(X[:300]), CLASSES[:300])
    found = share(pinned, answers(FrozenEstimator(new), form(X[:99:-1]), CLASSES[:99:-1]))
    assert 0 < found == np.mean(old.predict(X[100:300]) != new.predict(X[100:300]))


@pytest.mark.parametrize("y", [AMOUNTS, AMOUNTS + 1e9, np.c_[AMOUNTS, -2 * AMOUNTS]])
def test_an_amount_has_changed_if_it_moved_by_a_share_of_the_error(y):
    old, new = Ridge().fit(X, y), Ridge(9).fit(X, y)
    # Of several targets, the first has the smallest error.
    error = np.abs(old.predict(X) - y).reshape(len(y), -1)[:, 0].mean()
    moved = np.abs(new.predict(X) - old.predict(X)) > 0.1 * error
    found = share(*(answers(FrozenEstimator(each), X, y) for each in (old, new)), tolerance=0.1)
    assert 0.1 < found == pytest.approx(moved.mean(), abs=0.003)


def test_equal_rows_each_count():
    X, y = np.repeat([[0], [1]], [360, 40], axis=0), np.arange(400) % 2
    old, new = (FrozenEstimator(DecisionTreeClassifier().fit([[0], [1], [2]], each)) for each in ([0, 0, 1], [0, 1, 1]))
    assert share(answers(old, X, y), answers(new, X[::-1], y[::-1])) == 0.1


@pytest.mark.parametrize("groups", [None, np.arange(400) % 40, np.arange(400) % 2])
def test_another_order_changes_no_answer_of_a_retrained_model(groups):
    tree, order = DecisionTreeClassifier(max_features=1), np.random.default_rng(1).permutation(400)
    pinned = answers(tree, X, CLASSES, groups=groups)
    assert (
        share(pinned, answers(tree, X[order], CLASSES[order], groups=groups if groups is None else groups[order])) == 0
    )
    # A tree remembers its training rows, so only rows that it has not seen can show this.
    assert share(pinned, answers(tree.set_params(random_state=1), X, CLASSES, groups=groups)) > 0.05


def test_a_row_is_known_whatever_types_hold_it():
    table = pd.DataFrame({"x": X[:, 0], "n": np.arange(400) % 7, "town": ["Ulm", None] * 200})
    table["day"] = pd.date_range("2020-01-01", periods=400, unit="ns")
    recast = table.astype({"x": "float32", "n": "Float64", "town": "category", "day": "datetime64[s]"})
    model = make_pipeline(make_column_transformer(("passthrough", ["x"])), RidgeClassifier()).fit(table, CLASSES)
    assert (
        share(answers(FrozenEstimator(model), table, CLASSES), answers(FrozenEstimator(model), recast[1:], CLASSES[1:]))
        == 0
    )


def test_a_few_rows_in_common_are_not_enough():
    model = FrozenEstimator(RidgeClassifier().fit(X, CLASSES))
    with pytest.raises(InputError, match="only 20 of the 220 rows"):
        share(answers(model, X[:220], CLASSES[:220]), answers(model, X[200:], CLASSES[200:]))


def test_the_file_shows_no_target_even_of_a_perfect_model():
    document = answers(FrozenEstimator(DecisionTreeClassifier().fit(X, CLASSES)), X, CLASSES).document()
    words = np.frombuffer(b"".join(map(base64.b64decode, document["samples"].values())), "<u4")
    # Two classes, yet no two entries are alike, and every bit is set in about half of them.
    assert len(set(words)) == len(words) == 4 * 400
    assert np.abs(np.unpackbits(words.view(np.uint8)).reshape(-1, 32).mean(axis=0) - 0.5).max() < 0.06


def test_a_large_table_takes_a_small_file_and_two_fits(monkeypatch):
    X = np.random.default_rng(2).normal(size=(60_000, 2))
    y, fits, fit = X.sum(axis=1) + np.sin(9 * X[:, 0]), [], Ridge.fit
    validation = Validation(Ridge(), X[:59_000], y[:59_000], cv=2)
    monkeypatch.setattr(Ridge, "fit", lambda self, X, y: fits.append(len(y)) or fit(self, X, y))
    pinned = answers_of(validation)
    assert len(fits) == 2
    assert len(json.dumps(pinned.document())) < 45_000
    assert share(pinned, answers(Ridge(), X[1000:], y[1000:])) == 0
