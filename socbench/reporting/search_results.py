"""Our own search in the suite's report: on the user's tables, and against its peers."""

import re
from statistics import fmean, geometric_mean

import pandas as pd
from matplotlib.figure import Figure

from socbench.reporting.frontier_plot import search_figure
from socbench.reporting.labels import count_text, metric_title, score_text
from socbench.reporting.table import Table
from socbench.search.selection import by_cost, most_accurate
from socbench.tracking.cases import digest
from socbench.tracking.results import Results, Row


def search_best(results: Results, dataset: Row, max_soc: float = float("inf")) -> str:
    """The search's best score within a count, as a cell."""
    rows = by_cost(results.candidates(dataset=dataset["dataset"], protocol="search"), "count")
    if (rows := rows[rows["count"] <= max_soc]).empty:
        return ""
    best = most_accurate(rows, "count")
    return f"{score_text(best['score'], dataset['metric'])} at {count_text(best['count'])}"


def user_tables(results: Results) -> Table:
    rows = [
        [
            row["table"],
            metric_title(row["metric"]),
            row["role"],
            row["model"],
            count_text(row["soc"]),
            count_text(row["size"]),
        ]
        + [score_text(row[name], row["metric"]) for name in ("score", "holdout_score")]
        for row in results.rows("tables")
    ]
    return Table("Your tables", ["table", "metric", "role", "model", "count", "numbers", "folds", "holdout"], rows)


def user_figures(results: Results) -> dict[str, Figure]:
    figures = {}
    for row in results.rows("tables", role="chosen"):
        rows = (
            pd.DataFrame(results.rows("table_candidates", table=row["table"]))
            .set_index("id", drop=False)
            .rename_axis(None)
        )
        name = re.sub(r"\W", "_", row["table"])
        name += f"_{digest(row['table'])}" * (f"table_{name}" in figures)
        figures[f"table_{name}"] = search_figure(rows, row["model"], row["metric"], row["table"])
    return figures


def peers_table(results: Results, peer: str) -> Table:
    found = results.rows("peers", peer=peer)
    rows = [
        [
            row["table"],
            *(score_text(row[name], row["metric"]) for name in ("peer_score", "score")),
            *(count_text(row[name]) for name in ("peer_count", "soc")),
            f"{row['peer_count'] / row['soc']:.1f}" if row["reached"] else "score missed",
            *(count_text(row[name]) for name in ("peer_size", "size")),
            *(score_text(row[name], row["metric"]) for name in ("peer_test", "test")),
            *(f"{row[name]:.1f}" for name in ("peer_seconds", "seconds")),
            f"{row['peer_family']} / {row['family']}",
        ]
        for row in found
    ]
    pairs = [
        f"{whose} {what}" for what in ("score", "count", "size", "test score", "seconds") for whose in ("their", "our")
    ]
    headers = ["table", *pairs[:4], "times fewer", *pairs[4:], "models"]
    return Table(f"Our search against {peer}", headers, rows, _totals(found) if found else "")


def _totals(rows: list[Row]) -> str:
    # A missed score earns no saving.
    fewer = geometric_mean(row["peer_count"] / row["soc"] if row["reached"] else 1 for row in rows)
    faster = geometric_mean(row["peer_seconds"] / row["seconds"] for row in rows)
    total = sum(row["peer_seconds"] for row in rows) / sum(row["seconds"] for row in rows)
    lost = fmean(
        (row["peer_test"] - row["test"]) / (abs(row["peer_test"]) if row["peer_test"] < 0 else 1) for row in rows
    )
    return (
        f"Geometric means: {fewer:.1f} times fewer operations, {faster:.1f} times faster ({total:.1f} in total time). "
        f"The score was reached on {sum(row['reached'] for row in rows)} of {len(rows)} tables. "
        f"Mean loss on the test rows: {100 * lost:.1f}%."
    )


def ablation_table(results: Results) -> Table:
    found = pd.DataFrame(results.rows("ablation"), columns=["table", "family", "points", "dearer"])
    rows = [
        [
            family,
            f"{(own['points'] > 0).sum()} of {len(own)}",
            str(own["points"].sum()),
            f"{own['dearer'].max():.2f}",
            own.loc[own["dearer"].idxmax(), "table"],
        ]
        for family, own in found.groupby("family")
    ]
    note = "Without it: the largest factor by which the count at any of the frontier's scores rises, on any table."
    return Table(
        "What each family adds",
        ["family", "tables on whose frontier it is", "points", "without it", "where"],
        rows,
        note,
    )


def mnist_table(results: Results) -> Table:
    rows = [
        [
            row["source"],
            row["model"],
            count_text(row["count"]),
            *(score_text(row[name], "accuracy") for name in ("score", "test")),
        ]
        for row in results.rows("mnist")
    ]
    note = "The paper's figures fit scikit-learn's 64-pixel digits, an easier table with a twelfth of the columns."
    return Table("The real MNIST: accuracy (%)", ["source", "model", "count", "folds", "test rows"], rows, note)
