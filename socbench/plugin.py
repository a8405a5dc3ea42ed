"""The pytest plugin. pytest loads it in every project, so it imports nothing heavy until a test records a row."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

_PROPERTY = "socbench"


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("socbench").addoption(
        "--socbench-out",
        metavar="DIR",
        default="results",
        help="where to write the tables, the figures and results.json (default: results)",
    )


def pytest_configure(config: pytest.Config) -> None:
    # Under xdist the workers only send rows, so that one process writes the files.
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Collector(config), "socbench-collector")


@pytest.fixture
def soc_record(request: pytest.FixtureRequest) -> Callable[[str, Any], None]:
    """`soc_record(section, rows)` adds rows to this run's results.json, and so to its tables."""
    from socbench.tracking.results import plain_rows

    def record(section: str, rows: Any) -> None:
        request.node.user_properties.append((_PROPERTY, (section, plain_rows(rows))))

    return record


class Collector:
    """Gathers the tests' rows, and reports them when the run ends."""

    def __init__(self, config: pytest.Config) -> None:
        self.folder = config.invocation_params.dir / Path(config.getoption("--socbench-out")).expanduser()
        # Keyed by content, because several tests may record the same row.
        self.sections: dict[str, dict[str, Any]] = {}
        self.summary = ""

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        payloads: list[Any] = [value for name, value in report.user_properties if name == _PROPERTY]
        # Taken out, or JUnit XML would repeat them all.
        report.user_properties = [each for each in report.user_properties if each[0] != _PROPERTY]
        if report.when == "teardown":
            for section, rows in payloads:
                self.sections.setdefault(section, {}).update((json.dumps(row), row) for row in rows)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if not self.sections:
            return
        if session.exitstatus == pytest.ExitCode.INTERRUPTED:
            self.summary = f"The run was interrupted, so {self.folder} is unchanged."
            return
        from socbench.reporting.output import terminal_summary, write_report
        from socbench.tracking.results import Results

        if terminal := session.config.pluginmanager.get_plugin("terminalreporter"):
            terminal.write_line("")
            terminal.write("Writing the tables and figures...", flush=True)
        # Workers finish in any order, so a row may say where it belongs.
        results = Results(
            {
                section: sorted(rows.values(), key=lambda row: row.get("order", 0))
                for section, rows in self.sections.items()
            }
        )
        try:
            write_report(results, self.folder)
            outcome = f"Tables, figures and results.json are in {self.folder}"
        except OSError as error:
            session.exitstatus = pytest.ExitCode.USAGE_ERROR
            outcome = f"Could not write to {self.folder}: {error}"
        self.summary = "\n\n".join([*terminal_summary(results), outcome])

    @pytest.hookimpl(trylast=True)
    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self.summary:
            terminalreporter.section("socbench")
            terminalreporter.write_line(self.summary)
