"""A classifier's class and its probabilities as features, for a model that calculates on with them."""

from typing import Any

import numpy as np

from socbench.calculation.arrays import Ints, floats, ints
from socbench.calculation.decision import Link
from socbench.readers.building.arithmetic import constant, divided, reduced_to_one, worked_out
from socbench.readers.building.assembly import Outcome
from socbench.readers.building.builder import Builder, Features
from socbench.readers.building.features import Feature, Lookup, indicators


def by_highest(
    build: Builder, scores: Features, classes: Any, link: Link | None = None, factor: float = 1.0
) -> Outcome:
    """Of a score for each class. Two classes need only their difference, whose sigmoid is the softmax."""
    if len(classes) != 2:
        return Outcome(scores, classes, link, factor)
    return Outcome(build.linear(scores, [[-1, 1]]), classes, "sigmoid" if link == "softmax" else None, factor)


def class_number(build: Builder, outcome: Outcome) -> Lookup:
    """The place of the predicted class among `outcome.classes`."""
    n_classes, scores = len(outcome.classes), outcome.scores
    if n_classes == 1:
        return build.bins(constant(build, 0.0), [])
    if len(scores) == 1:
        is_above = build.bins(scores[0], [outcome.threshold])
        return is_above.mapped(lambda side: 1 - side) if outcome.is_reversed else is_above
    if outcome.votes:
        scores = votes_of_contests(build, outcome)
    _, [number] = build.smallest(build.scale(scores, multiply=-1), 1, np.arange(n_classes))
    return as_class(build, number, n_classes)


def predicted_class(build: Builder, outcome: Outcome) -> Lookup:
    """Of a member of an ensemble, whose classes are numbers."""
    return class_number(build, outcome).mapped(lambda place: floats(outcome.classes)[ints(place)])


def as_class(build: Builder, number: Feature, n_classes: int) -> Lookup:
    return build.bins(number, np.arange(n_classes - 1) + 0.5)


def votes_for(number: Lookup, n_classes: int) -> Features:
    """1 for the class of that number, and 0 for each other. Of two classes, only the second's."""
    return indicators(number, np.arange(n_classes == 2, n_classes))


def contest_signs(n_classes: int) -> Any:
    """For each class, 1 in the contests where it is the first, and −1 where it is the second."""
    first, second = np.eye(n_classes)[list(np.triu_indices(n_classes, 1))]
    return (first - second).T


def votes_of_contests(build: Builder, outcome: Outcome, above: float = 0.0) -> Features:
    signs = contest_signs(len(outcome.classes))
    won: Features = [build.bins(each, [above]) for each in worked_out(build, outcome.scores)]
    return build.linear(won, signs, (signs < 0).sum(axis=1), sparse=True)


def shares_of(build: Builder, outcome: Outcome) -> Features:
    """Each class's probability, as `Probability` gives it. Of two classes, only the second's."""
    if len(outcome.classes) == 1:
        return [constant(build, 1.0)]
    scores = probability_scores_of(outcome)
    if outcome.factor != 1:
        scores = build.scale(scores, multiply=outcome.factor)
    if outcome.link == "softmax":
        scores = worked_out(build, scores)
        highest = reduced_to_one(build, "at_least", scores)
        scores = build.apply("exp", build.combine("minus", scores, [highest] * len(scores)))
    elif outcome.link == "sigmoid":
        scores = build.apply("sigmoid", scores)
    if len(scores) == 1 or outcome.undivided:
        return scores
    return divided(build, scores, reduced_to_one(build, "plus", scores))


def probability_scores_of(outcome: Outcome) -> Features:
    return outcome.probability_scores() if outcome.probability_scores else outcome.scores


def decision_function_of(outcome: Outcome) -> Features:
    return outcome.decision_function() if outcome.decision_function else outcome.scores


def with_both(build: Builder, shares: Features) -> Features:
    """The first class's share of two, before the second's."""
    shares = worked_out(build, shares)
    return [*build.scale(shares, multiply=-1, add=1), *shares]


def among_all(build: Builder, shares: Features, places: Ints, n_classes: int, absent: float = 0.0) -> Features:
    """The shares of a member that was fitted on only some of the classes, which have these `places`."""
    if len(places) == n_classes:
        return shares
    known = dict(zip(places.tolist(), with_both(build, shares) if len(places) == 2 else shares, strict=True))
    return [known.get(place) or constant(build, absent) for place in range(n_classes == 2, n_classes)]
