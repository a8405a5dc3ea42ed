"""A regression tree with linear leaves, after Quinlan's M5."""

from copy import copy
from numbers import Integral, Real
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_array, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from socbench.calculation.arrays import Floats, Ints, ints
from socbench.calculation.nodes import Nodes
from socbench.calculation.values import Values
from socbench.errors import InputError
from socbench.learners.compiled.records import GAP, Cells, Grown, Plan
from socbench.learners.trees.binning import Binning, halfway
from socbench.learners.trees.engine import Grower
from socbench.learners.trees.node_lines import fit_nodes
from socbench.learners.trees.pruning import Unpruned
from socbench.learners.trees.regressors import Regressors

# The parameters that act on a tree after it has grown.
FINISHING_PARAMETERS = frozenset({"max_depth", "max_leaf_nodes", "prune", "smoothing", "clip"})
# On each side of a cut, only the slopes of the node's so many strongest columns are fitted anew to judge it.
# More take much longer, and gave no lower error.
_JUDGED_TERMS = 6
# The power of a row's distance from its line.
_POWERS = {"squared_error": 2, "absolute_error": 1}


class ModelTree(NamedTuple):
    """A fitted tree under scikit-learn's names. The root is node 0, and a leaf's children are -1."""

    feature: Ints
    threshold: Floats
    children_left: Ints
    children_right: Ints
    intercept: Floats
    coef: Floats
    low: Floats  # a leaf's prediction is clipped to [low, high]
    high: Floats
    depth: Ints


