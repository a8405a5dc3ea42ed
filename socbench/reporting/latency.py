"""The question that the paper ends on: does the count say how long a prediction takes?"""

import pandas as pd

from socbench.reporting.labels import count_text, family_title
from socbench.reporting.table import Table
from socbench.tracking.results import Results


def latency_table(results: Results) -> Table:
    timed = sorted(results.rows("latency"), key=lambda row: row["soc"])
    rows = [
        [
            results.row("datasets", dataset=row["dataset"])["title"],
            family_title(row["family"]),
            *(count_text(row[name]) for name in ("paper_soc", "soc", "size")),
            f"{row['nanoseconds']:.1f}",
        ]
        for row in timed
    ]
    note = "Each family's most accurate model, exported to C and compiled with -O1; the best of five passes."
    if len(timed) > 2:
        ranks = pd.DataFrame(timed)[["nanoseconds", "soc", "paper_soc"]].astype(float).corr("spearman")["nanoseconds"]
        note += f" Spearman's rank correlation with the time: {ranks['soc']:.3f} for the exact count"
        note += f", {ranks['paper_soc']:.3f} for Table 1's where it has a formula."
    headers = ["data set", "model", "Table 1 count", "exact count", "numbers stored", "nanoseconds"]
    return Table("Count against the time of one prediction", headers, rows, note)
