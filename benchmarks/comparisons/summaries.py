"""Sum a figure up over tables. A mean never stands alone, nor do the tables that the search was tuned on."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean, geometric_mean, median

from comparisons.practice_tables import is_held_out

from socbench.reporting.table import Table


@dataclass(frozen=True)
class Scale:
    """How one kind of figure is averaged, ranked and written."""

    mean: Callable
    worst: Callable
    text: Callable


def mean_loss(losses):
    """Being ahead on one table does not make up for being behind on another."""
    return fmean(max(each, 0) for each in losses)


RATIO = Scale(geometric_mean, min, "{:,.1f}".format)
LOSS = Scale(mean_loss, max, "{:+.1%}".format)
AMOUNT = Scale(fmean, max, "{:.1f}".format)
NOTE = "The mean of ratios is geometric. In the mean of losses, a table on which we are ahead counts as 0."


@dataclass(frozen=True)
class Measure:
    title: str
    scale: Scale
    values: dict[str, float]  # by table
    target: str = ""


def group_of(table):
    return "held out" if is_held_out(table) else "tuned on"


def summary_table(title, measures, note=""):
    rows = []
    for measure in measures:
        for group in ("all", "tuned on", "held out"):
            if values := {name: each for name, each in measure.values.items() if group in ("all", group_of(name))}:
                scale, is_first = measure.scale, group == "all"
                worst = scale.worst(values, key=values.get)
                figures = map(scale.text, (scale.mean(values.values()), median(values.values()), values[worst]))
                label, target = (measure.title, measure.target) if is_first else ("", "")
                rows.append([label, f"{group} ({len(values)})", *figures, worst, target])
    headers = ["figure", "tables", "mean", "median", "worst", "worst on", "target"]
    return Table(title, headers, rows, f"{NOTE} {note}".strip())
