"""Hold a test's figures against the baseline, inside that test, so that it is the test that fails."""

from typing import Any

import pytest

from socbench.errors import InputError
from socbench.plugin.keys import plain_id
from socbench.plugin.records import Remark, send_records
from socbench.plugin.survey import Survey
from socbench.shares import parse_share
from socbench.tracking.cases import Case, MeasuredCase
from socbench.tracking.environment import library_versions

# The gate's own failure of a test. It is no crash: the figures are recorded, and a later baseline may accept them.
VERDICT = pytest.StashKey[BaseException]()


class Gate:
    def __init__(self, test: pytest.Item, survey: Survey) -> None:
        self.test, self.config, self.survey = test, test.config, survey
        self.keys: list[str] = []

    def __call__(
        self,
        *,
        name: str = "",
        score_tolerance: float | str | None = None,
        soc_tolerance: float | str | None = None,
        size_tolerance: float | str | None = None,
        **figures: Any,
    ) -> Case:
        """`figures` are the fields of a `Case`: `score`, `soc`, `scoring`, `folds`, `model`, `rows`, and any of these.

        `size` is held like the count, by default with its tolerance.
        With `soc=None` and no size, only the score is held.
        `mean_of="its 16 choices"` makes messages and the history speak of "the mean count of its 16 choices".
        `plugins=["mine"]` names the modules that the case comes from. A run without them leaves its entry alone.
        """
        __tracebackhide__ = True
        key = self._new_key(name)
        soc_tolerance = self._tolerance("soc_tolerance", soc_tolerance)
        case = MeasuredCase(
            case=key,
            versions=library_versions(),
            score_tolerance=self._tolerance("score_tolerance", score_tolerance),
            soc_tolerance=soc_tolerance,
            size_tolerance=self._tolerance("size_tolerance", size_tolerance, otherwise=soc_tolerance),
            **figures,
        )
        send_records(self.test, case)
        if self.survey.unreadable:
            raise self.survey.unreadable
        old = self.survey.pinned.get(key)
        if old and case.is_surprisingly_good(old):
            text = f"{key} improved from {old.score:g} to {case.score:g}. So large a gain is often a leak."
            send_records(self.test, Remark(text))
        if (faults := case.faults(old)) and not self.config.getoption("--socbench-update"):
            lines = [f"{key}: {'; '.join(faults)}."]
            if old:
                changed = case.what_changed(old)
                lines.append(
                    f"Changed: {', '.join(changed)}." if changed else "The versions, parameters and rows are the same."
                )
            lines.append("To pin the new figures, run pytest with --socbench-update.")
            self.test.stash[VERDICT] = pytest.fail.Exception("\n".join(lines), pytrace=False)
            raise self.test.stash[VERDICT]
        return case

    def _new_key(self, name: str) -> str:
        key = self.survey.keys.of(plain_id(self.test.nodeid))
        if len(namesakes := self.survey.tests.intersection(self.survey.keys.nodeids(key))) > 1:
            raise InputError(f"socbench_moved_files gives {' and '.join(sorted(namesakes))} the same key. Rename one.")
        if name or self.keys:
            key += f"#{name or len(self.keys) + 1}"
        if key in self.keys:
            raise InputError(f"This test has two cases named {name!r}.")
        self.keys.append(key)
        return key

    def _tolerance(self, name: str, given: float | str | None, otherwise: float | None = None) -> float:
        text = str(self.config.getini(f"socbench_{name}") if given is None else given)
        if not text and otherwise is not None:
            return otherwise
        try:
            if (value := parse_share(text)) >= 0:
                return value
        except ValueError:
            pass
        raise InputError(f"{name} must be a number from 0 up, such as 0.02 or 2%, not {text!r}.")
