"""Score against count: every candidate, and the frontier."""

from collections.abc import Hashable, Sequence
from itertools import cycle
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from socbench.reporting.axes import COUNT_LABEL, PALETTE, add_legend, new_figure, plain_log_ticks
from socbench.reporting.units import Unit
from socbench.search.choice import by_cost, frontier
from socbench.search.reference import REFERENCE

# In inches. At this width, the letters can still be read when the figure fills a phone's screen.
_NARROW_SIZE = (4.8, 3.9)
# Where the dearest candidate costs this many times the cheapest, long counts would run into each other.
_WIDE_SPAN = 1e5


def family_title(name: str) -> str:
    """A short name is an abbreviation."""
    return name.upper() if len(name) <= 3 else name.replace("_", " ")


def draw_frontier(
    axes: Axes,
    candidates: pd.DataFrame,
    cost: str,
    unit: Unit,
    colours: dict[str, str],
    also: Sequence[float],
) -> None:
    """`also` holds further scores that have to be in view."""
    counted = by_cost(candidates, cost)
    for family, colour in colours.items():
        if len(rows := counted[counted["family"] == family]):
            scores = unit.shown(rows["score"])
            axes.scatter(rows[cost], scores, s=16, alpha=0.6, lw=0, color=colour, label=family_title(family))
    best = frontier(candidates, cost)
    axes.step(best[cost], unit.shown(best["score"]), where="post", color="black", lw=1.2, label="frontier")
    axes.set(xscale="log", xlabel=COUNT_LABEL, ylabel=unit.title)
    # A few diverged fits would squeeze everything that matters into one line.
    in_view = pd.Series([*best["score"], counted["score"].quantile(0.2), *also])
    low, high = sorted(unit.shown(in_view.agg(["min", "max"])))
    if unit.is_error and high > 2.5 * low > 0:
        axes.set(yscale="log", ylim=(low / 1.08, high * 1.08), ylabel=f"{unit.title} (log scale)")
        plain_log_ticks(axes.yaxis)
    elif high > low:
        axes.set_ylim(low - 0.06 * (high - low), high + 0.06 * (high - low))


def draw_search(
    axes: Axes, results: pd.DataFrame, chosen: Hashable, unit: Unit, readable: Hashable | None = None
) -> None:
    is_reference = results["family"] == REFERENCE
    colours = dict(zip(results.loc[~is_reference, "family"].unique(), cycle(PALETTE)))
    reference = results[is_reference & (results["status"] == "ok")]
    # Results that were stored by an earlier release have no such column.
    is_over = results.get("over_budget", pd.Series(False, results.index)).astype(bool)
    within, over = frontier(results[~is_over], "soc"), by_cost(results[is_over], "soc")
    point = results.loc[chosen]
    best_readable = results.loc[[] if readable is None else [readable]]
    draw_frontier(axes, results, "soc", unit, colours, [point["score"], *reference["score"], *best_readable["score"]])
    for _, row in reference.iterrows():
        _draw_reference(axes, row["soc"], unit.shown(row["score"]))
    if len(over):
        crosses = {"marker": "x", "s": 22, "lw": 0.6, "color": "black", "label": "over budget"}
        axes.scatter(over["soc"], unit.shown(over["score"]), **crosses)  # type: ignore[arg-type]
        dashes = {"where": "post", "color": "black", "lw": 1.2, "ls": "--", "label": "frontier within budget"}
        axes.step(within["soc"], unit.shown(within["score"]), **dashes)  # type: ignore[arg-type]
    ring = {"s": 190, "facecolors": "none", "edgecolors": "black", "label": "chosen"}
    axes.scatter(point["soc"], unit.shown(point["score"]), **ring)  # type: ignore[arg-type]
    if len(best_readable):
        square = ring | {"s": 70, "marker": "s", "label": "best readable"}
        axes.scatter(best_readable["soc"], unit.shown(best_readable["score"]), **square)  # type: ignore[arg-type]
    plain_log_ticks(axes.xaxis)


def _draw_reference(axes: Axes, soc: Any, score: float) -> None:
    """Its level, against which every candidate is seen, and a star where it has a count."""
    axes.axhline(score, color="black", lw=0.8, ls=":", label=REFERENCE if pd.isna(soc) else None)
    if pd.notna(soc):
        axes.scatter(soc, score, marker="*", s=90, lw=0, color="black", label=REFERENCE)


def search_figure(results: pd.DataFrame, chosen: Hashable, unit: Unit, title: str = "") -> Figure:
    figure, [axes] = new_figure(title)
    draw_search(axes, results, chosen, unit)
    return add_legend(figure)


def narrow_search_figure(results: pd.DataFrame, chosen: Hashable, unit: Unit, readable: Hashable | None) -> Figure:
    figure, [axes] = new_figure("")
    figure.set_size_inches(_NARROW_SIZE)
    draw_search(axes, results, chosen, unit, readable)
    low, high = axes.get_xlim()
    if high > _WIDE_SPAN * low:
        axes.xaxis.set_major_locator(LogLocator(100))
    return add_legend(figure, below=True)
