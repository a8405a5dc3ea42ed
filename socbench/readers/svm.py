"""Support vector machines with a kernel, and kernel ridge."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.kernel_ridge import KernelRidge
from sklearn.svm import SVC, SVR, NuSVC, NuSVR

from socbench.readers.building.answers import contest_signs, votes_of_contests
from socbench.readers.building.arithmetic import worked_out
from socbench.readers.building.assembly import Outcome
from socbench.readers.building.builder import Builder, Features
from socbench.readers.building.tree_builder import add_constant
from socbench.readers.linear import dense
from socbench.readers.registry import model_reader, refuse

# "Above this" is "at least 0".
JUST_BELOW_ZERO = math.nextafter(0, -1)
_POLYNOMIAL = ("poly", "polynomial")


@model_reader.register(SVC | NuSVC | SVR | NuSVR)
def _svm(model: Any, build: Builder, features: Features) -> Outcome:
    _check_kernel(model)
    classes = getattr(model, "classes_", ())
    if len(classes) and len(model.n_support_) != len(classes):
        # It leaves that class out of the fit, and then names the others wrongly.
        raise refuse(model, "a class whose rows all have weight 0")
    if not len(model.support_):
        return Outcome(add_constant(build, model.intercept_), classes)
    # The gamma that "scale" came to has no public name.
    kernels = _kernels(model, build, features, dense(model.support_vectors_), model._gamma)
    if len(classes) <= 2:
        scores = build.linear(kernels, dense(model.dual_coef_), model.intercept_)
        return Outcome(scores, classes, threshold=JUST_BELOW_ZERO)
    if model.break_ties:
        raise refuse(model, "break_ties=True")
    outcome = Outcome(
        build.linear(kernels, _contest_weights(model), model.intercept_, sparse=True), classes, votes=True
    )
    if model.decision_function_shape == "ovo":
        return outcome
    return replace(outcome, decision_function=lambda: _scores_by_class(build, outcome))


def _scores_by_class(build: Builder, outcome: Outcome) -> Features:
    """Each class's votes, and its summed margins squeezed to within a third of a vote."""
    votes = votes_of_contests(build, outcome, above=JUST_BELOW_ZERO)
    margins = worked_out(build, build.linear(outcome.scores, contest_signs(len(outcome.classes)), sparse=True))
    squeezed = build.combine("divided_by", margins, build.scale(build.apply("abs", margins), multiply=3, add=3))
    return build.combine("plus", votes, squeezed)


@model_reader.register
def _kernel_ridge(model: KernelRidge, build: Builder, features: Features) -> Outcome:
    _check_kernel(model)
    gamma = 1 / len(features) if model.gamma is None else model.gamma
    kernels = _kernels(model, build, features, dense(model.X_fit_), gamma)
    return Outcome(build.linear(kernels, model.dual_coef_.reshape(len(kernels), -1).T))


def _check_kernel(model: Any) -> None:
    if model.kernel not in ("linear", "sigmoid", "rbf", "laplacian", *_POLYNOMIAL):
        raise refuse(model, f"the kernel {getattr(model.kernel, '__name__', model.kernel)!r}")
    if model.kernel in _POLYNOMIAL and model.degree % 1:
        raise refuse(model, f"degree={model.degree}")


def _kernels(model: Any, build: Builder, features: Features, vectors: Any, gamma: float) -> Features:
    if model.kernel in ("rbf", "laplacian"):
        distances = build.distances(features, vectors, absolute=model.kernel == "laplacian")
        return build.apply("exp", build.apply("times", distances, -gamma))
    if model.kernel == "linear":
        return build.linear(features, vectors)
    if build.fold:
        shifted = build.linear(features, vectors * gamma, np.full(len(vectors), model.coef0))
    else:
        shifted = build.scale(build.linear(features, vectors), multiply=gamma, add=model.coef0)
    return build.apply("power", shifted, model.degree) if model.kernel in _POLYNOMIAL else build.apply("tanh", shifted)


def _contest_weights(model: Any) -> Any:
    """Each vector's weight in each contest of two classes. It has one for every class but its own."""
    n, dual = len(model.classes_), dense(model.dual_coef_)
    contest = np.zeros((n, n), dtype=np.intp)
    contest[np.triu_indices(n, 1)] = np.arange(n * (n - 1) // 2)
    own_contests = (contest + contest.T)[~np.eye(n, dtype=bool)].reshape(n, n - 1)
    weights = np.zeros((n * (n - 1) // 2, dual.shape[1]))
    weights[np.repeat(own_contests, model.n_support_, axis=0).T, np.arange(dual.shape[1])] = dual
    return weights
