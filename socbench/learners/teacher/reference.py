"""The strong model of every default search."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from socbench.calculation.arrays import Bools, Floats, Ints
from socbench.learners.base import HEADROOM, Fitted, Path, PathModel, Rows
from socbench.learners.basis import LOG, VALUE, is_lognormal, make_basis
from socbench.learners.networks.pruned_network import MOST_FEATURES
from socbench.learners.target import Target, as_scores
from socbench.learners.teacher.blend import NO_LINK, Blend, Link, blend_weights
from socbench.learners.teacher.kernel import KernelMachine
from socbench.learners.teacher.members import Boosting, ExtraTrees, Kernel, Member, Networks

# A trial holds back a fifth of the rows, or at most so many. A small table gets further trials to reach so many.
_PARTS, _MOST_CHECKED, _FEWEST_CHECKED, _MOST_TRIALS = 5, 5000, 300, 2
# Features agree closely if half of their principal components, or all after the 15th, have less variance than this.
_FAINT, _LEADING = 0.1, 15
# Then so many components are offered beside them, each scaled up to a variance of 1.
_COMPONENTS = 20
# Where even the sixth has less than this, as in a spectrum, the components take the features' place.
_VERY_FAINT, _SPECTRUM = 0.01, 5
# From so many columns of numbers on, or with over two classes, a second kernel machine is tried.
_MANY_NUMBERS = 20
_ROWS_AT_ONCE = 32_768


@dataclass(eq=False, repr=False, kw_only=True)
class Reference(PathModel):
    """A blend of boosted trees, extra trees, kernel machines and networks. The parameters are those of `PathModel`.

    For amounts, the kernel machines only teach. They keep every training row, in up to millions of operations, and
    the last few percent of their lead lie in what no small model can store.
    """

    # Its path has one place.
    size: int = 1

    def _grow(self, rows: Rows) -> Path:
        weighted = rows.target
        # It learns the real probabilities. Class weights only shift its scores.
        rows = replace(rows, target=Target(self.loss, weighted.y, rows.real_weight))
        rows = rows.subset(rows.random.permutation(len(rows.X)))
        target, (rows, amount_link, shift) = rows.target, self._with_log(rows)
        members = _members(rows)
        links = [each.class_link if self.loss == "log_loss" else amount_link for each in members]
        weights_of = _weigher(members, links, shift, target)
        only_teaches = np.array([self.loss != "log_loss" and isinstance(each, Kernel) for each in members])
        teaching = weights_of(np.ones(len(members), dtype=bool))
        own = weights_of(~only_teaches) if only_teaches.any() else teaching
        fitted = [each.fitted() if weight else [] for each, weight in zip(members, own + teaching, strict=True)]
        bias = shift + weighted.start() - target.start()
        self.teacher_ = _blend(fitted, links, teaching, bias, rows.X[:1])
        yield 1, _blend(fitted, links, own, bias, rows.X[:1])

    def _with_log(self, rows: Rows) -> tuple[Rows, Link, float]:
        """Skewed amounts are learnt as logs, whose median is the amounts'. Also gives the link and shift back."""
        if self.loss != "absolute_error" or self.log_target:
            return rows, NO_LINK, 0.0
        shift = float(self.offset_[0] / self.scale_)
        if not is_lognormal(amounts := rows.target.y[0] + shift):
            return rows, NO_LINK, 0.0
        logs = np.log(amounts)
        centre, spread = float(np.median(logs)), float(logs.std())
        target = Target(self.loss, (logs[None] - centre) / spread, rows.target.weight, spread)
        return replace(rows, target=target), Link(spread, centre, "exp", np.log(HEADROOM * amounts.max())), -shift

    def answers(self, X: Floats) -> Floats:
        """As a `Teacher`, for which single precision is enough."""
        blend = self.teacher_
        models = [(replace(m, precision="f4") if isinstance(m, KernelMachine) else m, link) for m, link in blend.models]
        quick = replace(blend, models=models)
        scores = self._scaled(
            np.hstack([quick.scores(X[n : n + _ROWS_AT_ONCE]) for n in range(0, len(X), _ROWS_AT_ONCE)])
        )
        return Target.class_probabilities(scores) if self.loss == "log_loss" else self._amounts(scores)[None]


def _members(rows: Rows) -> list[Member]:
    if len(rows.X) < _PARTS:
        return [ExtraTrees(rows)]
    basis, x = make_basis(rows, "tamed", MOST_FEATURES)
    if not len(basis):
        return [Boosting(rows), ExtraTrees(rows)]
    directions = _directions(x, np.flatnonzero(np.isin(basis.kind, (VALUE, LOG))))
    smooth = [Kernel(rows, basis, x, directions), Networks(rows, basis, x, directions)]
    if rows.target.width > 1 or np.count_nonzero(rows.n_codes == 0) >= _MANY_NUMBERS:
        smooth.append(_even_kernel(rows))
    return [Boosting(rows), ExtraTrees(rows), *smooth]


def _even_kernel(rows: Rows) -> Kernel:
    """It measures each column by its range. Many like columns, such as pixels, would overfit scales of their own."""
    basis, x = make_basis(rows, "plain", MOST_FEATURES)
    spans = np.ptp(x, axis=1)
    return Kernel(rows, basis, x, np.diag(1 / np.where(spans > 0, spans, 1)), is_even=True)


def _directions(x: Floats, numbers: Ints) -> Floats:
    """What the smooth members see. Where numbers agree closely, their small differences may hold the signal."""
    features = np.eye(len(x))
    if len(numbers) < 2:
        return features
    variances, components = (each[..., ::-1] for each in np.linalg.eigh(np.cov(x[numbers])))
    if variances[min(len(numbers) // 2, _LEADING)] > _FAINT:
        return features
    n = min(_COMPONENTS, np.count_nonzero(variances > 1e-8))
    whitened = (components[:, :n] / np.sqrt(variances[:n])).T @ features[numbers]
    is_spectrum = len(numbers) > 2 * _COMPONENTS and variances[_SPECTRUM] < _VERY_FAINT
    return np.vstack([np.delete(features, numbers, axis=0) if is_spectrum else features, whitened])


def _weigher(members: list[Member], links: list[Link], shift: float, target: Target) -> Callable[[Bools], Floats]:
    """Tries the members. The function gives each one's weight in a blend of some of them."""
    if len(members) == 1:
        return lambda _: np.ones(1)
    every = np.arange(len(target.weight))
    n_checked = min(len(every) // _PARTS, _MOST_CHECKED)
    parts = every[: n_checked * np.clip(_FEWEST_CHECKED // n_checked, 1, _MOST_TRIALS)].reshape(-1, n_checked)
    scores = shift + np.array(
        [
            np.hstack([as_scores(link.of(member.trial(np.setdiff1d(every, part), part))) for part in parts])
            for member, link in zip(members, links, strict=True)
        ]
    )

    def weights_of(is_blended: Bools) -> Floats:
        weights = np.zeros(len(members))
        weights[is_blended] = blend_weights(scores[is_blended], target.subset(parts.ravel()))
        return weights

    return weights_of


def _blend(fitted: list[list[Fitted]], links: list[Link], weights: Floats, bias: Floats, row: Floats) -> Blend:
    """A member's models share its weight. Any `row` shows how many scores a model has."""
    models, columns = [], []
    for own, link, weight in zip(fitted, links, weights, strict=True):
        for model in own if weight else []:
            models.append((model, link))
            columns.append(weight / len(own) * as_scores(np.eye(len(model.scores(row)))))
    return Blend(models, np.hstack(columns), bias)
