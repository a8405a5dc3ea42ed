"""The rankings that the paper claims."""

from dataclasses import dataclass

from socbench.paper.protocols import PROTOCOLS
from socbench.paper.report.findings import Findings
from socbench.reporting.table import Table
from socbench.search.plot import family_title
from socbench.tracking.results import Record

_WORDING = {
    "most_accurate": "{} is at least as accurate as {}",
    "least_accurate": "{} is no more accurate than {}",
    "comparable": "{} is comparable to {}",
    "cheapest": "{} is no dearer than {}",
    "depth_one": "{} is best at depth 1",
}


@dataclass(frozen=True)
class Claim(Record):
    section = "claims"
    paper_section: str
    dataset: str
    family: str
    kind: str
    against: list[str]
    holds: dict[str, bool]  # by protocol
    is_clear: dict[str, bool]  # whether noise could not turn it

    def text(self) -> str:
        return _WORDING[self.kind].format(family_title(self.family), ", ".join(map(family_title, self.against)))

    def outcome(self, protocol: str) -> str:
        word = "holds" if self.holds[protocol] else "no"
        return word if self.is_clear[protocol] else f"{word}, within the noise"


def claims_table(findings: Findings) -> Table:
    rows = [
        [claim.paper_section, dataset.title, claim.text(), *map(claim.outcome, PROTOCOLS)]
        for dataset in findings.datasets
        for claim in findings.results.of(Claim, dataset=dataset.dataset)
    ]
    return Table("The paper's rankings", ["section", "data set", "claim", *PROTOCOLS.values()], rows)
