"""A number for each category, with which a categorical column can be a term of a sum."""

import numpy as np

from socbench.calculation.arrays import Floats
from socbench.learners.base import Rows
from socbench.learners.basis import INDICATOR, make_basis

# Enough rows and features to measure the effects.
_MOST_ROWS, _MOST_FEATURES = 10_000, 300
# Each category holds this many more rows, which have no effect.
_IMAGINED_ROWS = 2.0


def category_effects(rows: Rows) -> dict[int, Floats]:
    """Each one's weight in a linear model: its effect with the other columns held still, which its mean is not."""
    effects = {column: np.zeros(rows.n_codes[column]) for column in np.flatnonzero(rows.n_codes).tolist()}
    if not effects:
        return effects
    rows = rows.subset(slice(None, None, -(-len(rows.X) // _MOST_ROWS)))
    basis, x = make_basis(rows, "tamed", _MOST_FEATURES)
    y, weight = rows.target.y, rows.target.weight / rows.target.weight.mean()
    x = np.vstack([x, np.ones(len(weight))])
    penalty = _IMAGINED_ROWS * np.diag(np.append(1 / np.where(basis.kind == INDICATOR, basis.scale, 1) ** 2, 0))
    weights = np.linalg.solve((x * weight) @ x.T + penalty, (x * weight) @ y.T)[:-1]
    for column, table in effects.items():
        if (own := (basis.source == column) & (basis.kind == INDICATOR)).any():
            # Of many classes, the direction in which the categories differ most.
            table[basis.high[own].astype(np.intp)] = (
                weights[own] @ np.linalg.svd(weights[own], full_matrices=False)[2][0]
            )
        # Centred, so that none is taken for a skewed positive column.
        table -= table.mean()
    return effects
