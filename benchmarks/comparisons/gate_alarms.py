"""How often the gate's score fails after a change that is harmless, and after one that is not."""

from dataclasses import dataclass
from statistics import fmean, median

from socbench.reporting.table import Table
from socbench.tracking.results import Record


@dataclass(frozen=True)
class Alarms(Record):
    section = "alarms"
    table: str
    model: str
    scoring: str
    change: str
    is_harmful: bool
    tries: int
    fixed: int  # of the tries that failed under the default tolerance
    noise: int  # and under the one from the noise


def alarms_table(results):
    found, rows = results.of(Alarms), []
    for change, is_harmful in dict.fromkeys((each.change, each.is_harmful) for each in found):
        own = [each for each in found if each.change == change]
        row = [change, "fail" if is_harmful else "pass", str(sum(each.tries for each in own))]
        for tolerance in ("fixed", "noise"):
            shares = [getattr(each, tolerance) / each.tries for each in own]
            worst = min(shares) if is_harmful else max(shares)
            row.append(f"{fmean(shares):.1%} ({median(shares):.0%}, {worst:.0%})")
        rows.append(row)
    note = "The share of the tries that failed: the mean over the cases, and in brackets the median and the worst case."
    return Table("The gate's alarms", ["change", "should", "tries", "fixed tolerance", "from the noise"], rows, note)
