"""The tables on which the search is compared with its peers."""

import os
import time
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification, make_friedman1
from sklearn.model_selection import KFold, StratifiedKFold, train_test_split

from socbench import TradeoffSearchCV
from socbench.data.datasets import DATASETS
from socbench.errors import MissingDatasetError

MOST_TRAINING_ROWS = 4000


def smooth_classes(rows=5000):
    """26 classes, each a curved sheet in 16 dimensions."""
    random = np.random.default_rng(1)
    y, hidden = np.arange(rows) % 26, random.normal(size=(rows, 3))
    sheets = np.einsum("ij,ijk->ik", hidden, random.normal(size=(26, 3, 8))[y]) * 0.6 + random.normal(size=(26, 8))[y]
    return np.tanh(sheets @ random.normal(size=(8, 16)) / 4) + random.normal(scale=0.08, size=(rows, 16)), y


def heavy_noise(rows=4000):
    """Correlated columns, and skewed noise that grows with the target: the median is far from the mean."""
    random = np.random.default_rng(2)
    X = random.normal(size=(rows, 1)) + 0.5 * random.normal(size=(rows, 8))
    signal = 4 + 2 * np.tanh(X[:, 0]) + (X[:, 1] - X[:, 2]) * (1 + 0.4 * X[:, 0]) + np.abs(X[:, 3] - X[:, 4])
    return X, signal + np.abs(signal) * random.exponential(0.3, rows)


def frames(make):
    return lambda: tuple(kind(part) for kind, part in zip((pd.DataFrame, pd.Series), make(), strict=True))


def practice(path):
    table = pd.read_csv(path, keep_default_na=False, na_values=[""])
    return table.iloc[:, :-1], table.iloc[:, -1]


TABLES = {
    **{name: dataset.load for name, dataset in DATASETS.items()},
    "friedman": frames(lambda: make_friedman1(3000, noise=1, random_state=0)),
    "heavy_noise": frames(heavy_noise),
    "clusters": frames(lambda: make_classification(3000, 20, n_informative=6, n_clusters_per_class=4, random_state=0)),
    "smooth_classes": frames(smooth_classes),
}
if folder := os.environ.get("SOCBENCH_PRACTICE"):
    TABLES |= {
        path.name.split(".")[0]: lambda path=path: practice(path) for path in sorted(Path(folder).glob("*.csv*"))
    }


def split(name):
    """Training rows, test rows, the scoring and the folds that every method gets."""
    X, y = TABLES[name]()
    X = X.rename(columns=str)
    is_regression = y.dtype.kind == "f" or (y.dtype.kind == "i" and y.nunique() > 30)
    n_train = min(len(y) * 4 // 5, MOST_TRAINING_ROWS)
    X, X_test, y, y_test = train_test_split(
        X, y, train_size=n_train, stratify=None if is_regression else y, random_state=0
    )
    folds = list((KFold if is_regression else StratifiedKFold)(5, shuffle=True, random_state=0).split(X, y))
    return X, y, X_test, y_test, "neg_mean_absolute_error" if is_regression else "accuracy", folds


@cache
def start_workers():
    """Beforehand, so that neither side's time includes that."""
    TradeoffSearchCV(n_jobs=2).fit(*DATASETS["iris"].load())


@cache
def searched(name):
    """The table as `split` gives it, our search of it, and the seconds that the search took."""
    try:
        X, y, _, _, scoring, folds = table = split(name)
    except MissingDatasetError as command:
        pytest.skip(f"run `{command}`")
    start_workers()
    started = time.perf_counter()
    search = TradeoffSearchCV(scoring=scoring, cv=folds, n_jobs=2, random_state=0).fit(X, y)
    return table, search, time.perf_counter() - started
