"""The holdout's evidence for a model of an amount: predicted against actual."""

from functools import partial

import numpy as np
from sklearn.metrics import mean_absolute_error, r2_score, root_mean_squared_error

from socbench.calculation.arrays import floats
from socbench.exports.wording import short
from socbench.learners.wild import wild_cells
from socbench.selection.report.calibration import calibration_chart, calibration_table, groups_by_prediction
from socbench.selection.report.charts import Axis, Chart, Series
from socbench.selection.report.held_out import HeldOut
from socbench.selection.report.section import Section

# More dots than this only cover each other.
_MOST_DOTS = 1500
# A dot's area follows its weight, as a multiple of the mean weight, but stays visible and leaves room for others.
_DOT_AREAS = (0.2, 8)


def amount_evidence(held: HeldOut) -> Section:
    actual, predicted = floats(held.actual), floats(held.predicted)
    figures = {
        "MAE": short(mean_absolute_error(actual, predicted, sample_weight=held.weight), 4),
        "RMSE": short(root_mean_squared_error(actual, predicted, sample_weight=held.weight), 4),
        "mean of actual − predicted": short(held.mean(actual - predicted)),
    }
    if np.ptp(actual):
        figures["R²"] = f"{r2_score(actual, predicted, sample_weight=held.weight):.3f}"
    groups, titles = groups_by_prediction(predicted, actual, held.weight), ["mean predicted", "mean actual"]
    charts = [_scatter(held), calibration_chart(groups, titles)]
    return Section("", figures, charts, [calibration_table(groups, titles, partial(short, digits=4))])


def _scatter(held: HeldOut) -> Chart:
    rows = held.sample(_MOST_DOTS)
    note = f"A sample of {len(rows):,} rows." if len(rows) < len(held.table) else "One dot for each row."
    # One slip in the target would squeeze all the other dots into a corner.
    if (is_wild := wild_cells(floats(held.actual))[rows]).any():
        rows, note = rows[~is_wild], f"{note} Left out for an actual value far from all others: {is_wild.sum():,}."
    actual, predicted, weight = floats(held.actual[rows]), floats(held.predicted[rows]), held.weight[rows]
    x, y = (Axis.around(title, [predicted, actual]) for title in ("predicted", "actual"))
    dots = Series(predicted, actual, is_line=False, dots=np.clip(weight / weight.mean(), *_DOT_AREAS))
    note += " A heavier row has a larger dot." if held.is_weighted else ""
    return Chart("Predicted against actual", x, y, [dots], note, has_diagonal=True)
