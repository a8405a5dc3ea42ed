"""Stop a candidate after a few folds where a cheaper one is clearly better, and recall it if that one falls."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import inf
from typing import Any, NamedTuple

import numpy as np

# A refit on all the rows may be this many times dearer than the folds' models, and so break a budget.
_REFIT_GROWTH = 1.3
# A rival may store this many times more, or a small model would be lost to a later `max_size`.
_SIZE_SLACK, _SMALL_SIZE = 8, 250
# A rival's lead, in standard errors of a difference. Two folds often mislead, so it takes much to stop a candidate.
_CLEAR_LEAD = 2.0
# What must be left of it after all the folds. The first ones may have told nothing, as with a wild target in each.
_LASTING_LEAD = 0.5


class Standing(NamedTuple):
    name: str
    scores: list[float]
    soc: int
    size: int
    flash: float = inf  # its bytes, if the search has a budget of them
    is_readable: bool = False


@dataclass(frozen=True)
class Race:
    """`comparable` is the metric's. The budgets stop nobody: they only ask more of a rival."""

    comparable: Callable[[Any], Any]
    max_soc: float = inf
    max_size: float = inf
    max_bytes: float = inf

    @staticmethod
    def rounds(n_folds: int) -> list[range]:
        """Two folds are the fewest that show how noisy a fold is."""
        return [range(2), range(2, 3), range(3, n_folds)] if n_folds > 3 else [range(n_folds)]

    def verdicts(self, standings: Sequence[Standing]) -> list[str]:
        """Why each one stops, or nothing if it goes on. All have been through the same folds."""
        if not standings:
            return []
        by_fold = self._by_fold(standings)
        means, clear = by_fold.mean(axis=1), _CLEAR_LEAD * _noise(by_fold)
        return _reasons(standings, means, _rivals(standings, standings) & (means - means[:, None] > clear))

    def review(self, dropped: Sequence[Standing], finished: Sequence[Standing]) -> list[str]:
        """Why each dropped one stays out, or nothing if no rival that finished is well above its likely score."""
        if not finished:
            return [""] * len(dropped)
        ahead, behind = np.split(self._by_fold([*finished, *dropped]), [len(finished)])
        means, n_folds = ahead.mean(axis=1), [len(each.scores) for each in dropped]
        # Easier later folds would have helped it too. Harder ones are not assumed: the others may all have fallen.
        gain = {n: max(np.median(means - ahead[:, :n].mean(axis=1)), 0) for n in set(n_folds)}
        expected = np.nanmean(behind, axis=1) + [gain[n] for n in n_folds]
        expected += _LASTING_LEAD * _noise(ahead)
        is_over = np.array([not self._affords(each, 1) for each in dropped])
        is_safe = np.array([self._affords(each, _REFIT_GROWTH) for each in finished])
        beats = _rivals(dropped, finished) & (is_over[:, None] | is_safe) & (means > expected[:, None])
        return _reasons(finished, means, beats)

    def _affords(self, standing: Standing, growth: float) -> bool:
        budgets = (standing.soc, self.max_soc), (standing.size, self.max_size), (standing.flash, self.max_bytes)
        return all(growth * count <= most for count, most in budgets)

    def _by_fold(self, standings: Sequence[Standing]) -> Any:
        scores = np.full((len(standings), max(len(each.scores) for each in standings)), np.nan)
        for row, each in zip(scores, standings, strict=True):
            row[: len(each.scores)] = each.scores
        return self.comparable(scores)


def _noise(by_fold: Any) -> float:
    """The standard error of a difference of means, from the better half: the poor candidates vary far more."""
    means = by_fold.mean(axis=1)
    good = (by_fold - means[:, None])[means >= np.median(means)]
    return float(np.sqrt(2 * ((good - good.mean(axis=0)) ** 2).mean() / (by_fold.shape[1] - 1)))


def _rivals(standings: Sequence[Standing], others: Sequence[Standing]) -> Any:
    """For each standing, which of the others are cheap, small and readable enough to take its place."""
    limits = np.array(
        [(each.soc, max(_SIZE_SLACK * each.size, _SMALL_SIZE), not each.is_readable) for each in standings]
    )
    return (np.array([(each.soc, each.size, not each.is_readable) for each in others]) <= limits[:, None]).all(axis=2)


def _reasons(rivals: Sequence[Standing], means: Any, beats: Any) -> list[str]:
    return [
        f"{rivals[int(np.where(row, means, -inf).argmax())].name} is better and no dearer" if row.any() else ""
        for row in beats
    ]
