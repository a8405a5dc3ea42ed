"""Stop a candidate after a few folds where a cheaper one is clearly better."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

import numpy as np

# Counts vary from fold to fold, so a candidate this far over a budget may still end within it.
_BUDGET_SLACK = 1.3
# A rival may store this many times more, or a small model would be lost to a later `max_size`.
_SIZE_SLACK, _SMALL_SIZE = 8, 250


class Standing(NamedTuple):
    name: str
    scores: list[float]
    soc: int
    size: int


@dataclass(frozen=True)
class Race:
    max_soc: float = inf
    max_size: float = inf
    margin: float = 0.7  # in standard errors of the difference

    @staticmethod
    def rounds(n_folds: int) -> list[range]:
        """Two folds are the fewest that show how noisy a fold is."""
        return [range(2), range(2, 3), range(3, n_folds)] if n_folds > 3 else [range(n_folds)]

    def is_far_over_budget(self, soc: int, size: int) -> bool:
        return soc > _BUDGET_SLACK * self.max_soc or size > _BUDGET_SLACK * self.max_size

    def verdicts(self, standings: Sequence[Standing]) -> list[str]:
        """Why each one stops, or nothing if it goes on."""
        if not standings:
            return []
        names, by_fold, soc, size = (np.array(each) for each in zip(*standings, strict=True))
        means = by_fold.mean(axis=1)
        # The noise of a difference, from the better half: the poor candidates vary far more.
        good = (by_fold - means[:, None])[means >= np.median(means)]
        n_folds = by_fold.shape[1]
        error = np.sqrt(2 * ((good - good.mean(axis=0)) ** 2).mean() / (n_folds - 1))
        is_rival = (soc <= soc[:, None]) & (size <= np.maximum(_SIZE_SLACK * size, _SMALL_SIZE)[:, None])
        is_rival &= (soc <= self.max_soc) & (size <= self.max_size)
        best = np.where(is_rival, means, -inf)
        # At a quarter of the count, a rival need only be as good.
        beats = best - means[:, None] > np.where(4 * soc <= soc[:, None], 0, self.margin * error)
        return [
            "over the budget"
            if self.is_far_over_budget(soc[place], size[place])
            else f"{names[best[place].argmax()]} is better and no dearer" * bool(beats[place].any())
            for place in range(len(names))
        ]
