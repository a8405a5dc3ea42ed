"""With `-m alarms`: the score's two tolerances, on tables that played no part in the design of either."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from comparisons.gate_alarms import Alarms
from comparisons.practice_tables import load
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from socbench.plugin.validation import Validation
from socbench.tracking.cases import Case

pytestmark = pytest.mark.alarms

MAE, FIXED_TOLERANCE, TRIES = "neg_mean_absolute_error", 0.025, 10
SCORINGS = {
    "servo": [MAE],
    "auto_mpg": [MAE],
    "friedman": [MAE],
    "heavy_noise": [MAE],
    "iris": ["accuracy"],
    "digits": ["accuracy"],
    "smooth_classes": ["accuracy"],
    "breast_cancer": ["accuracy", "roc_auc"],
    "clusters": ["accuracy", "roc_auc"],
}
# The seeds with which the noise is measured must not be the ones that test it.
SEEDS = range(100, 100 + TRIES)
# Three deviations of ten scores are exceeded once in a hundred tries. This allows one case to be unlucky.
MOST_FALSE_ALARMS = 0.2


def made(kind, scoring, seed=0):
    is_regression = scoring == MAE
    if kind == "linear":
        return make_pipeline(StandardScaler(), Ridge() if is_regression else RidgeClassifier())
    if kind == "tree":
        return (DecisionTreeRegressor if is_regression else DecisionTreeClassifier)(max_depth=5, random_state=seed)
    forest = RandomForestRegressor if is_regression else RandomForestClassifier
    return forest(10, max_depth=6, max_features="sqrt", random_state=seed)


@pytest.mark.parametrize("kind", ["linear", "tree", "forest"])
@pytest.mark.parametrize(("name", "scoring"), [(name, each) for name, own in SCORINGS.items() for each in own])
def test_alarms(name, scoring, kind, soc_record):
    X, y = load(name)
    X, y = pd.get_dummies(X).astype(float).pipe(lambda X: X.fillna(X.median())).to_numpy(), y.to_numpy()
    model = made(kind, scoring)
    # A fiftieth of the rows is held back, to be added later.
    everything = np.random.default_rng(0).permutation(len(y))
    rows, spare = np.split(everything, [len(y) - len(y) // 50])
    pinned = Validation(model, X[rows], y[rows], scoring)
    old, noise = Case(**pinned.figures), pinned.noise()

    def shuffled(seed, values=rows):
        return np.random.default_rng(seed).permutation(values)

    def on(rows):
        return model, X[rows], y[rows]

    best = made("forest", scoring).set_params(n_estimators=50).fit(X, y).feature_importances_.argmax()
    harmless = {
        "shuffled rows": [on(shuffled(seed)) for seed in SEEDS],
        "2% of the rows removed": [on(rows[~np.isin(rows, shuffled(seed)[: len(spare)])]) for seed in SEEDS],
        "2% more rows": [on(np.insert(rows, shuffled(seed, len(rows))[: len(spare)], spare)) for seed in SEEDS],
    }
    if kind != "linear":
        harmless["another seed"] = [(made(kind, scoring, seed), X[rows], y[rows]) for seed in SEEDS]
    harmful = {
        "the best column dropped": [(model, np.delete(X[rows], best, axis=1), y[rows])],
        "shuffled labels": [(model, X[rows], y[shuffled(seed)]) for seed in SEEDS[:3]],
    }
    found = {}
    for change, tries in (harmless | harmful).items():
        cases = [Case(**Validation(*each, scoring).figures) for each in tries]
        failed = [
            sum(case.score < replace(case, score_tolerance=tolerance).limits(old).score for case in cases)
            for tolerance in (FIXED_TOLERANCE, noise)
        ]
        found[change] = Alarms(name, kind, scoring, change, change in harmful, len(tries), *failed)
    soc_record(*found.values())
    assert found["shuffled labels"].noise == found["shuffled labels"].tries
    assert sum(found[change].noise for change in harmless) <= MOST_FALSE_ALARMS * TRIES * len(harmless)
