"""The standardised features that sums are taken of: columns, their logs and bends, categories and gaps."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from socbench.calculation.arrays import Floats, Ints
from socbench.learners.base import Rows
from socbench.learners.digits import on_grid, with_a_digit
from socbench.learners.rounding import Shorten

VALUE, LOG, INDICATOR, EMPTY = range(4)
# Asking whether a cell is empty takes a comparison, a branch and a read.
_EMPTY_SETUP = 3
# From these skews on, the log of a column and that of a target are worth a try.
_SKEWED, _LEAST_SKEW = 1.0, 0.5
# Enough rows to place a quantile or judge a skew.
_SAMPLE_ROWS = 4000
# Columns of many categories can have far more features than fit in memory. Those are chosen on about so many cells.
_MOST_CELLS = 10_000_000


@dataclass(frozen=True, eq=False)
class Basis:
    """Feature i starts from column `source[i]`, with `fill[i]` for an empty cell.

    A VALUE is that, held within [low, high]; a LOG is the log of it; an INDICATOR is 1 where low < x ≤ high.
    An EMPTY is 1 where the cell is empty.
    The indicators of one `group` make one table, so they are kept or dropped together.
    """

    source: Ints
    kind: Ints
    low: Floats
    high: Floats
    group: Ints
    setup: Ints  # the operations that the group takes before its first use, filling aside
    fill: Floats
    mean: Floats
    scale: Floats

    def __len__(self) -> int:
        return len(self.source)

    def subset(self, kept: Any) -> "Basis":
        return Basis(*(getattr(self, each.name)[kept] for each in fields(self)))

    def unscaled(self) -> "Basis":
        return replace(self, mean=np.zeros(len(self)), scale=np.ones(len(self)))

    def with_short_cuts(self, shorten: Shorten) -> "Basis":
        """With fewer digits in its bends, bounds and fills. A log's floor is short already, and must stay above 0."""
        low, high, fill = bounds = np.array([self.low, self.high, self.fill])
        is_cut = np.isfinite(bounds) & [self.kind == VALUE, self.kind == VALUE, self.kind != EMPTY]
        bounds[is_cut] = shorten(np.broadcast_to(self.source, bounds.shape)[is_cut], bounds[is_cut])
        return replace(self, low=low, high=high, fill=fill)

    def short_lines(self, weights: Floats, biases: Floats, X: Floats, allowance: float) -> tuple[Floats, Floats]:
        """Sums of these features, with each number rounded so far that it moves a typical score by the allowance."""
        x, is_entry = self.features(X), np.isin(self.kind, (INDICATOR, EMPTY))
        spread = x.std(axis=1)
        slopes = with_a_digit(weights, allowance / np.where(spread > 0, spread, 1))
        short = np.where(is_entry, on_grid(weights, allowance), slopes)
        return short, on_grid(biases + (weights - short) @ x.mean(axis=1), allowance)

    def features(self, X: Floats) -> Floats:
        """A row for each feature, and a column for each sample."""
        x = X.T[self.source]
        x[self.kind == EMPTY] = np.isnan(x[self.kind == EMPTY])
        if np.isnan(x.sum()):
            x = np.where(np.isnan(x), self.fill[:, None], x)
            if np.isnan(x).any():
                raise ValueError(
                    f"Column {self.source[np.isnan(x).any(axis=1)][0]} holds NaN, and did not in training."
                )
        shown, low, high = self.kind == INDICATOR, self.low[:, None], self.high[:, None]
        x[shown] = (low[shown] < x[shown]) & (x[shown] <= high[shown])
        held = ~shown & (np.isfinite(self.low) | np.isfinite(self.high))
        x[held] = np.clip(x[held], low[held], high[held])
        x[self.kind == LOG] = np.log(x[self.kind == LOG])
        x -= self.mean[:, None]
        x /= self.scale[:, None]
        return x


# A group: its column, its kind, its set-up cost, and each feature's low and high.
Group = tuple[int, int, int, list[tuple[float, float]]]


