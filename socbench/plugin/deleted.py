"""Baseline entries whose test was deleted or renamed. Only a full run can tell."""

import pytest

from socbench.plugin.paths import is_within, usual_paths
from socbench.plugin.survey import Survey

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


def deleted_cases(session: pytest.Session, survey: Survey, measured: set[str], passed: set[str]) -> list[str]:
    """It takes evidence: the file is no more, or it was collected and no test in it can have the case."""
    if not survey.own or not _is_full(session):
        return []
    missing = (survey.own & survey.expected_under(".")) - measured
    for nodeid in survey.uncollected | (survey.tests - passed):
        missing -= survey.expected_under(nodeid)

    def is_known(file: str) -> bool:
        return file in survey.collected_files or not (session.config.rootpath / file).exists()

    return sorted(key for key in missing if all(map(is_known, survey.keys.files(key))))


def _is_full(session: pytest.Session) -> bool:
    config = session.config
    if session.shouldfail or session.shouldstop or any(getattr(config.option, name, None) for name in _NARROWING):
        return False
    searched = [config.invocation_params.dir / argument for argument in config.args]
    return all(is_within(each, searched) for each in usual_paths(config))


def report_deleted(config: pytest.Config, keys: list[str]) -> None:
    """As failed tests, so that they reach the exit status and JUnit XML."""
    for key in keys:
        message = (
            f"{key} is in the baseline, but its test is gone or renamed. A full run with --socbench-update deletes it. "
            "If its file has moved, socbench_moved_files keeps it."
        )
        location = (key.split("::")[0], None, key)
        config.hook.pytest_runtest_logreport(report=pytest.TestReport(key, location, {}, "failed", message, "call"))
        config.hook.pytest_runtest_logreport(report=pytest.TestReport(key, location, {}, "passed", None, "teardown"))
