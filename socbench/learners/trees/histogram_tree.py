"""Grow a shallow tree on binned columns, a whole level at a time.

A count follows a tree's longest path, so filling each level gives the most for it. scikit-learn's
boosting grows leaf by leaf, and has no vector leaves.
"""

import numpy as np

from socbench.learners.base import Rows
from socbench.learners.gram import Floats, Ints
from socbench.learners.trees.ensemble import Tree


class BinnedRows:
    """Each cell's bin. A category's is its code, and the empty cells' is the last."""

    def __init__(self, rows: Rows, max_bins: int = 32) -> None:
        X, self.is_category = rows.X, rows.n_codes > 0
        self.edges: list[Floats] = []
        self.bins = np.empty(X.T.shape, dtype=np.intp)
        for column, x in enumerate(X.T):
            self.edges.append(np.zeros(0) if self.is_category[column] else _edges(x, max_bins))
            self.bins[column] = x if self.is_category[column] else np.searchsorted(self.edges[-1], x)
        self.has_empty = bool(np.isnan(X.sum()))
        self.n_codes = rows.n_codes
        self.n_bins = max(int(self.bins.max()), int(rows.n_codes.max()) - 1, 1) + 1 + self.has_empty
        self.bins[np.isnan(X.T)] = self.n_bins - 1

    def grow(
        self, direction: Floats, curvature: Floats, depth: int, penalty: float, least: float, columns: Ints
    ) -> tuple[Tree, Ints]:
        """A tree whose values are 0, and each row's leaf. A side must hold at least the curvature `least`."""
        n_rows, n_bins = len(curvature), self.n_bins
        bins = self.bins[columns]
        cells = bins + (np.arange(len(columns)) * n_bins)[:, None]
        spread = [np.tile(each, len(columns)) for each in (curvature, *direction)]
        size = 2 ** (depth + 1) - 1
        left, feature, threshold = np.full(size, -1), np.zeros(size, dtype=np.intp), np.zeros(size)
        empty_left, left_codes = np.zeros(size, dtype=bool), {}
        at, first, n_nodes, reached = np.zeros(n_rows, dtype=np.intp), 0, 1, 0
        while reached < depth:
            n_open, width = n_nodes - first, len(columns) * n_bins
            # Rows in leaves that have closed share one spare slot.
            place = np.where(at >= first, at - first, n_open)
            slots = (cells + place * width).ravel()
            sums: Floats = np.array(
                [np.bincount(slots, each, (n_open + 1) * width)[: n_open * width] for each in spread]
            )
            best, goes_left, gains = self._best_splits(
                sums.reshape(len(spread), n_open, -1, n_bins), columns, penalty, least
            )
            if not (splits := np.flatnonzero(gains > 1e-9)).size:
                break
            nodes = first + splits
            left[nodes], feature[nodes] = n_nodes + 2 * np.arange(len(nodes)), columns[best[splits]]
            empty_left[nodes] = goes_left[splits, -1] & self.has_empty
            n_left = goes_left[splits, : n_bins - self.has_empty].sum(axis=1)
            for node, split, n in zip(nodes.tolist(), splits.tolist(), n_left.tolist(), strict=True):
                edges = self.edges[feature[node]]
                if self.is_category[feature[node]]:
                    left_codes[node] = np.flatnonzero(goes_left[split, : self.n_codes[feature[node]]])
                else:
                    threshold[node] = edges[n - 1] if n <= len(edges) else np.inf
            place = np.minimum(place, n_open - 1)
            side = goes_left.take(place * n_bins + bins.take(best.take(place) * n_rows + np.arange(n_rows)))
            child = left.take(at)
            at = np.where(child < 0, at, child + ~side)
            first, n_nodes, reached = n_nodes, n_nodes + 2 * len(nodes), reached + 1
        left = left[:n_nodes]
        right = np.where(left < 0, -1, left + 1)
        return Tree(
            left,
            right,
            feature[:n_nodes],
            threshold[:n_nodes],
            empty_left[:n_nodes],
            np.zeros((n_nodes, 1)),
            reached,
            left_codes,
        ), at

    def _best_splits(self, sums: Floats, columns: Ints, penalty: float, least: float) -> tuple[Ints, Floats, Floats]:
        """For each node: the best column's place in `columns`, which of its bins go left, and the gain."""
        _, n_nodes, n_columns, n_bins = sums.shape
        order = np.broadcast_to(np.arange(n_bins), sums.shape[1:])
        if (coded := self.is_category[columns]).any():
            order, own = order.copy(), sums[:, :, coded]
            order[:, coded] = np.argsort(own[1] / (own[0] + penalty), axis=-1, kind="stable")
            sums[:, :, coded] = np.take_along_axis(own, order[None, :, coded], axis=-1)
        lefts = sums.cumsum(axis=-1)
        total = lefts[:, :, :1, -1:]
        if self.has_empty:
            # Each cut again, with the empty cells on its left.
            lefts = np.concatenate([lefts, lefts + sums[..., -1:] * ~coded[:, None]], axis=2)
            lefts[:, :, n_columns:, -1] = 0
        rights = total - lefts
        gains = (lefts[1:] ** 2).sum(axis=0) / (lefts[0] + penalty) + (rights[1:] ** 2).sum(axis=0) / (
            rights[0] + penalty
        )
        gains *= np.minimum(lefts[0], rights[0]) >= least
        gains = gains.reshape(n_nodes, -1)
        choice, nodes = gains.argmax(axis=1), np.arange(n_nodes)
        column, last_left = np.divmod(choice, n_bins)
        goes_left = np.argsort(order[nodes, column % n_columns], axis=1) <= last_left[:, None]
        goes_left[:, -1] |= column >= n_columns
        unsplit = (total[1:, :, 0, 0] ** 2).sum(axis=0) / (total[0, :, 0, 0] + penalty)
        return column % n_columns, goes_left, gains[nodes, choice] - unsplit


def _edges(x: Floats, max_bins: int) -> Floats:
    ascending = np.sort(x[~np.isnan(x)])
    distinct = below = np.unique(ascending)
    if len(distinct) > max_bins:
        below = np.unique(ascending[np.arange(1, max_bins) * len(ascending) // max_bins])
    below = below[below < distinct[-1:]]
    return np.asarray(below / 2 + distinct[np.searchsorted(distinct, below) + 1] / 2)
