"""Grow an additive model of binned columns, by the change that gains most for its operations."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from socbench.calculation.arrays import Floats, Ints, floats
from socbench.learners.linear.design import Design
from socbench.learners.linear.sparse_linear import refit
from socbench.learners.scorecards.fine_bins import FineBins
from socbench.learners.scorecards.merging import Evidence, Merging, gain_of, mergings
from socbench.learners.target import Target

# A bin holds this share of the rows. Where that is many, so many are enough, but never under the least share.
_BIN_SHARE, _ENOUGH_ROWS, _LEAST_SHARE, _FEWEST_ROWS = 0.05, 100, 0.01, 3
# Of a wide table, only so many columns stay on offer: those that gain most alone.
_MOST_COLUMNS = 30
# A column's bins are drawn again, at no cost in operations, if that gains so much.
_WORTH_REDRAWING = 8.0
# A path ends after so many changes, since redrawn columns could take turns for ever.
_MOST_CHANGES = 60
# On the square of a step from one bin to the next, in log-likelihood. A step of 1 / √this in log-odds is usual.
_PENALTY = 4.0
# To read a bin's points, and to add them.
_LOOKUP_OPERATIONS = 2


@dataclass
class Term:
    """A column in the model. `features` has a row for each of its `weights`, and a column for each fine bin."""

    merging: Merging
    operations: int
    features: Floats
    signs: Ints
    weights: Floats

    @property
    def effects(self) -> Floats:
        # Row by row, so that the fine bins of one bin get the very same sum.
        return np.asarray((self.weights[:, None] * self.features).sum(axis=0))


class Additive(NamedTuple):
    """`effects` has, by a column's place among those given, what each of its fine bins adds."""

    operations: int
    intercept: float
    effects: dict[int, Floats]
    noise: float


def additive_models(columns: Sequence[FineBins], X: Floats, target: Target, signs: Ints) -> Iterator[Additive]:
    """From the constant on, each with at least as many operations as the one before."""
    codes = [each.of(X) for each in columns]
    rows = [np.bincount(own, minlength=len(each)).astype(float) for each, own in zip(columns, codes, strict=True)]
    fewest_rows = max(min(_BIN_SHARE * len(X), _ENOUGH_ROWS), _LEAST_SHARE * len(X), _FEWEST_ROWS)
    terms: dict[int, Term] = {}
    intercept, offered = float(target.start()[0]), list(range(len(columns)))
    for _ in range(_MOST_CHANGES):
        effects = {place: term.effects for place, term in terms.items()}
        scores = sum((own[codes[place]] for place, own in effects.items()), np.full(len(X), intercept))[None]
        target.adapt(scores, softness=1.0)
        yield Additive(sum(term.operations for term in terms.values()), intercept, effects, target.noise)
        [direction], [curvature] = target.newton(scores)
        evidence = {}
        for place in offered:
            pull, weight = (
                floats(np.bincount(codes[place], each, len(rows[place]))) for each in (direction, curvature)
            )
            pull += weight * effects.get(place, 0)
            pull -= weight * pull.sum() / weight.sum()
            evidence[place] = Evidence(columns[place], pull, weight, rows[place], int(signs[columns[place].column]))
        options = dict(zip(offered, mergings(list(evidence.values()), fewest_rows), strict=True))
        if not (changes := _best_changes(terms, evidence, options)):
            return
        if len(offered) > _MOST_COLUMNS:
            ranked = sorted(offered, key=lambda place: -max(each.gain for each in options[place]))
            offered = sorted({*ranked[:_MOST_COLUMNS], *changes})
        terms |= {place: _term(merging, evidence[place]) for place, merging in changes.items()}
        intercept = _refit(terms, intercept, codes, target)


def _operations(merging: Merging, fine: FineBins) -> int:
    halvings = 0 if fine.edges is None else int(merging.bins.max()).bit_length()
    return fine.setup + 2 * halvings + _LOOKUP_OPERATIONS


def _best_changes(
    terms: dict[int, Term], evidence: dict[int, Evidence], options: dict[int, list[Merging]]
) -> dict[int, Merging]:
    """The one that is best for its further operations, and the best that takes none."""
    dear, free = [], []
    for place, own in options.items():
        term = terms.get(place)
        gain, operations = (gain_of(term.merging, evidence[place]), term.operations) if term else (0.0, 0)
        for merging in own:
            further = _operations(merging, evidence[place].fine) - operations
            if further > 0 and merging.gain > gain and merging.bins.any():
                dear.append(((merging.gain - gain) / further, place, merging))
            elif further == 0 and merging.gain > gain + _WORTH_REDRAWING:
                free.append((merging.gain - gain, place, merging))
    best = [max(each, key=lambda change: change[0]) for each in (free, dear) if each]
    return {place: merging for _, place, merging in best}


def _term(merging: Merging, evidence: Evidence) -> Term:
    """A number's features are its steps from bin to bin, so that the penalty draws neighbours together.

    Each is 0 on average over the ordinary cells. So a bin that stands apart is drawn to the column's average.
    """
    bins, is_single = merging.bins, evidence.fine.is_apart | (evidence.fine.edges is None)
    steps = floats((np.unique(bins[~is_single])[1:, None] <= bins) & ~is_single)
    ordinary, singles = evidence.curvature * ~is_single, np.unique(bins[is_single])
    steps -= np.outer(steps @ ordinary / max(ordinary.sum(), 1e-300), ~is_single)
    features = np.vstack([steps, singles[:, None] == bins]) / np.sqrt(_PENALTY)
    signs = np.repeat([merging.sign, 0], [len(steps), len(singles)])
    return Term(merging, _operations(merging, evidence.fine), features, signs, np.zeros(len(features)))


def _refit(terms: dict[int, Term], intercept: float, codes: list[Ints], target: Target) -> float:
    """All the terms' weights together. Gives the intercept."""
    features = [term.features.take(codes[place], axis=1) for place, term in terms.items()]
    x = np.vstack([np.ones(len(target.weight)), *features])
    weights = np.concatenate([[intercept], *(term.weights for term in terms.values())])
    signs = np.concatenate([[0], *(term.signs for term in terms.values())])
    weights = refit(Design(np.zeros(len(x), dtype=bool), x, None), weights, target, signs)
    for term, own in zip(terms.values(), np.split(weights[1:], np.cumsum(list(map(len, features)))), strict=False):
        term.weights = own
    return float(weights[0])
