"""What our search and a peer each found on a table, and the table of those comparisons."""

from dataclasses import dataclass

from comparisons.summaries import LOSS, RATIO, Measure, group_of, summary_table

from socbench.reporting.table import Table, count_text
from socbench.reporting.units import Unit
from socbench.tracking.results import Record

GRID_SEARCH, OPTUNA = "a grid search over the paper's kinds of model", "Optuna"
TARGETS = {OPTUNA: "8, with every score reached"}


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

    @property
    def behind(self):
        """On the test rows: a share of the peer's error, or points of accuracy."""
        return (self.theirs.test - self.ours.test) / (abs(self.theirs.test) if self.unit.is_error else 1)

    def cells(self):
        both = self.theirs, self.ours
        return [
            self.table,
            group_of(self.table),
            *(self.unit.text(each.score) for each in both),
            *(count_text(each.count) for each in both),
            f"{self.times_fewer:.1f}" if self.reached else "score missed",
            *(count_text(each.size) for each in both),
            *(self.unit.text(each.test) for each in both),
            *(f"{each.seconds:.1f}" for each in both),
            " / ".join(each.family for each in both),
        ]


def peers_table(results, peer):
    figures = ("score", "count", "size", "test score", "seconds")
    pairs = [f"{whose} {what}" for what in figures for whose in ("their", "our")]
    headers = ["table", "group", *pairs[:4], "times fewer", *pairs[4:], "models"]
    return Table(f"Our search against {peer}", headers, [each.cells() for each in results.of(Comparison, peer=peer)])


def peers_summary(results, peer):
    found = {each.table: each for each in results.of(Comparison, peer=peer)}
    fewer = {name: each.times_fewer for name, each in found.items()}
    measures = [
        Measure("times fewer operations", RATIO, fewer, TARGETS.get(peer, "")),
        Measure("times faster", RATIO, {name: each.theirs.seconds / each.ours.seconds for name, each in found.items()}),
        Measure("behind on the test rows", LOSS, {name: each.behind for name, each in found.items()}),
    ]
    reached = f"Its score was reached on {sum(each.reached for each in found.values())} of {len(found)} tables."
    return summary_table(f"Our search against {peer}, summed up", measures, reached)
