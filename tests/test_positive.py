"""`positive` and `threshold`: for named families and pairs, in scores, and in saved models."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import FixedThresholdClassifier, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from socbench import TradeoffSearchCV, explain
from socbench.errors import InputError
from socbench.search.catalogue import FAMILIES
from socbench.search.families import GridFamily

random = np.random.default_rng(0)
X = pd.DataFrame(random.normal(size=(150, 2)), columns=["a", "b"])
IS_BAD = (X["a"] + random.normal(size=150) > 0.5).to_numpy()
y = np.where(IS_BAD, "bad", "good")
PAIR = (LogisticRegression(), {})


def search(candidates, **options):
    return TradeoffSearchCV(candidates, cv=2, max_drop=0, random_state=0, **options)


@settings(max_examples=settings().max_examples // 5)
@given(st.sampled_from([("bad", "good"), (7, 2), (False, True)]), st.floats(0.2, 0.45))
@pytest.mark.parametrize("candidate", ["linear", PAIR], ids=["named", "pair"])
def test_the_positive_class_is_predicted_from_the_threshold_on(candidate, assert_faithful, labels, threshold):
    fitted = search([candidate], scoring="f1", positive=labels[0], threshold=threshold)
    fitted.fit(X, np.where(IS_BAD, *labels))
    assert fitted.classes_.tolist() == sorted(labels)
    probability = fitted.predict_proba(X)[:, sorted(labels).index(labels[0])]
    assert ((threshold <= probability) & (probability < 0.5)).any()
    assert ((fitted.predict(X) == labels[0]) == (probability >= threshold)).all()
    assert_faithful(fitted, X)


@pytest.mark.parametrize(
    ("estimator", "grid"),
    [
        (make_pipeline(StandardScaler(), LogisticRegression()), {"logisticregression__C": [0.05, 9]}),
        (ExtraTreesClassifier(max_depth=3, random_state=0), {"n_estimators": [2, 5]}),
    ],
)
def test_a_pair_scores_as_behind_scikit_learns_threshold(estimator, grid):
    fitted = search([(estimator, grid)], scoring="precision", positive="bad", threshold=0.3).fit(X, y)
    scorer = metrics.make_scorer(metrics.precision_score, pos_label="bad")
    for row in fitted.results_[1:].itertuples():
        model = FixedThresholdClassifier(clone(estimator).set_params(**row.params), threshold=0.3, pos_label="bad")
        assert row.fold_scores == cross_val_score(model, X, y, scoring=scorer, cv=2).tolist()
    for copy in (clone(fitted).fit(X, y), clone(fitted.best_estimator_).fit(X, y), pickle.loads(pickle.dumps(fitted))):
        assert (copy.predict(X) == fitted.predict(X)).all()
    assert set(fitted.select(X, y, max_soc=1).predict(X)) == {"bad"}


def test_a_family_of_ones_own_obeys_the_threshold(monkeypatch):
    monkeypatch.setitem(FAMILIES, "mine", lambda problem: [GridFamily.of("", *PAIR)])
    fitted = search(["mine"], scoring="f1", positive="bad", threshold=0.3).fit(X, y)
    assert ((fitted.predict(X) == "bad") == (LogisticRegression().fit(X, y).predict_proba(X)[:, 0] >= 0.3)).all()


@pytest.mark.parametrize("positive", ["bad", "good"])
def test_without_a_threshold_only_the_score_and_the_worksheet_change(positive):
    fitted = search([PAIR], scoring="average_precision", positive=positive).fit(X, y)
    plain = LogisticRegression().fit(X, y)
    probability = plain.predict_proba(X)[:, int(positive == "good")]
    assert (fitted.predict(X) == plain.predict(X)).all()
    assert fitted.score(X, y) == metrics.average_precision_score(y == positive, probability)
    assert re.search(f"Probability of {positive}: .* = {probability[0]:.4g};", str(explain(fitted, X[:1])))


def test_a_pair_without_probabilities_fails_under_a_threshold():
    with pytest.warns(FitFailedWarning, match=r"RidgeClassifier\(\) raised .*threshold needs probabilities"):
        fitted = search([PAIR, (RidgeClassifier(), {})], positive="bad", threshold=0.3).fit(X, y)
    assert fitted.results_["status"].tolist() == ["ok", "ok", "failed"]


@pytest.mark.parametrize(
    ("options", "target", "message"),
    [
        ({"positive": "BAD"}, y, "Give positive as one of the classes: 'bad' or 'good'"),
        ({"positive": ["bad"]}, y, "Give positive as one"),
        ({"positive": "1"}, IS_BAD.astype(int), "Give positive as one of the classes: 0 or 1"),
        ({"threshold": 0.3}, y, "Give positive as one"),
        ({"positive": "bad", "threshold": 30}, y, "^threshold must be a probability"),
        ({"positive": "bad", "threshold": "30%"}, y, "^threshold must be a probability"),
        ({"positive": 1}, np.arange(150) % 3, "^positive and threshold need a target of two classes"),
        ({"threshold": 0.3}, X["a"], "^positive and threshold need"),
        ({"scoring": "f1"}, y, "Name it with positive"),
        ({"scoring": metrics.make_scorer(metrics.fbeta_score, beta=2), "positive": 0}, 1 * IS_BAD, "pos_label=0"),
    ],
)
def test_errors_name_the_arguments(options, target, message):
    with pytest.raises(InputError, match=message):
        search(["tree"], **options).fit(X, target)
