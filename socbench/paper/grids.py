"""The estimators of the paper, and the grids that sweep their accuracy and their count.

The paper prints no grid. These are the same for every data set of a task and for both protocols.
"""

from typing import Any

from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.svm import SVC, SVR, NuSVC, NuSVR
from sklearn.tree import DecisionTreeClassifier

from socbench.data.datasets import Task
from socbench.learners.trees.model_tree import LinearModelTreeRegressor
from socbench.search.families import Family, GridFamily, UnionFamily

FAMILY_NAMES: dict[Task, tuple[str, ...]] = {
    "regression": ("lmt", "mlp", "svr", "linear", "constant"),
    "classification": ("dt", "rf", "mlp", "svm", "constant"),
}
# These have no parameter that trades accuracy for operations.
UNSWEPT = ("linear", "constant")
ACTIVATIONS = ["relu", "logistic", "tanh"]
KERNELS = ["linear", "poly", "sigmoid", "rbf"]
SEED = 0
# libsvm has no limit of its own, and a linear kernel on unscaled columns can run for minutes.
SVM_ITERATIONS = 50_000


def paper_families(task: Task, X: Any) -> dict[str, Family]:
    """The families by name. `X` only sets the unit of gamma, as scikit-learn's "scale" does."""
    gammas = [float(f"{step / (X.shape[1] * X.var()):.2g}") for step in (0.05, 0.2, 0.6, 2)]
    families = _regressors(gammas) if task == "regression" else _classifiers(gammas)
    return {family.name: family for family in families}


def _regressors(gammas: list[float]) -> list[Family]:
    growth = {"max_depth": [1, 2, 3, 4, 5, 6], "min_samples_leaf": [4, 16, 48], "alpha": [1, 30]}
    pruning: list[dict[str, Any]] = [
        {"prune": [True], "smoothing": [0, 15], "clip": [False, True]},
        {"prune": [False], "smoothing": [1], "clip": [False, True]},
    ]
    networks = [
        {
            "solver": ["lbfgs"],
            "alpha": [0.3],
            "hidden_layer_sizes": [(1,), (2,), (4,), (8,), (16,)],
            "activation": ACTIVATIONS,
        },
        {"solver": ["lbfgs"], "alpha": [0.3], "hidden_layer_sizes": [(16, 16), (32, 32)], "activation": ["relu"]},
        {"solver": ["adam"], "hidden_layer_sizes": [(2,)], "activation": ACTIVATIONS},
    ]
    svr = [
        {"kernel": ["rbf"], "C": [1, 10, 100], "gamma": gammas, "epsilon": [0.01]},
        {"kernel": KERNELS, "C": [1], "epsilon": [0.1]},
    ]
    nu_svr = [
        {"kernel": KERNELS, "nu": [0.05, 0.1, 0.2, 0.4, 0.7], "C": [1]},
        {"kernel": ["rbf"], "nu": [0.05, 0.1, 0.2, 0.4, 0.7], "C": [10, 100], "gamma": gammas[1:3]},
    ]
    return [
        GridFamily.of("lmt", LinearModelTreeRegressor(), [growth | options for options in pruning]),
        GridFamily.of("mlp", MLPRegressor(random_state=SEED), networks),
        _svms("svr", SVR, svr, NuSVR, nu_svr),
        GridFamily.of("linear", LinearRegression(), {}),
        GridFamily.of("constant", DummyRegressor(strategy="median"), {}),
    ]


def _classifiers(gammas: list[float]) -> list[Family]:
    trees = {"max_depth": [*range(1, 13), 16], "criterion": ["gini", "entropy"]}
    forests: list[dict[str, Any]] = [
        {"max_depth": [4, None]},
        {"max_features": [2], "bootstrap": [False]},
    ]
    networks = [
        {
            "hidden_layer_sizes": [(1,), (2,), (4,), (6,), (12,), (24,), (64,)],
            "activation": ["relu"],
        },
        {"hidden_layer_sizes": [(12,)], "activation": ["logistic", "tanh"]},
        {"hidden_layer_sizes": [(2,), (4,), (12,)], "activation": ["relu"], "alpha": [10]},
    ]
    svc = [
        {"kernel": ["rbf"], "C": [1, 4.64, 21.5, 100], "gamma": gammas},
        {"kernel": ["linear"], "C": [1, 4.64, 21.5, 100, 1000]},
        {"kernel": ["poly", "sigmoid"], "C": [1]},
    ]
    nu_svc = [
        {"kernel": KERNELS, "nu": [0.02, 0.05, 0.1, 0.5]},
        {"kernel": ["linear"], "nu": [0.2, 0.3, 0.55]},
    ]
    return [
        GridFamily.of("dt", DecisionTreeClassifier(random_state=SEED), trees),
        GridFamily.of("rf", RandomForestClassifier(random_state=SEED), forests),
        GridFamily.of("mlp", MLPClassifier(solver="lbfgs", alpha=1, random_state=SEED), networks),
        _svms("svm", SVC, svc, NuSVC, nu_svc),
        GridFamily.of("constant", DummyClassifier(strategy="most_frequent"), {}),
    ]


def _svms(name: str, by_c: type, c_grid: Any, by_nu: type, nu_grid: Any) -> Family:
    return UnionFamily(
        name,
        [
            GridFamily.of(name, by_c(max_iter=SVM_ITERATIONS), c_grid),
            GridFamily.of(name, by_nu(max_iter=SVM_ITERATIONS), nu_grid),
        ],
    )
