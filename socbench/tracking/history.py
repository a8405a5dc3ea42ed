"""The history: one line of JSON for each run, and what went wrong in it."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from itertools import takewhile
from pathlib import Path
from typing import Any

from filelock import FileLock

from socbench.errors import InputError
from socbench.files import parse_versioned, read_versioned, write_atomically
from socbench.tracking import results
from socbench.tracking.cases import Case, changes

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Run:
    commit: str
    date: str
    environment: str
    versions: dict[str, str]
    cases: dict[str, Case]

    def __post_init__(self) -> None:
        if not all(isinstance(each, str) for each in (*self.key, *self.versions.values(), *self.cases)):
            raise TypeError("a commit, a name or a version is no text")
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
            return cls(document["commit"], document["date"], environment["name"], environment["versions"], cases)

        run = read_versioned(path, "a results file", results.FORMAT_VERSION, build)
        if not run.cases:
            raise InputError(f"{path} holds no tracked case: its run had no test of the gate.")
        return run

    def line(self) -> bytes:
        document = {"format_version": FORMAT_VERSION, **asdict(self)}
        for case in document["cases"].values():
            del case["versions"]
        return json.dumps(document, separators=(",", ":")).encode() + b"\n"


def _stored_run(document: dict[str, Any]) -> Run:
    cases = {key: Case(**own, versions=document["versions"]) for key, own in document["cases"].items()}
    return Run(document["commit"], document["date"], document["environment"], document["versions"], cases)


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
    path.parent.mkdir(parents=True, exist_ok=True)
    # The system frees this lock if its holder is killed.
    with FileLock(path.with_name(f".{path.name}.lock")):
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
    return [
        f"{key} in {environment}: {'; '.join(faults)}.\n  {_onset(key, own, baseline.get(key))}"
        for environment, own in by_environment(runs).items()
        for key, case in own[-1].cases.items()
        if (faults := case.faults(baseline.get(key)))
    ]


def _onset(key: str, runs: list[Run], pinned: Case | None) -> str:
    runs, newest = [run for run in runs if key in run.cases], runs[-1].cases[key]
    today = {"score_tolerance": newest.score_tolerance, "soc_tolerance": newest.soc_tolerance}
    outside = list(takewhile(lambda run: replace(run.cases[key], **today).faults(pinned), reversed(runs)))  # type: ignore[arg-type]
    first = outside[-1]
    start = f"Outside the tolerance since {first.date}" + (f", commit {first.commit[:12]}" if first.commit else "")
    if len(outside) == len(runs):
        changed = first.cases[key].what_changed(pinned) if pinned else []
        return f"{start}, its first run. Changed since the baseline: {', '.join(changed) or 'nothing recorded'}."
    before = runs[-len(outside) - 1]
    changed = first.cases[key].what_changed(before.cases[key]) + changes(before, first, "commit")
    return f"{start}. Changed that night: {', '.join(changed) or 'nothing recorded'}."
