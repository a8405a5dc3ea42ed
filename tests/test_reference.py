"""The reference: the best score, the lessons, a user's own in its place, and what `select` says of it."""

import json
import pickle
import re
import threading
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from quick_select import undrawn  # noqa: F401
from sklearn.base import BaseEstimator, RegressorMixin, clone, is_classifier
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_friedman1
from sklearn.dummy import DummyRegressor
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.metrics import make_scorer, precision_score
from sklearn.model_selection import FixedThresholdClassifier, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVR

from socbench import TradeoffSearchCV, load, soc
from socbench.errors import InputError
from socbench.learners.lesson import Lesson
from socbench.learners.trees.boosting import RefittedBoosting
from socbench.learners.trees.pruned_tree import PrunedTree
from socbench.search.catalogue import FAMILIES
from socbench.search.choice import Limits
from socbench.search.comparison import Comparison
from socbench.search.families import PathFamily
from socbench.search.scoring import Metric

X, y = make_friedman1(120, 5, noise=0.1, random_state=0)
FOLDS = KFold(4)
MAE = "neg_mean_absolute_error"


@dataclass(eq=False, repr=False, kw_only=True)
class Pupil(PrunedTree):
    """A tree that notes the lesson it is given."""

    def fit(self, X, y, lesson=None, sample_weight=None):
        SEEN.lessons.append((self.taught, lesson))
        return super().fit(X, y, lesson, sample_weight)

    def path(self, X, y, lesson=None, sample_weight=None):
        SEEN.lessons.append((self.taught, lesson))
        return super().path(X, y, lesson, sample_weight)


@dataclass(eq=False, repr=False, kw_only=True)
class SmallReference(RefittedBoosting):
    """Stands in for ours, which takes seconds."""

    trees: int = 40
    depth: int = 3
    learning_rate: float = 0.3

    def fit(self, X, y):
        SEEN.fits.append(X)
        return super().fit(X, y)

    def answers(self, X):
        return self.predict_proba(X).T if self.loss == "log_loss" else self.predict(X)[None]


class Mine(RegressorMixin, BaseEstimator):
    """Knows the truth, and has no reader."""

    def __init__(self, fails_on=None):
        self.fails_on = fails_on

    def fit(self, X, y):
        SEEN.fits.append(X)
        if self.fails_on == "fit":
            raise ArithmeticError("no fit")
        return self

    def predict(self, X):
        if self.fails_on == "lesson" and len(X) > 120:
            return np.full(len(X), np.nan)
        a, b, c, d, e = np.asarray(X).T
        return 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e


class Listener(DummyRegressor):
    def fit(self, X, y):
        SEEN.fits.append(X)
        return super().fit(X, y)

    def predict(self, X):
        SEEN.asked.append(X)
        return super().predict(X)


SEEN = SimpleNamespace(fits=[], lessons=[], asked=[], made=[])


def small_lesson(teacher, X, n_codes, random, weight):
    """Each cell lies between those of two rows. Codes and gaps are the first row's."""
    first, second = X[random.randint(len(X), size=(2, 400))]
    rows = np.where((n_codes > 0) | np.isnan(second), first, first + random.random(first.shape) * (second - first))
    SEEN.made.append(Lesson(rows, teacher(rows)))
    return SEEN.made[-1]


def pupils(name, depth, taught):
    return lambda problem: [PathFamily(name, Pupil(**problem.options, depth=depth, taught=taught), {})]


@pytest.fixture(autouse=True)
def small_school(monkeypatch):
    """The search is on trial here, and not the learners."""
    for each in vars(SEEN).values():
        each.clear()
    monkeypatch.setattr("socbench.search.reference.Reference", SmallReference)
    monkeypatch.setattr("socbench.search.reference.lesson_of", small_lesson)
    families = {
        "tree": pupils("tree", 2, taught=False),
        "pupil": pupils("pupil", 5, taught=True),
        "late": pupils("late", 1, taught=False),
    }
    # Unlike monkeypatch, this puts the real ones back in their order.
    with mock.patch.dict(FAMILIES, families, clear=True):
        yield


