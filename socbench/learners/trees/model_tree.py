"""A regression tree with linear leaves, after Quinlan's M5."""

from copy import copy
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_array, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from socbench.errors import InputError
from socbench.learners.gram import Floats, Ints
from socbench.learners.trees.growth import Grower
from socbench.learners.trees.pruning import cut, flatten

# The parameters that act on a tree after it has grown.
FINISHING_PARAMETERS = frozenset({"max_depth", "prune", "smoothing", "clip"})


class LinearModelTreeRegressor(RegressorMixin, BaseEstimator):
    """A regression tree with a linear model in each leaf.

    Each split is the one whose two linear models fit best.

    Parameters
    ----------
    max_depth : int, default=5
        The most splits on a path. 0 gives one linear model.
    min_samples_leaf : float, default=10
        The fewest rows in a leaf. A row of weight 3 counts as three rows.
    alpha : float, default=5.0
        Ridge penalty on the standardised slopes, as a multiple of each node's residual variance.
    prune : bool, default=True
        Replace a subtree by its root's linear model where that promises no more error on new rows.
    smoothing : float, default=0.0
        Blend each leaf with its ancestors, as if each brought this many rows. M5 uses 15.
        The blend is folded into the leaves, so a prediction costs no more.
    clip : bool, default=False
        Keep each prediction within the range of the leaf's training targets.
    max_bins : int, default=32
        Splits are tried between this many bins of each column.
    max_regressors : int or None, default=16
        On a wider table, the linear models use only this many columns, chosen by forward
        selection. Splits use every column. None sets no limit.

    Attributes
    ----------
    tree_ : ModelTree
        Arrays over the nodes, in the data's own units: `feature`, `threshold`, `children_left`,
        `children_right`, `intercept`, `coef`, `low`, `high` and `depth`.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only where `X` had column names.

    Examples
    --------
    >>> X = [[x] for x in range(-15, 15)]
    >>> model = LinearModelTreeRegressor().fit(X, [abs(x + 0.5) for [x] in X])
    >>> model.get_depth(), model.predict([[-20.5], [9.5]]).round(2).tolist()
    (1, [20.0, 10.0])
    """

    def __init__(
        self,
        max_depth: int = 5,
        *,
        min_samples_leaf: float = 10,
        alpha: float = 5.0,
        prune: bool = True,
        smoothing: float = 0.0,
        clip: bool = False,
        max_bins: int = 32,
        max_regressors: int | None = 16,
    ) -> None:
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.alpha = alpha
        self.prune = prune
        self.smoothing = smoothing
        self.clip = clip
        self.max_bins = max_bins
        self.max_regressors = max_regressors

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Grow, prune and smooth the tree. Weights that average under 1 are scaled to average 1."""
        self._check_parameters()
        rows, targets = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        weight = _row_weights(sample_weight, len(targets))
        used = weight > 0
        grower = Grower(
            rows[used],
            targets[used].astype(np.float64),
            weight[used] / min(weight[used].mean(), 1.0),
            min_leaf_weight=self.min_samples_leaf,
            alpha=self.alpha,
            max_bins=self.max_bins,
            max_regressors=self.max_regressors,
        )
        self._grown = grower.grow(self.max_depth)
        return self._finish()

    def variant(self, **params: Any) -> Self:
        """The model that a fit with these parameters would give, without fitting again.

        Takes `prune`, `smoothing`, `clip`, and a `max_depth` no greater than this model's.
        """
        check_is_fitted(self)
        other: Self = copy(self).set_params(**params)
        other._check_parameters()
        if params.keys() - FINISHING_PARAMETERS or other.max_depth > self.max_depth:
            raise InputError(f"{params} would grow another tree: set the parameters and call fit.")
        return other._finish()

    def predict(self, X: ArrayLike) -> Floats:
        """Predict each row with the linear model of its leaf."""
        rows = self._checked_rows(X)
        return self.tree_.predict(rows)

    def apply(self, X: ArrayLike) -> Ints:
        """The index in `tree_` of each row's leaf."""
        rows = self._checked_rows(X)
        return self.tree_.apply(rows)

    def get_depth(self) -> int:
        """The fitted depth, which can be less than `max_depth`."""
        check_is_fitted(self)
        return int(self.tree_.depth.max())

    def get_n_leaves(self) -> int:
        """The number of leaves."""
        check_is_fitted(self)
        return int((self.tree_.children_left < 0).sum())

    def _finish(self) -> Self:
        self.tree_ = flatten(cut(self._grown, self.max_depth, self.prune), self.smoothing, self.clip)
        return self

    def _checked_rows(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return np.asarray(validate_data(self, X, dtype=np.float64, reset=False))

    def _check_parameters(self) -> None:
        check_scalar(self.max_depth, "max_depth", Integral, min_val=0)
        check_scalar(self.max_bins, "max_bins", Integral, min_val=2)
        if self.max_regressors is not None:
            check_scalar(self.max_regressors, "max_regressors", Integral, min_val=0)
        for name, least in (("min_samples_leaf", 1), ("alpha", 0), ("smoothing", 0)):
            value = check_scalar(getattr(self, name), name, Real, min_val=least)
            if not np.isfinite(value):
                raise InputError(f"{name} == {value}, must be finite.")
        for name in ("prune", "clip"):
            check_scalar(getattr(self, name), name, (bool, np.bool_))


def _row_weights(sample_weight: ArrayLike | None, n_rows: int) -> Floats:
    if sample_weight is None:
        return np.ones(n_rows)
    weight: Floats = check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weight.shape != (n_rows,):
        raise InputError(f"sample_weight has shape {weight.shape}, but there are {n_rows} rows.")
    if (weight < 0).any():
        raise InputError(f"sample_weight holds a negative value, {weight.min()}.")
    if not weight.any():
        raise InputError("Every sample_weight is zero: at least one must be non-zero.")
    return weight
