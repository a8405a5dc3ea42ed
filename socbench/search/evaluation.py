"""Fit, score and count every candidate on every fold: the results table."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from math import inf, nan
from time import time
from typing import Any, NamedTuple, Self

import pandas as pd
from tqdm import tqdm

from socbench.search.families import Family
from socbench.search.folds import Fold
from socbench.search.progress import Candidate, Progress, is_readable, mean_figure, median_count
from socbench.search.racing import Race
from socbench.search.reference import ReferenceFamily
from socbench.search.refitting import SharedFits, Source
from socbench.search.scoring import Scorer
from socbench.search.trials import Attempt, Counter, exact_counts, try_batch, try_reference
from socbench.search.workers import Job, workers

OUT_OF_TIME, _ENDED_EARLY = "the time limit was reached", "a fold's path ended before it"
# A family, and the folds in the form that it takes.
Entry = tuple[Family, Sequence[Fold]]
_QUIET_SECONDS = 2


class _Turn(NamedTuple):
    """One batch on one fold."""

    progress: Progress
    fold: int
    wanted: set[int] | None = None  # the places, or None for all

    @property
    def expected_seconds(self) -> float:
        return self.progress.seconds_up_to(max(self.wanted)) if self.wanted else inf


class Evaluation:
    """Takes the entries' batches through their folds. With a `race`, beaten candidates that allow it stop early.

    A taught batch gets each fold's lesson from the reference, which must then be among the entries.
    The reserve batches follow the others, if their table shows that they are `needed`.
    The job for the refit's fits can run `beside` the reference's folds. They are then `fits_ahead`.
    """

    def __init__(
        self,
        entries: Sequence[Entry],
        scorer: Scorer,
        counter: Counter = exact_counts,
        race: Race | None = None,
        needed: Callable[[pd.DataFrame], bool] | None = None,
        beside: Callable[[], SharedFits] | None = None,
    ) -> None:
        self._beside = beside
        self.fits_ahead: SharedFits | None = None
        every = [Progress(batch, folds) for family, folds in entries for batch in family.batches()]
        self._teacher = next((each for each in every if isinstance(each.batch, ReferenceFamily)), None)
        self._students = [each for each in every if each.batch.is_taught]
        listed = [each for each in every if not isinstance(each.batch, ReferenceFamily) or each.batch.is_listed]
        self._all = [each for each in listed if not each.batch.is_reserve]
        self._reserves, self._needed = [each for each in listed if each.batch.is_reserve], needed
        self._scorer, self._counter, self._n_folds = scorer, counter, len(entries[0][1])
        self._unfinished = _ENDED_EARLY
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
                # A refit may need the reference once more.
                limit = deadline - self._teachers_seconds() if number else inf
                if wave == [self._teacher] and limit < inf:
                    self._give_up_a_slow_reference(limit)
                # The last batches are the slowest, and should not be the last to start.
                self._through_the_folds([each for each in wave[::-1] if not each.is_given_up], limit)
            if time() < limit:
                self._call_up_reserves(limit)
            self._unfinished = OUT_OF_TIME if time() > limit else _ENDED_EARLY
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
        table = pd.DataFrame([self._row(own, each, counts) for own, each in candidates]).astype(counts)
        if "readable" in table:
            table["readable"] = [is_readable(each.in_order()) for _, each in candidates]
        repeats = table.groupby("id").cumcount()
        return table.assign(id=table["id"].where(repeats == 0, table["id"] + " #" + (repeats + 1).astype(str)))

    def sources(self) -> list[Source]:
        """For each row of the table, what can fit it again."""
        by_batch = {each: _source(each, _fit_seconds(each)) for each in self._all}
        return [by_batch[each] for each, _ in self._candidates()]

    def teacher(self) -> Source | None:
        """What can fit the reference again, also where it has no row."""
        return _source(self._teacher, self._teachers_seconds()) if self._teacher else None

    def reference_failure(self) -> str:
        """Why the reference or its lesson failed, if one did."""
        return self._teacher.broken[0].failure if self._teacher and self._teacher.broken else ""

    def _candidates(self) -> Iterator[tuple[Progress, Candidate]]:
        return ((each, each.candidates[place]) for each in self._all for place in sorted(each.candidates))

    def _teachers_seconds(self) -> float:
        if not self._teacher or self._teacher.is_given_up:
            return 0
        return max((each.seconds for each in self._teacher.attempts.values()), default=0)

    def _call_up_reserves(self, deadline: float) -> None:
        if self._reserves and self._needed and self._needed(self.table()):
            self._all += self._reserves
            self._bar.total += len(self._reserves) * self._n_folds
            self._through_the_folds(self._reserves, deadline)

    def _give_up_a_slow_reference(self, deadline: float) -> None:
        """If the first folds show that the rest will not finish, the time is better spent on untaught families."""
        assert self._teacher
        started, first = time(), Race.rounds(self._n_folds)[0]
        with suppress(TimeoutError):
            self._try([_Turn(self._teacher, fold) for fold in first], deadline)
        if len(first) < self._n_folds and started + (time() - started) * self._n_folds / len(first) > deadline:
            for each in (self._teacher, *self._students):
                each.is_given_up = True

    def _through_the_folds(self, wave: list[Progress], deadline: float) -> None:
        """These batches, and then any dropped candidate whose rival has fallen."""
        first, *later = self._race.rounds(self._n_folds) if self._race else [range(self._n_folds)]
        others = [each for each in wave if each is not self._teacher]
        # The reference is never dropped, so its later folds need not wait for their rounds, and leave no core idle.
        turns = [_Turn(each, fold) for each in wave if each is self._teacher for fold in self._folds_to_teach()]
        with suppress(TimeoutError):
            self._try([*turns, *(_Turn(each, fold) for each in others for fold in first)], deadline)
            for folds in later:
                self._drop_beaten(folds[0])
                turns = [_Turn(each, fold, each.wanted(fold, folds[0])) for each in others for fold in folds]
                self._try(turns, deadline)
        while self._recall():
            rest = range(len(first), self._n_folds)
            turns = [
                _Turn(each, fold, wanted)
                for each in self._all
                for fold in rest
                if not each.is_given_up and (wanted := each.wanted(fold, len(first)))
            ]
            self._bar.total += len(turns)
            with suppress(TimeoutError):
                self._try(turns, deadline)

    def _folds_to_teach(self) -> list[int]:
        return [fold for fold in range(self._n_folds) if self._teacher and fold not in self._teacher.attempts]

    def _try(self, turns: Sequence[_Turn], deadline: float) -> None:
        """Students wait for their lessons. Meanwhile the untaught batches keep the other cores busy."""
        needed = [turn for turn in turns if turn.wanted != set()]
        self._bar.update(len(turns) - len(needed))
        taught = [turn for turn in needed if turn.progress.batch.is_taught]
        awaited = sorted({turn.fold for turn in taught}.intersection(self._folds_to_teach()))
        if self._teacher and awaited:
            own = [turn for turn in needed if turn.progress is self._teacher]
            untaught = [turn for turn in needed if turn not in own and not turn.progress.batch.is_taught]
            # A reference that only teaches has no turns of its own.
            self._bar.total += 0 if own else len(awaited)
            self._run([*(_Turn(self._teacher, fold) for fold in awaited), *untaught], deadline)
            needed = [*(turn for turn in own if turn.fold not in awaited), *taught]
        self._run(needed, deadline)

    def _run(self, turns: Sequence[_Turn], deadline: float) -> None:
        """The longest first, so that the cores end together. The order changes no result."""
        ready = []
        for turn in sorted(turns, key=lambda turn: -turn.expected_seconds):
            if time() <= deadline and (job := self._job(turn, deadline)):
                ready.append((turn, job))
        self._bar.update(len(turns) - len(ready))
        if not ready:
            return
        jobs = [job for _, job in ready]
        if self._beside and any(turn.progress is self._teacher for turn, _ in ready):
            results = self._runner([self._beside, *jobs], deadline)
            self._beside, self.fits_ahead = None, next(results)
        else:
            results = self._runner(jobs, deadline)
        for (turn, _), attempt in zip(ready, results, strict=True):
            turn.progress.record(turn.fold, attempt)
            self._bar.update()

    def _job(self, turn: _Turn, deadline: float) -> Job | None:
        """None for a student without a lesson, which fails if the reference did."""
        batch, fold = turn.progress.batch, turn.progress.folds[turn.fold]
        if isinstance(batch, ReferenceFamily):
            encoded = self._students[0].folds[turn.fold] if self._students else None
            return partial(try_reference, batch, fold, encoded, self._scorer, self._counter, deadline)
        if batch.is_taught:
            assert self._teacher
            teaching = self._teacher.attempts.get(turn.fold, Attempt())
            if teaching.failure:
                turn.progress.record(turn.fold, Attempt(failure=f"{teaching.failure} (in the reference)"))
            if not teaching.lesson:
                return None
            fold = replace(fold, lesson=teaching.lesson)
        return partial(try_batch, batch, fold, self._scorer, self._counter, turn.wanted, deadline)

    def _passed(self, n_folds: int) -> list[tuple[Progress, Candidate]]:
        """Those that have come through the first folds. A reference without a count is nobody's rival."""
        return [(own, each) for own, each in self._candidates() if each.has_passed(n_folds) and each.is_counted]

    def _drop_beaten(self, n_done: int) -> None:
        assert self._race
        runners = [(own, each) for own, each in self._passed(n_done) if not each.dropped]
        verdicts = self._race.verdicts([each.standing(n_done) for _, each in runners])
        for (own, each), reason in zip(runners, verdicts, strict=True):
            if own.batch.may_be_dropped and len(each.trials) == n_done:
                each.dropped = reason

    def _recall(self) -> bool:
        """Whether any dropped candidate is to return."""
        dropped = [each for _, each in self._candidates() if each.dropped and not each.failure]
        if not (self._race and dropped):
            return False
        finished = [each.standing() for _, each in self._passed(self._n_folds)]
        reasons = self._race.review([each.standing() for each in dropped], finished)
        for each, reason in zip(dropped, reasons, strict=True):
            each.dropped = reason
        return not all(reasons)

    def _row(self, progress: Progress, candidate: Candidate, counts: Iterable[str]) -> dict[str, Any]:
        trials, has_finished = candidate.in_order(), candidate.has_passed(self._n_folds)
        unfinished = OUT_OF_TIME if progress.is_given_up else self._unfinished
        return {
            "id": candidate.name,
            "family": progress.batch.name,
            "params": candidate.params,
            "score": mean_figure(trials, "score") if has_finished else nan,
            **{count: median_count(trials, count) for count in counts},
            "status": "ok" if has_finished else "failed" if candidate.failure else "dropped",
            "reason": "" if has_finished else candidate.failure or candidate.dropped or unfinished,
            "converged": all(trial.converged for trial in trials),
            "fold_scores": [trial.score for trial in trials],
            "fit_time": mean_figure(trials, "fit_time"),
            "score_time": mean_figure(trials, "score_time"),
        }


def evaluate(
    entries: Sequence[Entry], scorer: Scorer, n_jobs: int | None = None, *, counter: Counter = exact_counts
) -> pd.DataFrame:
    """The results table of every candidate on every fold."""
    return Evaluation(entries, scorer, counter).run(n_jobs).table()


def _source(progress: Progress, seconds: float) -> Source:
    return Source(progress.batch, progress.folds[0].preparation is not None, seconds)


def _fit_seconds(progress: Progress) -> float:
    """Of the whole batch: the time of a shared fit is booked on one of the candidates that share it."""
    return sum(mean_figure(each.in_order(), "fit_time") for each in progress.candidates.values() if each.trials)
