"""The pytest plugin. pytest loads it in every project, so it imports nothing heavy until a test records a row."""

from collections.abc import Callable
from typing import Any

import pytest

from socbench.plugin.collector import PROPERTY, Collector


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
        "socbench_score_tolerance", "how far a score may fall: a share of an error, or points", default="0.025"
    )
    parser.addini("socbench_soc_tolerance", "by what share a count may rise", default="0.1")


def pytest_configure(config: pytest.Config) -> None:
    # Under xdist the workers only send rows, so that one process writes the files.
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Collector(config), "socbench-collector")


def pytest_deselected(items: list[pytest.Item]) -> None:
    # Only the workers collect under xdist, and the controller must not take these tests for gone.
    for item in items:
        getattr(item.config, "workeroutput", {}).setdefault(PROPERTY, []).append(item.nodeid)


@pytest.fixture
def soc_record(request: pytest.FixtureRequest) -> Callable[[str, Any], None]:
    """`soc_record(section, rows)` adds rows to this run's results.json, and so to its tables."""
    from socbench.tracking.results import plain_rows

    def record(section: str, rows: Any) -> None:
        request.node.user_properties.append((PROPERTY, (section, plain_rows(rows))))

    return record


@pytest.fixture
def soc_gate(request: pytest.FixtureRequest, soc_record: Callable[[str, Any], None]) -> Any:
    """Records figures that a test has measured itself, and holds them against the baseline."""
    from socbench.plugin.gate import Gate

    return Gate(request, soc_record)


@pytest.fixture
def soc_benchmark(soc_gate: Any, benchmark: Any) -> Any:
    """`soc_benchmark(model, X, y)` cross-validates, counts and times a model, and holds it against the baseline."""
    from socbench.plugin.model_benchmark import ModelBenchmark

    return ModelBenchmark(soc_gate, benchmark)
