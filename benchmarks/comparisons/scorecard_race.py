"""Our scorecard against optbinning's: the area under the curve on the test rows, and the operations."""

from dataclasses import dataclass

from socbench.reporting.table import Table, count_text
from socbench.tracking.results import Record


@dataclass(frozen=True)
class ScorecardRace(Record):
    section = "scorecards"
    table: str
    seed: int  # of the split
    auc: float
    soc: int
    seconds: float
    their_auc: float
    their_soc: int
    their_seconds: float
    soc_at_their_auc: int | None  # of our cheapest card that is as good on the test rows


def scorecard_table(results):
    rows = [
        [
            each.table,
            str(each.seed),
            *(f"{auc:.4f}" for auc in (each.their_auc, each.auc)),
            *map(count_text, (each.their_soc, each.soc, each.soc_at_their_auc)),
            *(f"{seconds:.1f}" for seconds in (each.their_seconds, each.seconds)),
        ]
        for each in results.of(ScorecardRace)
    ]
    headers = ["table", "split", "its AUC", "our AUC", "its count", "our count", "ours at its AUC", "its s", "our s"]
    return Table("Our scorecard against optbinning's", headers, rows)
