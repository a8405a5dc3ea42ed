"""The standardised columns that a model tree's lines use."""

from dataclasses import dataclass

import numpy as np

from socbench.calculation.arrays import Floats, Ints, ints

# Sums of squares below this share of the weight are rounding error, and decide nothing.
ROUNDING = 1e-10
# Chance seldom removes this many rows' worth of the noise, even in the best of some hundred tries.
SIGNIFICANCE = 10.0


@dataclass(frozen=True, eq=False)
class Regressors:
    """`x` holds the chosen `columns`. `mean` and `scale` have an entry for every column, and then for the target."""

    x: Floats
    y: Floats
    columns: Ints
    mean: Floats
    scale: Floats

    @classmethod
    def of(cls, X: Floats, y: Floats, weight: Floats, most: int | None) -> "Regressors":
        table, total = np.column_stack([X, y]), weight.sum()
        # Measured from the first row, so that a constant column comes out as exactly zero.
        first = table[0].copy()
        table -= first
        shift = weight @ table / total
        table -= shift
        scale = np.sqrt(weight @ table**2 / total)
        scale[scale == 0] = 1.0
        table /= scale
        columns = np.arange(X.shape[1])
        if most is not None and most < len(columns):
            columns = _chosen(table[:, :-1], table[:, -1], weight, most)
        return cls(table.take(columns, axis=1), table[:, -1].copy(), columns, first + shift, scale)

    def in_own_units(self, lines: Floats) -> Floats:
        """These lines on `x`, as an intercept and a slope for every column of the data."""
        own = np.zeros((len(lines), len(self.mean)))
        own[:, 1 + self.columns] = lines[:, 1:] * self.scale[-1] / self.scale[self.columns]
        own[:, 0] = self.mean[-1] + lines[:, 0] * self.scale[-1] - (own[:, 1:] * self.mean[:-1]).sum(axis=1)
        return own


def _chosen(x: Floats, y: Floats, weight: Floats, most: int) -> Ints:
    """The columns that clearly help a line, and in the places that are left those along which the target bends.

    A bend may have no slope in the whole table, yet has one in each leaf.
    """
    total = weight.sum()
    columns, gains, residual = _forward_selection(x, y, weight, most)
    least = SIGNIFICANCE * (weight @ residual**2) / max(total - len(columns) - 1, 1) + ROUNDING * total
    # A weak column stays if it prepared the way for a strong one.
    columns = columns[: np.flatnonzero(gains > least).max(initial=-1) + 1]
    squares = x**2
    squares -= weight @ squares / total
    bends = ((weight * residual) @ squares) ** 2 / np.maximum(weight @ squares**2, ROUNDING * total)
    bends[columns] = 0
    bent = np.argsort(-bends, kind="stable")[: most - len(columns)]
    return np.union1d(columns, bent[bends[bent] > least])


def _forward_selection(x: Floats, y: Floats, weight: Floats, most: int) -> tuple[Ints, Floats, Floats]:
    """Each time take the column that lowers the squared error most. Gives them, their gains, and what is left of y.

    This needs the products of the chosen columns only, where the engine's selection needs those of all pairs.
    """
    negligible, spread, pull = ROUNDING * weight.sum(), weight @ x**2, (weight * y) @ x
    factor, steps = np.zeros((most, x.shape[1])), np.zeros(most)
    chosen: list[int] = []
    while len(chosen) < most and (usable := spread > negligible).any():
        gain = np.where(usable, pull**2 / np.maximum(spread, negligible), -1.0)
        best = int(np.argmax(gain >= gain.max() - negligible))
        k, length = len(chosen), np.sqrt(spread[best])
        factor[k], steps[k] = ((weight * x[:, best]) @ x - factor[:, best] @ factor) / length, pull[best] / length
        pull, spread = pull - factor[k] * steps[k], spread - factor[k] ** 2
        chosen.append(best)
    columns, steps = ints(chosen), steps[: len(chosen)]
    return columns, steps**2, y - x[:, columns] @ np.linalg.solve(factor[: len(chosen), columns], steps)
