"""A peer: Optuna's multi-objective search for score and `soc`, on scikit-learn's own estimators."""

import time
import warnings
from statistics import fmean, median_high

from joblib import Parallel, delayed
from sklearn import ensemble, linear_model, neural_network, tree
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.metrics import get_scorer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from socbench import size, soc
from socbench.paper.preprocessing import ordinal_encoding


def suggest(trial, is_regression):
    kind, own = (
        trial.suggest_categorical("kind", ["tree", "l1", "boosting", "mlp"]),
        "Regressor" if is_regression else "Classifier",
    )
    if kind == "tree":
        options = {
            "max_depth": trial.suggest_int("depth", 1, 16),
            "min_samples_leaf": trial.suggest_int("leaf", 1, 50, log=True),
        }
        model = getattr(tree, f"DecisionTree{own}")(**options)
    elif kind == "l1":
        alpha = trial.suggest_float("alpha", 1e-4, 1, log=True)
        model = (
            linear_model.Lasso(alpha)
            if is_regression
            else linear_model.LogisticRegression(C=1e-3 / alpha, l1_ratio=1, solver="saga")
        )
    elif kind == "boosting":
        model = getattr(ensemble, f"HistGradientBoosting{own}")(
            max_iter=trial.suggest_int("trees", 1, 200, log=True),
            max_depth=trial.suggest_int("levels", 1, 8),
            learning_rate=trial.suggest_float("rate", 0.05, 1, log=True),
        )
    else:
        model = getattr(neural_network, f"MLP{own}")(
            hidden_layer_sizes=[trial.suggest_int("width", 1, 64, log=True)],
            activation=trial.suggest_categorical("activation", ["relu", "logistic", "tanh"]),
            alpha=trial.suggest_float("decay", 1e-3, 10, log=True),
            solver="lbfgs",
        )
    model = make_pipeline(ordinal_encoding(), StandardScaler(), model.set_params(random_state=0))
    return TransformedTargetRegressor(model, transformer=StandardScaler()) if is_regression else model


def on_fold(model, X, y, scoring, train, test):
    with warnings.catch_warnings(action="ignore"):
        fitted = clone(model).fit(X.iloc[train], y.iloc[train])
    return get_scorer(scoring)(fitted, X.iloc[test], y.iloc[test]), soc(fitted), size(fitted)


def optunas_choice(X, y, scoring, folds, seconds=60):
    """The cheapest trial within 1% of its best, in the form of `grid_choice`."""
    import optuna

    is_regression, trials = scoring.startswith("neg_"), []

    def objective(trial):
        model = suggest(trial, is_regression)
        scores, counts, sizes = zip(
            *Parallel(2)(delayed(on_fold)(model, X, y, scoring, *fold) for fold in folds), strict=True
        )
        trials.append(
            {
                "family": trial.params["kind"],
                "score": fmean(scores),
                "count": median_high(counts),
                "size": median_high(sizes),
                "model": model,
            }
        )
        return fmean(scores), median_high(counts)

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    started = time.perf_counter()
    optuna.create_study(directions=["maximize", "minimize"], sampler=optuna.samplers.TPESampler(seed=0)).optimize(
        objective, timeout=seconds
    )
    best = max(each["score"] for each in trials)
    choice = min(
        (each for each in trials if each["score"] >= (1.01 * best if is_regression else best - 0.01)),
        key=lambda each: each["count"],
    )
    with warnings.catch_warnings(action="ignore"):
        return choice | {"model": choice["model"].fit(X, y), "seconds": time.perf_counter() - started}
