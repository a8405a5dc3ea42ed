"""Keep each sweep in pytest's cache, until something that it depends on changes."""

import ast
import inspect
import warnings
from dataclasses import asdict
from functools import cache
from importlib.metadata import version

import numpy as np
import pandas as pd
from comparisons.splits import Split
from comparisons.stock import boosting, estimators, points, sweep
from comparisons.stock.points import Point

from socbench.tracking.cases import digest

LIBRARIES = ("lightgbm", "numpy", "scikit-learn", "scipy")


@cache
def sample_counts(is_regression):
    """What socbench counts for the sweep's models on a tiny table. It changes with the rules of counting, while the
    source of the readers changes far more often."""
    x = np.linspace(0, 1, 60)
    X = pd.DataFrame({"number": x, "gaps": np.where(np.arange(60) % 7, x**2, np.nan), "text": list("abc") * 20})
    y = pd.Series(x if is_regression else np.digitize(x, [0.3, 0.7]))
    with warnings.catch_warnings(action="ignore"):
        return [(each.operations, each.numbers) for each in estimators.Estimators(Split.of(X, y)).swept()]


def fingerprint(split):
    rows = [part.to_csv(index=False) for part in (split.X, split.y, split.X_test, split.y_test)]
    # Parsed, so that a comment or a line break costs no new sweep.
    code = [ast.dump(ast.parse(inspect.getsource(each))) for each in (boosting, estimators, points, sweep, Split)]
    return digest(*rows, *code, *map(version, LIBRARIES), str(sample_counts(split.is_regression)))


def cached_sweep(split, store):
    """`store` is pytest's cache, or None where that is turned off."""
    if store is None:
        return sweep.sweep(split)
    key = f"socbench/stock/{fingerprint(split)}"
    if (kept := store.get(key, None)) is None:
        kept = asdict(sweep.sweep(split))
        store.set(key, kept)
    return sweep.Stock([Point(**each) for each in kept["frontier"]], Point(**kept["reference"]))
