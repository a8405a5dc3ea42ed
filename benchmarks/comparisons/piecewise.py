"""What the search makes of a rule whose cheapest form is known."""

from dataclasses import dataclass

from comparisons.stock.points import Point

from socbench.reporting.table import Table, count_text
from socbench.tracking.results import Record

TARGET = 5


@dataclass(frozen=True)
class Piecewise(Record):
    section = "piecewise"
    chosen: Point
    rules_error: float  # of the rule itself, which is the noise


def piecewise_table(results):
    rows = [
        [
            each.chosen.model,
            *map(count_text, (each.chosen.operations, TARGET)),
            *(f"{error:.4f}" for error in (each.chosen.error, each.rules_error)),
        ]
        for each in results.of(Piecewise)
    ]
    headers = ["our choice", "count", "target", "test MAE", "the rule's own"]
    return Table("y = 3a where c > 0 and −2b elsewhere, among 16 columns", headers, rows)