def make_basis(rows: Rows, style: str, limit: int | None = None) -> tuple[Basis, Floats]:
    """The basis, and its features of the training rows.

    plain: each column. tamed: a skewed column's log in its place. logs: both. bends: also the column held
    above or below each of a few knots. Each also has the emptiness of a column with gaps.
    With a `limit`, about that many features are kept: those most related to the target.
    """
    columns = np.arange(len(rows.n_codes))
    if limit and style == "bends" and len(columns) > limit // 2:
        # This has many features for each column, and would fill the memory before the choice.
        columns = np.unique(make_basis(rows, "plain", limit // 4)[0].source)
    sample = rows.X[:: -(-len(rows.X) // _SAMPLE_ROWS)]
    groups: list[Group] = []
    fills = np.full(len(rows.n_codes), np.nan)
    for column, n_codes in zip(columns.tolist(), rows.n_codes[columns].tolist(), strict=True):
        if n_codes:
            groups.append((column, INDICATOR, int(rows.setups[column]), [(code - 1, code) for code in range(n_codes)]))
            continue
        x = np.sort(sample[:, column])
        x = x[: np.searchsorted(x, np.nan)] if rows.has_empty[column] else x
        if rows.has_empty[column]:
            fills[column] = x[len(x) // 2] if len(x) else 0.0
        own = _number_groups(column, x if len(x) else np.zeros(1), style)
        groups += [_held(each, *rows.limits[column]) for each in own]
        if rows.has_empty[column]:
            groups.append((column, EMPTY, _EMPTY_SETUP, [(-np.inf, np.inf)]))
    table = [(c, k, *limits, g, setup) for g, (c, k, setup, own) in enumerate(groups) for limits in own]
    source, kind, low, high, group, setup = np.array(table, dtype=float).reshape(-1, 6).T
    source, kind, group, setup = (each.astype(np.intp) for each in (source, kind, group, setup))
    fill = np.where(kind == EMPTY, np.nan, fills[source])
    basis = Basis(source, kind, low, high, group, setup, fill, np.zeros(len(low)), np.ones(len(low)))
    if limit and len(basis) > limit and (step := len(basis) * len(rows.X) // _MOST_CELLS) > 1:
        related, _ = _standardised(basis, rows.subset(slice(None, None, step)), limit)
        basis = basis.subset(np.isin(basis.group, related.group))
    return _standardised(basis, rows, limit or len(basis))


def _standardised(basis: Basis, rows: Rows, limit: int) -> tuple[Basis, Floats]:
    """Without the groups that are constant, or beyond the limit."""
    x = basis.features(rows.X)
    mean, spread = x.mean(axis=1), np.where(np.ptp(x, axis=1) > 0, x.std(axis=1), np.inf)
    # One scale for all indicators, so that a penalty shrinks a rare category's entry the most.
    scale = np.where(np.isin(basis.kind, (INDICATOR, EMPTY)), 0.5, spread)
    x -= mean[:, None]
    x /= scale[:, None]
    kept = np.isin(basis.group, basis.group[np.isfinite(spread)])
    return _most_related(replace(basis, mean=mean, scale=scale).subset(kept), x[kept], rows, limit)


def _number_groups(column: int, x: Floats, style: str) -> list[Group]:
    groups: list[Group] = [(column, VALUE, 0, [(-np.inf, np.inf)])]
    if style != "plain" and x[0] >= 0 and np.count_nonzero(np.diff(x)) > 3 and skewness(x) > _SKEWED:
        positive = x[x > 0]
        # The floor makes the log safe for any new row, and keeps zeros near the small values.
        floor = float(f"{positive[len(positive) // 50] / 2:.2g}")
        if style != "tamed" or abs(skewness(np.log(np.maximum(x, floor)))) < skewness(x) / 1.5:
            groups = groups * (style != "tamed") + [(column, LOG, 2, [(floor, np.inf)])]
    if style == "bends":
        for knot in _cuts(x, [0.15, 0.4, 0.6, 0.85]):
            groups += [(column, VALUE, 1, [limits]) for limits in ((knot, np.inf), (-np.inf, knot)) if knot > x[0]]
    return groups


def _held(group: Group, lowest: float, highest: float) -> Group:
    """The group with its number held within the column's limits. Each further bound takes an operation."""
    column, kind, setup, [(low, high)] = group
    further = int(low == -np.inf < lowest) + int(high == np.inf > highest)
    return column, kind, setup + further, [(max(low, lowest), min(high, highest))]


def _cuts(ascending: Floats, shares: Any) -> tuple[float, ...]:
    cuts = ascending[(np.asarray(shares) * (len(ascending) - 1)).astype(np.intp)]
    return tuple(np.unique(cuts[cuts < ascending[-1]]).tolist())


def skewness(x: Floats) -> float:
    centred = x - x.mean()
    return float((centred * centred * centred).mean() / (centred.std() ** 3 or 1.0))


def _most_related(basis: Basis, x: Floats, rows: Rows, limit: int) -> tuple[Basis, Floats]:
    """The groups with the strongest linear tie to the target."""
    if len(basis) <= limit:
        return basis, x
    y = rows.target.y - rows.target.y.mean(axis=1, keepdims=True)
    strength = np.bincount(basis.group, ((x @ (y * rows.target.weight).T) ** 2).sum(axis=1))[basis.group]
    kept = strength >= np.sort(strength)[-limit]
    return basis.subset(kept), x[kept]


def is_lognormal(y: Floats) -> bool:
    """Whether amounts are positive, and their log is far less skewed than they are."""
    return bool(y.min() > 0 and skewness(y) > max(_LEAST_SKEW, 2 * abs(skewness(np.log(y)))))
