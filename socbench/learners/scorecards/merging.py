"""The best ways to merge each column's fine bins into a few, by a quadratic model of the loss."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from socbench.calculation.arrays import Bools, Floats, Ints, floats, ints
from socbench.learners.scorecards.fine_bins import MOST_FINE_BINS, FineBins

# Besides those that stand apart.
MOST_BINS = 8
# A bin is judged as if it had this much more curvature, at the column's average.
_RIDGE = 1.0
# Gains are twice a log-likelihood. What an edge must gain where the effects only rise or only fall, and elsewhere.
_ORDERED_EDGE_PRICE, _EDGE_PRICE = 1.5, 3.0
# A number's effects must gain this much more if they turn. The best of forty edges in pure noise would else zigzag.
_TURN_PRICE = 8.0
# Sorted by their effects, categories of pure noise gain about this much each.
_CHANCE_GAIN = 0.8
# Categories with fewer rows than this say too little of themselves, and go together, unless they have this share.
_RARE_ROWS, _RARE_SHARE = 10, 0.05


class Evidence(NamedTuple):
    """For each of a column's fine bins: the pull on its effect if the column had none, its curvature and its rows."""

    fine: FineBins
    pull: Floats
    curvature: Floats
    rows: Floats
    sign: int  # the direction that the user asks for


class Merging(NamedTuple):
    """`bins` has each fine bin's, and a number's ascend. With a `sign`, their effects only rise or only fall."""

    bins: Ints
    sign: int
    gain: float


class _Chain(NamedTuple):
    """Fine bins in a line, where only neighbours merge. Several may share a place, and those apart have -1."""

    evidence: Evidence
    places: Ints
    sign: int

    def totals(self) -> Floats:
        """The pull, the curvature and the rows before each place, and of all."""
        _, *figures, _ = self.evidence
        by_place = np.array([np.bincount(self.places + 1, each, MOST_FINE_BINS + 1) for each in figures])
        by_place[:, 0] = 0
        return np.asarray(by_place.cumsum(axis=1))


def mergings(columns: Sequence[Evidence], fewest_rows: float) -> list[list[Merging]]:
    """For each column, the best merging into each number of bins that leaves every bin so many rows."""
    chains = [(number, chain) for number, each in enumerate(columns) for chain in _chains(each)]
    merits, starts = _best_runs(np.array([chain.totals() for _, chain in chains]), fewest_rows)
    found: list[list[Merging]] = [[] for _ in columns]
    for (number, chain), own_merits, own_starts in zip(chains, merits.tolist(), starts, strict=True):
        found[number] += _mergings_of(chain, own_merits, own_starts)
    return found


def gain_of(merging: Merging, evidence: Evidence) -> float:
    """Of an earlier merging, under the present evidence."""
    pull, curvature = (floats(np.bincount(merging.bins, each)) for each in (evidence.pull, evidence.curvature))
    return float(_merit(pull, curvature).sum()) - _price(evidence, len(pull), merging.sign)


def _merit(pull: Floats, curvature: Floats) -> Floats:
    return np.asarray(pull**2 / (curvature + _RIDGE))


def _price(evidence: Evidence, n_bins: int, sign: int) -> float:
    n_apart = int(evidence.fine.is_apart.sum())
    # A bin that stands apart was not chosen, and gains only 1 by chance.
    price = (_ORDERED_EDGE_PRICE if sign else _EDGE_PRICE) * (n_bins - n_apart - 1) + n_apart
    if evidence.fine.edges is None:
        return price + _CHANCE_GAIN * max(int((~_is_rare(evidence.rows)).sum()) - n_bins, 0)
    return price + (0 if sign else _TURN_PRICE)


def _chains(evidence: Evidence) -> Iterator[_Chain]:
    fine, pull, curvature, rows, sign = evidence
    if fine.edges is None:
        yield _Chain(evidence, _by_effect(pull, curvature, rows), 0)
        return
    ordinary = ~fine.is_apart
    places = np.where(ordinary, ordinary.cumsum() - 1, -1)
    if not sign:
        yield _Chain(evidence, places, 0)
        middle = np.average(places[ordinary], weights=curvature[ordinary] + 1e-300)
        sign = 1 if (places[ordinary] - middle) @ pull[ordinary] >= 0 else -1
    pooled = places.copy()
    pooled[ordinary] = _pooled(sign * pull[ordinary], curvature[ordinary])
    yield _Chain(evidence, pooled, sign)


def _is_rare(rows: Floats) -> Bools:
    return np.asarray(rows < min(_RARE_ROWS, _RARE_SHARE * rows.sum()))


def _by_effect(pull: Floats, curvature: Floats, rows: Floats) -> Ints:
    is_rare = _is_rare(rows)
    effects = np.where(is_rare, pull[is_rare].sum() / (curvature[is_rare].sum() + _RIDGE), pull / (curvature + _RIDGE))
    ranks = np.unique(effects, return_inverse=True)[1]
    return ints(ranks * MOST_FINE_BINS // max(ranks.max() + 1, MOST_FINE_BINS))


def _pooled(pull: Floats, curvature: Floats) -> Ints:
    """Each bin's block, once neighbours whose effects fall have been pooled. Merged blocks still only rise."""
    blocks: list[tuple[float, float, int]] = []
    for total, weight in zip(pull.tolist(), curvature.tolist(), strict=True):
        n = 1
        while blocks and blocks[-1][0] * weight >= total * blocks[-1][1]:
            before = blocks.pop()
            total, weight, n = total + before[0], weight + before[1], n + before[2]
        blocks.append((total, weight, n))
    return np.repeat(np.arange(len(blocks)), [n for *_, n in blocks])


def _best_runs(totals: Floats, fewest_rows: float) -> tuple[Floats, Ints]:
    """For each chain and number of runs: the highest merit, and for each end the place where the last run starts."""
    pull, curvature, rows = (each[:, :, None] - each[:, None, :] for each in totals.transpose(1, 0, 2))
    is_allowed: Bools = rows >= fewest_rows
    # One run is always possible, if only to part the other cells from those that stand apart.
    is_allowed[:, -1, 0] = True
    of_run = np.where(is_allowed, _merit(pull, np.abs(curvature)), -np.inf)
    best, merits, starts = np.where(np.arange(totals.shape[2]) == 0, 0, -np.inf)[None], [], []
    for _ in range(MOST_BINS):
        extended = of_run + best[:, None, :]
        starts.append(extended.argmax(axis=2))
        best = np.take_along_axis(extended, starts[-1][..., None], axis=2)[..., 0]
        merits.append(best[:, -1])
    return np.stack(merits, axis=1), np.stack(starts, axis=1)


def _mergings_of(chain: _Chain, merits: list[float], starts: Ints) -> Iterator[Merging]:
    """Only those that gain more than any with fewer bins."""
    evidence, highest = chain.evidence, -np.inf
    is_apart = evidence.fine.is_apart
    of_those_apart, n_apart = float(_merit(evidence.pull, evidence.curvature)[is_apart].sum()), int(is_apart.sum())
    for n_runs, merit in enumerate(merits, 1):
        if merit == -np.inf:
            return
        if (gain := merit + of_those_apart - _price(evidence, n_runs + n_apart, chain.sign)) <= highest:
            continue
        highest, borders = gain, [MOST_FINE_BINS]
        for run in range(n_runs - 1, 0, -1):
            borders.append(starts[run, borders[-1]])
        bins = np.searchsorted(borders[:0:-1], chain.places, "right")
        yield Merging(evidence.fine.runs_of(bins) if n_apart else bins, chain.sign, gain)
