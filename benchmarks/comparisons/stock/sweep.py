"""What stock tools reach on a table: with patience, the frontier; and without tuning, the reference."""

import warnings
from dataclasses import dataclass

import numpy as np
from comparisons.stock.boosting import Boosting
from comparisons.stock.estimators import Estimators
from comparisons.stock.points import Point, frontier_of
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

VALIDATION_SHARE = 0.2


@dataclass(frozen=True)
class Stock:
    frontier: list[Point]
    reference: Point


def reference(split, tools):
    """The untuned model that does best on some of the training rows, refitted on all. No test row has a say."""
    fit, check = train_test_split(np.arange(len(split.y)), test_size=VALIDATION_SHARE, random_state=1)
    errors = {
        point: split.error(predicted, split.y.iloc[check])
        for tool in tools
        for predicted, point in tool.untuned(fit, check)
    }
    return min(errors, key=lambda point: (errors[point], point.model))


def sweep(split):
    # Small networks stop before they converge, and where they stop depends on the number of threads.
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        tools = Boosting(split), Estimators(split)
        return Stock(frontier_of(point for tool in tools for point in tool.swept()), reference(split, tools))
