"""Trends of score, count and time. Drawn as plain SVG, since a year holds hundreds of charts."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, pairwise

import numpy as np

from socbench.reporting.axes import PALETTE
from socbench.reporting.labels import metric_title, shown
from socbench.reporting.pages import render
from socbench.reporting.table import Table
from socbench.tracking.cases import version_changes
from socbench.tracking.history import Run, by_environment

_WIDTH, _HEIGHT = 1000, 300


@dataclass(frozen=True)
class Chart:
    title: str
    low: str
    high: str
    lines: list[tuple[str, str]]  # a colour and its points


def history_page(runs: Sequence[Run]) -> str:
    groups = by_environment(runs)
    colours = dict(zip(groups, cycle(PALETTE)))
    start, span = runs[0].moment, (runs[-1].moment - runs[0].moment).total_seconds() or 1
    x = {run.key: round(_WIDTH * (run.moment - start).total_seconds() / span) for run in runs}
    upgrades = [
        (run, ", ".join(version_changes(before.versions, run.versions)))
        for own in groups.values()
        # A run whose environment could not be built has no versions.
        for before, run in pairwise(each for each in own if each.versions)
        if before.versions != run.versions
    ]
    cases = {}
    for key, newest in sorted({key: case for run in runs for key, case in run.cases.items()}.items()):
        # An earlier definition's figures do not belong on the same axis.
        series = [
            (colours[name], np.array(points, dtype=float))
            for name, own in groups.items()
            if (
                points := [
                    (x[run.key], shown(case.score, case.scoring), case.soc, case.seconds)
                    for run in own
                    if (case := run.cases.get(key)) and (case.scoring, case.folds) == (newest.scoring, newest.folds)
                ]
            )
        ]
        titles = (metric_title(newest.scoring), "operations", "seconds to fit")
        cases[key] = [_chart(title, series, column) for column, title in enumerate(titles, 1)]
    return render(
        "tracking/history.html",
        title="socbench history",
        runs=runs,
        colours=colours,
        cases=cases,
        failing=[name for name, own in groups.items() if own[-1].failures],
        failures=_failures_table(groups),
        marks=[
            (x[run.key], colours[run.environment], f"{run.date[:10]}, {run.environment}: {text}")
            for run, text in upgrades
        ],
        upgrades=Table(
            "Version changes",
            ["date", "environment", "change"],
            [[run.date[:10], run.environment, text] for run, text in upgrades],
        ),
    )


def _failures_table(groups: dict[str, list[Run]]) -> Table:
    """One row for each cause of each case, however many nights it lasted. The latest comes first."""
    failed: dict[tuple[str, str, str], list[Run]] = {}
    for name, own in groups.items():
        for run in own:
            for key, cause in run.failures.items():
                failed.setdefault((key, name, cause), []).append(run)
    rows = [
        [*failure, str(len(runs)), runs[0].date[:10], runs[-1].date[:10]]
        for failure, runs in sorted(failed.items(), key=lambda each: each[1][-1].moment, reverse=True)
    ]
    return Table("Failures", ["case", "environment", "cause", "runs", "first", "last"], rows)


def _chart(title: str, series: list[tuple[str, np.ndarray]], column: int) -> Chart:
    values = np.concatenate([points[:, column] for _, points in series])
    low, high = values.min(), values.max()
    lines = []
    for colour, points in series:
        y = np.round(_HEIGHT * ((high - points[:, column]) / (high - low) if high > low else np.full(len(points), 0.5)))
        # Only the ends of a flat stretch; and the first point twice, so that a lone run shows as a dot.
        kept = np.append(0, np.flatnonzero((np.diff(y, prepend=np.nan) != 0) | (np.diff(y, append=np.nan) != 0)))
        lines.append(
            (
                colour,
                " ".join(f"{a:.0f},{b:.0f}" for a, b in zip(points[kept, 0].tolist(), y[kept].tolist(), strict=True)),
            )
        )
    return Chart(title, f"{low:.4g}", f"{high:.4g}", lines)
