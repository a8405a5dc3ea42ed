"""The strong model of every default search."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from socbench.calculation.arrays import Floats
from socbench.learners.trees.boosting import RefittedBoosting


@dataclass(eq=False, repr=False, kw_only=True)
class Reference(RefittedBoosting):
    """The parameters are those of `PathModel`."""

    trees: int = 60
    depth: int = 5
    learning_rate: float = 0.2

    def answers(self, X: Floats) -> Any:
        """As a `Teacher`."""
        return self.predict_proba(X).T if self.loss == "log_loss" else np.array([self.predict(X)])
