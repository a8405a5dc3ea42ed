"""What is wrong in each environment's newest run, and since when."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from math import inf
from typing import Literal

from socbench.reporting.units import Unit
from socbench.tracking.cases import Case, version_changes
from socbench.tracking.history import Run, by_environment


@dataclass(frozen=True)
class Onset:
    """The run since which a case has been wrong without a break."""

    run: Run
    is_first_run: bool
    changed: list[str] | None  # since the run before, or else since the baseline; None if there is neither

    def since(self) -> str:
        words = [f"since {self.run.moment.isoformat(timespec='seconds')}"]
        if self.run.commit:
            words.append(f"commit {self.run.short_commit}")
        if self.is_first_run:
            words.append("its first run")
        return ", ".join(words)

    def what_changed(self) -> str:
        if self.changed is None:
            return ""
        when = "since the baseline" if self.is_first_run else "that night"
        return f"Changed {when}: {', '.join(self.changed) or 'nothing recorded'}."


@dataclass(frozen=True)
class Move:
    """How far a figure that is beyond its limit lies from the baseline."""

    share: float  # of the pinned figure, or of 1 for points
    text: str


@dataclass(frozen=True)
class Finding:
    """One case in one environment. "unpinned": the baseline lacks it or its answers, or defines it otherwise."""

    kind: Literal["regressed", "failing", "unpinned"]
    key: str
    environment: str
    fault: str
    onset: Onset
    moves: Sequence[Move] = ()

    def text(self) -> str:
        verb, state = (" failed", "Failing") if self.kind == "failing" else ("", "Outside the tolerance")
        headline = f"{self.key} in {self.environment}{verb}: {self.fault}."
        return f"{headline}\n  {state} {self.onset.since()}. {self.onset.what_changed()}".rstrip()


def findings(runs: Iterable[Run], baseline: Mapping[str, Case] | None) -> list[Finding]:
    """Against pinned figures, a slow drift is caught like a step. Without a baseline, only failures are found."""
    found = []
    for environment, own in by_environment(runs).items():
        for key, cause in own[-1].failures.items():
            onset = _failing_since(key, own, baseline.get(key) if baseline else None)
            found.append(Finding("failing", key, environment, cause, onset))
        if baseline is None:
            continue
        for key, case in own[-1].cases.items():
            if fault := "; ".join(case.faults(pinned := baseline.get(key))):
                onset = _outside_since(key, own, pinned)
                if pinned and _has_regressed(case, pinned):
                    found.append(Finding("regressed", key, environment, fault, onset, _moves(case, pinned)))
                else:
                    found.append(Finding("unpinned", key, environment, fault, onset))
    return found


def definition(case: Case) -> str:
    """Figures can be compared only if this is the same."""
    return f"scoring {case.scoring}, folds {case.folds}"


def _has_regressed(case: Case, pinned: Case) -> bool:
    """Whether a case that has faults needs more than to be pinned."""
    held = case if pinned.answers else replace(case, max_changed=None)
    return definition(case) == definition(pinned) and bool(held.faults(pinned))


def _moves(case: Case, pinned: Case) -> list[Move]:
    moves, limits, unit = [], case.limits(pinned), Unit.named(case.scoring)
    if case.score < limits.score:
        name, loss = unit.title.removesuffix(" (%)"), pinned.score - case.score
        sign = "+" if unit.is_error else "−"
        if case.relative:
            moves.append(_relative_move(name, sign, loss, abs(pinned.score)))
        else:
            moves.append(Move(loss, f"{name} {sign}{100 * loss:,.1f} points"))
    for name, was, now, limit in (
        ("count", pinned.soc, case.soc, limits.soc),
        ("size", pinned.size, case.size, limits.size),
    ):
        if was is not None and now is not None and limit is not None and now > limit:
            moves.append(_relative_move(f"mean {name}" if case.mean_of else name, "+", now - was, was))
    # Answers that have been pinned since the run were compared with others.
    is_current = case.answers != pinned.answers
    if is_current and case.changed and case.max_changed is not None and case.changed > case.max_changed:
        moves.append(Move(case.changed, f"{case.changed:.1%} other answers"))
    return moves


def _relative_move(name: str, sign: str, distance: float, pinned: float) -> Move:
    if not pinned:
        return Move(inf, f"{name} {sign}{distance:g}")
    return Move(distance / pinned, f"{name} {sign}{distance / pinned:,.1%}")


def _failing_since(key: str, runs: Sequence[Run], pinned: Case | None) -> Onset:
    # A run that left a case out says nothing of it. But "the run" never has figures, and passes by not failing.
    if any(key in run.cases for run in runs):
        runs = [run for run in runs if key in run.cases or key in run.failures]
    return _onset(key, runs, pinned, lambda run: key in run.failures)


def _outside_since(key: str, runs: Sequence[Run], pinned: Case | None) -> Onset:
    runs, newest = [run for run in runs if key in run.cases], runs[-1].cases[key]
    last_checked = None

    def is_outside(run: Run) -> bool:
        nonlocal last_checked
        # The walk stops at the first night that passes, so a night with the figures of the last one is outside too.
        figures = vars(run.cases[key]) | {"seconds": None}
        if figures == last_checked:
            return True
        last_checked = figures
        return bool(run.cases[key].with_tolerances_of(newest).faults(pinned))

    return _onset(key, runs, pinned, is_outside)


def _onset(key: str, runs: Sequence[Run], pinned: Case | None, is_wrong: Callable[[Run], bool]) -> Onset:
    wrong = list(takewhile(is_wrong, reversed(runs)))
    first = wrong[-1]
    before = runs[-len(wrong) - 1] if len(wrong) < len(runs) else None
    changed = []
    if key in first.cases and (old := before.cases.get(key) if before else pinned):
        changed = first.cases[key].what_changed(old)
    # A run whose environment could not be built has no versions.
    elif (earlier := before or pinned) and earlier.versions and first.versions:
        changed = version_changes(earlier.versions, first.versions)
    if before and before.commit != first.commit:
        changed.append(f"commit {before.short_commit or 'unknown'} → {first.short_commit or 'unknown'}")
    return Onset(first, before is None, changed if before or pinned else None)
