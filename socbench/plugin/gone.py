"""Baseline entries whose test was deleted or renamed. Only a full run can tell."""

import pytest

from socbench.plugin.pinned import baseline_path, file_of, is_within, pinned_keys, usual_paths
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


def gone_cases(session: pytest.Session, survey: Survey, ran: set[str], passed: set[str]) -> list[str]:
    """It takes evidence: the file is no more, or it was collected and no test in it can have the case."""
    config = session.config
    if not survey.pinned or not _is_full(session):
        return []
    missing = (pinned_keys(baseline_path(config)) & survey.pinned["."]) - ran
    for nodeid in survey.closed | (survey.tests - passed):
        missing -= survey.pinned.get(nodeid, set())
    return sorted(key for key in missing if key.split("::")[0] in survey.opened or not file_of(key, config).exists())


def _is_full(session: pytest.Session) -> bool:
    config = session.config
    if session.shouldfail or session.shouldstop or any(getattr(config.option, name, None) for name in _NARROWING):
        return False
    searched = [config.invocation_params.dir / argument for argument in config.args]
    return all(is_within(each, searched) for each in usual_paths(config))


def report_gone(config: pytest.Config, keys: list[str]) -> None:
    """As failed tests, so that they reach the exit status and JUnit XML."""
    for key in keys:
        message = (
            f"{key} is in the baseline, but its test is gone or renamed. A full run with --socbench-update deletes it."
        )
        location = (key.split("::")[0], None, key)
        config.hook.pytest_runtest_logreport(report=pytest.TestReport(key, location, {}, "failed", message, "call"))
        config.hook.pytest_runtest_logreport(report=pytest.TestReport(key, location, {}, "passed", None, "teardown"))
