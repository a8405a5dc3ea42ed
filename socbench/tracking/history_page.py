"""The history's page: what is wrong now, then each case over time."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC
from itertools import cycle, pairwise
from typing import Any

from socbench.reporting.pages import render
from socbench.tracking.cases import Case, version_changes
from socbench.tracking.findings import Finding, findings
from socbench.tracking.history import Run, by_environment
from socbench.tracking.history_charts import Chart, Series, charts_of, series_of

# Okabe and Ito's colours and Paul Tol's, which colour-blind readers can tell apart. Red is kept for what is wrong.
_COLOURS = ("#332288", "#009E73", "#E69F00", "#56B4E9", "#CC79A7", "#999933", "#0072B2", "#666666")


@dataclass(frozen=True)
class Problem:
    """A finding, and the environments that have the same one."""

    finding: Finding
    environments: list[str]


@dataclass(frozen=True)
class Section:
    key: str
    charts: list[Chart]
    series: list[Series]
    notes: list[str]


def history_page(runs: Sequence[Run], baseline: Mapping[str, Case] | None) -> str:
    """`runs` are oldest first."""
    groups, found, pinned = by_environment(runs), findings(runs, baseline), baseline or {}
    regressed, failing, unpinned = (_problems(found, kind) for kind in ("regressed", "failing", "unpinned"))
    every_key = sorted({key for run in runs for key in (*run.cases, *run.failures)})
    keys = dict.fromkeys([*regressed, *failing, *unpinned, *every_key])
    sections = [_section(key, runs, groups, pinned.get(key)) for key in keys]
    upgrades = _upgrades(groups)
    # The last environment has the thinnest line, so it gets the darkest colour.
    colours = dict(zip(reversed(groups), cycle(_COLOURS)))
    environments = [
        {"name": name, "colour": colours[name], "runs": [_run_data(run, upgrades) for run in own]}
        for name, own in groups.items()
    ]
    return render(
        "tracking/history.html",
        script="tracking/history.js",
        title="socbench history",
        day=_day,
        runs=runs,
        groups=groups,
        colours=colours,
        has_baseline=baseline is not None,
        regressed=regressed,
        failing=failing,
        unpinned=unpinned,
        sections=sections,
        failures=_failures(runs),
        upgrades=upgrades,
        data={
            "environments": environments,
            "cases": [
                {"charts": [vars(each) for each in section.charts], "series": [vars(each) for each in section.series]}
                for section in sections
            ],
        },
    )


def _day(run: Run) -> str:
    return run.moment.astimezone(UTC).date().isoformat()


def _problems(found: Iterable[Finding], kind: str) -> dict[str, list[Problem]]:
    """By case, the largest move first."""
    merged: dict[tuple[str, ...], Problem] = {}
    for each in sorted(found, key=lambda each: (-max((move.share for move in each.moves), default=0), each.key)):
        if each.kind == kind:
            words = each.key, each.fault, _day(each.onset.run), each.onset.run.commit, each.onset.what_changed()
            merged.setdefault(words, Problem(each, [])).environments.append(each.environment)
    problems = defaultdict(list)
    for problem in merged.values():
        problems[problem.finding.key].append(problem)
    return dict(problems)


def _section(key: str, runs: Sequence[Run], groups: Mapping[str, list[Run]], pinned: Case | None) -> Section:
    cases = [run.cases[key] for run in runs if key in run.cases]
    notes = []
    if cases and not any(key in own[-1].cases or key in own[-1].failures for own in groups.values()):
        notes.append(
            f"Not in the newest runs. Its last figures are of {_day([run for run in runs if key in run.cases][-1])}."
        )
    if failed := [run for run in runs if key in run.failures]:
        last = failed[-1]
        notes.append(
            f"Failed runs: {len(failed)}, the last on {_day(last)} in {last.environment}: {last.failures[key]}."
        )
    if not cases:
        return Section(key, [], series_of(key, groups, [], None), notes)
    charts = charts_of(cases, pinned)
    return Section(key, charts, series_of(key, groups, charts, cases[-1]), notes)


def _upgrades(groups: Mapping[str, list[Run]]) -> dict[tuple[str, str, str], str]:
    """What changed, by the key of each run that has other versions than the run before it."""
    return {
        run.key: ", ".join(version_changes(before.versions, run.versions))
        for own in groups.values()
        # A run whose environment could not be built has no versions.
        for before, run in pairwise(each for each in own if each.versions)
        if before.versions != run.versions
    }


def _run_data(run: Run, upgrades: Mapping[tuple[str, str, str], str]) -> dict[str, Any]:
    versions = ", ".join(f"{name} {version}" for name, version in run.versions.items())
    return {
        "time": run.moment.timestamp(),
        "commit": run.commit,
        "versions": versions,
        "upgrade": upgrades.get(run.key),
    }


def _failures(runs: Iterable[Run]) -> list[tuple[tuple[str, str, str], list[Run]]]:
    """Each case, environment and cause once, with its runs. The latest comes first."""
    failed = defaultdict(list)
    for run in runs:
        for key, cause in run.failures.items():
            failed[key, run.environment, cause].append(run)
    return sorted(failed.items(), key=lambda each: each[1][-1].moment, reverse=True)
