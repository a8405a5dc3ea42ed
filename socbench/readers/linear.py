"""Linear models, linear discriminant analysis, partial least squares and the dummies."""

from typing import Any

import numpy as np
from sklearn import linear_model
from sklearn.base import is_classifier
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import (
    GammaRegressor,
    LogisticRegression,
    PoissonRegressor,
    RANSACRegressor,
    SGDClassifier,
    SGDOneClassSVM,
    TweedieRegressor,
)
from sklearn.svm import LinearSVC, LinearSVR

from socbench.calculation.decision import Link
from socbench.readers.building.assembly import Outcome
from socbench.readers.building.builder import Builder, Features
from socbench.readers.building.tree_builder import add_constant
from socbench.readers.registry import model_reader, read_model, refuse

# RANSAC lives among the linear models but wraps any regressor.
LINEAR_MODELS = (
    LinearSVC,
    LinearSVR,
    *(
        member
        for name, member in vars(linear_model).items()
        if isinstance(member, type) and hasattr(member, "predict") and name != "RANSACRegressor"
    ),
)


def dense(matrix: Any) -> Any:
    return matrix.toarray() if hasattr(matrix, "toarray") else matrix


def check_single_label(model: Any) -> None:
    binarizer = getattr(model, "_label_binarizer", None)
    if is_classifier(model) and (
        isinstance(model.classes_, list) or getattr(binarizer, "y_type_", "").startswith("multilabel")
    ):
        raise refuse(model, "several labels for each row")


def _linear(model: Any, build: Builder, features: Features) -> Outcome:
    check_single_label(model)
    weights = np.reshape(dense(model.coef_), (-1, len(features)))
    bias = np.broadcast_to(model.intercept_, len(weights))
    scores = build.linear(features, weights, bias if getattr(model, "fit_intercept", True) or bias.any() else None)
    if hasattr(model, "classes_"):
        return Outcome(scores, model.classes_, _probability_link(model))
    return Outcome(build.apply("exp", scores) if _has_log_link(model) else scores)


def _has_log_link(model: Any) -> bool:
    if isinstance(model, TweedieRegressor):
        return bool(model.link == "log" or (model.link == "auto" and model.power > 0))
    return isinstance(model, PoissonRegressor | GammaRegressor)


def _probability_link(model: Any) -> Link | None:
    if isinstance(model, SGDClassifier):
        return "sigmoid" if model.loss == "log_loss" else None
    if not isinstance(model, LogisticRegression | LinearDiscriminantAnalysis):
        return None
    # scikit-learn 1.6 and 1.7 have `multi_class`. Its two-class multinomial form doubles the score: leave that out.
    strategy = getattr(model, "multi_class", None)
    if len(model.classes_) == 2:
        return None if strategy == "multinomial" else "sigmoid"
    return "sigmoid" if strategy == "ovr" or model.solver == "liblinear" else "softmax"


for _kind in {*LINEAR_MODELS, LinearDiscriminantAnalysis} - {SGDOneClassSVM}:
    model_reader.register(_kind, _linear)


@model_reader.register(PLSRegression.__base__)
def _partial_least_squares(model: Any, build: Builder, features: Features) -> Outcome:
    # The columns' means have no public name.
    return Outcome(build.linear(features, model.coef_, model.intercept_ - model.coef_ @ model._x_mean))


@model_reader.register
def _ransac(model: RANSACRegressor, build: Builder, features: Features) -> Outcome:
    return read_model(model.estimator_, build, features)


@model_reader.register
def _constant(model: DummyRegressor, build: Builder, features: Features) -> Outcome:
    return Outcome(add_constant(build, model.constant_))


@model_reader.register
def _constant_class(model: DummyClassifier, build: Builder, features: Features) -> Outcome:
    check_single_label(model)
    if model.strategy in ("stratified", "uniform"):
        raise refuse(model, f"the random strategy {model.strategy!r}")
    shares = model.class_prior_
    if model.strategy != "prior":
        chosen = model.constant if model.strategy == "constant" else model.classes_[shares.argmax()]
        shares = (model.classes_ == chosen) * 1.0
    return shares_outcome(add_constant(build, as_scores(shares[None])), model.classes_, total=1)


def as_scores(shares: Any) -> Any:
    """Each node's shares of the classes; of two, the second alone, on the side of one half that the pair is."""
    if shares.shape[1] != 2:
        return shares
    first, second = shares.T
    return np.where(second > first, np.maximum(second, np.nextafter(0.5, 1)), np.minimum(second, 0.5))


def shares_outcome(scores: Features, classes: Any, total: float) -> Outcome:
    """Of shares that add up to `total`."""
    return Outcome(scores, classes, "share", factor=1 / total, threshold=total / 2, undivided=True)