def search(candidates=None, **options):
    return TradeoffSearchCV(candidates, **{"cv": FOLDS, "random_state": 0} | options)


def rows_of(fitted, family):
    return fitted.results_[fitted.results_["family"] == family]


@pytest.mark.parametrize("reference", [None, Mine()])
def test_it_is_fitted_once_for_each_fold_and_once_for_a_taught_choice(reference):
    fitted = search(reference=reference, max_drop=0, max_soc=20).fit(X, y)
    assert fitted.results_.loc[fitted.best_index_, "family"] == "pupil"
    expected = [X[train] for train, _ in FOLDS.split(X)] + [X]
    assert [each.tolist() for each in SEEN.fits] == [each.tolist() for each in expected]
    assert [lesson for taught, lesson in SEEN.lessons if taught] == SEEN.made
    assert {lesson for taught, lesson in SEEN.lessons if not taught} == {None}
    stored = pickle.dumps(fitted)
    assert b"Lesson" not in stored
    assert not any(row.tobytes() in stored for row in (X[5], SEEN.made[-1].X[5]))


@pytest.mark.parametrize(
    ("candidates", "is_listed", "n_fits", "n_lessons"),
    [
        (None, True, 4, 4),
        (["tree"], False, 0, 0),
        (["tree", "reference"], True, 4, 0),
        (["reference"], True, 4, 0),
        (["pupil"], False, 4, 4),
    ],
)
def test_where_it_is_a_candidate_and_where_it_teaches(candidates, is_listed, n_fits, n_lessons):
    fitted = search(candidates, max_drop=100).fit(X, y)
    assert (len(rows_of(fitted, "reference")), len(SEEN.fits), len(SEEN.made)) == (is_listed, n_fits, n_lessons)
    assert fitted.reference_["id"] == "reference()" if is_listed else fitted.reference_ is None


@pytest.fixture
def with_reserve():
    usual = FAMILIES["pupil"]

    def reserve(problem):
        return PathFamily("", Pupil(**problem.options, taught=True), {"min_leaf": 1}, is_reserve=True)

    FAMILIES["pupil"] = lambda problem: [*usual(problem), reserve(problem)]


@pytest.mark.parametrize(
    ("options", "is_called_up"),
    [
        ({"max_drop": 0.02}, True),
        ({"max_drop": 0.02, "max_soc": 3}, True),
        ({"max_drop": 100}, False),
        ({"max_drop": 0.02, "candidates": ["tree", "pupil"]}, False),
    ],
)
@pytest.mark.usefixtures("with_reserve")
def test_the_reserve_is_tried_only_where_nothing_else_comes_near_it(options, is_called_up):
    results = search(**options).fit(X, y).results_
    own = results[results["id"].str.contains("min_leaf=1")]
    assert ("ok" in set(own["status"])) == (not own.empty) == is_called_up
    assert len(SEEN.made) <= FOLDS.n_splits + 1


@pytest.mark.usefixtures("with_reserve")
@pytest.mark.parametrize(
    ("is_class", "times_the_gap", "is_called_up"), [(False, 1.5, False), (True, 1.5, True), (True, 2.5, False)]
)
def test_classes_get_the_reserve_within_half_of_the_drop(is_class, times_the_gap, is_called_up):
    X, y = make_friedman1(400, 5, noise=0.1, random_state=0)
    y = y > np.median(y) if is_class else y
    gap = search(max_drop=100).fit(X, y).results_.query("family != 'reference'")["drop"].min()
    results = search(max_drop=times_the_gap * gap).fit(X, y).results_
    assert results["id"].str.contains("min_leaf=1").any() == is_called_up


def test_no_lesson_is_made_for_pupils_that_were_dropped():
    fitted = search(["pupil", "tree"], scoring=lambda model, *_: -1 - getattr(model, "taught", False)).fit(X, y)
    assert set(rows_of(fitted, "pupil")["status"]) == {"dropped"}
    assert len(SEEN.fits) == len(SEEN.made) == 2


