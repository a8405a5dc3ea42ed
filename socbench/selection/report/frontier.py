"""The frontier as a plot, and as a table that says which drop chooses which model."""

from collections.abc import Hashable
from itertools import groupby

from matplotlib.figure import Figure

from socbench.reporting.table import Table
from socbench.search.plot import narrow_search_figure
from socbench.selection.table_search import Selection


def frontier_figure(selection: Selection) -> Figure:
    search, readable = selection.search, selection.models["readable"].row.name
    return narrow_search_figure(search.results_, search.best_index_, search.metric_.unit, readable)


def frontier_with_drops(selection: Selection) -> Table:
    search, unit = selection.search, selection.search.metric_.unit
    drops = _drops(selection)
    roles = {selection.models["readable"].row.name: "best readable"} | {search.best_index_: "chosen"}
    listed = search.results_.loc[list(dict.fromkeys([*search.frontier_.index, *drops, *roles]))]
    rows = [
        [
            ", ".join(filter(None, [roles.get(index), "over budget" if row["over_budget"] else ""])),
            f"{row['soc']:,}",
            f"{row['size']:,}",
            unit.text(row["score"]),
            ", ".join(drops.get(index, [])),
            row["id"],
        ]
        for index, row in listed.sort_values(["soc", "score"]).iterrows()
    ]
    headers = ["", "operations", "numbers", unit.title, "chosen at a drop of", "model"]
    note = (
        "The score is the mean over the folds, and the counts are their median. "
        f"A drop is a value of --max-drop, in whole percent up to {len(selection.choices) - 1}%."
    )
    return Table("The frontier", headers, rows, note)


def _drops(selection: Selection) -> dict[Hashable, list[str]]:
    """For each model that some drop chooses, the stretches of those drops."""
    stretches: dict[Hashable, list[str]] = {}
    for index, run in groupby(range(len(selection.choices)), lambda percent: selection.choices[percent].name):
        first, *rest = run
        stretches.setdefault(index, []).append(f"{first}–{rest[-1]}%" if rest else f"{first}%")
    return stretches
