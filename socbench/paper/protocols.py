"""Phase I's preprocessing and folds, as the paper did them and without the leak."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.model_selection import KFold, StratifiedKFold, train_test_split
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from socbench.data.datasets import Task
from socbench.paper.preprocessing import VIFFilter, ordinal_encoding, within_residual_limit, within_z_limit
from socbench.search.folds import Fold

PROTOCOLS = {"paper": "paper's protocol", "leak_free": "leak-free"}  # with their titles
N_FOLDS = 5
HOLDOUT_SHARE = 0.25
SEED = 0


@dataclass(frozen=True)
class Prepared:
    """A data set under one protocol."""

    folds: list[Fold]
    whole: Fold  # all the rows of the folds; its test rows are the holdout, if there is one
    dropped_columns: list[str]


def paper_protocol(X: pd.DataFrame, y: pd.Series, task: Task, collinear: list[str] | None) -> Prepared:
    """Filter the whole table, test rows included, and cut it into five folds in file order.

    `collinear` names the columns to drop, in place of those that the VIF filter would pick.
    """
    complete = X.notna().all(axis=1)
    if task == "regression":
        whole = _filter_and_fit(X[complete], y[complete], _column_filter(X, collinear))
    elif complete.all() and all(dtype.kind in "biuf" for dtype in X.dtypes):
        whole = Fold(X.to_numpy(float), y.to_numpy())
    else:
        encoding = ordinal_encoding()
        whole = Fold(encoding.fit_transform(X), y.to_numpy(), preparation=encoding)
    splitter = (KFold if task == "regression" else StratifiedKFold)(N_FOLDS)
    folds = [
        Fold(whole.X[train], whole.y[train], whole.X[test], whole.y[test], whole.preparation)
        for train, test in splitter.split(whole.X, whole.y)
    ]
    return Prepared(folds, whole, _dropped(X, whole))


def leak_free_protocol(X: pd.DataFrame, y: pd.Series, task: Task) -> Prepared:
    """Set a holdout aside, shuffle the rest into five folds, and fit every step on training rows."""

    def prepare(train: np.ndarray, test: np.ndarray) -> Fold:
        if task == "regression":
            fold = _filter_and_fit(X.iloc[train], y.iloc[train], VIFFilter())
        else:
            scaling = _encoding_and_scaling()
            fold = Fold(scaling.fit_transform(X.iloc[train]), y.to_numpy()[train], preparation=scaling)
        return replace(fold, X_test=fold.preparation.transform(X.iloc[test]), y_test=y.to_numpy()[test])

    strata = y if task == "classification" else None
    rest, holdout = train_test_split(np.arange(len(y)), test_size=HOLDOUT_SHARE, stratify=strata, random_state=SEED)
    splitter = (KFold if task == "regression" else StratifiedKFold)(N_FOLDS, shuffle=True, random_state=SEED)
    folds = [prepare(rest[train], rest[test]) for train, test in splitter.split(rest, y.iloc[rest])]
    whole = prepare(rest, holdout)
    return Prepared(folds, whole, _dropped(X, whole))


def _encoding_and_scaling() -> Pipeline:
    return make_pipeline(ordinal_encoding(), StandardScaler())


def _filter_and_fit(X: pd.DataFrame, y: pd.Series, selector: object) -> Fold:
    """Encode, scale, drop rows by z-score, drop columns, and drop rows by residual."""
    scaling = _encoding_and_scaling()
    scaled, target = scaling.fit_transform(X), y.to_numpy(float)
    typical = within_z_limit(np.column_stack([scaled, target]))
    preparation = Pipeline([*scaling.steps, ("select", selector)])
    selected, target = preparation[-1].fit_transform(scaled[typical]), target[typical]
    close = within_residual_limit(selected, target)
    return Fold(selected[close], target[close], preparation=preparation)


def _column_filter(X: pd.DataFrame, collinear: list[str] | None) -> object:
    if collinear is None:
        return VIFFilter()
    encoded = list(ordinal_encoding().fit(X).get_feature_names_out())
    dropped = ("collinear", "drop", [encoded.index(name) for name in collinear])
    return ColumnTransformer([dropped], remainder="passthrough", verbose_feature_names_out=False)


def _dropped(X: pd.DataFrame, whole: Fold) -> list[str]:
    kept = set(X.columns if whole.preparation is None else whole.preparation.get_feature_names_out())
    return [name for name in X.columns if name not in kept]
