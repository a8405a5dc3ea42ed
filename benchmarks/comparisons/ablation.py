"""What each family adds to a table's frontier."""

from dataclasses import dataclass

from socbench.reporting.table import Table
from socbench.tracking.results import Record


@dataclass(frozen=True)
class Ablation(Record):
    section = "ablation"
    table: str
    family: str
    points: int  # of the frontier that are the family's
    unreached: int  # of those, whose score no other family has
    dearer: float  # the largest factor by which the other families' count exceeds its own at any of the rest


def ablation_table(results):
    found, rows = results.of(Ablation), []
    for family in sorted({each.family for each in found}):
        own = [each for each in found if each.family == family]
        worst = max(own, key=lambda each: each.dearer)
        counts = (sum(each.points for each in own), sum(each.unreached for each in own))
        on_frontier = f"{sum(each.points > 0 for each in own)} of {len(own)}"
        rows.append([family, on_frontier, *map(str, counts), f"{worst.dearer:.2f}", worst.table])
    headers = ["family", "tables on whose frontier it is", "points", "scores lost", "dearer", "where"]
    note = "Without it, some of the frontier's scores are lost. The others need up to `dearer` times the count."
    return Table("What each family adds", headers, rows, note)
