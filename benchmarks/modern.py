"""The families that `-m modern` adds to the paper's tables, through the hook that any plugin has."""

from dataclasses import replace

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from socbench.readers import model_reader, read_model

# From a few stumps to an ordinary model, so that each has points all along the frontier.
BOOSTING = {"n_estimators": [1, 3, 10, 30, 100], "max_depth": [1, 2, 4], "learning_rate": [0.1, 0.5, 1.0]}
NEIGHBOURS = {"n_neighbors": [1, 3, 5, 9], "weights": ["uniform", "distance"]}


class NumberedClasses(ClassifierMixin, BaseEstimator):
    """For XGBoost, which takes only 0, 1, 2 and so on as classes."""

    def __init__(self, estimator):
        self.estimator = estimator

    def fit(self, X, y):
        self.classes_, numbers = np.unique(y, return_inverse=True)
        self.estimator_ = clone(self.estimator).fit(X, numbers)
        return self

    def predict(self, X):
        return self.classes_[self.estimator_.predict(X)]

    def predict_proba(self, X):
        return self.estimator_.predict_proba(X)


@model_reader.register
def _(model: NumberedClasses, build, features):
    return replace(read_model(model.estimator_, build, features), classes=model.classes_)


def pytest_socbench_estimators(task):
    from lightgbm import LGBMClassifier, LGBMRegressor
    from xgboost import XGBClassifier, XGBRegressor

    # LightGBM's usual 20 rows in a leaf are too many for tables of 150.
    light = {"min_child_samples": 5, "verbose": -1, "n_jobs": 1}
    if task == "regression":
        # The tables report the absolute error.
        return {
            "LightGBM": (LGBMRegressor(**light), BOOSTING | {"objective": ["l2", "l1"]}),
            "XGBoost": (XGBRegressor(n_jobs=1), BOOSTING | {"objective": ["reg:squarederror", "reg:absoluteerror"]}),
            "neighbours": (KNeighborsRegressor(), NEIGHBOURS),
        }
    wrapped = {f"estimator__{name}": values for name, values in BOOSTING.items()}
    return {
        "LightGBM": (LGBMClassifier(**light), BOOSTING),
        "XGBoost": (NumberedClasses(XGBClassifier(n_jobs=1)), wrapped),
        "neighbours": (KNeighborsClassifier(), NEIGHBOURS),
        "naive Bayes": (GaussianNB(), {"var_smoothing": [1e-9, 1e-3, 0.1]}),
    }
