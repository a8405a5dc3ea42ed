"""The history: one line of JSON for each run."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from math import isfinite
from pathlib import Path
from typing import Any

from socbench.errors import InputError
from socbench.files import parse_versioned, read_versioned, write_atomically
from socbench.tracking import results
from socbench.tracking.cases import Case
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

    @property
    def short_commit(self) -> str:
        """Only a hash is cut: `--commit` may have given a tag or any other name."""
        return self.commit[:12] if re.fullmatch(r"[0-9a-f]{40,}", self.commit) else self.commit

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
        cases = {key: case.stored() for key, case in self.cases.items()}
        for stored in cases.values():
            stored.pop("versions", None)  # the run has them
        document = {"format_version": FORMAT_VERSION, **vars(self), "cases": cases}
        return json.dumps(document, separators=(",", ":")).encode() + b"\n"


class _RunReader:
    """Builds the runs of one history. Most cases are as on the night before, but for their time.

    Those are copied and not checked again, which would take most of the time of reading a year.
    """

    def __init__(self) -> None:
        self.latest: dict[tuple[str, str], tuple[dict[str, Any], Case]] = {}

    def run(self, document: dict[str, Any]) -> Run:
        environment, versions = document["environment"], document["versions"]
        cases = {key: self._case((environment, key), own, versions) for key, own in document["cases"].items()}
        return Run(document["commit"], document["date"], environment, versions, cases, document.get("failures", {}))

    def _case(self, place: tuple[str, str], stored: dict[str, Any], versions: dict[str, str]) -> Case:
        seconds = stored.pop("seconds", 0.0)
        stored_before, before = self.latest.get(place, (None, None))
        if stored == stored_before and isinstance(seconds, float) and isfinite(seconds):
            case = object.__new__(Case)
            vars(case).update(vars(before), seconds=seconds, versions=versions)
        else:
            case = Case(**stored, seconds=seconds, versions=versions)
            self.latest[place] = stored, case
        return case


def read_history(path: Path) -> list[Run]:
    """The runs, oldest first."""
    reader = _RunReader()
    runs = [
        parse_versioned(line, f"Line {number} of {path}", "a run of a history", FORMAT_VERSION, reader.run)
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
