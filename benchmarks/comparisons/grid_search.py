"""A peer: GridSearchCV over the paper's kinds of model, which chooses the cheapest within 1% of its best.

The grids are this file's own. They are not the paper's, nor those with which the suite reproduces it.
"""

import time
import warnings

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR, NuSVC, NuSVR
from sklearn.tree import DecisionTreeClassifier

from socbench import LinearModelTreeRegressor, paper_soc, size, soc
from socbench.paper.preprocessing import ordinal_encoding


def grids(is_regression, columns):
    by_c, by_nu, network = (SVR, NuSVR, MLPRegressor) if is_regression else (SVC, NuSVC, MLPClassifier)
    trees = (DecisionTreeClassifier(random_state=0), {"max_depth": [*range(1, 13), 16, 20]})
    layers = [(2,), (8,), (32,), (100,), (32, 32)]
    return [
        (LinearModelTreeRegressor(), {"max_depth": [1, 2, 3, 4, 5, 6]}) if is_regression else trees,
        (network(max_iter=300, random_state=0), {"hidden_layer_sizes": layers, "activation": ["relu", "tanh"]}),
        (by_c(), {"C": [1, 10, 100], "gamma": [0.3 / columns, 1 / columns, 3 / columns]}),
        (by_c(), {"kernel": ["linear", "poly"]}),
        (by_nu(), {"nu": [0.1, 0.3]}),
    ]


def lower_count(model, *_):
    return min(paper_soc(getattr(model, "regressor_", model)), soc(model))


def median_over_folds(table, name):
    return table.filter(regex=rf"split\d+_test_{name}").quantile(0.5, axis=1, interpolation="higher")


def grid_choice(X, y, scoring, folds):
    """The chosen candidate's score, count, size and refitted model, and the seconds that all of it took."""
    is_regression = scoring.startswith("neg_")
    model = Pipeline([("encode", ordinal_encoding()), ("scale", StandardScaler()), ("model", None)])
    if is_regression:
        model = TransformedTargetRegressor(model, transformer=StandardScaler())
    step = "regressor__model" if is_regression else "model"
    grid = [
        {step: [estimator], **{f"{step}__{name}": values for name, values in own.items()}}
        for estimator, own in grids(is_regression, X.shape[1])
    ]
    scorers = {"score": scoring, "count": lower_count, "size": lambda fitted, *_: size(fitted)}
    started = time.perf_counter()
    with warnings.catch_warnings(action="ignore"):
        table = pd.DataFrame(
            GridSearchCV(model, grid, scoring=scorers, cv=folds, n_jobs=2, refit=False).fit(X, y).cv_results_
        )
        table = table.assign(
            score=table["mean_test_score"], **{n: median_over_folds(table, n) for n in ("count", "size")}
        )
        best = np.nanmax(table["score"])
        within = table[table["score"] >= (1.01 * best if is_regression else best - 0.01) - 1e-12]
        choice = within.sort_values(["count", "score"], ascending=[True, False]).iloc[0]
        fitted = clone(model).set_params(**clone(choice["params"], safe=False)).fit(X, y)
    return {
        "family": type(choice["params"][step]).__name__,
        **{name: float(choice[name]) for name in ("score", "count", "size")},
        "model": fitted,
        "seconds": time.perf_counter() - started,
    }
