"""What a drawn pipeline answers, and on which rows that is more than an accident of rounding."""

from typing import Any, NamedTuple

import numpy as np
from counting.pipeline_cases import unless_scikit_learn_refuses
from hypothesis import event
from sklearn.base import is_classifier
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.tree import DecisionTreeClassifier

from socbench import UnsupportedModelError, load, save

ROUNDING = 1e-12


class Expected(NamedTuple):
    answers: Any
    shares: Any  # None for a model without probabilities
    is_clear: Any  # the rows whose answers count
    has_shares: Any  # those whose probabilities do
    tolerance: float

    @classmethod
    def of(cls, case, X):
        model = case.model
        with unless_scikit_learn_refuses():
            answers = model.predict(X)
        is_settled = ~has_equally_near_neighbours(case.pipeline, X)
        if not is_classifier(model):
            return cls(answers, None, is_settled, None, case.tolerance)
        shares = model.predict_proba(X) if hasattr(model, "predict_proba") else None
        # Where every class's sigmoid underflows, scikit-learn has nothing to share out.
        has_shares = None if shares is None else np.isfinite(shares).all(axis=1) & is_settled
        return cls(answers, shares, is_settled & ~is_tied(case, X, shares), has_shares, case.tolerance)

    def check(self, answers, probabilities):
        """Asserts that the answers, and any probabilities, are the model's."""
        answers, expected, tolerance = np.asarray(answers)[self.is_clear], self.answers[self.is_clear], self.tolerance
        if expected.dtype.kind == "f":
            np.testing.assert_allclose(answers, expected, rtol=tolerance, atol=tolerance / 10)
        else:
            assert (answers == expected).all()
        assert (probabilities is None) == (self.shares is None)
        if self.shares is not None:
            given, shares = np.asarray(probabilities)[self.has_shares], self.shares[self.has_shares]
            np.testing.assert_allclose(given, shares, rtol=10 * tolerance, atol=tolerance / 10)


def saved_and_loaded(case, path):
    """None if the refusal names a cause that was drawn."""
    try:
        with np.errstate(all=case.on_rounding):
            save(case.model, path)
    except UnsupportedModelError as refusal:
        with unless_scikit_learn_refuses():
            case.model.predict(case.X)
        if not any(cause in str(refusal) for cause in case.may_be_refused_for):
            raise
        event("refused")
        return None
    return load(path)


def has_equally_near_neighbours(pipeline, X):
    """The rows for which two tie for the last place. scikit-learn's choice then depends on how it searched."""
    if not hasattr(last := pipeline[-1], "kneighbors"):
        return np.zeros(len(X), dtype=bool)
    distances, _ = last.kneighbors(pipeline[:-1].transform(X), last.n_neighbors + 1)
    return np.isclose(*distances.T[-2:], rtol=1e-9, atol=1e-6)


def is_tied(case, X, shares):
    """The rows whose scores are equal but for rounding, where scikit-learn's own answer is an accident."""
    model = case.model
    if isinstance(model, FixedThresholdClassifier) and shares is not None:
        margin = shares[:, int(model.pos_label != model.classes_[0])] - model.threshold
        # A cutoff of 0 or 1 is met exactly, where the probability saturates.
        return (abs(margin) < ROUNDING) & (model.threshold not in (0, 1))
    if hasattr(model, "decision_function") and not hasattr(case.pipeline[-1], "estimators_features_"):
        scores = model.decision_function(X)
        return abs(scores if scores.ndim == 1 else lead(scores)) < ROUNDING
    if shares is None:
        return np.zeros(len(X), dtype=bool)
    if not isinstance(case.pipeline[-1], DecisionTreeClassifier | RandomForestClassifier | ExtraTreesClassifier):
        return lead(shares) < max(ROUNDING, case.tolerance - 1e-7)
    # Shares that are exactly equal go to the first class, unless rounding made them equal.
    is_close, is_equal = lead(shares) < ROUNDING, lead(shares) == 0
    return is_close & (~is_equal | adds_fractions(case.pipeline, X)) if is_equal.any() else is_close


def lead(scores):
    return np.diff(np.sort(scores)[:, -2:])[:, 0]


def adds_fractions(pipeline, X):
    """The rows for which a forest adds up the shares of mixed leaves. Those of pure leaves add up exactly."""
    trees = getattr(pipeline[-1], "estimators_", [])
    if len(trees) < 2:
        return False
    rows = pipeline[:-1].transform(X)
    return np.any([(tree.predict_proba(rows) % 1 != 0).any(axis=1) for tree in trees], axis=0)