def test_the_drop_is_measured_from_it_and_it_can_be_chosen(assert_faithful):
    fitted = search().fit(X, y)
    best = fitted.reference_["score"]
    assert fitted.best_index_ == fitted.reference_.name
    np.testing.assert_allclose(fitted.results_["drop"], fitted.results_["score"] / best - 1, atol=1e-9)
    assert fitted.best_soc_ == soc(fitted) > 100
    assert_faithful(fitted, X)
    assert "reference" in [text.get_text() for text in fitted.plot().get_legend().get_texts()]


def test_a_beaten_reference_is_never_dropped():
    fitted = search(["tree"], reference=SVR(C=1e-9)).fit(X, y)
    assert fitted.reference_["fold_scores"] == pytest.approx(cross_val_score(SVR(C=1e-9), X, y, scoring=MAE, cv=FOLDS))
    assert fitted.reference_["drop"] > 0.02
    assert fitted.reference_["soc"] > fitted.results_["soc"].drop(fitted.reference_.name).max()


def test_a_fitted_reference_is_cloned():
    mine = Ridge().fit(X, -y)
    before = mine.coef_.copy()
    fitted = clone(search(["reference", (DummyRegressor(), {})])).set_params(reference=mine).fit(X, y)
    np.testing.assert_allclose(fitted.predict(X), Ridge().fit(X, y).predict(X))
    assert (mine.coef_ == before).all()


def test_without_a_reader_it_sets_the_bar_and_is_not_chosen():
    with pytest.warns(UserWarning, match="The reference cannot be counted") as caught:
        fitted = search(reference=Mine()).fit(X, y)
    counted, best = fitted.results_.dropna(subset="soc"), fitted.reference_["score"]
    assert fitted.reference_[["soc", "size"]].isna().all()
    assert fitted.best_score_ == counted["score"].max()
    gap = fitted.best_score_ / best - 1
    assert f"{gap:.1%} behind" in str(caught[0].message)
    assert fitted.results_.loc[fitted.best_index_, "drop"] == pytest.approx(gap)
    assert "reference" in [text.get_text() for text in fitted.plot().get_legend().get_texts()]
    for drop in (1.01 * gap, 1.3 * gap):
        within = counted[counted["score"] >= best * (1 + drop)]
        assert fitted.select(X, y, max_drop=drop).best_soc_ == within["soc"].min()
    assert fitted.select(X, y, max_soc=5).best_score_ == counted.query("soc <= 5")["score"].max()


@pytest.mark.parametrize(
    ("fails_on", "status", "cause"),
    [("fit", "failed", "ArithmeticError: no fit"), ("lesson", "ok", "NaN or infinity for an answer")],
)
def test_pupils_fail_with_their_teacher_and_the_rest_go_on(fails_on, status, cause):
    with pytest.warns(FitFailedWarning, match=f"^The reference.* failed.*{cause}"):
        fitted = search(reference=Mine(fails_on), max_soc=99).fit(X, y)
    assert fitted.reference_["status"] == status
    assert rows_of(fitted, "pupil")["status"].tolist() == ["failed"]
    assert f"{cause} (in the reference)" in rows_of(fitted, "pupil")["reason"].item()
    assert fitted.results_.loc[fitted.best_index_, "family"] == "tree"


def messy(seed, n=80):
    random = np.random.default_rng(seed)
    gaps = random.random(n) < 0.2
    return pd.DataFrame(
        {
            "amount": np.where(gaps, np.nan, random.normal(size=n)),
            "single": random.normal(size=n).astype("float32"),
            "nullable": pd.Series(random.normal(size=n), dtype="Float64").mask(gaps),
            "zip": random.choice([10115, 20095, 80331], n).astype("int32"),
            "count": pd.Series(random.integers(9, size=n), dtype="Int64").mask(gaps),
            "town": [*(f"rare {i}" for i in range(8)), *random.choice(["Bonn", "Ulm", None], n - 8)],
            "grade": pd.Categorical(random.choice(["a", "b"], n), ["b", "a", "unused"], ordered=True),
            "flag": gaps,
            "day": (pd.Timestamp("2020-01-01", tz="UTC") + pd.to_timedelta(random.integers(99, size=n), "D")),
            "empty": np.nan,
        }
    )


