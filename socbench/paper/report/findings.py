"""The records that most of the tables and figures draw on: data sets, candidates and verdicts."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from math import inf
from typing import Any

import pandas as pd

from socbench.paper.printed import Printed
from socbench.paper.verdicts import Verdict
from socbench.reporting.table import count_text
from socbench.reporting.units import Unit
from socbench.search.choice import by_cost, most_accurate
from socbench.tracking.results import Record, Results

# Stands where a protocol does, for our own search on the rows and folds of the paper's protocol.
OUR_SEARCH = "search"


@dataclass(frozen=True)
class Studied(Record):
    """A data set that a test asked for."""

    section = "datasets"
    dataset: str
    title: str
    task: str
    unit: Unit
    families: list[str]
    order: int
    missing: str  # the command that fetches it, if it has to be fetched


@dataclass(frozen=True)
class Candidate(Record):
    """A row of a results table."""

    section = "candidates"
    dataset: str
    protocol: str
    id: str
    family: str
    params: dict[str, Any]
    status: str
    reason: str
    converged: bool
    fold_scores: list[float]
    fit_time: float | None
    score_time: float | None
    score: float | None
    count: int | None
    soc: int | None
    size: int | None
    paper_soc: int | None = None
    holdout_score: float | None = None
    holdout_low: float | None = None
    holdout_high: float | None = None

    @classmethod
    def of(cls, results: pd.DataFrame, dataset: str, protocol: str) -> list["Candidate"]:
        rows = results.filter([each.name for each in fields(cls)]).to_dict("records")
        return [cls(dataset, protocol, **row) for row in rows]


@dataclass(frozen=True)
class Judged(Record):
    """A printed value's verdict, and the candidate that decided it."""

    section = "verdicts"
    table: int
    id: str
    dataset: str
    family: str
    verdict: str
    model: str | None
    score: float | None
    count: int | None
    soc: int | None
    size: int | None

    @classmethod
    def of(cls, printed: Printed, verdict: Verdict) -> "Judged":
        ours: Any = {} if verdict.candidate is None else verdict.candidate
        figures = map(ours.get, ("id", "score", "paper_soc", "soc", "size"))
        return cls(printed.table, printed.id, printed.dataset, printed.family, verdict.word, *figures)


class Findings:
    """A run's records beside the printed values. Whatever did not run is empty."""

    def __init__(self, results: Results, printed: Sequence[Printed]) -> None:
        self.results, self._printed = results, printed
        # Workers finish in any order.
        self.datasets = sorted(results.of(Studied), key=lambda each: each.order)
        self.verdicts = {(each.table, each.id): each for each in results.of(Judged)}
        columns = [each.name for each in fields(Candidate)]
        candidates = pd.DataFrame(list(map(vars, results.of(Candidate))), columns=columns)
        self._finished = candidates[candidates["status"] == "ok"].astype({"score": float, "count": float})

    def of_task(self, task: str) -> list[Studied]:
        return [each for each in self.datasets if each.task == task]

    def candidates(self, dataset: Studied, protocol: str, family: str | None = None) -> pd.DataFrame:
        """Those that finished."""
        rows = self._finished
        rows = rows[(rows["dataset"] == dataset.dataset) & (rows["protocol"] == protocol)]
        return rows if family is None else rows[rows["family"] == family]

    def best(self, dataset: Studied, protocol: str, family: str) -> dict[str, Any]:
        rows = self.candidates(dataset, protocol, family)
        return {} if rows.empty else dict(most_accurate(rows, "count"))

    def printed(self, dataset: Studied, family: str, *tables: int) -> list[Printed]:
        wanted = [(table, dataset.dataset, family) for table in tables]
        return [each for each in self._printed if (each.table, each.dataset, each.family) in wanted]

    def verdict(self, printed: Printed) -> str:
        judged = self.verdicts.get((printed.table, printed.id))
        return judged.verdict if judged else ""

    def our_search(self, dataset: Studied, max_soc: float = inf) -> str:
        """Its best score within a count, as a cell."""
        rows = by_cost(self.candidates(dataset, OUR_SEARCH), "count")
        if (rows := rows[rows["count"] <= max_soc]).empty:
            return ""
        best = most_accurate(rows, "count")
        return f"{dataset.unit.text(best['score'])} at {count_text(best['count'])}"
