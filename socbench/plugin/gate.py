"""Hold a test's figures against the baseline, inside that test, so that it is the test that fails."""

from collections.abc import Callable
from dataclasses import asdict
from functools import cache
from typing import Any

import pytest

from socbench.errors import InputError
from socbench.plugin.pinned import baseline_paths, plain_id
from socbench.shares import parse_share
from socbench.tracking.baseline import read_baseline
from socbench.tracking.cases import Case
from socbench.tracking.environment import library_versions

# The gate's own failure of a test. It is no crash: the figures are recorded, and a later baseline may accept them.
VERDICT = pytest.StashKey[BaseException]()


@cache
def _pinned(config: pytest.Config) -> dict[str, Case]:
    return {key: case for path in baseline_paths(config) for key, case in read_baseline(path).items()}


class Gate:
    def __init__(self, request: pytest.FixtureRequest, record: Callable[[str, Any], None]) -> None:
        self.config, self.test, self.record = request.config, plain_id(request.node.nodeid), record
        self.stash = request.node.stash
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
            lines.append("To pin the new figures, run pytest with --socbench-update.")
            self.stash[VERDICT] = pytest.fail.Exception("\n".join(lines), pytrace=False)
            raise self.stash[VERDICT]
        return case

    def _tolerance(self, name: str, given: float | None) -> float:
        text = str(self.config.getini(f"socbench_{name}") if given is None else given)
        try:
            if (value := parse_share(text)) >= 0:
                return value
        except ValueError:
            pass
        raise InputError(f"{name} must be a number from 0 up, such as 0.02 or 2%, not {text!r}.")
