"""Score against count: every candidate, the frontier, and the paper's points."""

from collections.abc import Hashable, Sequence
from itertools import cycle

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from socbench.reporting.axes import COUNT_LABEL, PALETTE, add_legend, new_figure, plain_log_ticks
from socbench.reporting.labels import PROTOCOL_TITLES, family_title, is_error, metric_title, shown
from socbench.search.selection import by_cost, frontier
from socbench.tracking.results import Results, Row


def draw_frontier(
    axes: Axes,
    candidates: pd.DataFrame,
    cost: str,
    metric: str,
    colours: dict[str, str],
    also: Sequence[float],
) -> None:
    """`also` holds further scores that have to be in view."""
    counted = by_cost(candidates, cost)
    for family, colour in colours.items():
        if len(rows := counted[counted["family"] == family]):
            scores = shown(rows["score"], metric)
            axes.scatter(rows[cost], scores, s=16, alpha=0.6, lw=0, color=colour, label=family_title(family))
    best = frontier(candidates, cost)
    axes.step(best[cost], shown(best["score"], metric), where="post", color="black", lw=1.2, label="frontier")
    axes.set(xscale="log", xlabel=COUNT_LABEL, ylabel=metric_title(metric))
    # A few diverged fits would squeeze everything that matters into one line.
    in_view = pd.Series([*best["score"], counted["score"].quantile(0.2), *also])
    low, high = sorted(shown(in_view.agg(["min", "max"]), metric))
    if is_error(metric) and high > 2.5 * low > 0:
        axes.set(yscale="log", ylim=(low / 1.08, high * 1.08), ylabel=f"{metric_title(metric)} (log scale)")
        plain_log_ticks(axes.yaxis)
    elif high > low:
        axes.set_ylim(low - 0.06 * (high - low), high + 0.06 * (high - low))


def frontier_figure(results: Results, dataset: Row) -> Figure | None:
    name, metric = dataset["dataset"], dataset["metric"]
    panels = {
        protocol: rows
        for protocol in PROTOCOL_TITLES
        if len(by_cost(rows := results.candidates(dataset=name, protocol=protocol), "count"))
    }
    if not panels:
        return None
    figure, all_axes = new_figure(f"{dataset['title']}: score against count", len(panels))
    colours = dict(zip(dataset["families"], cycle(PALETTE)))
    for axes, (protocol, rows) in zip(all_axes, panels.items(), strict=True):
        printed = [row for row in results.rows("printed", dataset=name) if protocol == "paper"]
        printed = [row for row in printed if row["family"] in set(rows["family"])]
        constant = list(rows.loc[rows["family"] == "constant", "score"])
        ours = frontier(results.candidates(dataset=name, protocol="search"), "count")[
            : None if protocol == "paper" else 0
        ]
        draw_frontier(
            axes, rows, "count", metric, colours, [*(row["score"] for row in printed), *constant, *ours["score"]]
        )
        if len(ours):
            axes.step(
                ours["count"], shown(ours["score"], metric), ".-", where="post", color=PALETTE[7], label="our search"
            )
        for score in constant:
            axes.axhline(shown(score, metric), color="grey", ls=":", label="constant's score")
        _draw_printed(axes, printed, metric, colours)
        plain_log_ticks(axes.xaxis)
        axes.set_title(PROTOCOL_TITLES[protocol], fontsize="medium")
    return add_legend(figure)


def _draw_printed(axes: Axes, printed: list[Row], metric: str, colours: dict[str, str]) -> None:
    with_points = {row["family"] for row in printed if row["count"]}
    for row in printed:
        family, score = row["family"], shown(row["score"], metric)
        label = f"{family_title(family)}, printed"
        if row["count"]:
            # Table 10 prices a decision tree with the model tree's formula; this is Table 1's.
            count = 2 * row["depth"] + 1 if row["depth"] else row["count"]
            axes.scatter(count, score, marker="*", s=110, color=colours[family], ec="black", lw=0.6, label=label)
        elif family not in with_points:
            axes.axhline(score, color=colours[family], ls="--", lw=0.9, label=label)


def draw_search(axes: Axes, results: pd.DataFrame, chosen: Hashable, metric: str) -> None:
    colours = dict(zip(results["family"].unique(), cycle(PALETTE)))
    # Results that were stored by an earlier release have no such column.
    is_over = results.get("over_budget", pd.Series(False, results.index)).astype(bool)
    within, over = frontier(results[~is_over], "soc"), by_cost(results[is_over], "soc")
    point = results.loc[chosen]
    draw_frontier(axes, results, "soc", metric, colours, [point["score"]])
    if len(over):
        crosses = {"marker": "x", "s": 22, "lw": 0.6, "color": "black", "label": "over budget"}
        axes.scatter(over["soc"], shown(over["score"], metric), **crosses)  # type: ignore[arg-type]
        dashes = {"where": "post", "color": "black", "lw": 1.2, "ls": "--", "label": "frontier within budget"}
        axes.step(within["soc"], shown(within["score"], metric), **dashes)  # type: ignore[arg-type]
    ring = {"s": 190, "facecolors": "none", "edgecolors": "black", "label": "chosen"}
    axes.scatter(point["soc"], shown(point["score"], metric), **ring)  # type: ignore[arg-type]
    plain_log_ticks(axes.xaxis)


def search_figure(results: pd.DataFrame, chosen: Hashable, metric: str, title: str = "") -> Figure:
    figure, [axes] = new_figure(title)
    draw_search(axes, results, chosen, metric)
    return add_legend(figure)