def asked_about(table):
    """The reference's training rows, the lesson's rows as it was asked about them, and as the pupils got them."""
    SEEN.asked.clear()
    search(["pupil"], reference=Listener(), max_drop=100, cv=[(np.arange(70), np.arange(70, 80))]).fit(table, y[:80])
    return SEEN.fits[-1], SEEN.asked[-1], SEEN.made[-1].X


@given(st.integers(0, 999))
def test_a_users_reference_is_asked_about_rows_of_its_own_kind(seed):
    trained, asked, encoded = asked_about(messy(seed))
    pd.testing.assert_series_equal(asked.dtypes, trained.dtypes)
    np.testing.assert_allclose(asked.iloc[:, :3].to_numpy(float, na_value=np.nan), encoded[:, :3], rtol=1e-6)
    for name in trained.columns[3:]:
        assert set(asked[name].dropna()) <= set(trained[name].dropna())
    zips = np.unique(trained["zip"])
    assert asked["zip"].tolist() == zips[np.abs(encoded[:, [3]] - zips).argmin(axis=1)].tolist()
    assert asked["count"].isna().tolist() == np.isnan(encoded[:, 4]).tolist()
    assert asked["grade"].tolist() == ["ab"[int(code)] for code in encoded[:, 6]]
    rare = asked.loc[encoded[:, 5] == encoded[:, 5].max(), "town"]
    assert rare.str.startswith("rare").all()
    assert rare.nunique() > 1


@pytest.mark.parametrize("dtype", ["float32", "int64", "object"])
def test_an_array_stays_an_array(dtype):
    table = messy(0)[["amount", "town"]].to_numpy() if dtype == "object" else (9 * X[:80]).astype(dtype)
    _, asked, encoded = asked_about(table)
    assert (type(asked), asked.dtype, asked.shape) == (np.ndarray, dtype, encoded.shape)
    np.testing.assert_allclose(asked[:, 0].astype(float), encoded[:, 0], atol=0.5 if dtype == "int64" else 1e-5)


def test_a_table_of_polars_stays_one():
    polars = pytest.importorskip("polars")
    table = polars.from_pandas(messy(0)).cast({"day": polars.Date, "grade": polars.Enum(["a", "b"])})
    trained, asked, encoded = asked_about(table)
    assert trained.schema == asked.schema == table.schema
    assert asked["amount"].is_null().to_list() == np.isnan(encoded[:, 0]).tolist()


def test_my_pipeline_with_any_number_of_jobs(monkeypatch):
    monkeypatch.undo()
    FAMILIES["pupil"] = lambda problem: problem.paths(PrunedTree, 2, taught=True)
    table = messy(0)[["single", "zip", "grade"]]
    columns = make_column_transformer((OneHotEncoder(), ["zip", "grade"]), remainder=StandardScaler())
    mine, target = make_pipeline(columns, LinearRegression()), table["single"] + (table["zip"] == 20095)
    one, two = (search(["pupil"], reference=mine, n_jobs=n).fit(table, target + y[:80] / 99) for n in (1, 2))
    pd.testing.assert_frame_equal(*(each.results_.drop(columns=["fit_time", "score_time"]) for each in (one, two)))
    assert "failed" not in set(two.results_["status"])
    assert two.best_index_ == two.reference_.name


@pytest.mark.parametrize("reference", [LogisticRegression(), RidgeClassifier()])
def test_a_classifier_teaches_every_class_with_or_without_probabilities(reference):
    labels = np.where(np.arange(120) >= 110, "a", np.where(X[:, 3] > 0.5, "b", "c"))
    unfitted = search(["pupil"], reference=reference, max_drop=1, cv=[(np.arange(100), np.arange(100, 120))])
    assert is_classifier(unfitted)
    unfitted.fit(X, labels)
    [lesson], model = SEEN.made, clone(reference).fit(X[:100], labels[:100])
    own = (
        model.predict_proba(lesson.X)
        if hasattr(model, "predict_proba")
        else model.predict(lesson.X)[:, None] == ["b", "c"]
    )
    np.testing.assert_allclose(lesson.answers, [np.zeros(400), *own.T])


