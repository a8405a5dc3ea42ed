"""What our search and a peer each found on a table, and the table of those comparisons."""

from dataclasses import dataclass
from statistics import fmean, geometric_mean, median

from socbench.reporting.table import Table, count_text
from socbench.reporting.units import Unit
from socbench.tracking.results import Record


@dataclass(frozen=True)
class Found:
    family: str
    score: float
    count: int
    size: int
    test: float  # the score on rows that took no part in the search
    seconds: float


@dataclass(frozen=True)
class Comparison(Record):
    section = "peers"
    table: str
    peer: str
    unit: Unit
    reached: bool  # whether our search has a candidate with the peer's score
    theirs: Found
    ours: Found

    @property
    def times_fewer(self):
        """A missed score earns no saving."""
        return self.theirs.count / self.ours.count if self.reached else 1

    def cells(self):
        both = self.theirs, self.ours
        return [
            self.table,
            *(self.unit.text(each.score) for each in both),
            *(count_text(each.count) for each in both),
            f"{self.times_fewer:.1f}" if self.reached else "score missed",
            *(count_text(each.size) for each in both),
            *(self.unit.text(each.test) for each in both),
            *(f"{each.seconds:.1f}" for each in both),
            " / ".join(each.family for each in both),
        ]


def peers_table(results, peer):
    found = results.of(Comparison, peer=peer)
    figures = ("score", "count", "size", "test score", "seconds")
    pairs = [f"{whose} {what}" for what in figures for whose in ("their", "our")]
    headers = ["table", *pairs[:4], "times fewer", *pairs[4:], "models"]
    note = totals(found) if found else ""
    return Table(f"Our search against {peer}", headers, [each.cells() for each in found], note)


def totals(found):
    def ratios(values):
        return f"{geometric_mean(values):.1f} (median {median(values):.1f}, worst {min(values):.1f})"

    lost = [
        (each.theirs.test - each.ours.test) / (abs(each.theirs.test) if each.unit.is_error else 1) for each in found
    ]
    return (
        f"Geometric means: {ratios([each.times_fewer for each in found])} times fewer operations, "
        f"{ratios([each.theirs.seconds / each.ours.seconds for each in found])} times faster. "
        f"The score was reached on {sum(each.reached for each in found)} of {len(found)} tables. "
        f"Mean loss on the test rows: {fmean(lost):.1%} (median {median(lost):.1%}, worst {max(lost):.1%})."
    )
