"""The tracked cases: of one run, and of several side by side."""

from collections.abc import Sequence
from dataclasses import replace
from operator import attrgetter

from socbench.reporting.table import Table, count_text
from socbench.reporting.units import Unit
from socbench.tracking.cases import Case, MeasuredCase
from socbench.tracking.history import Run
from socbench.tracking.results import Results


def cases_table(results: Results) -> Table:
    cases = sorted(results.of(MeasuredCase), key=lambda case: case.case)
    rows = [
        [case.case, case.scoring.removeprefix("neg_"), _score(case), count_text(case.soc), count_text(case.size)]
        for case in cases
    ]
    table = Table("The tracked cases", ["case", "metric", "score", "count", "size"], rows)
    return _naming_means(table, [case.mean_of for case in cases])


def failures_table(results: Results) -> Table:
    return Table("The cases that failed", ["case", "cause"], list(results.failures.items()))


def versions_table(runs: Sequence[Run]) -> Table:
    rows, means, n_moved = [], [], 0
    for key in sorted({key for run in runs for key in (*run.cases, *run.failures)}):
        cases = [run.cases[key] for run in runs if key in run.cases and key not in run.failures]
        rows.append([key.split("::")[-1], *(_cell(key, run, cases) for run in runs)])
        means.append(max((case.mean_of for case in cases), default=""))
        n_moved += any(_has_moved(case, cases) for case in cases)
    note = f"{n_moved} of {len(rows)} cases moved from the first column."
    if n_failed := len({key for run in runs for key in run.failures}):
        note += f" {n_failed} failed."
    headers = [f"{run.environment}: scikit-learn {run.versions.get('scikit-learn', 'unknown')}" for run in runs]
    return _naming_means(Table("Score at count, by version", ["case", *headers], rows, note), means)


def _cell(key: str, run: Run, cases: Sequence[Case]) -> str:
    if key in run.failures:
        return f"failed: {run.failures[key]}"
    if (case := run.cases.get(key)) is None:
        return ""
    text = f"{_score(case)}, no count" if case.soc is None else f"{_score(case)} at {case.soc}"
    if case.size is not None:
        text += f", size {case.size}"
    if case.changed:
        text += f", {case.changed:.1%} of answers changed"
    return f"{text} (moved)" if _has_moved(case, cases) else text


def _has_moved(case: Case, cases: Sequence[Case]) -> bool:
    """From the first of `cases`. A figure that a run did not record is no move."""
    for figure in (attrgetter("size"), attrgetter("changed")):
        recorded = [figure(each) for each in cases if figure(each) is not None]
        if figure(case) is not None and figure(case) != recorded[0]:
            return True
    return (_score(case), case.soc) != (_score(cases[0]), cases[0].soc)


def _naming_means(table: Table, means: Sequence[str]) -> Table:
    """Add a column that says what a row's count and size are means of, if any row's are."""
    if not any(means):
        return table
    rows = [[*row, mean_of] for row, mean_of in zip(table.rows, means, strict=True)]
    return replace(table, headers=[*table.headers, "count and size are means of"], rows=rows)


def _score(case: Case) -> str:
    return Unit.named(case.scoring).text(case.score)
