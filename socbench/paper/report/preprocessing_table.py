"""Phase I: the rows and columns that each protocol leaves."""

from dataclasses import dataclass

from socbench.paper.protocols import PROTOCOLS
from socbench.paper.report.findings import Findings
from socbench.reporting.table import Table, count_text
from socbench.tracking.results import Record


@dataclass(frozen=True)
class Preprocessed(Record):
    section = "preprocessing"
    dataset: str
    protocol: str
    rows: int
    printed_rows: int | None
    holdout_rows: int | None
    dropped_columns: list[str]


def preprocessing_table(findings: Findings) -> Table:
    rows = [
        [
            dataset.title,
            PROTOCOLS[each.protocol],
            *map(count_text, (each.rows, each.printed_rows, each.holdout_rows)),
            ", ".join(each.dropped_columns),
        ]
        for dataset in findings.datasets
        for each in findings.results.of(Preprocessed, dataset=dataset.dataset)
    ]
    headers = ["data set", "protocol", "rows kept", "printed", "holdout rows", "columns dropped"]
    return Table("Phase I: preprocessing", headers, rows)
