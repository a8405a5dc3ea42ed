"""Nearest neighbours and the nearest centroid. The training rows have only private names."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor, NearestCentroid

from socbench.calculation.arrays import Floats, floats
from socbench.readers.building.answers import as_class, by_highest, votes_for
from socbench.readers.building.arithmetic import constant, divided, reduced, reduced_to_one
from socbench.readers.building.assembly import Outcome
from socbench.readers.building.builder import Builder, Features
from socbench.readers.linear import check_single_label, dense, shares_outcome
from socbench.readers.registry import model_reader, refuse

_IS_ABSOLUTE = {"euclidean": False, "l2": False, "manhattan": True, "cityblock": True, "l1": True}
# In place of a distance of 0. Such a neighbour's weight then leaves nothing of the others', as in scikit-learn.
_NEXT_TO_NOTHING = 1e-200


@model_reader.register(KNeighborsClassifier | KNeighborsRegressor)
def _neighbours(model: Any, build: Builder, features: Features) -> Outcome:
    check_single_label(model)
    metric, k, classes = model.effective_metric_, model.n_neighbors, getattr(model, "classes_", ())
    if model.effective_metric_params_.get("w") is not None:
        raise refuse(model, "weights in metric_params")
    if not isinstance(metric, str) or metric not in _IS_ABSOLUTE:
        raise refuse(model, f"p={model.p}" if metric == "minkowski" else f"metric={metric!r}")
    if model.weights not in ("uniform", "distance", None):
        raise refuse(model, "a function as weights")
    if k > model.n_samples_fit_:
        raise refuse(model, f"n_neighbors={k} and {model.n_samples_fit_} rows")
    distances = build.distances(features, dense(model._fit_X), absolute=_IS_ABSOLUTE[metric], exact=k)
    nearest, *targets = build.smallest(distances, k, model._y)
    answers = [list(each) for each in zip(*targets, strict=True)]
    if len(classes) > 2:
        answers = [votes_for(as_class(build, number, len(classes)), len(classes)) for [number] in answers]
    if model.weights != "distance":
        total = reduced(build, "plus", answers)
        return shares_outcome(total, classes, k) if len(classes) else Outcome(build.scale(total, divide=k))
    nearest = build.apply("at_least", nearest, _NEXT_TO_NOTHING)
    nearest = nearest if _IS_ABSOLUTE[metric] else build.apply("sqrt", nearest)
    total = reduced(build, "plus", [divided(build, *pair) for pair in zip(answers, nearest, strict=True)])
    if len(total) == len(classes):
        return Outcome(total, classes, "share")
    weights = build.combine("divided_by", [constant(build, 1.0)] * k, nearest)
    means = divided(build, total, reduced_to_one(build, "plus", weights))
    return shares_outcome(means, classes, 1) if len(classes) else Outcome(means)


@model_reader.register
def _nearest_centroid(model: NearestCentroid, build: Builder, features: Features) -> Outcome:
    centres, classes, priors = floats(model.centroids_), model.classes_, 2 * np.log(model.class_prior_)
    spread = np.where(model.within_class_std_dev_ == 0, 1, model.within_class_std_dev_)
    # Equal priors decide by the plain distance. All else goes by that in units of the spread within the classes.
    is_plain = np.isclose(model.class_prior_, 1 / len(classes)).all()

    def scaled() -> Features:
        return build.scale(features, divide=spread)

    if _IS_ABSOLUTE[model.metric]:
        if is_plain:
            return by_highest(
                build, build.scale(build.distances(features, centres, absolute=True), multiply=-1), classes
            )
        distances = build.distances(scaled(), centres / spread, absolute=True)
        return by_highest(
            build, build.scale(build.combine("times", distances, distances), multiply=-1, add=priors), classes
        )

    def discriminants() -> Outcome:
        return by_highest(build, _nearness(build, scaled(), centres / spread, priors), classes, "softmax")

    def decision_function() -> Features:
        if len(classes) == 2:
            return discriminants().scores
        return build.scale(build.distances(scaled(), centres / spread), multiply=-1, add=priors)

    if not is_plain:
        return replace(discriminants(), decision_function=decision_function)
    outcome = by_highest(build, _nearness(build, features, centres, 0.0), classes, "softmax")
    return replace(outcome, probability_scores=lambda: discriminants().scores, decision_function=decision_function)


def _nearness(build: Builder, features: Features, centres: Floats, priors: Floats | float) -> Features:
    """Each prior less the squared distance, but for what all classes share. That leaves a linear function."""
    middle = centres.mean(axis=0)
    away = centres - middle
    return build.linear(features, 2 * away, priors - (away * (centres + middle)).sum(axis=1))
