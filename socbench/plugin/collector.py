"""Gather the tests' rows on pytest's controller, and act on them when the run ends."""

import json
import re
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from socbench.errors import SocbenchError

PROPERTY = "socbench"


def plain_id(nodeid: str) -> str:
    """Without the suffix that xdist gives a test in a group."""
    return re.sub(r"@[^\]/:]*$", "", nodeid)


def baseline_path(config: pytest.Config) -> Path:
    return config.rootpath / Path(config.getini("socbench_baseline")).expanduser()


class Collector:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.folder = config.invocation_params.dir / Path(config.getoption("--socbench-out")).expanduser()
        # Keyed by content, because several tests may record the same row.
        self.sections: dict[str, dict[str, Any]] = {}
        # The tests and the files that were skipped or failed, and so may have had cases to record.
        self.unfinished: set[str] = set()
        self.gone: list[str] = []
        self.summary: list[str] = []

    def rows(self, section: str) -> list[dict[str, Any]]:
        # Workers finish in any order, so a row may say where it belongs.
        return sorted(self.sections.get(section, {}).values(), key=lambda row: row.get("order", 0))

    def pytest_collectreport(self, report: pytest.CollectReport | pytest.TestReport) -> None:
        if not report.passed:
            self.unfinished.add(plain_id(report.nodeid))

    def pytest_deselected(self, items: list[pytest.Item]) -> None:
        self.unfinished.update(plain_id(item.nodeid) for item in items)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self.unfinished.update(map(plain_id, getattr(node, "workeroutput", {}).get(PROPERTY, [])))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.pytest_collectreport(report)
        payloads: list[Any] = [value for name, value in report.user_properties if name == PROPERTY]
        # Taken out, or JUnit XML would repeat them all.
        report.user_properties = [each for each in report.user_properties if each[0] != PROPERTY]
        if report.when == "teardown":
            for section, rows in payloads:
                self.sections.setdefault(section, {}).update((json.dumps(row), row) for row in rows)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, Any, Any]:
        result = yield
        if baseline_path(self.config).is_file():
            from socbench.plugin.gone import gone_cases, report_gone

            self.gone = gone_cases(session, {row["case"] for row in self.rows("cases")}, self.unfinished)
            if not self.config.getoption("--socbench-update"):
                report_gone(self.config, self.gone)
        return result

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if not (self.sections or self.gone):
            return
        if session.exitstatus == pytest.ExitCode.INTERRUPTED:
            self.summary = [f"The run was interrupted, so the baseline and {self.folder} are unchanged."]
            return
        for step in (self._update_baseline, self._report):
            try:
                step()
            except (OSError, SocbenchError) as error:
                session.exitstatus = pytest.ExitCode.USAGE_ERROR
                self.summary.append(f"Could not write: {error}")

    def _update_baseline(self) -> None:
        from socbench.tracking.baseline import update_baseline
        from socbench.tracking.cases import Case

        ran = {row["case"]: Case(**{k: v for k, v in row.items() if k != "case"}) for row in self.rows("cases")}
        if self.config.getoption("--socbench-update") and (ran or self.gone):
            update_baseline(baseline_path(self.config), ran, self.gone)
            self.summary.append(f"Pinned {len(ran)} cases and deleted {len(self.gone)} in {baseline_path(self.config)}")
        self.summary += [row["text"] for row in self.rows("surprises")]

    def _report(self) -> None:
        if not self.sections:
            return
        from socbench.reporting.output import terminal_summary, write_report
        from socbench.tracking.environment import current_commit
        from socbench.tracking.results import Results

        if "datasets" in self.sections and (terminal := self.config.pluginmanager.get_plugin("terminalreporter")):
            terminal.write_line("")
            terminal.write("Writing the tables and figures...", flush=True)
        results = Results(
            {name: self.rows(name) for name in self.sections}, commit=current_commit(self.config.rootpath)
        )
        self.summary[:0] = terminal_summary(results)
        write_report(results, self.folder)
        self.summary.append(f"The tables and results.json are in {self.folder}")

    @pytest.hookimpl(trylast=True)
    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self.summary:
            terminalreporter.section("socbench")
            terminalreporter.write_line("\n\n".join(self.summary))