def test_the_threshold_applies_to_it():
    labels, scorer = np.where(y > 15, "high", "low"), make_scorer(precision_score, pos_label="high")
    options = {"scoring": "precision", "positive": "high", "threshold": 0.3}
    fitted = search(reference=LogisticRegression(), **options).fit(X, labels)
    wary = FixedThresholdClassifier(LogisticRegression(), threshold=0.3, pos_label="high")
    assert fitted.reference_["fold_scores"] == cross_val_score(wary, X, labels, scoring=scorer, cv=FOLDS).tolist()
    assert "failed" not in set(fitted.results_["status"])
    with pytest.warns(FitFailedWarning, match="threshold needs probabilities"):
        search(reference=RidgeClassifier(), **options).fit(X, labels)


@pytest.mark.parametrize(
    ("options", "target", "message"),
    [
        ({"reference": "svm"}, y, "must be a scikit-learn estimator.*not 'svm'"),
        ({"reference": Ridge}, y, "must be a scikit-learn estimator"),
        ({"reference": make_pipeline(StandardScaler())}, y, "must be a scikit-learn estimator"),
        ({"reference": LogisticRegression()}, y, "The reference is a classifier.*fractions"),
        ({"reference": Ridge()}, np.array(["a", "b"] * 60), "The reference is a regressor.*numbers"),
        ({"reference": Ridge(), "task": "classification"}, y > 15, "The reference is a regressor"),
        ({"reference": Ridge(), "scoring": "accuracy"}, y > 15, "The reference is a regressor"),
        ({"reference": Ridge(), "candidates": [(RidgeClassifier(), {})]}, y > 15, "The reference is a regressor"),
    ],
)
def test_a_wrong_reference_is_named(options, target, message):
    with pytest.raises(InputError, match=message):
        search(**options).fit(X, target)


