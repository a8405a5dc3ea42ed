"""Fit, score and count every candidate on every fold: the results table."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from math import inf, nan
from statistics import fmean, median_high
from time import time
from typing import Any

import pandas as pd
from tqdm import tqdm

from socbench.search.families import Family, Part
from socbench.search.folds import Fold
from socbench.search.racing import Race, Standing
from socbench.search.scoring import Scorer
from socbench.search.trials import Attempt, Counter, Trial, candidate_id, exact_counts, try_part
from socbench.search.workers import Runner, workers

OUT_OF_TIME = "the time limit was reached"
# A family, and the folds in the form that it takes.
Entry = tuple[Family, Sequence[Fold]]
_QUIET_SECONDS = 2


@dataclass
class _Candidate:
    name: str
    trials: dict[int, Trial] = field(default_factory=dict)  # by fold
    failure: str = ""
    dropped: str = ""

    def in_order(self) -> list[Trial]:
        return [self.trials[fold] for fold in sorted(self.trials)]

    def has_passed(self, n_folds: int) -> bool:
        return not self.failure and all(fold in self.trials for fold in range(n_folds))

    def standing(self, n_folds: int | None = None) -> Standing:
        trials = self.in_order()[:n_folds]
        return Standing(self.name, [each.score for each in trials], _median(trials, "soc"), _median(trials, "size"))


@dataclass
class _Progress:
    """A part of a family, and what is known of its candidates so far."""

    part: Part
    folds: Sequence[Fold]
    candidates: dict[int, _Candidate] = field(default_factory=dict)  # by place
    attempts: list[Attempt] = field(default_factory=list)

    def at(self, place: int) -> _Candidate:
        if place not in self.candidates:
            self.candidates[place] = _Candidate(candidate_id(self.part.name, self.part.params(place)))
        return self.candidates[place]

    def wanted(self, fold: int, n_passed: int) -> set[int]:
        """The places that have come through the first folds, and still need this one."""
        return {
            place
            for place, each in self.candidates.items()
            if each.has_passed(n_passed) and not each.dropped and fold not in each.trials
        }

    def record(self, fold: int, attempt: Attempt) -> None:
        self.attempts.append(attempt)
        for place, trial in attempt.trials.items():
            candidate = self.at(place)
            candidate.trials[fold], candidate.failure = trial, candidate.failure or trial.failure
        for broken in (each for each in self.attempts if each.failure):
            for place in [*self.candidates, *self.part.known_places()]:
                if place not in broken.reached:
                    self.at(place).failure = self.at(place).failure or broken.failure


@dataclass
class _Evaluation:
    parts: list[_Progress]
    n_folds: int
    scorer: Scorer
    counter: Counter
    race: Race | None
    run: Runner
    bar: Any

    def finish(self, wave: list[_Progress], deadline: float) -> None:
        """Take these parts through the folds, and then any dropped candidate whose rival has fallen."""
        first, *later = self.race.rounds(self.n_folds) if self.race else [range(self.n_folds)]
        with suppress(TimeoutError):
            self._try([(each, fold, None) for each in wave for fold in first], deadline)
            for folds in later:
                self._drop_beaten(folds[0])
                jobs = [(each, fold, each.wanted(fold, folds[0])) for each in wave for fold in folds]
                self._try(jobs, deadline)
        while self._recall():
            rest = range(len(first), self.n_folds)
            jobs = [(each, fold, own) for each in self.parts for fold in rest if (own := each.wanted(fold, len(first)))]
            self.bar.total += len(jobs)
            with suppress(TimeoutError):
                self._try(jobs, deadline)

    def _try(self, jobs: Sequence[tuple[_Progress, int, set[int] | None]], deadline: float) -> None:
        """A job is a part, a fold, and the places wanted, or None for all."""
        needed = [job for job in jobs if job[2] != set()] if time() <= deadline else []
        calls = [
            partial(try_part, each.part, each.folds[fold], self.scorer, self.counter, own, deadline)
            for each, fold, own in needed
        ]
        self.bar.update(len(jobs) - len(needed))
        if not needed:
            return
        for (each, fold, _), attempt in zip(needed, self.run(calls, deadline), strict=True):
            each.record(fold, attempt)
            self.bar.update()

    def _drop_beaten(self, n_done: int) -> None:
        assert self.race
        runners = [
            (each.part, candidate)
            for each in self.parts
            for candidate in each.candidates.values()
            if candidate.has_passed(n_done) and not candidate.dropped
        ]
        verdicts = self.race.verdicts([candidate.standing(n_done) for _, candidate in runners])
        for (part, candidate), reason in zip(runners, verdicts, strict=True):
            if part.may_be_dropped and len(candidate.trials) == n_done:
                candidate.dropped = reason

    def _recall(self) -> bool:
        """Whether any dropped candidate is to return."""
        everyone = [candidate for each in self.parts for candidate in each.candidates.values()]
        dropped = [each for each in everyone if each.dropped and not each.failure]
        if not (self.race and dropped):
            return False
        finished = [each.standing() for each in everyone if each.has_passed(self.n_folds)]
        for each, reason in zip(
            dropped, self.race.review([each.standing() for each in dropped], finished), strict=True
        ):
            each.dropped = reason
        return not all(each.dropped for each in dropped)


def evaluate(
    entries: Sequence[Entry],
    scorer: Scorer,
    n_jobs: int | None = None,
    *,
    counter: Counter = exact_counts,
    race: Race | None = None,
    deadline: float = inf,
    verbose: int | None = None,
    stoppable: Any = None,
) -> pd.DataFrame:
    """A row for each candidate. Its score is the mean over the folds, and its count the median.

    With a `race`, beaten candidates of the families that allow it stop early. The first part ignores the
    `deadline`, so that there is always a result. `stoppable` is as for `workers`. `verbose=0` shows progress only
    of a long wait in a terminal.
    """
    parts = [_Progress(part, folds) for family, folds in entries for part in family.parts()]
    n_folds = len(entries[0][1])
    if not any(each.part.may_be_dropped for each in parts):
        race = None
    shown = {
        "disable": True if verbose is None else False if verbose else None,
        "delay": 0 if verbose else _QUIET_SECONDS,
    }
    started = time()
    with (
        workers(n_jobs, stoppable) as run,
        tqdm(total=len(parts) * n_folds, desc="Searching", unit="fit", leave=False, **shown) as bar,
    ):
        # Or a short limit would be spent on starting the workers.
        deadline += time() - started
        evaluation = _Evaluation(parts, n_folds, scorer, counter, race, run, bar)
        # Against the clock, one part finishes before the next starts: half of the folds are worth nothing.
        for number, wave in enumerate([parts] if deadline == inf else [[each] for each in parts]):
            # The last parts are the slowest, and should not be the last to start.
            evaluation.finish(wave[::-1], deadline if number else inf)
        return _table(parts, n_folds, out_of_time=time() > deadline)


def _table(parts: list[_Progress], n_folds: int, out_of_time: bool) -> pd.DataFrame:
    unfinished = OUT_OF_TIME if out_of_time else "a fold's path ended before it"
    next_up, rows = next((each for each in parts if not each.candidates), None), []
    every_trial = [trial for each in parts for own in each.candidates.values() for trial in own.trials.values()]
    counts = dict.fromkeys(["soc", "size", *(name for trial in every_trial for name in trial.counts)], "Int64")
    for number, each in enumerate(parts):
        if each is next_up or not each.part.may_be_dropped:
            # Rows show where the time ran out, and what the user asked for, even if its turn never came.
            for place in each.part.known_places():
                each.at(place)
        for place, candidate in each.candidates.items():
            trials = candidate.in_order()
            reason = "" if candidate.has_passed(n_folds) else candidate.failure or candidate.dropped or unfinished
            rows.append(
                {
                    "id": candidate.name,
                    "family": each.part.name,
                    "params": each.part.params(place),
                    "score": nan if reason else _mean(trials, "score"),
                    **{count: _median(trials, count) for count in counts},
                    "status": "failed" if candidate.failure else "dropped" if reason else "ok",
                    "reason": reason,
                    "converged": all(trial.converged for trial in trials),
                    "fold_scores": [trial.score for trial in trials],
                    "fit_time": _mean(trials, "fit_time"),
                    "score_time": _mean(trials, "score_time"),
                    "part": number,
                }
            )
    table = pd.DataFrame(rows).astype(counts)
    repeats = table.groupby("id").cumcount()
    return table.assign(id=table["id"].where(repeats == 0, table["id"] + " #" + (repeats + 1).astype(str)))


def _mean(trials: Sequence[Trial], figure: str) -> float:
    return fmean(getattr(trial, figure) for trial in trials) if trials else nan


def _median(trials: Sequence[Trial], count: str) -> Any:
    known = [trial.counts[count] for trial in trials if count in trial.counts]
    return median_high(known) if known else None
