"""The paper's Figures 1 and 3 to 9, redrawn from our results under its protocol."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from socbench.paper.report.findings import Findings, Studied
from socbench.paper.tradeoffs import tradeoff_curve
from socbench.reporting.axes import COUNT_LABEL, PALETTE, add_legend, new_figure, plain_log_ticks
from socbench.search.choice import most_accurate
from socbench.search.plot import family_title

# A line's label, its data set and its finished candidates.
Line = tuple[str, Studied, pd.DataFrame]
_REGRESSION = ["servo", "auto_mpg", "forest_fires"]
_RING: dict[str, Any] = {"markersize": 14, "markerfacecolor": "none", "color": "black"}


def paper_figures(findings: Findings) -> dict[str, Figure]:
    """The figures for which something ran, by file name."""

    def lines(names: list[str], families: list[str]) -> list[Line]:
        return [
            (family_title(family) if len(families) > 1 else dataset.title, dataset, rows)
            for dataset in findings.datasets
            for family in families
            if dataset.dataset in names and len(rows := findings.candidates(dataset, "paper", family))
        ]

    two_classes = lines(["pima"], ["svm"]) or lines(["breast_cancer"], ["svm"])
    plans = {
        1: (_best_models, lines(_REGRESSION, ["lmt", "mlp"]), "the most accurate LMT and MLP"),
        3: (_c_and_gamma, lines(["auto_mpg"], ["svr"]), "RBF SVR on {}"),
        4: (_c_and_gamma, two_classes, "RBF SVC on {}"),
        5: (_tradeoffs, lines(["servo"], ["lmt", "mlp", "svr"]), "trade-offs on {}"),
        6: (_tradeoffs, lines(_REGRESSION, ["mlp"]), "the MLP's trade-off, regression"),
        7: (_by_depth, lines(["forest_fires"], ["lmt"]), "LMT by depth on {}"),
        8: (_tradeoffs, lines(["digits"], ["dt", "mlp", "svm"]), "trade-offs on {}"),
        9: (_tradeoffs, lines(["iris", "digits", "pima"], ["mlp"]), "the MLP's trade-off, classification"),
    }
    return {
        f"figure{number}": add_legend(draw(f"Figure {number}: {title.format(found[0][1].title)}", found))
        for number, (draw, found, title) in plans.items()
        if found
    }


def _best_models(title: str, lines: list[Line]) -> Figure:
    figure, (errors, counts) = new_figure(title, panels=2)
    datasets = list(dict.fromkeys(dataset.title for _, dataset, _ in lines))
    for label, dataset, rows in lines:
        best, side = most_accurate(rows, "count"), int(label == "MLP")
        place = datasets.index(dataset.title) + 0.4 * side - 0.2
        for axes, height, form in ((errors, -best["score"], "{:.3f}"), (counts, best["count"], "{:,.0f}")):
            axes.bar_label(axes.bar(place, height, 0.38, color=PALETTE[side], label=label), fmt=form)
    errors.set(ylabel="MAE", title="(a) error")
    counts.set(ylabel=COUNT_LABEL, yscale="log", title="(b) count")
    counts.set_ylim(1, 2 * counts.get_ylim()[1])
    plain_log_ticks(counts.yaxis)
    for axes in (errors, counts):
        axes.set_xticks(np.arange(len(datasets)), datasets)
        axes.set_xlabel("data set")
    return figure


def _with_params(rows: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(list(rows["params"]), index=rows.index).assign(score=rows["score"])


def _c_and_gamma(title: str, lines: list[Line]) -> Figure:
    [(_, dataset, rows)] = lines
    figure, [axes] = new_figure(title)
    grid = _with_params(rows).query("kernel == 'rbf' and nu.isna() and gamma.notna()")
    for colour, (c, points) in zip(PALETTE, grid.groupby("C"), strict=False):
        axes.plot(points["gamma"], dataset.unit.shown(points["score"]), "o-", color=colour, label=f"C = {c:g}")
    best = grid.loc[grid["score"].idxmax()]
    axes.plot(best["gamma"], dataset.unit.shown(best["score"]), "o", label="best", **_RING)
    axes.set(xscale="log", xlabel="gamma (log scale)", ylabel=dataset.unit.title)
    gammas = sorted(set(grid["gamma"]))
    axes.set_xticks(gammas, [f"{gamma:g}" for gamma in gammas])
    axes.minorticks_off()
    return figure


def _by_depth(title: str, lines: list[Line]) -> Figure:
    [(_, dataset, rows)] = lines
    figure, [axes] = new_figure(title)
    for colour, (pruned, points) in zip(PALETTE, _with_params(rows).groupby("prune"), strict=False):
        best = dataset.unit.shown(points.groupby("max_depth")["score"].max())
        axes.plot(best.index, best, "o-", color=colour, label="pruned" if pruned else "not pruned")
    axes.set(xlabel="depth limit", ylabel="lowest MAE at that limit")
    return figure


def _tradeoffs(title: str, lines: list[Line]) -> Figure:
    figure, [axes] = new_figure(title)
    elbows = []
    for colour, (label, dataset, rows) in zip(PALETTE, lines, strict=False):
        curve = tradeoff_curve(rows, dataset.unit)
        axes.plot(curve["drop"], curve["saving"], "o-", color=colour, label=label)
        elbows.append(curve[curve["elbow"]])
    if len(marked := pd.concat(elbows)):
        axes.plot(marked["drop"], marked["saving"], "o", label="elbow", **_RING)
    loss = "rise in MAE (%)" if lines[0][1].unit.is_error else "fall in accuracy (points)"
    axes.set(xlabel=loss, ylabel="fall in operations (%)", ylim=(-4, 104))
    return figure
