"""Gather the tests' rows on pytest's controller, and act on them when the run ends."""

import json
from collections.abc import Generator, Iterable, Mapping
from dataclasses import asdict
from functools import partial
from itertools import groupby
from typing import Any

import pytest

from socbench.errors import SocbenchError
from socbench.plugin.failures import Failures, results_folder
from socbench.plugin.gone import gone_cases, report_gone
from socbench.plugin.pinned import baseline_path, plain_id
from socbench.tracking.baseline import update_baseline
from socbench.tracking.cases import Case
from socbench.tracking.environment import current_commit
from socbench.tracking.results import Report, Results, plain_rows

PROPERTY = "socbench"


def send_rows(test: pytest.Item, section: str, rows: Iterable[Mapping[str, Any]]) -> None:
    test.user_properties.append((PROPERTY, (section, plain_rows(rows))))


def send_records(test: pytest.Item, *records: Any) -> None:
    for section, own in groupby(records, key=lambda record: record.section):
        send_rows(test, section, map(asdict, own))


class Collector:
    def __init__(self, config: pytest.Config, failures: Failures) -> None:
        self.config, self.failures = config, failures
        self.folder = results_folder(config, config.option)
        # Keyed by content, because several tests may record the same row.
        self.sections: dict[str, dict[str, Any]] = {}
        # A test is in both if one of its subtests, or its teardown, did not pass.
        self.passed: set[str] = set()
        self.unfinished: set[str] = set()
        self.gone: list[str] = []
        self.summary: list[str] = []

    def rows(self, section: str) -> list[dict[str, Any]]:
        return list(self.sections.get(section, {}).values())

    def measured(self) -> set[str]:
        return {row["case"] for row in self.rows("cases")}

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call" and report.passed:
            self.passed.add(plain_id(report.nodeid))
        elif not report.passed:
            self.unfinished.add(plain_id(report.nodeid))
        payloads: list[Any] = [value for name, value in report.user_properties if name == PROPERTY]
        # Taken out, or JUnit XML would repeat them all.
        report.user_properties = [each for each in report.user_properties if each[0] != PROPERTY]
        if report.when == "teardown":
            for section, rows in payloads:
                self.sections.setdefault(section, {}).update((json.dumps(row), row) for row in rows)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, Any, Any]:
        result = yield
        self.gone = gone_cases(session, self.failures.survey, self.measured(), self.passed - self.unfinished)
        if not self.config.getoption("--socbench-update"):
            report_gone(self.config, self.gone)
        return result

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        failed = self.failures.by_case(self.measured())
        if not (self.sections or self.gone or failed):
            return
        if self.failures.is_cancelled:
            self.summary = [f"The run was interrupted, so the baseline and {self.folder} are unchanged."]
            return
        # Should the report not come about, as when a library that it needs is broken, the notice stays.
        if failed:
            self.failures.notice.post(failed)
        self.failures.notice.is_final = bool(self.sections or failed)
        for step in (partial(self._update_baseline, session), partial(self._report, failed)):
            try:
                step()
            except (ImportError, OSError, SocbenchError) as error:
                session.exitstatus = pytest.ExitCode.USAGE_ERROR
                self.summary.append(f"Could not write: {error}")

    def _update_baseline(self, session: pytest.Session) -> None:
        if not self.config.getoption("--socbench-update"):
            return
        if session.exitstatus == pytest.ExitCode.INTERRUPTED:
            self.summary.append("The run was interrupted, so the baseline is unchanged.")
            return
        failing = self.failures.unpinnable(self.measured())
        ran = {
            row["case"]: Case(**{name: value for name, value in row.items() if name != "case"})
            for row in self.rows("cases")
            if row["case"] not in failing
        }
        if ran or self.gone:
            update_baseline(baseline_path(self.config), ran, self.gone)
            self.summary.append(f"Pinned {len(ran)} cases and deleted {len(self.gone)} in {baseline_path(self.config)}")
        if failing:
            self.summary.append(f"Not pinned, since their tests failed: {', '.join(sorted(failing))}")

    def _report(self, failed: dict[str, str]) -> None:
        if not (self.sections or failed):
            return
        from socbench.tracking.case_tables import cases_table, failures_table

        self.summary += [row["text"] for row in self.rows("surprises")]
        records = {name: self.rows(name) for name in self.sections}
        results = Results(records, commit=current_commit(self.config.rootpath), failures=failed)
        reports = self.config.hook.pytest_socbench_report(results=results)
        reports.append(Report(files=cases_table(results).files("cases") | failures_table(results).files("failures")))
        self.summary[:0] = [text for report in reports for text in report.summary]
        results.write(self.folder, {name: content for report in reports for name, content in report.files.items()})
        self.summary.append(f"The tables and results.json are in {self.folder}")

    @pytest.hookimpl(trylast=True)
    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self.summary:
            terminalreporter.section("socbench")
            terminalreporter.write_line("\n\n".join(self.summary))
