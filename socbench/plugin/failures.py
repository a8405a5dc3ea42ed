"""Which tracked cases failed and why, from before the first conftest is imported until pytest ends."""

import os
from argparse import Namespace
from collections.abc import Iterable

import pytest

from socbench.plugin.causes import error_cause, report_cause
from socbench.plugin.keys import plain_id
from socbench.plugin.notice import Notice
from socbench.plugin.paths import is_within, results_folder, usual_paths
from socbench.plugin.survey import Survey
from socbench.tracking.results import WHOLE_RUN

# Marks the report of a test that failed only because its figures are outside the tolerances.
OUTSIDE_TOLERANCE = "socbench_outside_tolerance"
_RUNS_NO_TEST = (
    "cacheshow",
    "collectonly",
    "help",
    "markers",
    "setuponly",
    "setupplan",
    "show_fixtures_per_test",
    "showfixtures",
    "version",
)


class Failures:
    def __init__(self, config: pytest.Config, options: Namespace, survey: Survey) -> None:
        self.config, self.survey = config, survey
        self.notice = Notice(results_folder(config, options), config.rootpath)
        self.runs_tests = not any(getattr(options, name, None) for name in _RUNS_NO_TEST)
        self.causes: dict[str, str] = {}  # by the id of a test, a file or a folder
        self.running: set[str] = set()
        # Until collection ends, the tracked files that the command line covers. Then, the tests that have not ended.
        self.awaited = _covered_files(config, options, survey)
        self.has_collected = False
        self.obstacle = ""  # the first thing that can have kept tests from running
        self.is_cancelled = False
        config.add_cleanup(self._close)
        self._post_notice()

    def by_case(self, ran: set[str]) -> dict[str, str]:
        """A test's failure goes to its pinned cases that gave no figures, or else to those that did."""
        if self.is_cancelled or not self.runs_tests:
            return {}
        causes, failures, measured = dict(self.causes), {}, self.survey.keys.by_node(ran)
        if self.obstacle and any(map(self.survey.is_tracked, self.awaited)):
            failures[WHOLE_RUN] = f"pytest stopped before all the cases had run: {self.obstacle}"
            causes = dict.fromkeys(self.running, self.obstacle) | causes
        for nodeid, cause in causes.items():
            # A deleted test is reported under its key, which is no node's id if its file has moved.
            if self.survey.is_tracked(nodeid) or nodeid in measured or nodeid in self.survey.pinned:
                keys = self.survey.expected_under(nodeid) - ran or measured.get(nodeid) or {self.survey.keys.of(nodeid)}
                failures |= dict.fromkeys(keys, cause)
        return dict(sorted(failures.items()))

    def unpinnable(self, ran: set[str]) -> set[str]:
        """Every case of a test that failed, since the test may have rejected those very figures."""
        measured = self.survey.keys.by_node(ran)
        return {key for nodeid in self.causes for key in measured.get(nodeid, ())}

    def stop(self, error: BaseException) -> None:
        # pytest's own subclasses end a run on purpose, as with -x.
        if type(error) is KeyboardInterrupt:
            self.is_cancelled = True
        elif not isinstance(error, KeyboardInterrupt):
            self.obstacle = self.obstacle or error_cause(error, self.config.rootpath)

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self.stop(excinfo.value)

    def pytest_internalerror(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self.stop(excinfo.value)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, error: object) -> None:
        if error:
            self.obstacle = self.obstacle or "a worker died"

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        if isinstance(collector, pytest.File):
            self.running = {collector.nodeid}
            self._post_notice()

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self.running.discard(report.nodeid)
        if report.failed:
            cause = self.causes[report.nodeid] = report_cause(report, self.config.rootpath)
            self.obstacle = self.obstacle or f"{report.nodeid}: {cause}"

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        if not self.config.pluginmanager.has_plugin("dsession"):
            self._await(item.nodeid for item in session.items)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
        # A worker that replaces a dead one collects again.
        if not self.has_collected:
            self._await(ids)

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.running.add(plain_id(nodeid))
        self._post_notice()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        test = plain_id(report.nodeid)
        if report.failed and not getattr(report, OUTSIDE_TOLERANCE, False):
            self.causes.setdefault(test, report_cause(report, self.config.rootpath))
        # The last report of a test is that of its teardown, or xdist's of a dead worker.
        if report.when not in ("setup", "call"):
            self.running.discard(test)
            self.awaited.discard(test)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        # A death while the report is written is not the last case's.
        self._post_notice()

    def _await(self, tests: Iterable[str]) -> None:
        self.awaited, self.has_collected = set(map(plain_id, tests)), True
        if not any(map(self.survey.is_tracked, self.awaited)):
            self.notice.close()

    def _post_notice(self) -> None:
        running = list(filter(self.survey.is_tracked, self.running))
        # Before it is known that a tracked test will run, the only need is to cover earlier results.
        is_due = running if self.has_collected else self.awaited and self.notice.path.exists()
        if self.runs_tests and (is_due or self.notice.posted):
            keys = sorted(key for nodeid in running for key in self._keys_under(nodeid))
            failures = dict.fromkeys(keys, "pytest crashed or was killed while it ran this case")
            self.notice.post(failures | {WHOLE_RUN: "pytest did not reach its end, so there are no results"})

    def _keys_under(self, nodeid: str) -> set[str]:
        return self.survey.expected_under(nodeid) or {self.survey.keys.of(nodeid)}

    def _close(self) -> None:
        # After an error in a conftest, there is no session whose end would write the results.
        if not self.notice.is_final and (failures := self.by_case(set())):
            self.notice.post(failures)
            self.notice.is_final = True
        self.notice.close()


def _covered_files(config: pytest.Config, options: Namespace, survey: Survey) -> set[str]:
    if not survey.pinned:
        return set()
    here = config.invocation_params.dir
    # The value of an option that a conftest has yet to add looks like a path, and may be too long for one.
    given = [path for each in options.file_or_dir or () if os.path.exists(path := here / each.split("::")[0])]  # noqa: PTH110
    searched = given or (usual_paths(config) if here == config.rootpath else [here])
    files = {file for key in survey.pinned for file in survey.keys.files(key)}
    return {file for file in files if is_within(config.rootpath / file, searched)}
