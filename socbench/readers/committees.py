"""Models that vote or take an average: voting, bagging and AdaBoost."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.ensemble import (
    AdaBoostClassifier,
    AdaBoostRegressor,
    BaggingClassifier,
    BaggingRegressor,
    VotingClassifier,
    VotingRegressor,
)

from socbench.calculation.arrays import ints
from socbench.readers.building.answers import among_all, class_number, decision_function_of, predicted_class, votes_for
from socbench.readers.building.arithmetic import reduced, weighted_total, worked_out
from socbench.readers.building.assembly import Outcome
from socbench.readers.building.builder import Builder, Features
from socbench.readers.building.tree_builder import add_trees, halving_tree
from socbench.readers.linear import as_scores, shares_outcome
from socbench.readers.members import member_shares, read_members
from socbench.readers.registry import model_reader, read_model
from socbench.readers.trees import are_plain_trees, sum_of_trees

# Of the votes' total weight. A tie goes to the first class, whichever way the sum of its fractions was rounded.
_TIE = 1e-13


def _mean(build: Builder, members: Sequence[Features], weights: Any = None) -> Features:
    total, weight = weighted_total(build, members, weights)
    return build.scale(total, divide=weight)


def _voters_weights(model: Any) -> Any:
    if model.weights is None:
        return None
    return [weight for (_, member), weight in zip(model.estimators, model.weights, strict=True) if member != "drop"]


@model_reader.register
def _voted_value(model: VotingRegressor, build: Builder, features: Features) -> Outcome:
    outcomes = read_members(model.estimators_, build, features)
    return Outcome(_mean(build, [each.scores for each in outcomes], _voters_weights(model)))


@model_reader.register
def _voted_class(model: VotingClassifier, build: Builder, features: Features) -> Outcome:
    outcomes, weights = read_members(model.estimators_, build, features), _voters_weights(model)
    if model.voting == "soft":
        shares = [member_shares(model, *pair, build) for pair in zip(model.estimators_, outcomes, strict=True)]
        total, weight = weighted_total(build, shares, weights)
        return shares_outcome(total, model.classes_, weight)
    votes = [votes_for(predicted_class(build, each), len(model.classes_)) for each in outcomes]
    total, weight = weighted_total(build, votes, weights)
    threshold = weight / 2 if weights is None else weight / 2 * (1 + _TIE)
    return Outcome(total, model.classes_, threshold=threshold)


def _bagged(model: Any, build: Builder, features: Features) -> list[Outcome]:
    build.shared(features)
    return [
        read_model(member, build, [features[place] for place in places])
        for member, places in zip(model.estimators_, model.estimators_features_, strict=True)
    ]


@model_reader.register
def _bagged_value(model: BaggingRegressor, build: Builder, features: Features) -> Outcome:
    if not are_plain_trees(trees := model.estimators_):
        return Outcome(_mean(build, [each.scores for each in _bagged(model, build, features)]))
    values = [each.tree_.value[:, :, 0] for each in trees]
    total = sum_of_trees(build, features, trees, values, model.estimators_features_)
    return Outcome(build.scale(total, divide=len(trees)))


@model_reader.register
def _bagged_class(model: BaggingClassifier, build: Builder, features: Features) -> Outcome:
    members, n_classes = model.estimators_, len(model.classes_)
    if are_plain_trees(members):
        values = [as_scores(each.tree_.value[:, 0] @ np.eye(n_classes)[ints(each.classes_)]) for each in members]
        total = sum_of_trees(build, features, members, values, model.estimators_features_)
        return shares_outcome(total, model.classes_, len(members))
    outcomes = _bagged(model, build, features)
    if hasattr(model, "decision_function"):
        build.shared([score for outcome in outcomes for score in outcome.scores])
    shares = [
        among_all(build, member_shares(model, member, outcome, build), ints(outcome.classes), n_classes)
        if hasattr(member, "predict_proba")
        else votes_for(predicted_class(build, outcome), n_classes)
        for member, outcome in zip(members, outcomes, strict=True)
    ]
    return replace(
        shares_outcome(reduced(build, "plus", shares), model.classes_, len(members)),
        decision_function=lambda: _mean(build, list(map(decision_function_of, outcomes))),
    )


@model_reader.register
def _boosted_class(model: AdaBoostClassifier, build: Builder, features: Features) -> Outcome:
    members, n = model.estimators_, len(model.classes_)
    weights = model.estimator_weights_[: len(members)] / model.estimator_weights_.sum()
    if are_plain_trees(members):
        votes = np.eye(n)[:, int(n == 2) :]
        values = [w * votes[each.tree_.value[:, 0].argmax(axis=1)] for each, w in zip(members, weights, strict=True)]
        shares = sum_of_trees(build, features, members, values)
    else:
        outcomes = read_members(members, build, features)
        shares = _mean(build, [votes_for(class_number(build, each), n) for each in outcomes], weights)
    # A vote gives its class the member's weight, and takes as much from the others in equal parts.
    if n <= 2:
        return Outcome(build.scale(shares, multiply=4, add=-2), model.classes_, "sigmoid")
    return Outcome(
        shares,
        model.classes_,
        "softmax",
        n / (n - 1) ** 2,
        decision_function=lambda: build.scale(shares, multiply=n / (n - 1), add=-1 / (n - 1)),
    )


@model_reader.register
def _weighted_median(model: AdaBoostRegressor, build: Builder, features: Features) -> Outcome:
    answers = [worked_out(build, each.scores)[0] for each in read_members(model.estimators_, build, features)]
    if (n := len(answers)) == 1:
        return Outcome(answers)
    weights = model.estimator_weights_[:n]
    in_order, own_weights = build.smallest(answers, n, weights)
    so_far = own_weights[:1]
    for weight in own_weights[1:-1]:
        so_far += build.combine("plus", so_far[-1:], [weight])
    # A tree finds the first answer with which half of the weight is reached, and its leaf is that answer.
    nodes, place = halving_tree(n)
    below_half = np.full(len(nodes), weights.sum() / 2 * (1 - _TIE))
    nodes = replace(nodes, left=nodes.right, right=nodes.left, slot=n + place, threshold=below_half, empty_left=None)
    slopes = np.eye(n, 2 * n - 1)[place]
    return Outcome(add_trees(build, in_order + so_far, nodes, np.zeros(len(nodes)), slopes=slopes))
