"""The pytest plugin. pytest loads it in every project, so it imports nothing heavy until a test records a row."""

import os
from argparse import Namespace
from collections.abc import Callable, Generator
from functools import partial
from typing import Any

import pytest

from socbench.plugin import hooks
from socbench.plugin.collector import Collector
from socbench.plugin.failures import OUTSIDE_TOLERANCE, Failures
from socbench.plugin.gate import VERDICT, Gate
from socbench.plugin.records import send_records
from socbench.plugin.survey import Survey


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hooks)


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("socbench").addoption
    add(
        "--socbench-out",
        metavar="DIR",
        default="results",
        help="for the tables, the figures and results.json (default: results)",
    )
    add(
        "--socbench-tables",
        metavar="DIR",
        help="also run the suite on each table in DIR; the target is the last column",
    )
    add("--socbench-update", action="store_true", help="pin the figures of the cases that run as the new baseline")
    parser.addini("socbench_baseline", "the pinned figures, from the root folder", default="expected/baseline.json")
    parser.addini("socbench_packaged_baseline", "read-only figures for the cases that the baseline lacks", default="")
    parser.addini(
        "socbench_score_tolerance", "how far a score may fall: a share of an error, points, or noise", default="0.025"
    )
    parser.addini("socbench_soc_tolerance", "by what share a count may rise", default="0.1")
    parser.addini("socbench_size_tolerance", "by what share a size may rise (default: as the count)", default="")
    parser.addini("socbench_moved_files", "lines of 'new/path.py = old/path.py': keys stay the old", type="linelist")


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, Any, Any]:
    # A conftest can crash before pytest is configured. So early, only this variable tells a worker of xdist.
    if "PYTEST_XDIST_WORKER" in os.environ:
        return (yield)
    failures = _watch(early_config, early_config.known_args_namespace)
    try:
        return (yield)
    except BaseException as error:
        failures.stop(error.__cause__ or error)
        raise


def pytest_configure(config: pytest.Config) -> None:
    # Under xdist the workers only send what they find, so that one process writes the files.
    if hasattr(config, "workerinput"):
        config.pluginmanager.register(Survey(config), "socbench-survey")
    else:
        failures = config.pluginmanager.get_plugin("socbench-failures") or _watch(config, config.option)
        config.pluginmanager.register(Collector(config, failures), "socbench-collector")


def _watch(config: pytest.Config, options: Namespace) -> Failures:
    failures = Failures(config, options, Survey(config))
    config.pluginmanager.register(failures.survey, "socbench-survey")
    config.pluginmanager.register(failures, "socbench-failures")
    return failures


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, Any]:
    report = yield
    if call.excinfo and call.excinfo.value is item.stash.get(VERDICT, None):
        setattr(report, OUTSIDE_TOLERANCE, True)
    return report


@pytest.fixture
def soc_record(request: pytest.FixtureRequest) -> Callable[..., None]:
    """`soc_record(*records)` adds them to this run's results.json, and so to its reports."""
    return partial(send_records, request.node)


@pytest.fixture
def soc_gate(request: pytest.FixtureRequest) -> Any:
    """Records figures that a test has measured itself, and holds them against the baseline."""
    survey: Any = request.config.pluginmanager.get_plugin("socbench-survey")
    return Gate(request.node, survey)


@pytest.fixture
def soc_benchmark(soc_gate: Any, benchmark: Any) -> Any:
    """`soc_benchmark(model, X, y)` cross-validates, counts and times a model, and holds it against the baseline."""
    from socbench.plugin.model_benchmark import ModelBenchmark

    return ModelBenchmark(soc_gate, benchmark)
