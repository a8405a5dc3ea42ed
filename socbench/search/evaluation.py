"""Fit, score and count every candidate on every fold: the results table."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from math import inf, nan
from statistics import fmean, median_high
from time import time
from typing import Any, Self

import pandas as pd
from tqdm import tqdm

from socbench.search.families import Batch, Family, Params
from socbench.search.folds import Fold
from socbench.search.racing import Race, Standing
from socbench.search.scoring import Scorer
from socbench.search.trials import Attempt, Counter, Trial, candidate_id, exact_counts, try_batch
from socbench.search.workers import workers

OUT_OF_TIME = "the time limit was reached"
# A family, and the folds in the form that it takes.
Entry = tuple[Family, Sequence[Fold]]
_QUIET_SECONDS = 2


@dataclass
class _Candidate:
    name: str
    params: Params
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
    """A batch, and what is known of its candidates so far."""

    batch: Batch
    folds: Sequence[Fold]
    candidates: dict[int, _Candidate] = field(default_factory=dict)  # by place
    attempts: list[Attempt] = field(default_factory=list)

    def at(self, place: int) -> _Candidate:
        if place not in self.candidates:
            params = self.batch.params(place)
            self.candidates[place] = _Candidate(candidate_id(self.batch.name, params), params)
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
            for place in [*self.candidates, *self.batch.known_places()]:
                if place not in broken.reached:
                    self.at(place).failure = self.at(place).failure or broken.failure


class Evaluation:
    """Takes the entries' batches through their folds. With a `race`, beaten candidates that allow it stop early."""

    def __init__(
        self, entries: Sequence[Entry], scorer: Scorer, counter: Counter = exact_counts, race: Race | None = None
    ) -> None:
        self._all = [_Progress(batch, folds) for family, folds in entries for batch in family.batches()]
        self._scorer, self._counter, self._n_folds = scorer, counter, len(entries[0][1])
        self._race = race if any(each.batch.may_be_dropped for each in self._all) else None

    def run(self, n_jobs: int | None, deadline: float = inf, verbose: int | None = None, stoppable: Any = None) -> Self:
        """The first batch ignores the `deadline`, so that there is always a result.

        `stoppable` is as for `workers`. `verbose=0` shows progress only of a long wait in a terminal.
        """
        shown = {
            "disable": True if verbose is None else False if verbose else None,
            "delay": 0 if verbose else _QUIET_SECONDS,
        }
        started, n_fits = time(), len(self._all) * self._n_folds
        with (
            workers(n_jobs, stoppable) as self._runner,
            tqdm(total=n_fits, desc="Searching", unit="fit", leave=False, **shown) as self._bar,
        ):
            # Or a short limit would be spent on starting the workers.
            deadline += time() - started
            # Against the clock, one batch finishes before the next starts: half of the folds are worth nothing.
            for number, wave in enumerate([self._all] if deadline == inf else [[each] for each in self._all]):
                # The last batches are the slowest, and should not be the last to start.
                self._through_the_folds(wave[::-1], deadline if number else inf)
            self._unfinished = OUT_OF_TIME if time() > deadline else "a fold's path ended before it"
        # Rows show where the time ran out, and what the user asked for, even if its turn never came.
        next_up = next((each for each in self._all if not each.candidates), None)
        for each in self._all:
            if each is next_up or not each.batch.may_be_dropped:
                for place in each.batch.known_places():
                    each.at(place)
        return self

    def table(self) -> pd.DataFrame:
        """A row for each candidate, by its place. Its score is the mean over the folds, and its count the median."""
        candidates = list(self._candidates())
        counted = [name for _, each in candidates for trial in each.trials.values() for name in trial.counts]
        counts = dict.fromkeys(["soc", "size", *counted], "Int64")
        table = pd.DataFrame([self._row(own.batch, each, counts) for own, each in candidates]).astype(counts)
        repeats = table.groupby("id").cumcount()
        return table.assign(id=table["id"].where(repeats == 0, table["id"] + " #" + (repeats + 1).astype(str)))

    def sources(self) -> list[tuple[Batch, Sequence[Fold]]]:
        """For each row of the table, the batch that can fit it again, and the folds that it was tried on."""
        return [(each.batch, each.folds) for each, _ in self._candidates()]

    def _candidates(self) -> Iterator[tuple[_Progress, _Candidate]]:
        return ((each, each.candidates[place]) for each in self._all for place in sorted(each.candidates))

    def _through_the_folds(self, wave: list[_Progress], deadline: float) -> None:
        """These batches, and then any dropped candidate whose rival has fallen."""
        first, *later = self._race.rounds(self._n_folds) if self._race else [range(self._n_folds)]
        with suppress(TimeoutError):
            self._try([(each, fold, None) for each in wave for fold in first], deadline)
            for folds in later:
                self._drop_beaten(folds[0])
                self._try([(each, fold, each.wanted(fold, folds[0])) for each in wave for fold in folds], deadline)
        while self._recall():
            rest = range(len(first), self._n_folds)
            jobs = [(each, fold, own) for each in self._all for fold in rest if (own := each.wanted(fold, len(first)))]
            self._bar.total += len(jobs)
            with suppress(TimeoutError):
                self._try(jobs, deadline)

    def _try(self, jobs: Sequence[tuple[_Progress, int, set[int] | None]], deadline: float) -> None:
        """A job is a batch, a fold, and the places wanted, or None for all."""
        needed = [job for job in jobs if job[2] != set()] if time() <= deadline else []
        calls = [
            partial(try_batch, each.batch, each.folds[fold], self._scorer, self._counter, own, deadline)
            for each, fold, own in needed
        ]
        self._bar.update(len(jobs) - len(needed))
        if not needed:
            return
        for (each, fold, _), attempt in zip(needed, self._runner(calls, deadline), strict=True):
            each.record(fold, attempt)
            self._bar.update()

    def _drop_beaten(self, n_done: int) -> None:
        assert self._race
        runners = [(own, each) for own, each in self._candidates() if each.has_passed(n_done) and not each.dropped]
        verdicts = self._race.verdicts([each.standing(n_done) for _, each in runners])
        for (own, each), reason in zip(runners, verdicts, strict=True):
            if own.batch.may_be_dropped and len(each.trials) == n_done:
                each.dropped = reason

    def _recall(self) -> bool:
        """Whether any dropped candidate is to return."""
        dropped = [each for _, each in self._candidates() if each.dropped and not each.failure]
        if not (self._race and dropped):
            return False
        finished = [each.standing() for _, each in self._candidates() if each.has_passed(self._n_folds)]
        reasons = self._race.review([each.standing() for each in dropped], finished)
        for each, reason in zip(dropped, reasons, strict=True):
            each.dropped = reason
        return not all(reasons)

    def _row(self, batch: Batch, candidate: _Candidate, counts: Iterable[str]) -> dict[str, Any]:
        trials, has_finished = candidate.in_order(), candidate.has_passed(self._n_folds)
        return {
            "id": candidate.name,
            "family": batch.name,
            "params": candidate.params,
            "score": _mean(trials, "score") if has_finished else nan,
            **{count: _median(trials, count) for count in counts},
            "status": "ok" if has_finished else "failed" if candidate.failure else "dropped",
            "reason": "" if has_finished else candidate.failure or candidate.dropped or self._unfinished,
            "converged": all(trial.converged for trial in trials),
            "fold_scores": [trial.score for trial in trials],
            "fit_time": _mean(trials, "fit_time"),
            "score_time": _mean(trials, "score_time"),
        }


def evaluate(
    entries: Sequence[Entry], scorer: Scorer, n_jobs: int | None = None, *, counter: Counter = exact_counts
) -> pd.DataFrame:
    """The results table of every candidate on every fold."""
    return Evaluation(entries, scorer, counter).run(n_jobs).table()


def _mean(trials: Sequence[Trial], figure: str) -> float:
    return fmean(getattr(trial, figure) for trial in trials) if trials else nan


def _median(trials: Sequence[Trial], count: str) -> Any:
    known = [trial.counts[count] for trial in trials if count in trial.counts]
    return median_high(known) if known else None
