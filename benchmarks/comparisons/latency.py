"""The question that the paper ends on: does the count say how long a prediction takes?"""

from dataclasses import dataclass

import pandas as pd

from socbench.reporting.table import Table, count_text
from socbench.search.plot import family_title
from socbench.tracking.results import Record


@dataclass(frozen=True)
class Latency(Record):
    section = "latency"
    title: str  # of the data set
    family: str
    paper_soc: int | None
    soc: int
    size: int
    nanoseconds: float


def latency_table(results):
    timed = sorted(results.of(Latency), key=lambda each: each.soc)
    rows = [
        [
            each.title,
            family_title(each.family),
            *map(count_text, (each.paper_soc, each.soc, each.size)),
            f"{each.nanoseconds:.1f}",
        ]
        for each in timed
    ]
    note = "Each family's most accurate model, exported to C and compiled with -O1; the best of five passes."
    if len(timed) > 2:
        ranks = pd.DataFrame(timed)[["nanoseconds", "soc", "paper_soc"]].astype(float).corr("spearman")["nanoseconds"]
        note += f" Spearman's rank correlation with the time: {ranks['soc']:.3f} for the exact count"
        note += f", {ranks['paper_soc']:.3f} for Table 1's where it has a formula."
    headers = ["data set", "model", "Table 1 count", "exact count", "numbers stored", "nanoseconds"]
    return Table("Count against the time of one prediction", headers, rows, note)
