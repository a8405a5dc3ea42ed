"""A scorecard: each column once, in bins of its own, with whole points."""

from dataclasses import dataclass
from functools import cache, partial
from typing import Any, ClassVar, Self

import numpy as np

from socbench.calculation.arrays import Floats
from socbench.calculation.scorecard import Scaling
from socbench.learners.base import Path, PathModel, Rows, ladder
from socbench.learners.calibration import kept_share
from socbench.learners.digits import on_grid
from socbench.learners.sampling import sample_rows
from socbench.learners.scorecards.card import Binned, Card
from socbench.learners.scorecards.fine_bins import FineBins
from socbench.learners.scorecards.growing import Additive, additive_models
from socbench.learners.target import Target
from socbench.learners.wild import NO_LIMITS

# The points are fitted on so many rows. The bins' rows and rates are those of all.
_FITTED_ROWS = 20_000
# The cheapest card has one column in two bins. From one budget on the path to the next.
_LEAST_BUDGET, _RATIO = 4, 1.2
# Rounding moves an amount's entry by at most this share of the noise.
_ROUNDING = 0.03
# Under class weights, the constant's score stays below the limit by this much, however its points were rounded.
_TIE = 1e-9


@dataclass(eq=False, repr=False, kw_only=True)
class PointsModel(PathModel):
    """A scorecard of at most `budget` operations, for a regression or two classes.

    The points rise with the odds against the class in the place `event`. For amounts they are in the target's units.
    The other parameters are those of `PathModel`.
    """

    budget: int = 40
    event: int = 1
    max_rows: int = 1_000_000

    path_parameter: ClassVar[str] = "budget"
    can_be_monotone: ClassVar[bool] = True

    def _limits(self, X: Floats) -> Floats:
        # A wild cell falls into an outer bin, or is a special code with its own.
        return np.tile(NO_LIMITS, (X.shape[1], 1))

    def _calibrate(self, X: Floats, y: Any, weight: Floats) -> Self:
        """A correction would make the points mean something else. So a card either stays, or becomes the constant."""
        scores, loss = self._scaled(self.fitted_.scores(X)), partial(self._real_loss, y, weight)
        if not np.ptp(scores) or kept_share(scores, self.constant_, loss) < 1:
            self.fitted_ = Card([], float((self.constant_ - self.offset_)[0] / self.scale_))
        self.is_rounded_ = True
        return self

    def _grow(self, rows: Rows) -> Path:
        if rows.target.width > 1:
            raise ValueError("Only binary classification is supported.")
        # It learns the real probabilities. Class weights only move the cut-off.
        real = Target(self.loss, rows.target.y, rows.real_weight, rows.target.log_scale)
        kept, correction = sample_rows(real.labels, _FITTED_ROWS, rows.random, evenly=True)
        target = Target(self.loss, real.y[:, kept], real.weight[kept] * correction, real.log_scale)
        X = rows.X[kept]
        columns = [
            FineBins.of_categories(column, n_codes, int(rows.setups[column]))
            if n_codes
            # A code's own effect could not be kept in order with the other numbers'.
            else FineBins.of_numbers(column, X[:, column], bool(rows.has_empty[column]), not rows.signs[column])
            for column, n_codes in enumerate(rows.n_codes.tolist())
        ]
        weights = None, real.weight, real.weight * self._outcomes(real)

        @cache
        def tallies(place: int) -> Floats:
            codes = columns[place].of(rows.X)
            return np.array([np.bincount(codes, each, len(columns[place])) for each in weights])

        factor, shift = self._rescale()
        models = additive_models(columns, X, target, rows.signs)
        model, following = next(models), next(models, None)
        for budget in ladder(self.budget, _RATIO, min(_LEAST_BUDGET, self.budget)):
            while following and following.operations <= budget:
                model, following = following, next(models, None)
            points = self._points(model, factor, shift)
            yield budget, Card([Binned.of(columns[place], own, tallies(place)) for place, own in points.items()])

    def _outcomes(self, target: Target) -> Floats:
        """Each row's amount, or whether it is an event."""
        if self.loss == "log_loss":
            return np.asarray(target.by_class[self.event])
        [scores] = self._scaled(target.y)
        return np.asarray(np.exp(scores) if self.log_target else scores)

    def _rescale(self) -> tuple[float, float]:
        """Let `scale_` and `offset_` lead from points to scores. Gives the factor and shift from a fit to points."""
        if self.loss != "log_loss":
            factor, shift = self.scale_, float(self.offset_[0])
            self.scale_, self.offset_ = 1.0, np.zeros(1)
            self._shorten_bounds()
            return factor, shift
        scaling, towards_second = Scaling(self.event), -1 if self.event else 1
        for_a_point = np.log(2) / scaling.points_to_double
        self.scale_, self.even_score_ = float(towards_second * for_a_point), float(self.constant_[0]) + _TIE
        self.offset_ = towards_second * np.array([np.log(scaling.base_odds) - scaling.base_score * for_a_point])
        return 1 / self.scale_, -float(self.offset_[0]) / self.scale_

    def _points(self, model: Additive, factor: float, shift: float) -> dict[int, Floats]:
        """Each column's points by fine bin, with the intercept shared out among them."""
        is_amount = self.loss != "log_loss"
        allowance = _ROUNDING * model.noise * factor if is_amount else 0.5
        start = shift + factor * model.intercept
        points: dict[int, Floats] = {}
        for place, effects in model.effects.items():
            exact = factor * effects
            own = on_grid(exact - exact.min(), allowance)
            # What rounding takes from a column on average goes to the intercept.
            start += float((exact - own).mean())
            points |= {place: own} if own.any() else {}
        start = float(on_grid(start, allowance))
        # That saves an addition. Points are shared evenly, as is usual, and an amount starts with its first column.
        shared_so_far = (
            np.append(0, np.full(len(points), start)) if is_amount else np.linspace(0, start, len(points) + 1).round()
        )
        shares = np.diff(shared_so_far).tolist()
        shared = zip(points.items(), shares, strict=True)
        return {place: on_grid(own + share, allowance) for (place, own), share in shared}
