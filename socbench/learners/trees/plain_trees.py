"""One tree cut at each depth, and deep trees that vote. Both are grown by scikit-learn."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.linalg import eigh
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from socbench.learners.base import Path, PathModel, Rows, ladder
from socbench.learners.basis import make_basis
from socbench.learners.gram import Floats, Ints
from socbench.learners.mixtures import mixtures, neighbours
from socbench.learners.networks.network import Network
from socbench.learners.target import as_scores
from socbench.learners.trees.ensemble import Ensemble, Tree, mean_effects, with_effects

_MOST_FEATURES = 100
# Every depth is cut from one tree, since a shallower fit would break its ties in another way.
_DEEPEST = 14
# Each node of one tree holds this many more rows, shared out as all the rows are, so that no share is 0.
_IMAGINED_ROWS = 0.5
# This much of a forest's probability is the classes' overall shares, so that none is 0.
_DOUBT = 0.01
# Making up for the earlier trees inflates a class whose share is below this, and so is done less.
_RARE = 0.1


class _Centred:
    """The rows for scikit-learn's trees, whose single precision would blur a column that is far from zero."""

    def __init__(self, rows: Rows, directions: Network | None = None) -> None:
        self.effects = mean_effects(rows)
        further = [] if directions is None else [directions.scores(rows.X).T]
        X = np.hstack([with_effects(rows.X, self.effects), *further])
        self.centre = np.nan_to_num(np.fmin.reduce(X, axis=0))
        X = np.clip(X - self.centre, 0, 1e30)
        # Those trees can take a column of one value and gaps for a constant. So its gaps become a higher value.
        self.is_flag = (np.fmax.reduce(X, axis=0) == 0) & np.isnan(X).any(axis=0)
        X[:, self.is_flag] = np.isnan(X[:, self.is_flag])
        self.X = np.asfortranarray(X, dtype=np.float32)

    def cut(self, fitted: Any, depth: int, values: Floats) -> Tree:
        """A scikit-learn tree down to `depth`, on the columns as they were."""
        levels = fitted.compute_node_depths() - 1
        kept = levels <= depth
        place = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)
        return Tree(
            place[fitted.children_left[kept]],
            place[fitted.children_right[kept]],
            fitted.feature[kept],
            (fitted.threshold + self.centre.take(fitted.feature, mode="clip"))[kept],
            ((fitted.missing_go_to_left > 0) & ~self.is_flag.take(fitted.feature, mode="clip"))[kept],
            values[kept],
            min(depth, fitted.max_depth),
        )


@dataclass(eq=False, repr=False, kw_only=True)
class PrunedTree(PathModel):
    """A tree of at most this `depth`, with splits on sets of categories and at least `min_leaf` rows in a leaf.

    For the absolute error, a leaf holds its rows' median. The other parameters are those of `PathModel`.
    """

    depth: int = 5
    min_leaf: int = 5

    path_parameter: ClassVar[str] = "depth"
    counts_rows: ClassVar[bool] = True

    def _grow(self, rows: Rows) -> Path:
        centred = _Centred(rows)
        X, target = centred.X, rows.target
        options = {
            "max_depth": max(_DEEPEST, self.depth),
            "min_samples_leaf": self.min_leaf,
            "random_state": rows.random,
        }
        if self.loss == "log_loss":
            model = DecisionTreeClassifier(criterion="entropy" if target.width > 2 else "gini", **options)
            tree = model.fit(X, target.labels, target.weight).tree_
            counts = np.tile(_IMAGINED_ROWS * target.shares, (tree.node_count, 1))
            counts[:, model.classes_] += tree.value[:, 0] * tree.weighted_n_node_samples[:, None]
            values = as_scores(np.log(counts.T / counts.sum(axis=1))).T
        else:
            y = target.y[0]
            tamed = y.clip(*np.quantile(y, [0.02, 0.98])) if self.loss == "absolute_error" else y
            model = DecisionTreeRegressor(**options).fit(X, tamed)
            tree = model.tree_
            values = _medians(model, X, y) if self.loss == "absolute_error" else tree.value[:, 0]
        for depth in ladder(self.depth, 1.15):
            yield depth, Ensemble([centred.cut(tree, depth, values)], effects=centred.effects)


