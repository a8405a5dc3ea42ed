"""The one division of a table into training rows and test rows, which every side of a comparison gets."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from sklearn.model_selection import KFold, StratifiedKFold, train_test_split

from socbench.reporting.units import Unit

MOST_ROWS = 4000  # on each side
TRAINING_SHARE = 0.75
MOST_CLASSES = 26  # a target with more different numbers is an amount


@dataclass(frozen=True)
class Split:
    X: pd.DataFrame
    y: pd.Series
    X_test: pd.DataFrame
    y_test: pd.Series
    is_regression: bool

    @classmethod
    def of(cls, X, y, seed=0):
        n_train = min(int(TRAINING_SHARE * len(y)), MOST_ROWS)
        n_test = min(len(y) - n_train, MOST_ROWS)
        X = X.rename(columns=str)
        train, test = train_test_split(np.arange(len(y)), train_size=n_train, test_size=n_test, random_state=seed)
        test = test[is_familiar(X.iloc[test], X.iloc[train])]
        is_regression = is_numeric_dtype(y) and y.nunique() > MOST_CLASSES
        return cls(X.iloc[train], y.iloc[train], X.iloc[test], y.iloc[test], is_regression)

    @property
    def scoring(self):
        return "neg_mean_absolute_error" if self.is_regression else "accuracy"

    @property
    def unit(self):
        return Unit.named(self.scoring)

    @property
    def folds(self):
        kind = KFold if self.is_regression else StratifiedKFold
        return list(kind(5, shuffle=True, random_state=0).split(self.X, self.y))

    def error(self, predicted, truth=None):
        """The mean absolute error, or the share of wrong classes. Without `truth`, that of the test rows."""
        truth = np.asarray(self.y_test if truth is None else truth)
        return float(np.mean(abs(predicted - truth) if self.is_regression else predicted != truth))


def is_familiar(rows, training):
    """A category or a gap that training never had would only compare the two sides' fallbacks."""

    def cells(column):
        known = training[column.name]
        return column.notna() | known.hasnans if is_numeric_dtype(known) else column.isin(known)

    return rows.apply(cells).all(axis=1).to_numpy()
