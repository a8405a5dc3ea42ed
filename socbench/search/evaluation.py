"""Fit, score and count every candidate on every fold: the results table."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import inf, nan
from statistics import fmean, median_high
from time import time
from typing import Any

import pandas as pd
from joblib import Parallel, delayed
from tqdm import tqdm

from socbench.search.families import Family
from socbench.search.folds import Fold
from socbench.search.racing import Race, Standing
from socbench.search.scoring import Scorer
from socbench.search.trials import Trial, try_part

COUNTS = ("paper_soc", "soc", "size")
# A family, and the folds in the form that it takes.
Entry = tuple[Family, Sequence[Fold]]
_QUIET_SECONDS = 2


@dataclass
class _Part:
    """A piece of a family, and what is known of its candidates so far."""

    family: Family
    folds: Sequence[Fold]
    trials: dict[str, list[Trial]] = field(default_factory=dict)
    dropped: dict[str, str] = field(default_factory=dict)

    def wanted(self, fold: int) -> set[str]:
        """The candidates that have come through every fold before this one."""
        return {
            name
            for name, trials in self.trials.items()
            if len(trials) >= fold and name not in self.dropped and not any(trial.failure for trial in trials)
        }


def evaluate(
    entries: Sequence[Entry],
    scorer: Scorer,
    n_jobs: int | None = None,
    *,
    race: Race | None = None,
    deadline: float = inf,
    verbose: int | None = None,
) -> pd.DataFrame:
    """A row for each candidate. Its score is the mean over the folds, and its count the median.

    With a `race`, beaten candidates of the families that allow it stop early. The first entry ignores the
    `deadline`, so that there is always a result. `verbose=0` shows progress only of a long wait in a terminal.
    """
    parts = [_Part(piece, folds) for family, folds in entries for piece in family.parts()]
    n_folds = len(entries[0][1])
    is_raced = race is not None and any(part.family.may_be_dropped for part in parts)
    rounds = race.rounds(n_folds) if race and is_raced else [range(n_folds)]
    # Against the clock, one part finishes before the next starts: half of the folds are worth nothing.
    waves = [parts] if deadline == inf else [[part] for part in parts]
    shown = {
        "disable": True if verbose is None else False if verbose else None,
        "delay": 0 if verbose else _QUIET_SECONDS,
    }
    with (
        tqdm(total=len(parts) * n_folds, desc="Searching", unit="fit", leave=False, **shown) as progress,
        Parallel(n_jobs, return_as="generator", batch_size=1) as parallel,
    ):
        for wave in waves:
            limit = inf if wave is waves[0] else deadline
            for folds in rounds if time() < limit else ():
                # The last parts are the slowest, and should not be the last to start.
                jobs = [(part, fold) for part in wave[::-1] for fold in folds if not folds[0] or part.wanted(folds[0])]
                calls = (
                    delayed(try_part)(
                        part.family, part.folds[fold], scorer, part.wanted(folds[0]) if folds[0] else None, race, limit
                    )
                    for part, fold in jobs
                )
                for (part, _), trials in zip(jobs, parallel(calls), strict=True):
                    for name, trial in trials.items():
                        part.trials.setdefault(name, []).append(trial)
                    progress.update()
                progress.update(len(wave) * len(folds) - len(jobs))
                if race and folds is not rounds[-1]:
                    _drop_beaten(parts, folds[-1] + 1, race)
    return _table(parts, n_folds, out_of_time=time() > deadline)


def _drop_beaten(parts: list[_Part], n_done: int, race: Race) -> None:
    runners = [(part, name) for part in parts for name in sorted(part.wanted(n_done))]
    standings = [
        Standing(name, [each.score for each in trials], _median(trials, "soc") or 0, _median(trials, "size") or 0)
        for part, name in runners
        for trials in [part.trials[name][:n_done]]
    ]
    for (part, name), reason in zip(runners, race.verdicts(standings), strict=True):
        if reason and part.family.may_be_dropped and len(part.trials[name]) == n_done:
            part.dropped[name] = reason


def _table(parts: list[_Part], n_folds: int, out_of_time: bool) -> pd.DataFrame:
    rows = []
    for number, part in enumerate(parts):
        for name, trials in part.trials.items():
            failure = next((trial.failure for trial in trials if trial.failure), "")
            unfinished = "the time limit was reached" if out_of_time else "a fold's path ended before it"
            reason = failure or (part.dropped.get(name, unfinished) if len(trials) < n_folds else "")
            rows.append(
                {
                    "id": name,
                    "family": part.family.name,
                    "params": trials[0].params,
                    "score": nan if reason else fmean(trial.score for trial in trials),
                    **{count: _median(trials, count) for count in COUNTS},
                    "status": "failed" if failure else "dropped" if reason else "ok",
                    "reason": reason,
                    "converged": all(trial.converged for trial in trials),
                    "fold_scores": [trial.score for trial in trials],
                    "fit_time": fmean(trial.fit_time for trial in trials),
                    "score_time": fmean(trial.score_time for trial in trials),
                    "part": number,
                }
            )
    table = pd.DataFrame(rows).astype(dict.fromkeys(COUNTS, "Int64"))
    repeats = table.groupby("id").cumcount()
    return table.assign(id=table["id"].where(repeats == 0, table["id"] + " #" + (repeats + 1).astype(str)))


def _median(trials: Sequence[Trial], count: str) -> Any:
    known = [getattr(trial, count) for trial in trials if getattr(trial, count) is not None]
    return median_high(known) if known else None
