"""What all the figures share: size, colours, and a count's log scale."""

import io
from base64 import b64encode
from typing import Any

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

# Okabe and Ito's palette, which colour-blind readers can tell apart, and three of Paul Tol's.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#666666", "#882255", "#999933", "#332288")
COUNT_LABEL = "operations per prediction (log scale)"
_LEGEND_BELOW: dict[str, Any] = {"loc": "outside lower center", "ncols": 3, "columnspacing": 1, "handletextpad": 0.3}


def new_figure(title: str, panels: int = 1) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(3.4 + 4 * panels, 4.6), layout="constrained")
    figure.suptitle(title, parse_math=False)
    axes = list(figure.subplots(1, panels, squeeze=False)[0])
    for each in axes:
        each.grid(alpha=0.25)
        each.set_axisbelow(True)
        each.spines[["top", "right"]].set_visible(False)
    return figure, axes


def plain_log_ticks(axis: Axis) -> None:
    low, high = axis.get_view_interval()
    steps = (1, 1.5, 2, 3, 4, 5, 7) if high / low < 15 else (1, 2, 5) if high / low < 300 else (1,)
    axis.set_major_locator(LogLocator(subs=steps))
    axis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    axis.set_minor_formatter(NullFormatter())


def add_legend(figure: Figure, below: bool = False) -> Figure:
    """One legend beside or below the panels, where it covers no point."""
    entries = {
        label: handle for axes in figure.axes for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    place = _LEGEND_BELOW if below else {"loc": "outside right center"}
    legend = figure.legend(entries.values(), entries.keys(), frameon=False, **place)
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure


def png(figure: Figure, dpi: int = 110) -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=dpi)
    return content.getvalue()


def embedded(figure: Figure) -> str:
    """The figure as the source of an image on a page."""
    return "data:image/png;base64," + b64encode(png(figure, dpi=200)).decode()
