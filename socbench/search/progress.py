"""What is known of a batch's candidates while they go through the folds."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import inf, nan
from statistics import fmean, median_high
from typing import Any

from socbench.search.families import Batch, Params
from socbench.search.folds import Fold
from socbench.search.racing import Standing
from socbench.search.trials import Attempt, Trial, candidate_id


@dataclass
class Candidate:
    name: str
    params: Params
    trials: dict[int, Trial] = field(default_factory=dict)  # by fold
    failure: str = ""
    dropped: str = ""

    def in_order(self) -> list[Trial]:
        return [self.trials[fold] for fold in sorted(self.trials)]

    def has_passed(self, n_folds: int) -> bool:
        return not self.failure and all(fold in self.trials for fold in range(n_folds))

    @property
    def is_counted(self) -> bool:
        return all(trial.counts for trial in self.trials.values())

    def standing(self, n_folds: int | None = None) -> Standing:
        trials = self.in_order()[:n_folds]
        scores = [each.score for each in trials]
        soc, size, flash = (median_count(trials, count) for count in ("soc", "size", "bytes"))
        return Standing(self.name, scores, soc, size, flash or inf, is_readable(trials))


@dataclass(eq=False)
class Progress:
    batch: Batch
    folds: Sequence[Fold]
    candidates: dict[int, Candidate] = field(default_factory=dict)  # by place
    attempts: dict[int, Attempt] = field(default_factory=dict)  # the latest of each fold
    broken: list[Attempt] = field(default_factory=list)
    is_given_up: bool = False  # for lack of time

    def at(self, place: int) -> Candidate:
        if place not in self.candidates:
            params = self.batch.params(place)
            self.candidates[place] = Candidate(candidate_id(self.batch.name, params), params)
        return self.candidates[place]

    def wanted(self, fold: int, n_passed: int) -> set[int]:
        """The places that have come through the first folds, and still need this one."""
        return {
            place
            for place, each in self.candidates.items()
            if each.has_passed(n_passed) and not each.dropped and fold not in each.trials
        }

    def seconds_up_to(self, last: int) -> float:
        """How long the first fold took to reach that place."""
        trials = self.attempts[0].trials if 0 in self.attempts else {}
        return sum(trial.fit_time for place, trial in trials.items() if place <= last)

    def record(self, fold: int, attempt: Attempt) -> None:
        self.attempts[fold] = attempt
        if attempt.failure:
            self.broken.append(attempt)
        for place, trial in attempt.trials.items():
            candidate = self.at(place)
            candidate.trials[fold], candidate.failure = trial, candidate.failure or trial.failure
        for each in self.broken:
            for place in [*self.candidates, *self.batch.known_places()]:
                if place not in each.reached:
                    self.at(place).failure = self.at(place).failure or each.failure


def mean_figure(trials: Sequence[Trial], figure: str) -> float:
    return fmean(getattr(trial, figure) for trial in trials) if trials else nan


def median_count(trials: Sequence[Trial], count: str) -> Any:
    known = [trial.counts[count] for trial in trials if count in trial.counts]
    return median_high(known) if known else None


def is_readable(trials: Sequence[Trial]) -> bool:
    """On every fold, since a refit on all the rows tends to be longer still."""
    return bool(trials) and all(trial.counts.get("readable") for trial in trials)
