"""Support vector machines with a kernel."""

import math
from typing import Any

import numpy as np
from sklearn.svm import SVC, SVR, NuSVC, NuSVR

from socbench.readers.building.assembly import Outcome
from socbench.readers.building.builder import Builder, Features
from socbench.readers.building.tree_builder import add_constant
from socbench.readers.linear import dense
from socbench.readers.registry import model_reader, refuse

# "Above this" is "at least 0".
JUST_BELOW_ZERO = math.nextafter(0, -1)


@model_reader.register(SVC | NuSVC | SVR | NuSVR)
def _svm(model: Any, build: Builder, features: Features) -> Outcome:
    if model.kernel not in ("linear", "poly", "sigmoid", "rbf"):
        raise refuse(model, f"the kernel {getattr(model.kernel, '__name__', model.kernel)!r}")
    classes = getattr(model, "classes_", ())
    if len(classes) and len(model.n_support_) != len(classes):
        # It leaves that class out of the fit, and then names the others wrongly.
        raise refuse(model, "a class whose rows all have weight 0")
    if not len(model.support_):
        return Outcome(add_constant(build, model.intercept_), classes)
    kernels = _kernels(model, build, features)
    if len(classes) <= 2:
        scores = build.linear(kernels, dense(model.dual_coef_), model.intercept_)
        return Outcome(scores, classes, threshold=JUST_BELOW_ZERO)
    if model.break_ties:
        raise refuse(model, "break_ties=True")
    return Outcome(build.linear(kernels, _contest_weights(model), model.intercept_, sparse=True), classes, votes=True)


def _kernels(model: Any, build: Builder, features: Features) -> Features:
    # The gamma that "scale" came to has no public name.
    vectors, gamma = dense(model.support_vectors_), model._gamma
    if model.kernel == "rbf":
        return build.apply("exp", build.apply("times", build.distances(features, vectors), -gamma))
    if model.kernel == "linear":
        return build.linear(features, vectors)
    if build.fold:
        shifted = build.linear(features, vectors * gamma, np.full(len(vectors), model.coef0))
    else:
        shifted = build.scale(build.linear(features, vectors), multiply=gamma, add=model.coef0)
    return build.apply("power", shifted, model.degree) if model.kernel == "poly" else build.apply("tanh", shifted)


def _contest_weights(model: Any) -> Any:
    """Each vector's weight in each contest of two classes. It has one for every class but its own."""
    n, dual = len(model.classes_), dense(model.dual_coef_)
    contest = np.zeros((n, n), dtype=np.intp)
    contest[np.triu_indices(n, 1)] = np.arange(n * (n - 1) // 2)
    own_contests = (contest + contest.T)[~np.eye(n, dtype=bool)].reshape(n, n - 1)
    weights = np.zeros((n * (n - 1) // 2, dual.shape[1]))
    weights[np.repeat(own_contests, model.n_support_, axis=0).T, np.arange(dual.shape[1])] = dual
    return weights
