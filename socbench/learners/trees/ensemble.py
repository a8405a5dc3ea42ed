"""Fitted trees whose leaves are added up."""

from dataclasses import dataclass

import numpy as np

from socbench.calculation.arrays import Floats
from socbench.calculation.trees import Trees
from socbench.calculation.values import Values
from socbench.learners.basis import Basis


@dataclass(frozen=True, eq=False)
class Ensemble:
    """The `trees` read the columns, and after them the features of the `basis`.

    The basis sees each column of `effects` as that table's entry. `total` is what the classes' scores add up to,
    where they are shares.
    """

    trees: Trees
    basis: Basis | None = None
    effects: dict[int, Floats] | None = None
    total: float = 1.0

    def scores(self, X: Floats) -> Floats:
        if self.basis is not None:
            X = np.hstack([X, self.basis.features(with_effects(X, self.effects or {})).T])
        return self.trees.run(Values(X)).T


def with_effects(X: Floats, effects: dict[int, Floats]) -> Floats:
    X = X.copy() if effects else X
    for column, table in effects.items():
        X[:, column] = table[X[:, column].astype(np.intp)]
    return X