def test_classes_that_are_numbers_may_be_scored_by_an_error():
    fitted = search(["tree"], reference=RidgeClassifier(), scoring=MAE).fit(X, y // 10)
    assert (fitted.task_, fitted.reference_["status"]) == ("classification", "ok")


@pytest.fixture
def clock(monkeypatch):
    """Each fit of the reference takes ten seconds, and nothing else takes any."""
    for module in ("estimator", "evaluation", "trials"):
        monkeypatch.setattr(f"socbench.search.{module}.time", lambda: 10 * len(SEEN.fits))


@pytest.mark.parametrize(
    ("limit", "finished"),
    [
        (30, {"constant", "tree", "late"}),
        (49, {"constant", "tree", "reference"}),
        (60, {"constant", "tree", "reference", "pupil", "late"}),
    ],
)
def test_a_time_limit_is_kept_with_the_refit(limit, finished, clock):
    fitted = search(time_limit=limit, max_soc=20).fit(X, y)
    reached = fitted.results_[fitted.results_["reason"] != "the time limit was reached"]
    assert set(reached["family"]) == finished
    assert fitted.timed_out_ == ("pupil" not in finished)
    assert 10 * len(SEEN.fits) <= limit


@pytest.mark.plumbing
@pytest.mark.parametrize(("rows", "when"), [(90, ""), (120, " in its refit")], ids=["in a fold", "in the refit"])
def test_a_time_limit_stops_a_users_reference(rows, when, time_limit):
    class Endless(LinearRegression):
        def fit(self, X, y):
            if len(y) == rows:
                threading.Event().wait()
            return super().fit(X, y)

    with pytest.warns(UserWarning, match="Only the constant finished|The reference did not finish"):
        fitted = search([(DummyRegressor(), {})], reference=Endless(), time_limit=time_limit).fit(X, y)
    assert fitted.reference_["reason"] == f"the time limit was reached{when}"
    assert fitted.best_soc_ == 1


def chosen(*points, **limits):
    rows = [{"score": score, "fold_scores": [score], "soc": count, "size": size} for score, count, size in points]
    comparison = Comparison(Metric.of("accuracy"), "classification", 0.25)
    return comparison.choice(pd.DataFrame(rows).assign(status="ok"), Limits(**limits)).name


@pytest.mark.parametrize(
    ("points", "index"),
    [
        ([(0.9, 100, 8000), (0.9, 110, 2000)], 1),
        ([(0.9, 100, 8000), (0.9, 111, 20)], 0),
        ([(0.9, 100, 8000), (0.9, 101, 2001)], 0),
        ([(0.9, 9, 8000), (0.9, 11, 20)], 1),
        ([(0.9, 9, 200), (0.9, 10, 5)], 0),
        ([(0.9, 100, 8000), (0.87, 101, 20)], 0),
        ([(0.9, 100, 8000), (0.9, 104, 2000), (0.9, 106, 1000), (0.9, 110, 500), (0.9, 114, 5)], 3),
    ],
)
def test_of_those_nearly_as_cheap_the_much_smaller_wins(points, index):
    assert chosen(*points, max_drop=0.02) == chosen(*points, min_score=0.88) == index


def selected(command, *arguments):
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv("t.csv", index=False)
    status, output, errors = command("select", "t.csv", "--target", "y", *arguments)
    assert (status, errors) == (0, "")
    return json.loads(output) if "--json" in arguments else output


def test_select_says_what_the_choice_gives_up_and_saves(command):
    result = selected(command, "--max-soc", 20, "--max-drop", 0, "--json")
    ours, theirs = result["chosen"], result["reference"]
    # Five folds, and one fit and lesson for the choice, the most accurate and the reference together.
    assert (ours["family"], len(SEEN.fits), len(SEEN.made)) == ("pupil", 6, 6)
    folds, holdout = (ours[key] / theirs[key] - 1 for key in ("score", "holdout_score"))
    assert (theirs["drop"], theirs["holdout_drop"]) == pytest.approx((folds, holdout))
    assert theirs["drop_interval"][0] < folds < theirs["drop_interval"][1]
    text = selected(command, "--max-soc", 20, "--max-drop", 0)
    saved = f"saves {theirs['soc'] - ours['soc']:,} of its {theirs['soc']:,} operations"
    for shown in (text, Path("socbench-out/report.html").read_text()):
        assert re.search(f"Against the reference it {saved}.*{folds:.1%} more error on the folds", shown)
        assert f"{holdout:.1%} more error on the holdout" in shown
        assert "reference, most accurate (over budget)" in shown


def test_select_says_when_the_choice_beats_the_reference(command, monkeypatch):
    monkeypatch.setattr(
        "socbench.search.reference.Reference", lambda **options: SmallReference(trees=1, depth=1, **options)
    )
    text = selected(command, "--families", "tree", "reference", "--max-drop", 0)
    assert "It is also the most accurate.\nAgainst the reference it " in text
    assert re.search(r"with [\d.]+% less error on the folds", text)


def test_select_names_a_cheap_model_when_it_chose_the_reference(command):
    # With a confidence, the drop that takes a model is not the model's own.
    options = ["--confidence", "90%", "--families", "tree", "reference"]
    text = selected(command, *options)
    assert f"Chose the reference itself: {soc(load('socbench-out/model.json')):,} operations" in text
    name, drop = re.search(r"best cheap model is (.*?): .* --max-drop (\S+)% would take it", text).groups()
    assert selected(command, *options, "--max-drop", f"{drop}%", "--json")["chosen"]["id"] == name
    assert selected(command, *options, "--max-drop", f"{float(drop) - 0.1}%", "--json")["chosen"]["id"] == "reference()"


def test_select_without_a_reference(command, clock):
    assert selected(command, "--families", "tree", "--json")["reference"] is None
    result = selected(command, "--time-limit", 30, "--json")
    assert result["reference"] is None
    assert any(each.startswith("The time limit stopped the reference") for each in result["warnings"])
