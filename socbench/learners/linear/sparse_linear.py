"""Linear models that take, one at a time, the term that gains most for its operations."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np
from scipy.optimize import lsq_linear

from socbench.calculation.arrays import Floats, Ints, floats
from socbench.learners.base import Path, PathModel, Rows, ladder
from socbench.learners.basis import LOG, VALUE, Basis, make_basis
from socbench.learners.linear.design import Design, design_of
from socbench.learners.networks.network import Network
from socbench.learners.target import Target, lowering_share

_MOST_FEATURES = 400
_PENALTY = 1.0
# The absolute error's corner is made sharper with each step. The other losses have none.
_SOFTNESS = {"absolute_error": (0.5, 0.2, 0.1, 0.05, 0.05, 0.05), "squared_error": (1.0,) * 6, "log_loss": (1.0,) * 30}
# A step on log-odds that promises less than half of this, in log-likelihood, is the last.
_SETTLED = 0.05


@dataclass(eq=False, repr=False, kw_only=True)
class SparseLinear(PathModel):
    """A sum of up to `terms` terms, for a regression or two classes. A categorical column is one term, a table.

    `style` says what else is on offer: "logs" of skewed columns, or also "bends" such as max(age, 30).
    The other parameters are those of `PathModel`.
    """

    terms: int = 8
    style: str = "logs"

    path_parameter: ClassVar[str] = "terms"
    can_be_monotone: ClassVar[bool] = True

    def _grow(self, rows: Rows) -> Path:
        target = rows.target
        if target.width > 1:
            raise ValueError("Only binary classification is supported. Use PrunedNetwork(layers=()) for more classes.")
        basis, x = design_of(*make_basis(rows, self.style, _MOST_FEATURES))
        groups = [1 + np.flatnonzero(basis.group == group) for group in np.unique(basis.group)]
        # A column, its log and its bends all rise with it, so weights of one sign make the sum monotone.
        signs = np.append(0, np.where(np.isin(basis.kind, (VALUE, LOG)), rows.signs[basis.source], 0))
        chosen, weights = np.zeros(1, dtype=np.intp), target.start()
        for terms in ladder(self.terms, 1.2):
            n_new = min(terms, len(groups)) - len(np.unique(basis.group[chosen[1:] - 1]))
            if n_new:
                target.adapt(x.subset(chosen).scores(weights), softness=1.0)
                added = _best_groups(basis, x, groups, chosen, weights, target, signs, n_new)
                chosen = np.append(chosen, added)
                weights = refit(x.subset(chosen), np.append(weights, np.zeros(len(added))), target, signs[chosen])
            yield terms, Network(basis.subset(chosen[1:] - 1), [weights[None, 1:]], [weights[:1]])


def _penalties(n: int) -> Floats:
    return np.append(1e-9, np.full(n - 1, _PENALTY))


def refit(x: Design, weights: Floats, target: Target, signs: Ints) -> Floats:
    """Newton's method, from these weights. The first feature is all ones. No weight gets the opposite of its sign."""
    penalties = _penalties(len(x))

    def loss_at(weights: Floats, scores: Floats, step: Floats, move: Floats, share: float) -> float:
        return float(target.losses(scores + share * move).sum() + penalties @ (weights + share * step) ** 2 / 2)

    for softness in _SOFTNESS[target.loss]:
        scores = x.scores(weights)
        target.adapt(scores, softness)
        [direction], [curvature] = target.newton(scores)
        pull = x.totals(direction) - penalties * weights
        step = _newton_step(x.products(x, curvature) + np.diag(penalties), pull, weights, signs)
        share = lowering_share(partial(loss_at, weights, scores, step, x.scores(step)))
        weights = weights + share * step
        weights[signs * weights < 0] = 0
        if target.loss == "log_loss" and (not share or step @ pull < _SETTLED):
            break
    return weights


def _newton_step(curvature: Floats, pull: Floats, weights: Floats, signs: Ints) -> Floats:
    step = floats(np.linalg.solve(curvature, pull))
    if (signs * (weights + step) >= 0).all():
        return step
    root = np.linalg.cholesky(curvature).T
    bounds = np.where(signs > 0, -weights, -np.inf), np.where(signs < 0, -weights, np.inf)
    return floats(lsq_linear(root, root @ step, bounds, method="bvls").x)


def _best_groups(
    basis: Basis, x: Design, groups: list[Ints], chosen: Ints, weights: Floats, target: Target, signs: Ints, n: int
) -> Ints:
    """The features of the next `n` groups, by the gain that a quadratic model of the loss promises."""
    [direction], [curvature] = target.newton(x.subset(chosen).scores(weights))
    pull = x.totals(direction)
    pull[chosen] -= _penalties(len(chosen)) * weights
    added = np.zeros(0, dtype=np.intp)
    spread = x.totals(curvature, power=2) + _PENALTY
    tables = {own[0]: x.subset(own) for own in groups if len(own) > 1 and own[0] not in chosen}
    blocks = {first: own.products(own, curvature) + _PENALTY * np.eye(len(own)) for first, own in tables.items()}
    firsts = np.array([own[0] for own in groups])
    for _ in range(n):
        taken = np.append(chosen, added)
        overlap = x.subset(taken).products(x, curvature)
        solved = np.linalg.solve(overlap[:, taken] + np.diag(_penalties(len(taken))), overlap)
        left = pull - pull[taken] @ solved
        left[signs * left < 0] = 0
        gain = (left**2 / np.maximum(spread - np.einsum("ij,ij->j", overlap, solved), _PENALTY))[firsts]
        for place, own in enumerate(groups):
            if len(own) > 1 and own[0] not in taken:
                block = blocks[own[0]] - overlap[:, own].T @ solved[:, own]
                # Each further entry of a table gains about 1 by chance alone.
                gain[place] = left[own] @ np.linalg.solve(block, left[own]) - (len(own) - 2)
        source = basis.source[firsts - 1]
        must_fill = ~np.isnan(basis.fill[firsts - 1]) & ~np.isin(source, basis.source[taken[1:] - 1])
        worth = gain / (2 + basis.setup[firsts - 1] + 2 * must_fill)
        added = np.append(added, groups[np.where(np.isin(firsts, taken), -np.inf, worth).argmax()])
    return added