def _medians(model: Any, X: Any, y: Floats) -> Floats:
    order = np.argsort(y)
    # Each node's column then lists its rows from the lowest target to the highest.
    members = model.decision_path(X[order]).tocsc()
    starts, sizes = members.indptr[:-1], np.diff(members.indptr)
    lower, upper = (y[order][members.indices[starts + middle]] for middle in ((sizes - 1) // 2, sizes // 2))
    return np.asarray((lower + upper)[:, None] / 2)


@dataclass(eq=False, repr=False, kw_only=True)
class VotingTrees(PathModel):
    """So many randomised `trees` of at most `depth` levels, each of which splits its vote among the classes.

    The first tree's leaves hold their shares of the real rows. Each later one gives more weight to the rows that
    those before it got wrong, and its leaves make up for what they fell short by. The mean is the
    probability.

    The trees also see up to `n_directions` of Fisher's linear discriminants. With `mixed`, each learns from its own
    mixtures of neighbouring rows of a class. The other parameters are those of `PathModel`.
    """

    loss: str = "log_loss"
    trees: int = 8
    depth: int = 12
    n_directions: int = 0
    mixed: bool = False
    max_rows: int = 20_000

    path_parameter: ClassVar[str] = "trees"
    gives_shares: ClassVar[bool] = True

    def _grow(self, rows: Rows) -> Path:
        if self.loss != "log_loss":
            raise ValueError(f"VotingTrees is a classifier: its loss is 'log_loss', not {self.loss!r}.")
        directions = _discriminants(rows, self.n_directions) if self.n_directions else None
        centred = _Centred(rows, directions)
        X, target, random = centred.X, rows.target, rows.random
        by_row: Any = np.ascontiguousarray(X)
        labels, has_empty = target.labels, bool(np.isnan(X.sum()))
        near = _neighbours_in_class(rows) if self.mixed else None
        is_code = np.pad(rows.n_codes, (0, X.shape[1] - len(rows.n_codes))) + centred.is_flag
        tried = int(np.clip(0.4 * X.shape[1], 1, 3 * np.sqrt(X.shape[1])))
        trees: list[Tree] = []
        mistakes, truth = np.zeros(len(labels)), np.eye(len(self.classes_))[labels]
        # For each row and class, how far the sum of the trees so far is below the truth.
        shortfall, doubt = np.zeros_like(truth), _DOUBT * self.shares_
        made_up = min(self.shares_.min() / _RARE, 1.0) ** 2
        for n_trees in ladder(self.trees, 1.3):
            while len(trees) < n_trees:
                # Breiman's arcing, but milder, since the leaves correct mistakes too.
                weight = target.weight * (1 + mistakes)
                model = DecisionTreeClassifier(
                    splitter="random", max_depth=self.depth, max_features=tried, random_state=random
                )
                if near is None:
                    model.fit(X, labels, weight, check_input=has_empty)
                else:
                    starts = random.choice(len(labels), 3 * len(labels) // 2, p=weight / weight.sum())
                    model.fit(mixtures(by_row, near, starts, is_code, random), labels[starts], check_input=has_empty)
                winners = model.classes_[model.tree_.value[:, 0].argmax(axis=1)].astype(np.intp)
                leaves = model.tree_.apply(by_row)
                mistakes += winners[leaves] != labels
                shares = _node_shares(model.tree_, leaves, truth + made_up * shortfall, rows.real_weight)
                shortfall += truth - shares[leaves]
                shares *= 1 - _DOUBT
                values = shares if target.width > 1 else shares[:, 1:] + doubt[1]
                trees.append(centred.cut(model.tree_, self.depth, values))
            # Of many classes the doubt is added once, so that most of a leaf's shares stay 0 and cost nothing.
            base = n_trees * doubt if target.width > 1 else None
            yield n_trees, Ensemble(trees[:], base, centred.effects, directions=directions, total=n_trees)


def _node_shares(fitted: Any, leaves: Ints, wanted: Floats, weight: Floats) -> Floats:
    """The shares that come nearest to what each node's rows want. A node without rows takes its parent's."""
    left, right, levels = fitted.children_left, fitted.children_right, fitted.compute_node_depths() - 1
    sums = np.column_stack([np.bincount(leaves, each * weight, len(left)) for each in wanted.T]).clip(0)
    splits = [np.flatnonzero((levels == level) & (left >= 0)) for level in range(fitted.max_depth)]
    for nodes in reversed(splits):
        sums[nodes] = sums[left[nodes]] + sums[right[nodes]]
    for nodes in splits:
        for children in (left[nodes], right[nodes]):
            is_empty = ~sums[children].any(axis=1)
            sums[children[is_empty]] = sums[nodes[is_empty]]
    return np.asarray(sums / sums.sum(axis=1, keepdims=True))


def _neighbours_in_class(rows: Rows) -> Ints:
    features, labels = make_basis(rows, "tamed")[1], rows.target.labels
    members = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    near = np.vstack([own[neighbours(features[:, own], rows.random)] for own in members])
    return near[np.concatenate(members).argsort()]


def _discriminants(rows: Rows, n: int) -> Network:
    """Fisher's directions, as a linear model with one output for each."""
    basis, x = make_basis(rows, "plain", _MOST_FEATURES)
    members = rows.target.y if rows.target.width > 1 else np.vstack([rows.target.y, 1 - rows.target.y])
    sums = members @ x.T
    between = sums.T @ (sums / np.maximum(members.sum(axis=1), 1)[:, None])
    within = x @ x.T - between
    within += np.diag(0.1 * within.diagonal() + 1e-3 * x.shape[1])
    weights = eigh(between, within)[1].T[::-1][: min(n, len(members) - 1)]
    return Network(basis, [weights], [np.zeros(len(weights))])
