"""A few sums of many columns, which are worked out once and which the trees then see as columns.

A sum in a split or a leaf is paid for on every path that holds it. Where a table has dozens of columns that agree
closely, as a spectrum has, a tree needs the same long sums everywhere.
"""

from dataclasses import dataclass, replace

import numpy as np

from socbench.calculation.arrays import Floats, Ints
from socbench.learners.base import Fitted, Rows
from socbench.learners.basis import make_basis
from socbench.learners.compiled.records import Cells, Plan
from socbench.learners.networks.network import Network
from socbench.learners.networks.training import Regimen, Training
from socbench.learners.trees.engine import MOST_FEATURES, Grower
from socbench.learners.wild import NO_LIMITS

# The directions are those in which a network of so many units changes most. It learns so many of the lesson's rows
# in so many steps, from their leading principal components.
_UNITS, _ROWS, _STEPS, _COMPONENTS = 32, 20_000, 1500, 24
_SLOPED_ROWS = 2000
# A direction takes terms, up to so many, until it misses only this share of what the first one holds.
_MOST_TERMS, _MISSED = 40, 0.0002
# The trees also see the columns on which the network depends most.
_KEPT_COLUMNS = 6


@dataclass(frozen=True, eq=False)
class Projected:
    """The `model` sees some of the `columns`, and after them the scores of the `directions`."""

    model: Fitted
    columns: Ints
    directions: Network

    def scores(self, X: Floats) -> Floats:
        return self.model.scores(_seen(X, self.columns, self.directions))


def _seen(X: Floats, columns: Ints, directions: Network) -> Floats:
    return np.hstack([X[:, columns], directions.scores(X).T])


def with_directions(rows: Rows, n: int) -> tuple[Rows, Ints, Network]:
    """The rows as a `Projected` model sees them, its columns and its at most `n` directions."""
    sample = rows.subset(slice(_ROWS))
    basis, x = make_basis(sample, "plain", MOST_FEATURES)
    if not len(basis):
        return rows, np.arange(rows.X.shape[1]), Network(basis, [np.zeros((0, 0))], [np.zeros(0)])
    variances, components = (each[..., : -_COMPONENTS - 1 : -1] for each in np.linalg.eigh(np.atleast_2d(np.cov(x))))
    whitening = (components[:, variances > 1e-8] / np.sqrt(variances[variances > 1e-8])).T
    training = Training(basis, whitening @ x, sample.target, (_UNITS,), rows.random)
    training.train(_STEPS, Regimen())
    change = _change(training.network, whitening @ x[:, :_SLOPED_ROWS])
    strengths, axes = (each[..., : -n - 1 : -1] for each in np.linalg.eigh(change))
    allowed = _MISSED * strengths[0] / np.maximum(strengths, 1e-300)
    weights = np.array(
        [_with_few_terms(x, axis @ whitening @ x, share) for axis, share in zip(axes.T, allowed, strict=True)]
    )
    used = np.isin(basis.group, basis.group[weights.any(axis=0)])
    directions = Network(basis.subset(used), [weights[:, used]], [np.zeros(len(weights))])
    importance = np.bincount(basis.source, np.diag(whitening.T @ change @ whitening), rows.X.shape[1])
    columns = np.sort(importance.argsort()[-_KEPT_COLUMNS:])
    seen = replace(
        rows,
        X=_seen(rows.X, columns, directions),
        n_codes=np.pad(rows.n_codes[columns], (0, len(weights))),
        setups=np.pad(rows.setups[columns], (0, len(weights))),
        signs=np.pad(rows.signs[columns], (0, len(weights))),
        has_empty=np.pad(rows.has_empty[columns], (0, len(weights))),
        limits=np.vstack([rows.limits[columns], np.tile(NO_LIMITS, (len(weights), 1))]),
    )
    return seen, columns, directions


def _change(network: Network, z: Floats) -> Floats:
    """The mean outer product of the scores' gradients."""
    (first, last), is_active = network.weights, network.forward(z)[1].T > 0
    # What all the classes' scores share changes no probability.
    last = last - last.mean(axis=0) if len(last) > 1 else last
    gradients = np.vstack([(is_active * own[len(z) :]) @ first + own[: len(z)] for own in last])
    return np.asarray(gradients.T @ gradients / len(gradients))


def _with_few_terms(x: Floats, values: Floats, missed: float) -> Floats:
    """The weights of the shortest sum that misses at most that share of the variance: a tree of one linear leaf."""
    x, values = x[:, :_SLOPED_ROWS], values[:_SLOPED_ROWS]
    no_bins, no_columns = np.zeros((0, len(values)), dtype=np.uint8), np.zeros(0, dtype=np.intp)
    cells = Cells(no_bins, no_columns > 0, np.ascontiguousarray(x.T), signs=no_columns)
    leaf = Grower(cells).grow(values[None], np.ones(len(values)), Plan(0, 1, terms=_MOST_TERMS))
    terms = leaf.terms[0, : max(np.count_nonzero(leaf.errors[0] > missed * leaf.errors[0, 0]), 1)]
    terms, weights = terms[terms >= 0], np.zeros(len(x))
    weights[terms] = np.linalg.lstsq(x[terms].T - x[terms].mean(axis=1), values, rcond=None)[0]
    return weights
