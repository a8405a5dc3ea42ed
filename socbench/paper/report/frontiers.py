"""A data set's score against count under each protocol, beside the paper's points and our search."""

from itertools import cycle

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from socbench.paper.printed import Printed
from socbench.paper.protocols import PROTOCOLS
from socbench.paper.report.findings import OUR_SEARCH, Findings, Studied
from socbench.reporting.axes import PALETTE, add_legend, new_figure, plain_log_ticks
from socbench.reporting.units import Unit
from socbench.search.choice import frontier
from socbench.search.plot import draw_frontier, family_title

_SEARCH_COLOUR, *_FAMILY_COLOURS = PALETTE[7], *PALETTE[:7], *PALETTE[8:]


def frontier_figure(findings: Findings, dataset: Studied) -> Figure | None:
    panels = {protocol: rows for protocol in PROTOCOLS if len(rows := findings.candidates(dataset, protocol))}
    if not panels:
        return None
    figure, all_axes = new_figure(f"{dataset.title}: score against count", len(panels))
    unit, colours = dataset.unit, dict(zip(dataset.families, cycle(_FAMILY_COLOURS)))
    for axes, (protocol, rows) in zip(all_axes, panels.items(), strict=True):
        printed, ours = [], rows[:0]
        if protocol == "paper":
            ran = rows["family"].unique()
            printed = [each for family in ran for each in findings.printed(dataset, family, 7, 8, 9, 10)]
            ours = frontier(findings.candidates(dataset, OUR_SEARCH), "count")
        constant = list(rows.loc[rows["family"] == "constant", "score"])
        uncounted = rows[rows["count"].isna()].groupby("family")["score"].max()
        in_view = [*(each.score for each in printed), *constant, *ours["score"], *uncounted]
        draw_frontier(axes, rows, "count", unit, colours, in_view)
        if len(ours):
            scores = unit.shown(ours["score"])
            axes.step(ours["count"], scores, ".-", where="post", color=_SEARCH_COLOUR, label="our search")
        for score in constant:
            axes.axhline(unit.shown(score), color="grey", ls=":", label="constant's score")
        _draw_uncounted(axes, uncounted, unit, colours)
        _draw_printed(axes, printed, unit, colours)
        plain_log_ticks(axes.xaxis)
        axes.set_title(PROTOCOLS[protocol], fontsize="medium")
    return add_legend(figure)


def _draw_uncounted(axes: Axes, best_scores: pd.Series, unit: Unit, colours: dict[str, str]) -> None:
    for family, score in best_scores.items():
        axes.axhline(unit.shown(score), color=colours[family], ls="-.", label=f"{family_title(family)}, no count")


def _draw_printed(axes: Axes, printed: list[Printed], unit: Unit, colours: dict[str, str]) -> None:
    with_points = {each.family for each in printed if each.count}
    for each in printed:
        score, colour, label = unit.shown(each.score), colours[each.family], f"{family_title(each.family)}, printed"
        if each.table1_count:
            axes.scatter(each.table1_count, score, marker="*", s=110, color=colour, ec="black", lw=0.6, label=label)
        elif each.family not in with_points:
            axes.axhline(score, color=colour, ls="--", lw=0.9, label=label)
