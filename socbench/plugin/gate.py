"""Hold a test's figures against the baseline, inside that test, so that it is the test that fails."""

from collections.abc import Callable
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

import pytest

from socbench.errors import InputError
from socbench.plugin.collector import baseline_path, plain_id
from socbench.tracking.baseline import read_baseline
from socbench.tracking.cases import Case
from socbench.tracking.environment import library_versions


@cache
def _pinned(config: pytest.Config) -> dict[str, Case]:
    packaged = config.getini("socbench_packaged_baseline")
    return (read_baseline(Path(packaged)) if packaged else {}) | read_baseline(baseline_path(config))


class Gate:
    def __init__(self, request: pytest.FixtureRequest, record: Callable[[str, Any], None]) -> None:
        self.config, self.test, self.record = request.config, plain_id(request.node.nodeid), record
        self.keys: list[str] = []

    def __call__(
        self,
        *,
        name: str = "",
        score_tolerance: float | None = None,
        soc_tolerance: float | None = None,
        **figures: Any,
    ) -> Case:
        """`figures` are the fields of a `Case`."""
        __tracebackhide__ = True
        key = f"{self.test}#{name or len(self.keys) + 1}" if name or self.keys else self.test
        if key in self.keys:
            raise InputError(f"This test has two cases named {name!r}.")
        self.keys.append(key)
        case = Case(
            versions=library_versions(),
            score_tolerance=self._tolerance("score_tolerance", score_tolerance),
            soc_tolerance=self._tolerance("soc_tolerance", soc_tolerance),
            **figures,
        )
        self.record("cases", [{"case": key, **asdict(case)}])
        old = _pinned(self.config).get(key)
        if old and case.is_surprisingly_good(old):
            text = f"{key} improved from {old.score:g} to {case.score:g}. So large a gain is often a leak."
            self.record("surprises", [{"text": text}])
        if (faults := case.faults(old)) and not self.config.getoption("--socbench-update"):
            lines = [f"{key}: {'; '.join(faults)}."]
            if old:
                changed = case.what_changed(old)
                lines.append(
                    f"Changed: {', '.join(changed)}." if changed else "The versions, parameters and rows are the same."
                )
            pytest.fail(
                "\n".join([*lines, "To pin the new figures, run pytest with --socbench-update."]), pytrace=False
            )
        return case

    def _tolerance(self, name: str, given: float | None) -> float:
        text = str(self.config.getini(f"socbench_{name}") if given is None else given)
        try:
            if (value := float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)) >= 0:
                return value
        except ValueError:
            pass
        raise InputError(f"{name} must be a number from 0 up, such as 0.02 or 2%, not {text!r}.")
