"""Baseline entries whose test was deleted or renamed. Only a full run can tell."""

import re
from pathlib import Path

import pytest

from socbench.errors import InputError
from socbench.plugin.collector import baseline_path
from socbench.tracking.baseline import read_baseline

_NARROWING = (
    "keyword",
    "markexpr",
    "deselect",
    "ignore",
    "ignore_glob",
    "lf",
    "stepwise",
    "collectonly",
    "setuponly",
    "setupplan",
)


def gone_cases(session: pytest.Session, ran: set[str], unfinished: set[str]) -> list[str]:
    config = session.config
    searched = [(config.invocation_params.dir / argument).resolve() for argument in config.args]
    usual = [each for pattern in config.getini("testpaths") for each in _matches(config.rootpath, pattern)] or [
        config.rootpath
    ]
    is_narrowed = any(getattr(config.option, name, None) for name in _NARROWING) or not all(
        _within(each, searched) for each in usual
    )
    if is_narrowed or session.shouldfail or session.shouldstop:
        return []
    try:
        pinned = read_baseline(baseline_path(config))
    except InputError:
        # The file may be another tool's. If it is ours, every test that needs it has said what is wrong.
        return []
    # A test whose list of parameters is empty is skipped as a whole.
    whole = tuple(re.sub(r"\[NOTSET\]$", "", each) + mark for each in unfinished for mark in ("::", "[", "/", "#"))
    files = {
        key: config.rootpath / key.split("::")[0]
        for key in pinned.keys() - ran - unfinished
        if not key.startswith(whole)
    }
    return sorted(key for key, file in files.items() if _within(file, searched) or not file.exists())


def _matches(root: Path, pattern: str) -> list[Path]:
    return [root / pattern] if (root / pattern).exists() else list(root.glob(pattern))


def _within(path: Path, folders: list[Path]) -> bool:
    return any(path.resolve().is_relative_to(folder) for folder in folders)


def report_gone(config: pytest.Config, keys: list[str]) -> None:
    """As failed tests, so that they reach the exit status and JUnit XML."""
    for key in keys:
        message = (
            f"{key} is in the baseline, but its test is gone or renamed. A full run with --socbench-update deletes it."
        )
        location = (key.split("::")[0], None, key)
        config.hook.pytest_runtest_logreport(report=pytest.TestReport(key, location, {}, "failed", message, "call"))
        config.hook.pytest_runtest_logreport(report=pytest.TestReport(key, location, {}, "passed", None, "teardown"))
