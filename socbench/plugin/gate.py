"""Hold a test's figures against the baseline, inside that test, so that it is the test that fails."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from math import inf
from typing import TYPE_CHECKING, Any

import pytest

from socbench.errors import InputError
from socbench.plugin.keys import plain_id
from socbench.plugin.paths import baseline_paths
from socbench.plugin.records import NewAnswers, Remark, send_records
from socbench.plugin.survey import Survey
from socbench.shares import parse_share
from socbench.tracking.baseline import answers_name, read_answers
from socbench.tracking.cases import Case, MeasuredCase
from socbench.tracking.environment import library_versions

if TYPE_CHECKING:
    from socbench.tracking.answers import Answers

# The gate's own failure of a test. It is no crash: the figures are recorded, and a later baseline may accept them.
VERDICT = pytest.StashKey[BaseException]()
_NOISE = "noise"
_HOW_TO_PIN = "To pin the new figures, run pytest with --socbench-update."
# A lead of fewer standard errors than this is one that shuffled labels can have.
_CLEAR_LEAD = 3


@dataclass(frozen=True)
class Probes:
    """What takes further fits to learn of a model. The gate asks only for what it needs."""

    noise: Callable[[], float] | None = None
    constant: Callable[[], tuple[float, float] | None] | None = None  # its score, and the standard error of the lead
    answers: "Callable[[], Answers] | None" = None


class Gate:
    def __init__(self, test: pytest.Item, survey: Survey) -> None:
        self.test, self.config, self.survey = test, test.config, survey
        self.is_update = self.config.getoption("--socbench-update")
        self.keys: list[str] = []

    def __call__(
        self,
        *,
        name: str = "",
        score_tolerance: float | str | None = None,
        soc_tolerance: float | str | None = None,
        size_tolerance: float | str | None = None,
        max_changed: float | str | None = None,
        probes: Probes = Probes(),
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
        old = self.survey.pinned.get(key)
        soc_tolerance = self._setting("soc_tolerance", soc_tolerance)
        case = MeasuredCase(
            case=key,
            versions=library_versions(),
            soc_tolerance=_share("soc_tolerance", soc_tolerance),
            size_tolerance=_share("size_tolerance", self._setting("size_tolerance", size_tolerance) or soc_tolerance),
            **figures,
        )
        case = self._with_score_tolerance(case, old, self._setting("score_tolerance", score_tolerance), probes)
        obstacle = ""
        if max_changed is not None:
            case, obstacle = self._with_answers(case, old, _share("max_changed", str(max_changed), most=1), probes)
        send_records(self.test, case, *self._remarks(case, old, probes))
        if self.survey.unreadable:
            raise self.survey.unreadable
        if self.is_update:
            return case
        if obstacle:
            pytest.fail(f"The answers of {key} cannot be compared: {obstacle}.\n{_HOW_TO_PIN}", pytrace=False)
        if faults := case.faults(old):
            lines = [f"{key}: {'; '.join(faults)}."]
            if old:
                changed = ", ".join(case.what_changed(old))
                is_fitted = case.folds == "none"
                same = "The fitted model differs." if is_fitted else "The versions, parameters and rows are the same."
                lines.append(f"Changed: {changed}." if changed else same)
            self.test.stash[VERDICT] = pytest.fail.Exception("\n".join([*lines, _HOW_TO_PIN]), pytrace=False)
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

    def _setting(self, name: str, given: float | str | None) -> str:
        return str(self.config.getini(f"socbench_{name}") if given is None else given)

    def _with_score_tolerance(self, case: MeasuredCase, old: Case | None, text: str, probes: Probes) -> MeasuredCase:
        if text != _NOISE:
            return replace(case, score_tolerance=_share("score_tolerance", text))
        if not probes.noise:
            raise InputError("Only soc_benchmark can measure a score's noise. Give soc_gate a score_tolerance.")
        if self.is_update:
            noise = probes.noise()
            return replace(case, score_tolerance=noise, noise=noise)
        # The pinned model's noise, or a model that has become erratic would widen its own tolerance.
        if old and old.noise is None:
            pytest.fail(f"The noise of {case.case} is not pinned.\n{_HOW_TO_PIN}", pytrace=False)
        return replace(case, score_tolerance=(old and old.noise) or 0.0)

    def _with_answers(
        self, case: MeasuredCase, old: Case | None, max_changed: float, probes: Probes
    ) -> tuple[MeasuredCase, str]:
        """Also what kept them from being compared, if anything did."""
        if not probes.answers:
            raise InputError("Only soc_benchmark has answers to hold with max_changed.")
        answers = probes.answers()
        document = answers.document()
        case = replace(case, answers=answers_name(document), max_changed=max_changed)
        if self.is_update:
            send_records(self.test, NewAnswers(document))
        if not (old and old.answers):
            return case, ""
        baseline = baseline_paths(self.config)[-1 if case.case in self.survey.own else 0]
        try:
            changed = answers.share_changed(read_answers(baseline, old.answers), case.score_tolerance)
        except InputError as error:
            return case, str(error).rstrip(".")
        return replace(case, changed=changed), ""

    def _remarks(self, case: MeasuredCase, old: Case | None, probes: Probes) -> list[Remark]:
        texts = []
        if old and case.is_surprisingly_good(old):
            texts.append(f"improved from {old.score:g} to {case.score:g}. So large a gain is often a leak.")
        if self.is_update and probes.constant and (constant := probes.constant()):
            score, error = constant
            if min(case.limits(case).score, case.score - _CLEAR_LEAD * error) <= score:
                verb = "does not beat" if case.score <= float(f"{score:.6g}") else "barely beats"
                texts.append(
                    f"scores {case.score:g}, which {verb} the constant's {score:g}. "
                    "Against this baseline, a model that has learned nothing can pass."
                )
        remarks = [Remark(f"{case.case} {text}") for text in texts]
        if old and old.size is None and case.size is not None and not self.is_update:
            remarks.append(Remark(f"Some cases have no pinned size, so theirs can grow unnoticed. {_HOW_TO_PIN}"))
        return remarks


def _share(name: str, text: str, most: float = inf) -> float:
    with suppress(ValueError):
        if 0 <= (share := parse_share(text)) <= most and share < inf:
            return share
    span = "up" if most == inf else f"to {most}"
    raise InputError(f"{name} must be a number from 0 {span}, such as 0.02 or 2%, not {text!r}.")
