"""One searched model of each kind, on a table with text, gaps, counts and fractions."""

from functools import cache

import numpy as np
import pandas as pd

from socbench import TradeoffSearchCV

_random = np.random.default_rng(0)
MOTORS = pd.DataFrame(
    {
        "rpm": _random.integers(300, 3000, 600),
        "heat": _random.normal(60, 12, 600).round(1),
        "load": np.where(_random.random(600) < 0.15, np.nan, _random.lognormal(size=600).round(2) + 0.25),
        "oil": _random.choice(["fresh", "old", "mixed", "none at all"], 600),
    }
)
_strain = (
    np.sin(MOTORS["rpm"] / 500) * MOTORS["heat"] / 40
    + np.log(MOTORS["load"].fillna(3)) / 2
    + MOTORS["oil"].map({"fresh": 0, "old": 1, "mixed": 0.4, "none at all": 2})
    + _random.normal(scale=0.2, size=600)
)
TARGETS = {
    "amount": 500 + 20 * _strain,
    "skewed": np.exp(_strain),
    "two": pd.Series(np.where(_strain > 1, "worn", "sound")),
    "many": pd.qcut(_strain, 4, ["new", "used", "worn", "broken"]).astype(str),
}
KINDS = [
    ("linear", "amount"),
    ("linear", "many"),
    ("scorecard", "two"),
    ("tree", "many"),
    ("model_tree", "skewed"),
    ("boosting", "two"),
    ("forest", "many"),
    ("distilled", "many"),
    ("distilled", "amount"),
    ("mlp", "two"),
    ("svm", "many"),
]


@cache
def searched(family, target):
    """Needs the fixture `hasty`."""
    # A machine stores its rows.
    rows = slice(200 if family == "svm" else None)
    search = TradeoffSearchCV([family], max_drop=0, max_size=1900, cv=2, random_state=0)
    search.fit(MOTORS[rows], TARGETS[target][rows])
    assert search.results_.loc[search.best_index_, "family"] == family
    return search
