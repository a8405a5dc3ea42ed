"""One tree cut at each depth, and deep trees that vote. Both are grown by scikit-learn."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.linalg import eigh
from scipy.special import logit
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from socbench.models.base import Path, PathModel, Rows, ladder
from socbench.models.design import make_design
from socbench.models.ensemble import Ensemble, Tree, mean_effects, with_effects
from socbench.models.gram import Floats, Ints
from socbench.models.mixtures import mixtures, neighbours
from socbench.models.network import Network

_MOST_FEATURES = 100
# Every depth is cut from one tree, since a shallower fit would break its ties in another way.
_DEEPEST = 14


def _cut(fitted: Any, depth: int, values: Floats, centre: Floats) -> Tree:
    """A scikit-learn tree down to `depth`."""
    levels = fitted.compute_node_depths() - 1
    kept = levels <= depth
    place = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)
    return Tree(
        place[fitted.children_left[kept]],
        place[fitted.children_right[kept]],
        fitted.feature[kept],
        (fitted.threshold + centre.take(fitted.feature, mode="clip"))[kept],
        fitted.missing_go_to_left[kept] > 0,
        values[kept],
        min(depth, fitted.max_depth),
    )


def _centred(rows: Rows, directions: Network | None = None) -> tuple[Any, Floats, dict[int, Floats]]:
    """Those trees work in single precision, which would blur a column that is far from zero."""
    effects = mean_effects(rows)
    X = np.hstack([with_effects(rows.X, effects), *([] if directions is None else [directions.scores(rows.X).T])])
    centre = np.nan_to_num(np.fmin.reduce(X, axis=0))
    return np.asfortranarray(np.clip(X - centre, 0, 1e30), dtype=np.float32), centre, effects


@dataclass(eq=False, repr=False, kw_only=True)
class PrunedTree(PathModel):
    """A decision tree of depth `size`, with splits on sets of categories and at least `min_leaf` rows in a leaf.

    For the absolute error, a leaf holds its rows' median. The other parameters are those of `PathModel`.
    """

    size: int = 5
    min_leaf: int = 5

    def _grow(self, rows: Rows) -> Path:
        (X, centre, effects), target = _centred(rows), rows.target
        options = {
            "max_depth": max(_DEEPEST, self.size),
            "min_samples_leaf": self.min_leaf,
            "random_state": rows.random,
        }
        if self.loss == "log_loss":
            model = DecisionTreeClassifier(criterion="entropy" if target.width > 2 else "gini", **options)
            tree = model.fit(X, target.labels, target.weight).tree_
            counts = np.full((tree.node_count, len(self.classes_)), 0.5)
            counts[:, model.classes_] += tree.value[:, 0] * tree.weighted_n_node_samples[:, None]
            shares = counts / counts.sum(axis=1, keepdims=True)
            values = np.log(shares) if target.width > 1 else logit(shares[:, 1:])
        else:
            y = target.y[0]
            tamed = y.clip(*np.quantile(y, [0.02, 0.98])) if self.loss == "absolute_error" else y
            model = DecisionTreeRegressor(**options).fit(X, tamed)
            tree = model.tree_
            values = _medians(model, X, y) if self.loss == "absolute_error" else tree.value[:, 0]
        for depth in ladder(self.size, 1.15):
            yield depth, Ensemble([_cut(tree, depth, values, centre)], effects=effects)


def _medians(model: Any, X: Any, y: Floats) -> Floats:
    order = np.argsort(y)
    # Each node's column then lists its rows from the lowest target to the highest.
    members = model.decision_path(X[order]).tocsc()
    starts, sizes = members.indptr[:-1], np.diff(members.indptr)
    lower, upper = (y[order][members.indices[starts + middle]] for middle in ((sizes - 1) // 2, sizes // 2))
    return np.asarray((lower + upper)[:, None] / 2)


@dataclass(eq=False, repr=False, kw_only=True)
class VotingTrees(PathModel):
    """`size` randomised trees of at most `depth` levels, each of which casts one vote: one addition, for any
    number of classes. Each tree gives more weight to the rows that those before it got wrong.

    The trees also see up to `n_directions` of Fisher's linear discriminants. With `mixed`, each learns from its own
    mixtures of neighbouring rows of a class. The other parameters are those of `PathModel`.
    """

    loss: str = "log_loss"
    depth: int = 12
    n_directions: int = 0
    mixed: bool = False
    max_rows: int = 20_000

    gives_shares: ClassVar[bool] = True

    def _grow(self, rows: Rows) -> Path:
        if self.loss != "log_loss":
            raise ValueError(f"VotingTrees is a classifier: its loss is 'log_loss', not {self.loss!r}.")
        directions = _discriminants(rows, self.n_directions) if self.n_directions else None
        (X, centre, effects), target, random = _centred(rows, directions), rows.target, rows.random
        labels, by_row, has_empty = target.labels, np.ascontiguousarray(X), bool(np.isnan(X.sum()))
        ballots = np.eye(len(self.classes_))[:, -target.width :]
        near = _neighbours_in_class(rows) if self.mixed else None
        is_code = np.pad(rows.n_codes, (0, X.shape[1] - len(rows.n_codes)))
        tried = int(np.clip(0.4 * X.shape[1], 1, 3 * np.sqrt(X.shape[1])))
        trees: list[Tree] = []
        mistakes = np.zeros(len(labels))
        for size in ladder(self.size, 1.3):
            while len(trees) < size:
                # Breiman's arcing.
                weight = target.weight * (1 + mistakes**3)
                model = DecisionTreeClassifier(
                    splitter="random", max_depth=self.depth, max_features=tried, random_state=random
                )
                if near is None:
                    model.fit(X, labels, weight, check_input=has_empty)
                else:
                    starts = random.choice(len(labels), 3 * len(labels) // 2, p=weight / weight.sum())
                    model.fit(mixtures(by_row, near, starts, is_code, random), labels[starts], check_input=has_empty)
                winners = model.classes_[model.tree_.value[:, 0].argmax(axis=1)].astype(np.intp)
                mistakes += winners[model.tree_.apply(by_row)] != labels
                trees.append(_cut(model.tree_, self.depth, ballots[winners], centre))
            yield size, Ensemble(trees[:], effects=effects, directions=directions, total=size)


def _neighbours_in_class(rows: Rows) -> Ints:
    features, labels = make_design(rows, "tamed")[1], rows.target.labels
    members = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    near = np.vstack([own[neighbours(features[:, own], rows.random)] for own in members])
    return near[np.concatenate(members).argsort()]


def _discriminants(rows: Rows, n: int) -> Network:
    """Fisher's directions, as a linear model with one output for each."""
    design, x = make_design(rows, "plain", _MOST_FEATURES)
    members = rows.target.y if rows.target.width > 1 else np.vstack([rows.target.y, 1 - rows.target.y])
    sums = members @ x.T
    between = sums.T @ (sums / np.maximum(members.sum(axis=1), 1)[:, None])
    within = x @ x.T - between
    within += np.diag(0.1 * within.diagonal() + 1e-3 * x.shape[1])
    weights = eigh(between, within)[1].T[::-1][: min(n, len(members) - 1)]
    return Network(design, [weights], [np.zeros(len(weights))])