class LinearModelTreeRegressor(RegressorMixin, BaseEstimator):
    """A regression tree with a linear model in each leaf.

    Each split is the one whose two linear models have the least squared error. In judging it, they differ
    only in their intercepts and in the slopes of the node's six strongest columns.

    Parameters
    ----------
    max_depth : int, default=5
        The most splits on a path. 0 gives one linear model.
    min_samples_leaf : float, default=10
        The fewest rows in a leaf. A row of weight 3 counts as three rows.
    alpha : float, default=5.0
        Ridge penalty on the standardised slopes, as a multiple of each node's residual variance.
        It is scaled down where the rows clearly call for slopes far above 1, as nearly equal columns can.
    prune : bool, default=True
        Replace a subtree by its root's linear model where that promises no more error on new rows.
    smoothing : float, default=0.0
        Blend each leaf with its ancestors, as if each brought this many rows. M5 uses 15.
        The blend is folded into the leaves, so a prediction costs no more.
    clip : bool, default=False
        Keep each prediction within the range of the leaf's training targets.
    max_bins : int, default=32
        Splits are tried between this many bins of each column, and never more than 255.
    max_regressors : int or None, default=16
        On a wider table, the linear models use at most this many columns: those that forward selection
        finds clearly useful, then those along which the target bends. Splits use every column.
        None sets no limit.
    max_leaf_nodes : int or None, default=None
        Prune the splits that gain least, until at most this many leaves are left.
    loss : {"squared_error", "absolute_error"}, default="squared_error"
        What the linear models and the pruning lower. With the absolute error a leaf predicts the median,
        which outliers and a skewed target do not pull away.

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
        max_leaf_nodes: int | None = None,
        loss: str = "squared_error",
    ) -> None:
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.alpha = alpha
        self.prune = prune
        self.smoothing = smoothing
        self.clip = clip
        self.max_bins = max_bins
        self.max_regressors = max_regressors
        self.max_leaf_nodes = max_leaf_nodes
        self.loss = loss

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Grow, prune and smooth the tree. Weights that average under 1 are scaled to average 1."""
        self._check_parameters()
        rows, targets = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        weight = _row_weights(sample_weight, len(targets))
        if not (used := weight > 0).all():
            rows, targets, weight = rows[used], targets[used], weight[used]
        self._grown = self._grow(rows, targets.astype(np.float64), weight / min(weight.mean(), 1.0))
        return self._finish()

    def variant(self, **params: Any) -> Self:
        """The model that a fit with these parameters would give, without fitting again.

        Takes `prune`, `smoothing`, `clip`, `max_leaf_nodes`, and a `max_depth` no greater than this model's.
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
        return self.fitted_.run(Values(rows))[:, 0]

    def apply(self, X: ArrayLike) -> Ints:
        """The index in `tree_` of each row's leaf."""
        rows = self._checked_rows(X)
        return next(self.fitted_.router.leaves(Values(rows)))

    @property
    def tree_(self) -> ModelTree:
        nodes, slopes, bounds = self.fitted_.nodes, self.fitted_.slopes, self.fitted_.bounds
        assert slopes is not None
        low, high = (np.tile([-np.inf, np.inf], (len(nodes), 1)) if bounds is None else bounds).T
        splits = nodes.slot, nodes.threshold, nodes.left, nodes.right
        return ModelTree(*splits, self.fitted_.values[:, 0], slopes.weights, low, high, nodes.depth)

    def get_depth(self) -> int:
        """The fitted depth, which can be less than `max_depth`."""
        check_is_fitted(self)
        return int(self.fitted_.nodes.depth.max())

    def get_n_leaves(self) -> int:
        """The number of leaves."""
        check_is_fitted(self)
        return int(self.fitted_.nodes.is_leaf.sum())

    def _grow(self, X: Floats, y: Floats, weight: Floats) -> Unpruned:
        regressors, no_codes = Regressors.of(X, y, weight, self.max_regressors), np.zeros(X.shape[1], dtype=np.intp)
        binning = Binning.of(X, no_codes, min(self.max_bins, GAP), None if (weight == 1).all() else weight)
        plan = Plan(
            budget=2 * min(self.max_depth, len(X)),
            leaves=len(X),
            min_weight=self.min_samples_leaf,
            terms=len(regressors.columns),
            judged_terms=_JUDGED_TERMS,
            ridge=self.alpha,
            rejudges=len(regressors.columns) > 0,
        )
        cells = Cells(binning.bins(X), no_codes > 0, regressors.x, signs=no_codes)
        grown = Grower(cells).grow(regressors.y[None], weight, plan)
        right = np.where(grown.left < 0, -1, grown.left + 1)
        nodes = Nodes(ints([0]), grown.left, right, grown.column, _thresholds(grown, X))
        power = _POWERS[self.loss]
        lines, errors, parameters = fit_nodes(regressors, weight, grown, self.alpha, is_absolute=power == 1)
        lines = regressors.in_own_units(lines)
        return Unpruned(nodes, lines, _ranges(grown, y), grown.weight, errors, power, parameters)

    def _finish(self) -> Self:
        self.fitted_ = self._grown.finished(self.max_depth, self.max_leaf_nodes, self.prune, self.smoothing, self.clip)
        return self

    def _checked_rows(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return np.asarray(validate_data(self, X, dtype=np.float64, reset=False))

    def _check_parameters(self) -> None:
        check_scalar(self.max_depth, "max_depth", Integral, min_val=0)
        check_scalar(self.max_bins, "max_bins", Integral, min_val=2)
        if self.max_regressors is not None:
            check_scalar(self.max_regressors, "max_regressors", Integral, min_val=0)
        if self.max_leaf_nodes is not None:
            check_scalar(self.max_leaf_nodes, "max_leaf_nodes", Integral, min_val=1)
        if self.loss not in list(_POWERS):
            raise InputError(f"loss == {self.loss!r}, must be {' or '.join(map(repr, _POWERS))}.")
        for name, least in (("min_samples_leaf", 1), ("alpha", 0), ("smoothing", 0)):
            value = check_scalar(getattr(self, name), name, Real, min_val=least)
            if not np.isfinite(value):
                raise InputError(f"{name} == {value}, must be finite.")
        for name in ("prune", "clip"):
            check_scalar(getattr(self, name), name, (bool, np.bool_))


def _thresholds(grown: Grown, X: Floats) -> Floats:
    """Halfway between the two sides' own rows, which is a wider margin than a bin's edge has."""
    thresholds = np.zeros(len(grown.left))
    for node in np.flatnonzero(grown.left >= 0):
        x = X[grown.order[grown.start[node] : grown.end[node]], grown.column[node]]
        n_left = grown.end[grown.left[node]] - grown.start[node]
        thresholds[node] = halfway(x[:n_left].max(), x[n_left:].min())
    return thresholds


def _ranges(grown: Grown, y: Floats) -> Floats:
    """The lowest and the highest target of each node."""
    # reduceat also reduces from each end to the next start, and needs a value at the last end.
    in_order, places = np.append(y[grown.order], 0), np.column_stack([grown.start, grown.end]).ravel()
    return np.column_stack([extreme.reduceat(in_order, places)[::2] for extreme in (np.minimum, np.maximum)])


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
