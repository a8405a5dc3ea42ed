"""New rows that lie among the training rows: each cell moves a part of the way to that of a near row."""

import numpy as np
from scipy.stats import rankdata

from socbench.calculation.arrays import Floats, Ints, ints

# A row's neighbours are so many nearest of a pool. The nearer ones are taken more often.
_NEIGHBOURS, _POOL, _ROWS_AT_ONCE = 100, 4000, 256
# How far a cell moves, as a share of the way. Classes also need to be seen from beyond their own rows.
_SHARES_FOR_AMOUNTS, _SHARES_FOR_CLASSES = (-0.4, 0.9), (-0.7, 1.0)
# With classes, this share of the partners is any row at all. Or the gaps between classes would stay empty, and a
# student's borders would lie anywhere in them.
_STRANGERS = 0.3
# A value that this share of the rows hold, such as 0, is kept or left whole. Real rows are seldom just beside it.
_COMMON = 0.2
# A column with at most so many values, and ten rows for each, keeps to them.
_FEW_VALUES = 30
# On a scale where a column's ranks run from 0 to 1: where a category's own axis ends, and where an empty cell lies.
_CATEGORY, _EMPTY = 0.35, -0.3
# Cells that move apart may add this share to the variance in any direction. So columns that agree go on agreeing.
_ADDED_VARIANCE = 0.3


class Mixer:
    """The rows are in random order. Nearness is measured on ranks, stretched by the root of a column's importance."""

    def __init__(
        self, X: Floats, n_codes: Ints, importance: Floats, for_classes: bool, generator: np.random.Generator
    ) -> None:
        self._X, self._generator = X, generator
        self._shares = _SHARES_FOR_CLASSES if for_classes else _SHARES_FOR_AMOUNTS
        self._strangers = _STRANGERS if for_classes else 0.0
        tallies = [np.unique(x[~np.isnan(x)], return_counts=True) for x in X.T]
        self._values = [values for values, _ in tallies]
        self._common = np.array([_common_value(*tally, len(X)) for tally in tallies])
        self._jumps = (n_codes > 0) | np.array([len(values) <= 2 for values in self._values])
        self._near = _neighbours(_points(X, n_codes, np.sqrt(importance / (importance.max() or 1))))
        self._smooth = np.flatnonzero(~self._jumps & ~np.isnan(X).any(axis=0))

    def rows(self, n: int) -> tuple[Floats, Ints]:
        """The new rows, and the training row that each has started from."""
        starts = self._generator.integers(len(self._X), size=n)
        is_stranger = self._generator.random(n) < self._strangers
        partners = np.where(is_stranger, self._generator.integers(len(self._X), size=n), self._partners(starts))
        start, end = self._X[starts], self._X[partners]
        share, step = self._generator.uniform(*self._shares, start.shape), end - start
        move = share * step
        if (damping := self._damping()) is not None:
            together = share[:, self._smooth[:1]] * step[:, self._smooth]
            move[:, self._smooth] = together + (move[:, self._smooth] - together) @ damping
        mixed = (start + move).clip(np.fmin.reduce(self._X), np.fmax.reduce(self._X))
        is_taken_whole = self._jumps | np.isnan(mixed) | (start == self._common) | (end == self._common)
        for column, values in enumerate(self._values):
            if not self._jumps[column] and len(values) <= min(_FEW_VALUES, len(self._X) / 10):
                mixed[:, column] = values[np.searchsorted(values[1:] / 2 + values[:-1] / 2, mixed[:, column])]
        if is_taken_whole.any():
            mixed = np.where(is_taken_whole, np.where(share > 0.5, end, start), mixed)
        return mixed, ints(starts)

    def _partners(self, starts: Ints) -> Ints:
        ranks = self._near.shape[1] * self._generator.random(len(starts)) ** 2
        return ints(self._near[starts, ranks.astype(np.intp)])

    def _damping(self) -> Floats | None:
        """The matrix that takes from the smooth columns' own moves what would be too much, if anything would."""
        if len(self._smooth) < 2:
            return None
        x = self._X[:, self._smooth]
        spread = np.ptp(x, axis=0)
        spread *= ((x - x[0]) / spread).std(axis=0)
        z = (x - x[0]) / spread
        variances, directions = np.linalg.eigh(np.cov(z.T))
        steps = z - z[self._partners(np.arange(len(z)))]
        # The difference of two uniform shares has the variance of a sixth of their range squared.
        added = np.ptp(self._shares) ** 2 / 6 * (steps**2).mean(axis=0) @ directions**2
        kept = np.sqrt(np.minimum(_ADDED_VARIANCE * variances.clip(0) / (added + 1e-300), 1))
        return None if kept.min() == 1 else np.asarray((directions * kept / spread[:, None]) @ directions.T * spread)


def _common_value(values: Floats, counts: Ints, n_rows: int) -> float:
    """NaN if there is none."""
    return float(values[counts.argmax()]) if counts.max(initial=0) > max(_COMMON * n_rows, 1) else np.nan


def _points(X: Floats, n_codes: Ints, stretch: Floats) -> Floats:
    axes = [
        _CATEGORY * (x[:, None] == np.unique(x)) if n else np.where(np.isnan(x), _EMPTY, _ranks(x))[:, None]
        for x, n in zip(X.T, n_codes, strict=True)
    ]
    return np.hstack([factor * own for factor, own in zip(stretch, axes, strict=True)], dtype="f4")


def _ranks(x: Floats) -> Floats:
    return np.asarray(rankdata(np.nan_to_num(x, nan=np.inf)) / max(np.count_nonzero(~np.isnan(x)), 1))


def _neighbours(points: Floats) -> Ints:
    """For each row the nearest others, in their order."""
    pool = points[:_POOL]
    n, squares, near = max(min(_NEIGHBOURS, len(pool) - 1), 1), (pool**2).sum(axis=1), []
    for first in range(0, len(points), _ROWS_AT_ONCE):
        distances = squares - 2 * points[first : first + _ROWS_AT_ONCE] @ pool.T
        own = np.arange(first, min(first + _ROWS_AT_ONCE, len(pool)))
        distances[own - first, own] = np.inf
        nearest = distances.argpartition(n - 1, axis=1)[:, :n]
        near.append(np.take_along_axis(nearest, np.take_along_axis(distances, nearest, 1).argsort(axis=1), 1))
    return np.vstack(near)
