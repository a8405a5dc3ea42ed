"""Gather the tests' records on pytest's controller, and act on them when the run ends."""

import json
from collections.abc import Generator
from functools import partial
from typing import Any

import pytest

from socbench.errors import SocbenchError
from socbench.plugin.causes import error_cause
from socbench.plugin.deleted import deleted_cases, report_deleted
from socbench.plugin.failures import Failures
from socbench.plugin.keys import plain_id
from socbench.plugin.paths import baseline_path, results_folder
from socbench.plugin.records import NewAnswers, Remark, take_rows
from socbench.tracking.baseline import update_baseline
from socbench.tracking.cases import MeasuredCase
from socbench.tracking.environment import current_commit
from socbench.tracking.results import Report, Results, Row


class Collector:
    def __init__(self, config: pytest.Config, failures: Failures) -> None:
        self.config, self.failures = config, failures
        self.folder = results_folder(config, config.option)
        self.is_update = config.getoption("--socbench-update")
        # Keyed by content, because several tests may record the same row.
        self.sections: dict[str, dict[str, Row]] = {}
        # A test is in both if one of its subtests, or its teardown, did not pass.
        self.passed: set[str] = set()
        self.not_passed: set[str] = set()
        self.deleted: list[str] = []
        self.summary: list[str] = []

    def measured(self) -> set[str]:
        return {row["case"] for row in self.sections.get(MeasuredCase.section, {}).values()}

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call" and report.passed:
            self.passed.add(plain_id(report.nodeid))
        elif not report.passed:
            self.not_passed.add(plain_id(report.nodeid))
        for section, row in take_rows(report):
            self.sections.setdefault(section, {})[json.dumps(row)] = row

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, Any, Any]:
        result = yield
        self.deleted = deleted_cases(session, self.failures.survey, self.measured(), self.passed - self.not_passed)
        if not self.is_update:
            report_deleted(self.config, self.deleted)
        return result

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        failed = self.failures.by_case(self.measured())
        if not (self.sections or self.deleted or failed):
            return
        if self.failures.is_cancelled:
            self.summary = [f"The run was interrupted, so the baseline and {self.folder} are unchanged."]
            return
        # Should the report not come about, as when a library that it needs is broken, the notice stays.
        if failed:
            self.failures.notice.post(failed)
        self.failures.notice.is_final = bool(self.sections or failed)
        records = {section: list(rows.values()) for section, rows in self.sections.items()}
        answers = [row["document"] for row in records.pop(NewAnswers.section, [])]
        results = Results(records, commit=current_commit(self.config.rootpath), failures=failed)
        for step in (partial(self._update_baseline, answers=answers), self._write_results):
            try:
                step(session, results)
            except (ImportError, OSError, SocbenchError) as error:
                session.exitstatus = pytest.ExitCode.USAGE_ERROR
                self.summary.append(f"Could not write: {error}")

    def _update_baseline(self, session: pytest.Session, results: Results, answers: list[Row]) -> None:
        if not self.is_update:
            return
        if session.exitstatus == pytest.ExitCode.INTERRUPTED:
            self.summary.append("The run was interrupted, so the baseline is unchanged.")
            return
        path, failing = baseline_path(self.config), self.failures.unpinnable(self.measured())
        cases = {each.case: each for each in results.of(MeasuredCase) if each.case not in failing}
        if cases or self.deleted:
            update_baseline(path, cases, self.deleted, answers)
            self.summary.append(f"Pinned {len(cases)} cases and deleted {len(self.deleted)} in {path}")
        if failing:
            self.summary.append(f"Not pinned, since their tests failed: {', '.join(sorted(failing))}")

    def _write_results(self, session: pytest.Session, results: Results) -> None:
        if not (results.records or results.failures):
            return
        from socbench.tracking.case_tables import cases_table, failures_table

        self.summary += [remark.text for remark in results.of(Remark)]
        reports = self._reports(session, results)
        reports.append(Report(files=cases_table(results).files("cases") | failures_table(results).files("failures")))
        self.summary[:0] = [text for report in reports for text in report.summary]
        results.write(self.folder, {name: content for report in reports for name, content in report.files.items()})
        self.summary.append(f"The tables and results.json are in {self.folder}")

    def _reports(self, session: pytest.Session, results: Results) -> list[Report]:
        """Each plugin's hook is called by itself, so that one that raises costs only its own report."""
        manager, reports = self.config.pluginmanager, []
        for hook in reversed(self.config.hook.pytest_socbench_report.get_hookimpls()):
            others = manager.get_plugins() - {hook.plugin}
            try:
                for report in manager.subset_hook_caller("pytest_socbench_report", others)(results=results):
                    reports.append(Report(list(report.summary), dict(report.files)))
            except Exception as error:
                session.exitstatus = pytest.ExitCode.INTERNAL_ERROR
                cause = error_cause(error, self.config.rootpath)
                self.summary.append(f"The report of {hook.plugin_name} failed: {cause}")
        return reports

    @pytest.hookimpl(trylast=True)
    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self.summary:
            terminalreporter.section("socbench")
            terminalreporter.write_line("\n\n".join(self.summary))
