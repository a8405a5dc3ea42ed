"""Table 1 of the paper: the simulatability operation count (SOC) of five kinds of model."""

from collections.abc import Sequence
from functools import singledispatch
from itertools import pairwise
from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC, SVR, NuSVC, NuSVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.validation import check_is_fitted

from socbench.errors import UnsupportedModelError
from socbench.learners.trees.model_tree import LinearModelTreeRegressor
from socbench.readers.linear import LINEAR_MODELS


def linear_soc(columns: int) -> int:
    return 2 * columns - 1


def tree_soc(depth: int) -> int:
    return 2 * depth + 1


def model_tree_soc(depth: int, columns: int) -> int:
    return 2 * depth + 2 * columns + 1


def svm_soc(support_vectors: int, columns: int, kernel: str, degree: int = 3) -> int:
    kernels = {
        "linear": 2 * columns - 1,
        "poly": 2 * columns + 1 + degree,
        "sigmoid": 2 * columns + 10,
        "rbf": 3 * columns + 1,
    }
    return support_vectors * (_price(kernels, "kernel", kernel) + 2)


def mlp_soc(columns: int, hidden: Sequence[int], activation: str) -> int:
    price = _price({"relu": 1, "logistic": 4, "tanh": 9}, "activation", activation)
    widths = [columns, *hidden]
    return sum((2 * inputs + price) * neurons for inputs, neurons in pairwise(widths)) + 2 * widths[-1]


def _price(prices: dict[str, int], what: str, name: object) -> int:
    if not isinstance(name, str) or name not in prices:
        raise UnsupportedModelError(f"Table 1 has no {what} {name!r}, only {', '.join(prices)}.")
    return prices[name]


def paper_soc(model: Any) -> int:
    """The operations of one prediction by the paper's Table 1; of a `Pipeline`, its last step's.

    The formulas ignore preprocessing, classes, zero weights and a linear model's intercept.

    >>> from sklearn.tree import DecisionTreeClassifier
    >>> paper_soc(DecisionTreeClassifier(max_depth=9).fit([[0], [1]], ["no", "yes"]))
    3
    """
    if isinstance(model, Pipeline):
        return paper_soc(model[-1])
    if isinstance(model, FrozenEstimator):
        return paper_soc(model.estimator)
    if hasattr(model, "best_estimator_"):
        return paper_soc(model.best_estimator_)
    if hasattr(model, "fit"):
        check_is_fitted(model)
    return int(_formula(model))


@singledispatch
def _formula(model: object) -> int:
    raise UnsupportedModelError(
        f"Table 1 has no formula for {type(model).__name__}. It covers linear models, decision trees, "
        "linear model trees, SVMs and MLPs."
    )


@_formula.register(DecisionTreeClassifier | DecisionTreeRegressor)
def _tree(model: Any) -> int:
    return tree_soc(model.get_depth())


@_formula.register
def _model_tree(model: LinearModelTreeRegressor) -> int:
    return model_tree_soc(model.get_depth(), model.n_features_in_)


@_formula.register(SVC | NuSVC | SVR | NuSVR)
def _svm(model: Any) -> int:
    return svm_soc(len(model.support_), model.shape_fit_[-1], model.kernel, model.degree)


@_formula.register(MLPClassifier | MLPRegressor)
def _mlp(model: Any) -> int:
    hidden = [weights.shape[1] for weights in model.coefs_[:-1]]
    return mlp_soc(model.n_features_in_, hidden, model.activation)


def _linear(model: Any) -> int:
    return linear_soc(model.n_features_in_)


for _kind in LINEAR_MODELS:
    _formula.register(_kind, _linear)
