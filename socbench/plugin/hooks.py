"""The hooks that socbench adds to pytest's. Any plugin may implement them."""

from collections.abc import Callable, Mapping
from typing import Any

from socbench.tracking.results import Report, Results


def pytest_socbench_estimators(task: str) -> Mapping[str, tuple[Any, Any]] | None:
    """Estimators to add to the suite, each with its grid, by name. `task` is "regression" or "classification"."""


def pytest_socbench_datasets() -> Mapping[str, Callable[[], tuple[Any, Any]]] | None:
    """Data sets to add to the suite, by name. Each is a function that gives `X` and `y`."""


def pytest_socbench_report(results: Results) -> Report | None:
    """What to print and to write, once every test has sent its records."""
