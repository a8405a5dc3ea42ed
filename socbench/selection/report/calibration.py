"""Do the predictions come true on average? For probabilities and for amounts alike."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from socbench.calculation.arrays import Floats
from socbench.reporting.table import Table
from socbench.selection.report.charts import Axis, Chart, Series

# Ten groups are customary. A small holdout gets fewer, so that a group's mean is more than a few rows' noise.
_MOST_GROUPS, _FEWEST_GROUPS, _ROWS_IN_GROUP = 10, 2, 15


def groups_by_prediction(predicted: Floats, actual: Floats, weight: Floats) -> pd.DataFrame:
    """Groups of about equal weight, from the lowest prediction up. Rows with the same prediction stay together."""
    n_groups = np.clip(len(predicted) // _ROWS_IN_GROUP, _FEWEST_GROUPS, _MOST_GROUPS)
    _, level = np.unique(predicted, return_inverse=True)
    level_weight = np.bincount(level, weight)
    middle = (np.cumsum(level_weight) - level_weight / 2) / weight.sum()
    terms = pd.DataFrame({"rows": 1, "weight": weight, "predicted": weight * predicted, "actual": weight * actual})
    sums = terms.groupby((middle * n_groups).astype(int)[level]).sum()
    return sums.assign(predicted=sums["predicted"] / sums["weight"], actual=sums["actual"] / sums["weight"])


def calibration_chart(groups: pd.DataFrame, titles: Sequence[str]) -> Chart:
    """`titles` are those of the predicted and of the actual mean."""
    predicted, actual = groups["predicted"].to_numpy(), groups["actual"].to_numpy()
    x, y = (Axis.around(title, [predicted, actual]) for title in titles)
    points = Series(predicted, actual, dots=np.full(len(groups), 3.0))
    return Chart("Calibration", x, y, [points], "On the diagonal, the predictions come true on average.", True)


def calibration_table(groups: pd.DataFrame, titles: Sequence[str], text: Callable[[float], str]) -> Table:
    rows = [
        [str(number), f"{group.rows:,}", text(group.predicted), text(group.actual)]
        for number, group in enumerate(groups.itertuples(), 1)
    ]
    return Table("Calibration, from the lowest predictions to the highest", ["group", "rows", *titles], rows)
