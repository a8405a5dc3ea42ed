"""The tracked cases: of one run, and of several side by side."""

from collections.abc import Sequence

from socbench.reporting.labels import score_text
from socbench.reporting.table import Table
from socbench.tracking.history import Run
from socbench.tracking.results import Results


def cases_table(results: Results) -> Table:
    rows = [
        [row["case"], row["scoring"].removeprefix("neg_"), score_text(row["score"], row["scoring"]), str(row["soc"])]
        for row in sorted(results.rows("cases"), key=lambda row: row["case"])
    ]
    return Table("The tracked cases", ["case", "metric", "score", "count"], rows)


def versions_table(runs: Sequence[Run]) -> Table:
    rows = []
    for key in sorted({key for run in runs for key in run.cases}):
        cases = [run.cases.get(key) for run in runs]
        cells = [f"{score_text(case.score, case.scoring)} at {case.soc}" if case else "" for case in cases]
        first = next(filter(None, cells))
        rows.append([key.split("::")[-1], *(f"{cell} (moved)" if cell and cell != first else cell for cell in cells)])
    n_moved = sum(any(cell.endswith("(moved)") for cell in row[1:]) for row in rows)
    headers = ["case", *(f"{run.environment}: scikit-learn {run.versions.get('scikit-learn')}" for run in runs)]
    return Table(
        "Score at count, by version", headers, rows, f"{n_moved} of {len(rows)} cases moved from the first column."
    )
