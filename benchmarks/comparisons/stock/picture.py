"""One picture of the frontiers, with a small panel for each table. It is as wide as a README."""

from math import ceil

from comparisons.practice_tables import is_held_out
from comparisons.stock.measures import Choice, Frontier
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from socbench.reporting.axes import COUNT_LABEL, PALETTE

COLUMNS, WIDTH, PANEL_HEIGHT, MARGIN = 4, 8.4, 1.7, 0.8  # in inches
OURS, STOCK = PALETTE[:2]
LINES = {"stock": ("stock frontier", STOCK), "ours": ("our frontier", OURS)}
TICKS = {10: "10", 100: "100", 1000: "1k", 10_000: "10k"}
# All panels span these operations, so that they can be compared. One grows if it has to.
USUAL_SPAN = 3, 60_000
# A panel's errors end at that of stock tools within so many operations. Cruder models would flatten the rest.
CRUDEST = 12


def frontiers_figure(results):
    """None if no frontier was measured."""
    names = sorted({each.table for each in results.of(Frontier)}, key=lambda name: (is_held_out(name), name))
    if not names:
        return None
    rows = ceil(len(names) / COLUMNS)
    figure = Figure(figsize=(WIDTH, MARGIN + PANEL_HEIGHT * rows), layout="constrained")
    for place, name in enumerate(names, 1):
        frontiers = {each.side: each for each in results.of(Frontier, table=name)}
        draw_panel(figure.add_subplot(rows, COLUMNS, place), frontiers, results.of(Choice, table=name))
    entries = {line.get_label(): line for axes in figure.axes for line in axes.lines}
    figure.legend(handles=entries.values(), loc="outside upper center", ncols=len(entries), frameon=False)
    figure.supxlabel(COUNT_LABEL, fontsize=10)
    figure.supylabel("test error: MAE, or % wrong", fontsize=10)
    return figure


def draw_panel(axes, frontiers, choices):
    stock = frontiers["stock"]
    marked = [point.operations for each in choices for point in (each.stock_reference, each.chosen)]
    left = min(*USUAL_SPAN, *marked)
    right = max(*USUAL_SPAN, *marked, *(each.operations[-1] for each in frontiers.values()))
    # In view are the right end of each frontier, the marks, and the crudest stock model that is worth seeing.
    shown = [min(error for count, error in zip(stock.operations, stock.errors, strict=True) if count <= CRUDEST)]
    for side, (label, colour) in LINES.items():
        counts, errors = frontiers[side].operations, frontiers[side].errors
        axes.step([*counts, right], [*errors, errors[-1]], where="post", color=colour, label=label)
        shown.append(errors[-1])
    for choice in choices:
        marks = (choice.stock_reference, "D", 5, STOCK, "stock reference"), (choice.chosen, "*", 11, OURS, "our choice")
        for point, marker, size, colour, label in marks:
            style = {"markersize": size, "color": colour, "markeredgecolor": "black", "markeredgewidth": 0.6}
            axes.plot(point.operations, point.error, marker, label=label, clip_on=False, **style)
            shown.append(point.error)
    room = 0.1 * (max(shown) - min(shown) or 1)
    axes.set(xscale="log", xlim=(left, right), ylim=(min(shown) - room, max(shown) + room))
    axes.set_title(f"{stock.table} (held out)" if is_held_out(stock.table) else stock.table, size=10, parse_math=False)
    axes.set_xticks(list(TICKS), TICKS.values())
    axes.xaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5]))
    axes.yaxis.set_major_formatter(lambda error, _: f"{error:g}" if stock.unit.is_error else f"{100 * error:g}%")
    axes.tick_params(labelsize=8.5)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
