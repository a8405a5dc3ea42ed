"""What the search found on each of the user's own tables."""

import re
from dataclasses import dataclass

import pandas as pd

from socbench.reporting.table import Table, count_text
from socbench.reporting.units import Unit
from socbench.search.plot import search_figure
from socbench.tracking.cases import digest
from socbench.tracking.results import Record


@dataclass(frozen=True)
class TableModel(Record):
    """The chosen model, the most accurate one or the constant, refitted."""

    section = "tables"
    table: str
    unit: Unit
    role: str
    model: str
    soc: int
    size: int
    score: float
    holdout_score: float | None


@dataclass(frozen=True)
class TableCandidate(Record):
    section = "table_candidates"
    table: str
    id: str
    family: str
    status: str
    score: float | None
    soc: int | None
    size: int | None
    over_budget: bool


def your_tables(results):
    rows = [
        [
            *(each.table, each.unit.title, each.role, each.model),
            *map(count_text, (each.soc, each.size)),
            *map(each.unit.text, (each.score, each.holdout_score)),
        ]
        for each in results.of(TableModel)
    ]
    return Table("Your tables", ["table", "metric", "role", "model", "count", "numbers", "folds", "holdout"], rows)


def your_figures(results):
    figures = {}
    for chosen in results.of(TableModel, role="chosen"):
        candidates = pd.DataFrame(results.of(TableCandidate, table=chosen.table))
        name = "table_" + re.sub(r"\W", "_", chosen.table)
        if name in figures:
            name += f"_{digest(chosen.table)}"
        figures[name] = search_figure(candidates, candidates["id"].eq(chosen.model).idxmax(), chosen.unit, chosen.table)
    return figures
