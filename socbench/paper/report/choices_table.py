"""Phase II: the choice for each p."""

from dataclasses import dataclass

from socbench.paper.protocols import PROTOCOLS
from socbench.paper.report.findings import Findings
from socbench.reporting.table import Table, count_text
from socbench.search.plot import family_title
from socbench.tracking.results import Record

ALL_FAMILIES = "all"


@dataclass(frozen=True)
class Choice(Record):
    section = "choices"
    dataset: str
    protocol: str
    scope: str  # a family, or ALL_FAMILIES
    p: int
    id: str
    score: float
    count: int
    holdout_score: float | None
    holdout_low: float | None
    holdout_high: float | None


def choices_table(findings: Findings) -> Table:
    rows = [
        [
            dataset.title,
            title,
            "all families" if scope == ALL_FAMILIES else family_title(scope),
            str(choice.p),
            dataset.unit.text(choice.score),
            count_text(choice.count),
            dataset.unit.with_interval(choice.holdout_score, choice.holdout_low, choice.holdout_high),
            choice.id,
        ]
        for dataset in findings.datasets
        for protocol, title in PROTOCOLS.items()
        for scope in (ALL_FAMILIES, *dataset.families)
        for choice in findings.results.of(Choice, dataset=dataset.dataset, protocol=protocol, scope=scope)
    ]
    return Table(
        "Phase II: the cheapest model within p% of the best",
        ["data set", "protocol", "among", "p", "score", "count", "holdout (95%)", "model"],
        rows,
        "p is a share of the best MAE, or points of accuracy. The count is Table 1's for the paper's families, and the "
        "exact one for the forest, the constant and added estimators. An estimator without a count takes no part.",
    )
