"""Give a short formula or a small tree the fewest digits that keep its loss."""

from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Protocol, Self, runtime_checkable

import numpy as np

from socbench.calculation.arrays import Floats, Ints
from socbench.learners.digits import short_cuts

# A model with more weights, or more leaves, fits on no page.
MOST_NUMBERS, MOST_LEAVES = 120, 28
# The loss may rise by this share when the cuts are rounded, and by as much again for the weights. Five times as much
# saved a seventh of a digit, and cost small tables up to 1% of their test error.
_TOLERANCE = 0.0002
# These are tried in turn: the share of the rows that a cut may pass over, and the share of the scores' spread by which
# one weight may move a score.
_MOVED_SHARES = (0.03, 0.01, 0.003, 0.0)
_ALLOWANCES = tuple(0.1 / 3**step for step in range(14))

# From columns, and a cut on each, to shorter cuts.
Shorten = Callable[[Ints, Floats], Floats]


@runtime_checkable
class Roundable(Protocol):
    def scores(self, X: Floats) -> Floats: ...

    def is_short(self) -> bool:
        """Whether it is of a kind, and small enough, for the other methods."""

    def in_raw_units(self, factor: float, shift: Floats) -> Self:
        """The model whose scores are `factor × score + shift`, with weights on the columns as they are."""

    def with_short_cuts(self, shorten: Shorten) -> Self: ...

    def with_short_weights(self, X: Floats, allowance: float) -> Self: ...


def rounded(model: Roundable, X: Floats, loss: Callable[[Floats], float], highest: float) -> Roundable:
    """`loss` takes the scores of these training rows. Rounding never takes it above `highest`."""

    @cache
    def ascending(column: int) -> Floats:
        return np.sort(X[~np.isnan(X[:, column]), column])

    def shorten(share: float, columns: Ints, cuts: Floats) -> Floats:
        short = cuts.copy()
        for column in set(columns.tolist()):
            short[columns == column] = short_cuts(cuts[columns == column], ascending(column), share)
        return short

    scores = model.scores(X)
    exact, spread = loss(scores), float(scores.std(axis=1).max() or np.abs(scores).max() or 1)

    def keeps(limit: float, moved: Floats) -> bool:
        # A large move can suit these rows by luck, and would cost on others. Its mirror image shows that.
        return (own := loss(moved)) <= min(limit, highest) and (own + loss(2 * scores - moved)) / 2 <= limit

    def first_within(limit: float, trials: Iterable[Roundable], otherwise: Roundable) -> Roundable:
        return next((each for each in trials if keeps(limit, each.scores(X))), otherwise)

    cuts = (model.with_short_cuts(partial(shorten, share)) for share in _MOVED_SHARES)
    cut = first_within(exact * (1 + _TOLERANCE), cuts, model)
    weights = (cut.with_short_weights(X, share * spread) for share in _ALLOWANCES)
    return first_within(exact * (1 + 2 * _TOLERANCE), weights, cut)
