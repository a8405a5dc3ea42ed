"""Models that calculate on with other models' scores: stacking, calibration and one against the rest."""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from sklearn.base import is_regressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import StackingClassifier, StackingRegressor
from sklearn.multiclass import OneVsRestClassifier

from socbench.calculation.arrays import floats
from socbench.readers.building.answers import among_all, decision_function_of, predicted_class, shares_of, with_both
from socbench.readers.building.arithmetic import constant, divided, reduced, reduced_to_one, worked_out
from socbench.readers.building.assembly import Outcome
from socbench.readers.building.builder import Builder, Features
from socbench.readers.building.curves import Curves, add_curves
from socbench.readers.building.features import Feature
from socbench.readers.linear import check_single_label, shares_outcome
from socbench.readers.members import member_scores, member_shares, read_members
from socbench.readers.registry import model_reader, read_model, refuse

# In place of a share of 0, so that a sum of shares can be divided by.
_NEXT_TO_NOTHING = 1e-300
# What scikit-learn adds to a probability before it takes the log for temperature scaling.
_LOG_FLOOR = 1e-12
# Added to each class's score once more than to the one before. It decides a tie, and nothing else.
_TIE_BREAK = 1e-13


@model_reader.register(StackingClassifier | StackingRegressor)
def _stack(model: Any, build: Builder, features: Features) -> Outcome:
    check_single_label(model)
    outcomes, inputs = read_members(model.estimators_, build, build.shared(features)), []
    for member, outcome, method in zip(model.estimators_, outcomes, model.stack_method_, strict=True):
        if method == "predict_proba":
            inputs += member_shares(model, member, outcome, build)
        elif method == "decision_function":
            inputs += decision_function_of(outcome)
        else:
            inputs += [predicted_class(build, outcome)] if len(outcome.classes) else outcome.scores
    build.is_sparse &= model.passthrough
    outcome = read_model(model.final_estimator_, build, inputs + features if model.passthrough else inputs)
    return replace(outcome, classes=getattr(model, "classes_", ()))


@model_reader.register
def _calibrated(model: CalibratedClassifierCV, build: Builder, features: Features) -> Outcome:
    folds = model.calibrated_classifiers_
    uncalibrated = read_members([fold.estimator for fold in folds], build, features)
    outcomes = [_calibrated_fold(model, *pair, build) for pair in zip(folds, uncalibrated, strict=True)]
    if len(outcomes) == 1:
        return outcomes[0]
    total = reduced(build, "plus", [shares_of(build, each) for each in outcomes])
    return shares_outcome(total, model.classes_, len(outcomes))


def _calibrated_fold(model: Any, fold: Any, outcome: Outcome, build: Builder) -> Outcome:
    classes, scores = model.classes_, member_scores(model, fold.estimator, outcome, build)
    is_whole = len(outcome.classes) == len(classes)
    # A fold that lacks a class gives scores that scikit-learn can match to the others only if there is one for each.
    if not is_whole and (fold.method == "temperature" or len(outcome.classes) < 3):
        raise refuse(model, "a fold that lacks a class")
    if len(scores) != (1 if len(classes) == 2 else len(outcome.classes)):
        raise refuse(model, "decision_function_shape='ovo'")
    if fold.method == "temperature":
        return _tempered(build, scores, classes, hasattr(fold.estimator, "decision_function"), fold.calibrators[0])
    if fold.method == "sigmoid":
        slopes, intercepts = floats([(each.a_, each.b_) for each in fold.calibrators]).T
        scores = build.scale(scores, multiply=-slopes, add=-intercepts)
        if is_whole:
            return Outcome(scores, classes, "sigmoid")
        shares = build.apply("sigmoid", scores)
    elif fold.method == "isotonic":
        pairs = zip(worked_out(build, scores), fold.calibrators, strict=True)
        shares = [_isotonic(build, *pair) for pair in pairs]
    else:
        raise refuse(model, f"method={fold.method!r}")
    shares = among_all(build, shares, np.searchsorted(classes, outcome.classes), len(classes), _NEXT_TO_NOTHING)
    return Outcome(shares, classes, "share", threshold=0.5)


def _isotonic(build: Builder, score: Feature, regression: Any) -> Feature:
    shares = np.maximum(floats(regression.y_thresholds_), _NEXT_TO_NOTHING)
    return add_curves(build, score, Curves.through(regression.X_thresholds_, shares))[0]


def _tempered(build: Builder, scores: Features, classes: Any, are_logits: bool, scaling: Any) -> Outcome:
    factor = float(scaling.beta_)
    if not are_logits:
        scores = build.apply(
            "log", build.scale(with_both(build, scores) if len(scores) == 1 else scores, add=_LOG_FLOOR)
        )
    if len(classes) > 2:
        return Outcome(scores, classes, "softmax", factor)
    if are_logits:
        return Outcome(scores, classes, "sigmoid", 2 * factor)
    return Outcome(build.combine("minus", scores[1:], scores[:1]), classes, "sigmoid", factor)


@model_reader.register
def _against_the_rest(model: OneVsRestClassifier, build: Builder, features: Features) -> Outcome:
    if model.multilabel_:
        raise refuse(model, "several labels for each row")
    if len(model.classes_) == 1:
        return Outcome([constant(build, 0.0)], model.classes_)
    members = list(zip(model.estimators_, read_members(model.estimators_, build, features), strict=True))
    scores = [
        worked_out(build, outcome.scores if is_regressor(member) else member_scores(model, member, outcome, build))[0]
        for member, outcome in members
    ]
    are_shares = not hasattr(model.estimators_[0], "decision_function")
    threshold = 0.5 if are_shares else 0.0
    outcome = Outcome(scores, model.classes_, threshold=threshold, decision_function=lambda: scores)
    if len(scores) > 1 and _last_class_wins_a_tie():
        outcome = replace(outcome, scores=build.scale(scores, add=_TIE_BREAK * np.arange(len(scores))))
    if not (hasattr(model, "predict_proba") and all(own.link for _, own in members)):
        return outcome

    def probabilities() -> Features:
        shares = scores if are_shares else [shares_of(build, own)[0] for _, own in members]
        if len(shares) == 1:
            return shares
        total = build.apply("at_least", [reduced_to_one(build, "plus", shares)], _NEXT_TO_NOTHING)
        return divided(build, shares, *total)

    return replace(outcome, link="share", undivided=True, probability_scores=probabilities)


@cache
def _last_class_wins_a_tie() -> bool:
    """That changed between releases, and with trees a tie is common."""
    return bool(OneVsRestClassifier(DummyClassifier()).fit([[0]] * 3, [0, 1, 2]).predict([[0]])[0] == 2)
