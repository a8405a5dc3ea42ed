"""Fisher's linear discriminant, which needs fewer rows than a model that is trained on its mistakes."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from socbench.calculation.arrays import Floats
from socbench.learners.base import Path, PathModel, Rows, ladder
from socbench.learners.basis import make_basis
from socbench.learners.networks.network import Network
from socbench.learners.networks.pruned_network import MOST_FEATURES
from socbench.learners.target import Target, as_scores

# The covariance is that of the rows and of so many more, whose features have a variance of 1 and no ties.
_IMAGINED_ROWS = 0.1
# A row that lies more than so many standard deviations out, as those of a rare category do, would get far too sure an
# answer. It weighs more in the covariance, which widens the bell until it holds that row.
_EDGE = 2.5
# From one number of terms on the path to the next.
_RATIO = 1.2
# At most this share of the terms goes at once: of two columns that agree, each seems needless while both are there.
_DROPPED_AT_ONCE = 0.05


@dataclass(eq=False, repr=False, kw_only=True)
class Discriminant(PathModel):
    """A sum of up to `terms` terms for each class, as if the classes were bells of one shape around their means.

    The path runs downwards. The other parameters are those of `PathModel`.
    """

    loss: str = "log_loss"
    terms: int = 1

    path_parameter: ClassVar[str] = "terms"

    def _grow(self, rows: Rows) -> Path:
        if self.loss != "log_loss":
            raise ValueError(f"Discriminant is a classifier: its loss is 'log_loss', not {self.loss!r}.")
        basis, x = make_basis(rows, "plain", MOST_FEATURES)
        (means, covariance), shares = _bells(x, rows.target), rows.target.shares
        kept = np.arange(len(basis))
        # From the table's own shape, so that every fold has the same places.
        rungs = ladder(min(rows.X.shape[1], MOST_FEATURES), _RATIO)
        for terms in [*(each for each in rungs[::-1] if each > self.terms), self.terms]:
            while True:
                precision = np.linalg.inv(covariance[np.ix_(kept, kept)])
                slopes = means[:, kept] @ precision
                groups, group = np.unique(basis.group[kept], return_inverse=True)
                if len(groups) <= terms:
                    break
                # How much nearer the classes would be to each other without each term.
                harm = np.bincount(group, shares @ (slopes - shares @ slopes) ** 2 / precision.diagonal())
                n_dropped = np.clip(int(_DROPPED_AT_ONCE * len(groups)), 1, len(groups) - terms)
                kept = kept[~np.isin(group, harm.argsort()[:n_dropped])]
            intercepts = np.log(shares) - (slopes * means[:, kept]).sum(axis=1) / 2
            yield terms, Network(basis.subset(kept), [as_scores(slopes)], [as_scores(intercepts)])


def _bells(x: Floats, target: Target) -> tuple[Floats, Floats]:
    """Each class's means of the features, and the covariance around them."""
    weight = target.weight / target.weight.mean()
    members = target.by_class * weight
    means = members @ x.T / np.maximum(members.sum(axis=1, keepdims=True), 1e-300)
    within = x - means.T @ target.by_class
    whitened = np.linalg.solve(np.linalg.cholesky(_covariance(within, weight)), within)
    return means, _covariance(within, weight * ((whitened / _EDGE) ** 2).max(axis=0, initial=1))


def _covariance(within: Floats, weight: Floats) -> Floats:
    return np.asarray(((within * weight) @ within.T + _IMAGINED_ROWS * np.eye(len(within))) / len(weight))
