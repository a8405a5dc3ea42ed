"""Our model tree against Cubist: the time of a fit, and the error on the test rows."""

from dataclasses import dataclass

from comparisons.summaries import LOSS, RATIO, Measure, summary_table
from comparisons.timing import milliseconds

from socbench.reporting.table import Table
from socbench.tracking.results import Record


@dataclass(frozen=True)
class CubistRace(Record):
    section = "cubist"
    table: str
    rows: int
    columns: int
    seconds: float
    cubists_seconds: float
    error: float
    cubists_error: float

    @property
    def times_faster(self):
        return self.cubists_seconds / self.seconds

    @property
    def behind(self):
        return self.error / self.cubists_error - 1


def cubist_table(results):
    rows = [
        [
            each.table,
            f"{each.rows:,} × {each.columns}",
            *map(milliseconds, (each.cubists_seconds, each.seconds)),
            RATIO.text(each.times_faster),
            *(f"{error:.4g}" for error in (each.cubists_error, each.error)),
            LOSS.text(each.behind),
        ]
        for each in results.of(CubistRace)
    ]
    headers = ["table", "rows × columns", "its ms", "our ms", "times faster", "its MAE", "our MAE", "behind"]
    return Table("Our model tree against Cubist", headers, rows)


def cubist_summary(results):
    races = results.of(CubistRace)
    measures = [
        Measure("times faster", RATIO, {each.table: each.times_faster for each in races}, "10, and 5 at worst"),
        Measure("behind in MAE", LOSS, {each.table: each.behind for each in races}, "0%"),
    ]
    return summary_table("Our model tree against Cubist, summed up", measures)
