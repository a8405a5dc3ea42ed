"""The tracked cases: of one run, and of several side by side."""

from collections.abc import Sequence

from socbench.reporting.labels import score_text
from socbench.reporting.table import Table
from socbench.tracking.history import Run
from socbench.tracking.results import Results


def cases_table(results: Results) -> Table:
    rows = [
        [row["case"], row["scoring"].removeprefix("neg_"), score_text(row["score"], row["scoring"]), str(row["soc"])]
        for row in sorted(results.records.get("cases", []), key=lambda row: row["case"])
    ]
    return Table("The tracked cases", ["case", "metric", "score", "count"], rows)


def failures_table(results: Results) -> Table:
    return Table("The cases that failed", ["case", "cause"], list(results.failures.items()))


def versions_table(runs: Sequence[Run]) -> Table:
    rows = []
    for key in sorted({key for run in runs for key in (*run.cases, *run.failures)}):
        rows.append([key.split("::")[-1], *_cells(key, runs)])
    n_moved = sum(any(cell.endswith("(moved)") for cell in row[1:]) for row in rows)
    note = f"{n_moved} of {len(rows)} cases moved from the first column."
    if n_failed := len({key for run in runs for key in run.failures}):
        note += f" {n_failed} failed."
    headers = [f"{run.environment}: scikit-learn {run.versions.get('scikit-learn', 'unknown')}" for run in runs]
    return Table("Score at count, by version", ["case", *headers], rows, note)


def _cells(key: str, runs: Sequence[Run]) -> list[str]:
    cells, first = [], ""
    for run in runs:
        if key in run.failures:
            cells.append(f"failed: {run.failures[key]}")
        elif case := run.cases.get(key):
            figures = f"{score_text(case.score, case.scoring)} at {case.soc}"
            first = first or figures
            cells.append(figures if figures == first else f"{figures} (moved)")
        else:
            cells.append("")
    return cells
