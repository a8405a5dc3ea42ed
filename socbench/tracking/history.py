"""The history: one line of JSON for each run, and what went wrong in it."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from itertools import takewhile
from pathlib import Path
from typing import Any

from socbench.errors import InputError
from socbench.files import parse_versioned, read_versioned, write_atomically
from socbench.tracking import results
from socbench.tracking.cases import Case, changes, version_changes
from socbench.tracking.locking import locked

FORMAT_VERSION = 2


@dataclass(frozen=True)
class Run:
    commit: str
    date: str
    environment: str
    versions: dict[str, str]
    cases: dict[str, Case]
    failures: dict[str, str] = field(default_factory=dict)  # the cause, by case; version 1 recorded none

    def __post_init__(self) -> None:
        texts = (*self.key, *self.versions.values(), *self.cases, *self.failures.values())
        if not all(isinstance(each, str) for each in texts):
            raise TypeError("a commit, a name, a version or a cause is no text")
        if self.moment.tzinfo is None:
            raise ValueError("the date has no time zone")

    @property
    def key(self) -> tuple[str, str, str]:
        return self.commit, self.date, self.environment

    @property
    def moment(self) -> datetime:
        return datetime.fromisoformat(self.date)

    @classmethod
    def of_results(cls, path: Path) -> "Run":
        def build(document: dict[str, Any]) -> "Run":
            environment, rows = document["environment"], document["records"].get("cases", [])
            cases = {row.pop("case"): Case(**row) for row in rows}
            identity = document["commit"], document["date"], environment["name"]
            return cls(*identity, environment["versions"], cases, document.get("failures", {}))

        run = read_versioned(path, "a results file", results.FORMAT_VERSION, build)
        if not (run.cases or run.failures):
            raise InputError(f"{path} holds no tracked case: its run had no test of the gate.")
        return run

    def line(self) -> bytes:
        document = {"format_version": FORMAT_VERSION, **asdict(self)}
        for case in document["cases"].values():
            del case["versions"]
        return json.dumps(document, separators=(",", ":")).encode() + b"\n"


def _stored_run(document: dict[str, Any]) -> Run:
    cases = {key: Case(**own, versions=document["versions"]) for key, own in document["cases"].items()}
    identity = document["commit"], document["date"], document["environment"]
    return Run(*identity, document["versions"], cases, document.get("failures", {}))


def read_history(path: Path) -> list[Run]:
    """The runs, oldest first."""
    runs = [
        parse_versioned(line, f"Line {number} of {path}", "a run of a history", FORMAT_VERSION, _stored_run)
        for number, line in enumerate(path.read_bytes().splitlines(), 1)
        if line.strip()
    ]
    return sorted(runs, key=lambda run: run.moment)


def add_runs(path: Path, runs: Iterable[Run]) -> int:
    """Append those that are new, and say how many. The file is replaced whole, so a killed run leaves no half line."""
    with locked(path):
        known = {run.key for run in read_history(path)} if path.exists() else set()
        if new := {run.key: run for run in runs if run.key not in known}:
            earlier = path.read_bytes().rstrip() + b"\n" if known else b""
            write_atomically(path, earlier + b"".join(run.line() for run in new.values()))
    return len(new)


def by_environment(runs: Iterable[Run]) -> dict[str, list[Run]]:
    grouped: dict[str, list[Run]] = {}
    for run in runs:
        grouped.setdefault(run.environment, []).append(run)
    return dict(sorted(grouped.items()))


def regressions(runs: Iterable[Run], baseline: Mapping[str, Case]) -> list[str]:
    """What is wrong in each environment's newest run. Against pinned figures, a slow drift is caught like a step."""
    found = []
    for environment, own in by_environment(runs).items():
        for key, cause in own[-1].failures.items():
            found.append(f"{key} in {environment} failed: {cause}.\n  {_failure_onset(key, own)}")
        for key, case in own[-1].cases.items():
            if faults := case.faults(baseline.get(key)):
                found.append(f"{key} in {environment}: {'; '.join(faults)}.\n  {_onset(key, own, baseline.get(key))}")
    return found


def _since(run: Run) -> str:
    date = run.moment.isoformat(timespec="seconds")
    return f"since {date}, commit {run.commit[:12]}" if run.commit else f"since {date}"


def _failure_onset(key: str, runs: list[Run]) -> str:
    # A run that left the case out says nothing of it.
    if any(key in run.cases for run in runs):
        runs = [run for run in runs if key in run.cases or key in run.failures]
    failing = list(takewhile(lambda run: key in run.failures, reversed(runs)))
    first = failing[-1]
    if len(failing) == len(runs):
        return f"Failing {_since(first)}, its first run."
    before = runs[-len(failing) - 1]
    changed = version_changes(before.versions, first.versions) if before.versions and first.versions else []
    changed += changes(before, first, "commit")
    return f"Failing {_since(first)}. Changed that night: {', '.join(changed) or 'nothing recorded'}."


def _onset(key: str, runs: list[Run], pinned: Case | None) -> str:
    runs, newest = [run for run in runs if key in run.cases], runs[-1].cases[key]
    today = {"score_tolerance": newest.score_tolerance, "soc_tolerance": newest.soc_tolerance}
    outside = list(takewhile(lambda run: replace(run.cases[key], **today).faults(pinned), reversed(runs)))  # type: ignore[arg-type]
    first = outside[-1]
    start = f"Outside the tolerance {_since(first)}"
    if len(outside) == len(runs):
        changed = first.cases[key].what_changed(pinned) if pinned else []
        return f"{start}, its first run. Changed since the baseline: {', '.join(changed) or 'nothing recorded'}."
    before = runs[-len(outside) - 1]
    changed = first.cases[key].what_changed(before.cases[key]) + changes(before, first, "commit")
    return f"{start}. Changed that night: {', '.join(changed) or 'nothing recorded'}."
