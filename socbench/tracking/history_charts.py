"""The data from which history.js draws each case's charts."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from operator import attrgetter
from typing import Any

from socbench.reporting.units import Unit
from socbench.tracking.cases import Case
from socbench.tracking.findings import definition
from socbench.tracking.history import Run
from socbench.tracking.results import WHOLE_RUN

_SCORE_DIGITS, _FEW_DIGITS = 6, 3
_unit = cache(Unit.named)


@dataclass(frozen=True)
class Chart:
    """One figure of a case. Its baseline and its limit are as shown, so an error's are positive."""

    field: str  # of Case
    name: str
    title: str
    baseline: float | None = None
    limit: float | None = None


@dataclass(frozen=True)
class Series:
    """A case in one environment. Each column has an entry for each run, or [entry, times] for several in a row."""

    environment: int
    figures: list[list[Any]]  # a column for each chart
    causes: list[Any]
    definitions: list[Any]  # where it is not the newest one, since such figures do not belong on the same axis


def charts_of(cases: Sequence[Case], pinned: Case | None) -> list[Chart]:
    """`cases` are one case's runs, oldest first. A figure that none of them has gets no chart."""
    newest, unit = cases[-1], _unit(cases[-1].scoring)
    levels: dict[str, tuple[float | None, float | None]] = {}
    if pinned and definition(pinned) == definition(newest):
        limits = newest.limits(pinned)
        levels = {
            "score": (_shown_score(pinned), _rounded(unit.shown(limits.score))),
            "soc": (pinned.soc, _rounded(limits.soc)),
            "size": (pinned.size, _rounded(limits.size)),
        }
    if pinned and newest.max_changed is not None:
        levels["changed"] = 0, _percent(newest.max_changed)
    wording = [
        ("score", unit.title, unit.title),
        ("soc", "mean count" if newest.mean_of else "count", newest.called("count")),
        ("size", "mean size" if newest.mean_of else "size", newest.called("size")),
        ("changed", "changed (%)", "answers unlike those pinned then (%)"),
        ("seconds", "seconds", "seconds to fit"),
    ]
    return [
        Chart(field, name, title, *levels.get(field, ()))
        for field, name, title in wording
        if any(getattr(case, field) is not None for case in cases)
    ]


def series_of(key: str, groups: Mapping[str, list[Run]], charts: Sequence[Chart], newest: Case | None) -> list[Series]:
    def other_definition(case: Case) -> str | None:
        return None if newest and definition(case) == definition(newest) else definition(case)

    series = []
    for environment, runs in enumerate(groups.values()):
        cases, causes = [run.cases.get(key) for run in runs], _causes(key, runs)
        if any(cases) or any(cause is not None for cause in causes):
            figures = [_figures(cases, chart.field) for chart in charts]
            definitions = _column(cases, attrgetter("scoring", "folds"), other_definition)
            failures = [_stretch(cause, len(list(repeats))) for cause, repeats in groupby(causes)]
            series.append(Series(environment, figures, failures, definitions))
    return series


def _figures(cases: Sequence[Case | None], field: str) -> list[Any]:
    if field == "score":
        return _column(cases, attrgetter("score", "scoring"), _shown_score)
    if field == "changed":
        return _column(cases, attrgetter(field), lambda case: _percent(case.changed))
    if field == "seconds":
        # No two times are the same, so there are no stretches to look for.
        return [_rounded(case.seconds, _FEW_DIGITS) if case else None for case in cases]
    return _column(cases, attrgetter(field), attrgetter(field))


def _column(cases: Iterable[Case | None], same: Callable[[Case], Any], value: Callable[[Case], Any]) -> list[Any]:
    """Most figures stay for months, so `value` is worked out once for each stretch of cases that agree on `same`."""
    stretches = (list(repeats) for _, repeats in groupby(cases, lambda case: (same(case),) if case else None))
    return [_stretch(value(own[0]) if own[0] else None, len(own)) for own in stretches]


def _stretch(value: Any, times: int) -> Any:
    return value if times == 1 else [value, times]


def _causes(key: str, runs: Iterable[Run]) -> list[str | None]:
    """A run that stopped short counts as a failure of each case that it lacks and that the run before it had."""
    causes, is_expected = [], False
    for run in runs:
        cause = run.failures.get(key)
        if cause is None and is_expected and key not in run.cases:
            cause = run.failures.get(WHOLE_RUN)
        causes.append(cause)
        is_expected = cause is not None or key in run.cases
    return causes


def _shown_score(case: Case) -> float | None:
    return _rounded(_unit(case.scoring).shown(case.score))


def _percent(share: float | None) -> float | None:
    return None if share is None else _rounded(100 * share, _FEW_DIGITS)


def _rounded(value: float | None, digits: int = _SCORE_DIGITS) -> float | None:
    return None if value is None else float(f"{value:.{digits}g}")
