"""Every table that a comparison can ask for by name: the paper's, the real ones, the user's own and synthetic ones."""

import os
import time
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from comparisons.real_tables import REAL_TABLES, TUNED_ON
from comparisons.splits import Split
from sklearn.datasets import make_classification, make_friedman1

from socbench import TradeoffSearchCV
from socbench.data.datasets import DATASETS
from socbench.errors import MissingDatasetError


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


def read_own(path):
    table = pd.read_csv(path, keep_default_na=False, na_values=[""])
    return table.iloc[:, :-1], table.iloc[:, -1]


def own_tables():
    """The CSV files in the folder that SOCBENCH_PRACTICE names. The target is the last column."""
    folder = os.environ.get("SOCBENCH_PRACTICE")
    paths = sorted(Path(folder).glob("*.csv*")) if folder else []
    # The prefix keeps a file from taking the place, and the credit, of a table with the same name.
    return {f"own_{path.name.split('.')[0]}": partial(read_own, path) for path in paths}


OWN_TABLES = own_tables()
TABLES = {
    **{name: table.load for name, table in (DATASETS | REAL_TABLES).items()},
    **OWN_TABLES,
    "friedman": frames(lambda: make_friedman1(3000, noise=1, random_state=0)),
    "heavy_noise": frames(heavy_noise),
    "clusters": frames(lambda: make_classification(3000, 20, n_informative=6, n_clusters_per_class=4, random_state=0)),
    "smooth_classes": frames(smooth_classes),
}


def is_held_out(name):
    """Whether the table played no part in tuning the search. The paper's and the synthetic ones did."""
    return name in OWN_TABLES or name in REAL_TABLES.keys() - TUNED_ON


def load(name):
    """The test is skipped if the table has to be fetched or installed first."""
    try:
        return TABLES[name]()
    except MissingDatasetError as command:
        pytest.skip(f"run `{command}`")


def split_of(name):
    return Split.of(*load(name))


@cache
def start_workers():
    """Beforehand, so that neither side's time includes that."""
    TradeoffSearchCV(n_jobs=2).fit(*DATASETS["iris"].load())


def timed_search(split, **options):
    """Our search of the training rows, and the seconds that it took."""
    start_workers()
    started = time.perf_counter()
    search = TradeoffSearchCV(scoring=split.scoring, n_jobs=2, random_state=0, **options).fit(split.X, split.y)
    return search, time.perf_counter() - started


@cache
def searched(name):
    """The table's split, our search on the folds that the peers get, and its seconds."""
    split = split_of(name)
    return split, *timed_search(split, cv=split.folds)
